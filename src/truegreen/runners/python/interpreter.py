"""Find the Python environment that a project's developer would use. It is only ever read."""

import ast
import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import msgspec

from truegreen.process import confinement
from truegreen.records import paths
from truegreen.records.errors import CannotMeasure
from truegreen.runners.protocol import Project

PROBE_SOURCE = Path(__file__).parent / "inside"
OLDEST_PYTHON = (3, 9)
# In an overlay: the site folders that it reads, for when an agent or a test calls truegreen from inside it.
LENT_SITES = "truegreen-sites"

_USUAL_FOLDERS = (".venv", "venv", "env", ".env", ".conda", ".pixi/envs/default")
_LEADING_ELSEWHERE = ("VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT", "PYTHONPATH")
_SECONDS_TO_ANSWER = 120


class Interpreter(msgspec.Struct, frozen=True, dict=True):
    version: tuple[int, int, int]
    implementation: str
    prefix: str
    base_prefix: str
    executable: str  # the real one, outside any virtual environment
    sites: tuple[str, ...]
    scripts: tuple[str, ...]
    site_in_a_venv: str

    @property
    def description(self) -> str:
        name = "Python" if self.implementation == "cpython" else self.implementation
        return f"{name} {'.'.join(map(str, self.version))}"

    @property
    def is_an_environment(self) -> bool:
        """A venv or a conda environment, as opposed to the machine's own Python."""
        return self.prefix != self.base_prefix or Path(self.prefix, "conda-meta").is_dir()

    @cached_property
    def folders(self) -> list[Path]:
        """The site folders, and those that their .pth files add."""
        sites = [Path(site) for site in self.sites]
        texts = [(site, file.read_text(errors="replace")) for site in sites for file in sorted(site.glob("*.pth"))]
        added = [site / line.rstrip() for site, text in texts for line in text.splitlines() if line.strip()]
        return [*sites, *(folder for folder in added if os.path.isdir(folder))]

    @cached_property
    def packages(self) -> dict[str, str]:
        names = [name for folder in reversed(self.folders) for name in os.listdir(folder)]
        found = (re.fullmatch(r"(.+?)-([^-]+)(-py.*)?\.(dist|egg)-info", name) for name in names)
        return dict(sorted({match[1]: match[2] for match in found if match}.items()))

    @property
    def unversioned(self) -> dict[str, str]:
        """Packages whose folder does not give their version, as after `setup.py develop`."""
        found = (path.stem for folder in self.folders for path in folder.glob("*.egg-info"))
        return {name: "unknown" for name in found if "-" not in name}

    @property
    def markers(self) -> dict[str, str]:
        """Where a requirement's marker would tell this interpreter from ours."""
        version = ".".join(map(str, self.version))
        return {
            "python_version": version.rpartition(".")[0],
            "python_full_version": version,
            "implementation_version": version,
            "implementation_name": self.implementation,
            "platform_python_implementation": {"cpython": "CPython", "pypy": "PyPy"}.get(self.implementation, ""),
        }

    def installed(self, module: str) -> Path | None:
        stem = module.replace(".", "/")
        candidates = (folder / name for folder in self.folders for name in (stem, f"{stem}.py"))
        return next((path for path in candidates if path.exists()), None)


def find_interpreter(
    project: Project, worktrees: Sequence[Path], variables: Mapping[str, str], needs: str | None
) -> Interpreter:
    """The first candidate that has the module `needs`."""
    if project.terms.setup:  # only what the command built counts
        worktrees = worktrees[:1]
        variables = {name: value for name, value in variables.items() if name not in _LEADING_ELSEWHERE}
    folder = worktrees[0] / project.folder
    lacking: list[Interpreter] = []
    for python in _candidates(project, worktrees, variables):
        interpreter = describe(python, folder if folder.is_dir() else worktrees[0], variables)
        if needs is None or interpreter.installed(needs):
            return interpreter
        lacking.append(interpreter)
    if not lacking:
        raise CannotMeasure("environment.missing", "No Python was found for the project.", _how_to_install(project))
    problem = f"{needs} is not installed in the project's environment, {lacking[0].prefix}."
    raise CannotMeasure("environment.missing", problem, _how_to_install(project))


def describe(python: Path, folder: Path, variables: Mapping[str, str]) -> Interpreter:
    try:
        command = [str(python), "-S", "-B", str(PROBE_SOURCE / "describe.py")]
        clean = {name: value for name, value in variables.items() if name != "PYTHONPATH"}
        answer = confinement.ask(command, folder, clean, timeout_seconds=_SECONDS_TO_ANSWER)
        interpreter = msgspec.convert(ast.literal_eval(answer.stdout.decode()), Interpreter)
    except (OSError, ValueError, SyntaxError, subprocess.TimeoutExpired, msgspec.ValidationError) as error:
        problem = f"{python} does not work as Python {OLDEST_PYTHON[0]}.{OLDEST_PYTHON[1]} or later."
        raise CannotMeasure("environment.broken", problem, "Create the project's environment again.") from error
    if interpreter.version < OLDEST_PYTHON:
        problem = f"The project's environment, {interpreter.prefix}, is {interpreter.description}."
        raise CannotMeasure("environment.too_old", problem, "Use Python 3.9 or later.")
    # Nix and some CI images install packages through PYTHONPATH.
    extra = [e for e in variables.get("PYTHONPATH", "").split(os.pathsep) if e and any(Path(e).glob("*.dist-info"))]
    listing = Path(interpreter.prefix, LENT_SITES)
    lent = map(os.fsdecode, listing.read_bytes().split(b"\0")[:-1]) if listing.is_file() else ()
    return msgspec.structs.replace(interpreter, sites=(*map(os.path.abspath, extra), *interpreter.sites, *lent))


def _candidates(project: Project, worktrees: Sequence[Path], variables: Mapping[str, str]) -> Iterator[Path]:
    """One that the command names is the only candidate. The project's own rule out those on the PATH."""
    if named := _named_by_the_command(project, worktrees[0] / project.folder, variables):
        yield named
        return
    own = [python for prefix in _prefixes_in(project, worktrees, variables) if _exists(python := prefix / "bin/python")]
    yield from own
    active = [variables.get(name) for name in ("VIRTUAL_ENV", "CONDA_PREFIX")]
    if variables.get("CONDA_DEFAULT_ENV") == "base":  # conda activates it unasked
        active.pop()
    yield from (python for prefix in active if prefix and _exists(python := Path(prefix, "bin/python")))
    if not own:
        yield from _managed_elsewhere(project, worktrees[0] / project.folder, variables)
        on_path = [shutil.which(name, path=variables.get("PATH")) for name in ("python", "python3", "pytest")]
        yield from dict.fromkeys(filter(None, (_python_behind(Path(found)) for found in on_path if found)))


def _exists(python: Path) -> bool:
    """A dangling link counts: that environment is broken, and another must not stand in for it."""
    return os.path.lexists(python)


def _named_by_the_command(project: Project, folder: Path, variables: Mapping[str, str]) -> Path | None:
    program = project.command[0] if project.command else ""
    if "/" in program:
        python = Path(os.path.abspath(folder / program)).with_name("python")
        return _python_behind(python.with_name(paths.name(program))) or (python if python.exists() else None)
    if re.fullmatch(r"(python|pypy)3\.\d+t?", program) and not (folder / ".venv/bin" / program).exists():
        found = shutil.which(program, path=variables.get("PATH"))
        return Path(found) if found else None
    return None


def _python_behind(program: Path) -> Path | None:
    """The program itself if it is Python, or the one in its first line."""
    if not program.is_file():
        return None
    if is_python(program.name):
        return program
    with program.open("rb") as file:
        shebang = re.match(rb"#! ?(/\S*/python[\d.]*)\s", file.read(512))
    return Path(os.fsdecode(shebang[1])) if shebang else None


def is_python(name: str) -> bool:
    return bool(re.fullmatch(r"(python|pypy)[\d.]*t?", name))


def _prefixes_in(project: Project, worktrees: Sequence[Path], variables: Mapping[str, str]) -> Iterator[Path]:
    """From the project's folder up to the root; in this worktree, then in the main one."""
    names = [*filter(None, [variables.get("UV_PROJECT_ENVIRONMENT")]), *_USUAL_FOLDERS]
    for index, worktree in enumerate(worktrees):
        if index == 0 or (worktree / ".git").is_dir():
            for folder in (project.folder, *paths.ancestors(project.folder)):
                yield from (worktree / folder / name for name in names)


def _managed_elsewhere(project: Project, folder: Path, variables: Mapping[str, str]) -> Iterator[Path]:
    """Environments that Poetry, Pipenv and conda keep outside the repository."""
    if project.has("poetry.lock") or "[tool.poetry" in project.text("pyproject.toml"):
        yield from _ask(["poetry", "env", "info", "--path"], folder, variables)
    if project.has("Pipfile"):
        yield from _ask(["pipenv", "--venv"], folder, variables)
    named = re.search(
        r"(?m)^name:\s*[\"']?([\w.-]+)", project.text("environment.yml") + project.text("environment.yaml")
    )
    registry = Path(variables.get("HOME", "/"), ".conda/environments.txt")
    if named and registry.is_file():
        prefixes = [Path(line) for line in registry.read_text(errors="replace").splitlines()]
        yield from (p / "bin/python" for p in prefixes if p.name == named[1] and (p / "bin/python").exists())


def _ask(command: list[str], folder: Path, variables: Mapping[str, str]) -> Iterator[Path]:
    try:
        answer = confinement.ask(command, folder, variables, timeout_seconds=_SECONDS_TO_ANSWER)
    except (OSError, subprocess.TimeoutExpired):
        return
    if answer.returncode == 0 and (python := Path(os.fsdecode(answer.stdout.strip()), "bin/python")).exists():
        yield python


def _how_to_install(project: Project) -> str:
    if project.terms.setup:
        return "Make the contract's `setup` command install it."
    if project.has("uv.lock"):
        return "Run `uv sync`, then verify again."
    if project.has("poetry.lock"):
        return "Run `poetry install`, then verify again."
    return "Activate the environment in which you run the tests, or create it as .venv, then verify again."
