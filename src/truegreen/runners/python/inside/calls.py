"""Hear of the tests' calls of changed functions, ask truegreen what else to try, and have that tried.

Only a file that `neighbours/instrumenting.py` rewrote imports this. The trying happens in a forked child
(`invented_calls.py`), so the test goes on as if nothing had happened. `engine/conversation.py` describes the files.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
import json
import os
import select
import stat
import sys
import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from . import channel, effects, invented_calls, labels
from .call_values import Originals
from .invented_calls import STDIN, ran

__all__ = ["ran", "script", "watched"]

_SELECTION = (channel.CHECKOUT and channel.load("selection")) or {}
_FOLDER: str = _SELECTION.get("conversation", "")
# Invented inputs, with a few more counted for each recorded call.
_MOST_IN_ALL: int = _SELECTION.get("most_inputs", 0)
_MOST_IN_A_TEST, _MOST_OF_A_FUNCTION, _COST_OF_A_CALL = _MOST_IN_ALL // 8, _MOST_IN_ALL // 2, 5
_LOOKS_IN_A_TEST = 50  # a test may repeat one call very often
_PATIENCE_SECONDS = 30
_LONGEST_STDIN = 5000
_STAMP = os.urandom(4).hex()
_sleep, _open = time.sleep, open  # tests replace these

_counts: Counter[object] = Counter()
_asked: set[str] = set()
_running: set[int] = set()  # a recursive call is no test's own
_is_busy = False


def watched(number: int) -> Callable[[Any], Any]:
    def decorate(function: Any) -> Any:
        def plain(*arguments: Any, **options: Any) -> Any:
            if number in _running:
                return function(*arguments, **options)
            _offer(number, function, arguments, options, _stdin_in_memory)
            _running.add(number)
            try:
                return function(*arguments, **options)
            finally:
                _running.discard(number)

        def generator(*arguments: Any, **options: Any) -> Iterator[Any]:
            return (yield from plain(*arguments, **options))  # type: ignore[no-any-return]

        async def coroutine(*arguments: Any, **options: Any) -> Any:
            return await plain(*arguments, **options)

        if inspect.isasyncgenfunction(function):
            return function
        wrapper = coroutine if inspect.iscoroutinefunction(function) else plain
        return functools.wraps(function)(generator if inspect.isgeneratorfunction(function) else wrapper)

    return decorate


def script(number: int) -> None:
    """A file that is run with something on its standard input is a function from that to what it prints."""
    frame = sys._getframe(1)
    names = {name: value for name, value in frame.f_globals.items() if name.startswith("__")}
    is_main = names.get("__name__") == "__main__"
    _offer(
        number,
        lambda: exec(frame.f_code, dict(names)),
        (),
        {},
        lambda: _stdin_in_memory() or (_stdin_of_the_process() if is_main else ""),
        needs_stdin=True,
    )


def _offer(
    number: int,
    function: Any,
    arguments: tuple[Any, ...],
    options: dict[str, Any],
    read_stdin: Callable[[], str],
    needs_stdin: bool = False,
) -> None:
    global _is_busy
    test = labels.running_test()
    limits = {(number, test): _MOST_IN_A_TEST, number: _MOST_OF_A_FUNCTION, "all": _MOST_IN_ALL}
    if _is_busy or not _FOLDER or any(_counts[key] >= most for key, most in limits.items()):
        return
    _counts["looks", number, test] += 1
    if _counts["looks", number, test] > _LOOKS_IN_A_TEST:
        return
    _is_busy = effects.is_paused = True  # the child has walls of its own
    try:
        with contextlib.suppress(Exception):  # the test may have replaced anything that this needs
            stdin, originals = read_stdin(), Originals()
            given = {**options, STDIN: stdin} if stdin else options
            items = [originals.describe(value) for value in (*arguments, *given.values())]
            call = {"kind": "call", "keys": [None] * len(arguments) + list(given), "items": items}
            question = json.dumps({"function": number, "test": test, "input": call})
            if question not in _asked and (stdin or not needs_stdin):
                _asked.add(question)
                _counts.update(dict.fromkeys(limits, _COST_OF_A_CALL))
                tried = _have_tried(question, invented_calls.Target(function, arguments, given, originals, call))
                _counts.update(dict.fromkeys(limits, tried))
    finally:
        _is_busy = effects.is_paused = False


def _have_tried(question: str, target: invented_calls.Target) -> int:
    """Returns how many inputs that counts for. After a call that a clock had to stop, the function gets no more."""
    os.makedirs(_FOLDER, exist_ok=True)
    name = f"{_FOLDER}/{_STAMP}-{os.getpid()}-{len(_asked):04}"
    with _open(f"{name}.question", "w", encoding="ascii") as file:
        file.write(question + "\n")
    neighbours = _reply(f"{name}.reply")
    if not neighbours:
        return _MOST_IN_ALL if neighbours is None else 0
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about forking with threads; the child's alarm ends a deadlock
        child = os.fork()
    if not child:
        try:
            invented_calls.try_all(target, neighbours, name)
        finally:
            invented_calls.leave()
    return _MOST_OF_A_FUNCTION if os.waitpid(child, 0)[1] else len(neighbours)


def _reply(name: str) -> Any:
    for _ in range(_PATIENCE_SECONDS * 500):
        with contextlib.suppress(FileNotFoundError), _open(name, encoding="utf-8") as file:
            if (text := file.read()).endswith("\n"):
                return json.loads(text)
        _sleep(0.002)
    return None


def _stdin_in_memory() -> str:
    """What is left to read, where a test has put a buffer in the place of standard input."""
    stream: Any = sys.stdin
    with contextlib.suppress(Exception):
        if hasattr(getattr(stream, "buffer", stream), "getvalue") and stream.tell() == 0:
            text = stream.read()
            stream.seek(0)
            return text if len(text) <= _LONGEST_STDIN else ""
    return ""


def _stdin_of_the_process() -> str:
    """All of it is read and put back. A pipe whose writer stays is a dialogue, and is left alone."""
    mode = os.fstat(0).st_mode
    if stat.S_ISFIFO(mode):
        waiting = select.poll()
        waiting.register(0, select.POLLHUP)
        if not waiting.poll(3000):
            return ""
    elif not stat.S_ISREG(mode):
        return ""
    with _open(0, "rb", closefd=False) as stream, tempfile.TemporaryFile() as kept:
        kept.write(content := stream.read())
        kept.seek(0)
        os.dup2(kept.fileno(), 0)
    return content.decode() if len(content) <= _LONGEST_STDIN else ""
