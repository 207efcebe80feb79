"""Run part of a unittest suite, or run it in another order. Suites are changed in place: they may carry fixtures."""

from __future__ import annotations

import copy
import os
import sys
from collections.abc import Callable
from typing import Any

from . import channel, loops
from .unittest_names import identity, is_suite, leaves


def apply(suite: Any, selection: dict[str, Any]) -> None:
    if selection["files"]:
        suite._tests = [sys.modules["unittest"].TestLoader().loadTestsFromNames(module_names(selection["files"]))]
    wanted = _chooser(suite, selection["tests"]) if selection["tests"] else lambda test: True
    _rearrange(suite, wanted, selection["order"])
    if selection["order"] == "loops":
        loops.watch(identity(test)["path"] for test in leaves(suite))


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
    present = {identity(test)["id"] for test in leaves(suite)}
    ids = {name for name, _, _, _ in chosen}
    functions = {function for name, function, _, _ in chosen if name not in present}
    places = {path for _, _, path, _ in chosen}
    whole = tuple(path + "/" if path else "" for _, _, path, is_whole in chosen if is_whole)

    def wanted(test: Any) -> bool:
        found = identity(test)
        inside = found["path"] + "/"
        if found.get("whole_file") and any((place + "/").startswith(inside) for place in places):
            return True
        return found["id"] in ids or found["function"] in functions or inside.startswith(whole)

    return wanted


def _rearrange(suite: Any, wanted: Callable[[Any], bool], order: str) -> None:
    kept = []
    for test in suite:
        if is_suite(test):
            _rearrange(test, wanted, order)
            kept.append(test)
        elif wanted(test):
            # A doctest forgets its globals when it has run.
            kept += [copy.copy(test), test] if order == "twice" and not hasattr(test, "_dt_test") else [test]
    suite._tests = kept[::-1] if order == "reversed" else kept
