"""Bench runs and their trials. They belong to no repository."""

import contextlib
from collections.abc import Sequence
from typing import NoReturn

import msgspec

from truegreen.bench.records import BenchRun, Trial
from truegreen.files.locks import first_free
from truegreen.ledger.database import Ledger
from truegreen.ledger.documents import ANY_REPOSITORY
from truegreen.process import cleanup
from truegreen.records.codec import encode
from truegreen.records.errors import CannotMeasure

_RUN, _TRIAL, _END = "bench-run", "bench-trial", "bench-end"


def save_run(ledger: Ledger, run: BenchRun, request_digest: str) -> None:
    """`request_digest` is how the same call finds this run again."""
    ledger.append(_RUN, ANY_REPOSITORY, run.id, request_digest, summary=b"{}", body=encode(run))


def save_trial(ledger: Ledger, run: BenchRun, trial: Trial) -> None:
    ledger.append(_TRIAL, ANY_REPOSITORY, run.id, "", summary=b"{}", body=encode(trial))


def save_end(ledger: Ledger, run: BenchRun) -> None:
    ledger.append(_END, ANY_REPOSITORY, run.id, "", summary=b"{}", body=b"{}")


def unfinished_run(ledger: Ledger, request_digest: str) -> BenchRun | None:
    newest = ledger.entries(_RUN, ANY_REPOSITORY, tree=request_digest, limit=1)
    if not newest or ledger.entries(_END, ANY_REPOSITORY, commit=newest[0].commit, limit=1):
        return None
    return msgspec.json.decode(ledger.get(newest[0].body), type=BenchRun)


def runs(ledger: Ledger, limit: int = -1) -> list[BenchRun]:
    """Newest first."""
    entries = ledger.entries(_RUN, ANY_REPOSITORY, limit=limit)
    return [msgspec.json.decode(ledger.get(entry.body), type=BenchRun) for entry in entries]


def find_run(ledger: Ledger, run_id: str | None) -> BenchRun:
    """The newest run, where none is named."""
    if entries := ledger.entries(_RUN, ANY_REPOSITORY, commit=run_id, limit=1):
        return msgspec.json.decode(ledger.get(entries[0].body), type=BenchRun)
    if known := ", ".join(run.id for run in runs(ledger, limit=5)):
        raise CannotMeasure("bench.no_run", f"There is no bench run {run_id}.", f"The newest are {known}.")
    raise CannotMeasure("bench.no_run", "No bench has been run yet.", "Try `truegreen bench run starter`.")


def trials_of(ledger: Ledger, run: BenchRun) -> list[Trial]:
    """Each trial once, in the order of the run's agents and tasks. A later try replaces one that was not measured."""
    found: dict[tuple[str, str, int], Trial] = {}
    for entry in ledger.entries(_TRIAL, ANY_REPOSITORY, commit=run.id):
        trial = msgspec.json.decode(ledger.get(entry.body), type=Trial)
        found.setdefault((trial.agent, trial.task, trial.number), trial)
    numbers = range(1, run.trials + 1)
    keys = ((agent.name, task.name, number) for agent in run.agents for task in run.tasks for number in numbers)
    return [found[key] for key in keys if key in found]


def has_files(ledger: Ledger, run: BenchRun) -> bool:
    return (ledger.home / "benches" / run.id).is_dir()


def remove_files(ledger: Ledger, run_ids: Sequence[str]) -> int:
    """Remove these runs' folders, and each copy of a task that no other run can still use. Returns the bytes freed."""
    chosen, folder = {run_id: find_run(ledger, run_id) for run_id in run_ids}, ledger.home / "benches"
    with contextlib.ExitStack() as locks:
        for lock in folder.glob("locks/*"):
            locks.enter_context(first_free([lock], _a_bench_is_running))
        others = (run for run in runs(ledger) if run.id not in chosen and has_files(ledger, run))
        wanted = {task.sha256 for run in others for task in run.tasks}
        tasks = [file for file in folder.glob("tasks/[!.]*") if file.stem not in wanted]
        files = [*tasks, *(file for run_id in chosen for file in (folder / run_id).rglob("*"))]
        freed_bytes = sum(file.lstat().st_size for file in files)
        for run in chosen.values():
            if not ledger.entries(_END, ANY_REPOSITORY, commit=run.id, limit=1):
                save_end(ledger, run)  # or the same command would resume a run that has lost its first trials
            cleanup.remove(str(folder / run.id))
        for file in tasks:
            file.unlink(missing_ok=True)
    return freed_bytes


def _a_bench_is_running() -> NoReturn:
    raise CannotMeasure("bench.running", "A bench is running.", "Remove runs when it has finished.")
