"""Notice which of the checkout's data files are opened, and by which of its source files."""

from __future__ import annotations

import os
import sys
from types import FrameType
from typing import Any

from . import channel, modules

# These load the product's templates and translations, also when it is a test that asked for the page.
_FRAMEWORKS = {"django", "jinja2", "mako", "flask", "starlette", "werkzeug", "tornado", "alembic", "babel", "gettext"}
_readers: dict[str, set[str]] = {}
_busy: list[bool] = []


def watch() -> None:
    sys.addaudithook(_on_event)


def readers() -> dict[str, list[str]]:
    return {channel.text(path): sorted(files) for path, files in _readers.copy().items()}


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or _busy:
        return
    _busy.append(True)
    try:
        _note(arguments[0], arguments[2], sys._getframe(1))
    except Exception:  # noqa: BLE001 - an error here would surface in the test's own call of open()
        pass
    finally:
        _busy.clear()


def _note(file: Any, flags: int, frame: FrameType | None) -> None:
    if isinstance(file, int) or flags & os.O_WRONLY:
        return
    path = channel.in_checkout(name := os.fsdecode(file))
    if not path and "-packages/" in name and ".dist-info/" not in name and not name.endswith((".py", ".pyc")):
        modules.opened.add(name)
    if not path or path.endswith((".py", ".pyc")):
        return
    by_a_framework = False
    while frame and not (reader := channel.in_checkout(frame.f_code.co_filename)):
        by_a_framework |= str(frame.f_globals.get("__name__")).partition(".")[0] in _FRAMEWORKS
        frame = frame.f_back
    if frame:
        _readers.setdefault(path, set()).add("" if by_a_framework else channel.text(reader))
