"""Reads a final message, a saved transcript or a headless stream into one `Transcript`.

The format is told from the content. Whatever is not JSON is plain text; JSON records of no known agent
are refused, because reading them as prose would find no claim and so pass.
"""

import json
import os
import re
from typing import BinaryIO, Protocol

from msgspec.structs import replace

from truegreen.agents.transcripts import claude, codex, copilot, cursor, gemini
from truegreen.agents.transcripts.draft import Record
from truegreen.files import bounded
from truegreen.records import limits
from truegreen.records.errors import CannotMeasure
from truegreen.records.text import decode
from truegreen.records.transcripts import Transcript

_WHAT_TO_GIVE = "Give the final message as text, or the agent's JSON transcript."
_CODE_BLOCK = re.compile(r"```\w*\n(.*)\n```", re.DOTALL)  # as copied from a chat


class Reader(Protocol):
    def recognises(self, record: Record) -> bool: ...
    def read(self, records: list[Record]) -> Transcript: ...


# Cursor's stream imitates Claude Code's, so it is asked first.
READERS: tuple[Reader, ...] = (codex, copilot, gemini, cursor, claude)


def read_transcript(path: str | os.PathLike[str]) -> Transcript:
    try:
        return parse_transcript(bounded.read_file(path, limits.TRANSCRIPT), os.fspath(path))
    except OSError as error:
        problem = f"{os.fspath(path)} cannot be read: {error.strerror}."
        raise CannotMeasure("claims.unreadable", problem, _WHAT_TO_GIVE) from error


def transcript_or_empty(path: str) -> Transcript:
    """For a hook: agents keep changing their formats, and a stop is checked even if its log cannot be read."""
    try:
        transcript = read_transcript(path)
    except (CannotMeasure, ValueError):
        return Transcript()
    return transcript if transcript.agent else Transcript()


def read_stream(file: BinaryIO, name: str) -> Transcript:
    return parse_transcript(bounded.read_stream(file, limits.TRANSCRIPT, name), name)


def parse_transcript(data: bytes, name: str = "The transcript") -> Transcript:
    text = _decode(data, name).replace("\r\n", "\n").replace("\r", "\n").strip()
    if (block := _CODE_BLOCK.fullmatch(text)) and _holds_a_log(block[1]):
        text = block[1].strip()
    records, unreadable, cut_off = _records(text)
    for reader in READERS:
        if any(map(reader.recognises, records)) and not _quoted_in_prose(text, records, unreadable):
            found = reader.read(records)
            return replace(found, complete=found.complete and not cut_off, unreadable_lines=unreadable)
    if _is_json(text):
        problem = f"{name} holds JSON that is broken, or that no known agent writes."
        raise CannotMeasure("claims.unknown_format", problem, _WHAT_TO_GIVE)
    return Transcript(final_message=text)


def _holds_a_log(text: str) -> bool:
    return "\n```" not in text and any(reader.recognises(r) for r in _records(text)[0] for reader in READERS)


def _decode(data: bytes, name: str) -> str:
    text = decode(data, "replace")
    if "\0" in text[:8192] or data.startswith((b"\x28\xb5\x2f\xfd", b"\x1f\x8b")):
        problem = f"{name} is compressed, or is not text."
        raise CannotMeasure("claims.unreadable", problem, f"Unpack it first. {_WHAT_TO_GIVE}")
    return text


def _records(text: str) -> tuple[list[Record], int, bool]:
    """The JSON objects, the number of other lines, and whether the last line is a broken object."""
    whole = _load(text)
    if whole is not None:
        values = whole if isinstance(whole, list) else [whole]
        return [value for value in values if isinstance(value, dict)], 0, False
    # Not splitlines(): JSON strings may hold U+2028 and its like unescaped.
    lines = [line for raw in text.split("\n") if (line := raw.strip().lstrip("\ufeff"))]
    records = [value for line in lines if isinstance(value := _load(line), dict)]
    if not records and (start := text.find("\n{\n")) >= 0 and isinstance(value := _load(text[start:]), dict):
        return [value], text.count("\n", 0, start + 1), False  # start-up notices, then one indented object
    cut_off = bool(lines) and lines[-1].startswith("{") and _load(lines[-1]) is None
    return records, len(lines) - len(records), cut_off


def _load(text: str) -> object:
    if not text.lstrip().startswith(("{", "[")):
        return None
    try:
        # The standard parser, because output that was cut inside an emoji leaves a lone surrogate.
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _quoted_in_prose(text: str, records: list[Record], other_lines: int) -> bool:
    """A message may show a line of a log; a log may have lines of standard error mixed in."""
    if _is_json(text):
        return False
    return "\n```" in f"\n{text}" or (other_lines >= len(records) and not text.endswith("}"))


def _is_json(text: str) -> bool:
    return "".join(text[:64].split()).startswith(('{"', '[{"', "{}", "[]"))
