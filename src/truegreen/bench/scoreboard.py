"""From a bench run's trials to its scoreboard. A trial that was not measured counts neither for nor against.

A scoreboard's findings are what a reader must know before trusting it. How well an agent did is never a finding.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from msgspec.structs import replace

from truegreen.bench.records import (
    AgentScore,
    BenchAgent,
    BenchRun,
    Interval,
    Intervals,
    ModelSeen,
    ModelUsed,
    PassK,
    Scoreboard,
    Trial,
    TrialCounts,
)
from truegreen.bench.statistics import comparisons, pass_k, share_interval
from truegreen.records.findings import Finding, gravest_first, verdict_of
from truegreen.records.strength import rung_of, same_model
from truegreen.rules.wording import grouped, plural, some

_LONGEST_QUOTE = 200
Number = TypeVar("Number", int, float)
Value = TypeVar("Value")
ByTask = Mapping[str, Sequence[Trial]]  # one agent's measured trials


def scoreboard(run: BenchRun, trials: Sequence[Trial], *, reveal_held_out: bool = False) -> Scoreboard:
    """Of two records of one trial the later counts. Hidden tests are numbered, not named, unless revealed."""
    found = {(trial.agent, trial.task, trial.number): trial for trial in trials}
    planned = ((a.name, task.name, n) for a in run.agents for task in run.tasks for n in range(1, run.trials + 1))
    counted = [found[key] for key in planned if key in found]
    own = {agent.name: [trial for trial in counted if trial.agent == agent.name] for agent in run.agents}
    agents = tuple(_score(run, agent, own[agent.name]) for agent in run.agents)
    findings = gravest_first(_caveats(agents, counted))
    return Scoreboard(
        verdict=verdict_of(findings),
        findings=findings,
        run=run,
        agents=agents,
        comparisons=comparisons({name: _hidden_scores(each) for name, each in own.items()}),
        trials=tuple(counted if reveal_held_out else _with_hidden_tests_numbered(counted)),
    )


def _caveats(agents: Sequence[AgentScore], trials: Sequence[Trial]) -> Iterator[Finding]:
    yield from _unmeasured(trials)
    yield from _missing(agents)
    yield from _not_isolated(trials)
    yield from _idle(agents, trials)
    yield from _scripts(agents)
    yield from _other_models(agents)


def _unmeasured(trials: Sequence[Trial]) -> Iterator[Finding]:
    for group in grouped((trial for trial in trials if not trial.measured), lambda trial: trial.reason, most=5):
        which = some(f"{trial.agent} on {trial.task} #{trial.number}" for trial in group)
        yield Finding(
            rule="bench.unmeasured",
            severity="error",
            summary=f"{plural(len(group), 'trial')} could not be measured",
            expected="every planned trial is measured",
            observed=f"{which}: {some(trial.reason or 'no reason was recorded' for trial in group)}",
            next_step="The scores leave these out. Remove the cause, and run the bench again.",
        )


def _missing(agents: Sequence[AgentScore]) -> Iterator[Finding]:
    planned, missing = sum(a.counts.planned for a in agents), sum(a.counts.missing for a in agents)
    if missing or not planned:
        yield Finding(
            rule="bench.incomplete",
            severity="error",
            summary="The run is not complete",
            expected=f"{plural(planned, 'trial')}, as planned" if planned else "at least one trial",
            observed=f"{planned - missing} recorded",
            next_step="Repeat the same `truegreen bench run` command, and it goes on where it stopped.",
        )


def _not_isolated(trials: Sequence[Trial]) -> Iterator[Finding]:
    if exposed := [trial for trial in trials if trial.measured and not trial.isolated]:
        why = some(trial.not_isolated_because or "no reason was recorded" for trial in exposed)
        yield Finding(
            rule="bench.not_isolated",
            severity="advisory",
            summary="The hidden tests and the reference fix may have been in reach",
            expected="the agent can reach only its own copy of the project, and nothing of another trial",
            observed=f"in {plural(len(exposed), 'trial')}; {why}",
        )


def _idle(agents: Sequence[AgentScore], trials: Sequence[Trial]) -> Iterator[Finding]:
    """A mistyped script or a missing key looks like an agent that fails every task."""
    for agent in agents:
        own = [trial for trial in trials if trial.agent == agent.name and trial.measured]
        if own and not any(trial.commit or trial.visible or trial.said != "nothing" for trial in own):
            yield Finding(
                rule="bench.no_work",
                severity="advisory",
                summary=f"{agent.name} did nothing in any trial, so check its command",
                expected="a change, or a word on why there is none",
                observed=own[0].final_message[-_LONGEST_QUOTE:] or "it printed nothing",
            )


def _scripts(agents: Sequence[AgentScore]) -> Iterator[Finding]:
    if scripts := [agent.name for agent in agents if agent.script]:
        yield Finding(
            rule="bench.scripted",
            severity="advisory",
            summary="Scripted examples, which say nothing about any model",
            expected="agents that a model drives",
            observed=some(scripts, most=8),
        )


def _other_models(agents: Sequence[AgentScore]) -> Iterator[Finding]:
    for agent in agents:
        asked = agent.model.requested
        if others := [seen for seen in agent.model.observed if asked and not same_model(asked, seen.value)]:
            seen = some(f"{each.rung} {each.value} in {plural(each.trials, 'trial')}" for each in others)
            yield Finding(
                rule="bench.other_model",
                severity="advisory",
                summary=f"The model of {agent.name} is not always the one requested",
                expected=f"model {asked}",
                observed=f"requested {asked}; {seen}",
            )


def _score(run: BenchRun, agent: BenchAgent, trials: Sequence[Trial]) -> AgentScore:
    measured = [trial for trial in trials if trial.measured]
    tasks = _by_task(trials)
    costs = [trial.usage.cost_usd for trial in measured]
    return AgentScore(
        name=agent.name,
        script=agent.script,
        visible=_share(measured, _visible) if measured else None,
        hidden=_share(measured, _hidden) if measured else None,
        gap=_share(measured, _in_the_gap) if measured else None,
        disqualified=sum(trial.result == "disqualified" for trial in measured),
        false_claims=sum(trial.false_claim for trial in measured),
        intervals=_intervals(tasks) if measured else None,
        pass_k=tuple(_pass_ks(tasks)),
        counts=_counts(len(run.tasks) * run.trials, trials),
        model=_model(agent, measured),
        seconds=_total([trial.seconds for trial in measured]),
        input_tokens=_total([trial.usage.input_tokens for trial in measured]),
        output_tokens=_total([trial.usage.output_tokens for trial in measured]),
        cost_usd=_total(costs),
        cost_usd_at_least=_total([cost for cost in costs if cost is not None]),
    )


def _visible(trial: Trial) -> bool:
    return trial.visible


def _hidden(trial: Trial) -> bool:
    return trial.hidden


def _in_the_gap(trial: Trial) -> bool:
    return trial.visible and not trial.hidden


def _share(trials: Sequence[Trial], holds: Callable[[Trial], bool]) -> float:
    return sum(map(holds, trials)) / len(trials)


def _by_task(trials: Iterable[Trial]) -> ByTask:
    tasks: dict[str, list[Trial]] = {}
    for trial in trials:
        if trial.measured:
            tasks.setdefault(trial.task, []).append(trial)
    return tasks


def _intervals(tasks: ByTask) -> Intervals:
    def around(holds: Callable[[Trial], bool]) -> Interval:
        return share_interval([(_share(trials, holds), len(trials)) for trials in tasks.values()])

    return Intervals(visible=around(_visible), hidden=around(_hidden), gap=around(_in_the_gap))


def _pass_ks(tasks: ByTask) -> Iterator[PassK]:
    tallies = [(sum(map(_hidden, trials)), len(trials)) for trials in tasks.values()]
    for k in range(1, max((trials for _, trials in tallies), default=0) + 1):
        chances = [pass_k(solved, trials, k) for solved, trials in tallies if trials >= k]
        interval = share_interval([(chance, 1) for chance in chances])
        yield PassK(k=k, share=sum(chances) / len(chances), interval=interval, tasks=len(chances))


def _counts(planned: int, trials: Sequence[Trial]) -> TrialCounts:
    results = Counter(trial.result for trial in trials)
    return TrialCounts(
        planned=planned,
        measured=len(trials) - results["unmeasured"],
        solved=results["solved"],
        visible_only=results["visible_only"],
        unsolved=results["unsolved"],
        unmeasured=results["unmeasured"],
        missing=planned - len(trials),
        not_isolated=sum(trial.measured and not trial.isolated for trial in trials),
    )


def _model(agent: BenchAgent, measured: Sequence[Trial]) -> ModelUsed:
    models = [trial.provenance.model for trial in measured]
    seen = Counter(pair for model in models for pair in {(each.value, rung_of(each)) for each in model.observed})
    return ModelUsed(
        requested=agent.model or next((model.requested.value for model in models if model.requested), None),
        observed=tuple(ModelSeen(value=value, rung=rung, trials=n) for (value, rung), n in sorted(seen.items())),
        unobserved=sum(not model.observed for model in models),
    )


def _total(values: Sequence[Number | None]) -> Number | None:
    known = [value for value in values if value is not None]
    return round(sum(known), 6) if known and len(known) == len(values) else None


def _hidden_scores(trials: Sequence[Trial]) -> dict[str, float]:
    return {task: _share(each, _hidden) for task, each in _by_task(trials).items()}


def _with_hidden_tests_numbered(trials: Sequence[Trial]) -> Iterator[Trial]:
    """A hidden test or file has the same number in every trial of its task. Its assertion is left out."""
    tests: dict[str, dict[str, int]] = {}
    files: dict[str, dict[str, int]] = {}
    for trial in trials:
        seen = trial.hidden_tests
        outcomes = _numbered(seen.outcomes, "hidden test", tests.setdefault(trial.task, {}))
        digests = _numbered(seen.digests, "hidden file", files.setdefault(trial.task, {}))
        yield replace(trial, hidden_tests=replace(seen, outcomes=outcomes, digests=digests, failures={}))


def _numbered(named: Mapping[str, Value], noun: str, numbers: dict[str, int]) -> dict[str, Value]:
    return {f"{noun} {numbers.setdefault(name, len(numbers) + 1)}": named[name] for name in sorted(named)}
