"""What is remembered about one agent session in one worktree. It is working state, not evidence."""

import os

from truegreen.files import locks
from truegreen.files.writing import make_folder
from truegreen.hooks.dialects import Payload
from truegreen.hooks.locations import Worktree, home, read_json, short_hash, worktree_at, write_json

_FORMAT = 1


class Session:
    """`with session:` locks it, reads it afresh and saves it at the end."""

    def __init__(self, folder: str, root: str) -> None:
        self.folder = folder
        self.root = root
        self.project = root  # where the session began: the agent's own `cd` does not move it

        # The base, and where git stood when it was last brought up to date.
        self.base = ""
        self.committed_base = ""  # the base without the person's uncommitted edits
        self.anchors: list[str] = []  # other people's commits that the base takes in
        self.branch_tips: list[str] = []
        self.reflog_start = 0
        self.head = ""
        self.branch = ""
        self.arrived: list[str] = []  # the files that those commits changed
        self.red_before: list[str] | None = None  # the tests that were red at the base before any arrived, if known
        self.red_pins: list[Payload] = []

        # Who made which commit, as far as the reflogs have been read.
        self.reflog_marks: dict[str, list[int]] = {}  # the size and checksum of each
        self.reflogs_read = 0  # when, in seconds since 1970
        self.turn_began = 0.0
        self.worktrees: list[str] = []  # the reflogs of those that were there by then
        self.made_here: list[str] = []  # by the agent, in this worktree
        self.made_elsewhere: list[str] = []  # by the agent, where no stop of this session looks
        self.others_commits: list[str] = []

        # From the base's contract.
        self.terms_of = ""  # the base that they were read from
        self.contract = ""
        self.locked: list[str] = []
        self.strict = False
        self.wait_seconds = 0.0
        self.attempt_limit = 0

        # The turn.
        self.in_turn = False  # edits are the agent's from a prompt or a tool call until it is let go
        self.sent_back = False
        self.attempts = 0
        self.marked = False  # an urgent notice has gone out in this turn
        self.response = ""  # for an agent that sends its final message apart from the stop
        self.seen = ""  # the snapshot at the end of the last turn
        self.settled = ""  # the tree on which nothing is left to do or say
        self.fingerprint = ""  # of the files on disk, while they hold the settled tree
        self.green = False  # the settled tree's tests are known to be green
        self.accepted_message = ""  # digest of the last final message that was let through on it
        self.pending = ""  # the check that outlasted its stop
        self.pending_message = ""

        # What has been said.
        self.told_agent: list[str] = []
        self.told_person: list[str] = []
        self.given_up: list[str] = []  # findings on which the attempts ran out
        self.to_restore: list[str] = []  # protected files that the agent has been asked to put back
        self.open_findings: list[str] = []
        self.open_work: list[str] = []  # the base and the snapshot of the last check

        # The hooks' environment, for the MCP server. Secrets are withheld: only their names are kept.
        self.variables: dict[str, str] = {}
        self.withheld: list[str] = []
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
        write_json(self.file("session.json"), {"format": _FORMAT, **self._fields()})

    def inherit(self, other: "Session") -> None:
        vars(self).update(other._fields(), pending="", pending_message="")

    def _fields(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name not in ("folder", "_lock")}

    def _load(self) -> None:
        stored = read_json(self.file("session.json"))
        if stored.get("format") == _FORMAT:
            vars(self).update({name: stored[name] for name in self._fields() if name in stored})


def sessions_folder() -> str:
    return os.path.join(home(), "sessions")


def session_in(worktree: Worktree, name: str) -> Session:
    return Session(os.path.join(sessions_folder(), f"{short_hash(name)}-{worktree.id}"), worktree.root)


def find_session(name: str, folder: str) -> tuple[Session, Worktree] | None:
    """An agent that wanders into a submodule or out of the repository is still judged where it began."""
    here = worktree_at(folder)
    if here and (session := session_in(here, name)).base:
        return session, here
    for earlier in _sessions(prefix=f"{short_hash(name)}-") if name else ():
        there = worktree_at(earlier.root) if os.path.isdir(earlier.root) else None
        if there and not (here and here.repository_id == there.repository_id):
            return earlier, there
    if here is None:
        return None
    session.project = os.path.realpath(folder)
    return session, here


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
    parent = sessions_folder()
    names = os.listdir(parent) if os.path.isdir(parent) else []
    found = [Session(os.path.join(parent, n), "") for n in names if n.startswith(prefix) and n.endswith(suffix)]
    return sorted((session for session in found if session.base), key=last_active, reverse=True)


def last_active(session: Session) -> float:
    return os.path.getmtime(session.file("session.json"))
