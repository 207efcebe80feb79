"""Bytes to a `Contract`. The records' own types say which keys exist, so a new key needs no code here."""

import difflib
import math
import re
import tomllib
from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from truegreen.contract.commands import as_words
from truegreen.contract.deliverables import mistakes_in_deliverables
from truegreen.contract.globs import compiled, tidy_glob
from truegreen.contract.keys import Key, line_of
from truegreen.contract.rules import ADJUSTABLE, mistake_in_name, whole_names
from truegreen.contract.steps import mistakes_in_steps
from truegreen.records import limits
from truegreen.records.contract import Contract
from truegreen.records.errors import CannotMeasure
from truegreen.records.text import decode

# In TOML, "tests\test_a.py" holds a tab and "src\**" is an error. Nobody who types a path means either.
_QUOTED_OR_KEY = re.compile(
    r'"""[\s\S]*?"""|\'\'\'[\s\S]*?\'\'\'|\'[^\'\n]*\'|#.*|"((?:[^"\\\n]|\\.)*+)"|".*|\b(\w++)\s*='
)
_WINDOWS_PATH = re.compile(r"(?:[\w.*?!@+ \[\]:{}-]*\\(?![\\\"]|u[0-9a-fA-F]{4}))+[\w.*?@+ \[\]:{}-]+")


_PLAIN_WORDS = {
    "Expected": "expected",
    "`str`": "text",
    "`int`": "a whole number",
    "`float`": "a number",
    "`bool`": "true or false",
    "`array`": "a list",
    "`object`": "a table",
}

Table = TypeVar("Table")


class Mistake(Exception):
    """Something wrong at one key of a contract."""

    def __init__(self, key: Key, problem: str, next_step: str) -> None:
        self.key, self.problem, self.next_step = key, problem, next_step


def parse_contract(data: bytes, source: str) -> Contract:
    text = _decode(data, source)
    try:
        table = _load(text, source)
        if isinstance(table.get("rules"), dict):
            table["rules"] = _levels(table["rules"])
        contract = _checked(_tidy(table, inspect.type_info(Contract), ()), Contract, ())
        if found := next(mistakes_in_steps(contract), None) or next(mistakes_in_deliverables(contract), None):
            raise Mistake(*found)
        return contract
    except Mistake as mistake:
        raise explain(mistake, text, source) from mistake


def _levels(table: dict[str, Any]) -> dict[str, Any]:
    levels: dict[str, Any] = {}
    for name, level in whole_names(table):
        if name not in ADJUSTABLE:
            raise Mistake(*mistake_in_name(name))
        if name in levels:
            raise Mistake(("rules", name), f"`{name}` is given twice.", "Remove one.")
        if not isinstance(level, str):
            raise Mistake(("rules", name), f"`{name}` needs a severity.", "It can be advisory, review, blocking.")
        levels[name] = level
    return levels


def parse_table(data: bytes, source: str, wanted: type[Table]) -> Table:
    """Another TOML file that people write, read with a contract's tolerance and its messages."""
    text = _decode(data, source)
    try:
        return _checked(_tidy(_load(text, source), inspect.type_info(wanted), ()), wanted, ())
    except Mistake as mistake:
        raise explain(mistake, text, source) from mistake


def read_toml(data: bytes, source: str) -> tuple[str, dict[str, Any]]:
    """For another file that people write as they would a contract: its text, and what that says."""
    return (text := _decode(data, source)), _load(text, source)


def table_as(table: dict[str, Any], wanted: type[Table], key: Key) -> Table:
    """Raises Mistake."""
    return _checked(_tidy(table, inspect.type_info(wanted), key), wanted, key)


def explain(mistake: Mistake, text: str, source: str) -> CannotMeasure:
    line = line_of(text, mistake.key)
    if mistake.key[:1] == ("rules",):  # a rule's id may be written without quotes, as a dotted key
        line = max(line, line_of(text, tuple(dotted(mistake.key).split("."))))
    where = f"{source}, line {line}" if line else source
    problem = f"{where}: {mistake.problem}"
    return CannotMeasure("contract.invalid", problem, mistake.next_step, path=source, line=line)


def dotted(key: Key) -> str:
    return ".".join(part for part in key if isinstance(part, str))


def _decode(data: bytes, source: str) -> str:
    limits.CONTRACT.check(len(data), source)
    try:
        return decode(data).replace("\xa0", " ")  # as pasted from a web page
    except UnicodeDecodeError as error:
        line = data[: error.start].count(b"\n") + 1
        problem = f"{source}, line {line}: the file is not UTF-8."
        raise CannotMeasure("contract.invalid", problem, "Save it as UTF-8.", path=source, line=line) from error


def _load(text: str, source: str) -> dict[str, Any]:
    try:
        return tomllib.loads(_with_literal_paths(text))
    except (ValueError, RecursionError) as error:
        found = re.search(r"at line (\d+)", str(error))
        line = int(found[1]) if found else text.rstrip().count("\n") + 1
        shown = text.split("\n")[line - 1].strip()[:200]
        problem = f"{source}, line {line}: `{shown}` is not valid TOML: {error}."
        next_step = 'Put text in straight quotes and lists in brackets, as in lock = ["tests/**"].'
        raise CannotMeasure("contract.invalid", problem, next_step, path=source, line=line) from error


def _with_literal_paths(text: str) -> str:
    path_keys = {name for name, kind in _all_keys(inspect.type_info(Contract)) if kind in ("glob", "test", "folder")}

    key = ""

    def literal(found: re.Match[str]) -> str:
        nonlocal key
        key = found[2] or key
        return f"'{found[1]}'" if key in path_keys and _WINDOWS_PATH.fullmatch(found[1] or "") else found[0]

    return _QUOTED_OR_KEY.sub(literal, text) if "\\" in text else text


def _tidy(value: Any, wanted: inspect.Type, key: Key, kind: str = "") -> Any:
    """Check the keys, and bring the forms that people write to the one that the records hold."""
    match wanted:
        case inspect.Metadata():
            return _tidy(value, wanted.type, key, (wanted.extra or {}).get("kind", kind))
        case inspect.StructType() if isinstance(value, dict):
            table = {name: _tidy(item, _field(wanted, key, name), (*key, name)) for name, item in value.items()}
            _checked(table, wanted.cls, key)
            return table
        case inspect.DictType() if isinstance(value, dict):
            return {name: _tidy(item, wanted.value_type, (*key, name), kind) for name, item in value.items()}
        case inspect.UnionType() if kind != "command":
            return _tidy(value, wanted.types[0], key, kind)
        case inspect.VarTupleType() if isinstance(value, str | list | dict):
            items = value if isinstance(value, list) else [value]
            return [_tidy(item, wanted.item_type, (*key, index), kind) for index, item in enumerate(items)]
        case inspect.LiteralType() if isinstance(value, str) and _tidy_text(value, kind, key) not in wanted.values:
            raise Mistake(
                key, f"`{dotted(key)}` cannot be {value!r}.", f"It can be {', '.join(map(str, wanted.values))}."
            )
    _refuse_the_unusable(value, key)
    return _tidy_text(value, kind, key) if isinstance(value, str) else value


def _refuse_the_unusable(value: Any, key: Key) -> None:
    """TOML can say these, but no program can be given a NUL, and no record can hold infinity."""
    if value == math.inf:
        raise Mistake(key, f"`{dotted(key)}` is infinite.", "Give a number, such as 86400.")
    if any(isinstance(text, str) and "\0" in text for text in (value if isinstance(value, list) else [value])):
        raise Mistake(key, f"`{dotted(key)}` holds a NUL character.", "Remove it.")


def _tidy_text(value: str, kind: str, key: Key) -> str:
    if kind and not value.strip():
        raise Mistake(key, f"`{dotted(key)}` is empty.", "Give it a value, or remove it.")
    try:
        if kind == "command":
            as_words(value)
        elif kind == "glob":
            compiled((value := tidy_glob(value),))
    except ValueError as error:
        raise Mistake(key, f"`{dotted(key)}` = {value!r}: {error}.", f"Correct the {kind}.") from error
    if kind == "place" and not (value == "~" or value.startswith(("~/", "/"))):
        raise Mistake(key, f"`{dotted(key)}` = {value!r} is not a whole path.", "Start it with `~/` or `/`.")
    if kind in ("test", "folder"):
        path, separator, rest = value.strip().partition("::")
        return path.replace("\\", "/").removeprefix("./") + separator + rest
    return value.strip().lower() if kind == "name" else value


def _checked(table: Any, wanted: type[Table], key: Key) -> Table:
    try:
        return msgspec.convert(table, wanted)
    except msgspec.ValidationError as error:
        complaint, _, where = str(error).partition(" - at `$")
        key = (*key, *re.findall(r"\.(\w+)", where))
        for theirs, ours in _PLAIN_WORDS.items():
            complaint = complaint.replace(theirs, ours)
        raise Mistake(
            key, f"`{dotted(key)}`: {complaint}.", "Correct the value; see docs/reference/contract.md."
        ) from error


def _field(table: inspect.StructType, key: Key, name: str) -> inspect.Type:
    fields = {field.encode_name: field.type for field in table.fields}
    if name in fields:
        return fields[name]
    problem = f"there is no key `{dotted((*key, name))}`."
    raise Mistake((*key, name), problem, _suggestion(name, list(fields)))


def _suggestion(name: str, here: list[str]) -> str:
    top = inspect.type_info(Contract)
    assert isinstance(top, inspect.StructType)
    if name == "command" and "run" in here:
        return "A step's command is called `run`."
    for field in top.fields:
        if name in dict(_all_keys(field.type)):
            return f"`{name}` belongs under [{field.encode_name}]."
        if name == field.encode_name:
            return f"`{name}` belongs at the top of the file, above any [table]."
    nearest = difflib.get_close_matches(name.lower().replace("-", "_"), here, n=1, cutoff=0)[0]
    return f"The nearest valid key is `{nearest}`. The keys here are: {', '.join(here)}."


def _all_keys(wanted: inspect.Type) -> Iterator[tuple[str, str]]:
    """Every key under a type, with its kind."""
    match wanted:
        case inspect.StructType():
            for field in wanted.fields:
                extra = field.type.extra if isinstance(field.type, inspect.Metadata) else None
                yield field.encode_name, (extra or {}).get("kind", "")
                yield from _all_keys(field.type)
        case inspect.Metadata():
            yield from _all_keys(wanted.type)
        case inspect.DictType():
            yield from _all_keys(wanted.value_type)
        case inspect.VarTupleType():
            yield from _all_keys(wanted.item_type)
        case inspect.UnionType():
            yield from _all_keys(wanted.types[0])
