"""The Python API, exported from `truegreen`."""

from collections.abc import Generator, Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from truegreen.engine.request import Request
from truegreen.grading.records import Grade
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report
from truegreen.records.findings import Finding
from truegreen.records.runs import Run
from truegreen.verifier import verification

__all__ = ["Finding", "Grade", "Report", "Run", "grade", "verify"]


def verify(
    repository: str | PathLike[str] = ".",
    rev: str | None = None,
    *,
    base: str | None = None,
    contract: str | PathLike[str] | None = None,
    command: str | Sequence[str] = (),
    fresh: bool = False,
    allow_base_failures: bool = False,
) -> Report:
    """Do what `truegreen verify` does in that folder. What cannot be measured gives `error`, not an exception."""
    request = Request(
        folder=Path(repository).expanduser(),
        revision=rev,
        base=base,
        contract=None if contract is None else Path(contract).expanduser(),
        command=(command,) if isinstance(command, str) else tuple(command),
        fresh=fresh,
        allow_base_failures=allow_base_failures,
    )
    return verification.verify(request)


def grade(
    instances: str | PathLike[str] | Mapping[str, Any] | Iterable[Mapping[str, Any]],
    predictions: str | PathLike[str] | Mapping[str, Any] | Iterable[Mapping[str, Any]],
    *,
    repos: str | PathLike[str],
    settings: str | PathLike[str] | Mapping[str, Any] | None = None,
    jobs: int = 1,
) -> Generator[Grade, None, None]:
    """Grade patches against SWE-bench instances, and yield one `Grade` for each prediction, in their order.

    A prediction that cannot be measured gives `error`. A call that cannot be understood raises ValueError, at once.
    """
    from truegreen.grading.grader import Grader
    from truegreen.grading.inputs import GOLD, Instances, files_of, rows_of
    from truegreen.grading.settings import Settings

    try:
        known = Instances(instances)
        grader = Grader(
            instances=known,
            repos=Path(repos).expanduser(),
            settings=Settings(settings),
            jobs=jobs,
            hidden=files_of(predictions),
        )
        is_gold = isinstance(predictions, str) and predictions == GOLD
        return grader.in_order(map(known.gold, known.ids) if is_gold else rows_of(predictions))
    except CannotMeasure as error:
        raise ValueError(str(error)) from None
