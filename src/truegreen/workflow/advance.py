"""Run every step that is ready, each at most once in a call, until only people or failures are left."""

import os
from contextlib import AbstractContextManager

from msgspec.structs import replace

from truegreen.contract.commands import as_words
from truegreen.engine.carried_files import dotenv_in
from truegreen.engine.step_checkout import Access, StepCheckout, open_checkout
from truegreen.git.trees import Tree
from truegreen.ledger import documents
from truegreen.masking.masker import Masker
from truegreen.records.contract import Step
from truegreen.records.errors import CannotMeasure
from truegreen.records.runs import Exited, NotStarted
from truegreen.records.steps import CommandRun, Start
from truegreen.verifier.experiments.checks import Checker
from truegreen.verifier.verification import verify
from truegreen.workflow import context
from truegreen.workflow.context import Candidate
from truegreen.workflow.records import StepState, Workflow
from truegreen.workflow.rules import command_run, derive, up_to, verdict
from truegreen.workflow.status import PLATFORM, gather, status


def advance(candidate: Candidate, goal: str | None = None, *, effects: bool = True) -> Workflow:
    """With a goal, only that step and those that it needs are run, and the verdict is about them."""
    if goal is not None:
        candidate.require_step(goal)
    tried = {name for name, step in candidate.steps.items() if step.effects and not effects}
    with context.take_turn(candidate):
        while step := _next(workflow := status(candidate), goal, tried):
            tried.add(step.name)
            context.announce(candidate, step.name)
            tried.update(_perform(candidate, step))
            context.announce(candidate, "")
    return replace(workflow, verdict=verdict(_in_scope(workflow, goal)) or "error")


def _next(workflow: Workflow, goal: str | None, tried: set[str]) -> StepState | None:
    legal = {move.step for move in workflow.moves if move.action == "advance"} - tried
    steps = [step for step in _in_scope(workflow, goal) if step.name in legal]
    return min(steps, key=lambda step: step.effects, default=None)  # what cannot be undone comes last


def _in_scope(workflow: Workflow, goal: str | None) -> list[StepState]:
    return up_to(workflow.steps, goal) if goal else list(workflow.steps)


def _perform(candidate: Candidate, step: StepState) -> list[str]:
    """Returns the other steps that ran with it."""
    if step.actor == "command":
        _run_command(candidate, step.name)
    elif step.actor == "judge":
        from truegreen.workflow.judging import run_judge

        run_judge(candidate, step.name)
    elif (report := verify(candidate.context.request)).record is None:
        obstacle = report.obstacles[-1]
        raise CannotMeasure(obstacle.rule, obstacle.observed, obstacle.next_step)
    else:
        return [check.name for check in report.checks if check.source == "contract" and check.run]
    return []


def _run_command(candidate: Candidate, name: str) -> None:
    """The only place where a command's evidence comes from. The caller holds the lock of `take_turn`."""
    step = candidate.steps[name]
    try:
        if step.effects or step.secrets:
            run = _run_once(candidate, name, step) if step.effects else _run_both_ways(candidate, name, step)
        else:
            checker = Checker(candidate.context, candidate.plans, candidate.judged.commit, candidate.judged.folder)
            masker = Masker.here().with_dotenv(dotenv_in(candidate.context.base, candidate.context.head))
            run = command_run(masker.record(checker.step(name, step)), candidate.judged)
    except CannotMeasure as error:
        run = CommandRun(step=name, standard=candidate.judged, platform=PLATFORM, ending=NotStarted(str(error)))
    if run:
        documents.save(candidate.ledger, candidate.subject.commit, run)


def _run_both_ways(candidate: Candidate, name: str, step: Step) -> CommandRun:
    """For a step with secrets. Where the change edited its scripts, it must pass with the base's too."""
    head, base_tree = candidate.context.head, candidate.context.base_tree
    with _checkout_for(candidate, step, head) as step_checkout:
        run = _launch(candidate, name, step_checkout)
    if run.ending == Exited(0) and (edited := candidate.edited_scripts(step)):
        tree = head.with_files({path: base_tree.entries.get(path) for path in edited})
        with _checkout_for(candidate, step, tree) as step_checkout:
            pinned = _launch(candidate, name, step_checkout)
        run = replace(run, pinned=pinned.ending, log_tail=pinned.log_tail)
    return run


def _run_once(candidate: Candidate, name: str, step: Step) -> CommandRun | None:
    """The start is on disk before the launch. None if the step stopped being ready while we got ready."""
    with _checkout_for(candidate, step, candidate.context.head) as step_checkout:
        if reason := step_checkout.why_it_cannot_start(as_words(step.run)):
            raise CannotMeasure("step.unmeasured", f"{reason}.", "Nothing was run.")
        start = Start(name, candidate.judged, os.urandom(16).hex())
        with candidate.ledger.transaction():
            states = derive(candidate.contract, replace(gather(candidate), running=frozenset()))
            if not any(state.name == name and state.state in ("ready", "error") for state in states):
                return None
            documents.save(candidate.ledger, candidate.subject.commit, start)
        return replace(_launch(candidate, name, step_checkout), attempt=start.attempt)


def _checkout_for(candidate: Candidate, step: Step, tree: Tree) -> AbstractContextManager[StepCheckout]:
    access = Access(secrets=step.secrets, network=bool(step.secrets), everything=step.effects)
    return open_checkout(candidate.place, tree, access, queue=not step.effects)


def _launch(candidate: Candidate, name: str, step_checkout: StepCheckout) -> CommandRun:
    step, judged = candidate.steps[name], candidate.judged
    told = {"TRUEGREEN_COMMIT": judged.commit, "TRUEGREEN_BASE": judged.base}
    outcome = step_checkout.run(as_words(step.run), f"running {name}", step.timeout, told)
    return CommandRun(
        step=name,
        standard=judged,
        platform=PLATFORM,
        ending=outcome.ending,
        seconds=outcome.seconds,
        containment=step_checkout.containment,
        log_sha256=outcome.log_sha256,
        log_tail=outcome.log_tail,
    )
