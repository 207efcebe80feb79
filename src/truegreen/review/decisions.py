"""Record a person's decisions on the queue's items, and sign them where there is a key.

Accepting an item accepts its findings in the store that `truegreen accept` uses, and rejecting it withdraws that. The
signature comes first, so a decision that should have been signed, and was not, leaves no record.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec

from truegreen.deliverables.formats import text_of
from truegreen.deliverables.records import Label
from truegreen.deliverables.samples import Row
from truegreen.files.state_folder import home_folder
from truegreen.ledger.database import Ledger
from truegreen.records.codec import encode
from truegreen.records.errors import CannotMeasure
from truegreen.review import signing
from truegreen.review.queue import Queue, save_assessment
from truegreen.review.records import Assessment, Item
from truegreen.review.standing import Standing, Standings
from truegreen.rules.acceptance import parts_under_review
from truegreen.verifier.acceptances import Acceptances
from truegreen.verifier.approvals import LONGEST_REASON
from truegreen.verifier.inspection import repository_at

NOTHING_RECORDED = "Nothing was recorded."


class Refused(Exception):
    """A decision that was not taken, and that left no record."""

    def __init__(self, why: str) -> None:
        super().__init__(f"{NOTHING_RECORDED} {why.replace(NOTHING_RECORDED, '')}")


@dataclass(frozen=True)
class Decider:
    """Takes the decisions of one person, for as long as the server runs."""

    queue: Queue
    key: Path | None = None

    def now(self) -> Standings:
        return Standings(self.queue)

    def why_unsigned(self, standing: Standing) -> str:
        return signing.why_unsigned(self.queue, standing, self.key)

    def why_closed(self, standing: Standing) -> str:
        """Empty if the item can be decided here."""
        outcome = standing.outcome
        if standing.is_replaced and not outcome:
            return "Newer work has replaced this, so there is nothing to decide."
        if outcome and outcome.signer and (why := self.why_unsigned(standing)):
            return f"{outcome.signer} signed this decision, and only a signature can change it, but {why}."
        return ""

    def decide(self, item: Item, label: Label, note: str, version: str) -> str:
        """Says what happened, and how the gate then stands. `version` is that of the item as the person saw it."""
        if len(note) > LONGEST_REASON:
            raise CannotMeasure("call.reason", f"The note is over {LONGEST_REASON} characters.", "Shorten it.")
        repository, standing = self.queue.repository, self.now().of(item)
        if version != standing.version:
            raise Refused("That page was out of date: this is how the item stands now.")
        if closed := self.why_closed(standing):
            raise Refused(closed)
        why = self.why_unsigned(standing)
        try:
            signer = (self._accept if label == "valid" else self._reject)(standing, note, None if why else self.key)
        except CannotMeasure as error:
            raise Refused(str(error)) from error
        assessment = Assessment(item=item, label=label, note=note, signer=signer)
        save_assessment(self.queue.ledger, repository.id if repository and item.subject else "", assessment)
        left = self._withdraw(item, note, None if why else self.key) if label == "garbage" else ""
        why = why or f"`{item.step}` cannot be rejected now"
        signed = f"Signed by {signer}." if signer else f"That is recorded but not signed: {why}."
        gate = self.now().of(item).own_gate
        stands = f"The gate `{gate.step}` is {gate.state}: {gate.reason}." if gate else ""
        return " ".join(filter(None, (f"{assessment.choice.capitalize()} {item.name}.", signed, left, stands)))

    def key_warning(self) -> str:
        """Empty unless decisions would go unsigned because of the key."""
        if not self.key:
            return ""
        if not self.queue.repository:
            return "This is no git repository, so decisions will be recorded but not signed."
        if signing.is_not_a_signer(self.queue, self.now().waiting(), self.key):
            return f"The key {self.key} is not among the contract's signers: decisions will be recorded but not signed."
        return ""

    def labelled_set(self) -> Iterator[bytes]:
        """Each decision on a text file, as a row for `calibrate`."""
        for assessment in self.queue.assessments().values():
            item = assessment.item
            text = text_of(self.queue.ledger.get(item.deliverable.sha256)) if item.deliverable else None
            if text is not None and item.deliverable:
                terms = msgspec.to_builtins(item.terms) | {"path": Path(item.deliverable.path).name}
                terms.pop("schema", None)  # a file of its own, which the row cannot carry
                row = Row(id=item.id[:12], task=item.task, output=text, label=assessment.label, contract=terms)
                yield encode(row) + b"\n"

    def _accept(self, standing: Standing, note: str, key: Path | None) -> str:
        """Returns the signer, if there is one."""
        repository, item = self.queue.repository, standing.item
        if repository and key and signing.settles_the_step(standing, "approve"):
            return signing.sign_the_step(repository, standing, "approve", note, key)
        if not (repository and standing.report):
            if key:
                problem = f"`{item.step}` does not wait for this item alone."
                raise CannotMeasure("approval.refused", problem, "See `truegreen status` for the moves.")
            return ""
        store = Acceptances(repository, self.queue.ledger)
        report = store.accept(standing.report, standing.under_review, note, key, terminal=signing.has_a_terminal())
        signed = [each for each in report.acceptances if key and each.by == "signature"]
        return max(signed, key=lambda each: each.created).who if signed else ""

    def _reject(self, standing: Standing, note: str, key: Path | None) -> str:
        repository = self.queue.repository
        if repository and key and signing.settles_the_step(standing, "reject"):
            return signing.sign_the_step(repository, standing, "reject", note, key)
        return ""

    def _withdraw(self, item: Item, note: str, key: Path | None) -> str:
        """A rejection ends the item's acceptances. Says so if one of them could not be ended."""
        now = self.now()
        if not (now.store and (report := now.of(item).report)):
            return ""
        stored = [each for each in report.acceptances if each.by != "forge"]
        parts = {part for each in stored for part in each.parts}
        accepted = [finding for finding in report.findings if parts & parts_under_review([finding])]
        needed = key if any(each.by == "signature" for each in stored) else None
        try:
            now.store.withdraw(report, accepted, note, needed, terminal=signing.has_a_terminal())
        except CannotMeasure as error:
            return f"An earlier acceptance still stands. {error}".replace(NOTHING_RECORDED, "")
        return ""


@contextmanager
def open_decider(folder: Path, key: Path | None = None) -> Iterator[Decider]:
    with Ledger(home_folder()) as ledger, ExitStack() as stack:
        repository = repository_at(folder.absolute(), ledger.home)
        yield Decider(Queue(ledger, stack.enter_context(repository) if repository else None), key)
