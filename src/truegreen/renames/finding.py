"""Work out from the code what a change renamed or moved.

A definition is gone if its place no longer has that name, and new if its place did not have it. Each that is gone is
paired with at most one that is new: by what the code's own callers now call, then by what the tests now call, then by
keeping its name in another place, and last by how alike the two are. So a test that is pointed at a copy of the old
function, while the product uses another, is not followed there. Types are paired before their members, and functions
before their parameters, since a member's place is its owner, whatever that is now called.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from truegreen.leads import language_of
from truegreen.renames.modules import Module, folder_of, module_of, starts_with
from truegreen.renames.syntax import Definition, Source
from truegreen.renames.words import likeness, swapped_words

_ALIKE_ENOUGH = 0.6
_MOST_COMPARED = 50  # a place with more new definitions than this was rewritten, and likeness says little there

_Place = tuple[Module, tuple[str, ...]]  # a module, and the owners inside it


class Rename(NamedTuple):
    """A definition has another name, another place, or both."""

    old: Definition
    new: Definition


class Code(NamedTuple):
    """The code side of a change."""

    old: Mapping[str, str]  # the texts of the changed source files, by path
    new: Mapping[str, str]
    moved_files: Mapping[str, str]  # as git sees them: the new path by the old one
    paths_at_head: Collection[str]  # of all source files
    mentioning: Callable[[str], Iterable[tuple[str, str]]]  # the unchanged source files that hold a word


def find(code: Code, tests: Sequence[tuple[str, str, str]]) -> "Renames":
    """`tests` holds the path, the old text and the new text of each changed test file."""
    return Renames(code, [(Source(path, old), Source(path, new)) for path, old, new in tests])


class Renames:
    def __init__(self, code: Code, tests: Sequence[tuple[Source, Source]]) -> None:
        self.old, self.new = ({path: Source(path, texts[path]) for path in texts} for texts in (code.old, code.new))
        self.paths_at_head = code.paths_at_head
        source = cache(Source)
        self._mentioning = cache(lambda word: [source(*file) for file in code.mentioning(word)])
        # Git pairs empty files, such as `__init__.py`, at random.
        self.files = {at: to for at, to in code.moved_files.items() if code.old.get(at, "").strip() and to in code.new}
        self.definitions = _Pairing(self.old, self.new, self.files, tests).renames()
        self._defined: dict[str, list[Definition]] = {}
        self._add_files_that_git_missed()
        self.modules = self._moved_modules()
        self.of_name: dict[str, list[Rename]] = defaultdict(list)
        for rename in self.definitions:
            self.of_name[rename.old.name].append(rename)

    def __bool__(self) -> bool:
        return bool(self.definitions or self.modules)

    def _add_files_that_git_missed(self) -> None:
        """A file is gone, and most of what it defined is in a new one."""
        homes = Counter((old.path, new.path) for old, new in self.definitions if not old.owner)
        for (old, new), _ in homes.most_common():
            if old not in self.new and new not in self.old:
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


class _Pairing:
    def __init__(
        self,
        old: Mapping[str, Source],
        new: Mapping[str, Source],
        files: Mapping[str, str],
        tests: Sequence[tuple[Source, Source]],
    ) -> None:
        self._files, self._tests = files, tests
        self._old = [each for source in old.values() for each in source.definitions]
        self._new = [each for source in new.values() for each in source.definitions]
        self._versions = [(source, new[to]) for at, source in old.items() if (to := files.get(at, at)) in new]
        self._at_head = {(_place(each), each.name) for each in self._new}
        self._owners: dict[_Place, _Place] = {}  # where the members of a renamed definition now are
        self._types: dict[str, str] = {}

    def renames(self) -> list[Rename]:
        if all((self._expected_place(each), each.name) in self._at_head for each in self._old):
            return []
        declared = {(each.path, each.start) for each in self._old}
        self._in_code = _swaps(self._versions, declared)
        self._declared = _swaps(self._versions, ())
        self._in_tests = _swaps(self._tests, ())
        found: list[Rename] = []
        for depth in sorted({len(each.owner) for each in self._old}):
            for old, new in self._pairs(depth):
                self._owners[module_of(old.path), (*old.owner, old.name)] = module_of(new.path), (*new.owner, new.name)
                self._types |= {old.name: new.name} if old.kind == "type" else {}
                found.append(Rename(old, new))
        return [rename for rename in found if not self._is_ambiguous(rename)]

    def _expected_place(self, old: Definition) -> _Place:
        """Where a definition of the base would now be, had only its file and its owners changed."""
        for end in range(len(old.owner), 0, -1):
            if found := self._owners.get((module_of(old.path), old.owner[:end])):
                return found[0], (*found[1], *old.owner[end:])
        return module_of(self._files.get(old.path, old.path)), old.owner

    def _pairs(self, depth: int) -> Iterator[Rename]:
        expected = {each: self._expected_place(each) for each in self._old}
        for each, (module, owner) in expected.items():  # Rust's methods may be in another file than their type
            if ((module, owner), each.name) not in self._at_head:
                expected[each] = module, tuple(self._types.get(name, name) for name in owner)
        known = {(place, each.name) for each, place in expected.items()}
        by_name, by_place = defaultdict(list), defaultdict(list)
        for new in (each for each in self._new if (_place(each), each.name) not in known):
            by_name[new.name].append(new)
            by_place[_place(new)].append(new)
        scored = []
        for old, place in expected.items():
            if len(old.owner) == depth and (place, old.name) not in self._at_head:
                names = (old.name, *self._in_tests[old.name], *self._declared[old.name])
                beside = by_place[place] if len(by_place[place]) <= _MOST_COMPARED else []
                for new in dict.fromkeys([*(each for name in names for each in by_name[name]), *beside]):
                    if score := self._score(old, new, is_in_place=_place(new) == place):
                        scored.append((score, old, new))
        taken: set[tuple[str, _Place, str]] = set()
        for _, old, new in sorted(scored, key=lambda each: each[0], reverse=True):
            if taken.isdisjoint(both := (("old", _place(old), old.name), ("new", _place(new), new.name))):
                taken.update(both)
                yield Rename(old, new)

    def _score(self, old: Definition, new: Definition, *, is_in_place: bool) -> tuple[float, ...]:
        """Empty if the one cannot have become the other."""
        if old.kind != new.kind or language_of(old.path) != language_of(new.path):
            return ()
        alike, is_namesake = likeness(old.words, new.words), old.name == new.name
        in_code, in_tests, declared = (
            swaps[old.name][new.name] for swaps in (self._in_code, self._in_tests, self._declared)
        )
        if is_in_place:
            is_likely = in_tests or declared or alike >= _ALIKE_ENOUGH
        else:
            is_same_shape = old.kind != "parameter" and len(old.owner) == len(new.owner)
            is_likely = is_same_shape and (is_namesake or in_code or in_tests) and (not old.owner or alike >= 0.5)
        return (bool(in_code), is_in_place, is_namesake, in_code, in_tests, alike, declared) if is_likely else ()

    def _is_ambiguous(self, rename: Rename) -> bool:
        """Another changed type has both names, so a test that swaps them could be turning to its other member."""
        old, new = rename
        places = (_place(each) for each in self._new if each.name == old.name != new.name and each.kind != "parameter")
        return old.kind != "parameter" and any((place, new.name) in self._at_head for place in places)


def _place(definition: Definition) -> _Place:
    return module_of(definition.path), definition.owner


def _swaps(versions: Iterable[tuple[Source, Source]], left_out: Collection[tuple[str, int]]) -> dict[str, Counter[str]]:
    """How often each word gave way to each other word."""
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for old, new in versions:
        for word, became, position in swapped_words(old.text, new.text):
            found[word][became] += (old.path, position) not in left_out
    return found
