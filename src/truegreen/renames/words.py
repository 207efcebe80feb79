"""Cut a text into names such as `shop.prices.fmt`, and find what each became in another version of that text."""

import difflib
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

WORD = re.compile(r"[\w\x80-\xff]+")
# A name does not start at the letter of an escape, as in "one\ntwo".
_NAME = re.compile(r"(?!(?<=\\)[nt])[\w\x80-\xff]+(?:(?:\.|::|/)[\w\x80-\xff]+)*")
_LONGEST_EXACT_DIFF = 2000  # beyond it, difflib passes over the commonest items to save time


class Name(NamedTuple):
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class Stretch(NamedTuple):
    """Names of the old text, and those that stand in their place in the new one."""

    old: Sequence[Name]
    new: Sequence[Name]


def names_in(text: str, start: int = 0, end: int | None = None) -> list[Name]:
    return [Name(found[0], found.start()) for found in _NAME.finditer(text, start, len(text) if end is None else end)]


def differences(old: str, new: str) -> Iterator[Stretch]:
    """Lines are compared first, and then the names in those that differ. So a line may be wrapped anew."""
    lines = [text.split("\n") for text in (old, new)]
    starts = [[0, *(found.end() for found in re.finditer("\n", text)), len(text)] for text in (old, new)]
    for first, last, new_first, new_last in _unequal(*lines):
        before = names_in(old, starts[0][first], starts[0][last])
        after = names_in(new, starts[1][new_first], starts[1][new_last])
        for start, end, new_start, new_end in _unequal([n.text for n in before], [n.text for n in after]):
            if start < end:
                yield Stretch(before[start:end], after[new_start:new_end])


def _unequal(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int, int, int]]:
    matcher = difflib.SequenceMatcher(None, old, new, autojunk=len(new) > _LONGEST_EXACT_DIFF)
    yield from ((a, b, c, d) for kind, a, b, c, d in matcher.get_opcodes() if kind != "equal")


def swapped_words(old: str, new: str) -> Iterator[tuple[str, str, int]]:
    """Each word that gave way to another, with that word and its own position."""
    for before, after in differences(old, new):
        for name, other in zip(before, after, strict=False) if len(before) == len(after) else ():
            pairs = zip(reversed([*WORD.finditer(name.text)]), reversed(WORD.findall(other.text)), strict=False)
            yield from ((word[0], became, name.start + word.start()) for word, became in pairs if word[0] != became)


def likeness(one: frozenset[str], other: frozenset[str]) -> float:
    """The share of their words that two texts have in common, from 0 to 1."""
    return len(one & other) / len(one | other) if one or other else 0.0
