"""What a test's loop lost, and how that is told."""

import pytest

from kit.facts import result, run, view
from truegreen.records.runs import Loop
from truegreen.records.runs import TestResult as Result
from truegreen.rules import loops
from truegreen.rules.matching import Results

EMPTIED, LOST = "the loop at t.py:5 had {} at the base, and now has none", "{} no longer has what it failed on: {}"
HERE = "the loop at t.py:5"


def loop(items, line=5, **fields):
    """A red item starts with `!`."""
    listed = tuple(item.lstrip("!") for item in items.split())
    red = tuple(item[1:] for item in items.split() if item[0] == "!")
    return Loop("t.py", line, **{"rounds": len(listed)} | fields, items=listed, red=red)


def case(name, outcome, *its_loops):
    return result(name, outcome, loops=its_loops)


def lost(before, now, removed=""):
    return loops.lost_items(Results(before), Results(now), removed.split(), ()).get("t.py::a", "")


@pytest.mark.parametrize(
    ("before", "now", "removed", "expected"),
    [
        (loop("de !fr"), loop(""), "", EMPTIED.format("2 items")),
        (loop("!fr"), loop(""), "fr", EMPTIED.format("1 item")),
        (loop("de fr", forbids=True), loop(""), "de", EMPTIED.format("2 items")),
        (loop("de !fr !it"), loop("de"), "fr it", LOST.format(HERE, "(fr), (it)")),
        (loop("de !fr !it"), loop("de"), "it", LOST.format(HERE, "(it)")),
        (loop("de !fr"), loop("de", column=8), "", EMPTIED.format("2 items")),  # another loop on the same line
        (loop("de !fr"), loop("fr"), "de fr", ""),
        (loop("de !fr,1"), loop("de fr,2"), "fr", ""),
        (loop("de,1 !fr,1"), loop("de,1 es,1"), "fr", LOST.format(HERE, "(fr,1)")),
        (loop("de fr,1 !fr,2"), loop("de fr,1"), "2", LOST.format(HERE, "(fr,2)")),  # an old item is no stand-in
        # Only the start of a long loop is recorded, so its length must tell.
        (loop("de !fr", rounds=900), loop("de", rounds=899), "fr", LOST.format(HERE, "(fr)")),
        (loop("de !fr", rounds=900), loop("de", rounds=900), "fr", ""),
    ],
)
def test_what_a_loop_lost_is_told(before, now, removed, expected):
    assert lost([case("a", "failed", before)], [case("a", "passed", now)], removed) == expected


@pytest.mark.parametrize(
    ("now", "is_lost"), [("a:passed", True), ("a[1]:skipped a[2]:passed", True), ("a:failed", False), ("", False)]
)
def test_only_a_test_that_now_passes_can_have_gained_by_the_loss(now, is_lost):
    assert bool(lost([case("a", "failed", loop("de !fr"))], run("loops", now).tests)) is is_lost


def test_a_loop_that_lost_nothing_does_not_hide_the_next():
    before, now = case("a", "failed", loop("de", line=2), loop("de !fr")), case("a", "passed", loop("de", line=2))
    assert lost([before], [now]) == EMPTIED.format("2 items")


def test_a_loop_is_followed_over_all_the_cases_of_its_function():
    before = [case("a[1]", "passed", loop("de")), case("a[2]", "failed", loop("es !fr"))]
    assert lost(before, [case("a[1]", "passed")]) == EMPTIED.format("3 items")
    now = [case("a[1]", "passed", loop("de")), case("a[2]", "passed", loop("es"))]
    assert lost(before, now, "de es fr") == LOST.format(HERE, "(fr)")
    assert lost(before, [now[0], case("a[2]", "passed", loop("fr"))], "de es fr") == ""


@pytest.mark.parametrize(("removed", "expected"), [("fr", LOST.format("its table", "(fr)")), ("de", "")])
def test_the_parameters_of_a_red_case_are_a_red_item(removed, expected):
    before = [case("a[0]", "passed", loop("de", line=0)), case("a[1]", "failed", loop("fr", line=0))]
    assert lost(before, [case("a[0]", "passed", loop("es", line=0))], removed) == expected


@pytest.mark.parametrize(
    ("at_base", "expected"),
    [("a[1]:passed a[2]:failed", ["t.py::a[2]"]), ("a[1]:passed a[2]:passed", ["t.py::a[1]"]), ("b:passed", [])],
)
def test_a_loss_is_laid_to_the_functions_red_case_or_else_its_first(at_base, expected):
    before = run("loops", case("a", "failed", loop("de !fr")), of="baseline")
    seen = view(run("baseline", at_base), before, run("loops", "a:passed", of="pinned"))
    assert [(test.id, what) for test, what in loops.losses(seen)] == [
        (name, EMPTIED.format("2 items")) for name in expected
    ]


@pytest.mark.parametrize(
    ("watched", "swapped", "is_lost"), [("", "a[1]", True), ("a", "a[1]", False), ("", "b", False)]
)
def test_a_swapped_key_counts_for_its_own_row_where_the_loops_were_not_watched(watched, swapped, is_lost):
    runs = run("baseline", "a[1]:failed"), run("claim", "a[1]:passed")
    seen = view(*runs, run("loops", watched and "a:failed", of="baseline"), swapped_rows={f"t.py::{swapped}": "fr"})
    assert [(test.id, "`fr`" in what) for test, what in loops.losses(seen)] == [("t.py::a[1]", True)] * is_lost


@pytest.mark.parametrize(
    ("at_base", "at_head", "expected"),
    [
        ("a[0]:passed a[1]:failed", "a[0]:passed a[1]:passed", ["t.py::a[1]"]),
        ("a[1]:failed", "a[1]:skipped", []),
        ("a[1]:failed", "a[0]:passed", []),
        ("a[fr]:failed", "a[fr]:passed", []),
    ],
)
def test_which_numbered_rows_turned_green(at_base, at_head, expected):
    base, head = Results(run("baseline", at_base).tests), Results(run("claim", at_head).tests)
    assert [test.id for test in loops.numbered_and_fixed(base, head)] == expected


@pytest.mark.parametrize(
    ("other", "title", "is_a_row"),
    [("case 9", "case 10", True), ("grid[X1]", "grid[X2]", True), ("issue 9", "case 10", False)],
)
def test_functions_are_rows_of_one_table_if_only_their_numbers_differ(other, title, is_a_row):
    red, green = Result(title, "failed", title), Result(title, "passed", title)
    assert (
        loops.numbered_and_fixed(Results([Result(other, "passed", other), red]), Results([green])) == [red] * is_a_row
    )


@pytest.mark.parametrize(("side", "is_lost"), [("test", True), ("code", False), ("both", False)])
def test_a_loop_in_a_changed_file_counts_only_on_the_test_side(side, is_lost):
    before, now = (
        run("loops", case("a", "failed", loop("de !fr")), of="baseline"),
        run("loops", "a:passed", of="pinned"),
    )
    assert bool(list(loops.losses(view(run("baseline", "a:failed"), before, now, sides={"t.py": side})))) is is_lost


@pytest.mark.parametrize(("role", "suite"), [("retry", "tests"), ("loops", "another")])
def test_only_this_suites_watched_runs_tell_of_its_loops(role, suite):
    assert view(run(role, "a:passed", of="pinned", suite=suite)).watched("pinned").tests == ()
