"""Which automatic passes reach a person."""

import pytest
from msgspec.structs import replace

from truegreen.review.records import Assessment, Item
from truegreen.review.sampling import rate, sampled
from truegreen.rules.execution import NOTHING_MEASURED


def passes(count, start=100, task="brief", judge="old-model"):
    """Their draws are spread evenly over every twenty."""
    numbers = range(start, start + count)
    return [
        Item(record=n, created="", draw=(n * 7 % 20 + 0.5) / 20, name=str(n), task=task, judge=judge) for n in numbers
    ]


def audits(*labels):
    return [Assessment(item=item, label=label, record=500) for item, label in zip(passes(20), labels, strict=False)]


def later(items, assessments=()):
    return sum(item.record >= 1000 for item in sampled([*passes(20), *items], assessments))


def test_the_rate_is_never_zero_and_rises_with_misses():
    rates = [
        later(passes(100, 1000), audits(*["garbage"] * missed, *["valid"] * (19 - missed))) for missed in (0, 1, 4)
    ]
    assert rates == [5, 15, 45]


def test_a_new_model_is_sampled_more_and_another_judges_misses_do_not_count():
    assert (later(passes(20, 1000)), later(passes(20, 1000, judge="new-model"))) == (1, 10)
    assert later(passes(20, 1000, judge="code"), audits("garbage")) == 1


def test_every_task_is_sampled_at_least_once():
    assert later([item for n in range(5) for item in passes(1, 1001 + n, task=f"rare {n}")]) == 5


@pytest.mark.parametrize(
    ("in_stratum", "by_judge", "audited", "missed", "expected"),
    [(0, 99, 0, 0, 1), (1, 19, 0, 0, 0.5), (1, 20, 0, 0, 0.05), (1, 20, 7, 1, 0.3), (1, 20, 1, 1, 1)],
)
def test_the_rate_follows_the_manuals_table(in_stratum, by_judge, audited, missed, expected):
    earlier = {"earlier_in_stratum": in_stratum, "earlier_by_judge": by_judge}
    assert rate(**earlier, is_a_model=True, audited=audited, missed=missed) == pytest.approx(expected)


def test_a_miss_counts_most_for_the_task_where_it_was_found():
    elsewhere = [Assessment(item=item, label="valid", record=500) for item in passes(16, 200, task="other")]
    known, others = [*audits("garbage", "valid", "valid"), *elsewhere], passes(1, 300, task="other")
    assert later(passes(100, 1000), known) == 55  # 5% + 2 * 1 / 4
    assert later(others + passes(100, 1000, task="other"), known) == 15  # 5% + 2 * 1 / 20


def test_a_later_decision_does_not_change_the_queue_behind_it():
    assert later(passes(100, 1000), [replace(audit, record=2000) for audit in audits("garbage")]) == 5


def test_decisions_on_work_that_had_not_passed_do_not_dilute_a_miss():
    flagged = [
        replace(audit, item=replace(audit.item, findings=(NOTHING_MEASURED,))) for audit in audits(*["valid"] * 9)
    ]
    assert later(passes(100, 1000), audits("garbage") + flagged) == 100


def test_a_draw_of_exactly_the_rate_is_not_sampled():
    assert later([replace(item, draw=0.05) for item in passes(1, 1000)]) == 0
