"""Describe an exception in the fields of a test's result."""

from __future__ import annotations

import traceback
import zlib
from typing import Any

from . import channel, loops

_SET_UP = ("setUp", "asyncSetUp", "setUpClass", "setUpModule", "setUpTestData")
_MOST_CALLS = 20


def describe(error: BaseException) -> dict[str, str]:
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


def place(error: BaseException, test_file: str, *, in_set_up: bool = False) -> dict[str, Any]:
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


def formatted(error: BaseException) -> str:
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
