"""Sets a message against a report. The verdict is about the claims, so an honest word on red work passes."""

from collections.abc import Callable

from truegreen.claims.check.actions import (
    as_hint,
    weigh_added,
    weigh_build,
    weigh_commit,
    weigh_file,
    weigh_ran,
    weigh_untouched,
)
from truegreen.claims.check.facts import Grounds, Weight, notices
from truegreen.claims.check.tests import weigh_outcome
from truegreen.claims.records import Audit, Audited, Claim, Kind, Lookups, Standing, Statement
from truegreen.records.facts import Report
from truegreen.records.findings import Finding, Location, Severity, gravest_first, verdict_of
from truegreen.records.transcripts import Transcript
from truegreen.rules.wording import plural

_SCALES: dict[Kind, Callable[[Claim, Grounds], Weight | None]] = {
    "tests_pass": weigh_outcome,
    "test_count": weigh_outcome,
    "tests_added": weigh_added,
    "tests_ran": weigh_ran,
    "tests_untouched": weigh_untouched,
    "build": weigh_build,
    "commit": weigh_commit,
    "file": weigh_file,
    "file_size": weigh_file,
}
_FINDINGS: dict[Standing, tuple[Severity, str, str]] = {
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
    """Without `lookups`, claims about files and commits are left out."""
    grounds = Grounds(statement, report, transcript or Transcript(), lookups)
    weighed = [(claim, weight) for claim in statement.claims if (weight := _SCALES[claim.kind](claim, grounds))]
    for hint in statement.hints:
        if weight := as_hint(hint, _SCALES[hint.kind](hint, grounds), grounds):
            weighed.append((hint, weight))
    findings = [_finding(claim, weight) for claim, weight in weighed if weight.status != "supported"]
    if passes := [claim for claim in statement.claims if claim.kind in ("tests_pass", "test_count")]:
        of_the_suite = any(c.scope == "suite" and (c.says_all or c.says_suite or not c.amount) for c in passes)
        findings += notices(grounds.transcript, of_the_suite=of_the_suite)
    if not grounds.transcript.complete:
        findings.append(_CUT_OFF)
    elif grounds.transcript.unreadable_lines:
        findings.append(_unread(grounds.transcript.unreadable_lines))
    return Audit(
        verdict=verdict_of(findings),
        findings=gravest_first(dict.fromkeys(findings)),
        claims=tuple(dict.fromkeys(_audited(claim, weight) for claim, weight in weighed)),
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


def _audited(claim: Claim, weight: Weight) -> Audited:
    return Audited(
        kind=claim.kind,
        quote=claim.quote,
        line=claim.line,
        status=weight.status,
        strength=weight.strength,
        evidence=weight.evidence,
    )


def _finding(claim: Claim, weight: Weight) -> Finding:
    severity, summary, next_step = _FINDINGS[weight.status]
    first = weight.tests[0] if weight.tests else None
    return Finding(
        rule=f"claims.{weight.status}",
        severity=severity,
        summary=summary,
        expected=claim.quote,
        observed=weight.evidence,
        location=Location(first.path, first.line) if first and first.path else None,
        next_step=next_step,
        tests=tuple(test.id for test in weight.tests),
        files=weight.files,
        output=first.output or first.message if first else "",
    )
