"""Enforce a sandbox's rules with Landlock, which needs no privilege and no program: Linux 5.19 or later has it.

Landlock only grants, and a grant covers everything below its folder. So a folder that holds something stricter is
*split*: it gets no grant itself, and each of its other entries gets one. To hide /home/ann/.aws, reading is granted
to /bin, /etc, /home/bob, /home/ann/code and so on. The price is that a file made later, directly in a split folder,
has no grant. That is why `confinement.py` gives such a run a home and a temporary folder of its own.

This file is also the launcher, which restricts itself and then becomes the command. It is started without site
packages, so it imports only the standard library. See https://docs.kernel.org/userspace-api/landlock.html.
"""

import os
import sys

TYPE_CHECKING = False  # importing `typing` would double the launcher's time
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence
    from pathlib import Path

    from truegreen.process.access import Rules

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # the same on every common architecture
_ASK_FOR_THE_VERSION, _PATH_BENEATH, _SET_NO_NEW_PRIVILEGES = 1, 1, 38
_OLDEST_VERSION = 2  # the first one forbids every move of a file between folders
_WRITE_FILE, _READ_FILE, _MOVE, _TRUNCATE = 1 << 1, 1 << 2, 1 << 13, 1 << 14
_REMOVE_AND_MAKE = sum(1 << bit for bit in range(4, 13))
_CANNOT_START = 126
_ALWAYS_WRITABLE = "always-writable"
KNOWS_TRUNCATION, KNOWS_SCOPES, KNOWS_SOCKET_PATHS = 3, 6, 9  # the versions of Linux 6.2, 6.12 and 7.1
# Each of these closes only what lies outside the run.
_REACH_A_SOCKET, _ABSTRACT_SOCKETS_AND_SIGNALS = 1 << 16, 0b11
_SET_SECCOMP, _WITH_A_FILTER = 22, 2


def version() -> int:
    """Less than 1 where there is no Landlock."""
    import ctypes

    return int(ctypes.CDLL(None).syscall(*map(ctypes.c_long, (_CREATE_RULESET, 0, 0, _ASK_FOR_THE_VERSION))))


def prefix(
    rules: "Rules", always_writable: "Sequence[Path]" = (), *, isolated_as: int = 0, call_filter: bytes = b""
) -> list[str]:
    """The words to put before a command. Folders that are `always_writable` are never split for writing.

    Outside sockets and processes are closed as far as the version `isolated_as` can. `seccomp.py` makes the filter.
    """
    words = [str(isolated_as), call_filter.hex()]
    words += [word for path, access in rules.items() for word in (access, str(path))]
    words += [word for path in always_writable if path not in rules for word in (_ALWAYS_WRITABLE, str(path))]
    return [sys.executable, "-I", "-S", __file__, *words, "--"]


def grants(allowed: "Mapping[str, bool]") -> "Iterator[str]":
    """The paths to grant a right to, given where it is and is not allowed. The innermost entry decides."""
    split = {above for path, is_allowed in allowed.items() if not is_allowed for above in _folders_above(path)}

    def within(path: str) -> "Iterator[str]":
        if path not in split:
            yield path
            return
        try:
            entries = list(os.scandir(path))
        except OSError:
            return
        for entry in entries:
            if entry.path not in allowed and not entry.is_symlink():  # a link is judged by where it leads
                yield from within(entry.path)

    for path, is_allowed in {"/": True, **allowed}.items():
        if is_allowed:
            yield from within(path)


def _folders_above(path: str) -> "Iterator[str]":
    while path != "/":
        yield (path := os.path.dirname(path))


def _restrict(rules: "Mapping[str, str]", isolated_as: int, call_filter: bytes) -> None:
    import ctypes

    library = ctypes.CDLL(None, use_errno=True)

    def call(function: str, *arguments: int | bytes) -> int:
        given = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
        if (result := int(getattr(library, function)(*given))) < 0:
            raise OSError(ctypes.get_errno(), f"Landlock: {os.strerror(ctypes.get_errno())}")
        return result

    if (version := call("syscall", _CREATE_RULESET, 0, 0, _ASK_FOR_THE_VERSION)) < _OLDEST_VERSION:
        raise OSError(0, "Landlock is too old")
    write = _WRITE_FILE | _REMOVE_AND_MAKE | _MOVE | (_TRUNCATE if version >= KNOWS_TRUNCATION else 0)
    handled = write | _READ_FILE | (_REACH_A_SOCKET if isolated_as >= KNOWS_SOCKET_PATHS else 0)
    scoped = _ABSTRACT_SOCKETS_AND_SIGNALS if isolated_as >= KNOWS_SCOPES else 0
    attributes = b"".join(field.to_bytes(8, sys.byteorder) for field in (handled, 0, scoped))
    ruleset = call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)  # an old kernel ignores fields of zero
    readable = {path: access != "hidden" for path, access in rules.items() if access != _ALWAYS_WRITABLE}
    writable = {path: access in ("write", _ALWAYS_WRITABLE) for path, access in rules.items()}
    whole = [path for path, access in rules.items() if access == _ALWAYS_WRITABLE]
    for rights, paths in ((_READ_FILE, grants(readable)), (write, [*grants(writable), *whole])):
        for path in paths:
            try:
                opened = os.open(path, os.O_PATH | os.O_NOFOLLOW)
            except OSError:  # it was removed meanwhile, or is closed to this user anyway
                continue
            fitting = rights if os.path.isdir(opened) else rights & (_READ_FILE | _WRITE_FILE | _TRUNCATE)
            rule = fitting.to_bytes(8, sys.byteorder) + opened.to_bytes(4, sys.byteorder)
            library.syscall(*map(ctypes.c_long, (_ADD_RULE, ruleset, _PATH_BENEATH)), rule, ctypes.c_long(0))
            os.close(opened)  # a rule that the kernel refused is one grant less, which is safe
    call("prctl", _SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    call("syscall", _RESTRICT_SELF, ruleset, 0)
    if call_filter:
        steps = ctypes.create_string_buffer(call_filter)
        program = (len(call_filter) // 8, ctypes.addressof(steps))
        call("prctl", _SET_SECCOMP, _WITH_A_FILTER, b"".join(field.to_bytes(8, sys.byteorder) for field in program))


def _launch(words: list[str]) -> None:
    import signal

    isolated_as, call_filter, *words = words
    end = words.index("--")
    command = words[end + 1 :]
    try:
        # Python has changed two things on starting: it may have set LC_CTYPE, and it ignores these signals.
        with open("/proc/self/environ", "rb") as file:
            pairs = [entry.partition(b"=") for entry in file.read().split(b"\0")]
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        os.get_exec_path()  # it imports a module, which may be out of reach afterwards
        _restrict(dict(zip(words[1:end:2], words[:end:2], strict=True)), int(isolated_as), bytes.fromhex(call_filter))
        os.execvpe(command[0], command, {name: value for name, _, value in pairs if name})
    except OSError as error:
        sys.stderr.write(f"{command[0]}: {error.strerror}\n")
        sys.exit(_CANNOT_START)


if __name__ == "__main__":
    _launch(sys.argv[1:])
