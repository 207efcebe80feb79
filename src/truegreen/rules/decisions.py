"""Which signed decisions stand, and which findings they settle."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from truegreen.records.facts import Report
from truegreen.records.findings import Finding, finding_id, verdict_of
from truegreen.records.steps import Choice, Decision, Review, Signed, StepEvidence
from truegreen.records.strength import Provenance


def about(evidence: StepEvidence, step: str) -> list[Signed]:
    decisions = (signed for signed in evidence.decisions if signed.decision.standard == evidence.standard)
    return [signed for signed in decisions if signed.decision.step == step]


def standing(evidence: StepEvidence, step: str, choice: Choice) -> list[Signed]:
    """Those that no later decision replaced. An approval and a rejection that never met both stand."""
    decisions = about(evidence, step)
    replaced = {earlier for signed in decisions for earlier in signed.decision.supersedes}
    return [signed for signed in decisions if signed.id not in replaced and signed.decision.choice == choice]


def approvals_in_force(decisions: Sequence[Signed]) -> list[Signed]:
    """Of any commits and steps. A rejection that stands outweighs every approval of the same commit."""
    replaced = {earlier for signed in decisions for earlier in signed.decision.supersedes}
    current = [signed for signed in decisions if signed.id not in replaced]
    rejected = {signed.decision.standard for signed in current if signed.decision.choice == "reject"}
    return [each for each in current if each.decision.choice == "approve" and each.decision.standard not in rejected]


def findings_covered(decision: Decision, report: Report) -> list[Finding]:
    """The `review` findings that it showed. On its own commit and base they count in the report's form too.

    An approval that an earlier version signed shows less of a finding than today's report does.
    """
    commits = tuple(each.commit if each else "" for each in (report.subject, report.base))
    is_about_it = commits == (decision.standard.commit, decision.standard.base)
    shown = [finding for finding in decision.findings if finding.severity == "review"]
    forms = set(map(_as_approved, shown)) if is_about_it else set()
    same = (finding for finding in report.findings if forms and _as_approved(finding) in forms)
    return list({finding_id(finding): finding for finding in (*shown, *same)}.values())


def unsettled(findings: Iterable[Finding], approvals: Iterable[Signed]) -> list[Finding]:
    """The `review` findings that keep a gate shut: no signer has accepted them, and no approver was shown them."""
    shown = {_as_approved(finding) for signed in approvals for finding in signed.decision.findings}
    unsigned = (each for each in findings if not (each.accepted and each.accepted.by == "signature"))
    return [finding for finding in unsigned if finding.severity == "review" and _as_approved(finding) not in shown]


def builders(evidence: StepEvidence) -> tuple[Provenance, ...]:
    """This machine's own record, or else the one that an approver of this very commit signed."""
    if any(builder != Provenance() for builder in evidence.builders):
        return evidence.builders
    vouched = (builder for signed in _approvals(evidence) for builder in signed.decision.builders)
    return tuple(dict.fromkeys(vouched)) or (Provenance(),)


def review(evidence: StepEvidence, step: str) -> Review | None:
    """This machine's own, or else the one that an approver was shown. A judgment is preferred to an error."""
    vouched = [review for signed in _approvals(evidence) for review in signed.decision.reviews]
    reviews = [r for r in (*vouched, *evidence.reviews) if (r.step, r.standard) == (step, evidence.standard)]
    return next(reversed([r for r in reviews if verdict_of(r.findings) != "error"] or reviews), None)


def names(decisions: Iterable[Signed]) -> str:
    return ", ".join(dict.fromkeys(signed.signer for signed in decisions))


def _approvals(evidence: StepEvidence) -> list[Signed]:
    steps = sorted({signed.decision.step for signed in evidence.decisions})
    return [signed for step in steps for signed in standing(evidence, step, "approve")]


def _as_approved(finding: Finding) -> tuple[str, object]:
    """An approval is signed for a commit, which fixes the tests' text and the place of a finding that names no test.

    That text is left out, because another machine or version may show another part of it.
    """
    plain = replace(finding, new_test=None, changed_tests=(), content="")
    return finding_id(plain), None if finding.tests else (finding.files, finding.location)
