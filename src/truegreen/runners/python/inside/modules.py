"""Report where this process loaded the project's code from, and which installed files it used."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from types import ModuleType

from . import channel
from .channel import CHECKOUT, SETTINGS

_PACKAGES = tuple(f"{name}." for name in SETTINGS.get("packages", ()))
_reported: set[str] = set()
opened: set[str] = set()  # installed data files that were read since the last report


def worktree_of(path: str) -> str:
    """The user's worktree that holds `path`, unless that is part of an environment kept there."""
    if not path.startswith("/") or "-packages" in path:
        return ""
    real = os.path.realpath(path) + "/"
    if real.startswith((CHECKOUT + "/", SETTINGS["prefix"] + "/lib/", SETTINGS["prefix"] + "/bin/")):
        return ""
    return next((root for root in SETTINGS["worktrees"] if real.startswith(root + "/")), "")


def files() -> Iterator[tuple[str, str]]:
    # Unlike a list of its items, a copy cannot start the garbage collector halfway, whose finalizers may import.
    for name, module in sys.modules.copy().items():
        # Through the type, since looking at a lazy module would load it.
        if issubclass(type(module), ModuleType):
            file = object.__getattribute__(module, "__dict__").get("__file__")
            if isinstance(file, str):
                yield name, file


def report() -> None:
    loaded, outside, installed = {}, {}, [opened.pop() for _ in range(len(opened))]
    standard = os.path.dirname(os.__file__) + "/"
    for name, file in files():
        if name in _reported:
            continue
        _reported.add(name)
        if path := channel.in_checkout(file):
            loaded[name] = channel.text(path)
        elif file.startswith(standard) and "-packages" not in file:
            continue
        elif f"{name}.".startswith(_PACKAGES) or worktree_of(file):
            outside[name] = channel.text(file)
        else:
            installed.append(file)
    if installed:
        channel.send("installed", files=list(map(channel.text, installed)))
    if loaded or outside:
        channel.send("modules", loaded=loaded, outside=outside)


def report_quietly() -> None:
    """At the exit of any process, which may have dropped its privileges or outlived the run."""
    try:
        report()
    except OSError:
        return
