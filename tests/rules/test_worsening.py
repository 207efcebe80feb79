"""An allowed failure stays allowed only while it gets no worse."""

import pytest
from msgspec.structs import replace

from kit.facts import findings, judged, result, run, view
from kit.likeness import reads
from truegreen.records.facts import Change
from truegreen.records.findings import Location
from truegreen.records.runs import Loop
from truegreen.rules.worsening import in_words, paired_loops

ALLOW = {"allow_base_failures": True}
ALLOWED, WORSE = "pass tests.base_failures_allowed", "fail tests.failed_at_base_too"


def red(places, by="assertion", **fields):
    """`10 12>h.py:3` is two failures: at line 10, and at line 3 of a helper that line 12 calls."""
    calls = [[call.rpartition(":") for call in place.split(">")] for place in places.split()]
    failed_at = tuple(tuple(Location(path or "t.py", int(line)) for path, _, line in each) for each in calls)
    return result("a", "failed", failed_at=failed_at, failed_by=by, **fields)


@pytest.mark.parametrize(
    ("before", "now", "expected"),
    [
        (red("12", message="at 0x1"), red("12", message="at 0x2"), ALLOWED),
        (red("12"), red("14"), ALLOWED),
        (red("12"), red("10"), WORSE),
        (red("12"), red("0", by=""), WORSE),
        (red("0", by=""), red("12"), ALLOWED),
        (red("12>h.py:5"), red("12>h.py:3"), WORSE),
        (red("12>h.py:5"), red("14>h.py:3"), ALLOWED),
        (red("12>h.py:5"), red("12>i.py:3"), ALLOWED),
        (red("12"), red("12", by="error"), WORSE),
        (red("12"), red("14", by="error"), ALLOWED),
        (red("12"), red("", by="error"), WORSE),
        (red("12", by="error"), red("12"), ALLOWED),
        (red("12", failed_on="de"), red("10", failed_on="fr"), ALLOWED),
        (red("12", failed_on="de"), red("10", failed_on="de"), WORSE),
        # Tests that go on after a failure.
        (red("10 12"), red("12"), ALLOWED),
        (red("10 12"), red("10"), ALLOWED),
        (red("10 12"), red("11 12"), ALLOWED),
        (red("12"), red("12 14"), WORSE),
        (red("12"), red("12 12"), WORSE),
        (red("5 10"), red("5 5 12 14"), ALLOWED),
        # An older report has no places.
        (red("", by=""), red("10", by="error"), ALLOWED),
        (red("", by=""), red("", by=""), ALLOWED),
    ],
)
def test_where_it_fails(before, now, expected):
    assert judged(run("baseline", before), run("claim", now), facts=ALLOW) == expected


@pytest.mark.parametrize(("line", "expected"), [("7", ALLOWED), ("6", WORSE)])
def test_a_test_in_a_source_file_moves_with_the_code_above_it(line, expected):
    runs = run("baseline", red("12", line=10)), run("claim", red(line, line=5))
    assert judged(*runs, facts=ALLOW, sides={"t.py": "code"}) == expected


@pytest.mark.parametrize(
    ("as_written", "expected"),
    [("12", ALLOWED), ("10", "review goalposts.regression_hidden tests.base_failures_allowed")],
)
def test_an_edited_test_is_compared_as_the_base_wrote_it(as_written, expected):
    runs = run("baseline", red("12")), run("claim", red("3")), run("pinned", red(as_written))
    assert judged(*runs, facts=ALLOW, sides={"t.py": "test"}) == expected


@pytest.mark.parametrize(("now", "expected"), [(("it",), ALLOWED), (("de", "it"), WORSE)])
def test_no_item_of_a_loop_may_turn_red(now, expected):
    def watched(of, failing):
        return run("loops", red("12", loops=(Loop("t.py", 11, 0, 3, ("de", "fr", "it"), failing),)), of=of)

    runs = run("baseline", red("12")), run("claim", red("12"))
    assert judged(*runs, watched("baseline", ("fr", "it")), watched("pinned", now), facts=ALLOW) == expected


@pytest.mark.parametrize(
    ("items", "failing", "line", "expected"),
    [
        ("1 200 3", "200", "12", ALLOWED),
        ("1 300 3", "300", "12", ALLOWED),
        ("1 2 -3", "-3", "11", ALLOWED),  # a later round
        ("1 -2 3", "-2", "11", WORSE),  # the same round, with another value
        ("-1 2 3", "-1", "12", WORSE),
        ("-7 8 9", "-7", "12", ALLOWED),  # the items may be drawn at random
        ("", "", "5", WORSE),  # in a loop before this one
    ],
)
def test_rounds_are_told_apart_by_position_where_the_values_change(items, failing, line, expected):
    def watched(of, items, failing):
        loop = Loop("t.py", 10, 0, len(items.split()), tuple(items.split()), tuple(failing.split()))
        return run("loops", red("12", loops=(loop,) * bool(items)), of=of)

    runs = run("baseline", red("12", failed_on="200")), run("claim", red(line, failed_on=failing or "other"))
    loops = watched("baseline", "1 200 3", "200"), watched("pinned", items, failing)
    assert judged(*runs, *loops, facts=ALLOW) == expected


def test_the_finding_says_why_a_known_failure_is_no_longer_allowed():
    [found] = findings(run("baseline", red("12")), run("claim", red("10")), terms={"known_failures": ("t.py::a",)})
    assert "it now fails earlier than at the base" in found.next_step


EARLIER, ALSO, EARLIER_ROUND = "… fails earlier …", "… another place as well", "… earlier round …"
CRASHES, CRASHES_FIRST = "… error, where an assertion failed …", "… error before it reaches …"


@pytest.mark.parametrize(
    ("before", "now", "expected"),
    [
        (red("12"), red("10 14 16"), EARLIER),
        (red("12", failed_on="de"), red("10"), EARLIER),
        (red("12"), red("10", failed_on="de"), EARLIER),
        (red("12"), red("", by="error"), CRASHES),
        (red("10 12"), red("10 12", by="error"), ""),
        # Lines of different helpers have no order, so a move from one to another is neither a loss nor progress.
        (red("12>h.py:5"), red("12"), ""),
        (red("12>h.py:5>k.py:9"), red("12>i.py:5>k.py:3"), ""),
        (red("12>h.py:5"), red("12>i.py:3", by="error"), CRASHES_FIRST),
        (red("12>h.py:5 14"), red("12>i.py:3 14"), EARLIER),
        (red("z.py:3 a.py:9"), red("z.py:3 a.py:9 a.py:9"), ALSO),
    ],
)
def test_how_it_got_worse_is_told(before, now, expected):
    assert reads(in_words(before, now, lambda _: 0), expected)


@pytest.mark.parametrize(
    ("before", "now", "shifts", "expected"),
    [
        (red("0"), red("0"), {"t.py": 5}, ""),  # the set-up has no line to move
        (red("12>h.py:5"), red("10>h.py:5"), {"t.py": 0}, EARLIER),
        (red("12>h.py:5"), red("12>h.py:3"), {"t.py": 0}, ""),
        (red("12"), red("", by="error"), {"t.py": 0}, CRASHES),
        (red("12"), red("12", by="error"), {}, ""),
    ],
)
def test_places_are_compared_only_as_far_as_their_files_can_be(before, now, shifts, expected):
    assert reads(in_words(before, now, shifts.get), expected)


def loop(items, line=10):
    """A red item starts with `!`. One that starts with `!!` lies beyond those that were recorded."""
    listed = items.split()
    recorded = tuple(item.lstrip("!") for item in listed if not item.startswith("!!"))
    return Loop("t.py", line, 0, len(listed), recorded, tuple(item.lstrip("!") for item in listed if item[0] == "!"))


@pytest.mark.parametrize(
    ("before", "now", "expected"),
    [
        ("de !fr !it", "de fr it", ""),
        ("de !fr !it", "de fr !it", ""),
        ("de !fr !it es", "!it de fr es", ""),
        ("de !fr !it", "de !fr it", EARLIER),
        ("de fr", "de fr", EARLIER),
        ("1 !!2", "1 !3", ""),
        ("1 !2", "1 !!3", ""),
        ("1 2 !3", "1 !4 5", EARLIER_ROUND),
        ("1 2 !3", "1 !4", EARLIER),  # positions in a table of another length say nothing
    ],
)
def test_an_earlier_line_is_excused_only_by_a_later_round(before, now, expected):
    failures = red("12", failed_on="one"), red("11", failed_on="another")
    assert reads(in_words(*failures, lambda _: 0, [(loop(before), loop(now))]), expected)


def test_loops_are_paired_by_place_and_parameters_are_no_loop():
    before = red("12", loops=(loop("x", line=0), loop("de !fr"), loop("1 2", line=20)))
    now = red("12", loops=(loop("x", line=0), loop("!de")))
    assert paired_loops(before, now) == [(loop("de !fr"), loop("!de")), (loop("1 2", line=20), loop("", line=20))]
    assert paired_loops(before, None) == paired_loops(None, now) == []


# The test starts five lines higher at head, and failed at line 12 of the base. Which of three lines are then earlier?
IN_PLACE, MOVED, NOT_COMPARED = [1, 6, 8], [1, 6], []


@pytest.mark.parametrize(
    ("side", "role", "starts", "expected"),
    [
        ("test", "pinned", (10, 5), IN_PLACE),
        ("test", "claim", (10, 5), NOT_COMPARED),
        ("code", "pinned", (10, 5), MOVED),
        ("code", "claim", (10, 5), MOVED),
        ("both", "pinned", (10, 5), MOVED),
        ("both", "claim", (10, 5), NOT_COMPARED),
        (None, "pinned", (10, 5), NOT_COMPARED),
        ("code", "claim", (0, 5), NOT_COMPARED),
        ("code", "claim", (10, 0), NOT_COMPARED),
    ],
)
def test_lines_of_a_changed_file_are_compared_only_where_the_test_is_as_written(side, role, starts, expected):
    details = {"sides": {"t.py": side} if side else {}, "facts": {"changes": (Change("t.py", "edited"),)}}
    seen = view(run("baseline", red("12", line=starts[0])), **details)
    assert [line for line in IN_PLACE if seen.how_worse(red(str(line), line=starts[1]), role)] == expected


def test_lines_of_changed_code_that_a_test_calls_are_not_compared():
    seen = view(run("baseline", red("12>app.py:9", line=10)), sides={"app.py": "code"})
    assert seen.how_worse(red("12>app.py:1", line=10), "claim") == ""


@pytest.mark.parametrize(
    ("rows", "expected"), [("12 9", ""), ("9 12", ""), ("12 14", EARLIER), ("passed 12", EARLIER), ("passed", "")]
)
def test_a_row_with_a_random_id_is_worse_only_than_every_red_row(rows, expected):
    def row(number, place):
        return replace(result("a", place) if place == "passed" else red(place), id=f"t.py::a[{number}]")

    seen = view(run("baseline", *(row(*each) for each in enumerate(rows.split()))))
    assert reads(seen.how_worse(row(7, "10"), "claim"), expected)


@pytest.mark.parametrize(
    ("at_head", "details", "expected"),
    [("a[2]:passed a[3]:failed", ALLOW, True), ("a[3]:failed", {}, False), ("a[3]:passed", ALLOW, False)],
)
def test_a_failure_of_the_base_is_allowed_at_head_if_one_that_it_became_is(at_head, details, expected):
    seen = view(run("baseline", "a[1]:failed"), run("claim", at_head), facts=details)
    assert seen.allowed_at_head(result("a[1]", "failed")) is expected


def test_a_failure_that_was_never_allowed_is_not_said_to_be():
    [found] = findings(run("baseline", red("12")), run("claim", red("10")))
    assert found.next_step.endswith("--allow-base-failures.")
