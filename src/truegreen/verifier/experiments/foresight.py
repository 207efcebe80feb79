"""Make the experiments on changed lines while head's own run goes on, where its results can be foreseen.

If the change leaves the tests alone and the base's run is remembered, then a green head has the base's tests, and all
that were red now pass. The experiments are made on that guess, in isolation. What they found is used only if head's
run then comes out as foreseen and isolation disturbed no test. Otherwise they are made again, in the usual way.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any

from msgspec.structs import asdict, replace

from truegreen.engine.beside import Beside
from truegreen.engine.engine import Engine
from truegreen.engine.runs import RunSpec
from truegreen.records.facts import SuiteFacts
from truegreen.records.runs import Run, TestResult
from truegreen.verifier.experiments import Experiment, crossing
from truegreen.verifier.gathered import Gathered

_READ_BY_THE_EXPERIMENTS = ("sides", "sources", "versions", "leads", "renames")
_SCOUTS_SHARE = 0.3  # at a stop, bad news has the second core for this part of a run


@dataclasses.dataclass
class Foreseen:
    before: SuiteFacts  # as the experiments found them
    guess: Gathered


def start(engine: Engine, gathered: Gathered, experiments: Sequence[Experiment]) -> Beside[Foreseen | None] | None:
    context, plan = engine.context, engine.plan
    if not (experiments and context.changes) or any(plan.runner.looks_like_a_test(it.path) for it in context.changes):
        return None
    if not engine.may_try_beside:
        return None
    baseline = engine.cache.recall(RunSpec(gathered.baseline))
    if not baseline or not baseline.executed or engine.cache.recall(RunSpec(gathered.head)):
        return None
    guess = dataclasses.replace(gathered, runs=[_green(engine, baseline), baseline])

    def work(lane: Engine) -> Foreseen | None:
        lane.seconds_of_a_whole_run = baseline.seconds
        crossing.split_the_change(lane, guess)
        if set(guess.suite.sides.values()) != {"code"}:
            return None
        crossing.compare_versions(lane, guess)
        before = guess.suite
        for experiment in experiments:
            experiment(lane, guess)
            reach, reaching = guess.change.reach, guess.reaching
            if reach.disturbed or reach.failure or reaching.obstacle or reaching.may_have_left_early():
                return None  # by isolation, or by a change that broke a test
        return Foreseen(before, guess)

    for_the_scout = baseline.seconds * _SCOUTS_SHARE if context.request.at_a_stop else 0
    return engine.in_the_second_lane(work, delay_seconds=max(engine.head_start, for_the_scout))


def take(engine: Engine, gathered: Gathered, started: Beside[Foreseen | None] | None) -> bool:
    """Note what was found beside head's run, if it holds."""
    with engine.lending_the_queue():
        if not started or not (foreseen := started.result(engine.context.request.listener)):
            return False
    guess, real, before = foreseen.guess, asdict(gathered.suite), asdict(foreseen.before)
    is_as_foreseen = _as_far_as_read(guess) == _as_far_as_read(gathered)
    if not is_as_foreseen or any(real[name] != before[name] for name in _READ_BY_THE_EXPERIMENTS):
        return False
    gathered.note(**{name: value for name, value in asdict(guess.suite).items() if value != before[name]})
    return True


def _green(engine: Engine, baseline: Run) -> Run:
    """Head's run, as it would be."""
    context = engine.context
    tests = tuple(
        TestResult(test.id, "passed", test.function, test.path, test.line) if test.red else test
        for test in baseline.tests
    )
    added = (change.path for change in context.changes if change.kind == "added")
    sources = (path for path in added if path.endswith(engine.plan.runner.source_suffixes))
    loaded = baseline.loaded and tuple(sorted({*baseline.loaded, *sources}))
    return replace(baseline, role="claim", tree=context.head.id, tests=tests, loaded=loaded, exit_code=0)


def _as_far_as_read(gathered: Gathered) -> tuple[Any, ...]:
    view, run = gathered.view(), gathered.head_run
    tests = {(test.id, test.outcome, test.line) for test in run.tests}
    return tests, set(run.loaded or ()), {test.id for test in view.turned_green()}, view.pinned, run.environment
