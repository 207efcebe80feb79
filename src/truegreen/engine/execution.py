"""One real run: a fresh checkout, the runner inside it, and a record of what happened with secrets masked."""

import dataclasses
import os
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import asdict, replace

from truegreen.contract.commands import as_text, as_words
from truegreen.engine import sandboxes
from truegreen.engine.environments import ResolvedEnvironment
from truegreen.engine.masking import findable, masked_observation
from truegreen.engine.request import Context
from truegreen.engine.runs import RunSpec
from truegreen.engine.sandboxes import Denials, cache_of, contained_queries, sandbox_on
from truegreen.engine.suites import Plan
from truegreen.files.stamps import tail
from truegreen.files.state_folder import private_folder
from truegreen.git.checkout import WriteWatch, copy_into
from truegreen.git.checkout_cache import CheckoutCache
from truegreen.git.links import Links
from truegreen.ledger.reports import save_log
from truegreen.process import cleanup, disk_space
from truegreen.process.launch import launch
from truegreen.process.slots import Slot
from truegreen.records.codec import sha256
from truegreen.records.errors import CannotMeasure
from truegreen.records.progress import Listener, Progress, Status
from truegreen.records.runs import Ending, Exited, NotStarted, Observation, Run, TestResult, count, describe_ending
from truegreen.runners.containers import Containers
from truegreen.runners.protocol import Job
from truegreen.runners.results import at_its_statements
from truegreen.runners.scripts import uses_containers

_NOTHING_LAUNCHED = NotStarted("the runner launched nothing")


class Execution:
    def __init__(
        self,
        context: Context,
        plan: Plan,
        order: RunSpec,
        resolved: ResolvedEnvironment,
        slot: Slot,
        listener: Listener,
    ) -> None:
        self._listener = listener
        self._context, self._plan, self._order, self._resolved, self._slot = (
            context,
            plan,
            order,
            resolved,
            slot,
        )
        repository = context.repository
        self._checkout = slot.folder / "checkout" / repository.root.name
        self._cache = cache_of(context)
        self._own_cache = self._cache.with_name(f"{self._cache.name}-own")
        self._warm_cache = None if order.leaves == "usual" else self._cache
        self._cache = slot.folder / "cache" if self._warm_cache else self._cache
        self._log = slot.folder / "log"
        self._masker = resolved.masker.knowing([*plan.command, as_text(plan.terms.build)])
        self._containers: Containers | None = None
        self._borrowed = [*resolved.toolchain.read_only, *filter(None, [resolved.built_in])]
        if context.ancestry:  # the environment may have been built in a checkout of a later commit
            self._borrowed = list(resolved.toolchain.read_only)
        elif self._warm_cache:
            self._borrowed.append(self._warm_cache)
        self._sandbox = sandbox_on(
            context,
            plan.terms,
            writable=[slot.folder, self._cache],
            read_only=self._borrowed,
            network=plan.terms.network,
            leaves=order.leaves,
            protects_user_files=order.protected or order.runs_other_code_than(context.head),
        )
        if self._sandbox and order.private_temporary_folder:
            self._sandbox = self._sandbox.with_private_temporary_folders()

    def perform(self) -> Run:
        """Where Landlock denied head's code more than was meant, the run is made again with /tmp left open."""
        run = self._perform_once()
        if self._sandbox and not self._context.request.fence and self._denials().went_too_far(run):
            for leftover in self._slot.folder.iterdir():
                cleanup.remove(str(leftover)) if leftover.is_dir() and not leftover.is_symlink() else leftover.unlink()
            self._sandbox = dataclasses.replace(self._sandbox, opens_temporary_folders=True)
            return self._perform_once()
        return run

    def _denials(self) -> Denials:
        return Denials(self._sandbox, self._plan.terms, self._slot.folder)

    def _perform_once(self) -> Run:
        order, cell = self._order, self._order.cell
        self._ending: Ending = _NOTHING_LAUNCHED
        self._seconds = 0.0
        self._written: dict[str, bool] = {}
        self._unbuilt, self._build_failure = bool(self._plan.terms.build), ""
        self._tell(Progress())
        checkouts = CheckoutCache(self._own_cache / f"checkout-{self._slot.folder.name}", cell.tree, self._checkout)
        unavailable = checkouts.check_out(self._context.ancestry)
        if self._warm_cache:
            fence = self._context.request.fence
            is_shared = not fence or fence.leaves == "usual"
            variables = self._resolved.variables
            sandboxes.warm_up(
                private_folder(self._cache), self._warm_cache, cell.tree, variables, from_the_users=is_shared
            )
        carried = {path: file for path, file in self._resolved.carried.items() if path not in cell.tree}
        for path, file in {**carried, **order.extra_files}.items():
            copy_into(self._checkout, path, file)
        Links(cell.tree).point_into(self._checkout, self._context.standard)
        self._log.touch()
        job = Job(
            project=self._plan.project(cell.tree, cell.command),
            checkout=self._checkout,
            scratch=private_folder(self._slot.folder / "scratch"),
            cache=self._cache,
            own_cache=self._own_cache,
            selection=findable(order.selection),
            canary=order.wants_canary,
            launch=self._launch_once_built,
            warm_cache=self._warm_cache,
        )
        if uses_containers(job.project):
            self._containers = Containers(job.scratch, job.checkout, f"truegreen-{self._context.repository.id[:12]}")
        memory_kills = disk_space.memory_kills()
        try:
            with contained_queries(self._context, self._plan.terms, self._checkout, *self._borrowed):
                seen = self._resolved.toolchain.execute(job)
        except CannotMeasure as error:
            self._masker.error(error)
            raise
        if self._containers:
            self._containers.raise_if_refused()
        run = self._record(Observation() if self._build_failure else seen, unavailable)
        if run.exit_code == 0 and (run.failures or not run.finished):  # `launch` saw no failure to look into
            disk_space.rule_out_lack_of_room(self._log, self._slot.folder, disk_space.temporary_folder(os.environ))
        is_green = run.finished and run.exit_code == 0 and not run.failures
        if not is_green and cell.role not in ("baseline", "control"):  # the change may fix the base's use of memory
            disk_space.rule_out_lack_of_memory(memory_kills)
        # A container may outlive the run, with the checkout mounted. A file's attributes could carry hidden tests.
        if not self._containers and order.leaves != "nothing":
            checkouts.put_back()
        return run

    def _launch_once_built(self, command: Sequence[str], variables: Mapping[str, str], **options: Any) -> Ending:
        """The build waits for the runner's first launch, when the checkout has its environment."""
        variables = self._containers.variables(variables) if self._containers else variables
        if self._sandbox and self._sandbox.leaves != "usual":
            variables = sandboxes.moved_into(self._cache, variables)
        if self._unbuilt:
            self._unbuilt, build = False, as_words(self._plan.terms.build)
            if (ending := self._launch(build, variables)) != Exited(0):
                self._build_failure = f"its build, `{as_text(build)}`, {describe_ending(ending)}"
        if self._build_failure:
            self._ending = NotStarted(self._masker.text(self._build_failure))
            return self._ending
        return self._launch(command, variables, **options)

    def _launch(
        self,
        command: Sequence[str],
        variables: Mapping[str, str],
        *,
        progress: Callable[[], Progress] | None = None,
        output: Path | None = None,
        aside: bool = False,
    ) -> Ending:
        watch = WriteWatch(self._order.cell.tree, self._checkout, self._slot.folder / "stamp")
        started = time.monotonic()
        ending = launch(
            command,
            folder=self._checkout / self._plan.folder,
            variables=variables,
            log=output or (Path(os.devnull) if aside else self._log),
            timeout_seconds=self._plan.terms.timeout,
            slot=self._slot,
            sandbox=self._sandbox,
            tick=lambda: self._tell(progress() if progress else Progress()),
        )
        if not aside:
            self._seconds += time.monotonic() - started
            self._written |= watch.written()
            if self._ending in (Exited(0), _NOTHING_LAUNCHED):  # the first failure stands
                self._ending = ending
            if output and output.exists():
                with output.open("rb") as source, self._log.open("ab") as log:
                    shutil.copyfileobj(source, log)
        return ending

    def _tell(self, progress: Progress) -> None:
        is_news = self._order.role in ("claim", "pinned")  # other runs are expected to fail, or are held out
        shown = self._masker.text(progress.first_failure) if is_news else ""
        self._listener(Status(self._order.activity, replace(progress, first_failure=shown)))

    def _record(self, seen: Observation, unavailable: Sequence[str]) -> Run:
        order, masker, ending = self._order, self._masker, self._ending
        placed = (at_its_statements(test, order.cell.tree.text) for test in seen.tests)
        seen = masked_observation(masker, replace(seen, tests=tuple(map(self._denials().explained, placed))), order)
        tests = seen.tests
        used = {*(seen.loaded or ()), *seen.opened, *seen.support, *(test.path for test in tests)}
        used = Links(order.cell.tree).with_targets(used)
        self._log.touch()
        with self._log.open("rb") as log:
            log_sha256 = save_log(self._context.repository.home, masker.stream(log))
        run = Run(
            **asdict(seen),
            role=order.role,
            of=order.of,
            suite=self._plan.name,
            tree=order.cell.tree.id,
            command=masker.command(order.cell.command),
            ending=ending,
            exit_code=ending.code if isinstance(ending, Exited) else None,
            seconds=round(self._seconds, 3),
            counts=count(tests),
            log_sha256=log_sha256,
            test_files=self._test_files(tests),
            environment=self._resolved.digest,
            containment=self._sandbox.containment if self._sandbox else "not contained",
            rewritten={path: differs for path, differs in self._written.items() if path in used},
            unavailable=tuple(unavailable),
        )
        explained = run.finished and (run.exit_code == 0 or run.failures)
        return run if explained else replace(run, log_tail=masker.text(tail(self._log, lines=25)))

    def _test_files(self, tests: Sequence[TestResult]) -> dict[str, str]:
        """From git, since the run may have rewritten its own copies."""
        tree, laid = self._order.cell.tree, self._order.extra_files
        paths = sorted({test.path for test in tests})
        contents = ((path, laid[path].read_bytes() if path in laid else tree.read(path)) for path in paths)
        return {path: sha256(content) for path, content in contents if content is not None}
