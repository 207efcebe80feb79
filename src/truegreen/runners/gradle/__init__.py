"""Gradle, with build scripts in Groovy or Kotlin."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from truegreen.git.trees import Tree
from truegreen.records import paths
from truegreen.runners.jvm import STEERS_JAVA, JvmRunner
from truegreen.runners.layout import GRADLE_FILES, in_any
from truegreen.runners.protocol import Capabilities, Project, Toolchain
from truegreen.runners.survey import Survey

_STEERING = re.compile(rf"(GRADLE|JAVA)_OPTS|ORG_GRADLE_PROJECT_\w*((?<![a-z])(test|skip)|Test|Skip)\w*|{STEERS_JAVA}")


def is_a_script(path: str) -> bool:
    return path.endswith((".gradle", ".gradle.kts"))


class Gradle(JvmRunner):
    name = "gradle"
    capabilities = Capabilities(
        sees_inside=True, has_own_channel=True, compiles=True, labels_tests=True, needs_loopback=True
    )

    def detect(self, project: Project) -> tuple[str, ...] | None:
        """The `android` folder of an app in another language is a shell, which few of its developers can build."""
        if not any(map(project.has, GRADLE_FILES)) or paths.name(project.folder) == "android":
            return None
        folders = (paths.parent(path) for path in project.files if paths.name(path) == "pom.xml")
        mavens = {f for f in folders if not any(paths.join(f, name) in project.tree for name in GRADLE_FILES)}
        own = (path for path in project.files if not in_any(path, mavens))
        return (*_program(project), "test") if self.has_tests(project, own) else None

    def is_called_by(self, script: str) -> bool:
        return bool(re.search(r"(?<![\w.-])gradlew?(?![\w./-])|\$[({]GRADLEW?[)}]", script))

    def borrow(self, project: Project, worktrees: Sequence[Path], variables: Mapping[str, str]) -> Toolchain:
        from truegreen.runners.gradle.toolchain import GradleToolchain

        return GradleToolchain(project, worktrees, variables)

    def survey(self) -> type[Survey]:
        from truegreen.runners.gradle.sides import GradleSurvey

        return GradleSurvey

    def dependencies(self, project: Project) -> dict[str, set[str]]:
        from truegreen.runners.gradle import scripts

        return {path: scripts.dependencies(project.tree.text(path)) for path in filter(is_a_script, project.files)}

    def with_new_test_dependencies(self, path: str, base: Tree, head: Tree) -> bytes | None:
        from truegreen.runners.gradle import scripts

        old, new = base.read(path), head.read(path)
        try:
            return scripts.cross(new, old, drop_new=False) if old and new and is_a_script(path) else None
        except (ValueError, RecursionError):
            return None

    def steered_by(self, variable: str) -> bool:
        return bool(_STEERING.fullmatch(variable))


def _program(project: Project) -> tuple[str, ...]:
    """The nearest wrapper, unless its jar was never committed."""
    for folder in (project.folder, *paths.ancestors(project.folder)):
        wrapper = project.tree.entries.get(paths.join(folder, "gradlew"))
        if wrapper and paths.join(folder, "gradle/wrapper/gradle-wrapper.jar") in project.tree:
            program = posixpath.relpath(f"/{folder}", f"/{project.folder}") + "/gradlew"
            return (program,) if wrapper.mode == "100755" else ("bash", program)
    return ("gradle",)


GRADLE = Gradle()
