"""Check claims about the change itself: that tests cover it, and that it behaves as before.

A claim that is said of a part which its words do not pin down is supported if it holds of the whole change, and is
otherwise not checked. An experiment that was not made supports nothing.
"""

import re
from collections.abc import Iterator

from truegreen.claims.check.facts import ClaimFacts, ClaimResult, listed
from truegreen.claims.records import Claim, refers_to
from truegreen.records.checking import ChangedFunction
from truegreen.rules.checking import changed_functions, mark_of, state_of, why_not_measured
from truegreen.rules.wording import plural

_OF_A_PART = "It is said of a part, and does not hold of the whole change."
_GAPS = {
    "edited": "The old and new code of `{function}` were not compared.",
    "added": "`{function}` is new in {path}, so there was nothing to compare it with.",
    "removed": "`{function}` is gone from {path}.",
    "error_text": "The text of an error changed in {path}, and such texts are not compared.",
    "outside": "{path} changed outside its functions, and only functions are compared.",
    "unread": "{path} changed, and it could not be read as code.",
}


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
        evidence = f"`{row.input}` differs. At the base: {row.before}. Now: {row.after}."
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
    if gap := next(_not_compared(claim, facts, {(each.path, each.name) for each in meant if each.compared}), ""):
        return gap
    return ClaimResult(
        "supported", f"The old and new code agree on {plural(compared, 'input')} next to the tests' own."
    )


def _not_compared(claim: Claim, facts: ClaimFacts, compared: set[tuple[str, str]]) -> Iterator[str]:
    """Why agreeing answers do not speak for the whole change. A new function is compared through those that use it."""
    if facts.lookups is None:
        yield "The rest of the change was not looked at."
        return
    functions = [each for each in changed_functions(facts.report) if _is_meant(claim, each.name, each.path)]
    callers = [each for each in functions if (each.path, each.name) in compared]
    used = {word for each in callers for line in each.lines for word in re.findall(r"[\w$]+", line.text)}
    for edit in facts.lookups.code_edits:
        is_helper = edit.how == "added" and edit.function.rpartition(".")[2] in used
        is_compared = is_helper or (edit.path, edit.function) in compared
        if not edit.function or (_is_meant(claim, edit.function, edit.path) and not is_compared):
            yield _GAPS[edit.how].format(path=edit.path, function=edit.function)
    unreached = (f"{f.path}:{line.number}" for f in functions for line in f.lines if mark_of(f, line) and not line.ran)
    if lines := list(unreached):
        yield f"No test was seen to reach these changed lines: {listed(lines)}."


def _is_meant(claim: Claim, function: str, path: str) -> bool:
    return not claim.names or any(refers_to(name, function, path) for name in claim.names)


def _names(functions: list[ChangedFunction]) -> str:
    return listed([f"`{function.name}`" for function in functions])
