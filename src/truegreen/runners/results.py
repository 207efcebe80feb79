"""Tidy the results that any runner reports, and turn the wording of their failures into typed facts.

The rules never read a message. Whatever they need from one is found here, or by the runner that knows its format.
"""

import re
from collections.abc import Callable, Collection, Iterable, Sequence

from msgspec.structs import replace

from truegreen.records import paths
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Facts, SuiteFacts
from truegreen.records.findings import Location
from truegreen.records.patterns import lazy_pattern
from truegreen.records.runs import Calls, Canary, MessageKind, Outcome, Run, Selection, TestResult
from truegreen.rules.rows import spells_one_of

LONGEST_OUTPUT = 6000
_LONGEST_MESSAGE = 400
ELSEWHERE: Calls = (Location(""),)  # a place of failure that comes neither before nor after any other

_ANOTHER_ERROR = lazy_pattern(r"\n[ \t]*(Caused by: |Suppressed: |\[cause\]: |stack backtrace:)")
_GOES_ON = lazy_pattern(r"([(\[,=+*&|.?\\-]|[(\[,] ?\{)\s*$")
_CONTINUES = (".", ")", "]", "+", "&&", "||", "?", ":", "==", "!=", "and ", "or ")
_MOST_CALLS = 20
_WORST_FIRST: tuple[Outcome, ...] = ("failed", "not_run", "passed", "xpassed", "xfailed", "skipped", "deselected")
_SERVICE_DOWN = lazy_pattern(
    r"Connection refused|ECONNREFUSED|ConnectionRefusedError|could not connect to server"
    r"|connection to server .{0,300} failed"
    r"|Can't connect to .{0,300}server|ServerSelectionTimeoutError|Cannot connect to the Docker daemon"
    r"|Temporary failure in name resolution|Name or service not known|nodename nor servname|Network is unreachable",
    re.I,
)
_SYNTAX = lazy_pattern(r"syntax error|expected '|expected one of|unclosed delimiter|' expected|illegal start of")
_MISSING_NAME = lazy_pattern(
    r"(ImportError|ModuleNotFoundError|NameError|ReferenceError|(java\.lang\.)?NoSuch(Method|Field)\w+)\b"
    r"|AttributeError: (?!'NoneType').*(has no attribute|does not have the attribute)"
    r"|AttributeError: \w+\Z"  # as an enum says it before Python 3.12
    r"|TypeError: .*(unexpected keyword argument|is not a (function|constructor))"
)
# No change to the product could make a file with one of these build.
_DECLARATION = lazy_pattern(
    r"redeclared in this block|already declared at|found packages |imported and not used|declared and not used"
    r"|is defined multiple times|too many leading `super`|duplicate class|is already defined in|should be declared in a"
)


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


def says_a_service_is_down(text: str) -> bool:
    return bool(_SERVICE_DOWN.search(text))


def tidied(test: TestResult) -> TestResult:
    """Cut to size, with what the message says of the failure, and with the place where it happened."""
    if not test.message and not test.output:
        return test
    down = test.red and not test.cause and says_a_service_is_down(test.message)
    message = next((line.strip() for line in test.message.splitlines() if line.strip()), "")
    return replace(
        test,
        message=_shortened(message, _LONGEST_MESSAGE),
        message_kind=_kind_of(message) if test.red else "",
        output=_shortened(test.output, LONGEST_OUTPUT),
        cause="service" if down else test.cause,
        failed_at=test.failed_at or in_the_stack_trace(test),
    )


def _kind_of(message: str) -> MessageKind:
    """`whole` begins a compiler's message with its kind, as interpreters do by themselves."""
    if message.startswith(("assert", "Assert", "Failed:")):
        return "assertion"
    if message.startswith(("Syntax", "Indent")):
        return "syntax_error"
    if _MISSING_NAME.match(message):
        return "missing_name"
    return "declaration_error" if message.startswith("Declaration: ") else ""


def naming_unavailable(test: TestResult, unavailable: Collection[str]) -> TestResult:
    """The result, with those of the clone's missing submodules and LFS files that its failure names."""
    named = tuple(path for path in unavailable if test.red and paths.name(path) in test.output + test.message)
    return replace(test, names_unavailable=named) if named else test


def left_behind_by_test(head_run: Run, left_behind: Collection[str]) -> dict[str, tuple[str, ...]]:
    """For each failure, the ignored files that its message names, as files or as modules."""
    stems = {path: paths.stem(path.removesuffix("/__init__.py")) for path in sorted(left_behind)}
    named = {test.id: tuple(p for p, stem in stems.items() if stem in test.message) for test in head_run.failures}
    return {name: files for name, files in named.items() if files}


def swapped_keys(message: str, removed: Sequence[str], added: Sequence[str]) -> list[str]:
    """Where a runner does not tell a row's values, its failure may name the key that the change replaced.

    If it also names what came instead, that was the expected value, and the change mended a table of answers.
    """
    old, new = ([key for key in keys if any(map(str.isalpha, key))] for keys in (removed, added))
    is_a_swap = new and not spells_one_of(message, new)
    return [key for key in old if is_a_swap and spells_one_of(message, [key])]


def rows_naming(keys: Sequence[str], rows: Iterable[TestResult]) -> dict[str, str]:
    """For each row whose message names one of the keys, the first that it names."""
    return {test.id: key for test in rows if (key := spells_one_of(test.message, keys))} if keys else {}


def with_messages_read(facts: Facts) -> Facts:
    """Add what the messages say to facts that were recorded before runners reported it, for today's rules."""

    def read_run(run: Run) -> Run:
        kinded = (replace(test, message_kind=_kind_of(test.message)) if test.red else test for test in run.tests)
        return replace(run, tests=tuple(naming_unavailable(test, run.unavailable) for test in kinded))

    def read_suite(suite: SuiteFacts) -> SuiteFacts:
        head_run = facts.run(suite.name, "claim")
        return replace(suite, left_behind_by_test=left_behind_by_test(head_run, suite.left_behind) if head_run else {})

    return replace(facts, runs=tuple(map(read_run, facts.runs)), suites=tuple(map(read_suite, facts.suites)))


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


def after_an_early_stop(tests: tuple[TestResult, ...], selection: Selection | None) -> tuple[TestResult, ...]:
    """A run that was asked to stop at its first failure, and did, is whole: it owes no outcome for the other tests."""
    if not (selection and selection.stop_at_first_failure and any(test.red for test in tests)):
        return tests
    return tuple(replace(test, outcome="deselected") if test.outcome == "not_run" else test for test in tests)


def worst_canary(outcomes: Iterable[Canary]) -> Canary:
    seen = set(outcomes)
    return "passed" if "passed" in seen else "failed" if "failed" in seen else "not_established"


def cannot_fetch(tool: str, told: str) -> CannotMeasure:
    problem = f"{tool} could not fetch the project's dependencies: {told.strip()[:400]}"
    return CannotMeasure("environment.incomplete", problem, "Build the project once with the network on.")
