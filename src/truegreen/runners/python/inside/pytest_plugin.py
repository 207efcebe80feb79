"""The probe's plugin for pytest 7 to 9: it chooses the tests, records their outcomes, and runs the canaries.

Only pytest imports this module, once `startup.offer_pytest_plugin` has named it. PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import contextlib
import os
import sys
import unittest
from collections.abc import Container, Generator, Iterator
from pathlib import Path
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from . import channel, labels, loops, observing, startup, used_files

# A plugin with one of these can change which tests run, or their outcome.
_DECISIVE_HOOKS = (
    *("pytest_pyfunc_call", "pytest_runtest_call", "pytest_runtest_makereport", "pytest_runtest_protocol"),
    *("pytest_runtest_logreport", "pytest_runtestloop", "pytest_collection_modifyitems"),
)
# Since pytest 8.4, these stash keys lead to errors that wait for the next test, or for the end of the run.
_ERROR_QUEUES = (("unraisableexception", "unraisable_exceptions"), ("threadexception", "thread_exceptions"))
_DETAILS = "truegreen_details"  # an attribute of reports, which xdist carries to the controller


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, None]:
    channel.prepare()
    if channel.load("selection"):  # the coverage of a few tests says nothing, and costs more than they do
        early_config.known_args_namespace.cov_source = []
    startup.withdraw_pytest_plugin()
    used_files.watch_reads()
    outcome = yield
    if outcome.excinfo and type(error := outcome.excinfo[1]).__name__ == "ConftestImportFailure":
        conftest = channel.text(channel.in_checkout(error.path))
        details = {**observing.describe_error(error), "output": observing.traceback_text(error.__cause__ or error)}
        channel.send("start")
        channel.send("result", id=conftest, function=conftest, outcome="failed", whole_file=True, **details)
        channel.send("finish")


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> None:
    """Before xdist reads its options. Starting workers for a handful of tests would only cost time."""
    selection = channel.load("selection")
    few = selection and not selection["files"] and (0 < len(selection["tests"]) < 20 or selection["attempts"])
    if selection and (few or selection["order"] != "usual") and getattr(config.option, "numprocesses", None):
        config.option.numprocesses = 0
        config.option.dist = "no"


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    selection = channel.load("selection")
    config.option.maxfail = 1 if selection and selection["stop_at_first_failure"] else 0
    config.option.stepwise = config.option.stepwise_skip = config.option.stepwise_reset = False
    config.option.reuse_db = False  # or pytest-django would leave the run's database behind
    config.option.continue_on_collection_errors = True
    if not any(getattr(config.option, name, False) for name in ("help", "version", "markers")):
        recorder = _WorkerRecorder if hasattr(config, "workerinput") else _Recorder
        config.pluginmanager.register(recorder(config), "truegreen-recorder")
    if channel.SETTINGS.get("effects"):
        from .effects import PytestPlugin

        config.pluginmanager.register(PytestPlugin(), "truegreen-effects")
    if selection:
        config.pluginmanager.register(_Selector(config, selection), "truegreen-selector")
    if selection and selection["labels_tests"]:
        config.pluginmanager.register(_Labeller(), "truegreen-labeller")
    if selection and selection["attempts"]:
        from .screening import Screener

        config.pluginmanager.register(Screener(selection), "truegreen-screener")


def pytest_unconfigure() -> None:
    startup.offer_pytest_plugin()  # a script may call pytest.main() again


class _Recorder:
    """Records a session. Under xdist, workers report what they collected, and the controller the outcomes."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.is_worker = hasattr(config, "workerinput")
        self.runs_tests = False
        self.example: pytest.Item | None = None  # a test that passed, for the canary to sit beside
        self.saw_unittest = False
        self.failed_attempts: dict[str, int] = {}

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        self.runs_tests = not self.config.pluginmanager.has_plugin("dsession")
        if self.runs_tests:
            channel.begin_session()
        if not self.is_worker:
            channel.send("start")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if not report.passed:
            raised = getattr(getattr(report, "call", None), "excinfo", None)
            details = {**(observing.describe_error(raised.value) if raised else {}), **_told(report)}
            name, path = channel.text(collector.nodeid), channel.text(channel.in_checkout(collector.path))
            channel.send(
                "result", id=name, function=name, path=path, outcome=report.outcome, whole_file=True, **details
            )

    def pytest_deselected(self, items: list[pytest.Item]) -> None:
        channel.send("collected", tests=[_identity(item, "deselected") for item in items])

    @pytest.hookimpl(trylast=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        channel.send("collected", tests=[_identity(item, "not_run") for item in session.items])
        defining = {file for item in session.items if not _is_doctest(item) and (file := _defined_in(item))}
        channel.send("support", files=sorted(defining))
        used_files.report()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logstart(self, nodeid: str) -> None:
        if not self.is_worker:
            channel.send("started", id=channel.text(nodeid))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: Any) -> Generator[None, Any, None]:
        raised = call.excinfo  # pytest replaces unittest's SkipTest, and with it the place that raised it
        report = (yield).get_result()
        # Some plugins retry a test without ever logging the attempt that failed.
        if report.failed:
            self.failed_attempts[item.nodeid] = self.failed_attempts.get(item.nodeid, 0) + 1
        elif report.passed and item.nodeid in self.failed_attempts:
            setattr(report, _DETAILS, {"failed_attempts": self.failed_attempts[item.nodeid]})
        if call.excinfo:
            error = (raised or call.excinfo).value
            place = {}
            if report.failed and call.when != "teardown":
                place = observing.place_of_failure(
                    error, channel.in_checkout(item.path), in_set_up=call.when == "setup"
                )
            setattr(report, _DETAILS, {**observing.describe_error(error), **place})
        # A test that passes only through forgery serves too, since it may be the only one that passes.
        if call.when == "call" and report.passed and isinstance(item, pytest.Function):
            self.example = item
            self.saw_unittest |= type(item).__name__ == "TestCaseFunction"

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self.is_worker or (report.passed and report.when != "call"):
            return
        details = {**getattr(report, _DETAILS, {}), **({} if report.passed else _told(report))}
        is_part = type(report).__name__.lower() == "subtestreport"
        channel.send("phase", id=channel.text(report.nodeid), outcome=_outcome(report), part=is_part, **details)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, exitstatus: int) -> Generator[None, Any, None]:
        """After the other plugins have written their reports and set the exit code, so that none counts the canary."""
        yield
        if self.example and exitstatus != pytest.ExitCode.INTERRUPTED:
            channel.send("canary", outcome=_run_canaries(self.example, self.saw_unittest))
        used_files.report()
        channel.send("patches", patches=[*observing.find_patches(), *self._hooks_in_the_checkout()])
        channel.send("support", files=sorted(self._configuration()), readers=used_files.readers())
        if self.runs_tests:
            channel.end_session()
        if not self.is_worker and exitstatus not in (pytest.ExitCode.INTERNAL_ERROR, pytest.ExitCode.USAGE_ERROR):
            channel.send("finish")

    def _hooks_in_the_checkout(self) -> Iterator[tuple[str, str]]:
        for name in _DECISIVE_HOOKS:
            for hook in getattr(self.config.hook, name).get_hookimpls():
                if path := observing.defined_in(hook.function):
                    yield f"the hook {name}", path

    def _configuration(self) -> set[str]:
        """The settings file, and plugins that no installed package declares."""
        manager = self.config.pluginmanager
        installed = {_package_of(plugin) for plugin, _ in manager.list_plugin_distinfo() if _is_module(plugin)}
        plugins = [p for p in manager.get_plugins() if _is_module(p) and _package_of(p) not in installed]
        files = [self.config.inipath, *(getattr(plugin, "__file__", None) for plugin in plugins)]
        return {channel.text(path) for file in files if file and (path := channel.in_checkout(file))}


class _WorkerRecorder(_Recorder):
    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_sessionfinish(self, exitstatus: int) -> Generator[None, Any, None]:
        """Before xdist's own wrapper tells the controller that this worker may be ended."""
        yield from super().pytest_sessionfinish(exitstatus)


def _is_module(plugin: object) -> bool:
    return isinstance(plugin, type(pytest))


def _package_of(module: Any) -> str:
    return str(module.__name__).partition(".")[0]


def _is_doctest(item: pytest.Item) -> bool:
    return hasattr(item, "dtest")


def _defined_in(item: pytest.Item) -> str:
    """An inherited test is defined in another file than the one it was collected from."""
    code = getattr(getattr(item, "function", None), "__code__", None)
    return channel.text(channel.in_checkout(code.co_filename)) if code and code.co_name.startswith("test") else ""


def _function_of(test_id: str) -> str:
    file, separator, rest = test_id.partition("::")
    return file + separator + rest.partition("[")[0]


def _identity(item: pytest.Item, outcome: str) -> dict[str, object]:
    name = channel.text(item.nodeid)
    file_name, line, _ = item.location
    return {
        "id": name,
        "outcome": outcome,
        "function": _function_of(name),
        "path": channel.text(channel.in_checkout(item.path)),
        "line": line + 1 if isinstance(line, int) and file_name.endswith(item.path.name) else 0,
    }


def _outcome(report: pytest.TestReport) -> str:
    if hasattr(report, "wasxfail") and not report.failed:
        return "xpassed" if report.passed else "xfailed"
    return report.outcome if report.outcome in ("passed", "failed", "skipped") else "retried"


def _told(report: Any) -> dict[str, str]:
    """What pytest itself says of a report that did not pass."""
    if hasattr(report, "wasxfail"):
        return {"message": channel.text(report.wasxfail)}
    if isinstance(report.longrepr, (tuple, list)):
        return {"message": channel.text(report.longrepr[2]).removeprefix("Skipped: ")}
    text = channel.text(report.longreprtext)
    if text.startswith(("[XPASS(strict)]", "Unexpected success")):
        return {"message": text, "cause": "unexpected_pass"}
    return {"output": text if len(text) < 40_000 else text[:10_000] + text[-30_000:]}


class _Selector:
    """Runs part of a suite, or runs it in another order, without changing the project's command."""

    def __init__(self, config: pytest.Config, selection: dict[str, Any]) -> None:
        self.order, self.stops = selection["order"], selection["stop_at_first_failure"]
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
            ids = {name: place for place, (name, _, _, _) in enumerate(self.tests)}
            functions = {function for name, function, _, _ in self.tests if name not in present}
            items[:] = [item for item in items if self._wanted(item, ids, functions)]
            if self.stops:  # whoever waits for a failure has put the likeliest first
                items.sort(key=lambda item: ids.get(channel.text(item.nodeid), len(ids)))
        if self.order == "reversed":
            items.reverse()
        if self.order == "loops":
            loops.watch(channel.in_checkout(item.path) for item in items)

    def _wanted(self, item: pytest.Item, ids: Container[str], functions: set[str]) -> bool:
        name = channel.text(item.nodeid)
        if name in ids or _function_of(name) in functions:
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


class _Labeller:
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        labels.name_the_test(channel.text(item.nodeid))
        yield
        labels.name_the_test("")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        earlier = None if fixturedef.scope == "function" else labels.name_the_test(labels.SHARED_SET_UP)
        yield
        if earlier is not None:
            labels.name_the_test(earlier)


def _run_canaries(example: pytest.Item, with_unittest: bool) -> str:
    """Run tests that must fail, through the same machinery as the real ones.

    They run as the session ends and are not logged, so counts, the exit code and workers never see them. They take no
    fixtures, so they start no database. Returns `failed` if all did, `passed` if any did, or else `not_established`.
    """
    try:
        module = example.getparent(pytest.Module)
        makers = [_plain_canary, _unittest_canary] if with_unittest else [_plain_canary]
        with _unmeasured(), _stray_errors_set_aside(example.config.stash):
            outcomes = {_canary_outcome(make(module, f"test_{os.urandom(6).hex()}")) for make in makers}
    except Exception:  # noqa: BLE001 - any plugin may object to a test that it did not see collected
        return "not_established"
    return "passed" if "passed" in outcomes else "failed" if outcomes == {"failed"} else "not_established"


@contextlib.contextmanager
def _unmeasured() -> Iterator[None]:
    """The project's hooks may have lines that only a failure reaches. They must not count as covered."""
    tracer = sys.gettrace()
    # Where coverage uses sys.monitoring there is no tracer.
    coverage = None if tracer else getattr(sys.modules.get("coverage"), "Coverage", None)
    monitor = coverage and coverage.current()
    sys.settrace(None)
    if monitor:
        monitor.stop()
    try:
        yield
    finally:
        sys.settrace(tracer)
        if monitor:
            monitor.start()


@contextlib.contextmanager
def _stray_errors_set_aside(stash: Any) -> Iterator[None]:
    """Errors in threads and finalizers would go into a canary's report, and then no longer fail the run."""
    keys = (getattr(sys.modules.get(f"_pytest.{module}"), name, None) for module, name in _ERROR_QUEUES)
    queues = {key: stash[key] for key in keys if key is not None and key in stash}
    for key, queue in queues.items():
        stash[key] = type(queue)()
    try:
        yield
    finally:
        for key, queue in queues.items():
            stash[key] = queue


def _plain_canary(module: Any, name: str) -> Any:
    def test() -> None:
        raise AssertionError(name)

    test.__name__ = test.__qualname__ = name
    test.__module__ = module.obj.__name__
    return pytest.Function.from_parent(module, name=name, callobj=test)


def _unittest_canary(module: Any, name: str) -> Any:
    def test(self: unittest.TestCase) -> None:
        self.assertEqual(name, "")  # noqa: PT009

    case = type(name.title(), (unittest.TestCase,), {name: test, "__module__": module.obj.__name__})
    setattr(module.obj, case.__name__, case)
    made = module.ihook.pytest_pycollect_makeitem(collector=module, name=case.__name__, obj=case)
    collector = made[0] if isinstance(made, list) else made  # pytest-asyncio wraps every answer in a list
    return next(iter(collector.collect()))


def _canary_outcome(item: Any) -> str:
    del item.fixturenames[:]
    options = item.config.option
    style, options.tbstyle = getattr(options, "tbstyle", "auto"), "native"  # the others parse each file on the stack
    try:
        reports = runtestprotocol(item, log=False, nextitem=None)
    finally:
        options.tbstyle = style
    return next((report.outcome for report in reports if report.when == "call"), "not run")
