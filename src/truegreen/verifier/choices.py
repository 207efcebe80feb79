"""Which runner serves one folder, or stands behind one command."""

from dataclasses import replace

from truegreen.records.contract import Suite
from truegreen.records.errors import CannotMeasure
from truegreen.runners import RUNNER_NAMES, runner_named, runners_of
from truegreen.runners.protocol import Project, Runner
from truegreen.runners.scripts import spelled_out
from truegreen.runners.wrappers import wrapped_commands
from truegreen.verifier.detection import Found, first_in, languages_in
from truegreen.verifier.request import Context
from truegreen.verifier.sandboxes import contained_queries
from truegreen.workspace.trees import Tree
from truegreen.workspace.variables import inherit

# A runner that also runs another's tests, and that other, which needs nothing installed.
_STAND_INS = {"pytest": "unittest"}


def usual_suite(context: Context, project: Project, runner: Runner | None) -> Found:
    runners = [runner] if runner else list(map(runner_named, RUNNER_NAMES))
    for tree in (context.standard, context.head):
        if found := first_in(replace(project, tree=tree, command=()), runners):
            return found if runner else installed(context, found, project.terms)
    names = ", ".join(runner.name for runner in runners if runner.manifests)
    if project.command:
        raise CannotMeasure(
            "call.no_tests",
            f"The command starts none of: {names}. An exit code alone does not show that any test ran.",
            "Have it write JUnit XML or TAP, and name that in the contract: see docs/runners.md.",
        )
    raise CannotMeasure(
        "call.no_tests",
        f"No tests were found in {project.folder or 'the repository'} for any of: {names}.",
        "Run truegreen in the project's folder, or give the test command: `truegreen verify -- COMMAND`.",
    )


def runner_behind(context: Context, project: Project, home: str) -> Runner:
    """The command's own words count first, then its scripts, then its wrapper's settings, then the folder `home`."""
    projects = [replace(project, tree=tree) for tree in (context.standard, context.head)]
    for script in (" ".join(project.command), *map(spelled_out, projects), *map(wrapped_commands, projects)):
        if called := _called_by(script, project.tree):
            usual = first_in(replace(project, command=()), called) if len(called) > 1 else None
            return usual.runner if usual else called[0]
    return usual_suite(context, replace(project, folder=home), None).runner


def _called_by(script: str, tree: Tree) -> list[Runner]:
    """The runners of languages that the tree lacks are imported only if none of the others is called."""
    likely = (runner for language in languages_in(tree) for runner in runners_of(language))
    called = [runner for runner in likely if runner.is_called_by(script)]
    if len(called) == 1:
        return called
    return [runner for runner in map(runner_named, RUNNER_NAMES) if runner.is_called_by(script)]


def installed(context: Context, suite: Found, terms: Suite) -> Found:
    """The suite with its stand-in runner, if that can run it and the environment may lack the first choice."""
    if suite.runner.name not in _STAND_INS:
        return suite
    project = Project(context.standard, suite.folder, (), terms)
    stand_in = first_in(project, [runner_named(_STAND_INS[suite.runner.name])])
    if stand_in is None or terms.setup:
        return stand_in or suite
    try:
        with contained_queries(context, terms):
            suite.runner.borrow(project, context.repository.worktrees, inherit(suite.runner.steered_by)[0])
    except CannotMeasure:
        return stand_in
    return suite
