"""Read a deliverable as text, and parse it as data. No value is dropped on the way, so none escapes its checks."""

import csv
import io
import json
import math
import re
import tomllib
from collections import Counter
from collections.abc import Callable
from typing import Any

from truegreen.contract.keys import RepeatedKey, is_the_same, load_json
from truegreen.records.deliverables import Flaw
from truegreen.records.errors import CannotMeasure
from truegreen.records.text import decode

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_YAML = "tag:yaml.org,2002:"
_MOST_VALUES = 2_000_000  # a few YAML aliases can stand for billions
_DIALECTS = {
    "json": r"(?m)^[ \t]*(//|/\*)|\s//\s|^\{.*\}\n\{",
    "yaml": r"\{\{|\{%|(?m:^!|^ *\? )",
    "toml": r"\{\{|\{%",
    "csv": r"",
}


class Records(list[Any]):
    """The lines of JSON Lines, or the documents of YAML: a list that the file does not spell out as one."""


class Table(list[dict[str, str]]):
    """The rows of a CSV file. It has headings even where it has no row."""

    headings: tuple[str, ...] = ()
    delimiter = ","


class _Unparsable(Exception):
    def __init__(self, problem: str, line: int = 0) -> None:
        self.problem, self.line = problem, line


def text_of(data: bytes) -> str | None:
    """With plain line ends. None for anything but UTF-8, UTF-16 and UTF-32."""
    try:
        text = decode(data)
    except UnicodeDecodeError:
        return None
    return None if "\0" in text or data.startswith(_LFS_POINTER) else text


def parse(format_name: str, text: str, *, guessed: bool, for_a_schema: bool = False) -> tuple[Any, Flaw | None]:
    """Plain JSON values, or why not.

    JSON and CSV allow a key or a heading twice, but a schema could be shown only one of its values. So that is a flaw
    `for_a_schema`. Otherwise both values are kept, the later under a key such as `note (2)`.
    """
    try:
        return _as_json(_PARSERS[format_name](text, for_a_schema), [_MOST_VALUES]), None
    except _Unparsable as error:
        may_be_a_dialect = guessed and re.search(_DIALECTS.get(format_name, "(?!)"), text)
        return None, Flaw(error.problem[:300], error.line, certain=not may_be_a_dialect)
    except (RecursionError, OverflowError, ValueError) as error:  # the last two for a number of thousands of digits
        raise _too_complex() from error


def _json(text: str, for_a_schema: bool, first_line: int = 1) -> Any:
    def refuse(constant: str) -> None:
        raise _Unparsable(f"{constant} is not JSON")

    try:
        if for_a_schema:
            return load_json(text, parse_constant=refuse)
        return json.loads(text, parse_constant=refuse, object_pairs_hook=_with_every_value)
    except RepeatedKey as error:
        raise _Unparsable(str(error), first_line + error.line - 1) from error
    except json.JSONDecodeError as error:
        raise _Unparsable(error.msg, first_line + error.lineno - 1) from error


def _json_lines(text: str, for_a_schema: bool) -> Records:
    return Records(_json(line, for_a_schema, number) for number, line in enumerate(text.split("\n"), 1) if line.strip())


def _with_every_value(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) == len(pairs):
        return found
    found, counts = {}, Counter[str]()
    for key, value in pairs:
        counts[key] += 1
        found[key if counts[key] == 1 else f"{key} ({counts[key]})"] = value
    return found


def _toml(text: str, for_a_schema: bool) -> Any:
    try:
        return tomllib.loads(text)
    except ValueError as error:
        line = re.search(r"at line (\d+)", str(error))
        raise _Unparsable(str(error), int(line[1]) if line else 0) from error


def _yaml(text: str, for_a_schema: bool) -> Any:
    import yaml

    class Loader(yaml.SafeLoader):
        """Tags such as CloudFormation's `!Ref` are valid YAML, and are read as what they mark."""

        def compose_mapping_node(self, anchor: Any) -> Any:
            """A key is the text that was written: PyYAML would read `on` and `no` as truth values, and merge keys."""
            mapping = super().compose_mapping_node(anchor)
            seen: dict[str, Any] = {}
            for index, (key, value) in enumerate(mapping.value):
                if isinstance(key, yaml.ScalarNode) and key.tag != f"{_YAML}merge":
                    first = seen.setdefault(key.value, value)
                    if first is not value and not (first.id == "scalar" == value.id and is_the_same(first, value)):
                        line = key.start_mark.line + 1
                        raise _Unparsable(str(RepeatedKey(key.value, line)), line)
                    mapping.value[index] = yaml.ScalarNode(f"{_YAML}str", key.value), value
            return mapping

    def untagged(loader: Loader, tag: str, node: Any) -> Any:
        return getattr(loader, f"construct_{node.id}")(node)

    Loader.add_multi_constructor("", untagged)
    for as_text in ("timestamp", "value"):
        Loader.add_constructor(f"{_YAML}{as_text}", lambda loader, node: node.value)
    try:
        documents = list(yaml.load_all(text, Loader))
    except (LookupError, TypeError) as error:  # PyYAML's own constructors, as for `!!bool maybe`
        raise _Unparsable("a value is not of the type that its tag names") from error
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        raise _Unparsable(getattr(error, "problem", None) or str(error), mark.line + 1 if mark else 0) from error
    documents = [each for each in documents if each is not None] or documents[:1]  # a last `---` starts an empty one
    data = documents[0] if len(documents) == 1 else Records(documents)
    if not isinstance(data, dict | list):
        raise _Unparsable("it holds plain text, not a mapping or a list")
    return data


def _csv(text: str, for_a_schema: bool) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    if named := re.match(r"sep=([,;\t|])(?=\n)", text):  # a line that only tells Excel the delimiter
        text = text[named.end() :]
    heading_line = next((line for line in re.sub(r'"[^"]*"', "x", text).split("\n") if line.strip()), "")
    delimiter = named[1] if named else max(",;\t|", key=heading_line.count)
    # Spaces around the headings show a file that is spaced for the eye. In any other, a cell's spaces are its own.
    is_spaced = any(heading.strip() not in ("", heading) for heading in heading_line.split(delimiter))
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=is_spaced, strict=True)
    rows: list[list[str]] = []
    first_line = 0
    try:
        for row in reader:
            if "".join(row).strip() or (row == [""] and rows and len(rows[0]) == 1):  # `""` is an empty value
                if rows and len(row) != len(rows[0]):
                    raise _Unparsable(f"{len(row)} fields where the first row has {len(rows[0])}", reader.line_num)
                first_line = first_line or reader.line_num
                rows.append([cell.strip() for cell in row] if is_spaced or not rows else row)
    except csv.Error as error:
        raise _Unparsable(str(error), reader.line_num) from error
    used = [index for index, column in enumerate(zip(*rows, strict=True)) if "".join(column).strip()]
    for heading, times in Counter(rows[0][index] for index in used).items():
        if times > 1 and for_a_schema:
            problem = f"{times} columns are headed {heading!r}" if heading else f"{times} columns have no heading"
            raise _Unparsable(problem, first_line)
    table = Table(_with_every_value([(rows[0][index], row[index]) for index in used]) for row in rows[1:])
    table.headings, table.delimiter = tuple(rows[0][index] for index in used), delimiter
    return table


def _as_json(value: Any, allowance: list[int]) -> Any:
    allowance[0] -= 1
    if allowance[0] < 0:
        raise _too_complex()
    if isinstance(value, dict):
        return {str(key): _as_json(item, allowance) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [_as_json(item, allowance) for item in value]
        return value if isinstance(value, Table) else Records(items) if isinstance(value, Records) else items
    if isinstance(value, float) and math.isnan(value):  # as a number, it would be within every bound
        return "NaN"
    if hasattr(value, "isoformat"):
        return value.isoformat()
    return value if value is None or isinstance(value, str | int | float) else str(value)


def _too_complex() -> CannotMeasure:
    problem = f"The data is nested too deeply, or holds over {_MOST_VALUES:,} values or an enormous number."
    return CannotMeasure("deliverable.too_large", problem, 'Check it with a test, and set format = "text".')


_PARSERS: dict[str, Callable[[str, bool], Any]] = {
    "json": _json,
    "jsonl": _json_lines,
    "toml": _toml,
    "yaml": _yaml,
    "csv": _csv,
}
