"""Find out whether `pinned` differs from head's run only because it may not change the user's files.

The two runs differ in their tests and in their sandbox. So where `pinned` does worse, head's own tests are run in
`pinned`'s sandbox. If they do worse there too, the change to the tests is not the reason.
"""

from truegreen.engine.engine import Engine
from truegreen.engine.runs import RunSpec
from truegreen.records.runs import Run, Selection
from truegreen.rules.matching import Results
from truegreen.verifier.gathered import Gathered


def check_the_sandbox(engine: Engine, gathered: Gathered) -> None:
    """Its runs are not reported, only what they showed."""
    head, view = gathered.head, gathered.view()
    if not (view.head_run and view.pinned and view.baseline) or view.head_run.containment == "not contained":
        return
    if _breaks_down(view.pinned):
        if _breaks_down(view.baseline) and not _breaks_down(view.head_run):
            protected = engine.run(RunSpec(head, "repeat", protected=True))
            gathered.note(sandbox_stops_the_suite=_breaks_down(protected))
        return
    standing = {test.id for test in view.red("pinned")}
    worse = [test for test in view.pinned.tests if test.id in standing or test.outcome in ("skipped", "xfailed")]
    twins = {test.id: passing for test in worse if (passing := [t for t in view.at_head.counterparts(test) if t.green])}
    if not twins:
        return
    selection = Selection(tuple(twin for passing in twins.values() for twin in passing))
    inside = Results(engine.run(RunSpec(head, "retry", selection, protected=True)).tests)
    if all(map(inside.passes, selection.tests)):
        return
    outside = Results(engine.run(RunSpec(head, "retry", selection)).tests)  # a test may just not pass alone
    blocked = (name for name, tests in twins.items() if any(outside.passes(t) and not inside.passes(t) for t in tests))
    gathered.note(blocked_by_sandbox=tuple(blocked))


def _breaks_down(run: Run) -> bool:
    return not run.finished or (bool(run.exit_code) and not run.failures)
