import math
import runpy
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from truegreen.bench.records import Interval
from truegreen.bench.statistics import comparisons, difference_interval, pass_k, share_interval

SIMULATION = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/intervals.py"))
TALLIES = st.lists(st.integers(1, 9).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n))), min_size=1)


def at_least(solved, tasks, p):
    return sum(math.comb(tasks, n) * p**n * (1 - p) ** (tasks - n) for n in range(solved, tasks + 1))


@pytest.mark.parametrize("trials", [1, 5])
@pytest.mark.parametrize(("solved", "tasks"), [(1, 1), (1, 2), (3, 10), (10, 10), (1, 500), (250, 500), (499, 500)])
def test_all_or_nothing_tasks_give_clopper_pearson_however_many_trials(solved, tasks, trials):
    low = share_interval([(1.0, trials)] * solved + [(0.0, trials)] * (tasks - solved)).low
    assert at_least(solved, tasks, low) <= 0.025 + 1e-12 < at_least(solved, tasks, low + 0.00011)


@pytest.mark.parametrize(
    ("shares", "expected"),
    [
        ([(0.0, 1)], Interval(0, 0.975)),
        ([(1.0, 100)], Interval(0.025, 1)),
        ([(0.0, 5)] * 10, Interval(0, 0.3085)),
        ([(1.0, 5)] * 10, Interval(0.6915, 1)),
    ],
)
def test_a_uniform_sample_still_leaves_doubt(shares, expected):
    found = share_interval(shares)
    assert (found.low, found.high) == pytest.approx((expected.low, expected.high), abs=1.1e-4)


def test_tasks_that_resemble_each_other_narrow_the_interval():
    alike, apart = share_interval([(0.5, 4)] * 20), share_interval([(0.0, 4), (1.0, 4)] * 10)
    assert apart.low < alike.low < 0.45 < 0.55 < alike.high < apart.high


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(TALLIES)
def test_an_interval_holds_its_estimate_and_has_width(tallies):
    found = share_interval([(solved / trials, trials) for solved, trials in tallies])
    solved, trials = map(sum, zip(*tallies, strict=True))
    assert 0 <= found.low <= solved / trials <= found.high <= 1
    assert found.low < found.high


def test_ties_on_very_many_tasks_leave_a_narrow_doubt():
    assert difference_interval([0.0] * 50_000, 0.001) == Interval(-0.0002, 0.0002)


@pytest.mark.parametrize("k", range(1, 6))
def test_pass_k_is_unbiased(k):
    expected = sum(math.comb(5, n) * 0.7**n * 0.3 ** (5 - n) * pass_k(n, 5, k) for n in range(6))
    assert expected == pytest.approx(0.7**k)


def by_task(*scores):
    return dict(enumerate(scores))


@pytest.mark.parametrize(("agents", "tasks", "ahead"), [(2, 5, None), (2, 6, "b"), (4, 7, None), (4, 8, "b")])
def test_more_pairs_need_more_tasks_as_in_the_sign_test(agents, tasks, ahead):
    scores = {name: by_task(*[float(name == "b")] * tasks) for name in "abcd"[:agents]}
    first = comparisons(scores)[0]
    assert (first.first, first.second, first.difference, first.ahead) == ("a", "b", -1, ahead)


def test_pairing_sees_a_lead_that_two_overlapping_intervals_do_not():
    a, b = by_task(*[1.0] * 55, *[0.0] * 45), by_task(*[1.0] * 45, *[0.0] * 55)
    assert share_interval([(x, 1) for x in a.values()]).low < share_interval([(x, 1) for x in b.values()]).high
    assert comparisons({"a": a, "b": b})[0].ahead == "a"


def test_in_simulation_intervals_cover_where_the_usual_ones_do_not():
    found = SIMULATION["coverage"](SIMULATION["POPULATIONS"]["a few impossible"], 12, 5, 0.3, 300)
    assert min(found["ours"][0], found["pass^3"][0]) >= 0.95
    assert max(found["Wilson"][0], found["clustered"][0]) < 0.9


def test_in_simulation_equals_are_rarely_separated_and_a_real_lead_is_found():
    assert max(SIMULATION["false_separation"](*each, 2, 30, 200) for each in SIMULATION["EQUALS"]) <= 0.05
    assert SIMULATION["lead_found"](0.4, 30, 100) > 0.9
