"""Launch commands in a disposable checkout. Test runs, workflow steps and agents all start through this class."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from truegreen.engine.request import Context
from truegreen.engine.sandboxes import cache_of
from truegreen.engine.surroundings import place_of_the_checkout
from truegreen.files.stamps import tail
from truegreen.files.state_folder import private_folder
from truegreen.ledger.reports import save_log
from truegreen.masking.masker import Masker
from truegreen.process.launch import launch
from truegreen.process.sandbox import Sandbox
from truegreen.process.slots import Slot
from truegreen.records.runs import Containment, Ending
from truegreen.runners.protocol import Job, Project


class Launcher:
    """The folders of one slot. Its user lays a tree out in `checkout` and sets `sandbox`, before the first launch."""

    def __init__(self, context: Context, slot: Slot, folder: str, outside: Iterable[str] = ()) -> None:
        """Commands start in `folder` of the repository. `outside` are the places beside it that they use."""
        self._home, self._slot = context.repository.home, slot
        self.checkout = place_of_the_checkout(slot.folder / "checkout", context.repository.root, outside)
        self.folder = self.checkout / folder
        self.scratch, self.log = slot.folder / "scratch", slot.folder / "log"
        self.shared_cache = cache_of(context)
        self.own_cache = self.shared_cache.with_name(f"{self.shared_cache.name}-own")  # out of every command's reach
        self.sandbox: Sandbox | None = None

    @property
    def containment(self) -> Containment:
        return self.sandbox.containment if self.sandbox else "not contained"

    def job(self, project: Project, scratch_name: str = "") -> Job:
        """One with which a toolchain can lend its environment. A test run adds how to launch, and what to run."""
        return Job(
            project=project,
            checkout=self.checkout,
            scratch=private_folder(self.scratch / scratch_name),
            cache=self.shared_cache,
            own_cache=self.own_cache,
            selection=None,
            canary=False,
            launch=_no_launch,
        )

    def launch(
        self,
        command: Sequence[str],
        variables: Mapping[str, str],
        timeout_seconds: float,
        tick: Callable[[], None],
        *,
        output: Path | None = None,
        stdin: Path | None = None,
    ) -> Ending:
        return launch(
            command,
            folder=self.folder,
            variables=variables,
            log=output or self.log,
            timeout_seconds=timeout_seconds,
            slot=self._slot,
            sandbox=self.sandbox,
            tick=tick,
            stdin=stdin,
        )

    def save_log(self, masker: Masker) -> str:
        """Store the log with its secrets masked, and return its SHA-256."""
        self.log.touch()  # the command may have removed it
        with self.log.open("rb") as log:
            return save_log(self._home, masker.stream(log))

    def log_tail(self, masker: Masker) -> str:
        return masker.text(tail(self.log, lines=25))


def _no_launch(*_: object, **__: object) -> Ending:
    raise AssertionError("Whoever makes a job says how it launches.")
