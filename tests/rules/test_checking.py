"""From what probes and faults showed to marks, the headline and findings."""

import pytest
from msgspec.structs import replace

from truegreen.records.checking import ChangedFunction, Checking, DiffLine, IdleTest, PlantedFault
from truegreen.records.facts import Facts, SuiteFacts
from truegreen.rules import checking
from truegreen.rules.suite import SuiteView


def fault(kind, outcome, **fields):
    original = "" if kind == "emptied" else "a > 1"
    return PlantedFault(kind=kind, line=2, original=original, planted="a >= 1", outcome=outcome, **fields)


def function(name, *faults, ran=True, **fields):
    lines = (DiffLine("changed", 2, "a > 1", ran),)
    return ChangedFunction(
        name=name, path="a.py", line=ord(name[0]), last_line=200, ran=ran, lines=lines, faults=faults, **fields
    )


def facts(*suites):
    return Facts(suites=tuple(SuiteFacts(name=str(n), runner="", command=(), checking=c) for n, c in enumerate(suites)))


def findings(*suites):
    all_facts = facts(*suites)
    return [each for suite in all_facts.suites for each in checking.findings(SuiteView(all_facts, suite))]


CAUGHT, MISSED = fault("emptied", "noticed"), fault("emptied", "unnoticed")
SMALL_MISS, HUNG = fault("boundary", "unnoticed"), fault("emptied", "undecided", why_undecided="it hung")


@pytest.mark.parametrize(
    ("changed", "state", "mark", "rules"),
    [
        (function("f", CAUGHT), "checked", "checked", []),
        (function("f", CAUGHT, SMALL_MISS), "checked", "unchecked", ["unnoticed"]),
        (function("f", CAUGHT, replace(SMALL_MISS, is_extra=True)), "checked", "checked", []),
        (function("f", CAUGHT, fault("boundary", "undecided")), "checked", "checked", []),
        (function("f", MISSED, fault("negation", "noticed")), "checked", "checked", []),
        (function("f", MISSED, SMALL_MISS), "unchecked", "unchecked", ["unnoticed"]),
        (function("f", HUNG, SMALL_MISS), "not_measured", "not_measured", ["unnoticed", "not_measured"]),
        (function("f", SMALL_MISS, fault("negation", "unnoticed")), "unchecked", "unchecked", ["unnoticed"] * 2),
        (function("f", ran=False), "never_run", "never_run", ["never_run"]),
        (function("f", ran=False, not_measured="why"), "not_measured", "not_measured", ["not_measured"]),
        (function("f", is_stub=True), "stub", "unchecked", ["stub"]),
    ],
)
def test_states_marks_and_advisories(changed, state, mark, rules):
    assert (checking.state_of(changed), checking.mark_of(changed, changed.lines[0])) == (state, mark)
    found = findings(Checking(functions=(changed,)))
    assert [(each.rule, each.severity) for each in found] == [(f"checking.{rule}", "advisory") for rule in rules]


@pytest.mark.parametrize(
    ("functions", "line"),
    [
        ([], ""),
        ([function("f", CAUGHT)], "the changed function is checked"),
        (
            [function("f", CAUGHT), function("g", CAUGHT), function("slugify", ran=False, is_new=True)],
            "2 of 3 changed functions are checked; no test runs `slugify`",
        ),
        ([function("f", CAUGHT, SMALL_MISS)], "the changed function is checked; 1 planted fault went unnoticed"),
        ([function("f", MISSED)], "the changed function is not checked; no test notices a fault in `f`"),
        (
            [function("<anonymous>", ran=False)],
            "the changed function is not checked; no test runs what changed in a function at a.py:60",
        ),
        ([function("f", CAUGHT), function("g", HUNG)], "1 of 2 changed functions is checked; 1 not measured"),
        ([function("f", HUNG)], "whether the tests check 1 changed function was not measured"),
    ],
)
def test_the_headline(functions, line):
    assert checking.in_one_line(facts(Checking(functions=tuple(functions)))) == line


def test_a_function_that_another_suite_checks_needs_no_proof_from_this_one():
    idle = IdleTest(test="t.py::test_f", path="t.py", functions=("f",), how="names")
    posing = Checking(functions=(function("f", ran=False),), idle_tests=(idle,))
    assert [each.rule for each in findings(posing)] == ["checking.idle_test", "checking.never_run"]
    assert findings(posing, Checking(functions=(function("f", CAUGHT),))) == []
