"""Find a repository's suites when nobody has named them, and the runner behind a folder or a command.

There is at most one suite for each language in each project folder. With `pyproject.toml`, `web/package.json` and
`examples/demo/package.json`, the suites are pytest at the root and npm in `web`. Examples and the like are set aside.
"""

import fnmatch
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from msgspec import Struct

from truegreen.contract.commands import as_text
from truegreen.contract.tasks import scripts_in
from truegreen.engine.request import Context
from truegreen.engine.sandboxes import contained_queries
from truegreen.git.trees import Tree
from truegreen.process.variables import inherit
from truegreen.records import paths
from truegreen.records.contract import Suite
from truegreen.records.errors import CannotMeasure
from truegreen.runners import LANGUAGES, RUNNER_NAMES, runner_named, runners_of
from truegreen.runners.layout import Language, has_a_test_name
from truegreen.runners.protocol import Project, Runner
from truegreen.runners.scripts import spelled_out, wrapped_commands

# Projects in these are not what the repository is about, and its developers seldom have them installed.
_ASIDE = re.compile(
    r"\..+|_*(docs?|website|examples?|samples?|demos?|templates?|bench(es|marks?)?|fuzz|scripts|tools|fixtures?|testdata"
    r"|e2e|vendor(ed)?|third[-_]?party|3rdparty|external|deps|node_modules|contrib|playground)_*|.*\{\{.*",
    re.I,
)
# A runner that also runs another's tests, and that other, which needs nothing installed.
_STAND_INS = {"pytest": "unittest", "cargo nextest": "cargo test"}
# Other runners of JavaScript, and what to add to `npm test` so that each prints TAP.
_PRINTS_TAP = {"tap": " -- --reporter=tap", "ava": " -- --tap", "tape": ""}
_LONGEST_SCRIPT = 200


class Found(Struct, frozen=True):
    folder: str
    runner: Runner
    command: tuple[str, ...]

    @property
    def place(self) -> tuple[str, tuple[str, ...]]:
        """The same for runners of one language, which share their manifests."""
        return self.folder, self.runner.manifests


@dataclass(frozen=True)
class _Pruned(Project):
    """A project without the folders in it that are not its own."""

    without: frozenset[str] = frozenset()

    @cached_property
    def files(self) -> list[str]:
        prefixes = tuple(folder + "/" for folder in self.without)
        return [path for path in super().files if not path.startswith(prefixes)]


def find_suites(tree: Tree, start: str, terms: Suite) -> list[Found]:
    """In `start` and below, outermost first."""
    names: dict[str, set[str]] = defaultdict(set)
    for path in tree.entries:
        folder, _, name = path.rpartition("/")
        names[folder].add(name)
    folders = {above for folder in names for above in (folder, *paths.ancestors(folder))}
    below = {folder for folder in folders if folder != start and paths.within(folder, start)}
    aside = frozenset(folder for folder in below if _ASIDE.fullmatch(paths.name(folder)))
    hidden = aside | set(filter(has_a_test_name, below))
    visible = {f: names[f] for f in (start, *below) if hidden.isdisjoint((f, *paths.ancestors(f)))}
    present = map(runners_of, _languages_in(tree))
    found = [suite for runners in present for suite in _of_a_language(tree, start, terms, runners, visible, aside)]
    return sorted(found, key=lambda suite: (suite.folder != start, suite.folder))


def _languages_in(tree: Tree) -> list[Language]:
    names = {path.rpartition("/")[2] for path in tree.entries}
    signs = names | {name[name.rfind(".") :] for name in names}
    return [each for each in LANGUAGES if not signs.isdisjoint((*each.manifests, *each.source_suffixes))]


def _first_in(project: Project, runners: list[Runner]) -> Found | None:
    return next((Found(project.folder, r, command) for r in runners if (command := r.detect(project))), None)


def is_still_there(suite: Found, tree: Tree) -> bool:
    return any(paths.join(suite.folder, name) in tree for name in suite.runner.manifests)


def _of_a_language(
    tree: Tree, start: str, terms: Suite, runners: list[Runner], names: dict[str, set[str]], aside: frozenset[str]
) -> Iterator[Found]:
    """A suite takes in the projects below it, as a workspace does, unless they have a lock file of their own."""
    language = runners[0]
    declared = {folder for folder, inside in names.items() if not inside.isdisjoint(language.manifests)}
    locked = {folder for folder, inside in names.items() if any(fnmatch.filter(inside, g) for g in language.lock_files)}
    homes = declared | {folder for folder in locked if declared.isdisjoint(paths.ancestors(folder))}
    found: list[Found] = []
    for folder in sorted({start, *homes}):
        outer = [suite for suite in found if paths.within(folder, suite.folder)]
        if outer and (folder not in declared & locked or any(_names(suite, folder) for suite in outer)):
            continue
        # A Python manifest may hold no more than a linter's settings, so it does not vouch for tests further down.
        vouches = folder in declared and ".py" not in language.source_suffixes
        others = frozenset(() if vouches else (home for home in homes if not paths.within(folder, home))) | aside
        if suite := _first_in(_Pruned(tree, folder, (), terms, others), runners):
            found.append(suite)
            yield suite


def _names(suite: Found, folder: str) -> bool:
    words = re.findall(r"[\w./-]+", as_text(suite.command))
    return any(paths.join(suite.folder, word.removesuffix("/...")) == folder for word in words)


def usual_suite(context: Context, project: Project, runner: Runner | None) -> Found:
    runners = [runner] if runner else list(map(runner_named, RUNNER_NAMES))
    for tree in (context.base_tree, context.head):
        if found := _first_in(replace(project, tree=tree, command=()), runners):
            return found if runner else installed(context, found, project.terms)
    names = ", ".join(runner.name for runner in runners if runner.manifests)
    if project.command:
        raise CannotMeasure(
            "call.no_tests",
            f"The command starts none of: {names}. An exit code alone does not show that any test ran.",
            "Have it write JUnit XML or TAP, and name that in the contract: see docs/reference/runners.md.",
        )
    if not runner:
        _rule_out_another_runner(replace(project, tree=context.head))
    raise CannotMeasure(
        "call.no_tests",
        f"No tests were found in {project.folder or 'the repository'} for any of: {names}.",
        "Run truegreen in the project's folder, or give the test command: `truegreen verify -- COMMAND`.",
    )


def _rule_out_another_runner(project: Project) -> None:
    """A package with a test script has tests, even if none of our runners is behind it."""
    script = scripts_in(project.text("package.json")).get("test", "")
    if not script or "no test specified" in script:
        return
    option = _PRINTS_TAP.get(re.split(r"[;&|]", script)[-1].strip().partition(" ")[0])
    terms = "a `command` that prints TAP" if option is None else f'`command = "npm test{option}"`'
    raise CannotMeasure(
        "call.no_tests",
        f"The test script of package.json, `{script[:_LONGEST_SCRIPT]}`, starts no runner that truegreen knows.",
        f'Write a contract whose [tests] has `runner = "tap"` and {terms}. Give it with `--contract FILE`, or commit '
        "it to the base as truegreen.toml. For JUnit XML, see docs/reference/runners.md.",
    )


def runner_behind(context: Context, project: Project, home: str) -> Runner:
    """The command's own words count first, then its scripts, then its wrapper's settings, then the folder `home`."""
    projects = [replace(project, tree=tree) for tree in (context.base_tree, context.head)]
    for script in (" ".join(project.command), *map(spelled_out, projects), *map(wrapped_commands, projects)):
        if called := _called_by(script, project.tree):
            usual = _first_in(replace(project, command=()), called) if len(called) > 1 else None
            return usual.runner if usual else called[0]
    return usual_suite(context, replace(project, folder=home), None).runner


def _called_by(script: str, tree: Tree) -> list[Runner]:
    """The runners of languages that the tree lacks are imported only if none of the others is called."""
    likely = (runner for language in _languages_in(tree) for runner in runners_of(language))
    called = [runner for runner in likely if runner.is_called_by(script)]
    if len(called) == 1:
        return called
    return [runner for runner in map(runner_named, RUNNER_NAMES) if runner.is_called_by(script)]


def installed(context: Context, suite: Found, terms: Suite) -> Found:
    """The suite with its stand-in runner, if that can run it and the environment may lack the first choice."""
    if suite.runner.name not in _STAND_INS:
        return suite
    project = Project(context.base_tree, suite.folder, (), terms)
    stand_in = _first_in(project, [runner_named(_STAND_INS[suite.runner.name])])
    if stand_in is None or terms.setup:
        return stand_in or suite
    try:
        with contained_queries(context, terms):
            suite.runner.borrow(project, context.repository.worktrees, inherit(suite.runner.steered_by)[0])
    except CannotMeasure:
        return stand_in
    return suite
