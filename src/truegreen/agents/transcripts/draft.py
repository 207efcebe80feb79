"""What the readers share: tolerant access to JSON of any shape, and a transcript under construction."""

import math
import re
import shlex
from collections.abc import Iterable
from typing import Any, Literal

from truegreen.records.transcripts import (
    Agent,
    Command,
    Edit,
    Event,
    LoggedSetting,
    Origin,
    SettingName,
    Transcript,
    Usage,
)

Record = dict[str, Any]

MAX_OUTPUT = 8000
_PATH_KEYS = ("file_path", "path", "notebook_path", "target_file", "absolute_path")
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)
_SURROGATE = re.compile("[\ud800-\udfff]")


def at(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def text_at(value: object, *keys: str) -> str:
    found = at(value, *keys)
    if not isinstance(found, str):
        return ""
    return found if found.isascii() else _SURROGATE.sub("\ufffd", found)


def int_at(value: object, *keys: str) -> int | None:
    found = at(value, *keys)
    return found if type(found) is int and abs(found) < 2**53 else None


def amount_at(value: object, *keys: str) -> float | None:
    found = at(value, *keys)
    return found if isinstance(found, float) and math.isfinite(found) else int_at(value, *keys)


def record_at(value: object, *keys: str) -> Record:
    found = at(value, *keys)
    return found if isinstance(found, dict) else {}


def records_at(value: object, *keys: str) -> list[Record]:
    found = at(value, *keys)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def prose(content: object) -> str:
    """The text of a string, of one block, or of a list of either. Thoughts are not said to anyone."""
    parts = content if isinstance(content, list) else [content]
    texts = (text_at(part) or text_at(part, "text") for part in parts if not at(part, "thought"))
    return "\n".join(filter(None, texts))


def total(values: Iterable[object], *keys: str) -> int | None:
    """The sum of these keys over all the values; None if there is nothing to add up."""
    numbers = [number for value in values for key in keys if (number := int_at(value, key)) is not None]
    return sum(numbers) if numbers else None


def edited_paths(arguments: object) -> list[str]:
    """The files that an editing tool's arguments name, directly or in a patch."""
    if named := next(filter(None, (text_at(arguments, key) for key in _PATH_KEYS)), ""):
        return [named]
    return _PATCHED.findall(text_at(arguments) or text_at(arguments, "input") or text_at(arguments, "patch"))


def unwrapped(command: object) -> str:
    """The script inside `sh -lc SCRIPT`, given as a list or as one line. It is only ever read."""
    try:
        words = [text_at(w) for w in command] if isinstance(command, list) else shlex.split(text_at(command))
    except ValueError:
        return text_at(command)
    if len(words) == 3 and words[0].endswith("sh") and words[1] in ("-c", "-lc"):
        return words[2]
    return text_at(command) or shlex.join(words)


class Draft:
    """Collects a transcript in the log's order. Calls are joined to their results by id."""

    def __init__(self, agent: Agent, form: Literal["stream", "saved"]) -> None:
        self.agent = agent
        self.form = form
        self.message = ""
        self.usage = Usage()
        self.complete = False
        self.error = ""
        self._calls: dict[object, list[Event]] = {}
        self._settings: dict[LoggedSetting, None] = {}

    def go_on(self) -> None:
        """A prompt or a tool call: whatever was said before it is not the final message."""
        self.message, self.complete, self.error = "", False, ""

    def ran(self, call: str, command: str) -> None:
        self._calls[call or object()] = [Command(command)]

    def edited(self, call: str, paths: Iterable[str]) -> None:
        self._calls[call or object()] = [Edit(path) for path in paths if path]

    def did(self, call: str, events: list[Event]) -> None:
        self._calls[call or object()] = events

    def ended(self, call: str, exit_code: int | None, output: str, *, failed: bool = False) -> None:
        match self._calls.get(call):
            case [Command(text)]:
                self._calls[call] = [Command(text, exit_code, output[-MAX_OUTPUT:])]
            case [Edit(), *_] if failed:
                self._calls[call] = []

    def saw(self, name: SettingName, value: str, field: str, origin: Origin = "echo") -> None:
        if value:
            self._settings[LoggedSetting(name, value, field, origin)] = None

    def finish(self) -> Transcript:
        return Transcript(
            agent=self.agent,
            form=self.form,
            final_message=self.message.strip(),
            events=tuple(event for events in self._calls.values() for event in events),
            settings=tuple(self._settings),
            usage=self.usage,
            complete=self.complete,
            error=self.error,
        )
