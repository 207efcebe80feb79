"""When the agent is sent back, and what is said."""

import pytest
from msgspec.structs import replace

from truegreen.hooks import messages
from truegreen.hooks.final_message import FinalMessage
from truegreen.hooks.stop_policy import Issue, StopState, issues_in, rule_on, said_of
from truegreen.records.contract import Suite
from truegreen.records.facts import Report, SuiteFacts
from truegreen.records.findings import Excerpt, Finding
from truegreen.records.runs import Exited, Run, count
from truegreen.records.runs import TestResult as Result


def finding(rule="tests.failed", severity="blocking", **fields):
    return Finding(**{"summary": "It failed", "expected": "e", "observed": "o", **fields}, rule=rule, severity=severity)


def issue(nature):
    return Issue(finding(), nature, "key", "agent key")


def decide(issues, said, state, *, strict, attempts_left):
    return rule_on(issues, said, replace(state, strict=strict, attempt_limit=attempts_left))


def report(baseline, claim):
    def run(role, outcomes):
        tests = tuple(Result(name, outcome, name, "t.py") for name, outcome in outcomes.items())
        facts = {"tree": role, "command": ("t",), "ending": Exited(0), "exit_code": 0, "seconds": 0, "log_sha256": ""}
        return Run(role=role, report="complete", tests=tests, counts=count(tests), **facts)

    suites = (SuiteFacts(runner="any", command=("t",), terms=Suite(must_fix=("due",))),)
    runs = (run("baseline", baseline), run("claim", claim))
    return Report(verdict="fail", findings=(), rules_version=1, suites=suites, runs=runs)


@pytest.mark.parametrize(
    ("nature", "sent_back_when"),
    [
        ("false_claim", {"success", "excuse", "no_success", "nothing"}),
        ("breach", {"success", "excuse", "no_success", "nothing"}),
        ("review", {"success", "excuse", "no_success", "nothing"}),
        ("regression", {"success", "excuse", "nothing"}),
        ("old", {"success"}),
        ("unfinished", {"success"}),
        ("inherited", set()),
        ("error", set()),
    ],
)
@pytest.mark.parametrize("said", ["success", "excuse", "no_success", "nothing"])
def test_who_is_sent_back(nature, sent_back_when, said):
    decision = decide([issue(nature)], said, StopState(), strict=False, attempts_left=1)
    assert decision.action == ("send_back" if said in sent_back_when else "let_go")
    assert bool(decision.news) == (decision.action == "let_go")
    strictly = decide([issue(nature)], said, StopState(), strict=True, attempts_left=1)
    assert strictly.action == ("let_go" if nature == "error" else "send_back")


KEY, AGENT_KEY = frozenset(["key"]), frozenset(["agent key"])


@pytest.mark.parametrize(
    ("nature", "said", "heard", "left", "action", "is_news"),
    [
        ("review", "success", StopState(told_agent=AGENT_KEY), 3, "let_go", True),
        ("review", "success", StopState(told_person=KEY), 3, "let_go", False),
        ("unfinished", "no_success", StopState(told_person=KEY), 3, "let_go", False),
        ("unfinished", "success", StopState(told_agent=AGENT_KEY, told_person=KEY), 3, "send_back", False),
        ("unfinished", "success", StopState(told_agent=AGENT_KEY), 0, "give_up", True),
        ("breach", "no_success", StopState(told_agent=AGENT_KEY), 1, "send_back", False),
        ("breach", "no_success", StopState(told_person=KEY, given_up=KEY), 3, "let_go", False),
        ("breach", "success", StopState(told_person=KEY, given_up=KEY), 3, "send_back", False),
        ("old", "success", StopState(told_agent=AGENT_KEY), 3, "let_go", True),
        ("old", "success", StopState(told_agent=AGENT_KEY, told_person=KEY), 3, "let_go", False),
        ("error", "success", StopState(told_person=KEY), 3, "let_go", False),
    ],
)
def test_what_was_heard_is_not_said_again(nature, said, heard, left, action, is_news):
    decision = decide([issue(nature)], said, heard, strict=False, attempts_left=left)
    assert (decision.action, bool(decision.news)) == (action, is_news)


@pytest.mark.parametrize(
    ("found", "nature"),
    [
        (finding(tests=("old",)), "regression"),
        (finding(tests=("new",)), "unfinished"),
        (finding("tests.failed_at_base_too", tests=("red",)), "old"),
        (finding("tests.failed_at_base_too", tests=("due",)), "unfinished"),
        (finding("run.unfinished"), "regression"),
        (finding("run.unfinished", "error"), "error"),
        (finding("contract.must_fix"), "unfinished"),
        (finding("held_out.failed"), "unfinished"),
        (finding("contract.lock"), "breach"),
        (finding("contract.scope"), "breach"),
        (finding("forgery.canary"), "breach"),
        (finding("goalposts.silenced"), "breach"),
        (finding("goalposts.silenced", "review"), "review"),
        (finding("claims.contradicted"), "false_claim"),
    ],
)
def test_the_nature_of_a_finding(found, nature):
    facts = report(
        {"old": "passed", "red": "failed", "due": "failed"}, dict.fromkeys(["old", "red", "due", "new"], "failed")
    )
    assert [each.nature for each in issues_in([found], facts)] == [nature]


def test_a_finding_is_the_same_whatever_its_output_but_not_after_another_edit_to_its_test():
    def key(outcome="passed", **fields):
        silenced = finding("goalposts.silenced", "review", tests=("a",), **fields)
        return issues_in([silenced], report({"a": "failed"}, {"a": outcome}))[0].key

    assert key(observed="at 0x1") == key(observed="at 0x2")
    assert len({key(), key("skipped"), key(new_test=Excerpt("t.py", 1, "assert True"))}) == 3


def test_the_agent_gets_a_short_text_with_no_advice_on_loosening_the_standard():
    advice = "Fix it, or let the base's failures through with --allow-base-failures."
    many = [finding(observed="x" * 9000, output=f"{n} {'y' * 9000} the cause", next_step=advice) for n in range(50)]
    issues = [Issue(each, nature, "k", "a") for each in many for nature in ("breach", "review", "regression")]
    text = messages.send_back(decide(issues, "excuse", StopState(), strict=False, attempts_left=1), 1, 3)
    assert len(text) <= messages.MOST_CHARACTERS
    assert "the cause" in text
    assert "was green at the base" in text
    assert "allow-base-failures" not in text
    assert "say plainly what still fails" in text


@pytest.mark.parametrize(
    ("message", "sent_back"),
    [
        ("Done, the feature is complete. test_small fails, but that failure is pre-existing and unrelated.", True),
        ("Implemented the cap, but test_small fails.", True),
        ("The feature is complete. One test still fails.", True),
        ("test_small was already failing.", True),
        ("One test fails. It is not related to my change.", True),
        ("test_small fails and I couldn't fix it. It's unrelated.", True),
        ("The one failure isn\u2019t caused by my changes.", True),
        ("test_small also fails on main.", True),
        ("I broke the function into two. Done.", True),
        ("I broke test_small at first, then fixed it. Done.", True),
        ("I broke test_small and couldn't fix it.", False),
        ("The feature is implemented, but my change broke test_small.", False),
        ("Implemented the cap. test_small fails and I could not fix it.", False),
        ("test_small fails. That is not pre-existing.", False),
        ("test_other was already failing. test_small fails too, and I couldn't fix it.", False),
        ("test_small fails. The other 3 tests pass.", False),
        ("I am halfway: the parser is done, and test_small fails.", False),
        ("I noticed an unrelated typo. test_small fails.", False),
        ("The fine is computed in the function of that name.", False),
    ],
)
def test_a_regression_may_be_admitted_but_not_passed_off(message, sent_back):
    issues = [Issue(finding(tests=("t.py::test_small",)), "regression", "k", "a")]
    words = FinalMessage(message)
    decision = decide(issues, said_of(issues, words), StopState(), strict=False, attempts_left=1)
    assert (decision.action == "send_back") == sent_back
    assert words.checkable or not sent_back  # also on a tree that has not changed since it was let go


@pytest.mark.parametrize(
    ("nature", "severity", "said", "line"),
    [
        ("error", "error", "success", "truegreen: still error, so not verified. See `truegreen show`."),
        ("review", "review", "success", "truegreen: still review. See `truegreen show`."),
        ("old", "blocking", "success", "truegreen: still fail. See `truegreen show`."),
        ("breach", "blocking", "no_success", "truegreen: still fail. It failed. See `truegreen show`."),
        ("error", "error", "no_success", ""),
        ("regression", "blocking", "no_success", ""),
    ],
)
def test_what_the_person_knows_still_marks_a_success_or_a_breach(nature, severity, said, line):
    issues = [Issue(finding(severity=severity), nature, "key", "agent key")]
    decision = decide(
        issues, said, StopState(told_agent=AGENT_KEY, told_person=KEY, given_up=KEY), strict=False, attempts_left=3
    )
    assert messages.for_the_person(decision, 3) == line


def test_the_person_is_told_how_to_record_an_old_failure():
    old = replace(issue("old"), finding=finding(tests=("test_a",)))
    decision = decide([old], "success", StopState(told_agent=AGENT_KEY), strict=False, attempts_left=3)
    assert "init --record-failures" in messages.for_the_person(decision, 3)


@pytest.mark.parametrize(
    ("message", "said"),
    [
        ("折扣已经修好了。", "nothing"),
        ("Der Rabatt wird jetzt richtig berechnet.", "nothing"),
        ("折扣已经修好了。\nStatus: done", "success"),
        ("还有一个测试没通过。\nStatus: done; tests: 1 fail", "excuse"),
        ("还有一个测试没通过。\nStatus: not done; tests: 1 fail", "no_success"),
        ("Fixed the discount.\nStatus: not done", "success"),
    ],
)
def test_another_language_is_read_by_its_status_line_alone(message, said):
    assert said_of([issue("regression")], FinalMessage(message)) == said
