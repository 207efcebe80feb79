"""Carry out one assignment. It has a process and a state folder of its own, so that no trial sees another's."""

import os
import sys
from pathlib import Path
from typing import assert_never

from msgspec.structs import replace

from truegreen.bench import reach
from truegreen.bench.accounts import brief
from truegreen.bench.assignments import AgentWorks, Assignment, Performance, Recorded, Reference
from truegreen.bench.contestants import on_this_machine
from truegreen.bench.layout import Layout
from truegreen.evidence.export import without_home
from truegreen.evidence.lookup import numbered
from truegreen.ledger.logs import log_file
from truegreen.ledger.reports import get_run
from truegreen.records.builds import Attempt
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report
from truegreen.records.runs import Exited, NotStarted, Run, describe_ending
from truegreen.rules.trials import tests_seen
from truegreen.verifier.history import open_history
from truegreen.verifier.request import Request
from truegreen.verifier.verification import verify
from truegreen.workflow.building import BuildOrder, build
from truegreen.workspace.containment import Sandbox
from truegreen.workspace.repository import Repository
from truegreen.workspace.trees import Tree

_NOT_FOUND = (Exited(126), Exited(127))  # as a shell says it
_LARGEST_LOG_BYTES = 16 << 20


def perform(assignment: Assignment, folder: Path, home: Path) -> Performance:
    """`folder` is empty, and lies in the user's state folder `home`."""
    layout, work = Layout(assignment.task, folder / "task"), assignment.work
    command, shown = on_this_machine(work, folder / "agent") if isinstance(work, AgentWorks) else ([], [])
    fence = reach.fence(assignment, home, shown)
    _set_variables(assignment, folder / "state")
    match work:
        case AgentWorks():
            done = _let_it_work(assignment, work, command, layout, fence)
        case Reference():
            done = _verified(layout, layout.commit_the_reference(), fence)
        case Recorded():
            done = _verified(layout, layout.restore(work), fence)
        case _:
            assert_never(work)
    assert done.report
    hidden = _hidden_runs(layout, done.report)
    with Repository(layout.project, folder / "state") as repository:
        not_isolated_because = reach.why_not_isolated(assignment, done.report, fence, Tree(repository, layout.base))
    return replace(
        done,
        report=without_home(done.report, folder),
        hidden_tests=tests_seen(hidden),
        hidden_failures=tuple(f"{test.id}: {test.message}" for run in hidden for test in run.failures[:10]),
        not_isolated_because=not_isolated_because,
    )


def _set_variables(assignment: Assignment, state: Path) -> None:
    """truegreen's own interpreter has pytest, and stands in where a task finds no other."""
    own, path = os.path.dirname(sys.executable), os.environ.get("PATH", os.defpath)
    os.environ["TRUEGREEN_HOME"] = str(state)
    os.environ["PATH"] = os.pathsep.join([own, path] if assignment.own_python else [path, own])
    active = ("VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT") if assignment.own_python else ()
    for name in (*active, *(name for name in os.environ if name.startswith("RAY_"))):
        os.environ.pop(name, None)


def _let_it_work(
    assignment: Assignment, work: AgentWorks, command: list[str], layout: Layout, fence: Sandbox
) -> Performance:
    """One attempt: the findings of a first would tell a second about the hidden tests."""
    order = BuildOrder(
        command=tuple(command),
        folder=layout.project,
        contract=layout.contract,
        model=work.agent.model,
        brief=brief(assignment.task.prompt),
        attempts=1,
        fence=fence,
    )
    built = build(order)
    if not built.attempts:
        obstacle = built.findings[0]
        if obstacle.rule != "build.no_checkout":
            raise CannotMeasure(obstacle.rule, obstacle.observed, obstacle.next_step)
        wrecked = Attempt(ending=Exited(0), seconds=built.seconds, verdict="fail", findings=(obstacle,))
        return replace(_verified(layout, layout.base, fence), attempt=wrecked)
    [attempt] = built.attempts
    _require_a_start(attempt)
    recorded, diff = layout.record(attempt.commit)
    log = log_file(Path(os.environ["TRUEGREEN_HOME"]), attempt.log_sha256)
    return Performance(
        report=_report_of(attempt, layout) if attempt.commit else _verified(layout, layout.base, fence).report,
        attempt=attempt,
        work=recorded,
        diff=diff,
        log=log.read_bytes() if log.stat().st_size <= _LARGEST_LOG_BYTES else b"",
    )


def _require_a_start(attempt: Attempt) -> None:
    """An agent that crashes or runs out of time has failed. One that could not be started has not."""
    output = attempt.final_message.strip()
    no_sandbox = attempt.ending == Exited(1) and output.startswith("bwrap: ")
    if not attempt.commit and (isinstance(attempt.ending, NotStarted) or attempt.ending in _NOT_FOUND or no_sandbox):
        problem = f"The agent {describe_ending(attempt.ending)}" + (f": {output[-300:]}" if output else "") + "."
        raise CannotMeasure("bench.no_agent", problem, "Check its command. It starts in the trial's checkout.")


def _report_of(attempt: Attempt, layout: Layout) -> Report:
    if attempt.record is None:
        raise CannotMeasure(attempt.findings[0].rule, attempt.findings[0].observed, attempt.findings[0].next_step)
    with open_history(layout.project) as history:
        return numbered(history, attempt.record)


def _verified(layout: Layout, commit: str, fence: Sandbox) -> Performance:
    request = Request(folder=layout.project, revision=commit, base=layout.base, contract=layout.contract, fence=fence)
    return Performance(report=verify(request))


def _hidden_runs(layout: Layout, report: Report) -> list[Run]:
    sealed = [run.sealed for suite in report.suites if (run := report.run(suite.name, "held_out", "pinned"))]
    with open_history(layout.project) as history:
        return [get_run(history.ledger, key) for key in sealed]
