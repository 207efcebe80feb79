"""Run a command in a borrowed Python environment, with the probe inside and the checkout's code on the path."""

import os
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from msgspec.structs import asdict, replace

from truegreen.files.stamps import fingerprint
from truegreen.git.checkout import copy_into, exclude
from truegreen.git.trees import Tree
from truegreen.records import paths
from truegreen.records.dependencies import UndeclaredImport, UnmetRequirement
from truegreen.records.runs import Observation, Selection
from truegreen.runners.protocol import Job, Project, Toolchain
from truegreen.runners.python import builds
from truegreen.runners.python.bytecode import BytecodeCache
from truegreen.runners.python.events import EventReader, observe
from truegreen.runners.python.installed import altered_files, undeclared
from truegreen.runners.python.interpreter import PROBE_SOURCE, Interpreter
from truegreen.runners.python.overlay import copied_modules, lend_pip, make_overlay
from truegreen.runners.python.packages import SOURCE_ROOTS, own_name, packages
from truegreen.runners.results import after_an_early_stop
from truegreen.runners.scripts import let_the_probe_in, spelled_out


class PythonToolchain(Toolchain):
    def __init__(
        self, interpreter: Interpreter, worktrees: Sequence[Path], variables: Mapping[str, str], attach: dict[str, str]
    ) -> None:
        """`attach` maps a runner's module to the probe's function that is called when it is imported."""
        self._interpreter = interpreter
        self._worktrees = sorted(worktrees, key=lambda path: -len(path.parts))  # one may lie inside another
        self._variables = variables
        self._attach = attach
        self.description = interpreter.description
        self.location = Path(interpreter.prefix)
        self.packages = interpreter.packages
        installed = [f for f in interpreter.folders if f.name.endswith("-packages") or not self._in_a_worktree(f)]
        self.fingerprint = f"{interpreter.executable} {interpreter.version} {fingerprint(installed)}"
        self.read_only = [*installed, self.location] if interpreter.is_an_environment else installed

    def execute(self, job: Job) -> Observation:
        probe, overlay = job.scratch / "probe", self._place_for_the_overlay(job)
        own = self._prepare(job, probe, overlay)
        bytecode = BytecodeCache(job, self._interpreter, rewrites_assertions="_pytest" in self._attach)
        bytecode.lay_in(set(filter(None, own.values())))
        events = EventReader(probe / "events")
        job.launch(self._command(job, overlay), self._run_variables(job, probe, overlay), progress=events.progress)
        seen = observe(events.read(), job.checkout, own)
        bytecode.note(seen)
        if seen.report == "complete":
            seen = replace(seen, tests=after_an_early_stop(seen.tests, job.selection))
        used = (event.get("files") for event in events.read()["installed"])
        files = {str(file) for listed in used if isinstance(listed, list) for file in listed}
        seen = self._with_installed_builds(seen, files, job)
        if job.project.terms.setup:  # whatever the project's own command did to a package is declared
            return seen
        return replace(
            seen, altered=undeclared(altered_files(files, self._interpreter, job.own_cache), job.project.tree)
        )

    @cached_property
    def _builds(self) -> dict[str, bool]:
        return builds.installed_from(self._worktrees, self._interpreter)

    def _with_installed_builds(self, seen: Observation, installed: set[str], job: Job) -> Observation:
        """An editable install's extension is not another copy of the code. It stands while its sources do."""
        files = {*installed, *seen.foreign.values()}
        real = {file: os.path.realpath(file) for file in files if file.endswith(".so") and "\0" not in file}
        own = self._builds.keys() & real.values()
        own |= builds.copied_by_hand(set(real.values()) - own, self._interpreter, job.project.tree)
        foreign = {name: file for name, file in seen.foreign.items() if not self._builds.get(real.get(file, ""))}
        return replace(seen, foreign=foreign, installed_builds=tuple(sorted(own)))

    def lend(self, job: Job, variables: Mapping[str, str]) -> Mapping[str, str]:
        unwatched = PythonToolchain(self._interpreter, self._worktrees, variables, attach={})
        probe, overlay = job.scratch / "probe", self._place_for_the_overlay(job)
        unwatched._prepare(job, probe, overlay)
        return unwatched._run_variables(job, probe, overlay)

    def unmet_requirements(self, base: Project, head: Project) -> tuple[UnmetRequirement, ...]:
        from truegreen.runners.python.requirements import unmet

        return unmet(base, head, self._interpreter.unversioned | self._interpreter.packages, self._interpreter.markers)

    def undeclared_imports(self, base: Tree, head: Tree, changed: Sequence[str]) -> tuple[UndeclaredImport, ...]:
        from truegreen.runners.python.imports import Installed, undeclared

        return undeclared(base, head, changed, Installed(self._interpreter.folders))

    def _prepare(self, job: Job, probe: Path, overlay: Path) -> dict[str, str]:
        """Returns the project's own packages."""
        own = self._own_packages(job)
        if job.project.terms.setup:
            self._take_compiled_parts(job, own)
        self._install_probe(probe, overlay, job, own)
        make_overlay(overlay, self._interpreter, _startup_line(probe, in_overlay=True))
        lend_pip(overlay, self._variables.get("PATH", os.defpath))
        let_the_probe_in(overlay / "bin", self._variables.get("PATH", os.defpath))
        return own

    def _in_a_worktree(self, path: Path) -> bool:
        return any(path.resolve().is_relative_to(worktree) for worktree in self._worktrees)

    def _own_packages(self, job: Job) -> dict[str, str]:
        """A loose file such as `celery.py`, or a sibling's package, may share its name with an installed library."""
        name = own_name(job.project)

        def is_ours(module: str, path: str) -> bool:
            home = paths.parent(path)
            in_a_source_root = paths.name(home) in SOURCE_ROOTS
            if module.lower() == name or not self._installed_copy(module):
                return True
            return in_a_source_root or (home == job.project.folder and not path.endswith(".py"))

        by_layout = {module: path for module, path in packages(job.project).items() if is_ours(module, path)}
        return copied_modules(self._interpreter, job.project, self._worktrees) | by_layout

    def _installed_copy(self, module: str) -> Path | None:
        found = self._interpreter.installed(module)
        folder = found and found.parents[module.count(".")]
        return found if folder and (folder.name.endswith("-packages") or not self._in_a_worktree(folder)) else None

    def _take_compiled_parts(self, job: Job, own: Mapping[str, str]) -> None:
        """The set-up command built them from this tree's native sources, so they fit its Python files."""
        for module, path in own.items():
            if path and (copy := self._installed_copy(module)):
                for file in copy.rglob("*.so"):
                    copy_into(job.checkout, paths.join(path, str(file.relative_to(copy))), file)

    def _install_probe(self, probe: Path, overlay: Path, job: Job, own: Mapping[str, str]) -> None:
        shutil.copytree(
            PROBE_SOURCE, probe, ignore=shutil.ignore_patterns("__pycache__"), copy_function=shutil.copyfile
        )
        (probe / "events").mkdir()
        (probe / "path").mkdir()
        (probe / "path/sitecustomize.py").write_text(
            "import sys\nif sys.version_info >= (3, 9):  # the tests may start any Python\n "
            + _startup_line(probe, in_overlay=False)
            + f" import truegreen_probe.startup as s; s.run_hidden_sitecustomize({str(probe / 'path')!a})\n"
        )
        settings = {
            "checkout": str(job.seen_at),
            "worktrees": list(map(str, self._worktrees)),
            "prefix": self._interpreter.prefix,
            "overlay": str(overlay),
            "overlay_site": str(overlay / self._interpreter.site_in_a_venv),
            "sites": list(self._interpreter.sites),
            "packages": set(own) or (),
            "ahead": sorted(set(self._roots_hidden_by_installed_copies(job, own))),
            "behind": self._roots_to_fall_back_on(job, own),
            "attach": self._attach,
            "effects": job.effects,
            "own_folders": [str(job.scratch.parent), str(job.seen_at), str(job.cache)],
            "builds": sorted(self._builds),
            "prepared_at": time.time(),
        }
        (probe / "settings").write_text(ascii(settings))
        (probe / "selection").write_text(ascii(_as_literal(job.selection)))

    def _roots_hidden_by_installed_copies(self, job: Job, own: Mapping[str, str]) -> Iterator[str]:
        """The checkout goes ahead of an installed copy, unless that has compiled parts which it lacks."""
        for module, path in own.items():
            copy, ours = self._installed_copy(module), job.checkout / path
            if path and copy and all((ours / file.relative_to(copy)).exists() for file in copy.rglob("*.so")):
                yield str((job.seen_at / path).parents[module.count(".")])

    def _roots_to_fall_back_on(self, job: Job, own: Mapping[str, str]) -> list[str]:
        """A strict editable install points at a folder of links, which no checkout has."""
        has_links = any(folder.name.startswith("__editable__") for folder in self._interpreter.folders)
        linked = sorted({(job.checkout / path).parent for path in own.values() if path and has_links})
        roots = (root for root in (job.folder / "src", *linked) if root.is_dir())
        return [str(job.seen_at / root.relative_to(job.checkout)) for root in roots]

    def _place_for_the_overlay(self, job: Job) -> Path:
        """Where the project keeps its environment, so that a script can call `.venv/bin/python` or renew it."""
        home = next((worktree for worktree in self._worktrees if self.location.is_relative_to(worktree)), None)
        place = job.checkout / self.location.relative_to(home) if home and not job.mounted_at else None
        if place is None or os.path.lexists(place) or not place.resolve().is_relative_to(job.checkout):
            return job.scratch / "venv"
        exclude(job.checkout, str(place.relative_to(job.checkout)))
        return place

    def _command(self, job: Job, overlay: Path) -> list[str]:
        program, *arguments = job.project.command
        mirrored = overlay / "bin" / paths.name(program)
        in_the_environment = "/" in program and paths.name(paths.parent(program)) == "bin" and mirrored.exists()
        is_the_projects = paths.join(job.project.folder, program) in job.project.tree
        return [str(mirrored) if in_the_environment and not is_the_projects else program, *arguments]

    def _run_variables(self, job: Job, probe: Path, overlay: Path) -> dict[str, str]:
        return {
            **self._variables,
            # Answers are compared between two runs, and the order of a set must not differ.
            **({"PYTHONHASHSEED": "0"} if job.selection and job.selection.conversation else {}),
            "PATH": os.pathsep.join([str(overlay / "bin"), self._variables.get("PATH", os.defpath)]),
            # For an interpreter that a script calls by its full path, and which so misses the overlay.
            "PYTHONPATH": os.pathsep.join([str(probe / "path"), *self._inherited_path(job)]),
            "PYTHONDONTWRITEBYTECODE": "1",
            "VIRTUAL_ENV": str(overlay),
            # A script that makes its own environment with uv would be told that this one exists already.
            "UV_PROJECT_ENVIRONMENT": ".venv" if "uv venv" in spelled_out(job.project) else str(overlay),
            "UV_NO_SYNC": "1",
        }

    def _inherited_path(self, job: Job) -> list[str]:
        """The probe points entries in a worktree at the checkout.

        Left out is a folder elsewhere with another copy of the project, or with code that takes over the interpreter or
        the runner, as a debugger's has.
        """

        def is_kept(entry: str) -> bool:
            if not os.path.isabs(entry) or self._in_a_worktree(Path(entry)):
                return True
            taken = [*packages(job.project), "sitecustomize", "usercustomize", "pytest", "unittest"]
            return not any(os.path.exists(f"{entry}/{name}{end}") for name in taken for end in (".py", "/__init__.py"))

        return list(filter(is_kept, filter(None, self._variables.get("PYTHONPATH", "").split(os.pathsep))))


def _startup_line(probe: Path, *, in_overlay: bool) -> str:
    names = {"FOLDER": str(probe), "IN_OVERLAY": in_overlay, "__name__": "truegreen_probe_loader"}
    source = (probe / "loader.py").read_text()
    return f"import sys; exec(compile({source!a}, '<truegreen_probe>', 'exec'), {names!a})\n"


def _as_literal(selection: Selection | None) -> dict[str, object] | None:
    if selection is None:
        return None
    tests = [(test.id, test.function, test.path, test.whole_file) for test in selection.tests]
    return {**asdict(selection), "tests": tests, "attempts": list(map(asdict, selection.attempts))}
