"""Compact diffs: what they show, and that an acceptance which is bound to one misses no later change."""

import pytest

from truegreen.records.findings import Excerpt, change_id
from truegreen.rules import diffs


def diff(old, new):
    return diffs.of_file("f", "\n".join(old), "\n".join(new))


@pytest.mark.parametrize(
    ("old", "new", "shown", "line"),
    [
        ("abcde", "abXde", " b|-c|+X| d", 3),
        ("abcd", "aXYd", " a|-b|+X|-c|+Y| d", 2),
        ("abcdefgh", "XbcdefgY", "-a|+X| b|@@| g|-h|+Y", 1),
        ("abcd", "XbcY", "-a|+X| b| c|-d|+Y", 1),
        ("abc", "ac", " a|-b| c", 2),
        ("ab", "abc", " b|+c", 3),
        ("ab", "", "-a|-b", 1),
        (["a", " b"], ["a", "b"], " a|- b|+b", 2),
    ],
)
def test_each_old_line_stands_above_what_it_became(old, new, shown, line):
    assert ("|".join(diff(old, new).diff), diff(old, new).line) == (shown, line)


def test_a_test_that_only_moved_has_no_diff_and_a_moved_edit_keeps_its_id():
    def at(line, text):
        return diffs.between("a", Excerpt("t.py", 1, "x == 1"), Excerpt("t.py", line, text))

    assert at(9, "x == 1") is None
    assert change_id("r", at(1, "x == 2")) == change_id("r", at(9, "x == 2")) != change_id("r", at(1, "x == 3"))


def test_a_long_line_is_cut_around_its_change():
    _, new = diff(["x" * 5000 + "old" + "y" * 5000], ["x" * 5000 + "new" + "y" * 5000]).diff
    assert ("xnewy" in new, len(new) < 300) == (True, True)


@pytest.mark.parametrize(
    ("old", "new"),
    [([f"a{n}" for n in range(20_000)], [f"b{n}" for n in range(20_000)]), (["a" * 900], ["b" * 900])],
    ids=["many lines", "a long line"],
)
def test_a_change_in_what_was_cut_changes_the_id(old, new):
    one, other = diff(old, new), diff(old, [*new[:-1], new[-1] + "!"])
    assert (one.diff, len(one.diff) < 500) == (other.diff, True)
    assert change_id("r", one) != change_id("r", other)
