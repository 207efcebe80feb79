"""Red tests: which failures are one cause, whose fault they are, and what the reader is told."""

import pytest

from kit.facts import findings, judged, result, run
from kit.likeness import Like, reads
from truegreen.records.runs import Exited
from truegreen.runners.results import left_behind_by_test, naming_unavailable

ALLOW = {"facts": {"allow_base_failures": True}}
GREEN_BASE = run("baseline", "a:passed b:passed")


def failed(name, message="assert 1 == 2", **fields):
    return result(name, "failed", message=message, **fields)


def test_a_failure_is_shown_with_its_place_its_message_and_its_output():
    assert findings(GREEN_BASE, run("claim", failed("a", line=7, output="trace"), "b:passed")) == [
        Like(
            "blocking tests.failed t.py:7",
            "1 test failed that passed at the base",
            "t.py::a passes",
            "assert 1 == 2",
            "Fix the code until it passes.",
            tests=("t.py::a",),
            files=("t.py",),
            output="trace",
        )
    ]


def test_a_file_that_does_not_load_is_shown_where_the_error_was_raised():
    claim = run("claim", failed("*", "SyntaxError", line=3, raised_in="app.py"))
    summary, about = "1 file failed outside any test", {"tests": ("t.py",), "files": ("t.py",)}
    assert findings(claim) == [
        Like("blocking tests.failed app.py", summary, "t.py loads and runs", "SyntaxError", "…", **about)
    ]


def test_new_failures_come_before_those_of_the_base():
    found = findings(run("baseline", "a:failed"), run("claim", "a:failed new:failed"))
    assert [(f.rule, f.summary, f.observed, f.tests) for f in found] == [
        ("tests.failed", "1 test failed", "it failed", ("t.py::new",)),
        ("tests.failed_at_base_too", "1 test failed, and did at the base too", "it failed", ("t.py::a",)),
    ]


@pytest.mark.parametrize(
    ("names", "message", "raised_in", "causes"),
    [
        ("a b", "assert 1 == 2", "t.py", 2),
        ("a b", "AssertionError: no", "t.py", 2),
        ("a b", "Failed: DID NOT RAISE", "t.py", 2),
        ("a[1] a[2]", "assert 1 == 2", "t.py", 1),
        ("a b", "assert 1 == 2", "conftest.py", 1),
        ("a b", "KeyError: 3", "t.py", 1),
        ("a b", "", "app.py", 2),
    ],
)
def test_tests_have_one_cause_if_the_same_error_came_from_outside_them(names, message, raised_in, causes):
    claim = run("claim", *(failed(name, message, raised_in=raised_in) for name in names.split()))
    assert len(findings(GREEN_BASE, claim)) == causes


def test_files_that_fail_the_same_assertion_as_they_load_have_one_cause():
    [finding] = findings(run("claim", *(failed(f"{path}::*", raised_in=path) for path in ("t.py", "u.py"))))
    assert (finding.tests, finding.expected) == (("t.py", "u.py"), "t.py (and 1 more) loads and runs")


@pytest.mark.parametrize(
    ("baseline", "details", "advice"),
    [
        ("a:failed", {}, "Fix it, or … --allow-base-failures."),
        ("a:failed", {"terms": {"must_fix": ("other", "a")}}, "Fix it."),
        ("*:failed", ALLOW, "Fix it."),
        ("*:failed", {"terms": {"known_failures": ("other", "a")}}, "Fix it."),
    ],
)
def test_the_allowance_is_offered_only_where_it_would_help(baseline, details, advice):
    [finding] = findings(run("baseline", baseline), run("claim", "a:failed"), about="tests.", **details)
    assert reads(finding.next_step, advice)


def test_a_test_that_passes_only_alone_is_red_and_the_reader_is_told_why():
    again = run("retry", "a:failed b:failed", of="claim"), run("retry", "a:passed b:failed", of="claim")
    a, b = findings(GREEN_BASE, run("claim", "a:failed b:failed"), *again, run("repeat", "a:failed", of="claim"))
    assert (a.severity, "passes alone" in a.next_step, "passes alone" in b.next_step) == ("blocking", True, False)


@pytest.mark.parametrize("path", ["app/rates.py", "app/rates/__init__.py"])
def test_an_ignored_file_that_the_failure_names_is_pointed_out(path):
    claim = run("claim", failed("a", "No module named 'app.rates'"))
    [finding] = findings(claim, left_behind_by_test=left_behind_by_test(claim, ("notes.txt", path)))
    assert finding.files == ("t.py", path)
    assert finding.next_step.startswith(f"git ignores {path},")


def test_a_command_that_hides_a_failure_is_pointed_out():
    [finding] = findings(run("claim", "a:failed", ending=Exited(0)))
    assert reads(finding.next_step, "Fix the code…exited with status 0.")


@pytest.mark.parametrize(
    ("allowance", "by"),
    [(ALLOW, "--allow-base-failures"), ({"terms": {"known_failures": ("t.py",)}}, "…known_failures")],
)
def test_allowed_failures_are_listed_with_what_allowed_them(allowance, by):
    red = failed("a", line=4), failed("b", line=9)
    assert findings(run("baseline", *red), run("claim", *red), **allowance) == [
        Like(
            "advisory tests.base_failures_allowed t.py:4",
            f"2 failures let through by {by}",
            observed="…: t.py::a, t.py::b",
            tests=("t.py::a", "t.py::b"),
        )
    ]


@pytest.mark.parametrize(
    ("baseline", "claim", "verdict"),
    [
        ("*:failed", "*:failed u.py::b:passed", "pass"),
        ("a:failed", "*:failed u.py::b:passed", "fail"),
        ("a:failed b:passed", "a:failed b:failed", "fail"),
        ("a[1]:failed a[2]:passed", "a[1]:passed a[2]:failed", "fail"),
        ("a[x]:failed a[y]:passed", "a[p]:passed a[q]:failed", "pass"),
        ("a[x]:failed a[y]:passed", "a[p]:failed a[q]:failed", "fail"),
        ("a[1]:failed a[2]:passed", "a[1]:failed a[2]:passed a[3]:passed", "pass"),
        ("a[1]:failed a[2]:passed", "a[1]:failed a[2]:passed a[3]:failed", "fail"),
    ],
)
def test_one_red_case_at_the_base_excuses_only_one(baseline, claim, verdict):
    assert judged(run("baseline", baseline), run("claim", claim), **ALLOW).startswith(verdict)


def test_a_case_that_the_base_has_stays_allowed_beside_a_new_red_one():
    found = findings(run("baseline", "a[1]:failed"), run("claim", "a[1]:failed a[2]:failed"), **ALLOW)
    assert [(f.severity, f.tests) for f in found] == [("blocking", ("t.py::a[2]",)), ("advisory", ("t.py::a[1]",))]


def test_a_case_with_a_random_id_may_have_as_many_red_subtests_as_any_at_the_base():
    baseline = run("baseline", failed("a[x]", failed_parts=2), "a[y]:passed")
    claim = run("claim", failed("a[p]", failed_parts=2), "a[q]:passed")
    assert judged(baseline, claim, **ALLOW) == "pass tests.base_failures_allowed"


def test_each_fault_of_the_environment_is_one_finding():
    lacking = {"cause": "missing_module", "missing": "yaml", "output": "trace"}
    tests = failed("a", "no yaml", line=2, **lacking), failed("b", **lacking), failed("c", cause="service")
    assert findings(run("baseline", tests[2], "b:passed"), run("claim", *tests), not_installed=("yaml",)) == [
        Like(
            "error environment.incomplete t.py:2",
            "… 2 tests …",
            "t.py::a (and 1 more) …",
            "no yaml",
            "The project declares yaml…",
            tests=("t.py::a", "t.py::b"),
            output="trace",
        ),
        Like("error environment.incomplete t.py", next_step="… service …", tests=("t.py::c",)),
    ]


def test_a_stopped_service_excuses_no_other_failure():
    down = failed("a", cause="service")
    assert judged(run("baseline", down, "b:passed"), run("claim", down, "b:failed")) == (
        "fail environment.incomplete tests.failed"
    )


@pytest.mark.parametrize(
    ("baseline", "failure", "lacks"),
    [
        ("a:passed", {"message": "no such file: big.bin"}, "data/sets/big.bin"),
        ("a:passed", {"output": "no such file: big.bin"}, "data/sets/big.bin"),
        ("a:failed", {}, "data/sets/big.bin, vendor/lib"),
        ("a:passed", {}, None),
    ],
)
def test_a_clone_without_its_submodules_excuses_failures_that_name_them_or_that_the_base_has(baseline, failure, lacks):
    unavailable = ("data/sets/big.bin", "vendor/lib")
    claim = run("claim", naming_unavailable(result("a", "failed", **failure), unavailable), unavailable=unavailable)
    [finding] = findings(run("baseline", baseline), claim)
    assert finding.severity == ("error" if lacks else "blocking")
    assert finding.next_step.startswith(f"This clone lacks {lacks}. ") == bool(lacks)


def test_flakes_are_reported_apart_by_whether_they_were_known():
    claim = run("claim", failed("a", "timed out", line=5, output="trace"), "b:failed c:failed")
    found = findings(claim, run("repeat", "a:passed b:passed c:passed", of="claim"), terms={"flaky": ("b", "c")})
    assert found == [
        Like(
            "review tests.flaky t.py:5",
            "1 flaky test",
            "t.py::a …",
            "…: timed out",
            "… `flaky` …",
            tests=("t.py::a",),
            files=("t.py",),
            output="trace",
        ),
        Like(
            "advisory tests.flaky t.py",
            "2 flaky tests, known …",
            observed="… one tree",
            tests=("t.py::b", "t.py::c"),
            files=("t.py",),
        ),
    ]


def test_a_flake_that_was_seen_on_this_tree_is_not_cleared_by_a_lucky_run():
    claim = run("claim", "a:passed b:passed c:skipped")
    found = findings(claim, flaked_earlier=("t.py::a", "t.py::c"), about="tests.flaky")
    assert [(each.severity, each.tests) for each in found] == [("review", ("t.py::a",))]


def test_an_old_test_that_passes_when_repeated_is_flaky_and_no_moved_goalpost():
    repeats = run("repeat", "a:failed b:passed", of="pinned"), run("repeat", "a:passed b:passed", of="pinned")
    runs = GREEN_BASE, run("claim", "a:passed b:passed"), run("pinned", "a:failed b:passed"), *repeats
    assert judged(*runs) == "review tests.flaky"


def test_a_test_that_failed_each_of_the_runners_retries_is_not_flaky():
    assert judged(run("claim", failed("a", retries=2))) == "fail tests.failed"
