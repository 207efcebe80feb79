"""What approving a step and accepting a finding have in common: who may sign, and the signed document."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from truegreen.engine.contracts import is_in_the_repository
from truegreen.git.repository import Repository
from truegreen.git.trees import Tree
from truegreen.ledger.signers import Signer, fingerprint, key_in, parse_signers, read_signers, sign, signer_of
from truegreen.records import limits, paths
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report

NAMESPACE = "truegreen-decision"
KIND = "decision"
LONGEST_REASON = 2000


class SignedDecision(Struct, frozen=True):
    message: str  # a `Decision` or a `FindingChoice` in JSON, exactly as signed
    signature: str


def signers_for(repository: Repository, report: Report) -> list[Signer] | None:
    """None where the report's contract names none. A file that the work could have edited lists nobody."""
    contract = report.contract
    if not (contract and (name := contract.terms.people.signers)):
        return None
    if contract.external:
        file = Path(contract.source).parent / Path(name).expanduser()
        return [] if is_in_the_repository(repository, file) else read_signers(file)
    path = paths.join(contract.folder, name)
    data = Tree(repository, report.base.commit).read(path, limits.SIGNERS) if report.base else None
    return parse_signers(data or b"", path)


def signature_by(
    key: Path, message: bytes, signers: Sequence[Signer], listed_in: str, home: Path, *, terminal: bool
) -> tuple[str, str]:
    """The signature and its signer. Any key that the signers file does not list is refused."""
    signature = sign(message, key, NAMESPACE, terminal=terminal)
    if (signer := signer_of(message, signature, signers, NAMESPACE, home)) is None:
        raise CannotMeasure(
            "approval.not_a_signer",
            f"The key {fingerprint(key_in(signature))} may not sign in the namespace {NAMESPACE} "
            f"by {listed_in}, as the contract has it. Nothing was recorded.",
            "Use a key that is listed there and has not expired.",
        )
    return signature, signer.principals


def check_reason(reason: str) -> None:
    if len(reason) > LONGEST_REASON:
        raise CannotMeasure("call.reason", f"The reason is over {LONGEST_REASON} characters.", "Shorten it.")
