"""The objects of a JSON or JSON Lines file. They wait in a temporary file, so that memory does not grow with them."""

import codecs
import io
import itertools
import json
import os
import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from truegreen.contract.keys import RepeatedKey, load_json
from truegreen.records import limits
from truegreen.records.errors import CannotMeasure
from truegreen.workspace import bounded
from truegreen.workspace.room import temporary_folder

Row = dict[str, Any]

_FORMS = "Give JSON Lines, a JSON list, or a JSON object by instance id."


class Rows:
    def __init__(self, path: Path) -> None:
        """Reads the file once, so it may be a pipe."""
        self.path = path
        self.ids: list[str] = []
        self._ends = [0]
        self._spool = tempfile.TemporaryFile(dir=temporary_folder(os.environ))  # noqa: SIM115
        weakref.finalize(self, self._spool.close)
        try:
            with bounded.opened(path, limits.PATCHES) as file:
                for place, row in _objects(_as_text(file, path), path):
                    self._add(place, row)
        except UnicodeError as error:
            raise _invalid(path, "it is not UTF-8.", "Save it as UTF-8.") from error
        except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
            raise _invalid(path, f"{error.strerror}.", f"Check the path. {_FORMS}") from error
        self._spool.flush()

    def __getitem__(self, number: int) -> Row:
        start, end = self._ends[number : number + 2]
        row: Row = json.loads(os.pread(self._spool.fileno(), end - start, start))
        return row

    def __iter__(self) -> Iterator[Row]:
        return (self[number] for number in range(len(self.ids)))

    def _add(self, place: str, row: object) -> None:
        if not isinstance(row, dict) or not (name := id_of(row)):
            raise _invalid(self.path, f"{place} is not an object with an `instance_id`.", _FORMS)
        self.ids.append(name)
        self._ends.append(self._ends[-1] + self._spool.write(json.dumps(row).encode()))


def id_of(row: Any) -> str:
    name = row.get("instance_id")
    return str(name).strip() if isinstance(name, str | int) else ""


def _as_text(file: io.BufferedReader, path: Path) -> IO[str]:
    start = file.peek(4)
    if start.startswith(b"PAR1"):
        raise _invalid(path, "it is Parquet.", "Write it as JSON Lines, as `Dataset.to_json` does.")
    is_wide = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return io.TextIOWrapper(file, encoding="utf-16" if is_wide else "utf-8-sig")


def _objects(text: IO[str], path: Path) -> Iterator[tuple[str, object]]:
    """Told apart by content: a file is JSON Lines if its first line is whole."""
    lines = ((number, line) for number, line in enumerate(text, 1) if line.strip())
    if (first := next(lines, None)) is None:
        return
    try:
        json.loads(first[1])
    except (ValueError, RecursionError):
        yield from _members(_parsed(first[1] + text.read(), first[0], path), "the file")
        return
    for number, line in itertools.chain([first], lines):
        yield from _members(_parsed(line.lstrip("\ufeff").rstrip(), number, path), f"line {number}")


def _members(value: object, place: str) -> Iterator[tuple[str, object]]:
    if isinstance(value, list):
        yield from ((f"item {number}", item) for number, item in enumerate(value, 1))
    elif isinstance(value, dict) and value and all(isinstance(item, dict) for item in value.values()):
        yield from ((f"`{name}`", {"instance_id": name, **item}) for name, item in value.items())
    else:
        yield place, value


def _parsed(text: str, first_line: int, path: Path) -> object:
    try:
        return load_json(text)
    except RepeatedKey as error:
        raise _invalid(path, f"in line {first_line + error.line - 1}, {error}.", "Remove one.") from error
    except json.JSONDecodeError as error:
        raise _invalid(path, f"line {first_line + error.lineno - 1} is not JSON: {error.msg}.", _FORMS) from error
    except (ValueError, RecursionError) as error:
        raise _invalid(path, f"line {first_line} is too deeply nested, or has too long a number.", _FORMS) from error


def _invalid(path: Path, problem: str, next_step: str) -> CannotMeasure:
    return CannotMeasure("call.file", f"{path}: {problem}", next_step)
