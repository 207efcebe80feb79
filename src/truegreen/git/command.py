"""Every call to git goes through here, and ignores inherited variables, hooks and replace refs."""

import os
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from truegreen.process.variables import steers_git
from truegreen.records.errors import CannotMeasure

TIMEOUT_SECONDS = 900
_FATAL = 128  # git's exit code when it gives up, as it does at a damaged object

_VARIABLES = {
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_GRAFT_FILE": f"{os.devnull}/none",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}
_SETTINGS = (f"core.hooksPath={os.devnull}", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false")


class GitFailed(CannotMeasure):
    def __init__(self, arguments: Sequence[str], complaint: str) -> None:
        super().__init__(
            "git.failed",
            f"`git {arguments[0]}` failed: {complaint}",
            "Check that git itself works in this repository, and that the disk has room.",
        )
        self.complaint = complaint


def _cut_off(arguments: Sequence[str], how: str) -> CannotMeasure:
    """Not a `GitFailed`, which callers may take for the answer "no"."""
    next_step = "Check the machine's memory, disk and limits, then run this again."
    return CannotMeasure("git.failed", f"`git {arguments[0]}` {how}.", next_step)


@dataclass(frozen=True)
class Git:
    folder: Path
    variables: Mapping[str, str] = field(default_factory=dict)
    settings: tuple[str, ...] = ()
    mend: Callable[[], bool] = lambda: False  # says whether the store was damaged, so that another try may work

    def using(self, *settings: str, **variables: str) -> "Git":
        return Git(self.folder, {**self.variables, **variables}, (*self.settings, *settings), self.mend)

    def output(self, *arguments: str, stdin: bytes = b"") -> bytes:
        with self.start(*arguments) as child:
            try:
                output, complaint = child.communicate(stdin, timeout=TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired as error:
                raise _cut_off(arguments, f"gave no answer in {TIMEOUT_SECONDS} seconds") from error
            finally:
                child.kill()
        if child.returncode < 0:
            raise _cut_off(arguments, f"was killed: {signal.strsignal(-child.returncode)}")
        if child.returncode == _FATAL and self.mend():
            return self.output(*arguments, stdin=stdin)
        if child.returncode:
            raise GitFailed(arguments, complaint.decode(errors="replace").strip())
        return output

    def text(self, *arguments: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.output(*arguments, stdin=stdin)).removesuffix("\n")

    def fields(self, *arguments: str) -> list[str]:
        """For commands called with -z."""
        return os.fsdecode(self.output(*arguments)).split("\0")[:-1]

    def ask(self, *arguments: str) -> str | None:
        """For commands whose failure means "no" or "there is none"."""
        try:
            return self.text(*arguments)
        except GitFailed:
            return None

    def start(self, *arguments: str) -> "subprocess.Popen[bytes]":
        options = [word for setting in (*_SETTINGS, *self.settings) for word in ("-c", setting)]
        inherited = {name: value for name, value in os.environ.items() if not steers_git(name)}
        try:
            return subprocess.Popen(
                ["git", "-C", str(self.folder), *options, *arguments],
                env={**inherited, **_VARIABLES, **self.variables},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
        except FileNotFoundError as error:
            raise CannotMeasure("git.missing", "git is not on the PATH.", "Install git.") from error


def nul_separated(items: Sequence[str]) -> bytes:
    return os.fsencode("".join(f"{item}\0" for item in items))
