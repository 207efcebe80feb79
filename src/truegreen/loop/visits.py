"""One look at a session's worktree: a snapshot of it, and a base that is up to date."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from truegreen.loop import bases
from truegreen.loop.fingerprint import fingerprint
from truegreen.loop.places import home
from truegreen.loop.session import Session
from truegreen.workspace.repository import Repository
from truegreen.workspace.revisions import choose_subject
from truegreen.workspace.secret_values import holds_a_secret
from truegreen.workspace.variables import inherit


class Visit:
    def __init__(self, repository: Repository, session: Session) -> None:
        self.repository, self.session = repository, session
        # In this order, an edit between the two makes the fingerprint stale rather than the snapshot.
        self.fingerprint = fingerprint(session.root)
        self.now = choose_subject(repository, None)

    def update_base(self) -> None:
        repository, session = self.repository, self.session
        if bases.is_pinned(repository, session):
            bases.follow_git(repository, session, self.now)
        else:
            bases.pin(repository, session, bases.usual_base(repository, self.now))
        self.update_terms()

    def update_terms(self) -> None:
        if self.session.terms_of != self.session.base:
            from truegreen.loop.terms import read_terms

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
