"""Where truegreen keeps its state."""

import contextlib
import os
import stat
from collections.abc import Callable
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


def folder_for_runs(home: Path) -> Path:
    """Where build caches and built environments are: the state folder, unless its path has a space.

    macOS's has one, and many a project that is green in its own folder breaks on it, as with `$(CURDIR)` in a Makefile.
    """
    return _avoiding(_has_a_space, home, home / "runs")


def folder_for_checkouts(home: Path) -> Path:
    """Likewise, but not under a hidden folder such as `.local`, below which file servers and globs refuse to look."""
    runs = folder_for_runs(home)
    return _avoiding(lambda path: _has_a_space(path) or "/." in str(path), runs, home / "checkouts")


def _avoiding(is_unfit: Callable[[Path], bool], home: Path, link: Path) -> Path:
    """The link records the place that was chosen instead of `home`, so that every process uses the same."""
    if not is_unfit(home):
        return home
    for place in [link.readlink()] if link.is_symlink() else _other_places(home, is_unfit):
        with contextlib.suppress(OSError):
            status = private_folder(place).lstat()  # in a shared folder, another user may have taken the name
            if stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid() and os.access(place, os.W_OK):
                with contextlib.suppress(FileExistsError):
                    link.symlink_to(place)
                return link.readlink()
    return home


def _other_places(home: Path, is_unfit: Callable[[Path], bool]) -> list[Path]:
    import hashlib

    import platformdirs

    name = f"truegreen-{hashlib.sha256(os.fsencode(home)).hexdigest()[:12]}"
    parents = (folder.resolve() for folder in (platformdirs.user_cache_path(), Path("/var/tmp"), Path("/tmp")))
    return [parent / name for parent in parents if not is_unfit(parent)]


def _has_a_space(path: Path) -> bool:
    return any(map(str.isspace, str(path)))
