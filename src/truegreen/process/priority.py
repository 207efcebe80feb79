"""Make a lower priority count. Linux may share the processor among sessions first, however nice they are inside."""

import contextlib
import os
import sys

LOWEST = 19


def lower(niceness: int) -> None:
    """Of this process. At the lowest, Linux is told to count its core as idle, so that other work goes there."""
    os.nice(niceness)
    if sys.platform == "linux" and niceness == LOWEST:
        with contextlib.suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))


def lower_the_session_of(leader: int) -> bool:
    """To its leader's own niceness. False if the kernel, which allows this ten times a second, wants another try."""
    try:
        if (niceness := os.getpriority(os.PRIO_PROCESS, leader)) > 0 and os.getsid(leader) == leader:
            with open(f"/proc/{leader}/autogroup", "wb", buffering=0) as group:
                group.write(b"%d" % niceness)
    except OSError as error:  # such as a system that has no such groups
        return not isinstance(error, BlockingIOError)
    return True
