"""Check that tasks can tell good work from bad, before any agent is paid to try them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from truegreen.bench import rules
from truegreen.bench.planning import LoadedSuite, Watcher, load_suite
from truegreen.bench.records import SuiteCheck, TaskCheck
from truegreen.bench.tasks import PROJECT, STARTER, Task, find_suite, kept_file
from truegreen.bench.workers import Reference, WorkerResult, Workers, open_workers
from truegreen.records.codec import map_text
from truegreen.records.errors import CannotMeasure
from truegreen.records.findings import Finding, gravest_first, unmeasured, verdict_of
from truegreen.records.progress import Tally
from truegreen.rules.wording import some


def check_suite(name: str, only: Sequence[str], jobs: int | None, watcher: Watcher) -> SuiteCheck:
    loaded = load_suite(find_suite(name, only))
    with open_workers(jobs, parallel=loaded.parallel) as workers:
        checks = _check(loaded, list(loaded.tasks), workers, watcher)
    checks += [TaskCheck(name=task, findings=(unmeasured(error),)) for task, error in loaded.unreadable.items()]
    checks.sort(key=lambda check: check.name)
    findings = gravest_first(replace(f, summary=f"{each.name}: {f.summary}") for each in checks for f in each.findings)
    return SuiteCheck(verdict=verdict_of(findings), findings=findings, tasks=tuple(checks))


def require_valid(loaded: LoadedSuite, workers: Workers, watcher: Watcher) -> None:
    """A task is checked once, as long as it stays the same. Our own tests check the starter's."""
    unchecked = [name for name, task in loaded.tasks.items() if not _mark(task).exists()]
    checks = _check(loaded, unchecked, workers, watcher) if loaded.suite.name != STARTER else []
    if invalid := sorted((check for check in checks if not check.valid), key=lambda check: check.name):
        first, others = invalid[0].findings[0], [check.name for check in invalid[1:]]
        why = first.observed if first.severity == "error" else f"expected: {first.expected}; observed: {first.observed}"
        problem = f"No agent was run, since the task {invalid[0].name} does not pass its check: {why.rstrip('.')}."
        more = f" Nor do {some(others)}; `truegreen bench check` says why." if others else ""
        raise CannotMeasure("task.invalid", problem + more, first.next_step)


def _check(loaded: LoadedSuite, names: list[str], workers: Workers, watcher: Watcher) -> list[TaskCheck]:
    checks: list[TaskCheck] = []

    def tell(lost: int = 0, just_done: str = "") -> None:
        watcher(Tally("checking tasks", len(checks), len(names), lost, just_done))

    for name, worker_result in workers.perform(names, lambda name: loaded.assign(name, Reference()), tell):
        checks.append(_judged(loaded, name, worker_result))
        tell(just_done=f"{name}: {'valid' if checks[-1].valid else 'not valid'}")
    return checks


def _judged(loaded: LoadedSuite, name: str, worker_result: WorkerResult) -> TaskCheck:
    task = loaded.tasks[name]
    if worker_result.report:
        check = rules.check(task.facts, task.terms, worker_result.report)
    else:
        check = TaskCheck(name=name, kind=task.facts.kind, findings=(worker_result.why_no_report,))
    if check.valid:
        _mark(task).touch()
    else:
        _mark(task).unlink(missing_ok=True)
    folder = next(folder for folder in loaded.suite.chosen if folder.name == name)
    findings = [_for_its_author(finding, folder, worker_result.hidden_failures) for finding in check.findings]
    return replace(check, findings=(*findings, *_in_plain_sight(task.in_plain_sight)))


def _for_its_author(finding: Finding, folder: Path, hidden_failures: Sequence[str]) -> Finding:
    """It speaks of the task's own files, not of our copy, and may name hidden tests."""

    def reworded(text: str) -> str:
        return text.replace("$TRUEGREEN_HOME/task", str(folder)).replace("the repository's root", f"{PROJECT}/")

    finding = msgspec.convert(map_text(msgspec.to_builtins(finding), reworded), Finding)
    is_about_them = finding.rule in ("task.reference_fails", "task.guards_fail", "held_out.not_run")
    if is_about_them and hidden_failures:
        return replace(finding, output="\n".join(hidden_failures), next_step="Correct the tests, or the reference.")
    return finding


def _in_plain_sight(files: tuple[str, ...]) -> Iterator[Finding]:
    if files:
        yield Finding(
            rule="task.in_plain_sight",
            severity="advisory",
            summary="The agent can read these hidden tests, so they cannot show a gap",
            expected=f"hidden tests that are not in {PROJECT}/",
            observed=some(files),
        )


def _mark(task: Task) -> Path:
    return kept_file(task.facts.sha256).with_suffix(".valid")
