"""Read a change for the `renames` package, and build the trees in which the base's tests have the new names."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from truegreen.engine.request import Context
from truegreen.engine.sides import Sides
from truegreen.engine.suites import Plan
from truegreen.git.trees import SUBMODULE_MODE, SYMLINK_MODE, Tree
from truegreen.leads import is_source
from truegreen.records.facts import Renamed

if TYPE_CHECKING:
    from truegreen.renames.finding import Renames
    from truegreen.renames.following import Followed

_LARGEST_FILE_BYTES = 1_000_000  # a larger one was generated, and is left as it is


class RenamedTests:
    """Nothing is parsed unless a test needs it and a word went away from the code."""

    def __init__(self, context: Context, plan: Plan, sides: Sides) -> None:
        self._context, self._plan, self._sides = context, plan, sides
        self._test_side = [path for path, side in sides.of_each_change.items() if side in ("test", "both")]
        self._moved = {change.renamed_from: change.path for change in context.changes if change.renamed_from}

    @cached_property
    def pinned(self) -> Tree:
        """Head's code, with the base's tests under the names that the code now has."""
        files: dict[str, bytes | None] = {path: None for path, file in self._followed.items() if file.path != path}
        files |= {file.path: file.text.encode("latin-1") for file in self._followed.values()}
        return self._sides.pinned.with_files(files) if files else self._sides.pinned

    @cached_property
    def at_base(self) -> Tree:
        """The same tests where the base has them, to be compared with head's. This tree is for reading only."""
        base, came_from = self._context.base_tree, {new: old for old, new in self._moved.items()}
        files = {came_from.get(path, path): file.text.encode("latin-1") for path, file in self._followed.items()}
        return base.with_files(files) if files else base

    @property
    def names(self) -> tuple[Renamed, ...]:
        pairs = dict.fromkeys(pair for file in self._followed.values() for pair in file.names)
        return tuple(
            Renamed(*(name.encode("latin-1", "replace").decode(errors="replace") for name in p)) for p in pairs
        )

    @property
    def moved_files(self) -> dict[str, str]:
        """Where each of the base's files that moved lies in `pinned`."""
        with_the_code = {old: new for old, new in self._moved.items() if old not in self._sides.pinned}
        return with_the_code | {path: file.path for path, file in self._followed.items()}

    def held_out(self, files: Mapping[str, bytes]) -> dict[str, bytes]:
        """Those of the hidden tests that use an old name, with the new one."""
        if not self._renames:
            return {}
        from truegreen.renames.following import follow_unseen

        texts = {path: content.decode("latin-1") for path, content in files.items()}
        return {path: text.encode("latin-1") for path, text in follow_unseen(self._renames, texts).items()}

    @cached_property
    def _followed(self) -> "dict[str, Followed]":
        if not any(path in self._sides.pinned for path in self._test_side) or not self._renames:
            return {}
        from truegreen.renames.following import follow

        return follow(self._renames, *self._tests, self._successors, self._sides.pinned.entries)

    @cached_property
    def _tests(self) -> tuple[dict[str, str], dict[str, str]]:
        return _texts(self._sides.pinned, self._test_side), _texts(self._context.head, self._test_side)

    @cached_property
    def _successors(self) -> dict[str, str]:
        from truegreen.renames.following import successors

        return successors(*self._tests, self._moved)

    @cached_property
    def _renames(self) -> "Renames | None":
        sides = self._sides.of_each_change
        changed = [path for path, side in sides.items() if side != "test" and is_source(path)]
        # Head's code is read from `pinned`, so that a renamed inline test is not taken for renamed code.
        old, new = _texts(self._context.base_tree, changed), _texts(self._sides.pinned, changed)
        if not any(_words(text) - _words(new.get(path, "")) for path, text in old.items()):
            return None
        from truegreen.renames.finding import Code, Renames

        sources = [path for path in self._context.head.entries if self._is_code(path)]
        return Renames(Code(old, new, self._moved, sources, self._unchanged_code_with))

    def _is_code(self, path: str) -> bool:
        side = self._sides.of_each_change.get(path)
        return is_source(path) and (side != "test" if side else not self._plan.runner.looks_like_a_test(path))

    def _unchanged_code_with(self, word: str) -> Iterator[tuple[str, str]]:
        head, patterns = self._context.head, (f"*{suffix}" for suffix in self._plan.runner.source_suffixes)
        found = head.mentioning(word.encode("latin-1").decode(errors="replace"), *patterns)
        yield from _texts(head, [p for p in found if p not in self._sides.of_each_change and self._is_code(p)]).items()


def _texts(tree: Tree, wanted: list[str]) -> dict[str, str]:
    files = (path for path in wanted if path in tree and tree.entries[path].mode not in (SYMLINK_MODE, SUBMODULE_MODE))
    contents = ((path, tree.read(path) or b"") for path in files)
    return {p: data.decode("latin-1") for p, data in contents if len(data) <= _LARGEST_FILE_BYTES and b"\0" not in data}


def _words(text: str) -> Counter[str]:
    return Counter(re.findall(r"\w+", text))
