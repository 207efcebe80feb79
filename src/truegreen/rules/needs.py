"""Tests that can load or start at neither commit measured nothing. That is an error, with what would let them run."""

from collections.abc import Iterable, Iterator
from typing import assert_never

from msgspec.structs import replace

from truegreen.records.findings import Finding
from truegreen.records.needs import Need
from truegreen.rules.suite import SuiteView

_ABOUT_THE_COMMAND = ("run.unfinished", "run.exit_status")


def remedy(need: Need) -> str:
    name = need.name
    match need.kind:
        case "module" if need.install:
            how = f"The tests' environment lacks {name}. Install the package that has it, as with `{need.install}`"
        case "module":
            how = f"The tests' environment lacks {name}. Add the package that has it to the project's dependencies"
        case "version":
            how = f"The installed {name} lacks what is asked of it. Install the version that the project is written for"
        case "variable":
            how = (
                f"The variable {name} is not set. Export it where truegreen runs, which for a hook is the agent's shell"
            )
        case "service":
            how = f"Neither commit can reach the service{f' ({name})' if name else ''}. Start it"
        case "program":
            how = f"The program {name} is not on the PATH. Install it, or add its folder"
        case "library":
            how = f"This machine lacks the system library {name}. Install it with the system's package manager"
        case "installation":
            how = (
                f"The tests start {name} to install something, and truegreen may not change your environment. Run them "
                "once by hand, so that it is installed"
            )
        case "generated":
            how = (
                f"git ignores {name}, so no commit has it. Name the command that makes it as `build` under [tests] in "
                "truegreen.toml, or make it and list it under `carry`"
            )
        case "unknown":
            how = (
                "It fails to load in the same way at the base, so this says nothing about the change. Supply or mend "
                "what the message names"
            )
        case _:
            assert_never(need.kind)
    return f"{how}, then verify again."


def without_false_failures(view: SuiteView, found: Iterable[Finding]) -> Iterator[Finding]:
    """The other rules' findings, less the blame that rests on tests which could not start.

    `failures.py` reports the red tests themselves.
    """
    of_the_command = next((need for need in view.suite.needs if not need.tests), None)
    stopped = [test for test in view.at_head.tests if test.id in view.needs and not view.allowed(test)]
    for finding in found:
        if finding.rule in _ABOUT_THE_COMMAND and of_the_command:
            yield replace(finding, severity="error", next_step=remedy(of_the_command))
        elif finding.rule == "run.nothing_executed" and finding.tests and view.needs.keys() >= set(finding.tests):
            yield replace(finding, severity="error", next_step=remedy(view.needs[finding.tests[0]]))
        elif not (stopped and _follows_from_a_need(view, finding)):
            yield finding


def _follows_from_a_need(view: SuiteView, finding: Finding) -> bool:
    if finding.rule == "contract.must_fix":
        tests = (view.at_base.by_id.get(name) or view.at_head.by_id.get(name) for name in finding.tests)
        now = [each for test in tests if test for each in view.at_head.counterparts(test)]
        return bool(now) and all(each.id in view.needs for each in now)
    if finding.rule == "held_out.failed":
        return not any(test.green for test in view.at_head.tests)
    return finding.rule == "contract.min_executed"
