"""What a person is shown of an item: the recorded file, or the commit's diff, with the evidence marked in place."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from truegreen.desk.queue import Queue
from truegreen.inspector.formats import text_of
from truegreen.records.assessments import Item
from truegreen.records.errors import CannotMeasure
from truegreen.records.findings import Excerpt, Location

LONGEST_DIFF_BYTES = 1 << 20

_HUNK = re.compile(r"@@ -\S+ \+(\d+)")
_KINDS = ("", "met", "doubt", "violated")  # where marks overlap, the later kind shows


class Line(NamedTuple):
    number: str
    pieces: list[tuple[str, str]]  # text, and the kind of its mark
    style: str = ""


class Exhibit(NamedTuple):
    lines: list[Line]
    notice: str = ""


def exhibit_of(queue: Queue, item: Item) -> Exhibit:
    if item.deliverable:
        if (text := text_of(queue.ledger.get(item.deliverable.sha256))) is None:
            return Exhibit([], "This file is not text, so it cannot be shown here.")
        return Exhibit(list(marked(unicodedata.normalize("NFC", text), list(_marks(item)))))
    if not (queue.repository and item.subject and item.base):
        return Exhibit([], "There is no base to compare this commit with.")
    options = ("-r", "-p", "-M", "--no-ext-diff", "--no-textconv")
    try:
        diff = queue.repository.git.using("core.quotePath=false").output(
            "diff-tree", *options, item.base, item.subject.commit
        )
    except CannotMeasure:
        if item.subject.snapshot:
            return Exhibit([], "The files of this snapshot have expired, so its diff cannot be shown.")
        return Exhibit([], "The commit is no longer in this repository.")
    places = {finding.location for finding in item.findings if finding.location}
    cut = "Only the first megabyte of this diff is shown." if len(diff) > LONGEST_DIFF_BYTES else ""
    return Exhibit(list(_diff_lines(diff[:LONGEST_DIFF_BYTES].decode(errors="replace"), places)), cut)


def marked(text: str, marks: Sequence[tuple[Excerpt, str]]) -> Iterator[Line]:
    lines = text.removesuffix("\n").split("\n")
    kinds = bytearray(len(text))
    for excerpt, kind in sorted(marks, key=lambda mark: _KINDS.index(mark[1])):
        start = text.find(excerpt.text, sum(len(line) + 1 for line in lines[: max(excerpt.line - 1, 0)]))
        if start >= 0:
            kinds[start : start + len(excerpt.text)] = bytes([_KINDS.index(kind)]) * len(excerpt.text)
    start = 0
    for number, line in enumerate(lines, 1):
        pieces = []
        for index, run in groupby(kinds[start : start + len(line)]):
            end = start + sum(1 for _ in run)
            pieces.append((text[start:end], _KINDS[index]))
            start = end
        start += 1
        yield Line(str(number), pieces)


def _marks(item: Item) -> Iterator[tuple[Excerpt, str]]:
    assert item.deliverable
    if place := item.deliverable.hollow_at:
        yield place, "doubt"
    if judgment := item.deliverable.judgment:
        yield from ((passage, "violated") for passage in judgment.instructions)
        for answer in (answer for each in judgment.rounds for answer in each.answers):
            if answer.found:
                yield answer.found, answer.status if answer.status in _KINDS else "doubt"


def _diff_lines(diff: str, places: set[Location]) -> Iterator[Line]:
    path, number = "", 0
    for line in diff.removesuffix("\n").split("\n"):
        if line.startswith("diff --git "):
            number = 0
            yield Line("", [(line.removeprefix("diff --git "), "")], "file")
        elif hunk := _HUNK.match(line):
            number = max(int(hunk[1]), 1)
            yield Line("", [(line, "")], "quiet")
        elif not number and line.startswith(("index ", "--- ", "+++ ")):
            path = line.removeprefix("+++ b/").rstrip("\t")
        elif not number or line.startswith(("-", "\\")):
            yield Line("", [(line, "")], "removed" if number else "quiet")
        else:
            kind = "doubt" if Location(path, number) in places else ""
            yield Line(str(number), [(line, kind)], "added" if line.startswith("+") else "")
            number += 1
