"""The part of the runner protocol that is the same for every Python test runner."""

import shutil
import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from truegreen.records import paths
from truegreen.records.errors import CannotMeasure
from truegreen.records.findings import Excerpt
from truegreen.records.runs import Exited, Run, TestResult
from truegreen.runners.languages import PYTHON
from truegreen.runners.protocol import Launch, Project, Runner, Toolchain
from truegreen.runners.python import generated, naming, packages, sides, source
from truegreen.runners.python.interpreter import find_interpreter
from truegreen.runners.python.toolchain import PythonToolchain
from truegreen.runners.survey import Survey
from truegreen.runners.wrappers import brings_its_own_runner
from truegreen.workspace.ignored import IgnoredFiles
from truegreen.workspace.trees import Tree

_STEERING = {"PYTHONOPTIMIZE", "PYTHONHOME", "PYTHONSTARTUP", "PYTHONINSPECT", "PYTHONPYCACHEPREFIX", "PYTHONWARNINGS"}
_LONGEST_FILE_EXCERPT = 4000

# What the probe attaches to besides the runner.
COMPANIONS = {"django": "django_attach", "tox": "wrappers", "nox": "wrappers"}


class PythonRunner(Runner):
    manifests, source_suffixes = PYTHON
    watches_loops = True
    lock_files = ("uv.lock", "poetry.lock", "Pipfile.lock", "pdm.lock", "pylock*.toml", "*requirements*.txt")

    needs: str | None  # the module without which an environment cannot run the tests
    attach: Mapping[str, str]  # a runner's module, and the part of the probe that its import attaches

    def borrow(self, project: Project, worktrees: Sequence[Path], variables: Mapping[str, str]) -> Toolchain:
        try:
            interpreter = find_interpreter(project, worktrees, variables, self.needs)
        except CannotMeasure:
            if not brings_its_own_runner(project):
                raise
            interpreter = find_interpreter(project, worktrees, variables, None)
        return PythonToolchain(interpreter, worktrees, variables, dict(self.attach))

    def looks_like_a_test(self, path: str) -> bool:
        return naming.looks_like_a_test(path)

    def survey(self) -> type[Survey]:
        return sides.PythonSurvey

    def excerpt(self, test: TestResult, tree: Tree) -> Excerpt | None:
        text = tree.text(test.path)
        if not test.path.endswith(".py"):
            return Excerpt(test.path, 1, text[:_LONGEST_FILE_EXCERPT]) if text else None
        parts = test.function.partition("::")[2].replace("::", ".").split(".")
        # A doctest's name starts with its module's. An inherited test has only its class here.
        names = (
            [".".join(parts[start:]) for start in range(len(parts))]
            if naming.is_doctest(test.function, test.path)
            else []
        )
        names += [".".join(parts[:end]) for end in range(len(parts), 0, -1)]
        return next(filter(None, (source.excerpt(test.path, text, name) for name in names)), None)

    def dependencies(self, project: Project) -> dict[str, set[str]]:
        return packages.dependencies(project)

    def provides(self, requirement: str, module: str) -> bool:
        return packages.provides(requirement, module)

    def steered_by(self, variable: str) -> bool:
        return variable in _STEERING or variable.startswith(("PYTEST_", "COVERAGE_", "COV_CORE_"))

    def carries(self, ignored: IgnoredFiles, base: Project, head: Project) -> Collection[str]:
        return list(generated.needed(ignored, base, head))

    def place_held_out(self, files: Sequence[str], project: Project, claim: Run) -> dict[str, str]:
        """One folder further down if their conftest.py would replace the project's, so that both apply."""
        places = super().place_held_out(files, project, claim)
        if (conftest := places.get("conftest.py", "")) in project.tree and not any("/" in file for file in files):
            return {file: paths.join(paths.parent(conftest), f"held_out/{file}") for file in files}
        return places

    def prepare_setup(self, folder: Path, variables: Mapping[str, str], launch: Launch) -> dict[str, str]:
        """An empty, active `.venv`, so that a plain `pip install` cannot reach the user's own environment."""
        found = (shutil.which(name, path=variables.get("PATH")) for name in ("python3", "python"))
        python = next(filter(None, found), sys.executable)
        if launch([python, "-m", "venv", ".venv"], variables) != Exited(0):
            problem = f"`{python} -m venv` failed, so the set-up command has no environment to install into."
            raise CannotMeasure("environment.setup_failed", problem, "Install its venv module (Debian: python3-venv).")
        venv = folder / ".venv"
        own = {"VIRTUAL_ENV": str(venv), "UV_PROJECT_ENVIRONMENT": str(venv), "POETRY_VIRTUALENVS_IN_PROJECT": "true"}
        inherited = {name: value for name, value in variables.items() if name not in ("PYTHONPATH", "CONDA_PREFIX")}
        return {**inherited, **own, "PATH": f"{venv}/bin:{variables.get('PATH', '')}"}


def has_tests(project: Project) -> bool:
    return any(naming.looks_like_a_test(path) or paths.name(path) == "conftest.py" for path in project.files)
