"""Try many faults in one start of the runner, since starting costs far more than the few tests that catch a fault.

Each fault is an `Attempt`, which the runner's probe makes after it has loaded the tests:

- pytest's forks for each, and gives the loaded functions the faulty file's code (`runners/python/inside/screening.py`).
- Jest's and Vitest's repeat the tests, on a tree that holds every fault behind a switch (`mutation/all_at_once.py`).

The probe has only one answer: this test failed with the fault, passed without it, and failed with it again. Silence
proves nothing. So a fault that gets through here, or hangs, or meets a probe that cannot do this, is planted in a run
of its own, and every fault that a report calls unnoticed was really in the file.

Code that runs while files are loaded has already run without the fault, so its faults never come here.
"""

from collections.abc import Mapping, Sequence

from truegreen.engine.engine import Engine
from truegreen.engine.reach import Reach
from truegreen.engine.runs import Combination, RunSpec
from truegreen.mutation import all_at_once
from truegreen.mutation.faults import Fault
from truegreen.records.runs import Attempt, Selection, TestResult
from truegreen.runners.output import Channel

_MOST_TESTS, _MOST_FILES = 24, 2  # for each fault. A runner may start a worker for each file
_SHORTEST_LIMIT_SECONDS = 20


def noticed_at_once(
    engine: Engine, combination: Combination, reach: Reach, tests_of: Mapping[Fault, Sequence[TestResult]]
) -> dict[Fault, TestResult]:
    """The faults that one of their closest tests was proven to notice, each with that test."""
    way = engine.plan.runner.capabilities.screens_faults
    faults = [fault for fault, tests in tests_of.items() if tests and not _runs_on_loading(fault, reach)]
    if way == "switched":
        faults = list(filter(all_at_once.can_be_switched, faults))
    if not (way and faults and engine.can_isolate):
        return {}
    closest = [_closest(tests_of[fault]) for fault in faults]
    attempts = tuple(
        Attempt(
            tests=tuple((test.path, test.id) for test in tests),
            path=fault.function.source.path,
            content=fault.function.source.with_edits(fault.edits) if way == "forked" else b"",
        )
        for fault, tests in zip(faults, closest, strict=True)
    )
    if way == "switched":
        combination = combination.with_edits(all_at_once.behind_switches(faults))
    chosen = tuple({test.id: test for tests in closest for test in tests}.values())
    with engine.prepared_checkout() as checkout:
        answers = checkout.slot.folder / "noticed"
        selection = Selection(chosen, is_a_trial=True, hits_file=str(answers), attempts=attempts)
        limit = max(_SHORTEST_LIMIT_SECONDS, 4 * reach.seconds) + len(attempts)
        checkout.run(RunSpec(combination, "fault", selection, isolated=True, timeout_seconds=limit))
        lines = {line.strip() for line in Channel().new_lines([answers])}
    noticed: dict[Fault, TestResult] = {}
    for number, (fault, tests) in enumerate(zip(faults, closest, strict=True)):
        for index, test in enumerate(tests):
            if b"%d %d" % (number, index) in lines:
                noticed.setdefault(fault, test)
    return noticed


def _runs_on_loading(fault: Fault, reach: Reach) -> bool:
    return not reach.shared.isdisjoint([fault.statement] if fault.statement else fault.function.statements)


def _closest(tests: Sequence[TestResult]) -> list[TestResult]:
    files = list(dict.fromkeys(test.path for test in tests[:_MOST_TESTS]))[:_MOST_FILES]
    return [test for test in tests[:_MOST_TESTS] if test.path in files]
