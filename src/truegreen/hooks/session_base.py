"""A session's base: everything in the working tree that is not the agent's doing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from truegreen.git import ancestry, reflogs
from truegreen.git.repository import Repository
from truegreen.git.revisions import choose_subject
from truegreen.git.trees import Tree, carried, differing
from truegreen.hooks import activity
from truegreen.hooks.fingerprint import fingerprint
from truegreen.hooks.locations import home, worktree_at
from truegreen.hooks.session import Session
from truegreen.masking.values import holds_a_secret
from truegreen.process.variables import inherit
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Subject

# Which commits are the agent's own work in this session, and which are other people's.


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


# A session's base: everything in the working tree that is not the agent's doing.
#
# It starts as a snapshot. Other people's commits and the person's edits between turns are carried into it.
# Nothing that the agent does, committed or not, moves it.


def pin(repository: Repository, session: Session, base: str) -> None:
    session.head = repository.find_commit("HEAD") or ""
    session.base, session.committed_base = base, session.head or base
    session.anchors = [session.head] if session.head else []
    session.branch = ancestry.current_branch(repository)
    session.branch_tips = branch_tips(repository)
    session.reflog_start = len(reflog(repository))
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
    from truegreen.verify.bases import Bases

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
        own = own_commits(repository, session, tips)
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


# One look at a session's worktree: a snapshot of it, and a base that is up to date.


class Visit:
    def __init__(self, repository: Repository, session: Session) -> None:
        self.repository, self.session = repository, session
        # In this order, an edit between the two makes the fingerprint stale rather than the snapshot.
        self.fingerprint = fingerprint(session.root)
        self.now = choose_subject(repository, None)

    def update_base(self) -> None:
        repository, session = self.repository, self.session
        if is_pinned(repository, session):
            follow_git(repository, session, self.now)
        else:
            pin(repository, session, usual_base(repository, self.now))
        self.update_terms()

    def update_terms(self) -> None:
        if self.session.terms_of != self.session.base:
            from truegreen.hooks.contract import read_terms

            read_terms(self.repository, self.session)

    @property
    def is_settled(self) -> bool:
        return self.now.tree == self.session.settled

    def settle(self, *, green: bool) -> None:
        """Nothing more is to be said about this tree unless the agent makes a claim about it."""
        session = self.session
        session.accepted_message = session.accepted_message if self.is_settled else ""
        session.settled, session.fingerprint, session.green = self.now.tree, self.fingerprint, green


@contextmanager
def visit(session: Session) -> Iterator[Visit]:
    with repository_of(session) as repository:
        yield (here := Visit(repository, session))
        pinned = [pin["commit"] for pin in session.red_pins]
        repository.store.keep_copies([session.base, session.committed_base, here.now.commit, *pinned])


def repository_of(session: Session) -> Repository:
    return Repository(Path(session.project_folder), Path(home()))


def note_variables(session: Session) -> None:
    """So that the MCP server, which its client starts with few variables, runs the tests as the hooks do."""
    passed_on = inherit(lambda _: False)[0]
    session.withheld = sorted(name for name, value in passed_on.items() if holds_a_secret(name, value))
    session.variables = {name: value for name, value in passed_on.items() if name not in session.withheld}


def variables_of(session: Session) -> dict[str, str]:
    """The hooks' variables, with whichever of their secrets this process has too."""
    if not session.variables:
        return dict(os.environ)
    return {**session.variables, **{name: os.environ[name] for name in session.withheld if name in os.environ}}
