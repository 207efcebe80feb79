"""Read a JavaScript error: what it says in one line, where it was raised, and which module it misses."""

import re
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from msgspec.structs import replace

from truegreen.records import paths
from truegreen.records.runs import TestResult
from truegreen.runners.node.packages import SOURCE_SUFFIXES, is_a_package_name

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_FRAME = re.compile(r"(?m)^[ \t]+at ")
_RUNNERS_FRAME = re.compile(r"\n[ \t]+at .*(\bnode:|/probe/\w+\.cjs|/node_modules/(@?jest|@?vitest|tinypool)).*")
_MISSING = re.compile(
    r"""(?:Cannot find (?:module|package)|Failed to (?:resolve import|load url)) ['"]?([^'"\s]+)['"]?"""
    r"""(?: from ['"]([^'"]+)['"])?"""
)
_UNEXPECTED_PASS = ("Expect test to fail", "Failing test passed even though", "test was expected to fail but passed")
_LINES_OF_A_MESSAGE = 8


def with_error(test: TestResult, error: str, checkout: Path, folder: str) -> TestResult:
    text = _COLOUR.sub("", error).replace(checkout.as_uri(), str(checkout))
    head, *frames = _FRAME.split(text)
    inside = (re.search(re.escape(f"{checkout}/") + r"(.{1,1000}?):\d+", frame) for frame in frames)
    raised_in = next((unquote(found[1]) for found in inside if found and "node_modules/" not in found[1]), "")
    prefix = f"{checkout / folder}/"
    test = replace(test, message=_one_line(head.replace(prefix, "")))
    if not test.red:
        return test
    test = replace(test, output=_RUNNERS_FRAME.sub("", text).replace(prefix, ""), raised_in=raised_in)
    test = replace(test, failed_by="assertion" if test.message.startswith("AssertionError") else _error_in(test))
    if any(words in test.message for words in _UNEXPECTED_PASS):
        return replace(test, cause="unexpected_pass")
    missing = _missing(test.message)
    return replace(test, cause="missing_module", missing=missing) if missing else test


def _error_in(test: TestResult) -> Literal["", "error"]:
    """Snapshots and some libraries assert with a plain `Error`, so that alone shows no crash."""
    return "error" if re.match(r"(Type|Reference|Range|Syntax)Error\b", test.message) else ""


def _one_line(text: str) -> str:
    """Jest puts the values on later lines, and does not call a failed `expect` an assertion."""
    lines = [line.strip() for line in text.splitlines() if line.strip()][:_LINES_OF_A_MESSAGE]
    return re.sub(r"^(Error: )?(?=expect\()", "AssertionError: ", " ".join(lines))


def _missing(message: str) -> str:
    """A package's name, or a file's path from the project's folder without its suffix."""
    if not (found := _MISSING.search(message)):
        return ""
    name, importer = found[1], found[2]
    if name.startswith("."):
        path = paths.join(paths.parent(importer), name) if importer else ""
        return path.rpartition(".")[0] if path.endswith(SOURCE_SUFFIXES) else path
    package = "/".join(name.split("/")[: 2 if name.startswith("@") else 1])
    return package if is_a_package_name(package) else ""
