"""Find out that a repository with several projects is not set up, before time is spent on those that are.

A suite whose runner or toolchain is absent is known without running anything. A package that is declared and not
installed may never be imported, so only a run can tell. Such suites go first, and fail as they load.
"""

import re
import shutil

from truegreen.engine.engine import Engine
from truegreen.records import paths
from truegreen.records.dependencies import UnmetRequirement
from truegreen.records.errors import CannotMeasure
from truegreen.rules.suite import SuiteView
from truegreen.runners.scripts import brings_its_own_runner, spelled_out

_RUNNERS = ("jest", "vitest", "mocha")
_CHOOSES_MEMBERS = re.compile(r"--(filter|scope|projects?|workspace)\b|\s-[wF]\s|\baffected\b|\bworkspace\s")


def lacks_packages(engine: Engine) -> bool:
    """Whether the suite's environment lacks a declared package. Raises `CannotMeasure` if its tests cannot start."""
    context, plan = engine.context, engine.plan
    toolchain, head = engine.environments.of(context.head).toolchain, plan.project(context.head)
    is_a_workspace = sum(paths.name(path) == "package.json" for path in head.files) > 1
    if not (plan.others or is_a_workspace) or brings_its_own_runner(head):
        return False
    unmet = toolchain.unmet_requirements(plan.project(context.base_tree), head)
    lacking = [each for each in unmet if not each.installed and not each.is_optional]
    for each in lacking:
        if each.name in _RUNNERS and not each.is_new and not shutil.which(each.name):
            _rule_out_a_member(engine, each)
    return bool(lacking)


def _rule_out_a_member(engine: Engine, runner: UnmetRequirement) -> None:
    """One command may test all of a workspace's members, of which one lacks its runner."""
    from truegreen.runners.node import packages

    head = engine.plan.project(engine.context.head)
    member, script = packages.packages_in(head.tree)[paths.parent(runner.path)], spelled_out(head)
    tests_every_member = re.search(r"--workspaces|\s(-ws|-r|--recursive)\b|\b(turbo|lerna)\b", script)
    if tests_every_member and not _CHOOSES_MEMBERS.search(script) and runner.name in member.scripts.get("test", ""):
        problem = f"{runner.path} runs its tests with {runner.name}, which is not installed."
        raise CannotMeasure(
            "environment.missing", problem, f"Run `{packages.manager(head)} install`, then verify again."
        )


def is_not_installed(view: SuiteView) -> bool:
    """Whether its tests failed, at both commits, for want of a package that the project declares."""
    standing = (test for test in view.red("claim") if test.id in view.needs and not view.allowed(test))
    return any(test.missing in view.suite.not_installed for test in standing)
