"""Answer an event that names the folders of an editor's workspace, and not the one where the agent works.

Each repository at or below those folders has a session of its own, and gets every event. What needs care is the final
message, which must not be held against a repository that it is not about. With `api` and `web` in a workspace:

    the turn changed    `api` hears                     `web` hears
    api                 the message                     nothing
    api and web         whether the work is done        the same, since a count or a file may be the other's
    neither             the message, if it is the one that was last changed, and no file elsewhere was written
"""

import copy
import os
import re
from collections.abc import Callable, Iterator

from truegreen.hooks.dialects import Dialect, Event, Reply
from truegreen.hooks.events import answer_in
from truegreen.hooks.guard import accepts_findings, files_written, switches_hooks_off
from truegreen.hooks.locations import Worktree, home, pointer, read_json, worktree_at
from truegreen.hooks.session import Session, session_in
from truegreen.records.errors import CannotMeasure

Place = tuple[Session, Worktree]


def places_in(event: Event, is_served: Callable[[Worktree], bool]) -> list[Place]:
    """Empty for the usual workspace, which is one folder in one repository."""
    folders: dict[str, list[str]] = {}
    for root in map(os.path.realpath, event.roots):
        if (around := worktree_at(root)) and is_served(around):
            if len(event.roots) == 1:
                return []
            folders.setdefault(around.root, []).append(root)
        else:
            for below in _enrolled_below(root):
                folders.setdefault(below, []).append(below)
    places = []
    for root, opened in folders.items():
        if (worktree := worktree_at(root)) and worktree.root == root and is_served(worktree):
            session = session_in(worktree, event.session)
            session.project = session.project if session.base.commit else os.path.commonpath(opened)
            places.append((session, worktree))
    return places


def _enrolled_below(folder: str) -> list[str]:
    """From what `init` recorded, so that no folder is searched. A worktree inside another is some other agent's."""
    found = {root for root in _enrolled_worktrees() if _is_within(root, folder)}
    return sorted(root for root in found if not any(_is_within(root, other) for other in found - {root}))


def _enrolled_worktrees() -> Iterator[str]:
    for repository in _folders_in(os.path.join(home(), "repositories")):
        enrolment = read_json(os.path.join(repository, "enrolment.json"))
        if enrolment.get("agents") and isinstance(git := enrolment.get("git"), str):
            yield str(enrolment.get("root") or os.path.dirname(git))
            if os.path.basename(git) == ".git":
                yield os.path.dirname(git)
            for linked in _folders_in(os.path.join(git, "worktrees")):
                yield os.path.dirname(os.path.realpath(os.path.join(linked, pointer(os.path.join(linked, "gitdir")))))


def _folders_in(folder: str) -> list[str]:
    return [os.path.join(folder, name) for name in os.listdir(folder)] if os.path.isdir(folder) else []


def _is_within(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def answer_each(dialect: Dialect, event: Event, places: list[Place]) -> Reply:
    """A repository that cannot be checked keeps no other from being checked."""
    events = _at_a_stop(event, places) if event.kind == "stop" else [_as_heard_in(w.root, event) for _, w in places]
    errors: list[Exception] = []

    def answer_one(its_event: Event, place: Place) -> Reply:
        try:
            reply = answer_in(dialect, its_event, *place)
            if event.kind in ("prompt", "tool"):
                _note_where_it_writes(event, place[0])
        except (CannotMeasure, OSError) as error:
            errors.append(error)
            return Reply()
        if event.kind == "stop":
            reply.refusal, reply.notice = (
                t and f"{t}\nThis is about {place[1].root}." for t in (reply.refusal, reply.notice)
            )
        return reply

    if event.kind == "stop" and len(places) > 1:  # their waits must not add up to more than the hook may take
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(len(places)) as threads:
            replies = list(threads.map(answer_one, events, places))
    else:
        replies = list(map(answer_one, events, places))
    if errors and not any(reply.refusal for reply in replies):
        raise errors[0]
    return Reply(
        refusal=_joined(reply.refusal for reply in replies),
        notice=_joined(reply.notice for reply in replies),
        context=_joined(reply.context for reply in replies),
        urgent=any(reply.urgent for reply in replies),
    )


def _joined(texts: Iterator[str]) -> str:
    return "\n\n".join(dict.fromkeys(filter(None, texts)))


def _written(event: Event) -> list[str]:
    """Each file itself, and the one that it links to."""
    spelled = filter(str.isprintable, files_written(event.tool, event.tool_input))
    paths = [os.path.join(event.folder, os.path.expanduser(path)) for path in spelled]
    links = [os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path)) for path in paths]
    return [*links, *map(os.path.realpath, paths)]


def _as_heard_in(root: str, event: Event) -> Event:
    """An edit in another repository says only that the agent is at work."""
    is_forbidden = any(check(event.tool, event.tool_input) for check in (switches_hooks_off, accepts_findings))
    if is_forbidden or any(_is_within(path, root) for path in _written(event)):
        return event
    bare = copy.copy(event)
    bare.tool, bare.tool_input = "", None
    return bare


def _note_where_it_writes(event: Event, session: Session) -> None:
    """It holds from a write outside the repository, but in the workspace, until the person's next prompt."""
    if event.kind == "prompt":
        elsewhere = session.turn.wrote_elsewhere and "truegreen:" in event.prompt
    else:
        outside = [path for path in _written(event) if not _is_within(path, session.root)]
        in_the_workspace = any(_is_within(path, os.path.realpath(root)) for path in outside for root in event.roots)
        elsewhere = session.turn.wrote_elsewhere or in_the_workspace
    if elsewhere != session.turn.wrote_elsewhere:
        with session:
            session.turn.wrote_elsewhere = elsewhere


def _at_a_stop(event: Event, places: list[Place]) -> list[Event]:
    """The event as each repository is to hear it."""
    sessions = [session for session, _ in places]
    message = event.message or next((each.turn.response for each in sessions if each.turn.response), "")
    if not message and os.path.isfile(event.transcript):
        from truegreen.agents.transcripts import transcript_or_empty

        message = transcript_or_empty(event.transcript).final_message
    changed = [session for session in sessions if _was_changed(session)]
    last = [session for session in sessions if session.turn.changed_last] or sessions[:1]
    meant = changed or [session for session in last if not session.turn.wrote_elsewhere]
    events = []
    for session in sessions:
        with session:
            session.turn.response = ""
            session.turn.changed_last = session in changed if changed else session.turn.changed_last
        events.append(its_event := copy.copy(event))
        if meant == [session]:
            its_event.message = _from_its_root(message, session.root, event.roots)
        else:
            its_event.message, its_event.transcript = _only_its_status(message) if session in meant else "", ""
    return events


def _was_changed(session: Session) -> bool:
    """Work that was sent back is still open, though nothing was done about it."""
    from truegreen.hooks.fingerprint import fingerprint

    if session.turn.sent_back:
        return True
    try:
        if session.check.fingerprint and session.check.fingerprint == fingerprint(session.root):
            return False
        from truegreen.hooks.session_base import take_snapshot

        with take_snapshot(session) as snapshot:
            if not session.base.seen:
                return snapshot.now.snapshot
            return snapshot.now.tree != snapshot.repository.tree_of(session.base.seen)
    except (CannotMeasure, OSError):  # its own stop meets the same obstacle, and reports it
        return False


def _only_its_status(message: str) -> str:
    from truegreen.hooks.final_message import FinalMessage

    said = FinalMessage(message)
    if not said.is_readable:
        return ""
    return "Status: done" if said.success or said.excuses else "Status: not done"


def _from_its_root(message: str, root: str, opened: list[str]) -> str:
    """The agent calls `docs/a.md` of the repository `api` by its path in the workspace, `api/docs/a.md`."""
    above = (folder for folder in map(os.path.realpath, opened) if folder != root and _is_within(root, folder))
    names = {os.path.basename(root), *(os.path.relpath(root, folder) for folder in above)}

    def shortened(found: re.Match[str]) -> str:
        is_its_own = os.path.lexists(os.path.join(root, found[0]))
        return found[0] if is_its_own else found[1]

    return re.sub(rf"(?<![\w/.-])(?:{'|'.join(map(re.escape, sorted(names)))})/([\w/.-]*\w)", shortened, message)
