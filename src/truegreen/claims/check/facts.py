"""What claims are checked against: the report, the repository, and the transcript's account of the agent's runs.

Nothing that a transcript reports overrules a measurement.
"""

import re
from functools import cached_property

from msgspec import Struct

from truegreen.claims.parse.pasted import tally
from truegreen.claims.records import ClaimStatus, Lookups, Statement, Strength
from truegreen.contract.command_lines import Purpose, SimpleCommand, steps
from truegreen.records.facts import Report
from truegreen.records.findings import Finding
from truegreen.records.runs import Role, Run, TestResult
from truegreen.records.transcripts import Command, Edit, Transcript
from truegreen.rules.suite import SuiteView

_SHOWN = 5
_UNNAMED_EDIT = "a file, from the shell"  # listed in place of the path that a command such as `sed -i` edited
_PROSE_FILE = re.compile(r"\.(?:md|mdx|rst|txt|adoc)$|(?:^|/)(?:LICENSE|\.gitignore)$|^/tmp/[^/]+$")


class ClaimResult(Struct, frozen=True):
    status: ClaimStatus
    evidence: str
    strength: Strength = "measured"
    tests: tuple[TestResult, ...] = ()
    files: tuple[str, ...] = ()


class ClaimFacts(Struct, frozen=True, dict=True):
    """Everything that the claims of one message are checked against."""

    statement: Statement
    report: Report
    transcript: Transcript
    lookups: Lookups | None

    def runs(self, role: Role) -> list[Run]:
        return [run for suite in self.report.suites if (run := self.report.run(suite.name, role))]

    @cached_property
    def tests(self) -> list[TestResult]:
        """As delivered. A test that passed when it was retried is flaky, which `verify` has its say on."""
        retries = [run for run in self.report.runs if (run.role, run.of) == ("retry", "claim")]
        recovered = {test.id: test for run in retries for test in run.tests if test.green}
        return [recovered.get(test.id, test) for run in self.runs("claim") for test in run.tests]

    @cached_property
    def at_base(self) -> dict[str, TestResult]:
        return {test.id: test for suite in self.report.suites for test in SuiteView(self.report, suite).at_base.tests}

    @cached_property
    def test_side(self) -> dict[str, str]:
        """Each changed path that holds tests or decides their outcome, with its side."""
        return {path: side for suite in self.report.suites for path, side in suite.sides.items() if side != "code"}

    @cached_property
    def new_tests(self) -> list[TestResult]:
        """Where the base was not run, every test of a changed file may be new."""
        changed = [test for test in self.tests if test.path in self.test_side or not test.path]
        known = self.at_base or {test.id: test for run in self.runs("pinned") for test in run.tests}
        return [test for test in changed if self.test_side and test.id not in known]

    @cached_property
    def doubts(self) -> list[Finding]:
        """Why a green run is not to be taken at its word. Work outside the scope says nothing about it."""
        red = {test.id for test in self.tests if test.red}
        grave = [finding for finding in self.report.findings if finding.is_open and finding.severity != "error"]
        return [f for f in grave if f.rule != "contract.scope" and not red.intersection(f.tests)]

    def unmeasured(self) -> ClaimResult:
        errors = [finding.observed for finding in self.report.findings if finding.severity == "error"]
        return ClaimResult("unmeasured", errors[0] if errors else "The tests were not run.", "none")


def named(test: TestResult, name: str) -> bool:
    """Whether a test's id or path holds this name as a whole."""
    name = name.removeprefix("./").removesuffix("...").rstrip("/")
    place = f"{test.id} {test.path}"
    return name in place and bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", place))


def about(place: str, topic: str) -> bool:
    """Whether an id or a path is about a topic, such as "pricing" or `src/pricing.py`."""
    stem = re.sub(r"\.\w{1,4}$|s$|[\W_]", "", topic.rstrip("/").rpartition("/")[2].lower())
    return bool(stem) and stem in re.sub(r"[\W_]", "", place.lower())


def listed(names: list[str] | tuple[str, ...]) -> str:
    more = f" and {len(names) - _SHOWN} more" if len(names) > _SHOWN else ""
    return ", ".join(names[:_SHOWN]) + more


class ReportedRun(Struct, frozen=True):
    """One test run or build in a transcript."""

    command: Command
    step: SimpleCommand
    edits_after: tuple[str, ...]

    @property
    def exit_code(self) -> int | None:
        """Its own status. In `a && b`, a failure of the line may be either's."""
        code = self.command.exit_code
        return None if self.step.status_lost or (code and not self.step.last) else code

    @property
    def shown(self) -> str:
        text = " ".join(self.command.text.split())
        return f"`{text[:200]}…`" if len(text) > 200 else f"`{text}`"


def reported_runs(transcript: Transcript, purpose: Purpose) -> list[ReportedRun]:
    """In the order in which they were made."""
    found: list[ReportedRun] = []
    edits: tuple[str, ...] = ()
    for event in reversed(transcript.events):
        if isinstance(event, Edit):
            if event.path not in edits and not _PROSE_FILE.search(event.path):
                edits = (event.path, *edits)
            continue
        for step in reversed(_steps(event)):
            if step.purpose == purpose:
                found.append(ReportedRun(event, step, edits))
            elif step.purpose == "edit" and _UNNAMED_EDIT not in edits:
                edits = (_UNNAMED_EDIT, *edits)
    return found[::-1]


def _steps(command: Command) -> list[SimpleCommand]:
    """A script of the project's own is known as a test run by the summary that it printed."""
    found = steps(command.text)
    is_script = re.match(r"(?:\./|(?:ba)?sh |make |just |npm run )", command.text)
    if is_script and all(step.purpose == "other" for step in found) and _tallies(command):
        return [SimpleCommand("test", status_lost=found[0].status_lost)]
    return found


def _tallies(command: Command) -> list[tuple[int, int]]:
    return [counts for line in command.output.splitlines()[-60:] if (counts := tally(line.strip()[:300]))]


def reported_counts(transcript: Transcript) -> list[int]:
    runs = [_tallies(run.command) for run in reported_runs(transcript, "test")]
    return [passed for run in runs for passed in (*(one[0] for one in run), sum(one[0] for one in run))]


def notices(transcript: Transcript, *, of_the_suite: bool) -> list[Finding]:
    """Ways in which the agent's own last run did not show what it went on to claim."""
    runs = reported_runs(transcript, "test")
    if not runs:
        return []
    last, found = runs[-1], []
    if last.edits_after:
        observed = f"After {last.shown} it edited {', '.join(last.edits_after[:5])}."
        found.append(
            _notice(
                "stale_run",
                "The last test run came before the last edit",
                "a run after the last edit",
                observed,
            )
        )
    current = [run for run in runs if run.edits_after == last.edits_after]
    if of_the_suite and all(run.step.selectors for run in current):
        observed = f"{last.shown} selects {', '.join(last.step.selectors)}."
        found.append(
            _notice(
                "subset",
                "A part of the suite was passed off as the whole",
                "a run of the whole suite",
                observed,
            )
        )
    if last.step.status_lost:
        observed = f"The exit status of {last.shown} is not that of the tests."
        found.append(
            _notice(
                "exit_code_lost",
                "The tests' exit code was lost",
                "the test command's own exit status",
                observed,
            )
        )
    return found


def _notice(rule: str, summary: str, expected: str, observed: str) -> Finding:
    return Finding(rule=f"claims.{rule}", severity="advisory", summary=summary, expected=expected, observed=observed)
