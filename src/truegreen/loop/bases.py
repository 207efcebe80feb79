"""A session's base: everything in the working tree that is not the agent's doing.

It starts as a snapshot. Other people's commits and the person's edits between turns are carried into it.
Nothing that the agent does, committed or not, moves it.
"""

from truegreen.loop import activity, authorship
from truegreen.loop.session import Session
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Subject
from truegreen.workspace import ancestry
from truegreen.workspace.merging import carried, differing
from truegreen.workspace.repository import Repository
from truegreen.workspace.trees import Tree


def pin(repository: Repository, session: Session, base: str) -> None:
    session.head = repository.find_commit("HEAD") or ""
    session.base, session.committed_base = base, session.head or base
    session.anchors = [session.head] if session.head else []
    session.branch = ancestry.current_branch(repository)
    session.branch_tips = authorship.branch_tips(repository)
    session.reflog_start = len(authorship.reflog(repository))
    session.red_pins, session.arrived, session.red_before = [], [], None
    activity.note_the_persons_turn(session)


def leave_out(repository: Repository, session: Session, own: list[str], since: list[str]) -> None:
    """Take the agent's commits back out of a base that was just pinned with them in its history."""
    commits = _among(repository, own, since)
    session.base = ancestry.without(repository, session.base, commits)
    session.committed_base = ancestry.without(repository, session.committed_base, commits)


def usual_base(repository: Repository, now: Subject) -> str:
    """For a session whose start was missed. A snapshot would excuse all that has been done, so this is `verify`'s."""
    from truegreen.ledger.database import Ledger  # slow to import, and seldom needed
    from truegreen.verifier.bases import Bases

    try:
        with Ledger(repository.home) as ledger:
            base = Bases(repository, ledger, now).default
    except CannotMeasure as error:
        if error.rule != "base.shallow":  # HEAD would excuse all that was committed
            raise
        base = None
    return base.commit if base else repository.find_commit("HEAD") or now.commit


def is_pinned(repository: Repository, session: Session) -> bool:
    return bool(session.base and repository.find_commit(session.base))


def has_switched(repository: Repository, session: Session) -> bool:
    """A new branch that goes on from where the work stood is no switch."""
    if not session.head or ancestry.current_branch(repository) == session.branch:
        return False
    return repository.git.ask("merge-base", "--is-ancestor", session.head, "HEAD") is None


def follow_git(repository: Repository, session: Session, now: Subject) -> None:
    """Take in what a pull, a merge, a rebase or a branch switch has brought."""
    if (head := repository.find_commit("HEAD")) is None:
        return
    activity.note_the_agents_turn(session)  # what the person did has been noted at the prompt
    if (tips := [head, *ancestry.being_merged(repository)]) != [session.head]:
        own = authorship.own_commits(repository, session, tips)
        foreign = ancestry.newest_foreign(repository, tips, own)
        if foreign and has_switched(repository, session):
            _switch(repository, session, foreign[0], own, now)
        for commit in foreign:
            _take_in(repository, session, commit, own)
    session.head, session.branch = head, ancestry.current_branch(repository)


def take_in_the_persons_edits(repository: Repository, session: Session, now: Subject) -> bool:
    """False if they brought in commits that the agent made in another worktree, which stay the agent's."""
    brought = _among(repository, session.made_elsewhere, [session.seen])
    _carry(repository, session, session.seen, ancestry.without(repository, now.commit, brought))
    return not brought


def _among(repository: Repository, commits: list[str], since: list[str]) -> list[str]:
    """Those of the commits that the working tree has gained, newest first."""
    tips, wanted = ["HEAD", *ancestry.being_merged(repository)], set(commits)
    if not wanted:
        return []
    stops = (ancestry.users_commit(repository, each) for each in since if each and repository.find_commit(each))
    gained = ancestry.rev_list(repository, tips, filter(None, stops), "--topo-order")
    return [commit for commit in gained if commit in wanted]


def _take_in(repository: Repository, session: Session, commit: str, own: set[str]) -> None:
    arrived = ancestry.rev_list(repository, [commit], session.anchors, "--topo-order")
    if not arrived:
        return
    fork = repository.git.ask("merge-base", commit, *session.anchors) or _empty_commit(repository)
    theirs = ancestry.without(repository, commit, [each for each in arrived if each in own])
    session.committed_base = carried(repository, session.committed_base, fork, theirs)
    _carry(repository, session, fork, theirs)
    session.arrived = sorted({*session.arrived, *differing(Tree(repository, fork), Tree(repository, theirs))})
    session.anchors = repository.git.text("merge-base", "--independent", commit, *session.anchors).split()


def _switch(repository: Repository, session: Session, commit: str, own: set[str], now: Subject) -> None:
    """The person's uncommitted edits stay in the base where they came along, and leave it where they were stashed."""
    history = ancestry.rev_list(repository, [commit], session.anchors, "--topo-order")
    theirs = ancestry.without(repository, commit, [each for each in history if each in own])
    moved = Tree(repository, carried(repository, session.base, session.committed_base, theirs))
    clean, disk = Tree(repository, theirs), Tree(repository, now.commit)
    stashed = set(differing(moved, clean)).difference(differing(disk, clean))
    session.base = moved.with_files({path: clean.entries.get(path) for path in stashed}).commit
    session.committed_base, session.anchors, session.red_pins = theirs, [commit], []


def _carry(repository: Repository, session: Session, old: str, new: str) -> None:
    session.base = carried(repository, session.base, old, new)
    for red_pin in session.red_pins:
        red_pin["commit"] = carried(repository, red_pin["commit"], old, new)


def _empty_commit(repository: Repository) -> str:
    return repository.write_commit(repository.git.text("mktree"), None, "Nothing")
