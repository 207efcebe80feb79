"""Where a commit's workflow stands. That is derived from its evidence, and never stored."""

from typing import Literal

from msgspec import Struct

from truegreen.records.facts import Base, Subject
from truegreen.records.findings import Finding, Verdict
from truegreen.records.strength import Provenance

State = Literal["done", "ready", "running", "waiting", "blocked", "failed", "error", "outcome_unknown"]


class Move(Struct, frozen=True):
    action: Literal["advance", "approve", "reject", "retry"]
    step: str
    who: tuple[str, ...]  # "anyone", or the signers


class StepState(Struct, frozen=True, kw_only=True):
    name: str
    actor: Literal["tests", "command", "judge", "person"]
    needs: tuple[str, ...] = ()
    effects: bool = False
    state: State
    reason: str
    findings: tuple[Finding, ...] = ()
    judges: tuple[Provenance, ...] = ()


class Workflow(Struct, frozen=True, kw_only=True):
    """What `status --json` and `advance --json` print."""

    schema: int = 1
    verdict: Verdict | None  # None while nothing has gone wrong and there are steps left to run
    subject: Subject
    base: Base | None
    contract: str = ""  # its SHA-256
    builders: tuple[Provenance, ...] = ()
    steps: tuple[StepState, ...]
    moves: tuple[Move, ...]
    not_in_force: tuple[str, ...] = ()  # steps that only the commit's own contract declares

    def step(self, name: str) -> StepState:
        return next(step for step in self.steps if step.name == name)
