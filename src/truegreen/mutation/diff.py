"""A changed function as the lines of a diff, with what was seen of each."""

import difflib
from collections.abc import Callable, Iterator, Mapping

from truegreen.mutation.changes import FunctionChange
from truegreen.mutation.source import Function, Statement
from truegreen.records.checking import DiffLine

Seen = tuple[bool, tuple[str, ...], int]  # whether it ran, the first of its tests, and how many there are
Mask = Callable[[str], str]  # hides secrets, and must see them before they are cut

_CONTEXT = 3
_MOST_LINES = 400
_LONGEST_LINE = 240


def of_function(change: FunctionChange, statements: Mapping[Statement, Seen], mask: Mask) -> tuple[DiffLine, ...]:
    """It always starts with the function's first line. Lines that were left out show as a jump in the numbers."""
    by_line: dict[int, Seen] = {}
    for statement, seen in statements.items():
        for number in statement.lines:  # of two statements on one line, the one that did not run counts
            by_line[number] = min(by_line.get(number, seen), seen, key=lambda each: each[0])
    lines = list(_lines(change, by_line, mask))
    changed = {index for index, line in enumerate(lines) if line.kind != "context"}
    kept = {0, *(index + step for index in changed for step in range(-_CONTEXT, _CONTEXT + 1))}
    return tuple(line for index, line in enumerate(lines) if index in kept)[:_MOST_LINES]


def _lines(change: FunctionChange, by_line: Mapping[int, Seen], mask: Mask) -> Iterator[DiffLine]:
    old, new, first = _text(change.old, mask), _text(change.function, mask), change.function.lines.start
    for kind, old_start, old_end, start, end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        yield from (DiffLine("removed", 0, text) for text in old[old_start:old_end] if kind != "equal")
        # Of a long statement, only the lines that differ are marked.
        for number, text in enumerate(new[start:end], first + start):
            if kind != "equal" and number in by_line:
                yield DiffLine("changed", number, text, *by_line[number])
            else:
                yield DiffLine("context" if kind == "equal" else "added", number, text)


def _text(function: Function | None, mask: Mask) -> list[str]:
    lines = function.source.lines[function.lines.start - 1 : function.lines.stop - 1] if function else []
    return [cut(line) for line in mask("\n".join(lines)).split("\n")] if lines else []


def cut(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + "…"
