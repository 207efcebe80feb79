"""Which failure among a few chosen tests may be told before the whole run has ended. See `verifier/bad_news.py`."""

from collections.abc import Sequence

from msgspec import Struct

from truegreen.records.findings import Finding
from truegreen.records.runs import Run, TestResult
from truegreen.rules.matching import Results
from truegreen.rules.wording import files, ids, location


class BadNews(Struct, frozen=True):
    failure: TestResult
    in_a_changed_file: bool = False


class Suspect(Struct, frozen=True):
    test: TestResult  # where a file does not load, one of its chosen tests stands for it
    failure: TestResult


def first_suspect(run: Run, chosen: Sequence[TestResult]) -> Suspect | None:
    for failure in _own_failures(run):
        inside = filter(Results([failure]).fails, chosen) if failure.whole_file else iter([failure])
        if test := next(inside, None):
            return Suspect(test, failure)
    return None


def repeats(failure: TestResult, again: Run) -> TestResult | None:
    """The same failure in another run. Its message may differ, since it may hold an address or the checkout's path."""
    place = (failure.id, failure.failed_at, failure.failed_by)
    return next((new for new in _own_failures(again) if (new.id, new.failed_at, new.failed_by) == place), None)


def _own_failures(run: Run) -> list[TestResult]:
    """Without those that may be the machine's or the sandbox's, which only the whole verification can tell."""
    if run.foreign or run.altered:
        return []
    return [test for test in run.failures if not test.cause and not test.names_unavailable]


def finding_about(failure: TestResult) -> Finding:
    what = "file failed outside any test, and its tests" if failure.whole_file else "test failed that"
    return Finding(
        rule="tests.failed",
        severity="blocking",
        summary=f"1 {what} passed at the base",
        expected=f"{failure.id} {'loads and runs' if failure.whole_file else 'passes'}",
        observed=failure.message or "it failed",
        location=location(failure),
        next_step="Fix the code until it passes.",
        tests=ids([failure]),
        files=files([failure]),
        output=failure.output,
    )
