"""The side of a file, and its reason. `t` and `u` are test files, and `p` and `q` are the product."""

import pytest

from truegreen.records.sides import FileFacts, OutsideFile, SideReason, Use, with_reason
from truegreen.rules.sides import Placement, belongs_to_another_suite, depends_on_uses, settled, split

OTHERS = {
    "t": FileFacts(kind="source", holds_tests=True),
    "u": FileFacts(kind="source", holds_tests=True),
    "p": FileFacts(kind="source"),
    "q": FileFacts(kind="source"),
}


def file(kind, uses="", **facts):
    """A use is `user:how`. `!` marks a test that runs nothing else, and `#` one that is written inside a source."""
    words = (word.split(":") for word in uses.split())
    found = [Use(by.strip("!#"), how, "#" in by, "!" in by) for by, how in words]
    return FileFacts(kind=kind, uses=tuple(found), **facts)


def data(uses="", named_like="", **facts):
    return file("data", uses, named_like=named_like, **facts)


def source(uses="", named_like="", **facts):
    return file("source", uses, named_like=named_like, **facts)


def helper(uses="", named_like="", **facts):
    return source(uses, named_like, written_like_a_helper=True, **facts)


def placed(facts, **others):
    return " ".join(split(OTHERS | others | {"f": facts})["f"]).strip()


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        (source("p:imports", listed="test_side"), "test contract"),
        (source(listed="code_side", holds_tests=True, test_part="spliced"), "code contract"),
        (source("p:imports", holds_tests=True, test_part="spliced"), "test holds_tests"),
        (source("p:imports", runner_role="settings"), "test runner_settings"),
        (source("p:imports", built_for_tests=True), "test built_for_tests"),
        (data("p:opens", "document", in_test_folder=True), "test test_folder"),
        (source(in_another_suites_tests=True), "test another_suite"),
        (source(built_for_tests=True, moved_with_package=True), "code moved_with_package"),
        (source(built_for_tests=True, moved_with_package=True, test_part="spliced"), "both moved_with_package"),
        (source(in_test_folder=True, extended_for="p"), "both extended p"),
    ],
)
def test_some_files_are_settled_whoever_uses_them(facts, expected):
    assert placed(facts) == " ".join(settled(facts)).strip() == expected


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        (source("t:imports"), "code no_sign_of_tests"),
        (helper("t:imports u:imports"), "test helper t"),
        (helper("t!:imports"), "test helper t"),
        (helper(), "code no_sign_of_tests"),
        (helper("t:imports p:imports"), "code used_by_product p"),
        (helper("t:imports unknown:imports"), "code used_by_product unknown"),
        (helper("t:imports", published=True), "code published"),
        (helper("t:imports u:imports", own_tests=("t", "v")), "code has_own_tests t"),
        (helper("t:imports u:imports", "helper", own_tests=("t",)), "test helper u"),
        (helper("t:imports", "helper", own_tests=("t",)), "code no_sign_of_tests"),
        (source("t:imports u:imports", "helper", own_tests=("t",)), "code has_own_tests t"),
        (source("t:imports", "helper"), "test helper t"),
        (source("t:imports u!:imports", "helper"), "code no_sign_of_tests"),
        (source("", "helper"), "code no_sign_of_tests"),
        (source("", "test"), "test test_name"),
        (source("p:imports", "test"), "code used_by_product p"),
        (source("", "test", own_tests=("t",)), "code has_own_tests t"),
        (source(runner_role="plugin"), "test runner_settings"),
        (source("p:imports", runner_role="plugin"), "code used_by_product p"),
        (source(runner_role="plugin", own_tests=("t",)), "code has_own_tests t"),
        (file("other", "p:name", runner_role="script", named_like="program"), "test test_script"),
    ],
)
def test_source_is_the_product_unless_it_only_serves_the_tests(facts, expected):
    assert placed(facts) == expected


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        # Only tests were seen to open it.
        (data("t:opens u:opens"), "test opened_by_tests t"),
        (data("u:name t:opens", in_package=True), "test opened_by_tests t"),
        (file("other", "t:opens"), "test opened_by_tests t"),
        (data("t:opens t:pattern p:folder"), "test opened_by_tests t"),
        (data("t:opens t:name p:pattern"), "test opened_by_tests t"),
        (data("t:opens t:pattern p:pattern"), "code used_by_product p"),
        (data("t:opens t:path p:name", in_package=True), "code used_by_product p"),
        (data("t:opens t:name p:name"), "code used_by_product p"),
        (data("t:opens t:path p:name q:folder"), "code used_by_product p"),
        (data("t:opens t:path p:name"), "test opened_by_tests t"),
        (data("t:opens t:pattern p:name"), "test opened_by_tests t"),
        (data("t:opens t:folder p:name"), "test opened_by_tests t"),
        (data("t:opens t:path q:folder p:path"), "code used_by_product p"),
        (data("t:opens t:folder", "asset"), "code used_by_product"),
        (data("t:opens t:name", "asset"), "test opened_by_tests t"),
        (data("t:opens t:path", "document"), "code document"),
        (data("t:opens t:path", "program"), "code program"),
        (data("t:opens", published=True), "code published"),
        (data("t!:opens u!:name"), "code has_own_tests t"),
        (data("t!:opens u:opens"), "test opened_by_tests t"),
        (data("t!:opens", "expectation"), "test opened_by_tests t"),
        # The product was seen to open it.
        (data("p:opens"), "code used_by_product p"),
        (data("p:opens t:opens"), "code used_by_product p"),
        (data("p:opens u:folder t:path"), "test input_of_tests t"),
        (data("p:opens t:folder"), "test input_of_tests t"),
        (data("p:opens t:path", in_package=True), "code used_by_product p"),
        (data("p:opens p:folder t:path"), "code used_by_product p"),
        (data(":opens t:name", "asset"), "code used_by_product"),
        (data(":opens p:folder t:name", "expectation", in_package=True), "test input_of_tests t"),
        (data("p:opens p:pattern t:pattern", "expectation"), "code used_by_product p"),
        # No run can tell.
        (data(), "code no_sign_of_tests"),
        (data("p:folder"), "code used_by_product p"),
        (data("t:folder"), "test named_by_tests t"),
        (data("u:name t:path"), "test named_by_tests t"),
        (data("u:name t:imports"), "test named_by_tests t"),
        (data("t:path u:imports"), "test named_by_tests t"),
        (data("t:imports u:path"), "test named_by_tests t"),
        (data("t:path p:name"), "code used_by_product p"),
        (data("t:path p:name", "expectation"), "test named_by_tests t"),
        (data("p#:name"), "test named_by_tests p"),
        (data("p#:name p:name"), "code used_by_product p"),
        (data("t:path p:folder"), "code used_by_product p"),
        (data("t:path p:folder", "expectation"), "test named_by_tests t"),
        (data("t:folder p:folder", "expectation"), "code used_by_product p"),
        (data("t:path", "asset"), "code used_by_product"),
        (file("other", "t:path"), "code no_sign_of_tests"),
        # Its name means nothing else.
        (data("", "test data"), "test test_data"),
        (data("p:opens p:name", "test data"), "test test_data"),
        (data("p:path", "test data"), "code used_by_product p"),
        (data("p:imports", "test data"), "code used_by_product p"),
    ],
)
def test_data_goes_with_whoever_reads_it(facts, expected):
    assert placed(facts) == expected


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        (source("p:imports", shadows="t"), "test replaces t"),
        (source(shadows="p"), "code no_sign_of_tests"),
        (source("u:imports", renamed_from="t", own_tests=("u",)), "test replaces t"),
        (source("p:imports", renamed_from="t"), "code used_by_product p"),
        (data("p:opens", renamed_from="t"), "code used_by_product p"),
        (helper("t:imports", renamed_from="p"), "code replaces p"),
        (data("t:opens", renamed_from="p"), "test opened_by_tests t"),
        (source("", "test", renamed_from="p"), "test test_name"),
    ],
)
def test_a_new_file_keeps_the_side_of_the_one_that_it_replaces(facts, expected):
    assert placed(facts) == expected


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        (data("", "document", test_part="spliced"), "both test_part"),
        (source(test_part="unsplit"), "unsplit test_part"),
        (source(test_part="whole"), "test test_part"),
        (helper("t:imports", test_part="spliced"), "test helper t"),
    ],
)
def test_code_whose_test_part_changed_is_on_both_sides(facts, expected):
    assert placed(facts) == expected


@pytest.mark.parametrize(
    ("user", "expected"), [("t", "test opened_by_tests b"), ("p", "code used_by_product b")], ids=["tests", "product"]
)
def test_helpers_that_use_each_other_go_with_their_outermost_user(user, expected):
    assert placed(data("b:opens"), a=helper(f"{user}:imports b:imports"), b=helper("a:imports")) == expected


def test_every_file_is_placed():
    assert {path: placement.side for path, placement in split(OTHERS).items()} == {
        **dict.fromkeys("tu", "test"),
        **dict.fromkeys("pq", "code"),
    }


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        (source(), False),
        (data("", "document"), False),
        (data(), True),
        (helper(), True),
        (source("", "helper"), True),
        (source(runner_role="plugin"), True),
        (source(renamed_from="t"), True),
    ],
)
def test_users_are_looked_for_only_where_they_matter(facts, expected):
    assert depends_on_uses(facts) is expected


@pytest.mark.parametrize(
    ("placement", "was_loaded", "is_their_test", "named_like_our_tests", "is_left_out"),
    [
        ("code document", True, True, True, False),
        ("code contract", False, False, False, True),
        ("code document", None, False, True, False),
        ("code document", None, True, False, True),
        ("test contract", False, True, True, False),
        ("test test_name", False, False, True, True),
        ("test test_name", None, True, True, False),
        ("test test_data", False, True, False, False),
    ],
)
def test_another_suites_file_is_left_out_unless_this_one_may_use_it(
    placement, was_loaded, is_their_test, named_like_our_tests, is_left_out
):
    outside = OutsideFile(was_loaded=was_loaded, is_their_test=is_their_test, named_like_our_tests=named_like_our_tests)
    assert belongs_to_another_suite(Placement(*placement.split()), outside) is is_left_out


def test_a_reason_is_shown_where_one_was_recorded():
    reasons = {"a.csv": SideReason("opened_by_tests", "t.py")}
    assert [with_reason(path, reasons) for path in ("a.csv", "b.csv")] == ["a.csv (opened by t.py)", "b.csv"]
