"""Everything outside the tree that a run depends on: toolchain, variables and carried files.

An environment is usually borrowed from the user's working tree. If the contract has a set-up command, that command is
run in a checkout instead, and the environment is borrowed from there. Such a checkout is kept for as long as its
inputs, such as the lock files, stay the same.
"""

import contextlib
import functools
import os
import re
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from truegreen.contract.commands import as_text, as_words
from truegreen.contract.globs import matching
from truegreen.engine import carried_files
from truegreen.engine.additions import Additions
from truegreen.engine.carried_files import NATIVE_SOURCES
from truegreen.engine.likeness import Likeness
from truegreen.engine.request import Context
from truegreen.engine.sandboxes import cache_of, contained_queries, sandbox_on
from truegreen.engine.suites import Plan
from truegreen.files.locks import first_free
from truegreen.files.stamps import file_sha256, tail
from truegreen.files.state_folder import private_folder
from truegreen.git.checkout import check_out
from truegreen.git.trees import Tree
from truegreen.masking.masker import Masker
from truegreen.process import cleanup, disk_space
from truegreen.process.confinement import OWN_FOLDER
from truegreen.process.launch import launch
from truegreen.process.slots import Slot, guarded
from truegreen.process.variables import for_tests, identity, inherit
from truegreen.records import paths
from truegreen.records.codec import digest
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Environment
from truegreen.records.progress import Status
from truegreen.records.runs import Ending, Exited, describe_ending
from truegreen.runners.protocol import Toolchain
from truegreen.runners.scripts import script_files

_READY = "ready"
_INCLUDED = re.compile(r"(?:^|\s)(?:-[rcf]\s*|--(?:requirement|constraint|file)[\s=]+)([\w./-]+)")
_KEPT_UNUSED_SECONDS = 30 * 24 * 3600
_SHORTEST_TIMEOUT_SECONDS = 1800  # installing may take far longer than a quick suite is allowed


@dataclass(frozen=True)
class ResolvedEnvironment:
    toolchain: Toolchain
    variables: Mapping[str, str]
    dropped: tuple[str, ...]
    carried: Mapping[str, Path]  # a path in the checkout, and the file that is copied there
    built_in: Path | None
    dotenv: tuple[tuple[str, str], ...] = ()  # the path and text of those files at the base and at head
    additions: Additions = field(default_factory=Additions)

    @cached_property
    def digests(self) -> dict[str, str]:
        return {path: file_sha256(file) for path, file in sorted(self.carried.items())}

    @cached_property
    def digest(self) -> str:
        return digest([self.toolchain.fingerprint, self.digests, identity(self.variables), *self.additions.identity()])

    @cached_property
    def parts(self) -> dict[str, str]:
        """A checksum for each part, to name what changed later. It is too short to confirm a guess at a secret."""
        variables = {f"${name}": value for name, value in sorted(identity(self.variables).items())}
        parts = {**self.digests, "the installed packages": self.toolchain.fingerprint, **variables}
        return {name: digest([name, value])[:3] for name, value in parts.items()}

    @cached_property
    def masker(self) -> Masker:
        return Masker.here(self.carried.values()).with_dotenv(self.dotenv)

    def facts(self) -> Environment:
        return Environment(
            kind="built" if self.built_in else "borrowed",
            toolchain=self.toolchain.description,
            location=str(self.toolchain.location),
            platform=f"{sys.platform} {os.uname().machine}",
            packages=dict(self.toolchain.packages),
            carried=self.digests,
            dropped_variables=self.dropped,
        )


class Environments:
    """One suite's environments. A borrowed one serves every tree, and built ones follow each tree's lock files."""

    def __init__(self, context: Context, plan: Plan) -> None:
        self._context, self._plan = context, plan
        self._made_by_the_runner: set[str] = set()
        self.likeness = Likeness(context, plan, self._made_by_the_runner)
        self._built: dict[str, Path] = {}
        self._found: dict[Path | None, ResolvedEnvironment] = {}

    def of(self, code: Tree) -> ResolvedEnvironment:
        if self._plan.terms.setup and code.id not in self._built:
            self._built[code.id] = _built_environment(self._context, self._plan, code)
        built_in = self._built.get(code.id)
        if built_in not in self._found:
            self._found[built_in] = self._find(built_in)
        return self._found[built_in]

    def resolve_anew(self) -> None:
        """For when `likeness` has learnt that checkouts must be laid out otherwise."""
        self._found.clear()

    def _find(self, built_in: Path | None) -> ResolvedEnvironment:
        context, plan = self._context, self._plan
        inherited, dropped = inherit(lambda name: plan.runner.steered_by(name) or name in context.secrets)
        variables = for_tests(inherited)
        worktrees = [*filter(None, [built_in]), *context.repository.worktrees]
        try:
            with contained_queries(context, plan.terms, built_in):
                toolchain = plan.runner.borrow(plan.project(context.base_tree), worktrees, variables)
        except CannotMeasure as error:
            Masker.here().error(error)
            if built_in:  # the interpreter that it was built from may have been removed since
                _discard(built_in)
            raise
        ignored = self.likeness.ignored
        self._made_by_the_runner.update(toolchain.builds)
        if built_in:
            carried = carried_files.from_a_build(built_in)
        else:
            carried = carried_files.by_convention(context, plan, ignored, toolchain.location)
        if plan.terms.build:  # a copied build is newer than its sources, and would pass for up to date
            carried = {path: file for path, file in carried.items() if not path.endswith(carried_files.BUILDS)}
        requested = carried_files.by_request(context, plan, ignored)
        carried, additions = self.likeness.completed(carried, requested, is_built=bool(built_in))
        dotenv = carried_files.dotenv_in(context.base, context.head)
        return ResolvedEnvironment(toolchain, variables, dropped, carried, built_in, dotenv, additions)


def _built_environment(context: Context, plan: Plan, tree: Tree) -> Path:
    repository = context.repository
    folder = private_folder(repository.folder_for_runs / "environments") / _key(context, plan, tree)
    checkout = folder / repository.root.name
    waiting = functools.partial(context.request.listener, Status("waiting for the environment to be built"))
    with first_free([folder.with_suffix(".lock")], waiting) as lock:
        if not (folder / _READY).exists():
            _remove_unused(folder.parent)
            with guarded(folder, lock) as slot:
                check_out(tree, checkout, context.ancestry)
                _set_up(context, plan, checkout / plan.folder, slot, is_heads=tree.id == context.head.id)
        (folder / _READY).touch()
    return checkout


def _discard(checkout: Path) -> None:
    """Have an environment built again when it is next wanted."""
    (checkout.parent / _READY).unlink(missing_ok=True)


def _remove_unused(environments: Path) -> None:
    for ready in environments.glob(f"*/{_READY}"):
        with contextlib.suppress(FileNotFoundError):  # another verification may be at it too
            if ready.stat().st_mtime < time.time() - _KEPT_UNUSED_SECONDS:
                ready.unlink()
                cleanup.remove(str(ready.parent))


def _key(context: Context, plan: Plan, tree: Tree) -> str:
    command = as_words(plan.terms.setup)
    usual = [*plan.runner.manifests, *plan.runner.lock_files, "requirements/", *(f"*{end}" for end in NATIVE_SOURCES)]
    inputs = [
        *matching(usual, "", tree.entries),
        *matching(plan.terms.setup_inputs, context.contract_folder, tree.entries),
        *script_files(plan.project(tree, command)),
        *(path for word in as_text(command).split() if (path := paths.join(plan.folder, word)) in tree),
    ]
    for path in inputs:  # which grows, as one requirements file includes another
        names = _INCLUDED.findall(tree.text(path)) if not path.endswith((*NATIVE_SOURCES, ".lock")) else ()
        included = {paths.join(folder, name) for name in names for folder in (paths.parent(path), plan.folder)}
        inputs += [file for file in included if file in tree and file not in inputs]
    return digest([context.repository.id, plan.folder, command, {path: tree.entries[path] for path in inputs}])[:16]


def _set_up(context: Context, plan: Plan, folder: Path, slot: Slot, *, is_heads: bool) -> None:
    log = slot.folder / "setup.log"
    inherited, _ = inherit(lambda name: plan.runner.steered_by(name) or name in context.secrets)
    status = functools.partial(context.request.listener, Status("building the environment"))
    writable = [slot.folder, cache_of(context)]
    sandbox = sandbox_on(context, plan.terms, writable=writable, network=True, protects_user_files=not is_heads)

    def run(command: Sequence[str], variables: Mapping[str, str], **_: object) -> Ending:
        return launch(
            command,
            folder=folder,
            variables=variables,
            log=log,
            timeout_seconds=max(plan.terms.timeout, _SHORTEST_TIMEOUT_SECONDS),
            slot=slot,
            sandbox=sandbox,
            tick=status,
        )

    status()
    command = as_words(plan.terms.setup)
    ending = run(command, plan.runner.prepare_setup(folder, inherited, run))
    told = tail(log, lines=8)
    log.unlink(missing_ok=True)
    cleanup.remove(str(slot.folder / OWN_FOLDER))
    if ending != Exited(0):
        problem = f"The set-up command `{as_text(command)}` {describe_ending(ending)}.\n{told}".strip()
        next_step = "Make it work in a fresh clone, then verify again."
        if sandbox and sandbox.mechanism:
            next_step += " If it needs a credential store such as ~/.npmrc, or a folder outside the clone, name that in"
            next_step += " the contract's `credentials` or `writable`."
        masker = Masker.here().with_dotenv(carried_files.dotenv_in(context.base, context.head))
        raise CannotMeasure("environment.setup_failed", masker.knowing(command).text(problem), next_step)
    # An installer may overlook a full disk, and its incomplete result would be kept for good.
    disk_space.require_space(slot.folder)
