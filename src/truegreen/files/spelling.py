"""One spelling for each folder, on disks that ignore letter case and how an accent is encoded, as macOS's do."""

import contextlib
import os
import sys
import unicodedata
from pathlib import Path

_SPELLINGS_VARY = sys.platform == "darwin"


def real_path(path: Path) -> Path:
    """With links followed, and each name as its folder lists it. That is how a process learns its own folder."""
    path = path.resolve()
    if not _SPELLINGS_VARY:
        return path
    real = Path(path.anchor)
    for name in path.parts[1:]:
        real /= _as_listed(real, name)
    return real


def _as_listed(folder: Path, name: str) -> str:
    with contextlib.suppress(OSError):
        if os.path.lexists(folder / name) and name not in (names := os.listdir(folder)):
            return next((other for other in names if _folded(other) == _folded(name)), name)
    return name


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()
