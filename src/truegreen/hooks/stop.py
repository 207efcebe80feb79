"""A stop that changed something or claims something: gather the facts, ask `stop_policy`, and save its answer."""

import os
import time
from pathlib import Path
from typing import assert_never

import msgspec
from msgspec.structs import replace

from truegreen.git.repository import Repository
from truegreen.hooks import messages, red_pins
from truegreen.hooks.checks import DetachedCheck
from truegreen.hooks.dialects import Event, Reply
from truegreen.hooks.final_message import FinalMessage
from truegreen.hooks.locations import short_hash
from truegreen.hooks.records import CheckOutcome
from truegreen.hooks.session import Session
from truegreen.hooks.session_base import Snapshot, note_variables, repository_of, take_snapshot
from truegreen.hooks.stop_policy import (
    BrokeATest,
    Finished,
    NotYetVerified,
    Quiet,
    Ruling,
    Running,
    Stop,
    StopDecision,
    StopState,
    Wait,
    decide,
    decide_late,
)
from truegreen.masking.masker import Masker
from truegreen.process import slots
from truegreen.records.facts import Report, Subject
from truegreen.records.findings import Finding


def stop(event: Event, session: Session) -> Reply:
    note_variables(session.environment)
    with take_snapshot(session) as snapshot:
        snapshot.update_base()
        reply = _answer(snapshot, event)
    session.base.seen = snapshot.now.commit
    return reply


def late_result(session: Session, outcome: CheckOutcome, *, reaches_agent: bool) -> Reply:
    """Pass on the outcome of the pending check, at an event that is not a stop."""
    message = FinalMessage(session.check.pending_message)
    with repository_of(session) as repository:
        about_claims = _audit(repository, message, "", outcome.report, outcome.report.subject)
    late, state = decide_late(_state_of(session), Finished(outcome, about_claims), reaches_agent=reaches_agent)
    _record(session, state, outcome)
    notice = messages.late_result(late.issues, late.for_person)
    return Reply(notice=notice, context=messages.late_details(late.for_agent))


def _answer(snapshot: Snapshot, event: Event) -> Reply:
    session, now = snapshot.session, snapshot.now
    check = DetachedCheck.of(session, now)
    if session.check.pending not in ("", check.key):
        _end_the_pending_check(session)
    facts = Stop(
        message=FinalMessage(Masker.around(Path(session.project_folder)).text(event.message)),  # it will be stored
        message_hash=short_hash(event.message),
        tree=now.tree,
        fingerprint=snapshot.fingerprint,
        check_key=check.key,
        continued=event.continued,
        still_working=event.still_working,
    )
    recorded, outcome = _state_of(session), None
    decision, state = decide(recorded, facts, None)
    if isinstance(decision, Wait):
        slots.ask_for(snapshot.repository.work_folder)  # work ahead gives way while the worker starts
        claimed, early_seconds = decision.message.statement.claimed_checks, decision.seconds * decision.wants_bad_news
        check.ensure(now, os.environ, claimed_checks=claimed, early_seconds=early_seconds)
        session.check.open_work = [session.base.commit, now.commit]
        _record(session, state, None)
        session.save()
        transcript = event.transcript if decision.message is facts.message else ""
        with check.attended():
            decision, state, outcome = _await(check, decision, recorded, facts, snapshot, transcript)
    _record(session, state, outcome)
    if isinstance(decision, Ruling) and decision.early:
        session.told.open_findings = [messages.in_brief(issue.finding) for issue in decision.issues]
    match decision:
        case Quiet():
            return Reply()
        case Wait():
            raise AssertionError("The stop policy asked twice for the same check.")
        case NotYetVerified():
            notice = messages.still_running(state.wait_seconds, decision.claim, check.so_far())
            return Reply(notice=notice, urgent=decision.urgent)
        case Ruling():
            if decision.action == "send_back":
                failed = outcome.claimed_checks_that_fail if outcome else ()
                return Reply(refusal=messages.send_back(decision, state.attempts, state.attempt_limit, failed))
            return Reply(notice=messages.for_the_person(decision, state.attempt_limit), urgent=decision.urgent)
        case _:
            assert_never(decision)


def _await(
    check: DetachedCheck, wait: Wait, recorded: StopState, facts: Stop, snapshot: Snapshot, transcript: str
) -> tuple[StopDecision, StopState, CheckOutcome | None]:
    deadline = time.monotonic() + wait.seconds
    if wait.wants_bad_news and (news := check.wait_for_bad_news(wait.seconds)):
        decision, state = decide(recorded, facts, BrokeATest(news, snapshot.now.commit))
        if isinstance(decision, Ruling):
            check.end()  # the tree is about to change, and others may be waiting in the queue
            return decision, state, None
    result: Running | Finished = Running()
    if outcome := check.wait(deadline - time.monotonic()):
        result = Finished(outcome, _audit(snapshot.repository, wait.message, transcript, outcome.report, snapshot.now))
    return *decide(recorded, facts, result), outcome


def _state_of(session: Session) -> StopState:
    return msgspec.convert(session.as_stored(), StopState)


def _record(session: Session, state: StopState, outcome: CheckOutcome | None) -> None:
    session.update(msgspec.to_builtins(state, order="deterministic"))
    if outcome:
        session.told.open_findings = [messages.in_brief(f) for f in outcome.findings if f.severity != "error"]


def _end_the_pending_check(session: Session) -> None:
    """It is about an earlier tree. If it has finished, the tests that it saw red are still pinned."""
    earlier, session.check.pending = DetachedCheck(session, session.check.pending), ""
    if outcome := earlier.outcome():
        session.base.red_pins = msgspec.to_builtins(red_pins.after(_state_of(session).red_pins, outcome))
    earlier.end()


def _audit(
    repository: Repository, message: FinalMessage, transcript_file: str, report: Report, subject: Subject | None
) -> tuple[Finding, ...]:
    """The findings about the message's claims. `subject` has the report's tree, but may have been committed since."""
    if not message.statement.claims and not message.statement.hints:
        return ()
    from truegreen.claims.audit import audit_in

    transcript = None
    if os.path.isfile(transcript_file):
        from truegreen.agents.transcripts import transcript_or_empty

        transcript = transcript_or_empty(transcript_file)
    audit = audit_in(repository, message.statement, replace(report, subject=subject), transcript)
    return tuple(finding for finding in audit.findings if _adds_something(finding, report))


def _adds_something(finding: Finding, report: Report) -> bool:
    """A claim that is unmeasured, or in doubt because of the report's own findings, would only repeat them."""
    repeats = any(own.rule in finding.observed for own in report.findings if own.is_open)
    return finding.severity == "blocking" or (finding.severity == "review" and not repeats)
