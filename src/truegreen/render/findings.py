"""A report in the terminal: the verdict, then each finding with its evidence and its next step."""

import re
from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from truegreen.records.facts import Report
from truegreen.records.findings import Finding
from truegreen.render.acceptance import SHORT_ID
from truegreen.render.changes import Change, acceptance_in_words, changes_of, next_step, standing, unchanged_in_words
from truegreen.render.console import SEVERITY_COLOURS, badge, console, labelled, text
from truegreen.render.phrases import facts_in_words, how_much_is_checked, meaning
from truegreen.render.tables import table_lines
from truegreen.render.text import one_line
from truegreen.rules.wording import some

_MOST_DIFF_LINES = 80
_DIFF_STYLES = {"old": "red", "new": "green", "same": "", "gap": "dim"}
_OUTPUT_LINES = 8
_INDENT = 2
_BESIDE_A_LABEL = 12
_COMPILER_ERROR = re.compile(r"error(\[\w+\])?: |\[ERROR\] \S+:\[\d")
_JVM_FRAME = re.compile(r"\s+at \S+\((\w+\.(java|kt|groovy|scala):\d+|Native Method|Unknown Source)\)")
_FOREIGN_FRAME = re.compile(
    r"\s+at (javax?|jdk|sun|junit|org\.(junit|opentest4j|testng|hamcrest|assertj|apache\.maven|gradle))\."
    r"|\s+\.\.\. \d+ more"
)


def print_report(report: Report) -> None:
    out = console()
    out.print(Text.assemble(badge(report.verdict), " ", (meaning(report), "bold")), soft_wrap=True)
    if checked := how_much_is_checked(report):
        out.print(Text.assemble(" " * (len(report.verdict) + 3), text(one_line(checked), "bold")), soft_wrap=True)
    if lines := facts_in_words(report):
        out.print()
    for label, line in lines:
        labelled(out, label, text(line))
    print_findings(out, report.findings)


def print_findings(out: Console, findings: Sequence[Finding]) -> None:
    for finding in findings:
        if finding.severity != "advisory":
            out.print()
            print_finding(out, finding)
    if advisories := [finding for finding in findings if finding.severity == "advisory"]:
        out.print()
        for finding in advisories:
            where = f" ({place(finding)})" if finding.rule == "checking.unnoticed" else ""
            labelled(out, "note", Text.assemble(text(f"{finding.summary}: "), text(finding.observed + where, "dim")))
            _print_table(out, finding, indent=0)


def place(finding: Finding) -> str:
    where = finding.location
    return "" if where is None else f"{where.path}:{where.line}" if where.line else where.path


def print_finding(out: Console, finding: Finding) -> None:
    colour = "green" if finding.accepted else SEVERITY_COLOURS[finding.severity]
    heading = text(one_line(f"{standing(finding)}: {finding.summary}"), f"bold {colour}")
    out.print(Text.assemble(heading, text(one_line(f"  {place(finding)}".rstrip()), "dim")), soft_wrap=True)

    def line(label: str, value: str, style: str = "") -> None:
        if value:
            labelled(out, label, text(value, style), indent=_INDENT)

    if finding.accepted:
        line("accepted", acceptance_in_words(finding))
        line("about", some(test.name for test in finding.changed_tests) or finding.observed)
        line("id", finding.id[:SHORT_ID], "dim")
    else:
        labelled(out, "expected", text(finding.expected), indent=_INDENT)
        labelled(out, "observed", text(finding.observed), indent=_INDENT)
        _print_table(out, finding, indent=_INDENT)
        changes = changes_of(finding)
        for change in changes:
            _print_change(out, change)
        line("unchanged", unchanged_in_words(finding))
        line("old fails" if finding.old_test else "output", _key_output(finding), "dim")
        line("next", next_step(finding, "\n"), "bold")


def _print_table(out: Console, finding: Finding, indent: int) -> None:
    for number, row in enumerate(table_lines(finding, out.width - _BESIDE_A_LABEL)):
        labelled(out, "", text(row, "" if number else "dim"), indent=indent)


def _print_change(out: Console, change: Change) -> None:
    """Long lines are folded, not cut: the edit may be at their end."""
    is_changed = any(line.startswith(("-", "+")) for line in change.diff)
    heading = text(one_line(change.heading), "dim" if change.accepted else "bold")
    labelled(out, "changed" if is_changed else "test", heading, indent=_INDENT)
    if change.accepted:
        return
    for row in change.rows[:_MOST_DIFF_LINES]:
        parts = (text(part, "reverse" if differs else "") for part, differs in row.parts)
        labelled(out, "", Text.assemble(f"{row.sign} ", *parts, style=_DIFF_STYLES[row.kind]), indent=_INDENT)
    if (more := len(change.diff) - _MOST_DIFF_LINES) > 0:
        labelled(out, "", text(f"  ... and {more} more lines, which --html and --json have", "dim"), indent=_INDENT)


def _key_output(finding: Finding) -> str:
    """The lines that the runner marked as the failure, the top of a JVM trace or compiler error, or the last lines."""
    lines = [line for line in finding.output.splitlines() if line.strip()]
    marked = [line for line in lines if line.startswith(("E  ", ">  "))]
    if not marked and any(map(_JVM_FRAME.match, lines)):
        marked = [line for line in lines if not _FOREIGN_FRAME.match(line)]
    elif not marked and lines and _COMPILER_ERROR.match(lines[0]):
        marked = lines
    return "\n".join(marked[:_OUTPUT_LINES] or lines[-_OUTPUT_LINES:])
