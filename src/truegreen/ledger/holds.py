"""The holds of one repository. Reading them takes the same time however long the ledger is."""

from typing import NamedTuple

import msgspec

from truegreen.ledger.database import Entry, Ledger
from truegreen.ledger.reports import KIND, details_of
from truegreen.records.codec import encode
from truegreen.records.holds import Fix, Hold, Release

_RELEASE = "release"
_RECENT = 200  # a fixed finding is watched for its return during this many reports


class Held(NamedTuple):
    entry: Entry  # of the report that made the findings
    hold: Hold
    fixes: tuple[Fix, ...]  # none while it is open

    @property
    def record(self) -> int:
        return self.entry.number


def load_holds(ledger: Ledger, repository: str) -> list[Held]:
    """Those that are open, and those that were fixed lately. Oldest first."""
    recent = ledger.entries(KIND, repository, limit=_RECENT)
    if len(recent) == _RECENT and not any(details_of(entry).holds for entry in recent):
        recent = _newest_with_holds(ledger, repository)
    if not (states := [(entry, state) for entry in recent if (state := details_of(entry).holds)]):
        return []
    newest, state = states[0]
    fixes: dict[int, list[Fix]] = {}
    for fix in (fix for _, each in states for fix in each.fixes):
        fixes.setdefault(fix.record, []).append(fix)
    found, replaced = [], {number for _, each in states for number in each.replaced}
    for number in sorted({newest.number, *state.still_open, *fixes} - replaced):
        for entry in ledger.entries(KIND, repository, number=number):
            if (its := details_of(entry).holds) and its.hold:
                found.append(Held(entry, its.hold, tuple(fixes.get(number, ()))))
    return found


def _newest_with_holds(ledger: Ledger, repository: str) -> list[Entry]:
    """An earlier version of truegreen records reports without them. One search is enough: the next report has them."""
    statement = (
        "SELECT number FROM entries WHERE repository = ? AND kind = ? AND instr(summary, ?) ORDER BY number DESC"
    )
    rows = ledger.query(f"{statement} LIMIT 1", [repository, KIND, '"holds":{'])
    return ledger.entries(KIND, repository, number=rows[0][0]) if rows else []


def save_release(ledger: Ledger, repository: str, commit: str, release: Release) -> None:
    ledger.append(_RELEASE, repository, commit, "", summary=b"{}", body=encode(release))


def load_releases(ledger: Ledger, repository: str) -> list[Release]:
    entries = ledger.entries(_RELEASE, repository, limit=_RECENT)
    return [msgspec.json.decode(ledger.get(entry.body), type=Release) for entry in entries]
