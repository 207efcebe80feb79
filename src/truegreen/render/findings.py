"""A report in the terminal: the verdict, then each finding with its evidence and its next step."""

import re
from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from truegreen.records.facts import Report
from truegreen.records.findings import Excerpt, Finding
from truegreen.render.console import SEVERITY_COLOURS, badge, console, labelled, text
from truegreen.render.phrases import facts_in_words, meaning
from truegreen.render.text import one_line

_SIDE_BY_SIDE_FROM = 96  # columns
_EXCERPT_LINES = 14
_OUTPUT_LINES = 8
_INDENT = 2
_COMPILER_ERROR = re.compile(r"error(\[\w+\])?: |\[ERROR\] \S+:\[\d")
_JVM_FRAME = re.compile(r"\s+at \S+\((\w+\.(java|kt|groovy|scala):\d+|Native Method|Unknown Source)\)")
_FOREIGN_FRAME = re.compile(
    r"\s+at (javax?|jdk|sun|junit|org\.(junit|opentest4j|testng|hamcrest|assertj|apache\.maven))\.|\s+\.\.\. \d+ more"
)


def print_report(report: Report) -> None:
    out = console()
    out.print(Text.assemble(badge(report.verdict), " ", (meaning(report), "bold")), soft_wrap=True)
    if lines := facts_in_words(report):
        out.print()
    for label, line in lines:
        labelled(out, label, text(line))
    print_findings(out, report.findings)


def print_findings(out: Console, findings: Sequence[Finding]) -> None:
    for finding in findings:
        if finding.severity != "advisory":
            out.print()
            _print_finding(out, finding)
    if advisories := [finding for finding in findings if finding.severity == "advisory"]:
        out.print()
        for finding in advisories:
            labelled(out, "note", Text.assemble(text(f"{finding.summary}: "), text(finding.observed, "dim")))


def place(finding: Finding) -> str:
    where = finding.location
    return "" if where is None else f"{where.path}:{where.line}" if where.line else where.path


def _print_finding(out: Console, finding: Finding) -> None:
    heading = text(one_line(f"{finding.severity}: {finding.summary}"), f"bold {SEVERITY_COLOURS[finding.severity]}")
    out.print(Text.assemble(heading, text(one_line(f"  {place(finding)}".rstrip()), "dim")), soft_wrap=True)
    labelled(out, "expected", text(finding.expected), indent=_INDENT)
    labelled(out, "observed", text(finding.observed), indent=_INDENT)
    if finding.old_test:
        _print_versions(out, finding.old_test, finding.new_test)
    if output := _key_output(finding):
        labelled(out, "old fails" if finding.old_test else "output", text(output, "dim"), indent=_INDENT)
    if finding.next_step:
        labelled(out, "next", text(finding.next_step, "bold"), indent=_INDENT)


def _key_output(finding: Finding) -> str:
    """The lines that the runner marked as the failure, the top of a JVM trace or compiler error, or the last lines."""
    lines = [line for line in finding.output.splitlines() if line.strip()]
    marked = [line for line in lines if line.startswith(("E  ", ">  "))]
    if not marked and any(map(_JVM_FRAME.match, lines)):
        marked = [line for line in lines if not _FOREIGN_FRAME.match(line)]
    elif not marked and lines and _COMPILER_ERROR.match(lines[0]):
        marked = lines
    return "\n".join(marked[:_OUTPUT_LINES] or lines[-_OUTPUT_LINES:])


def _print_versions(out: Console, old: Excerpt, new: Excerpt | None) -> None:
    if new and new.text == old.text:
        labelled(out, "test", Text("\n").join(_column(old, new, "")), indent=_INDENT)
        return
    left = _column(old, new, "red")
    right = _column(new, old, "green") if new else [Text("(gone)", "dim")]
    if out.width < _SIDE_BY_SIDE_FROM:
        labelled(out, "at base", Text("\n").join(left), indent=_INDENT)
        labelled(out, "at head", Text("\n").join(right), indent=_INDENT)
        return
    width = min((out.width - 15) // 2, max(line.cell_len for line in left) + 1)
    rows = [_pair(out, Text("at base", "dim"), Text("at head", "dim"), width)]
    blank = [Text()] * max(len(left), len(right))
    rows += [_pair(out, one, other, width) for one, other, _ in zip(left + blank, right + blank, blank, strict=False)]
    labelled(out, "test", Text("\n").join(rows), indent=_INDENT)


def _pair(out: Console, left: Text, right: Text, width: int) -> Text:
    """Long lines are folded, not cut: the edit may be at their end."""
    lefts = list(left.wrap(out, width, overflow="fold"))
    rights = list(right.wrap(out, out.width - 15 - width, overflow="fold"))
    rows = []
    for index in range(max(len(lefts), len(rights))):
        padded = lefts[index] if index < len(lefts) else Text()
        padded.truncate(width, pad=True)
        rows.append(Text.assemble(padded, (" | ", "dim"), rights[index] if index < len(rights) else ""))
    return Text("\n").join(rows)


def _column(excerpt: Excerpt, other: Excerpt | None, colour: str) -> list[Text]:
    """The lines around the first difference, with those that the other version lacks in colour."""
    lines = excerpt.text.splitlines() or [""]
    theirs = set(other.text.splitlines()) if other else set(lines)
    first = next((index for index, line in enumerate(lines) if line not in theirs), 0)
    start = max(min(first - 3, len(lines) - _EXCERPT_LINES), 0)
    shown = [text(line, "" if line in theirs else colour) for line in lines[start : start + _EXCERPT_LINES]]
    cut = [Text("...", "dim")]
    return (cut if start else []) + shown + (cut if start + _EXCERPT_LINES < len(lines) else [])
