"""See whether a `baseline` or `pinned` that was made beside head's run may stand for the queue's own.

Head's run goes as it would alone. A run beside it is isolated, unless the contract promises that the tests share
nothing. Isolation is harmless, but it can change a result: a test that needs a database fails there, or skips, or
returns early. So such a run counts only once its doubtful results have come out the same in the queue:

    beside head    test_total passed, test_saves failed, test_discount failed
    in the queue                      test_saves passed, test_discount failed

Here `test_saves` differs. So the run is dropped unrecorded and made again alone, and the suite's runs take turns from
then on. Had it failed in the queue too, the run would have counted, for the price of two tests.

Where it can, `pinned` has probes before the changed code (`engine/entrances.py`). The queue's runs have none, so the
same check shows whether the probes changed a result.

Isolation does not keep the processor from being shared. So if a test that looks at a clock fails at head while other
runs go on, head's run too is dropped and made again alone.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator

from truegreen.engine.engine import Engine
from truegreen.engine.runs import Combination, RunSpec
from truegreen.records.patterns import lazy_pattern
from truegreen.records.runs import Run, Selection, TestResult
from truegreen.rules.matching import Results
from truegreen.verifier.experiments.beside_head import key_of, start_beside_head
from truegreen.verifier.experiments.old_settings import exit_status_is_no_matter
from truegreen.verifier.experiments.reruns import any_needs_company
from truegreen.verifier.gathered import Gathered

_MOST_FAILURES_READ = 20
_A_CLOCK = lazy_pattern(
    r"(?i)time[d_ ]{0,2}out|deadline|elapsed|sleep|perf_counter|monotonic|hrtime|nanoTime|currentTimeMillis"
    r"|\b(time\.(time|since|after)|(performance|date|instant)(\.|::)now)\("
)


def run_head(engine: Engine, gathered: Gathered) -> Run:
    spec = RunSpec(gathered.head)
    if run := engine.cache.recall(spec):
        return run
    start_beside_head(engine, gathered)
    if not (gathered.beside.runs and engine.plan.terms.parallel):
        run = engine.run(spec)
        return _again_alone(engine, gathered, run) if _may_have_been_slowed(engine, gathered, run) else run
    # The contract's promise may be wrong, and then head's own run is in doubt too.
    with engine.prepared_checkout() as checkout:
        run = checkout.run(spec)
    if run.exit_code != 0 or any(_not_green(run)):
        for key in gathered.beside.runs:
            _wait(engine, gathered, key)
    holds = _ended_well(engine, run, gathered) and _holds(engine, gathered.head, run, _not_green(run))
    return engine.keep(spec, run) if holds else engine.run(spec)


def _may_have_been_slowed(engine: Engine, gathered: Gathered, run: Run) -> bool:
    if not (run.failures and engine.has_worked_beside):
        return False
    remembered = engine.cache.recall(RunSpec(gathered.baseline))
    at_base = Results(remembered.tests if remembered else ())
    new = [test for test in run.failures if not at_base.fails(test)][:_MOST_FAILURES_READ]
    excerpts = (engine.plan.runner.excerpt(test, engine.context.head) for test in new)
    return any(map(_A_CLOCK.search, [*(test.message for test in new), *(each.text for each in excerpts if each)]))


def _again_alone(engine: Engine, gathered: Gathered, crowded: Run) -> Run:
    for key in gathered.beside.runs:
        _wait(engine, gathered, key)
    engine.stop_what_runs_beside()
    engine.cache.forget(RunSpec(gathered.head))
    alone = engine.run(RunSpec(gathered.head))
    if alone.counts.passed > crowded.counts.passed:
        engine.cache.note_that_it_suffers_from("isolation", alone)
    return alone


def with_a_short_baseline(engine: Engine, gathered: Gathered) -> tuple[Run, ...]:
    """That and its `pinned`, if they were made and head is plainly green. Neither has been checked in the queue yet."""
    short, head_run = gathered.beside.short_baseline, gathered.head_run
    if not (short and head_run.finished and head_run.exit_code == 0 and not head_run.failures and short.is_hoped_for):
        return ()
    pinned = _wait(engine, gathered, next(iter(gathered.beside.runs)))
    return (short.run, pinned) if short.run and pinned and short.is_hoped_for else ()


def run_crossed(engine: Engine, gathered: Gathered, combination: Combination) -> Run:
    """The run that was made beside head's, if it holds. Otherwise the queue's."""
    spec, key = RunSpec(combination), key_of(combination)
    if key not in gathered.beside.runs or engine.cache.recall(spec):
        return engine.run(spec)
    run = _wait(engine, gathered, key)
    if run and _stands(engine, gathered, combination, run):
        return engine.keep(spec, run)
    alone = engine.run(spec)
    did_better = not run or not run.finished or alone.counts.passed > run.counts.passed or _rewrote_the_probes(run)
    if gathered.beside.runs[key].has_begun and alone.finished and did_better and not _is_spare(gathered, key):
        had_probes = run.entered is not None if run else gathered.beside.probes_pinned and combination.role == "pinned"
        if had_probes:  # the next verification shows whether isolation harms it too
            engine.cache.note_that_it_suffers_from("probes", alone)
        elif not run or run.executed:  # if no test ran, it may only have lacked a download
            engine.cache.note_that_it_suffers_from("isolation", alone)
    return alone


def _rewrote_the_probes(run: Run) -> bool:
    """As a formatter in the test command does."""
    return run.entered is not None and any(run.rewritten.values())


def _stands(engine: Engine, gathered: Gathered, combination: Combination, run: Run) -> bool:
    if not _ended_well(engine, run, gathered) or _lacks_tests(run, gathered) or _rewrote_the_probes(run):
        return False
    holds = _holds(engine, combination, run, _doubtful(engine, combination, run, gathered))
    return holds and not any_needs_company(engine, gathered, run.failures if run.role == "pinned" else ())


def _is_spare(gathered: Gathered, key: tuple[str, ...]) -> bool:
    return key == key_of(gathered.baseline) and bool(
        gathered.beside.short_baseline and gathered.beside.short_baseline.is_spare
    )


def _wait(engine: Engine, gathered: Gathered, key: tuple[str, ...]) -> Run | None:
    """A spare run cannot get its priority back. Unless it has come far, the machine may be too busy for it."""
    beside, limit = gathered.beside.runs[key], math.inf
    if _is_spare(gathered, key):
        head_run = engine.cache.recall(RunSpec(gathered.head))
        limit = head_run.seconds if head_run and 3 * beside.tests_done >= len(head_run.tests) else 0
    return beside.result(engine.context.request.listener, engine.patience, limit_seconds=limit)


def _not_green(run: Run) -> Iterator[TestResult]:
    answered = (test for test in run.tests if test.outcome != "deselected")
    return (test for test in answered if not test.green or test.retries or test.skipped_parts)


def _ended_well(engine: Engine, run: Run, gathered: Gathered) -> bool:
    """The old tests alone often miss a coverage threshold."""
    is_no_matter = run.role == "pinned" and exit_status_is_no_matter(engine, gathered.suite.sides, gathered.pinned)
    return run.finished and bool(is_no_matter or (run.entered is None and (run.failures or not run.exit_code)))


def _lacks_tests(run: Run, gathered: Gathered) -> bool:
    """Whether head's run has more cases from a file that both have, as when the rows of a table come from a server."""
    changed, results = {change.path for change in gathered.facts.changes}, Results(run.tests)
    ours = (test for test in gathered.head_run.tests if test.path not in changed and not results.covering(test))
    return bool(Counter(test.path for test in ours) - Counter(test.path for test in run.tests))


def _doubtful(engine: Engine, combination: Combination, run: Run, gathered: Gathered) -> Iterator[TestResult]:
    """All that could accuse or excuse: failures, skips that head lacks, and old tests that head broke or edited."""
    head, at_head, runner = engine.context.head, Results(gathered.head_run.tests), engine.plan.runner
    for test in _not_green(run):
        if test.red or not any(_state(test) == _state(now) for now in at_head.counterparts(test)):
            yield test
    changed = {change.path for change in gathered.facts.changes} if combination.role == "pinned" else set()
    for cases in Results(run.tests).by_function.values():
        old, new = (runner.excerpt(cases[0], t) if cases[0].path in changed else None for t in (combination.tree, head))
        is_edited = (old and old.text) != (new and new.text)
        yield from (test for test in cases if is_edited or at_head.fails(test))


def _holds(engine: Engine, combination: Combination, run: Run, doubtful: Iterable[TestResult]) -> bool:
    if not (tests := tuple(dict.fromkeys(doubtful))):
        return True
    if not engine.plan.runner.capabilities.sees_inside or 2 * len(tests) > len(run.tests):
        return False  # the whole run costs no more
    again = Results(engine.run(RunSpec(combination, "retry", Selection(tests))).tests)
    return all(_state(test) in map(_state, again.counterparts(test)) for test in tests)


def _state(test: TestResult) -> tuple[object, ...]:
    reason = test.message if test.outcome == "skipped" else ""
    return test.outcome, reason, test.cause, test.retries, test.failed_parts, test.skipped_parts, test.failed_at
