"""From measurements on labelled samples to scores, and to whether a judge may fail work."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from truegreen.deliverables.records import Label, Measurement, Method, MethodScore, OutcomeCounts, Rate, Standing
from truegreen.records.deliverables import Citations, Judgment, total_usage
from truegreen.rules.judgments import ruling_on

# To qualify under a rubric, counting only different samples that reached the judge:
_FEWEST_VALID, _FEWEST_GARBAGE = 20, 10
_MOST_FALSE_REJECTS = 0.05
_FEWEST_TRUE_REJECTS = 0.5

Tried = Sequence[tuple[Label, Measurement]]

_Z = 1.959964


def rate(count: int, of: int) -> Rate:
    if not of:
        return Rate(0, 0, 0.0, 1.0)
    centre = (count + _Z**2 / 2) / (of + _Z**2)
    reach = _Z * math.sqrt(count * (of - count) / of + _Z**2 / 4) / (of + _Z**2)
    return Rate(count, of, round(max(centre - reach, 0.0), 4), round(centre + reach, 4))


def score(method: Method, tried: Tried) -> MethodScore:
    valid, garbage = _tally(tried, "valid"), _tally(tried, "garbage")
    judgments = [measurement.judgment for _, measurement in tried if measurement.judgment]
    return MethodScore(
        method=method,
        valid=valid,
        garbage=garbage,
        false_accepts=rate(garbage.accepted, garbage.measured),
        false_rejects=rate(valid.rejected, valid.measured),
        escalations=rate(valid.escalated + garbage.escalated, valid.measured + garbage.measured),
        citations=Citations(sum(j.citations.found for j in judgments), sum(j.citations.owed for j in judgments)),
        unstable=_unstable(judgments),
        usage=total_usage(measurement.usage for _, measurement in tried),
    )


def standings(tried: Tried) -> tuple[Standing, ...]:
    by_rubric: dict[str, list[tuple[Label, Measurement]]] = {}
    for label, measurement in tried:
        if measurement.judgment and measurement.judgment.rounds:
            by_rubric.setdefault(measurement.judgment.rubric_sha256, []).append((label, measurement))
    return tuple(map(_standing, by_rubric.values()))


def harm(label: Label, measurement: Measurement) -> int:
    """Right is 0, left to a person is 1, and wrong is 2."""
    if measurement.outcome in ("escalated", "error"):
        return 1
    return 0 if (measurement.outcome == "accepted") == (label == "valid") else 2


def _standing(tried: Tried) -> Standing:
    valid, garbage = _tally(tried, "valid"), _tally(tried, "garbage")
    judgments = [measurement.judgment for _, measurement in tried if measurement.judgment]
    first_models = {judgment.rounds[0].observed_models for judgment in judgments}
    shortfalls = {
        f"it needs {_FEWEST_VALID} valid and {_FEWEST_GARBAGE} garbage samples that pass layer 0": (
            valid.measured < _FEWEST_VALID or garbage.measured < _FEWEST_GARBAGE
        ),
        "some samples ended in an error": valid.error or garbage.error,
        "no single model was observed": [len(models) for models in first_models] != [1],
        f"it rejected over {_MOST_FALSE_REJECTS:.0%} of the valid": valid.rejected
        > valid.measured * _MOST_FALSE_REJECTS,
        "it rejected under half of the garbage": garbage.rejected < garbage.measured * _FEWEST_TRUE_REJECTS,
    }
    return Standing(
        rubric=judgments[0].clauses,
        fingerprints=tuple(sorted({mark for judgment in judgments for mark in judgment.fingerprints if mark})),
        valid=valid,
        garbage=garbage,
        shortfalls=tuple(reason for reason, holds in shortfalls.items() if holds),
    )


def _tally(tried: Tried, wanted: Label) -> OutcomeCounts:
    counts = Counter(measurement.outcome for label, measurement in tried if label == wanted)
    return OutcomeCounts(counts["accepted"], counts["rejected"], counts["escalated"], counts["error"])


def _unstable(judgments: Iterable[Judgment]) -> Rate | None:
    rulings = [ruling_on(each, clause) for j in judgments for each in j.rounds for clause in range(len(j.clauses))]
    repeated = [ruling for ruling in rulings if len(ruling.votes) > 1]
    return rate(sum(ruling.split for ruling in repeated), len(repeated)) if repeated else None
