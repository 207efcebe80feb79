"""What a command may see and change, as plain data, and which mechanism of this machine can enforce it.

A `Sandbox` names paths, and the rule for the innermost one decides:

    Sandbox(read_only=[repository], hidden=[state], writable=[state / "work/0"])

Everything else stays as it is, unless `protects_user_files` is set. Then everything else is read-only, except for
temporary folders and toolchains' caches, and the command gets a home folder whose changes are thrown away.
`confinement.py` turns a policy into a command line, through `bubblewrap.py`, `landlock.py` or `seatbelt.py`.
"""

import functools
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from truegreen.process import bubblewrap, landlock, seatbelt
from truegreen.process.access import ROOT, Access, Rules
from truegreen.records.runs import Containment

Mechanism = Literal["bubblewrap", "landlock", "sandbox-exec"]
# What a run may leave outside its writable folders, from the most to the least. See `leftovers.py`.
# Temporary files are left only without bubblewrap, and by code that ignores TMPDIR.
Leaves = Literal["usual", "downloads", "temporary files", "nothing"]


@dataclass(frozen=True)
class Sandbox:
    read_only: Sequence[Path] = ()
    hidden: Sequence[Path] = ()
    writable: Sequence[Path] = ()
    network: bool = True  # only bubblewrap can cut it
    forbidden: Sequence[Path] = ()  # hidden, even where a borrowed environment points into them
    protects_user_files: bool = False  # for other code than head's, which the user never asked to run
    unprotected: Sequence[Path] = ()  # exceptions to `protects_user_files`, but to no other rule
    stand_ins: Mapping[Path, bytes] = field(default_factory=dict)  # hidden files, and what is shown in their place
    spare_cache: Path | None = None  # a writable folder for a cache that a throw-away home would lose
    opens_temporary_folders: bool = False  # no rule applies inside them, so that Landlock need not split them
    leaves: Leaves = "usual"  # any other value needs `protects_user_files`
    isolated: bool = False  # nothing outside the run is within reach (`isolation.py`); needs `protects_user_files`
    bounded: bool = False  # it is stopped if it takes memory or prints without end (`runaway.py`)
    enforced: bool = True  # False leaves only the throw-away home folder
    mounts: Mapping[Path, Path] = field(default_factory=dict)  # paths, and the folders that bubblewrap shows there

    def forbids(self, path: Path) -> bool:
        def lies_in(folders: Sequence[Path]) -> bool:
            return any(path.resolve().is_relative_to(folder) for folder in existing(folders))

        return lies_in(self.forbidden) and not lies_in(self.read_only)

    @property
    def mechanism(self) -> Mechanism | None:
        return mechanism() if self.enforced else None

    @property
    def containment(self) -> Containment:
        if self.mechanism == "bubblewrap" and not self.network:
            return "bubblewrap, no network"
        if self.mechanism == "landlock" and self.opens_temporary_folders:
            return "landlock, /tmp open"
        return self.mechanism or "throw-away home"

    def with_private_temporary_folders(self) -> "Sandbox":
        """They start empty, but for the folders inside them that are named here. This needs bubblewrap."""
        return replace(self, hidden=[*self.hidden, *temporary_folders(os.environ), Path("/dev/shm")])

    def place_of(self, folder: Path) -> Path:
        """Where a command finds a folder."""
        shown = (at / folder.relative_to(real) for at, real in self.mounts.items() if folder.is_relative_to(real))
        return next(shown, folder)

    def rules(self) -> Rules:
        """For the paths that are named here and exist."""
        # Landlock cannot close a socket. To try would only split its folder, and an SSH agent's often lies in /tmp.
        hidden = [path for path in self.hidden if self.mechanism != "landlock" or not _is_a_socket(path)]
        named: dict[Access, Sequence[Path]] = {
            "read": self.read_only,
            "write": self.writable,
            "hidden": [*hidden, *self.forbidden, *self.stand_ins],
        }
        return {path: access for access, paths in named.items() for path in existing(paths)}


def existing(paths: Iterable[Path]) -> list[Path]:
    return list(dict.fromkeys(path.resolve() for path in paths if os.path.exists(path)))


def _is_a_socket(path: Path) -> bool:
    return os.path.exists(path) and path.is_socket()  # `is_socket` alone raises if a folder above is closed to us


def temporary_folders(variables: Mapping[str, str]) -> list[Path]:
    chosen = [Path(folder) for folder in [variables.get("TMPDIR", "")] if os.path.isabs(folder)]
    # macOS keeps each user's temporary files and the system's caches in /var/folders, whatever TMPDIR says.
    return existing([Path("/tmp"), Path("/var/tmp"), Path("/var/folders"), *chosen])


def own_installation() -> list[Path]:
    package = Path(__file__).parents[1]
    return [package, Path(sys.prefix)] if sys.prefix != sys.base_prefix else [package]


@functools.cache
def mechanism() -> Mechanism | None:
    """The strongest one that works here. Each is tried, since containers and outer sandboxes forbid them."""
    if not why_unavailable():
        return "bubblewrap"
    # The shell must start, must be able to write where it may, and must fail to read a hidden file.
    rules: Rules = {ROOT: "read", Path("/dev"): "write", Path("/etc/passwd").resolve(): "hidden"}
    trial = ["/bin/sh", "-c", "true > /dev/null && ! (true < /etc/passwd)"]
    if os.uname().sysname == "Darwin":
        return None if complaint_of([*seatbelt.prefix(rules), *trial]) else "sandbox-exec"
    return None if complaint_of([*landlock.prefix(rules), *trial]) else "landlock"


@functools.cache
def why_unavailable() -> str:
    """Empty when bubblewrap works here. Being installed is not enough: many containers forbid it."""
    if not shutil.which("bwrap"):
        return "bubblewrap is not installed"
    complaint = complaint_of([*bubblewrap.prefix({}, ROOT), "true"])
    return f"bubblewrap does not work here: {complaint}" if complaint else ""


def complaint_of(command: Sequence[str]) -> str:
    """Empty if a trial of a mechanism succeeds."""
    try:
        trial = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=30)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return (trial.stderr.strip() or f"exit status {trial.returncode}") if trial.returncode else ""
