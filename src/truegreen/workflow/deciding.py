"""Put a decision to a person: only a legal move, and signed over exactly what was shown."""

from dataclasses import dataclass

from truegreen.ledger.database import now
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report
from truegreen.records.workflow import Choice, Decision, Dossier, Workflow
from truegreen.rules import decisions
from truegreen.rules.steps import open_start
from truegreen.rules.workflow import to_show, up_to
from truegreen.workflow.case import Case
from truegreen.workflow.status import gather, workflow_of

LONGEST_REASON = 2000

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


def propose(case: Case, step: str, choice: Choice, reason: str = "") -> Proposal:
    case.require_step(step)
    check_reason(reason)
    dossier = gather(case)
    workflow = workflow_of(case, dossier)
    if not any((move.action, move.step) == (choice, step) for move in workflow.moves):
        raise _refusal(workflow, dossier, step, choice)
    start = open_start(step, dossier)
    decision = Decision(
        choice=choice,
        step=step,
        standard=case.standard,
        findings=to_show(workflow.steps, step, dossier),
        builders=decisions.builders(dossier),
        reviews=tuple(filter(None, (decisions.review(dossier, each.name) for each in up_to(workflow.steps, step)))),
        attempt=start.attempt if start else "",
        supersedes=tuple(signed.id for signed in decisions.about(dossier, step)),
        reason=reason,
        created=now(),
    )
    return Proposal(decision, workflow, dossier.report)


def check_reason(reason: str) -> None:
    if len(reason) > LONGEST_REASON:
        raise CannotMeasure("call.reason", f"The reason is over {LONGEST_REASON} characters.", "Shorten it.")


def _refusal(workflow: Workflow, dossier: Dossier, name: str, choice: Choice) -> CannotMeasure:
    if not dossier.signers:
        next_step = 'Set `signers = "allowed_signers"` under [people], and list a valid key there.'
        return CannotMeasure("approval.no_signers", "The contract names nobody who may sign.", next_step)
    step = workflow.step(name)
    problem = f"You cannot {choice} `{name}` on {workflow.subject.commit[:10]}: it is {step.state} ({step.reason})."
    if any((move.action, move.step) == ("retry", name) for move in workflow.moves):
        next_step = f"Find out what it did. To let it run again: `truegreen approve {name} --retry`."
    else:
        next_step = _INSTEAD.get(step.state if choice == "approve" else "", "See `truegreen status` for the moves.")
    return CannotMeasure("approval.refused", problem.replace("is outcome_unknown", "has an unknown outcome"), next_step)
