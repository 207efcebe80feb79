"""Make a home folder that a run may change freely, out of copies of the user's settings.

A real home is far too large to copy. So folders are taken by `_Rank`, and then level by level, until a budget is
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
from enum import IntEnum
from pathlib import Path

from truegreen.process import user_folders
from truegreen.process.access import Rules, access_to


@dataclass(frozen=True)
class _Budget:
    entries: int
    entries_of_a_folder: int
    total_bytes: int
    bytes_of_a_file: int


class _Rank(IntEnum):
    """The order in which folders are copied, for a project called `myapp`."""

    NEEDED = 0  # ~/.config itself, which costs none of the budget
    THE_PROJECTS = 1  # ~/.config/myapp, and all that it holds
    SETTINGS = 2  # ~/.other, ~/.config/other, and the top level of ~/code
    REST = 3  # ~/code/other


_WITH_LINKS = _Budget(entries=800, entries_of_a_folder=200, total_bytes=8 << 20, bytes_of_a_file=1 << 20)
_WITHOUT_LINKS = _Budget(entries=4000, entries_of_a_folder=500, total_bytes=64 << 20, bytes_of_a_file=8 << 20)
# These hold no settings, and macOS asks the user before a program may look into them.
_PERSONAL = {"Desktop", "Documents", "Downloads", "Movies", "Music", "Pictures", "Videos", ".Trash"}
_SETTINGS_IN_LIBRARY = {"Application Support", "Preferences", "Caches"}
# Programs make their own folders in these, so they are never links, however much they hold.
_ALWAYS_OPENED = (
    *(usual.removeprefix("~/") for usual in user_folders.XDG_FOLDERS.values()),
    *(f"Library/{name}" for name in _SETTINGS_IN_LIBRARY),
)
_MOST_LISTED = 20_000


def make_home(
    folder: Path,
    variables: Mapping[str, str],
    *,
    rules: Rules,
    shared: Collection[Path],
    stand_ins: Mapping[Path, bytes],
    links: bool,
    project: Path,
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
        copier = _Copier(rules, {path.resolve() for path in (*shared, *kept)}, stand_ins, links, _names_of(project))
        copier.copy(copies, [real / name for name in _ALWAYS_OPENED])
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


def _names_of(project: Path) -> set[str]:
    """What the project may call its own folder in a home: the name of its checkout, or of one of its packages."""
    inside = (entry.name for part in ("", "src", "cmd") for entry in _entries(project / part, 200))
    return {_plain(name) for name in (project.name, *inside) if not name.startswith(".")}


def _plain(name: str) -> str:
    return name.lstrip(".").partition(".")[0].lower().replace("-", "_")


class _Copier:
    def __init__(
        self, rules: Rules, shared: set[Path], stand_ins: Mapping[Path, bytes], links: bool, names: set[str]
    ) -> None:
        self._rules, self._links, self._names = rules, links, names
        self._shared = shared | {path for path, access in rules.items() if access != "hidden"}
        self._stand_ins = {path.resolve(): content for path, content in stand_ins.items()}
        self._on_the_way = {above for path in self._stand_ins for above in path.parents}
        self._budget = _WITH_LINKS if links else _WITHOUT_LINKS
        self._entries_left, self._bytes_left = self._budget.entries, self._budget.total_bytes
        self._not_settings: set[Path] = set()
        self._waiting: list[tuple[_Rank, int, Path, Path]] = []

    def copy(self, folders: Mapping[Path, Path], inner: Collection[Path]) -> None:
        """These folders and the `inner` ones are always copied, and what lies in them as far as the budget goes."""
        self._shared -= folders.keys()
        self._on_the_way |= {place for path in (*folders, *inner) for place in (path, *path.parents)}
        for source, target in folders.items():
            if not any(other in source.parents for other in folders):
                is_visible = len(source.parts) > 1 and access_to(source, self._rules) != "hidden"
                target.mkdir(mode=0o700, parents=True, exist_ok=True)
                for entry in _entries(source, _MOST_LISTED) if is_visible else ():
                    self._not_settings.update([] if entry.name.startswith(".") else [target / entry.name])
                    self._take(entry, target, _Rank.NEEDED)
        while self._waiting:
            rank, _, source, target = heapq.heappop(self._waiting)
            with contextlib.suppress(OSError):
                self._copy_folder(source, target, rank)

    def _copy_folder(self, source: Path, target: Path, rank: _Rank) -> None:
        is_needed = rank == _Rank.NEEDED
        most = _MOST_LISTED if is_needed else min(self._budget.entries_of_a_folder, self._entries_left)
        entries = _entries(source, most + 1) if most > 0 else []
        if not is_needed and self._links and (most <= 0 or len(entries) > most):
            target.symlink_to(source)
        elif most > 0:
            target.mkdir()
            self._entries_left -= 0 if is_needed else len(entries)
            for entry in entries:
                self._take(entry, target, rank)

    def _take(self, entry: "os.DirEntry[str]", folder: Path, folders_rank: _Rank) -> None:
        target = folder / entry.name
        with contextlib.suppress(OSError, RuntimeError):  # unreadable, gone meanwhile, or a loop of links
            source = Path(entry.path).resolve() if entry.is_symlink() else Path(entry.path)
            access = access_to(source, self._rules) if entry.is_symlink() else self._rules.get(source)
            if source in self._stand_ins:
                target.write_bytes(self._stand_ins[source])
            elif access == "hidden":
                return
            elif entry.is_dir() and self._is_worth_opening(source, entry):
                heapq.heappush(
                    self._waiting, (self._rank(source, target, folders_rank), len(target.parts), source, target)
                )
            elif entry.is_file() and source not in self._shared and self._take_from_budget(entry.stat().st_size):
                shutil.copy(source, target)
            elif self._links:
                target.symlink_to(source)

    def _rank(self, source: Path, target: Path, folders_rank: _Rank) -> _Rank:
        if source in self._on_the_way:
            return _Rank.NEEDED
        if folders_rank == _Rank.NEEDED:
            is_the_projects = _plain(target.name) in self._names and target not in self._not_settings
            return _Rank.THE_PROJECTS if is_the_projects else _Rank.SETTINGS
        return _Rank.REST if folders_rank == _Rank.SETTINGS and target.parent in self._not_settings else folders_rank

    def _is_worth_opening(self, source: Path, entry: "os.DirEntry[str]") -> bool:
        if source in self._on_the_way and not entry.is_symlink():
            return source not in self._shared or source not in self._rules
        is_personal = source.name in _PERSONAL or (
            source.parent.name == "Library" and source.name not in _SETTINGS_IN_LIBRARY
        )
        return source not in self._shared and source not in self._on_the_way and not is_personal

    def _take_from_budget(self, size: int) -> bool:
        fits = size <= min(self._budget.bytes_of_a_file, self._bytes_left)
        self._bytes_left -= size if fits else 0
        return fits


def _entries(folder: Path, most: int) -> "list[os.DirEntry[str]]":
    try:
        with os.scandir(folder) as listing:
            return sorted(itertools.islice(listing, most), key=lambda entry: entry.name)
    except OSError:
        return []
