"""Make a lower priority count. Linux may share the processor among sessions first, however nice they are inside."""

import os


def lower_the_session_of(leader: int) -> bool:
    """To its leader's own niceness. False if the kernel, which allows this ten times a second, wants another try."""
    try:
        if (niceness := os.getpriority(os.PRIO_PROCESS, leader)) > 0 and os.getsid(leader) == leader:
            with open(f"/proc/{leader}/autogroup", "wb", buffering=0) as group:
                group.write(b"%d" % niceness)
    except OSError as error:  # such as a system that has no such groups
        return not isinstance(error, BlockingIOError)
    return True
