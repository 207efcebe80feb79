"""The facts about a Go project's files that the split rests on. Build tags and `TestMain` stand in test files."""

import functools
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase

from msgspec.structs import replace

from truegreen.git.trees import Tree
from truegreen.records import paths
from truegreen.records.sides import FileFacts, Use
from truegreen.runners import layout
from truegreen.runners.go import modules
from truegreen.runners.protocol import Spliced, Split
from truegreen.runners.splice import CompiledSurvey, home_of

_HELPER_NAME = re.compile(
    r"_?(tests?|testing|test_?(util|helper|support|lib|kit|env|suite|fixture)\w*|mocks?|fakes?|stubs?|fixtures?)"
)
_TEST_LIBRARY = re.compile(r'"(testing|github.com/stretchr/testify/\w+|[\w./]+/gomock|github.com/onsi/[\w/]+)"')


class GoSurvey(CompiledSurvey):
    suffixes = (".go",)

    def describe(self, path: str, common: FileFacts) -> FileFacts:
        """Go's unit is the package, so a source file has its package's name, imports and tests."""
        if "/vendor/" in f"/{path}":
            return FileFacts(kind="source", built_for_tests=self._is_an_edited_test_library(path))
        if path.endswith("_test.go") or "/testdata/" in f"/{path}" or self._is_a_helper_file(path):
            return replace(common, built_for_tests=True)
        if common.kind != "source":
            return replace(common, named_like="test data") if layout.in_any(path, self._named_folders) else common
        folder = paths.parent(path)
        files = _sources(self.tree).get(folder, [])
        own_tests = tuple(file for file in files if file.endswith("_test.go"))
        is_a_module = paths.join(folder, "go.mod") in self.tree
        is_named_so = any(_HELPER_NAME.fullmatch(part) or layout.has_a_test_name(part) for part in folder.split("/"))
        is_for_tests = layout.has_a_test_name(folder) and (not own_tests or self._uses_testing(folder))
        return replace(
            common,
            named_like="test" if is_for_tests or common.named_like == "test" else "helper" if is_named_so else "",
            written_like_a_helper=self._uses_testing(folder),
            own_tests=() if is_for_tests else own_tests,
            # A public package with tests of its own is the product, also if it is a library for testing.
            published=is_a_module or (bool(own_tests) and "internal" not in folder.split("/")),
        )

    def importers(self, path: str) -> Iterator[Use]:
        if path.endswith(".go"):
            users = self._mentioning(f'"{_import_path(self.tree, path)}"')
            yield from (Use(user, "imports") for user in users if paths.parent(user) != paths.parent(path))
        else:
            yield from (Use(user, "imports") for user in self._mentioning("//go:embed") if self._embeds(user, path))

    def _embeds(self, user: str, path: str) -> bool:
        """A pattern that matches a folder embeds all that is in it."""
        lines = re.findall(r"(?m)^[ \t]*//go:embed (.*)", self.tree.text(user))
        patterns = [word.strip('"`').removeprefix("all:") for line in lines for word in line.split()]
        inside = paths.relative(path, paths.parent(user))
        names = [inside, *filter(None, paths.ancestors(inside))] if paths.within(path, paths.parent(user)) else []
        return any(name.count("/") == p.count("/") and fnmatchcase(name, p) for p in patterns for name in names)

    @functools.cached_property
    def _mentioning(self) -> Callable[[str], list[str]]:
        return functools.cache(lambda text: self.tree.mentioning(text, "*.go"))

    @functools.cached_property
    def _uses_testing(self) -> Callable[[str], bool]:
        def uses_testing(folder: str) -> bool:
            code = (file for file in _sources(self.tree).get(folder, ()) if not file.endswith("_test.go"))
            return any(_TEST_LIBRARY.search(self.tree.text(file)) for file in code)

        return functools.cache(uses_testing)

    @functools.cached_property
    def _named_folders(self) -> set[str]:
        """A folder such as `tests` may hold a package that the product imports, or data that it embeds."""
        return layout.named_test_folders((path for path in self.tree.entries if path.endswith("_test.go")), "")

    def splice(self, path: str) -> Split | None:
        is_a_manifest = paths.name(path) in ("go.mod", "go.sum") and "/vendor/" not in f"/{path}"
        return self._split_manifest(path) if is_a_manifest else None

    def splice_again(self, tests: set[str], spliced: dict[str, Spliced]) -> dict[str, Spliced | None]:
        """Old requirements are put back only for old tests, which may need a library that went with them."""
        moved = super().splice_again(tests, spliced)
        if tests - moved.keys():
            return moved
        return moved | {path: None for path, split in spliced.items() if self._only_adds_requirements(path, split)}

    def _only_adds_requirements(self, path: str, split: Spliced) -> bool:
        texts = (self.head.text(path), (split.pinned or b"").decode(errors="replace"))
        return modules.directives(texts[0], "replace") == modules.directives(texts[1], "replace")

    def lost_its_home(self, path: str) -> bool:
        def has_code(tree: Tree, folder: str) -> bool:
            return any(not file.endswith("_test.go") for file in _sources(tree).get(folder, ()))

        folder = next((f for f in paths.ancestors(path) if f in _sources(self.base)), "")
        return has_code(self.base, folder) and not has_code(self.head, folder)

    def rehoused(self, old: str, new: str) -> bytes | None:
        """Under the name and import path that its package has now."""
        if not old.endswith(".go"):
            return self.base.read(old)
        text = self.base.text(old)
        was, now = modules.package_name(text), modules.package_name(self.head.text(new))
        text = re.sub(rf"(?m)^package {was}\b", f"package {now}", text, count=1)
        before, after = _import_path(self.base, old), _import_path(self.head, new)
        return re.sub(
            rf'(?m)^(import\s+|[ \t]+)([\w.]+ )?"{re.escape(before)}"',
            lambda found: f'{found[1]}{found[2] or was.removesuffix("_test") + " "}"{after}"',
            text,
        ).encode()

    def _split_manifest(self, path: str) -> Split | None:
        """A vendor folder has to agree with its go.mod, so there the manifest stays with the code."""
        is_vendored = paths.join(paths.parent(path), "vendor/modules.txt") in self.head
        if is_vendored or paths.join(paths.parent(path), "go.mod") not in self.head:
            return None
        if paths.name(path) == "go.sum":
            old, new = self.base.read(path) or b"", self.head.read(path) or b""
            return Spliced(modules.cross_go_sum(new, old), modules.cross_go_sum(old, new))
        replaced = {w[0] for tree in (self.base, self.head) for w in modules.directives(tree.text(path), "replace")}
        own = modules.by_import_path(self.base)
        for_tests = frozenset(name for name in replaced if name not in own and self._only_tests_import(name))
        return self.crossed(path, functools.partial(modules.cross_go_mod, for_tests_only=for_tests))

    def _only_tests_import(self, prefix: str) -> bool:
        users = [user for user in self.base.mentioning(f'"{prefix}', "*.go") if modules.is_built(user)]
        return bool(users) and all(user.endswith("_test.go") for user in users)

    def _is_an_edited_test_library(self, path: str) -> bool:
        """Edited by hand: an upgrade would change its own line in the list of vendored modules too."""
        before, _, inside = f"/{path}".partition("/vendor/")
        listing = f"{before}/vendor/modules.txt".lstrip("/")
        old, new = (set(re.findall(r"(?m)^# (\S+)(.*)", tree.text(listing))) for tree in (self.base, self.head))
        return any(paths.within(inside, module) and self._only_tests_import(module) for module, _ in old & new)

    def _is_a_helper_file(self, path: str) -> bool:
        """Each of its functions takes a `testing.T`, though it lies in the product's package. A library for testing
        has such files too, so this one must be named like `testing.go`, or be of use to nothing but tests."""
        functions = re.findall(r"(?m)^func .*", self.tree.text(path)) if path.endswith(".go") else []
        if not functions or not all("testing.T" in line for line in functions):
            return False
        if re.search(r"test|helper", paths.name(path)):
            return "test" not in _import_path(self.base, "x")
        others = (file for file in _sources(self.tree)[paths.parent(path)] if file != path)
        has_a_caller = any('"testing"' in self.tree.text(file) for file in others if not file.endswith("_test.go"))
        return all(re.match(r"func [a-z]", line) for line in functions) and not has_a_caller


@functools.lru_cache(maxsize=2)
def _sources(tree: Tree) -> dict[str, list[str]]:
    by_folder: dict[str, list[str]] = {}
    for path in tree.entries:
        if path.endswith(".go"):
            by_folder.setdefault(paths.parent(path), []).append(path)
    return by_folder


def _import_path(tree: Tree, file: str) -> str:
    home = home_of(file, "go.mod", tree) or ""
    names = modules.directives(tree.text(paths.join(home, "go.mod")), "module")
    return paths.join(names[0][0] if names else "", paths.relative(paths.parent(file), home))
