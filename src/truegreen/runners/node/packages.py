"""The shape of a JavaScript project: its packages, which files import which, and the ignored files that tests need."""

import contextlib
import fnmatch
import functools
import graphlib
import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from truegreen.git.ignored import IgnoredFiles, ignored_by
from truegreen.git.trees import Tree
from truegreen.records import paths
from truegreen.runners.layout import JAVASCRIPT
from truegreen.runners.protocol import Project
from truegreen.runners.scripts import spelled_out

MANIFEST = "package.json"
SOURCE_SUFFIXES = JAVASCRIPT.source_suffixes
SOURCE_GLOBS = tuple(f"*{suffix}" for suffix in SOURCE_SUFFIXES)
LOCK_FILES = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}

_DEPENDENCY_KEYS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
FANS_OUT = re.compile(r"\b(turbo|lerna|nx|workspaces?)\b|\s(-ws?|-r|--recursive|--filter|--prefix|-C)\b|\bcd\s")

_IMPORT = re.compile(r"""(?:\b(?:from|import|require)\s*+\(?\s*+|\bnew URL\(\s*)['"`]([^'"`\n]+)['"`]""")

_OUTPUT_FOLDERS = ("dist", "build", "lib", "out", "es", "esm", "cjs")
_GENERATED_FOLDER = re.compile(r"_*(generated|gen)_*|\.svelte-kit|\.nuxt")
_MOST_LOOSE_FILES = 50


class Package:
    """One package.json. Whatever is malformed in it reads as empty: the package manager will say so."""

    def __init__(self, folder: str, text: str) -> None:
        self.folder = folder
        self.fields: dict[str, Any] = {}
        with contextlib.suppress(ValueError, TypeError, RecursionError):
            self.fields = dict(json.loads(text))

    @property
    def name(self) -> str:
        name = str(self.fields.get("name", ""))
        return name if is_a_package_name(name) else ""

    @property
    def scripts(self) -> dict[str, str]:
        return self.table("scripts")

    @property
    def dependencies(self) -> dict[str, str]:
        declared = (pair for key in reversed(_DEPENDENCY_KEYS) for pair in self.table(key).items())
        return {name: version for name, version in declared if is_a_package_name(name)}

    def has_as_a_member(self, other: "Package") -> bool:
        """By `workspaces`, as npm and Yarn read it."""
        globs = self.fields.get("workspaces")
        globs = globs.get("packages") if isinstance(globs, dict) else globs
        inner = paths.relative(other.folder, self.folder)
        return isinstance(globs, list) and any(
            fnmatch.fnmatchcase(inner, glob) and ("**" in glob or glob.count("/") == inner.count("/"))
            for glob in (paths.join("", str(glob)) for glob in globs)
        )

    def table(self, key: str) -> dict[str, str]:
        table = self.fields.get(key)
        return {name: str(value) for name, value in table.items()} if isinstance(table, dict) else {}


def is_a_package_name(name: str) -> bool:
    return bool(re.fullmatch(r"(@[\w~-][\w.~-]*/)?[\w~-][\w.~-]*", name))


@functools.lru_cache(maxsize=8)
def packages_in(tree: Tree) -> dict[str, Package]:
    """By folder."""
    found = (path for path in tree.entries if paths.name(path) == MANIFEST and "node_modules" not in path.split("/"))
    return {paths.parent(path): Package(paths.parent(path), tree.text(path)) for path in found}


def around(project: Project) -> list[Package]:
    """The project's own package and those above it, nearest first."""
    known = packages_in(project.tree)
    return [known[folder] for folder in (project.folder, *paths.ancestors(project.folder)) if folder in known]


def within(project: Project) -> list[Package]:
    return [package for folder, package in packages_in(project.tree).items() if paths.within(folder, project.folder)]


def dependencies(project: Project) -> dict[str, set[str]]:
    return {
        paths.join(package.folder, MANIFEST): {f"{name} {version}" for name, version in package.dependencies.items()}
        for package in (*around(project), *within(project))
    }


def manager(project: Project) -> str:
    """The project's own package manager if it is installed. npm can run anyone's scripts."""
    for package in around(project):
        named = str(package.fields.get("packageManager", "")).partition("@")[0]
        locked = (name for file, name in LOCK_FILES.items() if paths.join(package.folder, file) in project.tree)
        if own := named if named in LOCK_FILES.values() else next(locked, ""):
            return own if shutil.which(own) else "npm"
    return "npm"


def scripts_reached(project: Project) -> str:
    """The command and what it calls, with the workspaces' test scripts if it goes on to those."""
    text = spelled_out(project)
    if not FANS_OUT.search(text):
        return text
    inner = (Project(project.tree, p.folder, ("npm", "test")) for p in within(project) if p.folder != project.folder)
    return "\n".join([text, *map(spelled_out, inner)])


def stem(path: str) -> str:
    """As an import may spell it: TypeScript's files are imported without a suffix, or with JavaScript's."""
    return path.rpartition(".")[0] if path.endswith((*SOURCE_SUFFIXES, ".json")) else path


def specifiers(text: str) -> list[str]:
    return _IMPORT.findall(text)


def importers(tree: Tree, path: str) -> list[str]:
    """The sources that import a file. Under an alias, the end of its path has to do."""
    forms = {stem(path), stem(path).removesuffix("/index")}

    def means_it(user: str, wanted: str) -> bool:
        if wanted.startswith(("./", "../")):
            return stem(paths.join(paths.parent(user), wanted.partition("?")[0])) in forms
        end = stem(re.sub(r"^([@~#$]\w*/|#)", "", wanted))
        return ("/" in wanted or wanted[0] == "#") and any(f"/{form}".endswith(f"/{end}") for form in forms)

    users = tree.mentioning(paths.name(min(forms, key=len)), *SOURCE_GLOBS)
    return [
        user for user in users if user != path and any(means_it(user, name) for name in specifiers(tree.text(user)))
    ]


def carried(ignored: IgnoredFiles, base: Project) -> Iterator[str]:
    """The generated sources that tests need: what the base's own code imports and its own rules ignore.

    A file that is compiled from one beside it is build output, which is made afresh from each tree.
    """
    tree = base.tree
    stems = {stem(path) for path in tree.entries}
    loose = [p for p in ignored.loose if p.endswith((*SOURCE_SUFFIXES, ".json")) and stem(p) not in stems]
    yield from (p for p in loose[:_MOST_LOOSE_FILES] if ignored_by(tree, p) and importers(tree, p))
    for folder in ignored.folders:
        if _GENERATED_FOLDER.fullmatch(paths.name(folder)) and ignored_by(tree, f"{folder}/"):
            yield from ignored.under(folder)
        elif paths.name(folder) == "build" and paths.join(paths.parent(folder), "binding.gyp") in tree:
            yield from (path for path in ignored.under(folder) if path.endswith(".node"))


def builds_needed(tree: Tree, lender: Path) -> list[tuple[Package, list[str]]]:
    """Packages with a `build` script whose ignored output other files import, each after those it depends on.

    Output that the lender lacks too cannot be needed: the tests run without it there.
    """
    needed = {}
    for package in packages_in(tree).values():
        outputs = [paths.join(package.folder, name) for name in _OUTPUT_FOLDERS if "build" in package.scripts]
        outputs = [folder for folder in outputs if (lender / folder).is_dir() and _is_only_built(folder, tree)]
        if any(_is_imported(folder, package, tree) for folder in outputs):
            needed[package.name or package.folder] = (package, outputs)
    graph = {name: sorted(needed.keys() & package.dependencies) for name, (package, _) in needed.items()}
    with contextlib.suppress(graphlib.CycleError):
        return [needed[name] for name in graphlib.TopologicalSorter(graph).static_order()]
    return list(needed.values())


def _is_only_built(folder: str, tree: Tree) -> bool:
    return ignored_by(tree, f"{folder}/") and not any(path.startswith(f"{folder}/") for path in tree.entries)


def _is_imported(output: str, package: Package, tree: Tree) -> bool:
    name = paths.name(output)
    is_the_entry = f"{name}/" in json.dumps([package.fields.get(key) for key in ("main", "module", "exports", "bin")])
    words = [f"/{name}", *([package.name, '.."', "..'", '../"', "../'"] if is_the_entry else [])]
    users = {user for word in filter(None, words) for user in tree.mentioning(word, *SOURCE_GLOBS)}
    for user in users:
        for wanted in specifiers(tree.text(user)):
            is_relative = wanted.startswith(".")
            target = paths.join(paths.parent(user), wanted)
            names_it = target == package.folder if is_relative else paths.within(wanted, package.name or "/")
            if (is_the_entry and names_it) or (is_relative and paths.within(target, output)):
                return True
    return False
