"""Which verified work newer work has replaced, so that nobody is asked about it any more.

Work is replaced when git has left it behind, by an amend, a rebase or a deleted branch, or when a later verification
of work that builds on it judged all of it again:

    base - A - B    verified    judged    A is
                    B           A and B   replaced, since B's report shows whatever is left of A's findings
                    B --base A  B alone   not replaced while a finding of its own is open

What a branch or a worktree holds right now is replaced only by another verification of that very work.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from truegreen.git.repository import Repository
from truegreen.git.revisions import choose_subject
from truegreen.records.errors import CannotMeasure


class Verified(NamedTuple):
    """The newest verification of one commit, under one base and contract."""

    record: int
    commit: str
    base: str
    contract: str
    snapshot: bool
    session: bool  # against an agent session's base


class Replacements:
    """Branches move, so this holds for one moment. `verified` leaves out what could not be measured."""

    def __init__(self, repository: Repository, verified: Sequence[Verified]) -> None:
        self._repository, self._git, self._verified = repository, repository.git, verified
        self._descendants: dict[str, set[str]] = {}
        self._covered: dict[tuple[str, str, str], bool] = {}

    def is_left_behind(self, work: Verified) -> bool:
        return work.commit not in self._starts or self._starts[work.commit] in self._left_behind

    def is_judged_again(self, old: Verified, *, is_open: Callable[[], bool]) -> bool:
        """Of work that was not left behind. `is_open` is slow, and is asked only where the answer turns on it."""
        start = self._starts[old.commit]
        later = [new for new in self._verified if new.record > old.record and new.contract == old.contract]
        again = [new for new in later if new.commit == old.commit and old.session]
        further = [new for new in later if new.commit != old.commit and (old.snapshot or not new.snapshot)]
        if further and not self._is_held(old):
            again += (new for new in further if self._starts.get(new.commit) in self._building_on(start))
        return any(self._covers(new.base, start, old.base) for new in again) or bool(again and not is_open())

    def _covers(self, new_base: str, commit: str, old_base: str) -> bool:
        """Whether the new base holds nothing of the work from the old base to the commit."""
        if new_base in (old_base, ""):
            return True
        if (asked := (new_base, commit, old_base)) not in self._covered:
            shared = self._git.ask("merge-base", new_base, commit)
            self._covered[asked] = bool(
                shared and old_base and self._git.ask("merge-base", "--is-ancestor", shared, old_base) is not None
            )
        return self._covered[asked]

    def _building_on(self, commit: str) -> set[str]:
        if commit not in self._descendants:
            self._descendants[commit] = {commit, *self._walk("--ancestry-path", f"^{commit}")}
        return self._descendants[commit]

    def _is_held(self, work: Verified) -> bool:
        return work.commit in (self._uncommitted if work.snapshot else self._tips)

    @cached_property
    def _starts(self) -> dict[str, str]:
        """The last real commit of each piece of work that still exists."""
        find = self._repository.find_commit
        found = {work.commit: find(work.commit + "^" * work.snapshot) for work in self._verified}
        # Before the first commit, a snapshot has no parent.
        return {commit: start or commit for commit, start in found.items() if start or find(commit)}

    @cached_property
    def _tips(self) -> set[str]:
        lines = self._git.text("worktree", "list", "--porcelain").split("\n")
        heads = {line.removeprefix("HEAD ") for line in lines if line.startswith("HEAD ") and line.strip("HEAD 0")}
        return heads | set(self._git.text("rev-parse", "--branches").split())

    @cached_property
    def _uncommitted(self) -> set[str]:
        """Agents in two worktrees may start from one commit, and neither's work replaces the other's."""
        found = set()
        for folder in self._repository.worktrees if len(self._repository.worktrees) > 1 else ():
            with suppress(CannotMeasure), Repository(folder, self._repository.home) as worktree:
                found.add(choose_subject(worktree, None).commit)
        return found

    @cached_property
    def _left_behind(self) -> set[str]:
        """Only a reflog still knows these. A commit that was fetched by its id, and was never on a branch, is not."""
        tips = [f"^{tip}" for tip in self._tips]
        loose = self._walk("--not", "--remotes", "--tags", "--not", more=tips)
        return loose and loose - self._walk("--not", "--reflog", "--not", more=tips)

    def _walk(self, *options: str, more: Sequence[str] = ()) -> set[str]:
        """The verified commits and their ancestors, as these options of `git rev-list` limit them."""
        starts = "".join(f"{line}\n" for line in (*set(self._starts.values()), *more))
        return set(self._git.text("rev-list", *options, "--stdin", stdin=starts.encode()).split())
