"""Tidy the results that any runner reports, and say where in a test each failure was."""

import re
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from truegreen.records import paths
from truegreen.records.errors import CannotMeasure
from truegreen.records.findings import Location
from truegreen.records.patterns import lazy_pattern
from truegreen.records.runs import Calls, Canary, Outcome, Selection, TestResult

# Where in a test it failed, for runners that only print it. `rules/suite.py` compares these places.


ELSEWHERE: Calls = (Location(""),)  # it comes neither before nor after any other place

_ANOTHER_ERROR = lazy_pattern(r"\n[ \t]*(Caused by: |Suppressed: |\[cause\]: |stack backtrace:)")
_GOES_ON = lazy_pattern(r"([(\[,=+*&|.?\\-]|[(\[,] ?\{)\s*$")
_CONTINUES = (".", ")", "]", "+", "&&", "||", "?", ":", "==", "!=", "and ", "or ")
_MOST_CALLS = 20


def in_the_stack_trace(test: TestResult) -> tuple[Calls, ...]:
    """The lines of the test's file that its output names. Only Python prints the outermost call first."""
    if not test.red or test.whole_file or not test.path:
        return ()
    name = re.escape(paths.name(test.path))
    trace = _ANOTHER_ERROR.split(test.output)[0]
    lines = re.findall(rf'(?<![\w.-]){name}(?::|", line | line |:line )(\d{{1,9}})\b', trace)
    ordered = dict.fromkeys(lines if test.path.endswith(".py") else reversed(lines))
    return (tuple(Location(test.path, int(line)) for line in ordered)[:_MOST_CALLS],) if lines else ()


def at_its_statements(test: TestResult, text_of: Callable[[str], str]) -> TestResult:
    """Move each place of a failure up to the line on which its statement begins.

    An assertion fails on its first line, and an error in its arguments on a later one, although that comes sooner.
    """

    def first_line(place: Location) -> Location:
        lines, line = text_of(place.path).split("\n") if place.line else [], place.line
        while 1 < line <= len(lines):
            above = lines[line - 2].strip()
            is_a_comment = "//" in above or "#" in above or above.startswith(("*", "/*"))
            if not (lines[line - 1].lstrip().startswith(_CONTINUES) or (_GOES_ON.search(above) and not is_a_comment)):
                break
            line -= 1
        return Location(place.path, line)

    places = tuple(tuple(map(first_line, calls)) for calls in test.failed_at)
    return replace(test, failed_at=places) if places else test


def lines_of_the_function(text: str, first: int) -> range:
    """In a language with braces, up to the one that closes it at its own indentation."""
    lines = text.split("\n")[first - 1 :] if first else []
    if not lines or lines[0].rstrip().endswith("}"):
        return range(first, first + bool(lines))
    closing = lines[0][: len(lines[0]) - len(lines[0].lstrip())] + "}"
    return range(first, first + next((n for n, line in enumerate(lines) if line.startswith(closing)), len(lines)) + 1)


# Tidy the results that any runner reports.


LONGEST_OUTPUT = 6000
LONGEST_MESSAGE = 400

_WORST_FIRST: tuple[Outcome, ...] = ("failed", "not_run", "passed", "xpassed", "xfailed", "skipped", "deselected")
_SERVICE_DOWN = lazy_pattern(
    r"Connection refused|ECONNREFUSED|ConnectionRefusedError|could not connect to server"
    r"|connection to server .{0,300} failed"
    r"|Can't connect to .{0,300}server|ServerSelectionTimeoutError|Cannot connect to the Docker daemon"
    r"|Temporary failure in name resolution|Name or service not known|nodename nor servname|Network is unreachable",
    re.I,
)


def says_a_service_is_down(text: str) -> bool:
    return bool(_SERVICE_DOWN.search(text))


def tidied(test: TestResult) -> TestResult:
    """Cut to size, mark a failure whose message says that a service is down, and find where it happened."""
    if not test.message and not test.output:
        return test
    down = test.red and not test.cause and says_a_service_is_down(test.message)
    message = next((line.strip() for line in test.message.splitlines() if line.strip()), "")
    return replace(
        test,
        message=_shortened(message, LONGEST_MESSAGE),
        output=_shortened(test.output, LONGEST_OUTPUT),
        cause="service" if down else test.cause,
        failed_at=test.failed_at or in_the_stack_trace(test),
    )


def worst_of_each(tests: Iterable[TestResult]) -> tuple[TestResult, ...]:
    """One result for each id. A test that failed once and passed once has failed."""
    worst: dict[str, TestResult] = {}
    for test in tests:
        known = worst.setdefault(test.id, test)
        if _WORST_FIRST.index(test.outcome) < _WORST_FIRST.index(known.outcome):
            worst[test.id] = test
    return tuple(worst.values())


def _shortened(text: str, longest: int) -> str:
    if len(text) <= longest:
        return text
    return f"{text[: longest // 3]} […] {text[-longest * 2 // 3 :]}"


# Turn what a build and its tests reported into the results that a job asked for.


_SYNTAX = re.compile(r"syntax error|expected '|expected one of|unclosed delimiter|' expected|illegal start of")
# No change to the product could make a file with one of these build.
_DECLARATION = re.compile(
    r"redeclared in this block|already declared at|found packages |imported and not used|declared and not used"
    r"|is defined multiple times|too many leading `super`|duplicate class|is already defined in|should be declared in a"
)


def whole(path: str, message: str, output: str = "", *, raised_in: str = "", outcome: Outcome = "failed") -> TestResult:
    """The result for a file or folder whose tests have none of their own."""
    name = path or raised_in or "."
    message = f"Syntax: {message}" if _SYNTAX.search(message) else message
    if outcome == "failed" and not _SYNTAX.search(message) and _DECLARATION.search(f"{message}\n{output}"):
        message = f"Declaration: {message}"
    return TestResult(name, outcome, name, path, message=message, output=output, raised_in=raised_in, whole_file=True)


def selected(tests: Iterable[TestResult], selection: Selection | None) -> tuple[TestResult, ...]:
    """These tools cannot always be told to run no more than was asked for, so the rest is left out here."""
    results = worst_of_each(map(tidied, tests))
    if selection is None or not (selection.tests or selection.files):
        return results
    functions = {test.function for test in selection.tests}
    files = {*selection.files, *(test.path for test in selection.tests)}

    def is_wanted(test: TestResult) -> bool:
        if test.whole_file:
            return any(paths.within(file, test.path) for file in files)
        return test.function in functions or test.path in selection.files

    return tuple(filter(is_wanted, results))


def worst_canary(outcomes: Iterable[Canary]) -> Canary:
    seen = set(outcomes)
    return "passed" if "passed" in seen else "failed" if "failed" in seen else "not_established"


def cannot_fetch(tool: str, told: str) -> CannotMeasure:
    problem = f"{tool} could not fetch the project's dependencies: {told.strip()[:400]}"
    return CannotMeasure("environment.incomplete", problem, "Build the project once with the network on.")
