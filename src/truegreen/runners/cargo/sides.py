"""The facts about a Rust project's files that the split rests on. Files with inline tests or doctests are spliced."""

import re
from collections import Counter
from functools import cached_property

from msgspec.structs import replace

from truegreen.git.trees import Tree
from truegreen.records import paths
from truegreen.records.sides import FileFacts
from truegreen.runners.cargo import manifests, source
from truegreen.runners.protocol import Spliced, Split
from truegreen.runners.splice import CompiledSurvey, home_of, splice

_SIGNS_OF_TESTS = re.compile(rb"test|quickcheck|```|~~~|macro_rules|//[/!] {4}")


class CargoSurvey(CompiledSurvey):
    suffixes = (".rs",)

    def describe(self, path: str, common: FileFacts) -> FileFacts:
        """The build says which sources are the tests', so their names say nothing."""
        if re.search(r"(^|/)\.config/nextest\.toml$", path):
            return replace(common, runner_role="settings")
        if common.kind != "source":
            return replace(common, built_for_tests=self._is_in_a_test_target(path))
        for_tests = self._is_in_a_test_target(path) or self._is_a_test_module(path) or self._is_in_a_helper_crate(path)
        return replace(common, built_for_tests=for_tests, named_like="")

    def product_and_tests(self, path: str) -> tuple[str, str]:
        product = self.tree.read(path) or b""
        tests = [item.text for item in source.read(product).tests]
        for test in tests:
            product = product.replace(test, b"", 1)
        return product.decode(errors="replace"), b"\n".join(tests).decode(errors="replace")

    def splice(self, path: str) -> Split | None:
        if paths.name(path) == "Cargo.toml":
            return self.crossed(path, manifests.cross_manifest)
        if re.search(r"(^|/)\.cargo/config(\.toml)?$", path):
            return splice(self.base.read(path), self.head.read(path), manifests.cross_config)
        if path.endswith(".rs"):
            return self._splice_source(path)
        return "test" if path.endswith(".md") and self._changes_included_doctests(path) else None

    def _tree_of(self, path: str) -> Tree:
        return self.base if path in self.base else self.head

    def lost_its_home(self, path: str) -> bool:
        home = home_of(path, "Cargo.toml", self.base)
        if home is not None and paths.join(home, "Cargo.toml") not in self.head:
            return True
        above = (parent for parent in parents(path, self.base) if not self._is_in_a_test_target(parent))
        return any(parent not in self.head and not self._is_a_test_module(parent) for parent in above)

    def _is_in_a_test_target(self, path: str) -> bool:
        """Under a package's `tests`, or where a `[[test]]` points."""
        tree = self._tree_of(path)
        for folder in paths.ancestors(path):
            manifest = manifests.read(tree.text(paths.join(folder, "Cargo.toml")))
            if any(paths.join(folder, str(t.get("path"))) == path for t in manifests.targets(manifest, "test")):
                return True
            if manifest and paths.within(path, paths.join(folder, "tests")):
                return not self._is_in_a_passing_member(path, folder, manifest)
        return False

    def _is_in_a_passing_member(self, path: str, root: str, manifest: manifests.Table) -> bool:
        """One that only one commit has. The workspace, which stays with the code, has to find it there."""
        home = home_of(path, "Cargo.toml", self._tree_of(path)) or root
        in_both = all(paths.join(home, "Cargo.toml") in tree for tree in (self.base, self.head))
        return not in_both and f"'{paths.relative(home, root)}'" in str(manifest.get("workspace"))

    def _is_in_a_helper_crate(self, path: str) -> bool:
        """Named so, with no tests of its own, and wanted by others as a dev-dependency only."""
        tree, home = self.base, home_of(path, "Cargo.toml", self.base)
        name = manifests.package_name(manifests.read(tree.text(f"{home}/Cargo.toml")))
        if not home or not re.search(r"test|mock|fixture", name):
            return False
        users = [manifests.read(tree.text(user)) for user in tree.mentioning(name, "*Cargo.toml")]
        wanted = {kind for user in users for kind, table in user.items() if isinstance(table, dict) and name in table}
        return wanted == {"dev-dependencies"} and not tree.mentioning("#[test]", home)

    def _is_a_test_module(self, path: str) -> bool:
        """A file that is compiled only for tests: by its own attribute, or by how it or a module above is declared."""
        tree, name = self._tree_of(path), module_name(path)
        content = tree.read(path) or b""
        if b"#![cfg(" in content and source.read(content).is_test:
            return True
        for parent in parents(path, tree):
            found = [c for c in source.read(tree.read(parent) or b"").walk() if c[-1].key[:2] == ("mod_item", name)]
            if found:
                return all(chain[-1].is_test for chain in found) or self._is_a_test_module(parent)
        included = self._named_by_tests(path) if name not in ("lib", "main", "build") else []
        return bool(included) and all(included)

    def _named_by_tests(self, path: str) -> list[bool]:
        """For each file that spells this one's name, whether only its tests do."""
        tree = self._tree_of(path)
        users = tree.mentioning(f'{paths.name(path)}"', "*.rs")
        return [self._names_in_tests_only(path, tree, user) for user in users]

    def _names_in_tests_only(self, path: str, tree: Tree, user: str) -> bool:
        name, content = f'{paths.name(path)}"'.encode(errors="replace"), tree.read(user) or b""
        in_tests = sum(item.text.count(name) for item in source.read(content).tests)
        return in_tests == content.count(name) or self._is_in_a_test_target(user)

    def _changes_included_doctests(self, path: str) -> bool:
        if path not in self.base or path not in self.head:
            return False
        differ = source.examples(self.base.read(path) or b"") != source.examples(self.head.read(path) or b"")
        users = self.base.mentioning(f'{paths.name(path)}"', "*.rs") if differ else []
        included = re.compile(rf'doc\w{{0,30}}\s*[=!].{{0,300}}{re.escape(paths.name(path))}"')
        return any(included.search(self.base.text(user)) for user in users)

    def _splice_source(self, path: str) -> Split | None:
        if (new := self.head.read(path)) is None:
            return None
        old = self.base.read(self._former(path)) or b""
        if not _SIGNS_OF_TESTS.search(old + new):
            return None
        try:
            pinned = source.cross(new, old, self._moved_docs, with_tests=not self._tests_only_moved)
            control = source.cross(old, new, {}, with_tests=not self._tests_only_moved)
        except ValueError:
            return "unsplit" if old and _from_the_first_test(old) != _from_the_first_test(new) else None
        return None if pinned == new else Spliced(pinned, control if path in self.base else None)

    def _former(self, path: str) -> str:
        """git finds a rename by likeness, but `a.rs` and `a/mod.rs` are one module however much has changed."""
        twin = f"{paths.parent(path)}.rs" if paths.name(path) == "mod.rs" else f"{path[:-3]}/mod.rs"
        return twin if twin in self.base and twin not in self.head else self.renamed_from.get(path) or path

    @cached_property
    def _versions(self) -> list[tuple[bytes, bytes]]:
        """Of each changed source file, if there are several between which something could have moved."""
        sources = [change.path for change in self.comparison.changes if change.path.endswith(".rs")]
        product = (p for p in sources if not self._is_in_a_test_target(p) and not self._is_a_test_module(p))
        return [(self.base.read(p) or b"", self.head.read(p) or b"") for p in product] if len(sources) > 1 else []

    @cached_property
    def _moved_docs(self) -> dict[source.Key, bytes]:
        found = ((source.documented(old), source.keys(new)) for old, new in self._versions)
        gone = {key: text for docs, kept in found for key, text in docs.items() if key not in kept}
        came = {key for old, new in self._versions for key in source.keys(new) - source.keys(old)}
        return {key: text for key, text in gone.items() if key in came}

    @cached_property
    def _tests_only_moved(self) -> bool:
        """Tests went to another file with their code, and not one of them or their helpers changed on the way.

        Head's layout then counts as the old standard, since it is the only one in which those tests compile.
        """
        pairs = [(Counter(source.checks(old)), Counter(source.checks(new))) for old, new in self._versions]
        left = sum((old - new for old, new in pairs), Counter[tuple[bool, bytes]]())
        came = sum((new - old for old, new in pairs), Counter[tuple[bool, bytes]]())
        known = {part for old, _ in pairs for part in old}
        only_tests_are_new = all(is_a_test or (is_a_test, text) in known for is_a_test, text in came - left)
        return any(is_a_test for is_a_test, _ in left) and not left - came and only_tests_are_new


def module_name(path: str) -> str:
    return paths.name(paths.parent(path)) if paths.name(path) == "mod.rs" else paths.name(path).removesuffix(".rs")


def parents(path: str, tree: Tree) -> list[str]:
    """The files that declare this one as a module."""
    if paths.name(path) in ("lib.rs", "main.rs") or not path.endswith(".rs"):
        return []
    folder = paths.parent(paths.parent(path) if paths.name(path) == "mod.rs" else path)
    candidates = (f"{folder}.rs", *(paths.join(folder, name) for name in ("mod.rs", "lib.rs", "main.rs")))
    declares = re.compile(rf"\bmod\s+{re.escape(module_name(path))}\s*;")
    return [file for file in candidates if file != path and declares.search(tree.text(file))]


def _from_the_first_test(content: bytes) -> tuple[bytes, list[bytes]]:
    found = re.search(rb"#\[(cfg\(.{0,300})?test\b", content)
    docs = b"\n".join(re.findall(rb"(?m)^[ \t]*//[/!].*", content))
    return content[found.start() :] if found else b"", source.examples(docs)
