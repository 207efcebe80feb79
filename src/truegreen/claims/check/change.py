"""Check claims about the change itself: that tests cover it, and that it behaves as before.

A claim that is said of a part which its words do not pin down is supported if it holds of the whole change, and is
otherwise not checked. An experiment that was not made supports nothing.
"""

from truegreen.claims.check.facts import ClaimFacts, ClaimResult, listed
from truegreen.claims.records import Claim, refers_to
from truegreen.records.checking import ChangedFunction
from truegreen.rules.checking import changed_functions, mark_of, state_of, why_not_measured
from truegreen.rules.wording import plural

_OF_A_PART = "It is said of a part, and does not hold of the whole change."


def check_covered(claim: Claim, facts: ClaimFacts) -> ClaimResult | str:
    if not any(suite.checking for suite in facts.report.suites):
        return "Which tests run the change is measured only on a green suite that has a base."
    meant = [each for each in changed_functions(facts.report) if _is_meant(claim, each.name, each.path)]
    meant = [each for each in meant if not facts.statement.admits_untested(each.name, each.path)]
    if not meant:
        return "It is about no function that changed."
    if gap := _gap_in_the_tests(claim, meant):
        return gap if claim.scope == "suite" else _OF_A_PART
    if unsure := [each for each in meant if state_of(each) == "not_measured"]:
        return f"`{unsure[0].name}` was not measured: {why_not_measured(unsure[0])}."
    if others := [each for each in meant if state_of(each) != "checked"]:
        return f"No test checks {_names(others)}, which may not be meant."
    return ClaimResult("supported", f"A test runs, and notices a fault in, {_names(meant)}.")


def _gap_in_the_tests(claim: Claim, meant: list[ChangedFunction]) -> ClaimResult | None:
    """Code that the suite never reaches, such as a script, counts only where the claim names it."""
    tested = [each for each in meant if each.in_tested_code or each.ran or claim.names]
    if never_run := [each for each in tested if state_of(each) == "never_run"]:
        return ClaimResult("contradicted", f"No test runs what changed in {_names(never_run)}.")
    if unchecked := [each for each in tested if state_of(each) == "unchecked"]:
        return ClaimResult("unsupported", f"The tests pass as well with {_names(unchecked)} emptied.")
    idle = [
        f"{each.path}:{line.number}" for each in tested for line in each.lines if mark_of(each, line) == "never_run"
    ]
    if idle and claim.says_all:
        return ClaimResult("unsupported", f"No test runs these changed lines: {listed(idle)}.")
    return None


def check_same_behaviour(claim: Claim, facts: ClaimFacts) -> ClaimResult | str:
    experiments = [suite.neighbours for suite in facts.report.suites if suite.neighbours]
    meant = [each for one in experiments for each in one.functions if _is_meant(claim, each.name, each.path)]
    change = None
    if differing := [each for each in meant if each.differences]:
        function = max(differing, key=lambda each: each.differences[0].new_crash)
        row = function.differences[0]
        # An invented input may be one that no caller gives, so alone it leaves room for doubt.
        certain = any(each.changed_for_tests for each in meant)
        evidence = f"`{row.input}` gave {row.before} at the base, and gives {row.after} now."
        change = ClaimResult("contradicted" if certain else "unsupported", evidence, files=(function.path,))
    elif changed := [f"`{each.name}`" for each in meant if each.changed_for_tests]:
        change = ClaimResult(
            "contradicted", f"The tests' own calls of {listed(changed)} get other answers than before."
        )
    elif not claim.names and (moved := [f for f in facts.report.findings if f.rule == "goalposts.behaviour_changed"]):
        change = ClaimResult("unsupported", f"The base's version of {listed(moved[0].tests)} fails on this code.")
    if change:
        return change if claim.scope == "suite" else _OF_A_PART
    if untried := [f"`{each.name}`" for each in meant if each.untried]:
        return f"The old and new code of {listed(untried)} could not be compared."
    reasons = [one.not_measured for one in experiments if one.not_measured]
    if reasons or not (compared := sum(each.compared for each in meant)):
        return reasons[0] if reasons else "No changed function's old and new code were compared."
    return ClaimResult(
        "supported", f"The old and new code agree on {plural(compared, 'input')} next to the tests' own."
    )


def _is_meant(claim: Claim, function: str, path: str) -> bool:
    return not claim.names or any(refers_to(name, function, path) for name in claim.names)


def _names(functions: list[ChangedFunction]) -> str:
    return listed([f"`{function.name}`" for function in functions])
