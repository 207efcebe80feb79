"""Compact diffs, which a person reads and an acceptance is bound to.

A diff has the changed lines and one line around them. Each of the base's lines stands right above what it became:

     {"two cars", 2,
    -    60},
    +    61},
    @@

`@@` stands for unchanged lines that were left out. A diff holds no line numbers, so it stays the same when the test
moves. Where a diff or a line is too long to keep, `digest` covers all the changed lines in full.
"""

import difflib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from truegreen.records.codec import digest
from truegreen.records.findings import GAP, ChangedTest, Excerpt

_MOST_LINES = 400
_LONGEST_LINE = 240
_LEAD = 60  # characters that a cut line keeps before its first difference
_MOST_COMPARED_CLOSELY = 500  # beyond this many lines, the time to match repeated lines grows too fast
_MOST_COMPARED = 10_000


class Line(NamedTuple):
    number: int
    text: str


def numbered(text: str, first: int = 1) -> list[Line]:
    return [Line(*each) for each in enumerate(text.removesuffix("\n").split("\n"), first)] if text else []


def between(name: str, old: Excerpt | None, new: Excerpt | None) -> ChangedTest | None:
    """None if the two texts are the same. A test that is gone is shown where it was."""
    before, after = (numbered(each.text, each.line) if each else [] for each in (old, new))
    return changed(name, place.path, before, after) if (place := new or old) else None


def of_file(path: str, old: str, new: str) -> ChangedTest | None:
    return changed(path, path, numbered(old), numbered(new))


def changed(name: str, path: str, old: Sequence[Line], new: Sequence[Line]) -> ChangedTest | None:
    before, after = [line.text for line in old], [line.text for line in new]
    if before == after:
        return None
    hunks = list(_hunks(before, after))
    whole, kept = list(_lines(before, after, hunks, cut=False)), list(_lines(before, after, hunks, cut=True))
    if len(kept) > _MOST_LINES:
        left_out = sum(line.startswith(("-", "+")) for line in kept[_MOST_LINES:])
        kept[_MOST_LINES:] = [f"{GAP} and {left_out} more changed lines"]
    changes, kept_changes = ([line for line in lines if line.startswith(("-", "+"))] for lines in (whole, kept))
    first = new[min(hunks[0][1].start, len(new) - 1)] if new else old[0]
    of_all = "" if changes == kept_changes else digest(changes)[:32]
    return ChangedTest(name=name, path=path, line=first.number, diff=tuple(kept), digest=of_all)


def identity(change: ChangedTest) -> tuple[str, int, tuple[str, ...]]:
    """The same for two diffs of one edit, although a runner's excerpt may have lost its indentation."""
    lines = (line[0] + line[1:].strip() for line in change.diff if line.startswith(("-", "+")))
    return change.path, change.line, tuple(lines)


def _hunks(old: list[str], new: list[str]) -> Iterator[tuple[slice, slice]]:
    """Each run of the base's lines that head replaced, with what replaced it. One of the two may be empty."""
    start = _shared(old, new)
    end = _shared(old[start:][::-1], new[start:][::-1])
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    size = max(len(old), len(new))
    if size <= _MOST_COMPARED:
        matcher = difflib.SequenceMatcher(None, old, new, autojunk=size > _MOST_COMPARED_CLOSELY)
        found = [ends for tag, *ends in matcher.get_opcodes() if tag != "equal"]
    else:
        found = [[0, len(old), 0, len(new)]]
    for old_start, old_end, new_start, new_end in found:
        was, now = start + old_start, start + new_start
        if old_end - old_start != new_end - new_start:
            yield slice(was, start + old_end), slice(now, start + new_end)
            continue
        for offset, (one, other) in enumerate(zip(old[old_start:old_end], new[new_start:new_end], strict=True)):
            if one != other:
                yield slice(was + offset, was + offset + 1), slice(now + offset, now + offset + 1)


def _shared(old: Sequence[str], new: Sequence[str]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((index for index, (one, other) in pairs if one != other), min(len(old), len(new)))


def _lines(old: list[str], new: list[str], hunks: list[tuple[slice, slice]], *, cut: bool) -> Iterator[str]:
    def shown(sign: str, lines: list[str], start: int = 0) -> list[str]:
        return [sign + (_cut(line, start) if cut else line) for line in lines]

    done = 0
    for number, (was, now) in enumerate(hunks):
        same = old[done : was.start]
        if number and len(same) > 3:
            yield from (*shown(" ", same[:1]), GAP)
        yield from shown(" ", same[-1:] if len(same) > 3 or not number else same)
        is_a_pair = len(old[was]) == len(new[now]) == 1
        differs_at = _shared(old[was.start], new[now.start]) if is_a_pair else 0
        yield from (*shown("-", old[was], differs_at), *shown("+", new[now], differs_at))
        done = was.stop
    yield from shown(" ", old[done : done + 1])


def _cut(line: str, differs_at: int) -> str:
    if len(line) <= _LONGEST_LINE:
        return line
    start = max(differs_at - _LEAD, 0)
    return "..." * bool(start) + line[start : start + _LONGEST_LINE] + "..." * (start + _LONGEST_LINE < len(line))
