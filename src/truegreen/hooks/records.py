"""What one check of a session found, as the stop policy reads it."""

from msgspec import Struct

from truegreen.records.facts import Report
from truegreen.records.findings import Finding, Verdict, gravest_first, verdict_of
from truegreen.records.progress import Progress
from truegreen.rules.checks import of_check


class RedPin(Struct, frozen=True):
    """Tests that a stop saw red, and the snapshot that holds them as they were."""

    commit: str
    functions: tuple[str, ...] = ()
    files: tuple[str, ...] = ()  # that did not load


class SoFar(Struct, frozen=True):
    """What a check that is still running has seen."""

    activity: str = ""
    tests: Progress = Progress()  # of head's whole run
    is_past_the_tests: bool = False


class CheckOutcome(Struct, frozen=True):
    report: Report
    about_red_pins: tuple[Finding, ...] = ()
    conclusive: bool = True  # False if tests may have been skipped for want of the hooks' secrets

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Those that count: neither advisory nor accepted."""
        return gravest_first(f for f in (*self.report.findings, *self.about_red_pins) if f.is_open)

    @property
    def claimed_checks_that_fail(self) -> tuple[Finding, ...]:
        """Those that are only advisories, as no contract demands them or the base fails them too."""
        claimed = [check for check in self.report.checks if set(check.kinds) & set(self.report.claimed_checks)]
        found = (finding for check in claimed if check.outcome == "failed" for finding in of_check(check))
        return tuple(finding for finding in found if finding.severity == "advisory")

    @property
    def accepted(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in (*self.report.findings, *self.about_red_pins) if finding.accepted)

    @property
    def obstacles(self) -> tuple[Finding, ...]:
        """The findings that stopped the measuring, in the verification itself or in one for a red pin."""
        return tuple(f for f in (*self.report.obstacles, *self.about_red_pins) if f.severity == "error")

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.findings)
