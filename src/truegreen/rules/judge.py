"""Apply every rule to the facts. The gravest finding decides the verdict.

A suite's rules come in three stages, since each means something only if the one before holds: did head's tests run to
the end, are they green, and are they green by the old standard too?
"""

from collections.abc import Iterator

from truegreen.contract.rules import regraded
from truegreen.records.facts import Facts
from truegreen.records.findings import Finding, gravest_first
from truegreen.rules import (
    advisories,
    behaviour,
    checking,
    checks,
    contract,
    deliverables,
    dependencies,
    environment,
    execution,
    failures,
    fitted,
    goalposts,
    held_out,
    leads,
    needs,
    pipelines,
)
from truegreen.rules.acceptance import bound, marked
from truegreen.rules.sandbox import without_false_blame
from truegreen.rules.suite import SuiteView

# Raise this when the same facts could give another verdict than they did in a release.
RULES_VERSION = 2

_ALWAYS = (execution.findings, environment.findings, execution.forgeries, contract.locks)
_ONCE_FINISHED = (failures.findings, contract.demands, held_out.findings, leads.findings, advisories.findings)
_ONCE_GREEN = (goalposts.findings, fitted.findings, behaviour.findings, checking.findings)


def judge(facts: Facts) -> tuple[Finding, ...]:
    findings = [*facts.obstacles, *contract.scope(facts), *contract.edits(facts), *deliverables.findings(facts)]
    findings += advisories.no_change(facts)
    findings += environment.large_files(facts)
    for suite in facts.suites:
        view = SuiteView(facts, suite)
        found = needs.without_false_failures(view, judge_suite(view))
        findings += without_false_blame(view, dependencies.without_false_failures(suite, found))
        findings += dependencies.findings(view)
    findings += checks.findings(facts)
    findings += pipelines.findings(facts, tuple(findings))
    measured = facts.suites or deliverables.stand_alone(facts)
    if not measured and not any(finding.severity == "error" for finding in findings):
        findings.append(execution.NOTHING_MEASURED)
    findings = regraded(findings, facts.contract.terms.rules if facts.contract else {})
    return marked(gravest_first(bound(finding, facts.edits) for finding in findings), facts.acceptances)


def judge_suite(view: SuiteView) -> Iterator[Finding]:
    rules = [*_ALWAYS, *(_ONCE_FINISHED if view.measured else ()), *(_ONCE_GREEN if view.green else ())]
    for rule in rules:
        yield from rule(view)
