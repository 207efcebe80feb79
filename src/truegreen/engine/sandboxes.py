"""What a project's command may see and change, where its compilers keep their output, and what the sandbox denied."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import get_args

from msgspec.structs import replace

from truegreen.engine.contracts import beside_the_contract
from truegreen.engine.request import Context
from truegreen.files.state_folder import private_folder
from truegreen.git.trees import Tree
from truegreen.process import confinement, credentials, user_folders
from truegreen.process.access import ROOT, Rules, access_to
from truegreen.process.confinement import OWN_FOLDER, rules_for
from truegreen.process.sandbox import Leaves, Sandbox, mechanism, own_installation, temporary_folders
from truegreen.process.user_folders import places_of
from truegreen.records.contract import Suite
from truegreen.records.runs import Run, TestResult
from truegreen.runners.go import modules
from truegreen.runners.go.cache import copy_entries, link_entries

# Decide where a run's compilers keep their output, which holds whatever the checkout held.
#
# An ordinary run uses the repository's cache folder, and the user's own for Go. A run whose checkout holds a secret,
# such as held-out tests or a reference fix, gets a folder that goes when the run does. Variables lead there, so this
# holds for any runner, and with no sandbox at all.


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


# Notice a failure that our own sandbox caused, by what the test said, and record that as its cause.
#
# A cause never grants a pass. It turns blame into "could not measure" (`rules/sandbox.py`).


# What the system says to a write or a read that a mechanism refuses, as each language passes it on.
_REFUSAL = re.compile(
    r"(?im)^.*(?:read-only ?file ?system|permission ?denied|operation not permitted|AccessDeniedException"
    r"|\bEROFS\b|\bEACCES\b|\bEPERM\b).*$"
)
# Rust names no path. These words are the system's own, whereas "permission denied" may be any application's.
_REFUSAL_WITHOUT_A_PATH = re.compile(r"(?i)read-only file system|\(os error (1|13)\)|Os \{ code: (1|13),")
# A store's path counts only in such a line. Elsewhere it may be the test's source, or a value that it compares.
_NOT_THERE = re.compile(
    r"(?im)^.*(?:no ?such ?file|not ?found|n[o']t exist|\bENOENT\b|denied|not permitted"
    r"|(?:could|can) ?not|unable to).*$"
)
_PATH = re.compile(r"""'(/[^']+)'|"(/[^"]+)"|(?<![\w./'"])(/[^\s:'",)]+)""")


class Denials:
    def __init__(self, sandbox: Sandbox | None, terms: Suite, run_folder: Path) -> None:
        self._sandbox, self._terms, self._run_folder = sandbox, terms, run_folder

    def explained(self, test: TestResult) -> TestResult:
        sandbox = self._sandbox
        if not sandbox or test.green or test.cause or not (said := f"{test.message}\n{test.output}".strip()):
            return test
        for store, place in self._places_of_stores.items():
            is_named = place.search(said) and (not test.red or any(map(place.search, _NOT_THERE.findall(said))))
            if is_named or (store.missed and re.search(store.missed, said)):
                return replace(test, cause="hidden_credentials", closed=store.name)
        if not sandbox.mechanism or not (refusals := _REFUSAL.findall(said)):
            return test
        named = ("".join(found) for line in refusals for found in _PATH.findall(line.replace("\0", " ")))
        paths = [Path(os.path.realpath(path)) for path in named]
        if closed := next(filter(self._is_closed, paths), None):
            return replace(test, cause="denied_path", closed=str(closed))
        is_nameless = sandbox.protects_user_files and not paths and _REFUSAL_WITHOUT_A_PATH.search(said)
        return replace(test, cause="denied_path") if is_nameless else test

    def went_too_far(self, run: Run) -> bool:
        """Whether Landlock denied head's code a new file in /tmp, only because something hidden lies there too."""
        if not self._sandbox or self._sandbox.mechanism != "landlock" or self._sandbox.protects_user_files:
            return False
        denied = [Path(test.closed) for test in run.tests if test.cause == "denied_path"]
        return any(path.is_relative_to(folder) for path in denied for folder in temporary_folders(os.environ))

    @cached_property
    def _rules(self) -> Rules:
        assert self._sandbox
        return rules_for(self._sandbox, os.environ)

    def _is_closed(self, path: Path) -> bool:
        """What the sandbox closes to every run, such as the repository, is closed on purpose, and excuses nothing."""
        assert self._sandbox
        if access_to(path, self._sandbox.rules()) != "write" or path.is_relative_to(self._run_folder):
            return False
        split = {above for place, access in self._rules.items() if access != "write" for above in place.parents}
        is_in_a_split_folder = self._sandbox.mechanism == "landlock" and _nearest_that_exists(path.parent) in split
        is_new_there = is_in_a_split_folder or (
            self._sandbox.mechanism == "landlock" and self._was_made_in(split, path)
        )
        return (is_new_there or access_to(path, self._rules) == "read") and _is_ours_to_write(path)

    def _was_made_in(self, split: set[Path], path: Path) -> bool:
        """Whether the path lies in a folder that this run made directly in a split one."""
        top = next((place for place in (path, *path.parents) if place.parent in split), ROOT)
        return os.path.exists(top) and top.stat().st_ctime_ns >= (self._run_folder / "stamp").stat().st_ctime_ns

    @cached_property
    def _places_of_stores(self) -> dict[credentials.Store, re.Pattern[str]]:
        """For each hidden store, the paths by which a run knows it."""
        if not self._sandbox or not self._sandbox.enforced:
            return {}
        home, signs = user_folders.homes(os.environ)[0], {}
        for store, places in credentials.closed_stores(self._terms.credentials, os.environ):
            inside = [path.relative_to(home) for path in places if path.is_relative_to(home)]
            starts = (Path("~"), Path(os.environ.get("HOME", "~")), self._run_folder / OWN_FOLDER / "home")
            names = [*places, *(start / path for start in starts for path in inside)]
            signs[store] = re.compile("|".join(rf"{re.escape(str(name))}(?![\w-])" for name in names))
        return signs


def _nearest_that_exists(path: Path) -> Path:
    return next(place for place in (path, *path.parents) if os.path.exists(place))


def _is_ours_to_write(path: Path) -> bool:
    """Otherwise the test would have been refused without us too, or the path is a URL's."""
    return (place := _nearest_that_exists(path)) != ROOT and os.access(place, os.W_OK)


# What a command of the project may see and change.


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
    if not protects_user_files and not (contain and mechanism()):
        return None
    repository = context.repository
    users = [*repository.worktrees, repository.common_folder, *own_installation()]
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
    return confinement.contained_by(sandbox)


def cache_of(context: Context) -> Path:
    """For compile caches and downloads. Every run of the repository may write to it."""
    return private_folder(context.repository.home / "caches" / context.repository.id)
