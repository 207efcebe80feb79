"""Whether a test names a function."""

import functools
import re

from truegreen.mutation.source import Function

_ANSWERS_KEPT = 256  # each test of a file asks the same about it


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
    if name.startswith("<") or (is_vague and not _has_word(file, owner)):
        return False
    in_title = len(_parts(name)) > 1 and f" {' '.join(_parts(name))} " in f" {' '.join(_parts(title))} "
    return in_title or _parts(title)[-2:] == ["test", *_parts(name)] or _refers_to(name, text, file)


def _refers_to(name: str, text: str, file: str) -> bool:
    """As a call, a member, a patch's target or an imported name. A variable or a comment may share the word."""
    if name not in words_in(text):
        return False
    return bool(re.search(rf"""(\.|::){name}\b|\b{name}\s*[(<]|["']{name}["']""", text)) or _imports(file, name)


@functools.lru_cache(_ANSWERS_KEPT)
def _has_word(file: str, word: str) -> bool:
    return word in words_in(file)


@functools.lru_cache(_ANSWERS_KEPT)
def _imports(file: str, name: str) -> bool:
    is_imported = re.search(rf"\b(import|require|use)\b[^\n;]{{0,500}}\b{name}\b|^[ \t]*{name},$", file, re.MULTILINE)
    return bool(is_imported or re.search(rf"\b{name}\b[^\n;=]{{0,500}}= ?require\(", file))


def _parts(name: str) -> list[str]:
    return [part.lower() for part in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]
