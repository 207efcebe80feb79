"""Runs that check other runs: before a failure accuses anyone, and before a remembered baseline is relied on."""

from collections.abc import Iterable, Iterator

from truegreen.engine.engine import Engine
from truegreen.engine.runs import Combination, RunSpec
from truegreen.records.runs import Selection, TestResult
from truegreen.rules import old_command
from truegreen.rules.judge import judge_suite
from truegreen.rules.matching import Results
from truegreen.rules.suite import SuiteView
from truegreen.verifier.gathered import Gathered

_RETRIES = 2
_REPEATS = 2


def confirm_heads_failures(engine: Engine, gathered: Gathered) -> None:
    confirm_failures(engine, gathered, gathered.head)


def confirm_failures(engine: Engine, gathered: Gathered, combination: Combination) -> None:
    """Failed tests are run again alone. Only if one then passes is the whole suite repeated, which tells a
    flaky test from one that another test always breaks."""
    for attempt in range(_RETRIES):
        if failed := _worth_retrying(gathered.view(), combination, attempt):
            gathered.add(engine.run(RunSpec(combination, "retry", Selection(failed), attempt)))
    for attempt in range(_REPEATS):
        view, is_first_of_pinned = gathered.view(), combination.role == "pinned" and not attempt
        doubted = view.red("pinned") if is_first_of_pinned else ()
        if view.passing_alone(combination.role) or any_needs_company(engine, gathered, doubted):
            gathered.add(engine.run(RunSpec(combination, "repeat", attempt=attempt + 1)))


def any_needs_company(engine: Engine, gathered: Gathered, failures: Iterable[TestResult]) -> bool:
    """Whether one of these, in a file that the change left alone, passes at head only in the whole run.

    That it also fails alone in `pinned` is then no proof that it was more than a fluke there.
    """
    at_head, changed = Results(gathered.head_run.tests), {change.path for change in gathered.facts.changes}
    unedited = (test for test in failures if test.path not in changed and not test.whole_file)
    twins = tuple(twin for test in unedited for twin in at_head.counterparts(test) if twin.green)
    alone = Results(engine.run(RunSpec(gathered.head, "retry", Selection(twins))).tests if twins else ())
    return not all(map(alone.passes, twins))


def _worth_retrying(view: SuiteView, combination: Combination, attempt: int) -> tuple[TestResult, ...]:
    run = view.facts.run(view.suite.name, combination.role)
    if not run or not run.finished or view.passing_alone(combination.role):
        return ()
    failed = [test for test in view.red(combination.role) if not view.allowed(test)]
    if attempt == 0:
        return tuple(failed)
    # No second retry for tests that also failed at the base, nor for a file that does not load, which is seldom flaky.
    if all(map(view.red_at_base, failed)):
        return ()
    again = Results(test for retry in view.later("retry", combination.role) for test in retry.tests)
    return tuple(test for test in failed if not test.whole_file and not _is_steady(view, test, again))


def _is_steady(view: SuiteView, test: TestResult, again: Results) -> bool:
    """A failure that says the same twice is no fluke, unless the test is known for them."""
    same = (now for now in again.counterparts(test) if (_state(now), now.message) == (_state(test), test.message))
    return bool(test.message) and not test.cause and not view.known_flaky(test) and any(same)


def baseline_holds(engine: Engine, gathered: Gathered) -> bool:
    """Whether a remembered baseline is still true, as far as the verdict rests on it.

    The clock, a service or a file elsewhere may have changed since it ran. So each of its results that accuses the
    change, or excuses it, is run again. How the whole run ended cannot be checked in part, and is never relied on.
    """
    view = gathered.view()
    if not view.baseline or view.baseline.is_a_short_baseline or engine.cache.made_just_now(view.baseline):
        return True
    if _has_more_than_red_tests(view):
        return False
    if not (tests := tuple(dict.fromkeys(_relied_on(view)))):
        return True
    again = Results(gathered.add(engine.run(RunSpec(gathered.baseline, "retry", Selection(tests)))).tests)
    return all(_state(test) in map(_state, again.counterparts(test)) for test in tests)


def _has_more_than_red_tests(view: SuiteView) -> bool:
    """Whether this is the change's fault depends on how the base's run ends today."""
    runs = [run for run in (view.head_run, view.pinned) if run]
    lacks_a_service = any(test.cause == "service" for run in runs for test in run.failures)
    fails_otherwise = any(run.role == "claim" and run.exit_code and not run.failures for run in runs)
    broke_off = not all(run.finished for run in runs)
    return lacks_a_service or fails_otherwise or broke_off or any(old_command.findings(view))


def _relied_on(view: SuiteView) -> Iterator[TestResult]:
    """The base's results that accuse or excuse."""
    accused = {name for finding in judge_suite(view) if finding.severity != "advisory" for name in finding.tests}
    red = view.red("claim")
    # A failure that nothing can excuse blocks, whatever the base does today.
    accused -= {test.id for test in red if view.red_at_base(test) and not view.may_be_allowed(test)}
    yield from (test for test in view.at_base.tests if test.id in accused or (test.red and view.must_fix.of(test)))
    excused = [test for test in (*red, *view.red("pinned")) if view.may_be_allowed(test)]
    excused += (test for test in view.by_old_standard.tests if _skips_anew(view, test))
    for test in excused:
        yield from (old for old in view.at_base.counterparts(test) if not old.green)


def _skips_anew(view: SuiteView, test: TestResult) -> bool:
    """A skip is excused if the base skipped too. But the base's reason may have gone, if this one is another."""
    if test.green or test.red:
        return False
    return all(
        (old.message, old.raised_in) != (test.message, test.raised_in) for old in view.at_base.counterparts(test)
    )


def _state(test: TestResult) -> tuple[object, ...]:
    """With the place of a failure, since an allowed one may not move to an earlier assertion."""
    place = (test.failed_at, test.failed_by, test.failed_on)
    return test.outcome, test.cause, test.failed_parts, test.skipped_parts, place
