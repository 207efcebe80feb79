"""Behaviour that changed on inputs which no test pins. It may well be meant, so it is shown and not stopped.

New crashes come first. A change that edits no test says so, since nothing in it then owns up to the difference.
"""

from collections.abc import Iterator

from truegreen.records.findings import Finding, Location, Table
from truegreen.records.neighbours import TriedFunction
from truegreen.rules.suite import SuiteView
from truegreen.rules.wording import plural, some

_MOST_FUNCTIONS, _MOST_ROWS = 5, 3


def findings(view: SuiteView) -> Iterator[Finding]:
    if (neighbours := view.suite.neighbours) is None:
        return
    differing = sorted(
        (function for function in neighbours.functions if function.differences),
        key=lambda function: (not function.differences[0].new_crash, bool(function.changed_for_tests)),
    )
    edits_tests = any(side != "code" for side in view.suite.sides.values())
    for function in differing[:_MOST_FUNCTIONS]:
        others = differing[_MOST_FUNCTIONS:] if function is differing[:_MOST_FUNCTIONS][-1] else []
        yield _difference(function, edits_tests, some(other.name for other in others))
    if neighbours.not_measured:
        yield Finding(
            rule="behaviour.not_measured",
            severity="advisory",
            summary="Inputs next to the tests' were not all tried",
            expected="the changed functions can be called with inputs next to the tests' own",
            observed=neighbours.not_measured,
        )


def _difference(function: TriedFunction, edits_tests: bool, others: str) -> Finding:
    crashes = function.differences[0].new_crash
    observed = f"it differs from the base on {function.differing} of {plural(function.compared, 'nearby input')}"
    observed += "" if edits_tests else ", and the change edits no test"
    return Finding(
        rule="behaviour.differs",
        severity="advisory",
        summary=f"`{function.name}` {'now fails' if crashes else 'answers differently'} where no test pins it",
        expected="a test shows each change in behaviour",
        observed=observed + (f"; so do {others}" if others else ""),
        location=Location(function.path, function.line),
        next_step="If that is meant, add a test with one of these inputs. If it is not, restore the old behaviour.",
        files=(function.path,),
        table=Table(
            ("input", "before", "after"),
            tuple((row.input, row.before, row.after) for row in function.differences[:_MOST_ROWS]),
        ),
    )
