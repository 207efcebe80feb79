"""An inspection in the terminal, and a calibration as tables, bars and a plot."""

from collections.abc import Iterator

from rich.table import Table
from rich.text import Text

from truegreen.deliverables.records import Calibration, Inspection, Method, MethodScore, OutcomeCounts, Rate
from truegreen.records.strength import in_words
from truegreen.render.console import badge, console, labelled, text
from truegreen.render.findings import print_findings
from truegreen.render.html import templates
from truegreen.render.phrases import DELIVERABLE_MEANINGS, deliverable_in_words, usage_in_words
from truegreen.rules.wording import plural, some

_NAMES: dict[Method, str] = {
    "existence": "file exists",
    "layer_0": "layer 0",
    "yes_no": "yes/no judge",
    "all_layers": "all layers",
    "without_anchors": "no anchors",
}
_MARKS = {"right": ("#", "green"), "escalated": ("?", "yellow"), "wrong": ("X", "red"), "error": (".", "magenta")}
_BAR_COLUMNS = 20
_MOST_STANDINGS = 3


def print_inspection(inspection: Inspection) -> None:
    out = console()
    out.print(
        Text.assemble(badge(inspection.verdict), " ", (DELIVERABLE_MEANINGS[inspection.verdict], "bold")),
        soft_wrap=True,
    )
    out.print()
    lines = deliverable_in_words(inspection.deliverable) if inspection.deliverable else []
    if contract := inspection.contract:
        lines.append(("contract", f"{contract.source}  SHA-256 {contract.sha256[:12]}"))
    if inspection.terms and not inspection.terms.rubric:
        lines.append(("content", "not judged: there is no rubric and no --task"))
    for label, line in lines:
        labelled(out, label, text(line))
    print_findings(out, inspection.findings)


def print_calibration(calibration: Calibration) -> None:
    out = console()
    out.print(_matrix(calibration), Text("# right   ? escalated to a person   X wrong   . error", "dim"), "", sep="\n")
    rates = _table(["Method"], ["False accepts", "False rejects", "Escalated"])
    for score in calibration.scores:
        rates.add_row(_NAMES[score.method], *map(share, (score.false_accepts, score.false_rejects, score.escalations)))
    out.print(rates, Text("In brackets: the 95% Wilson interval.", "dim"), "", sep="\n")
    for label, line in _notes(calibration):
        labelled(out, label, text(line))
    print_findings(out, calibration.findings)


def plot_of(calibration: Calibration) -> str:
    rows = [
        (_NAMES[s.method], [(_parts(s.valid, True), s.false_rejects), (_parts(s.garbage, False), s.false_accepts)])
        for s in calibration.scores
    ]
    judge = some(seen.value for setting in calibration.judges for seen in setting.observed) or "no model"
    return templates(__name__).get_template("calibration.svg").render(rows=rows, judge=judge, share=share)


def share(rate: Rate) -> str:
    return f"{rate.count}/{rate.of} {rate.count / rate.of:.0%} ({rate.low:.0%}-{rate.high:.0%})" if rate.of else "-"


def _matrix(calibration: Calibration) -> Table:
    table = _table(["Method", "Label"], ["Accepted", "Rejected", "Escalated", "Error"])
    table.add_column(overflow="fold")
    for score in calibration.scores:
        for name, label, tally in ((_NAMES[score.method], "valid", score.valid), ("", "garbage", score.garbage)):
            counts = (tally.accepted, tally.rejected, tally.escalated, tally.error)
            table.add_row(name, label, *map(str, counts), _bar(_parts(tally, label == "valid")))
    return table


def _table(labels: list[str], figures: list[str]) -> Table:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for heading in (*labels, *figures):
        table.add_column(heading, justify="left" if heading in labels else "right", overflow="fold")
    return table


def _parts(tally: OutcomeCounts, valid: bool) -> dict[str, int]:
    right, wrong = (tally.accepted, tally.rejected) if valid else (tally.rejected, tally.accepted)
    return {"right": right, "escalated": tally.escalated, "wrong": wrong, "error": tally.error}


def _bar(parts: dict[str, int]) -> Text:
    """An outcome that happened at all is at least one character wide."""
    total = sum(parts.values())
    widths = {part: max(1, round(count / total * _BAR_COLUMNS)) for part, count in parts.items() if count}
    if widths:
        widths[max(widths, key=widths.__getitem__)] += _BAR_COLUMNS - sum(widths.values())
    return Text.assemble(*((_MARKS[part][0] * width, _MARKS[part][1]) for part, width in widths.items()))


def _notes(calibration: Calibration) -> Iterator[tuple[str, str]]:
    if all(score.method != "yes_no" for score in calibration.scores):
        yield "judge", "none is configured, so whatever passes layer 0 is escalated; see docs/extras/deliverables.md"
    yield from (("judge", in_words(setting)) for setting in calibration.judges)
    for score in calibration.scores:
        yield from _of_the_judge(score)
    standings = sorted(calibration.standings, key=lambda standing: bool(standing.shortfalls))
    for standing in standings[:_MOST_STANDINGS]:
        answer = "no: " + "; ".join(standing.shortfalls) if standing.shortfalls else "yes, with `judge_can_fail`"
        yield "may fail", f"under {some(map(repr, standing.rubric), 1)}: {answer}"
    if len(standings) > _MOST_STANDINGS:
        yield "", f"--json has {len(standings) - _MOST_STANDINGS} more rubrics"


def _of_the_judge(score: MethodScore) -> Iterator[tuple[str, str]]:
    if score.usage.calls and score.method == "all_layers":
        yield "quotes", f"{score.citations.found} of {score.citations.owed} were found in the work"
        yield "votes", f"disagreed on {share(score.unstable)}" if score.unstable else why_no_votes(score)
    if score.usage.calls:
        yield "cost", f"{_NAMES[score.method]}: {usage_in_words(score.usage)}"


def why_no_votes(score: MethodScore) -> str:
    if errors := score.valid.error + score.garbage.error:
        return f"not measured: {plural(errors, 'row')} ended in an error, and no other was voted on twice"
    return "not measured: one vote each"
