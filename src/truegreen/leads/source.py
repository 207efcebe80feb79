"""A parsed file, and the nodes that a change touched in it. The cost follows the change, not the file."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from importlib import import_module
from itertools import pairwise

from msgspec import Struct

from truegreen.leads import language_of, parsing
from truegreen.leads.syntax import BLOCK, Grammar, Node
from truegreen.records.facts import LeadKind


class Suspicion(Struct, frozen=True):
    """What a rule reports about a node, before `search.py` has asked whether the change added it."""

    kind: LeadKind
    node: Node
    reason: str  # holds nothing that moving or reformatting the code would alter
    tests: tuple[str, ...] = ()


def shown(*values: object) -> str:
    text = ", ".join(map(repr, values))
    return text if len(text) <= 80 else f"{text[:77]}..."


def _lines(text: str) -> list[str]:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").split("\n")


class Source:
    def __init__(self, path: str, text: str) -> None:
        self.path, self.lines = path, _lines(text)
        self.language: Grammar = import_module(f"truegreen.leads.languages.{language_of(path)}").LANGUAGE
        self._bytes: bytes = self.language.prepare("\n".join(self.lines)).encode(errors="replace")
        self.root = Node(parsing.parse(path, self._bytes), self.language, None, BLOCK)

    def line_of(self, node: Node) -> int:
        return self._bytes.count(b"\n", 0, node.raw.start_byte) + 1

    def touched(self, other: str) -> Iterator[Node]:
        """The product code on or beside lines that differ from `other`, with the nodes that enclose it."""
        starts, ends = self._spans(_differing_rows(self.lines, _lines(other)))

        def counts(node: Node) -> bool:
            following = bisect_right(ends, node.raw.start_byte)
            overlaps = following < len(starts) and starts[following] < node.raw.end_byte
            return overlaps and node.kind != "absent" and not self.language.is_test_code(node)

        return filter(counts, self.root.walk(counts))

    def _spans(self, rows: set[int]) -> tuple[list[int], list[int]]:
        starts, ends, offset = [], [], 0
        for row, line in enumerate(self._bytes.split(b"\n")):
            if row in rows:
                starts.append(offset)
                ends.append(offset + len(line))
            offset += len(line) + 1
        return starts, ends


def _differing_rows(lines: list[str], others: list[str]) -> set[int]:
    """Compare neighbouring pairs: linear in time, alike in both directions, and it notices a deletion."""
    rows = [row for row, line in enumerate(lines) if line.strip()]
    pairs = list(pairwise(["", *(lines[row] for row in rows), ""]))
    ours, theirs = Counter(pairs), Counter(pairwise(["", *filter(str.strip, others), ""]))
    differing = [at for at, pair in enumerate(pairs) if ours[pair] != theirs[pair]]
    return {row for at in differing for row in rows[max(at - 1, 0) : at + 1]}
