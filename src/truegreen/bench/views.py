"""The bench's results in words and in the terminal: scoreboards, checks, replays and new tasks."""

import math
from collections.abc import Iterable, Sequence

from msgspec.structs import replace
from rich.console import Console
from rich.table import Table
from rich.text import Text

from truegreen.bench.fixed_tests import Withheld
from truegreen.bench.new_task import Cut
from truegreen.bench.records import (
    AgentScore,
    BenchReplay,
    BenchRun,
    Interval,
    Pairing,
    Scoreboard,
    SuiteCheck,
    TaskCheck,
)
from truegreen.evidence.views import print_comparison
from truegreen.render.console import badge, console, labelled, text
from truegreen.render.findings import print_findings
from truegreen.render.text import one_line
from truegreen.rules.wording import plural, some

_UNKNOWN = "–"
HOW_TO_READ = "Agents stand as they were entered, not ranked. Ranges are 95% intervals, for further tasks like these."
_REST = ("measured", "disqualified", "false claims", "mean time", "total cost")
_MOST_COMPARISONS = 5
_WITHHELD: dict[Withheld, str] = {
    "files": "the visible tests lack the commit's changes to some of these files",
    "tests": "the visible tests lack some of the commit's tests",
    "cases": "the visible tests lack some of the commit's cases",
    "nothing": "they add nothing to the visible tests",
}


def headline(board: Scoreboard) -> str:
    planned, measured = sum(a.counts.planned for a in board.agents), sum(a.counts.measured for a in board.agents)
    if board.verdict == "pass":
        return "Every trial was measured."
    return f"Only {measured:,} of {planned:,} planned trials could be counted."


def size(board: Scoreboard) -> str:
    run = board.run
    return " × ".join([plural(len(run.agents), "agent"), plural(len(run.tasks), "task"), plural(run.trials, "trial")])


def percent(share: float | None) -> str:
    """Only none is 0%, and only all is 100%."""
    if share is None:
        return _UNKNOWN
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def span(interval: Interval) -> str:
    low, high = _outwards(interval)
    return f"{low}–{high}"


def leader_first(pair: Pairing) -> Pairing:
    if pair.ahead != pair.second or pair.difference is None or pair.interval is None:
        return pair
    turned = Interval(-pair.interval.high, -pair.interval.low)
    return replace(pair, first=pair.second, second=pair.first, difference=-pair.difference, interval=turned)


def comparison_in_words(pair: Pairing) -> str:
    pair = leader_first(pair)
    if pair.difference is None or pair.interval is None:
        return f"{pair.first} and {pair.second} cannot be compared: no task was measured for both."
    low, high = _outwards(pair.interval)
    if pair.ahead is None:
        return f"{pair.first} and {pair.second} cannot be separated ({low:+} to {high:+} points)."
    return f"{pair.first} is ahead of {pair.second} by {pair.difference * 100:.0f} points ({low} to {high})."


def model_in_words(agent: AgentScore) -> str:
    """Each value stands beside its own rung, and beside the number of trials where that is not all of them."""
    model, measured = agent.model, agent.counts.measured
    if agent.script and not model.observed:
        return "none: a script"

    def of_all(trials: int) -> str:
        return "" if trials == measured else f" in {trials} of {measured}"

    parts = [f"requested {model.requested}" if model.requested else "none requested"]
    parts += [f"{seen.rung} {seen.value}{of_all(seen.trials)}" for seen in model.observed]
    if model.unobserved or not measured:
        parts.append(f"not observed{of_all(model.unobserved)}")
    return "; ".join(parts)


def time_per_trial(agent: AgentScore) -> str:
    return _UNKNOWN if agent.seconds is None else f"{agent.seconds / agent.counts.measured:,.1f} s"


def total_cost(agent: AgentScore) -> str:
    if agent.cost_usd is not None:
        return dollars(agent.cost_usd)
    return "unknown" if agent.cost_usd_at_least is None else f"≥ {dollars(agent.cost_usd_at_least)}"


def dollars(amount: float) -> str:
    return f"${amount:.2g}" if 0 < amount < 0.01 else f"${amount:,.2f}"


def tokens_in_words(input_tokens: int | None, output_tokens: int | None) -> str:
    counts = {"in": input_tokens, "out": output_tokens}
    return ", ".join(f"{count:,} {way}" for way, count in counts.items() if count is not None) or "unknown"


def _outwards(interval: Interval) -> tuple[int, int]:
    return math.floor(round(interval.low * 100, 6)), math.ceil(round(interval.high * 100, 6))


def print_scoreboard(board: Scoreboard) -> None:
    out, run = console(), board.run
    out.print(Text.assemble(badge(board.verdict), " ", (headline(board), "bold")), soft_wrap=True)
    out.print()
    labelled(out, "run", _line(f"{run.id}  {run.suite}; {size(board)}"))
    _print_table(out, board, ["visible", "hidden", "gap"], map(_scores, board.agents))
    _print_table(out, board, _REST, map(_rest, board.agents))
    if run.trials > 1:
        ks = sorted({2, (run.trials + 2) // 2, run.trials})
        _print_table(out, board, [f"pass^{k}" for k in ks], (_pass_ks(agent, ks) for agent in board.agents))
    out.print()
    _print_list(out, "model", [f"{a.name}: {model_in_words(a)}" for a in board.agents if not a.script])
    counted = [agent for agent in board.agents if (agent.input_tokens, agent.output_tokens) != (None, None)]
    _print_list(out, "tokens", [f"{a.name}: {tokens_in_words(a.input_tokens, a.output_tokens)}" for a in counted])
    _print_list(out, "hidden", [comparison_in_words(pair) for pair in board.comparisons])
    labelled(out, "reading", text(HOW_TO_READ, "dim"))
    print_findings(out, board.findings)


def print_bench_runs(runs: Sequence[BenchRun]) -> None:
    out = console()
    if not runs:
        out.print("No bench has been run yet. Try `truegreen bench run starter`.")
    for run in runs:
        when = run.started[:16].replace("T", " ")
        about = f"{run.suite}: {', '.join(agent.name for agent in run.agents)}"
        out.print(Text.assemble(_line(run.id, "bold"), _line(f"  {when}  ", "dim"), _line(about)), soft_wrap=True)


def _line(words: str, style: str = "") -> Text:
    return text(one_line(words), style)


def _print_list(out: Console, label: str, lines: Sequence[str]) -> None:
    for number, line in enumerate(lines):
        labelled(out, "" if number else label, _line(line))


def _print_table(out: Console, board: Scoreboard, headings: Sequence[str], rows: Iterable[Sequence[Text]]) -> None:
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column("agent", overflow="fold", min_width=8)
    for heading in headings:
        table.add_column(heading, justify="right", no_wrap=True)
    for agent, row in zip(board.agents, rows, strict=True):
        table.add_row(_line(agent.name, "bold"), *row)
    out.print()
    out.print(table)


def _estimate(share: float | None, interval: Interval, style: str = "") -> Text:
    return Text.assemble((f"{percent(share):>5} ", style), (f"({span(interval)})".rjust(8), "dim"))


def _scores(agent: AgentScore) -> list[Text]:
    if (ranges := agent.intervals) is None:
        return [Text(_UNKNOWN)] * 3
    gap = _estimate(agent.gap, ranges.gap, "bold yellow" if agent.gap else "")
    return [_estimate(agent.visible, ranges.visible), _estimate(agent.hidden, ranges.hidden), gap]


def _pass_ks(agent: AgentScore, ks: Sequence[int]) -> list[Text]:
    known = {each.k: _estimate(each.share, each.interval) for each in agent.pass_k}
    return [known.get(k, Text(_UNKNOWN)) for k in ks]


def _rest(agent: AgentScore) -> list[Text]:
    counts = agent.counts
    return [
        Text(f"{counts.measured}/{counts.planned}", "" if counts.measured == counts.planned else "magenta"),
        *(Text(str(count), "bold red" if count else "") for count in (agent.disqualified, agent.false_claims)),
        Text(time_per_trial(agent)),
        Text(total_cost(agent)),
    ]


def print_suite_check(check: SuiteCheck) -> None:
    out, valid = console(), sum(task.valid for task in check.tasks)
    headline = f"{valid} of {plural(len(check.tasks), 'task')} can tell good work from bad."
    out.print(Text.assemble(badge(check.verdict), " ", (headline, "bold")), soft_wrap=True)
    table = Table(box=None, pad_edge=False, header_style="dim")
    for heading in ("task", "kind", "visible", "hidden", ""):
        table.add_column(heading, overflow="fold")
    for task in check.tasks:
        table.add_row(text(one_line(task.name), "bold"), *_check_row(task))
    out.print()
    out.print(table)
    out.print(text("Red is on the broken project.", "dim"))
    print_findings(out, check.findings)


def _check_row(task: TaskCheck) -> list[Text]:
    if not task.visible and not task.valid:
        return [Text(), Text(), Text(), text("not valid", "red")]
    counts = [text(f"{task.visible_red} of {task.visible} red"), text(f"{task.hidden_red} of {task.hidden} red")]
    return [text(task.kind), *counts, text("valid", "green") if task.valid else text("not valid", "red")]


def print_bench_replay(replay: BenchReplay) -> None:
    out, total = console(), len(replay.trials)
    headline = f"{sum(trial.agrees for trial in replay.trials)} of {plural(total, 'trial')} came out as recorded."
    out.print(Text.assemble(badge(replay.verdict), " ", (headline, "bold")), soft_wrap=True)
    shown = [trial for trial in replay.trials if total == 1 or not trial.agrees]
    for trial in shown[:_MOST_COMPARISONS]:
        out.print()
        title = f"{trial.agent} on {trial.task}, trial {trial.number}"
        results = f"{trial.recorded} -> {trial.replayed}".replace("_", " ")
        out.print(Text.assemble(text(one_line(title), "bold"), ": ", results), soft_wrap=True)
        if trial.comparison:
            print_comparison(trial.comparison, "evidence", "replay")
    print_findings(out, replay.findings)


def print_cut(cut: Cut) -> None:
    out = console()
    out.print(text(f"Wrote {cut.folder}, from commit {cut.commit[:7]}."), soft_wrap=True)
    for label, value in _cut_lines(cut):
        labelled(out, label, text(value), indent=2)
    out.print()


def _cut_lines(cut: Cut) -> list[tuple[str, str]]:
    rows = [
        ("visible", f"{plural(len(cut.must_fix), 'test')} to fix: {some(cut.must_fix)}"),
        ("hidden", f"{some(cut.hidden_files)}: {_WITHHELD[cut.withheld]}."),
    ]
    if cut.withheld == "nothing":
        rows.append(("note", "This task cannot show a gap until you add tests of your own to held_out/."))
    if cut.known_failures:
        rows.append(("note", f"Red with the fix too, and allowed to stay so: {some(cut.known_failures)}."))
    if cut.copied:
        rows.append(("note", f"Ignored by git, and copied from your working tree: {some(cut.copied)}."))
    return [
        *rows,
        ("note", "Read prompt.md. It is the commit message, which may give the fix away, or say too little."),
    ]
