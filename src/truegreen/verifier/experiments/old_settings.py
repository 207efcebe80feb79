"""Run head's code and head's tests under the base's test script and settings. `rules/old_command.py` says why."""

import re
from collections.abc import Mapping

from truegreen.engine.engine import Engine
from truegreen.engine.request import Context
from truegreen.engine.runs import Combination, RunSpec
from truegreen.engine.suites import Plan
from truegreen.git.trees import TreeEntry
from truegreen.records import paths
from truegreen.records.patterns import lazy_pattern
from truegreen.records.runs import Run
from truegreen.records.sides import Side
from truegreen.rules import old_command
from truegreen.runners import layout
from truegreen.runners.scripts import script_files, spelled_out
from truegreen.verifier.gathered import Gathered

# Files that set up a runner or a coverage tool, wherever they lie.
_SETTINGS = lazy_pattern(
    r"(?i)\.?(pytest|tox|nextest|tarpaulin|testcoverage)\.(ini|toml|ya?ml)|\.?[\w-]*(coverage|c8|nyc|npm|mocha)rc.*"
    r"|(jest|vitest|vite|karma|nyc|c8|ava|node)[.-](?!.*setup)(.*(conf|base|workspace|projects|preset).*|.*json)"
    r"|pyproject\.toml|setup\.cfg|package\.json|pom\.xml|(maven|jvm)\.config|phpunit\..*|.*\.runsettings|\.simplecov"
    r"|.*\.gradle(\.kts)?|gradle\.properties"
)


def try_old_settings(engine: Engine, gathered: Gathered) -> None:
    context, plan, pinned, view = engine.context, engine.plan, gathered.pinned, gathered.view()
    if not old_command.is_in_doubt(view) or not view.head_run or not view.pinned:
        return
    crossed = [path for path, side in view.suite.sides.items() if side in ("test", "both")]
    settings = _settings_among(crossed, context, plan, pinned, (view.head_run, view.pinned))
    if not settings and not view.last_whole_run("pinned").exit_code:
        return
    gathered.note(settings=tuple(settings))
    manifests = {p: plan.runner.with_new_test_dependencies(p, context.base_tree, context.head) for p in settings}

    def run_with(tests: list[str]) -> Run:
        files: dict[str, TreeEntry | bytes | None] = {path: context.head.entries.get(path) for path in tests}
        files |= {path: content for path, content in manifests.items() if content}
        tree = pinned.tree.with_files(files) if tests else pinned.tree
        # With nothing to cross, the run shows that the failure was no fluke.
        attempt = int(tree.id == pinned.tree.id)
        combination = Combination("old_settings", tree, context.head, pinned.command)
        return gathered.add(engine.run(RunSpec(combination, attempt=attempt)))

    # Data that no test was seen to read may be a later step's, such as the file that a `diff` compares with. So it
    # stays the base's, unless head's tests turn out to need it.
    used = {*view.head_run.test_files, *view.head_run.opened, *view.head_run.support}
    tests = [path for path in crossed if path not in settings]
    certain = [p for p in tests if p in used or p not in context.base_tree or p.endswith(plan.runner.source_suffixes)]
    run = run_with(certain)
    if certain != tests and (run.failures or run.executed != view.head_run.executed):
        run_with(tests)


def exit_status_is_no_matter(engine: Engine, sides: Mapping[str, Side], pinned: Combination) -> bool:
    """Where only the code of tests was crossed, the old settings are head's own, and head's run has met them."""
    plan = engine.plan
    crossed = [p for p, side in sides.items() if side != "code" and not plan.runner.looks_like_a_test(p)]
    if not all(path.endswith((*plan.runner.source_suffixes, ".snap")) for path in crossed):
        return False
    return not (crossed and _settings_among(crossed, engine.context, plan, pinned, ()))


def _settings_among(
    crossed: list[str], context: Context, plan: Plan, pinned: Combination, runs: tuple[Run, ...]
) -> list[str]:
    """The scripts, the files that their steps name, and the tools' own settings. A file of tests is never one."""
    projects = [plan.project(tree, pinned.command) for tree in (context.base_tree, context.head)]
    scripts = {path for project in projects for path in script_files(project)}
    named = {paths.name(word) for word in re.findall(r"(?<![\w./-])[\w./-]+\.\w+", spelled_out(projects[0]))}
    holding = {test.path for run in runs for test in run.tests}

    def is_a_setting(path: str) -> bool:
        name = paths.name(path)
        is_a_tools = bool(_SETTINGS.fullmatch(name)) and not layout.is_test_data(path, ())
        return path in scripts or (name in named and path in context.base_tree) or is_a_tools

    return [path for path in crossed if path not in holding and is_a_setting(path)]
