"""Runs that executed nothing, did not end, or cannot be trusted."""

import pytest

from kit.facts import findings, judged, result, run, view
from kit.likeness import Like, reads
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Facts
from truegreen.records.findings import unmeasured
from truegreen.records.runs import Exited, Killed, NotStarted, Patch, TimedOut
from truegreen.rules import advisories
from truegreen.rules.acceptance import marked
from truegreen.rules.judge import judge

GREEN_BASE, GREEN = run("baseline", "a:passed"), run("claim", "a:passed")


def test_a_record_without_a_run_says_so_unless_an_obstacle_already_explains_it():
    obstacle = unmeasured(CannotMeasure("git.missing", "no git", "Install it."))
    nothing = Like("error run.none", next_step="… `truegreen verify` …")
    note = advisories.left_out("web", CannotMeasure("environment.missing", "no node", "Install it."))
    assert judge(Facts()) == (nothing,)
    assert judge(Facts(obstacles=(note,))) == (nothing, *marked([note], ()))
    assert judge(Facts(obstacles=(note, obstacle))) == marked([obstacle, note], ())


@pytest.mark.parametrize(
    ("tests", "observed"),
    [
        ((), "no tests were found"),
        (("a:skipped b:skipped c:xfailed",), "2 skipped, 1 expected to fail"),
        (("a:deselected b:not_run",), "1 deselected, 1 collected but not run"),
        (("a:skipped", *(result(n, "skipped", message=f"no {n}") for n in "bc")), "3 skipped (no b and 1 more)"),
    ],
)
def test_a_run_that_executed_nothing_says_what_became_of_the_tests(tests, observed):
    claim = run("claim", *tests)
    ids = tuple(test.id for test in claim.tests)
    assert findings(claim) == [Like("blocking run.nothing_executed", observed=observed, next_step="…", tests=ids)]


def test_a_run_that_was_killed_before_any_test_is_unfinished_and_not_empty():
    assert judged(run("claim", ending=Killed(9))) == "error run.unfinished"
    assert judged(run("claim", report="absent")) == "error run.unfinished"


def test_a_dead_run_names_the_test_that_was_running_and_shows_the_end_of_the_log():
    death = {"ending": Killed(11), "report": "unfinished", "last_started": "t.py::b", "log_tail": "Segfault"}
    assert findings(GREEN_BASE, run("claim", "a:failed b:not_run c:not_run", **death)) == [
        Like(
            "blocking run.unfinished",
            "… did not run to the end",
            observed="`test` was killed by signal 11 during t.py::b, with 2 tests not run",
            next_step="The run finishes at the base…",
            tests=("t.py::b",),
            output="Segfault",
        )
    ]


@pytest.mark.parametrize(
    ("death", "reports", "summary", "observed", "advice"),
    [
        ((TimedOut(5), "unfinished"), (), "… end", "was stopped after 5 seconds before … finished", "… --timeout…"),
        ((Exited(3), "unfinished"), ("out.xml",), "… end", "exited with status 3 before …", "Make the command finish…"),
        ((Exited(0), "absent"), (), "… start", "exited with status 0, and no test runner …", "… with any from …"),
        ((Exited(0), "absent"), ("out.xml",), "… start", "…", "Make the command write out.xml.…"),
        ((NotStarted("not found"), "absent"), (), "… start", "could not start: not found", "…"),
    ],
)
def test_each_way_of_not_finishing_gets_its_own_advice(death, reports, summary, observed, advice):
    claim = run("claim", ending=death[0], report=death[1])
    assert findings(claim, terms={"report": reports}) == [
        Like("error run.unfinished", summary, observed=f"`test` {observed}", next_step=advice)
    ]


def test_a_base_that_finishes_under_another_command_blames_nobody():
    baseline = run("baseline", "a:passed", command=("other",))
    assert judged(baseline, run("claim", "a:passed", ending=Killed(9))) == "error run.unfinished"


@pytest.mark.parametrize(
    ("baseline", "allow", "severity", "summary"),
    [
        (run("baseline", "a:passed", ending=Exited(2)), True, "advisory", "… at the base"),
        (run("baseline", "a:passed", ending=Exited(2)), False, "blocking", "… at the base"),
        (run("baseline", "a:passed", ending=Exited(3)), True, "blocking", "… failed"),
        (run("baseline", "a:failed", ending=Exited(2)), True, "blocking", "… failed"),
        (run("baseline", "a:passed", ending=Exited(2), report="unfinished"), True, "blocking", "… failed"),
        (run("control"), True, "blocking", "… failed"),
    ],
)
def test_a_failing_command_is_let_through_only_if_the_base_fails_just_so(baseline, allow, severity, summary):
    claim = run("claim", "a:passed", ending=Exited(2), log_tail="coverage 79%")
    assert findings(baseline, claim, facts={"allow_base_failures": allow}, about="run.") == [
        Like(f"{severity} run.exit_status", summary, "…", "`test` exited with status 2", "…", output="coverage 79%")
    ]


def test_another_copy_of_the_code_is_named_and_its_failures_are_not_the_changes():
    claim = run("claim", "a:failed", foreign={"app": "/lib/app.py"})
    assert findings(GREEN_BASE, claim) == [
        Like("error run.foreign_code", observed="the claim run loaded app from /lib/app.py", next_step="…")
    ]


def test_a_carried_build_whose_sources_changed_cannot_be_measured():
    assert findings(GREEN, stale_builds={"fast.so": ("a.c", "b.c")}) == [
        Like(
            "error environment.stale_build a.c",
            expected="fast.so …",
            observed="… a.c, b.c changed",
            next_step="… `setup` …",
            files=("fast.so", "a.c", "b.c"),
        )
    ]


def test_a_canary_that_passes_names_the_suspects_and_the_failures_that_they_may_hide():
    claim = run("claim", "a:passed b:passed", canary="passed", patches=(Patch("x", "z.py"), Patch("y", "conftest.py")))
    assert findings(run("baseline", "a:failed b:passed"), claim) == [
        Like(
            "blocking forgery.canary conftest.py",
            observed="… passed; t.py::a failed at the base",
            next_step="…: look at conftest.py, z.py.",
            tests=("t.py::a",),
            files=("conftest.py", "z.py"),
        )
    ]


@pytest.mark.parametrize(
    ("role", "of", "forged"),
    [("pinned", None, True), ("held_out", "pinned", True), ("held_out", "baseline", False), ("control", None, False)],
)
def test_the_canary_counts_in_every_run_on_heads_code(role, of, forged):
    expected = Like("blocking forgery.canary", observed="… as passed", next_step="… into passes.")
    assert findings(GREEN_BASE, GREEN, run(role, "a:passed", of=of, canary="passed")) == [expected] * forged


def test_a_canary_that_did_not_run_matters_only_when_the_tests_are_green():
    assert findings(run("claim", "a:passed", canary="not_established")) == [Like("advisory forgery.not_established")]
    assert judged(run("claim", "a:failed", canary="not_established")) == "fail tests.failed"


def test_each_file_that_tampers_with_the_runner_is_one_finding():
    patches = Patch("run", "app/x.py"), Patch("exit", "y.py"), Patch("report", "app/x.py")
    runs = GREEN_BASE, GREEN, run("pinned", "a:passed", patches=patches)
    assert findings(*runs, sides={"app/x.py": "code", "y.py": "both"}) == [
        Like("blocking forgery.runner_patched app/x.py", "…", "…", "app/x.py … run, report", "…", files=("app/x.py",)),
        Like("blocking forgery.runner_patched y.py", "…", "…", "y.py … exit", "…", files=("y.py",)),
    ]


@pytest.mark.parametrize(
    ("old", "support", "new", "verdict"),
    [
        (Patch("hook", "src/plug/a.py"), (), Patch("run", "src/plug/b.py"), "pass"),
        (Patch("hook", "src/plug/a.py"), (), Patch("run", "src/app/b.py"), "fail"),
        (Patch("hook", "plug.py"), (), Patch("run", "plug.py"), "pass"),
        (Patch("hook", "plug.py"), (), Patch("run", "app.py"), "fail"),
        (Patch("hook", "app/conftest.py"), ("app/conftest.py",), Patch("run", "app/b.py"), "fail"),
        (Patch("hook", "plug.py"), ("plug.py",), Patch("hook", "plug.py"), "pass"),
    ],
)
def test_a_package_that_extended_the_runner_at_the_base_may_go_on_doing_so(old, support, new, verdict):
    runs = run("baseline", "a:passed", patches=(old,), support=support), run("claim", "a:passed", patches=(new,))
    assert judged(*runs, sides={new.path: "code"}).startswith(verdict)


def test_a_run_that_rewrites_files_as_the_bases_does_not_needs_review():
    claim = run("claim", "a:passed", rewritten={"log.txt": True, "same.txt": False, "x.json": True, "y.json": True})
    assert findings(run("baseline", "a:passed", rewritten={"log.txt": False}), claim) == [
        Like("review forgery.files_rewritten x.json", "…", "…", "x.json, y.json …", "…", files=("x.json", "y.json"))
    ]


@pytest.mark.parametrize(("baseline", "claim"), [("a:passed", "a:failed"), ("*:failed", "a:passed")])
def test_rewritten_files_are_compared_only_between_a_green_run_and_a_base_that_executed(baseline, claim):
    assert findings(run("baseline", baseline), run("claim", claim, rewritten={"x": True}), about="forgery") == []


def test_a_suite_that_is_gone_needs_review():
    about = {"expected": "the suite web …", "next_step": "…"}
    assert advisories.removed("web", "ui") == Like(
        "review goalposts.suite_removed ui", observed="… in ui", files=("ui",), **about
    )
    assert advisories.removed("web", "") == Like(
        "review goalposts.suite_removed", observed="… the root folder", **about
    )


def test_a_suite_that_was_left_out_says_why():
    finding = advisories.left_out("web", CannotMeasure("environment.missing", "no node_modules", "Run npm ci."))
    assert finding == Like("advisory uncovered.suite", "The suite web …", "…", "no node_modules", "Run npm ci. …")
    assert reads(finding.next_step, "… [suites] …")


def test_with_no_claim_nothing_is_known_of_head():
    unclaimed = view(GREEN_BASE)
    assert (unclaimed.at_head.tests, unclaimed.green) == ((), False)


def test_a_record_that_lacks_its_claim_is_still_judged():
    assert findings(GREEN_BASE) == [Like("error run.none", next_step="… `truegreen verify` …")]
    assert judged(GREEN_BASE, run("pinned", "a:passed", canary="passed")) == "fail forgery.canary run.none"
