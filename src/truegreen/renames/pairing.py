"""Decide which new definition succeeds which old one. Only the code is read, since the tests are what is in doubt.

A definition is gone if its place no longer has that name, and new if its place did not have it. Each that is gone is
paired with at most one that is new, and the other way round: by what the code's own uses became, then by keeping its
place or its name, and last by how alike the two are. Types are paired before their members, and functions before their
parameters, since a member's place is its owner, whatever that is now called.

A pair is a rename only if the code allows no other reading. None of these is one:

    the base                                 head
    SHORT = 60                               BRIEF = 90           the value differs
    EXPIRED, INVALID                         REJECTED             the uses of both became the one
    class Late(Error), class Lost(Fault)     class Bad(Fault)     the uses say `Late`, and the definition says `Lost`
    strict(), loose()                        old(), loose()       the code now calls `loose`, and nothing calls `old`
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import starmap
from typing import NamedTuple

from truegreen.leads import language_of
from truegreen.renames.modules import Module, module_of
from truegreen.renames.syntax import Definition, Source
from truegreen.renames.words import WORD, likeness, swapped_words

_ALIKE_ENOUGH = 0.6
_MOST_COMPARED = 50  # a place with more new definitions than this was rewritten, and likeness says little there
_PART_OF_A_NAME = re.compile(r"[A-Z]?[a-z\x80-\xff]+|[A-Z]+(?![a-z])|\d+")

_Place = tuple[Module, tuple[str, ...]]  # a module, and the owners inside it
_Key = tuple[_Place, str]  # overloads, and the assignments to one field, share theirs


class Rename(NamedTuple):
    """A definition has another name, another place, or both."""

    old: Definition
    new: Definition


class _Claim(NamedTuple):
    """What speaks for one definition having become another, with the weightiest first."""

    is_possible: bool  # a constant has kept its value or its name
    is_called_instead: bool
    is_in_place: bool
    is_namesake: bool
    uses: int  # how many of the old one's became the new one
    is_still_mentioned: bool  # if only by an import or an export
    fit: tuple[bool, float]  # whether the value or the bases are the same, and how alike the texts are
    names_alike: float
    is_declared_instead: bool


class _Mentions:
    """Where one version of the code has some names, other than in their definitions, in strings and in comments."""

    def __init__(self, sources: Iterable[Source], names: Collection[str]) -> None:
        self._found: dict[str, list[tuple[Source, int]]] = defaultdict(list)
        for source in sources:
            declared = {each.start for each in source.definitions}
            for word in WORD.finditer(source.text):
                if word[0] in names and word.start() not in declared and not source.is_text(word.start()):
                    self._found[word[0]].append((source, word.start()))

    def __contains__(self, name: str) -> bool:
        return name in self._found

    def is_used(self, name: str) -> bool:
        return any(not source.is_listed(position) for source, position in self._found.get(name, ()))


class Pairing:
    """`files` holds the new path of each file that moved."""

    def __init__(self, old: Mapping[str, Source], new: Mapping[str, Source], files: Mapping[str, str]) -> None:
        self._files = files
        self._old, self._new = _definitions(old.values()), _definitions(new.values())
        self._at_head = {_key(each): each for each in self._new}
        self._owners: dict[_Place, _Place] = {}  # where the members of a renamed definition now are
        self._types: dict[str, str] = {}
        self._refused: set[_Place] = set()  # owners that were not renamed, and so took no members along
        self._not_renamed_in: dict[str, set[_Place]] = defaultdict(set)  # by name, where it is kept or was deleted
        for each in (each for each in self._new if each.kind != "parameter"):
            self._not_renamed_in[each.name].add(_place(each))
        self.renames: list[Rename] = []
        self.deleted: list[Definition] = []  # those of a module's own that have neither a successor nor a twin

        expected = {(self._expected_place(each), each.name) for each in self._old}
        self._gone = {name for _, name in expected - self._at_head.keys()}
        self._came = {name for _, name in self._at_head.keys() - expected}
        if not self._gone:
            return
        self._names = {each.name for each in (*self._old, *self._new)}
        self._before, self._after = (_Mentions(sources.values(), self._names) for sources in (old, new))
        self._read_swaps((source, new[to]) for at, source in old.items() if (to := files.get(at, at)) in new)
        found = []
        for depth in sorted({len(each.owner) for each in self._old}):
            for rename in self._pairs(depth):
                self._owners[_inside(rename.old)] = _inside(rename.new)
                self._types |= {rename.old.name: rename.new.name} if rename.old.kind == "type" else {}
                found.append(rename)
        self.renames = _with_true_values([rename for rename in found if not self._is_ambiguous(rename)])

    def _read_swaps(self, versions: Iterable[tuple[Source, Source]]) -> None:
        """Which name gave way to which. Lists of imports are often sorted anew, so a swap there is not one of a use."""
        self._uses: dict[str, Counter[str]] = defaultdict(Counter)
        self._swaps: dict[str, dict[str, bool]] = defaultdict(dict)  # true if it was in the definition itself
        for old, new in versions:
            declared = {each.start for each in old.definitions}
            for word, became, position in swapped_words(old.text, new.text):
                if word in self._names and became in self._names:
                    self._swaps[word][became] = self._swaps[word].get(became) or position in declared
                    if not (position in declared or old.is_text(position) or old.is_listed(position)):
                        self._uses[word][became] += 1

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
        came = [each for each in self._new if _key(each) not in known and _place(each) not in self._refused]
        gone, kept = {}, defaultdict(list)
        for old, place in expected.items():
            if len(old.owner) == depth and (place, old.name) in self._at_head:
                kept[place].append(old)
            elif len(old.owner) == depth:
                gone[old] = place
        claims = list(self._claims(gone, came))
        rivals, taken = defaultdict(list), set()
        pairs: dict[_Key, tuple[_Claim, Rename]] = {}
        for claim, (old, new) in sorted(claims, key=lambda each: each[0], reverse=True):
            rivals[_key(new)].append((claim, old))
            if claim.is_possible and _key(old) not in pairs and _key(new) not in taken:
                taken.add(_key(new))
                pairs[_key(old)] = claim, Rename(old, new)
        for claim, rename in pairs.values():
            others = (each for each in rivals[_key(rename.new)] if _key(each[1]) != _key(rename.old))
            if (
                any(self._is_contested(rename, claim, other, its, pairs.get(_key(other))) for its, other in others)
                or any(self._took_over(rename, claim, other) for other in kept[_place(rename.new)])
                or self._is_abandoned(rename)
            ):
                self._refused.add(_inside(rename.new))
            else:
                yield rename
        left = [each for each in gone if _inside(each) not in self._owners and each.kind != "parameter"]
        for each in left:
            self._not_renamed_in[each.name].add(gone[each])
        if depth == 0:
            twins = {(each.name, each.words) for each in self._new}
            self.deleted = [each for each in left if (each.name, each.words) not in twins]

    def _claims(self, gone: Mapping[Definition, _Place], came: list[Definition]) -> Iterator[tuple[_Claim, Rename]]:
        by_name, by_place, by_text = defaultdict(list), defaultdict(list), defaultdict(list)
        for new in came:
            by_name[new.name].append(new)
            by_place[_place(new)].append(new)
            by_text[new.words].append(new)
        outermost = [each for each in came if not each.owner]
        for old, place in gone.items():
            named = (each for name in (old.name, *self._swaps[old.name]) for each in by_name[name])
            groups = (by_place[place], by_text[old.words], [] if old.owner else outermost)
            near = (each for group in groups if len(group) <= _MOST_COMPARED for each in group)
            for new in dict.fromkeys([*named, *near]):
                if claim := self._claim(old, new, is_in_place=_place(new) == place):
                    yield claim, Rename(old, new)

    def _claim(self, old: Definition, new: Definition, *, is_in_place: bool) -> _Claim | None:
        if old.kind != new.kind or language_of(old.path) != language_of(new.path):
            return None
        has_the_value, alike = fit = self._fit(old, new)
        is_namesake, is_swapped = old.name == new.name, new.name in self._swaps[old.name]
        names_alike = likeness(_parts(old.name), _parts(new.name))
        is_alike = alike + names_alike >= _ALIKE_ENOUGH
        if is_in_place:
            is_likely = is_swapped or is_alike or (has_the_value and bool(old.value))
        elif old.kind == "parameter" or len(old.owner) != len(new.owner):
            is_likely = False
        elif old.owner:
            is_likely = alike >= 0.5 and (is_namesake or is_swapped or len(old.words) > 3)
        else:
            is_likely = is_namesake or is_swapped or is_alike
        if not is_likely:
            return None
        uses = self._uses[old.name][new.name]
        is_a_constant = old.is_constant or new.is_constant
        return _Claim(
            is_possible=has_the_value or is_namesake or not is_a_constant,
            is_called_instead=uses > 0,
            is_in_place=is_in_place,
            is_namesake=is_namesake,
            uses=uses,
            is_still_mentioned=old.name in self._before and new.name in self._after,
            fit=fit,
            names_alike=names_alike,
            is_declared_instead=self._swaps[old.name].get(new.name, False),
        )

    def _fit(self, old: Definition, new: Definition) -> tuple[bool, float]:
        has_the_value = len(old.value) == len(new.value) and all(starmap(self._may_be_the_same, _changes(old, new)))
        return has_the_value, 1.0 if old.words == new.words else likeness(old.words, new.words)

    def _may_be_the_same(self, old: str, new: str) -> bool:
        """A value may be made of names that were renamed too. Whether they were is known only in the end."""
        have_both_moved = old in self._came and new in self._gone
        return old in self._gone and new in self._came and not have_both_moved

    def _is_contested(
        self, rename: Rename, claim: _Claim, other: Definition, its: _Claim, paired: tuple[_Claim, Rename] | None
    ) -> bool:
        """Whether `other`, which is gone too, may be what became the new definition, or was merged into it."""
        if paired:
            own, (_, successor) = paired
            fits_only_here = its.fit == (True, 1.0) and its.fit > max(claim.fit, own.fit)
            return successor.name != rename.new.name and (its.uses > own.uses or fits_only_here)
        if its.uses and not claim.is_namesake and other.name != rename.old.name:
            return True
        if not its.is_possible or other.kind == "parameter":
            return False
        if its.fit != claim.fit:
            return its.fit > claim.fit
        if claim.is_namesake or claim.is_in_place > its.is_in_place:
            return False
        # The two look the same. The other was merely dropped only if the code used the one, and had no use for it.
        return not claim.uses or its.is_declared_instead or self._before.is_used(other.name)

    def _took_over(self, rename: Rename, claim: _Claim, other: Definition) -> bool:
        """Whether the new definition does the work of `other`, whose name is kept as an alias or as dead code."""
        old, new = rename
        if other.kind != new.kind or new.kind == "parameter" or claim.is_namesake:
            return False
        if self._uses[other.name][new.name] and not self._after.is_used(other.name):
            return True
        now = self._at_head[_place(new), other.name]
        return new.name in now.words and old.name not in other.words and self._fit(other, new) >= claim.fit

    def _is_abandoned(self, rename: Rename) -> bool:
        """The code turned to something else, and the new definition is there for the tests alone."""
        old, new = rename
        has_turned = any(self._uses[old.name].values())
        return has_turned and old.name != new.name and new.name not in self._after and not self._is_shared(old)

    def _is_shared(self, old: Definition) -> bool:
        return any(each.name == old.name and _key(each) != _key(old) for each in self._old)

    def _is_ambiguous(self, rename: Rename) -> bool:
        """Another place has the new name too, and kept or deleted the old one. A test could be swapping those two."""
        old, new = rename
        if old.kind == "parameter" or old.name == new.name:
            return False
        return any((place, new.name) in self._at_head for place in self._not_renamed_in[old.name])


def _definitions(sources: Iterable[Source]) -> list[Definition]:
    """An export beside the definition itself, as in `exports.fee = fee`, says nothing more about it."""
    found = [each for source in sources for each in source.definitions]
    defined = {_key(each) for each in found if each.value != (each.name,)}
    return [each for each in found if each.value != (each.name,) or _key(each) not in defined]


def _with_true_values(renames: list[Rename]) -> list[Rename]:
    """A constant or an alias whose value has other names in it was renamed only if those were."""
    needs = {Rename(old, new): _changes(old, new) for old, new in renames if old.is_constant and old.name != new.name}
    known: set[tuple[str, str]] = set()
    while True:
        found = [rename for rename in renames if needs.get(rename, known) <= known]
        if (names := {(old.name, new.name) for old, new in found}) == known:
            return found
        known = names


def _changes(old: Definition, new: Definition) -> set[tuple[str, str]]:
    """The tokens in which two values differ. A value may spell its own name, as in `T = TypeVar("T")`."""
    pairs = zip(old.value, new.value, strict=False)
    return {(was, now) for was, now in pairs if was != now} - {(f"'{old.name}", f"'{new.name}")}


def _place(definition: Definition) -> _Place:
    return module_of(definition.path), definition.owner


def _key(definition: Definition) -> _Key:
    return _place(definition), definition.name


def _inside(definition: Definition) -> _Place:
    return module_of(definition.path), (*definition.owner, definition.name)


def _parts(name: str) -> frozenset[str]:
    return frozenset(part.lower() for part in _PART_OF_A_NAME.findall(name))
