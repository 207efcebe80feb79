"""Read git trees, compare them, and make new ones by taking parts of others or by merging."""

import tempfile
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from truegreen.git.command import GitFailed, nul_separated
from truegreen.git.repository import Repository
from truegreen.records.facts import Change
from truegreen.records.limits import Limit

FILE_MODE = "100644"
SYMLINK_MODE = "120000"
SUBMODULE_MODE = "160000"
_KINDS: dict[str, Literal["added", "removed", "type_changed"]] = {
    "A": "added",
    "D": "removed",
    "T": "type_changed",
}


class TreeEntry(NamedTuple):
    mode: str
    object_id: str


class Tree:
    """The files of one commit, listed when first asked for."""

    def __init__(self, repository: Repository, commit: str) -> None:
        self.repository = repository
        self.commit = commit
        self.id = repository.tree_of(commit)
        self._last_read, self._last_text = ("", b""), ("", "")  # a file is asked for once for each of its tests

    @cached_property
    def entries(self) -> dict[str, TreeEntry]:
        entries = {}
        for line in self.repository.git.fields("ls-tree", "-r", "-z", "--full-tree", self.id):
            details, _, path = line.partition("\t")
            mode, _, object_id = details.split()
            entries[path] = TreeEntry(mode, object_id)
        return entries

    def __contains__(self, path: str) -> bool:
        return path in self.entries

    def read(self, path: str, limit: Limit | None = None) -> bytes | None:
        """A file's content, a link's target, or a submodule's commit id."""
        if (entry := self.entries.get(path)) is None:
            return None
        if entry.mode == SUBMODULE_MODE:
            return entry.object_id.encode()
        if (last := self._last_read)[0] != path or limit:
            last = self._last_read = path, self.repository.read(entry.object_id, limit, path)
        return last[1]

    def text(self, path: str) -> str:
        """For reading, not for writing back: a missing file is empty and stray bytes are replaced."""
        if (last := self._last_text)[0] != path:
            last = self._last_text = path, (self.read(path) or b"").decode("utf-8-sig", errors="replace")
        return last[1]

    def mentioning(self, text: str, *patterns: str) -> list[str]:
        """The text files that hold `text`, among those that match any of git's `patterns`."""
        found = self.repository.git.ask("grep", "-lzIF", "--no-color", "-e", text, self.id, "--", *patterns)
        return [path.partition(":")[2] for path in (found or "").split("\0")[:-1]]

    def lines_with(self, texts: Collection[str], *patterns: str) -> Iterator[tuple[str, str]]:
        """Each line that holds one of `texts`, after its file's path."""
        wanted = [word for text in sorted(texts) if "\n" not in text for word in ("-e", text)]
        options = ("-zIF", "--no-color", "--no-line-number", "--no-column")
        found = self.repository.git.ask("grep", *options, *wanted, self.id, "--", *patterns) if wanted else ""
        for place, _, line in (each.partition("\0") for each in (found or "").split("\n") if each):
            yield place.partition(":")[2], line

    def with_files(self, files: Mapping[str, TreeEntry | bytes | None]) -> "Tree":
        """This tree with some paths replaced or, for None, removed."""
        repository = self.repository
        lines = [self._index_line(path, file) for path, file in sorted(files.items(), key=_removals_first)]
        with repository.private_index() as (git, _):
            git.output("read-tree", self.id)
            git.output("update-index", "--add", "--replace", "-z", "--index-info", stdin=nul_separated(lines))
            tree = git.text("write-tree")
        if tree == self.id:
            return self
        return Tree(repository, repository.write_commit(tree, self.commit, "Crossed tree"))

    def _index_line(self, path: str, file: TreeEntry | bytes | None) -> str:
        if file is None:
            file = TreeEntry("0", "0" * len(self.id))
        elif isinstance(file, bytes):
            mode = self.entries[path].mode if path in self else FILE_MODE
            file = TreeEntry(mode, self.repository.write_blob(file))
        return f"{file.mode} {file.object_id}\t{path}"


def _removals_first(item: tuple[str, object]) -> bool:
    return item[1] is not None


def changes_between(base: Tree, head: Tree) -> tuple[Change, ...]:
    options = ("-r", "-z", "-M", "--raw", "--no-abbrev", "--ignore-submodules=none")
    fields = iter(base.repository.git.fields("diff-tree", *options, base.id, head.id))
    changes = []
    for details in fields:
        _, _, old_id, new_id, status = details.split()
        path = next(fields)
        if status.startswith("R"):
            changes += [Change(path, "removed"), Change(next(fields), "added", renamed_from=path)]
        else:
            changes.append(Change(path, _KINDS.get(status, "mode_changed" if old_id == new_id else "edited")))
    return tuple(sorted(changes, key=lambda change: change.path))


def carried(repository: Repository, onto: str, old: str, new: str) -> str:
    """The commit `onto`, with whatever changed from `old` to `new`. In a conflict, `new` wins. It needs no worktree."""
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
