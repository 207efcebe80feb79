"""A file as functions, and a function as statements.

A statement is the unit that changes, that a probe reports and that takes a fault. It owns its own words, but not the
statements inside it, so `if days > 21:` and the `return` below it are two.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from truegreen.leads.parsing import parse
from truegreen.mutation.functions import functions_in, lines_of
from truegreen.mutation.language import Edit, Language, edited, text_of
from truegreen.mutation.languages import language_of

if TYPE_CHECKING:
    from tree_sitter import Node

# A formatter adds and removes these.
_PUNCTUATION = {"(", ")", "{", "}", ",", ";", "'", '"', "string_start", "string_end", "line_continuation", "\n"}
_GENERATED = re.compile(rb"(?i)@generated|generated\b.{0,120}do not (edit|modify)|auto-?generated (file|by)")
_ASKS_IF_EMPTY = re.compile(r"\bif (not )?\w+( else\b|:)|\bif \(!?\w+\)|(?<=return )!?\w+ \? ")
_LONGEST_LINE = 2000  # a longer one was written by a bundler


class Source:
    def __init__(self, path: str, content: bytes, language: Language) -> None:
        self.path, self.content, self.language = path, content, language

    @classmethod
    def of(cls, path: str, content: bytes | None) -> "Source | None":
        """None for a file in another language, and for one that a program wrote."""
        if content is None or _GENERATED.search(content[:1000]) or not (language := language_of(path)):
            return None
        lines = content.split(b"\n")
        is_bundled = sum(len(line) for line in lines if len(line) > _LONGEST_LINE) > len(content) / 2
        return None if is_bundled else cls(path, content, language)

    @cached_property
    def root(self) -> "Node":
        return parse(self.path, self.content)

    @cached_property
    def functions(self) -> list["Function"]:
        """Those of the product. One that does not parse is left out."""
        if self.root.is_error:
            return []
        found = (Function(self, name, node) for name, node in functions_in(self.root) if not node.has_error)
        return [each for each in found if each.node.child_by_field_name("body") and self.language.is_product(each)]

    @cached_property
    def lines(self) -> list[str]:
        """For showing. Line 1 is at index 0."""
        return [line.removesuffix("\r") for line in self.content.decode("utf-8-sig", errors="replace").split("\n")]

    def with_edits(self, edits: Iterable[Edit]) -> bytes:
        return edited(self.content, [*self.language.quietened(self), *edits])

    @cached_property
    def function_ids(self) -> set[int]:
        return {function.node.id for function in self.functions}


@dataclass(frozen=True)
class Statement:
    node: "Node"
    depth: int = field(compare=False)  # how many statements hold it
    parts: tuple["Node", ...] = field(compare=False)  # its own nodes, outermost first
    # The same in two statements that differ only in layout, comments or annotations.
    words: tuple[str, ...] = field(compare=False)

    @property
    def line(self) -> int:
        return self.node.start_point[0] + 1

    @property
    def lines(self) -> set[int]:
        leaves = (part for part in self.parts if is_a_leaf(part))
        return {self.line, *(row + 1 for leaf in leaves for row in range(leaf.start_point[0], leaf.end_point[0] + 1))}


@dataclass(frozen=True, eq=False)
class Function:
    source: Source
    name: str
    node: "Node"

    @property
    def body(self) -> "Node":
        body = self.node.child_by_field_name("body")
        assert body
        return body

    @property
    def lines(self) -> range:
        return lines_of(self.node)

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def owner(self) -> str:
        return self.name.rpartition(".")[0].removesuffix(".prototype").rpartition(".")[2]

    def holds(self, other: "Function") -> bool:
        return self.source is other.source and self.node.start_byte <= other.node.start_byte < self.node.end_byte

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        """As words, with their default values."""
        listed = self.node.child_by_field_name("parameters")
        return self._statement(listed, 0)[0].words if listed else ()

    @property
    def ignores_its_input(self) -> bool:
        """It has parameters, and at most asks whether they are empty."""
        names = {word for word in self.parameters if word.isidentifier()} - {"self", "cls"}
        rest = _ASKS_IF_EMPTY.sub(" ", re.sub(r"#.*|//.*", "", text_of(self.body)))
        return bool(names) and set(re.findall(r"\w+", rest)).isdisjoint({*names, "arguments", "locals", "super"})

    @cached_property
    def statements(self) -> list[Statement]:
        return list(self.each_statement())

    def each_statement(self) -> Iterator[Statement]:
        """In the order in which they are written. A body that is one expression is one statement."""
        language = self.source.language
        waiting = [(self.body, -1 if self.body.type in language.blocks else 0)]
        while waiting:
            statement, inner = self._statement(*waiting.pop())
            if statement.depth >= 0 and statement.words and not language.is_idle(statement.node):
                yield statement
            waiting += [(node, statement.depth + 1) for node in reversed(inner)]

    def _statement(self, node: "Node", depth: int) -> tuple[Statement, list["Node"]]:
        """Also the statements directly inside it."""
        parts: list[Node] = []
        inner: list[Node] = []
        words = tuple(self._words(node, parts, inner))
        return Statement(node, depth, tuple(parts), words), inner

    def _words(self, statement: "Node", parts: list["Node"], inner: list["Node"]) -> Iterator[str]:
        language = self.source.language
        waiting: list[Node | None] = [statement]
        while waiting:
            if (node := waiting.pop()) is None:
                yield ")"
            elif "comment" in node.type or language.is_annotation(node) or node.id in self.source.function_ids:
                continue
            elif node is not statement and node.is_named and language.is_statement(node):
                inner.append(node)
            elif node.type not in _PUNCTUATION:
                parts.append(node)
                if is_a_leaf(node):
                    yield from [] if _introduces_an_annotation(node, language) else [text_of(node)]
                elif _groups(node, language):
                    yield "("
                    waiting.append(None)
                waiting += [] if is_a_leaf(node) else reversed(node.children)


def is_a_leaf(node: "Node") -> bool:
    return not node.child_count or node.type.endswith(("_content", "_fragment"))


def _groups(node: "Node", language: Language) -> bool:
    """A node that wraps a single other adds nothing, as parentheses or a parameter with its type."""
    if node.type in language.blocks:
        return False
    named = (child for child in node.named_children if "comment" not in child.type)
    own = (child for child in named if child.type not in language.blocks and not language.is_statement(child))
    return node.type.startswith("argument") or sum(not language.is_annotation(child) for child in own) > 1


def _introduces_an_annotation(node: "Node", language: Language) -> bool:
    return node.type == ":" and node.next_sibling is not None and node.next_sibling.type in language.annotations
