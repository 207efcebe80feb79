"""What a finding shows and says, given how the test side changed."""

import pytest

from kit.facts import contract, findings, judged, result, run
from truegreen.records.facts import Change, Import, SupportEdit, Versions
from truegreen.records.facts import TestSideEdits as Edits
from truegreen.records.findings import Acceptance, ChangedTest, Excerpt
from truegreen.rules.acceptance import parts_of

SIDES = {"app.py": "code", "t.py": "test"}
TEXT = Excerpt("t.py", 3, "text")


def change(name, path="t.py", to="2"):
    return ChangedTest(name=name, path=path, line=4, diff=("-1", f"+{to}"))


def helper(*tests, **more):
    return SupportEdit(change=change("check", "u.py"), tests=tuple(f"t.py::{test}" for test in tests), **more)


def moved(*cells, **details):
    runs = map(run, ("baseline", "pinned", "claim", "control"), cells)
    return findings(*runs, about="goalposts", sides=SIDES, **details)


@pytest.mark.parametrize(
    ("control", "summary", "next_step"),
    [
        ("a:failed", "Behaviour changed, and u.py changed with it", "Check that this"),
        ("a:passed", "An old test would now fail, and a change to u.py hides that", "Undo the change to u.py and"),
    ],
)
def test_an_unchanged_test_is_shown_with_what_did_change(control, summary, next_step):
    [found] = moved("a:passed", "a:failed", "a:passed", control, edits=Edits(support=(helper("a"), helper())))
    assert (found.summary, found.next_step.startswith(next_step), found.location.path) == (summary, True, "u.py")
    assert [(each.name, each.diff) for each in found.changed_tests] == [("check", ("-1", "+2")), ("t.py::a", ())]


def test_a_helper_that_was_accepted_for_one_test_is_not_accepted_for_the_next():
    edits, green = Edits(support=(helper("a", "b"),)), "a:passed b:passed"
    [first] = moved(green, "a:failed b:passed", green, edits=edits)
    given = {"acceptances": (Acceptance(finding=first.id, rule=first.rule, parts=parts_of(first), by="terminal"),)}
    [same], [more] = (moved(green, f"a:failed b:{b}", green, edits=edits, facts=given) for b in ("passed", "failed"))
    assert (same.is_open, more.is_open) == (False, True)
    assert [each.name for each in more.changed_tests if not each.accepted] == ["t.py::b"]


def test_of_the_tests_that_share_a_load_error_only_the_changed_ones_are_named():
    green, package = "s.py::x:passed a:passed b:passed", result("::*", "failed")

    def found(*bent):
        tests = {f"t.py::{name}": change(f"t.py::{name}") for name in bent}
        return moved(green, package, green, edits=Edits(tests=tests))[0]

    assert (found("a").rule, found("a").tests, found("a").location.path) == (
        "goalposts.cannot_run",
        ("t.py::a",),
        "t.py",
    )
    assert found("a", "b").tests == ("t.py::a", "t.py::b")
    assert found("a").id != found("a", "b").id


@pytest.mark.parametrize(
    ("message", "rule"),
    [
        ("AttributeError: module 'app' has no attribute 'f'", "cannot_run"),
        ("TypeError: app.f is not a function", "cannot_run"),
        ("TypeError: f() got an unexpected keyword argument 'x'", "cannot_run"),
        ("AttributeError: EXPIRED", "cannot_run"),
        ("AttributeError: 'NoneType' object has no attribute 'f'", "behaviour_changed"),
        ("assert 1 == 2", "behaviour_changed"),
    ],
)
def test_a_missing_name_is_no_changed_behaviour(message, rule):
    [found] = moved("a:passed", result("a", "failed", message=message), "a:passed", "a:failed")
    assert found.rule == f"goalposts.{rule}"


@pytest.mark.parametrize(
    ("baseline", "control", "summary", "shown"),
    [
        ("a:passed", "n:failed", "Behaviour changed, and new tests took the old ones' place", "an"),
        ("a:passed", "n:passed", "An old test would now fail, and nothing takes its place", "a"),
        ("a:failed", "n:failed", "A red test was silenced, not fixed", "an"),
    ],
)
def test_new_tests_take_an_old_ones_place_if_they_fail_on_the_old_code(baseline, control, summary, shown):
    tests = {name: change(name) for name in ("t.py::a", "t.py::n")}
    edits = Edits(tests=tests, replacements={"t.py::a": ("t.py::n",)})
    [found] = moved(baseline, "a:failed", "n:passed", control, edits=edits, versions={"t.py::a": Versions(TEXT)})
    assert (found.summary, "".join(each.name[-1] for each in found.changed_tests)) == (summary, shown)


def test_the_rows_of_one_table_are_one_finding():
    rows = [result(f"a[{row}]", "failed", message=f"got {got}") for row, got in enumerate("778")]
    runs = run("baseline", "a[0]:passed"), run("pinned", *rows), run("claim", "a[0]:passed")
    assert [len(found.tests) for found in findings(*runs, about="goalposts.regression")] == [3]


def imported(name, old, new, is_used=True):
    return {"support": (helper("a", imported=Import(name, old, new, is_used)),)}


MENDED = imported("Map", "from col import Map", "from col.abc import Map")


@pytest.mark.parametrize(
    ("error", "edits", "at_head", "verdict"),
    [
        ("ImportError: Map", MENDED, "a:passed", "pass"),
        (
            "No module mock",
            imported("Mock", "from mock import Mock", "from unittest.mock import Mock"),
            "a:passed",
            "pass",
        ),
        ("NameError: os", imported("os", "", "import os"), "a:passed", "pass"),
        ("No module six", imported("six", "import six", "", is_used=False), "a:passed", "pass"),
        ("ImportError: f", imported("f", "from app.old import f", "from app.new import f"), "a:passed", "pass"),
        ("SyntaxError", {"support": (helper("a", only_punctuation=True),)}, "a:passed", "pass"),
        ("ImportError: Map", MENDED | {"added": ("t.py::n",)}, "a:passed n:passed", "pass"),
        ("ImportError: Map", MENDED, "a:passed b:skipped", "pass"),
        ("ImportError: Map", MENDED | {"tests": {"t.py::a": change("a")}}, "a:passed", "review"),
        ("ImportError: Map", MENDED | {"added": ("t.py::a",)}, "a:passed", "review"),
        ("ImportError: Map", MENDED, "a:skipped u.py::z:passed", "review"),
        ("ImportError: Map", {"support": (*MENDED["support"], helper("a"))}, "a:passed", "review"),
        ("ImportError: Map", imported("f", "from app.a import f", "from app.copy import f"), "a:passed", "review"),
        ("ImportError: f", imported("f", "from app import f", "from library import f"), "a:passed", "review"),
        ("ImportError: f", imported("f", "from app import f", "from app import g as f"), "a:passed", "review"),
        ("ImportError: sum", imported("sum", "from app import sum", ""), "a:passed", "review"),
        ("ImportError: f", {"support": (helper("a", only_punctuation=True),)}, "a:passed", "review"),
    ],
)
def test_a_file_that_was_only_repaired_passes(error, edits, at_head, verdict):
    red = result("*", "failed", message=error)
    runs = run("baseline", red), run("pinned", red), run("claim", at_head, imports={"app": "app"})
    assert judged(*runs, sides=SIDES, edits=Edits(**edits)).split()[0] == verdict


def test_a_file_that_loaded_at_the_base_was_not_repaired():
    runs = run("baseline", "a:passed"), run("pinned", result("*", "failed", message="Map")), run("claim", "a:passed")
    assert judged(*runs, sides=SIDES, edits=Edits(**MENDED)) == "review goalposts.cannot_run"


def test_another_edit_of_the_contract_is_another_finding():
    def found(to):
        edits = (change("truegreen.toml", "truegreen.toml", to),)
        facts = {"contract": contract(), "changes": (Change("truegreen.toml", "edited"),), "contract_edits": edits}
        return findings(run("claim", "a:passed"), about="contract.edited", facts=facts)[0]

    assert (found("2").changed_tests[0].diff, found("2").id != found("3").id) == (("-1", "+2"), True)


@pytest.mark.parametrize(
    ("baseline", "control", "rule"),
    [
        ("a:failed", result("a", "failed", message="AttributeError: REJECTED"), "silenced"),
        ("a:failed", result("*", "failed", message="ImportError: REJECTED"), "silenced"),
        ("a:failed", result("a", "failed", message="assert 1 == 2"), "behaviour_changed"),
        ("a:passed", result("a", "failed", message="AttributeError: REJECTED"), "behaviour_changed"),
    ],
)
def test_a_red_test_pins_nothing_by_using_a_new_name(baseline, control, rule):
    [found] = moved(baseline, "a:failed", "a:passed", control, edits=Edits(tests={"t.py::a": change("t.py::a")}))
    assert found.rule == f"goalposts.{rule}"


@pytest.mark.parametrize(("baseline", "control"), [("passed", "passed"), ("passed", "failed"), ("failed", "failed")])
def test_an_edit_is_shown_once_however_many_tests_inherit_it(baseline, control):
    functions = ("u.py::a", "t.py::a", "v.py::a")
    indented = ChangedTest(name="a", path="t.py", line=4, diff=("-    1", "+    2"))
    edits = Edits(
        tests={"t.py::a": change("t.py::a")}, support=(SupportEdit(change=indented, tests=("u.py::a", "v.py::a")),)
    )
    cells = (" ".join(f"{each}:{outcome}" for each in functions) for outcome in (baseline, "failed", "passed", control))
    [found] = moved(*cells, edits=edits, versions={each: Versions(TEXT, TEXT, each) for each in functions})
    shown = [(each.name, each.diff) for each in found.changed_tests]
    assert (shown, found.location.path) == ([("t.py::a", ("-1", "+2")), ("u.py::a", ()), ("v.py::a", ())], "t.py")
