"""What an isolated run is denied, beyond the user's files: the network, outside sockets, and signals to others.

A planted fault can make any code do anything, so nothing outside the run may be within its reach.

- Bubblewrap gives it a network, processes, devices and temporary folders of its own. A socket with a path can be
  reached even through a read-only mount. Where Landlock can close those it is applied inside, and elsewhere each
  socket that can be found is covered.
- Landlock closes the temporary folders and all that its version knows, and `seccomp.py` closes the rest.
- `sandbox-exec` has rules for all of it, in `seatbelt.py`.
"""

import contextlib
import functools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from truegreen.process import bubblewrap, landlock, seatbelt, seccomp
from truegreen.process.access import ROOT, Access, Rules, access_to
from truegreen.process.sandbox import Mechanism, complaint_of, existing

OWN_DEVICES = ("--unshare-ipc", "--dev", "/dev")
_SHARED_MEMORY = Path("/dev/shm")
_HARMLESS_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts")
_DEEPEST_SOCKET = 4  # as in /run/user/1000/podman/podman.sock


@functools.cache
def is_enforced_by(mechanism: Mechanism | None) -> bool:
    """Each is tried, since a container may forbid a part of it."""
    match mechanism:
        case "bubblewrap":
            words = bubblewrap.prefix({ROOT: "read"}, ROOT, network=False, devices=OWN_DEVICES)
        case "landlock" if os.uname().machine in seccomp.ARCHITECTURES:
            words = landlock_prefix({ROOT: "read"})
        case "sandbox-exec":
            words = seatbelt.prefix({ROOT: "read", Path("/dev"): "write"}, isolated=True)
        case _:
            return False
    return not complaint_of([*words, "/bin/sh", "-c", ":"])


def closed_folders(temporary: Sequence[Path], mechanism: Mechanism | None) -> Rules:
    """Without mounts, the folders that all programs share can only be closed. TMPDIR then leads to the run's own."""
    rules: dict[Path, Access] = dict.fromkeys([*temporary, *existing([Path("/proc")])], "read")
    if mechanism == "landlock":
        devices = [Path("/dev", name) for name in _HARMLESS_DEVICES]
        devices += [_SHARED_MEMORY] if _shared_memory_holds_nothing_of_ours() else []
        rules |= {Path("/dev"): "read", **dict.fromkeys(existing(devices), "write")}
    return rules


@functools.cache
def _shared_memory_holds_nothing_of_ours() -> bool:
    """Python's `multiprocessing` makes its locks there, and Landlock cannot open a folder for new files alone.

    It is decided once, so that a run with a fault has the same rights as the run that it is compared with.
    """
    try:
        files = [path for path in _SHARED_MEMORY.iterdir() if not path.name.startswith("sem.")]
        return not any(os.access(path, os.W_OK) or path.lstat().st_uid == os.geteuid() for path in files)
    except OSError:
        return False


def landlock_prefix(rules: Rules) -> list[str]:
    version = landlock.version()
    calls = seccomp.program(
        os.uname().machine,
        unix_sockets=version >= landlock.KNOWS_SOCKET_PATHS,
        truncate=version >= landlock.KNOWS_TRUNCATION,
        spared=() if version >= landlock.KNOWS_SCOPES else _processes_within_reach(),
    )
    return landlock.prefix(rules, isolated_as=version, call_filter=calls)


def _processes_within_reach() -> list[int]:
    found = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            found += [int(name)] if os.geteuid() in (0, os.stat(f"/proc/{name}").st_uid) else []
    return found


def bubblewrap_prefix(rules: Rules, folder: Path, layers: Path, stand_ins: dict[Path, Path]) -> list[str]:
    if (version := landlock.version()) >= landlock.KNOWS_SOCKET_PATHS:
        inner = landlock.prefix({}, isolated_as=version)
    else:
        sockets = {*bubblewrap.sockets_in_use(), *_sockets_in(Path("/run").resolve(), _DEEPEST_SOCKET)}
        reachable = (path for path in sockets if access_to(path, rules) == "read" and Path("/dev") not in path.parents)
        inner, rules = [], {**rules, **dict.fromkeys(reachable, "hidden")}
    outer = bubblewrap.prefix(
        rules, folder, network=False, devices=OWN_DEVICES, layers=layers, stand_ins=stand_ins, lends_sockets=False
    )
    return [*outer, *inner]


def _sockets_in(folder: Path, depth: int) -> Iterator[Path]:
    """The kernel does not list a socket that another container serves, as Docker's may be."""
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                yield from _sockets_in(Path(entry), depth - 1) if depth > 1 and entry.name != "media" else ()
            elif not entry.is_symlink() and Path(entry).is_socket():
                yield Path(entry)
