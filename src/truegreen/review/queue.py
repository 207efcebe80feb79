"""The queue, derived from the ledger whenever it is asked for. It covers one repository, and files outside any.

Each report, review and inspection gives one item for each artifact. A later assessment of an item replaces an earlier
one, and both stay on record. `standing.py` says which items are listed.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

import msgspec
from msgspec.structs import replace

from truegreen.deliverables import examine
from truegreen.deliverables.records import Inspection
from truegreen.git.repository import Repository
from truegreen.ledger import reports
from truegreen.ledger.database import Entry, Ledger
from truegreen.ledger.documents import ANY_REPOSITORY, KINDS
from truegreen.ledger.reports import load_report, summary_of
from truegreen.records.codec import digest, encode
from truegreen.records.deliverables import DeliverableFacts
from truegreen.records.facts import Report
from truegreen.records.findings import Finding, verdict_of
from truegreen.records.steps import Review
from truegreen.review.records import Assessment, Item
from truegreen.review.replaced import Verified
from truegreen.review.sampling import BY_CODE
from truegreen.rules.deliverables import on_one
from truegreen.verifier import inspection
from truegreen.verifier.inspection import load_inspection

KIND = "assessment"
_OPEN = ("pass", "review")  # nobody can approve a failure, or what was not measured
_BROWSED = (reports.KIND, inspection.KIND, KIND, examine.KIND)


@dataclass(frozen=True)
class Queue:
    ledger: Ledger
    repository: Repository | None
    _reports: dict[int, Report] = field(default_factory=dict)  # an entry never changes, so each is read once
    _inspected: dict[int, Inspection] = field(default_factory=dict)

    def items(self) -> dict[str, Item]:
        """By id, each as it was first recorded: verifying again gives no second chance of being sampled."""
        newest_first = sorted([*self._of_commits(), *self._of_files()], key=lambda item: -item.record)
        return {item.id: item for item in newest_first}

    def assessments(self) -> dict[str, Assessment]:
        """The latest of each item."""
        oldest_first = reversed(self.entries(KIND))
        return {(found := load_assessment(self.ledger, entry)).item.id: found for entry in oldest_first}

    def entries(self, *kinds: str) -> list[Entry]:
        """Newest first."""
        places = ("", self.repository.id) if self.repository else ("",)
        found = (entry for kind in kinds or _BROWSED for place in places for entry in self.ledger.entries(kind, place))
        return sorted(found, key=lambda entry: -entry.number)

    def verified(self) -> list[Verified]:
        """Of each commit with each base and contract, the newest verification, if it could be measured."""
        return [
            Verified(entry.number, *about, summary.snapshot, summary.session)
            for about, entry in self._newest().items()
            if (summary := summary_of(entry)).verdict != "error"
        ]

    def inspected_last(self) -> set[str]:
        """The ids of the items that each file's newest inspection for each task gave."""
        newest: dict[tuple[str, str], Entry] = {}
        for entry in self.entries(inspection.KIND):
            if (found := self._inspection(entry)).verdict != "error":
                newest.setdefault((found.file, found.task), entry)
        return {item.id for entry in newest.values() for item in _of_an_inspection(entry, self._inspection(entry))}

    def report_behind(self, item: Item) -> Report:
        """The newest, as it was recorded and without its runs, that is about the item's commit, base and contract."""
        assert self.repository
        assert item.subject
        entries = self.ledger.entries(reports.KIND, self.repository.id, commit=item.subject.commit)
        return next(self._report(entry) for entry in entries if self._about(entry) == item.about)

    def _report(self, entry: Entry) -> Report:
        if entry.number not in self._reports:
            self._reports[entry.number] = load_report(self.ledger, entry, with_runs=False)
        return self._reports[entry.number]

    def _inspection(self, entry: Entry) -> Inspection:
        if entry.number not in self._inspected:
            self._inspected[entry.number] = load_inspection(self.ledger, entry)
        return self._inspected[entry.number]

    def _about(self, entry: Entry) -> tuple[str, str, str]:
        report = self._report(entry)
        return (
            entry.commit,
            report.base.commit if report.base else "",
            report.contract.sha256 if report.contract else "",
        )

    def _newest(self) -> dict[tuple[str, str, str], Entry]:
        return {self._about(entry): entry for entry in reversed(self.entries(reports.KIND))}

    def _of_files(self) -> Iterator[Item]:
        for entry in self.entries(inspection.KIND):
            yield from _of_an_inspection(entry, self._inspection(entry))

    def _of_commits(self) -> Iterator[Item]:
        """Of each commit with each base and contract, only what the newest report says."""
        newest = self._newest()
        recorded = {
            entry.number: list(_of_a_report(entry, self._report(entry))) for entry in self.entries(reports.KIND)
        }
        current = {item.id for entry in newest.values() for item in recorded[entry.number]}
        yield from (item for found in recorded.values() for item in found if item.id in current)
        for entry in self.ledger.entries(KINDS[Review], ANY_REPOSITORY):
            review = msgspec.json.decode(self.ledger.get(entry.body), type=Review)
            if reviewed := newest.get((review.standard.commit, review.standard.base, review.standard.contract)):
                yield from _of_a_review(entry, review, self._report(reviewed))


def save_assessment(ledger: Ledger, repository: str, assessment: Assessment) -> None:
    item = assessment.item
    summary = encode({"verdict": assessment.label, "title": item.name})
    ledger.append(
        KIND, repository, item.subject.commit if item.subject else "", "", summary=summary, body=encode(assessment)
    )


def load_assessment(ledger: Ledger, entry: Entry) -> Assessment:
    assessment = msgspec.json.decode(ledger.get(entry.body), type=Assessment)
    return replace(assessment, record=entry.number, created=entry.created)


def _of_a_report(entry: Entry, report: Report) -> Iterator[Item]:
    if summary_of(entry).verdict not in _OPEN:
        return
    item = partial(_about_a_commit, entry, report)
    rest = list(report.findings)
    for found in report.deliverables:
        assert report.contract
        terms = report.contract.terms.deliverables[found.entry]
        about_it = set(map(_as_first_made, on_one(terms, found)))
        own = [finding for finding in report.findings if _as_first_made(finding) in about_it]
        rest = [finding for finding in rest if finding not in own]
        yield replace(item(found.path), judge=_judge(found), findings=tuple(own), terms=terms, deliverable=found)
    if report.suites or rest:
        yield replace(item("tests"), findings=tuple(rest))


def _as_first_made(finding: Finding) -> object:
    """What a rule gave it. A report then binds a finding to its content, and may give it another severity."""
    return finding.rule, finding.files, finding.location, finding.expected, finding.observed


def _of_a_review(entry: Entry, review: Review, report: Report) -> Iterator[Item]:
    if verdict_of(review.findings) in _OPEN:
        models = sorted({seen.value for judge in review.judges for seen in judge.model.observed})
        item = _about_a_commit(entry, report, f"step {review.step}")
        yield replace(item, step=review.step, findings=review.findings, judge=", ".join(models) or "unobserved")


def _of_an_inspection(entry: Entry, inspection: Inspection) -> Iterator[Item]:
    if inspection.verdict in _OPEN and (found := inspection.deliverable):
        yield Item(
            record=entry.number,
            created=entry.created,
            draw=_draw(entry, ""),
            name=inspection.file,
            task=inspection.task,
            judge=_judge(found),
            findings=inspection.findings,
            terms=inspection.terms,
            deliverable=found,
        )


def _about_a_commit(entry: Entry, report: Report, name: str) -> Item:
    return Item(
        record=entry.number,
        created=entry.created,
        draw=_draw(entry, name),
        name=name,
        task=report.contract.terms.task if report.contract else "",
        judge=BY_CODE,
        subject=report.subject,
        base=report.base.commit if report.base else "",
        contract=report.contract,
    )


def _judge(found: DeliverableFacts) -> str:
    if not found.judgment or not (rounds := found.judgment.rounds):
        return BY_CODE
    return ", ".join(model for each in rounds for model in each.observed_models or (each.judge,))


def _draw(entry: Entry, name: str) -> float:
    return int(digest([entry.digest, name])[:8], 16) / 16**8
