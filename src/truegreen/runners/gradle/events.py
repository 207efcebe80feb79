"""Turn what `inside/watch.gradle` noted into results, and read from Gradle's log why a build did not get that far.

Only a test that the listener saw has a result, so no report, cache entry or task that is up to date can stand for one.

A test JVM that exits with status 0 does not fail the build. Gradle closes whatever was still open as skipped, all at
the very moment at which it ends the task. That moment tells it from a test that skipped itself.
"""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from truegreen.records.runs import Outcome, TestResult
from truegreen.runners.jvm.modules import Module
from truegreen.runners.results import whole

_OUTCOMES: dict[str, Outcome] = {"SUCCESS": "passed", "FAILURE": "failed", "SKIPPED": "skipped"}
_OF_A_WHOLE_CLASS = ("initializationError", "executionError", "classMethod")
_COMPILE_ERROR = re.compile(
    r"(?m)^(?:e: (?:file://)?)?(/.{1,1000}?\.(?:java|kt|groovy)):(?:\d+: error:|\d+:\d+| \(\d+, \d+\):| \d+:) "
    r"(.*(?:\n +\S.*){0,4})"
)
_NO_DOWNLOAD = re.compile(
    r"(?m)^.{0,200}(Could not (GET|HEAD) '|No cached version of |Could not download ).*"
    r"|^Exception in thread \"main\" java.*(?=(\n\s+at .*){0,60}\n\s+at org\.gradle\.wrapper\.Download)"
)
MATTERS = re.compile(
    r"^(e: |/.*\.(java|groovy):|Execution failed for task)|Could not |No cached version|gradle\.wrapper"
)


class Event(Struct, frozen=True, rename="camel"):
    kind: Literal["project", "planned", "reached", "began", "started", "test", "suite", "ended"]
    task: str = ""
    folder: str = ""
    group: str = ""
    name: str = ""
    class_name: str = ""
    parent: str = ""
    worker: str = ""
    outcome: str = ""
    message: str = ""
    trace: str = ""
    is_assertion: bool = False
    ended_at: int = 0
    retries: bool = False  # a plugin may run the task's failed tests again
    class_path: tuple[str, ...] = ()


def read(lines: Iterable[bytes]) -> Iterator[Event]:
    decoder = msgspec.json.Decoder(Event)
    for line in lines:
        with contextlib.suppress(ValueError, RecursionError):
            yield decoder.decode(line)


@dataclass
class Task:
    """One execution of one Test task."""

    planned: Event
    events: list[Event] = field(default_factory=list)

    def of_kind(self, *kinds: str) -> list[Event]:
        return [event for event in self.events if event.kind in kinds]

    @property
    def class_path(self) -> list[Path]:
        return [Path(entry) for event in self.of_kind("began") for entry in event.class_path]

    @property
    def is_whole(self) -> bool:
        """Also if it never began, as when it has no sources."""
        ends = self.of_kind("ended")
        return not self.of_kind("started") or (bool(ends) and not ends[-1].message and not self._abandoned())

    def _abandoned(self) -> list[Event]:
        end = {event.ended_at for event in self.of_kind("ended")}
        closed = [event for event in self.of_kind("test", "suite") if event.ended_at in end]
        workers = {event.worker for event in closed if event.name == event.worker}
        return [event for event in closed if event.worker in workers and event.outcome == "SKIPPED"]

    def results(self, module: Module) -> Iterator[TestResult]:
        abandoned, running = self._abandoned(), dict[tuple[str, str], Event]()
        seen: dict[tuple[str, str], list[Event]] = {}
        for event in self.of_kind("started", "test"):
            key = event.class_name, event.name
            if event.kind == "started" or event in abandoned:
                running[key] = event
            else:
                running.pop(key, None)
                seen.setdefault(key, []).append(event)
        for *earlier, last in seen.values():
            # A retry has a JVM of its own. Two cases that merely share a name do not.
            retried = [
                e for e in earlier if self.planned.retries and e.outcome == "FAILURE" and e.worker != last.worker
            ]
            retried = retried if last.outcome == "SUCCESS" else []
            yield from (_result(event, module) for event in earlier if event not in retried)
            yield replace(_result(last, module), retries=len(retried))
        yield from (replace(_result(event, module), outcome="not_run") for event in running.values())
        yield from (_result(event, module) for event in self.of_kind("suite") if event.message and event.class_name)


def tasks_in(events: Iterable[Event]) -> list[Task]:
    """A script may start Gradle several times, and so the same task."""
    tasks, latest = [], {}
    for event in events:
        if event.kind == "planned":
            latest[event.task] = Task(event)
            tasks.append(latest[event.task])
        elif event.task in latest:
            latest[event.task].events.append(event)
    return tasks


def _result(event: Event, module: Module) -> TestResult:
    outcome = _OUTCOMES.get(event.outcome, "not_run")
    # Surefire leaves out the class of an assertion's error, and the parentheses of a method with no parameters.
    message = event.message.partition(": ")[2] or event.message if event.is_assertion else event.message
    failed_by: Literal["assertion", "error"] = "assertion" if event.is_assertion else "error"
    test = TestResult(
        "", outcome, "", message=message, output=event.trace, failed_by=failed_by if event.message else ""
    )
    name = "" if event.kind == "suite" or event.name == event.class_name else event.name
    if name in _OF_A_WHOLE_CLASS:  # unless it is a table whose rows could not be made
        name = event.parent if re.fullmatch(r"\w+\(.*\)", event.parent) else ""
    return module.named(test, event.class_name or event.name, re.sub(r"^([^(\[]*)\(\)", r"\1", name))


def compile_failure(log: str, checkout: Path, folder: str) -> TestResult | None:
    """It speaks for every test of the project that has no result of its own."""
    has_failed = re.search(r"(?m)^Execution failed for task '\S*[cC]ompile", log)
    if not has_failed or not (errors := list(_COMPILE_ERROR.finditer(log))):
        return None
    output = "\n".join(dict.fromkeys(error[0] for error in errors)).replace(f"{checkout}/", "")
    first, *quoted = errors[0][2].splitlines() or [""]
    message = " ".join(" ".join([first, *(line for line in quoted if re.match(r" +(symbol|location):", line))]).split())
    return whole(folder, message, output, raised_in=os.path.relpath(errors[0][1], checkout))


def failed_download(log: str) -> str:
    found = _NO_DOWNLOAD.search(log)
    return found[0].lstrip("> ") if found else ""
