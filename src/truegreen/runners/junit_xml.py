"""Read JUnit XML, whoever wrote it. Test cases are counted one by one; no total in a header makes a pass.

Whether a file was written by the run in question is for the caller to establish.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from xml.etree.ElementTree import Element, ParseError, TreeBuilder

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser
from msgspec.structs import replace

from truegreen.files import bounded
from truegreen.records import limits
from truegreen.records.runs import Outcome, TestResult
from truegreen.runners.output import Ends
from truegreen.runners.results import tidied, worst_of_each

_CONTROL_BYTES = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_ESCAPE = re.compile(rb"&#(x0*1[bB]|0*27);")
_PRINTED = ("system-out", "system-err")
_CHUNK_BYTES = 1 << 20
_KEPT_OF_AN_END = 20_000
_DEEPEST_ELEMENT = 200

_DEEPEST_NESTING = 100
_FAILURES = ("failure", "error")
_FAILED_BY: dict[str, Literal["assertion", "error"]] = {"failure": "assertion", "error": "error"}
_RETRIED = ("flakyFailure", "flakyError", "rerunFailure", "rerunError")
_IDLE_STATUS = ("notrun", "disabled", "skipped", "suppressed", "ignored")
_SCRIPT = re.compile(r"\S+\.[cm]?[jt]sx?")


def parse(file: Path) -> Element:
    """Parse a report's XML piece by piece, leaving out what the tests printed.

    Tags lose their namespaces. Raises what the XML parser raises, and ValueError.
    """
    builder = _Builder(file.name)
    parser = DefusedXMLParser(target=builder)
    for chunk in _without_colours(file):
        builder.unparsed_bytes += len(chunk)
        parser.feed(chunk)
        limits.TAG.check(builder.unparsed_bytes, f"A tag in {file.name}", growing=True)
    root: Element = parser.close()
    return root


def _without_colours(file: Path) -> Iterator[bytes]:
    """Several writers let terminal colours through, which XML forbids."""
    with bounded.opened(file, limits.REPORT, file.name) as stream:
        is_wide, has_begun = stream.peek(2).startswith((b"\xff\xfe", b"\xfe\xff")), False
        while chunk := stream.read(_CHUNK_BYTES):
            if not is_wide:
                chunk += stream.read(_rest_of_a_reference(chunk, stream.peek(1)))
                chunk = _ESCAPE.sub(b"", _CONTROL_BYTES.sub(b"", chunk))
                chunk = chunk if has_begun else chunk.lstrip()
            has_begun = has_begun or bool(chunk)
            yield chunk


def _rest_of_a_reference(chunk: bytes, following: bytes) -> int:
    return following.find(b";", 0, 32) + 1 if b"&" in chunk[-32:] else 0


class _Builder:
    def __init__(self, name: str) -> None:
        self.unparsed_bytes = 0
        self._name, self._tree, self._elements = name, TreeBuilder(), 0
        self._open: list[str] = []
        self._text = Ends(_KEPT_OF_AN_END)

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._flush()
        self._open.append(tag := tag.rpartition("}")[2])
        if len(self._open) > _DEEPEST_ELEMENT:
            raise ValueError(f"it nests elements more than {_DEEPEST_ELEMENT} deep")
        self._elements += 1
        limits.RESULTS.check(self._elements, self._name, growing=True)
        self._tree.start(tag, attributes)

    def data(self, text: str) -> None:
        self.unparsed_bytes = 0
        if self._open and self._open[-1] not in _PRINTED:
            self._text.add(text)

    def end(self, tag: str) -> None:
        self._flush()
        self._tree.end(self._open.pop())

    def close(self) -> Element:
        return self._tree.close()

    def _flush(self) -> None:
        self.unparsed_bytes = 0
        if text := str(self._text):
            self._tree.data(text)
            self._text = Ends(_KEPT_OF_AN_END)


class UnreadableReport(ValueError):
    """A report that is cut short, or something else."""


@dataclass(frozen=True)
class XmlTestCase:
    """One `<testcase>`. Its `result` has the outcome, and an id made of the names here."""

    suites: tuple[str, ...]  # outermost first
    classname: str
    name: str
    file: str  # as the report spells it, or ""
    for_a_file: bool  # it stands for a file or class that was skipped or did not load
    result: TestResult


def read_results(
    files: Iterable[Path], identify: Callable[[XmlTestCase], TestResult] | None = None
) -> tuple[TestResult, ...]:
    """One result for each test. `identify` returns a case's result with the runner's own id, function and path.

    Of several cases with one id, the worst stands: pytest writes a retried failure as one more pass.
    """
    cases = [case for file in files for case in read_cases(file)]
    results = [identify(case) if identify else case.result for case in cases]
    skips = Counter(test.id for test in results if test.outcome == "skipped")
    merged = worst_of_each(results)
    return tuple(tidied(replace(test, skipped_parts=skips[test.id]) if test.green else test) for test in merged)


def read_cases(file: Path) -> list[XmlTestCase]:
    root = _parse(file)
    if root.tag not in ("testsuites", "testsuite"):
        raise UnreadableReport(f"{file.name} is not JUnit XML: its root is <{root.tag}>")
    cases = list(_cases(root, ()))
    return _with_pytests_retries(cases) if any(s.get("name") == "pytest" for s in root.iter("testsuite")) else cases


def _parse(file: Path) -> Element:
    try:
        return parse(file)
    except (ParseError, DefusedXmlException, LookupError, ValueError) as error:
        raise UnreadableReport(f"{file.name} is not whole, plain XML: {error}") from error


def _cases(parent: Element, suites: tuple[str, ...], file: str = "", depth: int = 0) -> Iterator[XmlTestCase]:
    if depth > _DEEPEST_NESTING:
        raise UnreadableReport(f"the report nests suites more than {_DEEPEST_NESTING} deep")
    if parent.tag == "testsuite":
        suites, file = (*suites, parent.get("name", "")), parent.get("file") or parent.get("filepath") or file
    todos = _jests_todos(parent)
    for child in parent:
        if child.tag == "testcase":
            case = _case(child, suites, file, todo=child in todos)
            if not (case.for_a_file and case.result.green):  # node counts an empty file as a pass
                yield case
        elif child.tag in ("testsuite", "testsuites"):
            yield from _cases(child, suites, file, depth + 1)
    if failures := [child for child in parent if child.tag in _FAILURES]:  # the suite's own set-up
        whole = Element("testcase")
        whole.extend(failures)
        yield _case(whole, suites, file, todo=False)


def _jests_todos(suite: Element) -> set[Element]:
    """jest-junit writes a todo like a pass that took no time, but leaves it out of the suite's total."""
    cases, total = suite.findall("testcase"), suite.get("tests", "")
    instant = {case for case in cases if case.get("time") == "0" and not len(case)}
    is_jests = all(case.get("classname") == case.get("name") for case in cases)
    return instant if is_jests and total == str(len(cases) - len(instant)) else set()


def _case(element: Element, suites: tuple[str, ...], file: str, *, todo: bool) -> XmlTestCase:
    classname, name, line = element.get("classname", ""), element.get("name", ""), element.get("line", "")
    outcome, evidence = ("skipped", []) if todo else _outcome(element)
    named_after_a_file = bool(_SCRIPT.fullmatch(name)) and (classname == name or (classname == "test" and not suites))
    not_collected = any(e.get("message") in ("collection failure", "collection skipped") for e in evidence)
    names = [part for part in dict.fromkeys((*suites, classname, name)) if part]
    test_id = "::".join(names) or "(unnamed)"
    result = TestResult(
        id=test_id,
        outcome=outcome,
        function=test_id.partition("[")[0] if "[" in name and name.endswith("]") else test_id,
        line=int(line) if line.isdecimal() and len(line) < 9 else 0,
        message=next((e.get("message") or e.text or "" for e in evidence), ""),
        output="\n".join((e.text or "").strip("\n") for e in evidence) if outcome == "failed" else "",
        retries=sum(child.tag in _RETRIED for child in element),
        failed_by=_FAILED_BY.get(evidence[0].tag, "") if evidence and outcome == "failed" else "",
    )
    file = element.get("file") or (name if named_after_a_file else file)
    return XmlTestCase(suites, classname, name, file, named_after_a_file or not_collected or not name, result)


def _outcome(case: Element) -> tuple[Outcome, list[Element]]:
    failures = [child for child in case if child.tag in _FAILURES]
    skips = case.findall("skipped")
    kinds = {skip.get("type") for skip in skips}
    marks = {case.get("status", "").lower(), case.get("result", "").lower()}
    if "pytest.xfail" in kinds and not failures:
        return "xfailed", skips
    if "todo" in kinds and failures:
        return "xfailed", failures
    if failures or marks & {"fail", "failed", "error"}:
        return "failed", failures
    if never_passed := [child for child in case if child.tag.startswith("rerun")]:
        return "failed", never_passed
    return ("skipped", skips) if skips or marks.intersection(_IDLE_STATUS) else ("passed", [])


def _with_pytests_retries(cases: list[XmlTestCase]) -> list[XmlTestCase]:
    """Under pytest no two tests share a name, so each pass before a test's last entry was a failed attempt."""
    last = {case.result.id: case for case in cases}
    attempts = Counter(case.result.id for case in cases if case.result.green and last[case.result.id] is not case)
    kept = [case for case in cases if not case.result.green or last[case.result.id] is case]
    return [
        XmlTestCase(
            c.suites, c.classname, c.name, c.file, c.for_a_file, replace(c.result, retries=attempts[c.result.id])
        )
        for c in kept
    ]
