"""Launch a project's command, own its deadline, and leave none of its processes behind."""

import contextlib
import errno
import functools
import os
import resource
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from truegreen.process import cleanup, disk_space, priority, runaway
from truegreen.process.confinement import Confined, confine_run
from truegreen.process.sandbox import Sandbox
from truegreen.process.slots import Slot
from truegreen.records.limits import ISOLATED_FILE, OUTPUT
from truegreen.records.runs import Ending, Exited, Killed, NotStarted, TimedOut

_TICK_SECONDS = 0.2
_OUT_OF_RESOURCES = (errno.EAGAIN, errno.ENOMEM, errno.EMFILE, errno.ENFILE)  # the machine's fault, not the commit's


def launch(
    command: Sequence[str],
    *,
    folder: Path,
    variables: Mapping[str, str],
    log: Path,
    timeout_seconds: float,
    slot: Slot,
    sandbox: Sandbox | None = None,
    tick: Callable[[], None] = lambda: None,
    stdin: Path | None = None,
) -> Ending:
    """Output is appended to a file, not a pipe, so that no amount of it and no daemon can block us."""
    if reason := why_it_cannot_start(command[0], folder, variables):
        return NotStarted(reason)
    confined = Confined(list(command), dict(variables))
    if sandbox:
        confined = confine_run(sandbox, command, folder, variables, slot.folder, slot.run_id)
    shown_at = sandbox.place_of(folder) if sandbox else folder
    has_own_processes = sandbox is not None and sandbox.mechanism == "bubblewrap"  # which all end with it
    is_bounded = sandbox is not None and sandbox.bounded
    limits = {} if has_own_processes else _mark(slot.run_id)
    limits |= _bounds() if is_bounded else {}
    niceness = slot.niceness if is_bounded else 0
    older, started = cleanup.running(), time.monotonic()
    with log.open("ab") as output, open(stdin or os.devnull, "rb") as given:
        try:
            child = subprocess.Popen(
                confined.command,
                cwd=folder,
                env={**confined.variables, "PWD": str(shown_at), cleanup.MARK: slot.run_id},
                stdin=given,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                preexec_fn=functools.partial(_set_limits, limits, niceness) if limits else None,
            )
        except OSError as error:
            if error.errno in _OUT_OF_RESOURCES:
                raise
            return NotStarted(f"{command[0]}: {error.strerror}")

    has_its_priority = priority.lower_the_session_of(child.pid)

    def look_in() -> None:
        nonlocal has_its_priority
        has_its_priority = has_its_priority or child.returncode is not None or priority.lower_the_session_of(child.pid)
        if is_bounded:
            runaway.check(child.pid, older, log)
        _look_in(log, command[0], tick)

    try:
        slot.watch(child.pid)
        ended = _wait(child, timeout_seconds, look_in)
    except runaway.Runaway:  # it would never have ended, so it must not look like a crash
        return TimedOut(round(time.monotonic() - started, 1))
    finally:
        cleanup.end_group(child.pid)
        child.wait()
        cleanup.end_marked(slot.run_id, older)
        slot.watch(0)
        if is_bounded:
            runaway.cut_short(log)
    if child.returncode:
        disk_space.rule_out_full_disk(log, slot.folder, disk_space.temporary_folder(variables))
    if not ended:
        return TimedOut(timeout_seconds)
    return Killed(-child.returncode) if child.returncode < 0 else Exited(child.returncode)


def _mark(run_id: str) -> dict[int, tuple[int, int]]:
    can_mark = sys.platform == "linux" and resource.getrlimit(cleanup.MARKED_LIMIT)[1] == resource.RLIM_INFINITY
    return {cleanup.MARKED_LIMIT: (int(run_id, 16), resource.RLIM_INFINITY)} if can_mark else {}


def _bounds() -> dict[int, tuple[int, int]]:
    """A runner may collect a test's output in a file that we never see. A crash leaves no core file."""
    usual, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    largest = ISOLATED_FILE.most if usual == resource.RLIM_INFINITY else min(usual, ISOLATED_FILE.most)
    return {resource.RLIMIT_FSIZE: (largest, hard), resource.RLIMIT_CORE: (0, 0)}


def _set_limits(limits: Mapping[int, tuple[int, int]], niceness: int) -> None:
    """It runs between fork and exec, so it makes only system calls and takes no lock."""
    priority.lower(niceness)
    for kind, values in limits.items():
        resource.setrlimit(kind, values)


def _look_in(log: Path, program: str, tick: Callable[[], None]) -> None:
    """A command that prints without end is stopped before it fills the disk."""
    with contextlib.suppress(FileNotFoundError):
        OUTPUT.check(log.stat().st_size, f"The output of {os.path.basename(program)}", growing=True)
    tick()


def why_it_cannot_start(program: str, folder: Path, variables: Mapping[str, str]) -> str:
    if not folder.is_dir():
        return f"the folder {folder.name} is not in this commit"
    if shutil.which(folder / program if "/" in program else program, path=variables.get("PATH", os.defpath)):
        return ""
    return f"{program} is not an executable file" if "/" in program else f"{program} is not on the PATH"


def _wait(child: "subprocess.Popen[bytes]", timeout_seconds: float, tick: Callable[[], None]) -> bool:
    # Popen.wait with a timeout polls, and notices the end up to 50 ms late.
    waiter = threading.Thread(target=child.wait, daemon=True)
    waiter.start()
    deadline = time.monotonic() + timeout_seconds
    while waiter.is_alive() and (left := deadline - time.monotonic()) > 0:
        waiter.join(min(left, _TICK_SECONDS))
        tick()
    return not waiter.is_alive()
