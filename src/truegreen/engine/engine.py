"""The engine of one suite: it makes or recalls runs, one at a time or two at once. `__init__.py` has an example."""

import contextlib
import dataclasses
import functools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from truegreen.engine.environments import Environments
from truegreen.engine.request import Context
from truegreen.engine.run_cache import RunCache
from truegreen.engine.runs import RunSpec
from truegreen.engine.suites import Plan
from truegreen.process import sandbox
from truegreen.process.slots import Slot, take_slot
from truegreen.records.errors import CannotMeasure
from truegreen.records.progress import Listener, Status
from truegreen.records.runs import Run, TestResult
from truegreen.rules.matching import Results
from truegreen.runners.scripts import uses_containers

if TYPE_CHECKING:
    from truegreen.engine.changes import ChangedFile
    from truegreen.engine.checkout import PreparedCheckout

_TICK_SECONDS = 0.2
Result = TypeVar("Result")


class Engine:
    def __init__(self, context: Context, plan: Plan) -> None:
        self.context, self.plan = context, plan
        self.environments = Environments(context, plan)
        self.cache = RunCache(context, plan, self.environments.of)
        self.seconds_of_a_whole_run = 0.0  # of head, once that is known. Short runs take their time limits from it.
        self._slot: Slot | None = None

    def run(self, spec: RunSpec, *, fresh: bool = False) -> Run:
        """With `fresh`, only a run of this verification will do."""
        if run := self.cache.recall(spec, fresh=fresh):
            return run
        with self.prepared_checkout() as checkout:
            if run := self.cache.recall(spec, fresh=fresh):  # the process that we waited for may have made it
                return run
            run = checkout.run(spec)
            self.cache.keep(spec, run)
        return run

    @contextlib.contextmanager
    def prepared_checkout(self) -> Iterator["PreparedCheckout"]:
        """Its runs bypass the run cache. The repository's other verifications wait until it is closed."""
        with self._first_slot() as slot:
            yield self._checkout_in(slot, self.context.request.listener)

    @cached_property
    def changed_files(self) -> list["ChangedFile"]:
        """The change's source files in this suite's language and folder, whether they hold code or tests."""
        from truegreen.engine.changes import changed_files

        return changed_files(self.context, self.plan)

    @cached_property
    def can_isolate(self) -> bool:
        """Whether this machine enforces `RunSpec.isolated`. If not, only `harmless` tests may meet a fault."""
        from truegreen.engine.sandboxes import can_isolate

        return can_isolate(self.plan.project(self.context.head))

    def side_by_side(self, jobs: Sequence[Callable[["PreparedCheckout"], Result]]) -> list[Result]:
        """Each job's result, in order. Every run that a job makes is isolated, and two jobs may work at once.

        So a job uses only its checkout and trees, and never the ledger or this engine. If one raises, all end.
        """
        from truegreen.engine.side_by_side import SharedJobs

        with self.prepared_checkout() as usual:
            checkout = dataclasses.replace(usual, isolates_every_run=True)
            is_worth_it = len(jobs) > 1 and (os.cpu_count() or 1) > 1
            compiles = self.plan.runner.capabilities.compiles or self.plan.terms.build
            if not is_worth_it or compiles or not (self.can_isolate or self.plan.terms.parallel):
                return [job(checkout) for job in jobs]
            self.environments.of(self.context.head)  # resolving it may use the ledger, which is this thread's
            return SharedJobs(checkout, jobs).results()

    @property
    def may_overlap(self) -> bool:
        """Whether the contract or the sandbox promises that two runs cannot get in each other's way."""
        context, plan = self.context, self.plan
        if plan.terms.parallel or plan.terms.network:
            return plan.terms.parallel
        is_contained = plan.terms.contain or bool(context.request.outer_sandbox)
        has_own_network = is_contained and sandbox.mechanism() == "bubblewrap"
        return has_own_network and not uses_containers(plan.project(context.head))  # a container leaves our sandbox

    def run_together(self, head_spec: RunSpec, other: RunSpec) -> None:
        """Make two runs at once, for `run` to hand out later.

        The promise behind `may_overlap` may be wrong, so only a run that shows no trouble is kept. Any other is
        dropped unrecorded, and made again alone when it is needed.
        """
        with self._first_slot() as slot:
            if not self.cache.recall(head_spec) and not self.cache.recall(other):
                for spec, run in _Overlap(self).runs_that_count(head_spec, other, slot):
                    self.cache.keep(spec, run)

    @contextlib.contextmanager
    def _first_slot(self) -> Iterator[Slot]:
        """The one that a repository's runs queue for. A nested call shares it, rather than wait for itself."""
        if self._slot:
            yield self._slot
            return
        waiting = functools.partial(self.context.request.listener, Status("waiting for another run in this repository"))
        try:
            with take_slot(self.context.repository.work_folder, waiting=waiting) as self._slot:
                yield self._slot
        finally:
            self._slot = None

    def _checkout_in(self, slot: Slot, listener: Listener) -> "PreparedCheckout":
        from truegreen.engine.checkout import PreparedCheckout  # a stop that recalls its runs does without it

        return PreparedCheckout(self.context, self.plan, self.environments.of, slot, listener)


class _Abandoned(BaseException):
    """Unwinds a run that is no longer wanted."""


class _Overlap:
    """Head's run goes as it would alone, with a second run beside it."""

    def __init__(self, engine: Engine) -> None:
        self._context, self._plan, self._checkout_in = engine.context, engine.plan, engine._checkout_in
        self._abandoned = False
        self._second: Run | None = None

    def runs_that_count(self, head_spec: RunSpec, other: RunSpec, slot: Slot) -> list[tuple[RunSpec, Run]]:
        beside = threading.Thread(target=self._run_beside, args=[other])
        beside.start()
        try:
            first = self._attempt(head_spec, slot, self._context.request.listener)
            if other.role == "pinned" and not _is_clean(first):
                self._abandoned = True  # `pinned` is needed only when head is green
            while beside.is_alive():
                self._context.request.listener(Status(other.activity))
                beside.join(_TICK_SECONDS)
        finally:
            self._abandoned = True
            beside.join()
        pairs = ((head_spec, first, self._second), (other, self._second, first))
        return [(spec, run) for spec, run, twin in pairs if run and _is_clean(run) and _skips_as(run, twin)]

    def _run_beside(self, spec: RunSpec) -> None:
        spec = replace(spec, private_temporary_folder=not self._plan.terms.parallel)
        try:
            with take_slot(self._context.repository.work_folder, first=1, waiting=self._stop_if_abandoned) as slot:
                self._second = self._attempt(spec, slot, self._stop_if_abandoned)
        except (_Abandoned, Exception):  # noqa: BLE001 - a lasting fault comes up again when the run is made alone
            return

    def _attempt(self, spec: RunSpec, slot: Slot, listener: Listener) -> Run | None:
        try:
            return self._checkout_in(slot, listener).run(spec)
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
