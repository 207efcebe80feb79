"""Progress on standard error: one live line or a bar in a terminal, and a line for each step elsewhere."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

from truegreen.records.progress import Listener, Status, Tally
from truegreen.render.console import console, text
from truegreen.render.text import one_line

_CLEAR_LINE = "\r\x1b[K"


@contextmanager
def progress_bar() -> Iterator[Callable[[Tally], None]]:
    out = console(stderr=True)
    columns = (BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("left"), TimeRemainingColumn())
    bar = Progress(*columns, console=out, transient=True, disable=not out.is_terminal, redirect_stdout=False)
    try:
        yield _Bar(out, bar).show
    finally:
        bar.live.stop()


class _Bar:
    def __init__(self, out: Console, bar: Progress) -> None:
        self._out, self._bar, self._task = out, bar, bar.add_task("", total=None)
        self._activity, self._lost = "", 0

    def show(self, tally: Tally) -> None:
        if tally.activity != self._activity:
            self._activity, self._lost = tally.activity, 0
            self._bar.reset(self._task, total=tally.total, completed=tally.done)
            self._bar.start()
            self._say(tally.activity)
        if tally.lost_workers > self._lost:
            self._lost = tally.lost_workers
            self._say("a worker was lost; its work is done again")
        self._bar.update(self._task, completed=tally.done)
        if tally.just_done and not self._out.is_terminal:
            self._say(f"{tally.done}/{tally.total} {tally.just_done}")
        if tally.done == tally.total:
            self._bar.live.stop()  # before the result is printed

    def _say(self, words: str) -> None:
        self._out.print(text(f"truegreen: {one_line(words)}", "dim"), soft_wrap=True)


@contextmanager
def live_progress() -> Iterator[Listener]:
    live = sys.stderr.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    display = _Display(live)
    try:
        yield display.show
    finally:
        if live:
            _write(_CLEAR_LINE)


class _Display:
    def __init__(self, live: bool) -> None:
        self._live = live
        self._said: set[str] = set()
        self._started = time.monotonic()
        self._lock = threading.Lock()

    def show(self, status: Status) -> None:
        with self._lock:
            if self._live:
                _write(_CLEAR_LINE + self._line(status))
            else:
                self._say_once(f"truegreen: {one_line(status.activity)}")
                if status.progress.first_failure:
                    self._say_once(f"truegreen: failing: {one_line(status.progress.first_failure)}")

    def _line(self, status: Status) -> str:
        progress = status.progress
        counted = f"  {min(progress.done, progress.total)}/{progress.total}" if progress.total else ""
        failing = f"  failing: {one_line(progress.first_failure)}" if progress.first_failure else ""
        line = f"{time.monotonic() - self._started:4.0f} s  {one_line(status.activity)}{counted}{failing}"
        return line[: _columns() - 1]

    def _say_once(self, line: str) -> None:
        if line not in self._said:
            self._said.add(line)
            _write(line + "\n")


def _columns() -> int:
    try:
        return os.get_terminal_size(sys.stderr.fileno()).columns or 80
    except OSError:  # the terminal has gone, and the run goes on
        return 80


def _write(text: str) -> None:
    sys.stderr.write(text)
    sys.stderr.flush()
