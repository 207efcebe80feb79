"""Committed symbolic links that lead to the repository's own files.

A link such as `tests/want.txt -> /home/me/shop/data/want.txt`, or `-> ../../shop/data/want.txt`, leaves a checkout and
comes back into the user's working tree. Every crossed run would then read head's file. In a checkout, it is made to
point at the checkout's own copy.
"""

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from truegreen.git.command import Git, nul_separated
from truegreen.git.ignored import ignored_by
from truegreen.git.trees import SYMLINK_MODE, Tree
from truegreen.records import paths

_LONGEST_CHAIN = 8


class Links:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    @cached_property
    def targets(self) -> dict[str, str]:
        """Each link that leads into the repository, and the path that it leads to."""
        found = ((link, self._target(link, written)) for link, written in self._written.items())
        return {link: target for link, target in found if target is not None}

    def followed(self, path: str) -> str:
        """The file that `path` stands for, once the links on its way are followed."""
        for _ in range(_LONGEST_CHAIN):
            link = next((each for each in (path, *paths.ancestors(path)) if each in self.targets), None)
            if link is None:
                break
            path = paths.join(self.targets[link], paths.relative(path, link))
        return path

    def other_names(self, path: str) -> list[str]:
        """The paths that reach a file by way of a link."""
        names = (
            paths.join(link, paths.relative(path, target))
            for link, target in self._ends.items()
            if paths.within(path, target)
        )
        return [name for name in names if name != path]

    def files_behind(self, link: str) -> list[str]:
        """What a link to a folder leads to, by the names that it gives them."""
        if (folder := self._ends.get(link)) is None or folder in self._tree:
            return []
        inside = (path for path in self._tree.entries if paths.within(path, folder))
        return [paths.join(link, paths.relative(path, folder)) for path in inside]

    def point_into(self, checkout: Path, base: Tree) -> None:
        """A link to what the base ignores, such as a data set, is left alone: no commit has a copy of that."""
        changed = []
        for link, target in self.targets.items():
            if not _leaves_the_tree(link, self._written[link]) or not (checkout / link).is_symlink():
                continue
            if os.path.lexists(checkout / target) or not _is_ignored(base, target):
                (checkout / link).unlink()
                (checkout / link).symlink_to(paths.relative(target, paths.parent(link)))
                changed.append(link)
        if changed:  # a test may check that `git status` is clean
            Git(checkout).output("update-index", "--assume-unchanged", "-z", "--stdin", stdin=nul_separated(changed))

    def with_targets(self, used: Iterable[str]) -> set[str]:
        return {name for path in used for name in (path, self.followed(path))} if self.targets else set(used)

    @cached_property
    def _written(self) -> dict[str, str]:
        links = (path for path, entry in self._tree.entries.items() if entry.mode == SYMLINK_MODE)
        return {link: os.fsdecode(self._tree.read(link) or b"") for link in links}

    @cached_property
    def _ends(self) -> dict[str, str]:
        return {link: self.followed(link) for link in self.targets}

    @cached_property
    def _worktrees(self) -> list[Path]:
        return [worktree.resolve() for worktree in self._tree.repository.worktrees]

    def _target(self, link: str, written: str) -> str | None:
        if not _leaves_the_tree(link, written):
            return paths.join(paths.parent(link), written)
        if "\0" in written:
            return None
        # A relative link may have been made in any of the worktrees.
        places = (Path(os.path.normpath(root / paths.parent(link) / written)) for root in self._worktrees)
        return next((inside for place in places if (inside := self._inside(place)) is not None), None)

    def _inside(self, place: Path) -> str | None:
        """The way to a worktree may lead through links, as `/tmp` does on macOS. One worktree may hold another."""
        for spelling in (place, Path(os.path.realpath(place))):
            for folder in (spelling, *spelling.parents):
                if Path(os.path.realpath(folder)) in self._worktrees:
                    return paths.join("", str(spelling.relative_to(folder)))
        return None


def _leaves_the_tree(link: str, written: str) -> bool:
    return written.startswith("/") or paths.within(paths.join(paths.parent(link), written), "..")


def _is_ignored(base: Tree, path: str) -> bool:
    return ignored_by(base, path) or ignored_by(base, f"{path}/")
