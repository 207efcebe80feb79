"""Build the filter of system calls that closes what Landlock leaves open to an isolated run.

Landlock knows files, and newer versions know some sockets and signals. It has no rule for most protocols, for System
V's shared memory, or for io_uring, which can open a socket with no call that a filter would see. A filter cannot read
an address, so it refuses the making of a socket. Connected pairs, as between a test runner and its workers, remain.

The filter is a program in classic BPF, made of blocks such as "if the call is `socket` and its first argument is not
AF_UNIX, refuse". See https://docs.kernel.org/userspace-api/seccomp_filter.html.
"""

import errno
import struct
from collections.abc import Iterable, Sequence

_Step = tuple[int, int, int, int]  # the operation, how many steps to skip if true and if false, and a constant

_LOAD, _AND, _NEGATE, _JUMP, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x84, 0x05, 0x15, 0x35, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24  # offsets in `struct seccomp_data`
_ALLOW: _Step = (_RETURN, 0, 0, 0x7FFF0000)
_REFUSE: _Step = (_RETURN, 0, 0, 0x50000 | errno.EPERM)
_UNKNOWN: _Step = (_RETURN, 0, 0, 0x50000 | errno.ENOSYS)  # a program then falls back on older calls
_AF_UNIX, _SOCK_STREAM, _SOCK_SEQPACKET, _TYPE_BITS = 1, 1, 5, 0xF
_X32_CALLS, _NEGATIVE, _IO_URING_SETUP = 1 << 30, 1 << 31, 425
MOST_PROCESSES = 1900  # a filter has at most 4096 steps

ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
_SOCKET = {"x86_64": 41, "aarch64": 198}
_SOCKETPAIR = {"x86_64": 53, "aarch64": 199}
_TRUNCATE = {"x86_64": 76, "aarch64": 45}
# System V's memory, semaphores and queues, and `mq_unlink`.
_SHARED_OBJECTS = {"x86_64": (29, 30, 31, 64, 65, 66, 68, 69, 70, 71, 220, 241), "aarch64": (181, *range(186, 197))}
# kill, tkill, tgkill, rt_sigqueueinfo, rt_tgsigqueueinfo and pidfd_open. Each names its target first.
_SIGNALS = {"x86_64": (62, 200, 234, 129, 297, 434), "aarch64": (129, 130, 131, 138, 240, 434)}


def program(machine: str, *, unix_sockets: bool, truncate: bool, spared: Sequence[int]) -> bytes:
    """The options say what Landlock judges by itself. No signal reaches the `spared` processes, or their groups."""
    steps = [(_LOAD, 0, 0, _ARCHITECTURE), (_IF_EQUAL, 1, 0, ARCHITECTURES[machine]), _UNKNOWN]
    steps += [(_LOAD, 0, 0, _NUMBER), (_IF_AT_LEAST, 0, 1, _X32_CALLS), _UNKNOWN]
    steps += _for_calls([_IO_URING_SETUP], [_UNKNOWN])
    steps += _for_calls([*_SHARED_OBJECTS[machine], *([] if truncate else [_TRUNCATE[machine]])], [_REFUSE])
    families = [_AF_UNIX] if unix_sockets else []
    steps += _for_calls([_SOCKET[machine]], [(_LOAD, 0, 0, _FIRST_ARGUMENT), *_either(families, _ALLOW, _REFUSE)])
    if not unix_sockets:  # one of a pair of datagram sockets can still send to any path
        kinds = _either([_SOCK_STREAM, _SOCK_SEQPACKET], _ALLOW, _REFUSE)
        steps += _for_calls([_SOCKETPAIR[machine]], [(_LOAD, 0, 0, _SECOND_ARGUMENT), (_AND, 0, 0, _TYPE_BITS), *kinds])
    if spared:  # a negative id names a group, and -1 every process
        target = [(_LOAD, 0, 0, _FIRST_ARGUMENT), (_IF_AT_LEAST, 0, 1, _NEGATIVE), (_NEGATE, 0, 0, 0)]
        steps += _for_calls(_SIGNALS[machine], [*target, *_either([1, *spared[:MOST_PROCESSES]], _REFUSE, _ALLOW)])
    return b"".join(struct.pack("HBBI", *step) for step in [*steps, _ALLOW])


def _for_calls(numbers: Sequence[int], block: Sequence[_Step]) -> list[_Step]:
    """The block, which must return, is entered for these calls and skipped for any other."""
    tests = [(_IF_EQUAL, len(numbers) - index, 0, number) for index, number in enumerate(numbers)]
    return [*tests, (_JUMP, 0, 0, len(block)), *block]


def _either(values: Iterable[int], if_among: _Step, otherwise: _Step) -> list[_Step]:
    return [*(step for value in values for step in ((_IF_EQUAL, 0, 1, value), if_among)), otherwise]
