"""Read the events of `go test -json` into results."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import msgspec
from msgspec.structs import replace

from truegreen.records import limits, paths
from truegreen.records.findings import Location
from truegreen.records.runs import Outcome, TestResult
from truegreen.runners.go.modules import Package
from truegreen.runners.output import Ends
from truegreen.runners.results import ELSEWHERE, LONGEST_OUTPUT, lines_of_the_function, whole

_OUTCOMES: dict[str, Outcome] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_FRAMING = re.compile(r"\s*(=== [A-Z]+ |--- (PASS|FAIL|SKIP): )")
_SIGN = re.compile(r"(PASS|FAIL)\n\Z|panic: ")
_PLACE = re.compile(r"(?m)^[ \t]*(?:vet: )?(\S+\.go):\d+(?::\d+)?: *(.*)")
_MOST_PLACES = 100


class _Event(msgspec.Struct, rename="pascal"):
    action: str
    package: str = ""
    test: str = ""
    output: str = ""
    import_path: str = ""
    failed_build: str = ""


@dataclass(eq=False)
class Stream:
    """What one call of `go test` said about one package."""

    outcomes: dict[str, Outcome] = field(default_factory=dict)  # `not_run` from a test's start to its verdict
    printed: dict[str, Ends] = field(default_factory=lambda: defaultdict(_printed))  # by test; "" is the package
    signs: set[tuple[str, str]] = field(default_factory=set)  # each test's telling lines, wherever they stood
    verdict: str = ""
    build_errors: str = ""

    @property
    def said(self) -> str:
        return str(self.printed[""])

    @property
    def reached_its_end(self) -> bool:
        """A test binary signs off with one of these lines, unless it dies or exits first."""
        return bool(self.verdict) and not self.signs.isdisjoint([("", "PASS\n"), ("", "FAIL\n")])

    @property
    def was_cut_short(self) -> bool:
        return not self.verdict or (bool(self.outcomes) and not self.reached_its_end)

    @property
    def panicked(self) -> bool:
        """In a test that got its verdict for it. That ends the binary, and leaves the later tests unstarted."""
        failed = (name for name, outcome in self.outcomes.items() if outcome == "failed")
        panics = any((name, "panic: ") in self.signs for name in failed)
        return panics and self.verdict == "fail" and not self.reached_its_end

    @property
    def decided(self) -> set[str]:
        return {name for name, outcome in self.outcomes.items() if outcome != "not_run" and "/" not in name}


def _printed() -> Ends:
    return Ends(LONGEST_OUTPUT)


def read_streams(lines: Iterable[str]) -> dict[str, Stream]:
    """By import path."""
    streams: dict[str, Stream] = defaultdict(Stream)
    builds: dict[str, str] = defaultdict(str)
    decoder = msgspec.json.Decoder(_Event)
    for line in lines:
        try:
            event = decoder.decode(line)
        except (msgspec.DecodeError, RecursionError):
            if failed := re.fullmatch(r"FAIL\s+(\S+) \[(build|setup) failed\]\n?", line):  # before Go 1.24
                streams[failed[1]].verdict, streams[failed[1]].build_errors = "fail", failed[0].strip()
            continue
        if event.action == "build-output":
            builds[event.import_path] += event.output
        elif event.package:
            _take(streams[event.package], event, builds[event.failed_build] if event.failed_build else "")
    return streams


def _take(stream: Stream, event: _Event, build_errors: str) -> None:
    if event.action == "output":
        stream.printed[event.test].add(event.output)
        if "--- PASS: " in event.output:
            stream.signs.add((event.test, "--- PASS: "))
        if sign := _SIGN.match(event.output):
            stream.signs.add((event.test, sign[0]))
    elif not event.test:
        if event.action in _OUTCOMES:
            stream.verdict, stream.build_errors = event.action, build_errors
    elif event.action == "pass" and (event.test, "--- PASS: ") not in stream.signs:
        return  # after an early exit with status 0, Go gives the package's pass to the test that was running
    elif stream.outcomes.get(event.test) != "failed" and (event.action == "run" or event.action in _OUTCOMES):
        stream.outcomes[event.test] = _OUTCOMES.get(event.action, "not_run")
        limits.RESULTS.check(len(stream.outcomes), event.package, growing=True)
        if event.action == "pass":
            stream.printed.pop(event.test, None)


def results(stream: Stream, package: Package) -> Iterator[TestResult]:
    """A passing name that no test file declares is the canary, or was only printed."""
    children: dict[str, list[str]] = defaultdict(list)
    for name in stream.outcomes:
        children[name.partition("/")[0]] += [name] if "/" in name else []
    for name, outcome in stream.outcomes.items():
        if outcome == "failed" or name.partition("/")[0] in package.tests:
            yield _result(stream, package, name, children.get(name, []))
    if stream.verdict == "fail" and not {"failed", "not_run"} & set(stream.outcomes.values()):
        yield from _failure_outside_tests(stream, package)
    elif stream.verdict == "pass" and not stream.outcomes and not stream.reached_its_end:
        reason = "the test binary exited before it ran a test"
        yield from (whole(path, reason, outcome="skipped") for path in package.texts)


def left_out(package: Package, reported: set[str]) -> Iterator[TestResult]:
    """The tests that a build tag or a filter kept from running, of which Go says nothing."""
    for name, (path, line) in package.tests.items():
        test_id = f"{path}::{name}"
        if re.fullmatch(r"Test(?!Main$|[a-z]).*", name) and not {test_id, path} & reported:
            yield TestResult(test_id, "deselected", test_id, path, line, "left out by a build tag or a filter")


def _result(stream: Stream, package: Package, name: str, subtests: list[str]) -> TestResult:
    function, outcome = name.partition("/")[0], stream.outcomes[name]
    if outcome == "passed" and subtests and all(stream.outcomes[sub] == "skipped" for sub in subtests):
        outcome = "skipped"
    told = [name, *(sub for sub in subtests if stream.outcomes[sub] == outcome)] if outcome != "passed" else []
    output = "".join(line for each in told for line in stream.printed[each] if not _FRAMING.match(line))
    path, line = package.tests.get(function, (package.folder, 0))
    file, message = _cause(output)
    test = TestResult(
        id=f"{path}::{name}",
        outcome=outcome,
        function=f"{path}::{function}",
        path=path,
        line=line,
        message=message,
        output=output.rstrip() if outcome == "failed" else "",
        raised_in=_in_checkout(file, package),
    )
    if outcome != "failed":
        return test
    if (name, "panic: ") in stream.signs:
        return replace(test, failed_by="error")  # its place is in the stack trace
    # Go names one line for each failure. One in a helper does not say how far the test got.
    own = lines_of_the_function(package.texts.get(path, ""), line)
    lines = map(int, re.findall(rf"(?m)^ +{re.escape(paths.name(path))}:(\d{{1,9}}): ", output)[:_MOST_PLACES])
    places = tuple((Location(path, number),) if number in own else ELSEWHERE for number in lines)
    return replace(test, failed_by="assertion", failed_at=places)


def _cause(output: str) -> tuple[str, str]:
    """The file and the message. Logs look like errors, and mostly come before them."""
    if panic := re.search(r"(?m)^panic: .*?(?= \[recovered|$)", output):
        return "", panic[0]
    file, message = (_PLACE.findall(output) or [("", output)])[-1]
    if testify := re.search(r"\bError: +\t(.*(?:\n +\t +\t(?!Diff:).+){0,2})", output):
        message = " ".join(testify[1].split())
    return file, message


def _failure_outside_tests(stream: Stream, package: Package) -> Iterator[TestResult]:
    """One result for each test file: a folder's result would also speak for the packages below it."""
    output = stream.build_errors or stream.said
    lines = [line for line in output.splitlines() if line.strip() and not line.startswith(("#", "PASS", "FAIL"))]
    place = _PLACE.search(stream.build_errors)
    message = place[0].strip() if place else next(iter(lines), "the package failed outside its tests")
    raised_in = _in_checkout(place[1], package) if place else ""
    for path in package.texts or [raised_in or paths.join(package.folder, "*.go")]:
        yield whole(path, message, output, raised_in=raised_in)


def _in_checkout(file: str, package: Package) -> str:
    """Go spells a file from wherever it was started, or by its name alone."""
    candidates = (paths.join(folder, file) for folder in (package.folder, *paths.ancestors(package.folder)))
    inside = (path for path in candidates if file and len(path) < 255 and not path.startswith(("/", "..")))
    return next((path for path in inside if (package.checkout / path).is_file()), "")
