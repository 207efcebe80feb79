"""Cuts Markdown into sentences, each with the words that introduce it and its line in the message.

This uses no Markdown parser. A hook reads a message at each stop and must start quickly, and agents' headings and
wrapped lines often follow no CommonMark rule.
"""

import re
from collections.abc import Iterator

from msgspec import Struct

from truegreen.records.patterns import lazy_pattern

_MAX_SENTENCE = 600  # longer ones are cut into pieces, which keeps every pattern's work bounded

_ESCAPES = lazy_pattern(r"\x1b\[[\d;]*[A-Za-z]")
_FENCE = lazy_pattern(r"\s*(?:[-*] )?(`{3,}|~{3,})([^`]*)$")
_BULLET = lazy_pattern(r"\s*(?:[-*+•]|\d{1,3}[.)])\s+")
_HEADING = lazy_pattern(r"#{1,6} .*|(?:[^\w\s*-]{1,2} )?\*\*[^*]{1,60}\*\*:?|[A-Z][a-z]+(?: [A-Za-z]+)?")
_END = lazy_pattern(r"`[^`]*`|\"[^\"]*\"|(?P<end>(?<!e\.g)(?<!i\.e)(?<!approx)(?<!\bvs)[.!?][*_)]{0,3}\s++(?!\|))")


class Sentence(Struct, frozen=True):
    text: str
    line: int
    lead_in: str = ""  # the heading or introduction above it, or a table's first row
    block: int = 0  # the number of its code block; 0 is prose
    heading: str = ""


def sentences(message: str) -> Iterator[Sentence]:
    heading = intro = previous = fence = ""
    blocks = 0
    for number, line in _unwrapped(_ESCAPES.sub("", message)):
        marker = _FENCE.match(line)
        if marker and (not fence or (marker[1].startswith(fence) and not marker[2].strip())):
            fence, blocks = "" if fence else marker[1], blocks + 1
            introduces = len(previous) < 40 or previous.rstrip("*_").endswith(":")
            previous = "" if not fence else previous if introduces else heading
        elif fence:
            yield Sentence(line.strip()[:_MAX_SENTENCE], number, previous, blocks)
        elif (text := line.strip()) and text.strip("|-:= "):
            listed = _BULLET.match(line) or text.startswith(("|", ">")) or line.startswith("    ")
            if _HEADING.fullmatch(text):
                heading, intro = "", ""
            elif not listed or (intro.startswith("|") and not text.startswith("|")):
                intro = ""
            for piece in _split(_BULLET.sub("", line, 1) if _BULLET.match(line) else text):
                yield Sentence(piece, number, intro or heading, heading=heading)
                previous = piece
            if _HEADING.fullmatch(text):
                heading = text
            elif (text.rstrip("*_").endswith(":") and not listed) or (text[0] == "|" and intro[:1] != "|"):
                intro = previous


def _unwrapped(message: str) -> Iterator[tuple[int, str]]:
    """Numbered lines, where one that was wrapped in mid-sentence is joined to the next."""
    start, held, fenced = 1, "", False
    for number, line in enumerate(message.replace("\r\n", "\n").split("\n"), 1):
        fenced ^= bool(_FENCE.match(line))
        wrapped = 50 < len(held) < _MAX_SENTENCE and re.search(r"[\w,`]$", held) and not held.startswith("#")
        if wrapped and not fenced and re.match(r"\s*(?:[a-z(]|`[^`]|\d+ )", line) and "\t" not in line:
            held += f" {line.strip()}"
        else:
            yield start, held
            start, held = number, line.rstrip()
    yield start, held


def _split(line: str) -> Iterator[str]:
    ends = [found.end() for found in _END.finditer(line) if found["end"]]
    for start, end in zip([0, *ends], [*ends, len(line)], strict=True):
        for offset in range(start, end, _MAX_SENTENCE):
            if piece := line[offset : min(end, offset + _MAX_SENTENCE)].strip():
                yield piece
