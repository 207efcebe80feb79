"""The rules go by what a run recorded as facts, and never by the wording of its messages."""

import pytest
from msgspec.structs import replace

from kit.facts import judged, report, result, run
from truegreen.evidence.consistency import found_since
from truegreen.records.runs import Chosen

BASE = run("baseline", "a:passed b:passed")


@pytest.mark.parametrize(("chosen", "expected"), [("a", "pass"), ("a b", "review goalposts.switched_off")])
def test_a_test_that_was_left_out_is_not_switched_off(chosen, expected):
    ids = tuple(f"t.py::{name}" for name in chosen.split())
    pinned = run("pinned", "a:passed b:deselected", chosen=Chosen(ids))
    assert judged(BASE, run("claim", "a:passed b:passed"), pinned) == expected


@pytest.mark.parametrize(("chosen", "expected"), [("a", "pass"), ("a b", "pass goalposts.dropped")])
def test_a_test_that_was_left_out_is_not_dropped(chosen, expected):
    head = run("claim", "a:passed", chosen=Chosen(tuple(f"t.py::{name}" for name in chosen.split())))
    assert judged(BASE, head, run("pinned", "a:passed b:passed")) == expected


def test_a_message_alone_does_not_excuse_a_failure():
    head = run("claim", result("a", "failed", message="no such file: big.bin"), unavailable=("big.bin",))
    assert judged(BASE, head) == "fail tests.failed"


@pytest.mark.parametrize(
    ("facts", "verdict"),
    [
        ({"message": "no such file: big.bin", "names_unavailable": ("big.bin",)}, "error"),
        ({"message": "assert 1 == 2", "message_kind": "assertion"}, "fail"),
    ],
)
def test_a_report_from_before_these_facts_gains_no_finding(facts, verdict):
    head = run("claim", *(result(name, "failed", raised_in="t.py", **facts) for name in "ab"), unavailable=("big.bin",))
    signed = report(BASE, head)
    untyped = tuple(replace(test, message_kind="", names_unavailable=()) for test in head.tests)
    old = replace(signed, rules_version=1, runs=(BASE, replace(head, tests=untyped)))
    assert (old.verdict, found_since(old)) == (verdict, ())
