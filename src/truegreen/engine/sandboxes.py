"""Say what a project's command may see and change, including where its compilers keep their output.

Compilers' output holds whatever the checkout held. An ordinary run uses the repository's cache folder, and the user's
own for Go. A run whose checkout holds a secret, such as held-out tests or a reference fix, gets a folder that is
removed with the run. Variables point the compilers to it, so this holds for any runner, and with no sandbox at all.
"""

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import get_args

from truegreen.engine.contracts import beside_the_contract
from truegreen.engine.request import Context
from truegreen.files.state_folder import private_folder
from truegreen.git.trees import Tree
from truegreen.process import confinement, credentials, isolation, user_folders
from truegreen.process.sandbox import Leaves, Sandbox, mechanism, own_installation
from truegreen.process.user_folders import places_of
from truegreen.records.contract import Suite
from truegreen.runners.go import modules
from truegreen.runners.go.cache import copy_entries, link_entries
from truegreen.runners.protocol import Project, Runner
from truegreen.runners.scripts import uses_containers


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
    isolated: bool = False,
) -> Sandbox | None:
    """None where head's code runs as it is: no mechanism works here, or the contract does without one."""
    contain = terms.contain or bool(context.request.outer_sandbox)
    outer = context.request.outer_sandbox or Sandbox()
    leaves = max(leaves, outer.leaves, key=get_args(Leaves).index)
    protects_user_files |= isolated or leaves != "usual"
    is_cut_off = isolated and isolation.is_enforced_by(mechanism())  # `contain` speaks only of the user's own runs
    contain |= is_cut_off
    if not protects_user_files and not (contain and mechanism()):
        return None
    repository = context.repository
    users = [*repository.worktrees, repository.common_folder, *own_installation()]
    contract = [Path(context.contract.source)] if context.contract and context.contract.external else []
    suites = [terms, context.contract.terms.tests, *context.contract.terms.suites.values()] if context.contract else []
    held_out = [beside_the_contract(context, suite.held_out) for suite in suites if suite.held_out]
    lent = [path for path in read_only if not outer.forbids(path)]
    hides_credentials = hides_credentials and contain
    stores = credentials.closed_stores(terms.credentials, os.environ) if hides_credentials else ()
    # A store that a variable places inside the repository is a fixture, of which each checkout has a copy anyway.
    secrets = [path for _, places in stores for path in places if not any(map(path.is_relative_to, users))]
    history = context.ancestry.folders if context.ancestry else [repository.objects.parent]
    ours = repository.own_folders
    unprotected = [*outer.unprotected, *(path for name in terms.writable for path in places_of(name, os.environ))]
    return Sandbox(
        forbidden=outer.forbidden,
        read_only=[*outer.read_only, *users, *contract, *lent, *history],
        hidden=[*outer.hidden, *ours, *credentials.key_stores(terms.credentials), *secrets, *held_out],
        writable=[*(outer.writable if leaves != "nothing" and not isolated else ()), *writable],
        network=network and not is_cut_off,
        protects_user_files=protects_user_files or outer.protects_user_files,
        unprotected=() if isolated else unprotected,
        stand_ins=credentials.settings_without_secrets(terms.credentials, os.environ) if hides_credentials else {},
        spare_cache=cache_of(context) if cache_of(context) in writable else None,
        leaves=leaves,
        isolated=is_cut_off,
        bounded=isolated,
        enforced=contain,
    )


def can_isolate(project: Project, runner: Runner) -> bool:
    """Tests in a container would be outside the sandbox. Only bubblewrap can give a run local ports of its own."""
    if runner.capabilities.needs_loopback and mechanism() != "bubblewrap":
        return False
    return isolation.is_enforced_by(mechanism()) and not uses_containers(project)


def contained_queries(context: Context, terms: Suite, *shown: Path | None) -> AbstractContextManager[None]:
    """Contain what a runner asks of the project's tools meanwhile. `shown` are folders of ours that they need."""
    read_only = [cache_of(context), *filter(None, shown)]
    sandbox = sandbox_on(context, terms, writable=(), read_only=read_only, network=True, protects_user_files=True)
    return confinement.contained_by(sandbox)


def cache_of(context: Context) -> Path:
    """For compile caches and downloads. Every run of the repository may write to it."""
    return private_folder(context.repository.folder_for_runs / "caches" / context.repository.id)


_ALWAYS_MOVED = ("GOCACHE", "CCACHE_DIR", "SCCACHE_DIR")
_MOVED_IF_SET = ("NODE_COMPILE_CACHE", "CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR")


def moved_into(cache: Path, variables: Mapping[str, str]) -> dict[str, str]:
    """The same variables, with each build cache in `cache`. One that is there already, or in the checkout, stays."""

    def is_shared(place: str) -> bool:
        return os.path.isabs(place) and not Path(place).is_relative_to(cache)

    names = [*_ALWAYS_MOVED, *(name for name in _MOVED_IF_SET if is_shared(variables.get(name, "")))]
    return {**variables, **{name: str(cache / name.lower()) for name in names}, "GOCACHEPROG": ""}


def warm_up(cache: Path, kept: Path, tree: Tree, variables: Mapping[str, str], *, from_the_users: bool) -> None:
    """Spare Go the compiling of its standard library and of dependencies. `kept` is what ordinary runs use."""
    if not (own := modules.by_import_path(tree)):
        return
    if from_the_users:
        users = (path for tool, path in user_folders.tool_folders(variables) if tool.variable == "GOCACHE")
        link_entries([*users, kept / "gocache"], cache / "gocache")
    else:  # the repository's id is in the path of each checkout, and `-trimpath` puts the module's name in its place
        names = [tree.repository.id, *(f"{name}/" for name in own)]
        copy_entries(kept / "gocache", cache / "gocache", not_naming=names)
