"""Do the tests check the change? Plant faults in the changed statements that they run (`verifier/reaching.py`).

1. Each changed function that a test runs is emptied, and a few small faults are planted on its changed lines.
2. Only if one is not noticed do more of the suite's tests run with probes, and meet that fault.
3. A function in which nothing was noticed gets a few more faults, since emptying is no fault for every function. One
   that says whether something is wrong returns nothing anyway, in a test where all is well.

Everything is bounded by count, so one commit gets one answer. `engine/planting.py` says what counts as noticing.
"""

import itertools
from collections.abc import Iterator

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
from truegreen.rules.wording import plural
from truegreen.verifier.change import ChangeUnderTest
from truegreen.verifier.gathered import Gathered
from truegreen.verifier.reaching import Reaching

_MOST_FUNCTIONS = {"interpreted": 20, "compiled": 8}  # there, each fault costs a start of the runner
_MOST_SMALL_FAULTS = {"interpreted": 5, "compiled": 3}
_MOST_LAST_TRIES, _MOST_GIVEN_LAST_TRIES = 2, 6
_TESTS_SHOWN = 3
_MOST_LINES_SHOWN = 3000


def plant_faults(engine: Engine, gathered: Gathered, checking: Checking) -> Checking:
    return replace(checking, functions=_Experiment(engine, gathered.change, gathered.reaching).conduct())


class _Experiment:
    def __init__(self, engine: Engine, change: ChangeUnderTest, reaching: Reaching) -> None:
        self._engine, self._change, self._reach, self._reaching = engine, change, change.reach, reaching
        self._planter, self._built, self._reached = change.planter, reaching.built, reaching.reached
        self._trials: dict[FunctionChange, list[Trial]] = {}
        self._kind = "compiled" if reaching.is_compiled else "interpreted"

    def conduct(self) -> tuple[ChangedFunction, ...]:
        try:
            self._run()
        except CannotMeasure as error:
            self._reaching.give_up(error)
        if self._reaching.obstacle:
            self._trials = {}
        room = _MOST_LINES_SHOWN
        recorded = []
        for change in self._change.functions:
            recorded.append(self._recorded(change, with_lines=room > 0))
            room -= len(recorded[-1].lines)
        return tuple(recorded)

    def _run(self) -> None:
        self._settle(self._first_faults())
        while any(trial.is_unnoticed for trial in self._every_trial()) and self._reaching.widen():
            self._settle(self._first_faults())
        if not self._reaching.obstacle:
            self._settle(self._last_tries(), are_extra=True)

    def _every_trial(self) -> list[Trial]:
        return [trial for trials in self._trials.values() for trial in trials]

    def _first_faults(self) -> Iterator[tuple[FunctionChange, Fault]]:
        """For the functions that have had none. Small faults go round the functions, the most telling kinds first."""
        waiting = [
            each
            for each in self._reaching.sites
            if self._reached(each) and not each.is_stub and each not in self._trials
        ]
        waiting.sort(key=lambda each: (each.old is not None, -len(each.statements)))
        chosen = waiting[: _MOST_FUNCTIONS[self._kind] - len(self._trials)]
        planted = sum(trial.fault.statement is not None for trial in self._every_trial())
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
                    trial, [trial.fault.statement] if trial.fault.statement else self._reaching.sites[change]
                )
        self._planter.settle(self._every_trial())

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
        if change not in self._reaching.sites:
            return self._reaching.obstacle or "no probe could be put into it"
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
