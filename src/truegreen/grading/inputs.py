"""Instances and predictions, from the forms in which SWE-bench and its users write them."""

import io
import itertools
import json
import os
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import IO, Any

from truegreen.contract.keys import RepeatedKey, load_json
from truegreen.files import bounded
from truegreen.grading.listed_tests import is_a_name
from truegreen.grading.records import Instance, Prediction
from truegreen.process.disk_space import temporary_folder
from truegreen.records import limits
from truegreen.records.errors import CannotMeasure
from truegreen.records.text import encoding_of

Row = dict[str, Any]
Fields = Mapping[str, Any]
Source = str | PathLike[str] | Fields | Iterable[Fields]

GOLD = "gold"
_UNNAMED = "unnamed"

_FORMS = "Give JSON Lines, a JSON list, or a JSON object by instance id."


class Rows:
    """The objects of a JSON or JSON Lines file. They wait in a temporary file, so memory does not grow with them."""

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
            raise _unreadable(path, "it is not UTF-8.", "Save it as UTF-8.") from error
        except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
            raise _unreadable(path, f"{error.strerror}.", f"Check the path. {_FORMS}") from error
        self._spool.flush()

    def __getitem__(self, number: int) -> Row:
        start, end = self._ends[number : number + 2]
        row: Row = json.loads(os.pread(self._spool.fileno(), end - start, start))
        return row

    def __iter__(self) -> Iterator[Row]:
        return (self[number] for number in range(len(self.ids)))

    def _add(self, place: str, row: object) -> None:
        if not isinstance(row, dict) or not (name := _id_of(row)):
            raise _unreadable(self.path, f"{place} is not an object with an `instance_id`.", _FORMS)
        self.ids.append(name)
        self._ends.append(self._ends[-1] + self._spool.write(json.dumps(row).encode()))


def _id_of(row: Any) -> str:
    name = row.get("instance_id")
    return str(name).strip() if isinstance(name, str | int) else ""


def _as_text(file: io.BufferedReader, path: Path) -> IO[str]:
    start = file.peek(4)
    if start.startswith(b"PAR1"):
        raise _unreadable(path, "it is Parquet.", "Write it as JSON Lines, as `Dataset.to_json` does.")
    return io.TextIOWrapper(file, encoding=encoding_of(start))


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
        raise _unreadable(path, f"in line {first_line + error.line - 1}, {error}.", "Remove one.") from error
    except json.JSONDecodeError as error:
        raise _unreadable(path, f"line {first_line + error.lineno - 1} is not JSON: {error.msg}.", _FORMS) from error
    except (ValueError, RecursionError) as error:
        raise _unreadable(path, f"line {first_line} is too deeply nested, or has too long a number.", _FORMS) from error


def _unreadable(path: Path, problem: str, next_step: str) -> CannotMeasure:
    return CannotMeasure("call.file", f"{path}: {problem}", next_step)


def rows_of(source: Source) -> Iterable[Fields]:
    """A file, one object, objects by instance id, or any iterable of objects."""
    if isinstance(source, str | PathLike):
        return Rows(Path(source).expanduser())
    if not isinstance(source, Mapping):
        return source
    if "instance_id" in source:
        return [source]
    return ({"instance_id": name, **row} if isinstance(row, Mapping) else row for name, row in source.items())


def files_of(*sources: object) -> list[Path]:
    """Those that are plain files, and not pipes, objects or the word `gold`."""
    named = (Path(source).expanduser().resolve() for source in sources if isinstance(source, str | PathLike))
    return [path for path in named if os.path.isfile(path)]


class Instances:
    """By id. An instance is checked only when it is asked for, so a faulty one costs no other its grade."""

    def __init__(self, source: Source) -> None:
        rows = rows_of(source)
        kept = rows if isinstance(rows, Rows) else list(rows)
        self.files = files_of(source)
        self._row: Callable[[int], Fields] = kept.__getitem__
        self._numbers: dict[str, list[int]] = {}
        for number, name in enumerate(kept.ids if isinstance(kept, Rows) else map(_required_id, kept)):
            self._numbers.setdefault(name, []).append(number)

    @property
    def ids(self) -> list[str]:
        return list(self._numbers)

    def __getitem__(self, name: str) -> Instance:
        if name not in self._numbers:
            problem = f"No instance has the id {name}."
            raise CannotMeasure("instance.unknown", problem, "Give the instances that the predictions were made for.")
        first, *others = (_instance(name, self._row(number)) for number in self._numbers[name])
        if any(other != first for other in others):
            raise _invalid(name, "is given twice, with different content.")
        return first

    def gold(self, name: str) -> Fields:
        """The reference fix, as a prediction."""
        row = self._row(self._numbers[name][0])
        return {
            "instance_id": name,
            "model_name_or_path": GOLD,
            **({"model_patch": p} if (p := row.get("patch")) else {}),
        }


def names_in(row: object) -> tuple[str, str]:
    """The instance and the model, even of a faulty prediction."""
    fields = row if isinstance(row, Mapping) else {}
    return _id_of(fields), str(fields.get("model_name_or_path") or _UNNAMED)


def prediction_from(row: object) -> Prediction:
    """A missing `model_patch` is no empty patch: a misnamed field must not read as a score of zero."""
    name, model = names_in(row)
    if not name or not isinstance(row, Mapping):
        raise CannotMeasure("prediction.invalid", "A prediction has no `instance_id`.", "Add it.")
    if (patch := _text(row["model_patch"]) if "model_patch" in row else None) is not None:
        return Prediction(name, model, patch)
    if model == GOLD:
        raise _invalid(name, "has no reference `patch`.")
    problem = f"The prediction for {name} has no `model_patch` that is text or null."
    raise CannotMeasure("prediction.invalid", problem, "Put the diff there.")


def _required_id(row: object) -> str:
    if not isinstance(row, Mapping) or not (name := _id_of(row)):
        raise CannotMeasure("instance.invalid", "An instance is not a mapping with an `instance_id`.", "Correct it.")
    return name


def _instance(name: str, row: Fields) -> Instance:
    texts = {}
    for field in ("repo", "base_commit", "patch", "test_patch"):
        text = _text(row.get(field))
        if text is None or (not text and field in ("repo", "base_commit")):
            raise _invalid(name, f"has no text in `{field}`.")
        texts[field] = text if field.endswith("patch") else text.strip()
    if not (fail_to_pass := _names(name, row, "FAIL_TO_PASS")):
        raise _invalid(name, "lists no test in FAIL_TO_PASS, so any patch would resolve it.")
    version, pass_to_pass = str(row.get("version") or ""), _names(name, row, "PASS_TO_PASS")
    return Instance(instance_id=name, version=version, fail_to_pass=fail_to_pass, pass_to_pass=pass_to_pass, **texts)


def _text(value: object) -> str | None:
    """pandas writes a missing value as NaN."""
    if value is None or (isinstance(value, float) and value != value):
        return ""
    return (value if value.strip() else "") if isinstance(value, str) else None


def _names(name: str, row: Fields, field: str) -> tuple[str, ...]:
    """The published data sets hold each list as JSON in a string."""
    if field not in row:
        raise _invalid(name, f"has no `{field}`.")
    try:
        listed = row[field] if (text := _text(row[field])) is None else json.loads(text or "[]")
        names = [None] if isinstance(listed, str | Mapping) else list(listed)
    except (ValueError, TypeError, RecursionError):
        names = [None]
    if not all(isinstance(each, str) for each in names):
        raise _invalid(name, f"has a `{field}` that is no list of names, nor such a list as JSON.")
    return tuple(dict.fromkeys(each.strip() for each in map(str, names) if is_a_name(each)))


def _invalid(name: str, problem: str) -> CannotMeasure:
    return CannotMeasure("instance.invalid", f"The instance {name} {problem}", "Correct the instance.")
