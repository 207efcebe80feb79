"""Report the facts about one commit's files that the split rests on. `rules/sides.py` decides.

This is the part that is the same in every language. Each runner's `sides.py` adds its own conventions.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from msgspec.structs import replace

from truegreen.records import paths
from truegreen.records.patterns import lazy_pattern
from truegreen.records.sides import FileFacts, Kind, Naming, Use
from truegreen.runners import layout
from truegreen.runners.mentions import Mentions
from truegreen.runners.protocol import BaseAndHead, Project, Spliced, Split
from truegreen.runners.scripts import package_scripts, script_files

_TEST_NAME = lazy_pattern(r"(?i)(^|[-_.])((run|unit)?tests?|testlib|specs?|checks?|asserts?|tap|ci)([-_.]|$)")
_BUILD_FILE = lazy_pattern(r"(?i)(gnu)?makefile|.*\.mk|\.?justfile|taskfile\..*|noxfile\.py|tasks\.py")
_COMMENT = lazy_pattern(r"(?m)(^|\s)#.*")
_LEADS_TO_A_RUNNER = lazy_pattern(
    r"(?m)\b(pytest|py\.test|unittest|get_runner|tox|nox|jest|vitest|mocha|gotestsum|mvnw?|gradlew?|ctest|prove|bats"
    r"|shunit2?|shellspec|rspec|phpunit|busted)\b"
    r"|(\b(go|cargo|npm|pnpm|yarn|bun|deno|node|make|just|rake|mix|dotnet|swift|manage\.py|django(-admin)?)\b"
    r"|\$[({]?(GO|CARGO|NPM|NODE|MAKE|MVN))[^\n;|&]{0,1000}\b(nex)?test\b"
    r"|\b(PYTEST_\w+|PYTHONPATH|NODE_OPTIONS|GOFLAGS|RUSTFLAGS|MAVEN_(OPTS|ARGS)|GRADLE_OPTS)="  # steers one
    r"|\bnot ok\b|<testcase\b"  # is one
    r"|(?<![\w-])(tests?|spec)/"  # goes through the tests itself
    r"|(^[ \t]*|\bexec\s+)\"\$@\""  # starts whatever it is given
)


class Survey:
    """The base's survey sees only the base's tree, command and runs. Head's is asked only about new files."""

    suffixes: tuple[str, ...]  # of the language's source files

    def __init__(self, comparison: BaseAndHead, of_the_base: "Survey | None" = None) -> None:
        """Without `of_the_base`, this is the base's survey."""
        self.comparison, self.base, self.head = comparison, comparison.base.tree, comparison.head.tree
        self._of_the_base = of_the_base
        self.project = comparison.head if of_the_base else comparison.base
        self.tree = self.project.tree
        self.runs = [run for run in comparison.runs if of_the_base or "baseline" in (run.role, run.of)]
        self.renamed_from = {change.path: change.renamed_from for change in comparison.changes}
        self.loaded = {path for run in self.runs for path in run.loaded or ()}
        self.support = {path for run in self.runs for path in run.support}

    def facts(self, path: str) -> FileFacts:
        """All that can be told without a search for the file's users."""
        kind: Kind = "source" if path.endswith(self.suffixes) else "data" if layout.is_data(path) else "other"
        common = FileFacts(
            kind=kind,
            in_test_folder=layout.in_any(path, self.test_folders),
            runner_role="script" if path in self._scripts else "plugin" if path in self.support else "",
            named_like=self._naming(path, kind),
            in_package=layout.in_any(path, self.packages),
        )
        return self.describe(path, common)

    def uses(self, path: str) -> list[Use]:
        if path.endswith(self.suffixes):
            found = list(self.importers(path))
        else:
            opened = (Use(reader, "opens") for reader in sorted(self._readers.get(path, ())))
            found = [*opened, *self.importers(path), *self._mentions.of(path)]
        return [replace(use, tests_only_this=self.tests_only(use.by, path)) for use in found]

    def describe(self, path: str, common: FileFacts) -> FileFacts:
        """`common`, with what the language's conventions add."""
        return common

    def importers(self, path: str) -> Iterable[Use]:
        """The uses that the language itself has a way to declare."""
        return ()

    def tests_only(self, user: str, path: str) -> bool:
        """Whether `user` is a test that runs none of the project's code, other than `path`."""
        return False

    def product_and_tests(self, path: str) -> tuple[str, str]:
        """A source file's text, with the tests that are written inside it set apart."""
        return self.tree.text(path), ""

    def find_test_folders(self) -> set[str]:
        return set()

    @cached_property
    def packages(self) -> set[str]:
        """The folders that are shipped as the product."""
        return set()

    def splice(self, path: str) -> Split | None:
        """Cross a changed file that holds both sides. None if it does not, or if its test part is unchanged."""
        return None

    def splice_again(self, tests: set[str], spliced: dict[str, Spliced]) -> dict[str, Spliced | None]:
        """Once the test side is known: the files that have to be crossed otherwise for the trees to build."""
        return {}

    @cached_property
    def test_folders(self) -> set[str]:
        """A folder that the base has stays what it was there, whatever the change puts into it."""
        found = self.find_test_folders()
        if self._of_the_base is None:
            return found
        old = {folder for path in self.base.entries for folder in paths.ancestors(path)}
        return self._of_the_base.test_folders | (found - old)

    def _naming(self, path: str, kind: Kind) -> Naming:
        if layout.is_test_data(path, ()):
            return "test data"
        if kind == "source":
            return "test" if layout.rewrites_expectations(path) else ""
        return layout.naming_of_data(path, self.project.folder, self.tree)

    @cached_property
    def _scripts(self) -> set[str]:
        return scripts_of_the_tests(self.project)

    @cached_property
    def _readers(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = defaultdict(set)
        for run in self.runs:
            for path, readers in run.readers.items():
                found[path].update(readers)
        return found

    @cached_property
    def _mentions(self) -> Mentions:
        return Mentions(self.project, self.suffixes, self.product_and_tests)


def scripts_of_the_tests(project: Project) -> set[str]:
    """The scripts that start or hold tests. One that the tests merely load or call is the product."""
    reached = script_files(project)
    return {path for path in reached if _serves_the_tests(path, reached, project)}


def _serves_the_tests(path: str, reached: list[str], project: Project) -> bool:
    command = " ".join([*project.command, *package_scripts(project)])
    if _BUILD_FILE.fullmatch(paths.name(path)) or paths.name(path) in _names_in(command):
        return True
    called = [path]
    for script in called:  # which grows
        names = _names_in(_COMMENT.sub("", project.tree.text(script)))
        called += [other for other in reached if paths.name(other) in names and other not in called]
    return any(_is_plainly_the_tests(script, project) for script in called)


def _names_in(text: str) -> set[str]:
    return set(re.findall(r"[\w.-]+", text))


def _is_plainly_the_tests(path: str, project: Project) -> bool:
    folders = (folder for folder in paths.ancestors(path) if not paths.within(project.folder, folder))
    if _TEST_NAME.search(paths.name(path)) or any(layout.has_a_test_name(f) or paths.name(f) == "t" for f in folders):
        return True
    return bool(_LEADS_TO_A_RUNNER.search(_COMMENT.sub("", project.tree.text(path))))
