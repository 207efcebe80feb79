"""Spare most of the base's run, where `pinned` has shown which tests the change can affect.

`baseline` and `pinned` have the same tests. If the change lies only in functions, a test that enters none of them runs
the same code in both, and so has the same result (`engine/entrances.py`). The base then runs only the other tests:

    in pinned                                     at the base
    test_total passed, and entered nothing        not run, and taken as passed (`rules/suite.py`)
    test_fine passed, and entered `fine`          run
    test_export failed, or was skipped            run

That is enough only if none of them fails there. A test that turned green, like a lead, sets off rules that need the
whole run. So that run is started too, on whatever an idle core has left, and is used if it ends first.
"""

import dataclasses

from msgspec.structs import replace

from truegreen.engine.checkout import PreparedCheckout
from truegreen.engine.entrances import WatchedEntrances
from truegreen.engine.runs import Combination, RunSpec
from truegreen.records.runs import Run, Selection, TestResult


class ShortBaseline:
    """Its two jobs work beside head's run, each in a checkout of its own."""

    def __init__(self, entrances: WatchedEntrances, baseline: Combination) -> None:
        self._entrances, self._baseline = entrances, baseline
        self.run: Run | None = None  # once it is made, if it is enough

    @property
    def is_hoped_for(self) -> bool:
        return self._entrances.may_show_everything

    def after_pinned(self, checkout: PreparedCheckout) -> Run:
        """Returns `pinned`."""
        pinned = self._entrances.run(checkout)
        if pinned.finished and self._entrances.showed_everything(pinned) and (tests := _in_question(pinned)):
            run = checkout.run(RunSpec(self._baseline, selection=Selection(tests)))
            self.run = run if _is_enough(run, pinned) else None
        return pinned

    def in_whole(self, checkout: PreparedCheckout) -> Run:
        spare = dataclasses.replace(checkout, slot=replace(checkout.slot, is_spare=self.is_hoped_for))
        return spare.run(RunSpec(self._baseline))


def _in_question(pinned: Run) -> tuple[TestResult, ...]:
    """With all the rows of their tables. None if they are most of the suite, and never none of it."""
    entered = set(pinned.entered or ())
    tests = [test for test in pinned.tests if test.outcome != "deselected"]
    doubtful = (test for test in tests if test.id in entered or test.outcome != "passed" or test.skipped_parts)
    functions = {test.function for test in (*doubtful, *tests[:1])}
    chosen = tuple(test for test in tests if test.function in functions)
    return chosen if 2 * len(chosen) <= len(tests) and not any(test.whole_file and test.red for test in chosen) else ()


def _is_enough(run: Run, pinned: Run) -> bool:
    """What `pinned` did to the runner or to files is judged by whether the base does the same."""
    ran_well = run.finished and run.executed and not (run.failures or run.counts.retried or run.foreign or run.unmade)
    rewritten = {path for path, differs in pinned.rewritten.items() if differs}
    did_the_same = {*pinned.patches} <= {*run.patches} and {*pinned.made} <= {*run.made}
    return bool(ran_well) and did_the_same and rewritten <= run.rewritten.keys()
