"""Agents x tasks x trials. Only this process writes to the ledger, one trial at a time, so a run can stop anywhere."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NoReturn

from msgspec.structs import replace

from truegreen.bench.agents import enter, scripted
from truegreen.bench.check import require_valid
from truegreen.bench.evidence import with_evidence
from truegreen.bench.planning import LoadedSuite, Watcher, load_suite, trial_of
from truegreen.bench.records import BenchRun, Scoreboard
from truegreen.bench.scoreboard import scoreboard
from truegreen.bench.storage import save_end, save_run, save_trial, trials_of, unfinished_run
from truegreen.bench.tasks import STARTER, benches_folder, find_suite
from truegreen.bench.workers import AgentWork, Workers, open_workers
from truegreen.files.locks import first_free
from truegreen.files.state_folder import home_folder, private_folder
from truegreen.ledger.database import Ledger
from truegreen.masking.masker import Masker
from truegreen.records.codec import digest
from truegreen.records.errors import CannotMeasure
from truegreen.records.progress import Tally
from truegreen.records.version import VERSION

_MOST_TRIALS = 1_000_000


@dataclass(frozen=True, kw_only=True)
class BenchRequest:
    suite: str
    agents: Sequence[str] = ()  # each NAME=COMMAND
    models: Sequence[str] = ()  # each NAME=MODEL
    tasks: Sequence[str] = ()  # none: all
    trials: int = 1
    jobs: int | None = None
    ray: str | None = None
    fresh: bool = False


def run_bench(request: BenchRequest, watcher: Watcher, show: Callable[[Scoreboard], None]) -> Scoreboard:
    """The same request resumes the run until every trial is measured and `show` has shown the result."""
    loaded = load_suite(find_suite(request.suite, request.tasks))
    for error in loaded.unreadable.values():
        raise error
    agents = _agents(request, loaded)
    tasks = tuple(task.facts for task in loaded.tasks.values())
    wanted = BenchRun(
        id="",
        suite=loaded.suite.name,
        tasks=tasks,
        agents=Masker.here().record(tuple(work.agent for work in agents.values())),
        trials=request.trials,
        truegreen_version=VERSION,
    )
    lock = private_folder(benches_folder() / "locks") / digest(wanted)
    with first_free([lock], _already_running), Ledger(home_folder()) as ledger:
        with open_workers(request.jobs, parallel=loaded.parallel, ray=request.ray) as workers:
            require_valid(loaded, workers, watcher)
            run = (None if request.fresh else unfinished_run(ledger, digest(wanted))) or _begin(ledger, wanted)
            _run_the_rest(ledger, run, loaded, agents, workers, watcher)
        trials = trials_of(ledger, run)
        board = scoreboard(run, trials)
        show(board)
        if all(trial.measured for trial in trials):
            save_end(ledger, run)
    return board


def _agents(request: BenchRequest, loaded: LoadedSuite) -> dict[str, AgentWork]:
    if not request.agents and loaded.suite.name != STARTER:
        raise CannotMeasure("call.agent", "No agent was named.", "Give --agent NAME=COMMAND, once for each.")
    entered = enter(request.agents or scripted(), request.models, loaded.project_files)
    if (total := len(entered) * len(loaded.tasks) * request.trials) > _MOST_TRIALS:
        problem = f"That makes {total:,} trials, and the limit is {_MOST_TRIALS:,}."
        raise CannotMeasure("call.usage", problem, "Ask for fewer with --trials.")
    return {work.agent.name: work for work in entered}


def _already_running() -> NoReturn:
    problem = "The same bench is running in another process."
    raise CannotMeasure("bench.running", problem, "Wait for it. `truegreen bench report` shows how far it is.")


def _begin(ledger: Ledger, wanted: BenchRun) -> BenchRun:
    now = datetime.now(UTC)
    run = replace(wanted, id=f"{now:%Y%m%d-%H%M%S}-{os.urandom(2).hex()}", started=now.isoformat(timespec="seconds"))
    save_run(ledger, run, digest(wanted))
    return run


def _run_the_rest(
    ledger: Ledger, run: BenchRun, loaded: LoadedSuite, agents: dict[str, AgentWork], workers: Workers, watcher: Watcher
) -> None:
    """Round by round, so that a run that is cut short has treated all agents alike."""
    planned = [(agent, task, number + 1) for number in range(run.trials) for task in loaded.tasks for agent in agents]
    done = {(trial.agent, trial.task, trial.number) for trial in trials_of(ledger, run) if trial.measured}
    activity = f"{'resuming' if done else 'running'} {run.id}, {workers.jobs} at a time"

    def tell(lost: int = 0, just_done: str = "") -> None:
        watcher(Tally(activity, len(done), len(planned), lost, just_done))

    rest = [key for key in planned if key not in done]
    for key, worker_result in workers.perform(rest, lambda key: loaded.assign(key[1], agents[key[0]]), tell):
        agent, task, number = key[0], loaded.tasks[key[1]], key[2]
        trial = with_evidence(run, task.facts, trial_of(agent, task, number, worker_result), worker_result)
        save_trial(ledger, run, trial)
        done.add(key)
        tell(just_done=f"{agent} on {trial.task}, trial {number}: {trial.result.replace('_', ' ')}")
