"""One deliverable through layers 0 to 2. What fails layer 0 never reaches a model."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from truegreen.inspector.formats import text_of
from truegreen.inspector.judging import JudgeRequest, ask_judges
from truegreen.inspector.measuring import Submission, measure
from truegreen.inspector.prompts import WORDING_SHA256
from truegreen.ledger.calibrations import qualifying_calibration
from truegreen.ledger.database import Ledger
from truegreen.models.protocol import Judge
from truegreen.models.settings import configured_judges
from truegreen.records.codec import digest, encode
from truegreen.records.deliverables import DeliverableFacts
from truegreen.records.findings import verdict_of
from truegreen.records.judgments import Judgment
from truegreen.records.progress import Listener, Status, ignore_status
from truegreen.rules.deliverables import layer_0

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
        judgment = self._judged(case_of(work), configured_judges())
        calibration = qualifying_calibration(self.ledger, judgment) if work.terms.judge_can_fail else None
        return replace(facts, judgment=judgment, calibration=calibration)

    def _judged(self, case: JudgeRequest, judges: Sequence[Judge]) -> Judgment:
        """A judgment is remembered: asking again costs money, and would let anyone ask until the votes suit."""
        panel = [(judge.model.name, judge.model.context_tokens, judge.votes, judge.setup) for judge in judges]
        key = digest([case, panel, WORDING_SHA256])
        for entry in [] if self.fresh else self.ledger.entries(_KIND, "", tree=key, limit=1):
            return msgspec.json.decode(self.ledger.get(entry.body), type=Judgment)
        if judges:
            self.listener(Status(f"Asking {judges[0].model.name} about {', '.join(case.texts)}"))
        judgment = ask_judges(case, judges)
        if judgment.rounds and not any(each.failure for each in judgment.rounds):
            self.ledger.append(_KIND, "", "", key, summary=b"{}", body=encode(judgment))
        return judgment


def case_of(work: Submission) -> JudgeRequest:
    texts = {work.path: text_of(work.data) or ""}
    return JudgeRequest(task=work.task, texts=texts, clauses=work.terms.rubric, anchors=work.terms.anchors)
