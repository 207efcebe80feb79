"""Keys in the files that people write. None that is unknown or repeated may be passed over in silence."""

import difflib
import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from truegreen.records.patterns import lazy_pattern

Key = tuple[str | int, ...]

_PART = r"""(?:[\w-]+|"[^"\n]*"|'[^'\n]*')"""
_DOTTED = rf"{_PART}(?:\s*\.\s*{_PART})*"
_TABLE = lazy_pattern(rf"\s*(\[\[?)\s*({_DOTTED})\s*\]\]?\s*(?:#.*)?$")
_ASSIGNMENT = lazy_pattern(rf"\s*({_DOTTED})\s*=")

_STRING_OR_BRACE = re.compile(r'("(?:[^"\\]|\\.)*+")(\s*+:)?|[{}]')


def line_of(text: str, key: Key) -> int:
    """The line of a key in TOML text, which parsers do not give; else that of the nearest thing around it, or 0."""
    lines: dict[Key, int] = {}
    for found, number in _keys(text):
        for length in range(1, len(found) + 1):
            lines.setdefault(found[:length], number)
    return next((lines[key[:length]] for length in range(len(key), 0, -1) if key[:length] in lines), 0)


def _keys(text: str) -> Iterator[tuple[Key, int]]:
    table: Key = ()
    repeats: dict[Key, int] = {}
    in_long_string = False
    for number, line in enumerate(text.split("\n"), 1):
        if not in_long_string and (header := _TABLE.match(line)):
            table = _parts(header[2])
            if header[1] == "[[":
                repeats[table] = repeats.get(table, -1) + 1
                table = (*table, repeats[table])
            yield table, number
        elif not in_long_string and (assignment := _ASSIGNMENT.match(line)):
            yield (*table, *_parts(assignment[1])), number
        in_long_string ^= (line.count('"""') + line.count("'''")) % 2 == 1


def _parts(dotted: str) -> Key:
    return tuple(part.strip("\"'") for part in re.findall(_PART, dotted))


class RepeatedKey(ValueError):
    def __init__(self, key: str, line: int) -> None:
        super().__init__(f"the key `{key[:80]}` is given twice, with different values")
        self.line = line


def nearest(name: str, known: Iterable[str], *, at_least: float = 0) -> str:
    """The known key that is most like `name`, in any case. Empty if none is `at_least` alike, from 0 to 1."""
    by_lower_case = {key.lower(): key for key in known}
    found = difflib.get_close_matches(name[:100].lower(), by_lower_case, n=1, cutoff=at_least)
    return by_lower_case[found[0]] if found else ""


def load_json(text: str, parse_constant: Callable[[str], Any] | None = None) -> Any:
    """As `json.loads`, which would keep the last value of a repeated key and drop the others. Raises RepeatedKey."""
    closed = 0

    def as_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        nonlocal closed
        found: dict[str, Any] = {}
        for index, (key, value) in enumerate(pairs):
            if key in found and not is_the_same(found[key], value):
                raise RepeatedKey(key, _line_of_member(text, closed, index))
            found[key] = value
        closed += 1
        return found

    return json.loads(text, object_pairs_hook=as_object, parse_constant=parse_constant)


def is_the_same(one: object, other: object) -> bool:
    """To Python, but to no schema, `1` equals `true`."""
    return repr(one) == repr(other)


def _line_of_member(text: str, wanted_object: int, index: int) -> int:
    """Objects are counted in the order in which they end, as the parser meets them."""
    open_objects: list[list[int]] = []
    closed = 0
    for token in _STRING_OR_BRACE.finditer(text):
        if token[0] == "{":
            open_objects.append([])
        elif token[2]:
            open_objects[-1].append(token.start())
        elif token[0] == "}":
            starts = open_objects.pop()
            if closed == wanted_object:
                return text.count("\n", 0, starts[index]) + 1
            closed += 1
    return 0
