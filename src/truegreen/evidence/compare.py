"""The difference between two reports: their standards, findings, tests and environments. Times are left out."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import msgspec

from truegreen.contract.commands import as_text
from truegreen.evidence.records import Comparison, Difference
from truegreen.records.codec import encode
from truegreen.records.facts import Report, SuiteFacts
from truegreen.records.runs import Role, Run, TestResult, describe_ending
from truegreen.rules.suite import SuiteView

_CROSSED: tuple[Role, ...] = ("claim", "pinned", "baseline", "control")


def compare(first: Report, second: Report) -> Comparison:
    tests: list[Difference] = []
    same = 0
    suites = list(dict.fromkeys(suite.name for suite in (*first.suites, *second.suites)))
    for suite in suites:
        for role in _CROSSED:
            one, other = (_crossed(report, suite, role) for report in (first, second))
            if role == "claim" or (one and other):  # a run that only one side needed shows among the findings
                name = f"{suite} {role}" if len(suites) > 1 else role
                differing, agreeing = _tests(one.tests if one else (), other.tests if other else (), name)
                tests += differing
                same += agreeing
    return Comparison(
        verdicts=(first.verdict, second.verdict),
        standard=_differences(dict(_standard(first)), dict(_standard(second))),
        findings=_differences(dict(_results(first)), dict(_results(second))),
        tests=tuple(tests),
        same_tests=same,
        environment=_differences(dict(_environment(first)), dict(_environment(second))),
    )


def _crossed(report: Report, name: str, role: Role) -> Run | None:
    """One report may have a short baseline, and the other a whole one."""
    suite = next((each for each in report.suites if each.name == name), None)
    return SuiteView(report, suite).baseline if suite and role == "baseline" else report.run(name, role)


def _differences(first: Mapping[str, str], second: Mapping[str, str], run: str = "") -> tuple[Difference, ...]:
    names = {**first, **second}
    return tuple(Difference(n, first.get(n), second.get(n), run) for n in names if first.get(n) != second.get(n))


def _tests(first: Sequence[TestResult], second: Sequence[TestResult], run: str) -> tuple[list[Difference], int]:
    """Ids may be random, so cases that changed only their ids agree if their function has the same outcomes."""
    ones, others = ({test.id: str(test.outcome) for test in tests} for tests in (first, second))
    unmatched: tuple[dict[str, list[str]], ...] = (defaultdict(list), defaultdict(list))
    for tests, opposite, outcomes in zip((first, second), (others, ones), unmatched, strict=True):
        for test in tests:
            if test.id not in opposite:
                outcomes[test.function].append(test.outcome)
    alike = {name for name, found in unmatched[0].items() if sorted(found) == sorted(unmatched[1].get(name, ()))}
    renamed = {t.id for t in (*first, *second) if t.function in alike and not (t.id in ones and t.id in others)}
    differing = [found for found in _differences(ones, others, run) if found.name not in renamed]
    return differing, len(ones) - sum(found.first is not None for found in differing)


def _prefix(report: Report, suite: SuiteFacts) -> str:
    return f"{suite.name}: " if len(report.suites) > 1 else ""


def _standard(report: Report) -> Iterator[tuple[str, str]]:
    if report.subject:
        yield "commit", report.subject.commit
    if report.base:
        yield "base", report.base.commit
    if report.contract:  # by its terms, since a replay may have them without the file
        for key, value in msgspec.to_builtins(report.contract.terms).items():
            inner = {f"{key}.{k}": v for k, v in value.items()} if isinstance(value, dict) else {key: value}
            yield from ((f"contract {name}", encode(term).decode()) for name, term in inner.items())
    yield "base failures", "allowed" if report.allow_base_failures else "not allowed"
    yield "rules", str(report.rules_version)
    for suite in report.suites:
        held_out = {"held-out tests": suite.held_out.sha256} if suite.held_out else {}
        terms = {
            "command": as_text(suite.command),
            "folder": suite.folder or ".",
            "timeout": f"{suite.terms.timeout:g}",
        }
        yield from ((_prefix(report, suite) + name, value) for name, value in (terms | held_out).items())


def _results(report: Report) -> Iterator[tuple[str, str]]:
    """Each rule that fired, at its gravest. Single findings are not matched up: `_tests` lists what differs in them."""
    yield from ((finding.rule, finding.severity) for finding in reversed(report.findings))
    yield from ((f"the check {check.name}", check.outcome.replace("_", " ")) for check in report.checks)
    for suite in report.suites:
        if head_run := report.run(suite.name, "claim"):
            yield f"{_prefix(report, suite)}the command", describe_ending(head_run.ending)
        if held := suite.held_out:
            passed = f"{held.targets_passed + held.guards_passed} of {held.targets + held.guards}"
            yield f"{_prefix(report, suite)}held-out tests passed", passed


def _environment(report: Report) -> Iterator[tuple[str, str]]:
    yield "truegreen", report.truegreen_version
    for suite in report.suites:
        environment, head_run = suite.environment, report.run(suite.name, "claim")
        facts = {
            "toolchain": environment.toolchain,
            "platform": environment.platform,
            "environment": environment.kind,
            "containment": head_run.containment if head_run else "",
            "dropped variables": " ".join(environment.dropped_variables),
            **{f"package {name}": version for name, version in sorted(environment.packages.items())},
            **{f"carried {path}": digest[:12] for path, digest in environment.carried.items()},
        }
        yield from ((_prefix(report, suite) + name, value) for name, value in facts.items() if value)
