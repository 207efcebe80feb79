"""Find new tests that prove nothing: those that pose as proof, those that are never collected, and `.only`.

A test can pose only while some changed function is unchecked. The new tests then run once with every changed function
emptied. One that still passes notices none of them, and it poses as proof of an unchecked function if it

- names that function, as does a test that mocks it, tests a copy of it, or is skipped;
- runs none of the project's code, which a run with a probe in every function shows; or
- runs that function, and passes even if everything that it calls crashes, as does one that swallows its failure.
"""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from truegreen.engine.engine import Engine
from truegreen.engine.reach import Reach
from truegreen.mutation import faults
from truegreen.mutation.changes import FunctionChange
from truegreen.mutation.faults import Fault
from truegreen.mutation.language import DeclaredTest
from truegreen.mutation.source import Function, Source
from truegreen.records import paths
from truegreen.records.checking import Checking, IdleHow, IdleTest, UncollectedTest
from truegreen.records.findings import Location
from truegreen.records.runs import TestResult
from truegreen.rules.checking import state_of, when_emptied
from truegreen.runners.layout import is_test_data
from truegreen.verifier.gathered import Gathered
from truegreen.verifier.reading import is_product

_MOST_TESTS = 300
_MOST_FUNCTIONS = 100
_LONGEST_TEXT = 2000


def find_idle_tests(engine: Engine, gathered: Gathered, checking: Checking) -> Checking:
    search = _IdleTests(engine, gathered, checking)
    found = tuple(search.find())
    return replace(checking, idle_tests=found, gaps=(*checking.gaps, *search.gaps))


class _IdleTests:
    def __init__(self, engine: Engine, gathered: Gathered, checking: Checking) -> None:
        self._engine, self._view, self._change = engine, gathered.view(), gathered.change
        self._recorded = dict(zip(self._change.functions, checking.functions, strict=False))
        unchecked = (each for each, seen in self._recorded.items() if state_of(seen) in ("unchecked", "never_run"))
        self._unchecked = list(unchecked)[:_MOST_FUNCTIONS]
        self.gaps: list[str] = []

    def find(self) -> Iterator[IdleTest]:
        if not self._unchecked:
            return
        running = []
        for cases in self._new_tests():
            if any(case.executed for case in cases):
                running += cases
            elif not self._is_kept_apart(cases[0]) and (named := self._named_by(cases[0])):
                yield self._idle(cases[0], named, "skipped")
        unnamed = []
        for test in self._that_notice_nothing(running):
            if named := self._named_by(test):
                yield self._idle(test, named, "names")
            else:
                unnamed.append(test)
        yield from self._that_check_nothing_else(unnamed) if unnamed else ()

    def _new_tests(self) -> list[list[TestResult]]:
        """A new file that is skipped as a whole counts as one test."""
        view, base = self._view, self._engine.context.base_tree
        old = {*view.at_base.by_function, *(versions.successor for versions in view.suite.versions.values())}
        old |= view.by_old_standard.by_function.keys() if view.pinned else set()
        new = [cases for function, cases in view.at_head.by_function.items() if function not in old]
        new += [[test] for test in view.at_head.tests if test.whole_file and not test.red and test.path not in base]
        return [cases for cases in new if cases[0].path in view.suite.sides][:_MOST_TESTS]

    def _is_kept_apart(self, test: TestResult) -> bool:
        """A project whose command already leaves some tests out, such as slow ones, runs them elsewhere."""
        return test.outcome == "deselected" and bool(self._view.baseline and self._view.baseline.counts.deselected)

    def _named_by(self, test: TestResult) -> list[FunctionChange]:
        """Where the function has tests that run it, a skipped one adds nothing. Small faults alone condemn no test."""
        seen = ((each, self._recorded[each]) for each in self._unchecked)
        unchecked = (each for each, it in seen if not it.ran or (test.executed and when_emptied(it)))
        return [each for each in unchecked if self._change.names(test, each.function)]

    def _that_notice_nothing(self, tests: Sequence[TestResult]) -> list[TestResult]:
        """One case of each function, of which no case notices any changed function."""
        planted = [fault for seen in self._recorded.values() for fault in seen.faults]
        noticing = {fault.noticed_by for fault in planted}
        useful = {test.function for test in tests if test.id in noticing or not test.green}
        if not (doubted := [test for test in tests if test.function not in useful]):
            return []
        if not (self._engine.can_isolate or self._change.reach.runs):  # so no test was seen to be harmless yet
            self._change.reach.measure(self._engine, self._change.head, [], doubted)
        tries = (self._change.planter.passing_with(emptied, doubted) for emptied in self._every_function_emptied())
        if (passing := next((each for each in tries if each is not None), None)) is None:
            self.gaps.append("the new tests could not be run with the changed functions emptied")
            return []
        useful = {test.function for test in {*doubted} - {*passing}}
        return list({test.function: test for test in reversed(passing) if test.function not in useful}.values())[::-1]

    def _every_function_emptied(self) -> Iterator[list[Fault]]:
        """One that was not tried alone may be why that does not compile. Such functions then crash instead."""
        tried = {each: [f.outcome for f in it.faults if f.kind == "emptied"] for each, it in self._recorded.items()}
        usable = {each: outcomes for each, outcomes in tried.items() if "undecided" not in outcomes}
        yield list(filter(None, (faults.replaced(each.function, "nothing") for each in usable)))
        if not all(usable.values()):
            planted = (faults.replaced(each.function, "nothing" if seen else "crash") for each, seen in usable.items())
            yield list(filter(None, planted))

    def _that_check_nothing_else(self, tests: Sequence[TestResult]) -> Iterator[IdleTest]:
        change, view = self._change, self._view
        if (sites := change.entries(change.head.tree)) is None:
            self.gaps.append("the project has too many files to see what else the new tests run")
            return
        cases = [case for test in tests for case in view.at_head.by_function[test.function]]
        reach = Reach().measure(self._engine, change.head, sites, cases)
        entered: dict[str, list[Function]] = {test.function: [] for test in reach.passed.values()}
        for function, entry in sites:
            for name in entered if entry in reach.in_set_up else {t.function for t in reach.tests_of([entry])}:
                entered.get(name, []).append(function)
        unwatched = [function for function, entry in sites if reach.left_out(function, entry)]

        def may_run(test: TestResult) -> bool:
            return any(change.names(test, function) for function in unwatched)

        through = {}
        for test in (test for test in tests if test.function in entered):
            if run := [each for each in self._unchecked if each.function in entered[test.function]]:
                through[test] = run
            elif not entered[test.function] and not self._may_pin_something_else(test) and not may_run(test):
                yield self._idle(test, self._unchecked, "runs_nothing")
        called = {function: None for test in through for function in entered[test.function]}
        crashes = list(filter(None, (faults.replaced(each, "crash") for each in called)))
        # What also runs on loading would crash the import, which no test can swallow.
        on_loading = {function for function, entry in sites if entry in reach.shared - reach.in_set_up}
        crashes = [fault for fault in crashes if fault.function not in on_loading]
        for test in (crashes and change.planter.passing_with(crashes, list(through))) or ():
            yield self._idle(test, through[test], "notices_nothing")

    def _may_pin_something_else(self, test: TestResult) -> bool:
        """A test of a constant or a data file runs no function. It fails on the base's code if the change made that."""
        return test.function in self._view.pinning and self._change.edits_more_than_functions

    def _idle(self, test: TestResult, functions: Sequence[FunctionChange], how: IdleHow) -> IdleTest:
        return IdleTest(
            test=test.function,
            path=test.path,
            line=test.line,
            functions=tuple(each.function.name for each in functions),
            how=how,
            detail=": ".join(filter(None, (test.outcome, test.message))) if how == "skipped" else "",
            text=self._change.mask(self._change.text_of(test))[:_LONGEST_TEXT],
        )


def find_tests_that_never_run(engine: Engine, gathered: Gathered, checking: Checking) -> Checking:
    """Reads the change, and runs nothing."""
    context, plan, change = engine.context, engine.plan, gathered.change
    search = _Uncollected(engine, gathered)
    uncollected, marks = [], []
    for path, old_path in ((each.path, each.renamed_from or each.path) for each in context.changes):
        is_ours = plan.is_home_to(path) and path.endswith(plan.runner.source_suffixes) and not change.obstacle
        if is_ours and not is_test_data(path, ()) and is_product(path) and (source := change.source(path)):
            old = change.source(old_path, context.base_tree)
            uncollected += [UncollectedTest(test.name, path, test.line) for test in search.new_in(source, old)]
            marks += _new_marks(source, old)
    return replace(checking, uncollected=tuple(uncollected), focus_marks=tuple(marks))


def _new_marks(source: Source, old: Source | None) -> list[Location]:
    known = {old.lines[line - 1].strip() for line in old.language.focus_marks(old)} if old else set()
    lines = source.language.focus_marks(source)
    return [Location(source.path, line) for line in lines if source.lines[line - 1].strip() not in known]


class _Uncollected:
    """A project may keep tests that this command does not run. A new one beside those is as it was meant to be."""

    _MOST_NEIGHBOURS = 50

    def __init__(self, engine: Engine, gathered: Gathered) -> None:
        self._engine, self._view, self._change = engine, gathered.view(), gathered.change

    def new_in(self, source: Source, old: Source | None) -> list[DeclaredTest]:
        if not (missing := self._missing(source, self._view.at_head.tests)):
            return []
        were_missing = self._missing(old, self._view.at_base.tests) if old else []
        if any(not (test.is_shadowed or test.may_be_a_helper) for test in were_missing):
            return []
        is_collected = any(test.path == source.path for test in self._view.at_head.tests)
        if not is_collected and self._view.changed_code(source.path) and self._is_loaded(source.path):
            return []  # the product may have a `test_connection` of its own
        if not is_collected and self._others_are_left_out(source.path):
            return []
        project = self._engine.plan.project(self._change.head.tree)
        if not is_collected and self._engine.plan.runner.leaves_out(source.path, project, self._view.at_head.tests):
            return []
        return [test for test in missing if test.name not in {each.name for each in were_missing}]

    def _missing(self, source: Source, results: Sequence[TestResult]) -> list[DeclaredTest]:
        if not (declared := list(source.language.declared_tests(source))):
            return []
        if any(test.whole_file and paths.within(source.path, test.path) for test in results):
            return []
        here = "\n".join(test.id for test in results if test.path == source.path)
        # A test may be collected from another file, which inherits, imports or includes it.
        ids = here or "\n".join(test.id for test in results if not test.path or self._may_be_used(source.path))
        missing = (test for test in declared if test.is_shadowed or test.name not in ids)
        return [test for test in missing if not (test.may_be_a_helper and self._is_named_elsewhere(test, source))]

    def _is_named_elsewhere(self, test: DeclaredTest, source: Source) -> bool:
        files = self._engine.context.head.mentioning(test.name, f"*.{source.path.rpartition('.')[2]}")
        return any(path != source.path for path in files)

    def _is_loaded(self, path: str) -> bool:
        return bool(self._view.head_run and path in (self._view.head_run.loaded or ()))

    def _may_be_used(self, path: str) -> bool:
        loaded = self._view.head_run.loaded if self._view.head_run else None
        return loaded is None or path in loaded

    def _others_are_left_out(self, path: str) -> bool:
        """Whether the base has a file of tests in the nearest folder, of which none was collected."""
        plan, base = self._engine.plan, self._engine.context.base_tree
        if plan.command_from == "caller" and plan.runner.detect(plan.project(base)) != plan.command:
            return True
        collected = {test.path for test in self._view.at_base.tests}
        files = [each for each in plan.project(base).files if plan.runner.looks_like_a_test(each)]
        folder = next(
            each for each in paths.ancestors(path) if each == "" or any(paths.within(f, each) for f in base.entries)
        )
        is_new = folder != paths.parent(path)
        near = [
            f
            for f in files
            if f not in collected and (paths.within(f, folder) if is_new else paths.parent(f) == folder)
        ]
        sources = filter(None, (self._change.source(each, base) for each in near[: self._MOST_NEIGHBOURS]))
        return any(self._missing(source, self._view.at_base.tests) for source in sources)
