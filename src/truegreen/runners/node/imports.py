"""Which test files may load a source file, by following their imports.

A test file is ruled out only if every import on its way is known, and nothing on that way could run the project's code
by other means: a child process, a computed path, or a request to a server that the test file did not start itself.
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
    r"|\b(__dirname|__filename|process\.cwd|import\.meta\.(?!env|vitest)|require\.(context|resolve)|eval\()"
    r"|\bnew (Function|Worker)\(|\bBun\.(spawn|\$)"
)
_IMPORTED = re.compile(r"""\b(?:from|import|(?:require|import|mock|doMock) ?\()\s{0,99}['"]([^'"\n]{1,500})['"]""")
_A_PATH = re.compile(r"""['"](\.\.?/[^'"\n]{0,500})['"]""")  # as given to `proxyquire`
_LINE_OF_COMMENT = re.compile(r"(?m)^[ \t]{0,99}(//|\* ).*")  # examples in comments import things too
_A_REQUEST = re.compile(r"\b(localhost|fetch\()|127\.0\.0\.1")
_LOADED_BY_THE_RUNNER = re.compile(r"(?i)set-?up|(jest|vitest)[.-]|environment|register|preload|__mocks__")


def that_may_load(files: Collection[str], test_files: Collection[str], tree: Tree, *, shares_servers: bool) -> set[str]:
    graph = _Graph(tree, shares_servers=shares_servers)
    sources = (path for path in tree.entries if path.endswith(SOURCE_SUFFIXES) and path not in test_files)
    set_up = [path for path in sources if _LOADED_BY_THE_RUNNER.search(path) and ".config." not in path]
    if not graph.follow([*test_files, *set_up]):
        return set(test_files)
    users = graph.users([*files, _ANYTHING])
    is_loaded_otherwise = any(graph.users([file]).isdisjoint(test_files) for file in files)
    return set(test_files) if is_loaded_otherwise or users.intersection(set_up) else users.intersection(test_files)


class _Graph:
    def __init__(self, tree: Tree, *, shares_servers: bool) -> None:
        self._tree, self._shares_servers = tree, shares_servers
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
        text = _LINE_OF_COMMENT.sub(" ", self._tree.text(user))
        found = {target for name in _IMPORTED.findall(text) for target in self._resolved(user, name)}
        found |= {target for name in _A_PATH.findall(text) for target in self._resolved(user, name)} - {_ANYTHING}
        has_other_means = not text or _OTHER_MEANS.search(text) or (self._shares_servers and _A_REQUEST.search(text))
        return found | {_ANYTHING} if has_other_means else found

    def _resolved(self, user: str, name: str) -> list[str]:
        if name.startswith("."):
            wanted = paths.join(paths.parent(user), name.partition("?")[0])
            return self._by_stem.get(packages.stem(wanted)) or [_ANYTHING]
        package = "/".join(name.split("/")[: 2 if name.startswith("@") else 1])
        is_passive = _PASSIVE_MODULES.fullmatch(name) or (package in self._installed and not _RUNS_CODE.search(name))
        return [] if is_passive else [_ANYTHING]
