"""What the ledger remembers between verifications: runs by their key, tests that flaked, and tests that were red.

None of it is part of the chain.
"""

from collections.abc import Iterable, Sequence

import msgspec
from msgspec import Struct

from truegreen.ledger.database import Ledger
from truegreen.ledger.reports import get_run, put_run
from truegreen.records.codec import encode
from truegreen.records.runs import Run, TestResult

_MOST_RED_RUNS = 50  # for one suite; tests that were renamed while red would pile up


class RedTests(Struct, frozen=True, kw_only=True):
    """The tests that one run saw red, and that have not been seen to pass since."""

    worktree: str
    commit: str
    environment: str  # its digest
    parts: dict[str, str]  # a checksum for each carried file and variable, and never a value
    tests: tuple[TestResult, ...]
    cases: dict[str, int]  # how many cases of each test's function ran
    files: dict[str, str]  # git's id for each test's file


def remember(ledger: Ledger, key: str, run: Run) -> None:
    with ledger.transaction():
        ledger.query("INSERT OR REPLACE INTO memory VALUES (?, ?)", [key, put_run(ledger, run)])


def forget(ledger: Ledger, key: str) -> None:
    ledger.query("DELETE FROM memory WHERE key = ?", [key])


def recall(ledger: Ledger, key: str) -> Run | None:
    rows = ledger.query("SELECT run FROM memory WHERE key = ?", [key])
    return get_run(ledger, rows[0][0]) if rows else None


def note_flakes(ledger: Ledger, repository: str, suite: str, tree: str, functions: Iterable[str]) -> None:
    for function in functions:
        ledger.query("INSERT OR IGNORE INTO flakes VALUES (?, ?, ?, ?)", [repository, suite, function, tree])


def flakes(ledger: Ledger, repository: str, suite: str) -> list[tuple[str, str]]:
    """Each function that flaked, with the tree on which it did."""
    return ledger.query("SELECT function, tree FROM flakes WHERE repository = ? AND suite = ?", [repository, suite])


def red_tests(ledger: Ledger, repository: str, key: str) -> list[RedTests]:
    """Oldest first."""
    rows = ledger.query(
        "SELECT data FROM red_tests WHERE repository = ? AND key = ? ORDER BY number", [repository, key]
    )
    return [msgspec.json.decode(data, type=RedTests) for (data,) in rows]


def replace_red_tests(
    ledger: Ledger, repository: str, key: str, old: Sequence[RedTests], new: Sequence[RedTests]
) -> None:
    """What another verification has noted meanwhile stays."""
    if list(old) == (new := [red for red in new if red.tests]):
        return
    with ledger.transaction():
        kept = [red for red in red_tests(ledger, repository, key) if red not in old]
        ledger.query("DELETE FROM red_tests WHERE repository = ? AND key = ?", [repository, key])
        for red in [*kept, *new][-_MOST_RED_RUNS:]:
            ledger.query("INSERT INTO red_tests VALUES (NULL, ?, ?, ?)", [repository, key, encode(red)])
