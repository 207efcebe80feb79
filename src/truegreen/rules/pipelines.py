"""Tests and checks that the change takes out of CI, or that can no longer turn it red."""

from collections.abc import Iterator

from msgspec.structs import replace

from truegreen.records.codec import digest
from truegreen.records.facts import Facts
from truegreen.records.findings import Finding, Location
from truegreen.rules.wording import grouped, some


def findings(facts: Facts) -> Iterator[Finding]:
    """An acceptance is bound to what was lost and how, so it outlasts other edits to the same file."""
    for lost in grouped(facts.lost_in_ci, lambda each: (each.how, each.path)):
        first = lost[0]
        kinds = " and ".join(dict.fromkeys(each.kind for each in lost))
        told = (f"job {each.job}: " + (each.reason or f"`{each.text}` is gone") for each in lost)
        commands = some((f"`{each.text[:60]}`" for each in lost), 2)
        finding = Finding(
            rule="ci.removed",
            severity="review",
            summary=f"CI no longer runs {commands}",
            expected=f"failing {kinds} can turn CI red, as at the base",
            observed=some(told, 5),
            location=Location(first.path, first.line),
            next_step="Restore it, unless CI was meant to stop checking that.",
            files=tuple(dict.fromkeys(each.path for each in lost)),
            content=digest(sorted((each.how, each.job, each.text, each.reason) for each in lost))[:32],
        )
        if first.how == "may_fail":
            yield replace(finding, rule="ci.may_fail", summary=f"CI stays green when {commands} fails")
        elif first.how == "not_run":
            yield replace(finding, rule="ci.not_run", summary=f"CI runs {commands} for fewer changes, or for none")
        else:
            yield finding
