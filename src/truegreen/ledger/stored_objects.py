"""Divide the object store into parts that can be removed one after another, and leave every other snapshot whole.

Snapshots share most of their objects. So commits are put in the order in which they are to last, and each takes the
objects that it reaches and that no earlier one has taken. With three snapshots, newest first:

    commit    reaches          takes
    C         a.py@2  data@2   C  a.py@2  data@2
    B         a.py@1  data@2   B  a.py@1
    A         a.py@1  data@1   A  data@1

Removing parts from the bottom never takes anything from a commit above. An object that no commit reaches is a part of
its own. The walk stays among our own objects: what lies in the user's repository never refers to one of ours. All
repositories' stores are walked as one, since a snapshot refers to the snapshots of its submodules.
"""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from truegreen.workspace.object_store import COPIES, OBJECTS, ids_in_pack, links_of, loose_objects


class Part(NamedTuple):
    name: str  # the id of the object that it starts from
    files: list[str]  # in an order in which a commit goes before what it refers to
    size: int
    used: float  # when git last wrote or reused that object


class _Unit(NamedTuple):
    """What can only be removed as a whole: a loose object with its copy, or a pack."""

    files: list[str]
    size: int
    used: float


class StoredObjects:
    def __init__(self, home: Path) -> None:
        self._loose: dict[str, _Unit] = {}
        self._packs: dict[str, _Unit] = {}
        self._packed: dict[str, list[str]] = {}  # for each id, the packs that hold it
        self.fetched: set[str] = set()  # packs that a partial clone can fetch again, and that hold no snapshot
        # A copy is listed first so that it is removed first. Otherwise the object could be restored from it.
        for store in (folder for top in (COPIES, OBJECTS) for folder in home.glob(f"{top}/*")):
            for object_id, file in loose_objects(store):
                self._add(self._loose, object_id, [file])
            for part in sorted(store.glob("pack/pack-*")):  # its index first, by which git finds it
                self._add(self._packs, pack := str(part.with_suffix("")), [str(part)])
                if part.suffix == ".promisor":
                    self.fetched.add(pack)
                for object_id in ids_in_pack(str(part)) if part.suffix == ".idx" else ():
                    self._packed.setdefault(object_id, []).append(pack)

    def __bool__(self) -> bool:
        return bool(self._loose or self._packs)

    def __contains__(self, object_id: object) -> bool:
        return object_id in self._loose

    def used(self, object_id: str) -> float:
        return self._loose[object_id].used

    def newest_first(self) -> list[str]:
        units = {**self._loose, **self._packs}
        return sorted(units, key=lambda name: -units[name].used)

    def used_since(self, moment: float) -> list[str]:
        return [name for name, unit in {**self._loose, **self._packs}.items() if unit.used > moment]

    def parts(self, longest_lasting_first: Iterable[str]) -> list[Part]:
        taken: set[str] = set()
        found = []
        for name in longest_lasting_first:
            if units := self._take(name, taken):
                files = [file for unit in units for file in unit.files]
                found.append(Part(name, files, sum(unit.size for unit in units), units[0].used))
        return found

    def _take(self, start: str, taken: set[str]) -> list[_Unit]:
        units, pending = [], [(start, False)]
        while pending:
            name, is_file = pending.pop()
            if name in taken:
                continue
            taken.add(name)
            pending += [(pack, True) for pack in self._packed.get(name, ())]
            if unit := self._loose.get(name) or self._packs.get(name):
                units.append(unit)
                if name in self._loose and not is_file:  # one of its files may be damaged, so each is read
                    pending += [(link.object_id, link.is_file) for file in unit.files for link in links_of(file, name)]
        return units

    @staticmethod
    def _add(units: dict[str, _Unit], name: str, files: list[str]) -> None:
        for file in files:
            with contextlib.suppress(FileNotFoundError):
                status, known = os.lstat(file), units.get(name, _Unit([], 0, 0))
                units[name] = _Unit([*known.files, file], known.size + status.st_size, max(known.used, status.st_mtime))
