"""go test, from Go 1.20."""

import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from truegreen.git.ignored import IgnoredFiles, ignored_by
from truegreen.git.trees import Tree
from truegreen.records import paths
from truegreen.records.findings import Excerpt
from truegreen.records.runs import Run, TestResult
from truegreen.runners.compiled import source
from truegreen.runners.go import modules
from truegreen.runners.layout import GO, is_an_extension
from truegreen.runners.protocol import Capabilities, Project, Runner, Toolchain
from truegreen.runners.survey import Survey


class GoTest(Runner):
    name = "go test"
    manifests, source_suffixes = GO
    lock_files = ("go.sum", "go.work.sum")
    capabilities = Capabilities(
        sees_inside=True,
        has_own_channel=True,
        runs_twice=True,
        compiles=True,
        labels_tests=True,
    )

    def detect(self, project: Project) -> tuple[str, ...] | None:
        """`./...` stops at a module's border, so each module with tests is named."""
        if not any(map(project.has, self.manifests)) or is_an_extension(project):
            return None
        tested = [paths.relative(folder, project.folder) for folder in modules.with_tests(project)]
        used = [paths.join("", words[0]) or "." for words in modules.directives(project.text("go.work"), "use")]
        if in_the_workspace := [folder for folder in tested if folder in used]:
            command = ("go", "test", *("./..." if folder == "." else f"./{folder}/..." for folder in in_the_workspace))
            # A module that the workspace leaves out is a suite of its own if it has a `go.sum`.
            apart = [f for f in tested if f not in used and (f == "." or not project.has(f"{f}/go.sum"))]
            loop = f'for m in {shlex.join(apart)}; do GOWORK=off go test -C "$m" ./... || s=1; done'
            return ("sh", "-c", f"{shlex.join(command)}; s=$?; {loop}; exit $s") if apart else command
        if not tested or tested == ["."]:
            return ("go", "test", "./...") if tested else None
        return ("sh", "-c", f's=0; for m in {shlex.join(tested)}; do go test -C "$m" ./... || s=1; done; exit $s')

    def is_called_by(self, script: str) -> bool:
        return bool(re.search(r"(\bgo|\$[({]GO\w*[)}])\s+(-C[ =]\S+\s+)?test\b|\bgotestsum\b", script))

    def borrow(self, project: Project, worktrees: Sequence[Path], variables: Mapping[str, str]) -> Toolchain:
        from truegreen.runners.go.toolchain import GoToolchain

        return GoToolchain(project, worktrees, variables)

    def looks_like_a_test(self, path: str) -> bool:
        return path.endswith("_test.go")

    def survey(self) -> type[Survey]:
        from truegreen.runners.go.sides import GoSurvey

        return GoSurvey

    def excerpt(self, test: TestResult, tree: Tree) -> Excerpt | None:
        content, name = tree.read(test.path) or b"", test.function.partition("::")[2]
        for node in source.parse("go", content).children:
            if node.type == "function_declaration" and source.field(node, "name") == name:
                return source.excerpt_of(test.path, content, node.start_byte, node.end_byte)
        return None

    def dependencies(self, project: Project) -> dict[str, set[str]]:
        manifests = (path for path in project.files if paths.name(path) == "go.mod")
        return {p: set(map(" ".join, modules.directives(project.tree.text(p), "require"))) for p in manifests}

    def tests_labelled(self, labels: Collection[str], tests: Sequence[TestResult]) -> Mapping[str, list[TestResult]]:
        """A function stands for its subtests: it fails with any of them, and they cannot be built apart from it."""
        functions = (test for test in tests if test.id == test.function)
        return {f"*|{paths.parent(test.path)}::{test.id.rpartition('::')[2]}|": [test] for test in functions}

    def tests_that_may_load(
        self, files: Collection[str], project: Project, tests: Sequence[TestResult]
    ) -> list[TestResult]:
        tested = modules.that_may_run(
            set(map(paths.parent, files)), {paths.parent(t.path) for t in tests}, project.tree
        )
        return [test for test in tests if paths.parent(test.path) in tested]

    def steered_by(self, variable: str) -> bool:
        return variable in ("GOFLAGS", "GOWORK", "GOCACHEPROG", "GODEBUG", "GORACE", "GOCOVERDIR", "GO111MODULE")

    def carries(self, ignored: IgnoredFiles, base: Project, head: Project) -> Collection[str]:
        """Generated code, and a `go.work` that only joins the repository's own modules."""

        def is_needed(path: str) -> bool:
            text = (ignored.root / path).read_text(errors="replace")
            if path.endswith(".go"):
                is_generated = re.search(r"(?m)^// Code generated .* DO NOT EDIT\.$", text)
                return bool(is_generated) and not path.endswith("_test.go") and ignored_by(base.tree, path)
            used = [paths.join(paths.parent(path), f"{words[0]}/go.mod") for words in modules.directives(text, "use")]
            return all(file in base.tree and file in head.tree for file in used) and "=>" not in text

        return [p for p in ignored.loose if (p.endswith(".go") or paths.name(p) == "go.work") and is_needed(p)]

    def place_held_out(self, files: Sequence[str], project: Project, head_run: Run) -> dict[str, str]:
        """A Go test is built with its folder's package, so folders are taken as they are, and never moved."""
        if any("/" in file and self.looks_like_a_test(file) for file in files):
            return {file: paths.join(project.folder, file) for file in files}
        twins = [paths.parent(path) for path in head_run.test_files if paths.name(path) in files]
        if len(set(twins)) == 1:
            return {file: paths.join(twins[0], file) for file in files}
        return super().place_held_out(files, project, head_run)


GO_TEST = GoTest()
