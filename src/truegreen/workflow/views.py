"""A workflow and a build: in words, in the terminal, and as a drawing for the web page."""

import shlex
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from rich.console import Console
from rich.text import Text

from truegreen.records.facts import Report
from truegreen.records.findings import Finding, Verdict
from truegreen.records.steps import Attempt, Build, Decision
from truegreen.records.strength import Provenance, Setting, in_words
from truegreen.records.transcripts import Usage
from truegreen.render.console import badge, console, labelled, text
from truegreen.render.findings import print_findings
from truegreen.render.html import Section, templates
from truegreen.render.phrases import facts_in_words
from truegreen.render.text import one_line
from truegreen.rules.wording import plural, some
from truegreen.workflow.records import Move, State, StepState, Workflow
from truegreen.workflow.rules import causes, up_to

_MARKS: dict[State, str] = {
    "done": "✓",
    "ready": "○",
    "running": "◐",
    "waiting": "◆",
    "blocked": "·",
    "failed": "✗",
    "error": "!",
    "outcome_unknown": "?",
}
_COLOURS: dict[State, str] = {
    "done": "green",
    "ready": "cyan",
    "running": "cyan",
    "waiting": "yellow",
    "blocked": "dim",
    "failed": "red",
    "error": "magenta",
    "outcome_unknown": "yellow",
}
_ASKS = {"approve": "Approve", "reject": "Reject", "retry": "Allow one more run of"}
_BUILD_MEANINGS: dict[Verdict, str] = {
    "pass": "The agent's work is verified, and waits on a branch.",
    "fail": "The agent did not get the work done.",
    "error": "This could not be measured. That says nothing about the work.",
    "review": "The tests are green, but there is something for you to decide.",
}
_BOX_WIDTH, _BOX_HEIGHT, _GAP_ACROSS, _GAP_DOWN = 176, 50, 48, 20
_NAME_IN_A_BOX = 16  # characters
_TONES: dict[State, str] = {
    "done": "pass",
    "ready": "advisory",
    "running": "advisory",
    "waiting": "review",
    "blocked": "",
    "failed": "fail",
    "error": "error",
    "outcome_unknown": "review",
}


def _state_in_words(step: StepState) -> str:
    return step.state.replace("_", " ")


def _actor_in_words(step: StepState) -> str:
    return "effects" if step.effects else step.actor


def gate_in_words(workflow: Workflow, name: str) -> str:
    step, commit = workflow.step(name), workflow.subject.commit[:10]
    if step.state == "done":
        return one_line(f"{name} is done on {commit}: {step.reason}.")
    why = (f"{cause.name}: {_state_in_words(cause)} ({cause.reason})" for cause in causes(up_to(workflow.steps, name)))
    return one_line(f"{name} is shut on {commit}. {'; '.join(why)}.")


def _provenance_in_words(who: Literal["builder", "judge"], provenance: Provenance) -> Iterator[tuple[str, str]]:
    for name, setting in provenance.settings.items():
        if name == "model" or setting != Setting():
            yield who if name == "model" else "", f"{name}: {in_words(setting)}"


def _actors_in_words(workflow: Workflow) -> list[tuple[str, str]]:
    builders = [line for builder in workflow.builders for line in _provenance_in_words("builder", builder)]
    judges = (judge for step in workflow.steps for judge in step.judges)
    return [*builders, *(line for judge in judges for line in _provenance_in_words("judge", judge))]


def graph(steps: Sequence[StepState]) -> list[str]:
    """The lines that lead to each step's mark. A step's own line runs down from its mark to those that need it."""
    last_needed = {need: row for row, step in enumerate(steps) for need in step.needs}
    lanes: list[str | None] = []
    rows = []
    for row, step in enumerate(steps):
        line, joined = "", False
        for name in lanes:
            if name in step.needs:
                line += (("╰", "├"), ("┴", "┼"))[joined][last_needed[name] > row]
                joined = True
            else:
                line += "│" if name else "─" if joined else " "
            line += "─" if joined else " "
        rows.append(line)
        lanes = [name if name and last_needed.get(name, 0) > row else None for name in (*lanes, step.name)]
        while lanes and lanes[-1] is None:
            lanes.pop()
    return rows


def print_workflow(workflow: Workflow, arguments: Sequence[str]) -> None:
    """`arguments` named this commit, its base and its contract, and are repeated in the moves."""
    out = console()
    _print_lines(out, [*_about(workflow), *_actors_in_words(workflow)])
    _print_steps(out, workflow.steps)
    print_findings(out, [finding for step in workflow.steps if step.state != "done" for finding in step.findings])
    if moves := dict.fromkeys((_typed(move, arguments), some(move.who, most=5)) for move in workflow.moves):
        out.print()
    for number, (command, who) in enumerate(moves):
        labelled(out, "" if number else "moves", Text.assemble(text(command, "bold"), text(f"  ({who})", "dim")))


def print_proposal(decision: Decision, workflow: Workflow, report: Report | None, *, stderr: bool) -> None:
    out = console(stderr=stderr)
    out.print(text(f"{_ASKS[decision.choice]} `{decision.step}` on {decision.standard.commit}", "bold"), soft_wrap=True)
    out.print()
    changed = [("changed", some((change.path for change in report.changes), most=20))] if report else []
    judged = decision.standard
    changed += [("read it", f"git diff {judged.base[:12]} {judged.commit[:12]}")] if judged.base else []
    _print_lines(
        out, [*(facts_in_words(report) if report else _about(workflow)), *changed, *_actors_in_words(workflow)]
    )
    _print_steps(out, workflow.steps)
    print_findings(out, decision.findings)


def _about(workflow: Workflow) -> list[tuple[str, str]]:
    subject, base = workflow.subject, workflow.base
    lines = [("commit", f"{subject.commit[:10]}  {'uncommitted work' if subject.snapshot else subject.title}")]
    if base:
        lines.append(("base", f"{base.commit[:10]}  {base.chosen_as}; {plural(base.commits_judged, 'commit')} judged"))
    lines.append(("contract", f"SHA-256 {workflow.contract[:12]}" if workflow.contract else "none at the base"))
    if workflow.not_in_force:
        declared = f"the commit's own truegreen.toml declares {some(workflow.not_in_force)}"
        lines.append(("", f"not yet in force: {declared}; it applies once it is in the base"))
    return lines


def _print_lines(out: Console, lines: Sequence[tuple[str, str]]) -> None:
    for label, line in lines:
        labelled(out, label, text(one_line(line)))


def _print_steps(out: Console, steps: Sequence[StepState]) -> None:
    names = [
        Text.assemble((line, "dim"), (_MARKS[step.state], _COLOURS[step.state]), " ", (step.name, "bold"))
        for line, step in zip(graph(steps), steps, strict=True)
    ]
    width, longest = max(name.cell_len for name in names) + 2, max(len(_state_in_words(step)) for step in steps) + 2
    out.print()
    for name, step in zip(names, steps, strict=True):
        name.truncate(width, pad=True)
        state = (_state_in_words(step).ljust(longest), _COLOURS[step.state])
        actor = (_actor_in_words(step).ljust(9), "dim")
        out.print(Text.assemble(name, actor, state, text(one_line(step.reason))), soft_wrap=True)


def _typed(move: Move, arguments: Sequence[str]) -> str:
    words = {"advance": ["advance"], "retry": ["approve", move.step, "--retry"]}.get(move.action)
    return shlex.join(["truegreen", *(words or [move.action, move.step]), *arguments])


def print_build(build: Build, arguments: Sequence[str]) -> None:
    """`arguments` named the contract."""
    out = console()
    out.print(Text.assemble(badge(build.verdict), " ", (_BUILD_MEANINGS[build.verdict], "bold")), soft_wrap=True)
    if build.base:
        out.print()
        for label, line in _lines(build):
            labelled(out, label, text(one_line(line)))
    print_findings(out, build.findings)
    if build.branch and build.verdict != "fail":
        out.print()
        words = ["truegreen", "advance", build.branch, "--base", build.base[:10], *arguments]
        labelled(out, "next", text(shlex.join(words), "bold"))


def _lines(build: Build) -> Iterator[tuple[str, str]]:
    where = f"on the new branch {build.branch}" if build.branch else "in truegreen's own store only"
    yield "commit", f"{build.commit[:10]}  {where}" if build.commit else "none"
    yield "base", build.base[:10] + ("  uncommitted changes were not given to the agent" if build.uncommitted else "")
    contained = "not contained" if build.containment == "not contained" else f"contained by {build.containment}"
    yield "ran", f"{shlex.join(build.command)}; {contained}"
    yield from _provenance_in_words("builder", build.provenance)
    for number, attempt in enumerate(build.attempts, 1):
        yield f"attempt {number}" if number < 10 else str(number), _attempt(attempt)
    yield "in all", f"{build.seconds:.1f} s; {_usage(build.usage)}"


def _attempt(attempt: Attempt) -> str:
    rules = some(finding.rule for finding in attempt.findings if finding.is_open)
    return f"{attempt.verdict}{f' ({rules})' if rules else ''}; {attempt.seconds:.1f} s; {_usage(attempt.usage)}"


def _usage(usage: Usage) -> str:
    counts = {"tokens in": usage.input_tokens, "tokens out": usage.output_tokens}
    parts = [f"{count:,} {what}" for what, count in counts.items() if count is not None]
    parts += [] if usage.cost_usd is None else [f"${usage.cost_usd:.4f}"]
    return f"{', '.join(parts)}, by the agent's account" if parts else "usage not stated"


class _Box(NamedTuple):
    step: StepState
    x: int
    y: int

    @property
    def title(self) -> str:
        name = self.step.name
        return f"{_MARKS[self.step.state]} {name if len(name) <= _NAME_IN_A_BOX else name[: _NAME_IN_A_BOX - 1] + '…'}"

    @property
    def actor(self) -> str:
        return _actor_in_words(self.step)

    @property
    def state(self) -> str:
        return _state_in_words(self.step)

    @property
    def tone(self) -> str:
        return _TONES[self.step.state]


def workflow_section(workflow: Workflow, already_shown: Sequence[Finding]) -> Section:
    boxes = _boxes(workflow.steps)
    values = {
        "boxes": list(boxes.values()),
        "box": (_BOX_WIDTH, _BOX_HEIGHT),
        "size": (max(box.x for box in boxes.values()) + _BOX_WIDTH, max(box.y for box in boxes.values()) + _BOX_HEIGHT),
        "lines": [_line(boxes[need], box) for box in boxes.values() for need in box.step.needs],
        "actors": _actors_in_words(workflow),
        "findings": [finding for step in workflow.steps for finding in step.findings if finding not in already_shown],
    }
    return Section("Workflow", templates(__name__).get_template("workflow.html"), values)


def _boxes(steps: Sequence[StepState]) -> dict[str, _Box]:
    boxes: dict[str, _Box] = {}
    for step in steps:
        x = max((boxes[need].x + _BOX_WIDTH + _GAP_ACROSS for need in step.needs), default=0)
        boxes[step.name] = _Box(step, x, sum(box.x == x for box in boxes.values()) * (_BOX_HEIGHT + _GAP_DOWN))
    return boxes


def _line(start: _Box, end: _Box) -> str:
    """One that passes a column runs in the gap below its row, so that it never seems to touch another box."""
    left, right, half = start.x + _BOX_WIDTH, end.x, _BOX_HEIGHT // 2
    points = [(left, start.y + half), (right, end.y + half)]
    if right - left > _GAP_ACROSS:
        gap = start.y + _BOX_HEIGHT + _GAP_DOWN // 2
        points[1:1] = [(left + _GAP_ACROSS, gap), (right - _GAP_ACROSS, gap)]
    bends = (f"C{(x + u) // 2} {y} {(x + u) // 2} {v} {u} {v}" for (x, y), (u, v) in pairwise(points))
    return f"M{left} {start.y + half} {' '.join(bends)}"
