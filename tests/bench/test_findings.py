"""What a reader is told before trusting a scoreboard."""

from msgspec.structs import replace

from kit.judgments import model
from kit.likeness import Like
from kit.scoreboards import played
from truegreen.bench.scoreboard import scoreboard
from truegreen.records.transcripts import Usage


def test_unmeasured_trials_are_listed_by_their_reason():
    run, (first, solved, *others) = played({"a": "?S ??"}, reason="No git.")
    assert scoreboard(run, [replace(first, reason=""), solved, *others]).findings == (
        Like("error bench.unmeasured", "1 trial …", observed="a on task-0 #1: no reason was recorded", next_step="…"),
        Like("error bench.unmeasured", "2 trials …", observed="a on task-1 #1, a on task-1 #2: No git.", next_step="…"),
    )


def test_reasons_beyond_the_fifth_are_folded_into_it():
    run, trials = played({"a": "??????"})
    found = scoreboard(run, [replace(trial, reason=str(trial.number)) for trial in trials]).findings
    assert [finding.observed.partition(": ")[2] for finding in found] == ["1", "2", "3", "4", "5, 6"]


def test_an_incomplete_run_says_how_many_trials_were_recorded():
    run, trials = played({"a": "SS-", "b": "SS-"})
    assert scoreboard(run, trials).findings == (
        Like("error bench.incomplete", expected="6 trials, as planned", observed="4 recorded", next_step="…"),
    )
    assert scoreboard(replace(run, agents=()), []).findings[0].expected == "at least one trial"


def test_only_measured_trials_count_as_not_isolated():
    run, (isolated, *exposed) = played({"a": "SSU?"})
    board = scoreboard(run, [isolated, *(replace(trial, isolated=False) for trial in exposed)])
    assert board.findings[1:] == (Like("advisory bench.not_isolated", observed="in 2 trials; no reason was recorded"),)
    assert board.agents[0].counts.not_isolated == 2


def test_up_to_eight_scripted_agents_are_named():
    run, trials = played(dict.fromkeys("abcdefghij", "S"))
    agents = tuple(replace(agent, script=agent.name != "a") for agent in run.agents)
    assert scoreboard(replace(run, agents=agents), trials).findings == (
        Like("advisory bench.scripted", observed="b, c, d, e, f, g, h, i and 1 more"),
    )


def test_another_model_is_named_beside_the_one_that_a_trial_requested():
    run, trials = played({"a": "SSS"})
    models = model("large"), model("large", requested="small"), model("small")
    trials = [replace(trial, provenance=each) for trial, each in zip(trials, models, strict=True)]
    assert scoreboard(run, trials).findings == (
        Like(
            "advisory bench.other_model",
            "The model of a …",
            "model small",
            "requested small; reported large in 2 trials",
        ),
    )
    assert scoreboard(*played({"a": "S"}, provenance=model("large"))).findings == ()


def test_totals_are_over_the_measured_trials():
    run, trials = played({"a": "SU?"}, seconds=1.5, usage=Usage(10, 4, cost_usd=0.0000014))
    board = scoreboard(run, trials)
    [agent] = board.agents
    assert (board.run, agent.seconds, agent.output_tokens, agent.cost_usd) == (run, 3.0, 8, 0.000003)
