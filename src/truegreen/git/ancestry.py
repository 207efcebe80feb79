"""Walk a history, and separate the commits that were made in this clone from those that were pulled.

Names cannot tell them apart, since an agent commits as the person. Reflogs can.
"""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from truegreen.git import reflogs
from truegreen.git.repository import OUR_IDENTITY, Repository
from truegreen.git.trees import carried


def git_file(repository: Repository, name: str) -> list[str]:
    """The lines of a file in this worktree's git folder."""
    return [line for line in os.fsdecode(reflogs.content(str(repository.git_folder / name))).split("\n") if line]


def current_branch(repository: Repository) -> str:
    """Also in the middle of a rebase, when HEAD is detached."""
    places = ("rebase-merge/head-name", "rebase-apply/head-name", "HEAD")
    named = (line.removeprefix("ref: ") for place in places for line in git_file(repository, place))
    return next((name for name in named if name.startswith("refs/")), "")


def being_merged(repository: Repository) -> list[str]:
    """The commits whose work an unfinished merge, or squash merge, has already put on disk."""
    listed = (re.fullmatch(r"commit ([0-9a-f]{40,64})\b.*", line) for line in git_file(repository, "SQUASH_MSG"))
    commits = git_file(repository, "MERGE_HEAD") or [found[1] for found in listed if found][:1]
    return [commit for commit in commits if repository.find_commit(commit)]


def parents(repository: Repository, commit: str) -> list[str]:
    header = repository.read(commit).partition(b"\n\n")[0].split(b"\n")
    return [line.split()[1].decode() for line in header if line.startswith(b"parent ")]


def users_commit(repository: Repository, commit: str) -> str | None:
    """The commit itself or, for a snapshot or a base of our own making, the user's commit that it was built on."""
    ours = f"<{OUR_IDENTITY['GIT_COMMITTER_EMAIL']}> {OUR_IDENTITY['GIT_COMMITTER_DATE']}".encode()
    while ours in repository.read(commit).partition(b"\n\n")[0]:
        if not (before := parents(repository, commit)):
            return None
        commit = before[0]
    return commit


def rev_list(repository: Repository, starts: Iterable[str], stops: Iterable[str], *options: str) -> list[str]:
    """Each commit comes before its parents, if `--topo-order` is among the options."""
    revisions = "".join(f"{line}\n" for line in (*starts, *(f"^{stop}" for stop in stops)))
    return repository.git.text("rev-list", "--ignore-missing", "--stdin", *options, stdin=revisions.encode()).split()


def ancestors_among(repository: Repository, commits: Iterable[str], tips: Sequence[str]) -> set[str]:
    """A commit counts as its own ancestor."""
    known = {commit for commit in set(commits) if repository.find_commit(commit)}
    others = known.difference(tips)
    return known.difference(rev_list(repository, others, tips)) if others else known


def fetched(repository: Repository) -> list[str]:
    """The commits at which other people's work is known to have arrived. Pushing a commit does not make it one."""
    common, found = str(repository.common_folder), []
    for line in repository.git.text(
        "for-each-ref", "--format=%(objectname) %(refname) %(symref)", "refs/remotes"
    ).split("\n"):
        if len(words := line.split()) == 2:
            log = reflogs.moves(common, f"logs/{words[1]}")
            found += [move.commit for move in log if move.is_a_fetch][-1:] if log else [words[0]]
    for name in reflogs.names(common):
        if name.endswith("logs/HEAD"):
            found += [move.commit for move in reflogs.moves(common, name) if move.action.startswith("clone: ")]
    return list(dict.fromkeys(found))


def last_fetch(repository: Repository) -> list[tuple[str, str]]:
    """Each commit that the last fetch or pull in this worktree asked for, with the address that it came from."""
    rows = (line.split("\t", 2) for line in git_file(repository, "FETCH_HEAD"))
    return [(row[0], re.sub(r"^[\w -]*'.*?' of ", "", row[2])) for row in rows if len(row) == 3]


def is_this_clone(repository: Repository, address: str) -> bool:
    folder = Path(os.path.realpath(repository.root / address.removeprefix("file://")))
    return folder in (*repository.worktrees, repository.common_folder)


def made_here(repository: Repository, tips: Sequence[str], since: Sequence[str]) -> list[str]:
    """The commits after `since` that were not pulled, newest first.

    They are those that a reflog saw being made, even once pushed, and those that no fetch or pull brought.
    """
    if not (commits := rev_list(repository, tips, since, "--topo-order")):
        return []
    common = str(repository.common_folder)
    log = [
        move
        for name in reflogs.names(common)
        if not reflogs.is_of_a_remote(name)
        for move in reflogs.moves(common, name)
    ]
    made = {move.commit for move in log if move.makes_a_commit}
    if made.issuperset(commits):
        return commits
    pulled = [
        *fetched(repository),
        *(c for c, address in last_fetch(repository) if not is_this_clone(repository, address)),
    ]
    for move in log:  # a pull from an address that is no remote leaves no other trace
        if move.action.startswith("pull") and not move.makes_a_commit:
            pulled.append(move.commit)
        elif move.action.startswith("pull") and move.commit in commits:
            pulled += parents(repository, move.commit)[1:]
    made.update(rev_list(repository, tips, [*since, *pulled]))
    return [commit for commit in commits if commit in made]


def newest_foreign(repository: Repository, starts: Sequence[str], own: Collection[str]) -> list[str]:
    """The commits at which one's own work rests on other people's."""
    found, pending, seen = [], list(starts), set()
    while pending:
        if (commit := pending.pop(0)) in seen:
            continue
        seen.add(commit)
        if commit in own:
            pending += parents(repository, commit)
        else:
            found.append(commit)
    return found


def without(repository: Repository, commit: str, own: Iterable[str]) -> str:
    """The commit with `own` undone, newest first. Of a merge, that is what it changed beyond merging."""
    for each in own:
        before, *merged = parents(repository, each) or [""]
        for other in merged:
            if fork := repository.git.ask("merge-base", before, other):
                before = carried(repository, before, fork, other)
        if before:
            commit = carried(repository, commit, each, before)
    return commit
