"""See which tests run the changed statements, with as few tests as will do.

The tests run with probes in stages, and the next stage is made only if someone still has a question:

1. Where the near tests are many: the closest few of them, such as the new ones.
2. The tests that are near the change: those in changed files, and those that name a changed function.
3. The rest of those that may load a changed file.

Old tests that reached no changed code in `pinned` (`unaffected.py`) are left out, unless no other test enters some
function. That is worth being sure of, and a new function's file may be one that no test runs at all.
"""

import re
from collections.abc import Callable, Container, Iterable, Sequence

from truegreen.engine.engine import Engine
from truegreen.engine.reach import Probed, begin_with_probes
from truegreen.mutation import probes
from truegreen.mutation.changes import FunctionChange
from truegreen.mutation.source import Statement
from truegreen.records.errors import CannotMeasure
from truegreen.records.runs import TestResult
from truegreen.runners.scripts import uses_containers
from truegreen.verifier.change import ChangeUnderTest

_MOST_PROBED_FUNCTIONS = 2000
_MANY_TESTS, _FEW_FUNCTIONS, _FEW_FILES, _MOST_TESTS_READ = 150, 8, 2, 1000
_RETURNS_EARLY = re.compile(r"(?m)\breturn[ \t]{0,9}(?:[;}#]|//|\r?$)")


class Reaching:
    """What it sees goes into `change.reach`."""

    def __init__(self, engine: Engine, change: ChangeUnderTest, unaffected: Container[str]) -> None:
        self._engine, self._change, self._reach = engine, change, change.reach
        in_containers = uses_containers(engine.plan.project(engine.context.head))
        self.obstacle = change.obstacle or ("its tests run in a container" if in_containers else "")
        probed = [] if self.obstacle else change.functions[:_MOST_PROBED_FUNCTIONS]
        self.sites = {each: sites for each in probed if (sites := _sites_of(each))}
        self.is_compiled = any(each.function.source.language.is_compiled for each in probed)
        tests = change.tests_that_may_load({each.function.source.path for each in self.sites})
        if any(each.old and not set(sites) <= set(each.statements) for each, sites in self.sites.items()):
            unaffected = ()  # a function that only lost lines is judged by all the tests that enter it
        spared = [test for test in tests if test.id in unaffected]
        left_out = {test.id for test in spared} - {test.id for test in self._that_call_one(spared)}
        self._unlikely = [test for test in spared if test.id in left_out]
        self._stages = [stage for stage in self._in_stages([t for t in tests if t.id not in left_out]) if stage]
        self._first: Callable[[], Probed] | None = None

    def begin_beside(self) -> None:
        if self._stages:
            self._first = begin_with_probes(self._engine, self._change.head, self._all_sites(), self._stages[0])

    def until_all_has_run(self) -> None:
        was_isolated = self._first is not None
        while not self._all_has_run() and self.widen():
            pass
        if was_isolated and (tests := self.may_have_left_early()):
            self._stages.insert(0, tests)
            self.widen()
        for is_near in (True, False):
            idle = (each for each in self.sites if not self._is_entered(each) and (is_near or each.old is None))
            tests = [test for test in self._unlikely if (test.path in self._change.near_files) == is_near]
            if tests and any(idle):
                self._stages.append(tests)
                self.widen()

    def may_have_left_early(self) -> list[TestResult]:
        """In isolation, a test may pass by returning when it finds no server. That matters if some line never ran."""
        tests = () if self._all_has_run() else self._near(self._reach.passed.values())
        return [test for test in tests if _RETURNS_EARLY.search(self._change.text_of(test))]

    def _all_has_run(self) -> bool:
        return all(self._reach.ran(site) for change in self.sites for site in self.built(change))

    def _that_call_one(self, tests: Iterable[TestResult]) -> list[TestResult]:
        """A test that enters a function and misses its changed lines has neighbours that may not."""
        functions = [each.function for each in self.sites if each.old][:_FEW_FUNCTIONS]
        return [test for test in self._near(tests) if any(self._change.names(test, each) for each in functions)]

    def _near(self, tests: Iterable[TestResult]) -> list[TestResult]:
        return [test for test in tests if test.path in self._change.near_files][:_MOST_TESTS_READ]

    def _is_entered(self, change: FunctionChange) -> bool:
        return any(map(self._reach.ran, filter(None, [probes.entry(change.function)])))

    def widen(self) -> bool:
        """Make the next stage, and say whether there was one."""
        if not self._stages or self._reach.failure:
            return False
        engine, tests, begun, self._first = self._engine, self._stages.pop(0), self._first, None
        try:
            if begun:
                self._reach.add(engine, begun())
            else:
                self._reach.measure(engine, self._change.head, self._all_sites(), tests)
        except CannotMeasure as error:
            self.give_up(error)
        return bool(self.sites)

    def give_up(self, error: CannotMeasure) -> None:
        self.obstacle, self.sites, self._stages = error.problem, {}, []

    def built(self, change: FunctionChange) -> list[Statement]:
        return [site for site in self.sites.get(change, ()) if not self._reach.left_out(change.function, site)]

    def reached(self, change: FunctionChange) -> list[Statement]:
        return list(filter(self._reach.ran, self.sites.get(change, ())))

    def _in_stages(self, tests: list[TestResult]) -> list[list[TestResult]]:
        near = [test for test in tests if test.path in self._change.near_files] if tests else []
        far_files = {test.path for test in tests} - self._change.near_files if tests else ()
        are_few = self._unlikely and len(tests) < _MANY_TESTS and len(far_files) <= _FEW_FILES
        near = tests if 2 * len(near) > len(tests) or are_few else near
        closest = self._closest_of(near)
        in_first, in_second = ({test.id for test in stage} for stage in (closest, near))
        return [closest, [t for t in near if t.id not in in_first], [t for t in tests if t.id not in in_second]]

    def _closest_of(self, near: Sequence[TestResult]) -> list[TestResult]:
        """None where they would spare little, or are unlikely to be enough."""
        if self.is_compiled or len(near) < _MANY_TESTS or len(self.sites) > _FEW_FUNCTIONS:
            return []
        if not self._engine.can_isolate:  # few of them may be harmless
            return []
        closest = self._change.aimed_at([each.function for each in self.sites], near)
        return closest if 3 * len(closest) <= len(near) else []

    def _all_sites(self) -> list[probes.Site]:
        """Where a file has a new function, the others show whether the suite runs that file at all."""
        sites = {site: each.function for each, its_sites in self.sites.items() for site in its_sites}
        for source in {each.function.source: None for each in self.sites if each.old is None}:
            sites |= {entry: function for function in source.functions if (entry := probes.entry(function))}
        sites |= {entry: each.function for each in self.sites if (entry := probes.entry(each.function))}
        return [(function, site) for site, function in sites.items()]


def _sites_of(change: FunctionChange) -> Sequence[Statement]:
    function = change.function
    probed = [statement for statement in change.statements if probes.can_be_probed(function, statement)]
    return probed or list(filter(None, [probes.entry(function)]))
