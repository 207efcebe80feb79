"""Make a task's folder from a commit. The folder appears whole or not at all, and `bench check` says if it is sound."""

import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

import msgspec
import tomlkit
from msgspec import Struct

from truegreen.bench.fixed_tests import (
    BeforeAndAfter,
    Fix,
    Withheld,
    contract_names,
    find_fix,
    hidden_files,
    visible_part,
)
from truegreen.contract.commands import as_text
from truegreen.engine import carried_files
from truegreen.engine.contracts import contract_in_force
from truegreen.engine.request import Context, Request
from truegreen.engine.suites import project_folder
from truegreen.files.state_folder import home_folder
from truegreen.git.checkout import check_out, copy_into
from truegreen.git.ignored import IgnoredFiles
from truegreen.git.repository import Repository
from truegreen.git.trees import Tree, changes_between
from truegreen.ledger.database import Ledger
from truegreen.records import paths
from truegreen.records.contract import CONTRACT_FILE
from truegreen.records.errors import CannotMeasure

_BOOKKEEPING = re.compile(
    r"""[\w-]+-(by|id|on|to|url):\ .*
    | (cc|link|differential\ revision):\ .*
    | (fix(es|ed)?|close[sd]?|resolve[sd]?|refs?|see|bug|issue):?
      ([\ ,]+([\w./-]*\#\d+|https?://\S++|[a-z]+-\d+|\d+))+\.?
    | fixes:\ [0-9a-f]{7,}\b.*
    | \(cherry\ picked\ from\ commit\ \w+\)
    | -{3,}""",
    re.IGNORECASE | re.VERBOSE,
)
_PULL_REQUEST = re.compile(r" \(#\d+\)$")
# What the repository's own contract says about how to run its tests. What it demands was for other work.
_INHERITED = ("runner", "report", "build", "setup", "flaky", "timeout", "contain", "credentials", "writable", "network")
_INHERITED_GLOBS = ("setup_inputs", "test_side", "code_side")


class Cut(Struct, frozen=True, kw_only=True):
    folder: str
    commit: str
    must_fix: tuple[str, ...]  # the visible tests that the fix turns green
    withheld: Withheld  # what the hidden tests have, and the visible ones lack
    hidden_files: tuple[str, ...]
    known_failures: tuple[str, ...]  # red before the commit and after it
    copied: tuple[str, ...]  # ignored files from the working tree


def cut_task(request: Request, folder: Path) -> Cut:
    _require_absent(folder)
    home = request.home or home_folder()
    with Repository(request.folder.absolute(), home) as repository, Ledger(home) as ledger:
        fix = find_fix(_context(request, repository, ledger))
        (visible, withheld), hidden = visible_part(fix), hidden_files(fix)
        _require_absent(folder)
        copied = _write_task(folder, fix, visible, hidden)
        return Cut(
            folder=str(folder),
            commit=fix.context.head.commit,
            must_fix=fix.must_fix(visible),
            withheld=withheld,
            hidden_files=tuple(hidden),
            known_failures=contract_names(visible.after.failures),
            copied=tuple(copied),
        )


def prompt_from(message: str) -> str:
    """A commit message as a prompt, without the lines that only say who made the fix or where to look it up."""
    title, *body = message.strip().splitlines() or [""]
    lines = [_PULL_REQUEST.sub("", title), *(line for line in body if not _BOOKKEEPING.fullmatch(line.strip()))]
    change = re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()
    if not change:
        return "Fix the bug that the failing tests show.\n"
    return f"Make this change to the project, so that its tests pass:\n\n{change}\n"


def _write_task(folder: Path, fix: Fix, visible: BeforeAndAfter, hidden: Mapping[str, bytes]) -> list[str]:
    """Returns the ignored files, such as generated code, that were copied from the working tree."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".truegreen-", dir=folder.parent) as scratch:
        draft = Path(scratch, "task")
        carried = _write_project(draft / "project", fix, visible)
        for path, content in {**_task_files(fix, visible), **_held_out(fix, hidden)}.items():
            (draft / path).parent.mkdir(parents=True, exist_ok=True)
            (draft / path).write_bytes(content)
        draft.rename(folder)
    return carried


def _environment_of(fix: Fix) -> Path | None:
    """The folder that holds the project's packages. A toolchain on the PATH needs no mention."""
    resolved = fix.engine.environments.of(fix.context.head)
    location = resolved.toolchain.location
    is_borrowed = location.name == "node_modules" or (location / "bin/python").exists()
    return location if is_borrowed and location.is_dir() and not resolved.built_in else None


def _write_project(project: Path, fix: Fix, visible: BeforeAndAfter) -> list[str]:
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
    context, resolved = fix.context, fix.engine.environments.of(fix.context.head)
    if resolved.built_in:
        return {}
    ignored = IgnoredFiles(context.repository.root)
    needed = carried_files.by_convention(context, fix.plan, ignored, resolved.toolchain.location)
    return {path: file for path, file in needed.items() if path not in context.head and ".egg-info/" not in path}


def _held_out(fix: Fix, hidden: Mapping[str, bytes]) -> dict[str, bytes]:
    return {f"held_out/{paths.relative(path, fix.plan.folder)}": content for path, content in hidden.items()}


def _task_files(fix: Fix, visible: BeforeAndAfter) -> dict[str, bytes]:
    repository = fix.context.repository
    message = repository.git.output("log", "-1", "--no-show-signature", "--encoding=UTF-8", "--format=%B", _commit(fix))
    plain = ("--no-ext-diff", "--no-textconv", "--no-renames", "--src-prefix=a/", "--dst-prefix=b/")
    environment = _environment_of(fix)
    about = {"origin": str(repository.root), **({"environment": str(environment)} if environment else {})}
    return {
        "prompt.md": prompt_from(message.decode(errors="replace")).encode(),
        "reference.patch": repository.git.output("diff-tree", "--binary", *plain, visible.broken.id, visible.fixed.id),
        "task.toml": os.fsencode(f"# Cut from commit {_commit(fix)}.\n{tomlkit.dumps(about)}"),
        CONTRACT_FILE: os.fsencode(_contract(fix, visible)),
    }


def _commit(fix: Fix) -> str:
    return fix.context.head.commit


def _contract(fix: Fix, visible: BeforeAndAfter) -> str:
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


def _require_absent(folder: Path) -> None:
    if os.path.lexists(folder):
        raise CannotMeasure("call.output", f"{folder} exists already.", "Name a new folder, such as SUITE/TASK.")


def _context(request: Request, repository: Repository, ledger: Ledger) -> Context:
    head = Tree(repository, repository.commit(request.revision or "HEAD"))
    parent = Tree(repository, _parent_of(repository, head.commit))
    return Context(
        request=request,
        repository=repository,
        ledger=ledger,
        head=head,
        base=parent,
        changes=changes_between(parent, head),
        contract=contract_in_force(repository, parent, None, project_folder(head, repository.prefix)),
    )


def _parent_of(repository: Repository, commit: str) -> str:
    header = repository.read(commit).partition(b"\n\n")[0].split(b"\n")
    parents, short = [line.split()[1].decode() for line in header if line.startswith(b"parent ")], commit[:7]
    if not parents:
        problem = f"{short} is a root commit, so there is no broken project before it."
        raise CannotMeasure("bench.root_commit", problem, "Choose a later commit that fixes a bug.")
    if len(parents) > 1:
        problem = f"{short} is a merge, so it has no one parent to be the broken project."
        next_step = f"Choose the commit that holds the fix: see `git log --oneline {short}^1..{short}^2`."
        raise CannotMeasure("bench.merge_commit", problem, next_step)
    if not repository.find_commit(parents[0]):
        problem = f"This clone is too shallow to hold the parent of {short}."
        raise CannotMeasure("base.shallow", problem, "Run `git fetch --unshallow`.")
    return parents[0]
