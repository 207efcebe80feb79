"""Locks between processes. Closing the file lets go of its lock, and so does the holder's death.

Hooks import this, so it imports next to nothing.
"""

import contextlib
import fcntl
import io
import os
import time
from collections.abc import Callable, Iterator, Sequence

_POLL_SECONDS = 0.05


def hold(path: str | os.PathLike[str], *, shared: bool = False) -> io.BufferedRandom:
    """Wait for the lock, and return the open file that holds it."""
    file = open(path, "a+b")  # noqa: SIM115
    fcntl.flock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
    return file


def try_lock(file: io.IOBase, *, shared: bool = False) -> bool:
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def note_of_holder(path: str | os.PathLike[str]) -> str | None:
    """What the lock's holder wrote into its file. None if nobody holds it."""
    with contextlib.suppress(FileNotFoundError), open(path, encoding="utf-8") as file:
        return None if try_lock(file, shared=True) else file.read()
    return None


@contextlib.contextmanager
def first_free(paths: Sequence[os.PathLike[str]], waiting: Callable[[], None]) -> Iterator[io.BufferedWriter]:
    """Hold whichever lock is free first. `waiting` is called for as long as none is."""
    with contextlib.ExitStack() as stack:
        files = [stack.enter_context(open(path, "ab")) for path in paths]
        while not (held := next(filter(try_lock, files), None)):
            waiting()
            time.sleep(_POLL_SECONDS)
        yield held
