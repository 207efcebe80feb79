"""Plant faults, and see whether a test notices each. Every run here is isolated.

Most faults are noticed at once, and one start of the runner settles those where it can (`screening.py`). Each of the
others is tried alone on its closest few tests, up to the first failure. Those that get through are then planted
together, and all their other tests run once. Only tests that fail in that run are tried against each fault alone.

A failure counts only if that test fails again with the fault, and passes without it in the same isolation. Otherwise
the test is set aside, and the fault is tried on the others. A fault that does not compile, or with which the tests
hang, is undecided, and so is one that only a test which was set aside could have noticed.
"""

import functools
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from truegreen.engine.checkout import PreparedCheckout
from truegreen.engine.engine import Engine
from truegreen.engine.reach import Reach
from truegreen.engine.runs import Combination, RunSpec
from truegreen.engine.screening import noticed_at_once
from truegreen.engine.switchboard import Switchboard
from truegreen.mutation.diff import Mask, cut
from truegreen.mutation.faults import Fault
from truegreen.mutation.language import Edit
from truegreen.mutation.source import Source
from truegreen.records.checking import PlantedFault
from truegreen.records.runs import Run, Selection, TestResult, TimedOut
from truegreen.rules.matching import Results
from truegreen.rules.wording import plural

_CLOSEST = 12
_MOST_ROUNDS = 6
_SHORTEST_RUN_LIMIT_SECONDS, _SHORTEST_TOTAL_LIMIT_SECONDS = 20, 240
OUT_OF_TIME = "the time for planted faults ran out"
NOT_ISOLATED = "this machine cannot isolate a planted fault, and its tests were not seen to be harmless"


@dataclass(eq=False)
class Trial:
    fault: Fault
    tests: list[TestResult]  # those that run its code, the closest first
    runs_on_loading: bool = False  # so a file that fails to load has noticed it
    is_extra: bool = False
    passed: set[str] = field(default_factory=set)  # the ids of the tests that were tried in vain
    noticed_by: TestResult | None = None
    why_undecided: str = ""

    @property
    def is_unnoticed(self) -> bool:
        return not self.noticed_by and not self.why_undecided

    def recorded(self, mask: Mask) -> PlantedFault:
        original, planted = (cut(mask(text)) for text in self.fault.shown())
        return PlantedFault(
            kind=self.fault.kind,
            line=self.fault.line,
            original=original,
            planted=planted,
            outcome="noticed" if self.noticed_by else "undecided" if self.why_undecided else "unnoticed",
            noticed_by=self.noticed_by.id if self.noticed_by else "",
            tests=len(self.passed) if self.is_unnoticed else 0,
            why_undecided="" if self.noticed_by else self.why_undecided,
            is_extra=self.is_extra,
        )


class Planter:
    """For one tree. `reach` holds the tests that pass on it with the same files edited."""

    def __init__(self, engine: Engine, combination: Combination, reach: Reach) -> None:
        self._engine, self._combination, self._reach = engine, combination, reach
        self._switchboard = Switchboard(combination, reach)
        self._proven: set[str] = set()
        self._set_aside: set[str] = set()
        self._deadline = time.monotonic() + max(_SHORTEST_TOTAL_LIMIT_SECONDS, 6 * engine.seconds_of_a_whole_run)

    def settle(self, trials: Sequence[Trial], *, confirm: bool = True) -> None:
        """Try each fault on those of its tests that it has not met. This may be called again with more tests."""
        self._screen([trial for trial in trials if trial.is_unnoticed and not trial.passed])
        for _ in range(_MOST_ROUNDS):
            if not (waiting := [trial for trial in trials if self._untried(trial)]):
                break
            self._switchboard.expect(trial.fault for trial in waiting)
            fresh, survivors = [t for t in waiting if not t.passed], [t for t in waiting if t.passed]
            self._try_alone([(trial, self._untried(trial)[:_CLOSEST]) for trial in fresh])
            if not fresh:
                self._try_together(survivors)
            if confirm:
                self._confirm(waiting)
        for trial in (trial for trial in trials if trial.is_unnoticed):
            if missed := [test for test in trial.tests if test.id not in trial.passed]:
                are = f"{plural(len(missed), 'test')} of it, such as {missed[0].id},"
                is_unsafe = not all(map(self._is_safe, missed))
                trial.why_undecided = NOT_ISOLATED if is_unsafe else f"{are} cannot be relied on in isolation"

    def passing_with(self, faults: Sequence[Fault], tests: Sequence[TestResult]) -> list[TestResult] | None:
        """Those of the tests that pass with all these faults at once. None if that run shows nothing."""
        safe = list(filter(self._is_safe, tests))
        (run,) = self._run([(_apart(faults), safe, False)]) if safe else (None,)
        if run is None or not run.executed:
            return None
        return list(filter(Results(run.tests).passes, safe))

    def _is_safe(self, test: TestResult) -> bool:
        return self._engine.can_isolate or test.id in self._reach.harmless

    def _untried(self, trial: Trial) -> list[TestResult]:
        tests = trial.tests if trial.is_unnoticed else ()
        return [t for t in tests if t.id not in trial.passed and t.id not in self._set_aside and self._is_safe(t)]

    def _screen(self, trials: Sequence[Trial]) -> None:
        if time.monotonic() < self._deadline:
            tests = {trial.fault: self._untried(trial) for trial in trials}
            noticed = noticed_at_once(self._engine, self._combination, self._reach, tests)
            for trial in trials:
                trial.noticed_by = noticed.get(trial.fault)

    def _try_alone(self, attempts: Sequence[tuple[Trial, Sequence[TestResult]]]) -> None:
        runs = self._run([([trial.fault], tests, True) for trial, tests in attempts])
        for (trial, tests), run in zip(attempts, runs, strict=True):
            if run and (test := _noticing(run, trial, tests) or self._failed_with(run, tests)):
                trial.noticed_by = test
            elif run is None or isinstance(run.ending, TimedOut) or not run.tests or run.failures:
                trial.why_undecided = _why_undecided(run)
            else:
                passing = list(filter(Results(run.tests).passes, tests))
                trial.passed.update(test.id for test in passing)
                self._set_aside.update(test.id for test in tests if run.finished and test.id not in trial.passed)
                trial.why_undecided = "" if run.finished else _why_undecided(run)

    def _failed_with(self, run: Run, tests: Sequence[TestResult]) -> TestResult | None:
        """Some runners choose by function, so another row of a chosen test's table may be the first to fail."""
        functions = {test.function for test in tests}
        rows = (self._reach.passed.get(it.id) for it in run.failures if it.function in functions and not it.whole_file)
        return next((row for row in rows if row and row.id not in self._set_aside and self._is_safe(row)), None)

    def _try_together(self, trials: Sequence[Trial]) -> None:
        if len(trials) == 1:
            return self._try_alone([(trials[0], self._untried(trials[0]))])
        faults = _apart(trial.fault for trial in trials)
        trials = [trial for trial in trials if trial.fault in faults]
        tests = list({test.id: test for trial in trials for test in self._untried(trial)}.values())
        (run,) = self._run([(faults, tests, False)])
        passing = {test.id for test in filter(Results(run.tests if run else ()).passes, tests)}
        for trial in trials:
            trial.passed.update(test.id for test in trial.tests if test.id in passing)
        return self._try_alone([(trial, rest) for trial in trials if (rest := self._untried(trial))])

    def _confirm(self, trials: Sequence[Trial]) -> None:
        """Each test has to prove itself once."""
        firsts = {t.noticed_by.id: (t, t.noticed_by) for t in reversed(trials) if t.noticed_by}
        if not (doubted := [pair for name, pair in sorted(firsts.items()) if name not in self._proven]):
            return
        repeats = [([trial.fault], [test], True) for trial, test in doubted]
        unchanged, *again = self._run([([], [test for _, test in doubted], False), *repeats])
        without_a_fault = Results(unchanged.tests if unchanged else ())
        for (trial, test), run in zip(doubted, again, strict=True):
            is_proven = without_a_fault.passes(test) and run and _noticing(run, trial, [test])
            (self._proven if is_proven else self._set_aside).add(test.id)
        fooled = [trial for trial in trials if trial.noticed_by and trial.noticed_by.id in self._set_aside]
        for trial in fooled:
            trial.noticed_by, trial.why_undecided = None, "" if unchanged else OUT_OF_TIME
        if not all(without_a_fault.passes(test) for _, test in doubted):
            self._set_aside_what_fails_unchanged(fooled)

    def _set_aside_what_fails_unchanged(self, trials: Sequence[Trial]) -> None:
        """Where one test needs the network, many do."""
        if tests := list({test.id: test for trial in trials for test in self._untried(trial)}.values()):
            (run,) = self._run([([], tests, False)])
            results = Results(run.tests if run else ())
            self._set_aside.update(test.id for test in tests if not results.passes(test))

    def _run(self, orders: Sequence[tuple[Sequence[Fault], Sequence[TestResult], bool]]) -> list[Run | None]:
        """For each: faults, tests, and whether to stop at the first failure. None where the time had run out."""
        jobs: list[Callable[[PreparedCheckout], Run | None]] = []
        for faults, tests, stops in orders:
            share = 1.0 if len(tests) > _CLOSEST else 0.5
            limit = max(_SHORTEST_RUN_LIMIT_SECONDS, 4 * share * self._reach.seconds)
            planted = self._combination.with_edits(_files_with(faults)) if faults else self._combination
            selection = Selection(tuple(tests), stop_at_first_failure=stops, is_a_trial=True)
            spec = RunSpec(planted, "fault", selection, isolated=True, timeout_seconds=limit)
            jobs.append(functools.partial(self._run_in_time, faults, spec))
        return self._engine.side_by_side(jobs) if jobs else []

    def _run_in_time(self, faults: Sequence[Fault], spec: RunSpec, checkout: PreparedCheckout) -> Run | None:
        return self._switchboard.run(checkout, faults, spec) if time.monotonic() < self._deadline else None


def _noticing(run: Run, trial: Trial, tests: Sequence[TestResult]) -> TestResult | None:
    """The test that failed, or during which the process died. A time limit is no catch."""
    results = Results(run.tests)
    failed = (test for test in tests if any(it.red and not it.whole_file for it in results.counterparts(test)))
    if test := next(failed, None):
        return test
    if isinstance(run.ending, TimedOut):
        return None
    if run.failures and trial.runs_on_loading and not trial.fault.function.source.language.is_compiled:
        is_syntax = any(failure.message_kind == "syntax_error" for failure in run.failures)
        return None if is_syntax else next(filter(results.fails, tests), tests[0])
    return None if run.finished else next((test for test in tests if test.id == run.last_started), None)


def _why_undecided(run: Run | None) -> str:
    if run is None:
        return OUT_OF_TIME
    if isinstance(run.ending, TimedOut):
        return "the tests did not end with it"
    return "the tests did not finish with it" if run.executed else "the tests could not be built or started with it"


def _apart(faults: Iterable[Fault]) -> list[Fault]:
    """Without those that would overwrite an earlier one."""
    by_source: dict[Source, list[Fault]] = defaultdict(list)
    for fault in faults:
        others = by_source[fault.function.source]
        others += [] if any(map(fault.overlaps, others)) else [fault]
    return [fault for kept in by_source.values() for fault in kept]


def _files_with(faults: Iterable[Fault]) -> dict[str, bytes | None]:
    edits: dict[Source, list[Edit]] = defaultdict(list)
    for fault in faults:
        edits[fault.function.source] += fault.edits
    return {source.path: source.with_edits(its_edits) for source, its_edits in edits.items()}
