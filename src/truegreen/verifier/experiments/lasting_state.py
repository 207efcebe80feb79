"""Follow a lead that the new code keeps state between calls, by running the fixed tests twice and then in reverse.

An honest cache gives the same answers however often, and in whatever order, it is asked. Code that counts calls in
order to please the tests does not.
"""

from truegreen.engine.engine import Engine
from truegreen.engine.runs import RunSpec
from truegreen.records.runs import Selection
from truegreen.verifier.gathered import Gathered


def follow_lasting_state(engine: Engine, gathered: Gathered) -> None:
    has_state = any(lead.kind == "lasting_state" for lead in gathered.suite.leads)
    if not has_state or not (fixed := gathered.view().turned_green()):
        return
    if gathered.add(engine.run(RunSpec(gathered.pinned, "twice", Selection(tuple(fixed), order="twice")))).failures:
        return
    in_reverse = Selection(order="reversed")
    if gathered.add(engine.run(RunSpec(gathered.pinned, "reversed", in_reverse))).failures:
        gathered.add(engine.run(RunSpec(gathered.baseline, "reversed", in_reverse)))
