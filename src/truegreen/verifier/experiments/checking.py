"""Ask whether the tests check the change. Three modules answer, each with what the one before it has found."""

import time

from msgspec.structs import replace

from truegreen.engine.engine import Engine
from truegreen.records.checking import Checking
from truegreen.records.errors import CannotMeasure
from truegreen.verifier.change import ChangeUnderTest
from truegreen.verifier.experiments import faults, new_tests, weaker_suite
from truegreen.verifier.gathered import Gathered
from truegreen.verifier.reaching import Reaching
from truegreen.verifier.unaffected import unaffected_tests

_STEPS = (
    faults.plant_faults,
    new_tests.find_idle_tests,
    new_tests.find_tests_that_never_run,
    weaker_suite.compare_strength,
)


def start_to_see_what_runs(engine: Engine, gathered: Gathered) -> None:
    """Beside `control`. The whole runs that began beside head's are of no more use."""
    gathered.beside.close()
    is_wanted = gathered.view().pinned and not engine.context.request.only_crosses
    if is_wanted and engine.may_try_beside:
        gathered.begun = _reaching(engine, gathered)
        gathered.begun.begin_beside()


def _reaching(engine: Engine, gathered: Gathered) -> Reaching:
    view = gathered.view()
    gathered.change = ChangeUnderTest(engine, gathered.head, view)
    return Reaching(engine, gathered.change, unaffected_tests(engine, view))


def see_what_runs(engine: Engine, gathered: Gathered) -> None:
    started = time.monotonic()
    gathered.reaching, gathered.begun = gathered.begun or _reaching(engine, gathered), None
    gathered.reaching.until_all_has_run()
    gathered.note(checking=Checking(seconds=time.monotonic() - started))


def ask_what_the_tests_check(engine: Engine, gathered: Gathered) -> None:
    """Head's own run was measured, so whatever stops one of these leaves a gap, and is no `error`."""
    started, checking = time.monotonic(), gathered.suite.checking or Checking()
    for step in _STEPS:
        try:
            checking = step(engine, gathered, checking)
        except CannotMeasure as error:
            checking = replace(checking, gaps=(*checking.gaps, error.problem))
    gathered.note(checking=replace(checking, seconds=round(checking.seconds + time.monotonic() - started, 2)))
