"""Find the places on this machine that hold a repository's commits, and so the fix that a task or a patch is after."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from truegreen.workspace.git import Git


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
