"""A finding's changed tests and its acceptance, arranged and worded once for every format."""

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from truegreen.records.findings import GAP, ChangedTest, Finding
from truegreen.render.acceptance import SHORT_ID, accepted_in_words
from truegreen.rules import diffs
from truegreen.rules.wording import some

_SIGNS: dict[str, Literal["old", "new", "same"]] = {"-": "old", "+": "new", " ": "same"}


@dataclass(frozen=True)
class Row:
    """A line of a diff. `parts` make up its text, and say of each whether the line opposite lacks it."""

    kind: Literal["old", "new", "same", "gap"]
    sign: str
    parts: tuple[tuple[str, bool], ...]


@dataclass(frozen=True)
class Change:
    name: str  # empty where the place says it all
    place: str
    diff: tuple[str, ...]
    failure: str = ""
    accepted: bool = False  # earlier, while the finding as a whole is still open

    @property
    def heading(self) -> str:
        return "  ".join(filter(None, (self.name, self.place, "(accepted earlier)" * self.accepted)))

    @property
    def rows(self) -> list[Row]:
        signs = " " + "".join(line[:1] or " " for line in self.diff) + "  "
        rows = [_row(line) for line in self.diff]
        for pair in re.finditer(r"(?<!-)-\+(?!\+)", signs):
            old, new = pair.start() - 1, pair.start()
            rows[old], rows[new] = _marked(rows[old], rows[new])
        return rows


def changes_of(finding: Finding) -> list[Change]:
    """Those that are still to be decided come first. A file's imports are shown together."""
    found: list[Change] = []
    for test in sorted(finding.changed_tests or _from_excerpts(finding), key=lambda test: test.accepted):
        if not test.diff:
            continue
        name = "" if test.name == test.path else test.name.removeprefix(f"{test.path}::")
        failure = "" if test.failure == finding.observed else test.failure
        change = Change(name, f"{test.path}:{test.line}", test.diff, failure, test.accepted and not finding.accepted)
        last = found[-1] if found else None
        is_more = last and (last.name, last.place.rpartition(":")[0], last.accepted) == (
            "imports",
            test.path,
            change.accepted,
        )
        if last and is_more and name == "imports":
            found[-1] = replace(last, diff=(*last.diff, *test.diff))
        else:
            found.append(change)
    return found


def unchanged_in_words(finding: Finding) -> str:
    """The tests whose own text is the same on both sides."""
    same = [test for test in finding.changed_tests if not test.diff]
    earlier = [test.name for test in same if test.accepted and not finding.accepted]
    names = [test.name for test in same if finding.accepted or not test.accepted]
    return "; ".join(filter(None, (some(names, most=5), f"accepted earlier: {some(earlier)}" if earlier else "")))


def standing(finding: Finding) -> str:
    return "accepted" if finding.accepted else finding.severity


def acceptance_in_words(finding: Finding) -> str:
    """What follows the word "accepted"."""
    return accepted_in_words(finding.accepted).removeprefix("accepted ") if finding.accepted else ""


def next_step(finding: Finding, between: str = " ") -> str:
    """For a person. The finding's own `next_step` also goes to agents, so it never speaks of accepting."""
    if finding.accepted:
        return ""
    if finding.severity != "review" or not finding.id:
        return finding.next_step
    accept = f"To accept it, run `truegreen review` or `truegreen accept {finding.id[:SHORT_ID]}`."
    return between.join(filter(None, (finding.next_step, accept)))


def as_unified(changes: Sequence[Change], most_characters: int) -> str:
    """One text for all. Each change gets its share of the room, so that a long one cannot push out the others."""
    share = max(most_characters // max(len(changes), 1), 400)
    parts: list[str] = []
    for number, change in enumerate(changes):
        if parts and sum(map(len, parts)) > most_characters:
            parts.append(f"{GAP} and {len(changes) - number} more, which `truegreen show` has")
            break
        parts.append(
            "\n".join([f"{GAP} {change.heading}", *_first_lines(() if change.accepted else change.diff, share)])
        )
    return "\n".join(parts)


def _first_lines(lines: Sequence[str], room: int) -> Iterator[str]:
    for number, line in enumerate(lines):
        if (room < 0 and not line.startswith("+")) or room < -1000:
            yield f"{GAP} and {len(lines) - number} more lines"
            return
        room -= len(line) + 1
        yield line


def _from_excerpts(finding: Finding) -> list[ChangedTest]:
    """An older report has only one test's two texts, and so has a finding about what the code did to a test."""
    old, new = finding.old_test, finding.new_test
    if not (place := new or old):
        return []
    context = tuple(f" {line}" for line in place.text.split("\n"))
    as_it_is = ChangedTest(name="", path=place.path, line=place.line, diff=context)
    return [diffs.between("", old, new) or as_it_is]


def _row(line: str) -> Row:
    if line[:1] in _SIGNS:
        return Row(_SIGNS[line[0]], line[0], ((line[1:], False),))
    return Row("gap", " ", ((f"...{line.removeprefix(GAP)}", False),))


def _marked(old: Row, new: Row) -> tuple[Row, Row]:
    before, after = (re.findall(r"\w+|\W", row.parts[0][0]) for row in (old, new))
    edits = difflib.SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    return (
        replace(
            old,
            parts=tuple(("".join(before[start:end]), tag != "equal") for tag, start, end, _, _ in edits if end > start),
        ),
        replace(
            new,
            parts=tuple(("".join(after[start:end]), tag != "equal") for tag, _, _, start, end in edits if end > start),
        ),
    )
