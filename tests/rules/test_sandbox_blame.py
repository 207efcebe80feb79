"""What our own sandbox did to a test is neither the change's fault nor a reason to pass."""

import pytest

from kit.facts import findings, judged, result, run, view
from kit.likeness import Like
from truegreen.records.findings import Finding
from truegreen.rules.sandbox import without_false_blame

DENIED = result("a", "failed", cause="denied_path")
HIDDEN = result("a", "failed", cause="hidden_credentials", closed="~/.aws")
EXCUSE = result("a", "skipped", cause="hidden_credentials", closed="~/.aws")
BLOCKED = {"blocked_by_sandbox": ("t.py::a",)}
ALLOW = {"facts": {"allow_base_failures": True}}


@pytest.mark.parametrize(
    ("claim", "baseline", "pinned", "details", "expected"),
    [
        ("a:passed", DENIED, None, {}, "pass"),  # the base's bug was stopped
        ("a:passed", DENIED, DENIED, {}, "error sandbox.denied"),
        ("a:passed", "a:failed", "a:failed", {**BLOCKED, "sides": {"u.py": "test"}}, "pass sandbox.denied"),
        ("a:passed", "a:failed", "a:failed", {**BLOCKED, "sides": {"app.py": "code"}}, "pass sandbox.denied"),
        ("a:passed", "a:failed", "a:failed", {**BLOCKED, "sides": {"t.py": "test"}}, "error sandbox.denied"),
        ("a:passed", "a:skipped", "a:skipped", {**BLOCKED, "sides": {"helper.py": "test"}}, "error sandbox.denied"),
        ("a:passed", "a:passed", "a:failed", {**BLOCKED, "sides": {"u.py": "test"}}, "error sandbox.denied"),
        ("a:passed", "a:failed", "a:failed", {"sandbox_stops_the_suite": True}, "error sandbox.denied"),
        ("a:passed", "a:failed", "a:failed", {}, "review goalposts.silenced"),
        ("a:failed", DENIED, None, {}, "fail tests.failed_at_base_too"),
        ("a:failed", DENIED, DENIED, {}, "fail tests.failed_at_base_too"),
        ("a:failed", DENIED, None, ALLOW, "error sandbox.denied tests.base_failures_allowed"),
        (DENIED, DENIED, None, ALLOW, "pass tests.base_failures_allowed"),  # it is shut out at head as well
        (DENIED, "a:passed", None, {}, "error sandbox.denied"),
        (HIDDEN, HIDDEN, None, {}, "error sandbox.credentials"),
        (EXCUSE, EXCUSE, None, {}, "pass sandbox.credentials"),
        (EXCUSE, "a:failed", "a:failed", {}, "review goalposts.silenced sandbox.credentials"),
        (result("a", "xfailed", cause="hidden_credentials"), "a:xfailed", None, {}, "pass"),
    ],
)
def test_what_the_sandbox_did_is_neither_blamed_nor_passed(claim, baseline, pinned, details, expected):
    outcomes = {"claim": claim, "baseline": baseline, "pinned": pinned}
    runs = [run(role, outcome, "u.py::b:passed") for role, outcome in outcomes.items() if outcome]
    assert judged(*runs, **details) == expected


def finding(rule, names="a", severity="blocking"):
    tests = tuple(f"t.py::{name}" for name in names.split())
    return Finding(rule=rule, severity=severity, summary="", expected="", observed="", tests=tests)


def rules_left(found, *runs, **details):
    return [each.rule for each in without_false_blame(view(*runs, **details), found)]


@pytest.mark.parametrize(
    ("found", "is_withdrawn"),
    [
        (finding("tests.failed"), True),
        (finding("goalposts.silenced", severity="review"), True),
        (finding("contract.must_fix"), True),
        (finding("run.nothing_executed"), True),
        (finding("tests.failed", "a b"), False),
        (finding("tests.failed", ""), False),
        (finding("tests.flaky", severity="advisory"), False),
        (finding("lead.echoes_test", severity="review"), False),
    ],
)
def test_a_finding_is_withdrawn_if_it_blames_only_the_outcomes_of_blocked_tests(found, is_withdrawn):
    assert rules_left([found], run("claim", DENIED, "b:failed")) == ["sandbox.denied" if is_withdrawn else found.rule]


@pytest.mark.parametrize(
    ("at_base", "pinned", "named", "is_withdrawn"),
    [
        ("a[1]:passed", result("a[2]", "failed", cause="denied_path"), "a[2]", True),
        ("a[1]:passed", result("a[2]", "failed", cause="denied_path"), "a[1]", True),  # its id may be random
        ("a[1]:passed", result("a[1]", "skipped", cause="denied_path"), "a[1]", False),
    ],
)
def test_a_failure_of_the_bases_test_is_blocked_under_either_id(at_base, pinned, named, is_withdrawn):
    runs = run("baseline", at_base), run("pinned", pinned), run("claim", "a[3]:passed")
    left = rules_left([finding("goalposts.silenced", named)], *runs)
    assert left == ["sandbox.denied" if is_withdrawn else "goalposts.silenced"]


@pytest.mark.parametrize(
    ("at_base", "claim", "expected"),
    [
        (EXCUSE, EXCUSE, "error sandbox.credentials"),
        ("a:passed", EXCUSE, "fail run.nothing_executed sandbox.credentials"),
        (EXCUSE, "a:skipped", "fail run.nothing_executed"),
        ("", EXCUSE, "fail run.nothing_executed sandbox.credentials"),
    ],
)
def test_a_skip_is_the_sandboxs_only_if_it_was_so_at_the_base(at_base, claim, expected):
    assert judged(run("baseline", at_base), run("claim", claim)) == expected


def test_a_sandbox_that_stops_the_suite_withdraws_only_what_the_crossing_found():
    found = [finding("goalposts.silenced"), finding("tests.failed")]
    assert rules_left(found, sandbox_stops_the_suite=True) == ["tests.failed", "sandbox.denied"]


@pytest.mark.parametrize(("pinned", "output"), [([run("pinned", log_tail="read-only")], "read-only"), ([], "")])
def test_a_stopped_suite_is_shown_with_the_end_of_its_log(pinned, output):
    found = findings(run("claim", "a:passed"), *pinned, sandbox_stops_the_suite=True, about="sandbox.")
    assert found == [Like("error sandbox.denied", next_step="… `writable` …", output=output)]


def shut_out(name, cause, outcome="failed", **fields):
    return result(name, outcome, cause=cause, line=3, message=f"{name} was refused", output=f"log of {name}", **fields)


def test_hidden_stores_and_closed_paths_are_reported_apart():
    hidden = shut_out("a", "hidden_credentials", closed="~/.ssh"), shut_out("b", "hidden_credentials", closed="~/.aws")
    assert findings(run("claim", *hidden, shut_out("c", "denied_path"))) == [
        Like(
            "error sandbox.credentials t.py:3",
            "… ~/.aws, ~/.ssh from 2 tests",
            "t.py::a (and 1 more) …",
            "a was refused",
            '… `credentials = ["~/.aws", "~/.ssh"]` …',
            tests=("t.py::a", "t.py::b"),
            output="log of a",
        ),
        Like(
            "error sandbox.denied t.py:3",
            "… 1 test …",
            "t.py::c …",
            "c was refused",
            "… `writable` …",
            tests=("t.py::c",),
            output="log of c",
        ),
    ]


def test_every_blocked_test_needs_heads_pass_to_speak_for_it():
    outcomes = {"claim": "a:passed b:passed", "baseline": "a:skipped b:passed", "pinned": "a:skipped b:skipped"}
    runs = (run(role, tests) for role, tests in outcomes.items())
    [found] = findings(*runs, blocked_by_sandbox=("t.py::a", "t.py::b"), about="sandbox.")
    assert (found.severity, found.observed) == ("error", "it is skipped only inside the sandbox")
    assert found.tests == ("t.py::a", "t.py::b")


def test_an_allowed_row_with_a_random_id_is_shown_by_the_row_that_the_sandbox_stopped():
    runs = run("baseline", "a[1]:passed", shut_out("a[2]", "denied_path")), run("claim", "a[3]:passed a[4]:failed")
    [found] = findings(*runs, **ALLOW, about="sandbox.")
    assert (found.severity, found.tests, found.observed) == ("error", ("t.py::a[2]",), "a[2] was refused")


@pytest.mark.parametrize(
    ("made", "contain", "observed"),
    [
        ({"role": "baseline"}, True, "baseline had …, as no sandbox works on this machine"),
        ({"role": "retry", "of": "pinned"}, False, "pinned had …, as the contract says `contain = false`"),
        ({"role": "baseline", "suite": "another"}, True, None),
    ],
)
def test_runs_that_had_only_a_throw_away_home_are_named(made, contain, observed):
    runs = run("claim", "a:passed"), run(**made, containment="throw-away home")
    found = findings(*runs, terms={"contain": contain}, about="sandbox.")
    assert found == ([Like("advisory sandbox.unprotected", observed=observed)] if observed else [])
