"""Keep a pool of workers busy. Each piece of work comes back exactly once, also if its worker is lost.

The driver sends an `Assignment` and gets a `WorkerResult`. Both are plain data, so any transport will do.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from subprocess import PIPE
from typing import Protocol, TypeVar

import msgspec
from msgspec import Struct

from truegreen.bench.records import BenchAgent, TestsSeen
from truegreen.bench.tasks import Task
from truegreen.process.disk_space import temporary_folder
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report
from truegreen.records.findings import Finding, unmeasured
from truegreen.records.steps import Attempt

_WORKER = (sys.executable, "-P", "-m", "truegreen.bench.trial")
Key = TypeVar("Key")
_TRIES = 3
_TICK_SECONDS = 0.5


class AgentWork(Struct, frozen=True, tag="agent"):
    agent: BenchAgent
    scripts: dict[str, bytes] = {}  # files that its command names, for a worker that lacks them


class Reference(Struct, frozen=True, tag="reference"):
    """The task's own fix, or no change where it has none."""


class Recorded(Struct, frozen=True, tag="recorded"):
    """An agent's work, as git objects on top of the task's one commit. Empty if it changed nothing."""

    commit: str = ""
    pack: bytes = b""


class Assignment(Struct, frozen=True, kw_only=True):
    task: Task
    work: AgentWork | Reference | Recorded
    forbidden: tuple[str, ...] = ()  # places that hold answers
    own_python: bool = False  # run under truegreen's interpreter, whatever environment is active


class WorkerResult(Struct, frozen=True, kw_only=True):
    """Facts only. The driver applies the rules."""

    report: Report | None = None  # None: see `obstacle`
    obstacle: Finding | None = None
    attempt: Attempt | None = None
    work: Recorded = Recorded()
    diff: bytes = b""
    log: bytes = b""  # the agent's output, gzipped
    hidden_tests: TestsSeen = TestsSeen()
    hidden_failures: tuple[str, ...] = ()  # only for the author of the task
    not_isolated_because: str = ""

    @property
    def why_no_report(self) -> Finding:
        assert self.obstacle
        return self.obstacle


class WorkerLost(Exception):
    """The worker ended without an answer. That says nothing about the agent."""


def ask_a_worker(assignment: bytes) -> bytes:
    """The worker has a session of its own: Ctrl-C is for the driver, and must not look like the agent's crash."""
    with tempfile.TemporaryFile(dir=temporary_folder(os.environ)) as errors:
        child = subprocess.Popen(_WORKER, stdin=PIPE, stdout=PIPE, stderr=errors, start_new_session=True)
        with child:
            assert child.stdin
            assert child.stdout
            with contextlib.suppress(BrokenPipeError):
                child.stdin.write(b"%d\n%s" % (len(assignment), assignment))
                child.stdin.flush()
            answer = child.stdout.read()
            child.wait()
        if child.returncode:
            errors.seek(0)
            last_line = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise WorkerLost(last_line or f"it ended with status {child.returncode}")
    return answer


class LocalPool:
    """Runs each assignment in a process of its own, on this machine."""

    def __init__(self) -> None:
        self.cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

    def start(self, assignment: bytes) -> "Future[bytes]":
        answer: Future[bytes] = Future()

        def wait() -> None:
            try:
                answer.set_result(ask_a_worker(assignment))
            except Exception as error:  # noqa: BLE001
                answer.set_exception(error)

        threading.Thread(target=wait, daemon=True).start()
        return answer


class Pool(Protocol):
    cores: int

    def start(self, assignment: bytes) -> "Future[bytes]": ...


@dataclass(frozen=True)
class Workers:
    """A pool, and how many assignments it is given at a time."""

    pool: Pool
    jobs: int

    def perform(
        self, keys: Iterable[Key], assign: Callable[[Key], Assignment], tick: Callable[[int], None]
    ) -> Iterator[tuple[Key, WorkerResult]]:
        """In the order in which they end. `tick` is told how many workers were lost so far."""
        waiting, lost = deque((key, 1) for key in keys), 0
        running: dict[Future[bytes], tuple[Key, int]] = {}
        while waiting or running:
            while waiting and len(running) < self.jobs:
                key, tries = waiting.popleft()
                running[self.pool.start(msgspec.msgpack.encode(assign(key)))] = key, tries
            tick(lost)
            for answer in wait(running, _TICK_SECONDS, FIRST_COMPLETED).done:
                key, tries = running.pop(answer)
                if (error := answer.exception()) is None:
                    yield key, msgspec.json.decode(answer.result(), type=WorkerResult)
                elif tries == _TRIES:
                    yield key, _lost(error)
                else:
                    lost += 1
                    waiting.appendleft((key, tries + 1))


@contextlib.contextmanager
def open_workers(jobs: int | None, *, parallel: bool, ray: str | None = None) -> Iterator[Workers]:
    """Tests that share a database or a port would fail each other, so by default only `parallel` ones overlap."""
    with contextlib.ExitStack() as stack:
        pool: Pool = LocalPool()
        if ray is not None:
            from truegreen.bench.cluster import connected

            pool = stack.enter_context(connected(ray))
        yield Workers(pool, jobs or (pool.cores if parallel else 1))


def _lost(error: BaseException) -> WorkerResult:
    last_line = str(error).strip().rpartition("\n")[2].rstrip(".")
    problem = f"Its worker was lost {_TRIES} times: {last_line}."
    next_step = "Check the machine's memory and disk, and that every node has this truegreen."
    return WorkerResult(obstacle=unmeasured(CannotMeasure("bench.worker_lost", problem, next_step)))
