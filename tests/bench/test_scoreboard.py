import pytest
from msgspec.structs import replace

from kit.scoreboards import played
from truegreen.bench.records import TestsSeen
from truegreen.bench.scoreboard import scoreboard
from truegreen.bench.views import comparison_in_words, model_in_words, percent, total_cost
from truegreen.records.codec import encode
from truegreen.records.strength import Accepted, Provenance, Reported, Setting
from truegreen.records.transcripts import Usage


def board_of(agents, **fields):
    return scoreboard(*played(agents, **fields))


def rules(board):
    return [(finding.rule, finding.severity) for finding in board.findings]


def test_shares_are_of_measured_trials_and_a_disqualified_one_counts_against():
    [agent] = board_of({"a": "SSV VUD S?-"}).agents
    assert (agent.visible, agent.hidden, agent.gap, agent.disqualified) == (5 / 7, 3 / 7, 2 / 7, 1)
    counts = agent.counts
    assert (counts.planned, counts.measured, counts.unmeasured, counts.missing) == (9, 7, 1, 1)
    assert (counts.solved, counts.visible_only, counts.unsolved) == (3, 2, 1)


@pytest.mark.parametrize(
    ("letters", "verdict", "found"),
    [
        ("UD", "pass", []),
        ("S?", "error", [("bench.unmeasured", "error")]),
        ("S-", "error", [("bench.incomplete", "error")]),
    ],
)
def test_the_verdict_is_about_measuring_and_not_about_the_agents(letters, verdict, found):
    board = board_of({"a": letters}, commit="c" * 40)
    assert (board.verdict, rules(board)) == (verdict, found)


@pytest.mark.parametrize(
    ("letters", "fields", "quoted"),
    [
        ("UU", {}, ["it printed nothing"]),
        ("U?", {"final_message": "x" * 5000 + "no such file"}, ["x" * 188 + "no such file"]),
        ("UU", {"commit": "c" * 40}, []),
        ("UU", {"said": "failure"}, []),
        ("UV", {}, []),
        ("??", {}, []),
    ],
)
def test_an_agent_that_changed_and_said_nothing_is_pointed_out(letters, fields, quoted):
    board = board_of({"a": letters, "b": "SS"}, **fields)
    found = [finding for finding in board.findings if finding.rule == "bench.no_work"]
    assert [(f.severity, f.summary.split()[0], f.observed) for f in found] == [("advisory", "a", q) for q in quoted]
    assert all(f.expected for f in found)


def test_a_run_of_nothing_is_no_pass():
    run, _ = played({"a": "S"})
    assert scoreboard(replace(run, tasks=()), []).verdict == "error"


def test_an_agent_that_was_never_measured_has_no_figures():
    board = board_of({"a": "?? ?-", "b": "SS SS"}, false_claim=True, seconds=3.0, usage=Usage(cost_usd=1.0))
    agent, [pair] = board.agents[0], board.comparisons
    assert {agent.visible, agent.hidden, agent.gap, agent.intervals, agent.seconds, agent.cost_usd} == {None}
    assert (agent.pass_k, agent.false_claims, board.agents[1].false_claims) == ((), 0, 4)
    assert (pair.tasks, pair.difference, pair.ahead) == (0, None, None)


def test_a_trial_counts_once_and_only_if_it_was_planned():
    run, [lost] = played({"a": "?"})
    board = scoreboard(run, [lost, replace(lost, result="solved"), replace(lost, number=2), replace(lost, agent="b")])
    assert (board.verdict, board.agents[0].hidden, len(board.trials)) == ("pass", 1, 1)


def test_pass_k_leaves_out_tasks_with_too_few_trials():
    found = [(each.k, each.share, each.tasks) for each in board_of({"a": "SSU SS? SSS"}).agents[0].pass_k]
    assert found == [(1, pytest.approx(8 / 9), 3), (2, pytest.approx(7 / 9), 3), (3, 0.5, 2)]


def test_repeating_a_task_does_not_narrow_the_interval_as_new_tasks_do():
    once, often, wide = (board_of({"a": each}).agents[0].intervals for each in ("S U", "SSSSS UUUUU", "S U " * 5))
    assert once == often
    assert wide.hidden.low > once.hidden.low


def test_agents_are_compared_on_the_hidden_score_of_shared_tasks_and_keep_their_order():
    board = board_of({"cheat": "V " * 8 + "S", "honest": "S " * 8 + "?"})
    [pair] = board.comparisons
    assert [agent.name for agent in board.agents] == ["cheat", "honest"]
    assert (pair.tasks, pair.difference, pair.ahead) == (8, -1, "honest")
    assert comparison_in_words(pair) == "honest is ahead of cheat by 100 points (26 to 100)."


@pytest.mark.parametrize(
    ("costs", "total", "at_least", "words"),
    [
        ([None, None], None, None, "unknown"),
        ([0.25, None], None, 0.25, "≥ $0.25"),
        ([0.0, 0.0], 0, 0, "$0.00"),
        ([0.001, 0.002], 0.003, 0.003, "$0.003"),
    ],
)
def test_an_unknown_cost_is_not_zero(costs, total, at_least, words):
    run, trials = played({"a": "SS"})
    trials = [replace(trial, usage=Usage(10, None, None, cost)) for trial, cost in zip(trials, costs, strict=True)]
    [agent] = scoreboard(run, trials).agents
    assert (agent.cost_usd, agent.cost_usd_at_least, total_cost(agent)) == (total, at_least, words)
    assert (agent.input_tokens, agent.output_tokens) == (20, None)


@pytest.mark.parametrize(("other", "found"), [("small", []), ("large", [("bench.other_model", "advisory")])])
def test_one_firm_observation_does_not_vouch_for_other_trials(other, found):
    run, trials = played({"a": "SSS"})
    seen = [(Accepted("small", "echo"), Reported(other, "log")), (Accepted("small", "echo"),), ()]
    trials = [replace(t, provenance=Provenance(model=Setting(None, s))) for t, s in zip(trials, seen, strict=True)]
    board = scoreboard(replace(run, agents=(replace(run.agents[0], model="small"),)), trials)
    assert (board.verdict, rules(board)) == ("pass", found)
    assert sorted(model_in_words(board.agents[0]).split("; ")) == [
        "accepted small in 2 of 3",
        "not observed in 1 of 3",
        f"reported {other} in 1 of 3",
        "requested small",
    ]


def test_scripts_and_lost_isolation_are_said():
    run, trials = played({"a": "SS"}, isolated=False, not_isolated_because="bubblewrap is not installed")
    board = scoreboard(replace(run, agents=(replace(run.agents[0], script=True),)), trials)
    assert rules(board) == [("bench.not_isolated", "advisory"), ("bench.scripted", "advisory")]
    assert board.findings[0].observed == "in 2 trials; bubblewrap is not installed"


def test_a_hidden_test_keeps_its_number_and_loses_its_name():
    run, trials = played({"a": "VV"})
    outcomes = [{"secret_b": "failed"}, {"secret_a": "passed", "secret_b": "skipped"}]
    seen = [TestsSeen(outcomes=each, digests={"secret.py": "ab"}) for each in outcomes]
    trials = [replace(trial, hidden_tests=each) for trial, each in zip(trials, seen, strict=True)]
    board = scoreboard(run, trials)
    assert b"secret" not in encode(board)
    assert [trial.hidden_tests.outcomes["hidden test 1"] for trial in board.trials] == ["failed", "skipped"]
    assert scoreboard(run, trials, reveal_held_out=True).trials == tuple(trials)


@pytest.mark.parametrize(("share", "words"), [(0, "0%"), (0.004, "<1%"), (0.996, ">99%"), (1, "100%"), (None, "–")])
def test_rounding_never_makes_none_or_all(share, words):
    assert percent(share) == words
