"""Work that goes on beside the caller's, in a thread and a slot of its own."""

import math
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from truegreen.process.slots import Slot, take_slot
from truegreen.records.progress import Listener, Progress, Status

Result = TypeVar("Result")
_TICK_SECONDS, _PAUSE_SECONDS = 0.2, 0.05


class _Abandoned(BaseException):
    """Unwinds work that is no longer wanted."""


class Beside(Generic[Result]):
    """Only a help: what it does not deliver, the caller does itself. `work` must not use the caller's ledger."""

    def __init__(
        self, work: Callable[[Slot, Listener], Result], folder: Path, slot: int, may_begin: Callable[[], bool]
    ) -> None:
        self.has_begun = False
        self._result: Result | None = None
        self._status: Status | None = None
        self._is_abandoned = threading.Event()
        self._thread = threading.Thread(target=self._work, args=[work, folder, slot, may_begin])
        self._thread.start()

    @property
    def tests_done(self) -> int:
        return self._status.progress.done if self._status else 0

    def result(
        self, listener: Listener, patience_seconds: float = math.inf, *, limit_seconds: float = math.inf
    ) -> Result | None:
        """None if it had not begun, went wrong, or stood still for so long, as a test does that waits for a server."""
        seen, since = self._status, time.monotonic()
        end = since + limit_seconds
        while self.has_begun and self._thread.is_alive() and time.monotonic() < min(since + patience_seconds, end):
            if (status := self._status) != seen:
                seen, since = status, time.monotonic()
            if status:
                listener(status)
            self._thread.join(_TICK_SECONDS)
        self.close()
        return self._result

    def close(self) -> None:
        """End the work, if it still goes on."""
        self._is_abandoned.set()
        self._thread.join()

    def _work(
        self, work: Callable[[Slot, Listener], Result], folder: Path, number: int, may_begin: Callable[[], bool]
    ) -> None:
        while not may_begin():
            if self._is_abandoned.wait(_PAUSE_SECONDS):
                return
        try:
            with take_slot(folder, first=number, waiting=self._stop_if_abandoned) as slot:
                self.has_begun = True
                self._result = work(slot, self._note)
        except (_Abandoned, Exception):  # noqa: BLE001 - a lasting fault comes up again when the caller does the work
            return

    def _note(self, status: Status) -> None:
        """A run tells its listener often, which makes that the place to stop it. Its failures are no news yet."""
        self._status = Status(status.activity, Progress(status.progress.done, status.progress.total))
        self._stop_if_abandoned()

    def _stop_if_abandoned(self) -> None:
        if self._is_abandoned.is_set():
            raise _Abandoned
