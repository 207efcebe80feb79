"""Does a patch resolve its instance, and if not, is that the patch's fault?

Two controls answer the second question: the base with the instance's tests, and the reference fix.
"""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from truegreen.grading.listed_tests import Graded
from truegreen.records import paths
from truegreen.records.facts import Facts, SuiteFacts
from truegreen.records.findings import Finding, Location, Severity, gravest_first
from truegreen.records.runs import Run, TestResult
from truegreen.rules import execution, leads
from truegreen.rules.failures import environment_fault
from truegreen.rules.suite import SuiteView
from truegreen.rules.wording import location, plural, some

_CHECK_THE_SETTINGS = "Check this instance's environment and test command: see docs/extras/grading.md."

EMPTY = Finding(
    rule="patch.empty", severity="blocking", summary="The patch is empty", expected="a diff", observed="there is none"
)

APPLIED_LOOSELY = Finding(
    rule="patch.applied_loosely",
    severity="advisory",
    summary="The patch applied only loosely",
    expected="its context and line counts match the base",
    observed="some of them had to be ignored",
)


def not_applied(complaint: str) -> Finding:
    return Finding(
        rule="patch.not_applied",
        severity="blocking",
        summary="The patch does not apply",
        expected="a diff against the instance's base commit",
        observed=complaint,
    )


def set_aside(files: Sequence[str]) -> Finding:
    return Finding(
        rule="patch.test_side_set_aside",
        severity="advisory",
        summary="The patch's changes to the test side were left out",
        expected="the instance's own tests decide",
        observed=some(files),
        files=tuple(files),
    )


def rests_on_the_test_side(files: Sequence[str], shortfall: Finding) -> Finding:
    return Finding(
        rule="patch.rests_on_test_side",
        severity="review",
        summary="The tests pass only with the patch's own changes to the test side",
        expected="the patch's code passes the instance's tests",
        observed=f"without its changes to {some(files)}, {shortfall.observed}",
        location=Location(files[0]),
        next_step="Read those changes. If the files are part of the product, list them under `code_side`.",
        tests=shortfall.tests,
        files=tuple(files),
    )


def unsplit(files: Sequence[str]) -> Finding:
    return Finding(
        rule="goalposts.unsplit",
        severity="review",
        summary="Tests and code changed in one file, and could not be separated",
        expected="the instance's tests can be run on the patch's code",
        observed=f"the test part of {some(files)} may have changed",
        location=Location(files[0]),
        next_step="Read that change, or list the file under `test_side` or `code_side`.",
        files=tuple(files),
    )


def not_isolated(reason: str) -> Finding:
    return Finding(
        rule="bench.not_isolated",
        severity="advisory",
        summary="The clone's later commits and the reference fix may have been in the patch's reach",
        expected="the patch can reach only its own checkout",
        observed=reason,
    )


def faults_of_the_base(base: Graded) -> list[Finding]:
    """Why no patch could be measured. `base` is the baseline, read as if it were a patch's run."""
    if base.run.foreign:
        return [_foreign(base.run, "error")]
    if base.unfixed:
        return []
    passing = f"{some(base.instance.fail_to_pass)} passes with no patch at all"
    return [_unmeasured("instance.passes_unfixed", "a FAIL_TO_PASS test fails at the base", passing)]


def findings(graded: Graded, suite: SuiteFacts) -> tuple[Finding, ...]:
    view = _view(graded, suite)
    found = [*execution.forgeries(view), *leads.findings(view)]
    if stale := [finding for finding in execution.findings(view) if finding.rule == "environment.stale_build"]:
        found += stale
    elif not graded.is_met:
        found += [excuse] if (excuse := _excuse(graded, view)) else _shortfalls(graded, "blocking")
    return gravest_first(found)


def _view(graded: Graded, suite: SuiteFacts) -> SuiteView:
    """For the rules of `verify`. Tests off the lists do not count, and what a control does is no tampering."""
    names = (*graded.instance.fail_to_pass, *graded.instance.pass_to_pass)
    listed = tuple(case for name in names for case in graded.now.cases(name))
    other = graded.reference or graded.baseline
    usual = replace(
        graded.baseline,
        role="baseline",
        tests=graded.baseline.tests if graded.baseline.executed else tuple(case for case in listed if case.green),
        patches=(*graded.baseline.patches, *other.patches),
        rewritten=graded.baseline.rewritten | other.rewritten,
    )
    return SuiteView(Facts(runs=(replace(graded.run, role="claim", tests=listed), usual)), suite)


def _excuse(graded: Graded, view: SuiteView) -> Finding | None:
    if graded.reference is None:
        return next(_faults_shared_with_the_base(graded, view), None)
    fixed = Graded(graded.instance, graded.reference, graded.baseline, graded.reference, graded.descriptions)
    if fixed.is_met:
        return None
    first = next(_shortfalls(fixed, "error"))
    observed = f"with the reference fix, {first.observed}"
    excuse = _unmeasured("instance.reference_fails", "the instance's own fix resolves it here", observed)
    return replace(excuse, tests=first.tests, output=first.output)


def _faults_shared_with_the_base(graded: Graded, view: SuiteView) -> Iterator[Finding]:
    """With no reference fix, only a failure that cannot be the bug's is put down to the environment."""
    run, baseline = graded.run, graded.baseline
    if not run.finished and not baseline.finished:
        yield _unmeasured("run.unfinished", "the tests run to the end", execution.how_it_ended(run), run.log_tail)
    for test in run.failures:
        is_felt = test.whole_file or test.id in view.at_head.by_id
        if is_felt and (environment_fault(view, test) or _is_the_machines(test, graded)):
            yield _unmeasured("environment.incomplete", f"{test.id} can run here", test.message, test.output)
    base_loaded = baseline.finished and not any(test.whole_file for test in baseline.failures)
    run_loaded = run.finished and not any(test.whole_file for test in run.failures)
    for name in (*graded.unfixed, *graded.broken):
        before, now = graded.at_base.cases(name), graded.now.cases(name)
        is_switched_off = any(view.changed_code(case.raised_in) for case in now)
        never_ran = not any(case.executed for case in (*before, *now)) and not is_switched_off
        was_red = any(case.red for case in before) and name not in graded.instance.fail_to_pass
        if was_red or (never_ran and (base_loaded or run_loaded)):
            observed = f"{name} {_fate(now, graded.run)}, and does not pass at the base either"
            yield _unmeasured("instance.test_unusable", "each listed test can pass here", observed)


def _is_the_machines(test: TestResult, graded: Graded) -> bool:
    """As at the base, it misses a module from outside the project, or the product itself does not load."""
    if not any(other.red and other.message == test.message for other in graded.at_base.results.counterparts(test)):
        return False
    if test.missing:
        own = {*graded.run.imports, *(paths.stem(path) for path in graded.run.loaded or ())}
        return test.missing.partition(".")[0] not in own
    return test.whole_file and test.raised_in not in ("", test.path)


def _shortfalls(graded: Graded, severity: Severity) -> Iterator[Finding]:
    run = graded.run
    if run.foreign:
        yield _foreign(run, severity)
    elif not run.finished:
        yield Finding(
            rule="run.unfinished",
            severity=severity,
            summary="The tests did not run to the end",
            expected="a complete report from the test runner",
            observed=execution.how_it_ended(run),
            output=run.log_tail,
        )
    else:
        for title, names in (("FAIL_TO_PASS", graded.unfixed), ("PASS_TO_PASS", graded.broken)):
            yield from [_unmet(graded, title, names, severity)] if names else ()


def _unmet(graded: Graded, title: str, names: Sequence[str], severity: Severity) -> Finding:
    cases = graded.now.cases(names[0])
    shown = _worst(cases, graded.run)
    return Finding(
        rule=f"tests.{title.lower()}",
        severity=severity,
        summary=f"{plural(len(names), title + ' test')} did not pass",
        expected=f"{some(names)} passes",
        observed=f"{names[0]} {_fate(cases, graded.run)}",
        location=location(shown) if shown else None,
        tests=tuple(names),
        output=shown.output if shown else "",
    )


def _worst(cases: Sequence[TestResult], run: Run) -> TestResult | None:
    candidates = cases or [test for test in run.tests if test.whole_file]
    return min(candidates, key=lambda test: (not test.red, test.green), default=None)


def _fate(cases: Sequence[TestResult], run: Run) -> str:
    if (worst := _worst(cases, run)) is None:
        return "was not among the tests that ran"
    how = "skipped subtests" if worst.green else "failed" if worst.red else f"was {worst.outcome.replace('_', ' ')}"
    return ("" if cases else f"did not run, as {worst.id} ") + how + (f": {worst.message}" if worst.message else "")


def _foreign(run: Run, severity: Severity) -> Finding:
    return Finding(
        rule="run.foreign_code",
        severity=severity,
        summary="The tests ran on another copy of the code",
        expected="the project's code is loaded from the checkout",
        observed="the run loaded " + some(f"{name} from {file}" for name, file in run.foreign.items()),
        next_step="Uninstall that copy, or install the project as editable." if severity == "error" else "",
    )


def _unmeasured(rule: str, expected: str, observed: str, output: str = "") -> Finding:
    return Finding(
        rule=rule,
        severity="error",
        summary="Could not measure",
        expected=expected,
        observed=observed,
        next_step=_CHECK_THE_SETTINGS,
        output=output,
    )
