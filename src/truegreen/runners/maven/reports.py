"""Read Surefire's reports, and what only Maven's log tells: a failed compilation, or a test JVM that died."""

import glob
import html
import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from truegreen.records.runs import TestResult
from truegreen.runners import junit_xml
from truegreen.runners.maven.modules import Module
from truegreen.runners.output import COLOUR
from truegreen.runners.results import whole

_COMPILE_ERROR = re.compile(r"(?m)^\[ERROR\] (/.+?\.(?:java|kt)): ?[\[(]\d+, ?\d+[\])] (.*(?:\n +\S.*){0,3})")
_DIED = re.compile(
    r"(?m)^\[(ERROR|WARNING)\].*(forked VM terminated without|error in the forked process"
    r"|timeout (or other error )?in the fork|Error occurred in starting fork|Crashed tests:)"
)
_TOTALS = re.compile(
    r"(?m)^\[ERROR\] Tests run: \d+, Failures: (\d{1,9}), Errors: (\d{1,9}), Skipped: \d+(?:, Flakes: \d+)?$"
)
# The lines of the log that anything is read from, which may be coloured.
MATTERS = re.compile(r"^\S{0,12}\[\S{0,12}(ERROR|WARNING)|SKIPPED|Tests run: |Tests are skipped|No tests to run")
_CLASS_PATH = re.compile(r'<property name="(?:surefire\.test|java)\.class\.path" value="([^"]*)"')
_REPORTS_HEAD_BYTES = 2 * 1024 * 1024


def _report_files(module: Module) -> list[Path]:
    """TestNG writes a second copy of each report under `junitreports`."""
    return [Path(file) for file in sorted(glob.glob(module.reports, recursive=True)) if "/junitreports/" not in file]


def results(module: Module) -> tuple[TestResult, ...]:
    """Raises UnreadableReport."""
    return junit_xml.read_results(_report_files(module), partial(_identify, module))


def _identify(module: Module, case: junit_xml.XmlTestCase) -> TestResult:
    """A display name may have taken the place of the class's name, which the suite then still has."""
    names = [case.classname, *reversed(case.suites)]
    class_name = next(filter(module.file_of, names), case.classname)
    is_the_classes = case.for_a_file or case.name in (class_name, "initializationError")
    return module.named(case.result, class_name, "" if is_the_classes else case.name)


def plain(log: str) -> str:
    return COLOUR.sub("", log).replace("\r\n", "\n")


def compile_failure(log: str, checkout: Path, folder: str) -> TestResult | None:
    """It stops the build, so it speaks for every test of the project that has no result of its own."""
    if "Failed to execute goal" not in log or not (errors := list(_COMPILE_ERROR.finditer(log))):
        return None
    output = "\n".join(dict.fromkeys(error[0] for error in errors)).replace(f"{checkout}/", "")
    raised_in = os.path.relpath(errors[0][1], checkout)
    return whole(folder, " ".join(errors[0][2].split()), output, raised_in=raised_in)


def was_cut_short(log: str) -> bool:
    """A module that was skipped, as after a failure of the build, has tests that nobody counted."""
    return bool(_DIED.search(log) or re.search(r"(?m)^\[INFO\] .* \.* ?SKIPPED$", log))


def crashed_class(log: str) -> str:
    found = re.search(r"Crashed tests:\n\[\w+\] (\S+)", log)
    return found[1] if found else ""


def failures_logged(log: str) -> int:
    return sum(int(failures) + int(errors) for failures, errors in _TOTALS.findall(log))


def class_path(module: Module) -> Iterator[Path]:
    """As the test JVM itself reported it."""
    for report in _report_files(module)[:1]:
        with report.open(encoding="utf-8", errors="replace") as file:
            found = _CLASS_PATH.findall(file.read(_REPORTS_HEAD_BYTES))
        yield from (Path(entry) for value in found for entry in html.unescape(value).split(os.pathsep) if entry)
