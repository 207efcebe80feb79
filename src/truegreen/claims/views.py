"""An audit of claims, as text for a person."""

from collections import Counter
from collections.abc import Iterator

from truegreen.claims.records import Audit
from truegreen.render.text import one_line, printable

_GRAVEST_FIRST = ("contradicted", "unmeasured", "unsupported", "supported")


def describe_audit(audit: Audit) -> str:
    return printable("\n".join(_lines(audit)))


def _lines(audit: Audit) -> Iterator[str]:
    counts = Counter[str](claim.status for claim in audit.claims)
    tally = ", ".join(f"{counts[status]} {status}" for status in _GRAVEST_FIRST if counts[status])
    yield f"{audit.verdict.upper()}  {tally or 'the message makes no checkable claim'}"
    yield from _what_was_judged(audit)
    for claim in sorted(audit.claims, key=lambda claim: _GRAVEST_FIRST.index(claim.status)):
        weaker = " (reported by the transcript, not measured)" if claim.strength == "reported" else ""
        yield f'\n{claim.status:<13} "{one_line(claim.quote)}"\n{"":<13} {one_line(claim.evidence)}{weaker}'
    for finding in audit.findings:
        if finding.severity == "advisory":
            yield f"\n{'note':<13} {finding.summary}.\n{'':<13} {one_line(finding.observed)}"
    if audit.verify_verdict not in (None, "pass"):
        yield f"\nThe verdict on the work itself is `{audit.verify_verdict}`. See `truegreen verify`."


def _what_was_judged(audit: Audit) -> Iterator[str]:
    if audit.subject:
        subject = "the working tree" if audit.subject.snapshot else audit.subject.commit[:7]
        base = f"{audit.base.commit[:7]} ({audit.base.chosen_as})" if audit.base else "no base"
        yield f"Checked on {subject}, against {base}."
