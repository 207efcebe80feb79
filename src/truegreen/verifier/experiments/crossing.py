"""Cross the old and the new tests with the old and the new code.

                     the base's tests    head's tests
    the base's code  baseline            control
    head's code      pinned              claim

The runs of head and of the base come first, since what they load shows which changed files are tests and which are
code. The other two trees are built from that split. In `pinned`, the base's tests use the names that the code now
has (`engine/renames.py`).

Say a change makes a red test expect the bug. `claim` is then green, but `pinned` still has the old test and fails.
After an honest fix both are green. `control` shows whether the new tests fail without the new code.
"""

from collections.abc import Iterable

from truegreen.engine import carried_files
from truegreen.engine.engine import Engine
from truegreen.engine.renames import RenamedTests
from truegreen.engine.runs import Combination, RunSpec
from truegreen.engine.sides import Sides
from truegreen.records.facts import Versions
from truegreen.records.findings import Excerpt
from truegreen.records.runs import Run, Selection, TestResult
from truegreen.rules import crossing
from truegreen.rules.matching import Arrivals, renamed_twins
from truegreen.rules.suite import SuiteView
from truegreen.runners.results import left_behind_by_test
from truegreen.verifier import reading
from truegreen.verifier.experiments import overlap
from truegreen.verifier.experiments.reruns import confirm_failures
from truegreen.verifier.gathered import Gathered

_ROUNDS = 5
_LONGEST_EXCERPT = 4000


def run_head_and_base(engine: Engine, gathered: Gathered) -> None:
    """Both are run again if they show that the checkout lacks something of the user's folder."""
    context = engine.context
    for rounds_left in reversed(range(_ROUNDS)):
        gathered.runs.clear()
        head_run = gathered.add(overlap.run_head(engine, gathered))
        engine.seconds_of_a_whole_run = head_run.seconds
        if context.base:
            gathered.runs += overlap.with_a_short_baseline(engine, gathered) or [_run_baseline(engine, gathered)]
        baseline = gathered.view().baseline or head_run
        if not rounds_left or not engine.environments.likeness.learn_from(head_run, baseline):
            break
        engine.stop_what_runs_beside()
        engine.environments.resolve_anew()


def _run_baseline(engine: Engine, gathered: Gathered) -> Run:
    """Where the base lacks a script or folder that the command names, its own usual command is the old standard."""
    base, baseline = gathered.baseline, overlap.run_crossed(engine, gathered, gathered.baseline)
    usual = engine.plan.runner.detect(engine.plan.project(base.tree))
    never_began = not baseline.finished and not baseline.tests
    if never_began and gathered.head_run.tests and usual not in (None, base.command):
        gathered.baseline = Combination("baseline", base.tree, base.code, usual)
        return engine.run(RunSpec(gathered.baseline))
    return baseline


def split_the_change(engine: Engine, gathered: Gathered) -> None:
    """Also notes what can be read from the change, now that its code is known."""
    context, plan, head_run = engine.context, engine.plan, gathered.head_run
    baseline = gathered.view().baseline
    runs = [(baseline or run) if run.role == "baseline" else run for run in gathered.runs if run.role != "pinned"]
    gathered.sides = sides = Sides(context, plan, runs)
    gathered.renamed = RenamedTests(context, plan, sides)
    resolved, likeness = engine.environments.of(context.head), engine.environments.likeness
    gathered.note(
        command=head_run.command,
        environment=resolved.facts(),
        sides=sides.of_each_change,
        side_reasons=sides.reasons,
        renames=gathered.renamed.names,
        base_has_tests=bool(baseline and baseline.tests)
        or any(map(plan.runner.looks_like_a_test, plan.project(context.base_tree).files)),
        dependency_files=reading.changed_dependencies(context, plan),
        not_installed=reading.not_installed(context, plan, head_run),
        stale_builds={} if resolved.built_in else carried_files.stale_builds(context, resolved.carried, head_run),
        outdated=likeness.outdated(head_run, baseline or head_run),
        too_large=tuple(sorted(likeness.too_large)),
        tied_to_the_path=likeness.tied_to_the_path(head_run, baseline or head_run),
        left_behind=tuple(sorted(carried_files.missed_by(context, plan, head_run))),
    )
    view = gathered.view()
    gathered.note(left_behind_by_test=left_behind_by_test(head_run, view.suite.left_behind))
    gathered.note(sources=reading.changed_sources(context, plan, view), leads=reading.leads(context, plan, view))


def confirm_a_short_baseline(engine: Engine, gathered: Gathered) -> None:
    """It rests on a `pinned` that was crossed by a guess, and made in isolation. Without it, the whole one is used."""
    if not (gathered.beside.short_baseline and (pinned := gathered.view().pinned)):
        return
    if not gathered.suite.leads and overlap.run_crossed(engine, gathered, gathered.pinned) is pinned:
        engine.stop_what_runs_beside()
    else:
        gathered.beside.short_baseline.run, gathered.beside.needs_the_whole_baseline = None, True
        run_head_and_base(engine, gathered)
        confirm_failures(engine, gathered, gathered.head)
        split_the_change(engine, gathered)


def run_pinned(engine: Engine, gathered: Gathered) -> None:
    if _pinned_differs(gathered) and gathered.suite.base_has_tests:
        if not gathered.view().pinned:
            gathered.add(overlap.run_crossed(engine, gathered, gathered.pinned))
        confirm_failures(engine, gathered, gathered.pinned)


def run_control(engine: Engine, gathered: Gathered) -> None:
    """Unless `pinned` is red, this run only gives advice, and so an earlier one will do."""
    if not _pinned_differs(gathered):
        return
    view, head = gathered.view(), gathered.head
    if tests := _new_and_changed(view):
        control = Combination("control", gathered.sides.control, gathered.baseline.code, head.command)
        selection = None if control.tree.id == head.tree.id else Selection(tuple(tests))
        gathered.add(engine.run(RunSpec(control, selection=selection), fresh=bool(view.red("pinned"))))


def _pinned_differs(gathered: Gathered) -> bool:
    pinned, head = gathered.pinned, gathered.head
    return (pinned.tree.id, pinned.command) != (head.tree.id, head.command)


def compare_versions(engine: Engine, gathered: Gathered) -> None:
    """Set each of the base's tests that head altered or lost beside what it became. The old one has the new names."""
    view, runner, base, head = gathered.view(), engine.plan.runner, gathered.renamed.at_base, engine.context.head
    twins = renamed_twins(view.at_base, view.by_old_standard, view.suite.renames, gathered.renamed.moved_files)
    old_tests = {**(view.by_old_standard.by_function if view.pinned else {}), **view.at_base.by_function}
    new_tests = view.at_head.by_function
    gone = [function for function in old_tests if function not in new_tests]
    arrived = [function for function in new_tests if function not in view.at_base.by_function] if gone else []
    # A test whose file did not load at the base has no result there, but it is not new.
    arrived = [f for f in arrived if not (view.at_base.covering(new_tests[f][0]) and f in old_tests)]
    excerpts = {function: runner.excerpt(new_tests[function][0], head) for function in arrived}
    arrivals = Arrivals(excerpts)
    troubled = {test.function for test in (*crossing.broken(view), *(test for test, _ in crossing.switched_off(view)))}
    found = {}
    for function, (test, *_) in old_tests.items():
        if function in troubled or function not in new_tests or view.suite.sides.get(test.path, "code") != "code":
            twin = twins.get(function, test)
            is_elsewhere = function in twins or function not in view.at_base.by_function
            old = (is_elsewhere and runner.excerpt(twin, gathered.pinned.tree)) or runner.excerpt(test, base)
            old = old or runner.excerpt(test, engine.context.base_tree)
            successor = twin.function if twin.function in new_tests else arrivals.successor(twin.function, old)
            new = excerpts.get(successor) or runner.excerpt(new_tests[successor][0] if successor else test, head)
            if function in troubled or successor != function or _text(old) != _text(new):
                found[function] = Versions(_cut(old), _cut(new), successor)
    gathered.note(versions=found)


def _new_and_changed(view: SuiteView) -> list[TestResult]:
    """Head's tests that `control` has to run: those that the base lacks, and what its broken tests became."""
    broken = (test for failure in crossing.broken(view) for test in crossing.ran_at_base(view, failure))
    successors = {_successor(view, test) for test in broken}
    renamed = {versions.successor for versions in view.suite.versions.values()}
    pinned = {test.function for test in view.pinned.tests} if view.pinned else set()
    known = (view.at_base.by_function.keys() | pinned | renamed) - successors
    return [test for test in view.at_head.tests if test.green and test.function not in known]


def _successor(view: SuiteView, test: TestResult) -> str:
    versions = view.suite.versions.get(test.function)
    return versions.successor if versions else test.function


def _text(excerpt: Excerpt | None) -> Iterable[str]:
    return excerpt.text.split() if excerpt else []


def _cut(excerpt: Excerpt | None) -> Excerpt | None:
    return excerpt and Excerpt(excerpt.path, excerpt.line, excerpt.text[:_LONGEST_EXCERPT])
