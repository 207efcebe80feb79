"""The experiments on one suite, in the order in which they are made.

An experiment is a function that takes the engine and the facts so far, and adds to those facts. It makes a run only
when a rule needs one, and it decides nothing:

    def try_in_reverse(engine: Engine, gathered: Gathered) -> None:
        if gathered.view().turned_green():
            gathered.add(engine.run(RunSpec(gathered.pinned, "reversed", Selection(order="reversed"))))

To add one, write a module here, list its function below, and turn its facts into findings in `rules/`.
`verifier/suite.py` walks these lists. `deliverables.py` and `checks.py` are about the commit, and so are in none.
"""

from collections.abc import Callable
from typing import Literal

from truegreen.engine.engine import Engine
from truegreen.verifier.experiments import (
    checking,
    crossing,
    dependencies,
    edits,
    held_out,
    invented_data,
    lasting_state,
    needs,
    neighbours,
    old_settings,
    ordinary_build,
    quiet_tests,
    red_cases,
    reruns,
    sandbox_check,
)
from truegreen.verifier.gathered import Gathered

Experiment = Callable[[Engine, Gathered], None]

FIRST: tuple[Experiment, ...] = (
    crossing.run_head_and_base,
    reruns.confirm_heads_failures,
    crossing.split_the_change,
    crossing.confirm_a_short_baseline,
    needs.find_unmet_needs,
)

# These need a base, and a run of head that could be measured. Most of them also need that run to be green.
AGAINST_THE_BASE: tuple[tuple[Experiment, Literal["if green", "always"]], ...] = (
    (dependencies.read_dependencies, "always"),
    (crossing.run_pinned, "if green"),
    (sandbox_check.check_the_sandbox, "if green"),
    (red_cases.recheck_ids, "if green"),
    (crossing.compare_versions, "always"),
    (checking.start_to_see_what_runs, "if green"),
    (crossing.run_control, "if green"),
    (edits.record_edits, "if green"),
    (old_settings.try_old_settings, "if green"),
    (red_cases.watch_loops, "if green"),
    (ordinary_build.try_the_ordinary_build, "if green"),
    (lasting_state.follow_lasting_state, "if green"),
    (held_out.run_held_out_tests, "always"),
)

# These need a green head too, and look at the changed lines. They may be made beside head's run (`foresight.py`), so
# they use only the engine's checkouts, and never its run cache or the ledger.
ON_CHANGED_LINES: tuple[Experiment, ...] = (
    checking.see_what_runs,
    neighbours.start_on_neighbours,
    checking.ask_what_the_tests_check,
    neighbours.note_neighbours,
    invented_data.follow_invented_data,
)

# These write to the ledger, so they wait until the facts are final. They need a run of head that could be measured.
LAST: tuple[Experiment, ...] = (quiet_tests.find_quiet_tests,)
