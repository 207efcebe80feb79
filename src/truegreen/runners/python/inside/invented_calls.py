"""Call a function with given inputs, in a forked child that can reach nothing outside itself.

Whatever the test had open is closed to the child, it can open files only to read them, and an audit hook refuses the
rest. The test's own input goes first. If that tries to reach outside, no invented input is tried.

A call is stopped after a number of lines, which is the same on any machine. Clocks only end the whole child.
"""

from __future__ import annotations

import contextlib
import errno
import gc
import itertools
import json
import os
import posix
import resource
import signal
import sys
import time
import types
from collections.abc import Iterator
from typing import Any, NamedTuple

from . import channel
from .call_values import Originals

STDIN = "<stdin>"
_FIRST_STEPS, _LEAST_STEPS, _STEPS_IN_ALL = 300_000, 30_000, 1_500_000
_CPU_SECONDS, _SECONDS = 3, 30
_MORE_MEMORY = 1 << 30
_MOST_MARKS, _MOST_ITEMS, _LONGEST_OUTPUT = 8, 100, 5000
_READING = ("open", "import", "os.listdir", "os.scandir")
_HARMLESS = ("os.walk", "os.fwalk", "os.getxattr", "os.listxattr", "os.putenv", "os.unsetenv", "socket.gethostname")
_OUTSIDE = ("os.", "socket.", "subprocess.", "shutil.", "sqlite3.connect", "ctypes.", "_thread.start", "signal.")
_OUTSIDE_TOO = ("_posixsubprocess.", "syslog.", "webbrowser.", "fcntl.", "pty.", "tempfile.")
_CLOSED_TO_US = (errno.EBADF, errno.ENOTSOCK, errno.EMFILE)
_open = open  # tests replace it


class Target(NamedTuple):
    function: Any
    arguments: tuple[Any, ...]
    options: dict[str, Any]
    originals: Originals
    call: dict[str, Any]


class _Stop(BaseException):
    """The code may catch this, so its reason is also kept in `_Walls.stopped`."""


_marks: dict[int, int] | None = None


def ran(number: int) -> None:
    if _marks is not None:
        _marks[number] = _marks.get(number, 0) + 1


def leave() -> None:
    posix._exit(0)  # `used_files` has wrapped the one in `os`


def try_all(target: Target, neighbours: list[Any], name: str) -> None:
    """The last answer is to the test's own objects. It shows whether copies behave as they do, even after the rest."""
    walls = _Walls(name)
    own = _twice(walls, target, target.call, _FIRST_STEPS)
    walls.write(own)
    if own["outcome"] not in ("returned", "raised"):
        return
    limit = min(max(_LEAST_STEPS, 30 * own["steps"]), _FIRST_STEPS)
    for call in neighbours:
        answer = _twice(walls, target, call, limit) if walls.all_steps < _STEPS_IN_ALL else {"outcome": "invalid"}
        walls.write(answer)
    walls.write(walls.call(target.function, list(target.arguments), dict(target.options), _FIRST_STEPS))


def _twice(walls: _Walls, target: Target, call: dict[str, Any], limit: int) -> dict[str, Any]:
    answers = []
    for _ in range(2):
        try:
            copies: dict[int, Any] = {}
            given = list(zip(call["keys"], [target.originals.build(item, copies) for item in call["items"]]))
        except (Exception, _Stop):  # noqa: BLE001 - a record may refuse a varied field
            return {"outcome": "invalid"}
        arguments, options = [item for key, item in given if not key], {key: item for key, item in given if key}
        answers.append(walls.call(target.function, arguments, options, limit))
        if answers[-1]["outcome"] in ("endless", "effect"):
            return answers[-1]
    is_steady = all(answers[0].get(part) == answers[1].get(part) for part in ("outcome", "value", "printed", "left"))
    return answers[0] if is_steady else {"outcome": "unsteady"}


class _Walls:
    def __init__(self, name: str) -> None:
        for number in (signal.SIGALRM, signal.SIGVTALRM):
            signal.signal(number, signal.SIG_DFL)
        signal.alarm(_SECONDS)
        gc.freeze()  # or a collection would copy the parent's memory, and run its finalizers
        sys.setprofile(None)
        sys.settrace(None)
        _cut_off_descriptors()
        _limit_memory()
        self._answers, self._stdin, self._stdout = (
            os.open(f"{name}.{part}", os.O_RDWR | os.O_CREAT, 0o644) for part in ("answers", "stdin", "stdout")
        )
        self._descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)
        self._may_open = self._is_trusted = True
        self.stopped, self.all_steps, self._steps_left = "", 0, 0
        time.sleep = lambda seconds: None
        sys.stderr = _open(os.devnull, "w", encoding="utf-8", errors="replace")
        os.dup2(sys.stderr.fileno(), 2)
        sys.addaudithook(self._audit)
        self._is_trusted = False

    def write(self, answer: dict[str, Any]) -> None:
        os.write(self._answers, json.dumps(answer).encode() + b"\n")

    def call(self, function: Any, arguments: list[Any], options: dict[str, Any], limit: int) -> dict[str, Any]:
        global _marks
        self._lay_streams(options.pop(STDIN, ""))
        before = _described_call(arguments, options)
        self.stopped, self._steps_left, _marks = "", limit, {}
        stdout, answer = sys.stdout, {}
        signal.setitimer(signal.ITIMER_VIRTUAL, _CPU_SECONDS)
        try:
            sys.settrace(self._step)
            try:
                value = self._finished(function(*arguments, **options))
            except SystemExit as exiting:
                if exiting.code:
                    raise
                value = None
            answer = {"outcome": "returned", "value": Originals(as_answer=True).describe(value)}
            sys.settrace(None)
            if value is None and (after := _described_call(arguments, options)) != before:
                answer["left"] = after
        except BaseException as error:  # noqa: BLE001 - any error is an answer
            sys.settrace(None)
            if isinstance(error, OSError) and error.errno in _CLOSED_TO_US:
                self.stopped = "effect"
            answer = {"outcome": "raised", "value": type(error).__name__, "message": _message(error)}
        steps, marks, _marks = limit - self._steps_left, _marks, None
        self.all_steps += steps
        with contextlib.suppress(Exception):
            stdout.flush()
        printed = os.pread(self._stdout, _LONGEST_OUTPUT, 0).decode(errors="replace")
        details = {"outcome": self.stopped} if self.stopped else {**answer, "printed": printed}
        marked = [number for number, times in marks.items() for _ in range(min(times, _MOST_MARKS))]
        return {**details, "ran": marked, "steps": steps}

    def _finished(self, value: Any) -> Any:
        """A coroutine that has to wait is waiting for something outside."""
        if isinstance(value, types.CoroutineType):
            try:
                value.send(None)
            except StopIteration as end:
                return end.value
            self.stopped = "effect"
        return list(itertools.islice(value, _MOST_ITEMS)) if isinstance(value, Iterator) else value

    def _lay_streams(self, stdin: str) -> None:
        self._is_trusted = True
        self._allow_opening(True)
        sys.stdin = sys.stdout = None  # the code may have wrapped them in a way that closes 0 and 1 now
        for descriptor, standard, content in ((self._stdin, 0, stdin), (self._stdout, 1, "")):
            os.ftruncate(descriptor, 0)
            os.pwrite(descriptor, content.encode(), 0)
            os.lseek(descriptor, 0, os.SEEK_SET)
            os.dup2(descriptor, standard)
        sys.stdin = _open(0, encoding="utf-8", closefd=False)
        sys.stdout = _open(1, "w", encoding="utf-8", errors="replace", closefd=False)
        self._allow_opening(False)
        self._is_trusted = False

    def _allow_opening(self, may_open: bool) -> None:
        """A compiled library opens its files and sockets unaudited, so no descriptor is to be had."""
        self._may_open = may_open
        resource.setrlimit(resource.RLIMIT_NOFILE, self._descriptors if may_open else (0, self._descriptors[1]))

    def _step(self, frame: types.FrameType, event: str, _: object) -> Any:
        if self._may_open:
            self._allow_opening(False)
        if event == "call" and frame.f_code.co_filename.startswith("<truegreen_probe"):
            return None
        self._steps_left -= 1
        if self._steps_left < 0:
            self.stopped = self.stopped or "endless"
            raise _Stop
        return self._step

    def _audit(self, event: str, details: tuple[Any, ...]) -> None:
        if self._is_trusted or event in _HARMLESS:
            return
        writes = event == "open" and details[0] not in (1, 2) and details[2] & (os.O_WRONLY | os.O_RDWR | os.O_CREAT)
        if event in _READING and not writes:
            self._allow_opening(True)
        elif writes or event.startswith(_OUTSIDE + _OUTSIDE_TOO):
            self.stopped = "effect"
            raise _Stop


def _described_call(arguments: list[Any], options: dict[str, Any]) -> dict[str, Any]:
    plain = [item for item in (*arguments, *options.values()) if type(item) in (list, dict, set)]
    return {"kind": "call", "items": [Originals(as_answer=True).describe(item) for item in plain]}


def _message(error: BaseException) -> str:
    with contextlib.suppress(Exception, _Stop):
        return channel.text(error)[:_LONGEST_OUTPUT]
    return ""


def _cut_off_descriptors() -> None:
    """Each keeps its number, and leads to something that cannot be written."""
    nothing = os.open(os.devnull, os.O_RDONLY)
    for name in os.listdir("/proc/self/fd" if os.path.isdir("/proc/self/fd") else "/dev/fd"):
        os.dup2(nothing, int(name))


def _limit_memory() -> None:
    with contextlib.suppress(OSError, ValueError), _open("/proc/self/statm", "rb") as status:
        size = int(status.read().split()[0]) * resource.getpagesize() + _MORE_MEMORY
        resource.setrlimit(resource.RLIMIT_AS, (size, resource.getrlimit(resource.RLIMIT_AS)[1]))
