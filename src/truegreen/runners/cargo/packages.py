"""Read from the manifests which packages of a repository can run which code, and which tests are off on purpose."""

import re
from collections.abc import Collection, Sequence

from truegreen.git.trees import Tree
from truegreen.records import paths
from truegreen.records.runs import TestResult
from truegreen.runners.cargo import manifests, source
from truegreen.runners.cargo.sides import module_name, parents
from truegreen.runners.splice import home_of


def tests_that_may_load(files: Collection[str], tree: Tree, tests: Sequence[TestResult]) -> list[TestResult]:
    """Those of the files' packages, and of any whose manifest names one of them. Any test may start a program."""
    texts = {paths.parent(path): tree.text(path) for path in tree.entries if paths.name(path) == "Cargo.toml"}
    homes = list({home_of(file, "Cargo.toml", tree) for file in files})
    for home in homes:  # which grows
        manifest = manifests.read(texts.get(home, "")) if home is not None else {}
        programs = [paths.join(home or "", f"src/{name}") for name in ("main.rs", "bin")]
        is_a_program = "bin" in manifest or any(paths.within(path, each) for path in tree.entries for each in programs)
        name = manifests.package_name(manifest)
        is_renamed = any(re.search(rf"""package\s*=\s*["']{re.escape(name)}["']""", text) for text in texts.values())
        if is_a_program or is_renamed or not name:
            return list(tests)
        homes += [other for other, text in texts.items() if other not in homes and name in text]
    wanted = {path for path in {test.path for test in tests} if home_of(path, "Cargo.toml", tree) in homes}
    return [test for test in tests if test.path in wanted]


def is_left_out_on_purpose(path: str, tree: Tree, tests: Sequence[TestResult]) -> bool:
    """Whether the file's tests wait for a feature, another platform or another command."""
    if (home := home_of(path, "Cargo.toml", tree)) is None:
        return True
    inner = paths.relative(path, home)
    if not inner.startswith(("src/", "tests/")) or re.match(r"tests/(.*/)?(ui|compile[-_]\w+|fixtures?|pass)/", inner):
        return True
    homes = {home_of(each, "Cargo.toml", tree) for each in {test.path for test in tests}}
    if home not in homes and (home or homes):  # the command does not test that package
        return True
    manifest = manifests.read(tree.text(paths.join(home, "Cargo.toml")))
    for kind, folder in (("test", "tests"), ("bin", "src/bin")):
        for target in (each for each in manifests.targets(manifest, kind) if each.get("required-features")):
            root = str(target.get("path", f"{folder}/{target.get('name')}"))
            if paths.within(inner.removesuffix(".rs"), root.removesuffix(".rs").removesuffix("/main")):
                return True
    if parents(path, tree):
        return _is_under_a_condition(path, tree)
    # Declared in some other way, as with `#[path]`. Only a condition can then have kept it out.
    others = (tree.text(each) for each in tree.entries if each.endswith(".rs") and paths.within(each, home))
    declares = re.compile(rf'\bmod\s+{re.escape(module_name(path))}\s*;|\b{re.escape(paths.name(path))}"')
    return any(map(declares.search, others))


def _is_under_a_condition(path: str, tree: Tree) -> bool:
    """Or declared by a macro, which may add one."""
    for parent in parents(path, tree):
        file = source.read(tree.read(parent) or b"")
        chains = [each for each in file.walk(into_tests=True) if each[-1].key[:2] == ("mod_item", module_name(path))]
        marks = [*file.attributes, *(mark for chain in chains for item in chain for mark in item.attributes)]
        if not chains or any(re.match(rb"#!?\[cfg\((?!test\))", each) for each in marks):
            return True
        if _is_under_a_condition(parent, tree):
            return True
    return False
