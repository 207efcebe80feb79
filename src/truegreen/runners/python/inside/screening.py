"""Try many faults in one session of pytest. `engine/screening.py` says what the answers are good for.

The tests are collected once, and this process runs none of them. Each run is a fork, so no run sees another's memory.
For a fault, its file is written to the checkout, where later imports and child processes find it, and the functions
that are loaded already get the code that this file compiles to. A function keeps its code unless that is exactly what
the original file compiles to, since a tool may have rewritten it.

Files that a run adds to the checkout are removed. If it changes or removes one, no more faults are tried.
"""

from __future__ import annotations

import contextlib
import gc
import os
import select
import signal
import stat
import threading
from collections.abc import Iterator, Sequence
from types import CodeType, FunctionType
from typing import Any

import pytest

from . import channel

_SECONDS_FOR_A_RUN = 10  # a fault that takes longer is left to a run of its own
_write, _exit = os.write, os._exit  # tests replace these


class _Spoiled(Exception):
    """The checkout is no longer as it was, or forks are of no use."""


class Screener:
    def __init__(self, selection: dict[str, Any]) -> None:
        self.attempts, self.answers = selection["attempts"], selection["hits_file"]
        self.outcomes: list[str] = []
        self.passes_unchanged: dict[str, bool] = {}
        self.proven: set[str] = set()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.outcomes.append(report.outcome)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        session.config.option.tbstyle = "native"  # the others parse each file on the stack
        items = {channel.text(item.nodeid): item for item in session.items}
        loaded = {path: _Loaded(path) for path in {attempt["path"] for attempt in self.attempts}}
        with contextlib.suppress(_Spoiled, OSError):
            for number, attempt in enumerate(self.attempts):
                names = [name for _, name in attempt["tests"]]
                tests = [items[name] for name in names if name in items]
                if test := self._noticing(tests, loaded[attempt["path"]], attempt["content"]):
                    with open(self.answers, "a", encoding="ascii") as answers:
                        answers.write(f"{number} {names.index(channel.text(test.nodeid))}\n")
        return True

    def _noticing(self, tests: Sequence[pytest.Item], file: _Loaded, content: bytes) -> pytest.Item | None:
        if (swaps := file.swaps_for(content)) is None:
            return None
        with file.replaced_by(content):
            outcomes = self._run(tests, swaps)
        if not outcomes.endswith(b"F"):
            return None
        test = tests[len(outcomes) - 1]
        if outcomes == b"F" and test.nodeid in self.proven:
            return test
        if test.nodeid not in self.passes_unchanged:
            self.passes_unchanged[test.nodeid] = self._run([test], []) == b"."
        with file.replaced_by(content):
            if not self.passes_unchanged[test.nodeid] or self._run([test], swaps) != b"F":
                return None
        self.proven.add(test.nodeid)
        return test

    def _run(self, tests: Sequence[pytest.Item], swaps: Sequence[tuple[FunctionType, CodeType]]) -> bytes:
        """A letter for each test, up to the first failure: `.` if it passed, `F` if it failed, or else `s`."""
        before = dict(_stamps(channel.CHECKOUT))
        reading, writing = os.pipe()
        if not (child := os.fork()):
            try:
                os.setpgid(0, 0)
                for function, code in swaps:
                    function.__code__ = code
                _write(writing, b"".join(self._outcomes_of(tests)) + b"\n")
            finally:
                _exit(0)
        os.close(writing)
        told = _line_from(reading)
        os.close(reading)
        for end in (os.killpg, os.kill):
            with contextlib.suppress(OSError):
                end(child, signal.SIGKILL)
        os.waitpid(child, 0)
        _restore(before)
        if not told and threading.active_count() > 1:  # a fork lacks the other threads, and every test may wait for one
            raise _Spoiled
        return told[:-1] if told.endswith(b"\n") and len(told) <= len(tests) + 1 else b""

    def _outcomes_of(self, tests: Sequence[pytest.Item]) -> Iterator[bytes]:
        for test, following in zip(tests, [*tests[1:], None]):
            self.outcomes.clear()
            test.config.hook.pytest_runtest_protocol(item=test, nextitem=following)
            if "failed" in self.outcomes:
                with contextlib.suppress(Exception):  # the fixtures that the following test would have shared
                    test.session._setupstate.teardown_exact(None)
                yield b"F"
                return
            yield b"." if set(self.outcomes) == {"passed"} else b"s"


def _line_from(descriptor: int) -> bytes:
    is_ready = select.select([descriptor], [], [], _SECONDS_FOR_A_RUN)[0]
    return os.read(descriptor, 4096) if is_ready else b""


class _Loaded:
    """A file of the checkout, and the functions that were made from it."""

    def __init__(self, path: str) -> None:
        self.file = channel.on_disk(path)
        with open(self.file, "rb") as source:
            self.original = source.read()
        functions = (each for each in gc.get_objects() if type(each) is FunctionType)
        self.functions = [each for each in functions if each.__code__.co_filename == self.file]
        self.places = {code: place for place, code in self._compiled(self.original).items()}

    def swaps_for(self, content: bytes) -> list[tuple[FunctionType, CodeType]] | None:
        """None if some function cannot be given its new code."""
        compiled, swaps = self._compiled(content), []
        for function in self.functions:
            if (place := self.places.get(function.__code__)) is not None:
                code = compiled.get(place)
                if code is None or code.co_freevars != function.__code__.co_freevars:
                    return None
                swaps += [(function, code)] if code != function.__code__ else []
        return swaps if compiled else None

    @contextlib.contextmanager
    def replaced_by(self, content: bytes) -> Iterator[None]:
        self._write(content)
        try:
            yield
        finally:
            self._write(self.original)

    def _write(self, content: bytes) -> None:
        with open(self.file, "wb") as file:
            file.write(content)

    def _compiled(self, content: bytes) -> dict[tuple[object, ...], CodeType]:
        try:
            return dict(_by_place(compile(content, self.file, "exec", dont_inherit=True), ()))
        except (SyntaxError, ValueError, Warning):
            return {}


def _by_place(code: CodeType, place: tuple[object, ...]) -> Iterator[tuple[tuple[object, ...], CodeType]]:
    """A place is the names from the module inwards, each with its count among namesakes. Lines may have moved."""
    yield place, code
    counts: dict[str, int] = {}
    for inner in (each for each in code.co_consts if isinstance(each, CodeType)):
        counts[inner.co_name] = counts.get(inner.co_name, 0) + 1
        yield from _by_place(inner, (*place, inner.co_name, counts[inner.co_name]))


def _stamps(folder: str) -> Iterator[tuple[str, tuple[int, ...]]]:
    with os.scandir(folder) as listing:
        entries = list(listing)
    for entry in entries:
        status = entry.stat(follow_symlinks=False)
        if stat.S_ISDIR(status.st_mode):
            yield entry.path, (status.st_mode,)
            yield from _stamps(entry.path)
        else:
            yield entry.path, (status.st_mode, status.st_size, status.st_ino, status.st_ctime_ns)


def _restore(before: dict[str, tuple[int, ...]]) -> None:
    now = dict(_stamps(channel.CHECKOUT))
    if any(now.get(path) != stamp for path, stamp in before.items()):
        raise _Spoiled
    for path in sorted(now.keys() - before.keys(), reverse=True):
        (os.rmdir if stat.S_ISDIR(now[path][0]) else os.unlink)(path)
