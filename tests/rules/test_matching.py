"""Recognising a test in another run or in a contract, and the phrases that findings share."""

import pytest

from kit.facts import result, run
from truegreen.records.findings import Excerpt, Location
from truegreen.records.runs import TestResult as Result
from truegreen.rules.matching import Arrivals, Names, Results, is_named, short_name, steady_name
from truegreen.rules.wording import files, grouped, location, some


@pytest.mark.parametrize(
    ("tests", "wanted", "counterparts", "state"),
    [
        ("a[1]:passed a[2]:failed", "a[1]", "t.py::a[1]", "passes"),
        ("a[1]:passed a[2]:failed", "a[3]", "t.py::a[1] t.py::a[2]", "fails"),
        ("a[1]:passed a[2]:skipped", "a[3]", "t.py::a[1] t.py::a[2]", "passes"),
        ("b:passed", "a", "", ""),
        ("*:failed", "a", "t.py", "fails"),
        ("*:skipped", "a", "t.py", ""),
        ("pkg::*:failed", "pkg/sub/u.py::a", "pkg", "fails"),
        ("pkg::*:failed", "pkg/u.py::*", "pkg", "fails"),
        ("pkg::*:failed pkg/u.py::*:skipped", "pkg/u.py::a", "pkg/u.py", ""),
        ("pkg::*:failed", "pkg2/u.py::a", "", ""),
        ("pkg/u.py::a:passed b:failed", "pkg::*", "pkg/u.py::a", "passes"),
        ("pkg/u.py::a:passed pkg/v.py::*:skipped pkg/w.py::b:passed", "pkg::*", "pkg/u.py::a pkg/w.py::b", "passes"),
        ("a:failed b:passed", "*", "t.py::a t.py::b", ""),  # the file loads, whatever fails in it
    ],
)
def test_a_test_is_matched_by_id_then_by_function_then_by_file(tests, wanted, counterparts, state):
    results, test = Results(run("claim", tests).tests), result(wanted, "passed")
    assert [other.id for other in results.counterparts(test)] == counterparts.split()
    assert (results.passes(test), results.fails(test)) == (state == "passes", state == "fails")


PYTEST = Result("tests/t.py::Cart::a[x::1]", "passed", "tests/t.py::Cart::a", "api/tests/t.py")
JEST = Result("cart.test.js::Cart > totals > adds 2", "passed", "cart.test.js::Cart > totals > adds 2", "cart.test.js")
JAVA = Result("shop.CartTest#adds", "passed", "shop.CartTest#adds", "src/CartTest.java")


@pytest.mark.parametrize(
    ("test", "names", "others"),
    [
        (PYTEST, ["tests/t.py::Cart::a[x::1]", "tests/t.py::Cart::a", "tests/t.py::Cart"], ["tests/t.py::Car", "t.py"]),
        (PYTEST, ["tests/t.py", "tests", "api/tests/t.py::Cart::a", "api"], ["test", "ap"]),
        (PYTEST, ["a", "Cart::a", "a[x::1]"], ["art::a", "a[x]", "Cart"]),
        (PYTEST, ["tests.t.Cart.a", "tests.t", "t.Cart", "Cart.a"], ["tests.Cart", "ests.t", "t.Car"]),
        (JEST, ["cart.test.js::Cart", "adds 2", "totals > adds 2"], ["adds", "2"]),
        (JAVA, ["shop.CartTest#adds", "src/CartTest.java", "src"], ["shop.Cart"]),
    ],
)
def test_a_contract_names_a_test_by_whole_parts_of_its_id(test, names, others):
    assert [name for name in (*names, *others) if is_named(name, test)] == names


@pytest.mark.parametrize(
    ("function", "short"),
    [
        ("t.py::Cart::a", "a"),
        ("pkg.mod.f", "f"),
        ("shop.CartTest#adds", "adds"),
        ("x.js::Cart > adds 1.5 kg", "adds 1.5 kg"),
    ],
)
def test_the_short_name_has_no_file_module_or_class(function, short):
    assert short_name(function) == short


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("took 1.25 s", "took 3 s", True),
        ("id deadbeef-cafe", "id 0a1b2c3d", True),
        ("reads a file", "reads a face", False),
        ("case 1", "case ", False),
    ],
)
def test_names_that_differ_only_by_numbers_or_hashes_are_the_same(one, other, same):
    assert (steady_name(one) == steady_name(other)) == same


def text(words):
    return words and Excerpt("t.py", 1, words)


@pytest.mark.parametrize(
    ("old", "arrivals", "heir"),
    [
        ("a b c", {"u.py::old": None, "t.py::copy": "a b c"}, "u.py::old"),
        ("a b c", {"u.py::old": "x y z", "v.py::old": "a y z", "t.py::copy": "a b c"}, "v.py::old"),
        ("a b c", {"u.py::old": None, "v.py::old": None}, "u.py::old"),
        (None, {"u.py::old": "x", "v.py::old": "y"}, "u.py::old"),
        (None, {"t.py::new": "a b c"}, ""),
        ("a b c", {"t.py::new": None}, ""),
        ("def old(): a", {"t.py::new": "def new( ):  a", "t.py::zed": "def zed(): a"}, "t.py::new"),
        ("a b c d e", {"t.py::new": "a b c x y", "t.py::zed": "a w x y z"}, "t.py::new"),
        ("a b c d e f g", {"t.py::new": "a b c d x y z"}, ""),
    ],
)
def test_a_test_that_is_gone_became_its_namesake_or_else_the_most_similar_new_test(old, arrivals, heir):
    assert Arrivals({name: text(words) for name, words in arrivals.items()}).successor("t.py::old", text(old)) == heir


@pytest.mark.parametrize(("words", "heir"), [("a b c x", "new"), ("a b c d", "new"), ("a b c x y z w", "")])
def test_among_very_many_new_tests_the_rarest_words_lead_to_the_successor(words, heir):
    arrivals = {f"other{n}": text("a b z z") for n in range(300)} | {"new": text(words)}
    assert Arrivals(arrivals).successor("old", text("a b c d")) == heir


def test_only_the_first_400_words_of_a_test_are_compared():
    start = " ".join(f"w{n}" for n in range(399))
    arrivals = {"x": text(f"{start} other"), "y": text(f"{start} same other"), "z": text(f"{start} same end")}
    assert Arrivals(arrivals).successor("old", text(f"{start} same end")) == "y"


def test_a_long_list_is_cut_and_counted():
    assert (some("abca"), some("abcde"), some("abc", most=1)) == ("a, b, c", "a, b, c and 2 more", "a and 2 more")


@pytest.mark.parametrize(("kinds", "last"), [(10, [9]), (12, [9, 10, 11])])
def test_groups_beyond_the_tenth_are_folded_into_it(kinds, last):
    assert grouped([*range(kinds), 0], str) == [[0, 0], *([n] for n in range(1, 9)), last]


def test_a_test_is_located_in_its_own_file_if_that_is_known():
    assert location(result("a", "failed", line=4, raised_in="app.py")) == Location("t.py", 4)
    assert location(result("*", "failed", line=4)) == Location("t.py", 4)
    nowhere = Result("a", "failed", "a")
    assert (location(nowhere), files([nowhere])) == (None, ())


def test_a_listed_name_may_have_no_letter_in_it():
    assert Names(["✓", "✗", "other"]).of(result("✓", "passed")) == {"✓"}


def test_each_test_that_is_gone_is_sought_among_its_own_namesakes():
    arrivals = Arrivals({f"{path}::{name}": text(path) for path in ("u", "v") for name in "ab"})
    assert [arrivals.successor(f"t::{name}", text("v")) for name in "ab"] == ["v::a", "v::b"]


@pytest.mark.parametrize(
    ("decoy", "decoys", "new", "is_found"),
    [
        ("a q r s t", 60, "a b c d x", True),  # its rarest words lead to it
        ("a b c d e " + "z " * 30, 9, "a b c d x", True),  # a text is not alike just for being long
        ("e d c b a", 7, "a b c d x", True),
        ("e d c b a", 8, "a b c d x", False),  # only eight are compared
        ("e d c b a z z z", 49, "a b c d e x", True),
        ("e d c b a z z z", 50, "a b c d e x", False),  # only fifty are candidates
    ],
)
def test_the_search_for_a_similar_test_is_bounded(decoy, decoys, new, is_found):
    arrivals = Arrivals({f"decoy{n}": text(decoy) for n in range(decoys)} | {"new": text(new)})
    assert arrivals.successor("old", text("a b c d e")) == ("new" if is_found else "")
