"""The change as the experiments on its lines see it: its functions, head's tests, and which of those run what."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from truegreen.engine.engine import Engine
from truegreen.engine.planting import Planter, Trial
from truegreen.engine.reach import Reach
from truegreen.engine.runs import Combination
from truegreen.git.trees import Tree
from truegreen.mutation import probes
from truegreen.mutation.changes import FunctionChange, changed_code
from truegreen.mutation.names import known_as, mentions
from truegreen.mutation.source import Function, Source, Statement
from truegreen.records import limits, paths
from truegreen.records.runs import TestResult
from truegreen.rules.suite import SuiteView
from truegreen.runners.layout import has_a_test_name
from truegreen.verifier.reading import is_product

_MOST_FILES_PROBED = 1500
_MOST_TESTS_READ = 300
_MOST_NAMESAKES = 24


class ChangeUnderTest:
    def __init__(self, engine: Engine, head: Combination, view: SuiteView) -> None:
        assert view.head_run
        self._engine, self._view, self._run, self.head = engine, view, view.head_run, head
        self._sources: dict[tuple[str, str], Source | None] = {}
        self._texts: dict[str, str] = {}
        self.tests = [test for test in view.at_head.tests if test.green and not test.whole_file]
        self.reach = Reach()  # of the changed statements
        self.planter = Planter(engine, head, self.reach)
        runner = engine.plan.runner
        self.obstacle = "" if runner.capabilities.labels_tests else f"the {runner.name} runner cannot run chosen tests"

    def mask(self, text: str) -> str:
        return self._engine.environments.of(self.head.code).masker.tagged(text, keep_lines=True)

    def source(self, path: str, tree: Tree | None = None) -> Source | None:
        """Head's, by default. Two trees that have the same file share its functions and statements."""
        tree = tree or self.head.tree
        if path not in tree or not tree.entries[path].mode.startswith("100"):
            return None
        if (key := (path, tree.entries[path].object_id)) not in self._sources:
            self._sources[key] = Source.of(path, tree.read(path, limits.SOURCE))
        return self._sources[key]

    @cached_property
    def functions(self) -> list[FunctionChange]:
        context, view = self._engine.context, self._view
        old_paths = {change.path: change.renamed_from or change.path for change in context.changes}
        sources = filter(None, (self.source(path) for path in view.suite.sources if path in old_paths))
        pairs = {source: self.source(old_paths[source.path], context.base_tree) for source in sources}
        moved = {old_paths[source.path] for source in pairs}
        gone = (change.path for change in context.changes if change.kind == "removed" and change.path not in moved)
        removed = filter(None, (self.source(path, context.base_tree) for path in gone)) if pairs else ()
        return [each for each in changed_code(pairs, removed) if not self._is_abstract(each)]

    def _is_abstract(self, change: FunctionChange) -> bool:
        """A method that raises "not implemented" is no stub if its class has heirs."""
        if not (owner := change.is_stub and change.function.owner):
            return False
        inherits = re.compile(
            rf"(class \w+\([^):]{{0,300}}|extends\s+[\w.]*)\b{owner}\b"
            rf"|\bimpl\b[^{{;]{{0,300}}\b{owner}(<[^{{;]{{0,300}}>)?\s+for\b"
        )
        tree = self.head.tree
        return any(inherits.search(tree.text(path)) for path in tree.mentioning(owner))

    @cached_property
    def edits_more_than_functions(self) -> bool:
        """Whether the code side changed in a constant, a declaration or a data file."""
        read = {file.path: file for file in self._engine.changed_files}
        for path in self._view.changed_code_files:
            if path not in read or not (source := self.source(path)):
                if not path.endswith((".md", ".rst")):
                    return True
                continue
            inside = {line for function in source.functions for line in function.lines}
            outside = (source.lines[line - 1] for lines in read[path].added for line in lines if line not in inside)
            if any(re.match(r"\s*(?!import|from|use |package|class|#|//|/?\*)\S", line) for line in outside):
                return True
        return False

    def tests_that_may_load(self, files: Collection[str]) -> list[TestResult]:
        loaded = self._run.loaded
        if not files or (loaded is not None and not self._loads_built_files and set(files).isdisjoint(loaded)):
            return []
        project = self._engine.plan.project(self.head.tree)
        return self._engine.plan.runner.tests_that_may_load(files, project, self.tests)

    def may_run_a_copy_of(self, path: str) -> bool:
        """Where the suite has a build, the copy has the probes too."""
        is_built_elsewhere = self._loads_built_files and not self._engine.plan.terms.build
        return is_built_elsewhere and path not in (self._run.loaded or ()) and not self.reach.by_statement

    @cached_property
    def _loads_built_files(self) -> bool:
        return any(
            re.search(r"(^|/)(dist|build|lib|out)/", p) for p in self._run.loaded or () if p not in self.head.tree
        )

    def has_tested_code(self, folder: str) -> bool:
        """Where a runner does not say what was loaded, tests lie beside their code or in a folder of the same name."""
        if self._run.loaded is not None:
            return any(paths.parent(path) == folder and self._is_code(path) for path in self._run.loaded)
        return any(paths.name(paths.parent(path)) == paths.name(folder) for path in self._run.test_files)

    def _is_code(self, path: str) -> bool:
        plan, side = self._engine.plan, self._view.suite.sides.get(path)
        if not (path.endswith(plan.runner.source_suffixes) and paths.within(path, plan.folder) and is_product(path)):
            return False
        in_tests = any(map(has_a_test_name, paths.ancestors(paths.relative(path, plan.folder))))
        return side != "test" and (bool(side) or not (in_tests or plan.runner.looks_like_a_test(path)))

    def entries(self, tree: Tree) -> list[probes.Site] | None:
        """One site for each function of the project. None if there are too many files to probe."""
        loaded = None if self._loads_built_files else self._run.loaded
        files = [path for path in (tree.entries if loaded is None else loaded) if self._is_code(path)]
        if len(files) > _MOST_FILES_PROBED:
            return None
        sources = filter(None, (self.source(path, tree) for path in files))
        return [(each, entry) for source in sources for each in source.functions if (entry := probes.entry(each))]

    @cached_property
    def near_files(self) -> set[str]:
        """The test files that changed, that turned green, or that name a changed function or its file."""
        view, tree = self._view, self.head.tree
        near = {*view.suite.sides, *(test.path for test in view.turned_green())}
        stems = {paths.stem(each.function.source.path).lower() for each in self.functions} - {"__init__", "index"}
        names = {known_as(each.function) for each in self.functions}
        for path in self._run.test_files.keys() - near:
            subject = re.sub(r"^test_?|[_.]?(tests?|spec)$", "", paths.stem(path).lower())
            if subject in stems or not names.isdisjoint(re.findall(r"\w+", tree.text(path))):
                near.add(path)
        return near

    def text_of(self, test: TestResult) -> str:
        if test.function not in self._texts:
            excerpt = self._engine.plan.runner.excerpt(test, self.head.tree)
            self._texts[test.function] = excerpt.text if excerpt else ""
        return self._texts[test.function]

    def names(self, test: TestResult, function: Function) -> bool:
        title = test.function.partition("::")[2] or test.function
        return mentions(function, title, self.text_of(test), self.head.tree.text(test.path))

    def aimed_at(self, functions: Sequence[Function], tests: Sequence[TestResult]) -> list[TestResult]:
        """The tests that are new, edited or newly green, and a few that are named after each function."""
        view = self._view
        aimed = {test.function for test in view.turned_green()} | view.suite.versions.keys()
        aimed |= {test.function for test in tests if test.function not in view.at_base.by_function}
        titles = {test.function: _squeezed(test.function.partition("::")[2]) for test in tests}
        for name in {_squeezed(known_as(function)) for function in functions}:
            aimed.update(sorted(test for test, title in titles.items() if name in title)[:_MOST_NAMESAKES])
        return [test for test in tests if test.function in aimed]

    def closest_first(self, tests: Sequence[TestResult], function: Function) -> list[TestResult]:
        """New and edited tests, then those that name the function. A table's rows take turns with other tests."""
        view, rows = self._view, dict[str, int]()
        ranks = {}
        for test in sorted(tests, key=lambda test: (test.path not in self.near_files, test.path, test.line, test.id)):
            rows[test.function] = rows.get(test.function, 0) + 1
            is_new = test.function not in view.at_base.by_function or test.function in view.suite.versions
            is_named = len(rows) <= _MOST_TESTS_READ and test.path in self.near_files and self.names(test, function)
            ranks[test] = (rows[test.function] > 3, not is_new, not is_named)
        return sorted(ranks, key=ranks.__getitem__)

    def give_tests(self, trial: Trial, statements: Iterable[Statement], reach: Reach | None = None) -> None:
        """Those that run any of the statements. What ran outside any test may serve them all."""
        reach, statements = reach or self.reach, list(statements)
        seen = [test for test in reach.tests_of(statements) if test.id in reach.passed]
        trial.tests = self.closest_first(seen, trial.fault.function)
        trial.runs_on_loading = not reach.shared.isdisjoint(statements)
        if trial.runs_on_loading:
            others = reach.passed.keys() - {test.id for test in seen}
            trial.tests += self.closest_first([reach.passed[name] for name in others], trial.fault.function)


def _squeezed(name: str) -> str:
    return name.replace("_", "").lower()
