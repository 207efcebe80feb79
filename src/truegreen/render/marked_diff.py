"""The changed functions as a diff, with a mark on each changed line and the tests behind it."""

from collections.abc import Iterator
from dataclasses import dataclass

from truegreen.records.checking import ChangedFunction, DiffLine, PlantedFault
from truegreen.records.facts import Facts
from truegreen.rules import checking
from truegreen.rules.checking import Mark, State

IN_WORDS: dict[State, str] = {
    "checked": "checked",
    "unchecked": "run but not checked",
    "never_run": "never run",
    "stub": "a stub",
    "not_measured": "not measured",
}
_WORST_FIRST: tuple[State, ...] = ("never_run", "unchecked", "stub", "not_measured", "checked")


@dataclass(frozen=True)
class Row:
    line: DiffLine
    mark: Mark | None
    follows_a_gap: bool
    faults: list[str]  # each in words, with what became of it

    @property
    def sign(self) -> str:
        return {"context": " ", "removed": "-"}.get(self.line.kind, "+")

    @property
    def tests(self) -> str:
        more = self.line.test_count - len(self.line.tests)
        return "\n".join([*self.line.tests, *[f"and {more} more"] * bool(more)]) or "It ran outside any test."


@dataclass(frozen=True)
class MarkedFunction:
    function: ChangedFunction
    state: State

    @property
    def has_gaps(self) -> bool:
        return self.state != "checked" or any(row.mark not in (None, "checked") for row in self.rows())

    @property
    def notes(self) -> list[str]:
        """What is known of the function as a whole."""
        function = self.function
        reasons = [f"Not measured: {checking.why_not_measured(function)}."] * (self.state == "not_measured")
        return [*reasons, *(self._told(fault) for fault in self._shown_faults() if not fault.original)]

    def rows(self) -> Iterator[Row]:
        last, faults = 0, [fault for fault in self._shown_faults() if fault.original]
        for line in self.function.lines:
            told = [self._told(fault) for fault in faults if fault.line == line.number]
            yield Row(line, checking.mark_of(self.function, line), bool(last) and line.number > last + 1, told)
            last = line.number or last

    def _shown_faults(self) -> list[PlantedFault]:
        noticed = (fault for fault in self.function.faults if fault.outcome == "noticed")
        return [*noticed, *checking.unnoticed(self.function)]

    def _told(self, fault: PlantedFault) -> str:
        who = f"{fault.noticed_by} fails" if fault.noticed_by else "No test fails"
        return f"{who} when {checking.in_words(fault, self.function.name)}"


def marked_functions(facts: Facts) -> list[MarkedFunction]:
    marked = (MarkedFunction(each, checking.state_of(each)) for each in checking.changed_functions(facts))
    return sorted(marked, key=lambda each: (_WORST_FIRST.index(each.state), not each.has_gaps))


def as_data(facts: Facts) -> list[dict[str, object]]:
    """For SARIF, whose readers do not have the rules that turn facts into marks."""
    return [
        {
            "name": each.function.name,
            "path": each.function.path,
            "line": each.function.line,
            "state": each.state,
            "lines": [
                {"line": row.line.number, "mark": row.mark, "tests": row.line.tests} for row in each.rows() if row.mark
            ],
        }
        for each in marked_functions(facts)
    ]
