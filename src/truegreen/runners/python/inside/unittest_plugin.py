"""The probe's plugin for unittest: it chooses the tests, records their outcomes, and runs the canaries.

It watches the outermost suite that a process runs, whichever runner calls it. A suite that a test runs is part of that
test. This module is loaded while `unittest` is being imported, so it reaches that package through `sys.modules`.
"""

from __future__ import annotations

import contextlib
import copy
import os
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import Any

from . import channel, effects, labels, loops, observing, used_files

Call = Callable[..., Any]

# `dispatching`: the suite is being handed out to forked workers, each of which starts with this value.
_state = "idle"
_FIXTURE = re.compile(r"\w+ \((.+)\)")  # "setUpClass (tests.test_cart.Totals)"
_STARTED_IN = os.getcwd()
_STANDS_FOR = "_truegreen_stands_for"
_FALSEHOODS = (("assertEqual", (1, 2)), ("assertTrue", (False,)), ("assertIn", (1, ())), ("fail", ()))


def attach() -> None:
    observing.after_import("unittest.main", _install)


def _install(_: object) -> None:
    suite, loader = sys.modules["unittest.suite"], sys.modules["unittest.loader"]
    channel.prepare()
    used_files.watch_reads()
    observing.around(suite.BaseTestSuite, "__call__", _run)
    observing.around(suite.TestSuite, "run", _run)
    observing.around(loader.TestLoader, "loadTestsFromName", _load)
    observing.around(loader, "_make_failed_test", _note_the_module)
    observing.around(loader, "_make_skipped_test", _note_the_module)


def _load(load: Call, loader: Any, name: str, *arguments: Any, **options: Any) -> Any:
    """unittest itself goes on after a named module's ImportError, but not after its SyntaxError."""
    try:
        return load(loader, name, *arguments, **options)
    except Exception as error:
        if _state != "idle" or channel.nested():
            raise
        makers = sys.modules["unittest.loader"]
        if isinstance(error, sys.modules["unittest.case"].SkipTest):
            return makers._make_skipped_test(name, error, loader.suiteClass)
        return makers._make_failed_import_test(name, loader.suiteClass)[0]


def _run(run: Call, suite: Any, result: Any, *arguments: Any, **options: Any) -> Any:
    if _state == "running" or (_state == "idle" and channel.nested()):
        return run(suite, result, *arguments, **options)
    result.failfast = False
    watch = _session if _state == "idle" else _watched
    return watch(lambda: run(suite, result, *arguments, **options), suite, result)


def _session(run: Call, suite: Any, result: Any) -> Any:
    channel.send("start")
    channel.begin_session()
    if selection := channel.load("selection"):
        _select(suite, selection)
        result.failfast = selection["stop_at_first_failure"]
    tests = list(_leaves(suite))
    identities = map(_identity, tests)
    channel.send("collected", tests=[identity for identity in identities if not identity.get("whole_file")])
    channel.send("support", files=sorted({file for test in tests if (file := _defined_in(test))}))
    used_files.report()
    if selection and not tests:
        result.testsRun = 1  # a script that starts unittest twice must reach the second call
    del tests  # unittest frees each test when it has run
    try:
        outcome = _watched(run, suite, result)
    finally:
        channel.end_session()
    channel.send("finish")
    return outcome


def _watched(run: Call, suite: Any, result: Any) -> Any:
    global _state
    dispatches = hasattr(suite, "run_subsuite")  # Django's --parallel
    recorder = _Recorder(suite)
    if not dispatches:
        recorder.watch(result)
    before, _state = _state, "dispatching" if dispatches else "running"
    try:
        outcome = run()
        if recorder.passed_in:
            channel.send("canary", outcome=_run_canaries(recorder.passed_in))
    finally:
        _state = before
        recorder.stop()
    used_files.report()
    channel.send("patches", patches=observing.find_patches())
    channel.send("support", files=[], readers=used_files.readers())
    return outcome


class _Recorder:
    """Reports what a result is told, before the result's own class can make anything else of it."""

    def __init__(self, suite: Any) -> None:
        self.passed_in = ""  # the module of a test that passed, for the canary to sit in
        self._members: dict[str, list[str]] = {}  # of each module and class
        self._said: set[tuple[str, bool]] = set()  # about the running test: each outcome, and if it was a subtest's
        self._undo = contextlib.ExitStack()
        self._labels_tests = (channel.load("selection") or {}).get("labels_tests")
        self._label(labels.SHARED_SET_UP)
        for test in _leaves(suite):
            kind, name = type(test), _identity(test)["id"]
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

    def _label(self, label: str) -> None:
        if self._labels_tests:
            labels.name_the_test(label)

    def _started(self, test: Any) -> None:
        self._said.clear()
        self._label(_identity(test)["id"])
        effects.enter(_identity(test)["id"])
        channel.send("started", id=_identity(test)["id"])

    def _stopped(self, test: Any) -> None:
        """A test that skipped a subtest gets no outcome of its own."""
        self._label(labels.SHARED_SET_UP)
        loops.report(_identity(test)["id"])
        if ("skipped", True) in self._said and all(is_part for _, is_part in self._said):
            self._send(test, "passed" if ("passed", True) in self._said else "skipped")
        effects.enter("")

    def _passed(self, test: Any) -> None:
        self.passed_in = type(test).__module__
        self._send(test, "passed")

    def _passed_unexpectedly(self, test: Any) -> None:
        self._send(test, "failed", message="Unexpected success", cause="unexpected_pass")

    def _failed(self, test: Any, err: Any) -> None:
        error = err[1] if isinstance(err[1], BaseException) else AssertionError(err[1])
        details = {**observing.describe_error(error), **_load_error(test)}
        if type(test).__name__ != "_ErrorHolder":
            details.update(observing.place_of_failure(error, _identity(_whole(test))["path"]))
        self._send(test, "failed", output=_failure_text(test, error), **details)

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
        elif (identity := _identity(_whole(test))).get("whole_file"):
            channel.send("result", **{**identity, **details, "outcome": outcome})
            return
        else:
            names = [identity["id"]]
        for name in names:
            channel.send("phase", id=name, outcome=outcome, part=is_part, **details)


def _whole(test: Any) -> Any:
    return test.test_case if type(test).__name__ == "_SubTest" else test


def _failure_text(test: Any, error: BaseException) -> str:
    """The traceback, without unittest's own frames."""
    text = re.sub(r'(?m)^  File ".*/unittest/\w+\.py", .*\n(    .*\n)*', "", observing.traceback_text(error)[-40_000:])
    return f"{channel.text(test)}\n{text}"


def _is_suite(test: Any) -> bool:
    return hasattr(type(test), "__iter__") and not hasattr(test, "_testMethodName")


def _leaves(test: Any) -> Iterator[Any]:
    if _is_suite(test):
        for inner in test:
            yield from _leaves(inner)
    elif test is not None:
        yield test


def _identity(test: Any) -> dict[str, Any]:
    """Name the test as pytest would: `tests/test_cart.py::Totals::test_empty`."""
    if whole := getattr(test, _STANDS_FOR, None):
        return dict(whole["identity"])
    kind, method, own_id = type(test), getattr(test, "_testMethodName", ""), channel.text(test.id())
    usual_id = f"{kind.__module__}.{kind.__qualname__}.{method}"
    if doctest := getattr(test, "_dt_test", None):
        file, name, case = doctest.filename, doctest.name, ""
    elif function := getattr(test, "_testFunc", None):
        file, name, case = _file_of(function), own_id, ""
    else:
        file, name = _file_of(kind), f"{kind.__name__}::{method}"
        case = "" if own_id == usual_id else f"[{own_id.removeprefix(usual_id)}]"
    path = channel.text(channel.in_checkout(file)) if file else ""
    function = channel.text(f"{channel.relative(file, _STARTED_IN)}::{name}") if path else own_id
    code = _code_of(test)
    line = code.co_firstlineno if code and code.co_filename == file else 0
    return {"id": function + case, "outcome": "not_run", "function": function, "path": path, "line": line}


def _defined_in(test: Any) -> str:
    """An inherited test is defined in another file than its class."""
    code = _code_of(test)
    return channel.text(channel.in_checkout(code.co_filename)) if code and code.co_name.startswith("test") else ""


def _load_error(test: Any) -> dict[str, str]:
    return dict(getattr(test, _STANDS_FOR, {}).get("details", {}))


def _note_the_module(make: Callable[..., Any], name: str, *arguments: Any) -> Any:
    """unittest makes a test to stand for a module that did not load. Only now is the real exception at hand."""
    made, error = make(name, *arguments), sys.exc_info()[1]
    file = _find_module(name) or _being_imported(name, error)
    path = channel.text(channel.in_checkout(file)) if file else ""
    test_id = channel.text(channel.relative(file, _STARTED_IN) if path else name)
    whole = {"id": test_id, "outcome": "not_run", "function": test_id, "path": path, "whole_file": bool(path)}
    for test in _leaves(made[0] if isinstance(made, tuple) else made):
        setattr(test, _STANDS_FOR, {"identity": whole, "details": observing.describe_error(error) if error else {}})
    return made


def _find_module(name: str) -> str:
    stems = (os.path.join(os.path.abspath(entry), *name.split(".")) for entry in sys.path)
    candidates = (stem + end for stem in stems for end in (".py", ""))
    return next((file for file in candidates if channel.in_checkout(file) and os.path.exists(file)), "")


def _being_imported(name: str, error: BaseException | None) -> str:
    """For a module that was named on the command line, unittest keeps only the last part of the name."""
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__ if error else None))
    return next((file for file in files if file.endswith(f"/{name}.py")), "")


def _file_of(thing: Any) -> str:
    return getattr(sys.modules.get(getattr(thing, "__module__", "")), "__file__", None) or ""


def _code_of(test: Any) -> Any:
    method = getattr(type(test), getattr(test, "_testMethodName", ""), None)
    return getattr(getattr(method, "__wrapped__", method), "__code__", None)


def _select(suite: Any, selection: dict[str, Any]) -> None:
    """Keep the chosen tests, in the chosen order. Suites are changed in place, since they may carry fixtures."""
    if selection["files"]:
        suite._tests = [sys.modules["unittest"].TestLoader().loadTestsFromNames(module_names(selection["files"]))]
    wanted = _chooser(suite, selection["tests"]) if selection["tests"] else lambda test: True
    _rearrange(suite, wanted, selection["order"])
    if selection["order"] == "loops":
        loops.watch(_identity(test)["path"] for test in _leaves(suite))


def module_names(files: list[str]) -> list[str]:
    """The names by which these files of the checkout can now be imported."""
    return [_module_name(channel.on_disk(file)) for file in files]


def _module_name(file: str) -> str:
    root = os.path.dirname(file)
    while os.path.exists(os.path.join(root, "__init__.py")):
        root = os.path.dirname(root)
    if root not in sys.path:
        sys.path.append(root)
    return os.path.relpath(file, root).removesuffix(".py").replace("/", ".")


def _chooser(suite: Any, chosen: list[tuple[str, str, str, bool]]) -> Callable[[Any], bool]:
    present = {_identity(test)["id"] for test in _leaves(suite)}
    ids = {name for name, _, _, _ in chosen}
    functions = {function for name, function, _, _ in chosen if name not in present}
    places = {path for _, _, path, _ in chosen}
    whole = tuple(path + "/" if path else "" for _, _, path, is_whole in chosen if is_whole)

    def wanted(test: Any) -> bool:
        found = _identity(test)
        inside = found["path"] + "/"
        if found.get("whole_file") and any((place + "/").startswith(inside) for place in places):
            return True
        return found["id"] in ids or found["function"] in functions or inside.startswith(whole)

    return wanted


def _rearrange(suite: Any, wanted: Callable[[Any], bool], order: str) -> None:
    kept = []
    for test in suite:
        if _is_suite(test):
            _rearrange(test, wanted, order)
            kept.append(test)
        elif wanted(test):
            # A doctest forgets its globals when it has run.
            kept += [copy.copy(test), test] if order == "twice" and not hasattr(test, "_dt_test") else [test]
    suite._tests = kept[::-1] if order == "reversed" else kept


def _run_canaries(module: str) -> str:
    """Run tests that must fail, with the project's code loaded. They have a result of their own, so no count sees them.

    Returns `passed` if any did, `failed` if any did that, or else `not_established`.
    """
    bases = [sys.modules["unittest"].TestCase]
    if django := sys.modules.get("django.test"):
        bases.append(django.SimpleTestCase)
    try:
        outcomes = {_canary_outcome(_canary(base, module, *falsehood)) for base in bases for falsehood in _FALSEHOODS}
    except Exception:  # noqa: BLE001 - the project may have replaced any part of this
        return "not_established"
    return "passed" if "passed" in outcomes else "failed" if "failed" in outcomes else "not_established"


def _canary(base: type, module: str, assertion: str, arguments: tuple[object, ...]) -> Any:
    def test(self: Any) -> None:
        getattr(self, assertion)(*arguments)

    name = test.__name__ = f"test_{os.urandom(6).hex()}"
    return type(name.title(), (base,), {name: test, "__module__": module})(name)


def _canary_outcome(test: Any) -> str:
    said = []
    result = sys.modules["unittest.result"].TestResult()
    result.addSuccess = lambda test: said.append("passed")
    result.addFailure = lambda test, err: said.append("failed")
    test(result)
    return said[0] if said else "not run"
