"""The facts so far about one suite, which each experiment reads and adds to."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from truegreen.engine.beside import Beside
from truegreen.engine.renames import RenamedTests
from truegreen.engine.runs import Combination
from truegreen.engine.sides import Sides
from truegreen.records.facts import Facts, SuiteFacts
from truegreen.records.neighbours import Neighbours
from truegreen.records.runs import Run
from truegreen.rules.suite import SuiteView

if TYPE_CHECKING:
    from truegreen.verifier.change import ChangeUnderTest
    from truegreen.verifier.experiments.short_baseline import ShortBaseline
    from truegreen.verifier.reaching import Reaching


class HeldOutFolder(NamedTuple):
    files: dict[str, Path]  # by their paths inside the folder
    sha256: str


@dataclass
class BesideHead:
    """What `experiments/beside_head.py` has started."""

    runs: dict[tuple[str, ...], Beside[Run]] = field(default_factory=dict)
    short_baseline: "ShortBaseline | None" = None
    probes_pinned: bool = False
    needs_the_whole_baseline: bool = False  # since a short one did not hold

    def close(self) -> None:
        for run in self.runs.values():
            run.close()


@dataclass
class Gathered:
    facts: Facts  # of the verification as a whole
    suite: SuiteFacts
    head: Combination  # head's code and tests, whose run has the role "claim"
    baseline: Combination  # the base's code and tests
    held_out: HeldOutFolder | None
    runs: list[Run] = field(default_factory=list)
    beside: BesideHead = field(default_factory=BesideHead)
    begun: "Reaching | None" = None  # by `checking.start_to_see_what_runs`
    neighbours: Callable[[], Neighbours] | None = None  # waits for that experiment
    sides: Sides = field(init=False)  # set by `crossing.split_the_change`
    renamed: RenamedTests = field(init=False)  # likewise
    change: "ChangeUnderTest" = field(init=False)  # set by `checking.py`
    reaching: "Reaching" = field(init=False)  # likewise

    @property
    def pinned(self) -> Combination:
        """Head's code with the base's tests, which follow what the change renamed."""
        return self.pinned_by(self.renamed)

    def pinned_by(self, renamed: RenamedTests) -> Combination:
        return Combination("pinned", renamed.pinned, self.head.code, self.baseline.command)

    @property
    def head_run(self) -> Run:
        return next(run for run in self.runs if run.role == "claim")

    def view(self) -> SuiteView:
        """What the rules would see now, which says what is worth running next."""
        return SuiteView(replace(self.facts, runs=tuple(self.runs)), self.suite)

    def note(self, **facts: Any) -> None:
        self.suite = replace(self.suite, **facts)

    def add(self, run: Run) -> Run:
        """Put a run in the report."""
        self.runs.append(run)
        return run
