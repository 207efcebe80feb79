"""Keep the latest few instances ready, each made once however many threads ask for it."""

import contextlib
import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from truegreen.bench.grading.clones import find_clone, usual_places
from truegreen.bench.grading.exam import Exam
from truegreen.bench.grading.settings import Table
from truegreen.ledger.database import Ledger
from truegreen.records.errors import CannotMeasure
from truegreen.records.grades import Instance
from truegreen.verifier.request import Request
from truegreen.workspace.home import home_folder
from truegreen.workspace.repository import Repository


@dataclass
class _Kept:
    exam: Exam | None = None
    obstacle: CannotMeasure | None = None
    users: int = 0
    making: threading.Lock = field(default_factory=threading.Lock)
    opened: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)


class Exams:
    def __init__(
        self, repos: Path, request: Request, most: int, *, named_clones: Sequence[Path], files: Sequence[Path]
    ) -> None:
        """The clones and the files are hidden from every patch."""
        self._repos, self._request, self._most = repos, request, most
        self._named_clones, self._files = list(dict.fromkeys(named_clones)), files
        self._ledger: Ledger | None = None
        self._kept: OrderedDict[str, _Kept] = OrderedDict()
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def of(self, instance: Instance, settings: Table) -> Iterator[Exam]:
        with self._lock:
            kept = self._kept.setdefault(instance.instance_id, _Kept())
            self._kept.move_to_end(instance.instance_id)
            kept.users += 1
        try:
            with kept.making:
                kept.exam = kept.exam or self._make(instance, settings, kept)
            yield kept.exam
        finally:
            with self._lock:
                kept.users -= 1
            self._keep(self._most)

    def close(self) -> None:
        self._keep(0)
        if self._ledger:
            self._ledger.__exit__()

    def _keep(self, most: int) -> None:
        with self._lock:
            idle = [name for name, kept in self._kept.items() if not kept.users]
            for name in idle[: max(len(self._kept) - most, 0)]:
                self._kept.pop(name).opened.close()

    def _make(self, instance: Instance, settings: Table, kept: _Kept) -> Exam:
        """A set-up command may take long to fail, so it does that once for all of an instance's patches."""
        if kept.obstacle:
            raise CannotMeasure(kept.obstacle.rule, kept.obstacle.problem, kept.obstacle.next_step)
        with self._lock:  # opened here, so that a state folder that cannot be used is each grade's error
            ledger = self._ledger = self._ledger or Ledger(home_folder())
        with contextlib.ExitStack() as opened:
            clone = find_clone(instance, self._repos, settings)
            repository = opened.enter_context(Repository(clone, ledger.home))
            others = [*usual_places(instance, self._repos), *self._named_clones]
            try:
                exam = Exam(
                    instance, settings, repository, ledger, self._request, other_clones=others, files=self._files
                )
            except CannotMeasure as error:
                kept.obstacle = error if error.rule == "environment.setup_failed" else None
                raise
            kept.opened = opened.pop_all()
        return exam
