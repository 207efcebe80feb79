"""Take one deliverable through the layers, and keep judgments and calibrations in the ledger.

Layer 0 is what code can measure, layer 1 is what a model reports, and layer 2 is the check of that model's quotes. What
fails layer 0 never reaches a model.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from truegreen.contract.parse import parse_contract
from truegreen.deliverables.formats import text_of
from truegreen.deliverables.judging import JudgeRequest, ask_judges
from truegreen.deliverables.measuring import Submission, measure
from truegreen.deliverables.models.protocol import Judge
from truegreen.deliverables.models.settings import configured_judges
from truegreen.deliverables.prompts import WORDING_SHA256
from truegreen.deliverables.records import Calibration, Standing
from truegreen.files import bounded
from truegreen.ledger.database import Ledger
from truegreen.records import limits
from truegreen.records.codec import digest, encode, sha256
from truegreen.records.deliverables import DeliverableFacts, Judgment
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import ContractInForce
from truegreen.records.findings import verdict_of
from truegreen.records.progress import Listener, Status, ignore_status
from truegreen.rules.deliverables import layer_0

KIND = "calibration"
_KIND = "judgment"


@dataclass(frozen=True, kw_only=True)
class Examiner:
    ledger: Ledger
    fresh: bool = False
    listener: Listener = ignore_status

    def examine(self, work: Submission, *, changed: bool | None) -> DeliverableFacts:
        facts = replace(measure(work), changed=changed)
        self.ledger.put(work.data)  # for the person who is to look at it
        if not work.terms.rubric or verdict_of(layer_0(work.terms, facts)) in ("fail", "error"):
            return facts
        judgment = self._judged(judge_request_for(work), configured_judges())
        calibration = _qualifying_calibration(self.ledger, judgment) if work.terms.judge_can_fail else None
        return replace(facts, judgment=judgment, calibration=calibration)

    def _judged(self, request: JudgeRequest, judges: Sequence[Judge]) -> Judgment:
        """A judgment is remembered: asking again costs money, and would let anyone ask until the votes suit."""
        panel = [(judge.model.name, judge.model.context_tokens, judge.votes, judge.setup) for judge in judges]
        key = digest([request, panel, WORDING_SHA256])
        for entry in [] if self.fresh else self.ledger.entries(_KIND, "", tree=key, limit=1):
            return msgspec.json.decode(self.ledger.get(entry.body), type=Judgment)
        if judges:
            self.listener(Status(f"Asking {judges[0].model.name} about {', '.join(request.texts)}"))
        judgment = ask_judges(request, judges)
        if judgment.rounds and not any(each.failure for each in judgment.rounds):
            self.ledger.append(_KIND, "", "", key, summary=b"{}", body=encode(judgment))
        return judgment


def judge_request_for(work: Submission) -> JudgeRequest:
    texts = {work.path: text_of(work.data) or ""}
    return JudgeRequest(task=work.task, texts=texts, clauses=work.terms.rubric, anchors=work.terms.anchors)


def save_calibration(ledger: Ledger, calibration: Calibration) -> Calibration:
    """A calibration belongs to a judge, and so is filed under no repository."""
    entry = ledger.append(KIND, "", "", "", summary=encode(calibration.standings), body=encode(calibration))
    return replace(calibration, record=entry.number)


def _qualifying_calibration(ledger: Ledger, judgment: Judgment) -> int | None:
    """The latest calibration of this very model, prompt and rubric, if the judge qualified in it."""
    needed = judgment.fingerprints
    for entry in ledger.entries(KIND, "") if needed and all(needed) else ():
        for standing in msgspec.json.decode(entry.summary, type=tuple[Standing, ...]):
            if needed[0] in standing.fingerprints:
                return entry.number if not standing.shortfalls and {*needed} <= {*standing.fingerprints} else None
    return None


def contract_from(file: Path) -> ContractInForce:
    try:
        data = bounded.read_file(file, limits.CONTRACT)
    except OSError as error:
        problem = f"The contract {file} cannot be read: {error.strerror}."
        raise CannotMeasure("contract.missing", problem, "Check the path given to --contract.") from error
    source = str(file.resolve())
    return ContractInForce(
        source=source, external=True, sha256=sha256(data), folder="", terms=parse_contract(data, source)
    )
