"""A builder's attempts, what it is told, and how it was run."""

import pytest

from kit.judgments import model
from kit.likeness import Like, reads
from truegreen.records.contract import Contract, Deliverable, MinRungs, Scope, Suite
from truegreen.records.findings import Finding, Location
from truegreen.records.runs import Exited, TimedOut
from truegreen.records.steps import Attempt
from truegreen.records.strength import Accepted, Provenance, Requested, Setting
from truegreen.records.transcripts import Usage
from truegreen.workflow import provenance
from truegreen.workflow.provenance import about_the_agent, prompt, total_usage, worth_another


def finding(rule="r", severity="blocking", summary="Red", **fields):
    return Finding(rule=rule, severity=severity, summary=summary, expected="green", observed="red", **fields)


def attempt(verdict="fail", commit="c1", *findings, **fields):
    return Attempt(ending=Exited(0), seconds=1, verdict=verdict, commit=commit, findings=findings, **fields)


@pytest.mark.parametrize(
    ("ending", "error", "observed"),
    [
        (TimedOut(9), "", "it was stopped after 9 seconds"),
        (Exited(0), "no credit", "it exited with status 0: no credit"),
    ],
)
@pytest.mark.parametrize(
    ("left_work", "is_new", "severity"), [(True, True, "advisory"), (True, False, "error"), (False, True, "error")]
)
def test_an_agent_that_broke_down_is_judged_only_on_new_work(ending, error, observed, left_work, is_new, severity):
    assert list(about_the_agent(ending, error, "log", left_work=left_work, is_new=is_new)) == [
        Like(f"{severity} build.agent_stopped", observed=observed, next_step="…", output="log")
    ]


def test_an_agent_that_finishes_without_a_change_has_failed():
    assert list(about_the_agent(Exited(0), "", "", left_work=False, is_new=False)) == [Like("blocking build.no_change")]
    assert list(about_the_agent(Exited(0), "", "", left_work=True, is_new=False)) == []


@pytest.mark.parametrize(
    ("attempts", "again"),
    [
        ([attempt("pass")], False),
        ([attempt("error")], False),
        ([attempt("fail"), attempt("fail")], True),
        ([attempt("review")], True),
        ([attempt("review"), attempt("review", "c2")], True),
        ([attempt("review"), attempt("review")], False),
        ([attempt("fail", "c0"), attempt("review"), attempt("review")], False),
        ([attempt("fail", "c1", finding(), finding("build.agent_stopped", "error"))], False),
        ([attempt("fail", "c1", finding("build.agent_stopped", "advisory"), finding("other", "error"))], True),
    ],
)
def test_when_the_agent_gets_another_attempt(attempts, again):
    assert worth_another(attempts) == again


def test_a_total_is_unknown_unless_every_attempt_states_its_part():
    attempts = [attempt(usage=Usage(10, 1, cost_usd=0.5)), attempt(usage=Usage(20, None, cost_usd=0.25))]
    assert (total_usage(attempts), total_usage([])) == (Usage(30, cost_usd=0.75), Usage())


def test_the_prompt_states_the_terms_but_not_the_hidden_tests():
    tests = Suite(must_fix=("a", "b"), lock=("tests/**",), held_out="secret")
    terms = Contract(tests=tests, scope=Scope(write=("app/**",)), deliverables=(Deliverable(path="x.md"),))
    text = prompt(" Fix it.\n", terms, [])
    assert reads(text, "Fix it.\n\nWork in …\n… to passing: a, b\n… touched: tests/**\n… may change: app/**, x.md\n")
    assert "secret" not in text
    assert len(prompt("Fix it.", Contract(deliverables=terms.deliverables), []).splitlines()) == 3


def test_the_agent_is_told_each_finding_that_is_not_an_advisory():
    found = [
        finding(location=Location("t.py", 3), output="one\ntwo"),
        finding(severity="advisory"),
        finding(summary="Odd"),
    ]
    *_, first, second, advice = prompt("Fix it.", Contract(), found).split("\n\n")
    assert first == "- Red (t.py)\n  Expected: green\n  Observed: red\n  one\n  two"
    assert second == "- Odd\n  Expected: green\n  Observed: red"
    assert reads(advice, "Fix the causes.…")


def test_the_prompt_holds_twelve_findings_and_the_end_of_each_output():
    text = prompt("Fix it.", Contract(), [finding(output="#" + "@" * 2000)] * 13)
    assert (text.startswith("Fix it."), text.count("- Red"), text.count("@"), text.count("#")) == (
        True,
        12,
        12 * 2000,
        0,
    )


@pytest.mark.parametrize(
    ("asked", "seen", "same"),
    [
        ("acceptEdits", ["accept_edits"], True),
        ("read-only", ["READ ONLY"], True),
        ("never", ["never", "ask"], False),
        ("auto", ["never"], False),
    ],
)
def test_a_setting_must_be_the_one_requested_whatever_its_spelling(asked, seen, same):
    setting = Setting(Requested(asked, "--flag"), tuple(Accepted(value, "log") for value in seen))
    mismatch = Like(
        "review provenance.mismatch",
        "The builder's approval …",
        f"approval {asked}, as requested by --flag",
        f"requested {asked}; accepted never (log)" + "; accepted ask (log)" * (len(seen) - 1),
        "…",
    )
    assert list(provenance.findings("builder", Provenance(approval=setting), MinRungs())) == [mismatch] * (not same)


def test_a_setting_below_the_demanded_rung_is_an_error():
    assert list(provenance.findings("judge", model("o3"), MinRungs(model="effective"))) == [
        Like("error provenance.too_weak", "The judge's model …", "… `effective` …", "reported o3 (reply)", "…")
    ]


def test_a_judge_of_the_builders_family_is_refused_with_both_models_named():
    distilled = "deepseek-r1-distill-llama-8b"
    observed = f"builder: reported o3 (reply) and reported {distilled} (reply). Judge: reported {distilled} (reply)"
    assert list(provenance.independence([model("o3"), model(distilled)], model(distilled))) == [
        Like("error review.not_independent", "…: deepseek, meta", "…", observed, "…")
    ]


@pytest.mark.parametrize(
    ("builders", "observed"),
    [([], "not observed"), ([model("claude-opus-4-1", "house-model")], "… reported house-model (reply)")],
)
def test_a_family_that_is_not_known_goes_to_a_person(builders, observed):
    assert list(provenance.independence(builders, model("o3"))) == [
        Like("review review.family_unknown", observed=f"builder: {observed}. Judge: reported o3 (reply)", next_step="…")
    ]
