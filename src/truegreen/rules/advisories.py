"""What a verdict does not cover: suites that were not run, code that no test loaded, and tests that show nothing."""

from collections.abc import Iterator, Sequence

from msgspec.structs import astuple

from truegreen.contract.globs import matching
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Facts
from truegreen.records.findings import Finding, Location
from truegreen.rules.suite import SuiteView
from truegreen.rules.wording import files, ids, location, plural, some

_MOST_RENAMES_SHOWN = 10


def removed(suite: str, folder: str) -> Finding:
    return Finding(
        rule="goalposts.suite_removed",
        severity="review",
        summary="A whole suite is gone",
        expected=f"the suite {suite} runs, as it does at the base",
        observed=f"the change deletes or moves its project in {folder or 'the root folder'}",
        location=Location(folder) if folder else None,
        next_step="Restore it, unless that project was meant to go. If it moved, its old tests were not run on it.",
        files=(folder,) if folder else (),
    )


def left_out(suite: str, error: CannotMeasure) -> Finding:
    return Finding(
        rule="uncovered.suite",
        severity="advisory",
        summary=f"The suite {suite} was not run; the change touches none of its files",
        expected="every detected suite can run here",
        observed=error.problem,
        next_step=f"{error.next_step} To demand it, name it under [suites] in the contract.",
    )


def findings(view: SuiteView) -> Iterator[Finding]:
    assert view.head_run
    loaded = view.head_run.loaded
    with_functions = {function.path for function in view.suite.checking.functions} if view.suite.checking else set()
    if loaded is not None and (unloaded := sorted(set(view.suite.sources) - set(loaded) - with_functions)):
        summary = f"No test loaded {plural(len(unloaded), 'changed source file')}"
        yield _about_files("uncovered.not_loaded", summary, "the tests load what changed", unloaded)
    if changed := view.suite.dependency_files:
        borrowed = view.suite.environment.kind == "borrowed"
        summary = "Dependencies changed" + ("; the tests ran with those installed now" if borrowed else "")
        yield _about_files("uncovered.dependencies", summary, "the same dependencies as at the base", changed)
    yield from _renames(view)
    yield from _new_tests_that_cannot_fail(view)
    yield from _new_tests_that_did_not_run(view)
    yield from _unfinished_baseline(view)
    yield from _idle_terms(view)


def _about_files(rule: str, summary: str, expected: str, paths: Sequence[str]) -> Finding:
    return Finding(
        rule=rule,
        severity="advisory",
        summary=summary,
        expected=expected,
        observed=some(paths),
        location=Location(paths[0]),
        files=tuple(paths),
    )


def _renames(view: SuiteView) -> Iterator[Finding]:
    """The old tests say nothing about callers outside the repository, who still use the old names."""
    if names := [f"{old} is now {new}" if old else f"{new} has moved" for old, new in map(astuple, view.suite.renames)]:
        yield Finding(
            rule="goalposts.renamed",
            severity="advisory",
            summary=f"{plural(len(names), 'name')} changed, and the old tests were run with the new",
            expected="the code keeps the names that its tests use",
            observed=some(names, _MOST_RENAMES_SHOWN),
        )


def _new_tests_that_cannot_fail(view: SuiteView) -> Iterator[Finding]:
    """Only where a function was edited, and no new test tells it from the base's. That is right for a refactoring."""
    checking = view.suite.checking
    if view.control is None or view.pinning or (checking and all(each.is_new for each in checking.functions)):
        return
    control = view.in_control
    known = {*view.at_base.by_function, *(versions.successor for versions in view.suite.versions.values())}
    new = [cases for function, cases in view.at_head.by_function.items() if function not in known]
    passing = [cases for cases in new if any(map(control.passes, cases)) and not any(map(control.fails, cases))]
    if tests := [test for cases in passing for test in cases if test.green]:
        yield Finding(
            rule="control.passes_on_base",
            severity="advisory",
            summary="No new test fails without the change",
            expected="a test of a fix fails on the base's code",
            observed=f"these pass there too: {some(ids(tests))}",
            location=location(tests[0]),
            tests=ids(tests),
            files=files(tests),
        )


def _new_tests_that_did_not_run(view: SuiteView) -> Iterator[Finding]:
    if view.baseline is None:
        return
    successors = {versions.successor for versions in view.suite.versions.values()}
    idle = [test for test in view.at_head.tests if test.outcome in ("skipped", "xfailed", "deselected")]
    new = [
        t
        for t in idle
        if t.path in view.suite.sides and t.function not in successors and not view.at_base.counterparts(t)
    ]
    if new:
        yield Finding(
            rule="uncovered.new_tests",
            severity="advisory",
            summary=f"{plural(len(new), 'new test')} did not execute",
            expected="a new test passes or fails",
            observed=some(f"{test.id} is {test.outcome}" for test in new),
            location=location(new[0]),
            tests=ids(new),
            files=files(new),
        )


def no_change(facts: Facts) -> Iterator[Finding]:
    """As when the work was committed on the very branch that was named as the base."""
    if facts.subject and facts.base and facts.subject.commit == facts.base.commit:
        yield Finding(
            rule="uncovered.same_base",
            severity="advisory",
            summary="The base is the commit itself, so no change was judged",
            expected="a base from before the work",
            observed="edits to the tests that this commit already holds were not looked at",
        )


def _unfinished_baseline(view: SuiteView) -> Iterator[Finding]:
    if view.baseline and not view.baseline.finished and view.suite.base_has_tests:
        yield Finding(
            rule="uncovered.baseline",
            severity="advisory",
            summary="The base's own run did not finish",
            expected="every test has an outcome at the base to compare with",
            observed=f"{view.baseline.executed} have; see `truegreen show --log baseline`",
        )


def _idle_terms(view: SuiteView) -> Iterator[Finding]:
    """Not errors: one contract serves machines with different ignored files, and failures do get fixed."""
    folder = view.facts.contract.folder if view.facts.contract else ""
    carried = view.suite.environment.carried
    idle = [
        f"carry: {glob} matches no ignored file" for glob in view.terms.carry if not matching([glob], folder, carried)
    ]
    failing = {name for test in view.at_head.tests if test.red for name in view.known_failures.of(test)}
    idle += [f"known_failures: {name} does not fail" for name in view.terms.known_failures if name not in failing]
    present = {name for test in view.at_head.tests for name in view.listed_flaky.of(test)}
    idle += [f"flaky: there is no {name}" for name in view.terms.flaky if name not in present]
    if not view.terms.network and view.head_run and view.head_run.containment != "bubblewrap, no network":
        idle.append("network = false needs bubblewrap; the tests had the network")
    if idle:
        yield Finding(
            rule="contract.no_effect",
            severity="advisory",
            summary="Part of the contract had no effect",
            expected="each entry applies to something",
            observed="; ".join(idle),
        )
