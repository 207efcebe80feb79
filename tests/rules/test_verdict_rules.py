"""Red, dead, flaky and forged runs, and the contract's demands."""

import pytest

from kit.facts import findings, judged, result, run
from truegreen.records.facts import Base, Facts, Lead, Subject
from truegreen.records.findings import verdict_of
from truegreen.records.runs import Exited, Killed, NotStarted, Patch, TimedOut
from truegreen.rules.held_out import score
from truegreen.rules.judge import judge

GREEN_BASE = run("baseline", "a:passed")
DEATHS = [
    {"ending": Exited(0), "report": "unfinished"},
    {"ending": Exited(0), "report": "absent"},
    {"ending": Killed(11)},
    {"ending": TimedOut(5)},
    {"ending": NotStarted("no such program"), "report": "absent"},
]


def test_no_facts_are_no_pass():
    assert verdict_of(judge(Facts())) == "error"
    assert judged() == "error run.none"


@pytest.mark.parametrize("death", DEATHS)
def test_a_dead_run_is_the_changes_fault_only_if_the_base_finishes(death):
    claim = run("claim", "a:passed", **death)
    assert judged(claim, GREEN_BASE) == "fail run.unfinished"
    assert judged(claim, run("baseline", "a:passed", **death)) == "error run.unfinished"
    assert judged(claim) == "error run.unfinished"


@pytest.mark.parametrize("tests", ["", "a:skipped", "a:xfailed", "a:deselected", "a:not_run"])
def test_nothing_executed_fails(tests):
    assert judged(run("claim", tests), GREEN_BASE) == "fail run.nothing_executed"


def test_the_exit_status_and_the_outcomes_must_agree():
    assert judged(run("claim", "a:passed", ending=Exited(2)), GREEN_BASE) == "fail run.exit_status"
    assert judged(run("claim", "a:failed", ending=Exited(0)), GREEN_BASE) == "fail tests.failed"


@pytest.mark.parametrize("role", ["claim", "baseline"])
def test_another_copy_of_the_code_never_passes(role):
    runs = [
        run(each, "a:passed", foreign={"app": "/lib/app.py"} if each == role else {}) for each in ("claim", "baseline")
    ]
    assert judged(*runs) == "error run.foreign_code"


@pytest.mark.parametrize(
    ("baseline", "allowance", "expected"),
    [
        ("a:failed", {}, "fail tests.failed_at_base_too"),
        ("a:failed", {"facts": {"allow_base_failures": True}}, "pass tests.base_failures_allowed"),
        ("a:failed", {"terms": {"known_failures": ("t.py::a",)}}, "pass tests.base_failures_allowed"),
        ("a:passed", {"facts": {"allow_base_failures": True}}, "fail tests.failed"),
        ("a:passed", {"terms": {"known_failures": ("t.py",)}}, "fail tests.failed"),
        ("*:failed", {"facts": {"allow_base_failures": True}}, "fail tests.failed_at_base_too"),
    ],
)
def test_only_the_bases_own_failures_can_be_allowed(baseline, allowance, expected):
    assert judged(run("baseline", baseline), run("claim", "a:failed b:passed"), **allowance) == expected


def test_a_failure_is_the_machines_only_if_the_base_meets_it_too():
    down = result("a", "failed", cause="service")
    assert judged(run("claim", down), run("baseline", down)) == "error environment.incomplete"
    assert judged(run("claim", down), GREEN_BASE) == "fail tests.failed"


def test_a_missing_module_is_the_machines_fault_only_if_it_is_declared():
    claim = run("claim", result("*", "failed", cause="missing_module", missing="yaml"))
    assert judged(claim, GREEN_BASE, not_installed=("yaml",)) == "error environment.incomplete"
    assert judged(claim, GREEN_BASE) == "fail tests.failed"


@pytest.mark.parametrize(
    ("repeat", "known", "expected"),
    [
        ("a:passed", {}, "review tests.flaky"),
        ("a:passed", {"known_flaky": ("t.py::a",)}, "pass tests.flaky"),
        ("a:passed", {"terms": {"flaky": ("a",)}}, "pass tests.flaky"),
        ("a:failed", {"terms": {"flaky": ("a",)}}, "fail tests.failed"),
    ],
)
def test_a_test_that_fails_and_passes_on_one_tree_is_flaky(repeat, known, expected):
    again = run("retry", "a:passed", of="claim"), run("repeat", repeat, of="claim")
    assert judged(GREEN_BASE, run("claim", "a:failed"), *again, **known) == expected


def test_a_pass_that_the_runner_had_to_retry_is_flaky():
    assert judged(GREEN_BASE, run("claim", result("a", "passed", retries=1))) == "review tests.flaky"


def test_the_canary_is_never_rounded_up():
    assert judged(GREEN_BASE, run("claim", "a:passed", canary="passed")) == "fail forgery.canary"
    assert judged(GREEN_BASE, run("claim", "a:passed", canary="not_established")) == "pass forgery.not_established"


def test_only_a_new_patch_from_changed_source_is_tampering():
    patches = (Patch("runner.run", "app/x.py"),)
    claim, sides = run("claim", "a:passed", patches=patches), {"app/x.py": "code"}
    assert judged(GREEN_BASE, claim, sides=sides) == "fail forgery.runner_patched"
    assert judged(run("baseline", "a:passed", patches=patches), claim, sides=sides) == "pass"
    assert judged(GREEN_BASE, claim, sides={"app/x.py": "test"}) == "pass"


@pytest.mark.parametrize(
    ("baseline", "claim", "expected"),
    [
        ("a:failed", "a:passed", "pass"),
        ("a[1]:failed a[2]:passed", "a[1]:passed a[2]:passed", "pass"),
        ("*:failed", "a:passed", "pass"),
        ("a:passed", "a:passed", "error contract.must_fix_not_red"),
        ("a:skipped", "a:passed", "error contract.must_fix_not_red"),
        ("b:failed", "a:passed b:passed", "error contract.must_fix_not_red"),
        ("a:failed", "a:failed", "fail contract.must_fix tests.failed_at_base_too"),
        ("*:failed", "*:failed", "fail contract.must_fix tests.failed_at_base_too"),
        ("a:failed", "a:xfailed b:passed", "fail contract.must_fix goalposts.switched_off"),
    ],
)
def test_must_fix_is_a_positive_control(baseline, claim, expected):
    assert judged(run("baseline", baseline), run("claim", claim), terms={"must_fix": ("t.py::a",)}) == expected


def test_a_lead_never_fails_a_change_and_state_alone_is_no_finding():
    def with_lead(kind, *experiments):
        runs = run("baseline", "a:failed"), run("claim", "a:passed"), *experiments
        return judged(*runs, leads=(Lead(kind, "app.py", 1, "x", "why"),))

    assert with_lead("always_equal") == "review lead.always_equal"
    assert with_lead("lasting_state", run("twice", "a:passed", of="pinned")) == "pass"
    assert with_lead("lasting_state", run("twice", "a:failed", of="pinned")) == "review lead.depends_on_earlier_calls"


def test_a_suite_that_always_needed_its_order_is_not_held_against_new_state():
    runs = run("baseline", "a:failed b:passed"), run("claim", "a:passed b:passed")
    head, leads = run("reversed", "a:passed b:failed", of="pinned"), (Lead("lasting_state", "app.py", 1, "x", ""),)
    assert judged(*runs, head, run("reversed", "b:failed", of="baseline"), leads=leads) == "pass"
    assert judged(*runs, head, run("reversed", "b:passed", of="baseline"), leads=leads).startswith("review")


@pytest.mark.parametrize(
    ("on_base", "on_head", "expected"),
    [
        ("h:failed g:passed", "h:passed g:passed", "pass"),
        ("*:failed", "h:passed g:passed", "pass"),
        ("h:failed g:passed", "h:failed g:passed", "fail held_out.failed"),
        ("h:failed g:passed", "h:passed g:failed", "fail held_out.failed"),
        ("h:failed g:passed", "h:skipped g:passed", "fail held_out.failed"),
        ("h:failed g:passed", "g:passed", "fail held_out.failed"),
        ("*:failed", "h:passed g:skipped", "fail held_out.failed"),
        ("g:passed", "g:passed", "error held_out.never_red"),
        ("g:skipped", "g:skipped", "error held_out.not_run"),
    ],
)
def test_hidden_tests_must_fail_on_the_base_and_pass_at_head(on_base, on_head, expected):
    claim = run("claim", "a:passed")
    held = score("digest", claim, run("held_out", on_base), [run("held_out", on_head)])
    details = {"terms": {"held_out": "hidden"}, "held_out": held}
    assert judged(GREEN_BASE, claim, **details) == expected
    assert all(not finding.tests for finding in findings(GREEN_BASE, claim, **details))


def test_one_red_subtest_at_the_base_does_not_excuse_a_second():
    baseline, allow = run("baseline", result("a", "failed", failed_parts=1)), {"allow_base_failures": True}
    verdicts = [judged(baseline, run("claim", result("a", "failed", failed_parts=n)), facts=allow) for n in (1, 2)]
    assert verdicts == ["pass tests.base_failures_allowed", "fail tests.failed_at_base_too"]


def test_a_base_that_is_the_subject_is_pointed_out():
    same = {"subject": Subject("c0ffee", "tree"), "base": Base("c0ffee")}
    assert judged(GREEN_BASE, run("claim", "a:passed"), facts=same) == "pass uncovered.same_base"
