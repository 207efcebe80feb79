"""Make a home folder that a run may change freely, out of copies of the user's settings.

A real home is far too large to copy. So folders are taken level by level, those with a dot first, until a budget is
spent. Where a mechanism protects the originals, everything else becomes a link, and can still be read. Where none
does, a link would let a bug delete what it leads to, so everything else is left out, and variables lead toolchains
to their own folders.
"""

import contextlib
import heapq
import itertools
import os
import shutil
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from truegreen.workspace import user_folders
from truegreen.workspace.access import Rules, access_to


@dataclass(frozen=True)
class _Budget:
    entries: int
    entries_of_a_folder: int
    total_bytes: int
    bytes_of_a_file: int


_WITH_LINKS = _Budget(entries=600, entries_of_a_folder=200, total_bytes=8 << 20, bytes_of_a_file=1 << 20)
_WITHOUT_LINKS = _Budget(entries=4000, entries_of_a_folder=500, total_bytes=64 << 20, bytes_of_a_file=8 << 20)
# These hold no settings, and macOS asks the user before a program may look into them.
_PERSONAL = {"Desktop", "Documents", "Downloads", "Movies", "Music", "Pictures", "Videos", ".Trash"}
_SETTINGS_IN_LIBRARY = {"Application Support", "Preferences", "Caches"}


def make_home(
    folder: Path,
    variables: Mapping[str, str],
    *,
    rules: Rules,
    shared: Collection[Path],
    stand_ins: Mapping[Path, bytes],
    links: bool,
) -> dict[str, str]:
    """Returns the variables that lead to it. `shared` paths are never copied. A home that exists is kept."""
    real = user_folders.homes(variables)[0]
    tools = list(user_folders.tool_folders(variables))
    named = {name: Path(variables[name]) for name in user_folders.XDG_FOLDERS if os.path.isabs(variables.get(name, ""))}
    copies = {real: folder / "home"}
    for name, path in named.items():
        is_inside = path.resolve().is_relative_to(real)
        copies[path.resolve()] = folder / "home" / path.resolve().relative_to(real) if is_inside else folder / name
    if not copies[real].exists():
        kept = [path / part for tool, path in tools for part in ("", *tool.caches)]
        copier = _Copier(rules, {path.resolve() for path in (*shared, *kept)}, stand_ins, links)
        copier.copy(copies)
    told = {"HOME": str(copies[real]), **{name: str(copies[path.resolve()]) for name, path in named.items()}}
    settled = {*variables, *user_folders.go_settings(variables)}
    for tool, path in tools:  # what a tool installs must not be known by a path that will be gone
        is_the_users = path.is_relative_to(real) or any(map(path.is_relative_to, named.values()))
        if (
            tool.variable
            and tool.variable not in settled
            and is_the_users
            and not any(f.is_relative_to(path) for f in stand_ins)
        ):
            told.setdefault(tool.variable, str(path.parent if tool.variable == "PYTHONUSERBASE" else path))
    return told


class _Copier:
    def __init__(self, rules: Rules, shared: set[Path], stand_ins: Mapping[Path, bytes], links: bool) -> None:
        self._rules, self._links = rules, links
        self._shared = shared | {path for path, access in rules.items() if access != "hidden"}
        self._stand_ins = {path.resolve(): content for path, content in stand_ins.items()}
        self._on_the_way = {above for path in self._stand_ins for above in path.parents}
        self._budget = _WITH_LINKS if links else _WITHOUT_LINKS
        self._entries_left, self._bytes_left = self._budget.entries, self._budget.total_bytes
        self._waiting: list[tuple[bool, int, Path, Path]] = []

    def copy(self, folders: Mapping[Path, Path]) -> None:
        """These folders themselves are always copied, and what lies in them as far as the budget goes."""
        self._shared -= folders.keys()
        self._on_the_way |= {place for path in folders for place in (path, *path.parents)}
        for source, target in folders.items():
            if not any(other in source.parents for other in folders):
                is_visible = len(source.parts) > 1 and access_to(source, self._rules) != "hidden"
                target.mkdir(mode=0o700, parents=True, exist_ok=True)
                for entry in _entries(source, self._budget.entries) if is_visible else ():
                    self._take(entry, target, is_late=not entry.name.startswith(".") and entry.name != "Library")
        while self._waiting:
            is_late, _, source, target = heapq.heappop(self._waiting)
            with contextlib.suppress(OSError):
                self._copy_folder(source, target, is_late)

    def _copy_folder(self, source: Path, target: Path, is_late: bool) -> None:
        is_needed = source in self._on_the_way
        most = self._budget.entries if is_needed else min(self._budget.entries_of_a_folder, self._entries_left)
        entries = _entries(source, most + 1) if most > 0 else []
        if not is_needed and self._links and (most <= 0 or len(entries) > most):
            target.symlink_to(source)
        elif most > 0:
            target.mkdir()
            for entry in entries:
                self._take(entry, target, is_late=is_late)

    def _take(self, entry: "os.DirEntry[str]", folder: Path, *, is_late: bool) -> None:
        self._entries_left -= 1
        target = folder / entry.name
        with contextlib.suppress(OSError, RuntimeError):  # unreadable, gone meanwhile, or a loop of links
            source = Path(entry.path).resolve() if entry.is_symlink() else Path(entry.path)
            access = access_to(source, self._rules) if entry.is_symlink() else self._rules.get(source)
            if source in self._stand_ins:
                target.write_bytes(self._stand_ins[source])
            elif access == "hidden":
                return
            elif entry.is_dir() and self._is_worth_opening(source, entry):
                heapq.heappush(self._waiting, (is_late, len(target.parts), source, target))
            elif entry.is_file() and source not in self._shared and self._has_room(entry.stat().st_size):
                shutil.copy(source, target)
            elif self._links:
                target.symlink_to(source)

    def _is_worth_opening(self, source: Path, entry: "os.DirEntry[str]") -> bool:
        if source in self._on_the_way and not entry.is_symlink():
            return source not in self._shared or source not in self._rules
        is_personal = source.name in _PERSONAL or (
            source.parent.name == "Library" and source.name not in _SETTINGS_IN_LIBRARY
        )
        return source not in self._shared and source not in self._on_the_way and not is_personal

    def _has_room(self, size: int) -> bool:
        fits = size <= min(self._budget.bytes_of_a_file, self._bytes_left)
        self._bytes_left -= size if fits else 0
        return fits


def _entries(folder: Path, most: int) -> "list[os.DirEntry[str]]":
    try:
        with os.scandir(folder) as listing:
            return sorted(itertools.islice(listing, most), key=lambda entry: entry.name)
    except OSError:
        return []
