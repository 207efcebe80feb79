"""Where truegreen keeps its state."""

import os
from pathlib import Path

from truegreen.files.spelling import real_path


def home_folder() -> Path:
    if chosen := os.environ.get("TRUEGREEN_HOME"):
        return real_path(Path(chosen).expanduser())
    import platformdirs

    return real_path(platformdirs.user_data_path("truegreen"))


def private_folder(path: Path) -> Path:
    """Make a folder, and those above it, that only this user can read: logs may hold private output."""
    if not path.is_dir():
        private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path
