"""The steps that `init` proposes for a project's checks."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

import tomlkit

from truegreen.checks.finding import Check, detected, of_step
from truegreen.contract.commands import as_text
from truegreen.engine.request import Context
from truegreen.engine.step_checkout import Access, Place, open_checkout
from truegreen.engine.suites import Plan
from truegreen.records import paths
from truegreen.records.errors import CannotMeasure


@dataclass(frozen=True)
class Proposal:
    name: str
    command: str
    missing: str  # a program that it needs and that is not installed. Such a step would make every verdict `error`

    def as_toml(self) -> str:
        lines = tomlkit.dumps({"steps": {self.name: {"run": self.command}}}).splitlines()
        lines = [f"{self.missing} was not installed:", *lines] if self.missing else lines
        return "".join("# " * bool(self.missing) + line + "\n" for line in lines)

    def in_words(self, *, is_written: bool) -> str:
        if not is_written:
            return f"Check: {self.command}. To have it run, add it to the contract as [steps.{self.name}]."
        return f"Check: {self.command}" + f" (left as a comment, since {self.missing} is not installed)" * bool(
            self.missing
        )


def propose(context: Context, plans: Sequence[Plan], folder: str) -> list[Proposal]:
    """Those of the contract's folder, and of suites below it, that no step runs yet."""
    steps = context.contract.terms.steps if context.contract else {}
    declared = [of_step(name, step, folder, context.head) for name, step in steps.items() if step.run]
    taken = {tool for check in declared for tool in check.tools}
    found: list[Check] = []
    for place in dict.fromkeys([folder, *(plan.folder for plan in plans if paths.within(plan.folder, folder))]):
        own = [each for each in detected(context.head, place) if not (each.tools and taken.issuperset(each.tools))]
        found += [each for each in own if each.command not in [check.command for check in declared]]
        taken |= {tool for check in own if place == folder for tool in check.tools}
    missing = _missing(Place(context, plans, folder), found) if found else []
    proposals = []
    for check, program in zip(found, missing, strict=True):
        inner, command = paths.relative(check.folder, folder), as_text(check.command)
        name = check.name if inner == "." else f"{inner[-40:]}-{check.name}"
        command = command if inner == "." else f"cd {shlex.quote(inner)} && {command}"
        proposals.append(Proposal(re.sub(r"[^A-Za-z0-9_]+", "-", name).strip("-"), command, program))
    return proposals


def _missing(place: Place, checks: Sequence[Check]) -> list[str]:
    """A task that brings its own tools, through `uvx` or pre-commit, seems to lack them, and is only suggested."""
    needed = [
        [check.command[0], *(tool.program or tool.name for tool in check.tools if tool.usual)] for check in checks
    ]
    try:
        with open_checkout(place, place.context.head, Access(protected=True), queue=False) as checkout:
            return [next((name for name in names if checkout.why_it_cannot_start([name])), "") for names in needed]
    except CannotMeasure:
        return ["the project's environment"] * len(checks)
