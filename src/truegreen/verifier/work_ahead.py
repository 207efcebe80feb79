"""Make the base's run before anyone asks for it, while an agent is still editing.

The agent runs its own tests meanwhile, so every run here is isolated. Isolation can make a test fail or skip itself, so
a run is remembered as the baseline only if it is green, and leaves out nothing that the last ordinary run had.
Any other is dropped without a word. The work ends as soon as anyone else asks for the repository's queue.
"""

import contextlib
import dataclasses
from collections import Counter

from truegreen.engine.engine import Engine
from truegreen.engine.request import Context
from truegreen.engine.runs import Combination, RunSpec
from truegreen.engine.suites import every_suite
from truegreen.process import slots
from truegreen.records.errors import CannotMeasure
from truegreen.records.progress import Status
from truegreen.records.runs import Run, Selection
from truegreen.verifier import bad_news


class _GiveWay(BaseException):
    """Unwinds the work."""


def work_ahead(context: Context) -> bool:
    """`context` has the base as its head too. False if it gave way, and so is worth trying again later."""
    work = context.repository.work_folder
    asked = slots.last_asked_for(work)

    def give_way_if_asked(_status: Status) -> None:
        if slots.last_asked_for(work) != asked:  # our own waiting counts, so a busy queue is never joined
            raise _GiveWay

    context = dataclasses.replace(context, request=dataclasses.replace(context.request, listener=give_way_if_asked))
    try:
        for plan in every_suite(context):
            # A set-up command needs the network, so it cannot be isolated.
            if not plan.terms.setup and (engine := Engine(context, plan)).bears_isolation:
                with contextlib.suppress(CannotMeasure):
                    _prepare(engine)
    except _GiveWay:
        return False
    return True


def stands_for_an_ordinary_run(isolated: Run, ordinary: Run | None) -> bool:
    if not isolated.finished or isolated.exit_code or isolated.failures or isolated.counts.retried:
        return False
    if ordinary is None:
        return bool(isolated.executed) and not _idle(isolated)
    # The rows of a table may come from a server.
    same = {path for path, _ in isolated.test_files.items() & ordinary.test_files.items()}
    here, there = (Counter(test.path for test in run.tests if test.path in same) for run in (isolated, ordinary))
    return bool(isolated.executed) and _idle(isolated) <= _idle(ordinary) and here >= there


def _idle(run: Run) -> set[tuple[str, str, str, int]]:
    idle = (test for test in run.tests if test.outcome in ("skipped", "xfailed") or test.skipped_parts)
    return {(test.id, test.outcome, test.message, test.skipped_parts) for test in idle}


def _prepare(engine: Engine) -> None:
    tree = engine.context.base_tree
    base = Combination("baseline", tree, tree, engine.plan.command)
    if not (run := engine.cache.recall(RunSpec(base))):
        with engine.prepared_checkout() as checkout:  # which leaves its files and its build ready for the stop
            run = checkout.run(RunSpec(base, isolated=True))
        if stands_for_an_ordinary_run(run, engine.cache.latest_of_head()):
            engine.cache.keep(RunSpec(base), run)
    has_a_scout = engine.plan.runner.capabilities.labels_tests and run.seconds >= bad_news.SHORTEST_BESIDE_SECONDS
    if has_a_scout and bad_news.works_beside(engine) and (test := next((t for t in run.tests if t.green), None)):
        with bad_news.spare_checkout(engine) as checkout:
            checkout.run(RunSpec(base, "retry", Selection((test,), is_a_trial=True)))
