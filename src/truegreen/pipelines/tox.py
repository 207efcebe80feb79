"""What tox runs in an environment, read from tox.ini, setup.cfg, tox.toml or pyproject.toml.

    [testenv]                          py312       pytest
    commands =                         py312-old   pytest, and mypy, whose failure is ignored
        pytest {posargs}
        old: - mypy src

Commands are given as a Makefile has them: after a `-`, a failure is ignored. What is not understood is left unsettled.
"""

import configparser
import itertools
import re
import shlex
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from truegreen.records.toml import read_toml

_COMMANDS = ("commands_pre", "commands", "commands_post")
_CONDITION = re.compile(r"([\w!{},.-]+(?:, +[\w!{},.-]+)*) *:\s+(.*)")
_REFERENCE = re.compile(r"\{\[([^\]\n]{1,200})\](\w+)\}")
_MOST_NAMES = 64
_LONGEST = 50_000
_MALFORMED = (ValueError, TypeError, AttributeError, KeyError, RecursionError, configparser.Error)


class Environment(NamedTuple):
    name: str
    lines: list[str]
    ignores_outcome: bool


def environments(read: Callable[[str], str], names: Sequence[str], posargs: str) -> list[Environment] | None:
    """With no `names`, those of the settings' own list. None if the commands of any cannot be settled."""
    try:
        sections = _sections(read)
        top = sections.get("tox") or sections.get("tox:tox") or {}
        if not names and sections.keys() & {"gh", "gh-actions"}:  # a plugin chooses
            return None
        listed = _names(",".join(names) or top.get("envlist") or top.get("env_list") or "py")
        return [_environment(name, sections, posargs) for name in listed]
    except _MALFORMED:
        return None


def _sections(read: Callable[[str], str]) -> dict[str, dict[str, str]]:
    """In the form of tox.ini, from the first file that tox would take."""
    text = read("tox.ini") or (read("setup.cfg") if "[tox:tox]" in read("setup.cfg") else "")
    if not text:
        table = read_toml(read("pyproject.toml")).get("tool", {}).get("tox") or read_toml(read("tox.toml"))
        if not (text := table.get("legacy_tox_ini", "")):
            named = {f"testenv:{name}": each for name, each in table.get("env", {}).items()}
            tables = {"testenv": table.get("env_run_base", {}), **named}
            top = {"envlist": ",".join(table.get("env_list", ()))}
            return {"tox": top} | {name: _as_a_section(each) for name, each in tables.items()}
    parser = configparser.RawConfigParser(strict=False)
    parser.read_string(text)
    return {name: dict(parser[name]) for name in parser.sections()}


def _as_a_section(table: dict[str, Any]) -> dict[str, str]:
    def part(given: Any) -> str:
        if isinstance(given, str):
            return given if given.startswith("{") else shlex.quote(given)
        if given["replace"] != "posargs":
            raise ValueError(given)
        return f"{{posargs:{' '.join(given.get('default', ()))}}}"

    section = {key: "\n".join(" ".join(map(part, each)) for each in table[key]) for key in _COMMANDS if key in table}
    return section | {key: str(table[key]) for key in ("ignore_outcome", "base") if key in table}


def _names(text: str) -> list[str]:
    """`py{39,310}, docs` is py39, py310 and docs."""
    found: list[str] = []
    for name in re.findall(r"(?:[^\s,{}]|\{[^{}]*\})+", re.sub(r"#.*", "", text[:_LONGEST])):
        parts = ([word.strip() for word in part.split(",")] for part in re.split(r"[{}]", name))
        found += map("".join, itertools.islice(itertools.product(*parts), _MOST_NAMES))
    return list(dict.fromkeys(found))[:_MOST_NAMES]


def _environment(name: str, sections: dict[str, dict[str, str]], posargs: str) -> Environment:
    own = [each for title, each in sections.items() if title.startswith("testenv:") and name in _names(title[8:])]
    settings = {key: value for each in (sections.get("testenv", {}), *own) for key, value in each.items()}

    def lines(key: str) -> list[str]:
        text = settings.get(key, "")
        for _ in range(3):
            text = _REFERENCE.sub(lambda found: sections[found[1]][found[2]], text[:_LONGEST], count=20)
        return [kept for line in text.replace("\\\n", " ").split("\n") if (kept := _for(name, line.strip()))]

    if "base" in settings or not lines("commands"):
        raise ValueError(name)
    commands = [_filled(line, posargs) for key in _COMMANDS for line in lines(key)]
    return Environment(name, commands, [line.lower() for line in lines("ignore_outcome")] == ["true"])


def _for(name: str, line: str) -> str:
    """A line may begin with the factors of the environments that it is for."""
    if not (found := _CONDITION.fullmatch(line)):
        return line
    factors = name.split("-")
    holds = (all((f.lstrip("!") in factors) != f.startswith("!") for f in one.split("-")) for one in _names(found[1]))
    return found[2] if any(holds) else ""


def _filled(line: str, posargs: str) -> str:
    line = re.sub(r"\{(?:env_?python|base_?python)\}", "python", line)
    line = re.sub(r"\{(?:tox_?ini_?dir|tox_?root|env_?bin_?dir)\}(?:/|\{/\})", "", line).replace("{/}", "/")
    for _ in range(3):  # from the inside out
        line = re.sub(r"\{(?!posargs)[^{}]*\}", "$X", line)
        line = re.sub(r"\{posargs:?([^{}]*)\}", lambda found: posargs or found[1], line)
    return line
