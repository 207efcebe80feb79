"""What a project's other checks showed: its linters, formatters, type checkers and builds."""

from typing import Literal

from msgspec import Struct

from truegreen.records.findings import ChangedTest
from truegreen.records.runs import Containment, Ending

CheckKind = Literal["lint", "format", "types", "build"]
CheckOutcome = Literal["passed", "failed", "not_measured"]
# A step of the contract, a check that was found in the project, or a test command that starts a checking tool.
CheckSource = Literal["contract", "detected", "tests"]
# Why a problem that only the base's settings report does not show a lower standard. See `rules/checks.py`.
Excuse = Literal["", "generated", "stricter", "restyled", "upgraded"]


class Problem(Struct, frozen=True, omit_defaults=True):
    """One complaint of a tool about one of the repository's files."""

    path: str
    line: int
    message: str


class Suppression(Struct, frozen=True, omit_defaults=True):
    """A comment or an attribute that the change added, and that tells a tool to look away."""

    path: str
    line: int
    code: str
    whole_file: bool = False


class CheckRun(Struct, frozen=True, kw_only=True):
    tree: str
    ending: Ending
    unmeasured: str = ""  # why the ending is no answer, such as a tool that is not installed
    problems: int = 0  # how many could be read from its output
    seconds: float = 0.0
    containment: Containment = "not contained"
    log_sha256: str = ""
    log_tail: str = ""
    rewritten: tuple[str, ...] = ()  # committed files that it changed in its checkout

    @property
    def outcome(self) -> CheckOutcome:
        return "not_measured" if self.unmeasured else "failed" if getattr(self.ending, "code", 1) else "passed"


class CrossedCheck(Struct, frozen=True, kw_only=True):
    """Head's code under the base's settings."""

    run: CheckRun
    settings: tuple[ChangedTest, ...]  # the edits that were undone for it
    scripts: tuple[str, ...] = ()  # those of their files that say what the command runs
    hidden: tuple[Problem, ...] = ()  # the first of the problems that head's own settings do not report
    hidden_count: int = 0
    excuse: Excuse = ""  # one that holds for all of them


class CheckFacts(Struct, frozen=True, kw_only=True):
    name: str  # the contract's step, or the tool that was found
    command: tuple[str, ...]
    kinds: tuple[CheckKind, ...] = ()  # what it speaks for, as far as its command shows
    tools: tuple[str, ...] = ()  # the known tools that it starts, such as "ruff"
    outcome: CheckOutcome  # at head, under head's settings
    fails_at_base: bool = False  # the base fails too, and head has no problem that the base lacks
    source: CheckSource = "contract"
    folder: str = ""
    platform: str = ""
    run: CheckRun | None = None  # None where it waited for a step that did not pass, or was dropped
    dropped: bool = False  # the base has it and head does not, so it was only run as the base has it
    base_run: CheckRun | None = None  # made only to explain a failure
    new_problems: tuple[Problem, ...] = ()  # the first of those that the base does not have
    new_count: int = 0
    crossed: CrossedCheck | None = None
