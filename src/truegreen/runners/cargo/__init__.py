"""cargo test, with the standard harness and doctests, and cargo-nextest."""

import re
import shlex
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from truegreen.git.ignored import IgnoredFiles
from truegreen.git.trees import Tree
from truegreen.records import paths
from truegreen.records.findings import Excerpt
from truegreen.records.runs import Run, TestResult
from truegreen.runners.cargo import manifests
from truegreen.runners.layout import RUST, is_an_extension
from truegreen.runners.protocol import Capabilities, Project, Runner, Toolchain
from truegreen.runners.splice import home_of
from truegreen.runners.survey import Survey

_STEERING = re.compile(
    r"(CARGO_(BUILD_|ENCODED_)?)?RUST(DOC)?FLAGS|RUSTC_BOOTSTRAP|RUST_TEST_(?!THREADS)\w+|CARGO_TARGET_(?!\w+_LINKER)\w+"
    r"|CARGO_(ALIAS|PROFILE)_\w+|CARGO_BUILD_(TARGET|TARGET_DIR|BUILD_DIR)|INSTA_\w+|UPDATE_EXPECT|SNAPSHOTS|TRYBUILD"
    r"|NEXTEST_(?!TEST_THREADS|EXPERIMENTAL)\w+"
)


class CargoTest(Runner):
    name = "cargo test"
    manifests, source_suffixes = RUST
    lock_files = ("Cargo.lock",)
    capabilities = Capabilities(sees_inside=True, compiles=True, compiles_dependencies=True, labels_tests=True)

    def detect(self, project: Project) -> tuple[str, ...] | None:
        """In a workspace whose root is a package, plain `cargo test` would leave the other members out."""
        if not project.has("Cargo.toml") or is_an_extension(project) or not self._has_tests(project):
            return None
        workspace = manifests.read(project.text("Cargo.toml")).get("workspace")
        is_partial = isinstance(workspace, dict) and "default-members" not in workspace
        return ("cargo", "test", "--workspace") if is_partial else ("cargo", "test")

    def _has_tests(self, project: Project) -> bool:
        if any("/" in path and self.looks_like_a_test(path) for path in project.files):
            return True
        sources = paths.join(project.folder, "*.rs")
        return any(project.tree.mentioning(sign, sources) for sign in ("test]", "cfg(test)", "```"))

    def is_called_by(self, script: str) -> bool:
        return bool(re.search(r"(\bcargo|\$[({]CARGO[)}])\s+([+-]\S+\s+){0,20}(test|t)\b", script))

    def borrow(self, project: Project, worktrees: Sequence[Path], variables: Mapping[str, str]) -> Toolchain:
        from truegreen.runners.cargo.toolchain import CargoToolchain

        return CargoToolchain(project, worktrees, variables)

    def looks_like_a_test(self, path: str) -> bool:
        """A file with no folder is how a held-out test may be given."""
        return bool(re.search(r"(^|/)tests/([^/]+|[^/]+/main)\.rs$|^(?!(build|lib|main)\.rs)[^/]+\.rs$", path))

    def survey(self) -> type[Survey]:
        from truegreen.runners.cargo.sides import CargoSurvey

        return CargoSurvey

    def excerpt(self, test: TestResult, tree: Tree) -> Excerpt | None:
        from truegreen.runners.cargo import source

        return source.excerpt(test.path, tree.read(test.path) or b"", test.function.partition("::")[2])

    def dependencies(self, project: Project) -> dict[str, set[str]]:
        found = (path for path in project.files if paths.name(path) == "Cargo.toml")
        return {path: manifests.dependencies(project.tree.text(path)) for path in found}

    def tests_that_may_load(
        self, files: Collection[str], project: Project, tests: Sequence[TestResult]
    ) -> list[TestResult]:
        from truegreen.runners.cargo import packages

        return packages.tests_that_may_load(files, project.tree, tests)

    def leaves_out(self, path: str, project: Project, tests: Sequence[TestResult]) -> bool:
        from truegreen.runners.cargo import packages

        return packages.is_left_out_on_purpose(path, project.tree, tests)

    def steered_by(self, variable: str) -> bool:
        return bool(_STEERING.fullmatch(variable))

    def carries(self, ignored: IgnoredFiles, base: Project, head: Project) -> Collection[str]:
        """A library's ignored lock file, so that each run gets the versions that are already downloaded."""
        return [path for path in ignored.loose if paths.name(path) == "Cargo.lock"]

    def place_held_out(self, files: Sequence[str], project: Project, head_run: Run) -> dict[str, str]:
        """As integration tests of the project's package or, in a workspace with none, of the most tested member."""
        homes = Counter(home_of(test.path, "Cargo.toml", project.tree) for test in head_run.tests)
        is_a_package = "package" in manifests.read(project.text("Cargo.toml"))
        home = project.folder if is_a_package or not homes else homes.most_common(1)[0][0] or ""
        if any(self.looks_like_a_test(file) and "/tests/" in file for file in files):
            home = project.folder
        elif not any(file.startswith("tests/") for file in files):
            home = paths.join(home, "tests")
        return {file: paths.join(home, file) for file in files}


class CargoNextest(CargoTest):
    name = "cargo nextest"

    def detect(self, project: Project) -> tuple[str, ...] | None:
        """nextest runs no doctests, so Cargo runs them afterwards."""
        is_wanted = project.has(".config/nextest.toml") or project.terms.runner.strip().lower() == self.name
        if not is_wanted or not (plain := super().detect(project)):
            return None
        scope = plain[2:]
        command = ("cargo", "nextest", "run", *scope)
        libraries = _libraries(project)
        left_out = [f"--exclude={name}" for name, has_doctests in libraries.items() if not has_doctests]
        if not any(libraries.values()) or (left_out and not scope):
            return command
        doctests = ("cargo", "test", "--doc", *scope, *left_out)
        return ("sh", "-c", f"{shlex.join(command)}; s=$?; {shlex.join(doctests)} && exit $s")

    def is_called_by(self, script: str) -> bool:
        return bool(
            re.search(r"(\bcargo|\$[({]CARGO[)}])\s+([+-]\S+\s+){0,20}nextest\s+(\S+\s+){0,4}(run|r)\b", script)
        )

    def borrow(self, project: Project, worktrees: Sequence[Path], variables: Mapping[str, str]) -> Toolchain:
        from truegreen.runners.cargo.toolchain import NextestToolchain

        return NextestToolchain(project, worktrees, variables)


def _libraries(project: Project) -> dict[str, bool]:
    """Each package that has a library, and whether plain `cargo test` runs its doctests. `--doc` would run all."""
    found, has_members = {}, "workspace" in manifests.read(project.text("Cargo.toml"))
    for path in (path for path in project.files if paths.name(path) == "Cargo.toml"):
        manifest = manifests.read(project.tree.text(path))
        declared = manifests.targets(manifest, "lib")
        is_apart = "workspace" in manifest or not has_members
        if is_apart and paths.parent(path) != project.folder:
            continue
        if declared or paths.join(paths.parent(path), "src/lib.rs") in project.tree:
            library = declared[0] if declared else {}
            is_linkable = re.search(r"'(r?lib|proc-macro)'", str(library.get("crate-type", ["lib"])))
            found[manifests.package_name(manifest)] = bool(is_linkable) and library.get("doctest") is not False
    return found


CARGO_TEST = CargoTest()
CARGO_NEXTEST = CargoNextest()
