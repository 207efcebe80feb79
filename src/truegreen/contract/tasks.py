"""The tasks that a Makefile, a justfile, mise's settings or package.json define, read from the file's text.

    MYPY = mypy
    lint: types              lint:  needs `types`, and runs `ruff check .`
        @ruff check .
    types:                   types: runs `mypy src`
        $(MYPY) src

A variable that the file does not set reads as the shell's `${NAME}`. A broken file has no tasks.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from truegreen.records.patterns import lazy_pattern
from truegreen.records.toml import read_toml

# Each runner takes the first of its files that exists.
TASK_FILES = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "gmake": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile", ".justfile"),
    "mise": ("mise.toml", ".mise.toml", ".config/mise.toml", ".config/mise/config.toml"),
}
# These have tasks in files that are only searched for the names of tools.
UNREAD_TASK_FILES = {"task": ("Taskfile.yml", "Taskfile.yaml"), "nox": ("noxfile.py",), "invoke": ("tasks.py",)}
PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
SCRIPT_RUNNERS = (*PACKAGE_MANAGERS, "npm-run-all", "run-s", "run-p", "concurrently", "turbo", "nx", "lerna")

_CONDITION = r"(?:ifn?(?:eq|def)|else|endif)\b"
_RULE = lazy_pattern(rf"(?m)^@?(\w[^:#\n]{{0,200}})::?+(?!=)([^#\n]*).*((?:\n(?:[ \t#].*|{_CONDITION}.*|(?=\n)))*)")
_VARIABLE = lazy_pattern(r"(?m)^(?:export )?(\w+)[ \t]*[:?]?=(.*)")
_USE = lazy_pattern(r"\$[({](\w+)[)}]|\{\{ *+(\w+) *\}\}")
_NEED = lazy_pattern(r"(?<![^\s(])\w[\w./-]*+(?![^\s)])")
_LONGEST_VALUE = 1000
_MALFORMED = (ValueError, KeyError, TypeError, AttributeError, RecursionError)


class Task(NamedTuple):
    needs: tuple[str, ...] = ()
    lines: tuple[str, ...] = ()  # each gets a shell of its own. After a `-`, its failure is ignored

    def script(self, runner: str) -> list[str]:
        """Its lines, after a call for each task that it needs."""
        call = "mise run" if runner == "mise" else runner
        return [*(f"{call} {name}" for name in self.needs), *self.lines]


def tasks_of(runner: str, read: Callable[[str], str]) -> dict[str, Task]:
    """In the file's order. `read` gives the text of a file in the folder where the runner starts."""
    if runner in SCRIPT_RUNNERS:
        return {name: Task(lines=(body,)) for name, body in scripts_in(read("package.json")).items()}
    text = next(filter(None, map(read, TASK_FILES[runner])), "").replace("\r\n", "\n")
    try:
        return dict(_mise_tasks(text)) if runner == "mise" else _recipes(text, is_make=runner != "just")
    except _MALFORMED:
        return {}


def scripts_in(manifest: str) -> dict[str, str]:
    try:
        return {name: str(body) for name, body in json.loads(manifest)["scripts"].items()}
    except _MALFORMED:
        return {}


def _recipes(text: str, *, is_make: bool) -> dict[str, Task]:
    """make adds up the rules for one target, and one rule may have several. In just, the other words are parameters."""
    text = text.replace("\\\n", " ")
    values = {"MAKE": "make"} | {name: _unquoted(value[:_LONGEST_VALUE]) for name, value in _VARIABLE.findall(text)}
    found: dict[str, tuple[list[str], list[str]]] = {}
    for names, needs, body in _RULE.findall(text):
        if is_make and "=" in names:
            continue
        body = _USE.sub(lambda use: values.get(name := use[1] or use[2], f"${{{name}}}"), body)
        lines = [line.strip().lstrip("@") for line in body.split("\n") if not re.match(_CONDITION, line)]
        for name in names.split()[: None if is_make else 1]:
            all_needs, all_lines = found.setdefault(name, ([], []))
            all_needs += _NEED.findall(needs)
            all_lines += [line for line in lines if line and not line.startswith("#")]
    return {name: Task(tuple(needs), tuple(lines)) for name, (needs, lines) in found.items()}


def _unquoted(value: str) -> str:
    value = value.partition(" #")[0].strip()
    return value[1:-1] if value[:1] in ("'", '"') and value.endswith(value[0]) else value


def _mise_tasks(text: str) -> Iterator[tuple[str, Task]]:
    def listed(value: object) -> tuple[str, ...]:
        return tuple(str(each) for each in (value if isinstance(value, list) else [value]))

    for name, task in read_toml(text).get("tasks", {}).items():
        table = task if isinstance(task, dict) else {"run": task}
        yield name, Task(listed(table.get("depends", [])), listed(table.get("run", [])))
