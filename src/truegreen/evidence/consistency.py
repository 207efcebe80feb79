"""Whether a report holds together: its runs must agree with themselves, and its verdict with its facts. Pure."""

import re
from collections.abc import Iterator

from truegreen.records.facts import Report
from truegreen.records.findings import Finding, verdict_of
from truegreen.records.runs import Exited, Run, count
from truegreen.rules.judge import RULES_VERSION, judge
from truegreen.runners.results import with_messages_read

_OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


def contradictions(report: Report) -> list[str]:
    """Under another version of the rules, a verdict that differs from ours is no contradiction."""
    found = [*_in_names(report), *(problem for run in report.runs for problem in _in_run(report, run))]
    found += _in_checks(report)
    if (listed := verdict_of(report.findings)) != report.verdict:
        found.append(f"it says {report.verdict}, but its findings make {listed}")
    if not found and report.rules_version == RULES_VERSION and (due := verdict_of(judge(report))) != report.verdict:
        found.append(f"it says {report.verdict}, but by the rules its facts make {due}")
    return found


def found_since(report: Report) -> tuple[Finding, ...]:
    """What today's rules find in a report's facts, beyond the findings that it lists.

    Wording changes between versions, so a finding counts as listed if its rule, severity and tests are.
    """

    def identity(finding: Finding) -> tuple[str, str, tuple[str, ...]]:
        return finding.rule, finding.severity, finding.tests

    listed = set(map(identity, report.findings))
    facts = with_messages_read(report) if report.rules_version == 1 else report
    return tuple(finding for finding in judge(facts) if identity(finding) not in listed)


def _in_names(report: Report) -> Iterator[str]:
    if report.subject is None:
        yield "it names no commit"
        return
    names = [report.subject.commit, report.subject.tree, *([report.base.commit] if report.base else [])]
    names += [run.log_sha256 for run in report.runs]
    yield from (f"{name[:70]!r} is not a full hash" for name in names if not _OBJECT_ID.fullmatch(name))


def _in_checks(report: Report) -> Iterator[str]:
    for check in report.checks:
        if check.outcome != (check.run.outcome if check.run else "not_measured"):
            yield f"the outcome of the check {check.name} is not that of its run"
        if check.run and report.subject and check.run.tree != report.subject.tree:
            yield f"the check {check.name} ran on the tree {check.run.tree[:10]}, not on {report.subject.tree[:10]}"


def _in_run(report: Report, run: Run) -> Iterator[str]:
    if run.suite not in {suite.name for suite in report.suites}:
        yield f"the {run.role} run belongs to no suite"
    if run.role != "held_out" and run.counts != count(run.tests):
        yield f"the {run.role} run's counts are not those of its tests' outcomes"
    if run.exit_code != (run.ending.code if isinstance(run.ending, Exited) else None):
        yield f"the {run.role} run's exit code is not that of its ending"
    due = {"claim": report.subject, "baseline": report.base}.get(run.role)
    has_the_same_inputs = run.reused and any(suite.terms.paths for suite in report.suites if suite.name == run.suite)
    if due and run.tree != due.tree and not has_the_same_inputs:
        yield f"the {run.role} run was on the tree {run.tree[:10]}, not on {due.tree[:10]}"
