"""Runs a Maven command with the canary in its build.

Maven is told to ignore test failures, so that later modules run and the canary does no harm. This gives the command
back the exit status that the suite's own failures deserve.
"""

import contextlib
import glob
from xml.parsers import expat

from .jvm import build
from .relay import Call

_CONTROLS = bytes(byte for byte in range(32) if byte not in b"\t\n\r")  # terminal colours, which XML forbids


def main() -> int:
    call = Call()
    name = call.settings["canary"].encode()
    status = build(call, "Maven", may_be_the_canarys_fault=lambda: True)
    return status or int(any(_has_failures(file, name) for file in _reports(call)))


def _reports(call: Call) -> list[str]:
    return [file for pattern in call.settings["reports"] for file in glob.glob(pattern, recursive=True)]


def _has_failures(report: str, canary: bytes) -> bool:
    """A report holds all that its tests printed, so it is not read whole. truegreen itself refuses a broken one."""
    is_the_suites, has_failed = False, False

    def enter(tag: str, attributes: dict[str, str]) -> None:
        nonlocal is_the_suites, has_failed
        if tag == "testcase":
            is_the_suites = not any(canary.decode() in value for value in attributes.values())
        has_failed |= is_the_suites and tag in ("failure", "error")

    parser = expat.ParserCreate()
    parser.StartElementHandler = enter
    with open(report, "rb") as file, contextlib.suppress(expat.ExpatError):
        while chunk := file.read(1 << 20):
            parser.Parse(chunk.translate(None, _CONTROLS))
    return has_failed
