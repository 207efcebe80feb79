"""What the benchmarks share: timed commands, a repository, and truegreen seen from outside.

Nothing here imports truegreen, so a fault in it cannot vouch for itself.
"""

import argparse
import contextlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

TIMEOUT_SECONDS = 1800
CONVENTIONS = {
    "python -m pytest": ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini"),
    "cargo test": ("Cargo.toml",),
    "go test ./...": ("go.mod",),
    "mvn -B test": ("pom.xml",),
    "npm test": ("package.json",),
}

Report = dict[str, Any]


class CannotBenchmark(Exception):
    """The call or the repository is at fault. The message says what to do."""


@dataclass(frozen=True)
class Finished:
    code: int
    seconds: float
    stdout: str
    stderr: str

    @property
    def tail(self) -> str:
        return (self.stdout[-3000:] + self.stderr[-1000:]).strip()


def run(command: Sequence[str], folder: Path, **variables: str) -> Finished:
    """Time one command. Its process group does not outlive a timeout or an interruption."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    started = time.perf_counter()
    try:
        child = subprocess.Popen(
            command,
            cwd=folder,
            env=inherited | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except OSError as error:
        raise CannotBenchmark(f"Could not start {command[0]}: {error.strerror}.") from error
    try:
        stdout, stderr = child.communicate(timeout=TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired as error:
        raise CannotBenchmark(f"{shlex.join(command)} ran for over {TIMEOUT_SECONDS} seconds.") from error
    finally:
        if child.poll() is None:
            stop(child)
    return Finished(child.returncode, time.perf_counter() - started, os.fsdecode(stdout), os.fsdecode(stderr))


def stop(child: subprocess.Popen[bytes]) -> None:
    # Ask first: truegreen has children and checkouts of its own to clear away.
    for ending in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
            os.killpg(child.pid, ending)
            child.wait(timeout=10)


def git(folder: Path, *arguments: str) -> str:
    done = run(["git", "--no-optional-locks", "--literal-pathspecs", *arguments], folder)
    if done.code:
        raise CannotBenchmark(f"git {arguments[0]} failed in {folder}: {done.stderr.strip()}")
    return done.stdout


@dataclass(frozen=True)
class Project:
    root: Path
    folder: Path  # where the tests are started: the root, or one package of a monorepo
    given_command: tuple[str, ...]
    truegreen: tuple[str, ...]

    @property
    def bare_command(self) -> list[str]:
        if self.given_command:
            return list(self.given_command)
        for command, markers in CONVENTIONS.items():
            if any((self.folder / marker).exists() for marker in markers):
                return command.split()
        raise CannotBenchmark(f"No usual test command fits {self.folder}. Give one after `--`.")

    @property
    def search_path(self) -> str:
        """PATH as it is for a developer who has activated the project's environment."""
        candidates = [place / name / "bin" for place in (self.folder, self.root) for name in (".venv", "venv")]
        return os.pathsep.join([*(str(path) for path in candidates if path.is_dir()), os.environ["PATH"]])

    def verify(self, home: Path, *arguments: str) -> tuple[Report, float]:
        """The report and the wall time. A crash comes back as an `error` report."""
        tests = ("--", *self.given_command) if self.given_command else ()
        command = [*self.truegreen, "verify", *arguments, "--json", *tests]
        done = run(command, self.folder, TRUEGREEN_HOME=str(home))
        try:
            return json.loads(done.stdout), done.seconds
        except json.JSONDecodeError:
            crash = {"rule": "(no report)", "severity": "error", "observed": done.tail}
            return {"verdict": "error", "findings": [crash]}, done.seconds


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def parse(parser: argparse.ArgumentParser) -> tuple[Project, argparse.Namespace]:
    """Add the arguments that every benchmark takes, and read the command line."""
    parser.epilog = "A test command may follow `--`. Without one, the language's usual command is used."
    parser.add_argument("repository", type=Path, metavar="REPO")
    parser.add_argument("--command", default="truegreen", metavar="TRUEGREEN", help="how to start truegreen")
    parser.add_argument("--json", type=Path, metavar="FILE", help="keep the details here")
    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    options = parser.parse_args(words[:split])
    folder = options.repository.resolve()
    if not folder.is_dir():
        raise CannotBenchmark(f"{folder} is not a folder. Give the path of a working clone.")
    if options.json and (options.json.is_dir() or not options.json.parent.is_dir()):
        raise CannotBenchmark(f"Cannot write {options.json}. Give --json a file in a folder that exists.")
    root = Path(git(folder, "rev-parse", "--show-toplevel").removesuffix("\n"))
    return Project(root, folder, tuple(words[split + 1 :]), find_truegreen(options.command)), options


def find_truegreen(command: str) -> tuple[str, ...]:
    name, *arguments = shlex.split(command) or [""]
    program = shutil.which(name, path=os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]))
    if program is None:
        raise CannotBenchmark(f"Could not find {name!r}. Install truegreen, or name it with --command.")
    return (os.path.abspath(program), *arguments)


def launch(main: Callable[[], int]) -> NoReturn:
    """Run a benchmark so that every polite way of ending it unwinds its clean-up."""
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, _interrupt)
    try:
        sys.exit(main())
    except CannotBenchmark as error:
        print(error, file=sys.stderr)
        sys.exit(2)


def _interrupt(number: int, _frame: object) -> NoReturn:
    signal.signal(number, signal.SIG_IGN)  # a second Ctrl-C must not cut the clean-up short
    sys.exit(128 + number)
