"""Tell a run that failed from one that ran out of disk space or memory, which says nothing about the work."""

import errno
import os
import re
import resource
import tempfile
from collections.abc import Mapping
from pathlib import Path

from truegreen.records.errors import CannotMeasure

_FULL_BYTES = 1 << 18
_TIGHT_BYTES = 1 << 30
_LAST_WORDS_BYTES = 1 << 20
_NO_SPACE = re.compile(rb"no space left on device|quota exceeded|ENOSPC|EDQUOT|disk is full", re.I)
_TOO_LARGE = re.compile(rb"file too large|file size limit exceeded|EFBIG|SIGXFSZ", re.I)


def temporary_folder(variables: Mapping[str, str]) -> Path:
    """Python's own choice falls back on the current folder when the disk is full, and that is the user's repository."""
    return Path(chosen if os.path.isdir(chosen := variables.get("TMPDIR", "")) else "/tmp")


def require_space(folder: Path) -> None:
    """Writing is the only test that also finds a quota, or a disk with no inodes left."""
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(bytes(min(_FULL_BYTES, _largest_file() or _FULL_BYTES)))
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise _no_space(f"{error.strerror}: {folder}.") from error


def rule_out_full_disk(log: Path, *folders: Path) -> None:
    """Call this after a failure. Tests tidy up, so the space may be free again, and only their complaint left.

    A complaint counts only if the disk is nearly full too, since a test may just pretend that it is.
    """
    for folder in folders:
        require_space(folder)
    size, said = _last_words(log)
    if (limit := _largest_file()) and (size >= limit or _TOO_LARGE.search(said)):
        problem = f"The command wrote more to one file than `ulimit -f` allows, {limit:,} bytes."
        raise CannotMeasure("system.no_room", problem, "Raise that limit, then run this again.")
    free, tightest = min((_free_bytes(folder), folder) for folder in folders)
    if free < _TIGHT_BYTES and _NO_SPACE.search(said):
        raise _no_space(f"The command ran out of disk space, and {tightest} has only {free >> 20} MB free.")


def memory_kills(root: Path = Path("/")) -> int:
    """How many processes Linux has killed for lack of memory: in our control group, or else on the whole machine."""
    counters = [root / "proc/vmstat"]
    for controllers, group in re.findall(r"(?m)^\d+:(|memory):/(.*)", _text(root / "proc/self/cgroup")):
        name = "memory.oom_control" if controllers else "memory.events"
        counters.insert(0, root / "sys/fs/cgroup" / controllers / group / name)
    found = (re.search(r"(?m)^oom_kill (\d+)", _text(counter)) for counter in counters)
    return next((int(count[1]) for count in found if count), 0)


def rule_out_lack_of_memory(kills_before: int) -> None:
    """After a failure. The victim may be any process of the run, such as a worker whose test then counts as red."""
    if memory_kills() > kills_before:
        problem = "The system ran out of memory during the tests, and killed a process."
        next_step = "Free some memory, or run fewer tests at once. If the change makes them need far more, fix that."
        raise CannotMeasure("system.no_memory", problem, next_step)


def _text(file: Path) -> str:
    try:
        return file.read_text(errors="replace")
    except OSError:
        return ""


def _no_space(problem: str) -> CannotMeasure:
    next_step = "Free some space, as with `truegreen ledger prune --max-size 0`, or move TRUEGREEN_HOME or TMPDIR."
    return CannotMeasure("system.no_room", problem, next_step)


def _largest_file() -> int | None:
    limit = resource.getrlimit(resource.RLIMIT_FSIZE)[0]
    return None if limit == resource.RLIM_INFINITY else limit


def _free_bytes(folder: Path) -> int:
    if not os.path.isdir(folder):
        return _TIGHT_BYTES
    disk = os.statvfs(folder)
    return disk.f_bavail * disk.f_frsize


def _last_words(log: Path) -> tuple[int, bytes]:
    if not log.is_file():
        return 0, b""
    with log.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - _LAST_WORDS_BYTES, 0))
        return size, file.read(_LAST_WORDS_BYTES)
