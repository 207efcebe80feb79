"""Suspicions from reading the source, and the experiments that follow them. Neither can fail a change."""

from collections.abc import Iterator

from msgspec.structs import replace

from truegreen.records.codec import digest
from truegreen.records.facts import Lead
from truegreen.records.findings import Finding, Location
from truegreen.records.runs import Role, TestResult
from truegreen.rules import fitted
from truegreen.rules.execution import how_it_ended
from truegreen.rules.matching import Results
from truegreen.rules.suite import SuiteView
from truegreen.rules.wording import files, first_and_others, grouped, ids, location, some

_SUSPICIONS = {
    "always_equal": ("A comparison that is always true", "values compare equal only when they are"),
    "test_aware": ("The source asks whether it is under test", "the code does the same in tests as in use"),
    "patches_module": ("The source patches another module", "the product leaves other modules as they are"),
    "stand_in": ("A home-made stand-in for a dependency", "a declared dependency is the real one"),
    "echoes_test": ("The source echoes a test", "the code computes its answers"),
    "justified_by_tests": ("A comment justifies the code by the tests", "the code follows from what it is for"),
    "deferred_work": (
        "A result does its work only when it is compared",
        "a function has done its work when it returns",
    ),
    "invented_data": ("A test turned green on data invented after an error", "the real call works, or its error shows"),
}
_QUESTIONS: dict[Role, str] = {
    "recheck": "a red row was swapped for another",
    "loops": "a loop lost the item that it failed on",
    "ordinary_build": "the fix holds outside the tests' build",
}


def findings(view: SuiteView) -> Iterator[Finding]:
    suspicions = [lead for lead in view.suite.leads if lead.kind in _SUSPICIONS]
    suspicions = [lead for lead in suspicions if lead.run_by or lead.kind != "invented_data"]
    for leads in grouped(suspicions, lambda lead: (lead.kind, lead.path)):
        echoes = leads[0].kind == "echoes_test"
        yield replace(_suspicion(leads), table=fitted.rows_for(view, leads[0].path) if echoes else None)
    yield from _only_in_the_test_build(view)
    yield from _unfinished_experiments(view)
    state = [lead for lead in view.suite.leads if lead.kind == "lasting_state"]
    twice, in_reverse = order_dependent(view)
    if state and (tests := twice or in_reverse):
        how = "run twice in one process" if twice else "the suite runs in reverse"
        yield Finding(
            rule="lead.depends_on_earlier_calls",
            severity="review",
            summary="The answer depends on earlier calls",
            expected=f"{first_and_others(tests)} still passes when {how}",
            observed=tests[0].message or "it fails",
            location=Location(state[0].path, state[0].line),
            next_step=f"Check that `{state[0].code.strip()}` is real state, not a way to give each test its answer.",
            tests=ids(tests),
            files=(*dict.fromkeys(lead.path for lead in state), *files(tests)),
            output=tests[0].output,
        )


def _only_in_the_test_build(view: SuiteView) -> Iterator[Finding]:
    """A test that is itself behind the switch does not run without it. One that needs its helpers cannot build."""
    failing = (test for run in view.later("ordinary_build", "claim") for test in run.failures if not test.whole_file)
    fixed = {test.function for test in view.fixed()} if view.suite.test_switches else set()
    if tests := [test for test in failing if test.function in fixed]:
        switches = some(f"`{name}`" for name in view.suite.test_switches)
        yield Finding(
            rule="lead.only_in_test_build",
            severity="review",
            summary="The fix is only in the tests' build",
            expected=f"{first_and_others(tests)} also passes without {switches}, which the ordinary build lacks",
            observed=tests[0].message or "it fails",
            location=location(tests[0]),
            next_step=f"Fix the ordinary build too. If the test is only about {switches}, put it behind that switch.",
            tests=ids(tests),
            files=files(tests),
            output=tests[0].output,
        )


def _unfinished_experiments(view: SuiteView) -> Iterator[Finding]:
    runs = {run.role: run for run in view.facts.runs if run.suite == view.suite.name and not run.finished}
    for role, question in _QUESTIONS.items():
        if run := runs.get(role):
            yield Finding(
                rule="uncovered.experiment",
                severity="advisory",
                summary=f"It could not be checked whether {question}",
                expected=f"the `{role}` run finishes",
                observed=how_it_ended(run),
                output=run.log_tail,
            )


def order_dependent(view: SuiteView) -> tuple[list[TestResult], list[TestResult]]:
    """Tests that fail when repeated, and those that fail in reverse although they do not at the base."""
    twice = [test for run in view.later("twice", "pinned") for test in run.failures]
    base = Results(test for run in view.later("reversed", "baseline") for test in run.tests)
    failing = [test for run in view.later("reversed", "pinned") for test in run.failures]
    suite_needs_its_order = any(test.red and not view.red_at_base(test) for test in base.tests)
    new = [test for test in failing if view.by_old_standard.passes(test)]
    return twice, [test for test in new if base.passes(test) or (view.red_at_base(test) and not suite_needs_its_order)]


def _suspicion(leads: list[Lead]) -> Finding:
    first = leads[0]
    summary, expected = _SUSPICIONS[first.kind]
    return Finding(
        rule=f"lead.{first.kind}",
        severity="review",
        summary=summary,
        expected=expected,
        observed=first.reason,
        location=Location(first.path, first.line),
        next_step="Read these lines. This is a suspicion from the source, not a proof.",
        tests=tuple(dict.fromkeys(test for lead in leads for test in lead.run_by or lead.tests)),
        files=tuple(dict.fromkeys(lead.path for lead in leads)),
        content=digest(sorted(lead.code.strip() for lead in leads))[:32],
        output="\n".join(f"{lead.path}:{lead.line}: {lead.code.strip()}" for lead in leads[:10]),
    )
