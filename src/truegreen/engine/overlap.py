"""Make two runs of one suite at once, where they cannot get in each other's way.

That is the contract's word or the sandbox's, and either may be wrong. So only a run that shows no trouble
counts. Any other is dropped unrecorded, and made again alone when it is needed.
"""

import threading
from collections.abc import Callable

from msgspec.structs import replace

from truegreen.engine.request import Context
from truegreen.engine.runs import RunSpec
from truegreen.engine.suites import Plan
from truegreen.process import sandbox
from truegreen.process.slots import Slot, take_slot
from truegreen.records.errors import CannotMeasure
from truegreen.records.progress import Listener, Status
from truegreen.records.runs import Run, TestResult
from truegreen.rules.matching import Results
from truegreen.runners.scripts import uses_containers

Perform = Callable[[RunSpec, Slot, Listener], Run]
_TICK_SECONDS = 0.2


def may_overlap(context: Context, plan: Plan) -> bool:
    if plan.terms.parallel or plan.terms.network:
        return plan.terms.parallel
    is_contained = (plan.terms.contain or bool(context.request.fence)) and sandbox.mechanism() == "bubblewrap"
    return is_contained and not uses_containers(plan.project(context.head))  # a container leaves our sandbox


class _Abandoned(BaseException):
    """Unwinds a run that is no longer wanted."""


class Overlap:
    """The claim runs as it would alone, and a second run beside it. The caller holds the repository's first slot."""

    def __init__(self, context: Context, plan: Plan, perform: Perform) -> None:
        self._context, self._plan, self._perform = context, plan, perform
        self._abandoned = False
        self._second: Run | None = None

    def runs_that_count(self, claim: RunSpec, other: RunSpec, slot: Slot) -> list[tuple[RunSpec, Run]]:
        beside = threading.Thread(target=self._run_beside, args=[other])
        beside.start()
        try:
            first = self._attempt(claim, slot, self._context.request.listener)
            if other.role == "pinned" and not _is_clean(first):
                self._abandoned = True  # only a green claim needs it
            while beside.is_alive():
                self._context.request.listener(Status(other.activity))
                beside.join(_TICK_SECONDS)
        finally:
            self._abandoned = True
            beside.join()
        pairs = ((claim, first, self._second), (other, self._second, first))
        return [(order, run) for order, run, twin in pairs if run and _is_clean(run) and _skips_as(run, twin)]

    def _run_beside(self, order: RunSpec) -> None:
        order = replace(order, private_temporary_folder=not self._plan.terms.parallel)
        try:
            with take_slot(self._context.repository.work_folder, first=1, waiting=self._stop_if_abandoned) as slot:
                self._second = self._attempt(order, slot, self._stop_if_abandoned)
        except (_Abandoned, Exception):  # noqa: BLE001 - a lasting fault comes up again when the run is made alone
            return

    def _attempt(self, order: RunSpec, slot: Slot, listener: Listener) -> Run | None:
        try:
            return self._perform(order, slot, listener)
        except CannotMeasure:
            return None

    def _stop_if_abandoned(self, _status: Status | None = None) -> None:
        """A run tells its listener often, which makes that the place to stop it from another thread."""
        if self._abandoned:
            raise _Abandoned


def _is_clean(run: Run | None) -> bool:
    return bool(run and run.finished and run.exit_code == 0 and not run.counts.failed and not run.counts.retried)


def _skips_as(run: Run, twin: Run | None) -> bool:
    """A test may skip itself when it finds its port or file taken."""
    theirs = Results(twin.tests if twin else ())
    idle = (test for test in run.tests if test.outcome in ("skipped", "xfailed") or test.skipped_parts)
    return all(_how(test) in map(_how, theirs.counterparts(test)) for test in idle)


def _how(test: TestResult) -> tuple[str, int]:
    return test.outcome, test.skipped_parts
