"""The report as GitHub-flavoured Markdown, small enough for a step summary or a comment."""

import re
from collections.abc import Iterable, Iterator, Sequence

from truegreen.records.facts import Report
from truegreen.records.findings import Finding
from truegreen.render.changes import (
    acceptance_in_words,
    as_unified,
    changes_of,
    next_step,
    standing,
    unchanged_in_words,
)
from truegreen.render.findings import place
from truegreen.render.marked_diff import IN_WORDS, Row, marked_functions
from truegreen.render.phrases import crossed_runs, facts_in_words, how_much_is_checked, meaning
from truegreen.render.text import one_line, printable
from truegreen.rules.wording import some, spans

_MOST_BYTES = 60_000  # GitHub takes 65,536 characters in a comment, and 1 MiB in a step summary
_LONGEST_LINE = 1000
_MOST_FUNCTIONS, _LONGEST_FUNCTION_LINE = 25, 400
_LONGEST_BLOCK = 4000
_LONGEST_DIFFS = 12_000  # of one finding
# Without the comma that follows it in a list. A `>` between words, as in a test's titles, starts no quotation.
_WORD = re.compile(r"(?!(?<=\S )> )\S+?(?=[,;]?(?:\s|$))")
# Words that Markdown, or a forge's mentions, references and links, would act on.
_PLAIN = re.compile(r"(?!www\.)[('\"]?(?:[^\W_]|[.'%-])*[)'\"]?[,;:.?]?")


def report_markdown(report: Report, notes: Sequence[str] = ()) -> str:
    lines = [f"## truegreen: {report.verdict}", "", meaning(report), ""]
    lines += [_inline(checked), ""] if (checked := how_much_is_checked(report)) else []
    lines += [line for note in notes for line in (f"> {_inline(note)}", "")]
    lines += [f"- **{label}:** {_inline(line)}" for label, line in facts_in_words(report)]
    for suite in report.suites:
        answers = [
            f"**{crossed.role}:** {_inline(crossed.answer)}".replace("|", "\\|")
            for crossed in crossed_runs(report, suite)
        ]
        corner = _inline(suite.name).replace("|", "\\|") if len(report.suites) > 1 else ""
        lines += ["", f"| {corner} | base's tests | head's tests |", "|---|---|---|"]
        lines += [f"| base's code | {' | '.join(answers[:2])} |", f"| head's code | {' | '.join(answers[2:])} |"]
    text = "\n".join([*lines, *_changed_functions(report)]) + "\n"
    for number, finding in enumerate(report.findings):
        more = "\n" + "\n".join(_finding(finding)) + "\n"
        if len((text + more).encode()) > _MOST_BYTES:
            return f"{text}\nAnd {len(report.findings) - number} more. `truegreen show` has them all.\n"
        text += more
    return text


def _changed_functions(report: Report) -> Iterator[str]:
    if not (marked := marked_functions(report)):
        return
    yield from ("", "<details><summary>Changed functions</summary>", "")
    for each in marked[:_MOST_FUNCTIONS]:
        function, rows = each.function, [row for row in each.rows() if row.mark]
        told = [
            f"{IN_WORDS[mark]} at {_lines(row for row in rows if row.mark == mark)}"
            for mark in IN_WORDS
            if any(row.mark == mark for row in rows)
        ]
        tests = some(test for row in rows for test in row.line.tests)
        parts = [f"`{function.name}` in {function.path} is {IN_WORDS[each.state]}", *told, tests and f"run by {tests}"]
        yield f"- {_inline('; '.join(filter(None, parts)), _LONGEST_FUNCTION_LINE)}"
    yield from [f"- and {len(marked) - _MOST_FUNCTIONS} more"] * (len(marked) > _MOST_FUNCTIONS)
    yield from ("", "</details>")


def _lines(rows: Iterable[Row]) -> str:
    numbers = [row.line.number for row in rows]
    return f"line{'s' * (len(numbers) > 1)} {spans(numbers)}"


def _finding(finding: Finding) -> Iterator[str]:
    yield from (f"### {standing(finding)}: {_inline(finding.summary)}", "")
    parts = {"accepted": acceptance_in_words(finding), "where": place(finding)}
    parts |= {"expected": finding.expected, "observed": finding.observed, "unchanged": unchanged_in_words(finding)}
    parts |= {
        "next": next_step(finding),
        "rule": finding.rule,
        "id": finding.id if finding.severity == "review" else "",
    }
    yield from (f"- **{label}:** {_inline(value)}" for label, value in parts.items() if value)
    if table := finding.table:
        yield from ("", f"| {' | '.join(map(_cell, table.columns))} |", "|---" * len(table.columns) + "|")
        yield from (f"| {' | '.join(map(_cell, row))} |" for row in table.rows)
    if changes := changes_of(finding):
        yield from _block(as_unified(changes, _LONGEST_DIFFS), "diff")
    if finding.output:
        yield from ("", f"<details><summary>{'How the old test fails' if finding.old_test else 'Output'}</summary>")
        yield from (*_block(_cut(finding.output), "text"), "", "</details>")


def _inline(text: str, longest: int = _LONGEST_LINE) -> str:
    """Anything but plain words goes into a code span, where nothing is interpreted."""
    text = one_line(text if len(text) <= longest else text[:longest] + "...")
    spans = re.split(r"(?<![^\s])`([^`]+)`(?=[,;:.]?(?:\s|$))", text)  # our own messages quote commands so
    return "".join(_code(span) if index % 2 else _words(span) for index, span in enumerate(spans))


def _cell(text: str) -> str:
    """A bar ends a cell even inside a code span, and a backslash before its escape would undo that."""
    text = one_line(text[:_LONGEST_LINE])
    shown = text if all(map(_PLAIN.fullmatch, text.split())) else _code(text)
    return shown.replace("\\|", "\\ |").replace("|", "\\|")


def _words(text: str) -> str:
    return _WORD.sub(lambda word: word[0] if _PLAIN.fullmatch(word[0]) else _code(word[0]), text)


def _code(text: str) -> str:
    fence, padding = _fence(text, 1), " " * ("`" in text)
    return f"{fence}{padding}{text}{padding}{fence}"


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_BLOCK else text[:_LONGEST_BLOCK] + "\n..."


def _block(text: str, language: str) -> tuple[str, ...]:
    text = printable(text)
    return ("", _fence(text, 3) + language, text, _fence(text, 3))


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
