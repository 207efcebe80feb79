"""A stop that changed something or claims something: verify, wait a while, decide."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from truegreen.git.repository import Repository
from truegreen.hooks import messages, red_pins
from truegreen.hooks.checks import CheckOutcome, DetachedCheck, RedPin
from truegreen.hooks.dialects import Event, Reply
from truegreen.hooks.final_message import Words
from truegreen.hooks.locations import short_hash
from truegreen.hooks.session import Session
from truegreen.hooks.session_base import Visit, note_variables, visit
from truegreen.hooks.stop_policy import Heard, Issue, Said, StopDecision, decide, issues_in
from truegreen.masking.masker import Masker
from truegreen.records.facts import Subject
from truegreen.records.findings import gravest_first

# Set an outcome against a session's memory of who has been told what.


def weigh(
    repository: Repository, session: Session, outcome: CheckOutcome, words: Words, subject: Subject | None
) -> tuple[list[Issue], StopDecision]:
    """Also notes what follows from the outcome whatever is decided."""
    findings = gravest_first([*words.audited(repository, outcome.report, subject), *outcome.findings])
    issues = issues_in(findings, outcome.report, _inherited_failures(session, outcome))
    pin_red_tests(session, outcome)
    session.pending = session.pending_message = ""
    session.open_findings = [messages.in_brief(f) for f in outcome.findings if f.severity != "error"]
    session.to_restore = [p for f in findings if f.rule in ("contract.lock", "contract.edited") for p in f.files]
    if outcome.verdict == "pass":  # a finding about the work that comes back after this is news again
        session.told_agent = [key for key in session.told_agent if key.startswith("claims.")]
        session.told_person = [key for key in session.told_person if key.startswith("claims.")]
        session.given_up = []
    heard = Heard(
        by_agent=frozenset(session.told_agent),
        by_person=frozenset(session.told_person),
        given_up=frozenset(session.given_up),
    )
    left = session.attempt_limit - session.attempts
    return issues, decide(issues, said_of(issues, words), heard, strict=session.strict, attempts_left=left)


def said_of(issues: Sequence[Issue], words: Words) -> Said:
    if words.success:
        return "success"
    if words.excuses.cover([test for issue in issues if issue.nature == "regression" for test in issue.finding.tests]):
        return "excuse"
    return "no_success" if words.text else "nothing"


def _inherited_failures(session: Session, outcome: CheckOutcome) -> set[str]:
    """The base's red tests that came with a pull. With no earlier baseline to ask, those whose file came with it."""
    baselines = [run for run in outcome.report.runs if run.role == "baseline"]
    red = [test for run in baselines for test in run.failures]
    if not session.arrived:
        session.red_before = [test.id for test in red] if baselines else session.red_before
        return set()
    if session.red_before is None:
        return {test.id for test in red if test.path in session.arrived}
    return {test.id for test in red}.difference(session.red_before)


def pin_red_tests(session: Session, outcome: CheckOutcome) -> None:
    pins = red_pins.after(msgspec.convert(session.red_pins, list[RedPin]), outcome)
    session.red_pins = msgspec.to_builtins(pins)


def tell_agent(session: Session, issues: Sequence[Issue]) -> None:
    session.told_agent = joined(session.told_agent, (issue.agent_key for issue in issues))


def tell_person(session: Session, issues: Sequence[Issue]) -> None:
    session.told_person = joined(session.told_person, (issue.key for issue in issues))


def joined(keys: Iterable[str], more: Iterable[str]) -> list[str]:
    return sorted({*keys, *more})


def stop(event: Event, session: Session) -> Reply:
    if not event.continued and not session.sent_back:
        session.attempts, session.marked = 0, False
    note_variables(session)
    message = Masker.around(Path(session.project_folder)).text(event.message)  # it is kept in the session's file
    words = Words(message, event.transcript)
    with visit(session) as here:
        here.update_base()
        reply = _check(here, words)
    # Some agents show an urgent notice as a prompt, which the agent answers: once a turn, or it would never end.
    reply.urgent = bool(reply.notice) and reply.urgent and not session.marked
    session.marked = session.marked or reply.urgent
    session.sent_back = bool(reply.refusal)
    session.in_turn = session.sent_back or event.still_working
    session.seen = here.now.commit
    if here.is_settled and (session.green or not words.checkable):
        session.accepted_message = short_hash(event.message)
    return reply


def _check(here: Visit, words: Words) -> Reply:
    session, check = here.session, DetachedCheck.of(here.session, here.now)
    was_pending = session.pending == check.key
    if session.pending and not was_pending:
        _supersede(session)
    if here.is_settled and not was_pending and not words.checkable:
        here.settle(green=session.green)
        return Reply()
    waits, says_success = words.checkable or not was_pending, words.success
    if was_pending and not words.outright and not words.statement.admissions:
        words = Words(session.pending_message or words.text)  # what was said of this tree still stands
    check.ensure(here.now, os.environ)
    # Saved now, so that the result is still reported if the person interrupts the wait.
    session.pending, session.pending_message, session.settled, session.fingerprint = check.key, words.text, "", ""
    session.open_work = [session.base, here.now.commit]
    session.save()
    if outcome := check.wait(session.wait_seconds if waits else 0):
        return _conclude(here, outcome, words, was_pending=was_pending)
    if (key := f"pending {check.key} {words.success}") in session.told_person and not says_success:
        return Reply()
    session.told_person = [*(told for told in session.told_person if not told.startswith("pending ")), key]
    return Reply(notice=messages.still_running(session.wait_seconds), urgent=words.success)


def _supersede(session: Session) -> None:
    earlier, session.pending = DetachedCheck(session, session.pending), ""
    if outcome := earlier.outcome():
        pin_red_tests(session, outcome)
    earlier.end()


def _conclude(here: Visit, outcome: CheckOutcome, words: Words, *, was_pending: bool) -> Reply:
    session = here.session
    issues, decision = weigh(here.repository, session, outcome, words, here.now)
    if decision.action == "send_back":
        session.attempts += 1
        tell_agent(session, issues)
        return Reply(refusal=messages.send_back(decision, issues, session.attempts, session.attempt_limit))
    tell_person(session, issues)
    session.given_up = joined(session.given_up, (issue.key for issue in decision.causes))
    session.attempts = session.attempts if decision.action == "give_up" else 0
    here.settle(green=outcome.verdict == "pass" and not decision.causes)
    notice = messages.for_the_person(decision, issues, session.attempt_limit)
    notice = notice or (messages.late_result(issues, ()) if was_pending else "")
    return Reply(notice=notice, urgent=words.success and bool(issues))
