"""Which commits in the object store something still needs, and the parts in which the rest can be removed.

Most things need none. A report holds its own facts, so `show`, `log`, `export` and both checks read no snapshot.
Approvals and steps are about the user's own commits, and a bench keeps each trial's work in that trial's evidence. What
is left is in `Reason`, and in hooks' sessions. Naming one of the user's own commits does no harm.

Version 1 of the rules dates from a truegreen that recorded no export of a snapshot. Exporting the working tree takes
its snapshot again, though, and git then renews the time of the commit's file. So such a snapshot counts as exported if
that time is later than its first record. The others can have been exported only by their id.

This reads the ledger without `Ledger`, since pruning holds the lock that opening one waits for.
"""

import contextlib
import json
import os
import re
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct

from truegreen.git.object_store import COPIES, OBJECTS, has_lost_its_repository, ids_in_pack, links_of, loose_objects
from truegreen.records.holds import HoldState

Reason = Literal["evidence", "finding", "newest", "build", "perhaps_exported"]
EXPORT = "export"  # the kind of a record that says that evidence of a snapshot was signed
_OBJECT_ID = re.compile(r"\b(?:[0-9a-f]{40}|[0-9a-f]{64})\b")
_SIGNED_OR_STEPS = (EXPORT, "document", "pulled", "step-start", "step-run", "step-review")


class Part(NamedTuple):
    name: str  # the id of the object that it starts from
    files: list[str]  # in an order in which a commit goes before what it refers to
    size: int
    used: float  # when git last wrote or reused that object


class _Unit(NamedTuple):
    """What can only be removed as a whole: a loose object with its copy, or a pack."""

    files: list[str]
    size: int
    used: float


class StoredObjects:
    """The object store, divided into parts that can be removed one after another.

    Snapshots share most of their objects. So commits are put in the order in which they are to last, and each takes
    the objects that it reaches and that no earlier one has taken. With three snapshots, newest first:

        commit    reaches          takes
        C         a.py@2  data@2   C  a.py@2  data@2
        B         a.py@1  data@2   B  a.py@1
        A         a.py@1  data@1   A  data@1

    Removing parts from the bottom never takes anything from a commit above. An object that no commit reaches is a
    part of its own. The walk stays among our own objects: what lies in the user's repository never refers to one of
    ours. All repositories' stores are walked as one, since a snapshot refers to the snapshots of its submodules.
    """

    def __init__(self, home: Path) -> None:
        self._loose: dict[str, _Unit] = {}
        self._packs: dict[str, _Unit] = {}
        self._packed: dict[str, list[str]] = {}  # for each id, the packs that hold it
        self.fetched: set[str] = set()  # packs that a partial clone can fetch again, and that hold no snapshot
        # A copy is listed first so that it is removed first. Otherwise the object could be restored from it.
        for store in (folder for top in (COPIES, OBJECTS) for folder in home.glob(f"{top}/*")):
            for object_id, file in loose_objects(store):
                self._add(self._loose, object_id, [file])
            for part in sorted(store.glob("pack/pack-*")):  # its index first, by which git finds it
                self._add(self._packs, pack := str(part.with_suffix("")), [str(part)])
                if part.suffix == ".promisor":
                    self.fetched.add(pack)
                for object_id in ids_in_pack(str(part)) if part.suffix == ".idx" else ():
                    self._packed.setdefault(object_id, []).append(pack)

    def __bool__(self) -> bool:
        return bool(self._loose or self._packs)

    def __contains__(self, object_id: object) -> bool:
        return object_id in self._loose

    def used(self, object_id: str) -> float:
        return self._loose[object_id].used

    def newest_first(self) -> list[str]:
        units = {**self._loose, **self._packs}
        return sorted(units, key=lambda name: -units[name].used)

    def used_since(self, moment: float) -> list[str]:
        return [name for name, unit in {**self._loose, **self._packs}.items() if unit.used > moment]

    def parts(self, longest_lasting_first: Iterable[str]) -> list[Part]:
        taken: set[str] = set()
        found = []
        for name in longest_lasting_first:
            if units := self._take(name, taken):
                files = [file for unit in units for file in unit.files]
                found.append(Part(name, files, sum(unit.size for unit in units), units[0].used))
        return found

    def _take(self, start: str, taken: set[str]) -> list[_Unit]:
        units, pending = [], [(start, False)]
        while pending:
            name, is_file = pending.pop()
            if name in taken:
                continue
            taken.add(name)
            pending += [(pack, True) for pack in self._packed.get(name, ())]
            if unit := self._loose.get(name) or self._packs.get(name):
                units.append(unit)
                if name in self._loose and not is_file:  # one of its files may be damaged, so each is read
                    pending += [(link.object_id, link.is_file) for file in unit.files for link in links_of(file, name)]
        return units

    @staticmethod
    def _add(units: dict[str, _Unit], name: str, files: list[str]) -> None:
        for file in files:
            with contextlib.suppress(FileNotFoundError):
                status, known = os.lstat(file), units.get(name, _Unit([], 0, 0))
                units[name] = _Unit([*known.files, file], known.size + status.st_size, max(known.used, status.st_mtime))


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
    requests = (file for file in folder.glob("*.order") if not file.with_suffix(".outcome").exists())
    return {name for file in requests for name in _ids_in(file)}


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
