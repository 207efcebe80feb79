"""Whether a signer has approved the findings of a report, which releases its hold on the base."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from truegreen.git.repository import Repository
from truegreen.git.trees import Tree
from truegreen.ledger.database import Entry, Ledger
from truegreen.ledger.documents import Document, documents
from truegreen.ledger.reports import load_report
from truegreen.ledger.signers import Signer, parse_signers, read_signers, signer_of
from truegreen.records import limits, paths
from truegreen.records.codec import sha256
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report
from truegreen.records.findings import Finding
from truegreen.records.steps import Decision, JudgedCommit, Signed
from truegreen.rules.decisions import unsettled

NAMESPACE = "truegreen-decision"
KIND = "decision"


class SignedDecision(Struct, frozen=True):
    message: str  # a `Decision` in JSON, exactly as signed
    signature: str


def approvals_of(repository: Repository, ledger: Ledger, entry: Entry, commits: Iterable[str]) -> list[JudgedCommit]:
    """What the approvals of these commits were for, if between them they showed each of the report's findings."""
    filed = [document for commit in commits for document in documents(ledger, repository.id, KIND, commit)]
    if not filed or (report := load_report(ledger, entry)).verdict != "review":
        return []
    try:
        decisions = list(_checked(ledger, filed, _signers(repository, report)))
    except CannotMeasure:  # the base or its signers file is gone
        return []
    replaced = {earlier for signed in decisions for earlier in signed.decision.supersedes}
    standing = [signed for signed in decisions if signed.id not in replaced]
    rejected = {signed.decision.standard for signed in standing if signed.decision.choice == "reject"}
    approvals = [s for s in standing if s.decision.choice == "approve" and s.decision.standard not in rejected]
    for finding in report.findings:
        if unsettled([finding], (signed for signed in approvals if _showed_the_same_test(signed, finding))):
            return []
    return [signed.decision.standard for signed in approvals]


def _showed_the_same_test(signed: Signed, finding: Finding) -> bool:
    """The approval may be of an earlier commit, and the test may have been changed again since."""
    shown = (each.new_test.text if each.new_test else "" for each in signed.decision.findings)
    return not finding.new_test or finding.new_test.text in shown


def _signers(repository: Repository, report: Report) -> list[Signer] | None:
    """None where the report's contract names none."""
    contract = report.contract
    if not (contract and report.base and (name := contract.terms.people.signers)):
        return None
    if contract.external:
        return read_signers(Path(contract.source).parent / Path(name).expanduser())
    path = paths.join(contract.folder, name)
    return parse_signers(Tree(repository, report.base.commit).read(path, limits.SIGNERS) or b"", path)


def _checked(ledger: Ledger, filed: list[Document], signers: list[Signer] | None) -> Iterator[Signed]:
    """Where the contract names no signers, a decision counts if it was signed here, under an outside contract."""
    for document in filed:
        try:
            stored = msgspec.json.decode(ledger.get(document.sha256), type=SignedDecision)
            decision = msgspec.json.decode(message := stored.message.encode(), type=Decision)
        except (msgspec.MsgspecError, UnicodeError, RecursionError):
            continue
        if signers is None:
            is_valid = not document.pulled
        else:
            is_valid = bool(signer_of(message, stored.signature, signers, NAMESPACE, ledger.home))
        if is_valid and decision.standard.commit == document.commit:
            yield Signed(sha256(message), "", decision)
