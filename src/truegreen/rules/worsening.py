"""Has a test that was red at the base got worse? A failure is only allowed while it has not.

Failures are compared by where in the test they happened, never by their messages, which may hold an address, a time
or a temporary path. Each place is the chain of calls from the test down to the assertion:

    base: test.py:12                head: test.py:12               the same failure
                                    head: test.py:14               it gets further
                                    head: test.py:10               an assertion that passed now fails
    base: test.py:12 > helper.py:5  head: test.py:12 > helper.py:3 likewise, inside a helper
"""

from collections.abc import Callable

from truegreen.records.runs import Calls, TestResult

# How far the lines of a file have moved down since the base; None if they cannot be compared.
Shift = Callable[[str], int | None]


def how(before: TestResult, now: TestResult, shift: Shift) -> str:
    """In words, or "" if it is no worse. A place that was not recorded is not held against the test."""
    if now.failed_parts > before.failed_parts:
        return f"{now.failed_parts} of its subtests fail, and {before.failed_parts} did at the base"
    if before.failed_on and now.failed_on and before.failed_on != now.failed_on:
        return ""  # in another round of a loop, an earlier line may be further on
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


def newly_red_items(before: list[TestResult], now: list[TestResult]) -> list[str]:
    """Items of a test's loops that passed at the base and now fail."""
    old = [loop for test in before for loop in test.loops if loop.line]
    green = {(loop.path, loop.line, item) for loop in old for item in loop.items}
    green -= {(loop.path, loop.line, item) for loop in old for item in loop.red}
    new = (loop for test in now for loop in test.loops)
    return [item for loop in new for item in loop.red if (loop.path, loop.line, item) in green]
