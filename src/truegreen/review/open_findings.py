"""Which findings `truegreen review` puts to a person, and which one an id names."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from truegreen.git.revisions import choose_subject
from truegreen.ledger.database import Entry
from truegreen.ledger.reports import KIND, load_report, summary_of
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report
from truegreen.records.findings import Finding, finding_id
from truegreen.verifier.history import History

_SHORTEST_ID = 4
_REPORTS_SEARCHED = 500


class Found(NamedTuple):
    report: Report
    finding: Finding


def reports_on(history: History, revision: str | None) -> list[Report]:
    """The newest report on these files under each base. A hook's base may differ from that of `verify`."""
    summaries = history.about(tree=choose_subject(history.repository, revision).tree)
    newest = {(each.base, each.session): each.record for each in reversed(summaries) if each.verdict != "error"}
    return [history.numbered(record) for record in sorted(newest.values(), reverse=True)]


def waiting(history: History, reports: Sequence[Report], *, for_a_signature: bool) -> Iterator[Found]:
    """Each finding once. It is looked up again when its turn comes, since an earlier choice may have covered it."""
    seen = set()
    for report in reports:
        for index in range(len(report.findings)):
            finding = history.acceptances.applied(report).findings[index]
            is_settled = finding.accepted and (finding.accepted.by == "signature" or not for_a_signature)
            if finding.severity == "review" and not is_settled and finding.id not in seen:
                seen.add(finding.id)
                yield Found(report, finding)


def named(history: History, name: str) -> Found:
    """The finding whose id starts with `name`, in the newest report that has it."""
    start = name.strip().lower()
    if len(start) < _SHORTEST_ID:
        problem = f"`{name}` is too short to name a finding."
        raise CannotMeasure("call.finding", problem, f"Give at least {_SHORTEST_ID} characters of its id.")
    found: dict[str, Entry] = {}
    entries = history.ledger.entries(KIND, history.repository.id, limit=_REPORTS_SEARCHED)
    for entry in (each for each in entries if summary_of(each).rules or each is entries[0]):
        ids = map(finding_id, load_report(history.ledger, entry, with_runs=False).findings)
        found = {each: entry for each in ids if each.startswith(start)} | found
    if not found:
        problem = f"No recent report in this repository has the finding `{name[:40]}`."
        raise CannotMeasure("call.finding", problem, "Run `truegreen verify`, which prints each finding's id.")
    if len(found) > 1:
        raise CannotMeasure("call.finding", f"`{name}` fits {len(found)} findings.", "Give more of the id.")
    [(whole, entry)] = found.items()
    report = history.acceptances.report(entry)
    return Found(report, next(finding for finding in report.findings if finding.id == whole))
