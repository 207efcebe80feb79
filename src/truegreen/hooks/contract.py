"""Read the contract and the suites of a commit, without running anything."""

from collections.abc import Iterator
from contextlib import contextmanager

from truegreen.contract.globs import matching
from truegreen.engine.contracts import contract_in_force
from truegreen.engine.request import Context, Request
from truegreen.engine.suites import plan_suites, project_folder
from truegreen.git.repository import Repository
from truegreen.git.trees import Tree
from truegreen.hooks.session import HookTerms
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


def read_terms(repository: Repository, base: str) -> HookTerms:
    """A fault in the base's contract is for the verification to report, so the defaults stand in for it here."""
    hooks, terms = Hooks(), HookTerms()
    try:
        with context_of(repository, base) as context:
            if context.contract:
                hooks, terms.contract = context.contract.terms.hooks, context.contract.source
                terms.locked = _locked(context)
    except CannotMeasure as error:
        terms.contract = terms.contract or error.path
    terms.strict, terms.wait_seconds, terms.attempt_limit = hooks.strict, hooks.wait, hooks.attempts
    terms.read_from = base
    return terms


def _locked(context: Context) -> list[str]:
    locks = (plan.terms.lock for plan in plan_suites(context))
    return sorted({path for lock in locks for path in matching(lock, context.contract_folder, context.head.entries)})
