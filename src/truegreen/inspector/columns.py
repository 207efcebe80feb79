"""Turn a CSV file's rows into what its schema speaks of.

A schema passes over a member that it does not name, and `minimum` passes over text. CSV has only text, under headings
that people type as they like. So each heading is matched with the schema's name for it, and each cell is given the type
that the schema expects in its column, wherever in the schema that is said. With `units` described as a number:

    Zip;UNITS         [{"Zip": "1017", "units": -5}]
    1017;-5
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from truegreen.contract.prose import folded
from truegreen.inspector.formats import Table
from truegreen.records.deliverables import Flaw
from truegreen.rules.wording import some

if TYPE_CHECKING:
    from referencing._core import Resolver

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_WHOLE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}\.000")
_NO_PART_OF_A_NAME = re.compile(r"""[\s\x00-\x1f\u200c-\u200f\u202a-\u202e_'"`-]+|^#""")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_OF_THE_SAME_VALUE = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else")
_OF_ITEMS = ("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains")
_OF_LISTS = (*_OF_ITEMS, "minItems", "maxItems", "uniqueItems")
_OF_OTHER_MEMBERS = ("additionalProperties", "unevaluatedProperties")
_DEPENDENCIES = ("dependencies", "dependentSchemas", "dependentRequired")


class Part(NamedTuple):
    """A part of a schema, with what resolves the references in it."""

    keywords: dict[str, Any]
    resolver: "Resolver[Any]"


def about_one_value(*starts: Part) -> list[Part]:
    """These parts, and all that they refer to or are made of, which describe the same value."""
    found: dict[int, Part] = {}
    pending = list(starts)
    while pending:
        part = pending.pop()
        if id(part.keywords) not in found:
            found[id(part.keywords)] = part
            pending += _under(part, *_OF_THE_SAME_VALUE)
            pending += [inner for key in _DEPENDENCIES for inner in _parts(part, [*_table(part, key).values()])]
            for reference in (part.keywords.get(key) for key in ("$ref", "$dynamicRef")):
                if isinstance(reference, str) and isinstance((to := part.resolver.lookup(reference)).contents, dict):
                    pending.append(Part(to.contents, to.resolver))
    return list(found.values())


def describes_a_list(parts: list[Part]) -> bool:
    has_such_keywords = any(key in part.keywords for part in parts for key in _OF_LISTS)
    return has_such_keywords or "array" in _types(parts) or any(isinstance(each, list) for each in _listed(parts))


def typed_rows(rows: Table, top: list[Part]) -> tuple[list[dict[str, Any]], list[Flaw]]:
    """The rows to check, and what is wrong with them that the schema would pass over."""
    of_a_row = top
    if describes_a_list(top):
        of_a_row = about_one_value(*(inner for part in top for inner in _under(part, *_OF_ITEMS)))
    names = list(dict.fromkeys(_names(of_a_row)))
    by_plain_name = {plain(name): name for name in names}
    patterns = [pattern for part in of_a_row for pattern in _table(part, "patternProperties")]

    def name_for(heading: str) -> str:
        if heading in names or plain(heading) in by_plain_name:
            return heading if heading in names else by_plain_name[plain(heading)]
        spellings = (heading, heading.lower(), heading.upper())
        return next((each for each in spellings if any(re.search(pattern, each) for pattern in patterns)), heading)

    named = {heading: name_for(heading) for heading in rows.headings}
    columns = {heading: _Column(name, of_a_row) for heading, name in named.items()}
    flaws, times = [], Counter(named.values())
    if alike := [repr(heading[:60]) for heading, name in named.items() if times[name] > 1]:
        flaws.append(Flaw(f"the headings {some(alike)} name the same column"))
    if names and columns and not any(column.name in names or column.parts for column in columns.values()):
        found = some(repr(heading[:60]) for heading in named)
        flaws.append(Flaw(f"the first row has none of the columns {some(names)}; it was read as {found}"))
    typed = [{columns[heading].name: columns[heading].typed(cell) for heading, cell in row.items()} for row in rows]
    for column in (column for column in columns.values() if column.is_only_bounded):
        cells = ((index, row[column.name]) for index, row in enumerate(typed))
        words = ((index, cell) for index, cell in cells if isinstance(cell, str) and cell.strip())
        flaws += [Flaw(f"$[{index}].{column.name}: {cell[:60]!r} is not a number") for index, cell in words]
    if rows.delimiter == ";":  # as spreadsheets write where a point separates thousands
        flaws += [
            Flaw(f"$[{index}].{columns[heading].name}: {cell!r} can be read as two whole numbers; write no point")
            for index, row in enumerate(rows)
            for heading, cell in row.items()
            if columns[heading].is_whole and _WHOLE_THOUSANDS.fullmatch(cell.strip())
        ]
    return typed, flaws


def plain(heading: str) -> str:
    """Without case, spacing, quotation marks and invisible characters: `Unit Price` is `unit_price`."""
    return _NO_PART_OF_A_NAME.sub("", folded(heading))


class _Column:
    def __init__(self, name: str, of_a_row: list[Part]) -> None:
        self.name = name
        self.parts = about_one_value(*(inner for part in of_a_row for inner in _of_member(part, name)))
        stated = _types(self.parts)
        has_bounds = any(key in part.keywords for part in self.parts for key in _BOUNDS)
        self._listed_texts = {value for value in _listed(self.parts) if isinstance(value, str)}
        self._types = stated or {_type_of(value) for value in _listed(self.parts)} | (
            {"number"} if has_bounds else set()
        )
        self.is_whole = self._types - {"null"} == {"integer"}
        self.is_only_bounded = has_bounds and not stated and not self._listed_texts

    def typed(self, cell: str) -> Any:
        text = cell.strip()
        if cell in self._listed_texts:
            return cell
        if self._types & {"number", "integer"} and _NUMBER.fullmatch(text):
            return int(text) if text.lstrip("+-").isdecimal() else float(text)
        if "boolean" in self._types and text.lower() in ("true", "false"):
            return text.lower() == "true"
        return None if "null" in self._types and not text else cell


def _of_member(part: Part, name: str) -> list[Part]:
    patterns = _table(part, "patternProperties")
    own = [schema for pattern, schema in patterns.items() if re.search(pattern, name)]
    own += [properties[name]] if name in (properties := _table(part, "properties")) else []
    return _parts(part, own) if own else _under(part, *_OF_OTHER_MEMBERS)


def _names(parts: list[Part]) -> Iterator[str]:
    for part in parts:
        yield from (name for key in ("properties", *_DEPENDENCIES) for name in _table(part, key))
        lists = [part.keywords.get("required"), *(each for key in _DEPENDENCIES for each in _table(part, key).values())]
        yield from (name for names in lists if isinstance(names, list) for name in names if isinstance(name, str))


def _types(parts: list[Part]) -> set[str]:
    return {name for part in parts for name in _as_list(part.keywords.get("type", [])) if isinstance(name, str)}


def _listed(parts: list[Part]) -> list[Any]:
    constants = [part.keywords["const"] for part in parts if "const" in part.keywords]
    return [*constants, *(value for part in parts for value in _as_list(part.keywords.get("enum", [])))]


def _type_of(value: object) -> str:
    return {bool: "boolean", int: "number", float: "number", type(None): "null"}.get(type(value), "string")


def _under(part: Part, *keys: str) -> list[Part]:
    return _parts(part, [inner for key in keys for inner in _as_list(part.keywords.get(key))])


def _parts(around: Part, schemas: list[Any]) -> list[Part]:
    from referencing.jsonschema import DRAFT202012

    resources = (DRAFT202012.create_resource(schema) for schema in schemas if isinstance(schema, dict))
    return [Part(resource.contents, around.resolver.in_subresource(resource)) for resource in resources]


def _table(part: Part, key: str) -> dict[str, Any]:
    return found if isinstance(found := part.keywords.get(key), dict) else {}


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
