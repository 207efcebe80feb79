"""Report which files this process used: the modules that it loaded, and the data files that it opened.

Every Python process of a run imports this, so it imports only what the interpreter has loaded already.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from types import FrameType, ModuleType
from typing import Any

from . import channel
from .channel import CHECKOUT, SETTINGS

_PACKAGES = tuple(f"{name}." for name in SETTINGS.get("packages", ()))
_reported: set[str] = set()
_opened_installed: set[str] = set()  # installed data files that were read since the last report
# These load the product's templates and translations, also when it is a test that asked for the page.
_FRAMEWORKS = {"django", "jinja2", "mako", "flask", "starlette", "werkzeug", "tornado", "alembic", "babel", "gettext"}
_readers: dict[str, set[str]] = {}
_busy: list[bool] = []
_fsdecode = os.fsdecode  # a test may replace it
_programs: set[str] = set()  # scripts, and packages' `__main__.py`, which need not stay among the modules


def worktree_of(path: str) -> str:
    """The user's worktree that holds `path`, unless that is part of an environment kept there."""
    if not path.startswith("/") or "-packages" in path:
        return ""
    real = os.path.realpath(path) + "/"
    if real.startswith((CHECKOUT + "/", SETTINGS["prefix"] + "/lib/", SETTINGS["prefix"] + "/bin/")):
        return ""
    return next((root for root in SETTINGS["worktrees"] if real.startswith(root + "/")), "")


def loaded_modules() -> Iterator[tuple[str, str]]:
    # Unlike a list of its items, a copy cannot start the garbage collector halfway, whose finalizers may import.
    for name, module in sys.modules.copy().items():
        # Through the type, since looking at a lazy module would load it.
        if issubclass(type(module), ModuleType):
            file = object.__getattribute__(module, "__dict__").get("__file__")
            if isinstance(file, str):
                yield name, file


def report() -> None:
    loaded, outside, installed = {}, {}, [_opened_installed.pop() for _ in range(len(_opened_installed))]
    stdlib_folder = os.path.dirname(os.__file__) + "/"
    for name, file in loaded_modules():
        if name in _reported:
            continue
        _reported.add(name)
        if path := channel.in_checkout(file):
            loaded[name] = channel.text(path)
        elif file.startswith(stdlib_folder) and "-packages" not in file:
            continue
        elif f"{name}.".startswith(_PACKAGES) or worktree_of(file):
            outside[name] = channel.text(file)
        else:
            installed.append(file)
    if installed := installed + [_programs.pop() for _ in range(len(_programs))]:
        channel.send("installed", files=list(map(channel.text, installed)))
    if loaded or outside:
        written = [file for file in outside.values() if _is_written_by_the_run(file)]
        channel.send("modules", loaded=loaded, outside=outside, written=written)


def _is_written_by_the_run(file: str) -> bool:
    """Whether it is a temporary file that was not there when the probe was put in place, and is not installed."""
    temporary = tuple(os.path.realpath(folder) + "/" for folder in (os.environ.get("TMPDIR") or "/tmp", "/tmp"))
    try:
        if "-packages/" in file or worktree_of(file) or not os.path.realpath(file).startswith(temporary):
            return False
        return "prepared_at" in SETTINGS and bool(os.stat(file).st_ctime >= SETTINGS["prepared_at"])
    except FileNotFoundError:  # the test has cleaned up
        return True
    except (OSError, ValueError):
        return False


def report_quietly() -> None:
    """At the exit of any process, which may have dropped its privileges or outlived the run."""
    try:
        report()
    except OSError:
        return


def note_program(file: str) -> None:
    """The overlay's scripts are copies of the environment's."""
    folder, name = os.path.split(file)
    _programs.add(f"{SETTINGS['prefix']}/bin/{name}" if folder == SETTINGS["overlay"] + "/bin" else file)


def report_before_sudden_ends() -> None:
    """Tools such as mypy end through `os._exit`, and wrappers through `os.exec*`. Neither runs exit handlers."""
    for name in ("_exit", "execv", "execve"):
        setattr(os, name, _Reporting(getattr(os, name)))


class _Reporting:
    """A built-in function that first names the installed files. Like one, it never becomes a method."""

    def __init__(self, function: Any) -> None:
        self.__wrapped__, self.__name__, self.__module__ = function, function.__name__, "os"
        if function in os.supports_fd:
            os.supports_fd.add(self)

    def __reduce__(self) -> str:
        return str(self.__name__)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        try:
            files = [file for name, file in loaded_modules() if name not in _reported and "-packages/" in file]
            channel.send("installed", files=list(map(channel.text, (*files, *_programs))))
        except Exception:  # noqa: BLE001 - the process must end as it meant to
            pass
        return self.__wrapped__(*arguments, **options)


def watch_reads() -> None:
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
    path = channel.in_checkout(name := _fsdecode(file))
    if not path and "-packages/" in name and ".dist-info/" not in name and not name.endswith((".py", ".pyc")):
        _opened_installed.add(name)
    if not path or path.endswith((".py", ".pyc")):
        return
    by_a_framework = False
    while frame and not (reader := channel.in_checkout(frame.f_code.co_filename)):
        by_a_framework |= str(frame.f_globals.get("__name__")).partition(".")[0] in _FRAMEWORKS
        frame = frame.f_back
    if frame:
        _readers.setdefault(path, set()).add("" if by_a_framework else channel.text(reader))
