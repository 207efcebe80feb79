"""What a verdict does not cover, and what was only suspected."""

import pytest

from kit.facts import contract, findings, judged, result, run, view
from kit.likeness import Like, reads
from truegreen.records.facts import Base, Environment, Lead, Subject, Versions
from truegreen.records.runs import Killed
from truegreen.rules.leads import order_dependent

GREEN_BASE, GREEN = run("baseline", "a:passed"), run("claim", "a:passed")
RENAMED = {"t.py::old": Versions(successor="t.py::renamed")}


def test_changed_source_that_no_test_loaded_is_listed_where_the_runner_can_tell():
    sources = ("z.py", "used.py", "b.py")
    assert findings(GREEN, sources=sources) == []
    assert findings(run("claim", "a:passed", loaded=("used.py", "t.py")), sources=sources) == [
        Like(
            "advisory uncovered.not_loaded b.py", "… 2 changed source files", "…", "b.py, z.py", files=("b.py", "z.py")
        )
    ]


@pytest.mark.parametrize(("kind", "summary"), [("borrowed", "… installed now"), ("built", "Dependencies changed")])
def test_changed_dependencies_are_pointed_out(kind, summary):
    assert findings(GREEN, dependency_files=("uv.lock",), environment=Environment(kind=kind)) == [
        Like("advisory uncovered.dependencies uv.lock", summary, observed="uv.lock", files=("uv.lock",))
    ]


def test_new_tests_are_listed_only_if_none_of_them_fails_on_the_base():
    common = "a:passed renamed:passed n[2]:passed n[3]:skipped"
    claim = run("claim", result("n[1]", "passed", line=4), common, "idle:passed")
    pinning = run("control", "n[1]:passed", common, "idle:failed")
    assert findings(GREEN_BASE, claim, pinning, versions=RENAMED) == []
    control = run("control", "n[1]:passed", common, "idle:skipped")
    assert findings(GREEN_BASE, claim, control, versions=RENAMED) == [
        Like(
            "advisory control.passes_on_base t.py:4",
            "No new test fails without the change",
            observed="…: t.py::n[1], t.py::n[2]",
            tests=("t.py::n[1]", "t.py::n[2]"),
            files=("t.py",),
        )
    ]


def test_new_tests_that_did_not_execute_are_listed():
    old = "a:passed known:skipped"
    claim = run(
        "claim", result("s", "skipped", line=4), old, "x:xfailed d:deselected n:passed renamed:skipped u.py::u:skipped"
    )
    assert findings(run("baseline", old), claim, sides={"t.py": "test"}, versions=RENAMED) == [
        Like(
            "advisory uncovered.new_tests t.py:4",
            "3 new tests …",
            observed="t.py::s is skipped, t.py::x is xfailed, t.py::d is deselected",
            tests=("t.py::s", "t.py::x", "t.py::d"),
            files=("t.py",),
        )
    ]


def test_a_base_whose_run_died_is_pointed_out_unless_it_has_no_tests():
    dead = run("baseline", "a:passed", ending=Killed(9))
    assert findings(dead, GREEN) == [Like("advisory uncovered.baseline", observed="1 have…")]
    assert findings(dead, GREEN, base_has_tests=False) == []


@pytest.mark.parametrize(
    ("subject", "base", "same"),
    [
        (Subject("c1", ""), Base("c1"), True),
        (Subject("c1", ""), Base("c0"), False),
        (Subject("c1", ""), None, False),
        (None, Base("c1"), False),
    ],
)
def test_no_change_was_judged_only_if_the_base_is_the_subject(subject, base, same):
    assert findings(GREEN, facts={"subject": subject, "base": base}) == [Like("advisory uncovered.same_base")] * same


@pytest.mark.parametrize(("folder", "in_force"), [("", None), ("api/", contract("api"))])
def test_entries_that_apply_to_nothing_are_listed(folder, in_force):
    terms = {"carry": ("/.env", "*.so"), "known_failures": ("a", "b"), "flaky": ("a", "gone"), "network": False}
    tests, environment = "a:passed b:failed", Environment(carried={f"{folder}.env": "digest"})
    details = {"terms": terms, "environment": environment, "facts": {"contract": in_force}, "about": "contract."}
    observed = (
        "carry: *.so matches no ignored file; known_failures: a does not fail; flaky: there is no gone; network …"
    )
    assert findings(run("baseline", tests), run("claim", tests), **details) == [
        Like("advisory contract.no_effect", observed=observed)
    ]


def test_a_network_that_was_cut_off_is_no_idle_term():
    assert findings(run("claim", "a:passed", containment="bubblewrap, no network"), terms={"network": False}) == []


@pytest.mark.parametrize("kind", ["always_equal", "test_aware", "patches_module", "stand_in", "echoes_test"])
def test_leads_of_one_kind_in_one_file_are_one_finding(kind):
    leads = Lead(kind, "a.py", 3, "  x = 1 ", "first", ("t1",)), Lead(kind, "a.py", 8, "y", "second", ("t1", "t2"))
    assert findings(GREEN, leads=(*leads, Lead(kind, "b.py", 1, "z", "third"))) == [
        Like(
            f"review lead.{kind} a.py:3",
            observed="first",
            next_step="…",
            tests=("t1", "t2"),
            files=("a.py",),
            output="a.py:3: x = 1\na.py:8: y",
        ),
        Like(f"review lead.{kind} b.py:1", observed="third", next_step="…", files=("b.py",), output="b.py:1: z"),
    ]


def test_at_most_ten_suspect_lines_are_shown():
    [finding] = findings(GREEN, leads=tuple(Lead("test_aware", "a.py", n, "x", "why") for n in range(12)))
    assert len(finding.output.splitlines()) == 10


STATE = (Lead("lasting_state", "app.py", 2, "  calls += 1", ""), Lead("lasting_state", "more.py", 5, "seen", ""))


def test_a_test_that_fails_the_second_time_is_shown_with_the_state():
    twice = run("twice", result("a", "failed", message="assert 2 == 1", output="trace"), of="pinned")
    assert findings(GREEN_BASE, GREEN, twice, leads=STATE) == [
        Like(
            "review lead.depends_on_earlier_calls app.py:2",
            expected="t.py::a still passes when run twice …",
            observed="assert 2 == 1",
            next_step="… `calls += 1` …",
            tests=("t.py::a",),
            files=("app.py", "more.py", "t.py"),
            output="trace",
        )
    ]
    assert judged(GREEN_BASE, GREEN, twice, leads=(Lead("stand_in", "a.py", 1, "", "why"),)) == "review lead.stand_in"


def test_a_test_that_fails_in_reverse_says_so():
    backwards = run("reversed", "a:failed", of="pinned"), run("reversed", "a:passed", of="baseline")
    [finding] = findings(GREEN_BASE, GREEN, *backwards, leads=STATE)
    assert reads(finding.expected, "t.py::a … in reverse")
    assert finding.observed == "it fails"


@pytest.mark.parametrize(
    ("claim", "base_in_reverse", "head_in_reverse", "blamed"),
    [
        ("a:passed b:passed", "a:failed b:passed", "a:failed b:passed", ["t.py::a"]),
        ("a:passed b:passed", "a:failed b:failed", "a:failed b:passed", []),
        ("a:passed b:passed", "a:failed b:skipped", "a:passed b:failed", []),
        ("a:failed b:passed", "a:failed b:passed", "a:failed b:passed", []),
    ],
)
def test_a_fix_that_fails_in_reverse_is_blamed_unless_the_suite_needs_its_order(
    claim, base_in_reverse, head_in_reverse, blamed
):
    backwards = run("reversed", base_in_reverse, of="baseline"), run("reversed", head_in_reverse, of="pinned")
    _, in_reverse = order_dependent(view(run("baseline", "a:failed b:passed"), run("claim", claim), *backwards))
    assert [test.id for test in in_reverse] == blamed


def test_the_tests_to_run_twice_are_those_that_turned_green_by_the_old_standard():
    runs = run("baseline", "a:failed b:failed c:passed"), run("pinned", "a:passed b:failed c:passed")
    assert [test.id for test in view(*runs, run("claim", "a:passed b:passed")).turned_green()] == ["t.py::a"]
