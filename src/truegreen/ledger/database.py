"""The ledger's SQLite file. An entry is there whole or not at all, and each names the digest of the one before."""

import sqlite3
import threading
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from msgspec import Struct

from truegreen.files import locks
from truegreen.files.state_folder import private_folder
from truegreen.ledger.pruning import IN_USE, prune_when_due, size_limit
from truegreen.records.codec import digest, sha256
from truegreen.records.errors import CannotMeasure

_BUSY_SECONDS = 60

# One list of statements for each version of the schema, applied in order. A released one never changes.
_MIGRATIONS = (
    (
        """CREATE TABLE entries (
            number INTEGER PRIMARY KEY, kind TEXT NOT NULL, repository TEXT NOT NULL,
            commit_id TEXT NOT NULL, tree TEXT NOT NULL, created TEXT NOT NULL, summary TEXT NOT NULL,
            body TEXT NOT NULL, previous TEXT NOT NULL, digest TEXT NOT NULL)""",
        "CREATE INDEX entries_by_kind ON entries (repository, kind, number)",
        "CREATE INDEX entries_by_commit ON entries (repository, kind, commit_id, number)",
        "CREATE INDEX entries_by_tree ON entries (repository, kind, tree, number)",
        "CREATE TABLE objects (digest TEXT PRIMARY KEY, data BLOB NOT NULL)",
        "CREATE TABLE memory (key TEXT PRIMARY KEY, run TEXT NOT NULL)",
        """CREATE TABLE flakes (
            repository TEXT, suite TEXT, function TEXT, tree TEXT,
            PRIMARY KEY (repository, suite, function, tree))""",
    ),
    (
        # Without a note of the newest entry, removing it would leave no gap.
        "CREATE TABLE newest (only INTEGER PRIMARY KEY CHECK (only = 1), number INTEGER, digest TEXT)",
        "INSERT INTO newest SELECT 1, number, digest FROM entries ORDER BY number DESC LIMIT 1",
    ),
    (
        "DELETE FROM memory",  # those runs lack facts that the rules now need
        "CREATE TABLE red_tests (number INTEGER PRIMARY KEY, repository TEXT, key TEXT, data BLOB NOT NULL)",
        "CREATE INDEX red_tests_by_key ON red_tests (repository, key, number)",
    ),
)


class Entry(Struct, frozen=True):
    """One link of the chain. `summary` is JSON for listings, and `body` the digest of the whole record."""

    number: int
    kind: str
    repository: str
    commit: str
    tree: str
    created: str
    summary: str
    body: str
    previous: str
    digest: str

    def expected_digest(self) -> str:
        about = (self.number, self.kind, self.repository, self.commit, self.tree, self.created)
        return digest([*about, self.summary, self.body, self.previous])


def now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


class Ledger:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.file = private_folder(home) / "ledger.sqlite"
        self._lock = threading.RLock()
        self._size_limit = size_limit()
        self._in_use = locks.hold(home / IN_USE, shared=True)
        with self._explained():
            self._connection = sqlite3.connect(
                self.file, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            self._use_write_ahead_log()
        self._migrate()
        self._newest_at_first = self.newest()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        has_grown = False  # whoever only reads does not wait for the pruning
        with suppress(CannotMeasure):
            has_grown = not any(exception) and self.newest() != self._newest_at_first
        self._connection.close()
        self._in_use.close()
        if has_grown:
            prune_when_due(self.home, self._size_limit)

    def query(self, statement: str, values: Sequence[object] = ()) -> list[Any]:
        with self._lock, self._explained():
            return self._connection.execute(statement, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """One writer at a time. A transaction inside another is part of it."""
        with self._lock:
            if self._connection.in_transaction:
                yield
                return
            self.query("BEGIN IMMEDIATE")
            with self._explained(), self._connection:
                yield

    def put(self, data: bytes) -> str:
        key = sha256(data)
        if not self.query("SELECT 1 FROM objects WHERE digest = ?", [key]):
            self.query("INSERT OR IGNORE INTO objects VALUES (?, ?)", [key, zlib.compress(data, 3)])
        return key

    def get(self, key: str) -> bytes:
        rows = self.query("SELECT data FROM objects WHERE digest = ?", [key])
        try:
            data = zlib.decompress(rows[0][0]) if rows else b""
        except (zlib.error, TypeError):
            data = b""
        if sha256(data) != key:
            raise self._damaged(f"object {key[:12]} is missing or altered")
        return data

    def append(self, kind: str, repository: str, commit: str, tree: str, *, summary: bytes, body: bytes) -> Entry:
        with self.transaction():
            last = self.query("SELECT number, digest FROM entries ORDER BY number DESC LIMIT 1")
            number, previous = max([self.newest(), *last])
            row = (number + 1, kind, repository, commit, tree, now(), summary.decode(), self.put(body), previous)
            entry = Entry(*row, Entry(*row, "").expected_digest())
            self.query("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", [*row, entry.digest])
            self.query("INSERT OR REPLACE INTO newest VALUES (1, ?, ?)", [entry.number, entry.digest])
        return entry

    def newest(self) -> tuple[int, str]:
        """The number and digest of the last entry that was written."""
        return next(iter(self.query("SELECT number, digest FROM newest")), (0, ""))

    def entries(
        self,
        kind: str,
        repository: str,
        *,
        commit: str | None = None,
        tree: str | None = None,
        number: int | None = None,
        limit: int = -1,
    ) -> list[Entry]:
        """Newest first."""
        columns = {"repository": repository, "kind": kind, "commit_id": commit, "tree": tree, "number": number}
        wanted = {column: value for column, value in columns.items() if value is not None}
        conditions = " AND ".join(f"{column} = ?" for column in wanted)
        statement = f"SELECT * FROM entries WHERE {conditions} ORDER BY number DESC LIMIT ?"
        entries = [Entry(*row) for row in self.query(statement, [*wanted.values(), limit])]
        if edited := [entry.number for entry in entries if entry.digest != entry.expected_digest()]:
            raise self._damaged(f"record {edited[0]} was edited")
        return entries

    def _use_write_ahead_log(self) -> None:
        # Switching to WAL does not wait for other connections as every other statement does.
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                self._connection.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if (
                    not error.sqlite_errorname.startswith(("SQLITE_BUSY", "SQLITE_LOCKED"))
                    or time.monotonic() > deadline
                ):
                    raise
                time.sleep(0.02)

    def _migrate(self) -> None:
        if self._version() == len(_MIGRATIONS):
            return
        with self.transaction():
            if (version := self._version()) > len(_MIGRATIONS):
                problem = f"A newer truegreen wrote {self.file} (schema {version})."
                raise CannotMeasure("ledger.newer", problem, "Upgrade truegreen.")
            for statements in _MIGRATIONS[version:]:
                for statement in statements:
                    self.query(statement)
            self.query(f"PRAGMA user_version = {len(_MIGRATIONS)}")

    def _version(self) -> int:
        return int(self.query("PRAGMA user_version")[0][0])

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise CannotMeasure(
                "ledger.unusable",
                f"The ledger {self.file} cannot be used: {error}.",
                "Check that its folder is writable and the disk has room, or set TRUEGREEN_HOME.",
            ) from error
        except sqlite3.DatabaseError as error:
            raise self._damaged(str(error)) from error

    def _damaged(self, how: str) -> CannotMeasure:
        problem = f"The ledger {self.file} is damaged: {how}."
        return CannotMeasure("ledger.damaged", problem, "Move it aside, and truegreen starts a new one.")
