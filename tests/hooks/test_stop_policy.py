"""The stop policy's steps from one recorded state to the next, and how that state is stored."""

import json

import msgspec
import pytest
from msgspec.structs import replace

from truegreen.hooks.checks import not_measured
from truegreen.hooks.final_message import FinalMessage
from truegreen.hooks.records import CheckOutcome
from truegreen.hooks.session import Session
from truegreen.hooks.stop_policy import (
    Finished,
    NotYetVerified,
    Quiet,
    Ruling,
    Running,
    Stop,
    StopState,
    Wait,
    decide,
    decide_late,
)
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report
from truegreen.records.findings import Finding, verdict_of

DONE, ADMITTED, CHAT = "Done. All tests pass.", "I broke test_small and couldn't fix it.", "Hello."
FRESH = StopState(wait_seconds=60, attempt_limit=2)
SETTLED = replace(FRESH, settled="tree", green=True)
PENDING = replace(FRESH, pending="check", pending_message=DONE)


def stop(message, **fields):
    facts = {"message_hash": "said", "tree": "tree", "fingerprint": "files", "check_key": "check"}
    return Stop(message=FinalMessage(message), **facts | fields)


def finished(*findings):
    return Finished(CheckOutcome(Report(verdict=verdict_of(findings), findings=findings, rules_version=1)))


def finding(rule, severity, **fields):
    return Finding(rule=rule, severity=severity, **{"summary": "s", "expected": "e", "observed": "o", **fields})


GREEN = finished()
RED = finished(finding("tests.failed", "blocking", tests=("test_small",)))
LOCK = finished(finding("contract.lock", "blocking", files=("t.py",)))
REVIEW = finished(finding("goalposts.silenced", "review", tests=("test_small",)))


@pytest.mark.parametrize(
    ("state", "message", "seconds", "audited"),
    [
        (FRESH, CHAT, 60, CHAT),
        (SETTLED, DONE, 60, DONE),
        (PENDING, CHAT, 0, DONE),
        (PENDING, ADMITTED, 0, ADMITTED),
        (replace(PENDING, pending_message=CHAT), DONE, 60, DONE),
    ],
)
def test_a_new_tree_or_a_claim_is_checked(state, message, seconds, audited):
    decision, meanwhile = decide(state, stop(message), None)
    assert isinstance(decision, Wait)
    assert (decision.seconds, decision.message.text) == (seconds, audited)
    assert (meanwhile.pending, meanwhile.pending_message, meanwhile.settled) == ("check", audited, "")


def test_a_settled_tree_with_no_claim_needs_no_check():
    assert decide(SETTLED, stop(CHAT), None) == (
        Quiet(),
        replace(SETTLED, fingerprint="files", accepted_message="said"),
    )


@pytest.mark.parametrize(
    ("state", "message", "check", "action", "after"),
    [
        (FRESH, DONE, GREEN, "let_go", {"settled": "tree", "green": True, "accepted_message": "said", "pending": ""}),
        (FRESH, DONE, RED, "send_back", {"attempts": 1, "sent_back": True, "in_turn": True, "settled": ""}),
        (FRESH, ADMITTED, RED, "let_go", {"settled": "tree", "green": False, "in_turn": False}),
        (FRESH, CHAT, LOCK, "send_back", {"to_restore": ("t.py",)}),
        (replace(FRESH, strict=True), ADMITTED, RED, "send_back", {}),
        (replace(FRESH, attempts=2), DONE, RED, "send_back", {"attempts": 1}),
        (replace(FRESH, attempts=2, sent_back=True), DONE, RED, "give_up", {"attempts": 2, "accepted_message": ""}),
        (replace(FRESH, attempts=1, sent_back=True), DONE, GREEN, "let_go", {"attempts": 0, "sent_back": False}),
        (PENDING, CHAT, RED, "send_back", {"pending": "", "pending_message": ""}),
    ],
)
def test_the_ruling_on_a_finished_check(state, message, check, action, after):
    ruling, state = decide(state, stop(message), check)
    assert isinstance(ruling, Ruling)
    assert ruling.action == action
    assert {name: getattr(state, name) for name in after} == after


def play(*stops):
    state, decisions = FRESH, []
    for message, check in stops:
        decision, state = decide(state, stop(message, continued=bool(decisions)), check)
        decisions.append(decision)
    return decisions


@pytest.mark.parametrize(
    ("stops", "actions"),
    [
        ([(DONE, RED)] * 3, "send_back send_back give_up"),
        ([(CHAT, LOCK)] * 3 + [(DONE, LOCK)], "send_back send_back give_up give_up"),
        ([(DONE, REVIEW)] * 3, "send_back let_go let_go"),
        ([(DONE, REVIEW), (DONE, GREEN), (DONE, REVIEW)], "send_back let_go send_back"),
    ],
)
def test_several_stops_in_one_turn(stops, actions):
    assert [ruling.action for ruling in play(*stops)] == actions.split()


def test_a_slow_check_is_announced_once_unless_success_is_claimed_again_and_is_urgent_once_a_turn():
    decisions = play((DONE, Running()), (CHAT, Running()), (DONE, Running()), (CHAT, GREEN))
    assert decisions[:3] == [NotYetVerified(True, "All tests pass."), Quiet(), NotYetVerified(False, "All tests pass.")]
    assert decisions[3].late


@pytest.mark.parametrize("reaches_agent", [True, False])
def test_a_late_result_is_passed_on_once(reaches_agent):
    late, state = decide_late(PENDING, REVIEW, reaches_agent=reaches_agent)
    assert (len(late.for_person), len(late.for_agent), state.pending) == (1, reaches_agent, "")
    ruling, _ = decide(state, stop(DONE), REVIEW)
    assert (ruling.action, ruling.news) == ("let_go", ())


def test_another_obstacle_is_news_but_another_count_in_the_same_finding_is_not():
    def obstacle(problem):
        return Finished(not_measured(CannotMeasure("environment.missing", problem, "Install it.")))

    def counted(observed):
        return finished(finding("run.unfinished", "error", summary="Could not measure", observed=observed))

    checks = [obstacle("No Go."), obstacle("No Go."), obstacle("No Node."), counted("1 s"), counted("2 s")]
    assert [len(ruling.news) for ruling in play(*((DONE, check) for check in checks))] == [1, 0, 1, 1, 0]


# Every key of the stored format, each with a value that is not its default.
STORED = {
    "format": 1,
    "root": "/repo",
    "project": "/repo/app",
    "base": "b",
    "committed_base": "c",
    "anchors": ["a"],
    "branch_tips": ["t"],
    "reflog_start": 2,
    "head": "h",
    "branch": "main",
    "arrived": ["x.py"],
    "red_before": ["old"],
    "red_pins": [{"commit": "p", "functions": ["f"], "files": []}],
    "reflog_marks": {"logs/HEAD": [1, 2]},
    "reflogs_read": 3,
    "turn_began": 4.5,
    "worktrees": ["logs/HEAD"],
    "made_here": ["m"],
    "made_elsewhere": ["e"],
    "others_commits": ["o"],
    "terms_of": "b",
    "contract": "truegreen.toml",
    "locked": ["t.py"],
    "strict": True,
    "wait_seconds": 60,
    "attempt_limit": 3,
    "in_turn": True,
    "sent_back": True,
    "attempts": 1,
    "marked": True,
    "response": "r",
    "seen": "s",
    "settled": "tree",
    "fingerprint": "files",
    "green": True,
    "accepted_message": "said",
    "pending": "check",
    "pending_message": "cut \ud83d",
    "told_agent": ["k a"],
    "told_person": ["k"],
    "given_up": ["k"],
    "to_restore": ["t.py"],
    "open_findings": ["line"],
    "ledger_read": 7,
    "open_work": ["b", "s"],
    "variables": {"A": "1"},
    "withheld": ["TOKEN"],
}


def test_a_stored_session_passes_through_the_groups_and_the_policys_state_unchanged(tmp_path):
    (file := tmp_path / "session.json").write_text(json.dumps(STORED))
    with Session(str(tmp_path), "") as session:
        assert (session.base.commit, session.base.taken_in, session.told.person) == ("b", ["a"], ["k"])
        assert set(StopState.__struct_fields__) <= set(session.as_stored())
        session.update(msgspec.to_builtins(msgspec.convert(session.as_stored(), StopState), order="deterministic"))
    assert {key: value for key, value in json.loads(file.read_text()).items() if key in STORED} == STORED
