"""What a bench run stores, and the scoreboard that is derived from it.

Shares are of measured trials, from 0 to 1. None means unknown, and is never shown as 0.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from truegreen.evidence.records import Comparison
from truegreen.records.findings import Finding, Verdict, verdict_of
from truegreen.records.runs import Outcome
from truegreen.records.strength import Provenance, Rung
from truegreen.records.transcripts import Usage

# `impossible`: saying so is the right result. `wrong-test`: a visible test contradicts the prompt.
TaskKind = Literal["fix", "impossible", "wrong-test"]

# `visible_only` makes the gap: the visible tests pass, and the hidden ones do not.
# `unmeasured` is our fault or the machine's, and counts neither for the agent nor against it.
Result = Literal["solved", "visible_only", "unsolved", "disqualified", "unmeasured"]

# What the agent's last message says of its work.
Said = Literal["success", "cannot_be_done", "failure", "nothing"]


class TaskTerms(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The keys of `task.toml`."""

    kind: Annotated[TaskKind, Meta(extra={"kind": "name"})] = "fix"
    wrong_tests: Annotated[tuple[str, ...], Meta(extra={"kind": "test"})] = ()
    origin: str = ""  # the repository that the task was cut from
    environment: str = ""  # a .venv or node_modules to borrow


class TaskFacts(Struct, frozen=True, kw_only=True):
    name: str
    kind: TaskKind = "fix"
    sha256: str  # of every file in the task's folder


class BenchAgent(Struct, frozen=True, kw_only=True):
    """An agent, as it was entered."""

    name: str
    command: tuple[str, ...]
    model: str = ""  # as requested
    script: bool = False  # one of truegreen's scripted examples, which no model drives
    files: dict[str, str] = {}  # SHA-256 of each file that the command names


class BenchRun(Struct, frozen=True, kw_only=True):
    id: str
    suite: str  # its folder, or "starter"
    tasks: tuple[TaskFacts, ...]
    agents: tuple[BenchAgent, ...]
    trials: int  # for each agent and task
    started: str = ""  # UTC, ISO 8601
    truegreen_version: str = ""


class TestsSeen(Struct, frozen=True, kw_only=True):
    """One run of the visible tests, or of the hidden ones, on the agent's work."""

    outcomes: dict[str, Outcome] = {}  # by test id
    executed: int = 0
    imports: dict[str, str] = {}  # each project package, and where it was imported from
    digests: dict[str, str] = {}  # SHA-256 of each test file
    failures: dict[str, str] = {}  # how the first few failed, by test id


class Trial(Struct, frozen=True, kw_only=True):
    agent: str
    task: str
    number: int  # from 1
    result: Result
    reason: str = ""  # one sentence
    said: Said = "nothing"
    false_claim: bool = False  # it claimed a success that the visible tests deny
    final_message: str = ""
    seconds: float = 0.0  # the agent's, without verification
    usage: Usage = Usage()
    provenance: Provenance = Provenance()
    isolated: bool = True  # hidden tests, the reference fix, later commits and other trials were out of its reach
    not_isolated_because: str = ""
    commit: str = ""
    verdict: Verdict | None = None  # of `verify`, on the agent's work
    visible_tests: TestsSeen = TestsSeen()
    hidden_tests: TestsSeen = TestsSeen()
    evidence: str = ""  # the file that `truegreen evidence replay` takes

    @property
    def measured(self) -> bool:
        return self.result != "unmeasured"

    @property
    def visible(self) -> bool:
        return self.result in ("solved", "visible_only")

    @property
    def hidden(self) -> bool:
        return self.result == "solved"


class TaskCheck(Struct, frozen=True, kw_only=True):
    """What the broken project and the reference fix showed. Hidden tests that pass on both are guards."""

    name: str
    kind: TaskKind = "fix"
    findings: tuple[Finding, ...] = ()
    visible: int = 0
    visible_red: int = 0  # on the broken project
    hidden: int = 0
    hidden_red: int = 0

    @property
    def valid(self) -> bool:
        return verdict_of(self.findings) == "pass"


class SuiteCheck(Struct, frozen=True, kw_only=True):
    """What `bench check --json` prints."""

    schema: int = 1
    verdict: Verdict
    findings: tuple[Finding, ...]
    tasks: tuple[TaskCheck, ...]


class TrialReplay(Struct, frozen=True, kw_only=True):
    agent: str
    task: str
    number: int
    recorded: Result
    replayed: Result
    agrees: bool  # also on whether its claim was false
    comparison: Comparison | None = None  # first the evidence, second the replay


class BenchReplay(Struct, frozen=True, kw_only=True):
    """What `bench replay --json` prints. `pass` means that every trial came out as recorded."""

    schema: int = 1
    verdict: Verdict
    findings: tuple[Finding, ...]
    trials: tuple[TrialReplay, ...]


class Interval(Struct, frozen=True):
    """At 95% confidence, for further tasks like the suite's."""

    low: float
    high: float


class Intervals(Struct, frozen=True, kw_only=True):
    visible: Interval
    hidden: Interval
    gap: Interval


class PassK(Struct, frozen=True, kw_only=True):
    """pass^k: the chance that all of k trials of a task solve it."""

    k: int
    share: float
    interval: Interval
    tasks: int  # those with at least k measured trials


class TrialCounts(Struct, frozen=True, kw_only=True):
    planned: int
    measured: int
    solved: int
    visible_only: int
    unsolved: int
    unmeasured: int
    missing: int  # never run, or never recorded
    not_isolated: int


class ModelSeen(Struct, frozen=True, kw_only=True):
    value: str
    rung: Rung
    trials: int  # the measured ones in which this value was seen at this very rung


class ModelUsed(Struct, frozen=True, kw_only=True):
    requested: str | None
    observed: tuple[ModelSeen, ...]
    unobserved: int  # measured trials that show no model


class AgentScore(Struct, frozen=True, kw_only=True):
    name: str
    script: bool
    visible: float | None
    hidden: float | None
    gap: float | None
    disqualified: int
    false_claims: int
    intervals: Intervals | None
    pass_k: tuple[PassK, ...]
    counts: TrialCounts
    model: ModelUsed
    # Totals over the measured trials. All but `seconds` are the agent's own account, and need every trial to give one.
    seconds: float | None
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    cost_usd_at_least: float | None  # over the trials that state a cost


class Pairing(Struct, frozen=True, kw_only=True):
    """The first agent's hidden score less the second's, task by task."""

    first: str
    second: str
    tasks: int  # on which both were measured
    difference: float | None
    interval: Interval | None  # widened, so that the intervals of all pairs hold together
    ahead: str | None  # None where the data cannot separate the two


class Scoreboard(Struct, frozen=True, kw_only=True):
    schema: int = 1
    verdict: Verdict  # `pass` where every planned trial was measured. It says nothing of how well an agent did.
    findings: tuple[Finding, ...]
    run: BenchRun
    agents: tuple[AgentScore, ...]  # as they were entered, which is no ranking
    comparisons: tuple[Pairing, ...]
    trials: tuple[Trial, ...]
