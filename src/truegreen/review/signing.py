"""From decisions on single artifacts to a signed decision on a step, made just as `approve` and `reject` make it."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from truegreen.engine.request import Request
from truegreen.files.state_folder import home_folder
from truegreen.git.repository import Repository
from truegreen.git.revisions import choose_subject
from truegreen.ledger.database import Ledger
from truegreen.ledger.documents import documents
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Base
from truegreen.review.records import Assessment, Item
from truegreen.rules.wording import plural
from truegreen.workflow import signatures
from truegreen.workflow.context import Candidate, candidate_of, open_candidate
from truegreen.workflow.decisions import propose


def is_signed(ledger: Ledger, repository: Repository | None, item: Item) -> bool:
    """Whether a signer has already decided on this item's step, with its findings in view."""
    if not repository or not item.subject or not documents(ledger, repository.id, signatures.KIND, item.subject.commit):
        return False
    try:
        with _candidate(repository, item) as candidate:
            decisions = [signed.decision for signed in signatures.signed_decisions(candidate)]
    except CannotMeasure:
        return False
    asked = {finding for finding in item.findings if finding.severity == "review"}
    return any(decision.step == item.step and asked <= set(decision.findings) for decision in decisions)


def sign(repository: Repository, assessment: Assessment, accepted: Sequence[Item], key: Path) -> str:
    """Says what happened. `accepted` was accepted since the server started: an unsigned assessment in the
    ledger could be anyone's, so it never counts towards a signature."""
    item, approving = assessment.item, assessment.label == "valid"
    with _candidate(repository, item) as candidate:
        decision = propose(candidate, item.step, "approve" if approving else "reject", assessment.note).decision
        alike = [other for other in accepted if _judged(other) == _judged(item)] if approving else [item]
        seen = {finding for other in alike for finding in other.findings}
        unseen = [finding for finding in decision.findings if finding not in seen and finding.severity != "advisory"]
        if approving and unseen:
            rest = f"{plural(len(unseen), 'other finding')} on this commit"
            return f"Not signed yet: accept {rest} here too, or run `truegreen approve {item.step}`."
        decision = replace(decision, findings=tuple(finding for finding in decision.findings if finding in seen))
        signed = signatures.sign(candidate, decision, key, terminal=sys.stdin is not None and sys.stdin.isatty())
    return f"Signed: {signed.signer} {'approved' if approving else 'rejected'} `{item.step}`."


def is_not_a_signer(repository: Repository, waiting: Sequence[Item], key: Path) -> bool:
    """By the contract of any waiting item that could be signed or, where there is none, by HEAD's."""
    signable = [item for item in waiting if item.subject and not (item.subject.snapshot or item.passed)]
    for item in {item.base: item for item in signable}.values():
        with suppress(CannotMeasure), _candidate(repository, item) as candidate:
            if signatures.is_unlisted(key, candidate.signers):
                return True
    if not signable:
        with suppress(CannotMeasure), Ledger(home_folder()) as ledger:
            head = choose_subject(repository, "HEAD")
            candidate = candidate_of(repository, ledger, Request(), head, Base(head.commit, head.tree))
            return signatures.is_unlisted(key, candidate.signers)
    return False


def _judged(item: Item) -> object:
    return item.subject, item.base, item.contract


@contextmanager
def _candidate(repository: Repository, item: Item) -> Iterator[Candidate]:
    assert item.subject
    contract = item.contract
    request = Request(
        folder=repository.root / (contract.folder if contract else ""),
        revision=item.subject.commit,
        base=item.base or None,
        contract=Path(contract.source) if contract and contract.external else None,
    )
    with open_candidate(request) as candidate:
        if (candidate.judged.base, candidate.judged.contract) != (item.base, contract.sha256 if contract else ""):
            raise CannotMeasure("approval.refused", "The contract has changed since.", "Verify the commit again.")
        yield candidate
