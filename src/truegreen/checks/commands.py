"""Follow a command through the project's task runners and scripts, to see what it starts.

    make lint   ->   lint: types                 ->   types:
                         ruff check .                     $(MYPY) src

reads as `make lint`, `ruff check .` and `mypy src`. Other targets of the Makefile are left out. This only chooses what
to run and to cross. The command itself is always run as it was written.
"""

import fnmatch
import re
from collections.abc import Iterator

from truegreen.contract.commands import as_text
from truegreen.contract.tasks import SCRIPT_RUNNERS, tasks_of
from truegreen.records import paths
from truegreen.runners.node.packages import FANS_OUT, packages_in
from truegreen.runners.protocol import Project
from truegreen.runners.scripts import files_named, wrapped_commands

_CALL = re.compile(rf"\b(?=(g?make|MAKE|just|mise|{'|'.join(SCRIPT_RUNNERS)})\b([^\n;&|]{{0,1000}}))")
_ELSEWHERE = re.compile(r" (?:-C ?|--directory[ =])([\w./-]+)")
_WORD = re.compile(r"[\w./:*-]+")


def tasks(project: Project, runner: str) -> dict[str, str]:
    """What each task of this runner does. The tasks that one depends on appear as calls."""
    return {name: "\n".join(task.script(runner)) for name, task in tasks_of(runner, project.text).items()}


def reached(project: Project) -> str:
    """The command, followed by the text of every task and shell script that it calls."""
    texts = [as_text(project.command)]
    for text in texts:  # which grows
        texts += [called for called in dict.fromkeys(_called_by(text, project)) if called not in texts]
    whole = "\n".join(texts)
    hooks = project.text(".pre-commit-config.yaml") if re.search(r"\b(pre-commit|prek) run\b", whole) else ""
    wrapped = wrapped_commands(project) if re.search(r"\btox\b", whole) else ""
    named = re.findall(r"\b(?:id|entry): *(.*)", hooks)
    return "\n".join([whole, *(f"cargo {name}" if name in ("clippy", "fmt") else name for name in named), wrapped])


def _called_by(text: str, project: Project) -> Iterator[str]:
    asked: dict[tuple[str, str], list[str]] = {}  # by runner and folder
    for program, rest in _CALL.findall(text):
        runner = program.lower()
        inner = _ELSEWHERE.search(rest) if runner.endswith("make") else None
        folder = paths.join(project.folder, inner[1]) if inner else project.folder
        words = [word.removeprefix("npm:") for word in _WORD.findall(rest.replace(inner[0], "") if inner else rest)]
        names = [word for word in words if not word.startswith("-")]
        asked.setdefault(("npm" if runner in SCRIPT_RUNNERS else runner, folder), []).extend(names or [""])
    for (runner, folder), names in asked.items():
        tables = [tasks(Project(project.tree, folder), runner)]
        if runner == "npm":
            names += [prefix + name for name in names for prefix in ("pre", "post")]
            tables += [each.scripts for each in packages_in(project.tree).values()] if FANS_OUT.search(text) else []
        elif "" in names and runner != "mise":  # asked for nothing, make and just run their first task
            names += list(tables[0])[:1]
        for table in tables:
            yield from (body for name, body in table.items() if any(fnmatch.fnmatchcase(name, n) for n in names))
    for path in files_named(_WORD.findall(text), [project.folder], project):
        has_no_suffix = "/" in path and "." not in path.rpartition("/")[2]
        if path.endswith((".sh", ".bash")) or (has_no_suffix and project.tree.text(path).startswith("#!")):
            yield project.tree.text(path)
