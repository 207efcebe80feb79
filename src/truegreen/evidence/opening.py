"""Open a piece of evidence. Whatever comes out has a good signature, and a verdict that its facts bear out."""

import base64
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from truegreen.evidence.consistency import contradictions
from truegreen.evidence.records import Evidence, SigningKey, Voucher
from truegreen.evidence.statements import EVIDENCE_TYPE, Envelope, InTotoStatement, parse_envelope, subject_of
from truegreen.files import bounded
from truegreen.ledger.signers import Signer, fingerprint
from truegreen.records import limits
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report
from truegreen.records.findings import Finding

DOCUMENT_KIND = "evidence"
NAMESPACE = "truegreen-evidence"
_CI_NAMESPACE = "truegreen-ci"  # naming it is how a signers file says that a key is held by CI alone

_FRESH_COPY = "Get the file again from whoever made it, or run `truegreen verify` yourself."


class Refused(Exception):
    """The evidence is shown to be no good, which is `fail`."""

    def __init__(self, rule: str, summary: str, expected: str, observed: str, next_step: str = _FRESH_COPY) -> None:
        super().__init__(f"{summary}: {observed}")
        self.finding = Finding(
            rule=rule, severity="blocking", summary=summary, expected=expected, observed=observed, next_step=next_step
        )


@dataclass(frozen=True)
class Opened:
    report: Report
    voucher: Voucher


def read_limited(name: str, limit: limits.Limit, what: str) -> bytes:
    """`-` is standard input."""
    try:
        if name == "-":
            return bounded.read_stream(sys.stdin.buffer, limit, "Standard input")
        return bounded.read_file(name, limit)
    except OSError as error:
        raise CannotMeasure(
            "call.file", f"{what} {name} cannot be read: {error.strerror}.", "Check its path."
        ) from error


def read_evidence(name: str) -> bytes:
    return read_limited(name, limits.EVIDENCE, "The evidence")


def open_evidence(data: bytes, signers: Sequence[Signer] | None) -> Opened:
    """With None for `signers`, the key inside the evidence is used, which shows only that it is whole."""
    try:
        envelope = parse_envelope(data)
        payload = envelope.unverified_payload()
    except ValueError as error:
        raise _altered(f"it is not a DSSE envelope around an in-toto Statement ({error})") from error
    signer = None if signers is None else _signer_of(envelope, signers)
    statement, evidence = _parsed(payload)
    key = _wire_form(evidence.key)
    if not envelope.is_signed_by(key) or (signer and signer.key != key):
        raise _altered("it is not signed by the key that it names")
    found = contradictions(evidence.report)
    if found or statement.subject != subject_of(evidence.report):
        observed = found[0] if found else "its statement and its report are about different commits"
        raise Refused("evidence.inconsistent", "The evidence contradicts itself", "facts that bear it out", observed)
    custody = evidence.key.custody
    voucher = Voucher(
        fingerprint=fingerprint(key),
        principal=signer.principals if signer else None,
        custody=custody,
        independent=custody == "ci" and bool(signer and _CI_NAMESPACE in (signer.namespaces or ())),
    )
    return Opened(replace(evidence.report, vouched_by=str(voucher), record=None), voucher)


def _signer_of(envelope: Envelope, signers: Sequence[Signer]) -> Signer:
    if not (named := [signer for signer in signers if envelope.names(signer.key)]):
        keys = ", ".join(signature.keyid[:60] for signature in envelope.signatures[:3]) or "no key"
        raise _unknown(f"it names {keys}, and the signers file lists {'other keys only' if signers else 'no key'}")
    if not (signed := [signer for signer in named if envelope.is_signed_by(signer.key)]):
        raise _altered(f"the signature of {named[0].principals} does not match the content")
    for signer in signed:
        if not signer.refusal(NAMESPACE, time.time()):
            return signer
        if _CI_NAMESPACE in (signer.namespaces or ()) and not signer.refusal(_CI_NAMESPACE, time.time()):
            return signer
    raise _unknown(f"the key of {signed[0].principals} signed it, but {signed[0].refusal(NAMESPACE, time.time())}")


def _parsed(payload: bytes) -> tuple[InTotoStatement, Evidence]:
    try:
        statement = msgspec.json.decode(payload, type=InTotoStatement)
        if statement.predicate_type != EVIDENCE_TYPE:
            problem = f"The statement is of the type {statement.predicate_type[:100]}, which holds no facts to judge."
            raise CannotMeasure("evidence.other_predicate", problem, "Use evidence exported without --predicate.")
        return statement, msgspec.json.decode(statement.predicate, type=Evidence)
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        raise _altered(f"its content cannot be read by this version of truegreen ({error})") from error


def _wire_form(key: SigningKey) -> bytes:
    try:
        return base64.b64decode(key.public_key.partition(" ")[2])
    except ValueError:
        return b""


def _altered(observed: str) -> Refused:
    return Refused("evidence.altered", "The evidence is altered or damaged", "the bytes that were signed", observed)


def _unknown(observed: str) -> Refused:
    next_step = "If you trust that key to vouch for test runs, list it in the signers file."
    return Refused("evidence.unknown_signer", "The signer is unknown", "an allowed signer", observed, next_step)
