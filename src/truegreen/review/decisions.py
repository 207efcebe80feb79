"""Record a person's decisions on the queue's items, and sign them where there is a key."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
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
from truegreen.verifier.approvals import LONGEST_REASON
from truegreen.verifier.inspection import repository_at


@dataclass(frozen=True)
class Decider:
    """Takes the decisions of one person, for as long as the server runs."""

    queue: Queue
    key: Path | None = None
    _accepted: dict[str, Item] = field(default_factory=dict)

    def decide(self, item: Item, label: Label, note: str) -> str:
        """Says what happened, and whether a gate was affected."""
        if len(note) > LONGEST_REASON:
            raise CannotMeasure("call.reason", f"The note is over {LONGEST_REASON} characters.", "Shorten it.")
        repository, assessment = self.queue.repository, Assessment(item=item, label=label, note=note)
        save_assessment(self.queue.ledger, repository.id if repository and item.subject else "", assessment)
        self._accepted.pop(item.id, None)
        if label == "valid":
            self._accepted[item.id] = item
        return f"{'Accepted' if label == 'valid' else 'Rejected'} {item.name}. {self._signed(assessment)}".strip()

    def key_warning(self) -> str:
        """Empty unless decisions would go unsigned because of the key."""
        if not self.key:
            return ""
        if not (repository := self.queue.repository):
            return "This is no git repository, so decisions will be recorded but not signed."
        if signing.is_not_a_signer(repository, self.queue.waiting(), self.key):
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

    def _signed(self, assessment: Assessment) -> str:
        item, repository = assessment.item, self.queue.repository
        if not repository or not item.subject or item.subject.snapshot or item.passed:
            why = "it had passed already" if item.passed else "it is not about a commit"
            return f"That is recorded but not signed: {why}." if self.key else ""
        if not self.key:
            return "That is recorded but not signed, so it opens no gate."
        try:
            return signing.sign(repository, assessment, list(self._accepted.values()), self.key)
        except CannotMeasure as error:
            return f"That is recorded but not signed. {error}"


@contextmanager
def open_decider(folder: Path, key: Path | None = None) -> Iterator[Decider]:
    with Ledger(home_folder()) as ledger, ExitStack() as stack:
        repository = repository_at(folder.absolute(), ledger.home)
        yield Decider(Queue(ledger, stack.enter_context(repository) if repository else None), key)
