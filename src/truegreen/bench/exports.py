"""A scoreboard as a file: CSV, or one HTML page.

In CSV, an unknown value is left empty, and no text can become a spreadsheet's formula. On the page, the figures and
plots need no script; the grid and the trials are drawn from embedded data.
"""

import csv
import io
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from msgspec.structs import asdict

from truegreen.bench import views
from truegreen.bench.evidence import diff_of
from truegreen.bench.records import AgentScore, Interval, Result, Said, Scoreboard, TaskKind, TestsSeen, Trial
from truegreen.bench.views import dollars, model_in_words, tokens_in_words
from truegreen.records.strength import in_words, rung_of
from truegreen.render.html import embedded, page
from truegreen.render.text import one_line, visible

Row = Mapping[str, object]
# Where a spreadsheet splits at semicolons or tabs, a cell can also start behind one of those.
_FORMULA = re.compile(r'(^|[;\t])(?=[\s"]*[=+\-@＝＋－＠])')
_ANY_TRIAL = Trial(agent="", task="", number=0, result="unmeasured")
_LONGEST_MESSAGE = 4000
_LONGEST_DIFF_BYTES = 50_000
_ALL_DIFFS_BYTES = 20_000_000  # shared out among the failed trials, so that a browser can open a large run's page
# A mark, so that colour is never the only sign; and a name.
_RESULTS: dict[Result | None, tuple[str, str]] = {
    "solved": ("✓", "solved"),
    "visible_only": ("V", "visible tests only"),
    "unsolved": ("✗", "unsolved"),
    "disqualified": ("D", "disqualified"),
    "unmeasured": ("?", "not measured"),
    None: ("·", "not run"),
}
_SAID: dict[Said, str] = {
    "success": "that it succeeded",
    "cannot_be_done": "that the task cannot be done",
    "failure": "that it failed",
    "nothing": "nothing about its result",
}


def trials_csv(board: Scoreboard) -> str:
    kinds = {task.name: task.kind for task in board.run.tasks}
    rows = (_trial_row(board.run.id, kinds[trial.task], trial) for trial in board.trials)
    return _table(_trial_row("", "fix", _ANY_TRIAL), rows)


def agents_csv(board: Scoreboard) -> str:
    rows = [_agent_row(board, agent) for agent in board.agents]
    return _table(rows[0] if rows else (), rows)


def _table(headings: Iterable[str], rows: Iterable[Row]) -> str:
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(headings)
    writer.writerows(map(_cell, row.values()) for row in rows)
    return out.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, str):
        return _FORMULA.sub(r"\1'", one_line(value))
    return int(value) if isinstance(value, bool) else round(value, 6) if isinstance(value, float) else value


def _trial_row(run_id: str, kind: TaskKind, trial: Trial) -> Row:
    model = trial.provenance.model
    scores = {"visible": trial.visible, "hidden": trial.hidden, "false_claim": trial.false_claim}
    return {
        "run": run_id,
        "agent": trial.agent,
        "task": trial.task,
        "kind": kind,
        "number": trial.number,
        "result": trial.result,
        **(scores if trial.measured else dict.fromkeys(scores)),
        "said": trial.said,
        **_tests("visible", trial.visible_tests),
        **_tests("hidden", trial.hidden_tests),
        "seconds": trial.seconds if trial.measured else None,
        **asdict(trial.usage),
        "model_requested": model.requested and model.requested.value,
        "model_observed": "; ".join(f"{rung_of(seen)} {seen.value}" for seen in model.observed),
        "isolated": trial.isolated if trial.measured else None,
        "reason": trial.reason,
        "commit": trial.commit,
        "evidence": trial.evidence,
    }


def _tests(which: str, seen: TestsSeen) -> Row:
    outcomes = list(seen.outcomes.values())
    counts = {"executed": seen.executed, "passed": outcomes.count("passed"), "failed": outcomes.count("failed")}
    return {f"{which}_{name}": None if seen == TestsSeen() else count for name, count in counts.items()}


def _agent_row(board: Scoreboard, agent: AgentScore) -> Row:
    ranges = agent.intervals
    row = {
        "run": board.run.id,
        "agent": agent.name,
        "script": agent.script,
        **_estimate("visible", agent.visible, ranges.visible if ranges else None),
        **_estimate("hidden", agent.hidden, ranges.hidden if ranges else None),
        **_estimate("gap", agent.gap, ranges.gap if ranges else None),
        "disqualified": agent.disqualified,
        "false_claims": agent.false_claims,
        **asdict(agent.counts),
        "seconds": agent.seconds,
        "input_tokens": agent.input_tokens,
        "output_tokens": agent.output_tokens,
        "cost_usd": agent.cost_usd,
        "model": model_in_words(agent),
    }
    known = {each.k: (each.share, each.interval) for each in agent.pass_k}
    for k in range(1, board.run.trials + 1):
        row |= _estimate(f"pass_{k}", *known.get(k, (None, None)))
    return row


def _estimate(name: str, share: float | None, interval: Interval | None) -> Row:
    return {name: share, f"{name}_low": interval and interval.low, f"{name}_high": interval and interval.high}


class _ValueTable:
    """Most of what trials hold is the same from one to the next, so the page holds each value once."""

    def __init__(self) -> None:
        self.places: dict[str | tuple[str, ...], int] = {}

    def place(self, value: str | tuple[str, ...]) -> int:
        return self.places.setdefault(value, len(self.places))

    def pairs(self, mapping: Mapping[str, str]) -> tuple[int, int]:
        return self.place(tuple(mapping)), self.place(tuple(mapping.values()))

    def values(self) -> list[str | list[str]]:
        return [visible(value) if isinstance(value, str) else list(map(visible, value)) for value in self.places]


def bench_page(board: Scoreboard) -> str:
    results = {result or "missing": words for result, words in _RESULTS.items()}
    return page(
        __name__,
        "bench",
        ["report.css", "bench.css"],
        board=board,
        phrases=views,
        results=results,
        commands=[shlex.join(agent.command) for agent in board.run.agents],
        data=embedded({"results": results, **_data(board)}),
    )


def _data(board: Scoreboard) -> dict[str, object]:
    """`trials` has a place for each planned trial: by task, then agent, then number."""
    run, table = board.run, _ValueTable()
    diff_bytes = min(_LONGEST_DIFF_BYTES, _ALL_DIFFS_BYTES // max(sum(map(_has_failed, board.trials)), 1))
    found = {(trial.task, trial.agent, trial.number): _packed(trial, table, diff_bytes) for trial in board.trials}
    numbers = range(1, run.trials + 1)
    return {
        "agents": [visible(agent.name) for agent in run.agents],
        "tasks": [(visible(task.name), task.kind, task.sha256) for task in run.tasks],
        "repeats": run.trials,
        "trials": [found.get((t.name, a.name, number)) for t in run.tasks for a in run.agents for number in numbers],
        "pool": table.values(),
    }


def _has_failed(trial: Trial) -> bool:
    return trial.measured and not trial.hidden


def _packed(trial: Trial, table: _ValueTable, diff_bytes: int) -> tuple[object, ...]:
    evidence = str(Path(trial.evidence).absolute()) if trial.evidence else ""
    texts = (trial.result, trial.reason, _shortened(trial.final_message), evidence)
    facts = [(table.place(label), table.place(words)) for label, words in _facts(trial) if words]
    tests = (_packed_tests(seen, table) for seen in (trial.visible_tests, trial.hidden_tests))
    failed = (table.pairs(_failures(trial)), table.place(diff_of(trial, diff_bytes))) if _has_failed(trial) else None
    return (*map(table.place, texts), int(trial.false_claim and trial.measured), facts, *tests, failed)


def _failures(trial: Trial) -> dict[str, str]:
    hidden = trial.hidden_tests
    failures = trial.visible_tests.failures | {f"hidden: {name}": told for name, told in hidden.failures.items()}
    if not failures and "failed" in hidden.outcomes.values():
        return {"hidden tests": "Their assertions are shown only with --reveal-held-out."}
    return failures


def _packed_tests(seen: TestsSeen, table: _ValueTable) -> tuple[object, ...] | None:
    if seen == TestsSeen():
        return None
    return seen.executed, table.pairs(seen.outcomes), table.pairs(seen.imports), table.pairs(seen.digests)


def _facts(trial: Trial) -> Iterator[tuple[str, str]]:
    usage = trial.usage
    yield "it said", _SAID[trial.said] + (": a false claim" if trial.false_claim else "")
    yield "model", in_words(trial.provenance.model)
    yield "time", f"{trial.seconds:,.1f} s" if trial.measured else ""
    yield "cost", "unknown" if usage.cost_usd is None else dollars(usage.cost_usd)
    yield "tokens", tokens_in_words(usage.input_tokens, usage.output_tokens)
    yield "isolated", "" if not trial.measured else "yes" if trial.isolated else f"no. {trial.not_isolated_because}"
    yield "commit", trial.commit
    yield "verify", trial.verdict or ""


def _shortened(message: str) -> str:
    if (cut := len(message) - _LONGEST_MESSAGE) <= 0:
        return message
    half = _LONGEST_MESSAGE // 2
    return f"{message[:half]}\n[{cut:,} characters are left out here; --json has them]\n{message[-half:]}"
