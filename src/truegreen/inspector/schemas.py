"""Check data against a JSON Schema. A reference to anything outside the schema is never fetched."""

import json
import os
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from truegreen.contract.keys import RepeatedKey, load_json, nearest
from truegreen.inspector.columns import Part, about_one_value, describes_a_list, typed_rows
from truegreen.inspector.formats import Records, Table, text_of
from truegreen.records import limits
from truegreen.records.deliverables import Flaw
from truegreen.records.errors import CannotMeasure
from truegreen.workspace import bounded

_MOST_FLAWS = 5
_LIKE_A_TYPO = 0.8  # `requierd` is this close to `required`, and `enumNames`, which editors use, is not to `enum`
_READ_BY_OTHER_KEYWORDS = ("then", "else", "minContains", "maxContains", "exclusiveMinimum", "exclusiveMaximum")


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
        top = about_one_value(self._top) if has_records else []
        if isinstance(data, Table):
            data, of_the_columns = typed_rows(data, top)
            yield from of_the_columns
        if has_records and not describes_a_list(top):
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
