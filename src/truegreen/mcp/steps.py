"""The workflow, for an agent: about HEAD, against a base that the agent did not make, and never starting an effect.

A client gives its server few variables, and a deploy that failed for want of one would have used up its one run.
"""

import os
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from truegreen.engine.request import Request
from truegreen.git.ancestry import users_commit
from truegreen.hooks import messages
from truegreen.hooks.checks import own_command
from truegreen.hooks.locations import home
from truegreen.hooks.session import Session
from truegreen.hooks.session_base import take_snapshot, variables_of
from truegreen.ledger.database import Ledger
from truegreen.mcp.checks import AgentChecks, seconds_left
from truegreen.records.errors import CannotMeasure
from truegreen.render.text import one_line, printable
from truegreen.verifier.bases import Bases
from truegreen.workflow.context import open_candidate
from truegreen.workflow.records import Move, Workflow
from truegreen.workflow.status import status


@dataclass(frozen=True, kw_only=True)
class StepsAnswer:
    verdict: Literal["pass", "fail", "error", "review", "pending"]
    commit: str
    base: str | None
    steps: dict[str, str]  # each one's state, and why
    moves: list[str]
    details: str


def current_standing(checks: AgentChecks) -> StepsAnswer:
    return _standing(_workflow(*_pinned(checks)))


def advanced_standing(checks: AgentChecks) -> StepsAnswer:
    started = time.monotonic()
    session, base = _pinned(checks)
    if not (subject := _workflow(session, base).subject).snapshot:
        _advance(session, subject.commit, base, seconds_left(session.terms.wait_seconds, started))
    return _standing(_workflow(session, base))


def _pinned(checks: AgentChecks) -> tuple[Session, str | None]:
    """The usual base, which the person and CI use too, unless that is one of the agent's own commits."""
    with checks.session() as session, take_snapshot(session) as snapshot, Ledger(snapshot.repository.home) as ledger:
        snapshot.update_base()
        git, usual = snapshot.repository.git, Bases(snapshot.repository, ledger, snapshot.now).for_steps(None)
        start = usual and users_commit(snapshot.repository, usual.commit)
        if start and git.text("rev-list", "-1", start, "--not", *session.base.taken_in):
            theirs = git.ask("merge-base", start, *session.base.taken_in) if session.base.taken_in else None
            if theirs is None:
                raise CannotMeasure(
                    "call.base", "All of this history is the agent's own.", "Ask the person to advance."
                )
            return session, theirs
    return session, usual.commit if usual else None


def _workflow(session: Session, base: str | None) -> Workflow:
    with open_candidate(Request(folder=Path(session.project_folder), base=base)) as case:
        return status(case)


def _advance(session: Session, commit: str, base: str | None, wait_seconds: float) -> None:
    with tempfile.TemporaryFile(dir=home()) as complaint:
        worker = subprocess.Popen(
            [*own_command("truegreen.mcp.advancer"), commit, base or ""],
            cwd=session.project_folder,
            env={**os.environ, **variables_of(session.environment), "TRUEGREEN_HOME": home()},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=complaint,
            start_new_session=True,
        )
        (waiter := threading.Thread(target=worker.wait, daemon=True)).start()
        waiter.join(wait_seconds)
        if worker.returncode:
            complaint.seek(0)
            why = complaint.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise CannotMeasure("internal", f"The advance stopped. {why}", "Run `truegreen advance`.")


def _standing(workflow: Workflow) -> StepsAnswer:
    findings = [finding for step in workflow.steps if step.state != "done" for finding in step.findings]
    return StepsAnswer(
        verdict=workflow.verdict or "pending",
        commit=workflow.subject.commit,
        base=workflow.base.commit if workflow.base else None,
        steps={step.name: one_line(messages.shortened(f"{step.state}: {step.reason}", 300)) for step in workflow.steps},
        moves=[_move(move, workflow) for move in workflow.moves],
        details=printable(messages.in_detail(findings)),
    )


def _move(move: Move, workflow: Workflow) -> str:
    if move.action != "advance":
        return one_line(f"{move.action} {move.step}: only {', '.join(move.who[:5])}")
    return f"advance {move.step}: {'from the command line' if workflow.step(move.step).effects else 'anyone'}"
