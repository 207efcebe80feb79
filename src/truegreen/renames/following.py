"""Apply a change's renames to all of the base's test files: which are rewritten, and which move with their code."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from truegreen.records import paths
from truegreen.renames.finding import Renames
from truegreen.renames.modules import folder_of, path_of, starts_with
from truegreen.renames.rewriting import Rewriting
from truegreen.renames.syntax import Source
from truegreen.renames.words import WORD, likeness

_ALIKE_ENOUGH = 0.5


class Followed(NamedTuple):
    path: str
    text: str
    names: tuple[tuple[str, str], ...]  # what was replaced, and with what


def successors(old: Mapping[str, str], new: Mapping[str, str], moved: Mapping[str, str]) -> dict[str, str]:
    """Head's version of each old test file. Git misses a move if a rename touched most of the file's lines."""
    found = {path: to for path in old if (to := path if path in new else moved.get(path, "")) in new}
    arrived = {path: frozenset(WORD.findall(new[path])) for path in new.keys() - old.keys() - {*found.values()}}
    for path in sorted(old.keys() - found.keys()):
        words = frozenset(WORD.findall(old[path]))
        alike, best = max(((likeness(words, theirs), other) for other, theirs in arrived.items()), default=(0.0, ""))
        if alike >= _ALIKE_ENOUGH:
            found[path] = best
    return found


def follow(
    renames: Renames, old: Mapping[str, str], new: Mapping[str, str], became: Mapping[str, str], taken: Collection[str]
) -> dict[str, Followed]:
    """The files that change, by their old paths. None moves to a path that is `taken`."""
    found: dict[str, Followed] = {}
    filled = set(taken)
    for path, text in old.items():
        place = path if path in new else _new_place(renames, path, became.get(path, path))
        place = path if place in filled else place
        filled.add(place)
        successor = Source(became[path], new[became[path]]) if path in became else None
        rewriting = Rewriting(renames, Source(path, text), successor, place)
        if (place, rewriting.text) != (path, text):
            found[path] = Followed(place, rewriting.text, tuple(rewriting.followed))
    return found


def _new_place(renames: Renames, path: str, successor: str) -> str:
    """A file keeps its own name, which may be what has it collected."""
    if renames.moves_along(path, successor):
        return paths.join(paths.parent(successor), paths.name(path))
    folder = folder_of(path)
    moves = [(old, new) for old, new in renames.modules.items() if starts_with(folder, old)]
    old, new = max(moves, key=lambda move: len(move[0]), default=((), ()))
    return paths.join(path_of((*new, *folder[len(old) :])), paths.name(path))


def follow_unseen(renames: Renames, tests: Mapping[str, str]) -> dict[str, str]:
    """For tests that the change's author could not see. The files that change, with their new text.

    Tests that already use a new name were written with that rename in mind, as when they check that the old name is
    kept as an alias. They are then run as they are.
    """
    words = {word for text in tests.values() for word in WORD.findall(text)}
    found = {}
    for path, text in tests.items():
        if (source := Source(path, text)).language:
            rewriting = Rewriting(renames, source, None, path)
            if any(words.issuperset(WORD.findall(new)) for _, new in rewriting.followed):
                return {}
            found[path] = rewriting.text
    return {path: text for path, text in found.items() if text != tests[path]}
