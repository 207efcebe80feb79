"""Runs the command of a Maven or Gradle project, with the canary among its sources."""

import contextlib
import glob
import os
import shutil
import sys
from collections.abc import Callable

from .relay import Call


def build(call: Call, tool: str, *, may_be_the_canarys_fault: Callable[[], bool]) -> int:
    """Returns the exit status, in which failed tests have no part."""
    if not shutil.which(call.arguments[0]):
        print(f"{call.arguments[0]} is not an executable file", file=sys.stderr)
        return 127
    canaries = call.settings["canaries"]
    status = _run(call, canaries)
    # A style check may have refused the canary, or the project insists on its failures.
    if status and canaries and may_be_the_canarys_fault():
        print("Running the command again, without truegreen's canary.", flush=True)
        status = _run(call, {})
    elif canaries:
        print(f"{tool}'s totals include truegreen's canary, which must fail, in {len(canaries)} module(s).", flush=True)
    call.note("status", status)
    return status


def _run(call: Call, canaries: dict[str, str]) -> int:
    name = call.settings["canary"].encode()
    for stale in (path for pattern in call.settings["outputs"] for path in glob.glob(pattern)):
        os.unlink(stale) if os.path.islink(stale) or os.path.isfile(stale) else shutil.rmtree(stale)
    for path, text in canaries.items():
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "w", encoding="utf-8") as file:
            file.write(text)
    try:
        return call.relay(call.arguments, "text", lambda line: b"" if name in line else line)
    finally:
        for path in canaries:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(path)
