"""Which findings a person has accepted.

An acceptance is bound to content, so it outlasts commits and rebases, and ends when that content changes. A finding
about changed tests is accepted test by test. Say a person accepts a finding about `test_fine`, and the agent later
bends `test_fee` in the same file. One finding then covers both tests. It is open, and only `test_fee` is new in it.
"""

from collections.abc import Iterable, Sequence
from typing import get_args

from msgspec.structs import replace

from truegreen.records.findings import Acceptance, AcceptedBy, Finding, change_id, finding_id


def parts_of(finding: Finding) -> tuple[str, ...]:
    """What must be accepted for the finding to be: each of its changed tests, or else the finding as a whole."""
    return tuple(change_id(finding.rule, test) for test in finding.changed_tests) or (finding_id(finding),)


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
