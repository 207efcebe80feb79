"""Intervals for an agent's scores, and which agents the data can tell apart.

The task is the unit, since trials of one task are not independent. Two agents are compared on the tasks that were
measured for both.

Each bound supposes one more task, which went as badly (or as well) as a task can, so no sample is too uniform to leave
doubt. It is a quantile of the beta distribution that has the mean and variance of the Bayesian bootstrap of those
tasks: the bound of https://arxiv.org/abs/1905.06208, matched by moments. Where each task is always or never solved,
that is Clopper-Pearson with the number of tasks as n. The effective n grows as the tasks resemble each other.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, count

from truegreen.bench.records import Interval, Pairing

RISK = 0.05
Weighted = Sequence[tuple[float, int]]  # each task's value, and its weight
_STEPS = 10_000  # bounds are multiples of one in this many, rounded outwards
Scores = Mapping[str, Mapping[str, float]]  # by agent, then by task


def share_interval(shares: Weighted, risk: float = RISK) -> Interval:
    """For the weighted mean of at least one value from 0 to 1."""
    mirrored = [(1 - share, weight) for share, weight in shares]
    return Interval(_lower_steps(shares, risk / 2) / _STEPS, (_STEPS - _lower_steps(mirrored, risk / 2)) / _STEPS)


def difference_interval(differences: Sequence[float], risk: float) -> Interval:
    """For the mean of at least one value from -1 to 1."""
    halved = share_interval([((1 + difference) / 2, 1) for difference in differences], risk)
    return Interval(round(2 * halved.low - 1, 4), round(2 * halved.high - 1, 4))


def pass_k(solved: int, trials: int, k: int) -> float:
    """Of all the ways to pick k of a task's trials, the share that are all solved. Unbiased, unlike a power."""
    return math.comb(solved, k) / math.comb(trials, k)


def _lower_steps(shares: Weighted, tail: float) -> int:
    tasks = [*shares, (0.0, max(weight for _, weight in shares))]
    total = sum(weight for _, weight in tasks)
    mean = sum(share * weight for share, weight in tasks) / total
    if mean < 1 / _STEPS:
        return 0
    variance = sum((weight * (share - mean) / total) ** 2 for share, weight in tasks) * len(tasks) / (len(tasks) + 1)
    size = mean * (1 - mean) / variance - 1
    low, high = 0, math.ceil(mean * _STEPS)
    while high - low > 1:
        middle = (low + high) // 2
        below = _beta_below(middle / _STEPS, mean * size, (1 - mean) * size)
        low, high = (middle, high) if below <= tail else (low, middle)
    return low


def _beta_below(x: float, a: float, b: float) -> float:
    """The regularised incomplete beta function, by its continued fraction: https://dlmf.nist.gov/8.17#v"""
    if x > (a + 1) / (a + b + 2):
        return 1 - _beta_fraction(1 - x, b, a)
    return _beta_fraction(x, a, b)


def _beta_fraction(x: float, a: float, b: float) -> float:
    fraction, upper, lower = 1.0, 1.0, 0.0
    for term in _terms(x, a, b):  # Lentz's method
        upper, lower = 1 + term / upper, 1 / (1 + term * lower)
        fraction *= upper * lower
        if abs(upper * lower - 1) < 1e-10:
            break
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta) / (a * fraction)


def _terms(x: float, a: float, b: float) -> Iterator[float]:
    for m in count():
        yield -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        yield (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2))


def comparisons(scores: Scores) -> tuple[Pairing, ...]:
    """The pairs share one risk of a false separation, in equal parts (Bonferroni)."""
    pairs = list(combinations(scores, 2))
    return tuple(_compare(scores, first, second, RISK / len(pairs)) for first, second in pairs)


def _compare(scores: Scores, first: str, second: str, risk: float) -> Pairing:
    leads = [score - scores[second][task] for task, score in scores[first].items() if task in scores[second]]
    if not leads:
        return Pairing(first=first, second=second, tasks=0, difference=None, interval=None, ahead=None)
    interval = difference_interval(leads, risk)
    ahead = first if interval.low > 0 else second if interval.high < 0 else None
    mean = sum(leads) / len(leads)
    return Pairing(first=first, second=second, tasks=len(leads), difference=mean, interval=interval, ahead=ahead)
