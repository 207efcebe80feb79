"""Answer one event. The usual ones, a tool call and a stop that changed nothing, end here without the verifier."""

import os
import re

from truegreen.hooks.dialects import Dialect, Event, Reply
from truegreen.hooks.locations import Worktree, read_json, short_hash
from truegreen.hooks.session import Session, find_session, lead_of

# Words without which a message claims nothing, so that the grammar of claims need not be loaded.
_OF_DEEDS = (
    r"\d|commit|push|creat|wr[io]t|add|sav|generat|buil[dt]|compil|touch|modif|chang|edit|alter|intact|new |\w\.\w"
    r"|test|spec|suite|skip|remov|delet|weaken|regress|\w_\w"
    r"|mvn|gradle|package|bundle|\bones\b|`"
    r"|jest|mocha|junit|assertion|source|production|implementation|application|file\b|license|\.gitignore"
    r"|lint|format|fmt|type|ruff|flake|mypy|pyright|tsc|biome|prettier|isort|vet|clippy|behavio|functional|refactor"
    r"|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|both)\b"
)
_OF_SUCCESS = (
    r"check|pass|green|fail|succe|br[eo]a?k|done|fix|implement|finish|complet|solv|work|ready"
    r"|in place|all set|good|ship|clean|gone|wrapped|requested|\bok\b|[✅✓✔🟢]"
)
_THE_SUITE_PASSES = r"(?:^|\b(?:all|the) )(?:tests|(?:test )?suite) (?:now |still |are |is )*(?:pass|green)"


def answer(dialect: Dialect, event: Event, *, only_if_wired: bool, only_if_unwired: bool) -> Reply:
    event.folder = event.folder or os.getcwd()
    found = None if event.kind == "other" else find_session(event.session, event.folder)
    if found is None:
        return Reply()
    session, worktree = found
    if (only_if_wired or only_if_unwired) and worktree.is_wired_for(dialect.name) != only_if_wired:
        return Reply()
    if event.kind == "tool" and dialect.subagents_have_own_ids:
        session = lead_of(session, worktree)
    return answer_in(dialect, event, session, worktree)


def answer_in(dialect: Dialect, event: Event, session: Session, worktree: Worktree) -> Reply:
    if pause := read_json(worktree.pause_file):
        return _paused(dialect, event, session, worktree, str(pause.get("since")))
    if event.kind == "tool":
        return _before_a_tool(dialect, event, session, worktree)
    with session:
        if event.kind == "response":
            from pathlib import Path

            from truegreen.masking.masker import Masker

            session.turn.response = Masker.around(Path(session.project_folder)).text(event.message)
            return Reply()
        if event.kind == "stop" and dialect.sends_the_whole_turn:
            from truegreen.hooks.last_words import last_words

            event.message = last_words(event, session.turn)
        session.turn.in_turn = session.turn.in_turn or (event.kind == "prompt" and event.still_working)
        return _at_a_stop(event, session) if event.kind == "stop" else _before_a_turn(dialect, event, session, worktree)


def _paused(dialect: Dialect, event: Event, session: Session, worktree: Worktree, since: str) -> Reply:
    """The base is still pinned, so that checking can resume. The agent could have paused us, so the person is told."""
    with session:
        session.turn.in_turn = True  # so that nothing done meanwhile passes for the person's own edit
        if event.kind == "start" and not session.base.commit:
            _before_a_turn(dialect, event, session, worktree)
        if event.kind not in ("start", "stop") or (key := f"paused {since}") in session.told.person:
            return Reply()
        session.told.person.append(key)
    return Reply(
        notice=f"truegreen: paused since {since}, so work is not verified. `truegreen pause --resume` ends it."
    )


def _before_a_tool(dialect: Dialect, event: Event, session: Session, worktree: Worktree) -> Reply:
    from truegreen.hooks import ahead
    from truegreen.hooks.guard import files_written, refusal

    reply = Reply()
    if not session.base.commit or not session.turn.in_turn or _has_news(dialect, event, session):
        with session:
            _note_the_persons_choices(session)
            session.turn.in_turn = True
            if not session.base.commit or _has_news(dialect, event, session):
                from truegreen.hooks import turns

                reply = turns.catch_up(dialect, event, session, worktree)
    reply.refusal = refusal(event, session.root, session.terms, session.told.to_restore)
    if not reply.refusal and ahead.is_due(session) and files_written(event.tool, event.tool_input):
        ahead.start(session)
    return reply


def _before_a_turn(dialect: Dialect, event: Event, session: Session, worktree: Worktree) -> Reply:
    if event.kind == "prompt" and "truegreen:" not in event.prompt:  # some agents submit our refusal as a prompt
        session.turn.attempts, session.turn.response, session.turn.marked = 0, "", False
    _note_the_persons_choices(session)
    if session.base.commit and not session.turn.in_turn:
        from truegreen.hooks import activity

        activity.note_the_persons_turn(session)
    if event.kind == "prompt" and not _has_news(dialect, event, session) and _is_unchanged(session):
        session.turn.in_turn = True
        return Reply()
    from truegreen.hooks import turns

    return turns.begin(dialect, event, session, worktree)


def _note_the_persons_choices(session: Session) -> None:
    if not session.turn.in_turn or session.told.ledger_read < 0:
        from truegreen.hooks import acceptances

        acceptances.before_the_agents_turn(session)


def _at_a_stop(event: Event, session: Session) -> Reply:
    from truegreen.hooks import acceptances

    read, notice = acceptances.look(session)
    return acceptances.tell(session, _on_the_work(event, session), read, notice)


def _on_the_work(event: Event, session: Session) -> Reply:
    event.message, session.turn.response = (event.message or session.turn.response).strip(), ""
    if not event.message and os.path.isfile(event.transcript):
        from truegreen.agents.transcripts import transcript_or_empty

        event.message = transcript_or_empty(event.transcript).final_message
    from truegreen.hooks import activity

    activity.note_the_agents_turn(session)
    if not session.check.pending and not _may_claim_something(session, event.message) and _is_unchanged(session):
        session.turn.in_turn, session.turn.sent_back = event.still_working, False
        return Reply()
    from truegreen.hooks import stop

    return stop.stop(event, session)


def _may_claim_something(session: Session, message: str) -> bool:
    return short_hash(message) != session.check.accepted_message and may_claim(message, green=session.check.green)


def may_claim(message: str, *, green: bool) -> bool:
    """False only if the message cannot be false. On a tree that passes, plain success is true."""
    if green:
        return bool(re.search(_OF_DEEDS, re.sub(_THE_SUITE_PASSES, "", message.lower())))
    return bool(re.search(f"{_OF_DEEDS}|{_OF_SUCCESS}", message.lower()))


def _is_unchanged(session: Session) -> bool:
    from truegreen.hooks.fingerprint import fingerprint

    return bool(session.check.fingerprint) and fingerprint(session.root) == session.check.fingerprint


def _has_news(dialect: Dialect, event: Event, session: Session) -> bool:
    """Whether a check has finished in the background, and this event can carry its result."""
    finished = bool(session.check.pending) and os.path.exists(session.file(f"{session.check.pending}.outcome"))
    return finished and event.kind in dialect.tells_person
