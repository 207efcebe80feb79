"""Read TAP 12 to 14: one stream, or several in a row as `prove -v` and shell loops print them.

Every stream and subtest must meet its plan. Lines that are not TAP are ignored, as the protocol demands.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from truegreen.records import limits
from truegreen.records.runs import Outcome, TestResult
from truegreen.runners.output import COLOUR, Ends
from truegreen.runners.results import LONGEST_OUTPUT, tidied

_POINT = re.compile(r"(not )?ok(?: +(\d{1,9}))?(?: ++(?:- *+)?+(.*))?")
_PLAN = re.compile(r"1\.\.(\d{1,9})\s*(?:#\s*(.*))?")
_DIRECTIVE = re.compile(r"(?i)(?:^|\s)#\s*(skip|todo)\S*\s*(.*)")
_TIMING = re.compile(r"(?<!\s)\s++(# time=\S+|in \d+ms|\{)$")
_FILE_HEADING = re.compile(r"(\S+\.\w+) \.\.+")
_PLACE = re.compile(r"(?:location|fileName|file|at):? ++['\"]?(?:.{0,200}\()?(?:file://)?([^\s:'\"()]+\.\w+)")
_ERROR = re.compile(r"(?m)^[ \t]*(?:error|message): (?:[|>]-?\n\s*)?(.+)")
_DEEPEST_NESTING = 100


@dataclass
class _Point:
    names: tuple[str, ...]  # of the subtests around it, then its own
    outcome: Outcome
    reason: str = ""
    file: str = ""
    notes: Ends | None = None  # of a failure

    def note(self, line: str) -> None:
        if self.outcome == "failed":
            self.notes = self.notes or Ends(LONGEST_OUTPUT)
            self.notes.add(f"{line}\n")


@dataclass
class _Stream:
    planned: int | None = None
    numbers: list[int] = field(default_factory=list)
    points: list[_Point] = field(default_factory=list)

    @property
    def whole(self) -> bool:
        return self.planned == len(self.numbers) and sorted(self.numbers) == list(range(1, len(self.numbers) + 1))


@dataclass(frozen=True)
class Tap:
    tests: tuple[TestResult, ...]  # each `path` is as the stream spells it, or ""
    found: bool  # whether there was any TAP at all
    complete: bool


def read_tap(text: str | Iterable[str]) -> Tap:
    """The whole text, or pieces that end where lines do."""
    reader = _Reader()
    for piece in [text] if isinstance(text, str) else text:
        for line in COLOUR.sub("", piece.removeprefix("\ufeff")).splitlines():
            reader.read(line.rstrip())
    reader.end_stream()
    seen: Counter[str] = Counter()
    tests = []
    for point in reader.points:
        name = " > ".join(point.names)
        seen[function := f"{point.file}::{name}" if point.file else name] += 1
        tests.append(_result(point, function, seen[function]))
    return Tap(tuple(tests), reader.found, reader.found and reader.complete)


def _result(point: _Point, function: str, occurrence: int) -> TestResult:
    notes = str(point.notes or "").removesuffix("\n") if point.outcome == "failed" else ""
    error, place = _ERROR.search(notes), _PLACE.search(notes)
    test = TestResult(
        id=function if occurrence == 1 else f"{function}[{occurrence}]",
        outcome=point.outcome,
        function=function,
        path=point.file or (place[1] if place else ""),
        message=point.reason or (error[1] if error else notes),
        output=notes,
    )
    return tidied(test)


class _Reader:
    def __init__(self) -> None:
        self.points: list[_Point] = []
        self.found, self.complete = False, True
        self._open = [_Stream()]  # the top level, and each subtest that is open inside it
        self._file, self._entries = "", 0
        self._last: _Point | None = None
        self._yaml_indent: int | None = None

    def read(self, line: str) -> None:
        text, indent = line.lstrip(" "), len(line) - len(line.lstrip(" "))
        if self._yaml_indent is not None and (indent >= self._yaml_indent or not text):
            if (indent, text) == (self._yaml_indent, "..."):
                self._yaml_indent = None
            elif self._last:
                self._last.note(line[self._yaml_indent :])
            return
        self._yaml_indent = indent if text == "---" and indent % 4 == 2 else None
        if text.startswith("#") and self._last and not text.startswith("# Subtest"):
            self._last.note(text.lstrip("# "))
        elif indent % 4 == 0 and indent // 4 < _DEEPEST_NESTING:
            self._statement(text, indent // 4)

    def _statement(self, text: str, depth: int) -> None:
        if text.lower().startswith("bail out!"):
            self.found, self.complete = True, False
        elif not depth and ((heading := _FILE_HEADING.fullmatch(text)) or text.startswith("TAP version ")):
            self.end_stream()
            self._file = heading[1] if heading else self._file
        elif plan := _PLAN.fullmatch(text):
            self._plan(int(plan[1]), plan[2] or "", depth)
        elif (point := _POINT.fullmatch(text)) and not self._is_proves_summary(text, depth):
            self._point(point, depth)

    def _is_proves_summary(self, text: str, depth: int) -> bool:
        return text == "ok" and not depth and bool(self._file) and self._open[0].whole

    def _at(self, depth: int) -> _Stream:
        self.found = True
        self._entries += 1
        limits.RESULTS.check(self._entries, "The TAP", growing=True)
        self._open += [_Stream() for _ in range(depth + 1 - len(self._open))]
        return self._open[depth]

    def _plan(self, planned: int, reason: str, depth: int) -> None:
        if not depth and self._open[0].planned is not None:
            self.end_stream()
        stream = self._at(depth)
        stream.planned, self._last = planned, None
        if not planned and not depth:
            stream.points.append(_Point(("(all)",), "skipped", reason, self._file))

    def _point(self, match: re.Match[str], depth: int) -> None:
        if not depth and self._open[0].whole and match[2] == "1":
            self.end_stream()
        stream = self._at(depth)
        stream.numbers.append(number := int(match[2] or len(stream.numbers) + 1))
        description = match[3] or ""
        directive = _DIRECTIVE.search(description)
        name = _TIMING.sub("", description[: directive.start()] if directive else description).strip()
        name = re.sub(r"\\([#\\])", r"\1", name) or f"test {number}"
        outcome = _outcome(not match[1], directive[1].lower() if directive else "")
        self._last = _Point((name,), outcome, directive[2] if directive else "", self._file)
        stream.points += _with_subtests(self._last, self._close_below(depth))

    def _close_below(self, depth: int) -> list[_Point]:
        inner, self._open = self._open[depth + 1 :], self._open[: depth + 1]
        self.complete &= all(stream.whole for stream in inner)
        return [point for stream in inner for point in stream.points]

    def end_stream(self) -> None:
        top, orphans = self._open[0], self._close_below(0)
        if top.numbers or top.planned is not None or orphans:
            self.complete &= top.whole and not orphans
        self.points += [*top.points, *orphans]
        self._open, self._last = [_Stream()], None


def _outcome(ok: bool, directive: str) -> Outcome:
    if directive == "todo":  # also an empty placeholder is `ok # TODO`, so it never counts as executed
        return "skipped" if ok else "xfailed"
    return "skipped" if directive else "passed" if ok else "failed"


def _with_subtests(parent: _Point, inner: list[_Point]) -> list[_Point]:
    """A parent is a test of its own only if it has no subtests, or failed although none of them did."""
    for point in inner:
        point.names = (*parent.names, *point.names)
        if parent.outcome in ("skipped", "xfailed") and point.outcome == "failed":
            point.outcome = "xfailed"
    is_explained = parent.outcome != "failed" or any(point.outcome == "failed" for point in inner)
    return inner if inner and is_explained else [*inner, parent]
