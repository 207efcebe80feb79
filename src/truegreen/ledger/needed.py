"""Which commits in the object store something still needs, and why.

Most things need none. A report holds its own facts, so `show`, `log`, `export` and both checks read no snapshot.
Approvals and steps are about the user's own commits, and a bench keeps each trial's work in that trial's evidence.
What is left is in `Reason`, and in hooks' sessions. Naming one of the user's own commits does no harm.

This reads the ledger without `Ledger`, since pruning holds the lock that opening one waits for.
"""

import contextlib
import json
import re
import sqlite3
import zlib
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct

from truegreen.workspace.object_store import has_lost_its_repository

Reason = Literal["evidence", "finding", "newest", "build"]

EXPORT = "export"  # the kind of a record that says that evidence of a snapshot was signed

_OBJECT_ID = re.compile(r"\b(?:[0-9a-f]{40}|[0-9a-f]{64})\b")
_SIGNED_OR_STEPS = (EXPORT, "document", "pulled", "step-start", "step-run", "step-review")


class Needs(NamedTuple):
    commits: dict[str, Reason]
    perhaps_exported: set[str]  # snapshots judged by version 1 of the rules, in whose time no export was recorded


class _Fix(Struct, frozen=True):
    record: int


class _Holds(Struct, frozen=True):
    """What a report says of the findings that hold the default base back: its own, and earlier ones by number."""

    hold: dict[str, Any] | None = None
    still_open: tuple[int, ...] = ()
    fixes: tuple[_Fix, ...] = ()
    replaced: tuple[int, ...] = ()


class _Summary(Struct, frozen=True):
    verdict: str
    base: str | None = None
    snapshot: bool = False
    session: bool = False
    holds: _Holds | None = None


class _Report(NamedTuple):
    number: int
    repository: str
    commit: str
    body: str
    summary: _Summary


def needs_of_the_ledger(home: Path, stored: Container[str]) -> Needs | None:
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
    """Its base, its pinned red tests, the working tree as it last saw it, and whatever else its state names."""
    return _ids_in(folder / "session.json") | named_by_unfinished_checks(folder)


def named_by_unfinished_checks(folder: Path) -> set[str]:
    orders = (order for order in folder.glob("*.order") if not order.with_suffix(".outcome").exists())
    return {name for order in orders for name in _ids_in(order)}


def _ids_in(file: Path) -> set[str]:
    try:
        return set(_OBJECT_ID.findall(file.read_text(encoding="utf-8", errors="replace")))
    except FileNotFoundError:
        return set()


def _needs(ledger: sqlite3.Connection, home: Path, stored: Container[str]) -> Needs:
    def commits_of(*kinds: str) -> set[str]:
        statement = f"SELECT commit_id FROM entries WHERE kind IN ({', '.join('?' * len(kinds))})"
        return {commit for (commit,) in ledger.execute(statement, kinds)}

    decode = msgspec.json.Decoder(_Summary).decode
    statement = "SELECT number, repository, commit_id, body, summary FROM entries WHERE kind = 'report' ORDER BY number"
    reports = [_Report._make([*row, decode(summary)]) for *row, summary in ledger.execute(statement)]
    gone = {where for where in {report.repository for report in reports} if has_lost_its_repository(home, where)}
    current = [report for report in reports if report.repository not in gone]
    signed = commits_of(*_SIGNED_OR_STEPS)
    by_reason: dict[Reason, list[_Report]] = {
        "evidence": [report for report in reports if report.commit in signed and not report.summary.session],
        "finding": _open_findings(current),
        "newest": list({report.repository: report for report in current}.values()),
    }
    commits: dict[str, Reason] = dict.fromkeys(signed, "evidence")
    for reason, chosen in by_reason.items():
        for commit in (name for report in chosen for name in (report.commit, report.summary.base) if name):
            commits.setdefault(commit, reason)
    for commit in _unpublished_builds(ledger):
        commits.setdefault(commit, "build")
    exportable = (each for each in reports if each.summary.snapshot and not each.summary.session)
    undecided = (each for each in exportable if each.commit in stored and each.commit not in commits)
    return Needs(
        commits, {each.commit for each in undecided if _body(ledger, each.body)["report"]["rules_version"] < 2}
    )


def _open_findings(oldest_first: list[_Report]) -> list[_Report]:
    """Those that hold a base back, and for each base the last report that measured anything, if it did not pass.

    A pass on the base itself also ends a finding about a snapshot, since the uncommitted work was thrown away. A
    session's other findings are left out, since the session names what they are about for as long as it lives.
    """
    last: dict[tuple[str, str | None], _Report] = {}
    holding: dict[str, set[int]] = {}
    closed: set[int] = set()
    for report in oldest_first:
        if holds := report.summary.holds:
            holding[report.repository] = {*holds.still_open, *([report.number] if holds.hold else [])}
            closed.update(holds.replaced, (fix.record for fix in holds.fixes))
        if report.summary.session or report.summary.verdict == "error":
            continue
        last[report.repository, report.summary.base] = report
        earlier = last.get((report.repository, report.commit))
        if report.summary.verdict == "pass" and earlier and earlier.summary.snapshot:
            del last[report.repository, report.commit]
    unfixed = {report.number for report in last.values() if report.summary.verdict != "pass"} - closed
    unfixed.update(*holding.values())
    return [report for report in oldest_first if report.number in unfixed]


def _unpublished_builds(ledger: sqlite3.Connection) -> Iterator[str]:
    """A build that could not make its branch has left the agent's work in our store alone."""
    for commit, body in ledger.execute("SELECT commit_id, body FROM entries WHERE kind = 'build'").fetchall():
        if not _body(ledger, body).get("branch"):
            yield commit


def _body(ledger: sqlite3.Connection, digest: str) -> Any:
    [(data,)] = ledger.execute("SELECT data FROM objects WHERE digest = ?", [digest])
    return json.loads(zlib.decompress(data))
