"""Let go of the open findings that hold the default base back, without approving any step.

This is for what nobody can approve: uncommitted work, a failure that the person meant, or a project with no signers.
"""

from pathlib import Path

from msgspec.structs import replace

from truegreen.ledger.holds import Held, save_release
from truegreen.records.codec import encode
from truegreen.records.errors import CannotMeasure
from truegreen.records.holds import Release
from truegreen.verifier.bases import Bases
from truegreen.workflow.case import Case
from truegreen.workflow.deciding import check_reason
from truegreen.workflow.signatures import signature_of


def open_holds(case: Case) -> list[Held]:
    return Bases(case.context.repository, case.ledger, case.subject).open_on_this_work()


def release(case: Case, holds: list[Held], reason: str, key: Path | None, *, terminal: bool) -> Release:
    """With no key, the caller has had it confirmed at a terminal. A key must be one that the contract lists."""
    check_reason(reason)
    released = Release(holds=tuple(held.hold for held in holds), reason=reason)
    if key:
        if not case.signers:
            problem = "The contract names nobody who may sign."
            raise CannotMeasure("approval.no_signers", problem, "Run this in a terminal, without --key.")
        released = replace(released, signer=signature_of(case, encode(released), key, terminal=terminal)[1])
    save_release(case.ledger, case.context.repository.id, case.subject.commit, released)
    return released
