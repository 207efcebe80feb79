"""The contract's JSON Schema, for editors. `python -m truegreen.contract.schema` prints it."""

from typing import Any

import msgspec

from truegreen.contract.rules import ADJUSTABLE
from truegreen.records.contract import Contract


def json_schema() -> str:
    schema: dict[str, Any] = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **msgspec.json.schema(Contract),
    }
    schema["$defs"]["Contract"]["properties"]["rules"]["propertyNames"] = {"enum": ADJUSTABLE}
    return msgspec.json.format(msgspec.json.encode(_allow_lone_strings(schema))).decode() + "\n"


def _allow_lone_strings(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_allow_lone_strings(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if schema.get("type") == "array" and schema.get("items") == {"type": "string"}:
        return {**schema, "type": ["array", "string"]}
    return {key: _allow_lone_strings(value) for key, value in schema.items()}


if __name__ == "__main__":
    print(json_schema(), end="")
