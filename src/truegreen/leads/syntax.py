"""One small syntax tree for every language, built lazily over tree-sitter's, so each rule is written once.

The kinds of node, and their parts in order:

    text, number, word (true, null), name      attr: object            index: object, key
    call: callee, *arguments                   op: *operands           assign, declare: target, value
    if: condition, then, *otherwise            switch: subject, *cases case: labels, body
    function: parameters, body                 class: bases, body      loop: target, iterable, *body
    list, map: *items                          pair: key, value        parameter: name, default
    return, raise, assert, try, catch, block, import, global, delete, other: whatever they hold

A part that the source leaves out has the kind "absent". Syntax that a grammar does not know becomes "other",
and the code around it is still read.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from msgspec import Struct
from tree_sitter import Node as Raw


class Shape(Struct, frozen=True):
    """How to read one type of tree-sitter node.

    A part is a field name, `*field` (that field's children), `+field` (every child in that field), a
    position, a slice, or another Shape to read the same node by. `name` is a field, or `=text`.
    """

    kind: str
    parts: tuple[str | int | slice | Shape, ...] = (slice(None),)
    name: str | Callable[[Raw], str] = ""


class Grammar(Struct, frozen=True):
    name: str
    shapes: Mapping[str, Shape]
    wrappers: frozenset[str]  # types that stand for their only child
    imports: Callable[[Node], Iterable[tuple[str, str]]]  # the local and dotted names that an import binds
    test_name: Callable[[Node], str | None]  # the test that a node defines
    prepare: Callable[[str], str] = str  # rewrites text before parsing, and keeps its lines
    is_test_code: Callable[[Node], bool] = lambda node: False  # tests that live in a source file


OTHER, ABSENT = Shape("other"), Shape("absent", ())
TEXT, NUMBER, WORD, NAME = (Shape(kind, ()) for kind in ("text", "number", "word", "name"))
BLOCK, LIST, MAP, RETURN = (Shape(kind) for kind in ("block", "list", "map", "return"))
BINARY = Shape("op", ("left", "right"), "operator")
IF = Shape("if", ("condition", "consequence", "+alternative"))
IMPORT = Shape("import", ())
_DEEPEST = 200  # the rules look up and down from every node, so without a limit the time grows with the depth's square


def text_of(raw: Raw | None) -> str:
    return (raw.text or b"").decode(errors="replace") if raw else ""


def operator_of(raw: Raw) -> str:
    return next((child.type for child in raw.children if not child.is_named), "")


def _children_of(raw: Raw | None) -> list[Raw]:
    return [child for child in raw.named_children if "comment" not in child.type] if raw else []


class Node:
    def __init__(self, raw: Raw, language: Grammar, parent: Node | None, shape: Shape | None = None) -> None:
        if shape is None:
            while raw.type in language.wrappers and len(inner := _children_of(raw)) == 1:
                raw = inner[0]
            shape = language.shapes.get(raw.type, OTHER)
        self.raw, self.language, self.parent, self.shape, self.kind = raw, language, parent, shape, shape.kind
        self.depth: int = parent.depth + 1 if parent else 0
        self.root: Node = parent.root if parent else self
        self.bindings: dict[str, list[Node | str]] | None = None  # kept here by `names`

    @property
    def text(self) -> str:
        return "" if self.kind == "absent" else text_of(self.raw)

    @cached_property
    def name(self) -> str:
        """An identifier, an operator, or the last name of whatever is read, called or defined."""
        name = self.shape.name
        if self.kind == "name":
            return self.text
        if not isinstance(name, str):
            return name(self.raw)
        if not name:
            return self[0].name if self.kind == "call" else ""
        return name[1:] if name[0] == "=" else text_of(self.raw.child_by_field_name(name))

    @cached_property
    def parts(self) -> list[Node]:
        return [node for part in self.shape.parts for node in self._read(part)] if self.depth < _DEEPEST else []

    def __getitem__(self, position: int) -> Node:
        parts = self.parts
        return parts[position] if -len(parts) <= position < len(parts) else self._view(ABSENT)

    def _view(self, shape: Shape) -> Node:
        return Node(self.raw, self.language, self, shape)

    def _read(self, part: str | int | slice | Shape) -> list[Node]:
        found: Sequence[Raw | None]
        if isinstance(part, Shape):
            return [self._view(part)]
        if isinstance(part, slice):
            found = _children_of(self.raw)[part]
        elif isinstance(part, int):
            found = [*_children_of(self.raw)[part:][:1]] or [None]
        elif part[0] == "*":
            found = _children_of(self.raw.child_by_field_name(part[1:]))
        elif part[0] == "+":
            found = [raw for raw in self.raw.children_by_field_name(part[1:]) if raw.is_named]
        else:
            found = [self.raw.child_by_field_name(part)]
        return [Node(raw, self.language, self) if raw else self._view(ABSENT) for raw in found]

    def walk(self, enter: Callable[[Node], bool] = lambda node: True) -> Iterator[Node]:
        """This node and all below it, in source order. What `enter` refuses is given, but not opened."""
        yield self
        pending = self.parts[::-1]
        while pending:
            yield (node := pending.pop())
            if enter(node):
                pending += node.parts[::-1]

    def own(self) -> Iterator[Node]:
        """Like `walk`, without the insides of nested functions and classes."""
        return self.walk(lambda node: node.kind not in ("function", "class"))

    def ancestors(self) -> Iterator[Node]:
        node = self.parent
        while node:
            yield node
            node = node.parent

    def inside(self, *kinds: str) -> Node | None:
        return next((node for node in self.ancestors() if node.kind in kinds), None)

    def names(self) -> set[str]:
        return {node.name for node in self.walk() if node.kind == "name"}
