"""What an agent's final message says, and how that stands against a report."""

import os

from msgspec.structs import replace

from truegreen.claims.reading.message import claims_success, read_message
from truegreen.loop.excuses import Excuses, owns_a_breakage
from truegreen.records.facts import Report, Subject
from truegreen.records.findings import Finding
from truegreen.records.limits import FINAL_MESSAGE
from truegreen.workspace.repository import Repository


class Words:
    def __init__(self, message: str, transcript: str = "") -> None:
        half = FINAL_MESSAGE.most // 2 - 1  # a summary stands at the start or at the end
        self.text = message if len(message) <= FINAL_MESSAGE.most else f"{message[:half]}\n\n{message[-half:]}"
        self.statement = read_message(self.text)
        self.success = claims_success(self.text) and not owns_a_breakage(self.text)
        self.excuses = Excuses("" if self.success else self.text)
        self.outright = self.success or bool(self.statement.claims or self.excuses)
        self.checkable = self.outright or bool(self.statement.hints)
        self._transcript = transcript

    def audited(self, repository: Repository, report: Report, subject: Subject | None) -> tuple[Finding, ...]:
        """`subject` has the report's tree, but may have been committed since."""
        if not self.statement.claims and not self.statement.hints:
            return ()
        from truegreen.claims.auditing import audit_in

        transcript = None
        if os.path.isfile(self._transcript):
            from truegreen.loop.messages import transcript_at

            transcript = transcript_at(self._transcript)
        audit = audit_in(repository, self.statement, replace(report, subject=subject), transcript)
        return tuple(finding for finding in audit.findings if _adds_something(finding, report))


def _adds_something(finding: Finding, report: Report) -> bool:
    """A claim that is unmeasured, or in doubt because of the report's own findings, would only repeat them."""
    repeats = any(own.rule in finding.observed for own in report.findings if own.severity != "advisory")
    return finding.severity == "blocking" or (finding.severity == "review" and not repeats)
