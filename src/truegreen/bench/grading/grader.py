"""Grade a stream of predictions on several threads. Whatever goes wrong with one is its own `error`."""

import itertools
import os
import threading
import traceback
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

from truegreen.bench.grading.exams import Exams
from truegreen.bench.grading.inputs import Fields, Instances, names_in, prediction_from
from truegreen.bench.grading.marking import mark
from truegreen.bench.grading.settings import Settings
from truegreen.records.codec import digest
from truegreen.records.errors import CannotMeasure
from truegreen.records.findings import Finding, unmeasured, verdict_of
from truegreen.records.grades import Grade
from truegreen.records.progress import Status
from truegreen.records.version import VERSION
from truegreen.rules import patches
from truegreen.rules.graded import Graded
from truegreen.verifier.request import Request
from truegreen.workspace.secrets import masked_error

_FEWEST_EXAMS_KEPT = 16
_SIGNAL_SECONDS = 0.2  # a signal that comes just as a wait begins is not acted on until the wait ends


@dataclass(frozen=True, kw_only=True)
class Grader:
    instances: Instances
    repos: Path
    settings: Settings
    jobs: int = 1
    fresh: bool = False
    hidden: Sequence[Path] = ()  # files of predictions and of grades, which tell one patch what others did

    def __post_init__(self) -> None:
        if not self.repos.is_dir():
            raise CannotMeasure(
                "call.repos", f"{self.repos} is not a folder.", "Name the folder that holds the clones."
            )
        if self.jobs < 1:
            raise CannotMeasure("call.usage", f"`jobs` is {self.jobs}.", "Give 1 or more.")

    def inputs_sha256(self, row: Fields) -> str:
        """Empty for a prediction that cannot be graded."""
        try:
            prediction = prediction_from(row)
            instance = self.instances[prediction.instance_id]
        except CannotMeasure:
            return ""
        return digest([VERSION, prediction, instance, self.settings.of(instance)])

    def as_completed(self, rows: Iterable[Fields]) -> Generator[tuple[int, Grade], None, None]:
        """Each grade with its prediction's place. Closing the generator ends the runs that are under way."""
        stopped = threading.Event()

        def stop_if_told(_: Status) -> None:
            if stopped.is_set():
                raise KeyboardInterrupt

        request = Request(fresh=self.fresh, listener=stop_if_told)
        files, most = [*self.instances.files, *self.hidden], max(2 * self.jobs, _FEWEST_EXAMS_KEPT)
        exams = Exams(self.repos.absolute(), request, most, named_clones=self.settings.clones, files=files)
        pool, waiting = ThreadPoolExecutor(self.jobs), enumerate(rows)
        pending: dict[Future[Grade], int] = {}
        try:
            while True:
                for place, row in itertools.islice(waiting, 2 * self.jobs - len(pending)):
                    pending[pool.submit(self._grade, row, exams)] = place
                if not pending:
                    return
                for future in wait(pending, _SIGNAL_SECONDS, FIRST_COMPLETED).done:
                    yield pending.pop(future), future.result()
        finally:
            stopped.set()
            pool.shutdown(cancel_futures=True)
            exams.close()

    def in_order(self, rows: Iterable[Fields]) -> Generator[Grade, None, None]:
        early: dict[int, Grade] = {}
        due, grades = 0, self.as_completed(rows)
        try:
            for place, grade in grades:
                early[place] = grade
                while due in early:
                    yield early.pop(due)
                    due += 1
        finally:
            grades.close()

    def _grade(self, row: Fields, exams: Exams) -> Grade:
        try:
            return self._record(row, *self._measure(row, exams))
        except CannotMeasure as error:
            obstacle = error
        except OSError as error:
            obstacle = CannotMeasure.from_system(error)
        except Exception as error:  # noqa: BLE001 - our own bug is no verdict on the patch, and must not end the batch
            if os.environ.get("TRUEGREEN_DEBUG"):
                traceback.print_exc()
            problem = f"truegreen itself failed: {type(error).__name__}: {error}."
            obstacle = CannotMeasure("internal", problem, "Set TRUEGREEN_DEBUG=1 and report the output.")
        return self._record(row, (unmeasured(masked_error(obstacle)),), None)

    def _measure(self, row: Fields, exams: Exams) -> tuple[tuple[Finding, ...], Graded | None]:
        prediction = prediction_from(row)
        instance = self.instances[prediction.instance_id]
        if not prediction.model_patch:
            return (patches.EMPTY,), None
        with exams.of(instance, self.settings.of(instance)) as exam:
            return mark(exam, prediction.model_patch)

    def _record(self, row: Fields, findings: tuple[Finding, ...], graded: Graded | None) -> Grade:
        (name, model), verdict = names_in(row), verdict_of(findings)
        return Grade(
            instance_id=name,
            model_name_or_path=model,
            resolved=verdict == "pass",
            verdict=verdict,
            findings=findings,
            tests_status=graded.status() if graded else {},
            inputs_sha256=self.inputs_sha256(row),
            run=graded.run if graded else None,
        )
