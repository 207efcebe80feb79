"""Decide where a run's compilers keep their output, which holds whatever the checkout held.

An ordinary run uses the repository's cache folder, and the user's own for Go. A run whose checkout holds a secret,
such as held-out tests or a reference fix, gets a folder that goes when the run does. Variables lead there, so this
holds for any runner, and with no sandbox at all.
"""

import os
from collections.abc import Mapping
from pathlib import Path

from truegreen.runners.go import cache as go_cache
from truegreen.runners.go import modules
from truegreen.workspace import user_folders
from truegreen.workspace.trees import Tree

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
        go_cache.link_entries([*users, kept / "gocache"], cache / "gocache")
    else:  # the repository's id is in the path of each checkout, and `-trimpath` puts the module's name in its place
        names = [tree.repository.id, *(f"{name}/" for name in own)]
        go_cache.copy_entries(kept / "gocache", cache / "gocache", not_naming=names)
