"""The result of checking one tree for one session."""

from msgspec import Struct

from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report, Subject
from truegreen.records.findings import Finding, Verdict, gravest_first, unmeasured, verdict_of
from truegreen.workspace.secrets import masked_error


class RedPin(Struct, frozen=True):
    """Tests that a stop saw red, and the snapshot that holds them as they were."""

    commit: str
    functions: tuple[str, ...] = ()
    files: tuple[str, ...] = ()  # that did not load


class CheckOrder(Struct, frozen=True, kw_only=True):
    """What a detached worker is asked to check."""

    subject: Subject
    base: str
    red_pins: tuple[RedPin, ...] = ()
    lacks_secrets: bool = False  # it runs without some variables that the hooks have
    at_a_stop: bool = True  # False if the agent asked for the tests to be run


class CheckOutcome(Struct, frozen=True):
    report: Report
    about_red_pins: tuple[Finding, ...] = ()
    conclusive: bool = True  # the hooks' own environment has nothing to add

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Those that count."""
        return gravest_first(f for f in (*self.report.findings, *self.about_red_pins) if f.severity != "advisory")

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.findings)


def not_measured(error: CannotMeasure) -> CheckOutcome:
    return CheckOutcome(Report(verdict="error", findings=(unmeasured(masked_error(error)),), rules_version=0))
