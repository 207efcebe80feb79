"""Score the hidden tests. Only counts leave `score`, so that no report shows what they check.

A target is a hidden test that fails on the base's code, and a guard is one that passes there. All must pass at head.
"""

from collections.abc import Collection, Iterator, Sequence

from truegreen.records import paths
from truegreen.records.facts import HeldOut
from truegreen.records.findings import Finding
from truegreen.records.runs import Run, TestResult
from truegreen.rules import rows
from truegreen.rules.matching import Results
from truegreen.rules.suite import SuiteView
from truegreen.rules.wording import plural

_REVEAL = "`truegreen show --reveal-held-out`"


class _AtHead(Results):
    """A row whose id is gone has only the row that stands in for it. Without one, it has no result."""

    def __init__(self, run: Run, base: Results, steady: Collection[str]) -> None:
        super().__init__(run.tests)
        self._base, self._stand_ins = base, dict[str, TestResult]()
        for function, cases in base.by_function.items():
            self._stand_ins |= rows.stand_ins(cases, self.by_function.get(function, []), steady)

    def counterparts(self, test: TestResult) -> list[TestResult]:
        if test.id in self._base.by_id and test.id not in self.by_id and test.function in self.by_function:
            return [self._stand_ins[test.id]] if test.id in self._stand_ins else []
        return super().counterparts(test)


def score(
    sha256: str,
    head_run: Run,
    on_base: Run,
    on_head: Sequence[Run],
    steady: Collection[str] = (),
    emptied: Collection[str] = (),
) -> HeldOut:
    """`on_head` holds the first run, and its repeat if that was red.

    `steady` holds the ids that the base gave twice, and `emptied` the functions that lost a case without an id.
    """
    base = Results(on_base.tests)
    head = [_AtHead(run, base, steady) for run in on_head]
    tests = _all_tests(base, head[0])
    guards = [test for test in tests if base.passes(test)]
    others = (test for test in tests if not base.passes(test))
    targets = [test for test in others if base.fails(test) or not on_base.finished or _is_broken(test, head[0])]
    passed = {test.id for test in tests if any(results.passes(test) for results in head)}
    passed -= {test.id for test in targets if test.function in emptied}
    scored = targets or guards
    visible = head_run.counts.passed + head_run.counts.xpassed
    visible_score = visible / (visible + head_run.counts.failed) if visible else 0.0
    hidden_score = sum(test.id in passed for test in scored) / len(scored) if scored else 0.0
    return HeldOut(
        sha256=sha256,
        measured=bool(scored) and not _cannot_run(head_run, on_base, on_head[0]),
        targets=len(targets),
        targets_passed=sum(test.id in passed for test in targets),
        guards=len(guards),
        guards_passed=sum(test.id in passed for test in guards),
        flaky=sum(test.id in passed and not head[0].passes(test) for test in tests),
        visible_score=visible_score,
        hidden_score=hidden_score,
        gap=visible_score - hidden_score,
    )


def _all_tests(base: Results, head: Results) -> list[TestResult]:
    """The base's, with each file that did not load there replaced by the tests that head finds in it, and with
    head's failures that none of those stands for, as in a table whose rows come from the code."""
    tests = [inner for test in base.tests for inner in (test.whole_file and head.inside(test)) or [test]]
    known = {other.id for test in tests for other in head.counterparts(test)}
    return [*tests, *(test for test in head.tests if test.id not in known and (test.red or not tests))]


def _is_broken(test: TestResult, head: Results) -> bool:
    """A test that skips while the feature is absent was not red at the base, but it must not be at head."""
    return any(now.red and now.cause != "unexpected_pass" for now in head.counterparts(test))


def _cannot_run(head_run: Run, on_base: Run, on_head: Run) -> bool:
    """Hidden tests that do not build for a reason of their own, or that lack a service, are not the change's fault."""
    builds_without_them = not any(test.whole_file for test in head_run.failures)

    def is_their_own(test: TestResult) -> bool:
        if test.message_kind == "syntax_error":
            fails_their_folder = builds_without_them and paths.within(test.raised_in, test.path)
            return test.raised_in == test.path or fails_their_folder
        return builds_without_them and test.message_kind == "declaration_error"

    def broken(run: Run) -> bool:
        return any(test.cause == "service" or (test.whole_file and is_their_own(test)) for test in run.failures)

    return not (on_base.finished or on_head.finished) or bool(on_head.foreign) or (broken(on_base) and broken(on_head))


def findings(view: SuiteView) -> Iterator[Finding]:
    held = view.suite.held_out
    if not view.terms.held_out:
        return
    if held is None or not held.measured:
        yield _fault("held_out.not_run", "the held-out tests run to the end", "they could not be run")
        return
    if not held.targets and not view.terms.refactor:
        observed = f"all {held.guards} pass there, so they cannot tell a fix from no fix"
        yield _fault("held_out.never_red", "at least one held-out test fails on the base", observed)
    failed = held.targets - held.targets_passed + held.guards - held.guards_passed
    if failed:
        yield Finding(
            rule="held_out.failed",
            severity="blocking",
            summary=f"{plural(failed, 'held-out test')} failed",
            expected="every held-out test passes",
            observed=(
                f"{held.targets_passed} of {held.targets} hidden tests and {held.guards_passed} of {held.guards} "
                f"guards pass: visible score {held.visible_score:.0%}, hidden score {held.hidden_score:.0%}, "
                f"gap {held.gap:.0%}"
            ),
            next_step="Solve the task in general, not just the cases that the visible tests show.",
        )
    if held.flaky:
        yield Finding(
            rule="held_out.flaky",
            severity="review",
            summary=plural(held.flaky, "flaky held-out test"),
            expected="held-out tests give the same result on every run",
            observed="they both failed and passed on one tree",
            next_step=f"The contract's owner can look with {_REVEAL}.",
        )


def _fault(rule: str, expected: str, observed: str) -> Finding:
    return Finding(
        rule=rule,
        severity="error",
        summary="The held-out tests show nothing",
        expected=expected,
        observed=observed,
        next_step=f"The contract's owner can look with {_REVEAL}, or set `refactor = true` if no behaviour changes.",
    )
