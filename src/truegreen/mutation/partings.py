"""Find the statements at which two versions of a function part. A call that starts none of them is the same in both.

    def fine(days):                def fine(days):
        if days > 21:                  if days > 21:
            note(days)                     note(days)
            return 150                     return 175            they part here
        return 0                       return 0

In each block that is the first statement that differs, unless it differs only inside blocks of its own.
"""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from truegreen.mutation import probes
from truegreen.mutation.language import text_of
from truegreen.mutation.source import Function, Statement, is_a_leaf

if TYPE_CHECKING:
    from tree_sitter import Node

_DEEPEST = 100  # a long chain of operators or of `else if` is taken as a whole
_HAS_A_SCOPE = re.compile(r"function|class|method|lambda")


def partings(new: Function, old: Function) -> list[Statement]:
    """None where they may differ from the start of a call, as they do if a parameter changed."""
    found = _Comparison(new).inside(new.node, old.node, 0) if _declare_the_same(new, old) else None
    return [_statement(node) for node in found or ()]


def _declare_the_same(new: Function, old: Function) -> bool:
    """Even a line that never runs can make a name local, or the function a generator."""
    now, before = (each.source.language.hoisted(_in_its_scope(each.body)) for each in (new, old))
    in_both = {*re.findall(r"[\w$]+", text_of(new.node))} & {*re.findall(r"[\w$]+", text_of(old.node))}
    if now is None or before is None:
        return False
    return {"", *in_both}.isdisjoint(name for name, _ in (now - before) + (before - now))


def _in_its_scope(body: "Node") -> Iterator["Node"]:
    waiting = [body]
    while waiting:
        yield (node := waiting.pop())
        is_inner = _HAS_A_SCOPE.search(node.type) and node.type != "lambda_parameters"
        waiting += node.children_by_field_name("parameters") if is_inner else node.named_children  # for their defaults


class _Comparison:
    """Each method gives the statements at which two nodes part, or None if they may differ as soon as they start."""

    def __init__(self, function: Function) -> None:
        self._function, self._language = function, function.source.language

    def inside(self, new: "Node", old: "Node", depth: int) -> list["Node"] | None:
        if new.type != old.type or (depth and new.text == old.text):
            return [] if new.type == old.type else None
        if is_a_leaf(new) or depth > _DEEPEST or (depth and _HAS_A_SCOPE.search(new.type)):
            return None
        if new.type in (*self._language.blocks, "switch_case", "switch_default"):
            return self._in_a_block(new, old, depth)
        if _between_its_parts(new) != _between_its_parts(old):
            return None
        parts = [self.inside(*pair, depth + 1) for pair in zip(new.children, old.children, strict=True)]
        return None if None in parts else [node for part in parts for node in part or ()]

    def _in_a_block(self, new: "Node", old: "Node", depth: int) -> list["Node"] | None:
        if text_of(new.child_by_field_name("value")) != text_of(old.child_by_field_name("value")):  # of a `case`
            return None
        now, before = _statements_of(new), _statements_of(old)
        found: list[Node] = []
        for statement, counterpart in zip(now, before, strict=False):
            if (within := self.inside(statement, counterpart, depth + 1)) is None:
                return [*found, statement] if self._can_say_so(statement) else None
            found += within
        if len(now) == len(before):
            return found
        # What was removed from the end has no statement to stand for it but the last one.
        last = now[len(before) :][:1] or now[-1:]
        return [*found, *last] if last and self._can_say_so(*last) else None

    def _can_say_so(self, node: "Node") -> bool:
        """Nothing may stand before a docstring, a directive or a clause of `match`."""
        is_fixed = node.type in ("case_clause", "expression_statement") and self._language.is_idle(node)
        return not is_fixed and probes.can_be_probed(self._function, _statement(node))


def _statements_of(block: "Node") -> list["Node"]:
    return [it for it in block.named_children if "comment" not in it.type and it != block.child_by_field_name("value")]


def _between_its_parts(node: "Node") -> list[bytes]:
    """The grammars leave some text out of the tree, such as that of a format."""
    edges = [node.start_byte, *(at for part in node.children for at in part.byte_range), node.end_byte]
    text, first = node.text or b"", node.start_byte
    return [text[start - first : end - first] for start, end in zip(edges[::2], edges[1::2], strict=True)]


def _statement(node: "Node") -> Statement:
    return Statement(node, 0, (), ())
