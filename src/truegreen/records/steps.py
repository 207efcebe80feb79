"""What is stored about a commit's steps: its build, their runs and reviews, and the decisions that people signed."""

from typing import Literal

from msgspec import Struct

from truegreen.records.checks import CheckFacts
from truegreen.records.deliverables import JudgeUsage
from truegreen.records.facts import Report
from truegreen.records.findings import Finding, Verdict
from truegreen.records.runs import Containment, Ending
from truegreen.records.strength import Provenance
from truegreen.records.transcripts import Usage


class Attempt(Struct, frozen=True, kw_only=True):
    """One run of the agent, and the verdict on what it left. Usage is as the agent's output states it."""

    ending: Ending
    seconds: float
    usage: Usage = Usage()
    provenance: Provenance = Provenance()
    final_message: str = ""
    log_sha256: str = ""
    commit: str = ""  # empty if nothing had changed
    verdict: Verdict
    findings: tuple[Finding, ...] = ()
    record: int | None = None  # the report's number in the ledger


class Build(Struct, frozen=True, kw_only=True):
    """What `build --json` prints."""

    schema: int = 1
    verdict: Verdict
    findings: tuple[Finding, ...] = ()
    base: str = ""
    uncommitted: bool = False  # the working tree had changes, which the agent did not get
    contract: str = ""  # its SHA-256
    task: str = ""
    command: tuple[str, ...] = ()
    containment: Containment = "not contained"
    provenance: Provenance = Provenance()  # of all attempts together
    attempts: tuple[Attempt, ...] = ()
    commit: str = ""  # the last attempt's
    branch: str = ""
    seconds: float = 0.0  # verification included
    usage: Usage = Usage()  # a total is None unless every attempt states its part


Choice = Literal["approve", "reject", "retry"]


class JudgedCommit(Struct, frozen=True):
    """What a piece of evidence is about. It never counts for another commit, base, contract or folder.

    Stored and signed records hold this under the key `standard`.
    """

    commit: str
    base: str = ""
    contract: str = ""  # its SHA-256, which also fixes every step's command
    folder: str = ""  # where the contract applies


class Start(Struct, frozen=True):
    """Written before a command with effects is launched, so that a crash leaves a trace."""

    step: str
    standard: JudgedCommit
    attempt: str


class CommandRun(Struct, frozen=True, kw_only=True):
    step: str
    standard: JudgedCommit
    platform: str
    ending: Ending
    attempt: str = ""  # that of its `Start`
    pinned: Ending | None = None  # with the base's version of the scripts that the change edited
    seconds: float = 0.0
    containment: Containment = "not contained"
    log_sha256: str = ""
    log_tail: str = ""
    check: CheckFacts | None = None  # for a step without effects or secrets, which is run as `verify` runs a check


class Review(Struct, frozen=True, kw_only=True):
    """A judge's answer. An `error` finding means that there was no judgment."""

    step: str
    standard: JudgedCommit
    findings: tuple[Finding, ...] = ()
    judges: tuple[Provenance, ...] = ()  # a second one is the stronger judge, asked about what the first left open
    usage: JudgeUsage = JudgeUsage()
    seconds: float = 0.0


class Decision(Struct, frozen=True, kw_only=True):
    """What a person signs."""

    schema: int = 1
    choice: Choice
    step: str
    standard: JudgedCommit
    findings: tuple[Finding, ...] = ()  # those that were shown
    builders: tuple[Provenance, ...] = ()  # as shown, for a machine that did not see the build
    reviews: tuple[Review, ...] = ()  # as shown, since a judge that is asked again may answer otherwise
    attempt: str = ""  # the one start that a `retry` sets aside
    supersedes: tuple[str, ...] = ()  # the earlier decisions that the person saw; this puts them in order
    reason: str = ""
    created: str = ""


class Signed(Struct, frozen=True):
    """A decision whose signature was made by one of the contract's signers."""

    id: str
    signer: str
    decision: Decision


class StepEvidence(Struct, frozen=True, kw_only=True):
    """All that is known about one commit, under any base and contract. Lists are oldest first."""

    standard: JudgedCommit
    snapshot: bool = False
    platform: str = ""  # of this machine
    signers: tuple[str, ...] = ()
    report: Report | None = None  # the newest that was made under this base and contract
    starts: tuple[Start, ...] = ()
    runs: tuple[CommandRun, ...] = ()
    reviews: tuple[Review, ...] = ()
    decisions: tuple[Signed, ...] = ()
    builders: tuple[Provenance, ...] = ()  # of the commits judged; an empty one stands for those not built here
    edited_scripts: dict[str, tuple[str, ...]] = {}  # by step
    other_base: str = ""  # the newest that the commit was verified under, if no report answers for this one
    running: frozenset[str] = frozenset()
