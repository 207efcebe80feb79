"""Give a checkout the history of one commit, and nothing that came later.

An ordinary checkout borrows every object of the user's repository, which costs nothing. That will not do where a
later commit holds the answer, as it does for a graded patch. Such a checkout borrows packs of our own instead.

The packs are cut at every thousandth commit of the first-parent line, counted from the root, so that the commits of
one repository share most of them. A commit that is number 2,345 on its line gets three: commits 1 to 1,000,
1,001 to 2,000, and the rest. Whatever was committed on top of it is packed into the checkout itself.

`copies_of` finds the other places on this machine that hold the later commits, for the sandbox to hide.
"""

import itertools
import os
import tempfile
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

from truegreen.files.state_folder import private_folder
from truegreen.git.command import Git
from truegreen.git.repository import Repository
from truegreen.records.codec import digest

_COMMITS_PER_PACK = 1000


class Ancestry:
    """A commit with its ancestors, and the tags and branches that point at them."""

    def __init__(self, repository: Repository, commit: str) -> None:
        self._repository, self._commit = repository, commit
        self._refs = _refs_within(repository, commit)
        line = repository.git.text("rev-list", "--first-parent", "--reverse", commit).split()
        ends = [*line[_COMMITS_PER_PACK - 1 : -1 : _COMMITS_PER_PACK], commit]
        ranges = [ends[:1], *([end, f"^{start}"] for start, end in itertools.pairwise(ends))]
        ranges[-1] += sorted(set(self._refs.values()))  # an annotated tag is an object too
        # The same range has more commits in it once a shallow clone is deepened.
        boundary = (repository.common_folder / "shallow").read_text() if repository.shallow else ""
        kept_in = repository.home / "caches" / f"{repository.id}-history"
        self._ranges = {kept_in / digest([revisions, boundary])[:16]: revisions for revisions in ranges}
        self._packing = threading.Lock()

    @property
    def folders(self) -> list[Path]:
        """What a run must be able to read. Packs are made when first wanted, and again if they were pruned."""
        with self._packing:
            for folder, revisions in self._ranges.items():
                if not folder.is_dir():
                    self._make(folder, revisions)
        return list(self._ranges)

    def limit(self, git_folder: Path, repository: Repository, commit: str) -> None:
        """Cut a checkout of `commit`, which is ours or descends from it, off from the rest of `repository`."""
        _pack(repository, [commit, f"^{self._commit}"], git_folder / "objects")
        _offer_only(git_folder, self._refs, self.folders)

    def _make(self, folder: Path, revisions: list[str]) -> None:
        with tempfile.TemporaryDirectory(prefix="tmp-", dir=private_folder(folder.parent)) as scratch:
            _pack(self._repository, revisions, draft := Path(scratch, "objects"))
            try:
                draft.rename(folder)
            except OSError:
                if not folder.is_dir():  # otherwise another process was first
                    raise


def limit_submodule(git_folder: Path, repository: Repository, commit: str) -> None:
    """A submodule's commit is known only when it is checked out, so its whole history goes into the checkout."""
    refs = _refs_within(repository, commit)
    _pack(repository, [commit, *refs.values()], git_folder / "objects")
    _offer_only(git_folder, refs, ())


def _refs_within(repository: Repository, commit: str) -> dict[str, str]:
    options = ("--format=%(refname) %(objectname)", f"--merged={commit}", "refs/tags", "refs/heads", "refs/remotes")
    lines = filter(None, repository.git.text("for-each-ref", *options).split("\n"))
    return {name: target for name, _, target in (line.partition(" ") for line in lines)}


def _pack(repository: Repository, revisions: Iterable[str], objects: Path) -> None:
    """What a partial clone lacks is left out, not fetched. Deltas are reused, and no new ones are searched for."""
    options = ("-q", "--revs", "--non-empty", "--missing=allow-any", "--window=0", "--delta-base-offset")
    asked = "".join(f"{revision}\n" for revision in revisions).encode()
    repository.git.output("pack-objects", *options, str(private_folder(objects / "pack") / "pack"), stdin=asked)


def _offer_only(git_folder: Path, refs: dict[str, str], folders: Iterable[Path]) -> None:
    (git_folder / "packed-refs").write_bytes(os.fsencode("".join(f"{refs[name]} {name}\n" for name in refs)))
    (git_folder / "objects/info/alternates").write_bytes(os.fsencode("".join(f"{folder}\n" for folder in folders)))


def copies_of(clone: Path) -> list[Path]:
    """A clone's worktrees and git folder, and those of the repositories on this machine that it draws on."""
    found: dict[Path, None] = {}
    waiting = [clone.resolve()]
    while waiting:
        if (start := waiting.pop()) in found or not start.is_dir():
            continue
        git = Git(start, {"GIT_CEILING_DIRECTORIES": str(start.parent)})  # a plain folder is not the one around it
        if common := git.ask("rev-parse", "--git-common-dir"):
            found |= dict.fromkeys([start, (start / common).resolve()])
            waiting += [(start / place).resolve() for place in _related(git)]
    return list(found)


def _related(git: Git) -> Iterator[str]:
    yield from _after("worktree ", git.ask("worktree", "list", "--porcelain"))
    stores = git.using("core.quotePath=false").ask("count-objects", "-v")
    yield from map(os.path.dirname, _after("alternate: ", stores))
    remotes = (git.ask("config", "--get-regexp", r"^remote\..*\.url$") or "").splitlines()
    yield from (line.partition(" ")[2].removeprefix("file://") for line in remotes)


def _after(label: str, text: str | None) -> Iterable[str]:
    return (line.removeprefix(label) for line in (text or "").split("\n") if line.startswith(label))
