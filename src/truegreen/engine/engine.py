"""The engine of one suite: it makes or recalls runs, in the queue or beside it. `__init__.py` has an example."""

import contextlib
import copy
import dataclasses
import functools
import itertools
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from truegreen.engine.beside import Beside
from truegreen.engine.environments import Environments
from truegreen.engine.request import Context
from truegreen.engine.run_cache import RunCache
from truegreen.engine.runs import RunSpec
from truegreen.engine.suites import Plan
from truegreen.process.slots import Slot, take_slot
from truegreen.records import paths
from truegreen.records.progress import Listener, Status
from truegreen.records.runs import Run
from truegreen.runners.layout import has_a_test_name

if TYPE_CHECKING:
    from truegreen.engine.changes import ChangedFile
    from truegreen.engine.checkout import PreparedCheckout

CORES = os.cpu_count() or 1
_MANY_TEST_FILES, _MUCH_TEST_CODE, _SECONDS_OF_A_QUICK_SUITE = 10, 100_000, 1.5
_SHORTEST_PATIENCE_SECONDS = 20
Result = TypeVar("Result")


class Engine:
    def __init__(self, context: Context, plan: Plan) -> None:
        self.context, self.plan = context, plan
        self.environments = Environments(context, plan)
        self.cache = RunCache(context, plan, self.environments.of)
        self.seconds_of_a_whole_run = 0.0  # of head, once that is known. Short runs take their time limits from it.
        self._slot: Slot | None = None
        self._is_a_lane = False  # of another engine, beside which it works
        self._beside: list[Beside[Any]] = []
        self._queue_is_lent = threading.Event()  # to the lanes

    def run(self, spec: RunSpec, *, fresh: bool = False) -> Run:
        """With `fresh`, only a run of this verification will do."""
        if run := self.cache.recall(spec, fresh=fresh):
            return run
        with self.prepared_checkout() as checkout:
            if run := self.cache.recall(spec, fresh=fresh):  # the process that we waited for may have made it
                return run
            return self.keep(spec, checkout.run(spec))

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

        return can_isolate(self.plan.project(self.context.head), self.plan.runner)

    def side_by_side(self, jobs: Sequence[Callable[["PreparedCheckout"], Result]]) -> list[Result]:
        """Each job's result, in order. Every run that a job makes is isolated, and two jobs may work at once."""

        def in_a_checkout(job: Callable[["PreparedCheckout"], Result], engine: Engine) -> Result:
            with engine.prepared_checkout() as usual:
                return job(dataclasses.replace(usual, isolates_every_run=True))

        works = [functools.partial(in_a_checkout, job) for job in jobs]
        with self._first_slot():
            return self.meanwhile(works)() if len(works) > 1 else [work(self) for work in works]

    def meanwhile(self, works: Sequence[Callable[["Engine"], Result]]) -> Callable[[], list[Result]]:
        """Start on these in the second lane, if there is one. The answer does the rest here, and has each result.

        So a work uses only the checkouts of the engine that it is given, and never the ledger.
        """
        taken, results = itertools.count(), dict[int, Result]()

        def take_turns(engine: Engine) -> None:
            for number in itertools.takewhile(len(works).__gt__, taken):
                results[number] = works[number](engine)

        def finish() -> list[Result]:
            with contextlib.closing(helper) if helper else contextlib.nullcontext():
                take_turns(self)
                if helper:
                    helper.result(self.context.request.listener)
            return [results[number] if number in results else work(self) for number, work in enumerate(works)]

        helper = self.in_the_second_lane(take_turns) if self.has_a_second_lane else None
        return finish

    @property
    def has_a_second_lane(self) -> bool:
        """Whether short, isolated runs are worth sharing with a second checkout, which would need its own builds."""
        return self._has_a_spare_core and not (self.plan.runner.capabilities.compiles or self.plan.terms.build)

    @property
    def _has_a_spare_core(self) -> bool:
        return CORES > 1 and bool(self.can_isolate or self.plan.terms.parallel)

    def in_the_second_lane(self, work: Callable[["Engine"], Result], *, delay_seconds: float = 0.0) -> Beside[Result]:
        """Start work with an engine of its own, which isolates every run, and has checkouts but no run cache.

        That engine's own second lane is the queue, while this one waits in `lending_the_queue`.
        """
        self.environments.of(self.context.head)  # resolving it may use the ledger, which is this thread's

        def in_slot(slot: Slot, listener: Listener) -> Result:
            lane = copy.copy(self)
            lane.context = dataclasses.replace(self.context, request=dataclasses.replace(request, listener=listener))
            lane._slot, lane._is_a_lane, lane._beside = slot, True, []
            try:
                return work(lane)
            finally:
                lane.stop_what_runs_beside()

        request = self.context.request
        if self._is_a_lane:
            return self._start(in_slot, 0, self._queue_is_lent.is_set)
        return self._start(in_slot, 1, _after(delay_seconds))

    @contextlib.contextmanager
    def lending_the_queue(self) -> Iterator[None]:
        self._queue_is_lent.set()
        try:
            yield
        finally:
            self._queue_is_lent.clear()

    @property
    def bears_isolation(self) -> bool:
        """Whether this suite's runs can be isolated, and its tests are not known to do worse for it."""
        return self.plan.terms.contain and not self.cache.suffers_from("isolation") and self.can_isolate

    @property
    def may_overlap(self) -> bool:
        """Whether a whole run beside head's cannot get in its way, and is likely to be of use."""
        if self.plan.terms.parallel:
            return True
        is_worth_it = CORES > 1 and not self.plan.runner.capabilities.compiles_dependencies
        return is_worth_it and self.bears_isolation

    @property
    def may_try_beside(self) -> bool:
        """Whether short runs may go beside the queue's. None may while hidden tests lie in a checkout."""
        return self._has_a_spare_core and self.may_overlap and not self.plan.terms.held_out

    def run_beside(self, job: Callable[["PreparedCheckout"], Run], slot: int) -> Beside[Run]:
        """Start runs that bypass the queue and the run cache. They are isolated, unless the contract sees no need."""
        for code in (self.context.head, self.context.base_tree):
            self.environments.of(code)  # resolving it may use the ledger, which is this thread's

        def in_slot(own: Slot, listener: Listener) -> Run:
            checkout = self._checkout_in(own, listener)
            return job(dataclasses.replace(checkout, isolates_every_run=not self.plan.terms.parallel))

        return self._start(in_slot, slot, _after(self.head_start))

    @property
    def patience(self) -> float:
        """The seconds for which work beside may stand still, as a test does that waits for a server."""
        return max(_SHORTEST_PATIENCE_SECONDS, self.seconds_of_a_whole_run)

    @property
    def has_worked_beside(self) -> bool:
        return any(beside.has_begun for beside in self._beside)

    def stop_what_runs_beside(self) -> None:
        while self._beside:
            self._beside.pop().close()

    @cached_property
    def head_start(self) -> float:
        """The seconds for which work beside head's run waits. A quick suite may be over before that work would pay."""
        if known := self.cache.latest_of_head():
            is_quick = known.seconds < _SECONDS_OF_A_QUICK_SUITE
        else:
            head, tests = self.context.head, self.likely_test_files
            is_quick = len(tests) < _MANY_TEST_FILES and sum(len(head.read(t) or b"") for t in tests) < _MUCH_TEST_CODE
        return _SECONDS_OF_A_QUICK_SUITE if is_quick and not self.plan.terms.parallel else 0.0

    @cached_property
    def likely_test_files(self) -> list[str]:
        """By their names and folders, before any run has said."""
        runner, files = self.plan.runner, self.plan.project(self.context.head).files
        sources = (path for path in files if path.endswith(runner.source_suffixes))
        return [p for p in sources if runner.looks_like_a_test(p) or any(map(has_a_test_name, paths.ancestors(p)))]

    def _start(
        self, work: Callable[[Slot, Listener], Result], slot: int, may_begin: Callable[[], bool]
    ) -> Beside[Result]:
        self._beside.append(Beside(work, self.context.repository.work_folder, slot, may_begin))
        return self._beside[-1]

    def keep(self, spec: RunSpec, run: Run) -> Run:
        """Let a run that bypassed the run cache stand for this one."""
        self.cache.keep(spec, run)
        return run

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

        return PreparedCheckout(self.context, self.plan, self.environments.of, slot, listener, self._is_a_lane)


def _after(seconds: float) -> Callable[[], bool]:
    start = time.monotonic() + seconds
    return lambda: time.monotonic() >= start
