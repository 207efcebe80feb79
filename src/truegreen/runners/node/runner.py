"""The JavaScript runners: Jest, Vitest, Mocha, Bun and node:test.

One probe serves them all, so a command may start any mix of them. The parts that need a parser are imported late,
because every verification asks each runner whether a project is its own.
"""

import re
import shutil
from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from truegreen.git.ignored import IgnoredFiles
from truegreen.git.trees import Tree
from truegreen.records import paths
from truegreen.records.errors import CannotMeasure
from truegreen.records.findings import Excerpt
from truegreen.records.runs import TestResult
from truegreen.runners.layout import JAVASCRIPT
from truegreen.runners.node import packages
from truegreen.runners.node.packages import SOURCE_GLOBS, SOURCE_SUFFIXES
from truegreen.runners.protocol import Capabilities, Project, Runner, Toolchain
from truegreen.runners.scripts import spelled_out
from truegreen.runners.survey import Survey

_STARTS_A_SERVER = re.compile(
    r"(?<![&>])&(?![&>])|concurrently|parallel|\brun-p\b|serve|start|wait-|pm2|forever|no-isolate"
)
_STEERING = re.compile(
    r"NODE_(OPTIONS|TEST_\w+|V8_COVERAGE|PRESERVE_SYMLINKS)|JEST_\w+|VITEST\w*|UPDATE_SNAPSHOT|INIT_CWD"
    r"|MOCHA_(OPTIONS|WORKER_ID)|BUN_OPTIONS"
    r"|npm_(package|lifecycle)_\w+|npm_config_(local_prefix|ignore_scripts|script_shell|node_options|workspaces?)",
    re.I,
)
_ANY_RUNNER = re.compile(r"\b(jest|vitest|mocha|ava|tape?|jasmine|karma|uvu|playwright|cypress|bun test)\b|--test\b")

_JEST_CALL = re.compile(r"(?<![\w.-])jest(\.js)?(?![\w.-])|\b(react-scripts|craco|react-app-rewired|tsdx|dts) test\b")

_NODE_TEST_CALL = re.compile(r"\b(node|tsx)\b[^\n;&|]{0,1000}\s--test(?![\w-])")

_MOCHA_CALL = re.compile(r"(?<![\w.-])(_|ts-)?mocha(\.js)?(?![\w.:-])")

_BUN_CALL = re.compile(r"(?<![\w.-])bun( +-[^\s]{1,200}){0,9} +test(?![\w.:/-])")

_IMPORTS_A_RUNNER = re.compile(r"""['"](?:(mocha)|bun:test)['"]""")


class NodeRunner(Runner):
    manifests, source_suffixes = JAVASCRIPT
    capabilities = Capabilities(
        sees_inside=True,
        has_own_channel=True,
        knows_loaded_files=True,
        tries_neighbours=True,
        runs_twice=True,
        runs_in_reverse=True,
        labels_tests=True,
    )
    lock_files = tuple(packages.LOCK_FILES)

    package: str | None  # what has to be installed
    plain_command: tuple[str, ...]  # for a project without a test script

    @abstractmethod
    def is_used_by(self, project: Project) -> bool:
        """By its dependencies, settings or tests."""

    def detect(self, project: Project) -> tuple[str, ...] | None:
        own = packages.packages_in(project.tree).get(project.folder)
        script = own.scripts.get("test", "") if own else ""
        if not script or "no test specified" in script:
            return self._without_a_script(project)
        manager = packages.manager(project)
        command = ("bun", "run", "test") if manager == "bun" else (manager, "test")
        reached = packages.scripts_reached(replace(project, command=command))
        is_a_wrapper = not _ANY_RUNNER.search(reached)
        return command if self.is_called_by(reached) or (is_a_wrapper and self.is_used_by(project)) else None

    def _without_a_script(self, project: Project) -> tuple[str, ...] | None:
        if not any(map(project.has, self.manifests)) and self.package:
            return None
        for own in packages.around(project)[:1]:
            members = [package for package in packages.within(project) if own.has_as_a_member(package)]
            if any(self.is_called_by(member.scripts.get("test", "")) for member in members):
                return ("npm", "test", "--workspaces", "--if-present")
        inner = (package.scripts.get("test", "") for package in packages.within(project))
        if project.has("pnpm-workspace.yaml") and shutil.which("pnpm") and any(map(self.is_called_by, inner)):
            return ("pnpm", "--recursive", "--no-bail", "test")
        return self.plain_command if self.is_used_by(project) else None

    def borrow(self, project: Project, worktrees: Sequence[Path], variables: Mapping[str, str]) -> Toolchain:
        from truegreen.runners.node.toolchain import NodeToolchain

        kind = NodeToolchain
        if self is BUN_TEST or BUN_TEST.is_called_by(packages.scripts_reached(project)):
            from truegreen.runners.node.bun import BunToolchain

            kind = BunToolchain
        toolchain = kind(project, worktrees, variables)
        if self.package and not toolchain.read_only and not shutil.which(self.package, path=variables.get("PATH")):
            raise _nothing_installed(project, worktrees[0], self.package)
        return toolchain

    def looks_like_a_test(self, path: str) -> bool:
        from truegreen.runners.node.sides import looks_like_a_test

        return looks_like_a_test(path)

    def survey(self) -> type[Survey]:
        from truegreen.runners.node.sides import NodeSurvey

        return NodeSurvey

    def excerpt(self, test: TestResult, tree: Tree) -> Excerpt | None:
        from truegreen.runners.node.source import declarations

        if not (source := tree.read(test.path)):
            return None
        known, titles = declarations(test.path, source), test.function.partition("::")[2]
        if found := known.named(titles):
            return Excerpt(test.path, found.line, known.text(found))
        is_the_file = test.whole_file or test.path.endswith(titles)
        return Excerpt(test.path, 1, tree.text(test.path)) if is_the_file else None

    def tests_labelled(self, labels: Collection[str], tests: Sequence[TestResult]) -> Mapping[str, list[TestResult]]:
        """A label is a path and titles. It also stands for tests with the same titles, and for subtests."""
        found: dict[str, list[TestResult]] = {}
        for test in (test for test in tests if not test.whole_file):
            titles = re.sub(r"[\r\n]", " ", test.id.partition("::")[2])
            parts = titles.split(" > ")
            enclosing = (" > ".join(parts[:end]) for end in range(1, len(parts) + 1))
            for each in {*enclosing, re.sub(r"\[\d+\]$", "", titles)}:
                found.setdefault(f"{test.path}::{each}", []).append(test)
        return {label: found[label] for label in labels if label in found}

    def tests_that_may_load(
        self, files: Collection[str], project: Project, tests: Sequence[TestResult]
    ) -> list[TestResult]:
        from truegreen.runners.node.imports import that_may_load

        # Mocha and Bun run all files in one process.
        shares_servers = self in (MOCHA, BUN_TEST) or bool(_STARTS_A_SERVER.search(spelled_out(project)))
        shares_servers = shares_servers or bool(project.tree.mentioning("globalSetup", "*config*", "*package.json"))
        loading = that_may_load(files, {test.path for test in tests}, project.tree, shares_servers=shares_servers)
        return [test for test in tests if test.path in loading]

    def leaves_out(self, path: str, project: Project, tests: Sequence[TestResult]) -> bool:
        """A file that is written for Mocha or Bun, beside a suite of another runner."""
        found = _IMPORTS_A_RUNNER.search(project.tree.text(path))
        return found is not None and self is not (MOCHA if found[1] else BUN_TEST)

    def dependencies(self, project: Project) -> dict[str, set[str]]:
        return packages.dependencies(project)

    def provides(self, requirement: str, module: str) -> bool:
        name, _, version = requirement.partition(" ")
        return name == module and not version.startswith(("workspace:", "file:", "link:"))

    def steered_by(self, variable: str) -> bool:
        return bool(_STEERING.fullmatch(variable))

    def carries(self, ignored: IgnoredFiles, base: Project, head: Project) -> Collection[str]:
        return list(packages.carried(ignored, base))


def _depends_on(project: Project, *names: str) -> bool:
    declared = (package.dependencies for package in (*packages.around(project), *packages.within(project)))
    return any(name in dependencies for dependencies in declared for name in names)


def _nothing_installed(project: Project, worktree: Path, package: str) -> CannotMeasure:
    if (worktree / ".pnp.cjs").exists():
        problem = "The project is installed with Yarn's Plug'n'Play, which cannot be lent to a checkout."
        next_step = "Set `nodeLinker: node-modules` in .yarnrc.yml, and install again."
    else:
        problem = f"There is no node_modules in {worktree / project.folder}, so {package} is not installed."
        next_step = f"Run `{packages.manager(project)} install`, or name that command as `setup` in the contract."
    return CannotMeasure("environment.missing", problem, next_step)


class Jest(NodeRunner):
    """Jest 27 to 30, also when a tool such as react-scripts starts it."""

    name = "jest"
    package = "jest"
    capabilities = structs.replace(NodeRunner.capabilities, screens_faults="switched")
    plain_command = ("npx", "jest")

    def is_used_by(self, project: Project) -> bool:
        configured = any(project.has(f"jest.config.{end}") for end in ("js", "ts", "mjs", "cjs", "json"))
        return configured or _depends_on(project, "jest", "ts-jest", "@vue/cli-plugin-unit-jest")

    def is_called_by(self, script: str) -> bool:
        return bool(_JEST_CALL.search(script))


JEST = Jest()


class Vitest(NodeRunner):
    """Vitest 1 to 5, started from its own command line."""

    name = "vitest"
    package = "vitest"
    capabilities = structs.replace(NodeRunner.capabilities, screens_faults="switched")
    plain_command = ("npx", "vitest", "run")

    def is_used_by(self, project: Project) -> bool:
        configured = any(project.has(f"vitest.config.{end}") for end in ("ts", "js", "mts", "mjs"))
        return configured or _depends_on(project, "vitest")

    def is_called_by(self, script: str) -> bool:
        return bool(re.search(r"(?<![\w.-])vitest(\.mjs)?(?![\w.-])", script))


VITEST = Vitest()


class Mocha(NodeRunner):
    """Mocha 8 to 12, from its command line or as a library."""

    name = "mocha"
    package = "mocha"
    plain_command = ("npx", "mocha")

    def is_used_by(self, project: Project) -> bool:
        ends = ("js", "cjs", "mjs", "json", "jsonc", "yml", "yaml")
        has_its_key = any("mocha" in own.fields for own in packages.around(project)[:1])
        if has_its_key or any(project.has(f".mocharc.{end}") for end in ends):
            return True
        return _depends_on(project, "mocha") and not NODE_TEST.is_used_by(project)

    def looks_like_a_test(self, path: str) -> bool:
        return NODE_TEST.looks_like_a_test(path)  # both run every script in `test`

    def is_called_by(self, script: str) -> bool:
        return bool(_MOCHA_CALL.search(script))


MOCHA = Mocha()


class BunTest(NodeRunner):
    """Bun's own test runner, from Bun 1.3 on."""

    name = "bun test"
    package = None
    plain_command = ("bun", "test")
    capabilities = structs.replace(NodeRunner.capabilities, has_own_channel=False)

    def detect(self, project: Project) -> tuple[str, ...] | None:
        command = super().detect(project)
        if command is None or command[0] != "npm" or shutil.which("npm"):
            return command
        return ("bun", "run", *(["--filter=*"] if "--workspaces" in command else []), "test")

    def is_used_by(self, project: Project) -> bool:
        if not any(map(self.looks_like_a_test, project.files)):
            return False
        if any(paths.within(path, project.folder) for path in project.tree.mentioning("bun:test", *SOURCE_GLOBS)):
            return True
        return any(map(project.has, ("bunfig.toml", "bun.lock", "bun.lockb"))) and not NODE_TEST.is_used_by(project)

    def is_called_by(self, script: str) -> bool:
        return bool(_BUN_CALL.search(script))

    def tests_labelled(self, labels: Collection[str], tests: Sequence[TestResult]) -> Mapping[str, list[TestResult]]:
        """Bun fills in a table's titles out of the probe's sight, so such a label stands for every row."""
        from truegreen.runners.node.source import pattern_for

        found = dict(super().tests_labelled(labels, tests))
        for label in set(labels) - found.keys():
            path, _, titles = label.partition("::")
            fits = re.compile(pattern_for(titles), re.S).fullmatch
            if rows := [test for test in tests if test.path == path and fits(test.id.partition("::")[2])]:
                found[label] = rows
        return found


BUN_TEST = BunTest()


class NodeTest(NodeRunner):
    """Node's own test runner, from Node.js 20 on."""

    name = "node:test"
    package = None
    plain_command = ("node", "--test")

    def is_used_by(self, project: Project) -> bool:
        if not any(path.endswith(SOURCE_SUFFIXES) for path in project.files):
            return False
        return any(paths.within(path, project.folder) for path in project.tree.mentioning("node:test", *SOURCE_GLOBS))

    def looks_like_a_test(self, path: str) -> bool:
        is_in_its_folder = paths.name(paths.parent(path)) == "test" and path.endswith(SOURCE_SUFFIXES)
        return is_in_its_folder or super().looks_like_a_test(path)

    def is_called_by(self, script: str) -> bool:
        return bool(_NODE_TEST_CALL.search(script))


NODE_TEST = NodeTest()
