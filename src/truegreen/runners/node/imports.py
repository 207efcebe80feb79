"""Which test files may load a source file, by following their imports.

A test file is ruled out only if every import on its way is known, and nothing on that way could run the project's code
by other means: a child process, a computed path, or a request to a server.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from truegreen.git.trees import Tree
from truegreen.records import paths
from truegreen.runners.node import packages
from truegreen.runners.node.packages import SOURCE_SUFFIXES

_ANYTHING = "*"
_MOST_FILES_READ = 5000
_MAY_IMPORT = (*SOURCE_SUFFIXES, ".vue", ".svelte", ".astro", ".mdx")
_PASSIVE_MODULES = re.compile(
    r"(node:)?(test|assert|buffer|crypto|events|fs|os|path|process|querystring|stream|timers|url|util|zlib)(/\w+)?"
    r"|@jest/globals|bun:test"
)
_RUNS_CODE = re.compile(
    r"exec|spawn|shell|zx|worker|pool|piscina|load|require|import|jiti|puppeteer|playwright|nuxt|next"
)
_OTHER_MEANS = re.compile(
    r"""\b(require|import|requireActual|importActual)\s*\(\s*(?!['"][^'"]*['"]\s*\))|\b(requireActual|importActual)\b"""
    r"|\b(__dirname|__filename|process\.cwd|import\.meta\.(?!env|vitest)|require\.(context|resolve)|eval\(|localhost)"
    r"|\b(new (Function|Worker)|fetch)\(|127\.0\.0\.1|\bBun\.(spawn|\$)"
)
_LOADED_BY_THE_RUNNER = re.compile(r"(?i)set-?up|(jest|vitest)\.|preset|environment|register|preload|__mocks__")


def that_may_load(files: Collection[str], test_files: Collection[str], tree: Tree) -> set[str]:
    graph = _Graph(tree)
    sources = (path for path in tree.entries if path.endswith(SOURCE_SUFFIXES) and path not in test_files)
    set_up = [path for path in sources if _LOADED_BY_THE_RUNNER.search(path) and ".config." not in path]
    if not graph.follow([*test_files, *set_up]):
        return set(test_files)
    users = graph.users([*files, _ANYTHING])
    is_loaded_otherwise = any(graph.users([file]).isdisjoint(test_files) for file in files)
    return set(test_files) if is_loaded_otherwise or users.intersection(set_up) else users.intersection(test_files)


class _Graph:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._importers: dict[str, set[str]] = defaultdict(set)
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        for path in tree.entries:
            stem = packages.stem(path).removesuffix(".d")
            for form in {stem, stem.removesuffix("/index")}:
                self._by_stem[form].append(path)
        own = packages.packages_in(tree).values()
        self._installed = {name for each in own for name in each.dependencies} - {each.name for each in own}

    def follow(self, starts: Iterable[str]) -> bool:
        """False if there are too many files."""
        waiting = list(seen := set(starts))
        while waiting and len(seen) <= _MOST_FILES_READ:
            for target in self._imported_by(user := waiting.pop()):
                self._importers[target].add(user)
                waiting += [target] if target not in seen and target.endswith(_MAY_IMPORT) else []
                seen.add(target)
        return not waiting

    def users(self, files: Iterable[str]) -> set[str]:
        """With the files themselves."""
        waiting = list(found := set(files))
        while waiting:
            waiting += (new := self._importers[waiting.pop()] - found)
            found |= new
        return found

    def _imported_by(self, user: str) -> set[str]:
        text = self._tree.text(user)
        found = {target for name in packages.specifiers(text) for target in self._resolved(user, name)}
        return found | {_ANYTHING} if not text or _OTHER_MEANS.search(text) else found

    def _resolved(self, user: str, name: str) -> list[str]:
        if name.startswith("."):
            wanted = paths.join(paths.parent(user), name.partition("?")[0])
            return self._by_stem.get(packages.stem(wanted)) or [_ANYTHING]
        package = "/".join(name.split("/")[: 2 if name.startswith("@") else 1])
        is_passive = _PASSIVE_MODULES.fullmatch(name) or (package in self._installed and not _RUNS_CODE.search(name))
        return [] if is_passive else [_ANYTHING]
