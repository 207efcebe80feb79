"""The probe's settings, and its way back to truegreen: one file of JSON lines for each process."""

from __future__ import annotations

import os
from typing import Any

_FOLDER: str = globals().get("FOLDER", "")  # set by the loader
_NESTED = "TRUEGREEN_INSIDE_TESTS"

# Tests replace these, with fake file systems for instance, so they are bound before any test is loaded.
_open, _write, _close, _getpid = os.open, os.write, os.close, os.getpid
_getcwd, _normpath = os.getcwd, os.path.normpath


def load(name: str) -> Any:
    """Settings are Python literals, so that start-up need not import a parser."""
    with open(os.path.join(_FOLDER, name), encoding="ascii") as file:
        return eval(file.read(), {"__builtins__": {}})


SETTINGS: dict[str, Any] = load("settings") if _FOLDER else {}
CHECKOUT: str = SETTINGS.get("checkout", "")
# In a container: each mounted folder of the checkout, innermost first, as it is called inside and outside.
_MOUNTS: list[tuple[str, str]] = SETTINGS.get("mounts", [])
_OVERLAY: str = SETTINGS.get("overlay", "") + "/"
_EVENTS = os.path.join(_FOLDER, "events")
_STAMP = os.urandom(4).hex()  # process ids repeat, above all in a sandbox
_dumps: Any = None


def prepare() -> None:
    global _dumps
    if _dumps is None:
        import json

        _dumps = json.JSONEncoder(default=str).encode


def send(event: str, **fields: object) -> None:
    """Unbuffered, so that an abrupt exit loses nothing, and reopened, since tests close stray descriptors."""
    prepare()
    line = (_dumps({"event": event, **fields}) + "\n").encode()
    descriptor = _open(f"{_EVENTS}/{_getpid()}-{_STAMP}", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
    try:
        _write(descriptor, line)
    finally:
        _close(descriptor)


def text(value: object) -> str:
    """Valid Unicode, whatever a test put in it."""
    return str(value).encode("utf-8", "backslashreplace").decode()


def in_checkout(file: object) -> str:
    """A file's path from the checkout's root, or "" if it lies elsewhere."""
    file = str(file)
    if file.startswith("<"):
        return ""
    if not file.startswith("/") or "/." in file:
        file = _absolute(file)
    if _MOUNTS:
        file = _moved(file, _MOUNTS)
    inside = file.startswith(CHECKOUT + "/") and "/site-packages/" not in file[len(CHECKOUT) :]
    return file[len(CHECKOUT) + 1 :] if inside and not file.startswith(_OVERLAY) else ""


def _absolute(file: str) -> str:
    return _normpath(file if file.startswith("/") else f"{_getcwd()}/{file}")


def relative(file: str, folder: str) -> str:
    """Like `os.path.relpath`, which calls other functions of `os` that a test may have replaced."""
    down, up = ([part for part in _absolute(path).split("/") if part] for path in (file, folder))
    while down and up and down[0] == up[0]:
        del down[0], up[0]
    return "/".join([".."] * len(up) + down) or "."


def on_disk(path: str) -> str:
    """Where this process finds a file of the checkout."""
    return _moved(os.path.join(CHECKOUT, path), [(outside, inside) for inside, outside in _MOUNTS])


def _moved(file: str, places: list[tuple[str, str]]) -> str:
    return next((new + file[len(old) :] for old, new in places if (file + "/").startswith(old + "/")), file)


def begin_session() -> None:
    """From now on, a runner that this process starts is one of the tests, and reports nothing."""
    os.environ[_NESTED] = "1"
    os.mkdir(f"{_EVENTS}/session-{os.getpid()}")


def end_session() -> None:
    os.environ.pop(_NESTED, None)
    os.rmdir(f"{_EVENTS}/session-{os.getpid()}")


def nested() -> bool:
    """A test may start a runner with the variables cleared, so our ancestors are checked too."""
    pid = os.getppid()
    while pid and _NESTED not in os.environ and not os.path.isdir(f"{_EVENTS}/session-{pid}"):
        pid = _parent_of(pid)
    return bool(pid) or _NESTED in os.environ


def _parent_of(pid: int) -> int:
    try:
        with open(f"/proc/{pid}/stat", "rb") as status:
            return int(status.read().rpartition(b")")[2].split()[1])
    except OSError:
        return 0
