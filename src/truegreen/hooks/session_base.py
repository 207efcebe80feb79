"""A session's base: everything in the working tree that is not the agent's doing.

The base starts as a snapshot of the working tree. Other people's commits, and the person's edits between turns, are
carried into it. Nothing that the agent does, committed or not, moves it:

    A --- B --- M      The session starts at A. The agent commits B, and merges a colleague's C.
     \\         /       The base is now A with C's changes, so the work that is judged is still B alone.
      C -------
"""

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
from truegreen.hooks.session import HookEnvironment, Session, SessionBase
from truegreen.masking.values import holds_a_secret
from truegreen.process.variables import inherit
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Subject


class Snapshot:
    """The working tree as it is now, with the session whose base it is compared with."""

    def __init__(self, repository: Repository, session: Session) -> None:
        self.repository, self.session = repository, session
        # In this order, an edit between the two makes the fingerprint stale rather than the snapshot.
        self.fingerprint = fingerprint(session.root)
        self.now = choose_subject(repository, None)

    def update_base(self) -> None:
        repository, session = self.repository, self.session
        if is_pinned(repository, session.base):
            follow_git(repository, session, self.now)
        else:
            pin(repository, session, _usual_base(repository, self.now))
        self.update_terms()

    def update_terms(self) -> None:
        if self.session.terms.read_from != self.session.base.commit:
            from truegreen.hooks.contract import read_terms

            self.session.terms = read_terms(self.repository, self.session.base.commit)

    @property
    def is_settled(self) -> bool:
        return self.now.tree == self.session.check.settled

    def settle(self, *, green: bool) -> None:
        """Nothing more is to be said about this tree unless the agent makes a claim about it."""
        check = self.session.check
        check.accepted_message = check.accepted_message if self.is_settled else ""
        check.settled, check.fingerprint, check.green = self.now.tree, self.fingerprint, green


@contextmanager
def take_snapshot(session: Session) -> Iterator[Snapshot]:
    with repository_of(session) as repository:
        yield (snapshot := Snapshot(repository, session))
        pinned = [pin["commit"] for pin in session.base.red_pins]
        repository.store.keep_copies([session.base.commit, session.base.committed, snapshot.now.commit, *pinned])


def repository_of(session: Session) -> Repository:
    return Repository(Path(session.project_folder), Path(home()))


def note_variables(environment: HookEnvironment) -> None:
    """So that the MCP server, which its client starts with few variables, runs the tests as the hooks do."""
    passed_on = inherit(lambda _: False)[0]
    environment.withheld = sorted(name for name, value in passed_on.items() if holds_a_secret(name, value))
    environment.variables = {name: value for name, value in passed_on.items() if name not in environment.withheld}


def variables_of(environment: HookEnvironment) -> dict[str, str]:
    """The hooks' variables, with whichever of their secrets this process has too."""
    if not environment.variables:
        return dict(os.environ)
    return {**environment.variables, **{name: os.environ[name] for name in environment.withheld if name in os.environ}}


def pin(repository: Repository, session: Session, base: str) -> None:
    session.base.head = repository.find_commit("HEAD") or ""
    session.base.commit, session.base.committed = base, session.base.head or base
    session.base.taken_in = [session.base.head] if session.base.head else []
    session.base.branch = ancestry.current_branch(repository)
    session.authorship.branch_tips = _branch_tips(repository)
    session.authorship.reflog_start = len(_reflog(repository))
    session.base.red_pins, session.base.arrived, session.base.red_before = [], [], None
    activity.note_the_persons_turn(session)


def leave_out(repository: Repository, base: SessionBase, own: list[str], since: list[str]) -> None:
    """Take the agent's commits back out of a base that was just pinned with them in its history."""
    commits = _among(repository, own, since)
    base.commit = ancestry.without(repository, base.commit, commits)
    base.committed = ancestry.without(repository, base.committed, commits)


def _usual_base(repository: Repository, now: Subject) -> str:
    """The base that `verify` would choose, for a session whose start was missed: a snapshot would excuse its work."""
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


def is_pinned(repository: Repository, base: SessionBase) -> bool:
    return bool(base.commit and repository.find_commit(base.commit))


def has_switched(repository: Repository, base: SessionBase) -> bool:
    """A new branch that goes on from where the work stood is no switch."""
    if not base.head or ancestry.current_branch(repository) == base.branch:
        return False
    return repository.git.ask("merge-base", "--is-ancestor", base.head, "HEAD") is None


def follow_git(repository: Repository, session: Session, now: Subject) -> None:
    """Take in what a pull, a merge, a rebase or a branch switch has brought."""
    if (head := repository.find_commit("HEAD")) is None:
        return
    activity.note_the_agents_turn(session)  # what the person did has been noted at the prompt
    if (tips := [head, *ancestry.being_merged(repository)]) != [session.base.head]:
        own = _own_commits(repository, session, tips)
        foreign = ancestry.newest_foreign(repository, tips, own)
        if foreign and has_switched(repository, session.base):
            _switch(repository, session.base, foreign[0], own, now)
        for commit in foreign:
            _take_in(repository, session.base, commit, own)
    session.base.head, session.base.branch = head, ancestry.current_branch(repository)


def take_in_the_persons_edits(repository: Repository, session: Session, now: Subject) -> bool:
    """False if they brought in commits that the agent made in another worktree, which stay the agent's."""
    brought = _among(repository, session.authorship.made_elsewhere, [session.base.seen])
    _carry(repository, session.base, session.base.seen, ancestry.without(repository, now.commit, brought))
    return not brought


def _among(repository: Repository, commits: list[str], since: list[str]) -> list[str]:
    """Those of the commits that the working tree has gained, newest first."""
    tips, wanted = ["HEAD", *ancestry.being_merged(repository)], set(commits)
    if not wanted:
        return []
    stops = (ancestry.users_commit(repository, each) for each in since if each and repository.find_commit(each))
    gained = ancestry.rev_list(repository, tips, filter(None, stops), "--topo-order")
    return [commit for commit in gained if commit in wanted]


def _take_in(repository: Repository, base: SessionBase, commit: str, own: set[str]) -> None:
    arrived = ancestry.rev_list(repository, [commit], base.taken_in, "--topo-order")
    if not arrived:
        return
    fork = repository.git.ask("merge-base", commit, *base.taken_in) or _empty_commit(repository)
    theirs = ancestry.without(repository, commit, [each for each in arrived if each in own])
    base.committed = carried(repository, base.committed, fork, theirs)
    _carry(repository, base, fork, theirs)
    base.arrived = sorted({*base.arrived, *differing(Tree(repository, fork), Tree(repository, theirs))})
    base.taken_in = repository.git.text("merge-base", "--independent", commit, *base.taken_in).split()


def _switch(repository: Repository, base: SessionBase, commit: str, own: set[str], now: Subject) -> None:
    """The person's uncommitted edits stay in the base where they came along, and leave it where they were stashed."""
    history = ancestry.rev_list(repository, [commit], base.taken_in, "--topo-order")
    theirs = ancestry.without(repository, commit, [each for each in history if each in own])
    moved = Tree(repository, carried(repository, base.commit, base.committed, theirs))
    clean, disk = Tree(repository, theirs), Tree(repository, now.commit)
    stashed = set(differing(moved, clean)).difference(differing(disk, clean))
    base.commit = moved.with_files({path: clean.entries.get(path) for path in stashed}).commit
    base.committed, base.taken_in, base.red_pins = theirs, [commit], []


def _carry(repository: Repository, base: SessionBase, old: str, new: str) -> None:
    base.commit = carried(repository, base.commit, old, new)
    for red_pin in base.red_pins:
        red_pin["commit"] = carried(repository, red_pin["commit"], old, new)


def _empty_commit(repository: Repository) -> str:
    return repository.write_commit(repository.git.text("mktree"), None, "Nothing")


def _reflog(repository: Repository) -> list[reflogs.Move]:
    """Of this worktree's HEAD."""
    return list(map(reflogs.Move, ancestry.git_file(repository, "logs/HEAD")))


def _branch_tips(repository: Repository, *, apart_from: str = "") -> list[str]:
    lines = repository.git.text("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads").splitlines()
    return [line.partition(" ")[0] for line in lines if line.partition(" ")[2] != apart_from]


def _own_commits(repository: Repository, session: Session, tips: list[str]) -> set[str]:
    """The agent's commits: those that a reflog saw it make, even once pushed, and any with no other known author.

    The second kind covers every route that leaves no reflog behind, such as a worktree that has been removed.
    """
    authorship = session.authorship
    log = _reflog(repository)
    from_outside = []
    for commit, address in ancestry.last_fetch(repository):
        if copied := _made_in_the_agents_clone(
            repository, authorship.turn_began, address, {move.email for move in log}
        ):
            authorship.made_elsewhere = list(dict.fromkeys([*authorship.made_elsewhere, *copied]))
        elif not ancestry.is_this_clone(repository, address):
            from_outside.append(commit)
    made = {
        *authorship.made_elsewhere,
        *(move.commit for move in log[authorship.reflog_start :] if move.makes_a_commit),
    }
    remotes = repository.git.text("for-each-ref", "--format=%(objectname)", "refs/remotes").split()
    theirs = {
        *authorship.branch_tips,
        *authorship.others_commits,
        *from_outside,
        *remotes,
        *ancestry.fetched(repository),
    }
    if not log:  # with reflogs switched off, nothing tells who worked on the other branches
        theirs.update(_branch_tips(repository, apart_from=ancestry.current_branch(repository)))
    return made.union(
        ancestry.rev_list(repository, tips, [*session.base.taken_in, *(theirs - made)], "--not", "--tags")
    )


def _made_in_the_agents_clone(repository: Repository, since: float, address: str, emails: set[str]) -> list[str]:
    """The commits by our own user at `address`, if that is a clone that was made of this repository in this turn."""
    folder = repository.root / address.removeprefix("file://")
    clone = worktree_at(str(folder)) if os.path.exists(folder / ".git") else None
    log = reflogs.moves(clone.git_folder, "logs/HEAD") if clone else []
    if not (clone and log and log[0].action.startswith("clone: from ")):
        return []
    untouched_since_cloning = os.path.join(clone.common_folder, "objects", "info")
    is_new = os.path.exists(untouched_since_cloning) and os.path.getmtime(untouched_since_cloning) >= since
    is_ours = ancestry.is_this_clone(repository, log[0].action.removeprefix("clone: from "))
    return [move.commit for move in log if is_new and is_ours and move.makes_a_commit and move.email in emails]
