"""Ignored files that a checkout needs. They are copied for each run, listed by digest, and never stored."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from truegreen.contract.globs import matching
from truegreen.engine.request import Context
from truegreen.engine.suites import Plan
from truegreen.git.ignored import IgnoredFiles
from truegreen.git.snapshot import snapshot
from truegreen.git.trees import Tree, changes_between
from truegreen.masking import values
from truegreen.records import limits, paths
from truegreen.records.runs import Run, TestResult

NATIVE_SOURCES = (".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".pyx", ".pxd", ".pxi", ".rs", ".f", ".f90", ".cu", ".zig")
BUILDS = (".so", ".pyd", ".dylib", ".node")
_QUOTED = re.compile(r"""['"]([^'"\n]{1,400})['"]""")
_UNQUOTED = r"""[^\s'":]+"""
_HAS_A_SUFFIX = re.compile(r"\w\.\w").search
ABSENT = re.compile(
    r"(?i)No such file|NotFound|NoSuchFile|ENOENT|Cannot find|does not exist|not found|no matching files"
    r"|No module named|is not in std|no required module|Failed to (load|resolve)"
)


def is_dotenv(path: str) -> bool:
    return bool(re.fullmatch(r"\.env(\..+)?|.+\.env", paths.name(path)))


def by_convention(context: Context, plan: Plan, ignored: IgnoredFiles, environment: Path) -> dict[str, Path]:
    """From this worktree and, if the environment is borrowed from another, from that one too."""
    repository = context.repository
    lenders = [worktree for worktree in repository.worktrees if environment.is_relative_to(worktree)]
    base, head = plan.project(context.base_tree), plan.project(context.head)
    carried: dict[str, Path] = {}
    for worktree in dict.fromkeys([*lenders, repository.root]):
        files = ignored if worktree == ignored.root else IgnoredFiles(worktree)
        carried |= {path: worktree / path for path in plan.runner.carries(files, base, head)}
    return carried


def by_request(context: Context, plan: Plan, ignored: IgnoredFiles) -> dict[str, Path]:
    """`.env` files, and whatever the contract lists."""
    listed = matching(plan.terms.carry, context.contract_folder, ignored.all()) if plan.terms.carry else []
    return {path: ignored.root / path for path in (*filter(is_dotenv, ignored.loose), *listed)}


def dotenv_in(*trees: Tree | None) -> tuple[tuple[str, str], ...]:
    """The path and text of each dotenv file that git has. It needs no carrying, and holds secrets all the same."""
    found: dict[tuple[str, str], None] = {}
    for tree in filter(None, trees):
        for path in (path for path in tree.entries if ".env" in path and values.is_dotenv(paths.name(path))):
            with contextlib.suppress(limits.TooLarge):
                found[path, (tree.read(path, limits.SOURCE) or b"").decode("utf-8-sig", "surrogateescape")] = None
    return tuple(found)


def from_a_build(folder: Path) -> dict[str, Path]:
    """What the set-up command made, apart from the environment itself."""
    return {path: folder / path for path in IgnoredFiles(folder, untracked=True).all()}


def stale_builds(context: Context, carried: Iterable[str], head_run: Run) -> dict[str, tuple[str, ...]]:
    """One build, carried or installed, cannot stand for commits whose native sources differ from it."""
    builds = [path for path in carried if path.endswith(BUILDS) and path not in context.head]

    def is_used(build: str) -> bool:
        imported = head_run.loaded is None or build in head_run.loaded
        return imported or bool(context.head.mentioning(paths.name(build).partition(".")[0], "*.py"))

    if not (used := [*filter(is_used, builds), *head_run.installed_builds]):
        return {}
    on_disk = Tree(context.repository, snapshot(context.repository))
    changed = {change.path for change in (*context.changes, *changes_between(context.head, on_disk))}
    submodules = {folder for build in used if build in builds for folder in paths.ancestors(build)} & changed
    sources = tuple(sorted(submodules | {path for path in changed if path.endswith(NATIVE_SOURCES)}))
    return dict.fromkeys(used, sources) if sources else {}


def missed_by(context: Context, plan: Plan, run: Run | None) -> set[str]:
    """Files of the working tree that a run's failures asked for, and that no commit has."""
    root = context.repository.root
    return {path for path in _named_in(context, plan, run) if os.path.isfile(root / path)}


def _named_in(context: Context, plan: Plan, run: Run | None) -> set[str]:
    checkout_name = context.repository.root.name
    named = {path for test in (run.failures if run else ()) for path in _asked_for(test, plan, checkout_name)}
    return {path for path in named if not f"{path}/".startswith(("../", "/", ".git/")) and path not in context.head}


def _asked_for(test: TestResult, plan: Plan, checkout_name: str) -> Iterator[str]:
    if test.missing:
        stems = [paths.join(plan.folder, root + test.missing.replace(".", "/")) for root in ("", "src/")]
        yield from (stem + end for stem in stems for end in (*plan.runner.source_suffixes, "/__init__.py"))
    if ABSENT.search(test.message):
        root = f"/checkout/{checkout_name}/"
        whole_paths = re.findall(re.escape(root) + _UNQUOTED, test.message)
        for name in (*_QUOTED.findall(test.message), *whole_paths, *filter(_HAS_A_SUFFIX, test.message.split())):
            _, in_checkout, rest = name.rstrip(":,.").partition(root)
            yield paths.join("", rest) if in_checkout else paths.join(plan.folder, name)
