"""Where no sandbox can isolate a run: see which tests reach outside it, and refuse that to code with a planted fault.

An audit hook hears of each write, process, signal and socket. It counts while a test runs, or while the checkout's code
is on the stack, so a runner may still start its workers. Compiled code raises no such events: a database driver can
connect unheard. So loading any is an effect of its own, and, like an effect outside a test, it counts for every test.
"""

from __future__ import annotations

import os
import sys
from typing import Any

from . import channel

_MODE = channel.SETTINGS.get("effects", "")
_REACHING_OUT = {
    *("subprocess.Popen", "os.system", "os.exec", "os.fork", "os.forkpty", "os.posix_spawn", "os.kill", "os.killpg"),
    *("socket.connect", "socket.bind", "socket.sendto", "socket.sendmsg", "syslog.syslog"),
}
# For each event, where its paths stand, and the descriptors of the folders that they start from.
_ON_A_NAME = {
    "os.remove": [(0, 1)],
    "os.rmdir": [(0, 1)],
    "os.mkdir": [(0, 2)],
    "os.rename": [(0, 2), (1, 3)],
    "os.link": [(0, 2), (1, 3)],
    "os.symlink": [(1, 2)],
}
_THROUGH_LINKS: dict[str, tuple[tuple[int, int | None], ...]] = {
    **dict.fromkeys(("open", "os.truncate", "os.setxattr", "os.removexattr", "sqlite3.connect"), ((0, None),)),
    "os.chmod": ((0, 2),),
    "os.chown": ((0, 3),),
    "os.utime": ((0, 3),),
}
_HEARD = {*_REACHING_OUT, *_ON_A_NAME, *_THROUGH_LINKS, "import", "ctypes.dlopen"}
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_ONLY_COMPUTE = {"markupsafe", "yaml", "pydantic_core", "msgspec", "coverage", "regex", "orjson", "rpds", "tomli"}
_UNHEARD = {"_dbm", "_gdbm", "_posixshmem", "multiprocessing.popen_spawn_posix", "multiprocessing.popen_forkserver"}
is_paused = False  # while the probe itself forks and writes
_GET_PATH = 50  # macOS's F_GETPATH

_own: list[str] = []
_told: set[str] = set()
_test = ""


def watch() -> None:
    temporary = "/tmp/tg-" + os.environ.get("TRUEGREEN_RUN_ID", "")
    _own.extend(os.path.realpath(folder) + "/" for folder in (*channel.SETTINGS["own_folders"], temporary, os.devnull))
    channel.prepare()
    sys.addaudithook(_hear)


def enter(test_id: str) -> None:
    """An empty id says that the test has ended."""
    global _test
    _test = test_id
    if _MODE and test_id:
        channel.send("watched", id=test_id)


class PytestPlugin:
    def pytest_runtest_logstart(self, nodeid: str) -> None:
        enter(channel.text(nodeid))

    def pytest_runtest_logfinish(self) -> None:
        enter("")


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _HEARD or is_paused:
        return
    is_lasting = _loads_compiled_code(event, arguments)
    if not (is_lasting or event in _REACHING_OUT or _writes_outside(event, arguments)):
        return
    is_the_projects = bool(_test) or _is_called_by_the_checkout()
    if is_the_projects or is_lasting:  # a plugin may load a driver before the project asks for it
        if (blamed := "" if is_lasting else _test) not in _told:
            _told.add(blamed)
            channel.send("effect", id=blamed)
        if _MODE == "refuse" and is_the_projects:
            raise PermissionError(1, f"truegreen refuses {event} in this run")


def _loads_compiled_code(event: str, arguments: tuple[Any, ...]) -> bool:
    if event == "import":
        name, file = arguments[:2]  # it has a file only if it is compiled
        is_foreign = file and "/lib-dynload/" not in file and name.partition(".")[0] not in _ONLY_COMPUTE
        return bool(is_foreign) or name in _UNHEARD
    return event == "ctypes.dlopen" and arguments[0] is not None


def _writes_outside(event: str, arguments: tuple[Any, ...]) -> bool:
    if event == "open" and not arguments[2] & _WRITING:
        return False
    for index, start in _ON_A_NAME.get(event) or _THROUGH_LINKS.get(event, ()):
        if isinstance(arguments[index], int):  # it was heard of when it was opened
            continue
        name = os.fsdecode(arguments[index])
        if event == "sqlite3.connect" and name.startswith("file:"):
            name = name[len("file:") :].partition("?")[0]
        path = os.path.join(_folder_of(arguments[start] if start else None), name)
        if event in _ON_A_NAME:
            folder, last = os.path.split(path.rstrip("/"))
            path = os.path.normpath(os.path.join(os.path.realpath(folder), last))
        else:
            path = os.path.realpath(path)
        if not (path + "/").startswith(tuple(_own)) and not (event == "os.mkdir" and os.path.isdir(path)):
            return True
    return False


def _folder_of(descriptor: int | None) -> str:
    if descriptor is None or descriptor < 0:
        return ""
    if os.path.isdir("/proc/self/fd"):
        return os.readlink(f"/proc/self/fd/{descriptor}")
    import fcntl

    return os.fsdecode(fcntl.fcntl(descriptor, _GET_PATH, bytes(1024)).partition(b"\0")[0])


def _is_called_by_the_checkout() -> bool:
    frame: Any = sys._getframe()
    while frame and not channel.in_checkout(frame.f_code.co_filename):
        frame = frame.f_back
    return bool(frame)
