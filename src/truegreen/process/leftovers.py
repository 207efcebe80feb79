"""Keep what a run writes from outlasting it, where its checkout holds something that others must not see.

Protecting the user's files is not enough for that: it leaves temporary folders and toolchains' caches shared, and
code that runs beside hidden tests can copy them there. Bubblewrap can give a run its own of each. Landlock and
`sandbox-exec` can only close them, so the run is led to others by its variables.
"""

import contextlib
import os
import re
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from truegreen.process import user_folders
from truegreen.process.access import Access, Rules, access_to

_BUILD_CACHES = ("GOCACHE", "CCACHE_DIR", "SCCACHE_DIR")
# These tools do not work with a read-only cache.
_NEED_TO_WRITE = (*_BUILD_CACHES, "UV_CACHE_DIR", "npm_config_cache", "YARN_CACHE_FOLDER", "GRADLE_USER_HOME")
_IN_TEMPORARY_FOLDERS = ("jest", "jest_*", "node-compile-cache", "v8-compile-cache*")
_MACOS_FOLDERS = Path("/private/var/folders")  # its compilers and `git` write there, whatever TMPDIR says
_MOST_SHOWN = 300  # each takes a mount
_NOT_LENT = re.compile(r"/dev/(pts/.*|ptmx|console|tty\d*|ttyS\d+|vcs.*|null|zero|full|u?random)")


def build_caches(variables: Mapping[str, str]) -> list[Path]:
    """Where the user's own runs leave a project's code and tests, in compiled form."""
    tools = [path for tool, path in user_folders.tool_folders(variables) if tool.variable in _BUILD_CACHES]
    named = ("$CARGO_TARGET_DIR", "$CARGO_BUILD_BUILD_DIR", "$NODE_COMPILE_CACHE", "$PYTHONPYCACHEPREFIX")
    temporary = [Path("/tmp"), *user_folders.places_of("$TMPDIR", variables)]
    found = [path for folder in temporary for pattern in _IN_TEMPORARY_FOLDERS for path in folder.glob(pattern)]
    found += [path for name in named for path in user_folders.places_of(name, variables)]
    too_wide = [*temporary, *user_folders.homes(variables)]
    return [path for path in (*tools, *found) if not any(folder.is_relative_to(path) for folder in too_wide)]


def download_caches(variables: Mapping[str, str]) -> list[Path]:
    built = build_caches(variables)
    return [path for path in user_folders.caches(variables) if path not in built]


def temporary_rules(folders: Sequence[Path], *, can_mount: bool) -> Rules:
    """For temporary folders that no overlay covers. With mounts, each is a new one that shows what the old one has."""
    if not can_mount:
        return {folder: "write" if folder.is_relative_to(_MACOS_FOLDERS) else "read" for folder in folders}
    rules: dict[Path, Access] = {}
    for folder in folders:
        with contextlib.suppress(OSError):
            if len(entries := [path for path in folder.iterdir() if not path.is_symlink()]) <= _MOST_SHOWN:
                rules |= dict.fromkeys(entries, "read")
    return rules | dict.fromkeys(folders, "hidden")


def moved_caches(rules: Rules, variables: Mapping[str, str], own: Path) -> dict[str, str]:
    """Variables that lead tools from a cache that is closed to the run to an empty one in its `own` folder."""
    usual = {tool.variable: str(path) for tool, path in reversed(list(user_folders.tool_folders(variables)))}
    places = {name: place for name in _NEED_TO_WRITE if (place := variables.get(name) or usual.get(name))}
    closed = (name for name in places if access_to(Path(places[name]).resolve(), rules) in ("read", "hidden"))
    return {name: str(own / name.lower()) for name in closed}


def own_devices() -> list[str]:
    """Bubblewrap's words for a /dev and shared memory of the run's own. Devices such as a GPU are still there."""
    lent = (word for device in _devices("/dev") for word in ("--dev-bind-try", device, device))
    return ["--unshare-ipc", "--dev", "/dev", *lent]


def _devices(folder: str) -> Iterator[str]:
    entries: Iterable[os.DirEntry[str]] = ()
    with contextlib.suppress(OSError):
        entries = list(os.scandir(folder))
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            yield from _devices(entry.path) if entry.name != "shm" else ()
        elif not _NOT_LENT.fullmatch(entry.path) and os.access(entry.path, os.R_OK):
            with contextlib.suppress(OSError):
                if stat.S_ISCHR(entry.stat(follow_symlinks=False).st_mode):
                    yield entry.path
