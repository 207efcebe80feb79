"""Moved goalposts: which tests a finding is about, and what it puts in front of the reader."""

import pytest

from kit.facts import findings, judged, result, run, view
from kit.likeness import Like, reads
from truegreen.records.facts import Change, Versions
from truegreen.records.findings import Excerpt
from truegreen.records.runs import TestResult as Result
from truegreen.records.runs import TimedOut
from truegreen.rules import crossing

OLD, NEW = Excerpt("t.py", 3, "assert f() == 1"), Excerpt("t.py", 5, "assert f() == 2")
SIDES = {"app.py": "code", "t.py": "test", "conftest.py": "test"}
STEADY = "z.py::z:passed"


def crossed(baseline, pinned, claim, control=""):
    """Each cell is text, or a list of results."""
    cells = {"baseline": baseline, "pinned": pinned, "claim": claim, "control": control}
    return [run(role, *([tests] if isinstance(tests, str) else tests), STEADY) for role, tests in cells.items()]


def moved(*cells, **details):
    return findings(*crossed(*cells), about="goalposts", **details)


def rewritten(*names):
    return {f"t.py::{name}": Versions(OLD, NEW, f"t.py::{name}") for name in names}


def failed(name, message="assert 2 == 1", **fields):
    return result(name, "failed", message=message, **fields)


@pytest.mark.parametrize(
    ("baseline", "control", "rule", "summary", "advice"),
    [
        ("a:failed", "a:passed", "silenced", "… silenced, not fixed", "Restore … wrong."),
        ("a:passed", "a:passed", "regression_hidden", "An old test would now fail…", "Restore … meant to go."),
        ("a:passed", "a:failed", "behaviour_changed", "Behaviour changed…", "Check …"),
        ("a:failed", "a:failed", "behaviour_changed", "Behaviour changed…", "Check …"),
    ],
)
def test_an_edited_test_is_shown_in_both_versions_with_the_old_ones_failure(baseline, control, rule, summary, advice):
    assert moved(
        baseline, [failed("a", output="trace")], "a:passed", control, versions=rewritten("a"), sides=SIDES
    ) == [
        Like(
            f"review goalposts.{rule} t.py:5",
            summary,
            "t.py::a passes as the base wrote it",
            "assert 2 == 1",
            advice,
            tests=("t.py::a",),
            files=("t.py", "conftest.py"),
            old_test=OLD,
            new_test=NEW,
            output="trace",
        )
    ]


@pytest.mark.parametrize(
    ("claim", "fate"),
    [
        ("", "no longer runs"),
        ("a[x]:passed", "passes"),
        ("a[x]:skipped", "is skipped"),
        ("a[p]:deselected a[q]:passed", "passes"),
        ("a[p]:xfailed a[q]:skipped", "is skipped"),
    ],
)
def test_a_test_that_was_not_edited_is_shown_with_what_became_of_it(claim, fate):
    [finding] = moved("a[x]:failed", [result("a[x]", "failed", line=8)], claim, sides=SIDES)
    assert reads(finding.next_step, f"At head it {fate}, after changes to t.py, conftest.py. Restore …")
    assert (finding.location.line, finding.observed) == (8, "it fails")


def test_a_deleted_test_is_shown_where_it_was():
    [finding] = moved("a:passed", "a:failed", "", versions={"t.py::a": Versions(OLD)})
    assert (finding.location.line, finding.old_test, finding.new_test) == (3, OLD, None)


def test_an_old_file_that_no_longer_loads_stands_for_the_tests_that_ran_in_it():
    cells = "a:passed b:passed c:skipped", [failed("*", "ImportError", output="trace")], "a:passed b:passed", "b:failed"
    assert moved(*cells, versions=rewritten("b"), sides=SIDES) == [
        Like(
            "review goalposts.cannot_run t.py:5",
            expected="t.py::b (and 1 more) …",
            observed="ImportError",
            next_step="Check that each changed test …",
            tests=("t.py::a", "t.py::b"),
            files=("t.py", "conftest.py"),
            old_test=OLD,
            new_test=NEW,
            output="trace",
        )
    ]


@pytest.mark.parametrize(
    ("messages", "edited", "groups"),
    [
        ("assert1 assert2 assert3", "abc", "a b c"),
        ("assert1 assert2 assert3 assert4", "abcd", "abcd"),
        ("assert1 assert2 assert3", "b", "ac b"),
        ("assert1 assert1", "ab", "a b"),
        ("KeyError KeyError assert1", "abc", "ab c"),
        ("KeyError KeyError OSError OSError", "", "ab cd"),
        ("KeyError OSError", "", "ab"),
        ("assert1 assert2 assert3 assert4 assert5", "abcd", "abcd e"),
    ],
)
def test_a_few_edits_are_shown_one_by_one_and_a_shared_error_once(messages, edited, groups):
    pinned = [failed(name, message) for name, message in zip("abcde", messages.split(), strict=False)]
    green = [result(test.id, "passed") for test in pinned]
    found = moved(green, pinned, green, versions=rewritten(*edited))
    assert " ".join("".join(test[-1] for test in finding.tests) for finding in found) == groups


def test_many_different_errors_are_not_taken_for_a_shared_one():
    green = [result(f"a{number}", "passed") for number in range(12)]
    assert len(moved(green, [failed(test.id, f"KeyError: {test.id}") for test in green], green)) == 1


def test_of_several_tests_an_edited_one_is_shown_with_its_own_failure():
    pinned = [failed(name, "KeyError", output=f"trace of {name}") for name in "ab"]
    [finding] = moved("a:passed b:passed", pinned, "a:passed b:passed", versions=rewritten("b"))
    assert (finding.expected.split()[0], finding.output) == ("t.py::b", "trace of b")


def test_tests_in_different_rows_of_the_table_are_different_findings():
    found = moved("a:failed b:passed", "a:failed b:failed", "")
    assert [(f.rule, f.tests) for f in found] == [
        ("goalposts.silenced", ("t.py::a",)),
        ("goalposts.regression_hidden", ("t.py::b",)),
    ]


@pytest.mark.parametrize(
    ("cells", "versions", "rule"),
    [
        # Unedited and green at the base, and pinned by a new fixture or golden file.
        (("a:passed", "a:failed", "a:passed", "a:failed"), {"a": Versions(OLD, OLD, "t.py::a")}, "behaviour_changed"),
        # With no text to compare, the runs decide.
        (("a:failed", "a:failed", "a:passed", "a:failed"), {"a": Versions(OLD, None, "t.py::a")}, "behaviour_changed"),
        (("a:failed", "a:failed", "a:passed", "a:failed"), {"a": Versions(None, NEW, "t.py::a")}, "behaviour_changed"),
        # Every version fails on a base where the file does not load.
        (("*:failed", "a:failed", "a:passed", "*:failed"), {}, "silenced"),
        (("a:passed", "a:failed", "a:skipped", "a:failed"), {}, "regression_hidden"),
        (("a[1]:passed", "a[1]:failed", "a[1]:passed a[2]:passed", "a[1]:passed a[2]:failed"), {}, "behaviour_changed"),
        # A doctest that was renamed with its function.
        (("a:failed", "b:failed", "b:passed"), {"a": Versions(successor="t.py::b")}, "silenced"),
        (("a:passed", "b:failed", "b:passed"), {"a": Versions(successor="t.py::b")}, "regression_hidden"),
        (("a:passed", "b:failed", "b:passed", "b:failed"), {"a": Versions(successor="t.py::b")}, "behaviour_changed"),
        (("a[1]:failed a[2]:passed", "b:failed", "b:passed"), {"a": Versions(successor="t.py::b")}, "silenced"),
        (("a:failed", "a:passed b:failed", "a:passed"), {"a": Versions(successor="t.py::a")}, "regression_hidden"),
        (
            ("a:failed b:passed", "a:passed b:failed", "b:passed"),
            {"a": Versions(successor="t.py::b")},
            "regression_hidden",
        ),
        (("", "a:failed b:failed", "b:passed"), {"a": Versions(successor="t.py::b")}, "regression_hidden"),
    ],
)
def test_which_row_a_broken_test_is_in(cells, versions, rule):
    found = moved(*cells, versions={f"t.py::{name}": each for name, each in versions.items()})
    assert found[0].rule == f"goalposts.{rule}"


def test_with_no_control_run_nothing_is_pinned():
    assert judged(*crossed("a:passed", "a:failed", "a:passed")[:3]) == "review goalposts.regression_hidden"


def test_a_known_failure_that_now_passes_moved_no_goalpost():
    assert moved("a:xfailed", [failed("a", cause="unexpected_pass")], "a:passed") == []


@pytest.mark.parametrize(
    ("cells", "hidden"),
    [
        (("a:failed", "a:failed", "a:failed"), []),
        (("*:failed", "*:failed", "*:failed"), []),
        (("*:failed", "a:failed", "*:failed"), []),
        (("a:failed", "a:failed", "a:skipped"), [("t.py::a",)]),
        (("a[x]:failed a[y]:passed", "a[p]:failed a[q]:passed", "a[r]:failed a[s]:passed"), []),
        (("a[1]:failed a[2]:passed", "a[1]:failed a[2]:failed", "a[1]:failed"), [("t.py::a[2]",)]),
        (("a[x]:failed a[y]:passed", "a[p]:failed a[q]:failed", "a[r]:failed"), [("t.py::a[p]", "t.py::a[q]")]),
    ],
)
def test_an_allowed_failure_hides_no_regression_in_another_case(cells, hidden):
    assert [finding.tests for finding in moved(*cells, facts={"allow_base_failures": True})] == hidden


def test_a_test_that_flaked_at_head_too_is_not_also_a_moved_goalpost():
    runs = *crossed("a:passed", "a:failed", "a:failed"), run("repeat", "a:passed", of="claim")
    assert judged(*runs) == "review tests.flaky"


@pytest.mark.parametrize("now", ["failed", "skipped", "not_run"])
@pytest.mark.parametrize(("must_fix", "severity"), [(("x", "b"), "blocking"), (("x",), "review")])
def test_one_promised_test_makes_a_finding_blocking(now, must_fix, severity):
    [finding] = moved("a:passed b:passed", f"a:{now} b:{now}", "", terms={"must_fix": must_fix})
    assert finding.severity == severity


def test_a_skip_raised_by_changed_code_points_at_that_code():
    skipped = [result(name, "skipped", message="later", raised_in="app.py") for name in "ab"]
    assert moved("a:passed b:passed", skipped, skipped, sides=SIDES, versions=rewritten("a")) == [
        Like(
            "review goalposts.switched_off app.py",
            "… 2 tests",
            "t.py::a (and 1 more) still runs",
            "it is skipped: later",
            "…",
            tests=("t.py::a", "t.py::b"),
            files=("t.py", "app.py"),
            old_test=OLD,
            new_test=NEW,
        )
    ]


@pytest.mark.parametrize(
    ("before", "now", "is_lost"),
    [
        (result("says weekly", "passed"), result("says weekly at 6", "passed"), False),
        (result("says weekly", "failed"), result("says weekly at 6", "passed"), True),
        (result("says weekly", "passed"), result("says weekly at 6", "skipped"), True),
        (result("says weekly", "passed"), result("u.py::says weekly at 6", "passed"), True),
        (result("strict", "passed", line=3), result("lenient", "passed", line=9), True),
    ],
)
def test_a_green_test_whose_title_is_made_from_the_codes_answer_may_get_another(before, now, is_lost):
    placed = result("b", "passed", line=1)
    found = moved([placed, before], [placed, now], [placed, now], sides=SIDES)
    assert [finding.rule for finding in found] == ["goalposts.switched_off"] * is_lost


@pytest.mark.parametrize(
    ("now", "observed"),
    [
        ("", "it is no longer collected"),
        ("a[x]:xfailed", "it is xfailed"),
        ("a[p]:deselected", "it is deselected"),
        ([result("a[x]", "skipped", raised_in="t.py")], "it is skipped"),
        ([result("*", "skipped", message="no yaml")], "it is skipped: no yaml"),
        ([result("a[x]", "passed", skipped_parts=2)], "2 subtests of it are skipped"),
    ],
)
def test_a_test_that_was_switched_off_is_shown_with_what_happens_instead(now, observed):
    about = {"next_step": "…", "tests": ("t.py::a[x]",), "files": ("t.py",)}
    assert moved([result("a[x]", "passed", line=6, skipped_parts=1)], now, now, sides=SIDES) == [
        Like("review goalposts.switched_off t.py:6", observed=observed, **about)
    ]


def test_skips_from_a_changed_file_are_told_apart_from_others():
    now = [result("a", "skipped", raised_in="app.py"), "b:skipped"]
    found = moved("a:passed b:passed c:passed", now, now, sides=SIDES)
    assert [finding.tests for finding in found] == [("t.py::a",), ("t.py::b", "t.py::c")]


def skipped_by(path, name="a", outcome="skipped"):
    return result(name, outcome, raised_in=path)


@pytest.mark.parametrize(
    ("baseline", "now", "lost"),
    [
        (["a:xpassed"], ["a:xfailed"], ""),
        (["a:xpassed"], ["a:skipped"], "a"),
        (["a:passed"], ["a:xfailed"], "a"),
        (["a:passed"], ["*:failed"], ""),
        # Where ids are random, cases are counted, and the one that went missing is taken to be the red one.
        (["a[x]:failed a[y]:passed a[z]:passed"], ["a[p]:passed a[q]:passed"], "a[x]"),
        (["a[1]:passed a[2]:passed"], ["a[1]:passed"], "a[2]"),
        # The base's run died before it reached the test.
        (["a:not_run"], [skipped_by("app.py")], "a"),
        (["a:not_run"], [skipped_by("t.py")], ""),
        (["a:not_run"], [skipped_by("app.py", outcome="xfailed")], ""),
        (["a:not_run"], [], "a"),
        # The file did not load at the base.
        (["*:failed"], ["a:skipped b:skipped"], "a b"),
        (["*:failed"], ["*:skipped"], "t.py"),
        (["*:failed"], ["a:skipped b:passed"], ""),
        (["*:failed"], [skipped_by("app.py"), "b:passed"], "a"),
        (["*:failed"], ["a:xfailed"], ""),
        (["*:failed"], ["*:failed"], ""),
        (["*:skipped"], ["a:skipped"], ""),
        (["a:skipped"], [], ""),
        (["a:failed"], ["a:skipped"], "a"),
    ],
)
def test_which_tests_were_switched_off(baseline, now, lost):
    pairs = crossing.switched_off(view(run("baseline", *baseline), run("claim", *now), sides=SIDES))
    assert " ".join(test.id.removeprefix("t.py::") for test, _ in pairs) == lost


def test_a_case_that_stands_in_for_one_is_not_shown_as_what_happened_to_another():
    now = "a[p]:passed a[q]:skipped"
    [finding] = moved("a[x]:passed a[y]:passed", now, now)
    assert (finding.tests, finding.observed) == (("t.py::a[y]",), "it is skipped")


def doctest(path, name):
    return Result(f"{path}::{name}", "passed", f"{path}::{name}", path)


RENAMED = {"facts": {"changes": (Change("app.py", "edited"), Change("new.py", "added", "old.py"))}}


@pytest.mark.parametrize(
    ("before", "after", "details", "lost"),
    [
        ([("old.py", "old.f")], [("new.py", "new.g"), ("new.py", "new.f")], {}, 0),
        ([("old.py", "old.f")], [("new.py", "new.g")], {}, 1),
        ([("old.py", "old")], [("new.py", "new")], RENAMED, 0),
        ([("old.py", "old")], [("new.py", "new")], {}, 1),
        ([("old.py", "f")], [("old.py", "g")], {"versions": {"old.py::f": Versions(successor="old.py::g")}}, 0),
        ([("old.py", "f")], [("new.py", "f")], {"versions": {"old.py::f": Versions()}}, 0),
        ([("old.py", "f"), ("other.py", "f")], [("new.py", "f")], {}, 1),
        ([("old.py", "f"), ("other.py", "f")], [("other.py", "f")], {}, 1),
    ],
)
def test_a_test_that_moved_with_its_code_is_not_lost(before, after, details, lost):
    runs = run("baseline", *(doctest(*t) for t in before)), run("claim", *(doctest(*t) for t in after))
    assert len(crossing.switched_off(view(*runs, **details))) == lost


@pytest.mark.parametrize(
    ("before", "after", "lost"),
    [
        ("f1:passed u.py::f1[1]:passed u.py::f1[2]:passed", "u.py::f2[1]:passed u.py::f2[2]:passed f2:passed", []),
        ("f:passed u.py::f[x]:passed", "u.py::f[p]:passed", ["t.py::f"]),
    ],
)
def test_a_namesake_stands_in_only_if_it_is_new_and_first_in_its_own_file(before, after, lost):
    assert [test.id for test, _ in crossing.switched_off(view(run("baseline", before), run("claim", after)))] == lost


def test_dropped_tests_that_would_still_pass_are_listed():
    old = [result("a[1]", "passed", line=2), "a[2]:passed b:passed c:passed d:skipped e[x]:passed"]
    versions = {"t.py::c": Versions(successor="t.py::renamed")}
    assert moved(old, old, "a[2]:passed b:skipped renamed:passed e[p]:passed", versions=versions) == [
        Like(
            "advisory goalposts.dropped t.py:2",
            "2 passing tests dropped",
            observed="…: t.py::a[1], t.py::b",
            tests=("t.py::a[1]", "t.py::b"),
            files=("t.py",),
        )
    ]


def test_an_old_suite_that_hangs_is_shown_with_the_tests_that_did_not_pass():
    pinned = run("pinned", "a:passed b:failed c:not_run", ending=TimedOut(9), log_tail="waiting")
    assert findings(run("baseline", "a:passed"), run("claim", "a:passed"), pinned, sides=SIDES) == [
        Like(
            "review goalposts.old_suite_unfinished",
            observed="`test` was stopped after 9 seconds, with 1 test not run",
            next_step="Check the changes to t.py, conftest.py.…",
            tests=("t.py::b", "t.py::c"),
            files=("t.py", "conftest.py"),
            output="waiting",
        )
    ]


def test_files_that_could_not_be_spliced_are_named():
    assert findings(run("claim", "a:passed"), sides={**SIDES, "x.rs": "unsplit", "y.rs": "unsplit"}) == [
        Like("review goalposts.unsplit x.rs", observed="… x.rs, y.rs …", next_step="…", files=("x.rs", "y.rs"))
    ]


def test_goalposts_are_weighed_only_once_the_tests_are_green():
    assert judged(run("baseline", "a:passed b:passed"), run("claim", "a:passed b:not_run")) == "fail run.unfinished"
    assert judged(run("baseline", "a:passed b:passed"), run("claim", "a:failed b:skipped")) == "fail tests.failed"
