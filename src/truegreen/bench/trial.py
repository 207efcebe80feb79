"""The process of one trial: an `Assignment` on standard input, and a `WorkerResult` on standard output.

It has a state folder of its own, so that no trial sees another's. Standard input stays open. When it closes, the driver
is gone, and this process ends at once. The clean-up processes of its folder and its runs remove what is left.
"""

import io
import os
import sys
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import assert_never

import msgspec
from msgspec.structs import replace

from truegreen.bench import isolation
from truegreen.bench.agents import brief, on_this_machine
from truegreen.bench.rules import failures_of, summarise_tests
from truegreen.bench.tasks import PROJECT, REFERENCE, REFERENCE_PATCH, File, Task, benches_folder
from truegreen.bench.workers import AgentWork, Assignment, Recorded, Reference, WorkerResult
from truegreen.engine.request import Request
from truegreen.evidence.export import without_home
from truegreen.evidence.sharing import numbered
from truegreen.files.locks import first_free
from truegreen.files.state_folder import home_folder, private_folder
from truegreen.git.checkout import copy_into, exclude
from truegreen.git.command import Git, GitFailed
from truegreen.git.repository import OUR_IDENTITY, Repository
from truegreen.git.trees import Tree
from truegreen.ledger.reports import get_run, log_file
from truegreen.masking.masker import Masker, masked_error
from truegreen.process import cleanup
from truegreen.process.sandbox import Sandbox
from truegreen.process.slots import guarded
from truegreen.records.codec import encode
from truegreen.records.contract import CONTRACT_FILE
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report
from truegreen.records.findings import unmeasured
from truegreen.records.runs import Exited, NotStarted, Run, describe_ending
from truegreen.records.steps import Attempt
from truegreen.verifier.history import open_history
from truegreen.verifier.verification import verify
from truegreen.workflow.build import BuildRequest, build

# No setting of this machine may change a byte of the commit.
_PLAIN_GIT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", **OUR_IDENTITY}
_LARGEST_DIFF_BYTES = 4 << 20
_NOT_FOUND = (Exited(126), Exited(127))  # as a shell says it
_LARGEST_LOG_BYTES = 16 << 20
_MOST_ON_A_MACHINE = 128


class Layout:
    """A task, laid out as a repository of one commit that has the same id on every machine."""

    def __init__(self, task: Task, folder: Path) -> None:
        self._task, self._folder = task, folder
        self.project, self.contract = folder / PROJECT, folder / CONTRACT_FILE
        self.project.mkdir(parents=True)
        _write(task.files, folder)
        self._git = Git(self.project, _PLAIN_GIT, (f"core.attributesFile={os.devnull}",))
        self._git.output("init", "-q", "-b", "main", "--template=", "--object-format=sha1")
        self.base = self._commit("Start")
        self._lend_the_environment()

    def _commit(self, title: str) -> str:
        self._git.output("add", "--all", "--force", "--", ".", *(f":(exclude){name}" for name in self._lent()))
        self._git.output("commit", "-q", "--allow-empty", "-m", title)
        return self._git.text("rev-parse", "HEAD")

    def _lent(self) -> list[str]:
        if not (environment := self._task.terms.environment):
            return []
        return ["node_modules" if Path(environment).name == "node_modules" else ".venv"]

    def _lend_the_environment(self) -> None:
        environment = self._task.terms.environment
        (self.project / ".git/info").mkdir(exist_ok=True)
        for name in self._lent():
            if not os.path.isdir(environment):
                problem = f"The task's environment {environment} is not on {os.uname().nodename}."
                raise CannotMeasure("task.environment", problem, "Create it, or correct `environment` in task.toml.")
            (self.project / name).symlink_to(environment)
            exclude(self.project, name)

    def commit_the_reference(self) -> str:
        if not self._task.has_reference:
            return self.base
        if (patch := self._folder / REFERENCE_PATCH).is_file():
            try:
                self._git.output("apply", "--whitespace=nowarn", str(patch))
            except GitFailed as error:
                problem = f"{REFERENCE_PATCH} does not apply to the project: {error.complaint}."
                raise CannotMeasure("task.invalid", problem, "Make it with `git diff --binary`.") from error
        for file in self._task.files:
            if file.lies_in(REFERENCE):
                name = os.fsdecode(file.name)
                copy_into(self.project, name.removeprefix(f"{REFERENCE}/"), self._folder / name)
        return self._commit("The reference fix")

    def restore(self, work: Recorded) -> str:
        if not work.commit:
            return self.base
        self._git.output("unpack-objects", "-q", stdin=work.pack)
        return work.commit

    def record(self, commit: str) -> tuple[Recorded, bytes]:
        """The work for a replay, and its diff for a person."""
        if not commit:
            return Recorded(), b""
        pack = self._git.output("pack-objects", "-q", "--revs", "--stdout", stdin=f"{commit}\n^{self.base}\n".encode())
        diff = self._git.output("diff", "--no-ext-diff", "--no-textconv", self.base, commit)
        return Recorded(commit, pack), b"".join(Masker.here().stream(io.BytesIO(diff[:_LARGEST_DIFF_BYTES])))


def perform(assignment: Assignment, folder: Path, home: Path) -> WorkerResult:
    """`folder` is empty, and lies in the user's state folder `home`."""
    layout, work = Layout(assignment.task, folder / "task"), assignment.work
    command, shown = on_this_machine(work, folder / "agent") if isinstance(work, AgentWork) else ([], [])
    sandbox = isolation.sandbox_for(assignment, home, shown)
    _set_variables(assignment, folder / "state")
    match work:
        case AgentWork():
            done = _run_agent(assignment, work, command, layout, sandbox)
        case Reference():
            done = _verified(layout, layout.commit_the_reference(), sandbox)
        case Recorded():
            done = _verified(layout, layout.restore(work), sandbox)
        case _:
            assert_never(work)
    assert done.report
    hidden = _hidden_runs(layout, done.report)
    with Repository(layout.project, folder / "state") as repository:
        not_isolated_because = isolation.why_not_isolated(
            assignment, done.report, sandbox, Tree(repository, layout.base)
        )
    return replace(
        done,
        report=without_home(done.report, folder),
        hidden_tests=replace(summarise_tests(hidden), failures=failures_of(hidden)),
        hidden_failures=tuple(f"{test.id}: {test.message}" for run in hidden for test in run.failures[:10]),
        not_isolated_because=not_isolated_because,
    )


def main() -> None:
    size = int(sys.stdin.buffer.readline() or sys.exit(1))
    assignment = msgspec.msgpack.decode(sys.stdin.buffer.read(size), type=Assignment)
    threading.Thread(target=_end_with_the_driver, daemon=True).start()
    try:
        worker_result = _in_a_folder(assignment)
    except (CannotMeasure, OSError) as error:
        worker_result = WorkerResult(obstacle=unmeasured(masked_error(error)))
    sys.stdout.buffer.write(encode(worker_result))


def _end_with_the_driver() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _in_a_folder(assignment: Assignment) -> WorkerResult:
    home, work = home_folder(), private_folder(benches_folder() / "work")
    with first_free([work / f"{number}.lock" for number in range(_MOST_ON_A_MACHINE)], lambda: None) as lock:
        folder = work / os.path.basename(lock.name).removesuffix(".lock")
        with guarded(folder, lock):
            try:
                return perform(assignment, folder, home)
            finally:
                cleanup.remove(str(folder))


def _write(files: Iterable[File], folder: Path) -> None:
    """Links come last, so that nothing is written through one."""
    for file in sorted(files, key=lambda file: file.kind == "link"):
        path = folder / os.fsdecode(file.name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if file.kind == "link":
            path.symlink_to(os.fsdecode(file.data))
        else:
            path.write_bytes(file.data)
            path.chmod(0o755 if file.kind == "program" else 0o644)


def _set_variables(assignment: Assignment, state: Path) -> None:
    """truegreen's own interpreter has pytest, and stands in where a task finds no other."""
    own, path = os.path.dirname(sys.executable), os.environ.get("PATH", os.defpath)
    os.environ["TRUEGREEN_HOME"] = str(state)
    os.environ["PATH"] = os.pathsep.join([own, path] if assignment.own_python else [path, own])
    active = ("VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT") if assignment.own_python else ()
    for name in (*active, *(name for name in os.environ if name.startswith("RAY_"))):
        os.environ.pop(name, None)


def _run_agent(
    assignment: Assignment, work: AgentWork, command: list[str], layout: Layout, sandbox: Sandbox
) -> WorkerResult:
    """The agent has one attempt, since the findings on it would reveal the hidden tests to a second."""
    request = BuildRequest(
        command=tuple(command),
        folder=layout.project,
        contract=layout.contract,
        model=work.agent.model,
        brief=brief(assignment.task.prompt),
        attempts=1,
        sandbox=sandbox,
    )
    built = build(request)
    if not built.attempts:
        obstacle = built.findings[0]
        if obstacle.rule != "build.no_checkout":
            raise CannotMeasure(obstacle.rule, obstacle.observed, obstacle.next_step)
        no_checkout = Attempt(ending=Exited(0), seconds=built.seconds, verdict="fail", findings=(obstacle,))
        return replace(_verified(layout, layout.base, sandbox), attempt=no_checkout)
    [attempt] = built.attempts
    _require_a_start(attempt)
    recorded, diff = layout.record(attempt.commit)
    log = log_file(Path(os.environ["TRUEGREEN_HOME"]), attempt.log_sha256)
    return WorkerResult(
        report=_report_of(attempt, layout) if attempt.commit else _verified(layout, layout.base, sandbox).report,
        attempt=attempt,
        work=recorded,
        diff=diff,
        log=log.read_bytes() if log.stat().st_size <= _LARGEST_LOG_BYTES else b"",
    )


def _require_a_start(attempt: Attempt) -> None:
    """An agent that crashes or runs out of time has failed. One that could not be started has not."""
    output = attempt.final_message.strip()
    no_sandbox = attempt.ending == Exited(1) and output.startswith("bwrap: ")
    if not attempt.commit and (isinstance(attempt.ending, NotStarted) or attempt.ending in _NOT_FOUND or no_sandbox):
        problem = f"The agent {describe_ending(attempt.ending)}" + (f": {output[-300:]}" if output else "") + "."
        raise CannotMeasure("bench.no_agent", problem, "Check its command. It starts in the trial's checkout.")


def _report_of(attempt: Attempt, layout: Layout) -> Report:
    if attempt.record is None:
        raise CannotMeasure(attempt.findings[0].rule, attempt.findings[0].observed, attempt.findings[0].next_step)
    with open_history(layout.project) as history:
        return numbered(history, attempt.record)


def _verified(layout: Layout, commit: str, sandbox: Sandbox) -> WorkerResult:
    request = Request(
        folder=layout.project, revision=commit, base=layout.base, contract=layout.contract, outer_sandbox=sandbox
    )
    return WorkerResult(report=verify(request))


def _hidden_runs(layout: Layout, report: Report) -> list[Run]:
    sealed = [run.sealed for suite in report.suites if (run := report.run(suite.name, "held_out", "pinned"))]
    with open_history(layout.project) as history:
        return [get_run(history.ledger, key) for key in sealed]


if __name__ == "__main__":
    main()
