"""What a command of the project may see and change."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import get_args

from truegreen.records.contract import Suite
from truegreen.verifier.contracts import beside_the_contract
from truegreen.verifier.request import Context
from truegreen.workspace import containment, credentials, queries
from truegreen.workspace.containment import Leaves, Sandbox
from truegreen.workspace.home import private_folder
from truegreen.workspace.user_folders import places_of


def sandbox_on(
    context: Context,
    terms: Suite,
    *,
    writable: Sequence[Path],
    read_only: Sequence[Path] = (),
    network: bool,
    protects_user_files: bool = False,
    hides_credentials: bool = True,
    leaves: Leaves = "usual",
) -> Sandbox | None:
    """None where head's code runs as it is: no mechanism works here, or the contract does without one."""
    contain = terms.contain or bool(context.request.fence)
    fence = context.request.fence or Sandbox()
    leaves = max(leaves, fence.leaves, key=get_args(Leaves).index)
    protects_user_files |= leaves != "usual"
    if not protects_user_files and not (contain and containment.mechanism()):
        return None
    repository = context.repository
    users = [*repository.worktrees, repository.common_folder, *containment.own_installation()]
    contract = [Path(context.contract.source)] if context.contract and context.contract.external else []
    suites = [terms, context.contract.terms.tests, *context.contract.terms.suites.values()] if context.contract else []
    held_out = [beside_the_contract(context, suite.held_out) for suite in suites if suite.held_out]
    lent = [path for path in read_only if not fence.forbids(path)]
    hides_credentials = hides_credentials and contain
    stores = credentials.closed_stores(terms.credentials, os.environ) if hides_credentials else ()
    # A store that a variable places inside the repository is a fixture, of which each checkout has a copy anyway.
    secrets = [path for _, places in stores for path in places if not any(map(path.is_relative_to, users))]
    history = context.ancestry.folders if context.ancestry else [repository.objects.parent]
    return Sandbox(
        forbidden=fence.forbidden,
        read_only=[*fence.read_only, *users, *contract, *lent, *history],
        hidden=[*fence.hidden, repository.home, *credentials.key_stores(terms.credentials), *secrets, *held_out],
        writable=[*(fence.writable if leaves != "nothing" else ()), *writable],
        network=network,
        protects_user_files=protects_user_files or fence.protects_user_files,
        unprotected=[*fence.unprotected, *(path for name in terms.writable for path in places_of(name, os.environ))],
        stand_ins=credentials.settings_without_secrets(terms.credentials, os.environ) if hides_credentials else {},
        spare_cache=cache_of(context) if cache_of(context) in writable else None,
        leaves=leaves,
        enforced=contain,
    )


def contained_queries(context: Context, terms: Suite, *shown: Path | None) -> AbstractContextManager[None]:
    """Contain what a runner asks of the project's tools meanwhile. `shown` are folders of ours that they need."""
    read_only = [cache_of(context), *filter(None, shown)]
    sandbox = sandbox_on(context, terms, writable=(), read_only=read_only, network=True, protects_user_files=True)
    return queries.contained_by(sandbox)


def cache_of(context: Context) -> Path:
    """For compile caches and downloads. Every run of the repository may write to it."""
    return private_folder(context.repository.home / "caches" / context.repository.id)
