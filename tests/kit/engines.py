"""An engine on a repository's work, in the test's own process."""

import dataclasses
import os
from contextlib import contextmanager

import pytest
from msgspec.structs import replace

from truegreen.engine.engine import Engine
from truegreen.engine.request import Context, Request
from truegreen.engine.runs import Combination, RunSpec
from truegreen.engine.suites import plan_suites
from truegreen.git.repository import Repository
from truegreen.git.trees import Tree, changes_between
from truegreen.ledger.database import Ledger
from truegreen.process import isolation, sandbox


@contextmanager
def engine_on(repo, **terms):
    """It finds the sandbox anew, by the repository's variables."""
    commit = repo.commit()
    with pytest.MonkeyPatch.context() as patch, trying_mechanisms_anew():
        patch.setattr(os, "environ", repo.env)
        with Repository(repo.path, repo.home) as repository, Ledger(repo.home) as ledger:
            base, head = Tree(repository, repo.base), Tree(repository, commit)
            context = Context(
                request=Request(),
                repository=repository,
                ledger=ledger,
                head=head,
                base=base,
                changes=changes_between(base, head),
                contract=None,
            )
            plan = plan_suites(context)[0]
            yield Engine(context, dataclasses.replace(plan, terms=replace(plan.terms, **terms)))


def on_head(engine, purpose="fault", **options):
    head = Combination("claim", engine.context.head, engine.context.head, engine.plan.command)
    return RunSpec(head, purpose, **options)


@contextmanager
def trying_mechanisms_anew():
    def forget():
        for remembered in (sandbox.mechanism, sandbox.why_unavailable, isolation.is_enforced_by):
            remembered.cache_clear()
        isolation._shared_memory_holds_nothing_of_ours.cache_clear()

    forget()
    try:
        yield
    finally:
        forget()
