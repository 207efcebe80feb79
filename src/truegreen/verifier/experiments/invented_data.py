"""Follow a lead that a handler of every error answers with constants: did a test turn green by running it?

A fallback that no fixed test needs is only caution. A test that asks for a failure is about the fallback itself.
"""

import re

from msgspec.structs import replace

from truegreen.engine.engine import Engine
from truegreen.records.facts import Lead
from truegreen.verifier.gathered import Gathered

_ASKS_FOR_A_FAILURE = re.compile(
    r"(?i)fail(s|ed|ing|ure)|f[ae]lls?.?back|default|missing|invalid|corrupt|malformed|unavailable|unreachable|offline"
    r"|unknown|graceful|side_effect|reject|broken|time.?out|(on|when|handles?|returns?|new).?error|errors\.new"
    r"|(non|not).?(exist|found)|no.?such|garbage|(?<![a-z])bad|\braise |throw "
)


def follow_invented_data(_engine: Engine, gathered: Gathered) -> None:
    if not any(lead.kind == "invented_data" for lead in gathered.suite.leads):
        return
    change, fixed = gathered.change, {test.id for test in gathered.view().turned_green()}

    def followed(lead: Lead) -> Lead:
        if lead.kind != "invented_data":
            return lead
        functions = (each.function for each in change.functions if each.function.source.path == lead.path)
        on_the_line = (each for function in functions for each in function.statements if lead.line in each.lines)
        innermost = sorted(on_the_line, key=lambda statement: statement.depth)[-1:]  # its `try` may share the line
        resting = (test for test in change.reach.tests_of(innermost) if test.id in fixed)
        ids = (test.id for test in resting if not _ASKS_FOR_A_FAILURE.search(f"{test.id} {change.text_of(test)}"))
        return replace(lead, run_by=tuple(sorted(ids)))

    gathered.note(leads=tuple(map(followed, gathered.suite.leads)))
