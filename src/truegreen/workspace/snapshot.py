"""A commit of what is really on disk, made without touching the user's index, refs or objects."""

import os
import re
import shutil
from pathlib import Path

from truegreen.records import paths
from truegreen.workspace import lfs
from truegreen.workspace.git import Git, nul_separated
from truegreen.workspace.ignored import EXCLUDE_IGNORED
from truegreen.workspace.repository import Repository

_IN_AN_ENVIRONMENT = re.compile(r"(.+)/(pyvenv\.cfg|CACHEDIR\.TAG|conda-meta/history)")
# Whatever the repository's settings say, notice every edit that the file system can show.
_DISTRUST = ("core.trustctime=true", "core.checkStat=default", "core.ignoreStat=false", "core.safecrlf=false")


def snapshot(repository: Repository) -> str:
    """The working tree as a commit. That is HEAD itself when nothing differs."""
    commit = _commit_the_disk(repository)
    # Git has touched each object that it reused, so those are now checked. One that was damaged is written afresh.
    return _commit_the_disk(repository) if repository.store.mend() else commit


def _commit_the_disk(repository: Repository) -> str:
    head = repository.find_commit("HEAD")
    with repository.private_index() as (git, index):
        if (repository.git_folder / "index").exists():
            # The copy keeps its time, by which git knows which cached file times it may trust.
            shutil.copy2(repository.git_folder / "index", index)
        git = git.using(*_DISTRUST, *_filters_off(git))
        submodules = _reveal_hidden_edits(git)
        changed = [path for path in _changed_files(git) if path not in submodules]
        changed = lfs.really_changed(git, changed)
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
