"""Grade a file of predictions: each distinct one once, with none repeated that an earlier run finished."""

import contextlib
import difflib
import gc
import os
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import IO, NamedTuple

import msgspec

from truegreen.files.locks import try_lock
from truegreen.grading.grader import Grader
from truegreen.grading.inputs import GOLD, Fields, Rows, names_in
from truegreen.grading.records import Grade, GradeSummary, ModelSummary
from truegreen.grading.rules import EMPTY
from truegreen.grading.settings import names_of
from truegreen.records.codec import encode
from truegreen.records.errors import CannotMeasure
from truegreen.records.findings import Finding, Verdict
from truegreen.rules.wording import some

_START = b'{"schema":1,"instance_id":'
Told = Callable[[int, int, Grade | None], None]  # how many are done, out of how many, and the latest

_GRAVEST_FIRST: tuple[Verdict, ...] = ("fail", "error", "review", "pass")
_GRADES_PER_COLLECTION = 50  # syntax trees are cyclic, and the command otherwise collects seldom


class _Mark(NamedTuple):
    """As much of a grade as a summary needs."""

    verdict: Verdict
    rule: str

    @classmethod
    def of(cls, grade: Grade) -> "_Mark":
        return cls(grade.verdict, "" if grade.resolved or not grade.findings else grade.findings[0].rule)


class ResultsFile:
    """One grade a line, as JSON. It is only ever added to, so an interruption loses no finished grade."""

    def __init__(self, file: IO[bytes], path: Path) -> None:
        self._file = file
        self.earlier: dict[str, _Mark] = {}  # by the digest of their inputs; what could not be measured is left out
        whole = file.seek(0)
        for number, line in enumerate(file, 1):
            try:
                grade = msgspec.json.decode(line, type=Grade)
            except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
                if not line.endswith(b"\n") and line[: len(_START)] == _START[: len(line)]:
                    file.truncate(whole)  # we were stopped in the middle of it
                    return
                if line.strip():
                    problem = f"{path} exists, and its line {number} is not a grade."
                    raise CannotMeasure("call.output", problem, "Give -o another file.") from error
            else:
                self._note(grade)
            whole += len(line)
            if not line.endswith(b"\n"):
                file.write(b"\n")

    def add(self, grade: Grade) -> None:
        self._file.write(encode(grade) + b"\n")
        self._file.flush()

    def _note(self, grade: Grade) -> None:
        self.earlier[grade.inputs_sha256] = _Mark.of(grade)
        if grade.verdict == "error":
            del self.earlier[grade.inputs_sha256]


@contextlib.contextmanager
def results_in(path: Path) -> Iterator[ResultsFile]:
    if str(path) == "-" or (os.path.exists(path) and not path.is_file()):
        raise CannotMeasure(
            "call.output", f"{path} is not a plain file.", "Give -o a file, which a run can resume from."
        )
    with contextlib.ExitStack() as stack:
        try:
            file = stack.enter_context(path.open("a+b"))
            is_ours = try_lock(file)
        except OSError as error:
            problem = f"{path} cannot be written: {error.strerror}."
            raise CannotMeasure("call.output", problem, "Check its path.") from error
        if not is_ours:
            problem = f"Another run is writing to {path}."
            raise CannotMeasure("call.output", problem, "Wait for it, or give -o another file.")
        yield ResultsFile(file, path)


class _Item(NamedTuple):
    number: int
    instance_id: str
    model: str
    key: str


class Batch:
    def __init__(self, grader: Grader, predictions: str, only: Collection[str]) -> None:
        """Checks the call, and runs nothing yet."""
        self._grader = grader
        rows = None if predictions == GOLD else Rows(Path(predictions).expanduser())
        ids = rows.ids if rows else grader.instances.ids
        self._row: Callable[[int], Fields] = rows.__getitem__ if rows else lambda n: grader.instances.gold(ids[n])
        self._items = [self._item(number) for number, name in enumerate(ids) if not only or name in only]
        self._all_ids = [name for name in grader.instances.ids if not only or name in only]
        if absent := [name for name in only if name not in ids]:
            raise CannotMeasure("call.usage", f"There is no prediction for {some(absent)}.", "Check --only.")
        if not self._items:
            raise CannotMeasure("call.file", f"{predictions} holds no prediction.", "Check the files.")
        self._check_the_settings()

    def grade(self, results: ResultsFile | None, told: Told) -> GradeSummary:
        distinct = {item.key: item for item in self._items}
        earlier = results.earlier if results and not self._grader.fresh else {}
        marks = {key: earlier[key] for key in distinct if key in earlier}
        due = _by_instance([item for key, item in distinct.items() if key not in marks], self._grader.jobs)
        obstacles: dict[str, Finding] = {}
        told(resumed := len(marks), len(distinct), None)
        with contextlib.closing(self._grader.as_completed(self._row(item.number) for item in due)) as grades:
            for place, grade in grades:
                if results:
                    results.add(grade)
                marks[due[place].key] = _Mark.of(grade)
                if grade.verdict == "error":
                    obstacles.setdefault(grade.findings[0].rule, grade.findings[0])
                told(len(marks), len(distinct), grade)
                if len(marks) % _GRADES_PER_COLLECTION == 0:
                    gc.collect()
        verdict = min((mark.verdict for mark in marks.values()), key=_GRAVEST_FIRST.index)
        models = {model: self._tally(model, marks) for model in sorted({item.model for item in self._items})}
        return GradeSummary(verdict=verdict, models=models, findings=tuple(obstacles.values()), resumed=resumed)

    def _item(self, number: int) -> _Item:
        row = self._row(number)
        return _Item(number, *names_in(row), self._grader.inputs_sha256(row) or str(number))

    def _check_the_settings(self) -> None:
        """A mistyped table would silently leave its instances to the defaults. Spare tables alone are no mistake."""
        tables, names = set(self._grader.settings.table_names), set[str]()
        for name in self._grader.instances.ids if tables else ():
            with contextlib.suppress(CannotMeasure):
                names.update(names_of(self._grader.instances[name]))
        repositories = {name for name in names - tables if "/" in name and "@" not in name}
        for table in sorted(name for name in tables - names if "@" not in name):
            alike = [name for name in repositories if table in (name.replace("/", "__"), name.rpartition("/")[2])]
            if near := alike or difflib.get_close_matches(table, repositories, n=1, cutoff=0.9):
                problem = f"The settings' table `{table}` fits no instance."
                raise CannotMeasure("contract.invalid", problem, f'Did you mean ["{near[0]}"]?')

    def _tally(self, model: str, marks: dict[str, _Mark]) -> ModelSummary:
        items = [item for item in self._items if item.model == model]
        last = dict(sorted({item.instance_id: marks[item.key] for item in items}.items()))
        patch_counts = Counter(name for name, _ in {(item.instance_id, item.key) for item in items})
        empty = {name for name, mark in last.items() if mark.rule == EMPTY.rule}

        def ids(*verdicts: Verdict) -> list[str]:
            return [name for name, mark in last.items() if mark.verdict in verdicts and name not in empty]

        return ModelSummary(
            total_instances=len(self._all_ids),
            submitted_instances=len(last),
            completed_instances=len(ids("pass", "fail", "review")),
            resolved_instances=len(ids("pass")),
            unresolved_instances=len(ids("fail", "review")),
            empty_patch_instances=len(empty),
            error_instances=len(ids("error")),
            submitted_ids=list(last),
            completed_ids=ids("pass", "fail", "review"),
            incomplete_ids=sorted(name for name in self._all_ids if name not in last),
            resolved_ids=ids("pass"),
            unresolved_ids=ids("fail", "review"),
            empty_patch_ids=sorted(empty),
            error_ids=ids("error"),
            review_ids=ids("review"),
            duplicate_ids=sorted(name for name, count in patch_counts.items() if count > 1),
            failure_reasons={name: mark.rule for name, mark in last.items() if mark.rule},
        )


def _by_instance(items: Sequence[_Item], jobs: int) -> list[_Item]:
    """A few instances at a time, in turns: each is made ready once, and no worker waits for another to do that."""
    ranks = {name: rank for rank, name in enumerate(dict.fromkeys(item.instance_id for item in items))}
    seen: Counter[str] = Counter()

    def place(item: _Item) -> tuple[int, int]:
        seen[item.instance_id] += 1
        return ranks[item.instance_id] // jobs, seen[item.instance_id]

    return sorted(items, key=place)
