"""Why a step stands where it does, and what a person is shown and may do."""

import pytest
from msgspec.structs import replace

from kit.evidence import ELSEWHERE, HERE, evidence, finding, last_state, outcome, ran, report, signed
from kit.judgments import model
from kit.likeness import Like, reads
from truegreen.records.contract import Builder, Contract, MinRungs, Step
from truegreen.records.findings import Acceptance, Location
from truegreen.records.runs import Exited, Killed, NotStarted
from truegreen.records.steps import Review, Start
from truegreen.records.strength import Provenance
from truegreen.rules import decisions
from truegreen.workflow.records import Move, StepState
from truegreen.workflow.rules import derive, edited_effect, gate, moves, platform_name, to_show, verdict

CHECK, EFFECT = Step(run="make lint"), Step(run="./deploy.sh", effects=True)
JUDGE, PERSON = Step(judge="m"), Step(person=True)
OK, BAD = ran(Exited(0)), ran(Exited(1))
START, REVIEW = Start("it", HERE, "a"), finding("review")
EDITED = {"edited_scripts": {"it": ("a.sh", "b.sh")}}


def reviewed(*findings, **fields):
    return Review(**{"step": "it", "standard": HERE} | fields, findings=findings)


@pytest.mark.parametrize(
    ("ending", "heading", "summary", "observed"),
    [
        (Exited(2), "blocking step.failed", "failed", "it exited with status 2"),
        (Exited(127), "error step.unmeasured", "gave no answer", "it exited with status 127"),
        (Killed(9), "error step.unmeasured", "gave no answer", "it was killed by signal 9"),
        (NotStarted("no TOKEN"), "error step.unmeasured", "was not started", "it could not start: no TOKEN"),
    ],
)
def test_a_command_fails_only_if_it_gave_an_answer(ending, heading, summary, observed):
    assert last_state(CHECK, runs=(OK, ran(ending, log_tail="log"))).findings == (
        Like(heading, f"`make lint` {summary}", observed=observed, output="log"),
    )


@pytest.mark.parametrize(("pinned", "observed"), [(Exited(1), "… exited with status 1"), (None, "… was not run")])
def test_a_check_that_passes_only_with_its_edited_scripts_needs_review(pinned, observed):
    assert last_state(CHECK, runs=(ran(Exited(0), pinned=pinned, log_tail="log"),), **EDITED).findings == (
        Like(
            "review step.script_decides a.sh",
            "`make lint` …",
            "… a.sh, b.sh",
            observed,
            "…",
            files=("a.sh", "b.sh"),
            output="log",
        ),
    )


def test_an_edited_check_is_done_if_it_passes_with_the_bases_scripts_or_a_signer_saw_that_it_does_not():
    shown = last_state(CHECK, runs=(OK,), **EDITED).findings
    assert outcome(CHECK, runs=(ran(Exited(0), pinned=Exited(0)),), **EDITED) == "done"
    assert outcome(CHECK, runs=(OK,), decisions=(signed("approve", "it", findings=shown),), **EDITED) == "done reject"


def test_a_check_that_passes_after_failing_says_so():
    assert last_state(CHECK, runs=(BAD, ran(Killed(9)), OK)).findings == (
        Like("advisory step.failed_before", "`make lint` …", observed="1 of 3 runs failed"),
    )


def test_an_edited_effect_names_up_to_ten_scripts():
    scripts = tuple(f"{n}.sh" for n in range(11))
    assert last_state(EFFECT, edited_scripts={"it": scripts}).findings == (
        Like(
            "review step.script_edited 0.sh",
            "… `it` runs",
            "`it` …",
            "0.sh, … 9.sh and 1 more changed…",
            "…",
            files=scripts,
        ),
    )


@pytest.mark.parametrize(
    ("step", "facts", "state", "reason"),
    [
        (None, {}, "done", "verified"),
        (None, {"report": None}, "ready", "not verified yet"),
        (None, {"report": None, "other_base": "0123456789abcdef"}, "ready", "not verified yet … --base 0123456789ab"),
        (None, {"report": report(REVIEW, replace(finding("error"), summary="No git"))}, "error", "No git"),
        (None, {"report": report(REVIEW, finding("advisory"))}, "waiting", "1 finding for a person …"),
        (
            None,
            {"report": report(REVIEW), "decisions": (signed("approve", "tests", findings=(REVIEW,)),)},
            "done",
            "findings approved by owner",
        ),
        (CHECK, {"snapshot": True}, "blocked", "… uncommitted changes…"),
        (CHECK, {"running": frozenset(["it"])}, "running", "another truegreen …"),
        (CHECK, {}, "ready", "not run yet"),
        (CHECK, {"runs": (ran(Exited(0), platform="macos"), OK, OK)}, "done", "passed on linux"),
        (replace(CHECK, platform="macos"), {}, "blocked", "must run on macos, and this is linux"),
        (JUDGE, {}, "ready", "not reviewed yet"),
        (JUDGE, {"reviews": (reviewed(),)}, "done", "reviewed…"),
        (PERSON, {}, "waiting", "needs a signer's approval"),
        (
            PERSON,
            {"decisions": (signed("approve", "it"), replace(signed("approve", "it", "2"), signer="ada"))},
            "done",
            "approved by owner, ada",
        ),
        (
            PERSON,
            {
                "decisions": (
                    signed("reject", "it", reason="late"),
                    signed("reject", "it", "2"),
                    signed("reject", "it", "3", reason="big"),
                )
            },
            "failed",
            "rejected by owner: late: big",
        ),
        (EFFECT, {}, "ready", "runs once"),
        (EFFECT, {"report": None}, "blocked", "needs tests"),
        (EFFECT, {"report": None, "starts": (START,)}, "blocked", "needs tests; it has already been started …"),
        (EFFECT, EDITED, "waiting", "… edits its script"),
        (EFFECT, {"runs": (ran(NotStarted("no TOKEN")),)}, "error", "could not start: no TOKEN"),
        (EFFECT, {"starts": (START,), "runs": (OK,)}, "outcome_unknown", "… no end was recorded"),
        (
            EFFECT,
            {"starts": (START,), "runs": (ran(Killed(9), attempt="a"),)},
            "outcome_unknown",
            "it was killed by signal 9",
        ),
        (
            EFFECT,
            {"starts": (Start("it", ELSEWHERE, "a"),), "runs": (ran(Exited(0), attempt="a"),)},
            "outcome_unknown",
            "… another base …",
        ),
        (EFFECT, {"starts": (START,), "runs": (ran(Exited(1), attempt="a"),)}, "failed", "it exited with status 1"),
        (EFFECT, {"starts": (START,), "runs": (ran(Exited(0), attempt="a"),)}, "done", "ran"),
        (EFFECT, {"starts": (Start("other", HERE, "a"),)}, "ready", "runs once"),
    ],
)
def test_each_state_gives_its_reason(step, facts, state, reason):
    found = last_state(step, **facts)
    assert found.state == state
    assert reads(found.reason, reason)


def test_a_step_keeps_its_terms_and_names_all_that_it_still_needs():
    steps = {"a": CHECK, "b": CHECK, "it": replace(EFFECT, needs=("tests", "a", "b"))}
    assert last_state(contract=Contract(steps=steps)) == StepState(
        name="it", actor="command", needs=("tests", "a", "b"), effects=True, state="blocked", reason="needs a, b"
    )


@pytest.mark.parametrize("severity", ["blocking", "error", "review", "advisory"])
def test_a_step_keeps_its_findings_in_every_state(severity):
    assert last_state(report=report(finding(severity))).findings == (finding(severity),)


def test_findings_on_how_a_model_was_run_say_whose_they_are():
    rung = MinRungs(model="reported")
    [built] = last_state(contract=Contract(builder=Builder(min_rung=rung))).findings
    judged = last_state(Step(judge="m", min_rung=rung), reviews=(reviewed(REVIEW, judges=(Provenance(),)),))
    assert built.summary.startswith("The builder's model")
    assert judged.findings[0].summary.startswith("The judge's model")
    assert (judged.findings[1:], judged.judges) == ((REVIEW,), (Provenance(),))


def test_a_judge_that_gave_no_judgment_is_not_weighed():
    outage = finding("error")
    step = Step(judge="m", independent=True)
    assert last_state(step, reviews=(reviewed(outage, judges=(Provenance(),)),)).findings == (outage,)


@pytest.mark.parametrize(
    ("system", "name"), [("linux", "linux"), ("darwin arm64", "macos"), ("win32 AMD64 v2", "windows")]
)
def test_a_platform_has_the_contracts_name(system, name):
    assert platform_name(system) == name


def test_every_suite_must_have_run_on_the_demanded_platform():
    mixed = replace(report(), suites=(*report().suites, *report(platform="darwin").suites))
    assert outcome(contract=Contract(steps={"tests": Step(platform="linux")}), report=mixed) == "ready advance"


@pytest.mark.parametrize(
    ("choice", "step", "state"),
    [
        ("approve", "it", "ready"),
        ("approve", "tests", "ready"),
        ("retry", "it", "ready"),
        ("approve", "other", "waiting"),
    ],
)
def test_an_edited_effect_runs_once_a_signer_saw_the_edit_at_it_or_before_it(choice, step, state):
    shown = last_state(EFFECT, **EDITED).findings
    found = last_state(EFFECT, decisions=(signed(choice, step, findings=shown),), **EDITED)
    assert (found.state, found.findings) == (state, shown)


def test_an_effect_that_failed_or_could_not_start_shows_why():
    failed = last_state(EFFECT, starts=(START,), runs=(ran(Exited(1), attempt="a"),))
    again = {"starts": (START,), "decisions": (signed("retry", "it", attempt="a"),)}
    runs = ran(Exited(1), attempt="a"), ran(NotStarted("no TOKEN"))
    assert [each.rule for each in failed.findings] == ["step.failed"]
    assert [each.rule for each in last_state(EFFECT, runs=runs, **again).findings] == ["step.unmeasured"]
    assert last_state(EFFECT, runs=runs[:1], **again).state == "ready"


REJECTED, APPROVED = {"decisions": (signed("reject", "it"),)}, {"decisions": (signed("approve", "it"),)}


@pytest.mark.parametrize(
    ("step", "facts", "expected"),
    [
        (PERSON, {"signers": ()}, "waiting"),
        (PERSON, {"running": frozenset(["it"]), **APPROVED}, "running"),
        (CHECK, {"snapshot": True, **APPROVED}, "blocked"),
        (CHECK, {"runs": (OK,), **REJECTED}, "failed approve"),
        (CHECK, {"runs": (BAD,), **REJECTED}, "failed advance"),
        (CHECK, {"runs": (ran(Killed(9)),), **REJECTED}, "failed advance"),
        (CHECK, {"runs": (BAD,), "starts": (START,)}, "failed advance"),
        (JUDGE, {"reviews": (reviewed(finding("blocking")),)}, "failed"),
        (JUDGE, {"reviews": (reviewed(REVIEW),), **REJECTED}, "failed approve"),
        (
            JUDGE,
            {"reviews": (reviewed(REVIEW),), "decisions": (signed("approve", "it", findings=(REVIEW,)),)},
            "done reject",
        ),
        (EFFECT, {"runs": (ran(NotStarted("no TOKEN")),), **REJECTED}, "failed approve"),
        (EFFECT, {"starts": (START,), **APPROVED}, "outcome_unknown retry"),
        (PERSON, {"decisions": (signed("reject", "it"), signed("approve", "it", "2"))}, "failed approve"),
    ],
)
def test_which_moves_are_legal(step, facts, expected):
    assert outcome(step, **facts) == expected


def test_anyone_may_advance_and_only_signers_may_decide():
    known = evidence(starts=(Start("ship", HERE, "a"),))
    assert moves(derive(Contract(steps={"lint": CHECK, "ok": PERSON, "ship": EFFECT}), known), known) == (
        Move("advance", "lint", ("anyone",)),
        Move("approve", "ok", ("owner",)),
        Move("reject", "ok", ("owner",)),
        Move("retry", "ship", ("owner",)),
    )


@pytest.mark.parametrize(
    ("states", "overall", "shut"),
    [
        ("done done", "pass", "pass"),
        ("done waiting", "review", "review"),
        ("outcome_unknown waiting", "review", "review"),
        ("waiting ready", None, "fail"),
        ("waiting running", None, "fail"),
        ("ready blocked", "error", "fail"),
        ("ready error", "error", "fail"),
        ("error failed", "fail", "fail"),
    ],
)
def test_the_gravest_step_decides_and_a_gate_looks_only_at_what_it_needs(states, overall, shut):
    def step(name, state, *needs):
        return StepState(name=name, actor="command", state=state, reason="", needs=needs)

    first, second = states.split()
    chain = [step("a", first), step("b", second), step("c", "done" if overall == "pass" else "blocked", "a", "b")]
    assert (verdict(chain), gate([step("unrelated", "failed"), *chain], "c")) == (overall, shut)


def test_a_signer_is_shown_what_the_step_rests_on_and_the_edited_effects_that_it_would_let_run():
    steps = {"ok": PERSON, "it": replace(EFFECT, needs=("ok",)), "lint": replace(CHECK, needs=("ok",)), "aside": EFFECT}
    scripts = dict.fromkeys(["it", "lint", "aside"], ("a.sh",))
    known, note = evidence(report=report(finding("advisory")), edited_scripts=scripts), finding("advisory")
    states = derive(Contract(steps=steps | {"plain": replace(EFFECT, needs=("ok",))}), known)
    assert to_show(states, "ok", known) == (*edited_effect("it", ["a.sh"]), note)
    assert to_show(states, "aside", known) == (*edited_effect("aside", ["a.sh"]), note)


UNTESTED = replace(REVIEW, tests=())


@pytest.mark.parametrize(
    ("shown", "now", "settled"),
    [
        (replace(REVIEW, tests=("a", "b"), files=("x", "y")), {"tests": ("b", "a"), "files": ("y", "x")}, True),
        (replace(REVIEW, tests=("a[x\ny]",)), {"tests": ("a",)}, True),
        (REVIEW, {"rule": "other"}, False),
        (REVIEW, {"files": ("x",)}, False),
        (UNTESTED, {"output": "other"}, True),
        (UNTESTED, {"observed": "other"}, False),
        (UNTESTED, {"location": Location("x")}, False),
    ],
)
def test_an_approval_follows_a_finding_to_another_machine_and_no_further(shown, now, settled):
    approval = signed("approve", "it", findings=(shown,))
    assert (decisions.unsettled([replace(shown, **now)], [approval]) == []) == settled


@pytest.mark.parametrize(
    ("own", "choice", "expected"),
    [
        ((Provenance(), model("o3")), "approve", (Provenance(), model("o3"))),
        ((Provenance(),), "approve", (model("gpt-5"),)),
        ((), "reject", (Provenance(),)),
    ],
)
def test_the_builder_is_taken_from_an_approval_only_if_this_machine_saw_none(own, choice, expected):
    vouchers = tuple(signed(choice, step, builders=(model("gpt-5"),)) for step in ("tests", "it"))
    assert decisions.builders(evidence(builders=own, decisions=vouchers)) == expected


def test_the_newest_judgment_answers_and_an_error_only_if_there_is_none():
    old, new, outage, vouched = reviewed(), reviewed(REVIEW), reviewed(finding("error")), reviewed(seconds=1)
    approval = {"decisions": (signed("approve", "tests", reviews=(vouched,)),)}
    assert decisions.review(evidence(reviews=(old, new, outage, reviewed(step="other")), **approval), "it") == new
    assert decisions.review(evidence(reviews=(outage,), **approval), "it") == vouched
    assert decisions.review(evidence(reviews=(outage,)), "it") == outage


def test_only_open_findings_are_counted_as_for_a_person_to_decide():
    accepted = replace(finding("review", "t::b"), accepted=Acceptance(finding="", rule="r", parts=(), by="terminal"))
    assert last_state(report=report(REVIEW, accepted)).reason == (
        "1 finding for a person to decide; 1 finding accepted, but a gate needs a signature"
    )


def test_a_step_that_is_done_by_a_lowered_rule_says_so():
    state = last_state(contract=Contract(rules={"r": "advisory"}), report=report(REVIEW))
    assert (state.state, state.reason) == ("done", "verified; the contract lowers 1 finding to advisory (r)")
