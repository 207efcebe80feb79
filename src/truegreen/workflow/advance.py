"""Run every step that is ready, each at most once in a call, until only people or failures are left."""

import os
from contextlib import AbstractContextManager

from msgspec.structs import replace

from truegreen.contract.commands import as_words
from truegreen.git.trees import Tree
from truegreen.ledger import documents
from truegreen.records.contract import Step
from truegreen.records.errors import CannotMeasure
from truegreen.records.runs import Exited, NotStarted
from truegreen.records.steps import CommandRun, Start
from truegreen.verify.verification import verify
from truegreen.workflow import context
from truegreen.workflow.checkout import Access, StepCheckout, open_workshop
from truegreen.workflow.context import Case
from truegreen.workflow.records import StepState, Workflow
from truegreen.workflow.rules import derive, up_to, verdict
from truegreen.workflow.scripts import edited_scripts
from truegreen.workflow.status import PLATFORM, gather, status

# Run a command step. This is the only place where a command's evidence comes from.


def run_command(case: Case, name: str) -> None:
    """The caller holds the commit's turn."""
    step = case.steps[name]
    try:
        run = _run_once(case, name, step) if step.effects else _run_both_ways(case, name, step)
    except CannotMeasure as error:
        run = CommandRun(step=name, standard=case.standard, platform=PLATFORM, ending=NotStarted(str(error)))
    if run:
        documents.save(case.ledger, case.subject.commit, run)


def _run_both_ways(case: Case, name: str, step: Step) -> CommandRun:
    """Where the change edited the command's scripts, it must pass with the base's too."""
    context = case.context
    with _bench(case, step, context.head) as workshop:
        run = _launch(case, name, workshop)
    if run.ending == Exited(0) and (edited := edited_scripts(case, step)):
        tree = context.head.with_files({path: context.standard.entries.get(path) for path in edited})
        with _bench(case, step, tree) as workshop:
            pinned = _launch(case, name, workshop)
        run = replace(run, pinned=pinned.ending, log_tail=pinned.log_tail)
    return run


def _run_once(case: Case, name: str, step: Step) -> CommandRun | None:
    """The start is on disk before the launch. None if the step stopped being ready while we got ready."""
    with _bench(case, step, case.context.head) as workshop:
        if reason := workshop.why_it_cannot_start(as_words(step.run)):
            raise CannotMeasure("step.unmeasured", f"{reason}.", "Nothing was run.")
        start = Start(name, case.standard, os.urandom(16).hex())
        with case.ledger.transaction():
            states = derive(case.contract, replace(gather(case), running=frozenset()))
            if not any(state.name == name and state.state in ("ready", "error") for state in states):
                return None
            documents.save(case.ledger, case.subject.commit, start)
        return replace(_launch(case, name, workshop), attempt=start.attempt)


def _bench(case: Case, step: Step, tree: Tree) -> AbstractContextManager[StepCheckout]:
    access = Access(secrets=step.secrets, network=bool(step.secrets), everything=step.effects)
    return open_workshop(case, tree, access, queue=not step.effects)


def _launch(case: Case, name: str, workshop: StepCheckout) -> CommandRun:
    step, standard = case.steps[name], case.standard
    told = {"TRUEGREEN_COMMIT": standard.commit, "TRUEGREEN_BASE": standard.base}
    outcome = workshop.run(as_words(step.run), f"running {name}", step.timeout, told)
    return CommandRun(
        step=name,
        standard=standard,
        platform=PLATFORM,
        ending=outcome.ending,
        seconds=outcome.seconds,
        containment=workshop.containment,
        log_sha256=outcome.log_sha256,
        log_tail=outcome.log_tail,
    )


def advance(case: Case, goal: str | None = None, *, effects: bool = True) -> Workflow:
    """With a goal, only that step and those that it needs are run, and the verdict is about them."""
    if goal is not None:
        case.require_step(goal)
    tried = {name for name, step in case.steps.items() if step.effects and not effects}
    with context.take_turn(case):
        while step := _next(workflow := status(case), goal, tried):
            tried.add(step.name)
            context.announce(case, step.name)
            _perform(case, step)
            context.announce(case, "")
    return replace(workflow, verdict=verdict(_in_scope(workflow, goal)) or "error")


def _next(workflow: Workflow, goal: str | None, tried: set[str]) -> StepState | None:
    legal = {move.step for move in workflow.moves if move.action == "advance"} - tried
    steps = [step for step in _in_scope(workflow, goal) if step.name in legal]
    return min(steps, key=lambda step: step.effects, default=None)  # what cannot be undone comes last


def _in_scope(workflow: Workflow, goal: str | None) -> list[StepState]:
    return up_to(workflow.steps, goal) if goal else list(workflow.steps)


def _perform(case: Case, step: StepState) -> None:
    if step.actor == "command":
        run_command(case, step.name)
    elif step.actor == "judge":
        from truegreen.workflow.judging import run_judge

        run_judge(case, step.name)
    elif (report := verify(case.context.request)).record is None:
        obstacle = report.obstacles[-1]
        raise CannotMeasure(obstacle.rule, obstacle.observed, obstacle.next_step)
