"""Give a checkout the place that the user's folder has: what lies beside it, and if need be its very path.

A project may use a library that is checked out beside it, as in `replace tides => ../tides`. The folders above a
checkout are ours, so `tides` is linked in there, and lent read-only:

    checkout/ferry    the commit
    checkout/tides -> /home/me/tides

Only what the project names is linked. Its manifests are always read for that, and its other files when tests fail or
skip without. For `../../tides`, the checkout lies one folder deeper, under the name that the user's parent folder has.

A project may also hold its own absolute path, say in a golden file. Bubblewrap can show the checkout at that path.
"""

import dataclasses
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from truegreen.engine.request import Context
from truegreen.files.state_folder import private_folder
from truegreen.git.trees import Tree
from truegreen.process.sandbox import Sandbox
from truegreen.records import paths
from truegreen.runners.installed import content_of

_MANIFEST = re.compile(
    r"go\.(mod|work)|Cargo\.toml|package\.json|[jt]sconfig.*\.json|pnpm-workspace\.yaml|pom\.xml"
    r"|(settings|build)\.gradle(\.kts)?|pyproject\.toml|pytest\.ini|setup\.cfg|tox\.ini"
)
_WORKSPACES = ("go.work", "Cargo.toml", "pom.xml")  # their tools look for them in the folder above
_UPWARDS = re.compile(r"(?<![\w.])(?<!\.\./)(?:\.\./)++[\w@][\w@./+-]*")
_LEADS_UP = re.compile(r"\.\.|(?i:parent|dirname)")
_MOST_LEVELS, _MOST_NEIGHBOURS = 4, 300
_KEPT_AS_THEY_ARE = ("HOME", "TMPDIR")


def named_by_manifests(context: Context, carried: Mapping[str, Path], known: Iterable[str]) -> set[str]:
    """`known`, and the places outside the repository that its manifests name, or that those places' manifests do."""
    trees, root = {tree.id: tree for tree in (context.base_tree, context.head)}.values(), context.repository.root
    texts = {(path, tree.text(path)) for tree in trees for path in tree.entries if _is_a_manifest(path)}
    texts |= {(path, _text(file)) for path, file in carried.items() if _is_a_manifest(path)}
    named = (paths.join(paths.parent(path), word) for path, text in texts for word in _UPWARDS.findall(text))
    found = [path for path in {*known, *named} if _may_be_lent(context, path)]
    for place in found:
        is_a_file = _is_a_manifest(place)
        for manifest in [place] if is_a_file else [f"{place}/{name}" for name in ("go.mod", *_WORKSPACES)]:
            text = _text(root / manifest)
            words = re.findall(r"(?<![\w./@-])[\w./@-]*\w", text) if is_a_file else _UPWARDS.findall(text)
            further = {paths.join(paths.parent(manifest), word) for word in words}
            found += [path for path in further if path not in found and _may_be_lent(context, path)]
    return set(map(_outermost, found))


def named_by_the_base(context: Context, folder: str, files: Iterable[str] | None) -> set[str]:
    """The places outside the repository that some of the base's files lead to, or with None that any of them do."""
    base, root = context.base_tree, context.repository.root
    if files is None:
        lines: Iterable[tuple[str, str]] = base.lines_with(["..", "arent", "dirname"], ":!*.md", ":!*lock*")
    else:
        lines = ((path, line) for path in files for line in base.text(path).splitlines())
    beside = set(_names_in(root.parent))
    found = {f"../{name}" for name in _WORKSPACES if files is None and _joins(root.parent / name, root.name, base)}
    for path, line in (pair for pair in lines if _LEADS_UP.search(pair[1])):
        found |= {paths.join(start, word) for word in _UPWARDS.findall(line) for start in (paths.parent(path), folder)}
        found |= {f"../{name}" for name in beside.intersection(re.findall(r"""["']([^"'/]+)(?=["'/])""", line))}
    return {path for path in found if _may_be_lent(context, path)}


def _joins(manifest: Path, name: str, base: Tree) -> bool:
    """Whether it is that of a workspace, or a parent, to which the repository belongs."""
    if manifest.name == "pom.xml":
        return "<parent>" in base.text("pom.xml")
    return ("go.mod" if manifest.name == "go.work" else manifest.name) in base and bool(
        re.search(rf"{re.escape(name)}|\"\*\"", _text(manifest))
    )


def _names_in(folder: Path) -> Iterator[str]:
    if os.access(folder, os.R_OK):
        with os.scandir(folder) as listing:
            yield from (entry.name for entry, _ in zip(listing, range(_MOST_NEIGHBOURS), strict=False))


def _is_a_manifest(path: str) -> bool:
    return bool(_MANIFEST.fullmatch(paths.name(path)))


def _text(file: Path) -> str:
    return content_of(file).decode(errors="replace") if os.path.isfile(file) else ""


def _levels(path: str) -> int:
    return path.split("/").count("..")


def _outermost(path: str) -> str:
    return "/".join(path.split("/")[: _levels(path) + 1])


def _may_be_lent(context: Context, path: str) -> bool:
    """Never where a later commit or a reference fix may lie about, and never another copy of the repository."""
    repository = context.repository
    if context.ancestry or context.request.outer_sandbox or not os.path.exists(repository.root / path):
        return False
    if not 0 < _levels(path) <= min(_MOST_LEVELS, len(repository.root.parents)) or paths.name(path) == "..":
        return False
    place = (repository.root / _outermost(path)).resolve()
    ours = (*repository.worktrees, *repository.own_folders)
    return place.name != "node_modules" and not any(folder.is_relative_to(place) for folder in ours)


def place_of_the_checkout(folder: Path, root: Path, outside: Iterable[str]) -> Path:
    """Deep enough in `folder` for each of the places outside it."""
    return folder.joinpath(*root.parts[-max(map(_levels, outside), default=1) :])


def link_beside(checkout: Path, root: Path, outside: Iterable[str]) -> None:
    for path in outside:
        if not os.path.lexists(link := Path(os.path.normpath(checkout / path))):
            link.symlink_to(os.path.normpath(root / path))


def led_into(checkout: Path, tree: Tree, variables: Mapping[str, str]) -> dict[str, str]:
    """The variables, with the checkout's folders in place of the working tree's, as in `PATH=$PWD/bin:$PATH`."""
    root = str(tree.repository.root)

    def moved(name: str, entry: str) -> list[str]:
        path = entry.removeprefix(root).strip("/")
        if not paths.within(entry, root) or not any(paths.within(each, path) for each in tree.entries):
            return [entry]
        return [str(checkout / path), *([entry] if name == "PATH" else [])]  # which may also hold ignored programs

    return {
        name: os.pathsep.join(new for entry in value.split(os.pathsep) for new in moved(name, entry))
        if root in value and name not in _KEPT_AS_THEY_ARE
        else value
        for name, value in variables.items()
    }


def own_path_in(context: Context) -> re.Pattern[str]:
    """Finds the repository's absolute path in a text, unless it leads on into an environment."""
    root = re.escape(str(context.repository.root))
    return re.compile(rf"(?<![\w.~-]){root}(?![\w-]|\.\w|/\S*(?:-packages|node_modules|venv)\b)")


def holders_of_the_path(context: Context) -> list[str]:
    """Head's files that hold the repository's absolute path, other than documents and containers' settings."""
    holds = own_path_in(context).search
    lines = context.head.lines_with([str(context.repository.root)], ":!*.md", ":!*Dockerfile*", ":!*compose*.y*ml")
    return sorted({path for path, line in lines if holds(line)})


def at_the_own_path(sandbox: Sandbox, context: Context, checkout: Path, objects: Path) -> Sandbox:
    """The same sandbox, with the checkout in place of the working tree. What is lent from there stays in view.

    The checkout's git needs the repository's objects, which that covers, so they are shown at `objects`.
    """
    repository = context.repository
    mounts, covered = {repository.root: checkout}, {repository.root}
    if repository.common_folder.is_relative_to(repository.root):
        mounts[private_folder(objects)] = repository.common_folder / "objects"
        with (checkout / ".git/objects/info/alternates").open("ab") as alternates:
            alternates.write(os.fsencode(f"{objects}\n"))
        covered.add(repository.common_folder)
    read_only = [*(path for path in sandbox.read_only if path not in covered and not _is_in(path, context)), objects]
    return dataclasses.replace(
        sandbox, mounts=mounts, read_only=read_only, writable=[*sandbox.writable, repository.root]
    )


def _is_in(path: Path, context: Context) -> bool:
    """Whether the commit has that path, so that the working tree's version must not be lent."""
    root = context.repository.root
    inside = str(path.relative_to(root)) if path.is_relative_to(root) else None
    return inside is not None and any(paths.within(each, inside) for each in context.head.entries)
