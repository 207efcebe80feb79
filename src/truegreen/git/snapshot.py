"""A commit of what is really on disk, made without touching the user's index, refs or objects.

No filter runs, not even Git LFS's. An LFS pointer names its content by SHA-256, so we check that content ourselves
for a snapshot, and find it ourselves for a checkout.
"""

import contextlib
import os
import re
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from truegreen.files.stamps import file_sha256
from truegreen.git.command import Git, nul_separated
from truegreen.git.ignored import EXCLUDE_IGNORED
from truegreen.git.repository import Repository
from truegreen.records import paths
from truegreen.records.patterns import lazy_pattern

_POINTER = lazy_pattern(rb"\Aversion https://git-lfs\.github\.com/spec/v1\r?\n(?:.*\n)*?oid sha256:([0-9a-f]{64})")
_LARGEST_POINTER = 1024
_LARGE_BYTES = 10_000_000


_IN_AN_ENVIRONMENT = re.compile(r"(.+)/(pyvenv\.cfg|CACHEDIR\.TAG|conda-meta/history)")
# Whatever the repository's settings say, notice every edit that the file system can show.
_DISTRUST = ("core.trustctime=true", "core.checkStat=default", "core.ignoreStat=false", "core.safecrlf=false")


def snapshot(repository: Repository) -> str:
    """The working tree as a commit. That is HEAD itself when nothing differs."""
    commit = _commit_the_disk(repository)
    # Git has touched each object that it reused, so those are now checked. One that was damaged is written afresh.
    return _commit_the_disk(repository) if repository.store.mend() else commit


def large_untracked(repository: Repository, added: Iterable[str]) -> dict[str, int]:
    """The size in bytes of each large file, among those that a snapshot added, that the user never gave to git."""
    large = {}
    for path in added:
        with contextlib.suppress(OSError):
            if (size := os.lstat(repository.root / path).st_size) >= _LARGE_BYTES:
                large[path] = size
    tracked = set(repository.git.fields("ls-files", "-z")) if large else set()
    return {path: size for path, size in large.items() if path not in tracked}


def _commit_the_disk(repository: Repository) -> str:
    head = repository.find_commit("HEAD")
    with repository.private_index() as (git, index):
        if (repository.git_folder / "index").exists():
            # The copy keeps its time, by which git knows which cached file times it may trust.
            shutil.copy2(repository.git_folder / "index", index)
        git = git.using(*_DISTRUST, *_filters_off(git))
        submodules = _reveal_hidden_edits(git)
        changed = [path for path in _changed_files(git) if path not in submodules]
        changed = _really_changed(git, changed)
        if changed:
            git.output("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=nul_separated(changed))
        for path in submodules:
            _snapshot_submodule(repository, git, path)
        tree = git.text("write-tree")
    if head and tree == repository.tree_of(head):
        return head
    return repository.write_commit(tree, head, "Uncommitted work")


def _filters_off(git: Git) -> list[str]:
    """A clean filter could make the snapshot differ from the disk."""
    keys = (git.ask("config", "--name-only", "--get-regexp", r"^filter\.") or "").splitlines()
    drivers = sorted({key.rpartition(".")[0] for key in keys})
    return [f"{driver}.{part}" for driver in drivers for part in ("clean=", "process=", "required=false")]


def _reveal_hidden_edits(git: Git) -> set[str]:
    """Re-enter, with no flags or cached times, files that git was told to overlook. Returns the submodules."""
    overlooked, submodules = [], set()
    for line in git.fields("ls-files", "-z", "-v", "--stage"):
        details, _, path = line.partition("\t")
        tag = details[0]
        if details[2:8] == "160000":
            submodules.add(path)
        # A skip-worktree file that is absent belongs to a sparse checkout, and was not deleted.
        elif tag == "h" or (tag in "Ss" and os.path.lexists(git.folder / path)):
            overlooked.append(line[2:])
    if overlooked:
        git.output("update-index", "-z", "--index-info", stdin=nul_separated(overlooked))
    return submodules


def _changed_files(git: Git) -> list[str]:
    listed = git.fields("ls-files", "-z", "-t", "--modified", "--others", *EXCLUDE_IGNORED)
    # A name that ends in a slash is another repository.
    untracked = [line[2:] for line in listed if line[0] == "?" and not line.endswith("/")]
    environments = {found[1] for path in untracked if (found := _IN_AN_ENVIRONMENT.fullmatch(path))}
    kept = [path for path in untracked if environments.isdisjoint(paths.ancestors(path))]
    return [*dict.fromkeys(line[2:] for line in listed if line[0] != "?"), *kept]


def _snapshot_submodule(repository: Repository, git: Git, path: str) -> None:
    folder = repository.root / path
    if is_initialised(folder):
        with Repository(folder, repository.home) as submodule:
            git.output("update-index", "--cacheinfo", f"160000,{snapshot(submodule)},{path}")


def is_initialised(submodule: Path) -> bool:
    return (submodule / ".git").exists()


def _really_changed(git: Git, changed: Sequence[str]) -> list[str]:
    """Leave out files that differ from the index only by being the content of its pointer."""
    unchanged = set()
    for path in _tracked_by_lfs(git, changed):
        pointer = _POINTER.match((git.ask("cat-file", "blob", f":0:{path}") or "").encode(errors="replace"))
        if pointer and _holds(git.folder / path, pointer[1].decode()):
            unchanged.add(path)
    return [path for path in changed if path not in unchanged]


def fill_pointers(checkout: Git, files: Sequence[str], common_folder: Path, worktree: Path) -> list[str]:
    """Replace a checkout's pointers by their content. Returns those whose content this clone lacks."""
    missing = []
    for path in _tracked_by_lfs(checkout, files):
        file = checkout.folder / path
        if file.is_symlink() or not file.is_file() or file.stat().st_size > _LARGEST_POINTER:
            continue
        if pointer := _POINTER.match(file.read_bytes()):
            wanted = pointer[1].decode()
            stored = common_folder / "lfs/objects" / wanted[:2] / wanted[2:4] / wanted
            if source := next((f for f in (stored, worktree / path) if _holds(f, wanted)), None):
                shutil.copyfile(source, file)
            else:
                missing.append(path)
    return missing


def _holds(file: Path, wanted: str) -> bool:
    return file.is_file() and file_sha256(file) == wanted


def _tracked_by_lfs(git: Git, files: Sequence[str]) -> Iterable[str]:
    if not files:
        return []
    fields = git.text("check-attr", "-z", "--stdin", "filter", stdin=nul_separated(files)).split("\0")
    return [path for path, value in zip(fields[0::3], fields[2::3], strict=False) if value == "lfs"]
