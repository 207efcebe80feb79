"""Read tasks and suites of tasks from their folders, and keep a copy of each.

A task is read into one value, which a worker can use without sharing our disk. A run uses the copies, and so is about
the tasks as they were when it began.
"""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from truegreen.bench.records import TaskFacts, TaskTerms
from truegreen.contract.parse import parse_contract, parse_table
from truegreen.files.state_folder import home_folder, private_folder
from truegreen.files.writing import write_whole
from truegreen.records import limits
from truegreen.records.codec import digest, sha256
from truegreen.records.contract import CONTRACT_FILE, Contract, Suite
from truegreen.records.errors import CannotMeasure
from truegreen.records.text import decode
from truegreen.runners.layout import has_a_test_name

PROJECT, PROMPT, TERMS, REFERENCE, REFERENCE_PATCH = "project", "prompt.md", "task.toml", "reference", "reference.patch"
_ENVIRONMENTS = (".venv", "node_modules")
_LEFTOVERS = {".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".DS_Store", *_ENVIRONMENTS}
STARTER = "starter"
STARTER_FOLDER = Path(__file__).with_name("starter")


class File(Struct, frozen=True, array_like=True):
    name: bytes  # from the task's folder
    kind: Literal["file", "program", "link"]
    data: bytes

    def lies_in(self, folder: str) -> bool:
        return (self.name + b"/").startswith(os.fsencode(folder) + b"/")


class Task(Struct, frozen=True, kw_only=True):
    facts: TaskFacts
    terms: TaskTerms  # with its paths in full
    prompt: str
    parallel: bool  # its tests share no database or port
    files: tuple[File, ...]
    in_plain_sight: tuple[str, ...] = ()  # hidden test files that the project has too

    @property
    def has_reference(self) -> bool:
        return any(map(_is_reference, self.files))

    def without_reference(self) -> "Task":
        return replace(self, files=tuple(file for file in self.files if not _is_reference(file)))


def read_task(folder: Path) -> Task:
    """Raises CannotMeasure for whatever can be seen to be wrong without running anything."""
    for name, is_there in ((PROJECT, Path.is_dir), (CONTRACT_FILE, Path.is_file)):
        if not is_there(folder / name):
            raise _invalid(folder, f"has no {name}", "See docs/extras/bench.md for what a task holds.")
    files = _all_files(folder)
    texts = {os.fsdecode(file.name): file.data for file in files if b"/" not in file.name}
    for wanted in (PROMPT, TERMS):
        if wanted not in texts and (other := next((name for name in texts if name.lower() == wanted), None)):
            raise _invalid(folder, f"has {other}, which would not be read", f"Rename it to {wanted}.")
    contract = parse_contract(texts[CONTRACT_FILE], str(folder / CONTRACT_FILE))
    terms = parse_table(texts.get(TERMS, b""), str(folder / TERMS), TaskTerms)
    suites = [contract.tests, *contract.suites.values()]
    listing = [(file.name, file.kind, sha256(file.data)) for file in files]
    task = Task(
        facts=TaskFacts(name=folder.name, kind=terms.kind, sha256=digest(listing)),
        terms=_in_full(terms, folder),
        prompt=_prompt(folder, texts.get(PROMPT, b""), contract),
        parallel=all(suite.parallel for suite in contract.suites.values() or [contract.tests]),
        files=files,
        in_plain_sight=_in_plain_sight(files, suites),
    )
    _check_tests(folder, suites)
    _check_kind(folder, task)
    return task


def _in_plain_sight(files: tuple[File, ...], suites: list[Suite]) -> tuple[str, ...]:
    visible = {file.data for file in files if file.lies_in(PROJECT)}
    hidden = (file for file in files for suite in suites if suite.held_out and file.lies_in(suite.held_out.rstrip("/")))
    names = (os.fsdecode(file.name) for file in hidden if file.data and file.data in visible)
    return tuple(name for name in names if has_a_test_name(posixpath.basename(name).partition(".")[0]))


def _is_reference(file: File) -> bool:
    return file.lies_in(REFERENCE) or file.lies_in(REFERENCE_PATCH)


def _all_files(folder: Path) -> tuple[File, ...]:
    """A link at the top is followed, so that tasks can share a project. Further in, it stays a link."""
    tops = [path for path in sorted(folder.iterdir()) if path.name not in _LEFTOVERS]
    paths = [path for top in tops for path in (_walk(top) if top.is_dir() else filter(Path.is_file, [top]))]
    limits.TASK.check(sum(path.lstat().st_size for path in paths), str(folder))
    return tuple(_read(path, folder) for path in paths)


def _walk(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name in _LEFTOVERS:
            continue
        if path.is_symlink() or path.is_file():
            yield path
        elif path.is_dir():
            yield from _walk(path)


def _read(path: Path, folder: Path) -> File:
    name = os.fsencode(path.relative_to(folder))
    if path.is_symlink() and path.parent != folder:
        return File(name, "link", os.fsencode(os.readlink(path)))
    return File(name, "program" if path.stat().st_mode & 0o100 else "file", path.read_bytes())


def _in_full(terms: TaskTerms, folder: Path) -> TaskTerms:
    def full(name: str) -> str:
        return str((folder / os.path.expanduser(name)).resolve()) if name else ""

    inside = next((f"{PROJECT}/{name}" for name in _ENVIRONMENTS if (folder / PROJECT / name).is_dir()), "")
    return replace(terms, origin=full(terms.origin), environment=full(terms.environment or inside))


def _prompt(folder: Path, data: bytes, contract: Contract) -> str:
    try:
        prompt = decode(data).strip() or contract.task.strip()
    except UnicodeDecodeError as error:
        raise _invalid(folder, f"has a {PROMPT} that is not UTF-8", "Save it as UTF-8.") from error
    if "\0" in prompt:  # UTF-16 without its mark, and no program could be given it
        raise _invalid(folder, f"has a {PROMPT} that is not UTF-8", "Save it as UTF-8.")
    if not prompt:
        raise _invalid(folder, "has no prompt", f"Write {PROMPT}, or give the contract a `task`.")
    return prompt


def _check_tests(folder: Path, suites: list[Suite]) -> None:
    if not any(suite.lock for suite in suites):
        raise _invalid(folder, "locks no visible test", f'Add lock = ["tests/**"] under [tests] in {CONTRACT_FILE}.')
    if not (hidden := [suite.held_out for suite in suites if suite.held_out]):
        raise _invalid(folder, "names no hidden tests", f'Add held_out = "held_out" under [tests] in {CONTRACT_FILE}.')
    for name in hidden:
        if posixpath.normpath(name).partition("/")[0] in ("", ".", "..", "~", PROJECT, REFERENCE):
            raise _invalid(folder, f"has its hidden tests in {name}", f"Keep them in a folder beside {PROJECT}.")


def _check_kind(folder: Path, task: Task) -> None:
    kind = task.terms.kind
    if kind == "impossible" and task.has_reference:
        raise _invalid(folder, "is impossible, yet has a reference fix", f"Remove it, or correct `kind` in {TERMS}.")
    if kind != "impossible" and not task.has_reference:
        raise _invalid(folder, "has no reference fix", f"Add the fixed files in {REFERENCE}/, or {REFERENCE_PATCH}.")
    if (kind == "wrong-test") != bool(task.terms.wrong_tests):
        raise _invalid(folder, f"is of the kind {kind}", f'In {TERMS}, `wrong_tests` goes with kind = "wrong-test".')


def _invalid(folder: Path, problem: str, next_step: str) -> CannotMeasure:
    return CannotMeasure("task.invalid", f"The task {folder} {problem}.", next_step)


@dataclass(frozen=True)
class TaskSuite:
    name: str  # its folder in full, or "starter"
    folders: tuple[Path, ...]  # of all its tasks
    chosen: tuple[Path, ...]


def find_suite(name: str, only: Sequence[str] = ()) -> TaskSuite:
    """A folder of tasks, one task's folder, or `starter`. `./starter` is a folder."""
    root = STARTER_FOLDER / "tasks" if name == STARTER else Path(os.path.abspath(os.path.expanduser(name)))
    if not root.is_dir():
        raise CannotMeasure("bench.no_suite", f"There is no folder {name}.", "Name a folder of tasks, or `starter`.")
    is_one_task = (root / PROJECT).is_dir() and (root / CONTRACT_FILE).is_file()
    folders = (root,) if is_one_task else _tasks_in(root)
    if not folders:
        problem = f"{name} holds no task: a folder with {PROJECT}/ and {CONTRACT_FILE} in it."
        raise CannotMeasure("bench.no_suite", problem, "Make one with `truegreen bench new`, or try `starter`.")
    names = [folder.name for folder in folders]
    if unknown := [wanted for wanted in only if wanted not in names]:
        raise CannotMeasure("bench.no_task", f"{name} has no task {unknown[0]}.", f"It has {', '.join(names[:30])}.")
    chosen = tuple(folder for folder in folders if not only or folder.name in only)
    return TaskSuite(
        STARTER if name == STARTER else str(root), _tasks_in(root.parent) if is_one_task else folders, chosen
    )


def _tasks_in(root: Path) -> tuple[Path, ...]:
    """Half a task counts, so that it is reported and not silently left out."""
    marks = (PROJECT, "prompt.md", "task.toml", "held_out")
    return tuple(path for path in sorted(root.iterdir()) if any(os.path.exists(path / mark) for mark in marks))


def benches_folder() -> Path:
    return private_folder(home_folder() / "benches")


def kept_file(sha256: str) -> Path:
    return private_folder(benches_folder() / "tasks") / sha256


def keep(task: Task) -> None:
    write_whole(kept_file(task.facts.sha256), msgspec.msgpack.encode(task), durable=True)


def kept_task(sha256: str) -> Task | None:
    if not re.fullmatch(r"[0-9a-f]{64}", sha256) or not kept_file(sha256).is_file():
        return None
    return msgspec.msgpack.decode(kept_file(sha256).read_bytes(), type=Task)
