"""Find entries that were edited, removed or reordered, and stored runs and logs that were altered."""

import gzip
import hashlib
import zlib
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from truegreen.ledger.database import Entry, Ledger
from truegreen.ledger.reports import KIND, StoredReport
from truegreen.records.errors import CannotMeasure
from truegreen.records.findings import Finding, Verdict, verdict_of
from truegreen.rules.wording import some

_LIMITS = (
    "A hash chain has no secret. Whoever can write the ledger can rebuild the whole chain, cut off its end, or add a "
    "false record. An anchor kept elsewhere shows the first two; only signed evidence from CI rules out the third."
)
_NEXT_STEP = "Do not rely on this ledger. Move it aside, and verify again."


class Integrity(Struct, frozen=True, kw_only=True):
    """What `ledger check --json` prints."""

    schema: int = 1
    verdict: Verdict
    findings: tuple[Finding, ...]
    entries: int
    anchor: str  # the newest entry's digest, which stands for everything before it
    limits: str = _LIMITS


def check_integrity(ledger: Ledger, anchor: str | None = None) -> Integrity:
    with ledger.transaction():  # so that the entries and the note of the newest are of one moment
        entries = [Entry(*row) for row in ledger.query("SELECT * FROM entries ORDER BY number")]
        newest = ledger.newest()
    faults = [*_in_chain(entries, newest), *_in_contents(ledger, entries), *_in_logs(ledger)]
    if anchor is not None and anchor not in (entry.digest for entry in entries):
        faults.append(("ledger.rewritten", f"no entry has the digest {anchor}"))
    findings = tuple(_finding(rule, [told for r, told in faults if r == rule]) for rule in dict(faults))
    return Integrity(verdict=verdict_of(findings), findings=findings, entries=len(entries), anchor=newest[1])


def _in_chain(entries: list[Entry], newest: tuple[int, str]) -> Iterator[tuple[str, str]]:
    number, previous = 0, ""
    places = {entry.digest: entry.number for entry in entries}
    for entry in entries:
        moved = entry.previous != previous and (not entry.previous or entry.previous in places)
        if entry.number != number + 1:
            yield "ledger.removed", _span(number + 1, entry.number - 1)
        elif moved:
            yield "ledger.reordered", f"record {entry.number}"
        elif entry.previous != previous:
            yield "ledger.edited", f"record {number} or {entry.number}"
        if not moved and entry.digest != entry.expected_digest():
            yield "ledger.edited", f"record {entry.number}"
        number, previous = entry.number, entry.digest
    if newest[0] > number:
        yield "ledger.removed", _span(number + 1, newest[0])
    elif newest != (number, previous):
        yield "ledger.edited", f"record {number}"


def _in_contents(ledger: Ledger, entries: list[Entry]) -> Iterator[tuple[str, str]]:
    sound: set[str] = set()

    def is_sound(key: str) -> bool:
        try:
            if key not in sound:
                ledger.get(key)
        except CannotMeasure as error:
            if error.rule != "ledger.damaged":  # a disk that does not answer has altered nothing
                raise
            return False
        sound.add(key)
        return True

    for entry in entries:
        if not is_sound(entry.body) or not all(map(is_sound, _runs_of(ledger, entry))):
            yield "ledger.edited", f"the content of record {entry.number}"
    if not all(is_sound(key) for (key,) in ledger.query("SELECT run FROM memory")):
        yield "ledger.edited", "a remembered run"


def _runs_of(ledger: Ledger, entry: Entry) -> list[str]:
    try:
        stored = msgspec.json.decode(ledger.get(entry.body), type=StoredReport) if entry.kind == KIND else None
    except msgspec.MsgspecError:
        return ["unreadable"]
    return [use.run for use in stored.runs] if stored else []


def _in_logs(ledger: Ledger) -> Iterator[tuple[str, str]]:
    """A log that is gone was pruned, which is no fault."""
    for file in sorted(ledger.home.glob("logs/*.gz")):
        try:
            with gzip.open(file) as log:
                found = hashlib.file_digest(log, "sha256").hexdigest()
        except (gzip.BadGzipFile, EOFError, zlib.error):
            found = ""
        if found != file.stem:
            yield "ledger.edited", f"the log {file.stem[:12]}"


def _span(first: int, last: int) -> str:
    return f"record {first}" if first == last else f"records {first} to {last}"


def _finding(rule: str, where: list[str]) -> Finding:
    return Finding(
        rule=rule,
        severity="blocking",
        summary=f"Part of the ledger was {rule.removeprefix('ledger.')}",
        expected="every record as it was written, and in that order",
        observed=some(where, most=10),
        next_step=_NEXT_STEP,
    )
