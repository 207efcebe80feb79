"""What signed evidence says, and what checking or comparing it shows."""

from typing import Literal

from msgspec import Struct

from truegreen.records.facts import Base, Report, Subject
from truegreen.records.findings import Finding, Verdict

# Who could use the signing key, as seen when it signed. `ci`: it came on standard input in a CI job whose runs
# were all contained.
Custody = Literal["same_user", "passphrase", "ci"]


class SigningKey(Struct, frozen=True):
    public_key: str  # "ssh-ed25519 AAAA..."
    custody: Custody


class Evidence(Struct, frozen=True):
    """The predicate of the in-toto Statement."""

    key: SigningKey
    report: Report


class Voucher(Struct, frozen=True, kw_only=True):
    """Who vouches for a piece of evidence whose signature is good."""

    fingerprint: str
    principal: str | None  # None when no signers file was asked
    custody: Custody
    independent: bool = False  # the signers file, too, says that this is a CI key

    def __str__(self) -> str:
        return self.principal or f"unchecked key {self.fingerprint}"


class Check(Struct, frozen=True, kw_only=True):
    """What `evidence check --json` prints."""

    schema: int = 1
    verdict: Verdict
    findings: tuple[Finding, ...]
    accepted: bool = False  # the evidence is authentic and about what was asked, so the verdict is its own
    signed_verdict: Verdict | None = None  # of accepted evidence; `verdict` is never more lenient
    found_today: tuple[Finding, ...] = ()  # those of `findings` that the signer's version of the rules did not give
    signer: Voucher | None = None
    subject: Subject | None = None
    base: Base | None = None


class Difference(Struct, frozen=True):
    """None is "absent on that side"."""

    name: str
    first: str | None
    second: str | None
    run: str = ""  # for a test: the crossed run in which its outcomes differ


class Comparison(Struct, frozen=True, kw_only=True):
    schema: int = 1
    verdicts: tuple[Verdict, Verdict]
    standard: tuple[Difference, ...]  # what was judged, and by what
    findings: tuple[Difference, ...]
    tests: tuple[Difference, ...]
    same_tests: int  # outcomes that agree, over all crossed runs
    environment: tuple[Difference, ...]


class Replay(Struct, frozen=True, kw_only=True):
    """What `evidence replay --json` prints."""

    schema: int = 1
    verdict: Verdict
    findings: tuple[Finding, ...]
    signer: Voucher | None = None
    comparison: Comparison | None = None  # first the evidence, second the replay
    report: Report | None = None
