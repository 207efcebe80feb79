"""Read what the probe sent, and turn it into an observation."""

import filecmp
import os
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from truegreen.records.progress import Progress
from truegreen.records.runs import Loop, Observation, Patch, TestResult
from truegreen.runners.output import Channel
from truegreen.runners.results import tidied, worst_canary, worst_of_each

Event = dict[str, Any]
_DETAILS = ("message", "output", "raised_in", "cause", "missing", "failed_by", "failed_on")
_MOST_PLACES = 100


class EventReader:
    """Follows the probe's files as they grow."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._channel = Channel()
        self._first_failure = ""
        self._events: dict[str, list[Event]] = defaultdict(list)

    def read(self) -> Mapping[str, list[Event]]:
        """All events so far, by kind."""
        for event in map(_decoded, self._channel.new_lines(sorted(self._folder.glob("[0-9]*")))):
            self._events[kind := str(event.get("event"))].append(event)
            if kind in ("phase", "result") and event.get("outcome") == "failed":
                self._first_failure = self._first_failure or str(event.get("id"))
        return self._events

    def progress(self) -> Progress:
        events = self.read()
        total = max((len(e["tests"]) for e in events["collected"] if isinstance(e.get("tests"), list)), default=0)
        return Progress(len(events["started"]), total, self._first_failure)


def _decoded(line: bytes) -> Event:
    try:
        return msgspec.json.decode(line, type=Event)
    except (msgspec.MsgspecError, UnicodeDecodeError, RecursionError):
        return {"event": "garbled"}


def observe(events: Mapping[str, list[Event]], checkout: Path, packages: Mapping[str, str]) -> Observation:
    """The code under test can write to the channel too, so a malformed report is an unfinished one."""
    if not events["start"]:
        return Observation()
    try:
        return _observe(events, checkout, packages)
    except (KeyError, TypeError, ValueError, AttributeError, msgspec.ValidationError):
        return Observation(report="unfinished")


def _observe(events: Mapping[str, list[Event]], checkout: Path, packages: Mapping[str, str]) -> Observation:
    tests = _results(events)
    loaded = [(name, path) for event in events["modules"] for name, path in event["loaded"].items()]
    outside = {
        name: file
        for event in events["modules"]
        for name, file in event["outside"].items()
        if not (file in event.get("written", ()) and _only_shares_a_name(name, file, checkout, packages))
    }
    originals = {name: _original(name, file, checkout, packages) for name, file in outside.items()}
    complete = len(events["finish"]) == len(events["start"]) and not events["garbled"]
    return Observation(
        report="complete" if complete else "unfinished",
        tests=tests,
        last_started="" if complete or not events["started"] else str(events["started"][-1]["id"]),
        canary=worst_canary(event["outcome"] for event in events["canary"]),
        patches=tuple(sorted({Patch(*map(str, patch)) for event in events["patches"] for patch in event["patches"]})),
        imports={name: str(file) for name, file in (*loaded, *outside.items()) if name in packages},
        foreign={n: str(file) for n, file in outside.items() if not originals[n]},
        loaded=tuple(sorted({str(path) for _, path in loaded} | set(filter(None, originals.values())))),
        opened=tuple(sorted({str(path) for event in events["support"] for path in event.get("readers", ())})),
        harmless=_harmless(events, tests),
        readers=_readers(events["support"]),
        support=tuple(sorted({str(file) for event in events["support"] for file in event["files"]})),
    )


def _harmless(events: Mapping[str, list[Event]], tests: tuple[TestResult, ...]) -> tuple[str, ...]:
    """An effect with no test's id counts for them all."""
    watched, blamed = ({event["id"] for event in events[kind]} for kind in ("watched", "effect"))
    harmless = set() if "" in blamed else watched - blamed
    return tuple(test.id for test in tests if test.green and test.id in harmless)


def _results(events: Mapping[str, list[Event]]) -> tuple[TestResult, ...]:
    listed = msgspec.convert([test for event in events["collected"] for test in event["tests"]], list[TestResult])
    phases = defaultdict(list)
    for event in events["phase"]:
        phases[event["id"]].append(event)
    known = {test.id: test for test in worst_of_each(listed)}
    known |= {name: TestResult(name, "not_run", name.partition("[")[0]) for name in phases if name not in known}
    settled = (_settled(test, phases[name]) if name in phases else test for name, test in known.items())
    watched = {event["id"]: msgspec.convert(event["loops"], tuple[Loop, ...]) for event in events["loops"]}
    settled = (replace(test, loops=watched[test.id]) if test.id in watched else test for test in settled)
    direct = msgspec.convert(events["result"], list[TestResult])
    return worst_of_each(map(tidied, [*settled, *direct]))


def _settled(test: TestResult, phases: list[Event]) -> TestResult:
    """Set-up, call, tear-down and subtests each have an outcome. Any failure among them is the test's."""
    retries = sum(phase["outcome"] == "retried" for phase in phases)
    own = [phase for phase in phases if phase["outcome"] != "retried" and not phase["part"]]
    passed = [phase for phase in own if phase["outcome"] == "passed"]  # an earlier call of pytest may have skipped it
    decisive = [phase for phase in phases if phase["outcome"] == "failed"] or passed or own
    skipped_parts = sum(phase["part"] and phase["outcome"] in ("skipped", "xfailed") for phase in phases)
    failed_parts = sum(phase["part"] and phase["outcome"] == "failed" for phase in phases)
    if not decisive:
        return replace(test, retries=retries)
    retries = retries or decisive[0].get("failed_attempts", 0)
    fields = {name: decisive[0][name] for name in _DETAILS if name in decisive[0]}
    fields["failed_at"] = [calls for phase in decisive for calls in phase.get("failed_at", ())][:_MOST_PLACES]
    fields.setdefault("message", fields.get("output", ""))
    fields.update(
        outcome=decisive[0]["outcome"], retries=retries, skipped_parts=skipped_parts, failed_parts=failed_parts
    )
    return msgspec.convert({**msgspec.structs.asdict(test), **fields}, TestResult)


def _only_shares_a_name(module: str, file: str, checkout: Path, packages: Mapping[str, str]) -> bool:
    """A test may write a plugin or a sample called `app.py`, although the project has a loose file of that name."""
    is_loose = packages.get(module.partition(".")[0], "").endswith(".py")
    return is_loose and not _original(module, file, checkout, packages)


def _original(module: str, file: str, checkout: Path, packages: Mapping[str, str]) -> str:
    """The checkout's file that a module is an exact copy of, as when the command itself installed it. Else ""."""
    top = next((name for name in packages if f"{module}.".startswith(f"{name}.")), "")
    if not (path := packages.get(top, "")):
        return ""
    if os.path.isdir(checkout / path):
        name, inner = Path(file).name, module.split(".")[top.count(".") + 1 :]
        path = "/".join([path, *(inner if name == "__init__.py" else inner[:-1]), name])
    if os.path.isfile(checkout / path):  # unlike a Path, this takes a name that is too long for no file
        return path if os.path.isfile(file) and filecmp.cmp(checkout / path, file, shallow=False) else ""
    return path if Path(file).is_relative_to(checkout.parents[1]) else ""  # generated while this run built its copy


def _readers(events: list[Event]) -> dict[str, tuple[str, ...]]:
    readers: dict[str, set[str]] = defaultdict(set)
    for event in events:
        for path, opened_by in event.get("readers", {}).items():
            readers[str(path)].update(map(str, opened_by))
    return {path: tuple(sorted(by)) for path, by in sorted(readers.items())}
