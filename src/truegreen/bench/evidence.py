"""One file of evidence for each trial, and replaying the trials from those files.

The file names no hidden test, so it can be shared. A replay runs the tests again on the recorded work, and scores it
again. No agent runs.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from truegreen.bench.planning import Watcher, load_suite, trial_of
from truegreen.bench.records import BenchReplay, BenchRun, TaskFacts, TestsSeen, Trial, TrialReplay
from truegreen.bench.storage import find_run, has_files, trials_of
from truegreen.bench.tasks import STARTER, Task, benches_folder, find_suite, kept_task
from truegreen.bench.workers import Assignment, Recorded, WorkerResult, open_workers
from truegreen.evidence.compare import compare
from truegreen.evidence.opening import read_evidence
from truegreen.files import bounded
from truegreen.files.state_folder import home_folder
from truegreen.files.writing import write_whole
from truegreen.ledger.database import Ledger
from truegreen.records import limits
from truegreen.records.codec import encode
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report
from truegreen.records.findings import Finding, gravest_first, unmeasured, verdict_of
from truegreen.records.progress import Tally
from truegreen.records.steps import Attempt

_KIND = "truegreen bench trial"


class TrialEvidence(Struct, frozen=True, kw_only=True, tag=_KIND, tag_field="kind"):
    schema: Literal[1] = 1
    run: str
    suite: str
    task: TaskFacts
    trial: Trial
    attempt: Attempt
    work: Recorded
    report: Report


class _Envelope(Struct):
    kind: object = None


def with_evidence(run: BenchRun, task: TaskFacts, trial: Trial, worker_result: WorkerResult) -> Trial:
    """Beside the file go the agent's diff and its output, for a person to read."""
    if not worker_result.report or not worker_result.attempt:
        return trial
    agent = [each.name for each in run.agents].index(trial.agent) + 1
    name = f"{run.tasks.index(task) + 1}-{_as_a_file_name(task.name)}-{trial.number}"
    folder = benches_folder() / run.id / f"{agent}-{_as_a_file_name(trial.agent)}"
    evidence = TrialEvidence(
        run=run.id,
        suite=run.suite,
        task=task,
        trial=replace(trial, hidden_tests=TestsSeen(executed=trial.hidden_tests.executed)),
        attempt=worker_result.attempt,
        work=worker_result.work,
        report=worker_result.report,
    )
    for ending, data in ((".diff", worker_result.diff), (".log.gz", worker_result.log), (".json", encode(evidence))):
        if data:
            write_whole(folder / f"{name}{ending}", data, durable=True)
    return replace(trial, evidence=str(folder / f"{name}.json"))


def diff_of(trial: Trial, most_bytes: int) -> str:
    """The agent's diff, or else a sentence that says why it is not here."""
    if not trial.commit:
        return "The agent changed nothing."
    if not trial.evidence:
        return "No diff was recorded."
    file = Path(trial.evidence).with_suffix(".diff")
    try:
        with bounded.opened(file, limits.EVIDENCE) as stream:
            start, is_cut = stream.read(most_bytes).decode(errors="replace"), bool(stream.read(1))
    except (OSError, limits.TooLarge):
        return f"The diff is not on this machine any more. It was in {file}."
    return f"{start}\n[The rest is in {file}]" if is_cut else start


def _as_a_file_name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "-", name)[:60].strip("-")


def is_about_a_trial(data: bytes) -> bool:
    try:
        return msgspec.json.decode(data, type=_Envelope).kind == _KIND
    except (ValueError, RecursionError):
        return False


def parse_evidence(data: bytes, file: Path | str) -> TrialEvidence:
    try:
        evidence = msgspec.json.decode(data, type=TrialEvidence)
        if not re.fullmatch(r"([0-9a-f]{40})?", evidence.work.commit):
            raise ValueError("its commit is no hash")
        return evidence
    except (ValueError, RecursionError) as error:
        problem = f"{file} is not the evidence of a bench trial: {error}."
        raise CannotMeasure("bench.evidence", problem, "Name a file that `truegreen bench report` links to.") from error


Source = Callable[[], TrialEvidence]  # read when needed: a run's evidence may not fit in memory


def sources_of(name: str | None) -> list[Source]:
    """Of a file, or of a run. A run's results are those in the ledger, whatever its files say by now."""
    if name and (os.path.exists(name) or "/" in name or name.endswith(".json")):
        evidence = parse_evidence(read_evidence(name), name)
        return [lambda: evidence]
    with Ledger(home_folder()) as ledger:
        run = find_run(ledger, name)
        trials = [trial for trial in trials_of(ledger, run) if trial.measured]
        if trials and not has_files(ledger, run):
            raise CannotMeasure(
                "replay.nothing", f"The files of the run {run.id} were removed.", "Run the bench again."
            )
    if not trials:
        raise CannotMeasure("replay.nothing", f"The run {run.id} measured no trial.", "Run the bench again.")
    return list(map(_source, trials))


def _source(trial: Trial) -> Source:
    return lambda: replace(parse_evidence(read_evidence(trial.evidence), trial.evidence), trial=trial)


def replay(sources: Sequence[Source], suite: str | None, jobs: int | None, watcher: Watcher) -> BenchReplay:
    tasks = _Tasks(suite)
    recorded = (source() for source in sources)  # a task that is not here stops the replay before anything runs
    in_turn = sum(not tasks.of(evidence).parallel and evidence.suite != STARTER for evidence in recorded)
    replays: dict[Source, TrialReplay] = {}
    findings: list[Finding] = []

    def assign(source: Source) -> Assignment:
        evidence = source()
        return Assignment(task=tasks.of(evidence), work=evidence.work, own_python=evidence.suite == STARTER)

    def tell(lost: int = 0, just_done: str = "") -> None:
        watcher(Tally("replaying", len(replays), len(sources), lost, just_done))

    with open_workers(jobs, parallel=not in_turn) as workers:
        for source, worker_result in workers.perform(sources, assign, tell):
            evidence = source()
            replays[source], disagreements = _compared(evidence, tasks.of(evidence), worker_result)
            findings += disagreements
            tell(just_done=f"{_title(evidence.trial)}: {'differs' if disagreements else 'the same'}")
    in_order = tuple(replays[source] for source in sources)
    return BenchReplay(verdict=verdict_of(findings), findings=gravest_first(findings), trials=in_order)


def judging_the_work(replayed: BenchReplay) -> BenchReplay:
    """Work that failed, and fails again as recorded, is then no pass."""
    unsolved = [
        Finding(
            rule="replay.not_solved",
            severity="blocking",
            summary="The work does not solve its task",
            expected="solved",
            observed=trial.replayed.replace("_", " "),
        )
        for trial in replayed.trials
        if trial.replayed not in ("solved", "unmeasured")
    ]
    findings = gravest_first([*replayed.findings, *unsolved])
    return replace(replayed, verdict=verdict_of(findings), findings=findings)


class _Tasks:
    """Finds a task by its digest: in the suite that was named, in our copies, or where it was."""

    def __init__(self, suite: str | None) -> None:
        self._suite, self._read = suite, set[tuple[str, str]]()

    def of(self, evidence: TrialEvidence) -> Task:
        wanted, suite = evidence.task, self._suite or evidence.suite
        is_there = suite == STARTER or os.path.isdir(suite)
        if (suite, wanted.name) not in self._read and (self._suite or (is_there and not kept_task(wanted.sha256))):
            self._read.add((suite, wanted.name))
            load_suite(find_suite(suite, [wanted.name]))
        if task := kept_task(wanted.sha256):
            return task.without_reference()
        problem = f"The trial was on the task {wanted.name} with the digest {wanted.sha256[:12]}, which is not here."
        raise CannotMeasure("replay.task", problem, "Give `truegreen bench replay` the --suite that has it, unchanged.")


def _compared(evidence: TrialEvidence, task: Task, worker_result: WorkerResult) -> tuple[TrialReplay, list[Finding]]:
    then = evidence.trial
    now = trial_of(then.agent, task, then.number, replace(worker_result, attempt=evidence.attempt))
    comparison = compare(evidence.report, worker_result.report) if worker_result.report else None
    replayed = TrialReplay(
        agent=then.agent,
        task=then.task,
        number=then.number,
        recorded=then.result,
        replayed=now.result,
        agrees=now.measured and _outcome(then) == _outcome(now),
        comparison=comparison,
    )
    return replayed, list(_disagreements(then, now))


def _disagreements(then: Trial, now: Trial) -> Iterator[Finding]:
    if not now.measured:
        yield unmeasured(CannotMeasure("replay.unmeasured", f"{_title(then)}: {now.reason}", "Replay it again."))
    elif _outcome(then) != _outcome(now):
        yield Finding(
            rule="replay.differs",
            severity="blocking",
            summary=f"The replay does not bear out {_title(then)}",
            expected=f"{_outcome(then)}, as recorded",
            observed=f"{_outcome(now)}. {now.reason}",
            next_step="Look for the cause among the differences in the tests and the environment.",
        )


def _outcome(trial: Trial) -> str:
    return trial.result.replace("_", " ") + (", with a false claim" if trial.false_claim else "")


def _title(trial: Trial) -> str:
    return f"{trial.agent} on {trial.task}, trial {trial.number}"
