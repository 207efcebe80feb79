"""Whether a test names a function."""

import re

from truegreen.mutation.source import Function


def known_as(function: Function) -> str:
    """A constructor or an operator goes by its class."""
    is_special = re.fullmatch(r"__\w+__|constructor", function.short_name)
    return function.owner if is_special and function.owner else function.short_name


def words_in(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d]\w*", text))


def mentions(function: Function, title: str, text: str, file: str) -> bool:
    """By its title, as `test_late_fee` names `lateFee`, or in its text. Any class may have a method called `get`."""
    name, owner = known_as(function), function.owner
    is_vague = len(_parts(name)) < 2 and owner[:1].isupper()
    if name.startswith("<") or (is_vague and owner not in words_in(file)):
        return False
    in_title = len(_parts(name)) > 1 and f" {' '.join(_parts(name))} " in f" {' '.join(_parts(title))} "
    return in_title or name in words_in(text) or _parts(title)[-2:] == ["test", *_parts(name)]


def _parts(name: str) -> list[str]:
    return [part.lower() for part in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]
