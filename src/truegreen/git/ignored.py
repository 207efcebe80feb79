"""The files of a working tree that git does not have."""

import contextlib
import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from truegreen.contract.globs import compiled
from truegreen.git.command import Git
from truegreen.git.trees import SUBMODULE_MODE, Tree
from truegreen.records import paths

_NEVER_ENTERED = {"__pycache__", "node_modules", ".git", ".tox", ".nox"}
_MOST_EMPTY_FOLDERS = 50


# Not the work, even where nobody thought to ignore them: what tools leave behind, and the user's secrets.
_LEFTOVERS = (
    *("__pycache__/", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".hypothesis/", ".tox/", ".nox/"),
    *("node_modules", "*.egg-info/", ".coverage", ".DS_Store", ".env", ".venv"),
)
EXCLUDE_IGNORED = ("--exclude-standard", *(f"--exclude={pattern}" for pattern in _LEFTOVERS))


class IgnoredFiles:
    """With `untracked`, also the untracked files that are not ignored, as a set-up command may leave."""

    def __init__(self, root: Path, *, untracked: bool = False) -> None:
        self.root = root
        self._options = () if untracked else ("--ignored", *EXCLUDE_IGNORED)

    @cached_property
    def listed(self) -> list[str]:
        """Files, and whole folders with a trailing slash."""
        return list(self._listed_in(""))

    def _listed_in(self, folder: str) -> Iterator[str]:
        git = Git(self.root / folder)
        yield from (folder + path for path in git.fields("ls-files", "-z", "--others", "--directory", *self._options))
        if (git.folder / ".gitmodules").exists():
            entries = (line.partition("\t") for line in git.fields("ls-files", "-z", "--stage"))
            for path in (path for details, _, path in entries if details.startswith(SUBMODULE_MODE)):
                yield from self._listed_in(f"{folder}{path}/") if (git.folder / path / ".git").exists() else ()

    @property
    def loose(self) -> list[str]:
        """The files that lie beside tracked ones."""
        return [path for path in self.listed if not path.endswith("/") and (self.root / path).is_file()]

    @property
    def folders(self) -> list[str]:
        return [path[:-1] for path in self.listed if path.endswith("/")]

    @cached_property
    def empty_folders(self) -> list[str]:
        """Git cannot hold them, whether they are ignored or not."""
        untracked = Git(self.root).fields("ls-files", "-z", "--others", "--directory", *EXCLUDE_IGNORED)
        folders = sorted({*self.folders, *(path[:-1] for path in untracked if path.endswith("/"))})
        return [inner for folder in folders if not is_a_tools(folder) for inner in self._if_empty(folder)]

    def _if_empty(self, folder: str) -> list[str]:
        """The folder and those inside it, if none of them holds a file."""
        found = [folder]
        for each in found:
            try:
                with os.scandir(self.root / each) as listing:
                    for entry in listing:
                        if not entry.is_dir(follow_symlinks=False) or len(found) > _MOST_EMPTY_FOLDERS:
                            return []
                        found.append(f"{each}/{entry.name}")
            except OSError:
                return []
        return sorted(found)

    def all(self) -> Iterator[str]:
        """Every file, except those of environments and caches."""
        yield from self.loose
        for folder in self.folders:
            yield from self.under(folder)

    def under(self, folder: str) -> Iterator[str]:
        if paths.name(folder) in _NEVER_ENTERED or not os.access(self.root / folder, os.R_OK | os.X_OK):
            return
        with os.scandir(self.root / folder) as listing:
            entries = {entry.name: entry for entry in listing}
        if entries.keys() & {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", ".git"}:
            return
        for name, entry in sorted(entries.items()):
            if entry.is_dir(follow_symlinks=False):
                yield from self.under(f"{folder}/{name}")
            elif entry.is_file():
                yield f"{folder}/{name}"


def is_a_tools(path: str) -> bool:
    """Whether it is, or lies in, something that tools leave behind in any project."""
    return bool(compiled(_LEFTOVERS)(f"{path}/"))


def ignored_by(tree: Tree, path: str) -> bool:
    """Whether the tree's own `.gitignore` files cover a path. A folder's path ends with a slash."""
    for folder in paths.ancestors(path.rstrip("/")):
        rules = tuple(tree.text(paths.join(folder, ".gitignore")).splitlines())
        with contextlib.suppress(ValueError):
            if rules and compiled(rules)(path[len(folder) :].lstrip("/")):
                return True
    return False
