"""What the probe sends. The code under test can write to the channel too, so nothing in it is taken for granted."""

from collections import defaultdict
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from truegreen.records.progress import Progress
from truegreen.records.runs import Outcome
from truegreen.runners.output import Channel


class Event(Struct, frozen=True, tag_field="event", tag=str.lower):
    pass


class Start(Event, frozen=True):
    """A runner, or one of its processes, has begun, and owes a `Finish`."""


class Finish(Event, frozen=True):
    pass


class Declared(Event, frozen=True):
    """A test as Bun was given it. The titles of a table still have their placeholders."""

    file: str
    titles: tuple[str, ...]
    failing: bool = False
    table: bool = False


class Started(Event, frozen=True):
    file: str
    titles: tuple[str, ...]


class Test(Event, frozen=True):
    """Without titles, it is about the whole file."""

    file: str
    titles: tuple[str, ...]
    outcome: Outcome
    project: str = ""
    index: int = 0
    error: str = ""
    retries: int = 0
    written: int = 0  # snapshots that it wrote, for want of one to compare with
    assertions: int = 0


class Script(Event, frozen=True):
    """A file that node:test ran to its end, and that declared no test."""

    file: str


class Canary(Event, frozen=True):
    passed: bool


class Patch(Event, frozen=True):
    target: str
    file: str


class Loaded(Event, frozen=True):
    files: tuple[str, ...]


class Installed(Event, frozen=True):
    files: tuple[str, ...]


class Support(Event, frozen=True):
    files: tuple[str, ...]


class Read(Event, frozen=True):
    """A data file was opened. Without a reader, a framework opened it for the product."""

    file: str
    reader: str


_DECODER = msgspec.json.Decoder(
    Start | Finish | Declared | Started | Test | Script | Canary | Patch | Loaded | Installed | Support | Read
)
E = TypeVar("E", bound=Event)


class Events:
    """Follows the probe's file as it grows."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._channel = Channel()
        self._by_kind: dict[type, list[Any]] = defaultdict(list)
        self.garbled = False

    def of(self, kind: type[E]) -> list[E]:
        return self._by_kind[kind]

    def add(self, event: Event) -> None:
        self._by_kind[type(event)].append(event)

    def catch_up(self) -> None:
        for line in self._channel.new_lines([self._file]):
            try:
                self.add(_DECODER.decode(line))
            except (msgspec.MsgspecError, UnicodeDecodeError, RecursionError):
                self.garbled = True

    def progress(self) -> Progress:
        self.catch_up()
        failed = (test.titles[-1] for test in self.of(Test) if test.outcome == "failed" and test.titles)
        return Progress(len(self.of(Started)), 0, next(failed, ""))
