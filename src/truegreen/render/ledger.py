"""The ledger in the terminal: its listings, its integrity, and what pruning did.

A table of tests may have 50,000 rows, so it is padded by hand and not laid out by rich.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.text import Text

from truegreen.ledger.integrity import Integrity
from truegreen.ledger.pruning import Pruned
from truegreen.ledger.reports import Summary
from truegreen.records.facts import Report
from truegreen.records.runs import Counts, Run, describe_ending
from truegreen.render.console import VERDICT_COLOURS, badge, console, labelled, text
from truegreen.render.findings import print_findings
from truegreen.render.phrases import CROSSED, counts_in_words
from truegreen.render.text import one_line
from truegreen.rules.wording import plural

_WHY_KEPT = {
    "newest": "for a repository's newest report, until you verify there again",
    "finding": "for an open finding, until it is fixed or released",
    "session": "for a hook session, until it has been idle for 30 days",
    "evidence": "for signed evidence",
    "build": "for a build that could not make its branch",
    "perhaps_exported": "from before exports were recorded, since evidence may rest on them",
    "unknown": "because the ledger cannot be read; see `truegreen ledger check`",
}


def print_log(summaries: Sequence[Summary]) -> None:
    out = console()
    if not summaries:
        out.print("Nothing has been verified in this repository. Run `truegreen verify`.")
    for entry in summaries:
        when = entry.created[:16].replace("T", " ")
        counts = f"{entry.counts.passed} passed, {entry.counts.failed} failed"
        about = f"{entry.commit[:10]}  {'no tests ran' if entry.counts == Counts() else counts}  {entry.title}"
        line = Text.assemble(
            text(f"{entry.record:>4}  {when}  ", "dim"),
            (f"{entry.verdict:<8}", f"bold {VERDICT_COLOURS[entry.verdict]}"),
            text(about),
            text(f"  pulled, signed by {entry.signer}" if entry.signer else "", "cyan"),
            text(one_line(f"  {' '.join(entry.rules)}".rstrip()), "dim"),
        )
        out.print(line, soft_wrap=True)


def print_runs(report: Report) -> None:
    out = console()
    out.print()
    for number, run in enumerate(report.runs, 1):
        remembered = ", remembered" if run.reused else ""
        how = f"{describe_ending(run.ending)}, {run.seconds:.1f} s{remembered}"
        labelled(out, f"run {number}", text(f"{run_name(run, report)}: {counts_in_words(run.counts)}; {how}"))
        if run.role == "claim" and run.imports:
            labelled(out, "", text(", ".join(f"{name} from {path}" for name, path in run.imports.items()), "dim"))
    labelled(out, "record", text(f"{report.record}, made {report.created}"))


def run_name(run: Run, report: Report) -> str:
    suite = f"{run.suite} " if len(report.suites) > 1 else ""
    return f"{suite}{run.role}" + (f" of {run.of}" if run.of else ", shortened" if run.is_a_short_baseline else "")


def test_table(report: Report) -> Iterator[str]:
    """Every test, with its outcome in each crossed run and in any held-out run that was revealed."""
    for suite in report.suites:
        runs = [run for role in CROSSED for run in report.runs if (run.suite, run.role) == (suite.name, role)]
        hidden = [run for run in report.runs if (run.suite, run.role) == (suite.name, "held_out") and run.tests]
        yield from _rows(runs, [run.role for run in runs])
        if any(run.is_a_short_baseline for run in runs):
            yield from ("", "The base did not run the tests that pass in pinned and meet no changed code.")
        yield from _rows(hidden, ["base", "head", "head again"][: len(hidden)], "held-out test")


def _rows(runs: Sequence[Run], headings: Sequence[str], what: str = "test") -> Iterator[str]:
    outcomes = [{test.id: test.outcome + "*" * bool(test.retries) for test in run.tests} for run in runs]
    if runs:
        yield ""
        yield "".join(f"{heading:<12}" for heading in headings) + what
    for name in dict.fromkeys(name for column in outcomes for name in column):
        yield "".join(f"{column.get(name, '-'):<12}" for column in outcomes) + one_line(name)


def print_integrity(integrity: Integrity, file: Path) -> None:
    out = console()
    headline = "The ledger was changed." if integrity.findings else "The ledger's chain is unbroken."
    out.print(Text.assemble(badge(integrity.verdict), " ", (headline, "bold")), end="\n\n")
    labelled(out, "ledger", text(f"{file}; {plural(integrity.entries, 'record')}"))
    if integrity.anchor and not integrity.findings:
        labelled(out, "anchor", text(integrity.anchor))
    labelled(out, "limits", text(integrity.limits))
    print_findings(out, integrity.findings)


def pruning_lines(pruned: Pruned) -> Iterator[str]:
    kept, limit = megabytes(pruned.kept_bytes), megabytes(pruned.limit_bytes)
    yield f"Freed {megabytes(pruned.freed_bytes)}. What stays takes {kept}, of {limit}. Every record was kept."
    if pruned.snapshot_bytes:
        yield "These snapshots of uncommitted work stay, and `--all-snapshots` would remove them:"
        for reason, size in pruned.snapshot_bytes.items():
            yield f"  {megabytes(size)} {_WHY_KEPT[reason]}"
    if pruned.kept_bytes > pruned.limit_bytes and pruned.bench_bytes:
        yield f"Benches take {megabytes(pruned.bench_bytes)} and keep the state over the limit. Only you remove one:"
        yield "  `truegreen bench report --list` names the runs, and `truegreen bench remove RUN` removes one."


def megabytes(size: int) -> str:
    return f"{max(size / (1 << 20), 0.1 if size else 0):,.1f} MB"
