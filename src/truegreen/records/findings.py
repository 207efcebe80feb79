"""Findings, their identity, and the verdict that follows from them."""

import re
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from truegreen.records.codec import digest
from truegreen.records.errors import CannotMeasure

Severity = Literal["blocking", "error", "review", "advisory"]
AcceptedBy = Literal["terminal", "forge", "signature"]  # how an acceptance was established, weakest first
Verdict = Literal["pass", "fail", "error", "review"]

EXIT_CODES: dict[Verdict, int] = {"pass": 0, "fail": 1, "error": 2, "review": 3}
SEVERITIES: tuple[Severity, ...] = ("blocking", "error", "review", "advisory")
GAP = "@@"  # starts a line of a diff that stands for lines which were left out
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


class ChangedTest(Struct, frozen=True, kw_only=True):
    """One test, or one thing that tests rest on, as the base and as head have it."""

    name: str  # the test's function, the name of a helper or a table, "imports", or else the file's path
    path: str  # the file that changed
    line: int = 0  # of its first changed line at head
    # Lines that start with "-" for the base's, "+" for head's and " " for context. An unchanged test has none.
    diff: tuple[str, ...] = ()
    digest: str = ""  # of all the changed lines, where `diff` had to be cut
    failure: str = ""  # what the base's version says on head's code
    accepted: bool = False


class Table(Struct, frozen=True):
    """A few rows of evidence, such as inputs with their answers."""

    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]


class Acceptance(Struct, frozen=True, kw_only=True):
    """A person said that they wanted what a finding shows."""

    finding: str  # its id at the time
    rule: str
    parts: tuple[str, ...]  # the content that it is bound to: see `rules/acceptance.py`
    by: AcceptedBy
    who: str = ""
    reason: str = ""
    created: str = ""  # UTC, ISO 8601
    source: str = ""  # the SHA-256 of the stored choice or approval, by which a withdrawal names it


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
    changed_tests: tuple[ChangedTest, ...] = ()  # if there are any, then one for everything that the finding is about
    table: Table | None = None
    content: str = ""  # where no changed test shows what it is about: a digest of that edit, or of those lines
    id: str = ""
    accepted: Acceptance | None = None
    lowered: bool = False  # it would ask for review, but the contract's `[rules]` make it an advisory

    @property
    def is_open(self) -> bool:
        """Whether it counts towards the verdict."""
        return self.severity != "advisory" and not self.accepted


def finding_id(finding: Finding) -> str:
    """A name for what the finding is about, which is the same on any machine and after a commit or a rebase.

    It covers the rule, the files, the tests, the changed test's text and `content`. One that names no test is told
    apart by its path and by what was expected and observed. Where tests are named, those texts are left out because a
    failure may hold an address or a temporary path, and `test_fine[3f2a]` counts as `test_fine` because a case's id
    may be random. Line numbers, the severity and the output never count.
    """
    if finding.changed_tests:
        return digest(sorted(change_id(finding.rule, test) for test in finding.changed_tests))[:32]
    tests = sorted(_CASE.sub(r"\1", test) for test in finding.tests)
    details = None if tests else (finding.location and finding.location.path, finding.expected, finding.observed)
    changed_test = finding.new_test and finding.new_test.text
    return digest(
        (finding.rule, sorted(finding.files), tests, changed_test, details, *filter(None, [finding.content]))
    )[:32]


def change_id(rule: str, test: ChangedTest) -> str:
    """Context lines do not count, since a rebase may change them."""
    changes = test.digest or [line for line in test.diff if line.startswith(("-", "+"))]
    return digest((rule, test.name, test.path, changes))[:32]


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    severities = {finding.severity for finding in findings if finding.is_open}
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
