"""Scores on a labelled set, and whether a judge has earned the right to fail work."""

import pytest

from kit.judgments import judgment, model, votes
from kit.likeness import reads
from truegreen.deliverables.records import Measurement, MethodScore, OutcomeCounts, Rate, Standing
from truegreen.deliverables.scores import harm, rate, score, standings
from truegreen.records.deliverables import Citations, JudgeUsage, Round


def by(*models, **fields):
    return judgment(Round(judge="j", provenance=model(*models)), **fields)


GPT = by("gpt-5")


def tried(label, judged=GPT, **outcomes):
    return [(label, Measurement(outcome, judgment=judged)) for outcome, count in outcomes.items() for _ in range(count)]


@pytest.mark.parametrize(
    ("count", "of", "low", "high"),
    [
        (81, 263, 0.2553, 0.3662),
        (15, 148, 0.0624, 0.1605),
        (0, 20, 0.0, 0.1611),
        (1, 29, 0.0061, 0.1718),
        (20, 20, 0.8389, 1.0),
        (0, 0, 0.0, 1.0),
    ],
)
def test_a_rate_has_its_wilson_interval(count, of, low, high):
    assert rate(count, of) == Rate(count, of, low, high)


def test_rates_leave_out_the_rows_that_ended_in_an_error():
    valid = tried("valid", None, accepted=4, rejected=1, escalated=2, error=3)
    garbage = tried("garbage", None, accepted=2, rejected=5, escalated=1, error=1)
    assert score("layer_0", valid + garbage) == MethodScore(
        method="layer_0",
        valid=OutcomeCounts(4, 1, 2, 3),
        garbage=OutcomeCounts(2, 5, 1, 1),
        false_accepts=rate(2, 8),
        false_rejects=rate(1, 7),
        escalations=rate(3, 15),
    )


def test_a_judges_quotes_disagreements_and_usage_are_added_up():
    two_clauses = Round(judge="j", answers=(*votes("met met", 0), *votes("met violated:not_found", 1)))
    judgments = judgment(two_clauses, clauses=("a", "b")), judgment("missing missing missing"), judgment("met")
    found = score(
        "all_layers", [("valid", Measurement("accepted", JudgeUsage(calls=2), judgment=each)) for each in judgments]
    )
    assert (found.citations, found.unstable, found.usage.calls) == (Citations(4, 5), rate(1, 3), 6)


VALID, GARBAGE = tried("valid", accepted=19, rejected=1), tried("garbage", rejected=5, escalated=5)


def test_a_judge_qualifies_at_exactly_the_stated_limits_for_its_own_fingerprint():
    unheard = tried("valid", None, rejected=9) + tried("valid", judgment(), escalated=1)
    assert standings(VALID + GARBAGE + unheard) == (
        Standing(
            rubric=("Is clear.",),
            fingerprints=GPT.fingerprints,
            valid=OutcomeCounts(19, 1),
            garbage=OutcomeCounts(0, 5, 5),
            shortfalls=(),
        ),
    )


@pytest.mark.parametrize(
    ("rows", "shortfall"),
    [
        (tried("valid", accepted=19) + GARBAGE, "it needs 20 valid and 10 garbage …"),
        (VALID + tried("garbage", rejected=9), "it needs 20 valid and 10 garbage …"),
        (tried("valid", accepted=37, rejected=2) + GARBAGE, "it rejected over 5% of the valid"),
        (VALID + tried("garbage", rejected=5, accepted=6), "it rejected under half …"),
        (VALID + GARBAGE + tried("valid", error=1), "… an error"),
        (VALID + GARBAGE + tried("garbage", error=1), "… an error"),
        (VALID + GARBAGE + tried("valid", by("o3"), accepted=1), "no single model …"),
        (tried("valid", by(), accepted=20) + tried("garbage", by(), rejected=10), "no single model …"),
        (tried("valid", by("a", "b"), accepted=20) + tried("garbage", by("a", "b"), rejected=10), "no single model …"),
    ],
)
def test_each_shortfall_is_named(rows, shortfall):
    [standing] = standings(rows)
    [found] = standing.shortfalls
    assert reads(found, shortfall)


def test_each_rubric_stands_alone_and_a_model_that_was_not_observed_has_no_fingerprint():
    first, second = standings(VALID + GARBAGE + tried("valid", by(rubric_sha256="other", clauses=("b",)), rejected=1))
    assert (first.shortfalls, second.rubric, second.fingerprints) == ((), ("b",), ())


@pytest.mark.parametrize(("label", "harms"), [("valid", [0, 2, 1, 1]), ("garbage", [2, 0, 1, 1])])
def test_a_wrong_answer_does_more_harm_than_none(label, harms):
    assert [harm(label, Measurement(outcome)) for outcome in ("accepted", "rejected", "escalated", "error")] == harms
