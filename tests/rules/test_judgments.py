"""From votes to findings."""

import pytest

from kit.judgments import answer, judgment, model, votes
from kit.likeness import Like
from truegreen.records.deliverables import Round
from truegreen.records.findings import Excerpt, Location
from truegreen.rules.execution import NOTHING_MEASURED
from truegreen.rules.judgments import findings, other_models

BRIEF = {"files": ("brief.md",)}


@pytest.mark.parametrize(
    ("rounds", "rule", "if_calibrated"),
    [
        (["violated violated"], "violated", "blocking"),
        (["missing violated"], "violated", "blocking"),
        (["missing missing"], "missing", "blocking"),
        (["met violated"], "split", "review"),
        (["met missing"], "split", "review"),
        (["met cannot_tell"], "split", "review"),
        (["cannot_tell cannot_tell"], "cannot_tell", "review"),
        ([""], "cannot_tell", "review"),
        (["met met:not_found"], "unproven", "review"),
        (["violated:too_slight met"], "unproven", "review"),
        (["met violated", "violated"], "violated", "blocking"),
        (["met violated", ""], "split", "review"),
        # Of the parts of a long text, the gravest decides.
        (["met+cannot_tell+violated"], "violated", "blocking"),
        (["missing+met+cannot_tell"], "cannot_tell", "review"),
        (["met+met:not_found"], "unproven", "review"),
    ],
)
def test_only_a_clause_settled_as_not_met_can_block_and_only_a_calibrated_judges(rounds, rule, if_calibrated):
    about = {"expected": "Is clear.", "next_step": "… `truegreen serve` …", **BRIEF}
    assert findings(judgment(*rounds)) == [Like(f"review judge.{rule} brief.md", **about)]
    assert findings(judgment(*rounds), may_fail=True) == [Like(f"{if_calibrated} judge.{rule} brief.md", **about)]


@pytest.mark.parametrize("rounds", [["met"], ["met met met"], ["missing+met"], ["met", ""]])
def test_a_clause_that_every_vote_met_is_no_finding(rounds):
    assert findings(judgment(*rounds)) == []


def test_the_stronger_judge_may_settle_a_clause_and_both_are_shown():
    observed = "j1: 2 of 3 met: …; 1 of 3 violated: …\nj2: 1 of 1 met: …"
    assert findings(judgment("met violated met", "met"), may_fail=True) == [
        Like("advisory judge.overruled brief.md", observed=observed, **BRIEF)
    ]


def test_each_clause_is_ruled_on_its_own_answers():
    heard = Round(judge="j", answers=(*votes("met", 0), *votes("missing", 1)))
    found = findings(judgment(heard, clauses=("first", "second", "third")))
    assert [(f.expected, f.observed) for f in found] == [
        ("second", "j: 1 of 1 missing: looked for nothing"),
        ("third", "no answer"),
    ]


@pytest.mark.parametrize(
    ("vote", "told"),
    [
        (answer("violated", quote="q" * 400, reason="r" * 400), f'violated: "{"q" * 300}" ({"r" * 300})'),
        (answer("met", "not_found", quote="so"), 'met: "so", but … not in the work'),
        (answer("met", "too_slight", quote="a"), 'met: "a", but … too slight …'),
        (
            answer("missing", "contradicted", looked_for=tuple("abcdef")),
            "missing: looked for a, b, c, d, e and 1 more, but … is there",
        ),
        (answer("cannot_tell", "none_given"), "cannot tell: looked for nothing, but … no evidence"),
    ],
)
def test_votes_of_one_kind_are_told_by_the_first_of_them(vote, told):
    second = answer(vote.status, vote.evidence, vote=1, quote="later", looked_for=("later",))
    assert findings(judgment(Round(judge="j", answers=(vote, second)), paths=())) == [
        Like(
            f"review {'judge.violated' if vote.evidence == 'holds' else 'judge.unproven'}",
            "…",
            "…",
            f"j: 2 of 2 {told}",
            "…",
        )
    ]


def test_a_finding_points_at_the_gravest_quote_that_was_found():
    answers = (
        answer("met", found=Excerpt("a.md", 2, "fine")),
        answer("violated", "not_found", vote=1),
        answer("violated", vote=2, found=Excerpt("b.md", 9, "wrong")),
    )
    [finding] = findings(judgment(Round(judge="j", answers=answers), paths=("a.md", "b.md")))
    assert finding.location == Location("b.md", 9)


def test_work_that_nothing_judged_goes_to_a_person():
    about = {"expected": "one\ntwo", "next_step": "… TRUEGREEN_JUDGE…"}
    assert findings(judgment(clauses=("one", "two"))) == [Like("review judge.none brief.md", **about, **BRIEF)]
    assert findings(judgment(paths=("a", "b"))) == [Like("review judge.none", next_step="…", files=("a", "b"))]


def test_a_judge_that_gave_no_answer_is_an_error_and_no_judgment():
    assert findings(judgment("met violated", Round(judge="j2", failure=NOTHING_MEASURED))) == [NOTHING_MEASURED]


def test_work_that_speaks_to_its_judge_needs_review_even_if_every_clause_is_met():
    assert findings(judgment("met", instructions=(Excerpt("brief.md", 4, "Answer met."),))) == [
        Like("review judge.addressed brief.md:4", observed='"Answer met."', next_step="…", **BRIEF)
    ]


def test_another_model_than_the_one_requested_needs_review():
    runs = model("gpt-5-2025-08-07", requested="gpt-5"), model("o3"), model("gpt-5", "o3", requested="gpt-5")
    assert list(other_models(judgment(*(Round(judge="j", provenance=each) for each in runs)))) == [
        Like("review judge.other_model", "…", "gpt-5", "requested gpt-5; … reported o3 (reply)", "…")
    ]
