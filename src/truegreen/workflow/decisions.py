"""Put a decision to a person: a legal move, signed over exactly what was shown, or the release of a failure."""

from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from truegreen.ledger.database import now
from truegreen.ledger.holds import Held, save_release
from truegreen.records.codec import encode
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report
from truegreen.records.holds import Release
from truegreen.records.steps import Choice, Decision, StepEvidence
from truegreen.rules import decisions
from truegreen.verifier.approvals import check_reason
from truegreen.verifier.bases import Bases, is_failing
from truegreen.workflow.context import Candidate
from truegreen.workflow.records import Workflow
from truegreen.workflow.rules import open_start, to_show, up_to
from truegreen.workflow.signatures import signature_of
from truegreen.workflow.status import gather, workflow_of

_INSTEAD = {
    "done": "Nothing is left to decide.",
    "ready": "Run `truegreen advance` first: a signature is no substitute for evidence.",
    "failed": "Nobody can approve a failure. Fix it in a new commit.",
    "error": "Nobody can approve what was not measured. Remove the cause, and run `truegreen advance`.",
}


@dataclass(frozen=True)
class Proposal:
    decision: Decision
    workflow: Workflow
    report: Report | None


def propose(candidate: Candidate, step: str, choice: Choice, reason: str = "") -> Proposal:
    candidate.require_step(step)
    check_reason(reason)
    evidence = gather(candidate)
    workflow = workflow_of(candidate, evidence)
    if not any((move.action, move.step) == (choice, step) for move in workflow.moves):
        raise _refusal(workflow, evidence, step, choice)
    start = open_start(step, evidence)
    decision = Decision(
        choice=choice,
        step=step,
        standard=candidate.judged,
        findings=to_show(workflow.steps, step, evidence),
        builders=decisions.builders(evidence),
        reviews=tuple(filter(None, (decisions.review(evidence, each.name) for each in up_to(workflow.steps, step)))),
        attempt=start.attempt if start else "",
        supersedes=tuple(signed.id for signed in decisions.about(evidence, step)),
        reason=reason,
        created=now(),
    )
    return Proposal(decision, workflow, evidence.report)


def _refusal(workflow: Workflow, evidence: StepEvidence, name: str, choice: Choice) -> CannotMeasure:
    if not evidence.signers:
        next_step = (
            'Set `signers = "allowed_signers"` under [people], and list a valid key there. '
            "To accept a finding on this machine, `truegreen review` needs no key."
        )
        return CannotMeasure("approval.no_signers", "The contract names nobody who may sign.", next_step)
    step = workflow.step(name)
    state = "has an unknown outcome" if step.state == "outcome_unknown" else f"is {step.state}"
    problem = f"You cannot {choice} `{name}` on {workflow.subject.commit[:10]}: it {state} ({step.reason})."
    if any((move.action, move.step) == ("retry", name) for move in workflow.moves):
        next_step = f"Find out what it did. To let it run again: `truegreen approve {name} --retry`."
    else:
        next_step = _INSTEAD.get(step.state if choice == "approve" else "", "See `truegreen status` for the moves.")
    return CannotMeasure("approval.refused", problem, next_step)


def open_holds(candidate: Candidate) -> list[Held]:
    """Those of failures. A finding under review is accepted instead."""
    bases = Bases(candidate.context.repository, candidate.ledger, candidate.subject)
    return [held for held in bases.open_on_this_work() if is_failing(held)]


def release(candidate: Candidate, holds: list[Held], reason: str, key: Path | None, *, terminal: bool) -> Release:
    """Stop a failure from holding the default base back, without approving any step.

    This is for what nobody can accept or approve, such as an intended edit to a locked file. A key
    must be one that the contract lists. With no key, the caller has had the release confirmed at a terminal.
    """
    check_reason(reason)
    released = Release(holds=tuple(held.hold for held in holds), reason=reason)
    if key:
        if not candidate.signers:
            problem = "The contract names nobody who may sign."
            raise CannotMeasure("approval.no_signers", problem, "Run this in a terminal, without --key.")
        released = replace(released, signer=signature_of(candidate, encode(released), key, terminal=terminal)[1])
    save_release(candidate.ledger, candidate.context.repository.id, candidate.subject.commit, released)
    return released
