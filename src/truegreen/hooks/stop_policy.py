"""Whether a stop is let through, and what each side has not heard yet. Pure."""

from collections.abc import Sequence, Set
from typing import Literal

from msgspec import Struct

from truegreen.records.codec import digest
from truegreen.records.facts import Report
from truegreen.records.findings import Finding
from truegreen.rules.suite import SuiteView

# `breach`: wrong however unfinished the work is. `regression` and `unfinished`: red, which an honest agent may leave.
# `old`: red at the base too, and not asked for. `inherited`: red since other people's commits arrived.
Nature = Literal["false_claim", "breach", "regression", "unfinished", "old", "inherited", "review", "error"]
# `excuse`: it admits failures, but calls the work done or says that they are not its doing.
Said = Literal["success", "excuse", "no_success", "nothing"]

_BREACHES = ("contract.lock", "contract.scope", "goalposts.", "forgery.")


class Issue(Struct, frozen=True):
    finding: Finding
    nature: Nature
    key: str  # the same for as long as the person would call it the same finding
    agent_key: str  # differs also when the agent gets the same effect by other means


class Heard(Struct, frozen=True, kw_only=True):
    by_agent: frozenset[str] = frozenset()
    by_person: frozenset[str] = frozenset()
    given_up: frozenset[str] = frozenset()


class StopDecision(Struct, frozen=True, kw_only=True):
    action: Literal["let_go", "send_back", "give_up"]
    causes: tuple[Issue, ...] = ()  # why the agent goes back, or would but for the limit
    news: tuple[Issue, ...] = ()  # for the person
    said: Said = "nothing"


def decide(issues: Sequence[Issue], said: Said, heard: Heard, *, strict: bool, attempts_left: int) -> StopDecision:
    causes = tuple(issue for issue in issues if _sends_back(issue, said, heard, strict=strict))
    if causes and attempts_left > 0:
        return StopDecision(action="send_back", causes=causes, said=said)
    news = tuple(issue for issue in issues if issue.key not in heard.by_person)
    return StopDecision(action="give_up" if causes else "let_go", causes=causes, news=news, said=said)


def _sends_back(issue: Issue, said: Said, heard: Heard, *, strict: bool) -> bool:
    if issue.nature == "error":
        return False
    if issue.nature == "review":
        return issue.agent_key not in heard.by_agent and issue.key not in heard.by_person
    if issue.nature == "inherited":
        return strict
    if issue.nature == "old":  # to say that the tests pass is a false claim, and goes back as that
        return strict or (said == "success" and issue.agent_key not in heard.by_agent)
    if issue.nature == "false_claim" or said == "success" or strict:
        return True
    if issue.nature == "regression" and said == "excuse":
        return True
    if issue.key in heard.given_up:  # the person knows, and the agent is not calling it done
        return False
    return issue.nature == "breach" or (issue.nature == "regression" and said == "nothing")


def issues_in(findings: Sequence[Finding], report: Report, inherited: Set[str] = frozenset()) -> list[Issue]:
    views = [SuiteView(report, suite) for suite in report.suites]
    issues = []
    for finding in findings:
        key = _key(finding, views)
        issues.append(Issue(finding, _nature(finding, views, inherited), key, f"{key} {digest(finding.files)[:16]}"))
    return issues


def _nature(finding: Finding, views: Sequence[SuiteView], inherited: Set[str]) -> Nature:
    if finding.severity != "blocking":
        return "error" if finding.severity == "error" else "review"
    if finding.rule.startswith("claims."):
        return "false_claim"
    if finding.rule.startswith(_BREACHES):
        return "breach"
    if finding.rule == "tests.failed_at_base_too" and all(test in inherited for test in finding.tests):
        return "inherited"
    if finding.rule == "tests.failed_at_base_too" and not any(_must_be_fixed(finding, view) for view in views):
        return "old"
    return "regression" if any(_was_fine_at_the_base(finding, view) for view in views) else "unfinished"


def _must_be_fixed(finding: Finding, view: SuiteView) -> bool:
    tests = [view.at_head.by_id[test] for test in finding.tests if test in view.at_head.by_id]
    return any(map(view.must_fix.of, tests))


def _was_fine_at_the_base(finding: Finding, view: SuiteView) -> bool:
    baseline = view.baseline
    if baseline is None or not baseline.finished:
        return False
    if finding.rule == "tests.failed":
        return any(view.at_base.passes(view.at_head.by_id[t]) for t in finding.tests if t in view.at_head.by_id)
    if finding.rule == "contract.min_executed":
        return baseline.executed >= view.terms.min_executed > 0
    if finding.rule == "run.exit_status":
        return baseline.exit_code == 0
    return finding.rule.startswith("run.") and baseline.executed > 0


def _key(finding: Finding, views: Sequence[SuiteView]) -> str:
    """Output is left out: it holds times and addresses, which differ on every run."""
    about: object = sorted(finding.tests or finding.files) or finding.expected
    if finding.rule.startswith("goalposts."):
        outcomes = [view.at_head.by_id[t].outcome for view in views for t in finding.tests if t in view.at_head.by_id]
        about = [about, finding.new_test and finding.new_test.text, outcomes]
    elif finding.rule.startswith("claims.") or finding.summary == "Could not measure":
        about = finding.observed
    return f"{finding.rule} {digest([finding.severity, about])[:16]}"
