"""The evidence for a commit's steps, from plain values."""

from truegreen.records.contract import Contract
from truegreen.records.facts import Environment, Report, SuiteFacts
from truegreen.records.findings import Finding, verdict_of
from truegreen.records.steps import CommandRun, Decision, JudgedCommit, Signed, StepEvidence
from truegreen.rules.judge import RULES_VERSION
from truegreen.workflow.rules import derive, moves

HERE, ELSEWHERE = JudgedCommit("commit", "base", "contract"), JudgedCommit("commit", "other base", "contract")


def finding(severity, test="t::a", observed=""):
    return Finding(rule="r", severity=severity, summary="s", expected="", observed=observed, tests=(test,))


def report(*findings, platform="linux x86_64"):
    suite = SuiteFacts(runner="r", command=(), environment=Environment(platform=platform))
    return Report(verdict=verdict_of(findings), findings=findings, rules_version=RULES_VERSION, suites=(suite,))


def signed(choice, step, name="1", standard=HERE, **fields):
    return Signed(name, "owner", Decision(choice=choice, step=step, standard=standard, **fields))


def ran(ending, standard=HERE, platform="linux", **fields):
    return CommandRun(step="it", standard=standard, platform=platform, ending=ending, **fields)


def evidence(**facts):
    """By default the tests are verified, and there is one signer."""
    return StepEvidence(**{"standard": HERE, "platform": "linux", "signers": ("owner",), "report": report()} | facts)


def last_state(step=None, contract=None, **facts):
    return derive(contract or Contract(steps={"it": step} if step else {}), evidence(**facts))[-1]


def outcome(step=None, contract=None, **facts):
    """The last step's state, and its legal moves."""
    states = derive(contract or Contract(steps={"it": step} if step else {}), known := evidence(**facts))
    return " ".join([states[-1].state, *(m.action for m in moves(states, known) if m.step == states[-1].name)])
