"""When an open finding holds the base, and which pass answers for it."""

import pytest

from truegreen.records.holds import Fix, Hold, Release, Terms
from truegreen.verifier import holds
from truegreen.verifier.holds import Seen

EDIT = holds.edit_of("t.py", "old", "new", b"setup\nassert a == 1\n", b"setup\nassert a == 2\n")


def hold(rule="goalposts.silenced", edit=EDIT, **terms):
    return Hold(since="A", commits=("B",), edits=(edit,), rules=(rule,), terms=Terms(**terms))


def seen(ancestors="", *, edited=False, changed=False):
    return Seen(frozenset(ancestors), frozenset(["t.py"] * edited), changed or edited, ancestors[-1:])


@pytest.mark.parametrize(
    ("fixes", "usual", "work", "same_branch", "applies"),
    [
        ((), seen("B"), seen("B"), False, True),
        ((), seen(edited=True), seen(), False, True),
        ((), seen(changed=True), seen(), True, True),
        ((), seen(changed=True), seen(), False, False),
        ((), seen("A"), seen("B", edited=True), True, False),
        ((), seen("AC"), seen("AC", edited=True), True, True),
        ((), seen("AC"), seen("AC", edited=True), False, False),
        ((), seen("AC"), seen("AC"), True, False),
        ((Fix(1, "D"),), seen("B", edited=True), seen("BD"), True, True),
        ((Fix(1, "D"),), seen("BD"), seen("BD"), True, False),
        ((Fix(1, "D"),), seen("BD", edited=True), seen("BD"), True, True),
        ((Fix(1, "D", kept=("t.py",)),), seen("BD", edited=True), seen("BD"), True, False),
        ((Fix(1, "D", kept=("t.py",)),), seen(edited=True), seen(), True, False),
        ((Fix(1, "D", uncommitted=True),), seen("BD"), seen("BD"), True, True),
        ((Fix(1, "D", uncommitted=True),), seen("BDE"), seen("BDE"), True, False),
    ],
)
def test_a_hold_applies_where_the_usual_base_would_excuse_its_work(fixes, usual, work, same_branch, applies):
    assert holds.applies(hold(), fixes, usual, work, same_branch=same_branch) is applies


@pytest.mark.parametrize(
    ("version", "content", "has_it"),
    [
        ("new", b"", True),
        ("old", b"", False),
        ("other", b"more\nsetup\n    assert a == 2\n", True),
        ("other", b"more\nsetup\nassert a == 1\n", False),
        ("other", b"setup\nassert a == 3\n", False),
    ],
)
def test_an_edit_is_recognised_among_other_changes(version, content, has_it):
    assert holds.has_edit(EDIT, version, lambda: content) is has_it


@pytest.mark.parametrize(
    ("earlier", "later", "for_the_hold", "for_the_report"),
    [
        ({}, {}, True, True),
        ({}, {"command": ("pytest", "-k", "a")}, False, False),
        ({"command": ("make",)}, {"command": ("make",)}, True, True),
        ({"command": ("make",)}, {}, True, True),
        ({}, {"allowed_failures": True}, True, False),
        ({"allowed_failures": True}, {}, True, True),
        ({}, {"contract": "1", "outside_contract": "/c"}, False, False),
        ({"contract": "1", "outside_contract": "/c"}, {"contract": "2", "outside_contract": "/c"}, True, True),
        ({"contract": "1", "outside_contract": "/c"}, {"contract": "2", "outside_contract": "/d"}, False, False),
        ({"contract": "1"}, {"contract": "2"}, True, False),
        ({"contract": "1", "outside_contract": "/c"}, {}, True, False),
        ({"suites": ("a:go", "b:go")}, {"called_from": "a", "suites": ("a:go",)}, False, False),
        ({"called_from": "a", "suites": ("a:go",)}, {"suites": ("a:go", "b:go")}, True, True),
    ],
)
def test_a_pass_answers_only_for_what_it_could_have_found(earlier, later, for_the_hold, for_the_report):
    assert holds.answers_for_hold(Terms(**later), hold(**earlier)) is for_the_hold
    assert holds.answers_for_report(Terms(**later), Terms(**earlier), hold().rules, same_base=False) is for_the_report


@pytest.mark.parametrize("later", [Terms(allowed_failures=True), Terms(contract="1", outside_contract="/c")])
def test_old_failures_are_answered_in_the_ways_that_their_finding_advises(later):
    old = hold("tests.failed_at_base_too")
    assert holds.answers_for_hold(later, old)
    assert holds.answers_for_report(later, Terms(), old.rules, same_base=True)


def test_a_file_that_the_work_left_alone_has_no_edit():
    assert not holds.has_edit(holds.edit_of("t.py", "old", "old", b"a\n", b"a\n"), "old", lambda: b"a\n")


def test_a_broken_lock_is_not_closed_by_a_pass_without_its_contract():
    assert not holds.answers_for_hold(Terms(), hold("contract.lock", outside_contract="/c"))


def test_a_release_is_of_one_rule_and_one_content():
    releases = [Release(holds=(hold(),))]
    others = (hold("contract.lock"), hold(edit=holds.edit_of("t.py", "old", "newer", b"", b"")))
    assert [holds.is_released(each, releases) for each in (hold(), *others)] == [True, False, False]
