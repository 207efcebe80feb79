"""A disposable checkout with the project's borrowed environment, for a command or an agent that is not a test run."""

import functools
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from truegreen.engine.carried_files import dotenv_in
from truegreen.engine.environments import Environments, ResolvedEnvironment
from truegreen.engine.launcher import Launcher
from truegreen.engine.request import Context
from truegreen.engine.sandboxes import contained_queries, sandbox_on
from truegreen.engine.suites import Plan
from truegreen.files.state_folder import private_folder
from truegreen.git.checkout import WriteWatch, check_out, exclude
from truegreen.git.trees import Tree
from truegreen.masking.masker import Masker
from truegreen.process.launch import why_it_cannot_start
from truegreen.process.sandbox import mechanism
from truegreen.process.slots import Slot, take_slot
from truegreen.process.variables import inherit
from truegreen.records.contract import Suite
from truegreen.records.errors import CannotMeasure
from truegreen.records.progress import Status
from truegreen.records.runs import Containment, Ending

_SIDE_BY_SIDE = 16
_KEY_AGENTS = ("SSH_AUTH_SOCK", "SSH_AGENT_PID", "GPG_AGENT_INFO")


@dataclass(frozen=True)
class Place:
    """Where a command starts, and the suites whose environments it borrows."""

    context: Context
    plans: Sequence[Plan]
    folder: str


@dataclass(frozen=True, kw_only=True)
class Access:
    """What a command may reach beyond what the tests may."""

    secrets: tuple[str, ...] = ()
    network: bool = False
    agent: bool = False  # the user's own agent, which needs its login
    protected: bool = False  # less than the tests may: it cannot change the user's files, even at head
    everything: bool = False  # no containment, and the user's key agents: what a deploy needs


@dataclass(frozen=True, kw_only=True)
class Launched:
    ending: Ending
    seconds: float
    log: Path  # as written, until the next launch
    log_sha256: str
    log_tail: str


class StepCheckout:
    """Everything that can go wrong before the launch goes wrong in the constructor."""

    def __init__(self, place: Place, tree: Tree, slot: Slot, access: Access, code: Tree) -> None:
        """`code` is the commit whose environment it gets."""
        context = place.context
        self._listener, self._tree = context.request.listener, tree
        self._variables, self._folder = _variables(place, access), place.folder
        borrowed = list(_borrowed(place, code))
        outside = [path for _, each in borrowed for path in each.additions.outside]
        self._launcher = launcher = Launcher(context, slot, place.folder, outside)
        self.checkout, self.scratch = launcher.checkout, private_folder(launcher.scratch)
        self.cache = launcher.shared_cache
        self.carried = {path: file for _, each in borrowed for path, file in each.carried.items() if path not in tree}
        self.masker = Masker.here(self.carried.values(), declared=access.secrets).with_dotenv(dotenv_in(tree))
        suites = [plan.terms for plan in place.plans] or [context.contract.terms.tests if context.contract else Suite()]
        terms = min(suites, key=lambda suite: (not suite.contain, suite.network))  # the strictest
        read_only = [path for _, each in borrowed for path in (*each.toolchain.read_only, each.built_in) if path]
        read_only += [path for _, each in borrowed for path in each.additions.read_only(context.repository.root)]
        writable, network = [slot.folder, launcher.shared_cache], terms.network or access.network
        sandbox = sandbox_on(
            context,
            replace(terms, credentials=tuple(name for suite in suites for name in suite.credentials)),
            writable=writable,
            read_only=read_only,
            network=network,
            protects_user_files=access.protected or tree.id != context.head.id,
            hides_credentials=not access.agent,
        )
        # An agent renews its login in the real home, which Landlock would replace. It may also start a sandbox of its
        # own, which only bubblewrap allows.
        is_left_alone = access.agent and not context.request.outer_sandbox and mechanism() != "bubblewrap"
        launcher.sandbox = sandbox
        with contained_queries(context, terms, *read_only):
            self._lay_out(borrowed)
        launcher.sandbox = None if access.everything or is_left_alone else sandbox

    @property
    def containment(self) -> Containment:
        return self._launcher.containment

    def watch(self) -> WriteWatch:
        return WriteWatch(self._tree, self.checkout, self.scratch.with_name("stamp"))

    def why_it_cannot_start(self, command: Sequence[str]) -> str:
        return why_it_cannot_start(command[0], self._launcher.folder, self._variables)

    def run(
        self, command: Sequence[str], activity: str, timeout: float, told: Mapping[str, str], stdin: Path | None = None
    ) -> Launched:
        """`told` holds the variables by which truegreen tells the command something."""
        launcher, started = self._launcher, time.monotonic()
        launcher.log.write_bytes(b"")
        tick = functools.partial(self._listener, Status(activity))
        tick()
        return Launched(
            ending=launcher.launch(command, {**self._variables, **told}, timeout, tick, stdin=stdin),
            seconds=round(time.monotonic() - started, 3),
            log=launcher.log,
            log_sha256=launcher.save_log(self.masker),
            log_tail=launcher.log_tail(self.masker),
        )

    def _lay_out(self, borrowed: Sequence[tuple[Plan, ResolvedEnvironment]]) -> None:
        if missing := check_out(self._tree, self.checkout):
            self._listener(Status(f"this clone lacks {', '.join(missing)}"))
        for _, resolved in borrowed:
            resolved.additions.lay_out(self.checkout, self._tree, resolved.carried)
        for path in self.carried:
            exclude(self.checkout, path)
        for number, (plan, resolved) in enumerate(borrowed):
            job = self._launcher.job(plan.project(self._tree), str(number))
            job = replace(job, launch=functools.partial(self._prepare, plan.terms.timeout))
            self._variables = dict(resolved.toolchain.lend(job, self._variables))
            for recipe in dict.fromkeys(resolved.additions.recipes.values()):
                self._prepare(plan.terms.timeout, recipe.started_from(self._folder), self._variables)

    def _prepare(self, timeout: float, command: Sequence[str], variables: Mapping[str, str], **_: object) -> Ending:
        """A toolchain may have to build a workspace's packages before another command can import them."""
        tick = functools.partial(self._listener, Status("building"))
        return self._launcher.launch(command, variables, timeout, tick, output=Path(os.devnull))


@contextmanager
def open_checkout(
    place: Place, tree: Tree, access: Access, *, queue: bool, code: Tree | None = None
) -> Iterator[StepCheckout]:
    """A check queues with the test runs, whose database it may use. An agent or a deploy must not hold them up."""
    waiting = functools.partial(place.context.request.listener, Status("waiting for another run in this repository"))
    among, first = (1, 0) if queue else (_SIDE_BY_SIDE, _SIDE_BY_SIDE)
    with take_slot(place.context.repository.work_folder, among=among, first=first, waiting=waiting) as slot:
        yield StepCheckout(place, tree, slot, access, code or tree)


def _borrowed(place: Place, tree: Tree) -> Iterator[tuple[Plan, ResolvedEnvironment]]:
    """The first suite comes last, so that its programs lead the PATH. One beside the main project may be missing."""
    for plan in reversed(place.plans):
        try:
            yield plan, Environments(place.context, plan).of(tree)
        except CannotMeasure:
            if not plan.incidental:
                raise


def _variables(place: Place, access: Access) -> dict[str, str]:
    if unset := [name for name in access.secrets if not os.environ.get(name)]:
        problem = f"This step's secret {', '.join(unset)} is not set."
        raise CannotMeasure("step.no_secret", problem, "Advance where it is in the environment.")
    inherited, _ = inherit(lambda name: any(plan.runner.steered_by(name) for plan in place.plans))
    granted = [*access.secrets, *(_KEY_AGENTS if access.everything else ())]
    shared = {name: value for name, value in inherited.items() if name not in place.context.secrets}
    return shared | {name: os.environ[name] for name in granted if name in os.environ}
