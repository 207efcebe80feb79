"""Has a test that was red at the base got worse? A failure is only allowed while it has not.

Failures are compared by where in the test they happened, never by their messages, which may hold an address, a time
or a temporary path. Each place is the chain of calls from the test down to the assertion:

    base: test.py:12                head: test.py:12               the same failure
                                    head: test.py:14               it gets further
                                    head: test.py:10               an assertion that passed now fails
    base: test.py:12 > helper.py:5  head: test.py:12 > helper.py:3 likewise, inside a helper

In a later round of a loop, an earlier line is further on. Only a run that watched the loops can tell the rounds
apart.
"""

from collections.abc import Callable, Sequence

from truegreen.records.runs import Calls, Loop, TestResult
from truegreen.rules.wording import some

# How far the lines of a file have moved down since the base; None if they cannot be compared.
Shift = Callable[[str], int | None]


def in_words(before: TestResult, now: TestResult, shift: Shift, loops: Sequence[tuple[Loop, Loop]] = ()) -> str:
    """How it got worse, or "" if it did not. A place that was not recorded is not held against the test.

    `loops` holds each of the test's watched loops, as it went at the base and at head.
    """
    if items := [item for old, new in loops for item in new.red if item in old.items and item not in old.red]:
        return f"it now fails on items that passed at the base: {some(f'({item})' for item in items)}"
    moves = [_rounds_gained(old, new) for old, new in loops if old.red and new.rounds]
    if any(move < 0 for move in moves):
        return "it now fails in an earlier round of a loop than at the base"
    if now.failed_parts > before.failed_parts:
        return f"{now.failed_parts} of its subtests fail, and {before.failed_parts} did at the base"
    if before.failed_on and now.failed_on and before.failed_on != now.failed_on and (any(moves) or not loops):
        return ""
    old, new = _lines(before, lambda _: 0), _lines(now, shift)
    crashes = before.failed_by == "assertion" and now.failed_by == "error"
    if not old or not new:
        is_comparable = shift(now.path) is not None
        return "it now ends in an error, where an assertion failed at the base" if crashes and is_comparable else ""
    last = max(old, key=lambda calls: [line for _, line in calls])
    if unexplained := _new_failures(old, new, last):
        if any(_compare(calls, last) < 0 for calls in unexplained):
            return "it now fails earlier than at the base"
        if last in new:
            return "it fails where it did at the base, and in another place as well"
    if crashes and all(_compare(calls, last) == 0 for calls in new):
        return "it now ends in an error before it reaches the assertion that failed at the base"
    return ""


_Lines = list[tuple[str, int]]


def _new_failures(old: list[_Lines], new: list[_Lines], last: _Lines) -> list[_Lines]:
    """A test may fail several times, as with subtests. A new place is progress if an earlier failure went for it.

    Go's log lines look like its failures, and a loop that gets further repeats them. So only repeats of the last count.
    """
    repaired, unexplained = list(old), []
    for calls in new:
        if calls in repaired:
            repaired.remove(calls)
        elif calls == last or calls not in old:
            unexplained.append(calls)
    for calls in sorted(unexplained):
        if earlier := next((other for other in repaired if _compare(other, calls) < 0), None):
            repaired.remove(earlier)
            unexplained.remove(calls)
    return unexplained


def _lines(test: TestResult, shift: Shift) -> list[_Lines]:
    """Each failure's calls, with the base's line numbers."""
    return [lines for calls in test.failed_at if (lines := _moved_back(calls, shift))]


def _moved_back(calls: Calls, shift: Shift) -> _Lines:
    lines = []
    for call in calls:
        if (moved := shift(call.path)) is None:
            break
        lines.append((call.path, call.line and call.line - moved))
    return lines


def _compare(one: _Lines, other: _Lines) -> int:
    """Below zero if `one` comes first, and zero if they do not part within one file."""
    for (path, line), (other_path, other_line) in zip(one, other, strict=False):
        if path != other_path or line != other_line:
            return line - other_line if path == other_path else 0
    return 0


def paired_loops(before: TestResult | None, now: TestResult | None) -> list[tuple[Loop, Loop]]:
    """A watched test's loops at both commits. One that head never reaches has no rounds there."""
    if not before or not now:
        return []
    at_head = {(loop.path, loop.line, loop.column): loop for loop in now.loops}
    written = (loop for loop in before.loops if loop.line)
    return [(loop, at_head.get((loop.path, loop.line, loop.column), Loop(loop.path, loop.line))) for loop in written]


def _rounds_gained(before: Loop, now: Loop) -> int:
    """Above zero if the first red round has come later, and below if sooner. The change may alter an item's values."""
    if not now.red or now.red[0] in before.red:
        return int(not now.red or now.red[0] != before.red[0])
    if before.red[0] not in before.items or now.red[0] not in now.items:  # a long loop's items are not all recorded
        return 1
    gained = now.items.index(now.red[0]) - before.items.index(before.red[0])
    # Positions say nothing against items that are drawn at random, or against a table of another length.
    is_aligned = now.rounds == before.rounds and any(map(str.__eq__, before.items, now.items))
    return gained if is_aligned else max(gained, 0)
