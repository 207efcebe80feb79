"""What an agent may ask for in the middle of its turn. It chooses neither base, contract nor command."""

import os
import time
from pathlib import Path

from truegreen.git.repository import Repository
from truegreen.hooks.checks import DetachedCheck
from truegreen.hooks.locations import home
from truegreen.hooks.pauses import worktree_of
from truegreen.hooks.records import CheckOutcome
from truegreen.hooks.session import Session, last_active, session_in, sessions_of
from truegreen.hooks.session_base import take_snapshot, variables_of

_ACTIVE_SECONDS = 24 * 3600
_CLIENTS_TIMEOUT_SECONDS, _WAIT_SECONDS = 60, 45


def seconds_left(wait_seconds: float, started: float) -> float:
    """`pending` must arrive before a client gives up. Whoever sets a longer wait has to give the client longer too."""
    allowed = wait_seconds if wait_seconds > _CLIENTS_TIMEOUT_SECONDS else min(wait_seconds, _WAIT_SECONDS)
    return max(0.0, allowed - (time.monotonic() - started))


class AgentChecks:
    """Serves one agent in one folder, for as long as its MCP server lives."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self._own_name = os.urandom(8).hex()

    def session(self) -> Session:
        """The hooks' most recent one here. Without hooks, one of its own, with the base that `verify` would choose."""
        with Repository(self.folder, Path(home())) as repository:
            worktree = worktree_of(repository)
        for session in sessions_of(worktree):
            if session.environment.variables and last_active(session) > time.time() - _ACTIVE_SECONDS:
                return session
        session = session_in(worktree, self._own_name)
        session.project = str(self.folder)
        return session

    def verify(self) -> CheckOutcome | None:
        """None if it outlasts the wait, and goes on."""
        started = time.monotonic()
        with self.session() as session, take_snapshot(session) as snapshot:
            snapshot.update_base()
            variables = variables_of(session.environment)
            check = DetachedCheck.of(session, snapshot.now)
            lacks_secrets = not variables.keys() >= set(session.environment.withheld)
            check.ensure(snapshot.now, variables, lacks_secrets=lacks_secrets, at_a_stop=False)
        return check.wait(seconds_left(session.terms.wait_seconds, started))

    def latest(self) -> DetachedCheck | None:
        """The newest check, whether this server or a stop began it."""
        return DetachedCheck.newest(self.session())

    def is_current(self, check: DetachedCheck) -> bool:
        """Whether it is about the working tree and the base as they are now."""
        session = self.session()
        with take_snapshot(session) as snapshot:
            return DetachedCheck.of(session, snapshot.now).key == check.key
