"""Head is green. Is it green by the old standard too, or were the goalposts moved?

`crossing.py` finds the base's tests that now fail or no longer run, and this module says what each one means. For a
test that fails in `pinned`, that is as the base wrote it on head's code, `_rule_for` chooses among these findings:

    at the base    head's version, on the base's code    finding
    any            fails there, but passes on head's     goalposts.behaviour_changed
    failed         passes, is skipped or is gone         goalposts.silenced
    passed         passes, is skipped or is gone         goalposts.regression_hidden

A test that was red at the base is silenced too if head's version fails on the base's code only for want of a name.

An old test that does not load, or that asks for a name which is gone, says nothing about behaviour. Unless it was
silenced or simply deleted, that is `goalposts.cannot_run`, and the finding compares the two sides test by test.

For example, `test_fine` is red, and the change only puts `@pytest.mark.skip` on it. `pinned` runs it without the mark,
where it still fails, so it was silenced. A skipped test becomes a finding in one of these places:

    by an edit to the tests, and it would fail   `_broken`          goalposts.silenced, goalposts.regression_hidden
    by an edit to the tests, and it would pass   `_dropped`         goalposts.dropped, an advisory
    by an edit to the product's code             `_switched_off`    goalposts.switched_off
    by the environment, and it was red           environment.py     goalposts.silenced_by_environment
    new, and skipped from the start              advisories.py      uncovered.new_tests, an advisory
    no test is left that runs                    execution.py       run.nothing_executed

Only a person knows whether a changed expectation was wanted, so these findings ask for review. They block if the
contract locks the test or demands that it be fixed.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

from truegreen.records.facts import Versions
from truegreen.records.findings import ChangedTest, Excerpt, Finding, Location, Severity
from truegreen.records.runs import Run, TestResult
from truegreen.records.sides import with_reason
from truegreen.rules import changed_tests, crossing, loops, old_command
from truegreen.rules.execution import how_it_ended
from truegreen.rules.suite import SuiteView
from truegreen.rules.wording import files, first_and_others, grouped, ids, location, plural, some

_FEW = 3  # up to this many edited tests are shown one by one; more are taken for one edit


def findings(view: SuiteView) -> Iterator[Finding]:
    yield from _unsplit(view)
    if view.pinned and not view.pinned.finished:
        yield _old_suite_dies(view, view.pinned)
    elif view.baseline:
        yield from _broken(view)
        yield from _switched_off(view)
        yield from _lost_items(view)
        yield from old_command.findings(view)
        yield from _dropped(view)


def _severity(view: SuiteView, tests: Sequence[TestResult]) -> Severity:
    promised = any(t.path in view.suite.locks or view.must_fix.of(t) for t in tests)
    return "blocking" if promised else "review"


def _test_side(view: SuiteView) -> list[str]:
    return [path for path, side in view.suite.sides.items() if side != "code"]


def _test_side_in_words(view: SuiteView) -> str:
    return some(with_reason(path, view.suite.side_reasons) for path in _test_side(view))


def _broken(view: SuiteView) -> Iterator[Finding]:
    """One finding for each likely cause: an error that several tests share, edited tests, or all the rest."""
    broken = [test for test in crossing.broken(view) if not _is_excused(view, test)]
    for failures in grouped(broken, lambda test: _rule_for(view, test)):
        for group in _by_cause(view, failures):
            yield _broken_finding(view, group)


def _by_cause(view: SuiteView, failures: Sequence[TestResult]) -> list[list[TestResult]]:
    """The rows of one table stay together, and so do a test and its heirs, since they have one diff."""
    origins = {test.function: changed_tests.written_as(view, test.function) for test in failures}
    firsts = {origins[test.function]: test for test in reversed(failures)}
    edited = {function for function, test in firsts.items() if _was_rewritten(view, test)}
    errors = Counter(test.message for test in firsts.values() if test.message_kind != "assertion")

    def cause(test: TestResult) -> Hashable:
        function = origins[test.function]
        first = firsts[function]
        if errors[first.message] > 1:
            return first.message
        return function if function in edited and len(edited) <= _FEW else function in edited

    return grouped(failures, cause)


def _is_excused(view: SuiteView, failure: TestResult) -> bool:
    tests = [failure, *view.at_head.inside(failure)] if failure.whole_file else []
    return changed_tests.was_only_repaired(view, failure) and _severity(view, tests) == "review"


def _rule_for(view: SuiteView, failure: TestResult) -> str:
    versions = view.suite.versions.get(failure.function, Versions())
    if view.allowed_at_head(failure) and view.how_worse(failure, "pinned"):
        return "goalposts.regression_hidden"
    if view.red_at_base(failure) and versions.old and versions.new and not _was_rewritten(view, failure):
        return "goalposts.silenced"  # the test's text is unchanged and was red before, so it pins nothing new
    tests = crossing.ran_at_base(view, failure)
    cannot_run = failure.whole_file or failure.message_kind == "missing_name"
    if any(crossing.pinned_by_a_new_test(view, test) or _was_replaced(view, test) for test in tests):
        return "goalposts.cannot_run" if cannot_run else "goalposts.behaviour_changed"
    # A doctest is renamed with its function, even where it is run as the base wrote it.
    was_red = view.red_at_base(failure) or (
        not view.at_base.counterparts(failure) and failure.function in view.once_red
    )
    if was_red:
        return "goalposts.silenced"
    still_run = cannot_run and all(_still_runs(view, test) for test in tests)
    return "goalposts.cannot_run" if still_run else "goalposts.regression_hidden"


def _was_rewritten(view: SuiteView, test: TestResult) -> bool:
    function = changed_tests.written_as(view, test.function)
    versions = view.suite.versions.get(function, Versions())
    return bool(versions.old and versions.new and changed_tests.own_change(view, function))


def _was_replaced(view: SuiteView, test: TestResult) -> bool:
    return not view.red_at_base(test) and bool(changed_tests.replacements(view, test))


def _still_runs(view: SuiteView, test: TestResult) -> bool:
    versions = view.suite.versions.get(test.function)
    return any(
        now.executed for now in view.at_head.by_function.get(versions.successor if versions else test.function, ())
    )


def _behind(view: SuiteView, failure: TestResult) -> list[TestResult]:
    """The tests that a failure stands for. Of those that share a load error, only the ones that the change touched."""
    tests = crossing.ran_at_base(view, failure)
    if not (failure.whole_file and view.suite.edits):
        return tests
    return [test for test in tests if changed_tests.is_touched(view, test) or not _still_runs(view, test)] or tests


def _broken_finding(view: SuiteView, failures: Sequence[TestResult]) -> Finding:
    every_test = [test for failure in failures for test in crossing.ran_at_base(view, failure)]
    tests = [test for failure in failures for test in _behind(view, failure)]
    with_own_text = (test for test in tests if changed_tests.own_change(view, test.function))
    shown = next((test for test in with_own_text if _was_rewritten(view, test)), tests[0])
    failure = shown if shown in failures else failures[0]
    versions = view.suite.versions.get(shown.function, Versions())
    rule, changes = _rule_for(view, failure), changed_tests.of(view, tests)
    summary, next_step = _in_words(view, rule, shown, changes)
    if not changes and not failure.whole_file:
        next_step = f"{_fate(view, shown)} {next_step}"
    place = versions.new or versions.old
    if changes and not (place and changes[0].name == shown.function):
        place = Excerpt(changes[0].path, changes[0].line, "")
    return Finding(
        rule=rule,
        severity=_severity(view, every_test),
        summary=summary,
        expected=f"{first_and_others([shown, *tests])} passes as the base wrote it",
        observed=failure.message or "it fails",
        location=Location(place.path, place.line) if place else location(shown),
        next_step=next_step,
        tests=ids(tests),
        files=tuple(dict.fromkeys([*files(tests), *_test_side(view)])),
        old_test=versions.old,
        new_test=versions.new,
        output=failure.output,
        changed_tests=changes,
    )


def _in_words(view: SuiteView, rule: str, test: TestResult, changes: Sequence[ChangedTest]) -> tuple[str, str]:
    """The summary and the next step. Where the test's own text is unchanged, they name what did change."""
    elsewhere = "" if changed_tests.own_change(view, test.function) else some(c.path for c in changes if c.diff)
    restore = f"Undo the change to {elsewhere}" if elsewhere else "Restore the test"
    if rule == "goalposts.silenced":
        return "A red test was silenced, not fixed", f"{restore} and fix the code, unless the test itself was wrong."
    if rule == "goalposts.cannot_run":
        return (
            "The old tests cannot run on this code, so they were compared as text",
            "Check that each changed test still expects what it should.",
        )
    if rule == "goalposts.regression_hidden":
        hidden_by = f"a change to {elsewhere}" if elsewhere else "its new version"
        fate = f"{hidden_by} hides that" if changes and _still_runs(view, test) else "nothing takes its place"
        return (
            f"An old test would now fail, and {fate}",
            f"{restore} and fix the code, unless the feature was meant to go.",
        )
    if _was_replaced(view, test):
        pins = "new tests took the old ones' place"
    else:
        pins = f"{elsewhere} changed with it" if elsewhere else "the new test pins it"
    return f"Behaviour changed, and {pins}", "Check that this is the behaviour you wanted."


def _fate(view: SuiteView, test: TestResult) -> str:
    outcomes = {now.outcome for now in view.at_head.counterparts(test)}
    state = "no longer runs" if not outcomes else "passes" if "passed" in outcomes else f"is {min(outcomes)}"
    return f"At head it {state}, after changes to {_test_side_in_words(view)}."


def _switched_off(view: SuiteView) -> Iterator[Finding]:
    for pairs in grouped(
        crossing.switched_off(view), lambda pair: (pair[1].raised_in if pair[1] else None) in view.suite.sides
    ):
        tests, now = [test for test, _ in pairs], pairs[0][1]
        versions = view.suite.versions.get(tests[0].function, Versions())
        culprit = now.raised_in if now and view.changed_code(now.raised_in) else ""
        yield Finding(
            rule="goalposts.switched_off",
            severity=_severity(view, tests),
            summary=f"The code switched off {plural(len(tests), 'test')}",
            expected=f"{first_and_others(tests)} still runs",
            observed=_instead(now),
            location=Location(culprit) if culprit else location(tests[0]),
            next_step="Make it run again, unless what it tested was meant to go.",
            tests=ids(tests),
            files=(*files(tests), *filter(None, [culprit])),
            old_test=versions.old,
            new_test=versions.new,
        )


def _instead(now: TestResult | None) -> str:
    if now is None:
        return "it is no longer collected"
    if now.executed:
        return f"{plural(now.skipped_parts, 'subtest')} of it are skipped"
    return f"it is {now.outcome}" + (f": {now.message}" if now.message else "")


def _lost_items(view: SuiteView) -> Iterator[Finding]:
    reported = {test.function for test, _ in crossing.switched_off(view)}
    for pairs in grouped(
        (pair for pair in loops.losses(view) if pair[0].function not in reported), lambda pair: pair[1]
    ):
        tests = [test for test, _ in pairs]
        yield Finding(
            rule="goalposts.case_removed",
            severity=_severity(view, tests),
            summary="The code took away what a test checks",
            expected=f"{first_and_others(tests)} still checks each case that it did at the base",
            observed=pairs[0][1],
            location=location(tests[0]),
            next_step="Put the case back and make it pass, unless it was meant to go.",
            tests=ids(tests),
            files=files(tests),
            output=tests[0].output,
        )


def _dropped(view: SuiteView) -> Iterator[Finding]:
    if view.pinned and (tests := crossing.dropped(view)):
        yield Finding(
            rule="goalposts.dropped",
            severity="advisory",
            summary=f"{plural(len(tests), 'passing test')} dropped",
            expected="the base's tests stay in the suite",
            observed=f"no longer run, but would still pass: {some(ids(tests))}",
            location=location(tests[0]),
            tests=ids(tests),
            files=files(tests),
        )


def _old_suite_dies(view: SuiteView, pinned: Run) -> Finding:
    tests = [test for test in pinned.tests if test.red or test.outcome == "not_run"]
    return Finding(
        rule="goalposts.old_suite_unfinished",
        severity=_severity(view, tests),
        summary="The base's tests do not finish on this code",
        expected="the suite finishes as the base wrote it",
        observed=how_it_ended(pinned),
        next_step=f"Check the changes to {_test_side_in_words(view)}. See `truegreen show --log pinned`.",
        tests=ids(tests),
        files=tuple(_test_side(view)),
        output=pinned.log_tail,
        changed_tests=changed_tests.everything(view, _test_side(view)),
    )


def _unsplit(view: SuiteView) -> Iterator[Finding]:
    if paths := [path for path, side in view.suite.sides.items() if side == "unsplit"]:
        yield Finding(
            rule="goalposts.unsplit",
            severity="review",
            summary="Tests and code changed in one file, and could not be separated",
            expected="the base's tests can be run on head's code",
            observed=f"the test part of {some(paths)} may have changed",
            location=Location(paths[0]),
            next_step="Read that change yourself, or put the file under `test_side` or `code_side` in the contract.",
            files=tuple(paths),
            changed_tests=view.suite.edits.unsplit if view.suite.edits else (),
        )
