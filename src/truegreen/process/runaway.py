"""Notice an isolated run that takes memory or prints without end, as one with a planted fault often does.

Memory is measured from outside. A limit set inside would make an allocation fail, and a test that fails for that reason
looks as if it had noticed the fault. It would also stop runtimes that reserve far more than they use.
"""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from truegreen.process import cleanup
from truegreen.records.limits import ISOLATED_MEMORY, ISOLATED_OUTPUT

_KEPT_BYTES = 1 << 18
_SHARE_OF_THE_MACHINE = 3  # two runs at once must leave room for the user


class Runaway(Exception):
    pass


def check(leader: int, older: frozenset[tuple[str, int]], log: Path) -> None:
    """`leader` is the run's first process, and those `older` than it need no look."""
    machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if _prints_too_much(log) or _memory_of(leader, older) > min(ISOLATED_MEMORY.most, machine // _SHARE_OF_THE_MACHINE):
        raise Runaway


def cut_short(log: Path) -> None:
    """The log is masked and stored, which is not worth doing for one line repeated."""
    if _prints_too_much(log):
        with log.open("r+b") as file:
            file.truncate(file.read(_KEPT_BYTES).rfind(b"\n") + 1)  # half a secret would not be masked


def _prints_too_much(log: Path) -> bool:
    return log.is_file() and log.stat().st_size > ISOLATED_OUTPUT.most


def _memory_of(leader: int, older: frozenset[tuple[str, int]]) -> int:
    processes = list(_from_proc(older) if cleanup.HAS_PROC else _from_psutil())
    ours, found = set[int](), {leader}
    while found:
        ours |= found
        found = {pid for pid, parent, group, _ in processes if parent in ours or group in ours} - ours
    return sum(size for pid, _, _, size in processes if pid in ours)


def _from_proc(older: frozenset[tuple[str, int]]) -> Iterator[tuple[int, int, int, int]]:
    """Each process, its parent, its group, and the bytes that it shares with no file."""
    for pid, _ in cleanup.running() - older:
        with contextlib.suppress(OSError, ValueError):
            parent, group = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1:3]
            resident, shared = Path(f"/proc/{pid}/statm").read_bytes().split()[1:3]
            yield int(pid), int(parent), int(group), (int(resident) - int(shared)) * os.sysconf("SC_PAGE_SIZE")


def _from_psutil() -> Iterator[tuple[int, int, int, int]]:
    for each in cleanup.described("ppid", "memory_info"):
        with contextlib.suppress(OSError):
            yield each["pid"], each["ppid"], os.getpgid(each["pid"]), each["memory_info"].rss
