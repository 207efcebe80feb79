"""A prepared checkout, in which a suite's runs are really made and recorded, with secrets masked.

One checkout serves any number of runs, and none sees what an earlier one left. Each run goes like this:

1. The run's tree is laid out. `git/checkout_cache.py` keeps the files that the previous run left as committed, so in
   a large project git writes only those that differ, such as a run's own edits.
2. It gets what git lacks (`likeness.py`), and held-out files.
3. The toolchain launches the contract's build and then the tests, in the sandbox.
4. What the runner saw from inside is joined with what we saw from outside, as a `Run`.
"""

import dataclasses
import os
import shutil
import signal
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import asdict, replace

from truegreen.contract.commands import as_text, as_words
from truegreen.engine import sandboxes, surroundings
from truegreen.engine.denials import Denials
from truegreen.engine.environments import ResolvedEnvironment
from truegreen.engine.launcher import Launcher
from truegreen.engine.masking import findable, masked_observation
from truegreen.engine.request import Context
from truegreen.engine.runs import RunSpec
from truegreen.engine.sandboxes import contained_queries, sandbox_on
from truegreen.engine.suites import Plan
from truegreen.files.state_folder import private_folder
from truegreen.git.checkout import WriteWatch, copy_into
from truegreen.git.checkout_cache import CheckoutCache
from truegreen.git.links import Links
from truegreen.git.trees import Tree
from truegreen.process import disk_space
from truegreen.process.sandbox import Sandbox
from truegreen.process.slots import Slot
from truegreen.records.codec import sha256
from truegreen.records.errors import CannotMeasure
from truegreen.records.progress import Listener, Progress, Status
from truegreen.records.runs import (
    Ending,
    Exited,
    Killed,
    NotStarted,
    Observation,
    Run,
    TestResult,
    count,
    describe_ending,
)
from truegreen.runners.containers import Containers
from truegreen.runners.results import at_its_statements, naming_unavailable
from truegreen.runners.scripts import uses_containers

_NOTHING_LAUNCHED = NotStarted("the runner launched nothing")
_SECONDS_TO_TIDY = 120
# A planted fault may cause any of these, so in an isolated run they end only that run.
_EXHAUSTION = ("run.too_much_output", "system.no_room", "system.no_memory")


@dataclasses.dataclass(frozen=True)
class PreparedCheckout:
    context: Context
    plan: Plan
    environment_of: Callable[[Tree], ResolvedEnvironment]
    slot: Slot
    listener: Listener
    isolates_every_run: bool = False  # for one that may work beside another

    def run(self, spec: RunSpec) -> Run:
        """Where Landlock denied head's code more than was meant, the run is made again with /tmp left open."""
        spec = replace(spec, isolated=True) if self.isolates_every_run else spec
        attempt = _Attempt(self, spec)
        run = attempt.perform()
        if not self.context.request.outer_sandbox and attempt.denials.went_too_far(run):
            return _Attempt(self, spec, opens_temporary_folders=True).perform()
        return run


class _Attempt:
    """One run, from an empty slot to its record."""

    def __init__(self, checkout: PreparedCheckout, spec: RunSpec, *, opens_temporary_folders: bool = False) -> None:
        context, plan, slot = checkout.context, checkout.plan, checkout.slot
        self._context, self._plan, self._slot, self._listener = context, plan, slot, checkout.listener
        self._spec, self._tree = spec, spec.combination.tree
        self._resolved = resolved = checkout.environment_of(spec.combination.code)
        self._launcher = launcher = Launcher(context, slot, plan.folder, resolved.additions.outside)
        is_public = spec.names_are_public and resolved.dotenv  # and so is whatever the data set's commits hold
        masker = dataclasses.replace(resolved, dotenv=()).masker if is_public else resolved.masker
        self._masker = masker.knowing([*plan.command, as_text(plan.terms.build)])
        # A run that must leave nothing behind compiles into a cache of its own, which is warmed from the shared one.
        self._warm_cache = None if spec.leaves == "usual" else launcher.shared_cache
        self._cache = slot.folder / "cache" if self._warm_cache else launcher.shared_cache
        self._borrowed = [*resolved.toolchain.read_only, *resolved.additions.read_only(context.repository.root)]
        if not context.ancestry:  # with one, these two may hold the answer from a later commit
            self._borrowed += filter(None, [resolved.built_in, self._warm_cache])
        launcher.sandbox = self._sandbox(opens_temporary_folders=opens_temporary_folders)
        self.denials = Denials(launcher.sandbox, plan.terms, slot.folder)
        self._containers: Containers | None = None
        self._ending: Ending = _NOTHING_LAUNCHED
        self._seconds = 0.0
        self._written: dict[str, bool] = {}
        self._unbuilt, self._build_failure = True, ""
        self._unmade: list[str] = []
        self._laid_out_at = 0

    def perform(self) -> Run:
        launcher, slot = self._launcher, self._slot
        self._tell(Progress())
        slot.clear()
        for switch in self._spec.switches:
            (private_folder(switch.parent) / switch.name).touch()
        kept_files = CheckoutCache(launcher.own_cache / f"checkout-{slot.folder.name}", self._tree, launcher.checkout)
        unavailable = kept_files.check_out(self._context.ancestry)
        self._add_what_git_lacks()
        memory_kills = disk_space.memory_kills()
        try:
            run = self._record(self._observe(), unavailable)
            self._rule_out_the_machine(run, memory_kills)
        except CannotMeasure as error:
            if not self._spec.isolated or error.rule not in _EXHAUSTION:
                raise
            self._ending = Killed(signal.SIGKILL.value)
            run = self._record(Observation(report="unfinished"), unavailable)
        # A container may outlive the run, with the checkout mounted. A file's attributes could carry hidden tests.
        if not (self._containers and self._containers.were_used) and self._spec.leaves != "nothing":
            kept_files.put_back()
        return run

    def _rule_out_the_machine(self, run: Run, memory_kills: int) -> None:
        launcher, slot = self._launcher, self._slot
        if run.exit_code == 0 and (run.failures or not run.finished):  # `launch` saw no failure to look into
            disk_space.rule_out_full_disk(launcher.log, slot.folder, disk_space.temporary_folder(os.environ))
        is_green = run.finished and run.exit_code == 0 and not run.failures
        # The base's code may really need too much memory, which can be what the change fixes.
        if not is_green and self._spec.combination.role not in ("baseline", "control"):
            disk_space.rule_out_lack_of_memory(memory_kills)

    def _sandbox(self, *, opens_temporary_folders: bool) -> Sandbox | None:
        spec, terms = self._spec, self._plan.terms
        sandbox = sandbox_on(
            self._context,
            terms,
            writable=[self._slot.folder, self._cache],
            read_only=self._borrowed,
            network=terms.network,
            isolated=spec.isolated,
            leaves=spec.leaves,
            protects_user_files=spec.protected or spec.runs_other_code_than(self._context.head),
        )
        if sandbox and spec.private_temporary_folder:
            sandbox = sandbox.with_private_temporary_folders()
        return sandbox and dataclasses.replace(sandbox, opens_temporary_folders=opens_temporary_folders)

    def _add_what_git_lacks(self) -> None:
        tree, checkout, outer = self._tree, self._launcher.checkout, self._context.request.outer_sandbox
        if self._warm_cache:
            is_shared, variables = not outer or outer.leaves == "usual", self._resolved.variables
            sandboxes.warm_up(private_folder(self._cache), self._warm_cache, tree, variables, from_the_users=is_shared)
        self._resolved.additions.lay_out(checkout, tree, self._resolved.carried)
        for path, file in self._spec.extra_files.items():
            copy_into(checkout, path, file)
        Links(tree).point_into(checkout, self._context.base_tree)
        if self._resolved.additions.at_own_path and (sandbox := self._launcher.sandbox):
            objects = self._slot.folder / "objects"
            self._launcher.sandbox = surroundings.at_the_own_path(sandbox, self._context, checkout, objects)

    def _observe(self) -> Observation:
        self._launcher.log.touch()
        job = replace(
            self._launcher.job(self._plan.project(self._tree, self._spec.combination.command)),
            cache=self._cache,
            warm_cache=self._warm_cache,
            selection=findable(self._spec.selection),
            canary=self._spec.wants_canary,
            launch=self._launch_once_built,
            mounted_at=self._context.repository.root if self._resolved.additions.at_own_path else None,
        )
        name = f"truegreen-{self._context.repository.id[:12]}"
        self._containers = containers = Containers(job.scratch, job.checkout, name, uses_containers(job.project))
        is_watched = self._spec.isolated or self._spec.role == "reach"
        if is_watched and not sandboxes.can_isolate(job.project, self._plan.runner):
            job = replace(job, effects="refuse" if self._spec.isolated else "watch")
        try:
            with contained_queries(self._context, self._plan.terms, job.checkout, *self._borrowed):
                seen = self._resolved.toolchain.execute(job)
        except CannotMeasure as error:
            self._masker.error(error)
            raise
        finally:
            # With `parallel`, another run may be using the same containers.
            for command, variables in () if self._plan.terms.parallel else containers.tidying():
                self._launcher.launch(command, variables, _SECONDS_TO_TIDY, lambda: None, output=Path(os.devnull))
        is_secret = self._spec.role == "held_out"
        containers.raise_if_refused(is_secret=is_secret)
        if not is_secret and (self._ending != Exited(0) or any(test.red for test in seen.tests)):
            containers.raise_if_clashed()
        return Observation() if self._build_failure else seen

    def _launch_once_built(self, command: Sequence[str], variables: Mapping[str, str], **options: Any) -> Ending:
        """The build waits for the runner's first launch, when the checkout has its environment."""
        variables = self._containers.variables(variables) if self._containers else variables
        if self._launcher.sandbox and self._launcher.sandbox.leaves != "usual":
            variables = sandboxes.moved_into(self._cache, variables)
        if not self._resolved.additions.at_own_path:
            variables = surroundings.led_into(self._launcher.checkout, self._tree, variables)
        if self._unbuilt:
            self._unbuilt = False
            self._build(variables)
        if self._build_failure:
            self._ending = NotStarted(self._masker.text(self._build_failure))
            return self._ending
        return self._launch(command, variables, **options)

    def _build(self, variables: Mapping[str, str]) -> None:
        """First the ignored files whose sources changed, and then what the contract says."""
        (stamp := self._slot.folder / "laid-out").touch()
        self._laid_out_at, recipes = stamp.stat().st_ctime_ns, self._resolved.additions.recipes
        for recipe in dict.fromkeys(recipes.values()):
            ending = self._launch(recipe.started_from(self._plan.folder), variables)
            outputs = (path for path, its in recipes.items() if its == recipe)
            self._unmade = [
                p for p in outputs if ending != Exited(0) or not os.path.exists(self._launcher.checkout / p)
            ]
            if self._unmade:
                how = f"did not make {self._unmade[0]}" if ending == Exited(0) else describe_ending(ending)
                self._build_failure = f"its build, `{as_text(recipe.command)}`, {how}"
                return
        for path in (path for path, differs in self._written.items() if differs):  # the tests are to see the commit
            (self._launcher.checkout / path).write_bytes(self._tree.read(path) or b"")
        self._written = {}
        if (build := as_words(self._plan.terms.build)) and (ending := self._launch(build, variables)) != Exited(0):
            self._build_failure = f"its build, `{as_text(build)}`, {describe_ending(ending)}"

    def _launch(
        self,
        command: Sequence[str],
        variables: Mapping[str, str],
        *,
        progress: Callable[[], Progress] | None = None,
        output: Path | None = None,
        aside: bool = False,
    ) -> Ending:
        watch = WriteWatch(self._tree, self._launcher.checkout, self._slot.folder / "stamp")
        started = time.monotonic()
        ending = self._launcher.launch(
            command,
            variables,
            self._seconds_left(),
            lambda: self._tell(progress() if progress else Progress()),
            output=output or (Path(os.devnull) if aside else None),
        )
        if not aside:
            self._seconds += time.monotonic() - started
            self._written |= watch.written()
            if self._ending in (Exited(0), _NOTHING_LAUNCHED):  # the first failure stands
                self._ending = ending
            if output and output.exists():
                with output.open("rb") as source, self._launcher.log.open("ab") as log:
                    shutil.copyfileobj(source, log)
        return ending

    def _seconds_left(self) -> float:
        usual, own = self._plan.terms.timeout, self._spec.timeout_seconds
        return usual if own is None else min(usual, max(round(own - self._seconds, 3), 0))

    def _tell(self, progress: Progress) -> None:
        is_news = self._spec.role in ("claim", "pinned")  # other runs are expected to fail, or are held out
        shown = self._masker.text(progress.first_failure) if is_news else ""
        is_of_head = self._spec.role == "claim"
        self._listener(Status(self._spec.activity, replace(progress, first_failure=shown), is_of_head))

    def _record(self, seen: Observation, unavailable: Sequence[str]) -> Run:
        spec, masker, ending = self._spec, self._masker, self._ending
        placed = (at_its_statements(test, self._tree.text) for test in seen.tests)
        seen = masked_observation(masker, replace(seen, tests=tuple(map(self.denials.explained, placed))), spec)
        seen = replace(seen, tests=tuple(naming_unavailable(test, unavailable) for test in seen.tests))
        tests = seen.tests
        used = {*(seen.loaded or ()), *seen.opened, *seen.support, *(test.path for test in tests)}
        used = Links(self._tree).with_targets(used)
        run = Run(
            **asdict(seen),
            role=spec.role,
            of=spec.of,
            suite=self._plan.name,
            tree=self._tree.id,
            command=masker.command(spec.combination.command),
            chosen=spec.selection.recorded() if spec.selection else None,
            ending=ending,
            exit_code=ending.code if isinstance(ending, Exited) else None,
            seconds=round(self._seconds, 3),
            counts=count(tests),
            log_sha256=self._launcher.save_log(masker),
            test_files=self._test_files(tests),
            environment=self._resolved.digest,
            containment=self._launcher.containment,
            rewritten={path: differs for path, differs in self._written.items() if path in used},
            unavailable=tuple(unavailable),
            made=() if spec.purpose else self._resolved.additions.made_in(self._launcher.checkout, self._laid_out_at),
            unmade=tuple(self._unmade),
        )
        explained = run.finished and (run.exit_code == 0 or run.failures)
        return run if explained else replace(run, log_tail=self._launcher.log_tail(masker))

    def _test_files(self, tests: Sequence[TestResult]) -> dict[str, str]:
        """From git, since the run may have rewritten its own copies."""
        tree, laid = self._tree, self._spec.extra_files
        paths = sorted({test.path for test in tests})
        files = ((path, laid[path] if path in laid else tree.read(path)) for path in paths)
        contents = ((path, file.read_bytes() if isinstance(file, Path) else file) for path, file in files)
        return {path: sha256(content) for path, content in contents if content is not None}
