"""How often a bench's intervals hold the truth, and how often it separates agents that are equal. Seeded.

python benchmarks/intervals.py [coverage | separation] [--tasks N]... [--rounds N]
"""

import argparse
import functools
import math
import random
import statistics
import sys

from msgspec.structs import astuple

from truegreen.bench.statistics import RISK, comparisons, pass_k, share_interval
from truegreen.deliverables.scores import rate

# Kinds of task: the chance that a trial solves one, and how common the kind is.
POPULATIONS = {
    "all alike": {0.5: 1},
    "all alike, nearly sure": {0.97: 1},
    "all or nothing": {0: 0.5, 1: 0.5},
    "a few impossible": {0: 0.1, 0.95: 0.9},
    "a few possible": {0: 0.95, 0.8: 0.05},
    "evenly spread": dict.fromkeys([0.1, 0.3, 0.5, 0.7, 0.9], 0.2),
    "mostly sure either way": {0.02: 0.3, 0.5: 0.2, 0.98: 0.5},
}
# Equal agents: the first meets one population, and the others another with the same mean. Then the trials of a task.
EQUALS = (
    (POPULATIONS["all or nothing"], POPULATIONS["all or nothing"], 1),
    (POPULATIONS["evenly spread"], {0.02: 0.4, 0.5: 0.2, 0.98: 0.4}, 5),
    ({0: 0.2, 1: 0.8}, {0.8: 1}, 5),  # a little better on most tasks, and much worse on a few
)
REPEATS = ((1, 0.0), (5, 0.0), (5, 0.3))  # trials of each task, and the share of them that is not measured


def draw_tasks(chance, population, tasks):
    return chance.choices(list(population), list(population.values()), k=tasks)


def play(chance, odds, trials, lost):
    """Solved and measured trials, for each task that has any of the latter."""
    measured = (sum(chance.random() >= lost for _ in range(trials)) if lost else trials for _ in odds)
    pairs = enumerate(zip(odds, measured, strict=True))
    return {task: (sum(chance.random() < p for _ in range(n)), n) for task, (p, n) in pairs if n}


@functools.cache
def ours(tallies):
    return astuple(share_interval([(solved / trials, trials) for solved, trials in tallies]))


@functools.cache
def ours_for_pass_3(tallies):
    chances = [(pass_k(solved, trials, 3), 1) for solved, trials in tallies if trials >= 3]
    return astuple(share_interval(chances)) if chances else None


def wilson_on_trials(tallies):
    found = rate(*map(sum, zip(*tallies, strict=True)))
    return found.low, found.high


def clustered_error(tallies):
    solved, trials = map(sum, zip(*tallies, strict=True))
    squares = sum((each - n * solved / trials) ** 2 for each, n in tallies) * len(tallies) / max(len(tallies) - 1, 1)
    reach = 1.96 * math.sqrt(squares) / trials
    return max(solved / trials - reach, 0), min(solved / trials + reach, 1)


METHODS = {"ours": (ours, 1), "pass^3": (ours_for_pass_3, 3), "Wilson": (wilson_on_trials, 1)}
METHODS["clustered"] = (clustered_error, 1)


def coverage(population, tasks, trials, lost, rounds):
    """For each method: the share of its intervals that hold the truth, and their mean width."""
    chance = random.Random(f"{population} {tasks} {trials} {lost}")
    played = (play(chance, draw_tasks(chance, population, tasks), trials, lost) for _ in range(rounds))
    samples = [tuple(sorted(each.values())) for each in played if each]
    found = {}
    for name, (method, k) in METHODS.items():
        truth = sum(p**k * share for p, share in population.items())
        if intervals := list(filter(None, map(method, samples))):
            held = statistics.fmean(low <= truth <= high for low, high in intervals)
            found[name] = held, statistics.fmean(high - low for low, high in intervals)
    return found


def separates(chance, odds_by_agent, trials):
    tallies = {f"agent {index}": play(chance, odds, trials, 0) for index, odds in enumerate(odds_by_agent)}
    scores = {name: {task: solved / n for task, (solved, n) in each.items()} for name, each in tallies.items()}
    return [pair.ahead for pair in comparisons(scores) if pair.ahead]


def false_separation(first, others, trials, agents, tasks, rounds):
    """The share of runs in which any two equal agents are separated."""
    chance = random.Random(f"{first} {others} {agents} {tasks}")
    populations = [first] + [others] * (agents - 1)
    runs = ([draw_tasks(chance, population, tasks) for population in populations] for _ in range(rounds))
    return statistics.fmean(bool(separates(chance, odds, trials)) for odds in runs)


def lead_found(lead, tasks, rounds):
    """Two agents find the same tasks hard, and have 5 trials of each. The second scores 50%."""
    chance = random.Random(f"{lead} {tasks}")
    runs = (draw_tasks(chance, POPULATIONS["evenly spread"], tasks) for _ in range(rounds))
    pairs = ([[p + (1 - p) * 2 * lead for p in odds], odds] for odds in runs)
    return statistics.fmean(separates(chance, pair, 5) == ["agent 0"] for pair in pairs)


def print_coverage(tasks, rounds):
    found = [coverage(each, tasks, *repeats, rounds) for each in POPULATIONS.values() for repeats in REPEATS]
    cells = {name: list(zip(*(each[name] for each in found if name in each), strict=True)) for name in METHODS}
    row = (f"{name} {min(held):6.1%} ({statistics.fmean(widths):.2f})" for name, (held, widths) in cells.items())
    print(f"{tasks:4} tasks, lowest coverage (mean width):", *row, sep="  ", flush=True)
    return min(*cells["ours"][0], *cells["pass^3"][0]) >= 1 - most_by_chance(rounds)


def print_separation(tasks, rounds):
    worst = {agents: max(false_separation(*each, agents, tasks, rounds) for each in EQUALS) for agents in (2, 5)}
    row = [f"{agents} equal agents {share:5.1%}" for agents, share in worst.items()]
    row += [f"a lead of {lead:.0%} {lead_found(lead, tasks, rounds):6.1%}" for lead in (0.1, 0.2, 0.4)]
    print(f"{tasks:4} tasks, separated:", *row, sep="  ", flush=True)
    return max(worst.values()) <= most_by_chance(rounds)


def most_by_chance(rounds):
    """The promised risk, and three standard errors of the simulation."""
    return RISK + 3 * math.sqrt(RISK * (1 - RISK) / rounds)


if __name__ == "__main__":
    parts = {"coverage": print_coverage, "separation": print_separation}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", nargs="?", choices=parts)
    parser.add_argument("--rounds", type=int, default=1000)
    parser.add_argument("--tasks", type=int, action="append")
    asked = parser.parse_args()
    sizes = asked.tasks or (1, 3, 12, 50, 200)
    if asked.rounds < 100 or min(sizes) < 1:
        parser.error("It takes at least 100 rounds and 1 task.")
    held = [part(tasks, asked.rounds) for name, part in parts.items() if asked.part in (None, name) for tasks in sizes]
    sys.exit(0 if all(held) else 1)
