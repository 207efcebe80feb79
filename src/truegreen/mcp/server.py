"""The MCP tools, on the official SDK, and their answers, which are cut to a size that fits an agent's context."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from truegreen.hooks import messages
from truegreen.hooks.checks import not_measured
from truegreen.hooks.records import CheckOutcome
from truegreen.masking.masker import masked_error
from truegreen.mcp.checks import AgentChecks, seconds_left
from truegreen.mcp.steps import StepsAnswer, advanced_standing, current_standing
from truegreen.records.errors import CannotMeasure
from truegreen.records.runs import TestResult, count
from truegreen.records.version import VERSION
from truegreen.render.text import printable
from truegreen.rules.matching import is_named
from truegreen.rules.wording import lowered_in_words, some

_INSTRUCTIONS = (
    "Use `verify` as your test command. It runs the project's tests on the working tree and checks that they "
    "were not weakened. A tree that it has verified is not run again when you stop."
)
_MOST_TESTS = 50
_STILL_RUNNING = "Not verified yet: the tests are still running. Call `result` to wait for them."
_STALE = "Not verified: the working tree or its base has changed since the last run. Call `verify`."


@dataclass(frozen=True, kw_only=True)
class VerifyAnswer:
    verdict: Literal["pass", "fail", "error", "review", "pending", "stale"]
    details: str
    commit: str | None = None
    base: str | None = None
    counts: dict[str, int] = field(default_factory=dict)
    rules: list[str] = field(default_factory=list)
    failing: list[str] = field(default_factory=list)
    held_out: dict[str, int] | None = None  # counts only


def _answer_to(outcome: CheckOutcome | None, test: str = "") -> VerifyAnswer:
    if outcome is None:
        return VerifyAnswer(verdict="pending", details=_STILL_RUNNING)
    report = outcome.report
    tests = [each for suite in report.suites if (run := report.run(suite.name, "claim")) for each in run.tests]
    counts = count(tests)
    held = [suite.held_out for suite in report.suites if suite.held_out]
    hidden = {
        "passed": sum(each.targets_passed + each.guards_passed for each in held),
        "total": sum(each.targets + each.guards for each in held),
    }
    return VerifyAnswer(
        verdict=outcome.verdict,
        details=printable(
            _about(test, tests) if test else messages.in_detail(outcome.findings) or _nothing_open(outcome)
        ),
        commit=report.subject.commit if report.subject else None,
        base=report.base.commit if report.base else None,
        counts={name: getattr(counts, name) for name in ("passed", "failed", "skipped", "xfailed")},
        rules=list(dict.fromkeys(finding.rule for finding in outcome.findings)),
        failing=[printable(messages.shortened(each.id, 200)) for each in tests if each.red][:_MOST_TESTS],
        held_out=hidden if held else None,
    )


def _nothing_open(outcome: CheckOutcome) -> str:
    accepted = some(finding.rule for finding in outcome.accepted)
    lowered = lowered_in_words(outcome.report.findings)
    opening = f"No open findings, since {lowered}." if lowered else "No open findings." if accepted else "No findings."
    return f"{opening} A person has accepted: {accepted}." if accepted else opening


def _stale(earlier: VerifyAnswer) -> VerifyAnswer:
    """Failures are still worth reading while they are being fixed. Nothing else is carried over."""
    details = f"{_STALE}\n\nBefore that change:\n{earlier.details}" if earlier.failing else _STALE
    return VerifyAnswer(verdict="stale", details=details)


def _about(name: str, tests: list[TestResult]) -> str:
    named = sorted((test for test in tests if is_named(name, test)), key=lambda test: not test.red)
    told = (f"{test.id}: {test.outcome}\n{test.output or test.message}".strip() for test in named[:_MOST_TESTS])
    return messages.shortened("\n\n".join(told) or "The run has no test of that name.", messages.MOST_CHARACTERS)


def build_server(folder: Path) -> MCPServer:
    server = MCPServer("truegreen", instructions=_INSTRUCTIONS, version=VERSION, log_level="WARNING")
    checks = AgentChecks(folder)

    @server.tool()
    def verify() -> VerifyAnswer:
        """Run the project's tests on the working tree, and check them by the standard that the session began with.

        The verdict is pass, fail, review (a person must decide), error (could not measure) or pending.
        """
        try:
            return _answer_to(checks.verify())
        except CannotMeasure as error:
            return _answer_to(not_measured(error))
        except OSError as error:
            return _answer_to(not_measured(CannotMeasure.from_system(error)))

    @server.tool()
    def result(test: str = "") -> VerifyAnswer:
        """Read the newest result, waiting a while if it is pending. It starts no run: after an edit it is stale.

        Give `test`, a test's id or file, for that test's outcome and output.
        """
        started = time.monotonic()
        with explained():
            if (check := checks.latest()) is None:
                raise ToolError("Nothing has been verified in this session. Call `verify`.")
            answer = _answer_to(check.wait(seconds_left(checks.session().terms.wait_seconds, started)), test)
            return answer if checks.is_current(check) else _stale(answer)

    @server.tool()
    def status() -> StepsAnswer:
        """Show where HEAD stands in its steps: what is done, what is blocked and why, and the legal moves."""
        with explained():
            return current_standing(checks)

    @server.tool()
    def advance() -> StepsAnswer:
        """Run HEAD's checks and reviews that are ready. Commit first. It neither approves nor deploys.

        The verdict is pending while steps still run or are left to run: call `status` later.
        """
        with explained():
            return advanced_standing(checks)

    return server


@contextmanager
def explained() -> Iterator[None]:
    """The SDK hides the message of every other exception from the client."""
    try:
        yield
    except (CannotMeasure, OSError) as error:
        raise ToolError(printable(str(masked_error(error)))) from error
