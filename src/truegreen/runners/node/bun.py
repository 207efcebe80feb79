"""Run a command that starts `bun test`, with a shim in the place of `bun`. Node.js need not be installed."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from truegreen.process import confinement
from truegreen.records import paths
from truegreen.records.errors import CannotMeasure
from truegreen.records.progress import Progress
from truegreen.runners.compiled import Shim
from truegreen.runners.node import bun_reports, packages
from truegreen.runners.node.events import Events
from truegreen.runners.node.node_modules import MODULES
from truegreen.runners.node.toolchain import NodeToolchain
from truegreen.runners.protocol import Job, Project

_OLDEST = (1, 3)
_FAILURE = r"^\(fail\) (?:.* > )?(.+?)(?: \[[\d.]+m?s\])?$"


class BunToolchain(NodeToolchain):
    """The command may also start Node's runners, which are followed as ever."""

    def _find_runtime(self, project: Project) -> tuple[str, str]:
        named = [word for word in project.command[:1] if os.path.isabs(word) and paths.name(word) == "bun"]
        homes = (self._lender / home / MODULES / ".bin" for home in (project.folder, *paths.ancestors(project.folder)))
        path = os.pathsep.join([*map(str, homes), self._variables.get("PATH", os.defpath)])
        version, self._bun = _ask_bun(next(iter(named), shutil.which("bun", path=path)), self._lender, self._variables)
        has_node = shutil.which("node", path=self._variables.get("PATH"))
        _, identity = super()._find_runtime(project) if has_node else ("", "")
        return f"Bun {version}", f"{identity} {self._bun} {version}"

    def _build_command(self, folder: Path) -> list[str]:
        return [self._bun, "run", f"--cwd={folder}", "build"]

    def _launch(self, job: Job, variables: Mapping[str, str], probe: Path, events: Events) -> None:
        settings = {"bun": self._bun, "preload": str(probe / "bun_file.cjs"), **self._settings(job)}
        shim = Shim(job.scratch.resolve() / "bun", "bun", settings)
        (shim.folder / "as-node").mkdir()
        (shim.folder / "as-node/node").symlink_to(self._bun)
        # Package managers put these folders ahead of the PATH.
        for home in {job.project.folder, *packages.packages_in(job.project.tree)}:
            link = job.checkout / home / MODULES / ".bin/bun"
            if link.is_symlink() and link.parent.resolve().is_relative_to(job.checkout.resolve()):
                link.unlink()
                link.symlink_to(shim.program)
        program, *arguments = job.project.command
        printed = shim.watching(_FAILURE)

        def progress() -> Progress:
            seen = events.progress()
            return seen if seen.first_failure else replace(seen, first_failure=printed().first_failure)

        command = [str(shim.program) if paths.name(program) == "bun" else program, *arguments]
        variables = {**shim.first_on_the_path(variables), "BUN_RUNTIME_TRANSPILER_CACHE_PATH": "0"}
        job.launch(command, variables, progress=progress)
        events.catch_up()
        bun_reports.add_to(events, shim.calls(), job)


def _ask_bun(program: str | None, folder: Path, variables: Mapping[str, str]) -> tuple[str, str]:
    """Its version and real place. What is on the PATH may be a version manager, which goes by the folder."""
    next_step = "Install Bun 1.3 or later, and put `bun` on the PATH."
    if program is None:
        raise CannotMeasure("environment.missing", "The tests need Bun, which is not installed.", next_step)
    command = [program, f"--config={os.devnull}", "--eval", "console.log(Bun.version, process.execPath)"]
    try:
        answer = confinement.ask(command, folder, variables, timeout_seconds=60)
        answer.check_returncode()
    except (OSError, subprocess.SubprocessError) as error:
        raise CannotMeasure("environment.missing", f"Bun does not start: {error}.", next_step) from error
    version, _, real = os.fsdecode(answer.stdout).strip().rpartition("\n")[2].partition(" ")
    if tuple(int(part) for part in version.split(".")[:2] if part.isdecimal()) < _OLDEST:
        raise CannotMeasure("environment.missing", f"Bun {version} does not report enough about its tests.", next_step)
    return version, real
