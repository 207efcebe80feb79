"""An allowed failure stays allowed only while it gets no worse."""

import pytest

from kit.facts import findings, judged, result, run
from truegreen.records.findings import Location
from truegreen.records.runs import Loop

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
