"""The Python runners: pytest, unittest and Django, and what they have in common."""

import posixpath
import re
import shutil
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType

from msgspec.structs import replace

from truegreen.git.ignored import IgnoredFiles
from truegreen.git.trees import Tree
from truegreen.records import paths
from truegreen.records.errors import CannotMeasure
from truegreen.records.findings import Excerpt
from truegreen.records.patterns import lazy_pattern
from truegreen.records.runs import Exited, Run, TestResult
from truegreen.records.sides import Use
from truegreen.runners.layout import PYTHON
from truegreen.runners.protocol import Capabilities, Launch, Project, Runner, Toolchain
from truegreen.runners.python import packages, sides, source
from truegreen.runners.python.interpreter import find_interpreter
from truegreen.runners.python.sides import PythonSurvey
from truegreen.runners.python.toolchain import PythonToolchain
from truegreen.runners.scripts import brings_its_own_runner
from truegreen.runners.survey import Survey

_STEERING = {"PYTHONOPTIMIZE", "PYTHONHOME", "PYTHONSTARTUP", "PYTHONINSPECT", "PYTHONPYCACHEPREFIX", "PYTHONWARNINGS"}

# What the probe attaches to besides the runner.
_COMPANIONS = {"django": "django_plugin:attach", "tox": "startup:follow_wrapper", "nox": "startup:follow_wrapper"}

_PYTEST_SETTINGS = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")
_MAY_NAME_PYTEST = ("pyproject.toml", "setup.cfg", "tox.ini", "setup.py")

_DISCOVERED = lazy_pattern(r"test\w*\.py")
_TEST_CASE = lazy_pattern(r"(?m)^[ \t]*class \w+\((?>.*?Test).*\)|^def load_tests\(")
_ONLY_PYTEST_RUNS_IT = lazy_pattern(r"(?m)^((import|from) pytest\b|(async )?def test_|class Test\w*(\(\))?:)")

_DJANGO_CALL = lazy_pattern(r"""(manage\.py|django-admin|-m\s*django)["', ]+test\b|\bget_runner\b|\bDiscoverRunner\b""")
_PYTEST_DJANGO = lazy_pattern(r"DJANGO_SETTINGS_MODULE|pytest[-_]django|--ds\b")


class PythonRunner(Runner):
    manifests, source_suffixes = PYTHON
    capabilities = Capabilities(
        sees_inside=True,
        has_own_channel=True,
        knows_loaded_files=True,
        tries_neighbours=True,
        runs_twice=True,
        runs_in_reverse=True,
        labels_tests=True,
        watches_loops=True,
    )
    lock_files = ("uv.lock", "poetry.lock", "Pipfile.lock", "pdm.lock", "pylock*.toml", "*requirements*.txt")

    needs: str | None  # the module without which an environment cannot run the tests
    attach: Mapping[str, str]  # a runner's module, and the probe's `module:function` that its import calls

    def borrow(self, project: Project, worktrees: Sequence[Path], variables: Mapping[str, str]) -> Toolchain:
        try:
            interpreter = find_interpreter(project, worktrees, variables, self.needs)
        except CannotMeasure:
            if not brings_its_own_runner(project):
                raise
            interpreter = find_interpreter(project, worktrees, variables, None)
        return PythonToolchain(interpreter, worktrees, variables, dict(self.attach))

    def looks_like_a_test(self, path: str) -> bool:
        return source.looks_like_a_test(path)

    def survey(self) -> type[Survey]:
        return sides.PythonSurvey

    def excerpt(self, test: TestResult, tree: Tree) -> Excerpt | None:
        text = tree.text(test.path)
        if not test.path.endswith(".py"):
            return Excerpt(test.path, 1, text) if text else None
        parts = test.function.partition("::")[2].replace("::", ".").split(".")
        # A doctest's name starts with its module's. An inherited test has only its class here.
        names = (
            [".".join(parts[start:]) for start in range(len(parts))]
            if source.is_doctest(test.function, test.path)
            else []
        )
        names += [".".join(parts[:end]) for end in range(len(parts), 0, -1)]
        return next(filter(None, (source.excerpt_of(test.path, text, name) for name in names)), None)

    def dependencies(self, project: Project) -> dict[str, set[str]]:
        return packages.dependencies(project)

    def provides(self, requirement: str, module: str) -> bool:
        return packages.provides(requirement, module)

    def steered_by(self, variable: str) -> bool:
        return variable in _STEERING or variable.startswith(("PYTEST_", "COVERAGE_", "COV_CORE_"))

    def carries(self, ignored: IgnoredFiles, base: Project, head: Project) -> Collection[str]:
        return list(packages.needed(ignored, base, head))

    def place_held_out(self, files: Sequence[str], project: Project, head_run: Run) -> dict[str, str]:
        """One folder further down if their conftest.py would replace the project's, so that both apply."""
        places = super().place_held_out(files, project, head_run)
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


def _has_tests(project: Project) -> bool:
    return any(source.looks_like_a_test(path) or paths.name(path) == "conftest.py" for path in project.files)


class Pytest(PythonRunner):
    """pytest 7 to 9."""

    name = "pytest"
    needs = "pytest"
    capabilities = replace(PythonRunner.capabilities, screens_faults="forked")
    attach = MappingProxyType({**_COMPANIONS, "_pytest": "startup:offer_pytest_plugin"})

    def detect(self, project: Project) -> tuple[str, ...] | None:
        return ("python", "-m", "pytest") if _is_set_up_for_pytest(project) or _has_tests(project) else None

    def is_called_by(self, script: str) -> bool:
        return bool(re.search(r"\bpy\.?test\b", script))


def _is_set_up_for_pytest(project: Project) -> bool:
    return any(map(project.has, _PYTEST_SETTINGS)) or any("pytest" in project.text(name) for name in _MAY_NAME_PYTEST)


PYTEST = Pytest()


class Unittest(PythonRunner):
    """The standard library's unittest, whichever program runs its suites."""

    name = "unittest"
    needs: str | None = None
    attach = MappingProxyType({**_COMPANIONS, "unittest": "unittest_plugin:attach"})

    def detect(self, project: Project) -> tuple[str, ...] | None:
        """Only where unittest would run every test: it passes over pytest's in silence."""
        tests = [] if _is_set_up_for_pytest(project) else self._tests(project)
        options = _discovery_options(project, tests) if tests else None
        return None if options is None else ("python", "-m", "unittest", *(["discover", *options] if options else []))

    def _tests(self, project: Project) -> list[str]:
        """The files with test cases. None at all, if any test needs pytest."""
        texts = {path: project.tree.text(path) for path in project.files if self.looks_like_a_test(path)}
        if any(map(_ONLY_PYTEST_RUNS_IT.search, texts.values())):
            return []
        return [path for path, text in texts.items() if _TEST_CASE.search(text)]

    def is_called_by(self, script: str) -> bool:
        return bool(
            re.search(r"-\w*m\s*(unittest|xmlrunner)\b|[\"']unittest[\"']|unittest\.main|TextTestRunner", script)
        )

    def looks_like_a_test(self, path: str) -> bool:
        return bool(_DISCOVERED.fullmatch(paths.name(path))) or super().looks_like_a_test(path)


def _discovery_options(project: Project, tests: Sequence[str]) -> list[str] | None:
    """Discovery enters only packages, so all tests must lie under one import root. None if they do not."""
    roots = {_import_root(project, path) for path in tests}
    if len(roots) > 1:
        return None
    start = [] if roots == {project.folder} else ["-s", posixpath.relpath(roots.pop(), project.folder or ".")]
    usual = all(_DISCOVERED.fullmatch(paths.name(path)) for path in tests)
    return start if usual else [*start, "-p", "*test*.py"]


def _import_root(project: Project, path: str) -> str:
    above = paths.ancestors(path)
    return next(f for f in above if f == project.folder or paths.join(f, "__init__.py") not in project.tree)


UNITTEST = Unittest()


class Django(Unittest):
    """Django's own runner, `manage.py test`. A Django project that is set up for pytest is pytest's."""

    name = "django"
    needs = "django"

    def detect(self, project: Project) -> tuple[str, ...] | None:
        if "django" not in project.text("manage.py").lower() or project.has("conftest.py"):
            return None
        is_pytests = _is_set_up_for_pytest(project) and any(
            _PYTEST_DJANGO.search(project.text(name)) for name in self.manifests
        )
        return ("python", "manage.py", "test") if not is_pytests and self._tests(project) else None

    def is_called_by(self, script: str) -> bool:
        return bool(_DJANGO_CALL.search(script))

    def survey(self) -> type[Survey]:
        return _DjangoSurvey


class _DjangoSurvey(PythonSurvey):
    def importers(self, path: str) -> Iterator[Use]:
        """A test case names its fixtures, with or without their suffix."""
        yield from super().importers(path)
        if "/fixtures/" in f"/{path}" and not path.endswith(".py"):
            stem = paths.name(path).partition(".")[0]
            declared = re.compile(rf"""\bfixtures\s*\+?=\s*[\[(][^\])=]*["'/]{re.escape(stem)}["'.]""")
            users = self.tree.mentioning(stem, "*.py")
            yield from (Use(user, "name") for user in users if declared.search(self.tree.text(user)))


DJANGO = Django()
