"""Follow a command through the project's task runners and scripts, to see what it starts.

    make lint   ->   lint: types                 ->   types:
                         ruff check .                     $(MYPY) src

reads as `make lint`, `ruff check .` and `mypy src`. Other targets of the Makefile are left out. This only chooses what
to run and to cross. The command itself is always run as it was written.
"""

import contextlib
import fnmatch
import re
import tomllib
from collections.abc import Iterator

from truegreen.contract.commands import as_text
from truegreen.runners.node.packages import packages_in
from truegreen.runners.protocol import Project
from truegreen.runners.scripts import files_named, wrapped_commands

_RUNNERS = {
    "make": re.compile(r"\b(?:g?make|MAKE)\b([^\n;&|]*)"),
    "just": re.compile(r"\bjust\b([^\n;&|]*)"),
    "mise": re.compile(r"\bmise\b([^\n;&|]*)"),
    "npm": re.compile(r"\b(?:npm|pnpm|yarn|bun|turbo|lerna|nx|run-[sp]|concurrently)\b([^\n;&|]*)"),
}
_FILES = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile", ".justfile"),
    "mise": ("mise.toml", ".mise.toml", ".config/mise.toml", ".config/mise/config.toml"),
}
_FANS_OUT = re.compile(r"\b(turbo|lerna|nx|workspaces?)\b|\s(-ws?|-r|--recursive|--filter|--prefix|-C)\b|\bcd\s")
_RULE = re.compile(r"(?m)^@?(\w[^:=#\n]{0,200})::?(?!=)(.*)((?:\n(?:[ \t].*|#.*|(?=\n)))*)")
_VARIABLE = re.compile(r"(?m)^(\w+)[ \t]*[:?]?=[ \t]*(.*)")
_WORD = re.compile(r"[\w./:*-]+")


def tasks(project: Project, runner: str) -> dict[str, str]:
    """What each task of this runner does. The tasks that one depends on appear as calls."""
    if runner == "npm":
        package = packages_in(project.tree).get(project.folder)
        return package.scripts if package else {}
    text = next(filter(None, map(project.text, _FILES[runner])), "").replace("\r\n", "\n")
    return dict(_mise_tasks(text) if runner == "mise" else _recipes(text, runner))


def _recipes(text: str, runner: str) -> Iterator[tuple[str, str]]:
    text = text.replace("\\\n", " ")
    values = dict(_VARIABLE.findall(text))
    for names, needs, body in _RULE.findall(text):
        body = re.sub(r"(?:\$[({]|\{\{ ?)(\w+) ?[)}]\}?", lambda use: values.get(use[1], use[0]), body)
        first = f"{runner} {needs.partition('#')[0]}"
        yield from ((name, first + body) for name in names.split()[: None if runner == "make" else 1])


def _mise_tasks(text: str) -> Iterator[tuple[str, str]]:
    def lines(value: object) -> list[str]:
        return [str(each) for each in (value if isinstance(value, list) else [value])]

    with contextlib.suppress(ValueError, AttributeError, RecursionError):
        for name, task in tomllib.loads(text).get("tasks", {}).items():
            table = task if isinstance(task, dict) else {"run": task}
            yield name, "\n".join([" ".join(["mise", *lines(table.get("depends", []))]), *lines(table.get("run", []))])


def reached(project: Project) -> str:
    """The command, followed by the text of every task and shell script that it calls."""
    texts = [as_text(project.command)]
    for text in texts:  # which grows
        texts += [called for called in dict.fromkeys(_called_by(text, project)) if called not in texts]
    whole = "\n".join(texts)
    hooks = project.text(".pre-commit-config.yaml") if re.search(r"\b(pre-commit|prek) run\b", whole) else ""
    wrapped = wrapped_commands(project) if re.search(r"\btox\b", whole) else ""
    return "\n".join([whole, *re.findall(r"\b(?:id|entry): *(.*)", hooks), wrapped])


def _called_by(text: str, project: Project) -> Iterator[str]:
    for runner, call in _RUNNERS.items():
        words = [word.removeprefix("npm:") for rest in call.findall(text) for word in _WORD.findall(rest)]
        tables = [tasks(project, runner)] if words else []
        if runner == "npm" and words:
            words += [prefix + word for word in words for prefix in ("pre", "post")]
            tables += [each.scripts for each in packages_in(project.tree).values() if _FANS_OUT.search(text)]
        for table in tables:
            yield from (body for name, body in table.items() if any(fnmatch.fnmatchcase(name, w) for w in words))
    for path in files_named(_WORD.findall(text), [project.folder], project):
        has_no_suffix = "/" in path and "." not in path.rpartition("/")[2]
        if path.endswith((".sh", ".bash")) or (has_no_suffix and project.tree.text(path).startswith("#!")):
            yield project.tree.text(path)
