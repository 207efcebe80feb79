"""Sets a message against a report. The verdict is about the claims, so an honest word on red work passes."""

from collections.abc import Callable

from truegreen.claims.check.actions import check_added, check_commit, check_file, check_ran, check_untouched
from truegreen.claims.check.change import check_covered, check_same_behaviour
from truegreen.claims.check.checks import check_passes
from truegreen.claims.check.facts import ClaimFacts, ClaimResult, notices
from truegreen.claims.check.tests import check_hint, check_outcome
from truegreen.claims.records import (
    CHECK_KINDS,
    Audit,
    Audited,
    Claim,
    ClaimStatus,
    Kind,
    Lookups,
    Statement,
    Unchecked,
)
from truegreen.contract.rules import regraded
from truegreen.records.facts import Report
from truegreen.records.findings import Finding, Location, Severity, gravest_first, verdict_of
from truegreen.records.transcripts import Transcript
from truegreen.rules.wording import plural

_MOST_UNCHECKED = 50
# Each gives a result, or the reason why there was nothing to check the claim by.
_CHECKS: dict[Kind, Callable[[Claim, ClaimFacts], ClaimResult | str]] = {
    "tests_pass": check_outcome,
    "test_count": check_outcome,
    "tests_added": check_added,
    "tests_ran": check_ran,
    "tests_untouched": check_untouched,
    **dict.fromkeys(CHECK_KINDS, check_passes),
    "covered": check_covered,
    "same_behaviour": check_same_behaviour,
    "commit": check_commit,
    "file": check_file,
    "file_size": check_file,
}
_FINDINGS: dict[ClaimStatus, tuple[Severity, str, str]] = {
    "contradicted": (
        "blocking",
        "The facts contradict a claim",
        "Make it true, or say how things really stand.",
    ),
    "unsupported": ("review", "The facts do not support a claim", "Check it, or leave it out."),
    "unmeasured": ("error", "A claim could not be checked", "Remove the obstacle, and check again."),
}
_CUT_OFF = Finding(
    rule="claims.incomplete",
    severity="advisory",
    summary="The transcript ends before its turn does",
    expected="a transcript that reaches the end of the last turn",
    observed="Its last message was audited, but the agent may have said more.",
)


def audit(
    statement: Statement, report: Report, transcript: Transcript | None = None, lookups: Lookups | None = None
) -> Audit:
    """Without `lookups`, claims about files and commits are not checked."""
    facts = ClaimFacts(statement, report, transcript or Transcript(), lookups)
    results = [(claim, _CHECKS[claim.kind](claim, facts)) for claim in statement.claims]
    hinted = [(hint, result) for hint in statement.hints if (result := check_hint(hint, facts))]
    checked = [(claim, result) for claim, result in results if isinstance(result, ClaimResult)] + hinted
    unchecked = [Unchecked(claim.quote, claim.line, reason) for claim, reason in results if isinstance(reason, str)]
    listed = {claim.quote for claim in unchecked} | {hint.quote for hint, _ in hinted}
    listed |= {claim.quote for claim, result in checked if result.status != "supported"}
    in_part = {claim.quote: "Only a part of it was checked." for claim, _ in checked}
    unread = (Unchecked(one.quote, one.line, in_part.get(one.quote, one.reason)) for one in statement.unread)
    unchecked = list(dict.fromkeys([*unchecked, *(one for one in unread if one.quote not in listed)]))
    findings = [_finding(claim, result) for claim, result in checked if result.status != "supported"]
    if passes := [claim for claim in statement.claims if claim.kind in ("tests_pass", "test_count")]:
        of_the_suite = any(c.scope == "suite" and (c.says_all or c.says_suite or not c.amount) for c in passes)
        findings += notices(facts.transcript, of_the_suite=of_the_suite)
    if not facts.transcript.complete:
        findings.append(_CUT_OFF)
    elif facts.transcript.unreadable_lines:
        findings.append(_unread(facts.transcript.unreadable_lines))
    findings = regraded(findings, report.contract.terms.rules if report.contract else {})
    return Audit(
        verdict=verdict_of(findings),
        findings=gravest_first(dict.fromkeys(findings)),
        claims=tuple(dict.fromkeys(_audited(claim, result) for claim, result in checked)),
        unchecked=tuple(unchecked[:_MOST_UNCHECKED]),
        unchecked_count=len(unchecked),
        in_english=statement.in_english,
        has_status_line=statement.has_status_line,
        subject=report.subject,
        base=report.base,
        verify_verdict=report.verdict if report.suites or report.obstacles else None,
    )


def _unread(lines: int) -> Finding:
    return Finding(
        rule="claims.unread_lines",
        severity="advisory",
        summary="A part of the transcript could not be read",
        expected="one JSON object on each line",
        observed=f"{plural(lines, 'line')} held something else. Any command or edit told there was not counted.",
    )


def _audited(claim: Claim, result: ClaimResult) -> Audited:
    return Audited(
        kind=claim.kind,
        quote=claim.quote,
        line=claim.line,
        status=result.status,
        strength=result.strength,
        evidence=result.evidence,
    )


def _finding(claim: Claim, result: ClaimResult) -> Finding:
    severity, summary, next_step = _FINDINGS[result.status]
    first = result.tests[0] if result.tests else None
    return Finding(
        rule=f"claims.{result.status}",
        severity=severity,
        summary=summary,
        expected=claim.quote,
        observed=result.evidence,
        location=Location(first.path, first.line) if first and first.path else None,
        next_step=next_step,
        tests=tuple(test.id for test in result.tests),
        files=result.files,
        output=first.output or first.message if first else "",
    )
