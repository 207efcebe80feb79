"""Turn what `bun test` left behind into the events that the other JavaScript runners send.

Three sources are joined. Only Bun's JUnit report can say that a test passed. What Bun printed adds the errors, the
retries and the files that did not load, which older reports lack. The probe adds the tests that were declared, because
the report has no word for those that `.only` or a failing `beforeAll` left out, nor for `test.failing`.
"""

import contextlib
import os
import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from truegreen.runners import junit_xml
from truegreen.runners.compiled import read_record
from truegreen.runners.node.events import Declared, Events, Finish, Start, Support, Test
from truegreen.runners.node.source import SEPARATOR, declarations, pattern_for
from truegreen.runners.output import COLOUR, lines_in
from truegreen.runners.protocol import Job

_RESULT = re.compile(r"(\((?:pass|fail|skip|todo)\)|[✓✗»✎]) (.*)")
_TIME = re.compile(r" \[[\d.]{1,20}m?s\]$")
_ATTEMPT = re.compile(r" \(attempt (\d{1,6})\)$")
_SOURCE_LINE = re.compile(r" {0,9}(\d{1,9} \||\^$)")
_SUMMARY = re.compile(r"Ran \d+ tests? across|\d+ tests? (failed|skipped):$|No tests found|error: regex .* matched 0 ")
_UNHANDLED, _RULE = "# Unhandled error between tests", "-" * 31
_MOST_LINES = 200
_ENDINGS = ("", ".ts", ".tsx", ".js", ".mjs", ".cjs", "/index.ts", "/index.js")  # that a preload may leave out
_OF_NO_TEST = ("(unnamed)", "(unhandled error)")
_ADDED_SUITE = re.compile(r"[0-9a-f]{16}")  # the probe's, around a file's tests in reverse
_SNAPSHOT = re.compile(r"(?m)^exports\[`(.{1,1000}) \d+`\] = ")
_EMPTY_SNAPSHOT = re.compile(r"InlineSnapshot\(\s*\)")


class _Call(Struct, frozen=True):
    folder: str
    support: tuple[str, ...]


class Printed:
    """What Bun printed about each file and test. Tests can print the same, so nothing here makes a pass."""

    def __init__(self, lines: Iterable[str], is_a_file: Callable[[str], bool]) -> None:
        self.errors: dict[tuple[str, str], deque[str]] = defaultdict(deque)  # by file and full title
        self.retries: dict[tuple[str, str], int] = {}
        self.unhandled: list[tuple[str, str]] = []
        self.reached_the_end = False
        self._file, self._rules_to_come = "", 0
        self._block: list[str] = []
        self._last: deque[str] = deque()
        for line in (COLOUR.sub("", line).rstrip() for line in lines):
            if line.endswith(":") and is_a_file(file := line[:-1].removeprefix("::group::")):
                self._file, self._block = file, []
            else:
                self._read(line)

    def _read(self, line: str) -> None:
        if line == _UNHANDLED:
            self._rules_to_come = 2
        elif line == _RULE and self._rules_to_come:
            self._rules_to_come -= 1
            error = self._take()
            self.unhandled += [] if self._rules_to_come else [(self._file, error)]
        elif result := _RESULT.fullmatch(line):
            self._settle(result[1], _TIME.sub("", result[2]))
        elif line.startswith("  ^ ") and self._last and not self._last[-1]:  # the reason follows, as for a time-out
            self._last[-1] = line.removeprefix("  ^ ")
        elif _SUMMARY.match(line):
            self.reached_the_end, self._file = True, ""
        elif _SOURCE_LINE.match(line) or line.strip() == "^":
            self._block = []  # the error comes after the lines that raised it
        elif len(self._block) < _MOST_LINES and not line.startswith("::"):
            self._block.append(line)

    def _settle(self, mark: str, title: str) -> None:
        error = self._take()
        if attempt := _ATTEMPT.search(title):
            title = title[: attempt.start()]
            self.retries[self._file, title] = int(attempt[1]) - 1
        if mark in ("(fail)", "✗"):
            self._last = self.errors[self._file, title]
            self._last.append(error)

    def _take(self) -> str:
        text, self._block = "\n".join(self._block).strip(), []
        return re.sub(r"^error: ", "Error: ", text)


def add_to(events: Events, calls: Iterable[Path], job: Job) -> None:
    tests: list[Test] = []
    are_whole = True
    for record in calls:
        events.add(Start())
        try:
            tests += _results(record, events, job)
            events.add(Finish())
        except (FileNotFoundError, msgspec.MsgspecError, junit_xml.UnreadableReport):
            are_whole = False
    declared = events.of(Declared)
    tests = _with_failing_marks(tests, declared)
    if job.selection and job.selection.order == "reversed":
        tests.reverse()  # so that namesakes keep their numbers
    if not (job.selection and job.selection.order == "twice"):
        tests = _with_first_snapshots(tests, job)
    for index, test in enumerate(_with_those_left_out(tests, declared) if are_whole else tests):
        events.add(replace(test, index=index))


def _results(record: Path, events: Events, job: Job) -> list[Test]:
    """Raises an error if Bun did not reach its end."""
    call = msgspec.json.decode(read_record(record.with_suffix(".json")), type=_Call)

    def placed(file: str) -> str:
        return os.path.normpath(os.path.join(call.folder, file))

    def is_a_file(file: str) -> bool:
        return os.path.isfile(job.checkout / os.path.relpath(placed(file), job.seen_at))

    events.add(Support(tuple(file + end for file in call.support for end in _ENDINGS if is_a_file(file + end))))
    status = msgspec.json.decode(read_record(record.with_suffix(".status")), type=int)
    text, report = record.with_suffix(".text"), record.with_suffix(".xml")
    printed = Printed(lines_in(text), is_a_file)
    # Bun writes no report if it has no test to tell of.
    has_nothing = not report.exists() and (printed.reached_the_end or not text.exists())
    tests = [Test(placed(file), (), "failed", error=error) for file, error in printed.unhandled if status]
    for case in () if has_nothing else junit_xml.read_cases(report):
        tests.append(replace(_result(case, printed), file=placed(case.file)))
    return tests


def _result(case: junit_xml.XmlTestCase, printed: Printed) -> Test:
    titles = tuple(title for title in (*case.suites[1:], case.name) if title)  # the outermost suite is the file
    key = (case.file, SEPARATOR.join(titles))
    error = printed.errors[key].popleft() if case.result.red and printed.errors[key] else ""
    error = error or (case.result.output or case.result.message if case.result.red else "")
    retries = printed.retries.get(key, 0) if case.result.green else 0
    own = titles[bool(titles and _ADDED_SUITE.fullmatch(titles[0])) :]
    return Test("", own, case.result.outcome, error=error, retries=retries)


def _is_of(test: Test, declared: Declared) -> bool:
    if test.file != declared.file or not declared.table:
        return (test.file, test.titles) == (declared.file, declared.titles)
    return bool(re.fullmatch(pattern_for(SEPARATOR.join(declared.titles)), SEPARATOR.join(test.titles), re.S))


def _with_failing_marks(tests: list[Test], declared: Sequence[Declared]) -> list[Test]:
    failing = [each for each in declared if each.failing]
    return [
        replace(test, outcome="xfailed") if test.outcome == "passed" and any(_is_of(test, d) for d in failing) else test
        for test in tests
    ]


def _with_those_left_out(tests: Sequence[Test], declared: Sequence[Declared]) -> Iterator[Test]:
    """Bun reports a hook's failure as a test without a name. The tests that it kept from running fail with it."""
    nameless = [test for test in tests if test.outcome == "failed" and test.titles[-1:] and _is_of_no_test(test)]
    unloaded = {test.file for test in tests if not test.titles}
    reported = Counter((test.file, test.titles) for test in tests)
    blamed = set()
    yield from (test for test in tests if not (test.outcome == "failed" and _is_of_no_test(test)) or not test.titles)
    for each in declared:
        reported[each.file, each.titles] -= 1
        if reported[each.file, each.titles] >= 0 or each.table or each.file in unloaded:
            continue
        around = (t for t in nameless if t.file == each.file and each.titles[: len(t.titles) - 1] == t.titles[:-1])
        hook = next(around, None)
        blamed.add(hook)
        yield Test(each.file, each.titles, "failed" if hook else "skipped", error=hook.error if hook else "")
    yield from (replace(test, titles=()) for test in nameless if test not in blamed)


def _is_of_no_test(test: Test) -> bool:
    return not test.titles or test.titles[-1] in _OF_NO_TEST


def _with_first_snapshots(tests: list[Test], job: Job) -> list[Test]:
    """Outside CI, Bun writes a snapshot that is missing, and lets the test pass."""
    checkout, tree = job.seen_at, job.project.tree
    written: Counter[tuple[str, str]] = Counter()
    for file in {Path(test.file) for test in tests if Path(test.file).is_relative_to(checkout)}:
        with contextlib.suppress(OSError):
            snapshots = file.parent.relative_to(checkout) / "__snapshots__" / f"{file.name}.snap"
            old, new = tree.text(str(snapshots)), read_record(job.checkout / snapshots)
            added = Counter(_SNAPSHOT.findall(new)) - Counter(_SNAPSHOT.findall(old))
            written.update({(str(file), title): count for title, count in added.items()})

    def counted(test: Test) -> Test:
        path = test.file.removeprefix(f"{checkout}/")
        source, count = tree.read(path) or b"", written[test.file, " ".join(test.titles)]
        if test.outcome != "passed" or not test.titles or not (count or b"InlineSnapshot(" in source):
            return test
        known = declarations(path, source)
        text = known.text(own) if (own := known.behind(test.titles)[-1]) else ""
        assertions = len(re.findall(r"\b(?:expect|assert(?:\.\w+)?)\(", text))
        return replace(test, written=count + len(_EMPTY_SNAPSHOT.findall(text)), assertions=assertions)

    return list(map(counted, tests))
