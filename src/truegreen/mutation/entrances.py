"""Find the statements that a test has to reach before two versions of a file can behave differently.

    LOAN_DAYS = 21                 LOAN_DAYS = 21
    def fine(days):                def fine(days):
        if days > LOAN_DAYS:           if days > LOAN_DAYS:
            return 25 * days               return rate() * days      an entrance (`partings.py`)
                                   def rate():
                                       return 30                     an entrance

A test that reaches neither runs the same code in both versions. That would not be so had `LOAN_DAYS` changed, since any
test may read it. This is stricter than `changes.py`: it goes by text, and whatever is in doubt is a change.
"""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from truegreen.mutation import probes
from truegreen.mutation.language import descendants, text_of
from truegreen.mutation.partings import partings
from truegreen.mutation.source import Function, Source, Statement, is_a_leaf

if TYPE_CHECKING:
    from tree_sitter import Node

_DECLARES_A_TYPE = ("type_alias_declaration", "interface_declaration", "function_signature", "method_signature")
_LISTS_NAMES = re.compile(
    r"""(from \S+ )?import\s|export (type )?[{*]|(__all__ = [\[(]|module\.exports = \{)[\w\s,'"]*[\])}];?\Z"""
)
_CALLS = ("call", "call_expression", "named_expression")
_RUNS_WHEN_DEFINED = (*_CALLS, "decorator", "computed_property_name")
_HARMLESS_NAMES = {"property", "staticmethod", "classmethod", "module", "exports"}
_A_CONSTANT = re.compile(r"_?[A-Z][A-Z0-9_]*")


class Entrances:
    def __init__(self, new: Source, old: Source | None, is_in_use: Callable[[str], object]) -> None:
        """`is_in_use` knows the names in the other files, which may ask whether this one has a constant."""
        self._new, self._old, self._is_in_use = new, old or Source(new.path, b"", new.language), is_in_use
        known = _in_turn(self._old)
        pairs = ((function, known.get(place)) for place, function in _in_turn(new).items())
        self._ways_in = {
            function: (before and partings(function, before)) or _first(function)
            for function, before in pairs
            if not before or _own_text(before) != _own_text(function)
        }
        self.sites: list[probes.Site] = [(each, entry) for each, entries in self._ways_in.items() for entry in entries]

    @property
    def are_the_only_way_in(self) -> bool:
        """Outside these functions, the file only gained names that its old code does not use."""
        new, old = self._new, self._old
        if new.root.has_error or old.root.has_error or not all(self._ways_in.values()):
            return False
        if Counter(each.name for each in old.functions) - Counter(each.name for each in new.functions):
            return False
        if _examples(old) - _examples(new) or _heads(new.functions) - _heads(old.functions):
            return False
        (listed, words), (old_listed, old_words) = self._outline(new), self._outline(old)
        gained = {name for _, item in listed - old_listed for name in re.findall(r"[\w$*]+", item)} - {"as", "type"}
        return words == old_words and old_listed <= listed and "*" not in gained and gained.isdisjoint(self._old_names)

    @cached_property
    def _old_names(self) -> set[str]:
        return {text_of(node) for node in descendants(self._old.root) if "identifier" in node.type}

    def _outline(self, source: Source) -> tuple[set[tuple[str, str]], list[str]]:
        """What the file imports and exports, each with its module; and the words of its other declarations."""
        listed: set[tuple[str, str]] = set()
        words: list[str] = []
        waiting = [(node, 0) for node in reversed(source.root.children)]
        while waiting:
            node, depth = waiting.pop()
            if not depth and _LISTS_NAMES.match(text_of(node)):
                listed.update(_items(node))
            elif _is_for_readers(node, source) or self._is_new(node, source):
                continue
            elif node.id in source.function_ids:
                words.append(f"{depth} function {text_of(node.child_by_field_name('name'))}")
            elif is_a_leaf(node):
                words.append(f"{depth} {text_of(node)}")
            else:
                waiting += [(child, depth + 1) for child in reversed(node.children)]
        return listed, words

    def _is_new(self, node: "Node", source: Source) -> bool:
        """Whether it is a whole declaration of a function or a plain constant, under a name that was not in use."""
        if source is self._old or not (holder := node.parent) or not _holds_declarations(holder):
            return False
        parts = list(_outside_functions(node, source))
        functions = [part for part in parts if part.id in source.function_ids]
        named = (*parts, *filter(None, (function.child_by_field_name("name") for function in functions)))
        names = {text_of(part) for part in named if "identifier" in part.type} - _HARMLESS_NAMES
        if len(names) != 1 or any(part.type in _CALLS for part in parts):
            return False
        if (name := min(names)) in self._old_names:
            return False
        is_a_constant = holder == source.root and self._old.content and _A_CONSTANT.fullmatch(name)
        return bool(functions or (is_a_constant and not self._is_in_use(name)))


def _first(function: Function) -> list[Statement]:
    """Unlike `probes.entry`, this is never after an import, nor in a branch of a `try`."""
    body, language = function.body, function.source.language
    code = body.named_children if body.type in language.blocks else [body]
    node = next((each for each in code if not _is_for_readers(each, function.source)), None)
    first = node and Statement(node, 0, (), ())
    return [first] if first and probes.can_be_probed(function, first) else []


def _in_turn(source: Source) -> dict[tuple[str, int], Function]:
    """Each by its name, and its place among its namesakes."""
    places: dict[str, Iterator[int]] = defaultdict(itertools.count)
    return {(each.name, next(places[each.name])): each for each in source.functions}


def _own_text(function: Function) -> bytes:
    """Without the bodies of the functions inside it."""
    content, text, done = function.source.content, b"", function.node.start_byte
    for inner in _outside_functions(function.body, function.source):
        if inner.id in function.source.function_ids and (body := inner.child_by_field_name("body")):
            text, done = text + content[done : body.start_byte], body.end_byte
    return text + content[done : function.node.end_byte]


def _outside_functions(node: "Node", source: Source) -> Iterator["Node"]:
    """In the order of the text. A function is given, but not its parts."""
    waiting = [node]
    while waiting:
        if not source.language.is_annotation(each := waiting.pop()):
            yield each
            waiting += [] if each.id in source.function_ids else reversed(each.named_children)


def _heads(functions: list[Function]) -> Counter[tuple[str, str]]:
    """What runs when each is defined, such as a call in a default value."""
    heads = ((each, part) for each in functions for part in each.node.named_children if part != each.body)
    parts = ((each, node) for each, part in heads for node in descendants(part))
    return Counter((each.name, text_of(node)) for each, node in parts if node.type in _RUNS_WHEN_DEFINED)


def _examples(source: Source) -> Counter[str]:
    """A doctest is a test that lies in a function's text."""
    return Counter(line.strip() for line in source.lines if line.lstrip().startswith(">>>"))


def _items(statement: "Node") -> Iterator[tuple[str, str]]:
    origin = statement.child_by_field_name("module_name") or statement.child_by_field_name("source")
    module = f"{statement.type} {text_of(origin)}"
    waiting = [part for part in statement.named_children if part != origin]
    yield module, ""
    while waiting:
        node = waiting.pop()
        if node.type.endswith(("_specifier", "_import", "_name", "identifier", "string")) or not node.named_children:
            yield from [] if "comment" in node.type else [(module, text_of(node).strip("'\""))]
        else:
            waiting += node.named_children


def _holds_declarations(node: "Node") -> bool:
    is_a_class_body = node.parent is not None and "class" in node.parent.type and node.type in ("block", "class_body")
    return node.parent is None or is_a_class_body


def _is_for_readers(node: "Node", source: Source) -> bool:
    """A comment, a docstring or a type."""
    declared = node.child_by_field_name("declaration") or node
    is_a_docstring = node.type == "expression_statement" and source.language.is_idle(node)
    is_a_type = declared.type in _DECLARES_A_TYPE or node.type.endswith("_annotation")
    return "comment" in node.type or node.type == ";" or is_a_docstring or is_a_type
