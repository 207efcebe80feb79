"""Tidy the results that any runner reports."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from truegreen.records.patterns import lazy_pattern
from truegreen.records.runs import Outcome, TestResult
from truegreen.runners.failure_places import in_the_stack_trace

LONGEST_OUTPUT = 6000
LONGEST_MESSAGE = 400

_WORST_FIRST: tuple[Outcome, ...] = ("failed", "not_run", "passed", "xpassed", "xfailed", "skipped", "deselected")
_SERVICE_DOWN = lazy_pattern(
    r"Connection refused|ECONNREFUSED|ConnectionRefusedError|could not connect to server"
    r"|connection to server .{0,300} failed"
    r"|Can't connect to .{0,300}server|ServerSelectionTimeoutError|Cannot connect to the Docker daemon"
    r"|Temporary failure in name resolution|Name or service not known|nodename nor servname|Network is unreachable",
    re.I,
)


def says_a_service_is_down(text: str) -> bool:
    return bool(_SERVICE_DOWN.search(text))


def tidied(test: TestResult) -> TestResult:
    """Cut to size, mark a failure whose message says that a service is down, and find where it happened."""
    if not test.message and not test.output:
        return test
    down = test.red and not test.cause and says_a_service_is_down(test.message)
    message = next((line.strip() for line in test.message.splitlines() if line.strip()), "")
    return replace(
        test,
        message=_shortened(message, LONGEST_MESSAGE),
        output=_shortened(test.output, LONGEST_OUTPUT),
        cause="service" if down else test.cause,
        failed_at=test.failed_at or in_the_stack_trace(test),
    )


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
