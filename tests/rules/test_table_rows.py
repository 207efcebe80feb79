"""Which new row of a table stands in for one whose id is gone."""

import pytest

from kit.facts import result, run
from truegreen.records.runs import TestResult as Result
from truegreen.rules import rows
from truegreen.rules.matching import Results


@pytest.mark.parametrize(
    ("name", "expected"),
    [("a[2]", True), ("a[row12]", True), ("a#01", True), ("a/3", True), ("a[fr]", False), ("a[1-2]", False)],
)
def test_a_row_is_numbered_if_its_id_ends_in_a_position(name, expected):
    assert rows.is_numbered(result(name, "passed")) is expected


@pytest.mark.parametrize(
    ("text", "keys", "expected"),
    [
        ("no rate for FR.", ["de", "fr", "rate"], "fr"),
        ("New_York, 8", ["new york"], "new york"),
        ("york, new", ["new york"], ""),
        ("france", ["fr"], ""),
        ("", ["-"], ""),
    ],
)
def test_a_key_is_spelled_by_its_whole_words_in_order(text, keys, expected):
    assert rows.spells_one_of(text, keys) == expected


@pytest.mark.parametrize(
    ("green", "red", "new", "expected"),
    [
        ("de-19", "fr-low", "es-low fr-high", {"fr-low": "fr-high"}),
        ("", "fr-1", "fr-2", {"fr-1": "fr-2"}),
        ("", "rate-fr rate-it", "rate-es rate-it-2", {"rate-it": "rate-it-2"}),
        ("", "fr-1 fr-2", "fr-2-b", {"fr-2": "fr-2-b"}),
        ("de", "fr-1 fr-2", "fr-3", {"fr-1": "fr-3"}),
        ("de", "fr-1 fr-2", "fr-3 fr-4", {"fr-1": "fr-3", "fr-2": "fr-4"}),
        ("eu-de us-ny", "eu-fr", "eu-es world-fr", {"eu-fr": "world-fr"}),
        ("de", "7-fr", "7-es 8-fr", {"7-fr": "8-fr"}),
        # A row with no word of its own is named by all of its words, or else by its first number.
        ("a-de b-fr", "a-fr", "a-es fr-c fr-a-2", {"a-fr": "fr-a-2"}),
        ("1-1", "10-56", "11-56 10-55", {"10-56": "10-55"}),
        ("fr-1", "fr", "fr-2", {}),
        # A typo is forgiven in a word, unless the mended word is another row's.
        ("de", "gemany", "germanys germany", {"gemany": "germany"}),
        ("de", "spain", "spam", {}),
        ("germany", "gemany", "germany-2", {}),
        ("de", "gemany", "gemany2", {}),
        ("de", "gemany2", "gemany", {}),
        ("north-de south-fr", "north-fr", "norths-fr north-fr-2", {"north-fr": "north-fr-2"}),
    ],
)
def test_a_red_row_is_known_by_its_first_word_of_its_own(green, red, new, expected):
    assert rows.namesakes(red.split(), [*green.split(), *red.split()], red.split(), new.split()) == expected


def table(cases):
    """`de !fr ?es` is a green row, a red one and a skipped one."""
    outcomes = {"!": "failed", "?": "skipped"}
    return [result(f"a[{case.lstrip('!?')}]", outcomes.get(case[0], "passed")) for case in cases.split()]


@pytest.mark.parametrize(
    ("before", "now", "steady", "expected"),
    [
        ("de fr", "de es", "de fr", {"fr": "es"}),
        ("de fr", "de ?es", "", {}),
        ("de fr", "de", "", {}),
        ("de !fr", "de es", "", {"fr": "es"}),
        ("de !fr", "de es", "fr", {}),
        ("de !fr-1", "fr-2 es", "fr-1", {"fr-1": "fr-2", "de": "es"}),
        ("de !fr-low", "de fr-high", "fr-low", {"fr-low": "fr-high"}),
        ("eu-de us-ny !eu-fr", "eu-de us-ny eu-es", "eu-fr", {}),
        # Where ids say nothing, green rows are paired first.
        ("!p q", "r !s", "", {"q": "r", "p": "s"}),
        ("p !q", "!r s", "", {"p": "s", "q": "r"}),
        ("!p q", "r", "", {"q": "r"}),
        # Only a steady red row is matched by name, so no other row uses up two.
        ("de-1 !p", "de-2 r", "de-1", {"de-1": "de-2", "p": "r"}),
        ("!fr-1 !p", "fr-2 r", "", {"fr-1": "fr-2", "p": "r"}),
    ],
)
def test_which_new_row_stands_in(before, now, steady, expected):
    found = rows.stand_ins(table(before), table(now), {test.id for test in table(steady)})
    assert {old: heir.id for old, heir in found.items()} == {
        f"t.py::a[{old}]": f"t.py::a[{heir}]" for old, heir in expected.items()
    }


@pytest.mark.parametrize(("function", "title"), [("rate of %s", "rate of {}"), ("rate", "rate[{}]")])
@pytest.mark.parametrize(("now", "is_answered"), [("fr 20", True), ("20 fr", True), ("es 21", False)])
def test_the_words_of_the_function_do_not_name_its_only_row(function, title, now, is_answered):
    old, new = Result(title.format("fr -1"), "failed", function), Result(title.format(now), "passed", function)
    assert rows.stand_ins([old], [new], {old.id}) == ({old.id: new} if is_answered else {})


@pytest.mark.parametrize(
    ("before", "now", "expected"),
    [
        ("de !fr", "de es", "!fr"),
        ("de !fr-1", "de fr-2", ""),
        ("de !fr", "de", ""),
        ("de !fr", "", ""),
        ("de !fr", "es", ""),
        ("de !fr-1", "fr-2", ""),
    ],
)
def test_a_red_row_is_in_doubt_if_only_a_random_id_would_explain_it(before, now, expected):
    assert rows.in_doubt(Results(table(before)), Results(table(now))) == table(expected)


def test_a_file_that_did_not_load_has_no_rows_to_doubt():
    assert rows.in_doubt(Results(run("baseline", "*:failed").tests), Results(table("de"))) == []


def test_the_rows_of_every_function_are_doubted():
    base, head = run("baseline", "a[fr]:failed b[fr]:failed"), run("claim", "a[es]:passed b[es]:passed")
    assert rows.in_doubt(Results(base.tests), Results(head.tests)) == list(base.tests)
