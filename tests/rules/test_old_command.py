"""The base's test command fails on head's code, although no test does."""

import pytest

from kit.facts import findings, judged, report, result, run, view
from kit.likeness import Like
from truegreen.records.runs import Exited
from truegreen.render.phrases import meaning
from truegreen.rules.old_command import is_in_doubt

FAILS = {"ending": Exited(2), "log_tail": "coverage is too low"}
BASE, CLAIM = run("baseline", "a:passed"), run("claim", "a:passed")
PINNED_FAILS, STILL_FAILS = run("pinned", "a:passed", **FAILS), run("old_settings", "a:passed", **FAILS)
MARKED = run("pinned", "a:passed", result("x", "failed", cause="unexpected_pass"))
RULE = "goalposts.old_command_fails"


@pytest.mark.parametrize(
    ("runs", "is_found"),
    [
        ([PINNED_FAILS, STILL_FAILS], True),
        ([PINNED_FAILS, run("old_settings", "a:passed b:passed")], False),
        ([PINNED_FAILS, run("old_settings", "a:passed b:failed")], True),
        ([run("pinned", "a:passed")], False),
        ([run("pinned", ending=Exited(5)), run("old_settings", ending=Exited(5))], False),
        ([run("pinned", "a:passed b:passed"), STILL_FAILS], True),
        ([run("pinned", "a:passed b:passed"), run("old_settings", report="unfinished", **FAILS)], False),
        ([MARKED, run("old_settings", "a:passed x:passed")], False),
        ([MARKED, run("old_settings", *MARKED.tests)], False),
        ([MARKED, STILL_FAILS], True),
        ([run("pinned", "a:failed"), run("repeat", "a:passed", of="pinned")], False),
        ([run("pinned", "a:failed"), run("repeat", "a:passed", of="pinned", **FAILS), STILL_FAILS], True),
        # An older report lacks the experiment, which matters only if the tests differ.
        ([PINNED_FAILS], True),
        ([run("pinned", "a:passed", test_files={"t.py": "other"}, **FAILS)], False),
    ],
)
def test_when_the_old_command_counts(runs, is_found):
    assert bool(findings(BASE, CLAIM, *runs, about=RULE)) == is_found


def test_the_finding_names_the_settings_and_shows_the_end_of_the_log():
    found = findings(BASE, CLAIM, PINNED_FAILS, STILL_FAILS, sides={"Makefile": "test"}, settings=("Makefile",))
    told = {"next_step": "… Makefile. …", "files": ("Makefile",), "output": "coverage is too low"}
    assert found == [Like(f"review {RULE} Makefile", **told)]


def test_an_allowed_failure_explains_the_exit_status():
    runs = (run(role, "a:failed") for role in ("baseline", "claim", "pinned"))
    assert judged(*runs, facts={"allow_base_failures": True}) == "pass tests.base_failures_allowed"


def test_a_step_that_was_red_at_the_base_is_dropped_only_with_leave():
    runs = run("baseline", "a:passed", **FAILS), CLAIM, PINNED_FAILS, STILL_FAILS
    assert judged(*runs) == f"review {RULE}"
    allowed = report(*runs, facts={"allow_base_failures": True})
    assert (allowed.verdict, meaning(allowed)) == ("pass", "Green, apart from failures that the base has too.")


def test_a_flaky_test_does_not_explain_the_status_of_a_repeat_in_which_it_passed():
    runs = BASE, run("claim", "a:failed"), run("repeat", "a:passed", of="claim", **FAILS)
    assert judged(*runs, known_flaky=("t.py::a",)) == "fail run.exit_status tests.flaky"


@pytest.mark.parametrize(
    ("claim", "pinned", "expected"),
    [
        (CLAIM, PINNED_FAILS, True),
        (run("claim", "a:passed", **FAILS), PINNED_FAILS, False),
        (CLAIM, run("pinned", "a:passed b:failed"), False),
        (CLAIM, run("pinned", "a:skipped", **FAILS), False),
        (CLAIM, run("pinned", "a:passed", report="unfinished", **FAILS), False),
    ],
)
def test_the_old_command_is_in_doubt_only_if_nothing_else_explains_its_status(claim, pinned, expected):
    assert is_in_doubt(view(claim, pinned)) is expected


@pytest.mark.parametrize(
    ("runs", "is_found"),
    [
        ([run("pinned", "a:passed b:passed"), run("old_settings", "a:skipped", **FAILS)], False),
        ([run("pinned", "a:passed b:passed"), run("old_settings", "a:passed", report="unfinished", **FAILS)], False),
        ([run("pinned", "a:passed b:passed", **FAILS)], False),
        ([run("pinned", "a:passed b:passed", **FAILS), STILL_FAILS], True),
    ],
)
def test_after_a_test_was_dropped_only_a_whole_run_of_heads_tests_counts(runs, is_found):
    assert bool(findings(BASE, CLAIM, *runs, about=RULE)) == is_found


@pytest.mark.parametrize(
    ("base", "expected"),
    [
        (run("baseline", "a:passed", **FAILS), ("advisory", True)),
        (run("baseline", "a:passed", ending=Exited(3)), ("review", False)),
        (run("baseline", "a:failed", **FAILS), ("review", False)),
        (BASE, ("review", False)),
    ],
)
def test_leave_covers_only_a_command_that_failed_in_the_same_way_at_the_base(base, expected):
    [found] = findings(base, CLAIM, PINNED_FAILS, STILL_FAILS, facts={"allow_base_failures": True}, about=RULE)
    assert (found.severity, found.summary.endswith("as it did at the base")) == expected


@pytest.mark.parametrize(
    ("sides", "settings", "named", "files"),
    [
        ({"app.py": "code", "t.py": "test"}, ("Makefile",), "Makefile", ("Makefile", "t.py")),
        ({"app.py": "code", "tox.ini": "both"}, (), "tox.ini", ("tox.ini",)),
        ({"app.py": "code"}, (), "the command", ()),
    ],
)
def test_the_finding_points_at_the_settings_or_else_at_the_test_side(sides, settings, named, files):
    [found] = findings(BASE, CLAIM, PINNED_FAILS, STILL_FAILS, sides=sides, settings=settings, about=RULE)
    assert (f" in {named}. " in found.next_step, found.files) == (True, files)
