"""Tell a new problem from one that the base has, by the lines that they are about.

    base                      head
    a = "%s" % x    UP031     a = "%s" % x  # silenced
                              b = "%d" % y    UP031       new, though the count is the same

Two problems with the same words are the same if their lines have the same text. One whose line the change edited may
also be found in what took that line's place, or on a line much like it. One whose line is untouched may be anywhere,
since some belong to no line in particular, as unsorted imports do.
"""

import difflib
import functools
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from truegreen.checks.problems import UNFORMATTED, beyond, wording
from truegreen.records.checks import Problem

_NEAR = 3  # lines, since a formatter may spread one statement over several edits
_ALIKE = 0.6
_MOST_COMPARED = 50
_SILENCES = re.compile(r"(//|/\*|#).{0,40}(disable|ignore|expect|nolint|noqa|allow\()")


def new_problems(
    problems: Sequence[Problem],
    at_base: Sequence[Problem],
    moves: Mapping[str, str],
    base_text: Callable[[str], str],
    head_text: Callable[[str], str],
) -> list[Problem]:
    lines = _Lines(moves, base_text, head_text)
    for in_place in (True, False):
        problems, at_base = lines.without_twins(problems, at_base, in_place=in_place)
    alike = defaultdict(list)
    for each in problems:
        alike[wording(each, "")].append(each)
    standing = [each for each in at_base if (heirs := alike[wording(each, "")]) and lines.may_stand(each, heirs)]
    return beyond(problems, standing, moves)


def _stripped(read: Callable[[str], str]) -> Callable[[str], list[str]]:
    return functools.cache(lambda path: [line.strip() for line in read(path).split("\n")])


def _text(problem: Problem, lines: Callable[[str], list[str]]) -> str:
    is_placed = problem.line > 0 and problem.message != UNFORMATTED
    return "".join(lines(problem.path)[problem.line - 1 : problem.line])[:300] if is_placed else ""


class _Lines:
    def __init__(self, moves: Mapping[str, str], base: Callable[[str], str], head: Callable[[str], str]) -> None:
        self._moves, self._old, self._new = moves, _stripped(base), _stripped(head)
        self._edits = functools.cache(
            lambda path: difflib.SequenceMatcher(None, self._old(path), self._new(moves.get(path, path))).get_opcodes()
        )

    def without_twins(
        self, problems: Sequence[Problem], at_base: Sequence[Problem], *, in_place: bool
    ) -> tuple[list[Problem], list[Problem]]:
        waiting = defaultdict(list)
        for each in at_base:
            path = self._moves.get(each.path, each.path)
            waiting[path * in_place, wording(each, ""), _text(each, self._old)].append(each)
        left = []
        for each in problems:
            text = _text(each, self._new)
            if text and (twins := waiting[each.path * in_place, wording(each, ""), text]):
                twins.pop()
            else:
                left.append(each)
        return left, [each for unpaired in waiting.values() for each in unpaired]

    def may_stand(self, old: Problem, heirs: Sequence[Problem]) -> bool:
        """Whether one of `heirs` can be the base's problem."""
        if not (text := _text(old, self._old)) or len(heirs) > _MOST_COMPARED:
            return True
        path = self._moves.get(old.path, old.path)
        how, first, _, start, end = next(edit for edit in self._edits(old.path) if edit[1] < old.line <= edit[2])
        if how == "equal":
            is_below_an_edit = first == old.line - 1 and start > 0
            return not (is_below_an_edit and _SILENCES.search(self._new(path)[start - 1]))
        in_its_place = self._new(path)[start:end]
        if any(line.startswith(text) and _SILENCES.search(line[len(text) :]) for line in in_its_place):
            return any(each.path == path and _text(each, self._new).startswith(text) for each in heirs)
        if any(each.path == path and start - _NEAR < each.line <= end + _NEAR for each in heirs):
            return True
        elsewhere = [_text(each, self._new) for each in heirs]
        closest = difflib.get_close_matches(text, [*in_its_place[:_MOST_COMPARED], *elsewhere], 1, _ALIKE)
        return any(line in elsewhere for line in closest)
