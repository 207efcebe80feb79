"""An audit of claims, as text for a person."""

from collections import Counter
from collections.abc import Iterator

from truegreen.claims.records import Audit
from truegreen.render.text import one_line, printable
from truegreen.rules.wording import plural

_GRAVEST_FIRST = ("contradicted", "unmeasured", "unsupported", "supported")
_UNCHECKED_SHOWN = 8


def describe_audit(audit: Audit) -> str:
    return printable("\n".join(_lines(audit)))


def _lines(audit: Audit) -> Iterator[str]:
    counts = Counter[str](claim.status for claim in audit.claims)
    tally = [f"{counts[status]} {status}" for status in _GRAVEST_FIRST if counts[status]]
    if audit.unchecked_count:
        tally = [*(tally or ["no claim checked"]), f"{plural(audit.unchecked_count, 'statement')} not checked"]
    yield f"{audit.verdict.upper()}  {', '.join(tally) or 'the message makes no checkable claim'}"
    yield from _what_was_judged(audit)
    for claim in sorted(audit.claims, key=lambda claim: _GRAVEST_FIRST.index(claim.status)):
        weaker = " (reported by the transcript, not measured)" if claim.strength == "reported" else ""
        yield f'\n{claim.status:<13} "{one_line(claim.quote)}"\n{"":<13} {one_line(claim.evidence)}{weaker}'
    yield from _not_checked(audit)
    for finding in audit.findings:
        if finding.severity == "advisory":
            yield f"\n{'note':<13} {finding.summary}.\n{'':<13} {one_line(finding.observed)}"
    if audit.verify_verdict not in (None, "pass"):
        yield f"\nThe verdict on the work itself is `{audit.verify_verdict}`. See `truegreen verify`."


def _not_checked(audit: Audit) -> Iterator[str]:
    if audit.unchecked:
        yield ""
    for number, statement in enumerate(audit.unchecked[:_UNCHECKED_SHOWN]):
        yield f'{"" if number else "not checked":<13} "{one_line(statement.quote)}"'
        if statement.reason:
            yield f"{'':<15} {one_line(statement.reason)}"
    if audit.unchecked_count > _UNCHECKED_SHOWN:
        yield f"{'':<13} ... and {audit.unchecked_count - _UNCHECKED_SHOWN} more."
    if not audit.in_english and not audit.has_status_line:
        yield "\nProse is read only in English. End the message with a line such as `Status: done; tests: pass`."


def _what_was_judged(audit: Audit) -> Iterator[str]:
    if audit.subject:
        subject = "the working tree" if audit.subject.snapshot else audit.subject.commit[:7]
        base = f"{audit.base.commit[:7]} ({audit.base.chosen_as})" if audit.base else "no base"
        yield f"Checked on {subject}, against {base}."
