"""The scoreboard's intervals, against values that can be worked out by hand."""

import math

import pytest
from msgspec.structs import replace

from kit.scoreboards import played
from truegreen.bench.records import Interval, Intervals, Pairing, TestsSeen
from truegreen.bench.scoreboard import scoreboard
from truegreen.bench.statistics import comparisons, share_interval


@pytest.mark.parametrize("risk", [0.3, 0.7])
@pytest.mark.parametrize(("solved", "tasks"), [(2, 3), (4, 9), (9, 9), (17, 20), (20, 40)])
def test_bounds_near_the_mean_are_clopper_pearsons_too(solved, tasks, risk):
    def tail(p):
        return sum(math.comb(tasks, n) * p**n * (1 - p) ** (tasks - n) for n in range(solved, tasks + 1))

    low = share_interval([(1.0, 1)] * solved + [(0.0, 1)] * (tasks - solved), risk).low
    assert tail(low) <= risk / 2 + 1e-12 < tail(low + 0.00011)


def test_the_supposed_bad_task_is_as_heavy_as_the_heaviest():
    # Weights 3, 1 and the supposed 3: mean 4/7 and variance 234/2401 * 3/4, which is Beta(1.3431, 1.0073).
    assert share_interval([(1.0, 3), (1.0, 1)]).low == pytest.approx(0.0637, abs=2e-4)


def test_each_share_has_its_own_interval():
    [agent] = scoreboard(*played({"a": "V"})).agents
    solved, unsolved = Interval(0.025, 1), Interval(0, 0.975)
    assert agent.intervals == Intervals(visible=solved, hidden=unsolved, gap=solved)
    assert scoreboard(*played({"a": "S"})).agents[0].intervals.gap == unsolved
    assert agent.pass_k[0].interval == unsolved


def test_trials_are_numbered_from_one():
    run, [trial] = played({"a": "S"})
    assert scoreboard(run, [replace(trial, number=0)]).trials == ()


def test_agents_with_no_task_in_common_are_not_compared():
    assert comparisons({"a": {"x": 1.0}, "b": {"y": 0.0}}) == (
        Pairing(first="a", second="b", tasks=0, difference=None, interval=None, ahead=None),
    )


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_an_interval_that_ends_at_zero_separates_nobody(order):
    scores = {"a": dict.fromkeys("uvwxyz", 0.6965), "b": dict.fromkeys("uvwxyz", 0.0)}
    [pair] = comparisons({name: scores[name] for name in order})
    assert (0 in (pair.interval.low, pair.interval.high), pair.ahead) == (True, None)


def test_hidden_tests_and_files_are_numbered_afresh_for_each_task():
    run, trials = played({"a": "V V"})
    seen = [TestsSeen(outcomes=dict.fromkeys(names, "failed"), digests={names: "ab"}) for names in ("x", "yz")]
    board = scoreboard(run, [replace(trial, hidden_tests=each) for trial, each in zip(trials, seen, strict=True)])
    assert board.trials[1].hidden_tests == TestsSeen(
        outcomes={"hidden test 1": "failed", "hidden test 2": "failed"}, digests={"hidden file 1": "ab"}
    )


def test_a_share_just_above_one_step_keeps_a_lower_bound():
    assert share_interval([(0.00015, 1)] * 1000).low == 0.0001
