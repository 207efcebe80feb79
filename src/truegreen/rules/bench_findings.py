"""What a reader must know before trusting a scoreboard. How well an agent did is no finding."""

from collections.abc import Iterator, Sequence

from truegreen.records.benches import Trial
from truegreen.records.families import same_model
from truegreen.records.findings import Finding
from truegreen.records.scoreboards import AgentScore
from truegreen.rules.wording import grouped, plural, some

_LONGEST_QUOTE = 200


def findings(agents: Sequence[AgentScore], trials: Sequence[Trial]) -> Iterator[Finding]:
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
