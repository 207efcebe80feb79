"""Decisions as signed documents. Each is checked whenever it is read, wherever it came from."""

import base64
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from truegreen.files import bounded
from truegreen.ledger.documents import documents, save_document
from truegreen.ledger.signers import Signer, signer_of
from truegreen.records import limits
from truegreen.records.codec import encode, sha256
from truegreen.records.errors import CannotMeasure
from truegreen.records.steps import Decision, Signed
from truegreen.verifier.approvals import KIND as KIND
from truegreen.verifier.approvals import NAMESPACE, SignedDecision, signature_by
from truegreen.workflow.context import Candidate


def sign(candidate: Candidate, decision: Decision, key: Path, *, terminal: bool) -> Signed:
    message = encode(decision)
    signature, signer = signature_of(candidate, message, key, terminal=terminal)
    document = SignedDecision(message.decode(), signature)
    save_document(candidate.ledger, candidate.context.repository.id, KIND, candidate.subject.commit, encode(document))
    return Signed(sha256(message), signer, decision)


def signature_of(candidate: Candidate, message: bytes, key: Path, *, terminal: bool) -> tuple[str, str]:
    """The signature and its signer. Any key that the contract does not list is refused."""
    listed_in, home = candidate.contract.people.signers, candidate.ledger.home
    return signature_by(key, message, candidate.signers, listed_in, home, terminal=terminal)


def signed_decisions(candidate: Candidate) -> Iterator[Signed]:
    """Anyone who can push could have written a document, so one that does not check out is passed over."""
    for filed in reversed(documents(candidate.ledger, candidate.context.repository.id, KIND, candidate.subject.commit)):
        try:
            signed = _checked(candidate, msgspec.json.decode(candidate.ledger.get(filed.sha256), type=SignedDecision))
        except (msgspec.MsgspecError, UnicodeError, RecursionError):
            continue
        if signed:
            yield signed


def _checked(candidate: Candidate, document: SignedDecision) -> Signed | None:
    message = document.message.encode()
    decision = msgspec.json.decode(message, type=Decision)
    if decision.standard != candidate.judged:
        return None
    signer = signer_of(message, document.signature, candidate.signers, NAMESPACE, candidate.ledger.home)
    # The id leaves the signature out: a replaced decision must not return with its signature wrapped anew.
    return Signed(sha256(message), signer.principals, decision) if signer else None


def usual_key(candidate: Candidate) -> Path:
    """The user's own key that the contract lists. Given only a public key, ssh-keygen asks the agent."""
    listed = {base64.b64encode(signer.key) for signer in candidate.signers}
    for public in sorted(Path("~/.ssh").expanduser().glob("*.pub")):
        if public.is_file() and listed.intersection(public.read_bytes().split()):
            return private if (private := public.with_suffix("")).exists() else public
    raise CannotMeasure("approval.key", "No key in ~/.ssh is among the contract's signers.", "Name one with --key.")


def is_unlisted(key: Path, signers: Sequence[Signer]) -> bool:
    """Only for a warning, so it asks for no passphrase, and is False where the key's file does not tell."""
    allowed = [signer.key for signer in signers if not signer.refusal(NAMESPACE, time.time())]
    blob = _with_the_public_key(key) or _with_the_public_key(Path(f"{key}.pub"))
    return not allowed or (bool(blob) and not any(public in blob for public in allowed))


def _with_the_public_key(file: Path) -> bytes:
    """An OpenSSH private key holds its public key in the clear, also under a passphrase."""
    try:
        text = bounded.read_file(file, limits.KEY).strip()
        if text.startswith(b"-----BEGIN OPENSSH"):
            return base64.b64decode(b"".join(text.splitlines()[1:-1]))
        return b"" if text.startswith(b"-----") else base64.b64decode(text.split()[1])
    except (OSError, ValueError, IndexError, limits.TooLarge):
        return b""
