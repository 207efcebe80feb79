"""Check data against a JSON Schema. A reference to anything outside the schema is never fetched.

The rows of a CSV file are first turned into what the schema speaks of. A schema passes over a member that it does not
name, and `minimum` passes over text. CSV has only text, under headings that people type as they like. So each heading
is matched with the schema's name for it, and each cell is given the type that the schema expects in its column,
wherever in the schema that is said. With `units` described as a number:

    Zip;UNITS         [{"Zip": "1017", "units": -5}]
    1017;-5
"""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from truegreen.contract.deliverables import folded
from truegreen.contract.keys import RepeatedKey, load_json, nearest
from truegreen.deliverables.formats import Records, Table, text_of
from truegreen.files import bounded
from truegreen.records import limits
from truegreen.records.deliverables import Flaw
from truegreen.records.errors import CannotMeasure
from truegreen.rules.wording import some

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_WHOLE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}\.000")
_NO_PART_OF_A_NAME = re.compile(r"""[\s\x00-\x1f\u200c-\u200f\u202a-\u202e_'"`-]+|^#""")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_OF_THE_SAME_VALUE = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else")
_OF_ITEMS = ("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains")
_OF_LISTS = (*_OF_ITEMS, "minItems", "maxItems", "uniqueItems")
_OF_OTHER_MEMBERS = ("additionalProperties", "unevaluatedProperties")
_DEPENDENCIES = ("dependencies", "dependentSchemas", "dependentRequired")
_MOST_FLAWS = 5
_LIKE_A_TYPO = 0.8  # `requierd` is this close to `required`, and `enumNames`, which editors use, is not to `enum`
_READ_BY_OTHER_KEYWORDS = ("then", "else", "minContains", "maxContains", "exclusiveMinimum", "exclusiveMaximum")

if TYPE_CHECKING:
    from referencing._core import Resolver


class Part(NamedTuple):
    """A part of a schema, with what resolves the references in it."""

    keywords: dict[str, Any]
    resolver: "Resolver[Any]"


def _about_one_value(*starts: Part) -> list[Part]:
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


def _describes_a_list(parts: list[Part]) -> bool:
    has_such_keywords = any(key in part.keywords for part in parts for key in _OF_LISTS)
    return has_such_keywords or "array" in _types(parts) or any(isinstance(each, list) for each in _listed(parts))


def _typed_rows(rows: Table, top: list[Part]) -> tuple[list[dict[str, Any]], list[Flaw]]:
    """The rows to check, and what is wrong with them that the schema would pass over."""
    of_a_row = top
    if _describes_a_list(top):
        of_a_row = _about_one_value(*(inner for part in top for inner in _under(part, *_OF_ITEMS)))
    names = list(dict.fromkeys(_names(of_a_row)))
    by_plain_name = {_plain(name): name for name in names}
    patterns = [pattern for part in of_a_row for pattern in _table(part, "patternProperties")]

    def name_for(heading: str) -> str:
        if heading in names or _plain(heading) in by_plain_name:
            return heading if heading in names else by_plain_name[_plain(heading)]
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


def _plain(heading: str) -> str:
    """Without case, spacing, quotation marks and invisible characters: `Unit Price` is `unit_price`."""
    return _NO_PART_OF_A_NAME.sub("", folded(heading))


class _Column:
    def __init__(self, name: str, of_a_row: list[Part]) -> None:
        self.name = name
        self.parts = _about_one_value(*(inner for part in of_a_row for inner in _of_member(part, name)))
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


class Schema:
    def __init__(self, name: str, data: bytes | None) -> None:
        from jsonschema import Draft202012Validator, SchemaError, validators
        from referencing import Registry
        from referencing.jsonschema import specification_with

        self._name = name
        if data is None:
            raise self._unusable("it is not where the contract is read")
        if (text := text_of(data)) is None:
            raise self._unusable("it is not UTF-8 text")
        try:
            self._schema = load_json(text, parse_constant=self._refuse_constant)
            if not isinstance(self._schema, dict):
                raise self._unusable("it is not a JSON object")
            kind: Any = validators.validator_for(self._schema, Draft202012Validator)
            kind.check_schema(self._schema)
            self._validator = kind(self._schema, registry=Registry())
            resource = specification_with(kind.ID_OF(kind.META_SCHEMA)).create_resource(self._schema)
            self._top = Part(self._schema, Registry().resolver_with_root(resource))
            keywords = {*kind.VALIDATORS, *_READ_BY_OTHER_KEYWORDS} - {"not"}  # `note` is no typo
            self._refuse_misspelt_keywords(resource, sorted(keywords), text)
        except RepeatedKey as error:
            raise self._unusable(f"in line {error.line}, {error}", "Remove one.") from error
        except SchemaError as error:
            raise self._unusable(f"at {error.json_path}, {error.message}".partition("\n")[0]) from error
        except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            raise self._unusable(str(error).partition("\n")[0]) from error

    @classmethod
    def from_file(cls, file: Path) -> "Schema":
        return cls(str(file), bounded.read_file(file, limits.SCHEMA) if os.path.isfile(file) else None)

    def flaws(self, data: Any) -> tuple[Flaw, ...]:
        from referencing.exceptions import Unresolvable

        try:
            return tuple(islice(self._flaws(data), _MOST_FLAWS))
        except (Unresolvable, RecursionError, re.error) as error:
            raise self._unusable(f"a reference or pattern in it cannot be followed ({error})") from error
        except (ArithmeticError, ValueError) as error:
            raise self._unusable(f"a number in it or in the data is out of range ({error})") from error

    def _flaws(self, data: Any) -> Iterator[Flaw]:
        """A schema of one record would pass over a list of them, so it is applied to each."""
        has_records = isinstance(data, Records | Table)
        top = _about_one_value(self._top) if has_records else []
        if isinstance(data, Table):
            data, of_the_columns = _typed_rows(data, top)
            yield from of_the_columns
        if has_records and not _describes_a_list(top):
            if not data:
                yield Flaw("the schema describes a record, and there is none")
            errors = chain.from_iterable(
                self._validator.descend(each, self._schema, path=n) for n, each in enumerate(data)
            )
        else:
            errors = self._validator.iter_errors(data)
        yield from (Flaw(f"{error.json_path}: {_shortened(error.message)}") for error in errors)

    def _refuse_constant(self, constant: str) -> None:
        """Python reads `NaN`, and every value would be within such a bound."""
        raise self._unusable(f"{constant} is not JSON", "Write a number, or remove the keyword.")

    def _refuse_misspelt_keywords(self, resource: Any, known: list[str], text: str) -> None:
        """JSON Schema allows keywords of one's own and ignores them, so a misspelt demand would demand nothing."""
        from jsonschema import Draft7Validator, Draft202012Validator

        of_any_draft = {*known, *Draft7Validator.VALIDATORS, *Draft202012Validator.VALIDATORS}
        for key in resource.contents if isinstance(resource.contents, dict) else ():
            is_unknown = key not in of_any_draft and not key.lower().startswith("x-")
            if is_unknown and (meant := nearest(key, known, at_least=_LIKE_A_TYPO)):
                place = re.search(rf"{re.escape(json.dumps(key, ensure_ascii=False))}\s*:", text)
                line = text.count("\n", 0, place.start() if place else 0) + 1
                next_step = f"The nearest keyword is `{meant}`. Start one of your own with `x-`."
                raise self._unusable(f"in line {line}, there is no keyword `{key}`", next_step)
        for inner in resource.subresources():
            self._refuse_misspelt_keywords(inner, known, text)

    def _unusable(
        self, why: str, next_step: str = "Give a JSON Schema that stands alone in one file."
    ) -> CannotMeasure:
        return CannotMeasure("contract.invalid", f"The schema {self._name} cannot be used: {why[:300]}.", next_step)


def _shortened(message: str) -> str:
    """The message starts with the whole value, and ends with what is wrong."""
    return message if len(message) <= 200 else f"{message[:60]} ... {message[-140:]}"
