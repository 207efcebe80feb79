"""A place for one run at a time. Waiting for the place is how runs of one repository queue.

A slot's path is the same from run to run, which keeps compile caches useful. It is empty when a run
gets it and gone when the run ends, even if truegreen is killed.
"""

import contextlib
import os
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from msgspec import Struct

from truegreen.files.locks import first_free
from truegreen.files.state_folder import private_folder
from truegreen.process import cleanup, priority

URGENT_SLOT = 9  # beside the queue, for runs that someone waits for


class Slot(Struct, frozen=True):
    folder: Path
    run_id: str
    _watcher: IO[bytes]
    is_spare: bool = False  # its runs may turn out not to be needed, so they get only what an idle core has left

    @property
    def niceness(self) -> int:
        """Of its isolated runs. Two of the usual ones weigh as much as head's own run, whose tests may be timed."""
        return priority.LOWEST if self.is_spare else 0 if self.folder.name in ("0", str(URGENT_SLOT)) else 3

    def clear(self) -> None:
        """Remove what a run left, so that the next one starts as it would in a new slot."""
        if not os.access(self.folder, os.R_OK) or any(self.folder.iterdir()):
            cleanup.remove(cleanup.temporary_folder(self.run_id))
            cleanup.remove(str(self.folder))
            self.folder.mkdir()

    def watch(self, group: int) -> None:
        """Name the process group to end should truegreen die, or 0 for none."""
        with contextlib.suppress(BrokenPipeError):
            self._watcher.write(b"%d\n" % group)


@contextlib.contextmanager
def take_slot(work: Path, *, among: int = 1, first: int = 0, waiting: Callable[[], None]) -> Iterator[Slot]:
    """Wait for one of `among` slots in a repository's work folder, counted from `first`."""
    private_folder(work)

    def ask_and_wait() -> None:
        ask_for(work, first)
        waiting()

    with first_free([work / f"{number}.lock" for number in range(first, first + among)], ask_and_wait) as lock:
        folder = Path(lock.name).with_suffix("")
        with guarded(folder, lock) as slot:
            try:
                yield slot
            finally:
                cleanup.remove(str(folder))


def ask_for(work: Path, number: int = 0) -> None:
    """Let the slot's holder know that it is wanted. Only work that nobody asked for gives way."""
    (private_folder(work) / f"{number}.lock").touch()


def last_asked_for(work: Path) -> int:
    with open(private_folder(work) / "0.lock", "ab") as lock:
        return os.fstat(lock.fileno()).st_mtime_ns


@contextlib.contextmanager
def guarded(folder: Path, lock: IO[bytes]) -> Iterator[Slot]:
    """An empty folder. If truegreen dies, the watcher of `cleanup.py` removes it, and holds `lock` until then."""
    run_id = os.urandom(6).hex()
    cleanup.remove(str(folder))
    with subprocess.Popen(
        [*cleanup.COMMAND, run_id, str(folder), str(lock.fileno())],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=[lock.fileno()],
        start_new_session=True,
    ) as child:
        assert child.stdin
        folder.mkdir()
        yield Slot(folder, run_id, child.stdin)
        cleanup.remove(cleanup.temporary_folder(run_id))
        with contextlib.suppress(BrokenPipeError):
            child.stdin.write(cleanup.DISMISSED)
