"""Spare most of the base's run, where `pinned` has shown which tests the change can affect.

`baseline` and `pinned` have the same tests. If the change lies only in functions, a test that gets to no changed line
runs the same code in both (`engine/entrances.py`). If it passed, the base need not run it:

    in pinned                                     at the base
    test_total passed, and entered nothing        not run, and taken as passed (`rules/suite.py`)
    test_fine passed, and entered changed code    run
    test_export failed, or was skipped            run

That is enough only if none of them fails there. A test that turned green, like a lead, sets off rules that need the
whole run. So that run is started too, on whatever an idle core has left, and is used if it ends first.
"""

import contextlib
import dataclasses
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from truegreen.engine.checkout import PreparedCheckout
from truegreen.engine.entrances import WatchedEntrances
from truegreen.engine.reach import hits_file
from truegreen.engine.runs import Combination, RunSpec
from truegreen.records.errors import CannotMeasure
from truegreen.records.progress import Status
from truegreen.records.runs import SHARED, Run, Selection, TestResult
from truegreen.runners.output import Channel

_SHORTEST_SUITE_SECONDS = 3
_MANY_TESTS = 100
_MANY_FILES = 10  # in such a suite, loading the files may cost more than their tests


class _CalledOff(Exception):
    """Unwinds a run that is no longer the best way to the baseline."""


class ShortBaseline:
    """Its two jobs work beside head's run, each in a checkout of its own."""

    def __init__(self, entrances: WatchedEntrances, baseline: Combination, test_files: int) -> None:
        self._entrances, self._baseline, self._outlook = entrances, baseline, _Outlook(test_files)
        self.run: Run | None = None  # once it is made, if it is enough
        self.is_spare = False  # whether the whole run gets only an idle core
        self._is_overtaken = False

    @property
    def is_hoped_for(self) -> bool:
        return self._entrances.may_show_everything and not self._is_overtaken

    def after_pinned(self, checkout: PreparedCheckout) -> Run:
        """Returns `pinned`."""
        pinned = self._entrances.run(_until(checkout, lambda done: self._outlook.follow(hits_file(checkout), done)))
        is_worth_it = pinned.finished and pinned.seconds >= _SHORTEST_SUITE_SECONDS
        if is_worth_it and self._entrances.showed_everything(pinned) and (tests := _in_question(pinned)):
            with contextlib.suppress(_CalledOff, CannotMeasure):
                spec = RunSpec(self._baseline, selection=Selection(tests))
                run = _until(checkout, lambda _: self._is_overtaken).run(spec)
                self.run = run if _is_enough(run, pinned) else None
        return pinned

    def in_whole(self, checkout: PreparedCheckout) -> Run:
        """A spare run that lags behind starts again as a usual one, as soon as it looks to be needed."""
        run, spec, outlook = None, RunSpec(self._baseline), self._outlook
        self.is_spare = self.is_hoped_for
        if self.is_spare:
            spare = dataclasses.replace(checkout, slot=replace(checkout.slot, is_spare=True))
            with contextlib.suppress(_CalledOff):
                run = _until(spare, lambda done: outlook.is_poor and 2 * done < outlook.tests_done).run(spec)
        if not run:
            self.is_spare = False
            run = checkout.run(spec)
        self._is_overtaken = True
        return run


class _Outlook:
    """A guess, while `pinned` goes on, that too many tests meet the change. A wrong one costs only time."""

    def __init__(self, test_files: int) -> None:
        self._many_files, self._channel = max(test_files, 2 * _MANY_FILES) // 4, Channel()
        self._labels, self._files = set[bytes](), set[bytes]()
        self.is_poor, self.tests_done = False, 0

    def follow(self, hits: Path, tests_done: int) -> None:
        for label in (line.partition(b" ")[2].rstrip() for line in self._channel.new_lines([hits])):
            self._labels.add(label)
            self._files.add(label.partition(b"::")[0] if b"::" in label else b"?")
        is_shared = not self._labels.isdisjoint([b"", SHARED.encode()])
        are_many = len(self._files) >= self._many_files or len(self._labels) > max(_MANY_TESTS, tests_done / 2)
        self.is_poor, self.tests_done = self.is_poor or is_shared or are_many, tests_done


def _until(checkout: PreparedCheckout, is_called_off: Callable[[int], object]) -> PreparedCheckout:
    """Its runs ask that often, with the number of tests that they have done."""

    def listen(status: Status) -> None:
        checkout.listener(status)
        if is_called_off(status.progress.done):
            raise _CalledOff

    return dataclasses.replace(checkout, listener=listen)


def _in_question(pinned: Run) -> tuple[TestResult, ...]:
    """With all the rows of their tables, and always with one test. None if they are most of the suite."""
    entered = set(pinned.entered or ())
    tests = [test for test in pinned.tests if test.outcome != "deselected"]
    doubtful = [test for test in tests if test.id in entered or test.outcome != "passed" or test.skipped_parts]
    functions = {test.function for test in (*doubtful, *[test for test in (*doubtful, *tests) if test.green][:1])}
    chosen = tuple(test for test in tests if test.function in functions)
    is_most = 2 * len(chosen) > len(tests) or _MANY_FILES < len(pinned.test_files) < 2 * len({t.path for t in chosen})
    return () if is_most or any(test.whole_file and test.red for test in chosen) else chosen


def _is_enough(run: Run, pinned: Run) -> bool:
    """What `pinned` did to the runner or to files is judged by whether the base does the same."""
    ran_well = run.finished and run.executed and not (run.failures or run.counts.retried or run.foreign or run.unmade)
    rewritten = {path for path, differs in pinned.rewritten.items() if differs}
    did_the_same = {*pinned.patches} <= {*run.patches} and {*pinned.made} <= {*run.made}
    return bool(ran_well) and did_the_same and rewritten <= run.rewritten.keys()
