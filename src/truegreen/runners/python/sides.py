"""The facts about a Python project's files that the split rests on, and the splicing of those that hold both sides."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from truegreen.records import paths
from truegreen.records.patterns import lazy_pattern
from truegreen.records.sides import FileFacts, Naming, Use
from truegreen.runners import layout
from truegreen.runners.mentions import has_a_nearer_namesake
from truegreen.runners.protocol import Spliced, Split
from truegreen.runners.python import source
from truegreen.runners.python.packages import own_name, packages
from truegreen.runners.python.source import is_doctest, looks_like_a_test, module_name
from truegreen.runners.splice import ini_sections, splice, toml_tables
from truegreen.runners.survey import Survey

_RUNNER_FILES = {"conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", ".coveragerc", "tox.toml"}
_TEST_SECTIONS = ini_sections(r"pytest|tool:pytest|coverage:\w+|tox|tox:tox|testenv.*?")
_MIXED_FILES = {
    "pyproject.toml": toml_tables([("tool", "pytest"), ("tool", "coverage"), ("tool", "tox")]),
    "setup.cfg": _TEST_SECTIONS,
    "tox.ini": _TEST_SECTIONS,
}
_TEST_LIBRARY = lazy_pattern(r"(?m)^(import|from) (pytest|unittest|mock|hypothesis|factory|responses|freezegun)\b")
_HELPER_NAME = lazy_pattern(r"test_?(util|helper|support|lib|data)|(mock|fake|stub|fixture|golden|expected)s?(_|$)")
_DEFINES_TESTS = lazy_pattern(r"(?m)^[ \t]*(async )?def test")
# With one of these modules, functions or plugins' fixtures, a test can run the product without importing it.
_RUNS_OTHER_CODE = {"subprocess", "runpy", "importlib", "django", "requests", "httpx", "pexpect"}
_WAYS_TO_RUN_CODE = {"system", "popen", "exec", "__import__", "client", "script_runner", "pytester"}


class PythonSurvey(Survey):
    suffixes = (".py",)

    def describe(self, path: str, common: FileFacts) -> FileFacts:
        facts = replace(
            common,
            holds_tests=path in self._test_files,
            runner_role="settings" if paths.name(path) in _RUNNER_FILES else common.runner_role,
            named_like=self._named_like(path, common.named_like),
        )
        if common.kind != "source" or facts.holds_tests or facts.in_test_folder:
            return facts
        return replace(
            facts,
            written_like_a_helper=self._is_written_like_a_helper(path),
            own_tests=self._own_tests(path),
            published=self._is_published(path),
        )

    def _named_like(self, path: str, common: Naming) -> Naming:
        if common == "test data" and layout.is_test_data(path, self.packages):
            return common
        if not path.endswith(".py"):
            return "expectation" if common == "test data" else common  # a package may have `fixtures` of its own
        if common == "test" or looks_like_a_test(path) or self._has_tests_that_were_not_reached(path):
            return "test"
        return "helper" if self._is_named_like_an_aid(path) or layout.is_a_module_of_cases(path) else ""

    def importers(self, path: str) -> Iterator[Use]:
        if not path.endswith(".py"):
            return
        name = module_name(path)
        for user in self.tree.mentioning(name, "*.py"):
            is_its_own = not has_a_nearer_namesake(path, user, self._modules_named[name])
            if user != path and is_its_own and name in source.imported_names(self.tree.text(user)):
                yield Use(user, "imports")

    def tests_only(self, user: str, path: str) -> bool:
        if user not in self._test_files_that_ran:
            return False
        own = {part.removesuffix(".py") for part in path.split("/")} if path.endswith(".py") else set()
        others, text = (self._project_modules - own) | _RUNS_OTHER_CODE, self.tree.text(user)
        conftests = (self.tree.text(paths.join(folder, "conftest.py")) for folder in paths.ancestors(user))
        running = (conftest for conftest in conftests if source.imported_names(conftest) & others)
        fixtures = {name for conftest in running for name in re.findall(r"def (\w+)", conftest)}
        return not source.imported_names(text) & others and (fixtures | _WAYS_TO_RUN_CODE).isdisjoint(
            re.findall(r"\w+", text)
        )

    @cached_property
    def packages(self) -> set[str]:
        return set(packages(self.project).values()) - self.test_folders

    def find_test_folders(self) -> set[str]:
        # Files that no run collected count only in a folder that cannot be mistaken for the product's.
        by_name = filter(looks_like_a_test, self.project.files)
        uncollected = (path for path in by_name if "tests" in path.split("/") or not self._test_files)
        named = layout.named_test_folders({*self._test_files, *uncollected}, self.project.folder)
        named = {folder for folder in named if paths.name(folder).lower() != self._own_name}
        others = {paths.parent(p) for p in self._test_files if p.endswith(".py") and not layout.in_any(p, named)}
        return named | set(filter(self._holds_only_tests, others))

    def _holds_only_tests(self, folder: str) -> bool:
        """A folder such as `checks`: the product lies elsewhere, and every other module in it is a helper."""
        if paths.within(self.project.folder, folder) or paths.name(folder).lower() == self._own_name:
            return False
        others = (path for path in self._modules_below.get(folder, ()) if self.tree.text(path).strip())
        elsewhere = (path for path in self._loaded_modules if not paths.within(path, folder))
        return any(elsewhere) and all(
            path in self.loaded
            and (self._is_written_like_a_helper(path) or self._is_named_like_an_aid(path))
            and not (self._own_tests(path) or self._is_published(path))
            for path in others
        )

    @cached_property
    def _test_files(self) -> set[str]:
        """A module that only has doctests, or that failed to load while they were looked for, is not among them."""
        results = [test for run in self.runs for test in run.tests if test.path in self.tree]
        real = {test.path for test in results if not test.whole_file and not is_doctest(test.function, test.path)}
        return real | {test.path for test in results if not test.path.endswith(".py") or looks_like_a_test(test.path)}

    @cached_property
    def _test_files_that_ran(self) -> set[str]:
        """A test that was skipped, or that lacked a module, may be waiting for code that is not written yet."""
        results = [test for run in self.runs for test in run.tests]
        return self._test_files - {test.path for test in results if test.missing or not test.executed}

    def _has_tests_that_were_not_reached(self, path: str) -> bool:
        """Under a project's own `python_files`, only the text tells a test file that could not be loaded."""
        if self._test_files and path not in self._unloaded:
            return False
        text = self.tree.text(path)
        return bool(_DEFINES_TESTS.search(text)) and "assert" in text

    @cached_property
    def _unloaded(self) -> set[str]:
        return {test.path for run in self.runs for test in run.tests if test.whole_file}

    def _is_written_like_a_helper(self, path: str) -> bool:
        text = self.tree.text(path)
        stands_alone = paths.join(paths.parent(path), "__init__.py") not in self.tree
        is_plainly_so = _TEST_LIBRARY.search(text) or _HELPER_NAME.match(module_name(path))
        return bool(stands_alone and is_plainly_so) or source.mostly_checks(text)

    def _is_named_like_an_aid(self, path: str) -> bool:
        return layout.is_named_like_an_aid(path, self.project.folder, but_not=self._own_name)

    def _is_published(self, path: str) -> bool:
        return self._own_name.startswith("pytest") or module_name(path) == self._own_name

    def _own_tests(self, path: str) -> tuple[str, ...]:
        name = module_name(path)
        return tuple(
            test
            for each in (f"test_{name}", f"{name}_test")
            for test in self._modules_named.get(each, ())
            if test in self._test_files
        )

    @cached_property
    def _own_name(self) -> str:
        return own_name(self.project)

    @cached_property
    def _project_modules(self) -> set[str]:
        return set(map(module_name, {*self._loaded_modules, *self.packages} - self._test_files))

    @cached_property
    def _loaded_modules(self) -> list[str]:
        return [path for path in self.loaded - self._test_files if paths.name(path) != "conftest.py"]

    @cached_property
    def _modules_named(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in (path for path in self.tree.entries if path.endswith(".py")):
            found[module_name(path)].append(path)
        return found

    @cached_property
    def _modules_below(self) -> dict[str, list[str]]:
        """For each folder, its modules at any depth that are neither tests nor a conftest.py."""
        found = defaultdict(list)
        for path in sorted(self.tree.entries.keys() - self._test_files):
            for folder in paths.ancestors(path) if path.endswith(".py") and paths.name(path) != "conftest.py" else ():
                found[folder].append(path)
        return found

    def splice(self, path: str) -> Split | None:
        if crossing := _MIXED_FILES.get(paths.name(path)):
            return splice(self.base.read(path), self.head.read(path), crossing)
        return self._splice_doctests(path) if self._doctested and path.endswith(".py") else None

    def _splice_doctests(self, path: str) -> Split | None:
        old, new = self.base.text(self.renamed_from.get(path) or path), self.head.text(path)
        if path not in self._doctested and ">>>" not in new:
            return None
        try:
            pinned, control = source.cross(new, old, self._moved_in), source.cross(old, new, {})
        except ValueError:
            return "unsplit" if old and new and _examples(old) != _examples(new) else None
        if pinned == new:
            return None
        return Spliced(pinned.encode(), control.encode() if path in self.base else None)

    @cached_property
    def _doctested(self) -> set[str]:
        modules = [test for run in self.comparison.runs for test in run.tests if test.path.endswith(".py")]
        return {test.path for test in modules if is_doctest(test.function, test.path)}

    @cached_property
    def _moved_in(self) -> dict[str, source.Docstring]:
        changed = [change.path for change in self.comparison.changes if change.path.endswith(".py")]
        return source.inherited((self.base.text(path), self.head.text(path)) for path in changed)


def _examples(text: str) -> list[list[str]]:
    """For a file that we cannot parse: each prompt, up to a blank line or the end of its docstring."""
    return [example.split() for example in re.findall(r">>>.*(?:\n(?!\s*(?:$|\"\"\"|''')).*)*", text, re.M)]
