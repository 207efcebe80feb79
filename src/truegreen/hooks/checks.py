"""Start, await and read a session's checks. Each runs detached, and only the newest tree's goes on."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from truegreen.files import locks
from truegreen.files.stamps import tail
from truegreen.files.writing import make_folder, write_whole
from truegreen.hooks.fingerprint import settings_fingerprint
from truegreen.hooks.locations import home, short_hash
from truegreen.hooks.records import CheckOutcome, RedPin, SoFar
from truegreen.hooks.session import Session
from truegreen.hooks.session_base import repository_of
from truegreen.ledger.database import Ledger
from truegreen.masking.masker import masked_error
from truegreen.records.checks import CheckKind
from truegreen.records.codec import encode
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report, Subject
from truegreen.records.findings import unmeasured
from truegreen.rules.early_failure import BadNews

_POLL_SECONDS = 0.03
_ENDING_SECONDS = 10


class CheckRequest(Struct, frozen=True, kw_only=True):
    """What a detached worker is asked to check."""

    subject: Subject
    base: str
    red_pins: tuple[RedPin, ...] = ()
    lacks_secrets: bool = False  # it runs without some variables that the hooks have
    at_a_stop: bool = True  # False if the agent asked for the tests to be run
    claimed_checks: tuple[CheckKind, ...] = ()  # the final message speaks of these
    early_seconds: float = 0.0  # for this long, a broken test is wanted before the whole run has ended
    were_red: tuple[str, ...] = ()  # the tests that were last reported in that way


class SideFiles:
    """What a stop and its worker tell each other before there is an outcome."""

    def __init__(self, outcome: Path) -> None:
        self.early_failure = outcome.with_suffix(".early")
        self.so_far = outcome.with_suffix(".progress")
        self.promised = outcome.with_suffix(".promised")  # the stop has gone, and the person waits for the result

    def remove(self) -> None:
        for file in (self.early_failure, self.so_far, self.promised):
            file.unlink(missing_ok=True)


def not_measured(error: CannotMeasure) -> CheckOutcome:
    found = (unmeasured(masked_error(error)),)
    return CheckOutcome(Report(verdict="error", findings=found, obstacles=found, rules_version=0))


def own_command(module: str) -> list[str]:
    """Needs no PATH, and imports nothing from the repository that it is started in."""
    return [sys.executable, "-EP", "-m", module]


class DetachedCheck:
    def __init__(self, session: Session, key: str) -> None:
        self._session, self.key = session, key
        self._request, self._outcome, self._lock, self._log = (
            Path(session.file(f"{key}.{part}")) for part in ("order", "outcome", "running", "log")
        )
        self._side = SideFiles(self._outcome)

    @classmethod
    def of(cls, session: Session, subject: Subject) -> "DetachedCheck":
        return cls(session, short_hash(f"{subject.tree} {session.base.commit} {settings_fingerprint(session.root)}"))

    @classmethod
    def newest(cls, session: Session) -> "DetachedCheck | None":
        requests = sorted(Path(session.folder).glob("*.order"), key=os.path.getmtime)
        return cls(session, requests[-1].stem) if requests else None

    @property
    def is_running(self) -> bool:
        return bool(self._worker())

    def outcome(self) -> CheckOutcome | None:
        """With today's acceptances, so that accepting a finding needs no new check."""
        try:
            outcome = msgspec.json.decode(self._outcome.read_bytes(), type=CheckOutcome)
        except (FileNotFoundError, msgspec.DecodeError):
            return None
        if not any(finding.severity == "review" for finding in (*outcome.report.findings, *outcome.about_red_pins)):
            return outcome
        from truegreen.verifier.acceptances import Acceptances  # slow to import, and seldom needed

        with repository_of(self._session) as repository, Ledger(repository.home) as ledger:
            store = Acceptances(repository, ledger)
            about_red_pins = store.applied(replace(outcome.report, findings=outcome.about_red_pins)).findings
            return replace(outcome, report=store.applied(outcome.report), about_red_pins=about_red_pins)

    def ensure(
        self,
        subject: Subject,
        variables: Mapping[str, str],
        *,
        lacks_secrets: bool = False,
        at_a_stop: bool = True,
        claimed_checks: tuple[CheckKind, ...] = (),
        early_seconds: float = 0.0,
    ) -> None:
        """At a stop, a green outcome stands. Any other is measured again, since its cause may have been mended."""
        already_claimed = self._claimed_checks()
        if not set(claimed_checks) <= set(already_claimed):  # a check made for an earlier message did not run these
            self._stop_and_forget()
        known = self.outcome()
        is_green = at_a_stop and known and known.verdict in ("pass", "review") and known.conclusive
        if is_green or self._worker() or (known and known.conclusive and self._session.check.pending == self.key):
            return
        make_folder(self._session.folder)
        self._end_the_others()
        self._outcome.unlink(missing_ok=True)
        self._side.remove()
        pins = msgspec.convert(self._session.base.red_pins, tuple[RedPin, ...])
        request = CheckRequest(
            subject=subject,
            base=self._session.base.commit,
            red_pins=pins,
            lacks_secrets=lacks_secrets,
            at_a_stop=at_a_stop,
            claimed_checks=tuple(sorted({*already_claimed, *claimed_checks})),
            early_seconds=early_seconds,
            were_red=tuple(self._session.check.early_tests),
        )
        write_whole(str(self._request), encode(request))
        self._start(variables)

    def _claimed_checks(self) -> tuple[CheckKind, ...]:
        try:
            return msgspec.json.decode(self._request.read_bytes(), type=CheckRequest).claimed_checks
        except (FileNotFoundError, msgspec.DecodeError):
            return ()

    def _stop_and_forget(self) -> None:
        """Wait for a running worker to go, so that its outcome is not taken for its successor's."""
        if worker := self._worker():
            with contextlib.suppress(ProcessLookupError):
                os.kill(worker, signal.SIGTERM)
            self.wait(_ENDING_SECONDS)
        for file in (self._outcome, self._lock):
            file.unlink(missing_ok=True)

    def wait(self, seconds: float) -> CheckOutcome | None:
        """None if it is still running."""
        deadline = time.monotonic() + seconds
        while not self._outcome.exists() and self._worker():
            if time.monotonic() >= deadline:
                return None
            time.sleep(_POLL_SECONDS)
        if outcome := self.outcome():
            return outcome
        problem = f"The check ended without a result. {tail(self._log, lines=1)}".strip()
        return not_measured(CannotMeasure("internal", problem, "Run `truegreen verify`."))

    def wait_for_bad_news(self, seconds: float) -> BadNews | None:
        """None if the time ran out, or the check has ended."""
        deadline = time.monotonic() + seconds
        while self._worker() and time.monotonic() < deadline:
            with contextlib.suppress(FileNotFoundError):
                return msgspec.json.decode(self._side.early_failure.read_bytes(), type=BadNews)
            time.sleep(_POLL_SECONDS)
        return None

    def so_far(self) -> SoFar:
        try:
            return msgspec.json.decode(self._side.so_far.read_bytes(), type=SoFar)
        except (FileNotFoundError, msgspec.DecodeError):
            return SoFar()

    @contextlib.contextmanager
    def attended(self) -> Iterator[None]:
        """While a stop waits. If the check goes on after that, its worker tells the person's desktop at the end."""
        self._side.promised.unlink(missing_ok=True)
        try:
            yield
        finally:
            if self._worker():
                self._side.promised.touch()

    def _start(self, variables: Mapping[str, str]) -> None:
        self._lock.unlink(missing_ok=True)  # a worker that has delivered may not have let go of it yet
        with locks.hold(self._lock) as lock, self._log.open("wb") as log:
            worker = subprocess.Popen(
                [*own_command("truegreen.hooks.worker"), self._request, self._outcome],
                cwd=self._session.project_folder,
                env={**variables, "TRUEGREEN_HOME": home()},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock.fileno()],
                start_new_session=True,
            )
            lock.write(b"%d" % worker.pid)
        threading.Thread(target=worker.wait, daemon=True).start()

    def _worker(self) -> int:
        """Its process id, or 0. The worker holds the lock while it lives, so the id is never a stranger's."""
        holder = locks.note_of_holder(self._lock)
        return int(holder) if holder and not self._outcome.exists() else 0

    def end(self) -> None:
        if worker := self._worker():
            with contextlib.suppress(ProcessLookupError):
                os.kill(worker, signal.SIGTERM)
        unread = [self._outcome] if self._session.check.pending == self.key else []
        for file in {self._request, self._outcome, self._lock, self._log}.difference(unread):
            file.unlink(missing_ok=True)
        self._side.remove()

    def _end_the_others(self) -> None:
        keys = {file.stem for file in Path(self._session.folder).iterdir() if file.suffix in (".running", ".outcome")}
        for key in keys - {self.key}:
            DetachedCheck(self._session, key).end()
