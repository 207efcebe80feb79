"""The in-toto Statements that we sign, and the DSSE envelopes around them."""

import base64
from collections.abc import Callable
from typing import Any, Literal

import msgspec
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import load_ssh_private_key
from msgspec import Struct, field

from truegreen.evidence.records import Evidence
from truegreen.ledger.signers import fingerprint
from truegreen.records.acceptances import FOR_CI
from truegreen.records.codec import encode
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report
from truegreen.records.text import decode
from truegreen.rules.acceptance import counting_only

KEY_TYPE = "ssh-ed25519"
_WIRE_PREFIX = b"\0\0\0\x0bssh-ed25519\0\0\0\x20"
_MAKE_ONE = "Make one with `ssh-keygen -t ed25519 -f KEY`, and give the private half."
EVIDENCE_TYPE = "urn:truegreen:evidence:v1"
_TEST_RESULT_TYPE = "https://in-toto.io/attestation/test-result/v0.1"
_RESULTS = {"pass": "PASSED", "review": "WARNED", "fail": "FAILED"}


class Signature(Struct, frozen=True):
    keyid: str  # the key's SSH fingerprint
    sig: str


class Envelope(Struct, frozen=True, rename="camel"):
    payload_type: Literal["application/vnd.in-toto+json"]
    payload: str
    signatures: tuple[Signature, ...]

    def unverified_payload(self) -> bytes:
        return _from_base64(self.payload)

    def names(self, key: bytes) -> list[Signature]:
        return [signature for signature in self.signatures if signature.keyid == fingerprint(key)]

    def is_signed_by(self, key: bytes) -> bool:
        """`key` is in SSH's wire format."""
        for signature in self.names(key):
            try:
                public = Ed25519PublicKey.from_public_bytes(key.removeprefix(_WIRE_PREFIX))
                public.verify(_from_base64(signature.sig), _signed_bytes(self.payload_type, self.unverified_payload()))
            except (InvalidSignature, ValueError):
                continue
            return True
        return False


def seal(payload: bytes, key: Ed25519PrivateKey) -> bytes:
    kind: Literal["application/vnd.in-toto+json"] = "application/vnd.in-toto+json"
    signature = Signature(fingerprint(public_half(key)), to_base64(key.sign(_signed_bytes(kind, payload))))
    return encode(Envelope(kind, to_base64(payload), (signature,)))


def parse_envelope(data: bytes) -> Envelope:
    """Raises ValueError. A shell on Windows may have saved it with a byte-order mark, which is not signed."""
    try:
        return msgspec.json.decode(data if data.startswith(b"{") else decode(data), type=Envelope)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise ValueError(str(error)) from error


def public_half(key: Ed25519PrivateKey) -> bytes:
    return _WIRE_PREFIX + key.public_key().public_bytes_raw()


def load_key(data: bytes, source: str, ask_passphrase: Callable[[], str]) -> tuple[Ed25519PrivateKey, bool]:
    """The key, and whether it needed a passphrase."""
    passphrase = None
    try:
        try:
            key = load_ssh_private_key(data, None)
        except (TypeError, ValueError) as error:  # which of the two depends on the library's version
            if "password" not in str(error).lower():
                raise
            key = load_ssh_private_key(data, passphrase := ask_passphrase().encode())
    except (TypeError, ValueError, UnsupportedAlgorithm) as error:
        if passphrase is not None:
            raise CannotMeasure("key.passphrase", f"That passphrase does not open {source}.", "Try again.") from error
        raise CannotMeasure("key.invalid", f"{source} is not a private key in OpenSSH format.", _MAKE_ONE) from error
    if not isinstance(key, Ed25519PrivateKey):
        raise CannotMeasure("key.invalid", f"{source} is not an Ed25519 key.", _MAKE_ONE)
    return key, passphrase is not None


def to_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _from_base64(text: str) -> bytes:
    """Either alphabet, as DSSE demands. Decoders overlook stray bits and characters, so it must encode back."""
    data = base64.urlsafe_b64decode(text)
    if text != to_base64(data) and text != base64.urlsafe_b64encode(data).decode():
        raise ValueError("it is not canonical base64")
    return data


def _signed_bytes(payload_type: str, payload: bytes) -> bytes:
    return b"DSSEv1 %d %b %d %b" % (len(payload_type), payload_type.encode(), len(payload), payload)


class Resource(Struct, frozen=True):
    name: str
    digest: dict[str, str]


class InTotoStatement(Struct, frozen=True, kw_only=True, rename="camel"):
    type: Literal["https://in-toto.io/Statement/v1"] = field(name="_type")
    subject: tuple[Resource, ...]
    predicate_type: str
    predicate: msgspec.Raw


def subject_of(report: Report) -> tuple[Resource, ...]:
    assert report.subject
    name = "snapshot" if report.subject.snapshot else "commit"
    return (Resource(name, {"gitCommit": report.subject.commit, "gitTree": report.subject.tree}),)


def evidence_statement(evidence: Evidence) -> bytes:
    return _statement(evidence.report, EVIDENCE_TYPE, evidence)


def result_statement(report: Report) -> bytes:
    """That predicate has no word for "skipped", so a skipped test is in none of its lists."""
    report = counting_only(report, FOR_CI)
    if report.verdict not in _RESULTS:
        problem = "The verdict is error, and in-toto's test result has no word for that."
        raise CannotMeasure("evidence.inconclusive", problem, "Export it without --predicate.")
    head_runs = [run for suite in report.suites if (run := report.run(suite.name, "claim"))]
    tests = [test for run in head_runs for test in run.tests]
    doubted = {
        name
        for finding in report.findings
        if finding.severity == "review" and finding.is_open
        for name in finding.tests
    }
    predicate = {
        "result": _RESULTS[report.verdict],
        "configuration": _configuration(report),
        "passedTests": [test.id for test in tests if test.green and test.id not in doubted],
        "warnedTests": sorted(doubted - {test.id for test in tests if test.red}),
        "failedTests": [test.id for test in tests if test.red],
    }
    return _statement(report, _TEST_RESULT_TYPE, predicate)


def _configuration(report: Report) -> list[Resource]:
    """What decided how to test: the base, or the commit itself where it has none, and the contract."""
    base = Resource("base", {"gitCommit": report.base.commit}) if report.base else subject_of(report)[0]
    return [base, *([Resource("contract", {"sha256": report.contract.sha256})] if report.contract else [])]


def _statement(report: Report, predicate_type: str, predicate: Any) -> bytes:
    statement = InTotoStatement(
        type="https://in-toto.io/Statement/v1",
        subject=subject_of(report),
        predicate_type=predicate_type,
        predicate=msgspec.Raw(encode(predicate)),
    )
    return encode(statement)
