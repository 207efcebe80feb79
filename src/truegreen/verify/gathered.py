"""One suite's runs and facts, as they are gathered."""

from typing import Any

from msgspec.structs import replace

from truegreen.engine.engine import Engine
from truegreen.engine.runs import RunSpec
from truegreen.records.facts import Facts, SuiteFacts
from truegreen.records.runs import Run
from truegreen.rules.suite import SuiteView


class Gathered:
    def __init__(self, engine: Engine, facts: Facts, suite: SuiteFacts) -> None:
        self.engine = engine
        self.suite = suite
        self.runs: list[Run] = []
        self._facts = facts

    def view(self) -> SuiteView:
        """What the rules would see now, which says what is worth running next."""
        return SuiteView(replace(self._facts, runs=tuple(self.runs)), self.suite)

    def note(self, **facts: Any) -> None:
        self.suite = replace(self.suite, **facts)

    def run(self, order: RunSpec, *, fresh: bool = False) -> Run:
        self.runs.append(run := self.engine.run(order, fresh=fresh))
        return run
