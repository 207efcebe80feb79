"""Reports in the ledger. A run is stored once, however many reports rest on it."""

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from truegreen.ledger.database import Entry, Ledger
from truegreen.records.codec import encode
from truegreen.records.facts import Report
from truegreen.records.findings import Verdict
from truegreen.records.holds import HoldState, Terms
from truegreen.records.runs import Counts, Role, Run, count

KIND = "report"
PULLED = "pulled"  # someone else's evidence; the body is its envelope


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
    rules: tuple[str, ...]  # of the findings that decided the verdict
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
    kind: str = KIND,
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
        entry = ledger.append(kind, repository, commit, tree, summary=summary, body=body)
    return _stamped(report, entry)


def load_report(ledger: Ledger, entry: Entry) -> Report:
    stored = msgspec.json.decode(ledger.get(entry.body), type=StoredReport)
    runs = (replace(get_run(ledger, use.run), role=use.role, of=use.of, reused=use.reused) for use in stored.runs)
    return _stamped(replace(stored.report, runs=tuple(runs)), entry)


def summary_of(entry: Entry) -> Summary:
    return replace(msgspec.json.decode(entry.summary, type=Summary), record=entry.number, created=entry.created)


def details_of(entry: Entry) -> Details:
    return msgspec.json.decode(entry.summary, type=Details)


def _stamped(report: Report, entry: Entry) -> Report:
    return replace(report, record=entry.number, created=report.created or entry.created)


def summarise(report: Report) -> Summary:
    assert report.subject
    claims = [run for suite in report.suites if (run := report.run(suite.name, "claim"))]
    return Summary(
        verdict=report.verdict,
        commit=report.subject.commit,
        snapshot=report.subject.snapshot,
        title=report.subject.title,
        base=report.base.commit if report.base else None,
        counts=count(test for run in claims for test in run.tests),
        rules=tuple(dict.fromkeys(f.rule for f in report.findings if f.severity != "advisory")),
    )
