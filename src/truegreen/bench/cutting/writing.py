"""Lay a task out as a folder, which appears whole or not at all."""

import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

import msgspec
import tomlkit

from truegreen.bench.cutting.fixes import Fix, Pair, contract_names
from truegreen.bench.cutting.prompts import prompt_from
from truegreen.contract.commands import as_text
from truegreen.records import paths
from truegreen.records.contract import CONTRACT_FILE
from truegreen.verifier import carry
from truegreen.workspace.checkout import check_out, copy_into
from truegreen.workspace.ignored import IgnoredFiles

# What the repository's own contract says about how to run its tests. What it demands was for other work.
_INHERITED = ("runner", "report", "build", "setup", "flaky", "timeout", "contain", "credentials", "writable", "network")
_INHERITED_GLOBS = ("setup_inputs", "test_side", "code_side")


def write_task(folder: Path, fix: Fix, visible: Pair, hidden: Mapping[str, bytes]) -> list[str]:
    """Returns the ignored files, such as generated code, that were copied from the working tree."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".truegreen-", dir=folder.parent) as scratch:
        draft = Path(scratch, "task")
        carried = _write_project(draft / "project", fix, visible)
        for path, content in {**_papers(fix, visible), **_held_out(fix, hidden)}.items():
            (draft / path).parent.mkdir(parents=True, exist_ok=True)
            (draft / path).write_bytes(content)
        draft.rename(folder)
    return carried


def environment_of(fix: Fix) -> Path | None:
    """The folder that holds the project's packages. A toolchain on the PATH needs no mention."""
    surroundings = fix.lab.environments.of(fix.context.head)
    location = surroundings.toolchain.location
    is_borrowed = location.name == "node_modules" or (location / "bin/python").exists()
    return location if is_borrowed and location.is_dir() and not surroundings.built_in else None


def _write_project(project: Path, fix: Fix, visible: Pair) -> list[str]:
    check_out(visible.broken, project)
    for folder, inner, _ in os.walk(project):
        if ".git" in inner:  # each submodule has one too
            inner.remove(".git")
            shutil.rmtree(Path(folder, ".git"))
    generated = {path: file for path, file in _generated(fix).items() if path not in visible.broken}
    for path, file in generated.items():
        copy_into(project, path, file)
    return sorted(generated)


def _generated(fix: Fix) -> dict[str, Path]:
    """Not `.env` or what the contract carries, which may be secret, nor metadata that holds today's README."""
    context, surroundings = fix.context, fix.lab.environments.of(fix.context.head)
    if surroundings.built_in:
        return {}
    ignored = IgnoredFiles(context.repository.root)
    needed = carry.by_convention(context, fix.plan, ignored, surroundings.toolchain.location)
    return {path: file for path, file in needed.items() if path not in context.head and ".egg-info/" not in path}


def _held_out(fix: Fix, hidden: Mapping[str, bytes]) -> dict[str, bytes]:
    return {f"held_out/{paths.relative(path, fix.plan.folder)}": content for path, content in hidden.items()}


def _papers(fix: Fix, visible: Pair) -> dict[str, bytes]:
    repository = fix.context.repository
    message = repository.git.output("log", "-1", "--no-show-signature", "--encoding=UTF-8", "--format=%B", _commit(fix))
    plain = ("--no-ext-diff", "--no-textconv", "--no-renames", "--src-prefix=a/", "--dst-prefix=b/")
    environment = environment_of(fix)
    about = {"origin": str(repository.root), **({"environment": str(environment)} if environment else {})}
    return {
        "prompt.md": prompt_from(message.decode(errors="replace")).encode(),
        "reference.patch": repository.git.output("diff-tree", "--binary", *plain, visible.broken.id, visible.fixed.id),
        "task.toml": os.fsencode(f"# Cut from commit {_commit(fix)}.\n{tomlkit.dumps(about)}"),
        CONTRACT_FILE: os.fsencode(_contract(fix, visible)),
    }


def _commit(fix: Fix) -> str:
    return fix.context.head.commit


def _contract(fix: Fix, visible: Pair) -> str:
    files = {*fix.sides, *(test.path for test in fix.targets(visible))}
    locked = sorted(path for path in files if fix.is_a_test_file(path) and path in visible.broken)
    terms = {
        "command": as_text(fix.plan.command),
        "folder": fix.plan.folder,
        "lock": ["./" + re.sub(r"[*?\[]", r"[\g<0>]", path) for path in locked],
        "must_fix": list(fix.must_fix(visible)),
        "known_failures": list(contract_names(visible.after.failures)),
        "held_out": "held_out",
    }
    own = msgspec.to_builtins(fix.plan.terms)
    inherited = _INHERITED if fix.context.contract_folder else _INHERITED + _INHERITED_GLOBS
    table = tomlkit.table()
    table.update({key: value for key, value in terms.items() if value} | {k: own[k] for k in inherited if k in own})
    for value in table.values():
        if isinstance(value, tomlkit.items.Array):
            value.multiline(len(value) > 1)
    return tomlkit.dumps({"tests": table})
