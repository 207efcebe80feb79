"""At the agent's first edit, start a detached process that works ahead for the stop: see `verifier/work_ahead.py`.

The hook before a tool call imports this, and only starts the process. A file in the session's folder marks the base
for which that was done. It is empty while the process works, and is removed if the process gives way.
"""

import os
import sys

from truegreen.hooks.locations import home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from truegreen.hooks.session import Session

_NICENESS = 10  # with more, a busy machine would leave it no time to give way


def is_due(session: "Session") -> bool:
    return bool(session.base.commit) and not os.path.exists(_marker(session))


def start(session: "Session") -> None:
    """Where that fails, the stop only has more to do."""
    # Like a check, it needs no PATH, and imports nothing from the repository.
    command = [sys.executable, "-EP", "-m", __name__, session.project_folder, session.base.commit, _marker(session)]
    silent = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in (0, 1, 2)]
    try:
        os.close(os.open(_marker(session), os.O_CREAT | os.O_EXCL, 0o600))
        os.posix_spawn(command[0], command, {**os.environ, "TRUEGREEN_HOME": home()}, file_actions=silent, setsid=True)
    except (OSError, NotImplementedError):
        return


def _marker(session: "Session") -> str:
    return session.file(f"{session.base.commit}.ahead")


def main(folder: str, base: str, marker: str) -> None:
    os.closerange(3, 1024)  # the agent may wait until every copy of a pipe of its own is closed
    os.nice(_NICENESS)
    os.chdir(folder)
    import signal
    from pathlib import Path

    from truegreen.files import locks
    from truegreen.files.state_folder import private_folder
    from truegreen.git.repository import Repository
    from truegreen.hooks.contract import context_of
    from truegreen.process.priority import lower_the_session_of
    from truegreen.verifier.work_ahead import work_ahead

    lower_the_session_of(os.getpid())
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    is_due_again = False
    try:
        with (
            Repository(Path(folder), Path(home())) as repository,
            # Two sessions of one repository would otherwise keep making each other give way.
            open(private_folder(repository.work_folder) / "ahead.lock", "ab") as only_one,
            context_of(repository, base) as context,
        ):
            is_due_again = not (locks.try_lock(only_one) and work_ahead(context))
    finally:
        if is_due_again:
            os.unlink(marker)
        else:
            Path(marker).write_text("ended")


if __name__ == "__main__":
    main(*sys.argv[1:])
