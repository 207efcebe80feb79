"""Look for a broken test while the whole run goes on, so that an agent need not wait for the end to hear of it.

A *scout* runs the tests that `likely_tests.py` chooses, up to the first failure. It never grants a pass, and nothing of
it enters a report. A failure is *bad news* only if all this holds:

    1. It fails among the chosen tests, or in the whole run.
    2. It passes alone at the base. So it was not red before, and needs no other test to go first.
    3. It fails alone at head, in the same place. So it is no fluke, and no other test is to blame.

The scout works beside the whole run, isolated, so green work does not wait for it. But isolation may itself be why new
code fails. So where the first failure was an isolated one, the whole run makes way, and the run for 3 takes its place
in the queue. If the test passes there, the whole run starts again. Since that run is an ordinary one, the runs before
it may leave out the command's linters and type checks.

Where the tests do not bear isolation, or a second checkout would need a build of its own, the scout goes first in
the queue instead, with only the closest tests. If that guess was wrong, the whole run makes way at its first failure.
"""

import contextlib
import dataclasses
import os
import threading
import time
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from truegreen.engine.checkout import PreparedCheckout
from truegreen.engine.contracts import contract_in_force
from truegreen.engine.engine import CORES, Engine
from truegreen.engine.request import Context, Request
from truegreen.engine.runs import Combination, RunSpec
from truegreen.engine.suites import every_suite, project_folder
from truegreen.files.state_folder import home_folder
from truegreen.git.repository import Repository
from truegreen.git.trees import Tree, changes_between
from truegreen.ledger import memory
from truegreen.ledger.database import Ledger
from truegreen.process.slots import URGENT_SLOT, take_slot
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report
from truegreen.records.progress import Listener, Progress, Status
from truegreen.records.runs import Run, Selection, TestResult
from truegreen.rules.early_failure import BadNews, Suspect, first_suspect, repeats
from truegreen.rules.matching import Names, Results
from truegreen.verifier.verification import verify

SHORTEST_BESIDE_SECONDS, _SHORTEST_BEFORE_SECONDS = 4.0, 10.0  # a shorter suite is as quick as a scout
_SHARE_OF_THE_TIME, _LIMIT_BESIDE_SECONDS, _LIMIT_BEFORE_SECONDS = 0.25, 15.0, 3.0  # for a guess; the greater holds
_UNKNOWN_SUITE_DELAY_SECONDS = 1.5
_NEARLY_DONE = 0.8
_TICK_SECONDS = 0.05


class _MakeWay(BaseException):
    """Unwinds the verification, so that the scout can have the queue."""


class _Recalled(BaseException):
    """Unwinds the scout."""


def verify_with_a_scout(
    request: Request, tell: Callable[[BadNews], None], *, seconds: float, red: Collection[str] = ()
) -> Report:
    """The same report as `verify` gives. Bad news is told within `seconds`, if at all. `red` holds tests' ids."""
    watch = _Watch(request.listener, seconds)
    scout = threading.Thread(target=_scout, args=[dataclasses.replace(request, listener=watch.check), watch, tell, red])
    scout.start()
    try:
        while True:
            watch.may_go_on.wait()
            try:
                return verify(dataclasses.replace(request, listener=watch.note))
            except _MakeWay:
                watch.has_made_way = True
    finally:
        watch.deadline = 0
        scout.join()


class _Watch:
    """What the two threads know of each other. A run tells its listener often, so that is where each is stopped."""

    def __init__(self, listener: Listener, seconds: float) -> None:
        self._listener = listener
        self.deadline = time.monotonic() + seconds
        self.may_go_on = threading.Event()
        self.has_made_way = False
        self.whole_run = Progress()

    def note(self, status: Status) -> None:
        self._listener(status)
        if status.is_of_head:
            self.whole_run = progress = status.progress
            is_nearly_done = 0 < progress.total * _NEARLY_DONE <= progress.done
            if not self.may_go_on.is_set() and not is_nearly_done:
                raise _MakeWay

    def check(self, _status: Status | None = None) -> None:
        if time.monotonic() >= self.deadline:
            raise _Recalled

    def wait_until(self, condition: Callable[[], object]) -> None:
        while not condition():
            self.check()
            time.sleep(_TICK_SECONDS)

    @contextlib.contextmanager
    def instead_of_the_whole_run(self) -> Iterator[None]:
        """A whole run that is over, or nearly so, does not make way: it knows better."""
        self.has_made_way = False
        self.may_go_on.clear()
        try:
            self.wait_until(lambda: self.has_made_way)
            yield
        finally:
            self.may_go_on.set()


def _scout(request: Request, watch: _Watch, tell: Callable[[BadNews], None], red: Collection[str]) -> None:
    """Whatever keeps it from measuring is for the verification to report."""
    try:
        home = request.home or home_folder()
        with Repository(request.folder.absolute(), home) as repository, Ledger(home) as ledger:
            context = _context(request, repository, ledger)
            plans = (plan for plan in every_suite(context) if plan.runner.capabilities.labels_tests)
            scouts = [_SuiteScout(Engine(context, plan), watch, red) for plan in plans if not plan.removed]
            scouts = [scout for scout in scouts if context.changes and scout.is_worth_it]
            with contextlib.closing(_broken_tests(scouts, watch)) as failures:
                if failure := next(failures, None):
                    tell(BadNews(failure, any(change.path == failure.path for change in context.changes)))
    except (_Recalled, CannotMeasure, OSError):
        return
    finally:
        watch.may_go_on.set()


def _broken_tests(scouts: Sequence["_SuiteScout"], watch: _Watch) -> Generator[TestResult, None, None]:
    for scout in (scout for scout in scouts if not scout.works_beside):
        yield from scout.before_the_whole_run()
    watch.may_go_on.set()
    for scout in (scout for scout in scouts if scout.works_beside):
        yield from scout.beside_the_whole_run()
    for scout in scouts:
        watch.wait_until(lambda: watch.whole_run.first_failure)
        yield from scout.after_a_failure_in_the_whole_run()


def _context(request: Request, repository: Repository, ledger: Ledger) -> Context:
    assert request.subject
    assert request.base
    head, base = Tree(repository, request.subject.commit), Tree(repository, request.base)
    contract = contract_in_force(repository, base, request.contract, project_folder(head, repository.prefix))
    changes = changes_between(base, head)
    return Context(
        request=request, repository=repository, ledger=ledger, head=head, base=base, changes=changes, contract=contract
    )


def works_beside(engine: Engine) -> bool:
    needs_a_build = engine.plan.runner.capabilities.compiles_dependencies or engine.plan.terms.build
    return not needs_a_build and engine.bears_isolation


@contextlib.contextmanager
def spare_checkout(engine: Engine) -> Iterator[PreparedCheckout]:
    """One outside the queue, for isolated runs."""
    context = engine.context
    listener = context.request.listener
    waiting = Status("waiting for another run in this repository")
    with take_slot(context.repository.work_folder, first=URGENT_SLOT, waiting=lambda: listener(waiting)) as slot:
        yield PreparedCheckout(context, engine.plan, engine.environments.of, slot, listener, isolates_every_run=True)


class _SuiteScout:
    def __init__(self, engine: Engine, watch: _Watch, red: Collection[str]) -> None:
        context, plan = engine.context, engine.plan
        self._engine, self._watch = engine, watch
        self._head = Combination("claim", context.head, context.head, plan.command)
        self._base = Combination("baseline", context.base_tree, context.base_tree, plan.command)
        self._known = engine.cache.latest_of_head()
        self._red = {*red, *(test.id for test in (self._known.failures if self._known else ()))}
        self._flaked = {function for function, _ in memory.flakes(context.ledger, context.repository.id, plan.name)}
        self._listed_flaky = Names(plan.terms.flaky)
        self._suspected: set[str] = set()
        self._tests: list[TestResult] = []
        self.works_beside = works_beside(engine)

    @property
    def is_worth_it(self) -> bool:
        known = self._known
        if known and known.executed and not known.failures and known.seconds < SHORTEST_BESIDE_SECONDS:
            return False
        return self.works_beside or self._is_long(_SHORTEST_BEFORE_SECONDS)

    def before_the_whole_run(self) -> Iterator[TestResult]:
        if not (chosen := next(self._choices(), None)):
            return
        with self._engine.prepared_checkout() as checkout:
            suspect = self._suspect(checkout, chosen, self._limit_of_a_guess())
            # Head goes first, since its build is still there.
            if suspect and (again := self._repeats(checkout, suspect)) and self._passes_at_base(checkout, suspect):
                yield again

    def beside_the_whole_run(self) -> Iterator[TestResult]:
        if not self._is_long(SHORTEST_BESIDE_SECONDS) and self._known:
            return
        for chosen in self._choices():
            yield from self.after_a_failure_in_the_whole_run()
            with spare_checkout(self._engine) as spare:
                if suspect := self._suspect(spare, chosen, self._limit_of_a_guess(), is_a_trial=True):
                    yield from self._look_into(suspect, spare)

    def after_a_failure_in_the_whole_run(self) -> Iterator[TestResult]:
        if (test := self._failed_in_the_whole_run()) and test.id not in self._suspected:
            with spare_checkout(self._engine) if self.works_beside else self._the_queue() as checkout:
                if (suspect := self._suspect(checkout, [test])) and self._passes_at_base(checkout, suspect):
                    yield suspect.failure

    @contextlib.contextmanager
    def _the_queue(self) -> Iterator[PreparedCheckout]:
        with self._watch.instead_of_the_whole_run(), self._engine.prepared_checkout() as checkout:
            yield checkout

    def _look_into(self, suspect: Suspect, spare: PreparedCheckout) -> Iterator[TestResult]:
        """Isolation seldom fails an assertion or loses a name. For those, the whole run makes way at once."""
        with ThreadPoolExecutor(1) as pool:
            passes_at_base = pool.submit(self._passes_at_base, spare, suspect, is_a_trial=True).result
            if suspect.failure.failed_by != "assertion" and not suspect.failure.message_kind and not passes_at_base():
                return
            with self._the_queue() as checkout:
                if (again := self._repeats(checkout, suspect)) and passes_at_base():
                    yield again

    def _is_long(self, seconds: float) -> bool:
        """The base's run is preferred, since it knows what was red before."""
        self._known = self._engine.cache.recall(RunSpec(self._base)) or self._known
        return bool(self._known and self._known.seconds >= seconds)

    def _choices(self) -> Iterator[list[TestResult]]:
        from truegreen.verifier import likely_tests  # the parsers are slow to import

        if known := self._known:
            may_be_red = known.role != "baseline"
            executed = (test for test in known.tests if test.executed and (test.green or may_be_red))
            self._tests = [test for test in executed if test.path in self._head.tree and not self._is_flaky(test)]
            yield from likely_tests.likely_to_fail(self._engine, self._tests, self._red)
        elif files := likely_tests.likely_files(self._engine):
            start = time.monotonic() + _UNKNOWN_SUITE_DELAY_SECONDS  # a short suite is over by then
            self._watch.wait_until(lambda: time.monotonic() > start)
            yield files

    def _failed_in_the_whole_run(self) -> TestResult | None:
        """Some runners name it only by its title."""
        name = self._watch.whole_run.first_failure
        found = [
            test for test in self._tests if name and (test.id == name or test.id.endswith((f":{name}", f"> {name}")))
        ]
        return found[0] if len(found) == 1 else None

    def _is_flaky(self, test: TestResult) -> bool:
        return test.function in self._flaked or bool(self._listed_flaky.of(test))

    def _limit_of_a_guess(self) -> float:
        share = self._known.seconds * _SHARE_OF_THE_TIME if self._known else 0
        limit = max(share, _LIMIT_BESIDE_SECONDS if self.works_beside else _LIMIT_BEFORE_SECONDS)
        return limit * max(1, os.getloadavg()[0] / CORES)

    def _suspect(
        self,
        checkout: PreparedCheckout,
        chosen: Sequence[TestResult],
        limit: float | None = None,
        *,
        is_a_trial: bool = False,
    ) -> Suspect | None:
        """No test is looked into twice."""
        if not (tests := [test for test in chosen if test.id not in self._suspected]):
            return None
        suspect = first_suspect(_run(checkout, self._head, tests, limit, is_a_trial=is_a_trial), tests)
        if not suspect or suspect.test.id in self._suspected or self._is_flaky(suspect.test):
            return None
        self._suspected.add(suspect.test.id)
        return suspect

    def _passes_at_base(self, checkout: PreparedCheckout, suspect: Suspect, *, is_a_trial: bool = False) -> bool:
        return Results(_run(checkout, self._base, [suspect.test], is_a_trial=is_a_trial).tests).passes(suspect.test)

    def _repeats(self, checkout: PreparedCheckout, suspect: Suspect) -> TestResult | None:
        return repeats(suspect.failure, _run(checkout, self._head, [suspect.test]))


def _run(
    checkout: PreparedCheckout,
    combination: Combination,
    tests: Sequence[TestResult],
    limit: float | None = None,
    *,
    is_a_trial: bool = False,
) -> Run:
    selection = Selection(tuple(tests), stop_at_first_failure=True, is_a_trial=is_a_trial)
    return checkout.run(RunSpec(combination, "retry", selection, timeout_seconds=limit))
