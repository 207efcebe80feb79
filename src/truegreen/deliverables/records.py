"""What `inspect` found about a file, and how a judge did on a labelled set."""

from typing import Literal

from msgspec import Struct

from truegreen.records.contract import Deliverable
from truegreen.records.deliverables import Citations, DeliverableFacts, JudgeUsage, Judgment
from truegreen.records.facts import ContractInForce
from truegreen.records.findings import Finding, Verdict
from truegreen.records.strength import Setting

Label = Literal["valid", "garbage"]
Outcome = Literal["accepted", "rejected", "escalated", "error"]
Method = Literal["existence", "layer_0", "yes_no", "all_layers", "without_anchors"]


class Measurement(Struct, frozen=True):
    """One method on one sample."""

    outcome: Outcome
    usage: JudgeUsage = JudgeUsage()
    failure: Finding | None = None
    judgment: Judgment | None = None


class OutcomeCounts(Struct, frozen=True):
    accepted: int = 0
    rejected: int = 0
    escalated: int = 0
    error: int = 0

    @property
    def measured(self) -> int:
        return self.accepted + self.rejected + self.escalated


class Rate(Struct, frozen=True):
    """A share, with its 95% Wilson interval."""

    count: int
    of: int
    low: float
    high: float


class MethodScore(Struct, frozen=True, kw_only=True):
    """One method's confusion matrix. Rates are of the rows that did not end in an error."""

    method: Method
    valid: OutcomeCounts
    garbage: OutcomeCounts
    false_accepts: Rate
    false_rejects: Rate
    escalations: Rate
    citations: Citations = Citations()
    unstable: Rate | None = None  # clauses on which one judge's votes disagreed
    usage: JudgeUsage = JudgeUsage()


class Standing(Struct, frozen=True, kw_only=True):
    """Whether the judge may fail work under one rubric. It holds for these fingerprints and no others."""

    rubric: tuple[str, ...]
    fingerprints: tuple[str, ...]
    valid: OutcomeCounts
    garbage: OutcomeCounts
    shortfalls: tuple[str, ...]  # none: it qualifies


class RowResult(Struct, frozen=True):
    id: str
    label: Label
    outcomes: dict[Method, Outcome]


class Calibration(Struct, frozen=True, kw_only=True):
    schema: int = 1
    verdict: Verdict  # `pass`: it was measured, however well the judge did
    findings: tuple[Finding, ...] = ()
    set_sha256: str = ""
    judges: tuple[Setting, ...] = ()
    scores: tuple[MethodScore, ...] = ()
    standings: tuple[Standing, ...] = ()
    rows: tuple[RowResult, ...] = ()
    record: int | None = None


class Inspection(Struct, frozen=True, kw_only=True):
    schema: int = 1
    verdict: Verdict
    findings: tuple[Finding, ...]
    file: str = ""  # absolute
    task: str = ""
    contract: ContractInForce | None = None
    terms: Deliverable | None = None
    deliverable: DeliverableFacts | None = None
    created: str = ""
    record: int | None = None
