"""Red tests: whose fault they are, and whether they stayed red."""

from collections.abc import Hashable, Iterator, Sequence

from truegreen.records.findings import Finding
from truegreen.records.runs import TestResult
from truegreen.rules.needs import remedy
from truegreen.rules.suite import SuiteView
from truegreen.rules.wording import files, first_and_others, grouped, ids, location, plural, some


def findings(view: SuiteView) -> Iterator[Finding]:
    red = view.red("claim")
    allowed = [test for test in red if view.allowed(test)]
    blamed = [(environment_fault(view, test), test) for test in red if not view.allowed(test)]
    for group in grouped((pair for pair in blamed if pair[0]), lambda pair: pair[0]):
        yield _not_measurable(group[0][0], [test for _, test in group])
    own = [test for fault, test in blamed if not fault]
    alone = set(ids(view.passing_alone("claim")))
    for at_base_too in (False, True):
        for tests in grouped((test for test in own if view.red_at_base(test) == at_base_too), _cause):
            yield _red(view, tests, at_base_too=at_base_too, passes_alone=tests[0].id in alone)
    if allowed:
        yield _allowed(view, allowed)
    yield from _flaky(view)


def _cause(test: TestResult) -> Hashable:
    """Tests that fail with one error from outside themselves have one cause."""
    from_outside = test.whole_file or test.raised_in != test.path or test.message_kind != "assertion"
    return test.message if from_outside and test.message else test.function


def environment_fault(view: SuiteView, test: TestResult) -> str:
    """What to do about a failure that is the machine's and not the change's. Empty if it is the change's."""
    if need := view.needs.get(test.id):
        return remedy(need)
    if test.cause == "missing_module" and test.missing in view.suite.not_installed:
        return f"The project declares {test.missing}, but its environment lacks it. Install the dependencies."
    if test.cause == "service" and view.base_lacks_a_service:
        return "The base cannot reach that service either. Start it, then verify again."
    if holder := view.suite.tied_to_the_path.get(test.id):
        return (
            f"{holder} holds the absolute path of your folder, and the tests run in a copy elsewhere. Work that path "
            "out when the test runs. Or, on Linux, install bubblewrap, which shows the copy at your folder's path."
        )
    unavailable = view.head_run.unavailable if view.head_run else ()
    if test.names_unavailable or (unavailable and view.red_at_base(test)):
        return (
            f"This clone lacks {some(test.names_unavailable or unavailable)}. "
            "Run `git submodule update --init --recursive` or `git lfs pull`, then verify again."
        )
    return ""


def _not_measurable(next_step: str, tests: Sequence[TestResult]) -> Finding:
    return Finding(
        rule="environment.incomplete",
        severity="error",
        summary=f"The environment keeps {plural(len(tests), 'test')} from running",
        expected=f"{first_and_others(tests)} can run here",
        observed=tests[0].message,
        location=location(tests[0]),
        next_step=next_step,
        tests=ids(tests),
        output=tests[0].output,
    )


def _red(view: SuiteView, tests: Sequence[TestResult], *, at_base_too: bool, passes_alone: bool) -> Finding:
    first = tests[0]
    what = "file" if first.whole_file else "test"
    summary = f"{plural(len(tests), what)} failed" + (" outside any test" if first.whole_file else "")
    if at_base_too:
        summary += ", and did at the base too"
        is_demanded = view.must_fix.of(first) or view.may_be_allowed(first) or first.id in view.unmeasured
        next_step = (
            "Fix it." if is_demanded else "Fix it, or let the base's failures through with --allow-base-failures."
        )
        if first.missing and first.id in view.unmeasured:
            next_step = "Write the module that the tests import. If it is somebody else's package, install it."
        if view.may_be_allowed(first) and (worse := view.how_worse(first, "claim")):
            next_step = f"The base's failure is allowed, but {worse}. Fix what the change broke."
    else:
        summary += " that passed at the base" if view.at_base.passes(first) else ""
        next_step = "Fix the code until it passes."
    if passes_alone:
        next_step = "It passes alone and fails with the suite, every time: look for state that another test leaves."
    if behind := view.suite.left_behind_by_test.get(first.id, ()):
        next_step = f"git ignores {some(behind)}, so no commit has it. Add it to git, or to `carry` in the contract."
    if view.head_run and view.head_run.exit_code == 0:
        next_step += " The command hides the failure: it exited with status 0."
    return Finding(
        rule="tests.failed_at_base_too" if at_base_too else "tests.failed",
        severity="blocking",
        summary=summary,
        expected=f"{first_and_others(tests)} {'loads and runs' if first.whole_file else 'passes'}",
        observed=first.message or "it failed",
        location=location(first),
        next_step=next_step,
        tests=ids(tests),
        files=(*files(tests), *behind),
        output=first.output,
    )


def _allowed(view: SuiteView, tests: Sequence[TestResult]) -> Finding:
    by = "--allow-base-failures" if view.facts.allow_base_failures else "the contract's known_failures"
    return Finding(
        rule="tests.base_failures_allowed",
        severity="advisory",
        summary=f"{plural(len(tests), 'failure')} let through by {by}",
        expected="no failures but those that the base has too",
        observed=f"still red, as at the base: {some(ids(tests))}",
        location=location(tests[0]),
        tests=ids(tests),
    )


def _flaky(view: SuiteView) -> Iterator[Finding]:
    flaky = {test.id: test for test in (*view.flaky("pinned"), *view.flaky("claim"))}
    quiet_today = set(view.suite.flaked_earlier) - {test.function for test in flaky.values()}
    earlier = {t.function: t for t in (*view.by_old_standard.tests, *view.at_head.tests) if t.function in quiet_today}
    flaky |= {test.id: test for test in earlier.values() if test.green}
    for tests in grouped(flaky.values(), view.known_flaky):
        known = view.known_flaky(tests[0])
        yield Finding(
            rule="tests.flaky",
            severity="advisory" if known else "review",
            summary=plural(len(tests), "flaky test") + (", known before this change" if known else ""),
            expected=f"{first_and_others(tests)} gives the same result on every run",
            observed="it both failed and passed on one tree" + (f": {tests[0].message}" if tests[0].message else ""),
            location=location(tests[0]),
            next_step="" if known else "If the change did not cause this, list it under `flaky` in the contract.",
            tests=ids(tests),
            files=files(tests),
            output=tests[0].output,
        )
