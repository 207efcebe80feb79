"""The facts about a JavaScript project's files that the split rests on, and the splicing of those with both sides."""

import re
from collections import defaultdict
from functools import cached_property

from msgspec.structs import replace

from truegreen.git.trees import Tree
from truegreen.records import paths
from truegreen.records.sides import FileFacts, Naming, RunnerRole, Use
from truegreen.runners import layout
from truegreen.runners.node import packages, splices
from truegreen.runners.node.packages import SOURCE_SUFFIXES
from truegreen.runners.node.splices import vite_config
from truegreen.runners.protocol import Split
from truegreen.runners.splice import Crossing, splice, toml_tables
from truegreen.runners.survey import Survey

_SUFFIX = r"\.[cm]?[jt]sx?"
_TEST_FILE = re.compile(
    rf"(.*/)?([^/]*[._-](test|spec|test-d)|test|test-(?!util|helper|setup|support|data)[^/]*|__tests__/.*){_SUFFIX}"
)
_RUNNER_FILE = re.compile(
    rf"(jest|vitest)[.-].*(config|setup|workspace|projects|preset).*|(jest|vitest)\..*json|setup-?(Tests|jest){_SUFFIX}"
    r"|(tsconfig|\.swcrc|\.babelrc|babel)([.-].*)?[.-](test|spec|jest|vitest)s?([.-].*)?(?<![jt]s)(?<!sx)(?<!md)"
    r"|\.?mocharc([.-].*)?|mocha\.opts"
    r"|\.?(test|spec|jest)\.(swcrc|babelrc)|\.env\.test.*|\.npmrc|\.(c8|nyc)rc.*|node\.config\.json|.*\.snapshot",
    re.I,
)
_VITE_CONFIG = re.compile(rf"vite\.config{_SUFFIX}")
_BUNFIG = "bunfig.toml"
_HELPER_NAME = re.compile(r"(^|[/._-])(test-?(util|helper|setup|support|data|lib)|mock|fake|stub|fixture)", re.I)
_TEST_LIBRARY = re.compile(
    r"""['"](vitest|node:test|bun:test|mocha|@jest/globals|@testing-library/[\w/-]+|chai|sinon|supertest)['"]"""
    r"|\b(jest|vi)\.(fn|mock|spyOn)\(|\bexpect\(.{0,500}\)\.(to|not)"
)
_CHECKS = re.compile(r"\A(?>.*?(function|const|exports\.) ?(assert|check|expect|verify)).*\bassert[.(]", re.S)
_ONLY_COMPARES = re.compile(r"\A(?!.*\breturn +[^\s;]).*\bassert\.\w*[eE]qual\(", re.S)
_RUNS_NO_PROJECT_CODE = re.compile(
    r"(node:)?(test|assert|fs|path|url|os|util)(/\w+)?|vitest|bun:test|mocha|@jest/globals|chai|.*\.json"
)


def looks_like_a_test(path: str) -> bool:
    """`test-utils.js` does not, although node:test would run it."""
    return bool(_TEST_FILE.fullmatch(path))


class NodeSurvey(Survey):
    suffixes = SOURCE_SUFFIXES

    def describe(self, path: str, common: FileFacts) -> FileFacts:
        if self._is_shared_with_the_build(path):
            return replace(common, named_like="test data" if common.named_like == "test data" else "document")
        has_tests_inside = self._has_tests_inside(path, self.tree)
        facts = replace(
            common,
            holds_tests=path in self._test_files and not has_tests_inside,
            runner_role=self._role(path) or common.runner_role,
            named_like=common.named_like or self._named_like(path),
        )
        if facts.holds_tests or facts.in_test_folder:
            return facts
        if common.kind != "source":
            return replace(facts, published=self._is_published(path))
        text = "" if has_tests_inside else self.tree.text(path)
        return replace(
            facts,
            written_like_a_helper=any(sign.search(text) for sign in (_TEST_LIBRARY, _CHECKS, _ONLY_COMPARES)),
            own_tests=self._own_tests(path),
            published=self._is_published(path),
        )

    def _is_shared_with_the_build(self, path: str) -> bool:
        name = paths.name(path)
        return bool(splices.SETTINGS.fullmatch(name) or _VITE_CONFIG.fullmatch(name) or name == _BUNFIG)

    def _role(self, path: str) -> RunnerRole:
        if _RUNNER_FILE.fullmatch(paths.name(path)) or "/__mocks__/" in f"/{path}":
            return "settings"
        return "script" if path in self._starters else ""

    def _named_like(self, path: str) -> Naming:
        if not path.endswith(SOURCE_SUFFIXES):
            return "expectation" if _HELPER_NAME.search(path) else ""
        if looks_like_a_test(path):
            return "test"
        is_named_so = _HELPER_NAME.search(path) or layout.is_a_module_of_cases(path)
        return "helper" if is_named_so or layout.is_named_like_an_aid(path, self.project.folder) else ""

    def importers(self, path: str) -> list[Use]:
        """Any other file is imported by its whole name, which is found among the strings."""
        users = packages.importers(self.tree, path) if path.endswith((*SOURCE_SUFFIXES, ".json")) else []
        return [Use(user, "imports") for user in users]

    def tests_only(self, user: str, path: str) -> bool:
        """A helper such as `test-utils.js` may well be all that a test imports, and bring the product with it."""
        is_a_source = path.endswith(SOURCE_SUFFIXES)
        if is_a_source and not layout.is_named_like_an_aid(path, self.project.folder):
            return False
        if user not in self._test_files or self._has_tests_inside(user, self.tree):
            return False
        others = {
            name for name in packages.specifiers(self.tree.text(user)) if not _RUNS_NO_PROJECT_CODE.fullmatch(name)
        }
        return len(others) <= int(is_a_source)

    def product_and_tests(self, path: str) -> tuple[str, str]:
        product, _, tests = self.tree.text(path).partition(f"if ({splices.IN_SOURCE.decode()})")
        return product, tests

    def _has_tests_inside(self, path: str, *trees: Tree) -> bool:
        is_a_source = path.endswith(SOURCE_SUFFIXES) and not looks_like_a_test(path)
        return is_a_source and any(splices.IN_SOURCE in (tree.read(path) or b"") for tree in trees)

    def _own_tests(self, path: str) -> tuple[str, ...]:
        stem = paths.name(packages.stem(path))
        tests = (test for test in self._tests_by_subject.get(stem, ()) if test != path)
        return tuple(test for test in tests if stem != "index" or paths.parent(test) == paths.parent(path))

    def _is_published(self, path: str) -> bool:
        """An entry point has no importer but its tests, and may well be a library for tests."""
        known = packages.packages_in(self.tree)
        owner = next((known[folder] for folder in paths.ancestors(path) if folder in known), None)
        entries = str([owner.fields.get(key) for key in ("main", "module", "exports", "bin")]) if owner else ""
        stem = paths.name(packages.stem(path))
        is_the_index = owner and paths.relative(packages.stem(path), owner.folder) in (
            "index",
            "src/index",
            "lib/index",
        )
        return bool(is_the_index or (stem != "index" and re.search(rf"[/']{re.escape(stem)}[.']", entries)))

    @cached_property
    def packages(self) -> set[str]:
        homes = {self.project.folder, *packages.packages_in(self.tree)}
        return {paths.join(home, name) for home in homes for name in ("src", "lib", "app")}

    @cached_property
    def _test_files(self) -> set[str]:
        return {test.path for run in self.runs for test in run.tests}

    @cached_property
    def _tests_by_subject(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for test in sorted(self._test_files):
            found[re.sub(r"[._-](test|spec)$", "", paths.name(packages.stem(test)))].append(test)
        return found

    @cached_property
    def _starters(self) -> set[str]:
        """Node scripts that are named for starting the runner."""
        words = re.findall(rf"(?<![\w./-])[\w./-]+{_SUFFIX}\b", packages.scripts_reached(self.project))
        return {
            paths.join(self.project.folder, word) for word in words if re.search("test|jest|mocha", paths.name(word))
        }

    def find_test_folders(self) -> set[str]:
        """A package is the product whatever its name, as `packages/testing` is."""
        tests = {*self._test_files, *filter(looks_like_a_test, self.project.files)}
        known = packages.packages_in(self.tree)
        named = layout.named_test_folders(tests, self.project.folder)
        return {f for f in named if not (f in known and known[f].fields.keys() & {"main", "exports"})}

    def splice(self, path: str) -> Split | None:
        if splices.SETTINGS.fullmatch(paths.name(path)):
            return splices.split(paths.name(path), self.base.read(path), self.head.read(path))
        crossing = self._crossing(path)
        return splice(self.base.read(path), self.head.read(path), crossing) if crossing else None

    def _crossing(self, path: str) -> Crossing | None:
        if paths.name(path) == packages.MANIFEST:
            projects = (self.comparison.base, self.comparison.head)
            return splices.package_json("\n".join(map(packages.scripts_reached, projects)))
        if paths.name(path) == _BUNFIG:
            return toml_tables([("test",)])
        if _VITE_CONFIG.fullmatch(paths.name(path)):
            both = self.base.text(path) + self.head.text(path)
            return vite_config(path) if "test" in both or "VITEST" in both else None
        return splices.in_source_tests(path) if self._has_tests_inside(path, self.base, self.head) else None
