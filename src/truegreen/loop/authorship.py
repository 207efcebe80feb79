"""Which commits are the agent's own work in this session, and which are other people's."""

import os

from truegreen.loop.places import worktree_at
from truegreen.loop.session import Session
from truegreen.workspace import ancestry, reflogs
from truegreen.workspace.repository import Repository


def reflog(repository: Repository) -> list[reflogs.Move]:
    """Of this worktree's HEAD."""
    return list(map(reflogs.Move, ancestry.git_file(repository, "logs/HEAD")))


def branch_tips(repository: Repository, *, apart_from: str = "") -> list[str]:
    lines = repository.git.text("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads").splitlines()
    return [line.partition(" ")[0] for line in lines if line.partition(" ")[2] != apart_from]


def own_commits(repository: Repository, session: Session, tips: list[str]) -> set[str]:
    """Those that a reflog saw the agent make, even once pushed; and those that nobody else is known to have made.

    The second kind covers every route that leaves no reflog behind, such as a worktree that has been removed.
    """
    log = reflog(repository)
    from_outside = []
    for commit, address in ancestry.last_fetch(repository):
        if copied := _made_in_the_agents_clone(repository, session, address, {move.email for move in log}):
            session.made_elsewhere = list(dict.fromkeys([*session.made_elsewhere, *copied]))
        elif not ancestry.is_this_clone(repository, address):
            from_outside.append(commit)
    made = {*session.made_elsewhere, *(move.commit for move in log[session.reflog_start :] if move.makes_a_commit)}
    remotes = repository.git.text("for-each-ref", "--format=%(objectname)", "refs/remotes").split()
    theirs = {*session.branch_tips, *session.others_commits, *from_outside, *remotes, *ancestry.fetched(repository)}
    if not log:  # with reflogs switched off, nothing tells who worked on the other branches
        theirs.update(branch_tips(repository, apart_from=ancestry.current_branch(repository)))
    return made.union(ancestry.rev_list(repository, tips, [*session.anchors, *(theirs - made)], "--not", "--tags"))


def _made_in_the_agents_clone(repository: Repository, session: Session, address: str, emails: set[str]) -> list[str]:
    """If the address is a clone that was made of this repository during the turn: what was committed there as us."""
    folder = repository.root / address.removeprefix("file://")
    clone = worktree_at(str(folder)) if os.path.exists(folder / ".git") else None
    log = reflogs.moves(clone.git_folder, "logs/HEAD") if clone else []
    if not (clone and log and log[0].action.startswith("clone: from ")):
        return []
    untouched_since_cloning = os.path.join(clone.common_folder, "objects", "info")
    is_new = os.path.exists(untouched_since_cloning) and os.path.getmtime(untouched_since_cloning) >= session.turn_began
    is_ours = ancestry.is_this_clone(repository, log[0].action.removeprefix("clone: from "))
    return [move.commit for move in log if is_new and is_ours and move.makes_a_commit and move.email in emails]
