"""Read the named values out of settings files: dotenv, JSON, YAML, TOML, INI and properties.

A nested value is named by its path, as in `database.password`. Each parser is imported when a file needs it.
"""

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator

from truegreen.records.patterns import lazy_pattern

Setting = tuple[str, str]

_ASSIGNMENT = lazy_pattern(r"""([\w.-]{1,100}+)["']?[ \t]{0,40}+[:=][ \t]{0,40}+["']?([^\s"']{1,4096}+)""")


def is_dotenv(file_name: str) -> bool:
    return bool(re.fullmatch(r"\.env([._-].+|rc)?|.+\.env", file_name))


def settings_in(file_name: str, text: str) -> list[Setting]:
    """A file of no known format has no settings, unless it is a single word, such as a token."""
    parse = _dotenv if is_dotenv(file_name) else _PARSERS.get(file_name.rpartition(".")[2].lower())
    if parse is None:
        return [(file_name, words[0])] if len(words := text.split(maxsplit=1)) == 1 else []
    try:
        return list(parse(text))
    except (ValueError, RecursionError):  # a dialect, such as JSON with comments, holds its secrets all the same
        return _ASSIGNMENT.findall(text)


def _dotenv(text: str) -> Iterator[Setting]:
    """Every assignment, also one that a later line overrides or that a comment has switched off."""
    from dotenv.parser import parse_stream

    for binding in parse_stream(io.StringIO(text)):
        if binding.key and binding.value:
            yield binding.key, binding.value
        else:
            yield from _ASSIGNMENT.findall(binding.original.string)


def _json(text: str) -> Iterator[Setting]:
    return _leaves(json.loads(text))


def _toml(text: str) -> Iterator[Setting]:
    import tomllib

    return _leaves(tomllib.loads(text))


def _yaml(text: str) -> Iterator[Setting]:
    import yaml

    try:
        return _leaves(list(yaml.load_all(text, yaml.BaseLoader)))  # it builds only strings, lists and dicts
    except yaml.YAMLError as error:
        raise ValueError from error


def _ini(text: str) -> Iterator[Setting]:
    import configparser

    parser = configparser.ConfigParser(interpolation=None, strict=False, default_section="")
    try:
        parser.read_string(f"[top]\n{text}")
    except configparser.Error as error:
        raise ValueError from error
    return ((f"{section}.{name}", value.strip("\"'")) for section in parser for name, value in parser[section].items())


def _properties(text: str) -> Iterable[Setting]:
    import javaproperties

    return javaproperties.loads(text, object_pairs_hook=list)


def _netrc(text: str) -> Iterable[Setting]:
    return re.findall(r"\b(password)\s++(\S++)", text)


def _leaves(document: object) -> Iterator[Setting]:
    """Each list and table is entered once, since YAML's aliases can repeat one without end."""
    pending, seen = [("", document)], set()
    while pending:
        name, value = pending.pop()
        if isinstance(value, dict | list) and id(value) not in seen:
            seen.add(id(value))
            children = value.items() if isinstance(value, dict) else (("", item) for item in value)
            pending += [(f"{name[-100:]}.{key}".strip("."), child) for key, child in children]
        elif isinstance(value, str | int):
            yield name, str(value)


_PARSERS: dict[str, Callable[[str], Iterable[Setting]]] = {
    **dict.fromkeys(("json", "jsonc", "json5"), _json),
    **dict.fromkeys(("yaml", "yml"), _yaml),
    **dict.fromkeys(("toml", "tfvars"), _toml),
    **dict.fromkeys(("ini", "cfg", "cnf", "conf", "credentials", "pypirc"), _ini),
    **dict.fromkeys(("npmrc", "vars"), _dotenv),
    "properties": _properties,
    "netrc": _netrc,
}
