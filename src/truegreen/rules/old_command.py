"""Does the base's test command still succeed, where no single test fails?

A step of the test script or a coverage threshold shows only in the exit status. If `pinned` exits non-zero, that may
be because new code needs the new tests to meet the old threshold. So `old_settings` runs head's code and head's
tests under the base's script and settings:

    pinned    old_settings
    fails     succeeds        the new tests meet the old threshold
    fails     fails           a step was dropped, or a threshold lowered
    succeeds  fails           tests were dropped, and the threshold lowered to let that through
"""

from collections.abc import Iterator

from truegreen.contract.commands import as_text
from truegreen.records.findings import Finding, Location
from truegreen.records.runs import Run, describe_ending
from truegreen.rules import changed_tests, crossing
from truegreen.rules.suite import SuiteView
from truegreen.rules.wording import some


def is_in_doubt(view: SuiteView) -> bool:
    """Head's command succeeds, and the base's may not. A test that stays red explains any exit status."""
    pinned = view.pinned
    if not (pinned and pinned.finished and pinned.executed) or view.last_whole_run("claim").exit_code:
        return False
    if any(test.cause != "unexpected_pass" for test in view.red("pinned")):
        return False
    return bool(view.last_whole_run("pinned").exit_code or crossing.dropped(view))


def findings(view: SuiteView) -> Iterator[Finding]:
    if not is_in_doubt(view) or not (run := _failing_run(view)):
        return
    base = view.baseline
    at_base_too = bool(base and _fails_outside_its_tests(base) and base.exit_code == run.exit_code)
    changed = [path for path, side in view.suite.sides.items() if side != "code"]
    settings = list(view.suite.settings) or changed
    yield Finding(
        rule="goalposts.old_command_fails",
        severity="advisory" if at_base_too and view.facts.allow_base_failures else "review",
        summary="The base's test command fails on this code" + (", as it did at the base" if at_base_too else ""),
        expected="exit status 0 with the base's script and settings",
        observed=f"no test fails, but `{as_text(run.command)}` {describe_ending(run.ending)}",
        location=Location(settings[0]) if settings else None,
        next_step=(
            f"Look for a dropped step or a lowered threshold in {some(settings) or 'the command'}. "
            "Restore it and fix what the end of the log complains of, unless it was meant to go."
        ),
        files=tuple(dict.fromkeys([*settings, *changed])),
        output=run.log_tail,
        changed_tests=changed_tests.everything(view, settings),
    )


def _fails_outside_its_tests(run: Run) -> bool:
    return bool(run.finished and run.exit_code and run.executed and not run.failures)


def _failing_run(view: SuiteView) -> Run | None:
    pinned, head_run = view.last_whole_run("pinned"), view.last_whole_run("claim")
    experiment = view.facts.run(view.suite.name, "old_settings")
    if experiment is None:  # an older report, in which only the same tests can be compared
        same_tests = pinned.test_files == head_run.test_files and pinned.executed == head_run.executed
        return pinned if same_tests and _fails_outside_its_tests(pinned) else None
    if _fails_outside_its_tests(experiment):
        return experiment
    # If head's tests cannot run under the old settings, they have not shown that they meet them.
    return pinned if experiment.exit_code != 0 and _fails_outside_its_tests(pinned) else None
