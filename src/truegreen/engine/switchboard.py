"""Make the runs of many faults from one build. `mutation/switches.py` shows the tree that holds them all.

The switch only saves time. Wherever it might change an answer, the fault is built alone, as if there were no switch:

- its function can have no guard, or the compiler may call it and keep the result;
- the compiler objects to its copy, or to the whole tree without saying where;
- the run does not prove that the fault ran.

A fault that is only an early return does not compile alone if it does not behind its guard, so that build is spared.
Runs with no fault use the same tree with every switch off. So a test that the guards disturb is set aside, and never
taken to have noticed something.
"""

import threading
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from truegreen.engine.checkout import PreparedCheckout
from truegreen.engine.launcher import Launcher
from truegreen.engine.reach import Reach
from truegreen.engine.runs import Combination, RunSpec
from truegreen.files.stamps import tail
from truegreen.mutation.faults import Fault
from truegreen.mutation.switches import Switched, Variant, can_be_on_together, variants_of
from truegreen.records.runs import Counts, Run

_MOST_TRIES = 5  # for one run. A compiler may keep some errors back until others are gone
_LINES_OF_LOG = 2000


class Switchboard:
    def __init__(self, combination: Combination, reach: Reach) -> None:
        self._combination, self._reach = combination, reach
        self._expected: set[Fault] = set()
        self._held: list[Variant] = []  # by the tree
        self._alone: set[Variant] = set()
        self._failed_builds: dict[Variant, Run] = {}
        self._trees: dict[tuple[Path, tuple[Variant, ...]], tuple[Switched, Combination]] = {}
        self._lock = threading.Lock()

    def expect(self, faults: Iterable[Fault]) -> None:
        """Each call that brings a new fault costs one build."""
        for fault in faults:
            if fault.function.source.language.is_compiled and fault not in self._expected:
                self._expected.add(fault)
                self._hold(variants_of([fault]))

    def run(self, checkout: PreparedCheckout, faults: Sequence[Fault], alone: RunSpec) -> Run:
        """`alone` is the same run on a tree with only these faults."""
        run = None
        if self._expected and self._expected.issuperset(faults):
            with self._lock:
                run = self._run_switched(checkout, variants_of(faults), alone)
        return run or checkout.run(alone)

    def _run_switched(self, checkout: PreparedCheckout, variants: list[Variant], alone: RunSpec) -> Run | None:
        self._hold(variants if can_be_on_together(variants) else [])
        folder = checkout.slot.folder / "switches"
        if not all(each.function.source.language.can_always_open(str(folder)) for each in self._held):
            return None
        switches = tuple(folder / variant.name for variant in variants)
        for _ in range(_MOST_TRIES):
            if failed := next(filter(None, map(self._failed_builds.get, variants)), None):
                return failed
            if not self._can_switch_on(variants):
                return None
            switched, combination = self._tree(folder)
            run = checkout.run(replace(alone, combination=combination, switches=switches))
            has_gaps = not run.executed or any(test.whole_file for test in run.failures)
            log = Launcher(checkout.context, checkout.slot, "").log
            errors = switched.errors_in(tail(log, lines=_LINES_OF_LOG)) if has_gaps else []
            if any(errors):
                self._drop_what_does_not_compile(errors, run)
            elif not errors and (any(map(_was_written, switches)) if variants else run.executed):
                return run
            elif not errors and run.executed:
                self._alone.update(variants)  # it stays in the tree, which then needs no new build
            else:
                break
        self._drop(self._held)
        return None

    def _can_switch_on(self, variants: list[Variant]) -> bool:
        are_held = all(each in self._held and each not in self._alone for each in variants)
        return bool(self._held) and are_held and can_be_on_together(variants)

    def _hold(self, variants: Iterable[Variant]) -> None:
        for variant in (each for each in variants if each not in self._held and each not in self._alone):
            function = variant.function
            runs_outside_tests = not self._reach.shared.isdisjoint(function.statements)
            if variant.guard(0) and not (runs_outside_tests and function.source.language.may_run_in_the_build):
                self._held.append(variant)

    def _drop(self, variants: Sequence[Variant]) -> None:
        self._alone.update(variants)
        self._held = [each for each in self._held if each not in variants]

    def _drop_what_does_not_compile(self, errors: list[list[Variant]], run: Run) -> None:
        nothing_ran = replace(run, tests=(), counts=Counts(), last_started="")
        for suspects in errors:
            self._drop(suspects)
            if len(suspects) == 1 and suspects[0].only_leaves_early:
                self._failed_builds[suspects[0]] = nothing_ran

    def _tree(self, folder: Path) -> tuple[Switched, Combination]:
        if (key := (folder, tuple(self._held))) not in self._trees:
            switched = Switched(self._held, str(folder))
            self._trees[key] = switched, self._combination.with_edits(switched.files)
        return self._trees[key]


def _was_written(switch: Path) -> bool:
    return switch.is_file() and switch.stat().st_size > 0
