"""What is remembered about one agent session in one worktree. It is working state, not evidence.

The state is grouped by job, and a function that needs one group is given only that group. `session.json` holds all
the groups' fields in one flat object. These are plain classes because every hook event reads them, and importing
`dataclasses` or `msgspec` would take longer than the rest of the event.
"""

import os
import time

from truegreen.files import locks
from truegreen.files.writing import make_folder
from truegreen.hooks.dialects import Payload
from truegreen.hooks.locations import Worktree, home, read_json, short_hash, worktree_at, write_json

_FORMAT = 1
_LONGEST_TASK_SECONDS = 6 * 3600
# The fields whose keys in `session.json` differ from their names.
_KEYS = {
    "commit": "base",
    "committed": "committed_base",
    "taken_in": "anchors",
    "read_from": "terms_of",
    "agent": "told_agent",
    "person": "told_person",
}


class SessionBase:
    """What the agent's work is judged against. `session_base` keeps it up to date."""

    def __init__(self) -> None:
        self.commit = ""  # empty until the session's start has been seen
        self.committed = ""  # the base without the person's uncommitted edits
        self.taken_in: list[str] = []  # the newest of other people's commits that the base includes
        self.arrived: list[str] = []  # the files that such commits have changed since the session began
        self.red_before: list[str] | None = None  # the tests that were red at the base before any arrived, if known
        self.red_pins: list[Payload] = []
        self.head = ""  # where git stood when the base was last brought up to date
        self.branch = ""
        self.seen = ""  # the snapshot at the end of the last turn


class Authorship:
    """Who made which commit, as far as `activity` has read the reflogs."""

    def __init__(self) -> None:
        self.branch_tips: list[str] = []  # when the base was pinned
        self.reflog_start = 0  # the length of HEAD's reflog at that time
        self.reflog_marks: dict[str, list[int]] = {}  # the size and checksum of each reflog
        self.reflogs_read = 0  # when, in seconds since 1970
        self.turn_began = 0.0
        self.worktrees: list[str] = []  # the reflogs of the worktrees that existed when the turn began
        self.made_here: list[str] = []  # by the agent, in this worktree
        self.made_elsewhere: list[str] = []  # by the agent, where no stop of this session looks
        self.others_commits: list[str] = []

    @property
    def agents_commits(self) -> list[str]:
        return [*self.made_here, *self.made_elsewhere]


class HookTerms:
    """What the hooks need from the base's contract."""

    def __init__(self) -> None:
        self.read_from = ""  # the base whose contract this is
        self.contract = ""  # its path
        self.locked: list[str] = []
        self.strict = False
        self.wait_seconds = 0.0
        self.attempt_limit = 0


class Turn:
    def __init__(self) -> None:
        self.in_turn = False  # edits are the agent's from a prompt or a tool call until it is let go
        self.sent_back = False
        self.attempts = 0
        self.marked = False  # an urgent notice has gone out in this turn
        self.response = ""  # the final message, from an agent that sends it apart from the stop
        self.heard_hash = ""  # of the whole turn's text at the last stop, from an agent that sends that
        self.heard_span = [0, 0]  # the part of it that was new then
        self.changed_last = False  # of the repositories in a workspace, the last turn with changes was in this one
        self.wrote_elsewhere = False  # in this turn, a tool wrote to another part of the workspace


class LastCheck:
    """Either a tree is settled, or its check is pending, or the agent has been sent back."""

    def __init__(self) -> None:
        self.settled = ""  # the tree on which nothing is left to do or say
        self.fingerprint = ""  # of the files on disk, while they hold the settled tree
        self.green = False  # the settled tree's tests are known to be green
        self.accepted_message = ""  # the hash of the last final message that was let through on that tree
        self.pending = ""  # the key of a check that outlasted its stop
        self.pending_message = ""  # the final message of that stop
        self.early_tree = ""  # the last tree that was sent back before its whole run had ended
        self.early_tests: list[str] = []  # the tests that failed on it
        self.open_work: list[str] = []  # the base and the snapshot of the last check


class Told:
    """Who has been told what, so that it is not said again. The first three lists hold the keys of issues."""

    def __init__(self) -> None:
        self.agent: list[str] = []
        self.person: list[str] = []
        self.given_up: list[str] = []  # the attempts ran out on these
        self.to_restore: list[str] = []  # protected files that the agent has been asked to put back
        self.open_findings: list[str] = []  # one line each, for the next session to mention
        self.ledger_read = -1  # acceptances up to this entry of the ledger are no news to the person


class HookEnvironment:
    """The hooks' variables, for the MCP server."""

    def __init__(self) -> None:
        self.variables: dict[str, str] = {}
        self.withheld: list[str] = []  # the names of secrets, whose values are not stored


class Session:
    """`with session:` locks it, reads it afresh and saves it at the end."""

    def __init__(self, folder: str, root: str) -> None:
        self.folder = folder
        self.root = root
        self.project = root  # where the session began: the agent's own `cd` does not move it
        self.base = SessionBase()
        self.authorship = Authorship()
        self.terms = HookTerms()
        self.turn = Turn()
        self.check = LastCheck()
        self.told = Told()
        self.environment = HookEnvironment()
        self._load()

    @property
    def project_folder(self) -> str:
        return self.project if os.path.isdir(self.project) else self.root

    @property
    def name_hash(self) -> str:
        """The same for one agent session in every worktree."""
        return os.path.basename(self.folder).partition("-")[0]

    def file(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def __enter__(self) -> "Session":
        make_folder(self.folder)
        self._lock = locks.hold(self.file("lock"))
        self._load()
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            self.save()
        finally:
            self._lock.close()

    def save(self) -> None:
        write_json(self.file("session.json"), {"format": _FORMAT, **self.as_stored()})

    def inherit(self, other: "Session") -> None:
        """A pending check is left behind, since its files are in the other session's folder."""
        self.update(other.as_stored())
        self.check.pending = self.check.pending_message = ""

    def as_stored(self) -> Payload:
        return {key: getattr(owner, name) for key, owner, name in self._fields()}

    def update(self, stored: Payload) -> None:
        for key, owner, name in self._fields():
            if key in stored:
                setattr(owner, name, stored[key])

    def _fields(self) -> list[tuple[str, object, str]]:
        groups = (self.base, self.authorship, self.terms, self.turn, self.check, self.told, self.environment)
        grouped = [(_KEYS.get(name, name), group, name) for group in groups for name in vars(group)]
        return [("root", self, "root"), ("project", self, "project"), *grouped]

    def _load(self) -> None:
        stored = read_json(self.file("session.json"))
        if stored.get("format") == _FORMAT:
            self.update(stored)


def _sessions_folder() -> str:
    return os.path.join(home(), "sessions")


def session_in(worktree: Worktree, name: str) -> Session:
    return Session(os.path.join(_sessions_folder(), f"{short_hash(name)}-{worktree.id}"), worktree.root)


def find_session(name: str, folder: str) -> tuple[Session, Worktree] | None:
    """An agent that wanders into a submodule or out of the repository is still judged where it began."""
    here = worktree_at(folder)
    if here and (session := session_in(here, name)).base.commit:
        return session, here
    for earlier in _sessions(prefix=f"{short_hash(name)}-") if name else ():
        there = worktree_at(earlier.root) if os.path.isdir(earlier.root) else None
        if there and not (here and here.repository_id == there.repository_id):
            return earlier, there
    if here is None:
        return None
    session.project = os.path.realpath(folder)
    return session, here


def lead_of(session: Session, worktree: Worktree) -> Session:
    """A tool call under an id that no start or prompt had is a subagent's. It may go on after its lead has stopped."""
    others = [] if session.base.commit else sessions_of(worktree)
    recent = [other for other in others if last_active(other) > time.time() - _LONGEST_TASK_SECONDS]
    return max(recent, key=lambda other: other.turn.in_turn, default=session)


def sessions_of(worktree: Worktree) -> list[Session]:
    """The most recently active first."""
    return _sessions(suffix=f"-{worktree.id}")


def sessions_beside(worktree: Worktree, name_hash: str = "") -> list[Session]:
    """Those in the repository's other worktrees, the most recently active first."""
    places = ((each, worktree_at(each.root)) for each in _sessions(prefix=name_hash) if each.root != worktree.root)
    return [
        each
        for each, there in places
        if there and there.root == each.root and there.repository_id == worktree.repository_id
    ]


def _sessions(prefix: str = "", suffix: str = "") -> list[Session]:
    parent = _sessions_folder()
    names = os.listdir(parent) if os.path.isdir(parent) else []
    found = [Session(os.path.join(parent, n), "") for n in names if n.startswith(prefix) and n.endswith(suffix)]
    return sorted((session for session in found if session.base.commit), key=last_active, reverse=True)


def last_active(session: Session) -> float:
    return os.path.getmtime(session.file("session.json"))
