"""Read the contract and the suites of a commit, without running anything."""

from collections.abc import Iterator
from contextlib import contextmanager

from truegreen.contract.globs import matching
from truegreen.engine.contracts import contract_in_force
from truegreen.engine.request import Context, Request
from truegreen.engine.suites import plan_suites, project_folder
from truegreen.git.repository import Repository
from truegreen.git.trees import Tree
from truegreen.hooks.session import Session
from truegreen.ledger.database import Ledger
from truegreen.records.contract import Hooks
from truegreen.records.errors import CannotMeasure


@contextmanager
def context_of(repository: Repository, commit: str) -> Iterator[Context]:
    """A commit as its own base."""
    tree = Tree(repository, commit)
    contract = contract_in_force(repository, tree, None, project_folder(tree, repository.prefix))
    with Ledger(repository.home) as ledger:
        request = Request(folder=repository.root / repository.prefix)
        yield Context(
            request=request, repository=repository, ledger=ledger, head=tree, base=tree, changes=(), contract=contract
        )


def read_terms(repository: Repository, session: Session) -> None:
    """Copy what the hooks need from the base's contract. A fault in it is for the verification to report."""
    hooks, session.contract, session.locked = Hooks(), "", []
    try:
        with context_of(repository, session.base) as context:
            if context.contract:
                hooks, session.contract = context.contract.terms.hooks, context.contract.source
                session.locked = _locked(context)
    except CannotMeasure as error:
        session.contract = session.contract or error.path
    session.strict, session.wait_seconds, session.attempt_limit = hooks.strict, hooks.wait, hooks.attempts
    session.terms_of = session.base


def _locked(context: Context) -> list[str]:
    locks = (plan.terms.lock for plan in plan_suites(context))
    return sorted({path for lock in locks for path in matching(lock, context.contract_folder, context.head.entries)})
