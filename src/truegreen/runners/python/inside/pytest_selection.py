"""Run part of a suite, or run it in another order, without changing the project's command."""

from __future__ import annotations

from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from . import channel, loops


class Selector:
    def __init__(self, config: pytest.Config, selection: dict[str, Any]) -> None:
        self.order = selection["order"]
        self.tests = selection["tests"]  # id, function, path, and whether it stands for a whole file
        self.paths = {path for _, _, path, _ in self.tests}
        self.whole = tuple(path + "/" if path else "" for _, _, path, is_whole in self.tests if is_whole)
        if selection["files"]:
            config.args = [channel.on_disk(file) for file in selection["files"]]
            config.option.keyword = config.option.markexpr = ""
            config.option.deselect = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        if not self.tests or collection_path.name == "__init__.py" or not collection_path.is_file():
            return None
        path = channel.text(channel.in_checkout(collection_path))
        return None if path in self.paths or (path + "/").startswith(self.whole) else True

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, Any, None]:
        yield
        if self.tests:
            present = {channel.text(item.nodeid) for item in items}
            ids = {name for name, _, _, _ in self.tests}
            functions = {function for name, function, _, _ in self.tests if name not in present}
            items[:] = [item for item in items if self._wanted(item, ids, functions)]
        if self.order == "reversed":
            items.reverse()
        if self.order == "loops":
            loops.watch(channel.in_checkout(item.path) for item in items)

    def _wanted(self, item: pytest.Item, ids: set[str], functions: set[str]) -> bool:
        name = channel.text(item.nodeid)
        file, separator, rest = name.partition("::")
        if name in ids or file + separator + rest.partition("[")[0] in functions:
            return True
        return bool(self.whole) and (channel.in_checkout(item.path) + "/").startswith(self.whole)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> None:
        """An extra round before the usual one. A doctest forgets its globals when it has run."""
        if self.order == "twice" and not hasattr(item, "dtest"):
            runtestprotocol(item, nextitem=None)
            if type(item).__name__ == "TestCaseFunction":
                vars(item).pop("_instance", None)
                vars(item)["_obj"] = None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, Any, None]:
        yield
        if self.order == "loops":
            if row := getattr(item, "callspec", None):
                loops.note_row(channel.text(channel.in_checkout(item.path)), row.params.values())
            loops.report(channel.text(item.nodeid))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """A script that starts pytest twice must reach the second call, even if the first selects nothing."""
        if session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            session.exitstatus = pytest.ExitCode.OK
