"""What is stored, and perhaps signed, when a person accepts a finding or takes that back."""

from typing import Literal

from msgspec import Struct

from truegreen.records.findings import AcceptedBy

CHOICE_KIND = "acceptance"  # of ledger entries and of signed documents

ANY_KIND: tuple[AcceptedBy, ...] = ("terminal", "forge", "signature")
FOR_CI: tuple[AcceptedBy, ...] = ("forge", "signature")
FOR_A_GATE: tuple[AcceptedBy, ...] = ("signature",)


class FindingChoice(Struct, frozen=True, kw_only=True):
    schema: int = 1
    choice: Literal["accept", "withdraw"]
    finding: str  # its id at the time
    rule: str
    summary: str
    parts: tuple[str, ...]
    ends: tuple[str, ...] = ()  # for a withdrawal, the `source` of each acceptance that the person saw
    who: str = ""  # the login on that machine, which nothing vouches for
    reason: str = ""
    created: str = ""
    nonce: str = ""  # tells an acceptance from an equal one that was withdrawn in the same second
