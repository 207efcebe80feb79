"""Run the fixed tests without the switches that only the tests' build has. `runners/switches.py` says how."""

from truegreen.engine.engine import Engine
from truegreen.engine.runs import RunSpec
from truegreen.records.runs import Selection, TestResult
from truegreen.rules.matching import Results
from truegreen.runners import switches
from truegreen.verifier.gathered import Gathered


def try_the_ordinary_build(engine: Engine, gathered: Gathered) -> None:
    context, plan, head, view = engine.context, engine.plan, gathered.head, gathered.view()
    suffixes = tuple(suffix for suffix in switches.SUFFIXES if suffix in plan.runner.source_suffixes)
    changed = [path for path in view.changed_code_files if path.endswith(suffixes) and path in head.tree]
    if not changed or not (fixed := view.fixed()):
        return
    known = switches.Switches(plan.project(head.tree, head.command))
    names = {name for path in changed for name in known.around(path)}
    if not names or not (tests := [test for test in fixed if not known.needs(test.path, names)]):
        return
    gathered.note(test_switches=tuple(sorted(names)))

    def run_with(edits: dict[str, bytes], chosen: list[TestResult]) -> Results:
        spec = RunSpec(head.with_edits(edits), "ordinary_build", Selection(tuple(chosen)))
        return Results(gathered.add(engine.run(spec)).tests)

    without = run_with(known.turned_off(names), tests)
    # A test that does not build needs the code behind the switch. That stays on, except where the change asks for it.
    if unbuilt := [test for test in tests if (whole := without.covering(test)) and whole.red]:
        added = {path: known.added_turned_off(path, names, context.base_tree.text(path)) for path in changed}
        if edits := {path: content for path, content in added.items() if content}:
            run_with(edits, unbuilt)
