"""What the probes say, in a form that is the same for every language, and how a report spells it."""

import json
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from truegreen.records.neighbours import tokens

STDIN = "<stdin>"  # the key under which a call holds its standard input
_BRACKETS = {"list": "[]", "tuple": "()", "set": "{}", "map": "{}", "record": "()", "call": "()"}


class Group(Struct, frozen=True, omit_defaults=True):
    """Any value but a plain one. An `opaque` value is never varied, and has only its `text`."""

    kind: Literal["call", "list", "tuple", "set", "map", "record", "bytes", "opaque"]
    items: "tuple[Value, ...]" = ()
    keys: "tuple[Value, ...]" = ()  # one for each item of a map, a record or a call; None for a positional argument
    text: str = ""  # a record's type, or the content of bytes as Latin-1
    ref: int = 0  # the probe's own number for the original, from which it builds the copies


Value = Group | str | bool | int | float | None


class Question(Struct, frozen=True):
    """A test called a watched function."""

    function: int  # its position among the watched ones
    input: Group
    test: str = ""


class Answer(Struct, frozen=True):
    """What came of calling a function twice with one input."""

    # `effect`: it tried to reach outside the process. `invalid`: its arguments could not be built.
    outcome: Literal["returned", "raised", "endless", "effect", "unsteady", "invalid"]
    value: Value = None  # for `raised`, the error's type
    message: str = ""
    printed: str = ""
    left: Group | None = None  # its arguments afterwards, if it returned nothing and changed them
    ran: tuple[int, ...] = ()  # the marked lines, each as often as it ran, up to a limit
    steps: int = 0


class Trial(Struct, frozen=True):
    """A test's call and its neighbours. The first answer is to the test's own input, and some may be missing."""

    question: Question
    neighbours: tuple[Group, ...]
    answers: tuple[Answer, ...]


def tokens_in(value: Value) -> Iterator[str]:
    if not isinstance(value, Group):
        yield from tokens(value if isinstance(value, str) else shown(value))
    elif value.kind in ("bytes", "opaque"):
        yield from () if value.text.startswith("<") else tokens(value.text)
    else:
        for inner in (*(value.keys if value.kind == "map" else ()), *value.items):
            yield from tokens_in(inner)


def texts_in(value: Value) -> Iterator[str]:
    if isinstance(value, Group):
        yield from (text for inner in (value.text, *value.keys, *value.items) for text in texts_in(inner))
    elif isinstance(value, str):
        yield value


def shown(value: Value, *, as_python: bool = True) -> str:
    """Values that are spelled alike count as equal, so a float's last digits are left out."""
    if isinstance(value, float):
        return repr(float(f"{value:.12g}"))
    if not isinstance(value, Group):
        return repr(value) if as_python and not isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if value.kind == "opaque":
        return value.text
    if value.kind == "bytes":
        return repr(value.text.encode("latin-1", "replace"))
    parts = [shown(item, as_python=as_python) for item in value.items]
    if value.kind == "map":
        parts = [f"{shown(key, as_python=as_python)}: {part}" for key, part in zip(value.keys, parts, strict=False)]
    elif value.keys:
        parts = [f"{key}={part}" if key else part for key, part in zip(value.keys, parts, strict=False)]
    opening, closing = tuple(_BRACKETS[value.kind])
    return f"{value.text}{opening}{', '.join(sorted(parts) if value.kind in ('set', 'map') else parts)}{closing}"


def in_words(answer: Answer, *, as_python: bool) -> str:
    """Without an error's message, whose wording is no behaviour to compare."""
    if answer.outcome == "endless":
        return "does not finish"
    if answer.outcome == "raised":
        return f"{'raises' if as_python else 'throws'} {answer.value}"
    parts = [f"prints {shown(answer.printed)}"] if answer.printed else []
    parts += [f"leaves {shown(answer.left, as_python=as_python)}"] if answer.left else []
    returned = shown(answer.value, as_python=as_python)
    return " and ".join(parts if parts and returned in ("None", "undefined") else [returned, *parts])
