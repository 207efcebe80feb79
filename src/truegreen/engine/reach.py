"""See which tests run which statements, in a run of its own that has probes in the code.

The probes only watch, so in the queue this run keeps the network that head's own has.
It gives no verdict, and is not recorded.
"""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from truegreen.engine.checkout import PreparedCheckout
from truegreen.engine.engine import Engine
from truegreen.engine.runs import Combination, RunSpec
from truegreen.mutation import probes
from truegreen.mutation.language import Files
from truegreen.mutation.probes import Site
from truegreen.mutation.source import Function, Statement
from truegreen.records.runs import COMPILED, Run, Selection, TestResult
from truegreen.rules.execution import how_it_ended
from truegreen.rules.matching import Results
from truegreen.runners.output import Channel

_SHORTEST_LIMIT_SECONDS = 120


class Probed(NamedTuple):
    run: Run
    labels: dict[Statement, set[str]]  # of the tests that ran each statement
    disturbed: list[TestResult]


def _run_in_a_checkout(
    engine: Engine, combination: Combination, sites: Sequence[Site], tests: Sequence[TestResult]
) -> Probed:
    """The tests are expected to pass."""
    limit = max(_SHORTEST_LIMIT_SECONDS, 5 * engine.seconds_of_a_whole_run)
    with engine.prepared_checkout() as checkout:
        run, labels = probed_run(checkout, RunSpec(combination, "reach", timeout_seconds=limit), sites, tests)
    results = Results(run.tests)
    return Probed(run, labels, [test for test in tests if not results.passes(test)])


def begin_with_probes(
    engine: Engine, combination: Combination, sites: Sequence[Site], tests: Sequence[TestResult]
) -> Callable[[], Probed]:
    """In the second lane. The answer waits for it, and makes it again in the queue if isolation disturbs a test."""
    run = functools.partial(_run_in_a_checkout, combination=combination, sites=sites, tests=tests)
    beside = engine.in_the_second_lane(run) if engine.may_try_beside else None

    def finish() -> Probed:
        probed = beside and beside.result(engine.context.request.listener, engine.patience)
        return probed if probed and not probed.disturbed else run(engine)

    return finish


def hits_file(checkout: PreparedCheckout) -> Path:
    return checkout.slot.folder / "reach"


def probed_run(
    checkout: PreparedCheckout, spec: RunSpec, sites: Sequence[Site], tests: Sequence[TestResult] = ()
) -> tuple[Run, dict[Statement, set[str]]]:
    """Without `tests`, it runs them all."""
    tree, hits = spec.combination.tree, hits_file(checkout)
    edits = probes.with_probes(sites, str(hits), Files(tree.entries, tree.read, {test.path for test in tests}))
    selection = Selection(tuple(tests), labels_tests=True, hits_file=str(hits))
    run = checkout.run(replace(spec, combination=spec.combination.with_edits(edits), selection=selection))
    return run, probes.read_hits(Channel().new_lines([hits]), sites)


@dataclass
class Reach:
    """What one or more such runs showed."""

    by_statement: dict[Statement, dict[str, TestResult]] = field(default_factory=dict)  # the tests, by id
    # What ran outside any test, as during an import. Any test may rest on that.
    shared: set[Statement] = field(default_factory=set)
    in_set_up: set[Statement] = field(default_factory=set)  # the part of it that ran in a fixture that tests share
    compiled: set[Statement] = field(default_factory=set)  # in a language where a build may leave code out
    passed: dict[str, TestResult] = field(default_factory=dict)  # by id
    harmless: set[str] = field(default_factory=set)  # those that were seen to have no effect outside their process
    disturbed: list[TestResult] = field(default_factory=list)  # these pass only without the probes
    failure: str = ""  # why a run showed nothing, or less than it should
    seconds: float = 0.0
    runs: int = 0

    def ran(self, statement: Statement) -> bool:
        return statement in self.by_statement or statement in self.shared

    def left_out(self, function: Function, statement: Statement) -> bool:
        """Whether the build has no probe there, as in code for another platform."""
        is_known = function.source.language.may_be_left_out and self.runs > 0 and not self.failure
        return is_known and statement not in self.compiled and not self.ran(statement)

    def tests_of(self, statements: Iterable[Statement]) -> list[TestResult]:
        """Those that were seen to run any of them."""
        found = (self.by_statement.get(statement, {}) for statement in statements)
        return list({name: test for tests in found for name, test in tests.items()}.values())

    def measure(
        self, engine: Engine, combination: Combination, sites: Sequence[Site], tests: Sequence[TestResult]
    ) -> "Reach":
        return self.add(engine, _run_in_a_checkout(engine, combination, sites, tests))

    def add(self, engine: Engine, probed: Probed) -> "Reach":
        run, labels = probed.run, probed.labels
        named = engine.plan.runner.tests_labelled({label for each in labels.values() for label in each}, run.tests)
        for statement, its_labels in labels.items():
            if found := {test.id: test for label in sorted(its_labels) for test in named.get(label, ())}:
                self.by_statement.setdefault(statement, {}).update(found)
            if unnamed := {label for label in its_labels if not named.get(label)} - {COMPILED}:
                self.shared.add(statement)
                self.in_set_up.update([statement] if any(unnamed) else [])
        self.compiled.update(statement for statement, its_labels in labels.items() if COMPILED in its_labels)
        self.passed |= {test.id: test for test in run.tests if test.green and not test.whole_file}
        self.harmless.update(run.harmless)
        self.disturbed += probed.disturbed
        if not run.executed:
            self.failure = next((test.message for test in run.failures), "") or how_it_ended(run)
        self.seconds, self.runs = self.seconds + run.seconds, self.runs + 1
        return self
