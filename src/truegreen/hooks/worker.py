"""The detached process that checks one tree: `python -m truegreen.hooks.worker REQUEST OUTCOME`."""

import contextlib
import dataclasses
import signal
import sys
import time
from pathlib import Path

import msgspec
from msgspec.structs import replace

from truegreen.engine.request import Request
from truegreen.files.state_folder import home_folder
from truegreen.files.writing import write_whole
from truegreen.git.ancestry import users_commit
from truegreen.git.repository import Repository
from truegreen.git.revisions import OUR_OWN
from truegreen.git.trees import Tree, differing
from truegreen.hooks import red_pins
from truegreen.hooks.checks import CheckRequest, SideFiles, not_measured
from truegreen.hooks.records import CheckOutcome, RedPin, SoFar
from truegreen.ledger.database import Ledger
from truegreen.records.codec import encode
from truegreen.records.contract import CONTRACT_FILE
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report
from truegreen.records.findings import Finding
from truegreen.records.progress import Progress, Status
from truegreen.rules.early_failure import BadNews
from truegreen.rules.suite import SuiteView
from truegreen.verifier.bases import Bases
from truegreen.verifier.recording import record_for_a_session
from truegreen.verifier.verification import verify

_PROGRESS_SECONDS = 0.5


class _ProgressFile:
    """Keeps what is known so far, for a stop that cannot wait any longer. It counts none but head's own tests."""

    def __init__(self, file: Path) -> None:
        self._file, self._written, self._written_at = file, SoFar(), 0.0
        self._tests: Progress | None = None

    def note(self, status: Status) -> None:
        self._tests = status.progress if status.is_of_head else self._tests
        known = SoFar(status.activity, self._tests or Progress(), bool(self._tests) and not status.is_of_head)
        if known != self._written and time.monotonic() >= self._written_at + _PROGRESS_SECONDS:
            write_whole(self._file, encode(known))
            self._written, self._written_at = known, time.monotonic()


def check(wanted: CheckRequest, folder: Path, side: SideFiles) -> CheckOutcome:
    request = Request(
        folder=folder, subject=wanted.subject, base=wanted.base, recorded=False, at_a_stop=wanted.at_a_stop
    )
    claimed = dataclasses.replace(
        request, claimed_checks=wanted.claimed_checks, listener=_ProgressFile(side.so_far).note
    )

    def tell(news: BadNews) -> None:
        write_whole(side.early_failure, encode(news))

    if wanted.early_seconds:
        from truegreen.verifier.bad_news import verify_with_a_scout

        report = verify_with_a_scout(claimed, tell, seconds=wanted.early_seconds, red=wanted.were_red)
    else:
        report = verify(claimed)
    report = _recorded(report, folder, "the session's base", affects_holds=True)
    is_green = any(SuiteView(report, suite).green for suite in report.suites)
    about_pins = [finding for pin in wanted.red_pins if is_green for finding in _cross(pin, request, report)]
    may_have_skipped = wanted.lacks_secrets and any(run.counts.skipped or run.counts.deselected for run in report.runs)
    return CheckOutcome(report, tuple(about_pins), conclusive=not may_have_skipped)


def _cross(pin: RedPin, request: Request, main: Report) -> list[Finding]:
    assert main.base
    assert main.subject
    with Repository(request.folder, home_folder()) as repository:
        then, now, base = (Tree(repository, c) for c in (pin.commit, main.subject.commit, main.base.commit))
        sides = [suite.sides for suite in main.suites]
        if all({each.get(path) for each in sides} - {None} == {"code"} for path in differing(then, now)):
            return []
        # The snapshot is the agent's work, so the contract in it must not come into force.
        contracts = [path for path in differing(then, base) if path.rpartition("/")[2] == CONTRACT_FILE]
        base_tree = then.with_files({path: base.entries.get(path) for path in contracts})
        crossed = verify(dataclasses.replace(request, base=base_tree.commit, at_a_stop=True, only_crosses=True))
        if findings := red_pins.findings_about(pin, crossed, main):
            _recorded(crossed, request.folder, "an earlier stop of the session", affects_holds=False)
        return findings


def _recorded(report: Report, folder: Path, base_chosen_as: str, *, affects_holds: bool) -> Report:
    """Record the report as a session's, so that it is never taken for one that the person asked for."""
    if (subject := report.subject) is None:
        return report
    with Repository(folder, home_folder()) as repository, Ledger(repository.home) as ledger:
        if base := report.base:
            whose = "" if users_commit(repository, base.commit) == base.commit else f", {OUR_OWN}"
            report = replace(report, base=replace(base, chosen_as=base_chosen_as + whose))
        return record_for_a_session(Bases(repository, ledger, subject), report, affects_holds=affects_holds)


def main(request_file: str, outcome_file: str) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    side = SideFiles(Path(outcome_file))
    with contextlib.suppress(KeyboardInterrupt):
        try:
            outcome = check(msgspec.json.decode(Path(request_file).read_bytes(), type=CheckRequest), Path.cwd(), side)
        except CannotMeasure as error:
            outcome = not_measured(error)
        except OSError as error:
            outcome = not_measured(CannotMeasure.from_system(error))
        write_whole(outcome_file, encode(outcome))
        if side.promised.exists():
            from truegreen.hooks import desktop, messages

            desktop.notify(*messages.for_the_desktop(Path.cwd().name, outcome.findings))
        side.remove()


if __name__ == "__main__":
    main(*sys.argv[1:])
