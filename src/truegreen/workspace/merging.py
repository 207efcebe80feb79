"""Carry one tree's changes over to another, without a working tree and with any version of git."""

import tempfile
from pathlib import Path

from truegreen.workspace.git import GitFailed
from truegreen.workspace.repository import Repository
from truegreen.workspace.trees import Tree, TreeEntry


def carried(repository: Repository, onto: str, old: str, new: str) -> str:
    """The commit `onto`, with whatever changed from `old` to `new`. In a conflict, `new` wins."""
    ours, before, after = (Tree(repository, commit) for commit in (onto, old, new))
    if before.id == after.id:
        return onto
    if ours.id == before.id:
        return new
    return ours.with_files({path: _merged(ours, before, after, path) for path in differing(before, after)}).commit


def differing(one: Tree, other: Tree) -> list[str]:
    return sorted({path for path, _ in one.entries.items() ^ other.entries.items()})


def _merged(ours: Tree, before: Tree, after: Tree, path: str) -> TreeEntry | bytes | None:
    entries = [tree.entries.get(path) for tree in (ours, before, after)]
    if entries[0] in entries[1:] or not all(entry and entry.mode.startswith("100") for entry in entries):
        return entries[2]
    with tempfile.TemporaryDirectory(dir=ours.repository.objects, prefix="tmp-merge-") as folder:
        files = [Path(folder, name) for name in ("ours", "before", "after")]
        for file, tree in zip(files, (ours, before, after), strict=True):
            file.write_bytes(tree.read(path) or b"")
        try:
            return ours.repository.git.output("merge-file", "--stdout", "--theirs", *map(str, files))
        except GitFailed:  # not text
            return entries[2]
