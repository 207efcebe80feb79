"""Findings, their identity, and the verdict that follows from them."""

import re
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from truegreen.records.codec import digest
from truegreen.records.errors import CannotMeasure

Severity = Literal["blocking", "error", "review", "advisory"]
Verdict = Literal["pass", "fail", "error", "review"]

EXIT_CODES: dict[Verdict, int] = {"pass": 0, "fail": 1, "error": 2, "review": 3}
SEVERITIES: tuple[Severity, ...] = ("blocking", "error", "review", "advisory")
_CASE = re.compile(r"\A([^\[]*)\[.*\]$", re.DOTALL)


class Location(Struct, frozen=True):
    """A place in the repository. Line 0 means the file as a whole."""

    path: str
    line: int = 0


class Excerpt(Struct, frozen=True):
    """Source text, and the line of `path` at which it starts."""

    path: str
    line: int
    text: str


class Finding(Struct, frozen=True, kw_only=True):
    """One cause, however many tests it touches. Every layer reports in this shape."""

    rule: str
    severity: Severity
    summary: str
    expected: str
    observed: str
    location: Location | None = None
    next_step: str = ""
    tests: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    old_test: Excerpt | None = None
    new_test: Excerpt | None = None
    output: str = ""


def finding_id(finding: Finding) -> str:
    """A name for what the finding is about, which is the same on any machine and after a commit or a rebase.

    It covers the rule, the files, the tests and the text of the changed test. A finding that names no test is told
    apart by its path and by what was expected and observed. Where tests are named, those texts are left out because a
    failure may hold an address or a temporary path, and `test_fine[3f2a]` counts as `test_fine` because a case's id
    may be random. Line numbers, the severity and the output never count.
    """
    tests = sorted(_CASE.sub(r"\1", test) for test in finding.tests)
    details = None if tests else (finding.location and finding.location.path, finding.expected, finding.observed)
    changed_test = finding.new_test and finding.new_test.text
    return digest((finding.rule, sorted(finding.files), tests, changed_test, details))[:32]


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    severities = {finding.severity for finding in findings}
    if "blocking" in severities:
        return "fail"
    if "error" in severities:
        return "error"
    return "review" if "review" in severities else "pass"


def gravest_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity)))


def unmeasured(error: CannotMeasure) -> Finding:
    return Finding(
        rule=error.rule,
        severity="error",
        summary="Could not measure",
        expected="a call, an environment and a contract that can be measured",
        observed=error.problem,
        location=Location(error.path, error.line) if error.path else None,
        next_step=error.next_step,
    )
