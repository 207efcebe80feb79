"""Enforce a sandbox's rules with bubblewrap's mounts. A command keeps the paths, users and devices that it expects."""

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import assert_never

from truegreen.process.access import ROOT, Access, Rules, access_to, outermost_first
from truegreen.records.codec import digest

# Root could undo the mounts, so it keeps only what ordinary programs expect of it.
_ROOTS_POWERS = ("CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "NET_BIND_SERVICE", "SETGID", "SETUID")


def prefix(
    rules: Rules,
    folder: Path,
    *,
    network: bool = True,
    devices: Sequence[str] = ("--dev-bind", "/dev", "/dev"),
    layers: Path | None = None,
    stand_ins: Mapping[Path, Path] | None = None,
    lends_sockets: bool = True,
) -> list[str]:
    """The words to put before a command. `layers` takes what it writes to disposable folders."""
    is_open = access_to(ROOT, rules) == "write"
    words = ["--dev-bind", "/", "/"] if is_open else ["--ro-bind", "/", "/", *devices]
    words += ["--unshare-pid", "--proc", "/proc", "--die-with-parent", *([] if network else ["--unshare-net"])]
    if os.geteuid() == 0:
        words += ["--cap-drop", "ALL", *(word for power in _ROOTS_POWERS for word in ("--cap-add", f"CAP_{power}"))]
    for path, access in outermost_first(rules):
        if stand_ins and path in stand_ins:
            words += ["--bind" if access == "write" else "--ro-bind", str(stand_ins[path]), str(path)]
        elif path not in (ROOT, Path("/dev"), Path("/proc")):
            words += _mount(path, access, layers)
    if lends_sockets and "disposable" in rules.values():  # a socket seen through an overlay refuses connections
        for socket in (path for path in sockets_in_use() if access_to(path, rules) == "disposable"):
            words += ["--ro-bind-try", str(socket), str(socket)]
    return [shutil.which("bwrap") or "bwrap", *words, "--chdir", str(folder), "--"]


def _mount(path: Path, access: Access, layers: Path | None) -> list[str]:
    match access:
        case "write":
            return ["--bind", str(path), str(path)]
        case "read":
            return ["--ro-bind-try", str(path), str(path)]
        case "hidden":
            return ["--tmpfs", str(path)] if path.is_dir() else ["--ro-bind", os.devnull, str(path)]
        case "disposable":
            assert layers
            changes, work = (layers / digest(str(path))[:8] / name for name in ("changes", "work"))
            for each in (changes, work):
                each.mkdir(parents=True, exist_ok=True)
            shutil.copymode(path, changes)  # the overlay's top folder shows this one's mode
            return ["--overlay-src", str(path), "--overlay", str(changes), str(work), str(path)]
        case _:
            assert_never(access)


def holds_a_mount(folder: Path) -> bool:
    """An overlay would not show what is mounted inside its folder."""
    points = (line.split(b" ")[4] for line in Path("/proc/self/mountinfo").read_bytes().splitlines())
    return any(folder in Path(os.fsdecode(point.replace(b"\\040", b" "))).parents for point in points)


def sockets_in_use() -> set[Path]:
    """Those that are in use on this machine and have a path."""
    try:
        lines = Path("/proc/net/unix").read_bytes().splitlines()
    except OSError:
        return set()
    names = {os.fsdecode(line.split(maxsplit=7)[-1]) for line in lines}
    return {Path(name).resolve() for name in names if os.path.isabs(name) and os.path.exists(name)}
