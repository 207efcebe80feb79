"""Identify files on disk, by content or by their times and sizes."""

import contextlib
import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

_MOST_FILES = 300_000


def file_sha256(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def fingerprint(folders: Iterable[Path]) -> str:
    """Changes when any file under `folders` does. Caches and hidden folders, which tools rewrite, are left out."""
    seen: list[str] = []
    pending = sorted(map(str, folders), reverse=True)
    while pending and len(seen) < _MOST_FILES:
        with contextlib.suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    status = entry.stat(follow_symlinks=False)
                    seen.append(f"{entry.path} {status.st_size} {status.st_mtime_ns} {_identity(status)}")
                elif entry.name != "__pycache__" and not entry.name.startswith("."):
                    pending.append(entry.path)
    return hashlib.sha256(os.fsencode("\n".join(sorted(seen)))).hexdigest()


def _identity(status: os.stat_result) -> int:
    """Copying and unpacking can keep a file's size and time. Its change time also moves with each new hard link,
    which uv and pnpm make for any other project."""
    return status.st_ctime_ns if status.st_nlink == 1 else status.st_ino


def tail(file: Path, lines: int) -> str:
    """The last lines of a log, which may be huge or missing."""
    if not file.exists():
        return ""
    with file.open("rb") as log:
        is_cut = log.seek(max(file.stat().st_size - 200 * lines, 0)) > 0
        found = log.read().decode(errors="replace").strip().splitlines()
    return "\n".join(found[is_cut:][-lines:])
