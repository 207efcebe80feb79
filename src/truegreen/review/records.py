"""What waits for a person, and what the person said. An assessment is a label: alone, it opens no gate."""

from typing import Literal

from msgspec import Struct

from truegreen.deliverables.records import Label
from truegreen.records.codec import digest
from truegreen.records.contract import MAIN_SUITE, Deliverable
from truegreen.records.deliverables import DeliverableFacts
from truegreen.records.facts import ContractInForce, Subject
from truegreen.records.findings import Finding
from truegreen.rules.acceptance import marked

Chosen = Literal["accepted", "rejected"]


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
        content = self.deliverable.sha256 if self.deliverable else ""
        findings = marked(self.findings, ())  # accepting them does not make another item
        return digest([self.about, self.step, self.name, content, self.task, self.terms, self.judge, findings])[:32]

    @property
    def about(self) -> tuple[str, str, str]:
        """The commit, the base and the contract's SHA-256."""
        return self.subject.commit if self.subject else "", self.base, self.contract.sha256 if self.contract else ""

    @property
    def is_committed(self) -> bool:
        return bool(self.subject and not self.subject.snapshot)

    @property
    def title(self) -> str:
        return "inspected" if not self.subject else "uncommitted work" if self.subject.snapshot else self.subject.title

    @property
    def passed(self) -> bool:
        return all(finding.severity == "advisory" for finding in self.findings)


class Assessment(Struct, frozen=True, kw_only=True):
    item: Item
    label: Label
    note: str = ""
    signer: str | None = None  # empty if it was not signed; 0.1.0 did not record this
    record: int = 0
    created: str = ""

    @property
    def choice(self) -> Chosen:
        """The label is stored in a calibration set's words, and shown in these."""
        return "accepted" if self.label == "valid" else "rejected"

    @property
    def is_a_miss(self) -> bool:
        return self.item.passed and self.label == "garbage"


class Outcome(Struct, frozen=True):
    """The decision that holds for an item."""

    choice: Chosen
    signer: str  # empty if it is not signed
    created: str
    note: str

    @property
    def signed_in_words(self) -> str:
        return f"signed by {self.signer}" if self.signer else "not signed"
