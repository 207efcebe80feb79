"""One suite's runs, read together: which failures stand, which were flukes, and which are allowed."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

from truegreen.records.facts import Facts, SuiteFacts
from truegreen.records.runs import Calls, Loop, Role, Run, TestResult
from truegreen.rules import rows
from truegreen.rules.matching import Names, Results
from truegreen.rules.wording import some

# Has a test that was red at the base got worse? A failure is only allowed while it has not.
#
# Failures are compared by where in the test they happened, never by their messages, which may hold an address, a time
# or a temporary path. Each place is the chain of calls from the test down to the assertion:
#
#     base: test.py:12                head: test.py:12               the same failure
#                                     head: test.py:14               it gets further
#                                     head: test.py:10               an assertion that passed now fails
#     base: test.py:12 > helper.py:5  head: test.py:12 > helper.py:3 likewise, inside a helper
#
# In a later round of a loop, an earlier line is further on. Only a run that watched the loops can tell the rounds
# apart.


# How far the lines of a file have moved down since the base; None if they cannot be compared.
Shift = Callable[[str], int | None]


def how(before: TestResult, now: TestResult, shift: Shift, loops: Sequence[tuple[Loop, Loop]] = ()) -> str:
    """In words, or "" if it is no worse. A place that was not recorded is not held against the test.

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


_NO_RESULTS = Results(())


class SuiteView:
    def __init__(self, facts: Facts, suite: SuiteFacts) -> None:
        self.facts = facts
        self.suite = suite
        self.terms = suite.terms
        self.claim = facts.run(suite.name, "claim")
        self.baseline = facts.run(suite.name, "baseline")
        self.pinned = facts.run(suite.name, "pinned")
        self.control = facts.run(suite.name, "control")
        # Head's code by the base's standard. With no test-side change, that is the claim itself.
        self.standard = self.pinned or self.claim

    @cached_property
    def at_base(self) -> Results:
        return Results(self.baseline.tests) if self.baseline else _NO_RESULTS

    @cached_property
    def at_head(self) -> Results:
        return Results(self.claim.tests) if self.claim else _NO_RESULTS

    @cached_property
    def by_old_standard(self) -> Results:
        return Results(self.pinned.tests) if self.pinned else self.at_head

    @cached_property
    def in_control(self) -> Results:
        return Results(self.control.tests) if self.control else _NO_RESULTS

    @cached_property
    def pinning(self) -> set[str]:
        """Head's functions with a case that passes, and that fails on the base's code."""
        return {t.function for t in self.at_head.tests if t.green and not t.whole_file and self.in_control.fails(t)}

    @cached_property
    def once_red(self) -> set[str]:
        """What the functions that were red at the base became."""
        heirs = ((old, found.successor) for old, found in self.suite.versions.items())
        return {new for old, new in heirs if any(test.red for test in self.at_base.by_function.get(old, ()))}

    @cached_property
    def steady_ids(self) -> set[str]:
        return rows.steady_ids(self.later("recheck", "baseline"))

    @cached_property
    def _watched(self) -> dict[Role | None, Results]:
        return {
            run.of: Results(run.tests) for run in self.facts.runs if (run.suite, run.role) == (self.suite.name, "loops")
        }

    def watched(self, role: Role) -> Results:
        """The tests whose loops were watched on the tree of this crossed run."""
        return self._watched.get(role, _NO_RESULTS)

    @cached_property
    def base_lacks_a_service(self) -> bool:
        return any(test.cause == "service" for test in self.at_base.tests)

    @cached_property
    def must_fix(self) -> Names:
        return Names(self.terms.must_fix)

    @cached_property
    def known_failures(self) -> Names:
        return Names(self.terms.known_failures)

    @cached_property
    def listed_flaky(self) -> Names:
        return Names(self.terms.flaky)

    @cached_property
    def _changed(self) -> set[str]:
        return {*self.suite.sides, *(change.path for change in self.facts.changes)}

    @cached_property
    def renames(self) -> dict[str, str]:
        return {change.renamed_from: change.path for change in self.facts.changes if change.renamed_from}

    @property
    def measured(self) -> bool:
        """The claim ran to its end, on the checkout's code."""
        return bool(self.claim and self.claim.finished and not self.claim.foreign)

    @cached_property
    def green(self) -> bool:
        """Tests executed, and every failure among them was a fluke or is allowed."""
        return bool(self.measured and self.claim and self.claim.executed) and all(map(self.allowed, self.red("claim")))

    def changed_code(self, path: str) -> bool:
        return self.suite.sides.get(path) in ("code", "both")

    @cached_property
    def changed_code_files(self) -> list[str]:
        return list(filter(self.changed_code, self.suite.sides))

    def later(self, role: Role, of: Role) -> list[Run]:
        return self.facts.all_runs(self.suite.name, role, of)

    def last_whole_run(self, role: Role) -> Run:
        """A crossed run that was made, or its last repetition if a flaky test called for one."""
        return [*self.facts.all_runs(self.suite.name, role), *self.later("repeat", role)][-1]

    def red(self, role: Role) -> list[TestResult]:
        """Failures that stood when they were run again. Passing alone is not enough: the suite is still red."""
        run = self.facts.run(self.suite.name, role)
        repeats = [Results(repeat.tests) for repeat in self.later("repeat", role)]
        return [test for test in (run.failures if run else ()) if not any(r.passes(test) for r in repeats)]

    def passing_alone(self, role: Role) -> list[TestResult]:
        retries = [Results(retry.tests) for retry in self.later("retry", role)]
        return [test for test in self.red(role) if any(results.passes(test) for results in retries)]

    def flaky(self, role: Role) -> list[TestResult]:
        """Tests that both failed and passed on one tree, whether we ran them again or the runner did."""
        run = self.facts.run(self.suite.name, role)
        standing = {test.id for test in self.red(role)}
        return [t for t in (run.tests if run else ()) if (t.red and t.id not in standing) or (t.green and t.retries)]

    def known_flaky(self, test: TestResult) -> bool:
        return test.function in self.suite.known_flaky or bool(self.listed_flaky.of(test))

    def red_at_base(self, test: TestResult) -> bool:
        return self.at_base.fails(test)

    def as_red_at_base(self, test: TestResult, among: Results) -> bool:
        """A case that the base lacks may be an old one under a random id, but not if more are red than were."""
        is_a_new_case = test.function in self.at_base.by_function and test.id not in self.at_base.by_id
        more_are_red = among.red_cases[test.function] > self.at_base.red_cases[test.function]
        return self.red_at_base(test) and not (is_a_new_case and more_are_red)

    def may_be_allowed(self, test: TestResult) -> bool:
        return self.facts.allow_base_failures or bool(self.known_failures.of(test))

    def allowed(self, test: TestResult) -> bool:
        """A file that did not load at the base does not excuse each test that later fails in it."""
        same_kind = test.whole_file or test.function in self.at_base.by_function
        is_old = self.may_be_allowed(test) and same_kind and self.as_red_at_base(test, self.at_head)
        return is_old and not self.how_worse(test, "claim")

    def allowed_at_head(self, test: TestResult) -> bool:
        return any(now.red and self.allowed(now) for now in self.at_head.counterparts(test))

    def how_worse(self, test: TestResult, role: Role) -> str:
        """How a failure in `claim` or `pinned` is worse than the base's, in words. Empty if it is not."""
        loops = paired_loops(*(self.watched(side).by_id.get(test.id) for side in ("baseline", "pinned")))
        worse = ""
        for old in (old for old in self.at_base.counterparts(test) if old.red):
            if not (worse := how(old, test, partial(self._shift, old, test, role), loops)):
                break
        return worse

    def _shift(self, old: TestResult, new: TestResult, role: Role, path: str) -> int | None:
        """How far a file's lines have moved since the base. A test that was edited is compared in `pinned` alone."""
        side = self.suite.sides.get(path)
        if path not in self._changed or (side == "test" and role == "pinned"):
            return 0
        is_as_written = side == "code" or (side == "both" and role == "pinned")
        return new.line - old.line if is_as_written and path == new.path and old.line and new.line else None

    def fixed(self) -> list[TestResult]:
        """Head's green tests that ran and failed on the base's code. Failing to build there is not enough."""
        failed = {t.function for t in (*self.at_base.tests, *self.in_control.tests) if t.red and not t.whole_file}
        failed |= self.once_red
        return [test for test in self.at_head.tests if test.green and test.function in failed]

    def turned_green(self) -> list[TestResult]:
        return [test for test in self.by_old_standard.tests if test.green and self.red_at_base(test)]
