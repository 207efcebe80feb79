"""What every runner's plugin needs: to describe a failure, notice a patched runner, and wrap its functions."""

from __future__ import annotations

import functools
import sys
import traceback
import types
import zlib
from collections.abc import Callable, Iterator
from importlib.machinery import ModuleSpec
from typing import Any

from . import channel, loops, used_files

_SET_UP = ("setUp", "asyncSetUp", "setUpClass", "setUpModule", "setUpTestData")
_MOST_CALLS = 20
_RUNNERS = ("pytest", "_pytest", "pluggy", "xdist", "unittest", "doctest", "truegreen_probe")
_NOT_THE_RUNNER = ("unittest.mock",)
_BUILTINS = ("AssertionError", "isinstance", "exec", "compile")

# Thousands of names lead to a few dozen files.
_in_checkout = functools.lru_cache(maxsize=None)(channel.in_checkout)


def describe_error(error: BaseException) -> dict[str, str]:
    """Runners wrap an error in loading a file, so the innermost wrapped one is described."""
    while type(error).__name__ in ("CollectError", "ConftestImportFailure") and (error.__cause__ or error.__context__):
        error = error.__cause__ or error.__context__ or error
    files = [channel.in_checkout(frame.f_code.co_filename) for frame, _ in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        files.append(channel.in_checkout(error.filename))
    fields = {"message": _message(error), "raised_in": channel.text(next(filter(None, reversed(files)), ""))}
    if isinstance(error, ModuleNotFoundError) and error.name:
        fields.update(cause="missing_module", missing=error.name)
    return fields


def place_of_failure(error: BaseException, test_file: str, *, in_set_up: bool = False) -> dict[str, Any]:
    """Where in a test it failed: the calls from the test down to an assertion, or the test's own line for an error."""
    frames = traceback.walk_tb(error.__traceback__)
    calls = [(frame, line, path) for frame, line in frames if (path := channel.in_checkout(frame.f_code.co_filename))]
    start = next((n for n, (_, _, path) in enumerate(calls) if path == test_file), 0)  # after any decorators
    is_asserted = isinstance(error, AssertionError) or type(error).__name__ == "Failed"
    calls = [call for call in calls[start:] if is_asserted or call[2] == calls[start][2]][:_MOST_CALLS]
    if in_set_up or (calls and calls[0][0].f_code.co_name in _SET_UP):
        return {"failed_at": [[{"path": channel.text(test_file), "line": 0}]]}
    if not calls:
        return {}
    items = [item for frame, line, _ in calls for item in loops.round_of(frame, line)]
    return {
        "failed_at": [[{"path": channel.text(path), "line": line or 0} for _, line, path in calls]],
        "failed_by": "assertion" if is_asserted else "error",
        "failed_on": f"{zlib.crc32(repr(items).encode()):08x}" if items else "",
    }


def traceback_text(error: BaseException) -> str:
    return channel.text("".join(traceback.format_exception(type(error), error, error.__traceback__)))


def _message(error: BaseException) -> str:
    if type(error).__name__ in ("DocTestFailure", "MultipleDoctestFailures"):
        failure = vars(error).get("failures", [error])[0]
        got = getattr(failure, "got", "an exception").strip() or "nothing"
        told = f"{failure.example.source.strip()} gave {got}, not {failure.example.want.strip() or 'nothing'}"
        return channel.text(" ".join(told.split()))[:2000]
    try:
        text = channel.text(error)[:2000]
    except Exception:  # noqa: BLE001 - the project's exception may fail to print itself
        text = ""
    if isinstance(error, AssertionError) and text.startswith("assert "):
        return text
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def find_patches() -> list[tuple[str, str]]:
    """Each name of the test runner that the checkout has replaced or shadowed, with the file that it now leads to."""
    _in_checkout.cache_clear()  # a relative path may lead elsewhere by now
    found = [
        (name, path)
        for name, file in used_files.loaded_modules()
        if _is_runner(name) and (path := channel.in_checkout(file))
    ]
    if found:  # the runner's own code is the checkout's, so every name would lead there
        return [(name, path) for name, path in found if "." not in name]
    for name, module in sys.modules.copy().items():
        if _is_runner(name) and isinstance(module, types.ModuleType):
            found += _patched_in(name, dict(vars(module)), name)
    return found + list(_patched_in("builtins", {n: vars(sys.modules["builtins"])[n] for n in _BUILTINS}, ""))


def _is_runner(name: str) -> bool:
    return name.partition(".")[0] in _RUNNERS and name not in _NOT_THE_RUNNER


def _patched_in(owner: str, names: dict[str, object], module: str) -> Iterator[tuple[str, str]]:
    for name, value in names.items():
        if path := defined_in(value):
            yield f"{owner}.{name}", path
        elif module and issubclass(type(value), type) and getattr(value, "__module__", "") == module:
            yield from _patched_in(f"{owner}.{name}", dict(vars(value)), "")


def defined_in(value: object, depth: int = 3) -> str:
    """The checkout's file that a callable comes from, looking through the usual wrappers."""
    kind = type(value)
    if kind is types.FunctionType:
        function: types.FunctionType = value  # type: ignore[assignment]
        return _in_checkout(function.__code__.co_filename) or _module_file(function.__globals__)
    if kind in (types.MethodType, classmethod, staticmethod, property, functools.partial, functools.partialmethod):
        inner = (getattr(value, name, None) for name in ("__func__", "fget", "func"))
        return next(filter(None, (defined_in(part, depth - 1) for part in inner if depth)), "")
    if not callable(value):
        return ""
    owner = sys.modules.get(getattr(value if issubclass(kind, type) else kind, "__module__", ""))
    return _module_file(getattr(owner, "__dict__", {}))


def _module_file(names: dict[str, object]) -> str:
    file = names.get("__file__")
    return _in_checkout(file) if isinstance(file, str) else ""


def around(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """Calls of `owner.name` go to `wrapper`, which gets the original first."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapped(*arguments: Any, **options: Any) -> Any:
        return wrapper(original, *arguments, **options)

    setattr(owner, name, wrapped)


def after_import(name: str, action: Callable[[Any], None]) -> None:
    """`action` gets the module before whoever imported it does."""
    sys.meta_path.insert(0, _Finder(name, action))


class _Finder:
    def __init__(self, name: str, action: Callable[[Any], None]) -> None:
        self._name, self._action = name, action

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != self._name:
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec and spec.loader:
            around(spec.loader, "exec_module", self._execute)
        return spec

    def _execute(self, execute: Callable[[Any], None], module: Any) -> None:
        execute(module)
        if module.__name__ == self._name:  # a loader may serve a whole archive
            self._action(module)
