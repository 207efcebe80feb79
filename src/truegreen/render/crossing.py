"""The crossed runs as a square: base's and head's code, against base's and head's tests."""

from dataclasses import dataclass

from truegreen.records.facts import Report, SuiteFacts
from truegreen.records.runs import Role, Run, describe_ending
from truegreen.render.phrases import counts_in_words

_QUESTIONS: dict[Role, str] = {
    "baseline": "What was red before?",
    "control": "Can the new tests fail?",
    "pinned": "Do the old tests pass?",
    "claim": "Green as delivered?",
}
CROSSED = tuple(_QUESTIONS)


@dataclass(frozen=True)
class Square:
    role: Role
    question: str
    run: Run | None
    answer: str

    @property
    def shares(self) -> list[tuple[str, int]]:
        """How many tests passed, failed, or did neither."""
        tests = self.run.tests if self.run else ()
        green, red = sum(test.green for test in tests), sum(test.red for test in tests)
        shares = {"passed": green, "failed": red, "skipped": len(tests) - green - red}
        return [(outcome, number) for outcome, number in shares.items() if number]


def cells(report: Report, suite: SuiteFacts) -> list[Square]:
    """Row by row: the base's code first, and in each row the base's tests first."""
    runs = {role: report.run(suite.name, role) for role in CROSSED}
    return [Square(role, _QUESTIONS[role], run, _answer(report, suite, role, run)) for role, run in runs.items()]


def _answer(report: Report, suite: SuiteFacts, role: Role, run: Run | None) -> str:
    if run and run.finished and run.exit_code and not run.failures:
        return f"{counts_in_words(run.counts)}; the command {describe_ending(run.ending)}"
    if run:
        return counts_in_words(run.counts) + ("" if run.finished else f"; unfinished, {describe_ending(run.ending)}")
    if report.base is None:
        return "not run: there is no base"
    if role == "pinned" and all(side == "code" for side in suite.sides.values()):
        return "the same as claim: no test changed"
    return "not run: no rule needed it"
