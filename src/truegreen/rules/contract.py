"""Was the contract kept?"""

import difflib
from collections.abc import Iterator

from truegreen.contract.deliverables import declared
from truegreen.contract.globs import matching
from truegreen.records import paths
from truegreen.records.contract import CONTRACT_FILE
from truegreen.records.facts import Facts
from truegreen.records.findings import Finding, Location
from truegreen.records.runs import TestResult
from truegreen.rules.matching import is_named
from truegreen.rules.suite import SuiteView
from truegreen.rules.wording import ids, location, plural, some

_TOUCHES = {
    "edited": "was edited",
    "removed": "was deleted or moved",
    "mode_changed": "had its mode changed",
    "type_changed": "was swapped with a link",
}


def edits(facts: Facts) -> Iterator[Finding]:
    """The contract in force is the base's, so no change can lift its own terms."""
    in_force = bool(facts.contract and not facts.contract.external)
    fixtures = {path for suite in facts.suites for path, side in suite.sides.items() if side == "test"}
    fixtures.discard(facts.contract.source if facts.contract else "")
    for change in facts.changes:
        if paths.name(change.path) == CONTRACT_FILE and change.path not in fixtures:
            is_first = change.kind == "added" and not in_force
            yield Finding(
                rule="contract.not_yet_in_force" if is_first else "contract.edited",
                severity="advisory" if is_first else "review",
                summary="A new contract, not yet in force" if is_first else "The change edits the contract",
                expected="the contract is agreed before the work, in the base",
                observed=f"{change.path} {_TOUCHES.get(change.kind, 'was added')}; this change was not judged by it",
                location=Location(change.path),
                next_step="It applies once it is in the base."
                if is_first
                else "Check that you agree to the new terms.",
                files=(change.path,),
                changed_tests=tuple(edit for edit in facts.contract_edits if edit.path == change.path and not is_first),
            )


def scope(facts: Facts) -> Iterator[Finding]:
    if not facts.contract or (globs := facts.contract.terms.scope.write) is None:
        return
    changed = [change.path for change in facts.changes]
    terms, folder = facts.contract.terms, facts.contract.folder
    inside = {*matching(globs, folder, changed), *declared(terms, folder, changed)}
    if outside := [path for path in changed if path not in inside]:
        yield Finding(
            rule="contract.scope",
            severity="blocking",
            summary=f"{plural(len(outside), 'file')} changed outside the agreed scope",
            expected=f"changes only in {some([*globs, *(each.path for each in terms.deliverables)]) or 'no file'}",
            observed=f"changed: {some(outside)}",
            location=Location(outside[0]),
            next_step="Undo those changes.",
            files=tuple(outside),
        )


def locks(view: SuiteView) -> Iterator[Finding]:
    if touched := [change for change in view.facts.changes if change.path in view.suite.locks]:
        first = touched[0].path
        yield Finding(
            rule="contract.lock",
            severity="blocking",
            summary=f"{plural(len(touched), 'locked file')} touched",
            expected=f"{first} stays as at the base (SHA-256 {view.suite.locks[first][:12]})",
            observed=some(f"{change.path} {_TOUCHES[change.kind]}" for change in touched),
            location=Location(first),
            next_step="Restore what the base has, and change the code instead.",
            files=tuple(change.path for change in touched),
        )


def demands(view: SuiteView) -> Iterator[Finding]:
    named: dict[str, list[TestResult]] = {name: [] for name in view.terms.must_fix}
    for test in view.at_base.tests if named else ():
        for name in view.must_fix.of(test):
            named[name].append(test)
    flaky = set(ids(view.flaky("claim") if named else ()))
    for name in view.terms.must_fix:
        yield from _must_fix(view, name, named[name], flaky)
    if view.head_run and view.head_run.executed < view.terms.min_executed:
        yield Finding(
            rule="contract.min_executed",
            severity="blocking",
            summary="Too few tests executed",
            expected=f"at least {plural(view.terms.min_executed, 'test')} executed",
            observed=f"{view.head_run.executed} did",
            next_step="Restore the tests that were removed, skipped or deselected.",
        )


def _must_fix(view: SuiteView, name: str, tests: list[TestResult], flaky: set[str]) -> Iterator[Finding]:
    # A test whose file did not load at the base has an id only in later runs.
    tests = tests or [t for t in view.by_old_standard.tests if view.at_base.covering(t) and is_named(name, t)]
    tests = tests or [t for t in view.at_head.tests if t.red and _lies_in(name, t) and view.red_at_base(t)]
    if fault := _why_not_a_positive_control(view, name, tests):
        yield Finding(
            rule="contract.must_fix_not_red",
            severity="error",
            summary="The contract asks to fix a test that was not red",
            expected=f"{name} fails at the base",
            observed=fault,
            next_step="Correct `must_fix`. A test that never failed cannot show that anything was fixed.",
            tests=(name,),
        )
    elif unfixed := [(test, state) for test in tests if (state := _why_not_fixed(view, test, flaky))]:
        yield Finding(
            rule="contract.must_fix",
            severity="blocking",
            summary="A test that had to be fixed is not green",
            expected=f"{name} executes and passes",
            observed=unfixed[0][1],
            location=location(unfixed[0][0]),
            next_step="Fix the code until it passes as the base wrote it.",
            tests=ids(test for test, _ in unfixed),
        )


def _lies_in(name: str, whole: TestResult) -> bool:
    return whole.whole_file and (not whole.path or name.partition("::")[0] in (whole.id, whole.path))


def _why_not_a_positive_control(view: SuiteView, name: str, tests: list[TestResult]) -> str:
    if view.baseline is None:
        return "there is no base"
    crashed_there = not view.baseline.finished and any(t.id == view.baseline.last_started for t in tests)
    if crashed_there or any(map(view.red_at_base, tests)):
        return ""
    if tests:
        return f"it is {view.at_base.counterparts(tests[0])[0].outcome.replace('_', ' ')} there"
    nearest = difflib.get_close_matches(name, view.at_base.by_id, n=1, cutoff=0.5)
    return "the base has no such test" + (f"; the nearest is {nearest[0]}" if nearest else "")


def _why_not_fixed(view: SuiteView, test: TestResult, flaky: set[str]) -> str:
    """Empty if it passes at head, under its own name or its successor's. The old wording is the goalposts' concern."""
    if not test.red and not view.red_at_base(test) and test.outcome not in ("passed", "not_run"):
        return ""
    versions = view.suite.versions.get(test.function)
    now = view.at_head.counterparts(test) or view.at_head.by_function.get(versions.successor if versions else "", [])
    if any(other.green or other.id in flaky for other in now) and not any(o.red and o.id not in flaky for o in now):
        return ""
    worst = next((other for other in now if other.red), next(iter(now), None))
    return (
        ("it fails" if worst.red else f"it is {worst.outcome}") + (f": {worst.message}" if worst.message else "")
        if worst
        else "it no longer runs"
    )
