"""Measurements of a deliverable, set against its terms."""

import pytest

from kit.facts import contract
from kit.judgments import judgment, model, votes
from kit.likeness import Like
from truegreen.records.contract import Deliverable, Suite
from truegreen.records.deliverables import DeliverableFacts, Flaw, Round, Section
from truegreen.records.facts import Facts
from truegreen.records.findings import Excerpt, verdict_of
from truegreen.rules.acceptance import marked
from truegreen.rules.deliverables import on_one
from truegreen.rules.execution import NOTHING_MEASURED
from truegreen.rules.judge import judge

AT_3 = Excerpt("a.md", 3, "TODO")
RUBRIC = {"rubric": ("Is clear.",)}


def measured(path="a.md", state="text", **fields):
    return DeliverableFacts(path=path, state=state, **fields)


def says(severity, rule, line=0, path="a.md", **messages):
    return Like(f"{severity} deliverable.{rule} {path}:{line}", files=(path,), **messages)


@pytest.mark.parametrize(
    ("terms", "found"),
    [
        ({}, {"changed": True}),
        ({}, {"changed": None}),
        ({"must_change": False}, {"changed": False}),
        ({"min_words": 5, "max_words": 5}, {"words": 5}),
        ({"sections": ("Method",)}, {"sections": {"Method": Section(1, True)}}),
        ({"required": ("10%",), "forbidden": ("TODO",)}, {"phrases": {"10%": 1}}),
    ],
)
def test_a_deliverable_that_meets_its_terms_is_no_finding(terms, found):
    assert on_one(Deliverable(path="a.md", **terms), measured(**found)) == []


SECTIONS = {"A": Section(9, False), "B": Section(1, True), "C": Section(4, False)}


@pytest.mark.parametrize(
    ("terms", "found", "expected"),
    [
        (
            {},
            {"state": "absent"},
            says("blocking", "missing", summary="… is missing", expected="a file at a.md", observed="there is none"),
        ),
        ({}, {"state": "not_a_file"}, says("blocking", "missing", observed="it is a link…")),
        ({}, {"changed": False}, says("blocking", "unchanged", summary="… not changed")),
        (
            {"min_words": 5},
            {"hollow": "empty"},
            says("blocking", "empty", summary="… is empty", observed="nothing to read"),
        ),
        ({}, {"hollow": "punctuation"}, says("blocking", "empty", summary="… punctuation")),
        ({}, {"hollow": "placeholder", "hollow_at": AT_3}, says("blocking", "placeholder", 3, observed='"TODO"')),
        ({}, {"hollow": "empty_run"}, says("blocking", "nothing_ran")),
        ({}, {"hollow": "quotes_empty_run"}, says("review", "nothing_ran")),
        (
            {"min_words": 2},
            {"words": 1},
            says("blocking", "length", summary="… short", expected="at least 2 words", observed="1 word"),
        ),
        (
            {"max_words": 0},
            {"words": 2},
            says("blocking", "length", summary="… long", expected="at most 0 words", observed="2 words"),
        ),
        (
            {"sections": ("A", "B")},
            {"sections": {"B": Section(1, True)}},
            says("blocking", "section", summary="… lacks a section", expected="sections: A, B", observed="no A"),
        ),
        (
            {"sections": ("A", "B", "C")},
            {"sections": SECTIONS},
            says("blocking", "section", 4, summary="… empty section", observed="… under A, C"),
        ),
        (
            {"required": ("x", "y")},
            {"phrases": {"x": 1}},
            says("blocking", "required", summary="… required text", expected="'y'"),
        ),
        (
            {"forbidden": ("x", "y", "z")},
            {"forbidden": {"x": 7, "z": 2}},
            says(
                "blocking",
                "forbidden",
                2,
                summary="… forbidden text",
                expected="none of 'x', 'y', 'z'",
                observed="'x' at line 7, 'z' at line 2",
            ),
        ),
        (
            {},
            {"format": "json", "parse_flaw": Flaw("no comma", 6)},
            says("blocking", "format", 6, summary="… not parse", expected="valid JSON", observed="no comma"),
        ),
        ({}, {"format": "csv", "parse_flaw": Flaw("uneven", certain=False)}, says("review", "format")),
        (
            {"schema": "s.json"},
            {"schema_flaws": (Flaw("no id"), Flaw("no name"))},
            says("blocking", "schema", summary="… its schema", expected="… s.json", observed="no id\nno name"),
        ),
    ],
)
def test_each_term_that_is_not_met_is_one_finding(terms, found, expected):
    assert on_one(Deliverable(path="a.md", **terms), measured(**found)) == [expected]


def test_a_doubtful_log_is_still_held_to_the_other_terms():
    found = on_one(Deliverable(path="a.md", min_words=5), measured(hollow="quotes_empty_run"))
    assert [finding.severity for finding in found] == ["review", "blocking"]


def test_up_to_twenty_sections_or_phrases_are_named():
    names = tuple(f"n{number}" for number in range(21))
    terms = Deliverable(path="a.md", sections=names, required=names, forbidden=names)
    absent, required, forbidden = on_one(terms, measured(forbidden=dict.fromkeys(names, 1)))
    [bare] = on_one(Deliverable(path="a.md"), measured(sections=dict.fromkeys(names, Section(1, False))))
    lists = absent.expected, absent.observed, required.expected, forbidden.expected, forbidden.observed, bare.observed
    assert all(listed.endswith(" and 1 more") for listed in lists)


@pytest.mark.parametrize("suffix", ["md", "txt", "rst", "log", "html", "tex", "adoc", "json"])
def test_a_file_that_is_named_as_text_must_be_text(suffix):
    path, format_ = f"a.{suffix}", "json" if suffix == "json" else "text"
    terms = Deliverable(path=path, min_words=5, **RUBRIC)
    assert on_one(terms, measured(path, "binary", format=format_)) == [
        says("blocking", "not_text", path=path, summary="… not text", expected="text", observed="binary data")
    ]
    assert on_one(Deliverable(path=path), measured(path, "undecodable", format=format_)) == [
        says("error", "unreadable", path=path, summary="… read as text")
    ]


@pytest.mark.parametrize(
    "terms",
    [{}, {"min_words": 1}, {"max_words": 0}, {"sections": ("A",)}, {"required": ("x",)}, {"forbidden": ("x",)}, RUBRIC],
)
def test_a_picture_will_do_unless_something_is_demanded_of_its_words(terms):
    found = on_one(Deliverable(path="a.png", **terms), measured("a.png", "binary"))
    assert found == [says("error", "unreadable", path="a.png")] * bool(terms)


def test_a_rubric_is_applied_only_to_what_code_did_not_reject():
    terms = Deliverable(path="a.md", judge_can_fail=True, **RUBRIC)
    unjudged = Like("review judge.none a.md", expected="Is clear.", next_step="…", files=("a.md",))
    assert on_one(terms, measured(hollow="quotes_empty_run")) == [says("review", "nothing_ran"), unjudged]
    assert on_one(terms, measured(hollow="empty")) == [says("blocking", "empty")]


@pytest.mark.parametrize(
    ("can_fail", "calibration", "verdict", "notes"),
    [(True, 0, "fail", 0), (True, None, "review", 1), (False, 7, "review", 0), (False, None, "review", 0)],
)
def test_a_judge_fails_work_only_if_it_is_allowed_to_and_calibrated(can_fail, calibration, verdict, notes):
    terms = Deliverable(path="a.md", judge_can_fail=can_fail, **RUBRIC)
    found = on_one(terms, measured(judgment=judgment("violated"), calibration=calibration))
    assert verdict_of(found) == verdict
    assert (
        found[1:]
        == [says("advisory", "uncalibrated", summary="… may not fail it yet", expected="… `truegreen calibrate`")]
        * notes
    )


def test_a_clause_that_another_model_met_needs_review():
    heard = Round(judge="j", provenance=model("o3", requested="gpt-5"), answers=votes("met"))
    [finding] = on_one(Deliverable(path="a.md", **RUBRIC), measured(judgment=judgment(heard)))
    assert finding.rule == "judge.other_model"


def test_each_entry_is_held_to_its_own_terms_and_one_that_was_not_measured_is_no_pass():
    terms = contract(deliverables=(Deliverable(path="a.md"), Deliverable(path="b.md", min_words=5)))
    assert judge(Facts(contract=terms, deliverables=(measured(), measured("b.md", entry=1)))) == (
        says("blocking", "length", path="b.md"),
    )
    assert judge(Facts(contract=terms, deliverables=(measured(),))) == (
        says("error", "unmeasured", path="b.md", summary="… not measured", observed="none"),
    )
    assert judge(Facts(contract=terms, obstacles=(NOTHING_MEASURED,))) == marked([NOTHING_MEASURED], ())


@pytest.mark.parametrize(
    ("tests", "verdict"),
    [({}, "pass"), ({"tests": Suite(min_executed=1)}, "error"), ({"suites": {"web": Suite()}}, "error")],
)
def test_deliverables_are_all_there_is_to_check_unless_the_contract_speaks_of_tests(tests, verdict):
    terms = contract(deliverables=(Deliverable(path="a.md"),), **tests)
    assert verdict_of(judge(Facts(contract=terms, deliverables=(measured(),)))) == verdict


@pytest.mark.parametrize("facts", [Facts(contract=contract()), Facts(deliverables=(measured(),))])
def test_a_contract_or_a_measurement_alone_is_no_pass(facts):
    assert judge(facts) == marked([NOTHING_MEASURED], ())
