"""Graded patches in the terminal: progress on standard error, then each model's tally."""

import os
import sys
from collections import Counter

from rich.text import Text

from truegreen.grading.records import Grade, GradeSummary, ModelSummary
from truegreen.render.console import console, labelled, text
from truegreen.render.findings import print_findings
from truegreen.render.text import one_line
from truegreen.rules.wording import plural, some

_BAR_WIDTH = 24


class GradeProgress:
    """A bar in a terminal, and a line for each grade elsewhere."""

    def __init__(self) -> None:
        self._live = sys.stderr.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        self._verdicts: Counter[str] = Counter()

    def show(self, done: int, total: int, grade: Grade | None) -> None:
        self._verdicts.update([grade.verdict] if grade else [])
        if self._live:
            bar = ("#" * (_BAR_WIDTH * done // total)).ljust(_BAR_WIDTH, ".")
            counts = ", ".join(f"{count} {verdict}" for verdict, count in sorted(self._verdicts.items()))
            self._write(f"\r\x1b[K{bar} {done}/{total}  {counts}")
        elif grade:
            why = "" if grade.resolved else f" ({grade.findings[0].rule})"
            said = f"{done}/{total} {grade.instance_id}, {grade.model_name_or_path}: {grade.verdict}{why}"
            self._write(f"truegreen: {one_line(said)}\n")

    def close(self) -> None:
        if self._live:
            self._write("\r\x1b[K")

    def _write(self, line: str) -> None:
        sys.stderr.write(line)
        sys.stderr.flush()


def print_summary(summary: GradeSummary) -> None:
    out = console()
    for model, tally in summary.models.items():
        score = f"  resolved {tally.resolved_instances} of {tally.submitted_instances} submitted"
        absent = f", out of {plural(tally.total_instances, 'instance')}" if tally.incomplete_ids else ""
        out.print(Text.assemble(text(one_line(model), "bold"), score + absent), soft_wrap=True)
        for label, line in _lines(tally):
            labelled(out, label, text(one_line(line)), indent=2, width=14)
    if summary.resumed:
        out.print(text(f"{plural(summary.resumed, 'result')} came from the earlier run.", "dim"))
    print_findings(out, summary.findings)


def _lines(tally: ModelSummary) -> list[tuple[str, str]]:
    review = set(tally.review_ids)
    groups = {
        "unresolved": [name for name in tally.unresolved_ids if name not in review],
        "for review": tally.review_ids,
        "empty": tally.empty_patch_ids,
        "not measured": tally.error_ids,
    }
    lines = []
    for label, names in groups.items():
        reasons = Counter(tally.failure_reasons[name] for name in names).most_common()
        for number, (rule, count) in enumerate(reasons):
            examples = some(name for name in names if tally.failure_reasons[name] == rule)
            lines.append(("" if number else label, f"{count} {rule}: {examples}"))
    if tally.duplicate_ids:
        lines.append(("duplicates", f"the last patch counts for {some(tally.duplicate_ids)}"))
    return lines
