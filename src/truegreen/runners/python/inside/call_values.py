"""Describe Python's values in the form of `neighbours/values.py`, and build fresh copies from such descriptions."""

from __future__ import annotations

import collections
import contextlib
import copy
import enum
import math
import re
import types
from typing import Any

from . import channel

_MOST_VALUES = 1000
_LONGEST_TEXT = 5000
_DEEPEST = 8
_KINDS: dict[type, str] = {list: "list", collections.deque: "list", tuple: "tuple", set: "set", frozenset: "set"}
_MAPS = (dict, collections.OrderedDict, collections.defaultdict, collections.Counter)
_SHARED = (type, types.FunctionType, types.MethodType, types.ModuleType, enum.Enum)
_PLAIN_REPRS = ("datetime", "decimal", "fractions", "pathlib", "uuid", "builtins")


class Originals:
    """The values that were described. An argument's own `__repr__` is left alone, since it may be slow or changed."""

    def __init__(self, *, as_answer: bool = False) -> None:
        self._values: list[Any] = [None]
        self._as_answer, self._room = as_answer, _MOST_VALUES

    def describe(self, value: Any, depth: int = 0) -> Any:
        kind = type(value)
        self._room -= 1
        if value is None or kind is bool or (kind is int and abs(value) < 10**40):
            return value
        if kind is float and math.isfinite(value):
            return value
        if kind is str and len(value) <= _LONGEST_TEXT and channel.text(value) == value:
            return value
        self._values.append(value)
        described = {"ref": 0 if self._as_answer else len(self._values) - 1}
        if kind is bytes and len(value) <= _LONGEST_TEXT:
            return {**described, "kind": "bytes", "text": value.decode("latin-1")}
        name, keys, items = _opened(value)
        if not name or depth > _DEEPEST or len(items) > self._room:
            return {**described, "kind": "opaque", "text": self._text(value)}
        return {
            **described,
            "kind": name,
            "text": kind.__name__ if name == "record" else "",
            "keys": [self.describe(key, depth + 1) for key in keys],
            "items": [self.describe(item, depth + 1) for item in items],
        }

    def _text(self, value: Any) -> str:
        kind: Any = type(value)
        is_plain = kind.__module__.partition(".")[0] in _PLAIN_REPRS and not callable(value)
        if (self._as_answer and kind.__repr__ is not object.__repr__) or is_plain or issubclass(kind, enum.Enum):
            with contextlib.suppress(Exception):
                return channel.text(re.sub(r" id='\d+'| at 0x[0-9a-f]+", "", repr(value))[:_LONGEST_TEXT])
        return f"<{kind.__name__}>"

    def build(self, described: Any, copies: dict[int, Any]) -> Any:
        """`copies` is shared by the arguments of one call, so that objects which refer to each other still do."""
        if not isinstance(described, dict):
            return described
        kind, original = described["kind"], self._values[described.get("ref", 0)]
        if kind == "bytes":
            return described.get("text", "").encode("latin-1")
        if kind == "opaque":
            return _copied(original, copies)
        keys, items = ([self.build(each, copies) for each in described.get(part, ())] for part in ("keys", "items"))
        if kind == "record":
            return type(original)(**dict(zip(keys, items)))
        if kind != "map":
            return type(original)(items)
        built = copy.copy(original)
        built.clear()
        for key, item in zip(keys, items):
            built[key] = item
        return built


def _opened(value: Any) -> tuple[str, list[Any], list[Any]]:
    """Other objects have invariants that a varied field could break."""
    kind = type(value)
    if kind in _KINDS and len(value) <= _MOST_VALUES:
        return _KINDS[kind], [], sorted(value, key=repr) if _KINDS[kind] == "set" else list(value)
    if kind in _MAPS and len(value) <= _MOST_VALUES:
        return "map", list(value), list(value.values())
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        return "record", list(kind._fields), list(value)
    fields = getattr(kind, "__dataclass_fields__", None)
    if fields and all(field.init and hasattr(value, name) for name, field in fields.items()):
        return "record", list(fields), [getattr(value, name) for name in fields]
    return "", [], []


def _copied(value: Any, copies: dict[int, Any]) -> Any:
    """An object with no state may be a marker that is compared by identity."""
    has_state = getattr(value, "__dict__", True) and type(value) is not object
    if has_state and not isinstance(value, _SHARED):
        with contextlib.suppress(Exception):
            return copy.deepcopy(value, copies)
    return value
