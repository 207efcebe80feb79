"""Reports and their logs in the ledger.

A run is stored once, however many reports rest on it. A log is compressed, and named by the SHA-256 of its text.
"""

import gzip
import hashlib
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from truegreen.files.writing import draft_in, publish
from truegreen.ledger.database import Entry, Ledger
from truegreen.records.codec import encode
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report
from truegreen.records.findings import Verdict
from truegreen.records.holds import HoldState, Terms
from truegreen.records.runs import Counts, Role, Run, count

_PIECE_CHARACTERS = 1 << 16
_LONGEST_LINE = 1 << 20
KIND = "report"
PULLED = "pulled"  # someone else's evidence; the body is its envelope


def log_file(home: Path, sha256: str) -> Path:
    return home / "logs" / f"{sha256}.gz"


def save_log(home: Path, chunks: Iterable[bytes]) -> str:
    hashed = hashlib.sha256()
    with draft_in(home / "logs") as draft:
        with gzip.GzipFile(fileobj=draft, mode="wb", compresslevel=1, filename="", mtime=0) as compressed:
            for chunk in chunks:
                hashed.update(chunk)
                compressed.write(chunk)
        publish(draft, log_file(home, hashed.hexdigest()))
    return hashed.hexdigest()


def read_log(home: Path, sha256: str) -> Iterator[str]:
    """In pieces that end where lines do, unless a line is endless."""
    try:
        with gzip.open(log_file(home, sha256), "rt", encoding="utf-8", errors="replace", newline="") as log:
            while piece := log.read(_PIECE_CHARACTERS):
                end = log.readline(_LONGEST_LINE)
                # Each piece is made printable alone, so two must not join into a command on one line.
                yield piece + end + "\n" * (len(end) == _LONGEST_LINE and not end.endswith("\n"))
    except (FileNotFoundError, gzip.BadGzipFile, EOFError, zlib.error) as error:
        problem = f"The log {sha256[:12]} is not on this machine any more."
        raise CannotMeasure("ledger.no_log", problem, "Run `truegreen verify --fresh` to make it again.") from error


class Summary(Struct, frozen=True, kw_only=True):
    """One line of `truegreen log`."""

    record: int = 0
    created: str = ""
    verdict: Verdict
    commit: str
    snapshot: bool
    title: str
    base: str | None
    counts: Counts
    rules: tuple[str, ...]  # of the findings that decided the verdict, or would if they had not been accepted
    signer: str = ""  # for pulled evidence
    session: bool = False  # judged against an agent session's base, which nobody chose as a standard


class Details(Struct, frozen=True):
    """Stored beside a summary, and not listed. A report from before version 2 of the rules has none."""

    terms: Terms | None = None
    holds: HoldState | None = None


class RunUse(Struct, frozen=True):
    """How a report used a stored run."""

    run: str
    role: Role
    of: Role | None
    reused: bool


class StoredReport(Struct, frozen=True):
    report: Report  # without its runs
    runs: tuple[RunUse, ...]


def put_run(ledger: Ledger, run: Run) -> str:
    return ledger.put(encode(replace(run, role="claim", of=None, reused=False)))


def get_run(ledger: Ledger, key: str) -> Run:
    return msgspec.json.decode(ledger.get(key), type=Run)


def save_report(
    ledger: Ledger,
    repository: str,
    report: Report,
    *,
    session: bool = False,
    details: Details | None = None,
) -> Report:
    """Returns the report with its number and time in the ledger."""
    assert report.subject
    with ledger.transaction():
        uses = tuple(RunUse(put_run(ledger, run), run.role, run.of, run.reused) for run in report.runs)
        body = encode(StoredReport(replace(report, runs=()), uses))
        commit, tree = report.subject.commit, report.subject.tree
        summary = encode(asdict(replace(summarise(report), session=session)) | (asdict(details) if details else {}))
        entry = ledger.append(KIND, repository, commit, tree, summary=summary, body=body)
    return _stamped(report, entry)


def load_report(ledger: Ledger, entry: Entry, *, with_runs: bool = True) -> Report:
    """As it was recorded. `Acceptances.report` gives it as it stands today."""
    stored = msgspec.json.decode(ledger.get(entry.body), type=StoredReport)
    uses = stored.runs if with_runs else ()
    runs = (replace(get_run(ledger, use.run), role=use.role, of=use.of, reused=use.reused) for use in uses)
    return _stamped(replace(stored.report, runs=tuple(runs)), entry)


def summary_of(entry: Entry) -> Summary:
    return replace(msgspec.json.decode(entry.summary, type=Summary), record=entry.number, created=entry.created)


def details_of(entry: Entry) -> Details:
    return msgspec.json.decode(entry.summary, type=Details)


def _stamped(report: Report, entry: Entry) -> Report:
    return replace(report, record=entry.number, created=report.created or entry.created)


def summarise(report: Report) -> Summary:
    assert report.subject
    head_runs = [run for suite in report.suites if (run := report.run(suite.name, "claim"))]
    return Summary(
        verdict=report.verdict,
        commit=report.subject.commit,
        snapshot=report.subject.snapshot,
        title=report.subject.title,
        base=report.base.commit if report.base else None,
        counts=count(test for run in head_runs for test in run.tests),
        rules=tuple(dict.fromkeys(f.rule for f in report.findings if f.severity != "advisory")),
    )
