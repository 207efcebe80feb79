"""Lay a commit out in a new folder, and notice which of its files a command then writes to.

The checkout is complete, git works inside it, and none of the user's hooks, filters or export rules applies.
"""

import os
import shutil
import stat
from pathlib import Path

from truegreen.git import snapshot
from truegreen.git.command import Git, GitFailed
from truegreen.git.limited_history import Ancestry, limit_submodule
from truegreen.git.repository import Repository
from truegreen.git.snapshot import is_initialised
from truegreen.git.trees import SUBMODULE_MODE, Tree
from truegreen.records import paths
from truegreen.records.errors import CannotMeasure

_NO_USER_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}


def check_out(tree: Tree, folder: Path, ancestry: Ancestry | None = None) -> list[str]:
    """Returns the submodules and LFS files that could not be filled, since this clone lacks them.

    With `ancestry`, git in the checkout offers nothing but the tree's commit and what came before it.
    """
    unavailable = _lay_out(tree, folder, past_only=ancestry is not None)
    if ancestry:
        ancestry.limit(folder / ".git", tree.repository, tree.commit)
    return unavailable


def _lay_out(tree: Tree, folder: Path, *, past_only: bool) -> list[str]:
    repository = tree.repository
    _make_git_folder(repository, tree.commit, folder / ".git")
    git = Git(folder, _NO_USER_SETTINGS, (f"core.attributesFile={os.devnull}", "checkout.workers=0"))
    try:
        git.output("read-tree", "--reset", "-u", tree.commit)
    except GitFailed:
        _fetch_promised_files(tree)
        git.output("read-tree", "--reset", "-u", tree.commit)
    unavailable = _fill_submodules(tree, folder, past_only=past_only)
    if any("filter=lfs" in tree.text(path) for path in tree.entries if paths.name(path) == ".gitattributes"):
        unavailable += snapshot.fill_pointers(git, list(tree.entries), repository.common_folder, repository.root)
    return unavailable


def exclude(folder: Path, path: str) -> None:
    """Keep something that we added out of the checkout's `git status`."""
    with (folder / ".git/info/exclude").open("ab") as file:
        file.write(os.fsencode(f"/{path}\n"))


def copy_into(folder: Path, path: str, source: Path | bytes) -> None:
    """Put a file into a checkout. A link that the commit placed on the way is removed, not followed."""
    for above in reversed(list(paths.ancestors(path))[:-1]):
        if (folder / above).is_symlink() or (folder / above).is_file():
            (folder / above).unlink()
        (folder / above).mkdir(exist_ok=True)
    (folder / path).unlink(missing_ok=True)
    if isinstance(source, bytes):
        (folder / path).write_bytes(source)
    else:
        shutil.copy(source, folder / path)


def make_folder(folder: Path, path: str) -> bool:
    """Whether a checkout now has that folder. A file or a link that the commit placed on the way stays."""
    for each in reversed([path, *paths.ancestors(path)]):
        if (folder / each).is_symlink() or (folder / each).is_file():
            return False
        (folder / each).mkdir(exist_ok=True)
    return True


def _make_git_folder(repository: Repository, commit: str, git_folder: Path) -> None:
    for name in ("objects/info", "objects/pack", "refs/heads", "refs/tags", "info"):
        (git_folder / name).mkdir(parents=True)
    layout = "--format=%(objectname) %(refname)"
    refs = repository.git.output("for-each-ref", layout, "refs/tags", "refs/heads", "refs/remotes")
    (git_folder / "packed-refs").write_bytes(refs)
    (git_folder / "HEAD").write_text(f"{commit}\n")
    (git_folder / "objects/info/alternates").write_bytes(os.fsencode(f"{repository.objects}\n"))
    (git_folder / "config").write_text(
        "[core]\nrepositoryformatversion = 0\n"
        if repository.object_format == "sha1"
        else f"[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = {repository.object_format}\n"
    )
    if repository.shallow:
        shutil.copy(repository.common_folder / "shallow", git_folder)


def _fetch_promised_files(tree: Tree) -> None:
    """In a partial clone, a diff against nothing fetches the missing files in one go, into our store."""
    git = tree.repository.git
    nothing = git.text("hash-object", "-t", "tree", "--stdin")
    try:
        git.output("diff-tree", "-r", "--shortstat", nothing, tree.id)
    except GitFailed as error:
        if "promisor" not in error.complaint:
            raise
        problem = f"This partial clone lacks files of {tree.commit[:7]}, and its remote does not answer."
        raise CannotMeasure("git.partial_clone", problem, "Verify again when `git fetch` works.") from error


def _fill_submodules(tree: Tree, folder: Path, *, past_only: bool) -> list[str]:
    unavailable = []
    for path, entry in tree.entries.items():
        if entry.mode == SUBMODULE_MODE:
            missing = _fill_submodule(tree.repository, path, entry.object_id, folder / path, past_only=past_only)
            unavailable += [paths.join(path, inner) for inner in missing]
    return unavailable


def _fill_submodule(repository: Repository, path: str, commit: str, folder: Path, *, past_only: bool) -> list[str]:
    kept_in = [worktree / path for worktree in repository.worktrees if is_initialised(worktree / path)]
    places = [(start, False) for start in kept_in]
    # One that was moved, removed or deinitialised since is still in the git folder.
    for modules in dict.fromkeys([repository.git_folder / "modules", repository.common_folder / "modules"]):
        places += [(start, True) for start in _git_folders(modules)]
    for start, is_git_folder in places:
        with Repository(start, repository.home, is_git_folder=is_git_folder) as submodule:
            if submodule.find_commit(commit):
                unavailable = _lay_out(Tree(submodule, commit), folder, past_only=past_only)
                if past_only:
                    limit_submodule(folder / ".git", submodule, commit)
                return unavailable
    return [""]


def _git_folders(folder: Path) -> list[Path]:
    if (folder / "HEAD").is_file():
        return [folder]
    return [found for inner in sorted(folder.glob("*")) if inner.is_dir() for found in _git_folders(inner)]


class WriteWatch:
    """It goes by change times, which a program cannot set back, and not by git, which a command can configure."""

    def __init__(self, tree: Tree, checkout: Path, stamp: Path) -> None:
        self._tree, self._checkout = tree, checkout
        stamp.touch()  # the file system's clock is coarser than ours
        self._since = stamp.stat().st_ctime_ns

    def written(self) -> dict[str, bool]:
        """Each file written since the watch began, and whether it now differs from the commit's."""
        return {path: self._differs(path) for path in self._tree.entries if self._was_written(path)}

    def _was_written(self, path: str) -> bool:
        try:
            status = os.lstat(f"{self._checkout}/{path}")
        except OSError:
            return False
        return stat.S_ISREG(status.st_mode) and status.st_ctime_ns > self._since

    def _differs(self, path: str) -> bool:
        committed = self._tree.read(path) or b""
        try:
            with (self._checkout / path).open("rb") as file:
                return file.read(len(committed) + 1) != committed
        except OSError:
            return True
