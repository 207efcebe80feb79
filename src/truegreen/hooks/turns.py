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
from truegreen.hooks.session_base import Visit, note_variables, repository_of, visit

_KEPT_SECONDS = 30 * 24 * 3600


def begin(dialect: Dialect, event: Event, session: Session, worktree: Worktree) -> Reply:
    """A session's start, or a prompt."""
    earlier = [] if session.base else sessions_of(worktree)
    latest = next((each for each in earlier if each.variables), None)
    # Some agents give a resumed or forked session a new id, and some do not say where a session comes from.
    # Clearing the conversation starts afresh, unless the agent has just been sent back.
    if latest and (event.resumed or (event.source in ("", "clear") and latest.sent_back)):
        session.inherit(latest)
        if not session.in_turn:
            activity.note_the_persons_turn(session)
    note_variables(session)
    reply = _news(dialect, event, session)
    with visit(session) as here:
        if not session.base:
            is_new = bool(event.source) and not event.resumed
            _pin_afresh(here, None if is_new else _in_another_worktree(event, session, worktree))
            reply = _left_open(dialect, event, earlier, here)
        elif event.kind == "prompt" and not session.in_turn and session_base.is_pinned(here.repository, session):
            _after_the_persons_turn(here)
        here.update_base()
    session.in_turn = session.in_turn or event.kind == "prompt"
    return reply


def catch_up(dialect: Dialect, event: Event, session: Session, worktree: Worktree) -> Reply:
    """Before a tool call. Where the session's start was missed, what is not committed counts as the agent's."""
    if session.base:
        return _news(dialect, event, session)
    note_variables(session)
    with visit(session) as here:
        session_base.pin(here.repository, session, here.repository.find_commit("HEAD") or here.now.commit)
        if other := _in_another_worktree(event, session, worktree):
            session_base.leave_out(here.repository, session, [*other.made_here, *other.made_elsewhere], [])
        here.update_terms()
    return Reply()


def _in_another_worktree(event: Event, session: Session, worktree: Worktree) -> Session | None:
    """The session that this one goes on from, if that began in another worktree. It is read, and never saved."""
    found = sessions_beside(worktree, session.name_hash) or (sessions_beside(worktree) if event.resumed else [])
    if found and found[0].in_turn:
        activity.note_the_agents_turn(found[0])
    return found[0] if found else None


def _pin_afresh(here: Visit, earlier: Session | None) -> None:
    """What the agent committed in the earlier session is not excused by being in the new base's history."""
    session, own, since = here.session, [], []
    if earlier is session:  # after the person's branch switch, only what no stop has judged
        own, since = session.made_elsewhere, [session.seen]
    elif earlier:
        own = [*earlier.made_here, *earlier.made_elsewhere]
    session_base.pin(here.repository, session, here.now.commit)
    session_base.leave_out(here.repository, session, own, since)
    session.seen = here.now.commit
    if session.base == here.now.commit:
        here.settle(green=False)


def _after_the_persons_turn(here: Visit) -> None:
    repository, session = here.repository, here.session
    seen = repository.tree_of(session.seen) if session.seen else here.now.tree
    if session_base.has_switched(repository, session):
        _pin_afresh(here, session)
    elif seen != here.now.tree:
        session_base.follow_git(repository, session, here.now)
        is_all_theirs = session_base.take_in_the_persons_edits(repository, session, here.now)
        session.seen = here.now.commit
        if seen == session.settled and is_all_theirs:
            here.settle(green=False)
    elif here.is_settled:
        here.settle(green=session.green)


def _news(dialect: Dialect, event: Event, session: Session) -> Reply:
    outcome = DetachedCheck(session, session.pending).outcome() if session.pending else None
    if outcome is None or event.kind not in dialect.tells_person:
        return Reply()
    from truegreen.hooks import stop
    from truegreen.hooks.final_message import Words

    subject = outcome.report.subject
    with repository_of(session) as repository:
        issues, decision = stop.weigh(repository, session, outcome, Words(session.pending_message), subject)
    news = [issue for issue in issues if issue.key not in session.told_person]
    reply = Reply(notice=messages.late_result(issues, news))
    stop.tell_person(session, issues)
    if subject and not decision.causes:
        session.settled, session.green, session.accepted_message = subject.tree, outcome.verdict == "pass", ""
    if (for_agent := [issue for issue in news if issue.nature != "error"]) and event.kind in dialect.tells_agent:
        details = messages.in_detail([issue.finding for issue in for_agent])
        reply.context = f"truegreen: the check of your last stop has finished, and found this.\n\n{details}"
        stop.tell_agent(session, for_agent)
    return reply


def _left_open(dialect: Dialect, event: Event, earlier: list[Session], here: Visit) -> Reply:
    """Each session's findings are mentioned once. Sessions that have long been idle are forgotten."""
    lines: list[str] = []
    for session in earlier:
        if last_active(session) < time.time() - _KEPT_SECONDS:
            shutil.rmtree(session.folder, ignore_errors=True)
        elif (session.open_findings or session.pending) and (fate := _fate_of_the_work(session, here)) != "discarded":
            lines += [messages.since_changed(line) if fate == "changed" else line for line in _unmentioned(session)]
    if not lines:
        return Reply()
    notice = messages.left_open(list(dict.fromkeys(lines)))
    return Reply(notice=notice, context=notice if event.kind in dialect.tells_agent else "")


def _fate_of_the_work(session: Session, here: Visit) -> Literal["kept", "changed", "discarded"]:
    if not session.open_work or not all(map(here.repository.find_commit, session.open_work)):
        return "kept"
    base, left, now = (Tree(here.repository, commit) for commit in (*session.open_work, here.now.commit))
    if left.id == now.id:
        return "kept"
    work = set(differing(base, left))
    return "discarded" if work and work.isdisjoint(differing(base, now)) else "changed"


def _unmentioned(session: Session) -> list[str]:
    """That session may be waiting at a stop, so it is neither locked nor changed."""
    lines = session.open_findings
    if session.pending:
        outcome = DetachedCheck(session, session.pending).outcome()
        lines = [messages.in_brief(f) for f in outcome.findings] if outcome else ["Its last stop was not verified"]
    mentioned = read_json(file := session.file("mentioned.json")).get("lines", [])
    if new := [line for line in lines if line not in mentioned]:
        write_json(file, {"lines": lines})
    return new
