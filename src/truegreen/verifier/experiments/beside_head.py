"""Start `pinned` and `baseline` beside head's run. `overlap.py` then sees whether they may be used.

`pinned` is crossed by what is known before head's run. If that guess is wrong, the run is merely not used.
"""

from collections.abc import Callable
from operator import methodcaller
from typing import TYPE_CHECKING

from truegreen.engine.engine import Engine
from truegreen.engine.renames import RenamedTests
from truegreen.engine.runs import Combination, RunSpec
from truegreen.engine.sides import Sides
from truegreen.records.runs import Run
from truegreen.verifier.experiments.old_settings import exit_status_is_no_matter
from truegreen.verifier.gathered import BesideHead, Gathered

if TYPE_CHECKING:
    from truegreen.engine.checkout import PreparedCheckout


def start_beside_head(engine: Engine, gathered: Gathered) -> None:
    context, plan = engine.context, engine.plan
    gathered.beside.close()  # from a round with other carried files
    gathered.beside = BesideHead(needs_the_whole_baseline=gathered.beside.needs_the_whole_baseline)
    if not (context.base and engine.may_overlap):
        return
    remembered = engine.cache.recall(RunSpec(gathered.baseline))
    jobs: dict[Combination, Callable[[PreparedCheckout], Run]] = {}
    if remembered is None or remembered.tests:
        sides = Sides(context, plan, [remembered] if remembered else [])
        pinned = gathered.pinned_by(RenamedTests(context, plan, sides))
        if pinned.tree.id not in (context.head.id, context.base_tree.id):
            jobs[pinned] = methodcaller("run", RunSpec(pinned))
            if _may_probe(engine, sides, pinned):
                jobs |= _with_probes(engine, gathered, pinned, needs_a_baseline=remembered is None)
    if remembered is None and context.base_tree.id != context.head.id:
        jobs.setdefault(gathered.baseline, methodcaller("run", RunSpec(gathered.baseline)))
    for slot, (combination, job) in enumerate(jobs.items(), start=1):
        gathered.beside.runs[key_of(combination)] = engine.run_beside(job, slot)


def _may_probe(engine: Engine, sides: Sides, pinned: Combination) -> bool:
    """A run with probes leaves out coverage and linters."""
    plan = engine.plan
    can_probe = plan.runner.capabilities.labels_tests and engine.has_a_second_lane and not plan.terms.parallel
    is_harmless = can_probe and exit_status_is_no_matter(engine, sides.of_each_change, pinned)
    return is_harmless and not engine.cache.suffers_from("probes")


def _with_probes(
    engine: Engine, gathered: Gathered, pinned: Combination, *, needs_a_baseline: bool
) -> dict[Combination, Callable[["PreparedCheckout"], Run]]:
    from truegreen.engine.entrances import WatchedEntrances
    from truegreen.verifier.experiments.short_baseline import ShortBaseline

    entrances, beside = WatchedEntrances(engine.context, engine.plan, pinned), gathered.beside
    beside.probes_pinned = True
    must_be_whole = engine.context.request.fresh or engine.plan.terms.must_fix or beside.needs_the_whole_baseline
    if must_be_whole or not needs_a_baseline:
        return {pinned: entrances.run}
    beside.short_baseline = short = ShortBaseline(entrances, gathered.baseline, len(engine.likely_test_files))
    return {pinned: short.after_pinned, gathered.baseline: short.in_whole}


def key_of(combination: Combination) -> tuple[str, ...]:
    return combination.role, combination.tree.id, *combination.command
