"""What Django's runner needs beyond the plugin for unittest, and a run's own test databases under any runner."""

from __future__ import annotations

import contextlib
import hashlib
import os
import pickle
import sys
from typing import Any

from . import channel, observing
from .unittest_plugin import Call, module_names

_LONGEST_STEM = 44  # PostgreSQL cuts names at 63 bytes, and --parallel adds a number
_made: set[str] = set()


def attach() -> None:
    observing.after_import("django.test.utils", _use_own_databases)
    observing.after_import("django.test.runner", _install)


def _install(module: Any) -> None:
    observing.around(module.DiscoverRunner, "run_tests", _run_tests)
    observing.around(module.DiscoverRunner, "build_suite", _build_suite)
    observing.around(module.RemoteTestRunner, "run", _run_in_a_worker)
    # Without tblib no failure can be pickled, and the first would end a parallel run.
    for check in ("check_picklable", "check_subtest_picklable"):
        setattr(module.RemoteTestResult, check, lambda *arguments: None)


def _run_tests(run: Call, runner: Any, *arguments: Any, **options: Any) -> Any:
    """The run starts before its databases do, so that one that does not answer can be named."""
    if channel.nested():
        return run(runner, *arguments, **options)
    channel.send("start")
    channel.send("support", files=_configuration(runner))
    try:
        failed = run(runner, *arguments, **options)
    except sys.modules["django.db"].OperationalError as error:
        details = {**observing.describe_error(error), "output": observing.traceback_text(error)}
        name = "the test database"
        channel.send("result", id=name, function=name, outcome="failed", whole_file=True, **details)
        channel.send("finish")
        raise
    channel.send("finish")
    return failed


def _configuration(runner: Any) -> list[str]:
    """The project's own runner classes, and its settings if they are for tests."""
    names = [kind.__module__ for kind in type(runner).__mro__]
    settings = sys.modules["django.conf"].settings.SETTINGS_MODULE or ""
    names += [settings] if "test" in settings.rpartition(".")[2] else []
    files = (getattr(sys.modules.get(name), "__file__", None) for name in names)
    return [channel.text(path) for file in files if file and (path := channel.in_checkout(file))]


def _build_suite(build: Call, runner: Any, test_labels: Any = None, *arguments: Any, **options: Any) -> Any:
    import multiprocessing

    if not channel.nested():
        selection = channel.load("selection")
        if selection or multiprocessing.get_start_method() != "fork":  # only a forked worker has the probe's state
            runner.parallel = 1
        if selection and selection["files"]:  # now, since they decide which databases are made
            test_labels = module_names(selection["files"])
            runner.tags, runner.exclude_tags, runner.test_name_patterns = set(), set(), None
    return build(runner, test_labels, *arguments, **options)


def _run_in_a_worker(run: Call, runner: Any, suite: Any) -> Any:
    result = run(runner, suite)
    result.events[:] = map(_portable, result.events)
    return result


def _portable(event: tuple[Any, ...]) -> tuple[Any, ...]:
    try:
        pickle.loads(pickle.dumps(event))
    except Exception:  # noqa: BLE001 - pickling runs the project's code
        error = event[-1][1] if isinstance(event[-1], tuple) else None
        if not isinstance(error, BaseException):
            return (*event[:-1], channel.text(event[-1]))
        start = ("addFailure", event[1]) if event[0] == "addSubTest" else event[:-1]
        return (*start, (AssertionError, AssertionError(observing.traceback_text(error)), None))
    return event


def _use_own_databases(utils: Any) -> None:
    """Give a run test databases of its own, made from nothing and dropped afterwards.

    The developer's kept database is neither read nor dropped. Each name is derived from the run's checkout, which
    holds one run at a time, so the next run there replaces whatever a killed run left.
    """

    def set_up(original: Call, verbosity: int, interactive: bool, **options: Any) -> Any:
        connections = list(utils.connections.all())
        names = [_rename(connection) for connection in connections]
        try:
            # Django asks before it replaces a database. Ours it may replace.
            return original(verbosity, interactive and None in names, **{**options, "keepdb": False})
        except Exception:
            _drop_half_made(connections)
            raise

    def tear_down(original: Call, old_config: Any, verbosity: int, parallel: int = 0, keepdb: bool = False) -> Any:
        return original(old_config, verbosity, parallel)

    observing.around(utils, "setup_databases", set_up)
    observing.around(utils, "teardown_databases", tear_down)


def _rename(connection: Any) -> str | None:
    """The test database's name, or "" if it needs none of ours. None under Oracle, which has users instead."""
    settings = connection.settings_dict
    if connection.vendor == "oracle":
        return None
    if (
        connection.vendor == "unknown"
        or settings["TEST"].get("MIRROR")
        or not (settings["NAME"] or settings["TEST"].get("NAME"))
    ):
        return ""
    name = str(connection.creation._get_test_db_name())
    if connection.vendor == "sqlite" and connection.creation.is_in_memory_db(name):
        return ""
    if name not in _made and os.environ.get("TRUEGREEN_RUN_ID", "\0") not in name:
        place = channel.SETTINGS.get("host") or os.uname().nodename
        mark = hashlib.sha256(ascii((place, channel.CHECKOUT, name)).encode()).hexdigest()[:8]
        name = f"{name if connection.vendor == 'sqlite' else name[:_LONGEST_STEM]}_tg{mark}"
    _made.add(name)
    settings["TEST"]["NAME"] = name
    return name


def _drop_half_made(connections: list[Any]) -> None:
    """A migration failed, and Django would leave the database behind."""
    for connection in connections:
        if connection.settings_dict["NAME"] in _made:
            with contextlib.suppress(Exception):
                connection.creation.destroy_test_db(verbosity=0)
