"""Which findings a person has accepted.

An acceptance is bound to content, so it outlasts commits and rebases, and ends when that content changes. A finding
about changed tests is accepted test by test. Say a person accepts a finding about `test_fine`, and the agent later
bends `test_fee` in the same file. One finding then covers both tests. It is open, and only `test_fee` is new in it.

Any other finding is bound to the edits in the files that it names. So accepting one edit to the contract does not
accept the next, although both findings read the same.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import get_args

from msgspec.structs import replace

from truegreen.records.acceptances import FindingChoice
from truegreen.records.codec import digest, sha256
from truegreen.records.facts import Report
from truegreen.records.findings import Acceptance, AcceptedBy, Finding, change_id, finding_id, verdict_of


def parts_of(finding: Finding) -> tuple[str, ...]:
    """What must be accepted for the finding to be: each of its changed tests, or else the finding as a whole."""
    return tuple(change_id(finding.rule, test) for test in finding.changed_tests) or (finding_id(finding),)


def files_to_bind(finding: Finding) -> set[str]:
    """Those whose edits an acceptance of this finding is bound to. None if the finding says itself what it rests on."""
    if finding.severity != "review" or finding.changed_tests or finding.content:
        return set()
    return {*finding.files, *([finding.location.path] if finding.location else [])}


def edit_digest(old: bytes, new: bytes) -> str:
    """Of the lines that were removed and added. Other people's edits, which a rebase brings in, do not change it."""
    before, after = Counter(old.splitlines()), Counter(new.splitlines())
    return digest([sha256(b"\n".join(lines.elements())) for lines in (before - after, after - before)])[:32]


def bound(finding: Finding, edits: Mapping[str, str]) -> Finding:
    own = {path: edits[path] for path in files_to_bind(finding) if path in edits}
    return replace(finding, content=digest(own)[:32]) if own else finding


def parts_under_review(findings: Iterable[Finding]) -> frozenset[str]:
    return frozenset(part for finding in findings if finding.severity == "review" for part in parts_of(finding))


def with_acceptances(report: Report, acceptances: Sequence[Acceptance]) -> Report:
    """The report with these in place of its own. Its findings stay, so one that older rules made is not judged anew."""
    findings = marked(report.findings, acceptances)
    return replace(report, acceptances=tuple(acceptances), findings=findings, verdict=verdict_of(findings))


def counting_only(report: Report, kinds: Collection[AcceptedBy]) -> Report:
    return with_acceptances(report, [acceptance for acceptance in report.acceptances if acceptance.by in kinds])


def after_withdrawals(acceptances: Iterable[Acceptance], withdrawals: Iterable[FindingChoice]) -> Iterator[Acceptance]:
    """A withdrawal names what it ends, so no clock decides, and a later acceptance of the same finding stands."""
    ended = {(source, part) for each in withdrawals for source in each.ends for part in each.parts}
    for acceptance in acceptances:
        if left := tuple(part for part in acceptance.parts if (acceptance.source, part) not in ended):
            yield replace(acceptance, parts=left)


def marked(findings: Iterable[Finding], acceptances: Sequence[Acceptance]) -> tuple[Finding, ...]:
    """Each finding with its id and its acceptance. One that rests on several acceptances shows the weakest."""
    weakest_first = sorted(acceptances, key=_strength)
    strongest = {part: acceptance for acceptance in weakest_first for part in acceptance.parts}

    def mark(finding: Finding) -> Finding:
        found = [strongest.get(part) if finding.severity == "review" else None for part in parts_of(finding)]
        tests = (replace(test, accepted=bool(each)) for test, each in zip(finding.changed_tests, found, strict=False))
        accepted = min(filter(None, found), key=_strength) if all(found) else None
        return replace(finding, id=finding_id(finding), accepted=accepted, changed_tests=tuple(tests))

    return tuple(map(mark, findings))


def _strength(acceptance: Acceptance) -> int:
    return get_args(AcceptedBy).index(acceptance.by)
