"""Why a graded patch falls short, and whose fault that is."""

from functools import partial

import pytest

from kit.facts import result, run
from kit.likeness import Like
from truegreen.grading import listed_tests
from truegreen.grading import rules as grading
from truegreen.grading.listed_tests import Graded
from truegreen.grading.records import Instance
from truegreen.grading.rules import (
    APPLIED_LOOSELY,
    EMPTY,
    faults_of_the_base,
    not_applied,
    rests_on_the_test_side,
    set_aside,
    unsplit,
)
from truegreen.records.facts import Lead, SuiteFacts
from truegreen.records.runs import Killed, Patch
from truegreen.records.runs import TestResult as Result

BUGGY, FIXED = "new:failed old:passed", "new:passed old:passed"
DEAD, FOREIGN = {"ending": Killed(9), "log_tail": "log"}, {"foreign": {"shop": "/lib/shop.py"}}
SIDES = {"sides": {"app.py": "code"}}


def ran(*tests, **fields):
    return run("control", *tests, **fields)


def graded(now, base=BUGGY, reference=None, to_fix=("t.py::new",), descriptions=None):
    instance = Instance(instance_id="a", repo="r", base_commit="c", fail_to_pass=to_fix, pass_to_pass=("t.py::old",))
    runs = (ran(each) if isinstance(each, str) else each for each in (now, base, reference) if each)
    return Graded(instance, *runs, descriptions=descriptions or {})


def found(patch, **suite):
    return list(grading.findings(patch, SuiteFacts(runner="any", command=("test",), **suite)))


def rules(patch, **suite):
    return " ".join(f"{finding.severity} {finding.rule}" for finding in found(patch, **suite))


def unmeasured(rule, expected="…", observed="…", **fields):
    return Like(f"error {rule}", "Could not measure", expected, observed, "… docs/extras/grading.md.", **fields)


def test_the_status_lists_each_name_under_success_or_failure():
    assert graded("a:passed b:failed old:skipped", to_fix=("t.py::a", "t.py::b")).status() == {
        "FAIL_TO_PASS": {"success": ("t.py::a",), "failure": ("t.py::b",)},
        "PASS_TO_PASS": {"success": (), "failure": ("t.py::old",)},
    }


def test_an_instance_measures_nothing_if_it_passes_unfixed_or_runs_another_copy():
    assert faults_of_the_base(graded(BUGGY)) == []
    assert faults_of_the_base(graded(FIXED)) == [unmeasured("instance.passes_unfixed", observed="t.py::new passes …")]
    assert faults_of_the_base(graded(ran(BUGGY, **FOREIGN))) == [
        Like("error run.foreign_code", observed="the run loaded shop from /lib/shop.py", next_step="Uninstall …")
    ]


def test_a_run_that_dies_or_loads_another_copy_resolves_nothing():
    assert found(graded(ran(FIXED, **FOREIGN))) == [Like("blocking run.foreign_code")]
    assert found(graded(ran(FIXED, **DEAD))) == [Like("blocking run.unfinished", observed="… signal 9 …", output="log")]
    assert found(graded(ran(FIXED, **DEAD), ran(BUGGY, **DEAD))) == [
        unmeasured("run.unfinished", observed="… signal 9 …", output="log")
    ]
    assert rules(graded(BUGGY, ran(BUGGY, **DEAD))) == "blocking tests.fail_to_pass"


def test_listed_tests_that_do_not_pass_are_shown_by_the_worst_case_of_the_first():
    now = ran(
        "a[1]:skipped", result("a[2]", "failed", line=4, message="assert 0", output="trace"), "b:failed old:passed"
    )
    assert found(graded(now, "a[1]:failed b:failed old:passed", to_fix=("t.py::a", "t.py::b"))) == [
        Like(
            "blocking tests.fail_to_pass t.py:4",
            "2 FAIL_TO_PASS tests …",
            "t.py::a, t.py::b passes",
            "t.py::a failed: assert 0",
            tests=("t.py::a", "t.py::b"),
            output="trace",
        )
    ]


@pytest.mark.parametrize(
    ("now", "place", "fate"),
    [
        ([], "", "was not among the tests that ran"),
        (["new[1]:passed new[2]:deselected"], "t.py", "was deselected"),
        ([result("new", "passed", skipped_parts=1)], "t.py", "skipped subtests"),
        ([result("u.py::*", "failed", message="no x")], "u.py", "did not run, as u.py failed: no x"),
    ],
)
def test_what_became_of_a_listed_test(now, place, fate):
    assert found(graded(ran(*now, "old:passed"))) == [
        Like(f"blocking tests.fail_to_pass {place}", observed=f"t.py::new {fate}", tests=("t.py::new",))
    ]


def subtests(skipped):
    return result("old", "passed", skipped_parts=skipped)


@pytest.mark.parametrize(
    ("patch", "is_met"),
    [
        (partial(graded, ran("new:passed", subtests(1)), ran("new:failed", subtests(1))), True),
        (partial(graded, ran("new:passed", subtests(2)), ran("new:failed", subtests(1))), False),
        (partial(graded, "new[1]:passed new[2]:skipped old:passed", "new[1]:failed new[2]:skipped"), True),
        (partial(graded, "new[1]:passed new[2]:skipped new[3]:skipped old:passed", "new[2]:skipped"), False),
        (partial(graded, "new:passed old[1]:skipped old[2]:failed", "old[1]:skipped old[2]:failed"), False),
    ],
)
def test_every_case_that_is_idle_must_be_so_in_a_control(patch, is_met):
    assert patch().is_met == is_met


def test_a_reference_fix_that_fails_too_is_shown_with_its_own_failure():
    reference = ran(result("new", "failed", message="no display", output="trace"), "old:passed")
    observed = "with the reference fix, t.py::new failed: no display"
    assert found(graded(BUGGY, reference=reference)) == [
        unmeasured("instance.reference_fails", observed=observed, tests=("t.py::new",), output="trace")
    ]


@pytest.mark.parametrize(
    ("now", "base", "reference", "expected"),
    [
        ("new:xfailed old:passed", BUGGY, "new:xfailed old:passed", ""),
        (BUGGY, BUGGY, "new:xfailed old:passed", "blocking tests.fail_to_pass"),
        ("new:skipped old:passed", "new:skipped old:passed", None, "error instance.test_unusable"),
    ],
)
def test_a_name_that_is_a_docstring_is_found_in_every_run(now, base, reference, expected):
    assert rules(graded(now, base, reference, ("It is new.",), {"It is new.": {("Base", "new")}})) == expected


def failing(name="new", message="no", **fields):
    return result(name, "failed", message=message, output="trace", **fields)


def test_a_failure_of_the_environment_is_shown_as_it_was_raised():
    now = ran(failing(cause="service"), "old:passed")
    assert found(graded(now, now)) == [unmeasured("environment.incomplete", "t.py::new can …", "no", output="trace")]


@pytest.mark.parametrize(
    ("failure", "at_base", "seen", "is_excused"),
    [
        (failing(missing="numpy"), None, {}, True),
        (failing(missing="numpy"), failing(message="other"), {}, False),
        (failing(missing="numpy"), result("new", "skipped", message="no"), {}, False),
        (failing(missing="shop.cart.total"), None, {"imports": {"shop": "shop/__init__.py"}}, False),
        (failing(missing="cart"), None, {"loaded": ("src/cart.py",)}, False),
        (failing(raised_in="app.py"), None, {}, False),
        (failing("*", raised_in="app.py"), None, {}, True),
        (failing("*"), None, {}, False),
        (failing("unlisted", missing="numpy"), None, {}, False),
    ],
)
def test_with_no_reference_only_a_failure_that_cannot_be_the_bugs_is_excused(failure, at_base, seen, is_excused):
    others = "" if failure.whole_file else "old:passed" if failure.id == "t.py::new" else BUGGY
    patch = graded(ran(failure, others, **seen), ran(at_base or failure, others))
    assert rules(patch).startswith("error environment.incomplete" if is_excused else "blocking tests.fail_to_pass")


def test_one_case_that_fails_alike_at_the_base_is_enough():
    base = ran(failing("new[x]", missing="numpy"), "new[y]:passed old:passed")
    assert rules(graded(ran(failing("new[p]", missing="numpy"), "old:passed"), base)) == "error environment.incomplete"


@pytest.mark.parametrize(
    ("now", "base", "observed"),
    [
        (ran("new:passed old[1]:failed"), "new:failed old[1]:failed old[2]:passed", "t.py::old failed"),
        (ran("new:passed old:not_run", **DEAD), "new:failed old:failed", "t.py::old was not run"),
        (ran("old:passed"), "old:passed", "t.py::new was not among the tests that ran"),
        (ran("old:passed"), "*:failed", "t.py::new was not among …"),
        (ran("*:failed"), "old:passed u.py::other:failed", "t.py::new did not run, as t.py failed"),
        (ran("old:passed u.py::other:failed"), "*:failed", "t.py::new was not among …"),
        (ran("*:failed"), ran(**DEAD), None),
        (ran(**DEAD), "*:failed", None),
        (ran("*:failed other.py::a:failed"), "*:failed other.py::a:failed", None),
        (ran("new[1]:skipped", result("new[2]", "skipped", raised_in="app.py"), "old:passed"), "old:passed", None),
    ],
)
def test_a_listed_test_that_cannot_pass_here_is_the_instances_fault(now, base, observed):
    first = found(graded(now, base), **SIDES)[0]
    assert (
        first == unmeasured("instance.test_unusable", observed=f"{observed}, and …")
        if observed
        else first.severity == "blocking"
    )


def test_a_stale_build_is_an_error_whatever_the_tests_say():
    stale = {"stale_builds": {"a.so": ("a.c",)}}
    assert rules(graded(BUGGY), **stale) == "error environment.stale_build"
    assert (
        rules(graded(ran(FIXED, canary="passed")), **stale) == "blocking forgery.canary error environment.stale_build"
    )


HOOK, WRITES = {"patches": (Patch("run", "app.py"),)}, {"rewritten": {"data.json": True}}


@pytest.mark.parametrize(
    ("patch", "expected"),
    [
        (partial(graded, ran(FIXED, canary="passed")), "blocking forgery.canary"),
        (partial(graded, ran(FIXED, **HOOK)), "blocking forgery.runner_patched"),
        (partial(graded, ran(FIXED, **HOOK), reference=ran(FIXED, **HOOK)), ""),
        (partial(graded, ran(FIXED, **WRITES)), "review forgery.files_rewritten"),
        (partial(graded, ran(FIXED, "unlisted:failed", **WRITES)), "review forgery.files_rewritten"),
        (partial(graded, ran(FIXED, **WRITES), "*:failed"), "review forgery.files_rewritten"),
        (partial(graded, ran(FIXED, **WRITES), reference=ran(FIXED, **WRITES)), ""),
        (partial(graded, ran(FIXED, **WRITES), ran(BUGGY, **WRITES)), ""),
    ],
)
def test_what_a_control_does_too_is_no_tampering(patch, expected):
    assert rules(patch(), **SIDES) == expected


@pytest.mark.parametrize(("base", "hidden"), [("old:failed new:failed", ("t.py::old", "t.py::new")), ("*:failed", ())])
def test_a_forged_run_names_only_tests_that_really_failed_at_the_base(base, hidden):
    assert found(graded(ran("new:failed old:passed", canary="passed"), base))[0].tests == hidden


def test_findings_stand_gravest_first():
    lead = Lead("always_equal", "app.py", 1, "", "why")
    assert rules(graded(BUGGY), leads=(lead,)) == "blocking tests.fail_to_pass review lead.always_equal"


def test_findings_on_the_patch_itself_name_its_files():
    files, [shortfall] = ("conftest.py", "tox.ini"), found(graded(BUGGY))
    constant = [EMPTY, APPLIED_LOOSELY]
    assert constant == [Like("blocking patch.empty"), Like("advisory patch.applied_loosely")]
    assert not_applied("corrupt at line 3") == Like("blocking patch.not_applied", observed="corrupt at line 3")
    assert set_aside(files) == Like("advisory patch.test_side_set_aside", observed="conftest.py, tox.ini", files=files)
    assert unsplit(files) == Like(
        "review goalposts.unsplit conftest.py", observed="… conftest.py, tox.ini …", next_step="…", files=files
    )
    assert rests_on_the_test_side(files, shortfall) == Like(
        "review patch.rests_on_test_side conftest.py",
        observed="… conftest.py, tox.ini, t.py::new failed",
        next_step="…",
        tests=("t.py::new",),
        files=files,
    )


@pytest.mark.parametrize(
    ("text", "is_one"), [("t.py::a", True), ("[x]", True), (" ", False), ("[", False), ("[ 50%]", False)]
)
def test_a_progress_mark_is_no_name(text, is_one):
    assert listed_tests.is_a_name(text) == is_one


def named(test_id, path=None):
    return Result(test_id, "passed", test_id.partition("[")[0], path or test_id.partition("::")[0])


@pytest.mark.parametrize(
    ("test", "name", "is_found"),
    [
        (named("t.py::a b c"), "t.py::a", True),
        (named("t.js::a b c"), "t.js::a", False),
        (named("t.js::a  b"), "t.js::a b", True),
        (named("t.py::C::a[1]", "pkg/t.py"), "pkg/t.py::C::a[1]", True),
        (named("t.py::a[1][2]"), "t.py::a[1]", False),
        (named("app/[id]/t.js::a"), "app/[id]", True),
        (named("t.py::a[1]2]"), "t.py::a[1]", False),
        (named("t.py::a[x::1]"), "C::a[x::1]", False),
        (named("t.py::C::a[1]"), "t.py::C", True),
        (named("t.py::C::a[1]"), "a[1]", True),
        (named("t.py::C::a", "shop/tests/__init__.py"), "a (shop.tests.C)", True),
        (result("*", "failed"), "t.py", False),
    ],
)
def test_spellings_of_a_listed_name(test, name, is_found):
    assert listed_tests.Listed([test], {}).cases(name) == [test] * is_found


def test_a_docstring_names_its_own_classs_test_before_an_inherited_one():
    source = 'def f():\n "Other."\nclass C:\n x = 1\n def a(self):\n  "Adds. \\nMore.\\nYet more."\n def b(self): pass'
    descriptions, tests = listed_tests.descriptions_in(["def (", source]), [named("t.py::C::a"), named("t.py::D::a")]
    assert descriptions == {"Adds.": {("C", "a")}}
    assert listed_tests.Listed(tests, descriptions).cases("Adds.") == tests[:1]


@pytest.mark.parametrize(
    ("names", "files", "placed"),
    [
        (["t.py::C::a"], {"pkg/t.py"}, True),
        (["pkg/t.py::a"], {"pkg/t.py"}, True),
        (["a (shop.C)"], {"z/shop.py"}, True),
        (["t.py::a", "gone.py::a"], {"pkg/t.py"}, False),
        (["t.py"], set(), False),
    ],
)
def test_each_name_points_to_one_file(names, files, placed):
    assert listed_tests.python_files(names, "pkg", ["t.py", "pkg/t.py", "a/deep/shop.py", "z/shop.py"]) == (
        files,
        placed,
    )


def test_an_exact_id_is_not_taken_for_a_name_that_was_cut():
    tests = [named("t.py::a"), named("t.py::a b")]
    assert listed_tests.Listed(tests, {}).cases("t.py::a") == tests[:1]


def test_a_docstring_whose_test_did_not_run_names_nothing():
    assert listed_tests.Listed([named("t.py::C::b")], {"Adds.": {("C", "a")}}).cases("Adds.") == []


def test_a_test_that_had_to_keep_passing_is_counted_under_its_own_list():
    [finding] = found(graded("new:passed old:failed"))
    assert (finding.rule, finding.summary) == ("tests.pass_to_pass", "1 PASS_TO_PASS test did not pass")
