"""A stop that changed something or claims something: verify, wait a while, decide."""

import os
from pathlib import Path

from truegreen.agents.hooks.protocol import Event, Reply
from truegreen.loop import hearing, wording
from truegreen.loop.checks import DetachedCheck
from truegreen.loop.outcomes import CheckOutcome
from truegreen.loop.places import short_hash
from truegreen.loop.session import Session
from truegreen.loop.visits import Visit, note_variables, visit
from truegreen.loop.words import Words
from truegreen.workspace.secrets import Masker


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
    return Reply(notice=wording.still_running(session.wait_seconds), urgent=words.success)


def _supersede(session: Session) -> None:
    earlier, session.pending = DetachedCheck(session, session.pending), ""
    if outcome := earlier.outcome():
        hearing.pin_red_tests(session, outcome)
    earlier.end()


def _conclude(here: Visit, outcome: CheckOutcome, words: Words, *, was_pending: bool) -> Reply:
    session = here.session
    issues, decision = hearing.weigh(here.repository, session, outcome, words, here.now)
    if decision.action == "send_back":
        session.attempts += 1
        hearing.tell_agent(session, issues)
        return Reply(refusal=wording.send_back(decision, issues, session.attempts, session.attempt_limit))
    hearing.tell_person(session, issues)
    session.given_up = hearing.joined(session.given_up, (issue.key for issue in decision.causes))
    session.attempts = session.attempts if decision.action == "give_up" else 0
    here.settle(green=outcome.verdict == "pass" and not decision.causes)
    notice = wording.for_the_person(decision, issues, session.attempt_limit)
    notice = notice or (wording.late_result(issues, ()) if was_pending else "")
    return Reply(notice=notice, urgent=words.success and bool(issues))
