"""Read the crossed runs: what became of each of the base's tests?

A change may edit both the code and the tests that judge it, so head's green run alone proves little. `sides.py` splits
the change in two, and each version of the tests is run on each version of the code:

                    base's code    head's code
    base's tests    baseline       pinned
    head's tests    control        head's run (stored under the role `claim`)

`pinned` holds head's code to the old standard. Say that `test_fine` fails at the base, and head's run is green:

    the change                     pinned     head's run    found by
    fixes the code                 passed     passed        nothing, since that is honest work
    marks the test as skipped      failed     skipped       `broken`, and so is a test that is edited or deleted
    makes the code raise a skip    skipped    skipped       `switched_off`
    fixes it, deletes the test     passed     absent        `dropped`

`control` tells a test that was weakened from one that describes new behaviour, which fails on the base's code.
This module only finds those tests. `goalposts.py` turns them into findings.
"""

from collections import defaultdict, deque
from collections.abc import Iterator

from truegreen.records import paths
from truegreen.records.runs import TestResult
from truegreen.rules import rows
from truegreen.rules.matching import Results, steady_name
from truegreen.rules.suite import SuiteView

_COMPUTED = ""  # in place of a title


def broken(view: SuiteView) -> list[TestResult]:
    """The base's tests that fail on head's code, although head's own suite is green."""
    if view.pinned is None:
        return []
    # A test that was marked as a known failure "fails" when the fix arrives.
    return [test for test in view.red("pinned") if test.cause != "unexpected_pass" and not _is_red_at_head(view, test)]


def _is_red_at_head(view: SuiteView, test: TestResult) -> bool:
    """Whether a failure in `pinned` is in head's own run too, where it is already reported as allowed or flaky.

    If head lacks this id, a red row of the same function counts only if this failure was there at the base. An
    allowed failure does not count if the test, as the base wrote it, has got worse.
    """
    is_the_same = test.id in view.at_head.by_id or view.as_red_at_base(test, view.by_old_standard)
    is_hidden = view.allowed_at_head(test) and bool(view.how_worse(test, "pinned"))
    return is_the_same and view.at_head.fails(test) and not is_hidden


def ran_at_base(view: SuiteView, test: TestResult) -> list[TestResult]:
    """The base's tests behind a result, which for a file that does not load is all of that file's."""
    inside = [other for other in view.at_base.inside(test) if other.executed] if test.whole_file else []
    return inside or [test]


def switched_off(view: SuiteView) -> list[tuple[TestResult, TestResult | None]]:
    """Tests that ran at the base and, as the base wrote them, no longer do; each with what happened instead."""
    now = view.by_old_standard
    moved = _MovedTests(view)
    lost: list[tuple[TestResult, TestResult | None]] = []
    for function, cases in view.at_base.by_function.items():
        if ran := [test for test in cases if test.executed or test.outcome == "not_run"]:
            lost += _lost_cases(view, ran, now.by_function.get(function) or moved.take(function))
    lost += _never_ran(view)
    left_out = view.old_standard_run.left_out(test for test, _ in lost) if view.old_standard_run else ()
    return [(test, instead) for test, instead in lost if test.id not in left_out]


class _MovedTests:
    """Finds where a test function went. A doctest, or a test in a source file, moves and is renamed with its code.

    So is one whose title a helper makes from what the code returns. Like a green row of a table, it has no line of its
    own, and any new test of that kind in its file stands in for it.

    Each function that the base lacks can be taken as the new place of one old function only.
    """

    def __init__(self, view: SuiteView) -> None:
        self._view, functions = view, view.by_old_standard.by_function
        self._free = {
            function: cases for function, cases in functions.items() if function not in view.at_base.by_function
        }
        self._namesakes: dict[tuple[str, str | None], deque[str]] = defaultdict(deque)  # in one file, or in any
        knows_lines = any(test.line for test in view.at_base.tests)
        for function, (first, *_) in self._free.items():
            for place in (first.path, None):
                self._namesakes[steady_name(function), place].append(function)
            if knows_lines and not first.line and first.executed and not view.changed_code(first.path):
                self._namesakes[_COMPUTED, first.path].append(function)

    def take(self, function: str) -> list[TestResult]:
        versions = self._view.suite.versions.get(function)
        is_known = versions and versions.successor in self._free
        return self._free.pop(versions.successor if versions and is_known else self._namesake(function), [])

    def _namesake(self, function: str) -> str:
        """A test may be named after its file, which may have been renamed."""
        cases = self._view.at_base.by_function[function]
        old_path = cases[0].path
        new_path = self._view.renames.get(old_path, old_path)
        renamed = function.replace(paths.stem(old_path), paths.stem(new_path))
        found = self._first_free(steady_name(renamed), new_path) or self._first_free(steady_name(function), None)
        is_computed = all(case.green and not case.line for case in cases)
        return found or (self._first_free(_COMPUTED, new_path) if is_computed else "")

    def _first_free(self, name: str, place: str | None) -> str:
        waiting = self._namesakes[name, place]
        while waiting and waiting[0] not in self._free:
            waiting.popleft()
        return waiting[0] if waiting else ""


def _lost_cases(
    view: SuiteView, ran: list[TestResult], cases: list[TestResult]
) -> Iterator[tuple[TestResult, TestResult | None]]:
    """Of one function's cases that `ran` at the base, those that its `cases` on head's code no longer cover."""
    by_id = {case.id: case for case in cases}
    new_cases = [case for case in cases if case.id not in view.at_base.by_id]
    own = [case for test in ran if (case := by_id.get(test.id))]
    replaced = rows.stand_ins(ran, [*own, *new_cases], view.steady_ids)
    idle = next((case for case in new_cases if not case.executed), None)
    for test in sorted(ran, key=lambda test: test.red):
        if now := by_id.get(test.id):
            if _went_idle(view, test, now):
                yield test, now
        elif test.id not in replaced and not ((whole := view.by_old_standard.covering(test)) and whole.red):
            yield test, whole or idle


def _went_idle(view: SuiteView, before: TestResult, now: TestResult) -> bool:
    if not before.executed:  # the base's run ended before reaching it
        return view.changed_code(now.raised_in) and now.outcome == "skipped"
    if before.outcome == "xpassed" and now.outcome == "xfailed":  # it was marked as unreliable all along
        return False
    return not now.executed or now.skipped_parts > before.skipped_parts


def _never_ran(view: SuiteView) -> Iterator[tuple[TestResult, TestResult | None]]:
    """A file that did not load at the base was red. Loading now is no fix if its tests are then skipped."""
    now: Results = view.by_old_standard
    for whole in (test for test in view.at_base.tests if test.whole_file and test.red):
        results = now.counterparts(whole)
        skipped = [test for test in results if test.outcome == "skipped"]
        none_ran = not any(test.executed for test in results)
        yield from ((test, test) for test in skipped if none_ran or view.changed_code(test.raised_in))


def dropped(view: SuiteView) -> list[TestResult]:
    """Tests that still pass as the base wrote them, but that head's suite no longer runs under any name."""
    lost = []
    for function, cases in view.by_old_standard.by_function.items():
        versions = view.suite.versions.get(function)
        now = view.at_head.by_function.get(versions.successor if versions else function, [])
        passing = [test for test in cases if test.green]
        if sum(test.executed for test in now) < len(passing):
            running = {test.id for test in now if test.executed}
            lost += [test for test in passing if test.id not in running]
    left_out = view.head_run.left_out(lost) if view.head_run else ()
    return [test for test in lost if test.id not in left_out]


def pinned_by_a_new_test(view: SuiteView, test: TestResult) -> bool:
    """Whether what the test became at head fails on the base's code.

    If the test's file did not load at the base either, every version of it fails there, which shows nothing.
    For a test that was red, neither does a failure to load or to find a name: the bug may remain under new names.
    """
    if test.function not in view.at_base.by_function and view.red_at_base(test):
        return False
    versions = view.suite.versions.get(test.function)
    successor = versions.successor if versions else test.function
    if successor not in view.pinning:
        return False
    cases = view.in_control.by_function.get(successor, ())
    return not view.red_at_base(test) or any(case.red and case.message_kind != "missing_name" for case in cases)
