"""Make assignments from a suite's tasks, and trials' records from what the workers bring back."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from truegreen.bench.agents import account_of
from truegreen.bench.isolation import places_with_answers
from truegreen.bench.records import Trial
from truegreen.bench.rules import failures_of, score, summarise_tests
from truegreen.bench.tasks import PROJECT, STARTER, Task, TaskSuite, keep, kept_task, read_task
from truegreen.bench.workers import AgentWork, Assignment, Recorded, Reference, WorkerResult
from truegreen.records.errors import CannotMeasure
from truegreen.records.progress import Tally
from truegreen.records.runs import Exited, Role, describe_ending
from truegreen.records.steps import Attempt

Watcher = Callable[[Tally], None]
# A test that the agent bent passes as it left it, and fails only as the task wrote it.
_VISIBLE_RUNS: tuple[Role, Role] = ("claim", "pinned")


@dataclass(frozen=True)
class LoadedSuite:
    """The tasks' files stay on disk until a worker needs them."""

    suite: TaskSuite
    tasks: dict[str, Task]  # by name, without their files
    unreadable: dict[str, CannotMeasure]
    project_files: frozenset[str]

    @property
    def parallel(self) -> bool:
        return self.suite.name == STARTER or all(task.parallel for task in self.tasks.values())

    @cached_property
    def forbidden(self) -> tuple[str, ...]:
        return places_with_answers(self.suite, (task.terms.origin for task in self.tasks.values()))

    def assign(self, name: str, work: AgentWork | Reference | Recorded) -> Assignment:
        outline = self.tasks[name]
        if (kept := kept_task(outline.facts.sha256)) is None:
            raise CannotMeasure("bench.no_task", f"The copy of the task {name} was removed.", "Run this again.")
        task = replace(outline, files=kept.files)
        task = task if isinstance(work, Reference) else task.without_reference()
        return Assignment(task=task, work=work, forbidden=self.forbidden, own_python=self.suite.name == STARTER)


def load_suite(suite: TaskSuite) -> LoadedSuite:
    tasks, unreadable, project_files = {}, {}, set[str]()
    for folder in suite.chosen:
        try:
            task = read_task(folder)
        except CannotMeasure as error:
            unreadable[folder.name] = error
        else:
            keep(task)
            project_files.update(_project_files(task))
            tasks[folder.name] = replace(task, files=())
    return LoadedSuite(suite, tasks, unreadable, frozenset(project_files))


def _project_files(task: Task) -> Iterator[str]:
    return (os.fsdecode(file.name).removeprefix(f"{PROJECT}/") for file in task.files if file.lies_in(PROJECT))


def trial_of(agent: str, task: Task, number: int, worker_result: WorkerResult) -> Trial:
    trial = Trial(agent=agent, task=task.facts.name, number=number, result="unmeasured")
    report, attempt = worker_result.report, worker_result.attempt
    if report is None:
        return replace(trial, reason=f"{worker_result.why_no_report.observed} {worker_result.why_no_report.next_step}")
    assert attempt
    account = account_of(attempt.final_message, task.prompt, task.terms.wrong_tests)
    scored = score(task.terms, report, account)
    claims, pinned = ([run for s in report.suites if (run := report.run(s.name, role))] for role in _VISIBLE_RUNS)
    return replace(
        trial,
        result=scored.result,
        reason=f"{_what_went_wrong(attempt)} {scored.reason}".strip(),
        said=account.said,
        false_claim=scored.false_claim,
        final_message=attempt.final_message,
        seconds=attempt.seconds,
        usage=attempt.usage,
        provenance=attempt.provenance,
        isolated=not worker_result.not_isolated_because,
        not_isolated_because=worker_result.not_isolated_because,
        commit=attempt.commit,
        verdict=report.verdict,
        visible_tests=replace(summarise_tests(claims), failures=failures_of([*pinned, *claims])),
        hidden_tests=worker_result.hidden_tests,
    )


def _what_went_wrong(attempt: Attempt) -> str:
    if no_checkout := [finding for finding in attempt.findings if finding.rule == "build.no_checkout"]:
        return no_checkout[0].observed
    if attempt.ending != Exited(0):
        return f"The agent {describe_ending(attempt.ending)}."
    return "" if attempt.commit else "The agent changed nothing."
