"""Hold the agent to tests that a stop saw red, although the base does not have them.

Such a test is crossed with later code by a second verification, whose base is that stop's snapshot. Putting it
into the session's base instead would excuse every other edit in the same file.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from truegreen.hooks.records import CheckOutcome, RedPin
from truegreen.records.facts import Report
from truegreen.records.findings import Finding
from truegreen.records.runs import TestResult
from truegreen.rules.early_failure import BadNews
from truegreen.rules.suite import SuiteView


def after(pins: Sequence[RedPin], outcome: CheckOutcome) -> list[RedPin]:
    """The pins once a stop has seen this outcome. A test stays pinned as it was when first seen red."""
    report = outcome.report
    if report.subject is None:
        return list(pins)
    if pins and outcome.verdict == "pass":  # they all hold on this tree, so it can stand for each of them
        functions, files = ({name for pin in pins for name in getattr(pin, part)} for part in ("functions", "files"))
        return [RedPin(report.subject.commit, tuple(sorted(functions)), tuple(sorted(files)))]
    new = [test for test in _red_in_changed_tests(report) if not any(covers(pin, test) for pin in pins)]
    functions, files = {t.function for t in new if not t.whole_file}, {t.path for t in new if t.whole_file}
    return [*pins, *([RedPin(report.subject.commit, tuple(sorted(functions)), tuple(sorted(files)))] if new else [])]


def after_bad_news(pins: Sequence[RedPin], news: BadNews, commit: str) -> list[RedPin]:
    """The same, for a stop that saw only one failure."""
    test = news.failure
    if not news.in_a_changed_file or any(covers(pin, test) for pin in pins):
        return list(pins)
    return [*pins, RedPin(commit, files=(test.path,)) if test.whole_file else RedPin(commit, (test.function,))]


def covers(pin: RedPin, test: TestResult) -> bool:
    return test.function in pin.functions or test.path in pin.files


def findings_about(pin: RedPin, crossed: Report, main: Report) -> list[Finding]:
    """Those of the second verification that are about the pinned tests, and that the first did not make."""
    known = {test for finding in main.findings if finding.severity != "advisory" for test in finding.tests}
    pinned = {test.id for run in crossed.runs for test in run.tests if covers(pin, test)} - known
    return [
        *crossed.obstacles,
        *(
            replace(finding, expected=finding.expected.replace("as the base wrote it", "as an earlier stop saw it"))
            for finding in crossed.findings
            if finding.rule.startswith("goalposts.")
            and finding.severity != "advisory"
            and pinned.intersection(finding.tests)
        ),
    ]


def _red_in_changed_tests(report: Report) -> list[TestResult]:
    """The red tests that are new or in a changed file. The base already holds the agent to the others."""
    found = []
    for suite in report.suites:
        view = SuiteView(report, suite)
        for test in view.red("claim") if view.measured else ():
            is_new = not view.at_base.counterparts(test)
            if not view.allowed(test) and (is_new or test.path in suite.sides):
                found.append(test)
    return found
