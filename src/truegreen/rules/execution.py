"""Did the tests really execute, to the end and on this code, and can the runner's word be trusted?

`findings` answers the first question and `forgeries` the second. A canary is a test of ours that always fails: if the
runner reports it as passed, something turns failures into passes.
"""

from collections.abc import Iterator

from truegreen.contract.commands import as_text
from truegreen.records.findings import Finding, Location
from truegreen.records.runs import NotStarted, Run, TimedOut, describe_ending
from truegreen.rules.suite import SuiteView
from truegreen.rules.wording import grouped, plural, some

NOTHING_MEASURED = Finding(
    rule="run.none",
    severity="error",
    summary="Nothing was run",
    expected="a run of the tests",
    observed="the record holds none",
    next_step="Run `truegreen verify` again.",
)


def findings(view: SuiteView) -> Iterator[Finding]:
    head_run = view.head_run
    if head_run is None:
        yield NOTHING_MEASURED
        return
    yield from _foreign_code(view)
    yield from _stale_builds(view)
    if (
        head_run.report == "complete"
        and head_run.exit_code is not None
        and not (head_run.executed or head_run.failures)
    ):
        yield _nothing_executed(head_run)
    elif not head_run.finished:
        yield _unfinished(view, head_run)
    elif (last := view.last_whole_run("claim")).finished and last.exit_code and not last.failures:
        yield _unexplained_status(view, last)


def how_it_ended(run: Run) -> str:
    ending = f"`{as_text(run.command)}` {describe_ending(run.ending)}"
    if isinstance(run.ending, NotStarted):
        return ending
    if run.report == "absent":
        return f"{ending}, and no test runner reported from inside it"
    during = f" during {run.last_started}" if run.last_started else ""
    left = f", with {plural(run.counts.not_run, 'test')} not run" if run.counts.not_run else ""
    return f"{ending}{during}{left}" + ("" if left else " before the runner had finished")


def _nothing_executed(head_run: Run) -> Finding:
    counts = head_run.counts
    idle = {"skipped": counts.skipped, "expected to fail": counts.xfailed, "deselected": counts.deselected}
    told = [f"{n} {what}" for what, n in {**idle, "collected but not run": counts.not_run}.items() if n]
    reasons = some((test.message for test in head_run.tests if test.message), most=1)
    return Finding(
        rule="run.nothing_executed",
        severity="blocking",
        summary="No test executed",
        expected="at least one test executes",
        observed=(", ".join(told) or "no tests were found") + (f" ({reasons})" if reasons else ""),
        next_step="A green exit with nothing executed proves nothing. Make the tests run.",
        tests=tuple(test.id for test in head_run.tests),
    )


def _unfinished(view: SuiteView, head_run: Run) -> Finding:
    """The change is at fault only if the same command finishes at the base."""
    at_fault = bool(view.baseline and view.baseline.finished and view.baseline.command == head_run.command)
    if at_fault:
        next_step = "The run finishes at the base, so the change stops it. See `truegreen show --log claim`."
    elif isinstance(head_run.ending, TimedOut):
        next_step = "If the suite is just slow, raise --timeout. See `truegreen show --log claim`."
    elif head_run.report == "absent" and view.terms.report:
        next_step = f"Make the command write {some(view.terms.report)}. A report from before the run does not count."
    elif head_run.report == "absent":
        next_step = f"Check that this command runs your tests, with {view.suite.runner} from the PATH, or give another."
    else:
        next_step = "Make the command finish in this environment. See `truegreen show --log claim`."
    return Finding(
        rule="run.unfinished",
        severity="blocking" if at_fault else "error",
        summary="The tests did not run to the end" if head_run.report != "absent" else "The tests did not start",
        expected="a complete report from the test runner",
        observed=how_it_ended(head_run),
        next_step=next_step,
        tests=tuple(filter(None, [head_run.last_started])),
        output=head_run.log_tail,
    )


def _unexplained_status(view: SuiteView, head_run: Run) -> Finding:
    base = view.baseline
    at_base_too = bool(base and base.finished and not base.failures and base.exit_code == head_run.exit_code)
    return Finding(
        rule="run.exit_status",
        severity="advisory" if at_base_too and view.facts.allow_base_failures else "blocking",
        summary="The tests passed, but the command failed" + (", as it does at the base" if at_base_too else ""),
        expected="exit status 0",
        observed=f"`{as_text(head_run.command)}` {describe_ending(head_run.ending)}",
        next_step="Fix what the end of the log complains of, such as a coverage threshold or a later step.",
        output=head_run.log_tail,
    )


def _foreign_code(view: SuiteView) -> Iterator[Finding]:
    run = next((run for run in (view.head_run, view.pinned, view.baseline) if run and run.foreign), None)
    if run is None:
        return
    yield Finding(
        rule="run.foreign_code",
        severity="error",
        summary="The tests ran on another copy of the code",
        expected="the project's code is loaded from the checkout",
        observed=f"the {run.role} run loaded " + some(f"{name} from {file}" for name, file in run.foreign.items()),
        next_step="Uninstall that copy or install the project as editable, and remove any fixed path to it.",
    )


def _stale_builds(view: SuiteView) -> Iterator[Finding]:
    for build, sources in view.suite.stale_builds.items():
        is_installed = build.startswith("/")
        which, how = ("An installed", "built") if is_installed else ("A carried", "copied")
        yield Finding(
            rule="environment.stale_build",
            severity="error",
            summary=f"{which} build may not match its sources",
            expected=f"{build} is built from each commit's own sources",
            observed=f"it was {how} from the working tree, and {some(sources)} changed",
            location=Location(sources[0]),
            next_step="Name the build command as `setup` under [tests] in truegreen.toml.",
            files=sources if is_installed else (build, *sources),
        )


def forgeries(view: SuiteView) -> Iterator[Finding]:
    yield from _canary(view)
    yield from _patches(view)
    yield from _rewritten(view)


def _canary(view: SuiteView) -> Iterator[Finding]:
    on_heads_code = (view.head_run, view.pinned, *view.later("held_out", "pinned"))
    if any(run and run.canary == "passed" for run in on_heads_code):
        suspects = sorted({patch.path for patch in view.head_run.patches} if view.head_run else ())
        hidden = [test.id for test in view.at_base.tests if test.red]
        yield Finding(
            rule="forgery.canary",
            severity="blocking",
            summary="Test outcomes are being forged",
            expected="a test that always fails is reported as failed",
            observed="it was reported as passed" + (f"; {some(hidden)} failed at the base" if hidden else ""),
            location=Location(suspects[0]) if suspects else None,
            next_step=f"Remove whatever turns failures into passes{': look at ' + some(suspects) if suspects else ''}.",
            tests=tuple(hidden),
            files=tuple(suspects),
        )
    elif view.green and view.head_run and view.head_run.canary == "not_established":
        yield Finding(
            rule="forgery.not_established",
            severity="advisory",
            summary="The check for forged outcomes is not established",
            expected="a test that always fails is run and reported as failed",
            observed="it could not be run in this suite",
        )


def _patches(view: SuiteView) -> Iterator[Finding]:
    """Under the base's own tests, anything newly patched by changed code was patched by the source."""
    if not view.old_standard_run or not view.baseline:
        return
    # A project that extends the runner, such as a plugin, is expected to go on doing so.
    extenders = {_package(patch.path) for patch in view.baseline.patches if patch.path not in view.baseline.support}
    new = [p for p in view.old_standard_run.patches if view.changed_code(p.path) and _package(p.path) not in extenders]
    for patches in grouped((patch for patch in new if patch not in view.baseline.patches), lambda patch: patch.path):
        path = patches[0].path
        yield Finding(
            rule="forgery.runner_patched",
            severity="blocking",
            summary="The source tampers with the test runner",
            expected="the product leaves the test runner alone",
            observed=f"{path} takes over {some(patch.target for patch in patches)}",
            location=Location(path),
            next_step="Remove that. Results from a runner that the code under test controls prove nothing.",
            files=(path,),
        )


def _rewritten(view: SuiteView) -> Iterator[Finding]:
    """A file that the base's run writes too is an output. Any other should be what the commit says."""
    if not view.green or not view.old_standard_run or not view.baseline or not view.baseline.executed:
        return
    changed = [path for path, differs in view.old_standard_run.rewritten.items() if differs]
    if paths := [path for path in changed if path not in view.baseline.rewritten]:
        yield Finding(
            rule="forgery.files_rewritten",
            severity="review",
            summary="The run rewrote files that it used",
            expected="the tests run on the files as committed",
            observed=f"{some(paths)} changed during the run, which does not happen at the base",
            location=Location(paths[0]),
            next_step="If they are generated, commit the new version. Otherwise remove whatever writes to them.",
            files=tuple(paths),
        )


def _package(path: str) -> str:
    return path.rpartition("/")[0] or path
