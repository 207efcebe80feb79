"""The tracked files that a change to `.gitignore` hides. ruff, black, Biome, Prettier and others pass over those."""

import re
from collections.abc import Iterator, Sequence

from truegreen.git.trees import Tree
from truegreen.records import paths
from truegreen.records.facts import Change

_NAME = ".gitignore"


def edited_ignore_files(changes: Sequence[Change]) -> list[str]:
    return [change.path for change in changes if paths.name(change.path) == _NAME]


def newly_ignored(base: Tree, head: Tree) -> set[str]:
    """Head's files that its own ignore files match, and the base's do not."""
    with head.repository.private_index() as (git, index):
        git.output("read-tree", head.id)
        patterns, found = index.with_name("ignored"), []
        for tree in (base, head):
            patterns.write_text("\n".join(_patterns(tree)), encoding="utf-8", errors="surrogateescape")
            found.append(set(git.fields("ls-files", "-z", "--cached", "--ignored", f"--exclude-from={patterns}")))
    return found[1] - found[0]


def _patterns(tree: Tree) -> Iterator[str]:
    """Those of all folders, as the root would write them. A later one wins, so the deepest come last."""
    for path in sorted((each for each in tree.entries if paths.name(each) == _NAME), key=lambda each: each.count("/")):
        folder = re.sub(r"[][*?\\]", r"\\\g<0>", path.removesuffix(_NAME))
        for line in tree.text(path).splitlines():
            if line.strip() and not line.startswith("#"):
                pattern = line.removeprefix("!")
                anywhere = "" if "/" in pattern.rstrip("/ ") else "**/"
                yield f"{'!' * line.startswith('!')}/{folder}{anywhere}{pattern.removeprefix('/')}"
