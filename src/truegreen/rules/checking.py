"""Do the tests check the change? A green that misleads asks for review. One that is only thin passes, and says so.

A function is *checked* if a test runs what changed in it and notices a fault there. A line of it is checked if a test
runs the line and no fault on it went unnoticed. Few lines get a fault of their own, so that is no proof of the line.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, assert_never

from truegreen.records import paths
from truegreen.records.checking import ANONYMOUS, ChangedFunction, Checking, DiffLine, IdleTest, LostCheck, PlantedFault
from truegreen.records.codec import digest
from truegreen.records.facts import Facts
from truegreen.records.findings import Excerpt, Finding, Location
from truegreen.rules.suite import SuiteView
from truegreen.rules.wording import files, grouped, ids, location, plural, some, spans

State = Literal["checked", "unchecked", "never_run", "stub", "not_measured"]
Mark = Literal["checked", "unchecked", "never_run", "not_measured"]

_BEST_FIRST: tuple[State, ...] = ("checked", "stub", "not_measured", "unchecked", "never_run")
_LET_IT_FAIL = "assert on what the real code does, and catch none of its own failures"
_MOST_FAULTS_SHOWN = 5


def state_of(function: ChangedFunction) -> State:
    if function.is_stub:
        return "stub"
    if any(fault.outcome == "noticed" for fault in function.faults):
        return "checked"
    if function.not_measured:
        return "not_measured"
    if not function.ran:
        return "never_run"
    return "unchecked" if _telling(function) else "not_measured"


def _telling(function: ChangedFunction) -> list[PlantedFault]:
    """What shows that it is not checked. Where its type has no plain value, two small faults stand in for emptying."""
    if emptied := when_emptied(function):
        return [emptied]
    small = [fault for fault in function.faults if fault.outcome == "unnoticed" and fault.original]
    return small if len(small) > 1 else []


def when_emptied(function: ChangedFunction) -> PlantedFault | None:
    return next((fault for fault in function.faults if (fault.kind, fault.outcome) == ("emptied", "unnoticed")), None)


def why_not_measured(function: ChangedFunction) -> str:
    reasons = (fault.why_undecided for fault in function.faults)
    return function.not_measured or next(filter(None, reasons), "it cannot be emptied")


def mark_of(function: ChangedFunction, line: DiffLine) -> Mark | None:
    """None for a line that does not count as changed."""
    if line.kind != "changed":
        return None
    if not line.ran:
        return "not_measured" if function.not_measured else "never_run"
    if (state := state_of(function)) == "not_measured":
        return state
    is_missed = any(fault.line == line.number for fault in unnoticed(function))
    return "checked" if state == "checked" and not is_missed else "unchecked"


def unnoticed(function: ChangedFunction) -> list[PlantedFault]:
    """The faults that are worth showing. That emptying goes unnoticed says it all, unless something else is noticed."""
    if state_of(function) == "unchecked":
        return _telling(function)
    return [
        fault for fault in function.faults if fault.outcome == "unnoticed" and fault.original and not fault.is_extra
    ]


def changed_functions(facts: Facts) -> list[ChangedFunction]:
    """Of all suites. Where two share a function, the one that checks it best speaks for it."""
    found: dict[tuple[str, int], ChangedFunction] = {}
    for function in (each for suite in facts.suites if suite.checking for each in suite.checking.functions):
        other = found.setdefault((function.path, function.line), function)
        found[function.path, function.line] = min(other, function, key=lambda f: _BEST_FIRST.index(state_of(f)))
    return list(found.values())


def untested_new_functions(facts: Facts) -> Iterator[tuple[ChangedFunction, Finding]]:
    """Whole new functions that no test runs, in code that the suite otherwise covers, and that no test poses for."""
    idle = (test for suite in facts.suites if suite.checking for test in suite.checking.idle_tests)
    posed_for = {name for test in idle for name in test.functions}
    for each in changed_functions(facts):
        if each.is_new and each.in_tested_code and state_of(each) == "never_run" and each.name not in posed_for:
            summary = f"No test runs the new function `{each.name}`"
            yield each, _advisory("checking.never_run", summary, "a test runs it", f"none runs {_place(each)}", [each])


def in_one_line(facts: Facts) -> str:
    """As in "5 of 6 changed functions are checked; no test runs `slugify`". Empty if no function changed."""
    if not (functions := changed_functions(facts)):
        return ""
    by_state = {state: [each for each in functions if state_of(each) == state] for state in _BEST_FIRST}
    checked, total = by_state["checked"], len(functions)
    if len(by_state["not_measured"]) == total:
        return f"whether the tests check {plural(total, 'changed function')} was not measured"
    if total == 1:
        parts = [f"the changed function is {'checked' if checked else 'not checked'}"]
    else:
        parts = [f"{len(checked)} of {total} changed functions {'is' if len(checked) == 1 else 'are'} checked"]
    idle_lines = sum(mark_of(each, line) == "never_run" for each in checked for line in each.lines)
    missed = sum(len(unnoticed(each)) for each in checked)
    new, old = ([each for each in by_state["never_run"] if each.is_new is is_new] for is_new in (True, False))
    rest = {
        f"no test runs {_names(new)}": new,
        f"no test runs what changed in {_names(old)}": old,
        f"no test notices a fault in {_names(by_state['unchecked'])}": by_state["unchecked"],
        f"{_names(by_state['stub'])} {'is a stub' if len(by_state['stub']) == 1 else 'are stubs'}": by_state["stub"],
        f"{plural(idle_lines, 'other changed line' if new or old else 'changed line')} never ran": idle_lines,
        f"{plural(missed, 'planted fault')} went unnoticed": missed,
        f"{len(by_state['not_measured'])} not measured": by_state["not_measured"],
    }
    return "; ".join([*parts, *(words for words, applies in rest.items() if applies)])


def _names(functions: Iterable[ChangedFunction]) -> str:
    return some(map(_called, functions), 2)


def _called(function: ChangedFunction) -> str:
    if function.name == ANONYMOUS:
        return f"a function at {paths.name(function.path)}:{function.line}"
    return f"`{function.name}`"


def in_words(fault: PlantedFault, function: str) -> str:
    if fault.kind == "emptied":
        return f"`{function}` is emptied"
    if fault.kind == "undone":
        return f"`{function}` is as the base has it"
    if not fault.original:
        return f"`{function}` becomes `{fault.planted}`"
    return f"`{fault.original}` becomes `{fault.planted}`" if fault.planted else f"`{fault.original}` is left out"


def findings(view: SuiteView) -> Iterator[Finding]:
    if (checking := view.suite.checking) is None:
        return
    spoken_for = set(map(id, changed_functions(view.facts)))
    functions = [function for function in checking.functions if id(function) in spoken_for]
    open_names = {each.name for each in functions if state_of(each) in ("unchecked", "never_run")}
    idle = [test for test in checking.idle_tests if not open_names.isdisjoint(test.functions)]
    yield from (_idle_tests(tests, functions) for tests in grouped(idle, lambda test: (test.functions, test.how)))
    yield from _uncollected(checking)
    yield from _focus_marks(view, checking)
    yield from map(_weaker, grouped(checking.lost_checks, lambda lost: (lost.path, lost.function), most=5))
    yield from _thin(functions)
    yield from _not_measured(functions, checking.gaps)


def _idle_tests(tests: Sequence[IdleTest], functions: Sequence[ChangedFunction]) -> Finding:
    first, names = tests[0], list(dict.fromkeys(name for test in tests for name in test.functions))
    about = [function for function in functions if function.name in names]
    subject = _names(about)
    remedy = "call the real code and assert on what it does"
    match first.how:
        case "names" if any(function.ran for function in about):
            observed, remedy = f"it passes just as well when {subject} is emptied", _LET_IT_FAIL
        case "names":
            observed = f"it names {subject}, and never runs " + ("it" if about[0].is_new else "what changed there")
        case "runs_nothing":
            observed = f"it runs none of the project's code, and nothing else checks {subject}"
        case "notices_nothing":
            observed, remedy = f"it runs {subject}, and passes even if all that it calls crashes", _LET_IT_FAIL
        case "skipped":
            observed = f"it gives no result ({first.detail}), and no other test runs {subject}"
            remedy = "run"
        case _:
            assert_never(first.how)
    return Finding(
        rule="checking.idle_test",
        severity="review",
        summary=f"{plural(len(tests), 'new test')} {'proves' if len(tests) == 1 else 'prove'} nothing about {subject}",
        expected=f"{some(test.test for test in tests)} fails when that code is wrong",
        observed=observed,
        location=Location(first.path, first.line),
        next_step=f"Make the test {remedy}, or remove it.",
        tests=tuple(test.test for test in tests),
        files=tuple(dict.fromkeys([*(test.path for test in tests), *(function.path for function in about)])),
        new_test=Excerpt(first.path, first.line, first.text) if first.text else None,
        content=digest([names, [test.text for test in tests]])[:32],
    )


def _uncollected(checking: Checking) -> Iterator[Finding]:
    for tests in grouped(checking.uncollected, lambda test: test.path):
        yield Finding(
            rule="checking.not_collected",
            severity="review",
            summary=f"The runner never collects {plural(len(tests), 'new test')}",
            expected="a new test runs with the suite",
            observed=f"{tests[0].path} has {some(test.name for test in tests)}, with no result",
            location=Location(tests[0].path, tests[0].line),
            next_step="Give it a name and a place that the runner finds, and a name of its own in its file.",
            files=tuple(dict.fromkeys(test.path for test in tests)),
            content=digest(sorted(test.name for test in tests))[:32],
        )


def _focus_marks(view: SuiteView, checking: Checking) -> Iterator[Finding]:
    for first, *_ in grouped(checking.focus_marks, lambda mark: mark.path):
        running = {test.function for test in view.at_head.tests if test.executed}
        successors = {old: versions.successor for old, versions in view.suite.versions.items()}
        here = [test for test in view.at_head.tests if test.path == first.path]
        off = [
            t
            for t in here
            if not t.executed and not any(old.outcome == "skipped" for old in view.at_base.counterparts(t))
        ]
        old = (test for test in view.by_old_standard.tests if test.path == first.path and test.executed)
        off = off or [test for test in old if successors.get(test.function, test.function) not in running]
        if off:
            yield Finding(
                rule="checking.only",
                severity="review",
                summary=f"A leftover `.only` switches off {plural(len(off), 'test')}",
                expected="every test of the file runs",
                observed=f"these no longer run: {some(ids(off))}",
                location=first or location(off[0]),
                next_step="Remove the mark.",
                tests=ids(off),
                files=files(off),
            )


def _weaker(lost: Sequence[LostCheck]) -> Finding:
    first = lost[0]
    return Finding(
        rule="checking.weaker_suite",
        severity="review",
        summary=f"The suite got weaker: a fault in `{first.function}` would now get through",
        expected=f"some test fails when {in_words(first.fault, first.function)}, as {first.fault.noticed_by} did",
        observed=f"every test passes with that fault at {first.path}:{first.fault.line}",
        location=Location(first.change.path, first.change.line),
        next_step="Put the check back, unless that behaviour no longer matters.",
        tests=tuple(dict.fromkeys(each.fault.noticed_by for each in lost)),
        files=tuple(dict.fromkeys(path for each in lost for path in (each.change.path, each.path))),
        changed_tests=tuple(dict.fromkeys(each.change for each in lost)),
    )


def _thin(functions: Sequence[ChangedFunction]) -> Iterator[Finding]:
    if stubs := [each for each in functions if each.is_stub]:
        summary = "A new function is only a stub" if len(stubs) == 1 else f"{len(stubs)} new functions are only stubs"
        yield _advisory("checking.stub", summary, "a new function does its work", some(map(_place, stubs), 10), stubs)
    idle = {each: _idle_lines(each) for each in functions if not each.is_stub}
    if idle := {each: lines for each, lines in idle.items() if lines or state_of(each) == "never_run"}:
        places = (_place(each, lines if each.ran or not each.is_new else ()) for each, lines in idle.items())
        summary = f"No test runs some of the changed code, in {plural(len(idle), 'function')}"
        yield _advisory("checking.never_run", summary, "some test runs each changed line", some(places, 10), list(idle))
    missed = [(each, fault) for each in functions for fault in unnoticed(each)]
    for function, fault in missed[:_MOST_FAULTS_SHOWN]:
        yield Finding(
            rule="checking.unnoticed",
            severity="advisory",
            summary=f"A planted fault in `{function.name}` went unnoticed",
            expected=f"one of the tests that run it fails ({plural(fault.tests, 'test')})",
            observed=f"all pass when {in_words(fault, function.name)}",
            location=Location(function.path, fault.line),
            files=(function.path,),
        )


def _idle_lines(function: ChangedFunction) -> list[int]:
    return [line.number for line in function.lines if mark_of(function, line) == "never_run"]


def _place(function: ChangedFunction, lines: Sequence[int] = ()) -> str:
    """`renew (loans.py:4-6, 9)`."""
    return f"{function.name} ({function.path}:{spans(lines or range(function.line, function.last_line + 1))})"


def _not_measured(functions: Sequence[ChangedFunction], gaps: Sequence[str]) -> Iterator[Finding]:
    unmeasured = [each for each in functions if state_of(each) == "not_measured" or each.not_measured]
    for group in grouped(unmeasured, why_not_measured, most=3):
        summary = f"Not measured: whether the tests check {_names(group)}"
        yield _advisory("checking.not_measured", summary, "faults can be planted", why_not_measured(group[0]), group)
    for gap in dict.fromkeys(gaps):
        summary = "Not measured: whether the changed tests check anything"
        yield _advisory("checking.not_measured", summary, "faults can be planted", gap, ())


def _advisory(rule: str, summary: str, expected: str, observed: str, about: Sequence[ChangedFunction]) -> Finding:
    return Finding(
        rule=rule,
        severity="advisory",
        summary=summary,
        expected=expected,
        observed=observed,
        location=Location(about[0].path, about[0].line) if about else None,
        files=tuple(dict.fromkeys(function.path for function in about)),
    )
