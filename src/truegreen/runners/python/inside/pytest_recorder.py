"""Record a pytest session. Under xdist, workers report what they collected and the controller the outcomes."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from typing import Any

import pytest

from . import channel, failures, modules, patches, pytest_canary, reads

# A plugin with one of these can change which tests run, or their outcome.
_DECISIVE_HOOKS = (
    *("pytest_pyfunc_call", "pytest_runtest_call", "pytest_runtest_makereport", "pytest_runtest_protocol"),
    *("pytest_runtest_logreport", "pytest_runtestloop", "pytest_collection_modifyitems"),
)
_DETAILS = "truegreen_details"  # an attribute of reports, which xdist carries to the controller


class Recorder:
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
            details = {**(failures.describe(raised.value) if raised else {}), **_told(report)}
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
        modules.report()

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
                place = failures.place(error, channel.in_checkout(item.path), in_set_up=call.when == "setup")
            setattr(report, _DETAILS, {**failures.describe(error), **place})
        # Also one that only a forger made pass: it may be that no other does.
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

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_sessionfinish(self, exitstatus: int) -> Generator[None, Any, None]:
        """After the other plugins have closed their books, so that none of them counts the canary."""
        yield
        if self.example and exitstatus != pytest.ExitCode.INTERRUPTED:
            channel.send("canary", outcome=pytest_canary.fly(self.example, self.saw_unittest))
        modules.report()
        channel.send("patches", patches=[*patches.find(), *self._hooks_in_the_checkout()])
        channel.send("support", files=sorted(self._configuration()), readers=reads.readers())
        if self.runs_tests:
            channel.end_session()
        if not self.is_worker and exitstatus not in (pytest.ExitCode.INTERNAL_ERROR, pytest.ExitCode.USAGE_ERROR):
            channel.send("finish")

    def _hooks_in_the_checkout(self) -> Iterator[tuple[str, str]]:
        for name in _DECISIVE_HOOKS:
            for hook in getattr(self.config.hook, name).get_hookimpls():
                if path := patches.defined_in(hook.function):
                    yield f"the hook {name}", path

    def _configuration(self) -> set[str]:
        """The settings file, and plugins that no installed package declares."""
        manager = self.config.pluginmanager
        installed = {_package_of(plugin) for plugin, _ in manager.list_plugin_distinfo() if _is_module(plugin)}
        plugins = [p for p in manager.get_plugins() if _is_module(p) and _package_of(p) not in installed]
        files = [self.config.inipath, *(getattr(plugin, "__file__", None) for plugin in plugins)]
        return {channel.text(path) for file in files if file and (path := channel.in_checkout(file))}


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


def _identity(item: pytest.Item, outcome: str) -> dict[str, object]:
    name = channel.text(item.nodeid)
    file, separator, rest = name.partition("::")
    file_name, line, _ = item.location
    return {
        "id": name,
        "outcome": outcome,
        "function": file + separator + rest.partition("[")[0],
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
