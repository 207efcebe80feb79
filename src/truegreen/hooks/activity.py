"""Note who was at work when commits were made in the repository: the agent during a turn, the person between turns.

All the worktrees of a repository share its commits, so a commit that was made in another one can be merged here as if
it had been pulled. Each prompt and each stop therefore reads what the reflogs have gained. Git is seldom started.
"""

import os
import time
import zlib

from truegreen.git import reflogs
from truegreen.git.reflogs import Move
from truegreen.hooks.locations import Worktree, worktree_at
from truegreen.hooks.session import Authorship, Session, last_active, sessions_of

_MOST_REMEMBERED = 1000


def note_the_persons_turn(session: Session) -> None:
    authorship = session.authorship
    if worktree := worktree_at(session.root):
        gained = _gained(authorship, worktree)
        local = (moves for name, moves in gained.items() if not reflogs.is_of_a_remote(name))
        authorship.others_commits = _joined(authorship.others_commits, [move for moves in local for move in moves])
        authorship.turn_began = time.time()
        authorship.worktrees = [name for name in authorship.reflog_marks if name.endswith("logs/HEAD")]


def note_the_agents_turn(session: Session) -> None:
    if (worktree := worktree_at(session.root)) is None:
        return
    authorship = session.authorship
    for name, moves in _gained(authorship, worktree).items():  # the worktrees' reflogs come before the remotes'
        made = [move for move in moves if move.makes_a_commit]
        if reflogs.is_of_a_remote(name):
            known = {*authorship.others_commits, *authorship.branch_tips, *authorship.made_here, *session.base.taken_in}
            if pushed := [move for move in moves if move.is_a_push and move.commit not in known]:
                fetched = {move.commit for move in _fetches(worktree)}
                own = [move for move in pushed if move.commit not in fetched]
                authorship.made_elsewhere = _joined(authorship.made_elsewhere, own)
        elif name.endswith("logs/HEAD"):
            there = _worktree_of(name, worktree)
            if there and there.root == worktree.root:
                authorship.made_here = _joined(authorship.made_here, made)
            elif there and _is_someone_elses(session, name, there):
                authorship.others_commits = _joined(authorship.others_commits, moves)
            else:
                authorship.made_elsewhere = _joined(authorship.made_elsewhere, made)


def _is_someone_elses(session: Session, name: str, there: Worktree) -> bool:
    """Another session works there, or it is where the person keeps the trunk checked out."""
    was_there_before = name in session.authorship.worktrees
    for other in sessions_of(there):
        if other.turn.in_turn or last_active(other) >= session.authorship.turn_began:
            is_another = other.name_hash != session.name_hash
            return is_another and (was_there_before or not (other.told.open_findings or other.check.pending))
    if not was_there_before:
        return False
    from pathlib import Path

    from truegreen.git.repository import Repository
    from truegreen.git.revisions import find_branches
    from truegreen.hooks.locations import home

    with Repository(Path(there.root), Path(home())) as repository:
        branches = find_branches(repository)
    return bool(branches.trunk) and branches.current == branches.local_trunk


def _worktree_of(name: str, ours: Worktree) -> Worktree | None:
    """The one that a reflog of HEAD belongs to, if it is still there."""
    git_folder = os.path.dirname(os.path.dirname(os.path.join(ours.common_folder, name)))
    if git_folder == ours.git_folder:
        return ours
    marker = os.path.join(git_folder, os.fsdecode(reflogs.content(os.path.join(git_folder, "gitdir"))).rstrip("\n"))
    there = worktree_at(os.path.dirname(os.path.normpath(marker)))
    return there if there and there.git_folder == git_folder else None


def _fetches(worktree: Worktree) -> list[Move]:
    logs = (
        reflogs.moves(worktree.common_folder, name)
        for name in reflogs.names(worktree.common_folder)
        if reflogs.is_of_a_remote(name)
    )
    return [move for log in logs for move in log if move.is_a_fetch]


def _gained(authorship: Authorship, worktree: Worktree) -> dict[str, list[Move]]:
    """The new lines of each reflog. If a reflog was trimmed or replaced, its lines' times say which are new."""
    gained, marks, now = {}, {}, int(time.time())
    for name in reflogs.names(worktree.common_folder):
        path = os.path.join(worktree.common_folder, name)
        size, checksum = marks[name] = authorship.reflog_marks.get(name, [0, 0])
        if _size(path) != size:
            data = reflogs.content(path)
            marks[name] = [len(data), zlib.crc32(data)]
            if not authorship.reflogs_read:
                continue
            if zlib.crc32(data[:size]) == checksum:
                gained[name] = reflogs.moves_in(data[size:])
            else:
                gained[name] = [move for move in reflogs.moves_in(data) if move.time >= authorship.reflogs_read]
    authorship.reflog_marks, authorship.reflogs_read = marks, now
    return gained


def _size(path: str) -> int:
    try:
        return os.path.getsize(path)
    except (FileNotFoundError, NotADirectoryError):
        return 0


def _joined(commits: list[str], moves: list[Move]) -> list[str]:
    return list(dict.fromkeys([*commits, *(move.commit for move in moves)]))[-_MOST_REMEMBERED:]
