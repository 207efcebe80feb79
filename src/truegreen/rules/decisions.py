"""Which signed decisions stand, and which findings they settle."""

import re
from collections.abc import Iterable

from truegreen.records.findings import Finding, verdict_of
from truegreen.records.steps import Choice, Review, Signed, StepEvidence
from truegreen.records.strength import Provenance

_CASE = re.compile(r"\A([^\[]*)\[.*\]$", re.DOTALL)


def about(dossier: StepEvidence, step: str) -> list[Signed]:
    decisions = (signed for signed in dossier.decisions if signed.decision.standard == dossier.standard)
    return [signed for signed in decisions if signed.decision.step == step]


def standing(dossier: StepEvidence, step: str, choice: Choice) -> list[Signed]:
    """Those that no later decision replaced. An approval and a rejection that never met both stand."""
    decisions = about(dossier, step)
    replaced = {earlier for signed in decisions for earlier in signed.decision.supersedes}
    return [signed for signed in decisions if signed.id not in replaced and signed.decision.choice == choice]


def unsettled(findings: Iterable[Finding], approvals: Iterable[Signed]) -> list[Finding]:
    """The `review` findings that no approver was shown."""
    shown = {_identity(finding) for signed in approvals for finding in signed.decision.findings}
    return [finding for finding in findings if finding.severity == "review" and _identity(finding) not in shown]


def builders(dossier: StepEvidence) -> tuple[Provenance, ...]:
    """This machine's own record, or else the one that an approver of this very commit signed."""
    if any(builder != Provenance() for builder in dossier.builders):
        return dossier.builders
    vouched = (builder for signed in _approvals(dossier) for builder in signed.decision.builders)
    return tuple(dict.fromkeys(vouched)) or (Provenance(),)


def review(dossier: StepEvidence, step: str) -> Review | None:
    """This machine's own, or else the one that an approver was shown. A judgment is preferred to an error."""
    vouched = [review for signed in _approvals(dossier) for review in signed.decision.reviews]
    reviews = [r for r in (*vouched, *dossier.reviews) if (r.step, r.standard) == (step, dossier.standard)]
    return next(reversed([r for r in reviews if verdict_of(r.findings) != "error"] or reviews), None)


def names(decisions: Iterable[Signed]) -> str:
    return ", ".join(dict.fromkeys(signed.signer for signed in decisions))


def _approvals(dossier: StepEvidence) -> list[Signed]:
    steps = sorted({signed.decision.step for signed in dossier.decisions})
    return [signed for step in steps for signed in standing(dossier, step, "approve")]


def _identity(finding: Finding) -> tuple[object, ...]:
    """The same on any machine: a test's failure may hold an address or a path, and its case a random id."""
    if finding.tests:
        return finding.rule, tuple(sorted(finding.files)), tuple(sorted(_CASE.sub(r"\1", t) for t in finding.tests))
    return finding.rule, finding.files, finding.location, finding.expected, finding.observed
