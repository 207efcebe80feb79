"""The events before the agent works: pin or update the base, and pass on results that came in meanwhile."""

import shutil
import time
from typing import Literal

from truegreen.git.trees import Tree, differing
from truegreen.hooks import activity, messages, session_base
from truegreen.hooks.checks import DetachedCheck
from truegreen.hooks.dialects import Dialect, Event, Reply
from truegreen.hooks.locations import Worktree, read_json, write_json
from truegreen.hooks.session import Session, last_active, sessions_beside, sessions_of
from truegreen.hooks.session_base import Snapshot, is_pinned, note_variables, take_snapshot

_KEPT_SECONDS = 30 * 24 * 3600


def begin(dialect: Dialect, event: Event, session: Session, worktree: Worktree) -> Reply:
    """A session's start, or a prompt."""
    is_first = not session.base.commit
    earlier = [] if session.base.commit else sessions_of(worktree)
    latest = next((each for each in earlier if each.environment.variables), None)
    # Some agents give a resumed or forked session a new id, and some do not say where a session comes from.
    # Clearing the conversation starts afresh, unless the agent has just been sent back.
    if latest and (event.resumed or (event.source in ("", "clear") and latest.turn.sent_back)):
        session.inherit(latest)
        if not session.turn.in_turn:
            activity.note_the_persons_turn(session)
    note_variables(session.environment)
    reply = _news(dialect, event, session)
    with take_snapshot(session) as snapshot:
        if not session.base.commit:
            is_new = bool(event.source) and not event.resumed
            _pin_afresh(snapshot, None if is_new else _in_another_worktree(event, session, worktree))
            reply = _left_open(dialect, event, earlier, snapshot)
        elif event.kind == "prompt" and not session.turn.in_turn and is_pinned(snapshot.repository, session.base):
            _after_the_persons_turn(snapshot)
        snapshot.update_base()
    session.turn.in_turn = session.turn.in_turn or event.kind == "prompt"
    if (event.kind == "start" or is_first) and event.kind in dialect.tells_agent:  # a start also follows a compaction
        reply.context = f"{reply.context}\n\n{messages.STATUS_LINE}".lstrip()
    return reply


def catch_up(dialect: Dialect, event: Event, session: Session, worktree: Worktree) -> Reply:
    """Before a tool call. Where the session's start was missed, what is not committed counts as the agent's."""
    if session.base.commit:
        return _news(dialect, event, session)
    note_variables(session.environment)
    with take_snapshot(session) as snapshot:
        session_base.pin(snapshot.repository, session, snapshot.repository.find_commit("HEAD") or snapshot.now.commit)
        if other := _in_another_worktree(event, session, worktree):
            session_base.leave_out(snapshot.repository, session.base, other.authorship.agents_commits, [])
        snapshot.update_terms()
    return Reply()


def _in_another_worktree(event: Event, session: Session, worktree: Worktree) -> Session | None:
    """The session that this one goes on from, if that began in another worktree. It is read, and never saved."""
    found = sessions_beside(worktree, session.name_hash) or (sessions_beside(worktree) if event.resumed else [])
    if found and found[0].turn.in_turn:
        activity.note_the_agents_turn(found[0])
    return found[0] if found else None


def _pin_afresh(snapshot: Snapshot, earlier: Session | None) -> None:
    """What the agent committed in the earlier session is not excused by being in the new base's history."""
    session, own, since = snapshot.session, [], []
    if earlier is session:  # after the person's branch switch, only what no stop has judged
        own, since = session.authorship.made_elsewhere, [session.base.seen]
    elif earlier:
        own = earlier.authorship.agents_commits
    session_base.pin(snapshot.repository, session, snapshot.now.commit)
    session_base.leave_out(snapshot.repository, session.base, own, since)
    session.base.seen = snapshot.now.commit
    if session.base.commit == snapshot.now.commit:
        snapshot.settle(green=False)


def _after_the_persons_turn(snapshot: Snapshot) -> None:
    repository, session = snapshot.repository, snapshot.session
    seen = repository.tree_of(session.base.seen) if session.base.seen else snapshot.now.tree
    if session_base.has_switched(repository, session.base):
        _pin_afresh(snapshot, session)
    elif seen != snapshot.now.tree:
        session_base.follow_git(repository, session, snapshot.now)
        is_all_theirs = session_base.take_in_the_persons_edits(repository, session, snapshot.now)
        session.base.seen = snapshot.now.commit
        if seen == session.check.settled and is_all_theirs:
            snapshot.settle(green=False)
    elif snapshot.is_settled:
        snapshot.settle(green=session.check.green)


def _news(dialect: Dialect, event: Event, session: Session) -> Reply:
    outcome = DetachedCheck(session, session.check.pending).outcome() if session.check.pending else None
    if outcome is None or event.kind not in dialect.tells_person:
        return Reply()
    from truegreen.hooks import stop

    return stop.late_result(session, outcome, reaches_agent=event.kind in dialect.tells_agent)


def _left_open(dialect: Dialect, event: Event, earlier: list[Session], snapshot: Snapshot) -> Reply:
    """Each session's findings are mentioned once. Sessions that have long been idle are forgotten."""
    lines: list[str] = []
    for session in earlier:
        if last_active(session) < time.time() - _KEPT_SECONDS:
            shutil.rmtree(session.folder, ignore_errors=True)
        elif session.told.open_findings or session.check.pending:
            if (fate := _fate_of_the_work(session, snapshot)) == "discarded":
                continue
            lines += [messages.since_changed(line) if fate == "changed" else line for line in _unmentioned(session)]
    if not lines:
        return Reply()
    notice = messages.left_open(list(dict.fromkeys(lines)))
    return Reply(notice=notice, context=notice if event.kind in dialect.tells_agent else "")


def _fate_of_the_work(session: Session, snapshot: Snapshot) -> Literal["kept", "changed", "discarded"]:
    if not session.check.open_work or not all(map(snapshot.repository.find_commit, session.check.open_work)):
        return "kept"
    base, left, now = (Tree(snapshot.repository, commit) for commit in (*session.check.open_work, snapshot.now.commit))
    if left.id == now.id:
        return "kept"
    work = set(differing(base, left))
    return "discarded" if work and work.isdisjoint(differing(base, now)) else "changed"


def _unmentioned(session: Session) -> list[str]:
    """That session may be waiting at a stop, so it is neither locked nor changed."""
    lines = session.told.open_findings
    if session.check.pending:
        outcome = DetachedCheck(session, session.check.pending).outcome()
        lines = [messages.in_brief(f) for f in outcome.findings] if outcome else ["Its last stop was not verified"]
    elif (check := DetachedCheck.newest(session)) and (outcome := check.outcome()):
        accepted = set(map(messages.in_brief, outcome.accepted))
        lines = [line for line in lines if line not in accepted]
    mentioned = read_json(file := session.file("mentioned.json")).get("lines", [])
    if new := [line for line in lines if line not in mentioned]:
        write_json(file, {"lines": lines})
    return new
