"""Tell cheaply that no file has changed.

Each file is asked for its own change time, which no program can set back. So an edit is seen even where
`git status` has been told to overlook it. Ignored `.env` files count too, because runs carry them.
"""

import hashlib
import marshal
import os
import time
from pathlib import Path

from truegreen.git.command import Git

_SECOND = 10**9
# Patterns on the command line outrank `.gitignore`. A folder called `.env` is a virtual environment, and stays out.
_WITH_SETTINGS = ("-x", "!*.env", "-x", "!.env.*", "-x", "*.env/", "-x", ".env.*/")


def fingerprint(root: str) -> str:
    """Empty when a file changed so recently that a second change could get the same time."""
    now = time.time_ns()
    states = _states(root)
    newest = max((state[1] for state in states), default=0)
    clock_step = _SECOND // 50 if newest % _SECOND else 2 * _SECOND
    return "" if newest > now - clock_step else hashlib.sha256(marshal.dumps(states, 2)).hexdigest()


def settings_fingerprint(root: str) -> str:
    """Of the `.env` files that no snapshot holds."""
    states = _states(root, ("--", ":(glob)**/*.env", ":(glob)**/.env.*"))
    return hashlib.sha256(marshal.dumps(states, 2)).hexdigest()


def _states(root: str, chosen: tuple[str, ...] = ("--cached",)) -> list[tuple[bytes, int, int, int, int]]:
    listed = Git(Path(root)).output("ls-files", "-z", "--others", "--exclude-standard", *_WITH_SETTINGS, *chosen)
    states = []
    folder = os.open(root, os.O_RDONLY)
    try:
        for path in sorted(listed.split(b"\0")[:-1]):
            try:
                status = os.lstat(path, dir_fd=folder)
            except OSError:
                continue
            states.append((path, status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino))
            if status.st_mode & 0o170000 == 0o040000:
                submodule = os.path.join(root, os.fsdecode(path))
                states += _states(submodule) if os.path.exists(os.path.join(submodule, ".git")) else []
    finally:
        os.close(folder)
    return states
