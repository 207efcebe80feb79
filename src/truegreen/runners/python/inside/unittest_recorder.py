"""Report what a unittest result is told, before the result's own class can make anything else of it."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable
from typing import Any

from . import channel, failures, loops, unittest_names

_FIXTURE = re.compile(r"\w+ \((.+)\)")  # "setUpClass (tests.test_cart.Totals)"


class Recorder:
    def __init__(self, suite: Any) -> None:
        self.passed_in = ""  # the module of a test that passed, for the canary to sit in
        self._members: dict[str, list[str]] = {}  # of each module and class
        self._said: set[tuple[str, bool]] = set()  # about the running test: each outcome, and if it was a subtest's
        self._undo = contextlib.ExitStack()
        for test in unittest_names.leaves(suite):
            kind, name = type(test), unittest_names.identity(test)["id"]
            for owner in (kind.__module__, f"{kind.__module__}.{kind.__qualname__}"):
                self._members.setdefault(owner, []).append(name)

    def watch(self, result: Any) -> None:
        listeners: dict[str, Callable[..., None]] = {
            "startTest": self._started,
            "stopTest": self._stopped,
            "addSuccess": self._passed,
            "addFailure": self._failed,
            "addError": self._failed,
            "addSubTest": self._subtest,
            "addSkip": lambda test, reason: self._send(test, "skipped", message=channel.text(reason)),
            "addExpectedFailure": lambda test, err: self._send(test, "xfailed"),
            "addUnexpectedSuccess": self._passed_unexpectedly,
        }
        for name, listener in listeners.items():
            if hasattr(result, name):
                self._listen(result, name, listener)

    def stop(self) -> None:
        """A result may be used for another suite, or pickled."""
        self._undo.close()

    def _listen(self, result: Any, name: str, listener: Callable[..., None]) -> None:
        original = getattr(result, name)

        def both(*arguments: Any, **options: Any) -> Any:
            listener(*arguments, **options)
            return original(*arguments, **options)

        setattr(result, name, both)
        self._undo.callback(vars(result).pop, name, None)

    def _started(self, test: Any) -> None:
        self._said.clear()
        channel.send("started", id=unittest_names.identity(test)["id"])

    def _stopped(self, test: Any) -> None:
        """A test that skipped a subtest gets no outcome of its own."""
        loops.report(unittest_names.identity(test)["id"])
        if ("skipped", True) in self._said and all(is_part for _, is_part in self._said):
            self._send(test, "passed" if ("passed", True) in self._said else "skipped")

    def _passed(self, test: Any) -> None:
        self.passed_in = type(test).__module__
        self._send(test, "passed")

    def _passed_unexpectedly(self, test: Any) -> None:
        self._send(test, "failed", message="Unexpected success", cause="unexpected_pass")

    def _failed(self, test: Any, err: Any) -> None:
        error = err[1] if isinstance(err[1], BaseException) else AssertionError(err[1])
        details = {**failures.describe(error), **unittest_names.load_error(test)}
        if type(test).__name__ != "_ErrorHolder":
            details.update(failures.place(error, unittest_names.identity(_whole(test))["path"]))
        self._send(test, "failed", output=_story(test, error), **details)

    def _subtest(self, test: Any, subtest: Any, err: Any) -> None:
        if err is None:
            self._said.add(("passed", True))
        else:
            self._failed(subtest, err)

    def _send(self, test: Any, outcome: str, **details: str) -> None:
        is_part = type(test).__name__ == "_SubTest"
        self._said.add((outcome, is_part))
        if type(test).__name__ == "_ErrorHolder":  # a class's or a module's fixture speaks for all its tests
            fixture = _FIXTURE.fullmatch(test.id())
            names = self._members.get(fixture[1] if fixture else "", [channel.text(test.id())])
        elif (identity := unittest_names.identity(_whole(test))).get("whole_file"):
            channel.send("result", **{**identity, **details, "outcome": outcome})
            return
        else:
            names = [identity["id"]]
        for name in names:
            channel.send("phase", id=name, outcome=outcome, part=is_part, **details)


def _whole(test: Any) -> Any:
    return test.test_case if type(test).__name__ == "_SubTest" else test


def _story(test: Any, error: BaseException) -> str:
    """The traceback, without unittest's own frames."""
    text = re.sub(r'(?m)^  File ".*/unittest/\w+\.py", .*\n(    .*\n)*', "", failures.formatted(error)[-40_000:])
    return f"{channel.text(test)}\n{text}"
