"""Build an environment with the contract's set-up command, and keep it for as long as its inputs stay the same.

The result is a checkout in which the command has run. It is borrowed from just as a working tree is.
"""

import contextlib
import functools
import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from truegreen.contract.commands import as_text, as_words
from truegreen.contract.globs import matching
from truegreen.records import paths
from truegreen.records.codec import digest
from truegreen.records.errors import CannotMeasure
from truegreen.records.progress import Status
from truegreen.records.runs import Ending, Exited, describe_ending
from truegreen.runners.scripts import script_files
from truegreen.verifier.carry import NATIVE_SOURCES
from truegreen.verifier.plans import Plan
from truegreen.verifier.request import Context
from truegreen.verifier.sandboxes import cache_of, sandbox_on
from truegreen.workspace import janitor, room
from truegreen.workspace.checkout import check_out
from truegreen.workspace.confinement import OWN_FOLDER
from truegreen.workspace.files import tail
from truegreen.workspace.home import private_folder
from truegreen.workspace.process import launch
from truegreen.workspace.secrets import Masker
from truegreen.workspace.slots import Slot, first_free, guarded
from truegreen.workspace.trees import Tree
from truegreen.workspace.variables import inherit

_READY = "ready"
_INCLUDED = re.compile(r"(?:^|\s)(?:-[rcf]\s*|--(?:requirement|constraint|file)[\s=]+)([\w./-]+)")
_KEPT_UNUSED_SECONDS = 30 * 24 * 3600
_SHORTEST_TIMEOUT_SECONDS = 1800  # installing may take far longer than a quick suite is allowed


def built_environment(context: Context, plan: Plan, tree: Tree) -> Path:
    repository = context.repository
    folder = private_folder(repository.home / "environments") / _key(context, plan, tree)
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


def discard(checkout: Path) -> None:
    """Have an environment built again when it is next wanted."""
    (checkout.parent / _READY).unlink(missing_ok=True)


def _remove_unused(environments: Path) -> None:
    for ready in environments.glob(f"*/{_READY}"):
        with contextlib.suppress(FileNotFoundError):  # another verification may be at it too
            if ready.stat().st_mtime < time.time() - _KEPT_UNUSED_SECONDS:
                ready.unlink()
                janitor.remove(str(ready.parent))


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
    janitor.remove(str(slot.folder / OWN_FOLDER))
    if ending != Exited(0):
        problem = f"The set-up command `{as_text(command)}` {describe_ending(ending)}.\n{told}".strip()
        next_step = "Make it work in a fresh clone, then verify again."
        if sandbox and sandbox.mechanism:
            next_step += " If it needs a credential store such as ~/.npmrc, or a folder outside the clone, name that in"
            next_step += " the contract's `credentials` or `writable`."
        raise CannotMeasure("environment.setup_failed", Masker.here().knowing(command).text(problem), next_step)
    room.require_room(slot.folder)  # an installer may have overlooked that, and what it left would be kept for good
