"""Put into a checkout what `likeness.py` has chosen for it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from truegreen.engine import surroundings
from truegreen.engine.derived_files import Recipe
from truegreen.git.checkout import copy_into, exclude, make_folder
from truegreen.git.trees import Tree
from truegreen.records import paths

_LONG_AGO = 1e9


@dataclass(frozen=True)
class Additions:
    """What a checkout gets, besides its tree and the files that are carried by convention or by request."""

    lent: Mapping[str, Path] = field(default_factory=dict)  # folders that are linked
    folders: tuple[str, ...] = ()  # made empty
    recipes: Mapping[str, Recipe] = field(default_factory=dict)  # by what each builds
    outside: tuple[str, ...] = ()
    at_own_path: bool = False
    derived: tuple[str, ...] = ()  # the carried files that a build tool must not take for up to date
    watched: tuple[str, ...] = ()  # the ignored files and folders that a run may turn out to make itself

    def identity(self) -> list[object]:
        """Empty if there is nothing but copies. A lent folder is too large to read, so its time stands for it."""
        lent = {path: folder.stat().st_mtime_ns for path, folder in self.lent.items()}
        parts = [lent, self.folders, dict(self.recipes), self.outside, self.at_own_path]
        return [ascii(parts)] if any(parts) else []

    def read_only(self, root: Path) -> list[Path]:
        return [*self.lent.values(), *(root / path for path in self.outside)]

    def lay_out(self, checkout: Path, tree: Tree, carried: Mapping[str, Path]) -> None:
        for path, file in carried.items():
            if path not in tree:
                copy_into(checkout, path, file)
        for path in (path for path in self.derived if path not in tree):
            os.utime(checkout / path, (_LONG_AGO, _LONG_AGO))
        for path in self.folders:
            make_folder(checkout, path)
        for path, folder in self.lent.items():
            if make_folder(checkout, paths.parent(path)) and not os.path.lexists(checkout / path):
                (checkout / path).symlink_to(folder)
                exclude(checkout, path)
        surroundings.link_beside(checkout, tree.repository.root, self.outside)

    def made_in(self, checkout: Path, since_ns: int) -> tuple[str, ...]:
        """Those of the watched paths that a run wrote, once it had begun."""

        def is_made(place: Path) -> bool:
            if os.path.isdir(place):
                return not place.is_symlink() and any(files for _, _, files in os.walk(place))
            return os.path.lexists(place) and place.lstat().st_ctime_ns > since_ns

        return tuple(path for path in self.watched if since_ns and is_made(checkout / path))
