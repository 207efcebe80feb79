"""Work out from the code what a change renamed or moved: definitions, as `pairing.py` finds them, and modules."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache
from typing import NamedTuple

from truegreen.renames.modules import Module, folder_of, module_of, starts_with
from truegreen.renames.pairing import Pairing, Rename
from truegreen.renames.syntax import Definition, Source


class Code(NamedTuple):
    """The code side of a change."""

    old: Mapping[str, str]  # the texts of the changed source files, by path
    new: Mapping[str, str]
    moved_files: Mapping[str, str]  # as git sees them: the new path by the old one
    paths_at_head: Collection[str]  # of all source files
    mentioning: Callable[[str], Iterable[tuple[str, str]]]  # the unchanged source files that hold a word


class Renames:
    def __init__(self, code: Code) -> None:
        self.old, self.new = ({path: Source(path, texts[path]) for path in texts} for texts in (code.old, code.new))
        self.paths_at_head = code.paths_at_head
        source = cache(Source)
        self._mentioning = cache(lambda word: [source(*file) for file in code.mentioning(word)])
        # Git pairs empty files, such as `__init__.py`, at random.
        self.files = {at: to for at, to in code.moved_files.items() if code.old.get(at, "").strip() and to in code.new}
        pairing = Pairing(self.old, self.new, self.files)
        self.definitions, self._deleted = pairing.renames, pairing.deleted
        self._defined: dict[str, list[Definition]] = {}
        self._add_files_that_git_missed()
        self.modules = self._moved_modules()
        self.of_name: dict[str, list[Rename]] = defaultdict(list)
        for rename in self.definitions:
            self.of_name[rename.old.name].append(rename)

    def __bool__(self) -> bool:
        return bool(self.definitions or self.modules)

    def _add_files_that_git_missed(self) -> None:
        """A file is gone, and most of what it defined is in a new one, where no deleted name has another meaning."""
        homes = Counter((old.path, new.path) for old, new in self.definitions if not old.owner)
        for (old, new), _ in homes.most_common():
            if old not in self.new and new not in self.old:
                lost = {each.name for each in self._deleted if each.path == old}
                if not any(each.name in lost and not each.owner for each in self.new[new].definitions):
                    self.files.setdefault(old, new)

    def _moved_modules(self) -> dict[Module, Module]:
        """Also the folders that moved with them. One that still holds code did not move."""
        left = {module_of(path) for path in self.paths_at_head} if self.files else set()
        folders = {module[:end] for module in left for end in range(len(module))}
        moves: Counter[tuple[Module, Module]] = Counter()
        for old_path, new_path in self.files.items():
            old, new = module_of(old_path), module_of(new_path)
            moves[old, new] += len(self.files)  # a file's own move outweighs what other files suggest
            while old[1:] and new[1:]:
                old, new = old[:-1], new[:-1]
                moves[old, new] += old not in folders
        return {old: new for (old, new), votes in reversed(moves.most_common()) if votes and old not in left}

    def was_deleted(self, name: str) -> bool:
        """Whether a module lost a definition of this name for good. A namesake elsewhere does not stand in for it."""
        return any(each.name == name for each in self._deleted)

    def is_shared(self, name: str) -> bool:
        """Whether something else in the code still has this name."""
        return bool(self.defined_as(name))

    def defined_as(self, name: str) -> list[Definition]:
        """All that has this name in head's code."""
        if name not in self._defined:
            sources = (*self.new.values(), *self._mentioning(name))
            found = (each for source in sources if name in source.text for each in source.definitions)
            self._defined[name] = [each for each in found if each.name == name and each.kind != "parameter"]
        return self._defined[name]

    def is_spelled(self, word: str) -> bool:
        """Whether the code has the word in a string. If not, it can get into a result only as a name."""
        sources = (*self.old.values(), *self.new.values(), *self._mentioning(word))
        return any(word in source.text and word in source.spelled for source in sources)

    def moves_along(self, old_test: str, new_test: str) -> bool:
        """Whether a test file went where the code beside it went. Java keeps the two in parallel folders."""
        old, new = (folder_of(path.replace("src/test/", "src/main/")) for path in (old_test, new_test))
        moves = [(folder_of(before), folder_of(after)) for before, after in self.files.items()]
        return old != new and any(
            starts_with(old, before) and new == (*after, *old[len(before) :])
            for before, after in (*moves, *self.modules.items())
        )
