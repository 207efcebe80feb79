"""Share a list of jobs between two prepared checkouts. Each takes the next job when it is free.

The first checkout works in the caller's thread, which alone tells the listener and receives Ctrl-C. The second is only
a help: if its slot is taken, the first does everything. Whatever ends one of them early ends the other's run too.
"""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Generic, TypeVar

from truegreen.engine.checkout import PreparedCheckout
from truegreen.process.slots import take_slot
from truegreen.records.progress import Status

Result = TypeVar("Result")
_TICK_SECONDS = 0.2


class _Stopped(BaseException):
    """Unwinds work that is no longer wanted."""


class SharedJobs(Generic[Result]):
    def __init__(self, first: PreparedCheckout, jobs: Sequence[Callable[[PreparedCheckout], Result]]) -> None:
        self._first, self._waiting = first, deque(enumerate(jobs))
        self._results: dict[int, Result] = {}
        self._is_stopped = False
        self._error: BaseException | None = None
        self._status: Status | None = None

    def results(self) -> list[Result]:
        beside = threading.Thread(target=self._work_beside)
        beside.start()
        try:
            self._work(replace(self._first, listener=self._tell))
            while beside.is_alive():
                beside.join(_TICK_SECONDS)
                if self._status:
                    self._tell(self._status)
        finally:
            self._is_stopped = True
            beside.join()
        self._raise_the_others_error()
        return [result for _, result in sorted(self._results.items())]

    def _work(self, checkout: PreparedCheckout) -> None:
        while not self._is_stopped:
            try:
                number, job = self._waiting.popleft()
            except IndexError:
                return
            self._results[number] = job(checkout)

    def _work_beside(self) -> None:
        try:
            with take_slot(self._first.context.repository.work_folder, first=1, waiting=self._wait_for_slot) as slot:
                self._work(replace(self._first, slot=slot, listener=self._note))
        except _Stopped:
            return
        except BaseException as error:  # noqa: BLE001 - it is raised again in the caller's thread
            self._error, self._is_stopped = error, True

    def _wait_for_slot(self) -> None:
        if self._is_stopped or not self._waiting:
            raise _Stopped

    def _note(self, status: Status) -> None:
        """A run tells its listener often, which makes that the place to stop it from another thread."""
        self._status = status
        if self._is_stopped:
            raise _Stopped

    def _tell(self, status: Status) -> None:
        self._raise_the_others_error()
        self._first.listener(status)

    def _raise_the_others_error(self) -> None:
        if self._error:
            raise self._error
