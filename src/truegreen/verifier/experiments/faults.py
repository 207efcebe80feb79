"""Do the tests check the change? See which of them run each changed statement, and plant faults there.

1. The tests that are near the change run with probes: those in changed files, and those that name a changed function.
   Where they are many, the closest few go first, and are enough if they run every changed statement.
2. Each changed function that they run is emptied, and a few small faults are planted on its changed lines.
3. Only if something was not run, or not noticed, does the rest of the suite run with probes and meet those faults.
4. A function in which nothing was noticed gets a few more faults, since emptying is no fault for every function. One
   that says whether something is wrong returns nothing anyway, in a test where all is well.

Everything is bounded by count, so one commit gets one answer. `engine/planting.py` says what counts as noticing.
"""

import itertools
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from truegreen.engine.engine import Engine
from truegreen.engine.planting import Trial
from truegreen.mutation import diff, faults, probes
from truegreen.mutation.changes import FunctionChange
from truegreen.mutation.faults import Fault
from truegreen.mutation.source import Statement
from truegreen.records import paths
from truegreen.records.checking import ChangedFunction, Checking
from truegreen.records.errors import CannotMeasure
from truegreen.records.runs import TestResult
from truegreen.rules.wording import plural
from truegreen.runners.scripts import uses_containers
from truegreen.verifier.change import ChangeUnderTest
from truegreen.verifier.gathered import Gathered

_MOST_FUNCTIONS = {"interpreted": 20, "compiled": 8}  # a run costs a build there
_MOST_SMALL_FAULTS = {"interpreted": 5, "compiled": 3}
_MOST_LAST_TRIES, _MOST_GIVEN_LAST_TRIES = 2, 6
_MOST_PROBED_FUNCTIONS = 2000
_MANY_TESTS, _FEW_FUNCTIONS = 150, 8
_TESTS_SHOWN = 3
_MOST_LINES_SHOWN = 3000


def plant_faults(engine: Engine, gathered: Gathered, checking: Checking) -> Checking:
    return replace(checking, functions=_Experiment(engine, gathered.change).conduct())


class _Experiment:
    def __init__(self, engine: Engine, change: ChangeUnderTest) -> None:
        self._engine, self._change, self._reach = engine, change, change.reach
        self._planter = change.planter
        self._obstacle = change.obstacle or ("its tests run in a container" if self._in_containers() else "")
        probed = [] if self._obstacle else change.functions[:_MOST_PROBED_FUNCTIONS]
        self._sites = {each: sites for each in probed if (sites := _sites_of(each))}
        self._trials: dict[FunctionChange, list[Trial]] = {}
        self._kind = "compiled" if any(each.function.source.language.is_compiled for each in probed) else "interpreted"

    def _in_containers(self) -> bool:
        return uses_containers(self._engine.plan.project(self._engine.context.head))

    def conduct(self) -> tuple[ChangedFunction, ...]:
        try:
            self._run()
        except CannotMeasure as error:
            self._obstacle, self._sites, self._trials = error.problem, {}, {}
        room = _MOST_LINES_SHOWN
        recorded = []
        for change in self._change.functions:
            recorded.append(self._recorded(change, with_lines=room > 0))
            room -= len(recorded[-1].lines)
        return tuple(recorded)

    def _run(self) -> None:
        near, far = self._stages()
        if closest := self._closest_of(near):
            self._reach.measure(self._engine, self._change.head, self._all_sites(), closest)
            if not self._has_unreached_code():
                self._settle(self._first_faults())
        done = {test.id for test in closest}
        for stage in (near, far):
            if (tests := [test for test in stage if test.id not in done]) and self._is_open():
                self._reach.measure(self._engine, self._change.head, self._all_sites(), tests)
                self._settle(self._first_faults())
        self._settle(self._last_tries(), are_extra=True)

    def _stages(self) -> tuple[list[TestResult], list[TestResult]]:
        sources = {each.function.source.path for each in self._sites}
        tests = self._change.tests_that_may_load(sources)
        near = [test for test in tests if test.path in self._change.near_files]
        if 2 * len(near) > len(tests):
            return tests, []
        return near, [test for test in tests if test.path not in self._change.near_files]

    def _closest_of(self, near: Sequence[TestResult]) -> list[TestResult]:
        """None where they would spare little, or are unlikely to be enough."""
        if self._kind == "compiled" or len(near) < _MANY_TESTS or len(self._sites) > _FEW_FUNCTIONS:
            return []
        if not self._engine.can_isolate:  # few of them may be harmless
            return []
        closest = self._change.aimed_at([each.function for each in self._sites], near)
        return closest if 3 * len(closest) <= len(near) else []

    def _has_unreached_code(self) -> bool:
        return not all(self._reach.ran(site) for change in self._sites for site in self._built(change))

    def _is_open(self) -> bool:
        unnoticed = (trial.is_unnoticed for trials in self._trials.values() for trial in trials)
        return not self._reach.failure and (self._has_unreached_code() or any(unnoticed))

    def _all_sites(self) -> list[probes.Site]:
        """Where a file has a new function, the others show whether the suite runs that file at all."""
        sites = {site: each.function for each, its_sites in self._sites.items() for site in its_sites}
        for source in {each.function.source: None for each in self._sites if each.old is None}:
            sites |= {entry: function for function in source.functions if (entry := probes.entry(function))}
        # A test that enters a function and misses its changed lines has neighbours that may not.
        sites |= {entry: each.function for each in self._sites if (entry := probes.entry(each.function))}
        return [(function, site) for site, function in sites.items()]

    def _built(self, change: FunctionChange) -> list[Statement]:
        return [site for site in self._sites.get(change, ()) if not self._reach.left_out(change.function, site)]

    def _reached(self, change: FunctionChange) -> list[Statement]:
        return list(filter(self._reach.ran, self._sites.get(change, ())))

    def _first_faults(self) -> Iterator[tuple[FunctionChange, Fault]]:
        """For the functions that have had none. Small faults go round the functions, the most telling kinds first."""
        waiting = [
            each for each in self._sites if self._reached(each) and not each.is_stub and each not in self._trials
        ]
        waiting.sort(key=lambda each: (each.old is not None, -len(each.statements)))
        chosen = waiting[: _MOST_FUNCTIONS[self._kind] - len(self._trials)]
        planted = sum(trial.fault.statement is not None for trials in self._trials.values() for trial in trials)
        rounds = itertools.zip_longest(*([(each, fault) for fault in self._small(each)] for each in chosen))
        small = filter(None, itertools.chain.from_iterable(rounds))
        for each in chosen:
            self._trials[each] = []
            yield from ((each, fault) for fault in [faults.replaced(each.function, "nothing")] if fault)
        yield from itertools.islice(small, _MOST_SMALL_FAULTS[self._kind] - planted)

    def _small(self, change: FunctionChange) -> list[Fault]:
        """One for each statement. A fault on something that the function did not have before comes first."""
        old_words = {word for each in (change.old.statements if change.old else ()) for word in each.words}

        def is_on_old_code(fault: Fault) -> bool:
            start, end, _ = fault.edits[0]
            return change.function.source.content[start:end].decode(errors="replace") in old_words

        found = (faults.small(change.function, each) for each in self._reached(change) if each in change.statements)
        return sorted((min(each, key=is_on_old_code) for each in found if each), key=faults.rank)

    def _last_tries(self) -> Iterator[tuple[FunctionChange, Fault]]:
        unchecked = [each for each, trials in self._trials.items() if not any(trial.noticed_by for trial in trials)]
        for each in unchecked[:_MOST_GIVEN_LAST_TRIES]:
            tried = {trial.fault.edits for trial in self._trials[each]}
            small = (fault for statement in self._reached(each) for fault in faults.small(each.function, statement))
            blunt = sorted((fault for fault in small if fault.edits not in tried), key=lambda f: f.kind != "negation")
            whole = (faults.replaced(each.function, "opposite"), each.old and faults.undone(each.function, each.old))
            yield from ((each, fault) for fault in (*whole, *blunt[:_MOST_LAST_TRIES]) if fault)

    def _settle(self, new: Iterator[tuple[FunctionChange, Fault]], *, are_extra: bool = False) -> None:
        for change, fault in list(new):
            self._trials[change].append(Trial(fault, [], is_extra=are_extra))
        for change, trials in self._trials.items():
            for trial in trials:
                self._change.give_tests(
                    trial, [trial.fault.statement] if trial.fault.statement else self._sites[change]
                )
        self._planter.settle([trial for trials in self._trials.values() for trial in trials])

    def _recorded(self, change: FunctionChange, *, with_lines: bool) -> ChangedFunction:
        function, reach = change.function, self._reach

        def seen(statement: Statement) -> tuple[bool, tuple[str, ...], int]:
            tests = self._change.closest_first(reach.tests_of([statement]), function)
            return reach.ran(statement), tuple(test.id for test in tests[:_TESTS_SHOWN]), len(tests)

        built = set(self._built(change))
        probed = {each: seen(each) for each in change.statements if each in built}
        return ChangedFunction(
            name=function.name,
            path=function.source.path,
            line=function.node.start_point[0] + 1,
            last_line=function.lines[-1],
            is_new=change.old is None,
            is_stub=change.is_stub,
            in_tested_code=self._is_in_tested_code(change),
            ran=bool(self._reached(change)),
            lines=diff.of_function(change, probed, self._change.mask) if with_lines else (),
            faults=tuple(trial.recorded(self._change.mask) for trial in self._trials.get(change, ())),
            not_measured=self._why_not_measured(change),
        )

    def _is_in_tested_code(self, change: FunctionChange) -> bool:
        source = change.function.source
        if change.old is not None:
            return False
        if any(entry and self._reach.ran(entry) for entry in map(probes.entry, source.functions)):
            return True
        is_a_program = source.content.startswith(b"#!") or any(each.name.endswith("main") for each in source.functions)
        is_new = source.path not in self._engine.context.base_tree and b"__main__" not in source.content
        return is_new and not is_a_program and self._change.has_tested_code(paths.parent(source.path))

    def _why_not_measured(self, change: FunctionChange) -> str:
        reach, function = self._reach, change.function
        if change not in self._sites:
            return self._obstacle or "no probe could be put into it"
        if not self._built(change):
            return "the tests' build leaves it out, or may call it while compiling"
        if len(self._reached(change)) < len(self._built(change)):
            if reach.failure:
                return f"the tests do not run with probes in the code: {reach.failure}"
            naming = [test for test in reach.disturbed if self._change.names(test, function)]
            if naming or 10 * len(reach.disturbed) > len(reach.passed):
                disturbed = naming or reach.disturbed
                return f"{plural(len(disturbed), 'test')} failed with probes in the code, such as {disturbed[0].id}"
            if not self._reached(change) and self._change.may_run_a_copy_of(function.source.path):
                return "the tests load built files, and not this source"
        if self._reached(change) and not change.is_stub and change not in self._trials:
            return f"faults are planted in at most {_MOST_FUNCTIONS[self._kind]} functions"
        return ""


def _sites_of(change: FunctionChange) -> Sequence[Statement]:
    function = change.function
    probed = [statement for statement in change.statements if probes.can_be_probed(function, statement)]
    return probed or list(filter(None, [probes.entry(function)]))
