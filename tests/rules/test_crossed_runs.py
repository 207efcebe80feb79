"""The table of crossed runs, row by row."""

import pytest

from kit.facts import findings, judged, result, run
from truegreen.records.facts import Versions
from truegreen.records.findings import Excerpt
from truegreen.records.runs import Killed
from truegreen.records.runs import TestResult as Result

STEADY = Result("z.py::z", "passed", "z.py::z", "z.py")


@pytest.mark.parametrize(
    ("baseline", "pinned", "claim", "control", "expected"),
    [
        ("a:failed", "a:passed", "a:passed", "", "pass"),
        ("a:passed", "a:passed", "", "", "pass goalposts.dropped"),
        ("a:passed", "a:passed", "a:skipped", "", "pass goalposts.dropped"),
        ("a:failed", "a:failed", "", "", "review goalposts.silenced"),
        ("a:failed", "a:failed", "a:passed", "a:passed", "review goalposts.silenced"),
        ("a:passed", "a:failed", "a:xfailed", "", "review goalposts.regression_hidden"),
        ("a:passed", "a:failed", "a:passed", "a:passed", "review goalposts.regression_hidden"),
        ("a:passed", "a:failed", "a:passed", "a:failed", "review goalposts.behaviour_changed"),
        ("a:passed", "*:failed", "a:passed", "*:failed", "review goalposts.cannot_run"),
        ("a:passed", "a:skipped", "a:skipped", "", "review goalposts.switched_off"),
        ("a:failed", "a:deselected", "a:deselected", "", "review goalposts.switched_off"),
        ("a:failed", "", "", "", "review goalposts.switched_off"),
        ("a:skipped", "a:skipped", "a:skipped", "", "pass"),
        ("a:xfailed", "a:xpassed", "a:passed", "", "pass"),
        ("a[x]:passed a[y]:failed", "a[p]:passed a[q]:passed", "a[r]:passed a[s]:passed", "", "pass"),
        ("a[x]:passed a[y]:passed", "a[p]:passed", "a[r]:passed", "", "review goalposts.switched_off"),
        ("a[x]:passed", "a[p]:skipped", "a[r]:skipped", "", "review goalposts.switched_off"),
        ("a_17:passed", "a_82:passed", "a_82:passed", "", "pass"),
        ("", "", "new:passed", "new:passed", "pass control.passes_on_base"),
        ("", "", "new:passed", "new:failed", "pass"),
    ],
)
def test_what_became_of_a_base_test(baseline, pinned, claim, control, expected):
    cells = {"baseline": baseline, "pinned": pinned, "claim": claim}
    runs = [run(role, tests, STEADY) for role, tests in cells.items()]
    assert judged(*runs, run("control", control)) == expected


def test_a_rewritten_test_is_followed_to_its_new_name():
    runs = run("baseline", "a:passed"), run("pinned", "a:failed"), run("claim", "b:passed"), run("control", "b:failed")
    assert judged(*runs, versions={"t.py::a": Versions(successor="t.py::b")}) == "review goalposts.behaviour_changed"


def test_one_cause_is_one_finding_however_many_tests_it_touches():
    names = [f"a{number}" for number in range(40)]
    failing = [result(name, "failed", message=f"assert {name}") for name in names]
    skipped = [result(name, "skipped") for name in names]
    [finding] = findings(run("baseline", *failing), run("pinned", *failing), run("claim", STEADY, *skipped))
    assert len(finding.tests) == 40


@pytest.mark.parametrize("promise", [{"locks": {"t.py": "digest"}}, {"terms": {"must_fix": ("a",)}}])
def test_a_moved_goalpost_fails_under_a_lock_or_must_fix(promise):
    runs = run("baseline", "a:failed"), run("pinned", "a:failed"), run("claim", "a:passed")
    assert judged(*runs, **promise) == "fail goalposts.silenced"


def test_an_old_suite_that_dies_on_the_new_code_is_not_a_pass():
    pinned = run("pinned", "a:not_run", report="unfinished", ending=Killed(9))
    assert judged(run("baseline", "a:passed"), pinned, run("claim", "b:passed")) == (
        "review goalposts.old_suite_unfinished"
    )


def test_a_file_that_could_not_be_spliced_needs_review():
    runs = run("baseline", "a:passed"), run("claim", "a:passed")
    assert judged(*runs, sides={"both.py": "unsplit"}) == "review goalposts.unsplit"


def test_a_red_test_that_passes_unedited_only_with_heads_settings_was_silenced():
    runs = run("baseline", "a:failed"), run("pinned", "a:failed"), run("claim", "a:passed"), run("control", "a:failed")
    text = Excerpt("t.py", 1, "def a(): ...")
    assert judged(*runs, versions={"t.py::a": Versions(text, text, "t.py::a")}) == "review goalposts.silenced"
