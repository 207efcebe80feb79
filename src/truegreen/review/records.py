"""What waits for a person, and what the person said. An assessment is a label: alone, it opens no gate."""

from msgspec import Struct

from truegreen.deliverables.records import Label
from truegreen.records.codec import digest
from truegreen.records.contract import MAIN_SUITE, Deliverable
from truegreen.records.deliverables import DeliverableFacts
from truegreen.records.facts import ContractInForce, Subject
from truegreen.records.findings import Finding


class Item(Struct, frozen=True, kw_only=True):
    """One artifact at one commit: a file, a change's tests, or a change as one reviewing step saw it."""

    record: int
    created: str
    draw: float  # from 0 to 1, from the ledger's chain: fixed once recorded, and not known before
    name: str
    task: str = ""
    judge: str  # the observed models, or "code"
    findings: tuple[Finding, ...] = ()
    step: str = MAIN_SUITE
    subject: Subject | None = None  # None for an inspected file
    base: str = ""
    contract: ContractInForce | None = None
    terms: Deliverable | None = None
    deliverable: DeliverableFacts | None = None

    @property
    def id(self) -> str:
        """Other content, another commit, other terms or other findings make another item."""
        judged = (self.subject.commit if self.subject else "", self.base, self.contract and self.contract.sha256)
        content = self.deliverable.sha256 if self.deliverable else ""
        return digest([judged, self.step, self.name, content, self.task, self.terms, self.judge, self.findings])[:32]

    @property
    def passed(self) -> bool:
        return all(finding.severity == "advisory" for finding in self.findings)


class Assessment(Struct, frozen=True, kw_only=True):
    item: Item
    label: Label
    note: str = ""
    record: int = 0
    created: str = ""

    @property
    def is_a_miss(self) -> bool:
        return self.item.passed and self.label == "garbage"
