"""Maven with Surefire and Failsafe."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from truegreen.git.ignored import IgnoredFiles
from truegreen.git.trees import Tree
from truegreen.records import paths
from truegreen.records.runs import TestResult
from truegreen.runners.jvm import STEERS_JAVA, JvmRunner
from truegreen.runners.protocol import Capabilities, Project, Toolchain
from truegreen.runners.survey import Survey

_STEERING = re.compile(rf"MAVEN_(OPTS|ARGS|CONFIG|DEBUG_OPTS|BASEDIR|PROJECTBASEDIR)|{STEERS_JAVA}")


class Maven(JvmRunner):
    name = "maven"
    capabilities = Capabilities(sees_inside=True, compiles=True, labels_tests=True)

    def detect(self, project: Project) -> tuple[str, ...] | None:
        if not project.has("pom.xml") or not self.has_tests(project, project.files):
            return None
        wrapper = project.tree.entries.get(paths.join(project.folder, "mvnw"))
        return ("./mvnw" if wrapper and wrapper.mode == "100755" else "mvn", "-B", "test")

    def is_called_by(self, script: str) -> bool:
        return bool(re.search(r"\bmvnw?\b|\$[({](MVN|MAVEN)[)}]", script))

    def borrow(self, project: Project, worktrees: Sequence[Path], variables: Mapping[str, str]) -> Toolchain:
        from truegreen.runners.maven.toolchain import MavenToolchain

        return MavenToolchain(worktrees, variables)

    def survey(self) -> type[Survey]:
        from truegreen.runners.maven.sides import MavenSurvey

        return MavenSurvey

    def dependencies(self, project: Project) -> dict[str, set[str]]:
        from truegreen.runners.maven import poms

        found = (path for path in project.files if paths.name(path) == "pom.xml")
        return {path: poms.dependencies(project.tree.read(path) or b"") for path in found}

    def with_new_test_dependencies(self, path: str, base: Tree, head: Tree) -> bytes | None:
        from truegreen.runners.maven import poms

        old, new = base.read(path), head.read(path)
        return poms.cross(new, old, drop_new=False) if old and new and paths.name(path) == "pom.xml" else None

    def tests_that_may_load(
        self, files: Collection[str], project: Project, tests: Sequence[TestResult]
    ) -> list[TestResult]:
        from truegreen.runners.maven.modules import that_may_load

        loading = that_may_load(files, {test.path for test in tests}, project.tree)
        return [test for test in tests if test.path in loading]

    def carries(self, ignored: IgnoredFiles, base: Project, head: Project) -> Collection[str]:
        """An older wrapper downloads its own jar, which a run with no network could not do."""
        return [path for path in ignored.loose if path.endswith(".mvn/wrapper/maven-wrapper.jar")]

    def steered_by(self, variable: str) -> bool:
        return bool(_STEERING.fullmatch(variable))


MAVEN = Maven()
