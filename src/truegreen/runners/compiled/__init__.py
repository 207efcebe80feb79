"""Put a program of ours between a project's command and its tool, however many scripts lie between."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

from truegreen.files import bounded
from truegreen.files.state_folder import private_folder
from truegreen.process import confinement
from truegreen.process.loader_variables import exec_line
from truegreen.records import limits
from truegreen.records.errors import CannotMeasure
from truegreen.records.progress import Progress
from truegreen.runners.output import FirstFailure
from truegreen.runners.protocol import Job


class Shim:
    """One of the programs in `inside`, set up for one launch."""

    def __init__(self, folder: Path, tool: str, settings: Mapping[str, object]) -> None:
        self.folder, self.program = folder, folder / "bin" / tool
        (folder / "calls").mkdir(parents=True)
        (folder / "bin").mkdir()
        (folder / "settings.json").write_text(json.dumps(settings))
        start = f"import sys; sys.path.append({str(Path(__file__).parent)!a}); from inside.{tool} import main"
        command = [sys.executable, "-I", "-S", "-c", f"{start}; sys.exit(main())", str(folder)]
        write_script(self.program, exec_line(*command))

    def first_on_the_path(self, variables: Mapping[str, str]) -> dict[str, str]:
        return {**variables, "PATH": os.pathsep.join([str(self.program.parent), variables.get("PATH", os.defpath)])}

    def launch(self, job: Job, variables: Mapping[str, str], failure: str) -> None:
        """A command that names the tool by its full path is caught too."""
        program, *arguments = job.project.command
        if os.path.isabs(program) and os.path.basename(program) == self.program.name:
            path = os.pathsep.join([os.path.dirname(program), variables.get("PATH", os.defpath)])
            program, variables = self.program.name, {**variables, "PATH": path}
        job.launch([program, *arguments], self.first_on_the_path(variables), progress=self.watching(failure))

    def watching(self, failure: str, *, canary: str = "") -> Callable[[], Progress]:
        """`failure` matches the line by which the tool tells of a failed test."""

        def printed() -> list[Path]:
            return sorted(file for kind in ("text", "events") for file in self.folder.glob(f"calls/*.{kind}"))

        return FirstFailure(printed, failure, canary=canary).progress

    def calls(self) -> list[Path]:
        """Each call's records share this name, with a suffix of their own. Oldest first."""
        return sorted({file.with_suffix("") for file in (self.folder / "calls").iterdir()})


def write_script(file: Path, text: str) -> None:
    file.write_text(f"#!/bin/sh\n{text}\n", errors="surrogateescape")
    file.chmod(0o755)


def read_record(file: Path) -> str:
    """Empty if the run did not get that far."""
    if not file.is_file():
        return ""
    return bounded.read_text(file, limits.MESSAGES, file.name)


def find_tool(name: str, variables: Mapping[str, str]) -> Path:
    if found := shutil.which(name, path=variables.get("PATH")):
        return Path(found)
    raise CannotMeasure("environment.no_toolchain", f"`{name}` is not on the PATH.", "Install it, or add its folder.")


def ask_tool(command: list[str], folder: Path, variables: Mapping[str, str]) -> str:
    """Asked in the project's folder, where a version manager would look for its settings."""
    existing = next(place for place in (folder, *folder.parents) if place.is_dir())
    try:
        done = confinement.ask(
            [find_tool(command[0], variables), *command[1:]], existing, variables, timeout_seconds=120
        )
        done.check_returncode()
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
        said = error.stderr.decode(errors="replace") if error.stderr else str(error)
        problem = f"`{shlex.join(command)}` failed: {said.strip()[-500:]}"
        raise CannotMeasure("environment.no_toolchain", problem, "Repair that installation.") from error
    return done.stdout.decode(errors="replace").strip()


def canary_token(cache: Path) -> str:
    """Random, but the same for each run of one repository: a new name every time would defeat the compile cache."""
    file = private_folder(cache) / "canary"
    if not (file.is_file() and (token := file.read_text(errors="replace")).isalnum() and token.isascii()):
        file.write_text(token := os.urandom(8).hex())
    return token
