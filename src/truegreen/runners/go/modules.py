"""Read go.mod and go.work, and find the packages and their test files, all without a parser.

`go test` names a test's package but not its file, so `Package` looks that up.
"""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from truegreen.git.trees import Tree
from truegreen.records import paths
from truegreen.runners.protocol import Project
from truegreen.runners.splice import home_of

_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.S)
_NOT_BUILT = re.compile(r"(^|/)(testdata|vendor|[._][^/]*)/")
_ASIDE = re.compile(r"(^|/)(examples?|samples?|tools|third_party)(/|$)")

_TEST = re.compile(r"(?m)(?:^|;)[ \t]*func\s+((?:Test|Example|Fuzz)\w*)\s*\(")
_CONSTRAINT = re.compile(r"(?m)^//(go:build| \+build) ")
# This also takes some plain strings for imports, which at worst runs a package's tests in vain.
_IMPORT = re.compile(r'(?m)(?:^|\bimport\b|[(;])[ \t]*(?:[\w.]+[ \t]*)?["`]([\w./~+-]+)["`]')
_STARTS_PROGRAMS = re.compile(r"^(os/exec|plugin)$|/(testscript|icmd|gexec|execabs|cmdtest)$")


def directives(text: str, verb: str) -> list[list[str]]:
    """The words of each entry, whether it stands alone or in a block."""
    found = re.findall(rf"(?m)^[ \t]*{verb}\b\s*(?:\(([^()]*)\)|(.+))", re.sub(r"//.*", "", text))
    lines = (line for block, single in found for line in (block or single).splitlines())
    return [[word.strip('"') for word in re.findall(r'"[^"]*"|\S+', line)] for line in lines if line.strip()]


def is_built(path: str) -> bool:
    return not _NOT_BUILT.search(path)


def by_import_path(tree: Tree) -> dict[str, str]:
    """Each module of the tree, and its folder. Of two with one name, the outer counts."""
    manifests = sorted((p for p in tree.entries if paths.name(p) == "go.mod" and is_built(p)), key=len, reverse=True)
    return {words[0]: paths.parent(p) for p in manifests for words in directives(tree.text(p), "module")}


def folder_of(package: str, modules: dict[str, str]) -> str | None:
    module = next((name for name in (package, *paths.ancestors(package)) if name in modules), None)
    return None if module is None else paths.join(modules[module], paths.relative(package, module))


def with_tests(project: Project) -> list[str]:
    tests = (path for path in project.files if path.endswith("_test.go") and is_built(path))
    homes = {home_of(path, "go.mod", project.tree) for path in tests}
    inside = (home for home in homes if home is not None and paths.within(home, project.folder))
    return sorted(home for home in inside if not _ASIDE.search(paths.relative(home, project.folder)))


def that_may_run(changed: set[str], tested: Iterable[str], tree: Tree) -> set[str]:
    """The tested folders that import a changed one, however indirectly, or that can build and start a program."""
    own, files = by_import_path(tree), dict[str, list[str]]()
    for path in (path for path in tree.entries if path.endswith(".go")):
        files.setdefault(paths.parent(path), []).append(path)

    @cache
    def imports(folder: str, *, of_tests: bool) -> set[str]:
        texts = (tree.text(path) for path in files.get(folder, ()) if path.endswith("_test.go") == of_tests)
        return {name for text in texts for name in _IMPORT.findall(text)}

    def may_run(start: str) -> bool:
        waiting, seen = [*imports(start, of_tests=True), *imports(start, of_tests=False)], {start}
        for name in waiting:
            if (folder := folder_of(name, own)) is not None and folder not in seen:
                seen.add(folder)
                waiting += imports(folder, of_tests=False)
        return not changed.isdisjoint(seen) or any(map(_STARTS_PROGRAMS.search, waiting))

    return set(filter(may_run, tested))


def local_targets(text: str) -> Iterator[tuple[str, str]]:
    """The modules that a go.mod or go.work takes from a folder, and those folders."""
    yield from ((words[0], words[0]) for words in directives(text, "use"))
    yield from ((words[0], words[-1]) for words in directives(text, "replace") if words[-1].startswith((".", "/")))


def package_name(text: str) -> str:
    found = re.search(r"\bpackage\s+(\w+)", _COMMENT.sub("", text))
    return found[1] if found else ""


def cross_go_mod(code: bytes, tests: bytes, for_tests_only: frozenset[str]) -> bytes:
    """Adds the requirements that only the tests' side has, and takes its word on where test libraries come from."""
    mine, theirs = code.decode(), tests.decode()
    required = {words[0] for words in directives(mine, "require")}
    added = [f"require {' '.join(words)}" for words in directives(theirs, "require") if words[0] not in required]
    for module in sorted(for_tests_only):
        old, new = ([words for words in directives(text, "replace") if words[0] == module] for text in (mine, theirs))
        if old != new:
            mine = re.sub(rf'(?m)^[ \t]*(replace\s+)?"?{re.escape(module)}"?\s.*=>.*\n?', "", mine)
            added += [f"replace {' '.join(words)}" for words in new]
    return ("\n".join([mine, *added, ""]) if added else mine).encode()


def cross_go_sum(code: bytes, tests: bytes) -> bytes:
    missing = sorted(set(tests.splitlines()) - set(code.splitlines()))
    return b"\n".join([*code.splitlines(), *missing, b""]) if missing else code


@dataclass(frozen=True)
class Package:
    checkout: Path
    folder: str

    @cached_property
    def texts(self) -> dict[str, str]:
        """From the disk, which also has hidden and generated tests. Files that every build takes come first."""
        place = self.checkout / self.folder
        names = [name for name in sorted(os.listdir(place)) if name.endswith("_test.go")] if place.is_dir() else []
        files = [name for name in names if name[0] not in "._" and (place / name).is_file()]
        found = {paths.join(self.folder, n): (place / n).read_text("utf-8-sig", errors="replace") for n in files}
        return dict(sorted(found.items(), key=lambda item: bool(_CONSTRAINT.search(item[1]))))

    @cached_property
    def tests(self) -> dict[str, tuple[str, int]]:
        """Each test function's file and line."""
        found: dict[str, tuple[str, int]] = {}
        for path, text in self.texts.items():
            for match in _TEST.finditer(text):
                found.setdefault(match[1], (path, text.count("\n", 0, match.start(1)) + 1))
        return found

    @property
    def name(self) -> str:
        """As its tests declare it. Empty if only files behind a build tag do, which may be wrong for this build."""
        text = next(iter(self.texts.values()), "")
        return "" if _CONSTRAINT.search(text) else package_name(text)

    @property
    def has_test_main(self) -> bool:
        return "TestMain" in self.tests
