"""The steps as a graph. A contract that passes `mistakes_in_steps` can be put in order."""

import re
import shlex
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from msgspec.structs import fields, replace

from truegreen.contract.keys import Key
from truegreen.records.contract import MAIN_SUITE, Contract, Step

MOST_STEPS = 100

_NAME = re.compile(r"\w[\w.:-]{0,63}")
_KEYS = {
    "tests": ("platform",),
    "command": ("run", "needs", "effects", "secrets", "scripts", "platform", "timeout", "slow"),
    "judge": ("judge", "judge_command", "needs", "rubric", "independent", "min_rung", "secrets", "timeout"),
    "person": ("person", "needs"),
}
_CHOOSE_AN_ACTOR = "Give it one of `run`, `judge` (or `judge_command`) and `person = true`."

Found = Iterator[tuple[Key, str, str]]  # where, the problem, the next step


def steps_in_order(contract: Contract) -> dict[str, Step]:
    """Each step after all that it needs, `tests` first, and otherwise as written."""
    steps = _with_implied_needs(contract)
    ordered: dict[str, Step] = {}
    while waiting := [name for name in steps if name not in ordered]:
        name = next(name for name in waiting if all(need in ordered for need in steps[name].needs))
        ordered[name] = steps[name]
    return ordered


def upstream(steps: dict[str, Step], name: str) -> set[str]:
    """Every step that this one needs, directly or not."""
    found: set[str] = set()
    pending = list(steps[name].needs)
    while pending:
        if (need := pending.pop()) not in found:
            found.add(need)
            pending += steps[need].needs
    return found


def secret_names(contract: Contract) -> set[str]:
    return {name for step in contract.steps.values() for name in step.secrets}


def mistakes_in_steps(contract: Contract) -> Found:
    if len(contract.steps) > MOST_STEPS:
        yield ("steps",), f"there are over {MOST_STEPS} steps.", "Join some commands in a script."
    for name, step in contract.steps.items():
        yield from _in_names(name, step, [MAIN_SUITE, *contract.steps])
        yield from _in_actor(name, step)
    try:
        TopologicalSorter({name: step.needs for name, step in contract.steps.items()}).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        yield ("steps", cycle[0], "needs"), f"the steps form a cycle: {' needs '.join(cycle)}.", "Remove one need."


def _with_implied_needs(contract: Contract) -> dict[str, Step]:
    """Nothing is judged, approved or deployed before its tests are verified, whether or not `needs` says so."""
    steps = {MAIN_SUITE: Step(), **contract.steps}
    gated = {name for name, step in steps.items() if step.effects or step.actor in ("judge", "person")}
    for name in gated:
        above = upstream(steps, name)
        if MAIN_SUITE not in above and gated.isdisjoint(above):
            steps[name] = replace(steps[name], needs=(MAIN_SUITE, *steps[name].needs))
    return steps


def _in_names(name: str, step: Step, known: list[str]) -> Found:
    if not _NAME.fullmatch(name):
        yield ("steps", name), f"{name!r} cannot be a step's name.", "Use up to 64 letters, digits and `_.:-`."
    for need in step.needs:
        if need not in known:
            problem = f"step `{name}` needs `{need}`, and there is no such step."
            yield ("steps", name, "needs"), problem, f"The steps are: {', '.join(dict.fromkeys(known))}."
    for secret in step.secrets:
        if not re.fullmatch(r"[A-Za-z_]\w*", secret):
            yield ("steps", name, "secrets"), "`secrets` takes the names of variables.", "Leave their values out."


def _in_actor(name: str, step: Step) -> Found:
    given = [field.name for field in fields(step) if getattr(step, field.name) != getattr(Step(), field.name)]
    actors = [key for key in given if key in ("run", "judge", "judge_command", "person")]
    actor = "tests" if name == MAIN_SUITE else step.actor
    if name != MAIN_SUITE and not actors:
        yield ("steps", name), f"step `{name}` has no actor.", _CHOOSE_AN_ACTOR
    elif name != MAIN_SUITE and len({key.removesuffix("_command") for key in actors}) > 1:
        problem = f"step `{name}` has two kinds of actor: `{actors[0]}` and `{actors[-1]}`."
        yield ("steps", name, actors[-1]), problem, "Split it into two steps, of which one needs the other."
    for key in ("run", "judge_command"):
        if (command := getattr(step, key)) and not any(
            shlex.split(command, comments=True) if isinstance(command, str) else command[:1]
        ):
            yield ("steps", name, key), f"`{key}` of step `{name}` runs nothing.", "Give it a command."
    for key in given:
        if key not in _KEYS[actor]:
            problem = f"`{key}` means nothing for the {actor} step `{name}`."
            yield ("steps", name, key), problem, f"Its keys are: {', '.join(_KEYS[actor])}."
