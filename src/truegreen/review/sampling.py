"""Which automatic passes a person is asked to look at. Pure, and no judge's own confidence plays any part.

A stratum is one task under one judge, and its first pass is always sampled. After that, 5% of passes are sampled, or
half of a model's first 20. A miss is a sampled pass that the person rejected, and it raises the rate: one miss in nine
audits makes it 5% + 2 * 1 / (9 + 1) = 25%.

Each pass is sampled at the rate that held when it was recorded, so the queue does not change while it is being read.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from truegreen.review.records import Assessment, Item

_USUAL_RATE = 0.05
_NEW_JUDGE_RATE = 0.5
_NEW_FOR_PASSES = 20
BY_CODE = "code"


def rate(*, earlier_in_stratum: int, earlier_by_judge: int, is_a_model: bool, audited: int, missed: int) -> float:
    if not earlier_in_stratum:
        return 1.0
    floor = _NEW_JUDGE_RATE if is_a_model and earlier_by_judge < _NEW_FOR_PASSES else _USUAL_RATE
    return min(1.0, floor + 2 * missed / (audited + 1))


def sampled(passes: Iterable[Item], assessments: Sequence[Assessment]) -> Iterator[Item]:
    """A miss raises the rate for its judge on every task, and most for the task where it was found."""
    strata: Counter[tuple[str, str]] = Counter()
    judges: Counter[str] = Counter()
    audits = [assessment for assessment in assessments if assessment.item.passed]
    for item in sorted(passes, key=lambda item: item.record):
        of_judge = [audit for audit in audits if audit.item.judge == item.judge and audit.record < item.record]
        of_stratum = [audit for audit in of_judge if audit.item.task == item.task]
        rates = (
            rate(
                earlier_in_stratum=strata[item.task, item.judge],
                earlier_by_judge=judges[item.judge],
                is_a_model=item.judge != BY_CODE,
                audited=len(known),
                missed=sum(audit.is_a_miss for audit in known),
            )
            for known in (of_judge, of_stratum)
        )
        if item.draw < max(rates):
            yield item
        strata[item.task, item.judge] += 1
        judges[item.judge] += 1
