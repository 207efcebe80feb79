"""The scripts that a test command goes through. They belong to the test side, and they name the runner.

Scripts are only read, so every folder that a name in one could mean is tried. Some start the runner elsewhere: in an
environment that they build, as tox does, or in a container.
"""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from truegreen.contract.tasks import PACKAGE_MANAGERS, TASK_FILES, UNREAD_TASK_FILES, scripts_in
from truegreen.process.loader_variables import exec_line
from truegreen.records import paths
from truegreen.runners.protocol import Project

_INNERMOST_EXPANSION = re.compile(r"\$\([^()]*\)|\$\{[^{}]*\}|\$\w+|`[^`\n]*`")
_DEEPEST_NESTING = 4
_UNKNOWN = "\0"
_FOLDER = re.compile(r"(?:\b(?:cd|pushd)[ \t]+(?:-\S*[ \t]+)*|\w=)([\w./-]+)")

_FILES_READ_BY = TASK_FILES | UNREAD_TASK_FILES
_WORD = re.compile(r"[\w./-]+")
_STARTS_TESTS = re.compile(r"pytest\.(console_)?main|unittest\.(main|TextTestRunner)|get_runner|[\"']pytest[\"']")

_TOX = re.compile(r"(?<![\w.-])tox(?![\w.-])")
_BUILDS_ITS_OWN = re.compile(r"(?<![\w.-])[tn]ox(?![\w.-])")
_CONTAINER = re.compile(r"\b(docker|podman)(-compose)?\b(?![./])")


def readings(script: str) -> str:
    """The script, and then again with each computed folder as `.`: `"$(dirname "$0")/a.sh"` reads `./a.sh`."""
    script = script.replace("\\\n", " ")
    stages = [re.sub("[\"']", "", script)]
    for _ in range(_DEEPEST_NESTING):
        stages.append(_INNERMOST_EXPANSION.sub(_UNKNOWN, stages[-1]))
    plain = (stage.replace(_UNKNOWN + "/", "./") for stage in stages if _UNKNOWN in stage)
    return "\n".join(dict.fromkeys([script, *plain]))


def folders_meant(text: str, caller: str, project: Project) -> list[str]:
    """The project's, that of the calling script if there is one, and those that `text` enters or assigns."""
    starts = [project.folder, *([paths.parent(caller)] if caller else [])]
    names = _FOLDER.findall(re.sub("[\"']", "", text))
    named = {paths.join(start, name) for start in starts for name in names}
    real = named.intersection(map(paths.parent, project.tree.entries)) if named else set()
    return list(dict.fromkeys([*starts, *sorted(real)]))


def files_named(names: Iterable[str], folders: list[str], project: Project) -> Iterator[str]:
    candidates = (paths.join(folder, name) for name in names for folder in folders)
    return (path for path in candidates if path in project.tree)


def script_files(project: Project) -> list[str]:
    """The repository's files that the command runs on its way to the runner."""
    found: dict[str, None] = {}
    pending = [(text, "") for text in (" ".join(project.command), *package_scripts(project))]
    while pending:
        for path in _scripts_named(*pending.pop(), project):
            if path not in found:
                found[path] = None
                pending.append((project.tree.text(path), path))
    return list(found)


def spelled_out(project: Project) -> str:
    """The command, followed by the text of what it calls."""
    called = [project.tree.text(path) for path in script_files(project)]
    return "\n".join([" ".join(project.command), *package_scripts(project), *called])


def package_scripts(project: Project) -> list[str]:
    """The entries of package.json's `scripts` that the command reaches."""
    scripts = scripts_in(project.text("package.json"))
    reached = []
    pending = [" ".join(project.command)]
    while pending:
        words = _WORD.findall(pending.pop())
        if set(words).intersection(PACKAGE_MANAGERS):
            called = [scripts.pop(word) for word in words if word in scripts]
            reached += called
            pending += called
    return reached


def _scripts_named(script: str, caller: str, project: Project) -> Iterator[str]:
    text = readings(script)
    folders = folders_meant(text, caller, project)
    for word in dict.fromkeys(_WORD.findall(text)):
        for name in _FILES_READ_BY.get(word, ()):
            if project.has(name):
                yield paths.join(project.folder, name)
        # A bare word such as `test` is a command, whatever lies beside the script.
        for path in files_named([word], folders if "/" in word or "." in word else [project.folder], project):
            if _is_a_script(paths.relative(path, project.folder), project):
                yield path


def _is_a_script(name: str, project: Project) -> bool:
    if name.endswith((".sh", ".bash", ".mk")):
        return True
    if name.endswith(".py"):
        return bool(_STARTS_TESTS.search(project.text(name)))
    # An executable without a suffix may as well be the product.
    return "." not in paths.name(name) and bool(re.search("test|check|ci", name)) and project.text(name)[:2] == "#!"


def uses_containers(project: Project) -> bool:
    return bool(_CONTAINER.search(spelled_out(project)))


def brings_its_own_runner(project: Project) -> bool:
    """Then the project's own environment need not have the runner."""
    return bool(_BUILDS_ITS_OWN.search(spelled_out(project))) or uses_containers(project)


def wrapped_commands(project: Project) -> str:
    """The settings in which a wrapper that the command names finds what to run."""
    script = spelled_out(project)
    texts = [project.text(name) for name in ("tox.ini", "tox.toml")] if _TOX.search(script) else []
    if texts and not any(texts):
        texts = [
            project.text("setup.cfg").partition("[tox:tox]")[2],
            project.text("pyproject.toml").partition("[tool.tox")[2],
        ]
    if _CONTAINER.search(script):
        names = ("compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml", "Dockerfile")
        texts += map(project.text, names)
    return "\n".join(texts)


def let_the_probe_in(scripts: Path, search_path: str) -> None:
    """pipx starts its programs with -E, which would keep the probe out of tox and nox."""
    for name in ("tox", "nox"):
        if (program := shutil.which(name, path=search_path)) and not os.path.lexists(starter := scripts / name):
            with open(program, "rb") as file:
                shebang = re.match(rb"#! ?(.*/python[\d.]*) -\w*[EI]\w*\n", file.readline(4096))
            if shebang:
                starter.write_text(f"#!/bin/sh\n{exec_line(os.fsdecode(shebang[1]), program)}\n")
                starter.chmod(0o755)
