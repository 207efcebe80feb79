"""The state, derived from plain values."""

import pytest

from kit.evidence import ELSEWHERE, HERE, finding, outcome, ran, report, signed
from kit.judgments import model
from truegreen.records.contract import Builder, Contract, MinRungs, Step
from truegreen.records.runs import Exited, Killed, NotStarted, TimedOut
from truegreen.records.steps import Review, Start, StepEvidence
from truegreen.records.strength import Accepted, Provenance, Reported
from truegreen.workflow.rules import derive, gate, verdict
from truegreen.workflow.views import graph

REVIEW = finding("review")


@pytest.mark.parametrize(
    ("found", "shown", "expected"),
    [
        ([], None, "done"),
        ([REVIEW], None, "waiting approve reject"),
        ([REVIEW], [REVIEW], "done reject"),
        ([finding("review", "t::a[0x1]", "at 0x1")], [finding("review", "t::a[0x2]", "at 0x2")], "done reject"),
        ([REVIEW, finding("review", "t::b")], [REVIEW], "waiting approve reject"),
        ([finding("blocking")], None, "failed advance"),
        ([finding("blocking")], [finding("blocking")], "failed advance reject"),
        ([finding("error")], [finding("error")], "error advance reject"),
    ],
)
def test_an_approval_settles_only_review_findings_that_it_names(found, shown, expected):
    decisions = () if shown is None else (signed("approve", "tests", findings=tuple(shown)),)
    assert outcome(report=report(*found), decisions=decisions) == expected


@pytest.mark.parametrize(
    ("decisions", "expected"),
    [
        ([], "waiting approve reject"),
        ([signed("approve", "it")], "done reject"),
        ([signed("approve", "tests")], "waiting approve reject"),
        ([signed("approve", "it", standard=ELSEWHERE)], "waiting approve reject"),
        ([signed("retry", "it")], "waiting approve reject"),
        ([signed("reject", "it", "2", supersedes=("1",)), signed("approve", "it")], "failed approve"),
        ([signed("reject", "it"), signed("approve", "it", "2", supersedes=("1",))], "done reject"),
        ([signed("reject", "it"), signed("approve", "it", "2")], "failed approve"),
    ],
)
def test_a_persons_step(decisions, expected):
    assert outcome(Step(person=True), decisions=tuple(decisions)) == expected


@pytest.mark.parametrize("facts", [{"report": None}, {"report": report(REVIEW)}, {"snapshot": True}])
def test_a_signature_does_not_stand_in_for_the_tests(facts):
    assert outcome(Step(person=True), decisions=(signed("approve", "it"),), **facts) == "blocked"


@pytest.mark.parametrize(
    ("runs", "platform", "expected"),
    [
        ([ran(Exited(0))], "linux", "done"),
        ([ran(Exited(0), ELSEWHERE)], None, "ready advance"),
        ([ran(Exited(0)), ran(Exited(1))], None, "failed advance"),
        ([ran(Killed(9))], None, "error advance"),
        ([ran(Exited(127))], None, "error advance"),
        ([ran(Exited(0))], "windows", "blocked"),
        ([ran(Exited(0), platform="macos")], "linux", "ready advance"),
    ],
)
def test_a_check(runs, platform, expected):
    assert outcome(Step(run="x", platform=platform), runs=tuple(runs)) == expected


@pytest.mark.parametrize(("ran_on", "expected"), [("linux x86_64", "blocked"), ("darwin arm64", "done")])
def test_green_on_linux_does_not_stand_for_macos(ran_on, expected):
    contract = Contract(steps={"tests": Step(platform="macos")})
    assert outcome(contract=contract, report=report(platform=ran_on)) == expected


START, RETRY = Start("it", HERE, "a"), signed("retry", "it", attempt="a")


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ({}, "ready advance"),
        ({"runs": (ran(NotStarted("no secret")),)}, "error advance"),
        ({"starts": (START,)}, "outcome_unknown retry"),
        ({"starts": (START,), "running": frozenset(["it"])}, "running"),
        ({"starts": (START,), "runs": (ran(TimedOut(1), attempt="a"),)}, "outcome_unknown retry"),
        ({"starts": (START,), "runs": (ran(Exited(1), attempt="a"),)}, "failed retry"),
        ({"starts": (START,), "runs": (ran(Exited(0), attempt="a"),)}, "done"),
        ({"starts": (START,), "decisions": (RETRY,)}, "ready advance"),
        ({"starts": (START, Start("it", HERE, "b")), "decisions": (RETRY,)}, "outcome_unknown retry"),
        ({"starts": (Start("it", ELSEWHERE, "a"),), "runs": (ran(Exited(0), attempt="a"),)}, "outcome_unknown retry"),
        ({"edited_scripts": {"it": ("deploy.sh",)}}, "waiting approve reject"),
    ],
)
def test_an_effect(facts, expected):
    assert outcome(Step(run="x", effects=True), **facts) == expected


CLAUDE, GPT = Reported("claude-opus-4-1", "s"), Reported("gpt-5", "s")


@pytest.mark.parametrize(
    ("builders", "judge", "expected"),
    [
        ([model(CLAUDE)], model(GPT), "done"),
        ([model(GPT)], model(Reported("o3", "s")), "error advance"),
        ([model(CLAUDE), model(GPT)], model(GPT), "error advance"),
        ([model(CLAUDE)], model(CLAUDE, requested="gpt-5"), "error advance"),
        ([model(requested="claude-opus-4-1")], model(GPT), "waiting approve reject"),
        ([model(CLAUDE), Provenance()], model(GPT), "waiting approve reject"),
        ([model(CLAUDE)], model(Reported("house-model", "s")), "waiting approve reject"),
        ([], model(GPT), "waiting approve reject"),
        ([model(CLAUDE)], model(Accepted("gpt-5", "s")), "error advance"),
    ],
)
def test_independence_and_the_judges_rung(builders, judge, expected):
    step = Step(judge="m", independent=True, min_rung=MinRungs(model="reported"))
    reviews = (Review(step="it", standard=HERE, judges=(judge,)),)
    assert outcome(step, builders=tuple(builders), reviews=reviews) == expected


@pytest.mark.parametrize(
    ("builder", "expected"),
    [
        (model(CLAUDE, requested="opus"), "done"),
        (model(CLAUDE, requested="sonnet"), "waiting approve reject"),
        (model(Accepted("opus", "s"), requested="opus"), "error advance"),
        (Provenance(), "error advance"),
    ],
)
def test_the_builders_rung(builder, expected):
    contract = Contract(builder=Builder(min_rung=MinRungs(model="reported")))
    assert outcome(contract=contract, builders=(builder,)) == expected


@pytest.mark.parametrize(("standard", "expected"), [(HERE, "done reject"), (ELSEWHERE, "blocked")])
def test_another_machine_takes_the_builder_and_the_review_from_the_approval(standard, expected):
    steps = {"review": Step(judge="m", independent=True), "merge": Step(person=True, needs=("review",))}
    shown = {"builders": (model(CLAUDE),), "reviews": (Review(step="review", standard=standard, judges=(model(GPT),)),)}
    assert outcome(contract=Contract(steps=steps), decisions=(signed("approve", "merge", **shown),)) == expected


@pytest.mark.parametrize(
    ("runs", "shut", "overall"),
    [((), "fail", None), ((ran(Exited(1)),), "fail", "fail"), ((ran(Exited(0)),), "review", "review")],
)
def test_a_gate_says_review_only_when_nothing_but_a_person_is_missing(runs, shut, overall):
    steps = {"it": Step(run="x"), "ok": Step(person=True), "ship": Step(run="x", needs=("it", "ok"))}
    states = derive(Contract(steps=steps), StepEvidence(standard=HERE, report=report(), runs=runs))
    assert (gate(states, "ship"), gate(states, "tests"), verdict(states)) == (shut, "pass", overall)


def test_a_line_that_is_only_crossed_is_not_drawn_as_joined():
    needs = {"a": (), "b": ("tests",), "c": ("a", "b"), "d": ("tests", "c")}
    states = derive(Contract(steps={n: Step(run="x", needs=v) for n, v in needs.items()}), StepEvidence(standard=HERE))
    assert graph(states) == ["", "│ ", "├─│─", "│ ╰─┴─", "╰─────┴─"]
