"""Where in a test it failed, for runners that only print it. `rules/worsening.py` compares these places."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from truegreen.records import paths
from truegreen.records.findings import Location
from truegreen.records.patterns import lazy_pattern
from truegreen.records.runs import Calls, TestResult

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
