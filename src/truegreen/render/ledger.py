"""The ledger's integrity, and what pruning did, in the terminal."""

from collections.abc import Iterator
from pathlib import Path

from rich.text import Text

from truegreen.ledger.integrity import Integrity
from truegreen.ledger.pruning import Pruned
from truegreen.render.console import badge, console, labelled, text
from truegreen.render.findings import print_findings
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
