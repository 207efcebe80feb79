"""Runs a Gradle command in a Gradle home of its own, with the canary in its build.

Gradle is told to ignore test failures, so that later tasks run and the canary does no harm. This gives the command
back the exit status that the suite's own failures deserve.
"""

import contextlib
import glob
import json
import os
import re
from collections.abc import Iterator

from .jvm import build
from .relay import Call

# Locks and logs are left out, since Gradle must be able to write its own.
_BORROWED = ("gradle.properties", "init.gradle*", "init.d/*", "wrapper/dists/*/*/*", "jdks/*/")


def main() -> int:
    call = Call()
    # Where the sandbox has closed a file of the user's, the throw-away home has it without its secrets.
    users = [call.settings["users_home"], os.path.expanduser("~/.gradle")] if call.settings["users_home"] else []
    os.environ["GRADLE_USER_HOME"] = home = call.settings["home"]
    with _borrowing(users, home):
        status = build(call, "Gradle", may_be_the_canarys_fault=lambda: _may_be_the_canarys_fault(call))
    return status or int(_has_failures(call))


@contextlib.contextmanager
def _borrowing(homes: list[str], own: str) -> Iterator[None]:
    links = []
    for home in homes:
        for name in (name.rstrip("/") for pattern in _BORROWED for name in glob.glob(pattern, root_dir=home)):
            with contextlib.suppress(OSError):
                if not name.endswith((".lck", ".part")):
                    os.close(os.open(f"{home}/{name}", os.O_RDONLY))
                    os.makedirs(os.path.dirname(f"{own}/{name}"), exist_ok=True)
                    os.symlink(f"{home}/{name}", f"{own}/{name}")
                    links.append(f"{own}/{name}")
    yield
    for link in filter(os.path.islink, links):
        os.unlink(link)


def _lines(file: str) -> Iterator[str]:
    with contextlib.suppress(FileNotFoundError), open(file, encoding="utf-8", errors="replace") as text:
        yield from iter(lambda: text.readline(1 << 20), "")


def _may_be_the_canarys_fault(call: Call) -> bool:
    """Not if the build never got to its tasks, or if the compiler complains of other files only."""
    errors = [line for line in _lines(f"{call.record}.text") if re.match(r"/.*\.java:\d+: error: |e: (file:)?/", line)]
    has_begun = os.path.exists(call.settings["events"])
    return has_begun and (not errors or any(call.settings["canary"] in line for line in errors))


def _has_failures(call: Call) -> bool:
    """A test that passed on a later attempt does not count."""
    failed: dict[tuple[str, ...], bool] = {}
    for line in _lines(call.settings["events"]):
        with contextlib.suppress(ValueError, KeyError, TypeError):
            event = json.loads(line)
            if event["kind"] == "test" and call.settings["canary"] not in event["className"]:
                failed[event["task"], event["className"], event["name"]] = event["outcome"] == "FAILURE"
    return any(failed.values())
