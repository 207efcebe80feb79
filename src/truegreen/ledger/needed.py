"""Which commits in the object store something still needs, and why.

Most things need none. A report holds its own facts, so `show`, `log`, `export` and both checks read no snapshot.
Approvals and steps are about the user's own commits, and a bench keeps each trial's work in that trial's evidence.
What is left is in `Reason`, and in hooks' sessions. Naming one of the user's own commits does no harm.

Version 1 of the rules dates from a truegreen that recorded no export of a snapshot. Exporting the working tree takes
its snapshot again, though, and git then renews the time of the commit's file. So such a snapshot counts as exported if
that time is later than its first record. The others can have been exported only by their id.

This reads the ledger without `Ledger`, since pruning holds the lock that opening one waits for.
"""

import contextlib
import json
import re
import sqlite3
import zlib
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct

from truegreen.ledger.stored_objects import StoredObjects
from truegreen.records.holds import HoldState
from truegreen.workspace.object_store import has_lost_its_repository

Reason = Literal["evidence", "finding", "newest", "build", "perhaps_exported"]

EXPORT = "export"  # the kind of a record that says that evidence of a snapshot was signed

_OBJECT_ID = re.compile(r"\b(?:[0-9a-f]{40}|[0-9a-f]{64})\b")
_SIGNED_OR_STEPS = (EXPORT, "document", "pulled", "step-start", "step-run", "step-review")


class Needs(NamedTuple):
    commits: dict[str, Reason]
    last_resort: set[str]  # snapshots that can have been exported only by their id


class _Summary(Struct, frozen=True):
    base: str | None = None
    snapshot: bool = False
    session: bool = False
    holds: HoldState | None = None


class _Report(NamedTuple):
    number: int
    repository: str
    commit: str
    created: str
    body: str
    summary: _Summary


def needs_of_the_ledger(home: Path, stored: StoredObjects) -> Needs | None:
    """None if the ledger cannot be read, so that nobody knows."""
    if not (file := home / "ledger.sqlite").exists():
        return Needs({}, set())
    try:
        with contextlib.closing(sqlite3.connect(file, timeout=1)) as ledger:
            ledger.execute("PRAGMA locking_mode = EXCLUSIVE")  # which needs no shared-memory file, and so no free space
            return _needs(ledger, home, stored)
    except (sqlite3.Error, msgspec.MsgspecError, ValueError, LookupError, TypeError, zlib.error):
        return None


def named_by_session(folder: Path) -> set[str]:
    """Its base, its pinned red tests, the working tree as it last saw it, and what its last check was about."""
    files = (folder / "session.json", *folder.glob("*.order"), *folder.glob("*.outcome"))
    return {name for file in files for name in _ids_in(file)}


def named_by_unfinished_checks(folder: Path) -> set[str]:
    orders = (order for order in folder.glob("*.order") if not order.with_suffix(".outcome").exists())
    return {name for order in orders for name in _ids_in(order)}


def _ids_in(file: Path) -> set[str]:
    try:
        return set(_OBJECT_ID.findall(file.read_text(encoding="utf-8", errors="replace")))
    except FileNotFoundError:
        return set()


def _needs(ledger: sqlite3.Connection, home: Path, stored: StoredObjects) -> Needs:
    def commits_of(*kinds: str) -> set[str]:
        statement = f"SELECT commit_id FROM entries WHERE kind IN ({', '.join('?' * len(kinds))})"
        return {commit for (commit,) in ledger.execute(statement, kinds)}

    decode = msgspec.json.Decoder(_Summary).decode
    columns = "number, repository, commit_id, created, body, summary"
    rows = ledger.execute(f"SELECT {columns} FROM entries WHERE kind = 'report' ORDER BY number")
    reports = [_Report._make([*row, decode(summary)]) for *row, summary in rows]
    gone = {where for where in {report.repository for report in reports} if has_lost_its_repository(home, where)}
    current = [report for report in reports if report.repository not in gone]
    signed = commits_of(*_SIGNED_OR_STEPS)
    first = {each.commit: each for each in reversed(reports) if each.summary.snapshot and not each.summary.session}
    present = (report for commit, report in first.items() if commit in stored)
    old = [report for report in present if _body(ledger, report.body)["report"]["rules_version"] < 2]
    by_reason: dict[Reason, list[_Report]] = {
        "evidence": [report for report in reports if report.commit in signed and not report.summary.session],
        "finding": _open_findings(current),
        "newest": list({report.repository: report for report in current}.values()),
        "perhaps_exported": [
            report for report in old if stored.used(report.commit) > datetime.fromisoformat(report.created).timestamp()
        ],
    }
    commits: dict[str, Reason] = dict.fromkeys(signed, "evidence")
    for reason, chosen in by_reason.items():
        for commit in (name for report in chosen for name in (report.commit, report.summary.base) if name):
            commits.setdefault(commit, reason)
    for commit in _unpublished_builds(ledger):
        commits.setdefault(commit, "build")
    return Needs(commits, {report.commit for report in old} - commits.keys())


def _open_findings(oldest_first: list[_Report]) -> list[_Report]:
    """The reports that hold a base back. A hold works without its snapshot, but a person needs the diff to decide."""
    holding = {
        report.repository: {*holds.still_open, *([report.number] if holds.hold else [])}
        for report in oldest_first
        if (holds := report.summary.holds)
    }
    return [report for report in oldest_first if report.number in holding.get(report.repository, ())]


def _unpublished_builds(ledger: sqlite3.Connection) -> Iterator[str]:
    """A build that could not make its branch has left the agent's work in our store alone."""
    for commit, body in ledger.execute("SELECT commit_id, body FROM entries WHERE kind = 'build'").fetchall():
        if not _body(ledger, body).get("branch"):
            yield commit


def _body(ledger: sqlite3.Connection, digest: str) -> Any:
    [(data,)] = ledger.execute("SELECT data FROM objects WHERE digest = ?", [digest])
    return json.loads(zlib.decompress(data))
