"""What our own sandbox did to a test is never the change's fault, and never a reason to pass.

A test is *blocked* if its failure names a credential store or a path that the sandbox closed, or if head's own
version of it passes as usual and stops passing once it is run as other code is. A finding that is only about blocked
tests is withdrawn, and the report says instead that they could not be measured.
"""

from collections.abc import Iterable, Iterator, Sequence

from truegreen.records.findings import Finding, Severity
from truegreen.records.runs import TestResult
from truegreen.rules.suite import SuiteView
from truegreen.rules.wording import first_and_others, ids, location, plural, some

_ABOUT_OUTCOMES = ("tests.", "goalposts.", "contract.must_fix", "run.nothing_executed")
_OPEN_THE_PATH = (
    "If the base's code and tests may change that path too, name it in `writable` under [tests] in truegreen.toml. "
    "Otherwise have the test use a temporary folder, or set `contain = false` there."
)


def without_false_blame(view: SuiteView, findings: Iterable[Finding]) -> Iterator[Finding]:
    """The other rules' findings, less those that the sandbox explains, and then the sandbox's own."""
    blocked = _blocked(view)
    withdrawn: set[str] = set()
    for finding in findings:
        is_explained = bool(finding.tests) and blocked.keys() >= set(finding.tests)
        if view.suite.sandbox_stops_the_suite and finding.rule.startswith("goalposts."):
            continue
        if is_explained and finding.severity != "advisory" and finding.rule.startswith(_ABOUT_OUTCOMES):
            withdrawn.update(finding.tests)
        else:
            yield finding
    withdrawn.update(view.suite.blocked_by_sandbox, _excused_by_a_false_red(view))
    tests = list({test.id: test for name, test in blocked.items() if name in withdrawn}.values())
    if hidden := [test for test in tests if test.cause == "hidden_credentials"]:
        yield _hidden_credentials(hidden, "error")
    elif skipped := [t for t in view.at_head.tests if t.cause == "hidden_credentials" and t.outcome == "skipped"]:
        yield _hidden_credentials(skipped, "advisory")
    if denied := [test for test in tests if test.cause != "hidden_credentials"]:
        yield _denied(denied, "advisory" if all(_head_speaks_for(view, test) for test in denied) else "error")
    if view.suite.sandbox_stops_the_suite:
        yield _suite_is_stopped(view)
    yield from _unprotected(view)


def _blocked(view: SuiteView) -> dict[str, TestResult]:
    """By each id under which a finding may name the test."""
    blocked = _excused_by_a_false_red(view)
    for test in view.pinned.tests if view.pinned else ():
        is_blocked = (test.red and _names_the_sandbox(test)) or test.id in view.suite.blocked_by_sandbox
        if is_blocked and not view.at_head.fails(test):
            blocked |= dict.fromkeys(ids([test, *view.at_base.counterparts(test)]), test)
    # A skip that the change brought is the change's, whatever reason it gives.
    at_head = (
        test for test in view.at_head.tests if test.red or any(map(_names_the_sandbox, view.at_base.counterparts(test)))
    )
    return blocked | {test.id: test for test in at_head if _names_the_sandbox(test)}


def _names_the_sandbox(test: TestResult) -> bool:
    return test.cause in ("hidden_credentials", "denied_path")


def _excused_by_a_false_red(view: SuiteView) -> dict[str, TestResult]:
    """By the id of each failure that is let through as the base's: a failure there that the sandbox may have caused."""
    allowed = [test for test in view.red("claim") if view.allowed(test) and not _names_the_sandbox(test)]
    return {test.id: old for test in allowed for old in view.at_base.counterparts(test) if old.cause == "denied_path"}


def _head_speaks_for(view: SuiteView, test: TestResult) -> bool:
    """Whether head's pass of this test is the old standard's too: neither it nor any helper or data was changed."""
    test_side = {path for path, side in view.suite.sides.items() if side != "code"}
    other_test_files = {each.path for each in view.at_head.tests} - {test.path}
    was_blocked_before = test.id in view.suite.blocked_by_sandbox and not view.at_base.passes(test)
    return was_blocked_before and test_side <= other_test_files


def _hidden_credentials(tests: Sequence[TestResult], severity: Severity) -> Finding:
    stores = sorted({test.closed for test in tests})
    listed = ", ".join(f'"{store}"' for store in stores)
    return Finding(
        rule="sandbox.credentials",
        severity=severity,
        summary=f"The sandbox hides {some(stores)} from {plural(len(tests), 'test')}",
        expected=f"{first_and_others(tests)} runs without your credentials",
        observed=tests[0].message,
        location=location(tests[0]),
        next_step=f"If the tests may use them, put `credentials = [{listed}]` under [tests] in the base's contract.",
        tests=ids(tests),
        output=tests[0].output,
    )


def _denied(tests: Sequence[TestResult], severity: Severity) -> Finding:
    return Finding(
        rule="sandbox.denied",
        severity=severity,
        summary=f"The sandbox kept {plural(len(tests), 'test')} from being measured in every run",
        expected=f"{first_and_others(tests)} writes only to its checkout, its home and temporary folders",
        observed=tests[0].message or f"it is {tests[0].outcome} only inside the sandbox",
        location=location(tests[0]),
        next_step=_OPEN_THE_PATH,
        tests=ids(tests),
        output=tests[0].output,
    )


def _suite_is_stopped(view: SuiteView) -> Finding:
    return Finding(
        rule="sandbox.denied",
        severity="error",
        summary="The sandbox kept the base's tests from being measured",
        expected="the test command writes only to its checkout, its home and temporary folders",
        observed="with your files protected, the command does not succeed even on head",
        next_step=f"See `truegreen show --log pinned` for the path. {_OPEN_THE_PATH}",
        output=view.pinned.log_tail if view.pinned else "",
    )


def _unprotected(view: SuiteView) -> Iterator[Finding]:
    runs = [run for run in view.facts.runs if run.suite == view.suite.name]
    if roles := sorted({run.of or run.role for run in runs if run.containment == "throw-away home"}):
        reason = "no sandbox works on this machine" if view.terms.contain else "the contract says `contain = false`"
        yield Finding(
            rule="sandbox.unprotected",
            severity="advisory",
            summary="Absolute paths were not protected from other code than head's",
            expected="only head's code can change your files",
            observed=f"{some(roles)} had only a throw-away home folder, as {reason}",
        )
