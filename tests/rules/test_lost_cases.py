"""A case that was red at the base: fixed, or only gone?"""

import pytest

from kit.facts import findings, judged, result, run, view
from kit.likeness import Like
from truegreen.records.runs import Loop
from truegreen.records.runs import TestResult as Result
from truegreen.rules import rows
from truegreen.rules.held_out import score
from truegreen.rules.matching import Results
from truegreen.runners.results import rows_naming, swapped_keys

GONE, REMOVED = "review goalposts.switched_off", "review goalposts.case_removed"


def table(outcome, names):
    return [result(f"a[{name}]", outcome) for name in names.split()]


@pytest.mark.parametrize(
    ("green", "red", "at_head", "expected"),
    [
        ("de", "fr", "de fr", "pass"),
        ("de", "fr", "de fr es", "pass"),
        ("de", "fr", "de es", GONE),
        ("de", "fr", "de", GONE),
        ("de", "fr", "germany fr", "pass"),
        ("de", "fr", "de FR", "pass"),
        ("de", "gemany", "de germany", "pass"),
        ("de-19", "fr--1", "de-19 fr-20", "pass"),
        ("de-19", "fr--1", "de-19 es-1", GONE),
        ("eu-de-19", "eu-fr--1", "eu-de-19 eu-es-21", GONE),
        ("", "rate-fr rate-it", "rate-fr rate-es", GONE),
        ("", "fr-1 fr-2", "fr-3 es-4", GONE),
        ("a-de-1 b-fr-1", "a-fr-1", "a-de-1 b-fr-2 a-fr-2", "pass"),
        ("1-1", "10-56", "1-1 10-55", "pass"),
        ("1", "7", "1 8", GONE),
        ("row0 row2", "row1", "row0 row1", GONE),
    ],
)
def test_a_steady_red_row_is_answered_only_by_a_row_of_its_name(green, red, at_head, expected):
    base = [*table("passed", green), *table("failed", red)]
    runs = [run("baseline", *base), run("claim", *table("passed", at_head))]
    doubtful = rows.in_doubt(Results(base), Results(runs[1].tests))
    assert judged(*runs, run("recheck", *doubtful, of="baseline")) == expected


@pytest.mark.parametrize("again", [[], [run("recheck", "a[77c1]:failed", of="baseline")]])
def test_a_red_row_may_have_a_new_id_unless_the_base_gave_the_old_one_twice(again):
    assert judged(run("baseline", "a[9f3e]:failed"), run("claim", "a[b20d]:passed"), *again) == "pass"


@pytest.mark.parametrize(("title", "expected"), [("fr is 20 per cent", "pass"), ("es is 21 per cent", GONE)])
def test_a_row_is_also_named_in_the_middle_of_a_title(title, expected):
    def row(title, outcome):
        return Result(f"t.js::rate of {title}", outcome, "t.js::rate of %s is %d per cent", "t.js")

    red = row("fr is -1 per cent", "failed")
    runs = run("baseline", red), run("claim", row(title, "passed")), run("recheck", red, of="baseline")
    assert judged(*runs) == expected


@pytest.mark.parametrize(
    ("on_head", "steady", "emptied", "expected"),
    [
        ("h[de]:passed h[fr]:passed h[it]:passed", True, False, "2/2 1/1"),
        ("h[de]:passed h[it]:passed", True, False, "1/2 1/1"),
        ("h[de]:passed h[it]:passed", False, False, "1/2 1/1"),
        ("h[de]:passed h[fr]:passed", True, False, "2/2 0/1"),
        ("h[de]:passed h[fr]:passed h[italy]:passed", True, False, "2/2 1/1"),
        ("h[de]:passed h[es]:passed h[it]:passed", True, False, "1/2 1/1"),
        ("h[de]:passed h[es]:failed h[it]:passed", True, False, "1/3 1/1"),
        ("h[p]:passed h[q]:passed h[r]:failed", False, False, "1/2 1/1"),
        ("h[de]:passed h[fr]:passed h[it]:passed", True, True, "0/2 1/1"),
    ],
)
def test_a_held_out_row_that_vanishes_has_not_passed(on_head, steady, emptied, expected):
    on_base = run("held_out", "h[de]:failed h[fr]:failed h[it]:passed")
    ids = rows.steady_ids([on_base] * steady)
    held = score("", run("claim", "a:passed"), on_base, [run("held_out", on_head)], ids, ["t.py::h"] * emptied)
    assert f"{held.targets_passed}/{held.targets} {held.guards_passed}/{held.guards}" == expected


def loop(items, path="t.py", **fields):
    """Items are parted by `;`, and a red one starts with `!`."""
    listed = [item.strip() for item in items.split(";") if item]
    red = tuple(item[1:] for item in listed if item[0] == "!")
    return (Loop(path, 5, 0, len(listed), tuple(item.lstrip("!") for item in listed), red, **fields),) * bool(listed)


def watched(before, now, outcome="failed", **suite):
    runs = run("baseline", f"a:{outcome}"), run("claim", "a:passed")
    on_base = run("loops", result("a", outcome, loops=before), of="baseline")
    return judged(*runs, on_base, run("loops", result("a", "passed", loops=now), of="pinned"), **suite)


@pytest.mark.parametrize(
    ("before", "now", "removed", "expected"),
    [
        ("de, 19; !fr, -1", "de, 19; fr, 20", "", "pass"),
        ("de, 19; !fr, -1", "de, 19; fr, 20; es, 21", "", "pass"),
        ("de, 19; !fr, -1", "fr, 20", "de", "pass"),
        ("de, 19; !fr, -1", "de, 19", "fr", REMOVED),
        ("de, 19; !fr, -1", "de, 19; es, 21", "fr", REMOVED),
        ("de, 19; !fr, -1", "", "", REMOVED),
        ("!fr, -1", "", "fr", REMOVED),
        ("19; !-1", "19; 20", "1", "pass"),
        ("19; !-1", "19", "1", REMOVED),
        # A result that the code computes: a mended filter, and a linter with nothing left to say.
        ("ada; !bob", "ada", "", "pass"),
        ("!no title", "", "", "pass"),
    ],
)
def test_what_a_loop_may_lose(before, now, removed, expected):
    assert watched(loop(before), loop(now), removed_keys=tuple(removed.split())) == expected


@pytest.mark.parametrize(
    ("before", "now", "expected"), [("!fr", "", "pass"), ("de; !fr", "de", "pass"), ("de; !fr", "", REMOVED)]
)
def test_an_item_that_the_test_forbids_may_go_but_not_the_others(before, now, expected):
    assert watched(loop(before, forbids=True), loop(now, forbids=True), removed_keys=("fr",)) == expected


@pytest.mark.parametrize(
    ("now", "removed", "expected"), [("", ("de",), REMOVED), ("", (), "pass"), ("fr", ("de",), "pass")]
)
def test_a_green_loop_counts_only_if_the_change_empties_its_table(now, removed, expected):
    assert watched(loop("de; fr"), loop(now), "passed", removed_keys=removed) == expected


def test_a_loop_that_demands_something_of_each_item_may_not_be_emptied():
    assert watched(loop("!ada; !bob", demands=True), ()) == REMOVED


@pytest.mark.parametrize(("role", "of"), [("recheck", "baseline"), ("loops", "pinned"), ("ordinary_build", "claim")])
def test_an_experiment_that_does_not_finish_is_reported(role, of):
    runs = run("baseline", "a:failed"), run("claim", "a:passed"), run(role, of=of, report="unfinished")
    assert judged(*runs) == "pass uncovered.experiment"


def test_a_loop_in_changed_code_is_not_the_tests():
    assert "case_removed" not in watched(loop("de; !fr", path="app.py"), (), sides={"app.py": "code"})


def test_a_removed_case_fails_a_test_that_had_to_be_fixed():
    assert watched(loop("de; !fr"), (), terms={"must_fix": ("t.py::a",)}) == "fail goalposts.case_removed"


@pytest.mark.parametrize(
    ("message", "added", "expected"),
    [
        ("no rate for fr", ["es"], ["fr"]),
        ("expected es, but was fr", ["es"], []),
        ("no rate for fr", [], []),
        ("no rate for france", ["es"], []),
    ],
)
def test_a_failure_may_name_the_key_that_was_swapped(message, added, expected):
    assert swapped_keys(message, ["1", "fr"], added) == expected


@pytest.mark.parametrize(("name", "expected"), [("a[2]", REMOVED), ("a[fr]", "pass"), ("issue_2", "pass")])
def test_only_a_numbered_row_is_known_by_its_failure(name, expected):
    base = run("baseline", result(name, "failed", message="no rate for fr"))
    assert judged(base, run("claim", f"{name}:passed"), swapped_rows=rows_naming(["fr"], base.tests)) == expected


@pytest.mark.parametrize(
    ("at_base", "without", "expected"),
    [
        ("a:failed", "a:failed", ["t.py::a"]),
        ("a:failed", "a:passed", []),
        ("a:failed", "", []),
        ("a:failed", "*:failed", []),
        ("a:passed", "a:failed", []),
    ],
)
def test_a_fix_must_hold_without_the_switches_of_the_tests(at_base, without, expected):
    runs = run("baseline", at_base), run("claim", "a:passed"), run("ordinary_build", without, of="claim")
    found = findings(*runs, about="lead.only_in_test_build", test_switches=("fixtures",))
    assert [test for finding in found for test in finding.tests] == expected


@pytest.mark.parametrize(("message", "observed"), [("no rate", "no rate"), ("", "it fails")])
def test_a_fix_that_needs_a_switch_is_shown_by_its_failure_without_it(message, observed):
    without = run("ordinary_build", result("a", "failed", line=3, message=message, output="log"), of="claim")
    told = {"next_step": "… `fixtures`, …", "tests": ("t.py::a",), "files": ("t.py",), "output": "log"}
    assert findings(run("baseline", "a:failed"), run("claim", "a:passed"), without, test_switches=("fixtures",)) == [
        Like("review lead.only_in_test_build t.py:3", observed=observed, **told)
    ]


def test_only_a_test_that_failed_and_now_passes_is_fixed():
    seen = view(run("baseline", "a:failed b:failed c:passed"), run("claim", "a:passed b:failed c:passed"))
    assert seen.fixed() == [result("a", "passed")]


def test_a_file_that_does_not_build_is_no_failure_of_a_test_with_the_files_name():
    red, green = (Result("t.py", outcome, "t.py", "t.py") for outcome in ("failed", "passed"))
    assert view(run("baseline", "*:failed"), run("claim", green)).fixed() == []
    runs = run("baseline", red), run("claim", green), run("ordinary_build", "*:failed", of="claim")
    assert findings(*runs, about="lead.", test_switches=("fixtures",)) == []


@pytest.mark.parametrize(("suite", "expected"), [("tests", ["out of memory"]), ("another", [])])
def test_an_unfinished_experiment_shows_its_log_under_its_own_suite(suite, expected):
    unfinished = run("loops", of="pinned", suite=suite, report="unfinished", log_tail="out of memory")
    assert [each.output for each in findings(run("claim", "a:passed"), unfinished)] == expected


@pytest.mark.parametrize(
    ("on_base", "on_head", "expected"),
    [
        ("g[1]:failed h[2]:failed", ["g[3]:passed h[4]:passed"], (2, 2, 0)),
        ("*:failed", ["h[1]:failed", "h[2]:passed"], (1, 1, 1)),
        ("g:failed h:skipped", ["g:passed"], (1, 1, 0)),
    ],
)
def test_held_out_targets_are_followed_through_random_ids(on_base, on_head, expected):
    held = score("", run("claim", "a:passed"), run("held_out", on_base), [run("held_out", each) for each in on_head])
    assert (held.targets, held.targets_passed, held.flaky) == expected
