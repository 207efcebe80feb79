"""Read what a runner prints and what its probe sends, as it grows and within bounds."""

import contextlib
import io
import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from truegreen.files import bounded
from truegreen.records import limits
from truegreen.records.progress import Progress

COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_NAME = "What the probe sent"

_GAP = " […] "
_LONGEST_LINE = 1 << 16
_KEPT_IN_FULL = 8 << 20  # characters; usual runs print far less
_KEPT_OF_AN_END = 2000
_PRINTED_NAME = "What the tests printed"

_MOST_BYTES_AT_ONCE = 1 << 22


class Channel:
    """Follow a probe's files of JSON lines as they grow. The code under test can write to them too."""

    def __init__(self) -> None:
        self._offsets: dict[Path, int] = {}
        self._lines = 0

    def new_lines(self, files: list[Path]) -> Iterator[bytes]:
        """Whole lines only, each once. The limit is for all the files together."""
        sizes = {file: os.path.getsize(file) for file in files if file.is_file()}
        limits.MESSAGES.check(sum(sizes.values()), _NAME, growing=True)
        for file in (file for file, size in sizes.items() if size > self._offsets.setdefault(file, 0)):
            with bounded.opened(file, limits.MESSAGES, _NAME, start=self._offsets[file]) as lines:
                while (line := lines.readline()).endswith(b"\n"):
                    self._offsets[file] += len(line)
                    self._lines += 1
                    limits.RESULTS.check(self._lines, _NAME, growing=True)
                    yield line


def lines_in(file: Path) -> Iterator[str]:
    """With plain line ends, and stray bytes replaced. An endless line keeps its two ends."""
    if not file.is_file():
        return
    with io.TextIOWrapper(bounded.opened(file, limits.REPORT, file.name), "utf-8", "replace") as text:
        while line := text.readline(_LONGEST_LINE):
            yield line if line[-1] == "\n" else _with_its_end(line, text)


def _with_its_end(start: str, text: io.TextIOWrapper) -> str:
    end, is_cut = "", False
    while not end.endswith("\n") and (more := text.readline(_LONGEST_LINE)):
        is_cut = is_cut or len(end) + len(more) > _LONGEST_LINE
        end = (end + more)[-_LONGEST_LINE:]
    return start + _GAP * is_cut + end


class Ends:
    """A growing text, of which the first and last `size` characters are kept, in whole pieces."""

    def __init__(self, size: int) -> None:
        self._size, self._room, self._held, self._is_cut = size, size, 0, False
        self._start: list[str] = []
        self._end: deque[str] | None = None  # there may be one `Ends` for each test, and few need this

    def add(self, piece: str) -> None:
        if self._room > 0:
            self._start.append(piece)
            self._room -= len(piece)
            return
        end = self._end = self._end or deque()
        end.append(piece)
        self._held += len(piece)
        while self._held - len(end[0]) >= self._size:
            self._held -= len(end.popleft())
            self._is_cut = True

    def __iter__(self) -> Iterator[str]:
        return iter([*self._start, *[f"{_GAP}\n"] * self._is_cut, *(self._end or ())])

    def __str__(self) -> str:
        return "".join(self)


def abridged(file: Path, matters: re.Pattern[str]) -> str:
    """Read results out of a stream into which the tests can print gigabytes, and keep little else.

    Usual output stays whole. Of a flood, keep each line that `matters` is found in, and the ends of the rest.
    """
    kept, size = io.StringIO(), 0
    for line in _abridged(lines_in(file), matters):
        limits.MESSAGES.check(size := size + kept.write(line), _PRINTED_NAME, growing=True)
    return kept.getvalue()


def _abridged(lines: Iterable[str], matters: re.Pattern[str]) -> Iterator[str]:
    left_to_keep, between = _KEPT_IN_FULL, Ends(_KEPT_OF_AN_END)
    for line in lines:
        if left_to_keep > 0:
            left_to_keep -= len(line)
            yield line
        elif matters.search(line):
            yield from (*between, line)
            between = Ends(_KEPT_OF_AN_END)
        else:
            between.add(line)
    yield from between


class FirstFailure:
    """Spot the first failure in what a runner prints, while it prints. It is only shown, and no verdict rests on it."""

    def __init__(self, files: Callable[[], Iterable[Path]], failure: str, *, canary: str = "") -> None:
        """`failure` matches within one line, and its first group is the test's name."""
        self._files, self._failure, self._canary = files, failure, canary
        self._offsets: dict[Path, int] = {}
        self._first = ""

    def progress(self) -> Progress:
        for file in () if self._first else self._files():
            names = (found[1] for found in re.finditer(self._failure, self._new_lines(file), re.M))
            self._first = self._first or next((n for n in names if not self._canary or self._canary not in n), "")
        return Progress(first_failure=self._first)

    def _new_lines(self, file: Path) -> str:
        data = b""
        with contextlib.suppress(OSError):
            if file.is_file():
                with file.open("rb") as printed:
                    printed.seek(self._offsets.get(file, 0))
                    data = printed.read(_MOST_BYTES_AT_ONCE)
        whole = data.rfind(b"\n") + 1 or (len(data) if len(data) == _MOST_BYTES_AT_ONCE else 0)
        self._offsets[file] = self._offsets.get(file, 0) + whole
        return data[:whole].decode(errors="replace")
