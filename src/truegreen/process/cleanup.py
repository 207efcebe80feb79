"""End a run's processes and remove its folder.

A shell, the watcher, waits beside each run and reads process groups from a pipe. If truegreen is killed
the pipe closes, and the shell runs this file to clean up. It imports only the standard library, and
psutil where there is no /proc. An agent's sandbox on macOS refuses `ps`, but not the system calls that psutil makes.
"""

import contextlib
import os
import re
import shutil
import signal
import stat
import sys
import time
from typing import Any

MARK = "TRUEGREEN_RUN_ID"
DISMISSED = b"dismissed\n"
_ATTEMPTS = 20
HAS_PROC = os.path.isdir("/proc/self")

# Its arguments follow. The shell does the waiting because it starts in a fraction of Python's time.
_WAIT = 'group=0; while read -r line; do [ "$line" = dismissed ] && exit; group=$line; done; exec "$@" "$group"'
COMMAND = ["/bin/sh", "-c", _WAIT, "truegreen-watcher", sys.executable, "-IS" if HAS_PROC else "-I", __file__]

# A server that sets its title overwrites its variables. So on Linux the run's id is also set as the limit
# on file locks, which every process inherits, which /proc shows, and which the kernel no longer enforces.
MARKED_LIMIT = 10


def end_group(group: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


def running() -> frozenset[tuple[str, int]]:
    """Each process by its id and its inode in /proc, which differs when an id is used again."""
    if not HAS_PROC:
        return frozenset()
    return frozenset((entry.name, entry.inode()) for entry in os.scandir("/proc") if entry.name.isdigit())


def end_marked(run_id: str, older: frozenset[tuple[str, int]] = frozenset()) -> None:
    """A daemon leaves its process group, but it keeps the run's marks. Those `older` than the run need no look."""
    for _ in range(_ATTEMPTS):
        if not (marked := _marked(run_id, older)):
            return
        for pid in marked:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.01)


def _marked(run_id: str, older: frozenset[tuple[str, int]]) -> list[int]:
    if not HAS_PROC:
        return [each["pid"] for each in described("environ") if each["environ"].get(MARK) == run_id]
    mark = f"{MARK}={run_id}".encode()
    limit = re.compile(rb"Max file locks +%d " % int(run_id, 16))

    def is_marked(pid: str) -> bool:
        if limit.search(_shown(pid, "limits")):
            return b"(zombie)" not in _shown(pid, "status")
        return mark in _shown(pid, "environ").split(b"\0")

    return [int(pid) for pid, _ in running() - older if is_marked(pid)]


def described(*details: str) -> list[dict[str, Any]]:
    """Without /proc: each process that shows these details. If none does, a run's group is still ended."""
    try:
        import psutil

        pids = psutil.pids()
    except (ImportError, OSError):
        return []
    found = []
    for pid in pids:
        # psutil raises the last two where macOS refuses a process's variables in a way that it did not expect.
        with contextlib.suppress(psutil.Error, OSError, RuntimeError, SystemError):
            process = psutil.Process(pid)
            found.append({"pid": pid} | {name: getattr(process, name)() for name in details})
    return found


def _shown(pid: str, what: str) -> bytes:
    try:
        with open(f"/proc/{pid}/{what}", "rb") as file:
            return file.read()
    except OSError:
        return b""


def remove(folder: str) -> None:
    """Tests may leave folders that cannot be written, and a dying process may still be adding files."""
    for _ in range(_ATTEMPTS):
        shutil.rmtree(folder, ignore_errors=True)
        if not os.path.lexists(folder):
            return
        _make_writable(folder)
        time.sleep(0.02)


def _make_writable(folder: str) -> None:
    with contextlib.suppress(OSError):
        os.chmod(folder, stat.S_IRWXU)
        for entry in os.scandir(folder):
            if entry.is_dir(follow_symlinks=False):
                _make_writable(entry.path)


def temporary_folder(run_id: str) -> str:
    """For a run that cannot share the usual one. It is short, as a socket's whole path must fit in 104 bytes."""
    return f"/tmp/tg-{run_id}"


def _clean_up(run_id: str, folder: str, lock: str, group: str) -> None:
    if int(group):
        end_group(int(group))
    else:
        time.sleep(0.1)  # a command that was being started just then has no mark yet
    end_marked(run_id)
    remove(temporary_folder(run_id))
    if os.fstat(int(lock)).st_nlink:  # or a folder around ours was cleared, and the path may be another run's by now
        remove(folder)


if __name__ == "__main__":
    _clean_up(*sys.argv[1:])
