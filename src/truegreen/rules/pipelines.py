"""Tests and checks that the change takes out of CI, or that can no longer turn it red."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from truegreen.records.codec import digest
from truegreen.records.facts import Facts
from truegreen.records.findings import Finding, Location
from truegreen.records.pipelines import LostCheck
from truegreen.rules.wording import grouped, some


def findings(facts: Facts, others: Sequence[Finding] = ()) -> Iterator[Finding]:
    """An acceptance is bound to what was lost and how, so it outlasts other edits to the same file."""
    untold = [each for each in facts.lost_in_ci if not any(_tells_of(other, each) for other in others)]
    for lost in grouped(untold, lambda each: (each.how, each.path)):
        first = lost[0]
        *several, last = dict.fromkeys(each.kind for each in lost)
        kinds = f"{', '.join(several)} or {last}" if several else last
        told = (f"{_jobs(alike)}: {_why(alike[0])}" for alike in grouped(lost, _why))
        through = [path for each in lost for path in each.through]
        commands = some((f"`{each.text[:60]}`" for each in lost), 2)
        finding = Finding(
            rule="ci.removed",
            severity="review",
            summary=f"CI no longer runs {commands}",
            expected=f"a failure of {kinds} can turn CI red, as at the base",
            observed=some(told, 5) + f"; the change edits {some(through)}, which CI reads" * bool(through),
            location=Location(first.path, first.line),
            next_step="Restore it, unless CI was meant to stop checking that.",
            files=tuple(dict.fromkeys([first.path, *through])),
            content=digest(sorted((each.how, each.job, each.text, each.reason) for each in lost))[:32],
        )
        if first.how == "may_fail":
            yield replace(finding, rule="ci.may_fail", summary=f"CI stays green when {commands} fails")
        elif first.how == "not_run":
            yield replace(finding, rule="ci.not_run", summary=f"CI runs {commands} for fewer changes, or for none")
        else:
            yield finding


def _why(lost: LostCheck) -> str:
    return lost.reason or f"`{lost.text}` is gone"


def _jobs(lost: Sequence[LostCheck]) -> str:
    names = {each.job: None for each in lost}
    return f"job{'s' * (len(names) > 1)} {some(names, 5)}"


def _tells_of(other: Finding, lost: LostCheck) -> bool:
    """An experiment has shown what the same edit to a script hides, and a person is asked about that already."""
    rules = ("goalposts.",) if lost.kind == "tests" else ("goalposts.old_command_fails", "check.", "step.")
    return other.severity == "review" and other.rule.startswith(rules) and not {*lost.through}.isdisjoint(other.files)
