"""Prepare an instance for grading, once: its tests laid over the base, its environment and its control runs.

The instance's answer must stay out of a graded patch's reach. It is in the instances' file, in the clone's later
commits and working tree, and in whatever was built or installed from those, so each run's sandbox hides them all.
"""

import contextlib
import itertools
import os
import threading
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from dataclasses import replace as changed
from functools import cached_property
from pathlib import Path

from truegreen.contract.globs import matching
from truegreen.engine.carried_files import NATIVE_SOURCES
from truegreen.engine.checkout import PreparedCheckout
from truegreen.engine.environments import ResolvedEnvironment
from truegreen.engine.request import Context, Request
from truegreen.engine.run_cache import RunCache
from truegreen.engine.runs import Combination, RunSpec
from truegreen.engine.sides import Sides
from truegreen.files.state_folder import home_folder
from truegreen.git.limited_history import Ancestry, copies_of
from truegreen.git.repository import Repository
from truegreen.git.trees import Tree, changes_between
from truegreen.grading import listed_tests
from truegreen.grading.diffs import Applied, Rejected, apply
from truegreen.grading.listed_tests import Graded
from truegreen.grading.records import Instance
from truegreen.grading.rules import faults_of_the_base
from truegreen.grading.settings import Table, base_of, environments_for, find_clone, plan_for, terms_for, usual_places
from truegreen.ledger.database import Ledger
from truegreen.process import leftovers, sandbox
from truegreen.process.sandbox import Leaves, Sandbox
from truegreen.process.slots import Slot, take_slot
from truegreen.records.contract import Suite
from truegreen.records.errors import CannotMeasure
from truegreen.records.progress import Status
from truegreen.records.runs import Role, Run, Selection
from truegreen.runners.protocol import Toolchain

_RUN_BY_FILE = ("pytest", "unittest", "django")
# Only the instance's own code may fill the download caches. A patch could leave things there for later ones.
_LEAVES: dict[Role, Leaves] = {"baseline": "usual", "control": "downloads", "claim": "temporary files"}
_FIRST_SLOT = 1000  # clear of those that `verify` queues for


class PreparedInstance:
    def __init__(
        self,
        instance: Instance,
        settings: Table,
        repository: Repository,
        ledger: Ledger,
        request: Request,
        *,
        other_clones: Sequence[Path],
        files: Sequence[Path],
    ) -> None:
        """`other_clones` and `files` may hold the answer too."""
        self.instance, self._settings = instance, settings
        self.base = base_of(instance, repository)
        self.with_tests = self._own_patch("test_patch")
        self.test_files = [change.path for change in changes_between(self.base, self.with_tests)]
        contract = terms_for(self.base, settings)
        outer = _sandbox_for([repository.root, *other_clones], files, contract.terms.tests)
        self.not_isolated_because = _why_not_isolated(contract.terms.tests)
        self.context = Context(
            request=changed(request, outer_sandbox=outer),
            repository=repository,
            ledger=ledger,
            head=self.with_tests,
            base=self.with_tests,
            changes=(),
            contract=contract,
            ancestry=Ancestry(repository, self.base.commit),
        )
        self.fixed = self.overlay_tests(self._own_patch("patch")) if instance.patch else None
        self.plan = plan_for(self.context, self.test_files)
        self._usual = environments_for(self.context, self.plan, settings).of(self.with_tests)
        self._selection = self._choose_files()
        self._descriptions = self._read_descriptions()
        self._reference: Run | None = None
        self._running_the_reference = threading.Lock()
        self._cache = RunCache(self.context, self.plan, self.resolved, scope=("grading", self.plan.terms))
        self.baseline = self._control("baseline", self.with_tests)
        self.faults = faults_of_the_base(self.read(self.baseline))
        dependencies = [*self.plan.runner.manifests, *self.plan.runner.lock_files]
        if not self.faults and matching(dependencies, "", [change.path for change in self.the_fix.changes]):
            self.reference()  # it downloads what the fix needs, which a patch may be unable to do

    @cached_property
    def the_fix(self) -> Context:
        """The reference fix as a change. Without one, nothing changes."""
        if self.fixed is None:
            return self.context
        return changed(self.context, head=self.fixed, changes=changes_between(self.with_tests, self.fixed))

    @cached_property
    def fixed_on_the_test_side(self) -> list[str]:
        """Files that look like the test side, but that the reference fix has to change."""
        sides = Sides(self.the_fix, self.plan, [self.baseline]).of_each_change
        return [path for path, side in sides.items() if side != "code"]

    def overlay_tests(self, patched: Tree) -> Tree:
        """Each file of the test patch as the instance has it, whatever else was done to it."""
        return patched.with_files({path: self.with_tests.entries.get(path) for path in self.test_files})

    def read(self, run: Run, reference: Run | None = None) -> Graded:
        return Graded(self.instance, run, self.baseline, reference, self._descriptions)

    def reference(self, *, again: bool = False) -> Run | None:
        """The run of the instance's own fix. It is made when a patch first needs it."""
        with self._running_the_reference:
            if self.fixed and (again or not self._reference):
                self._reference = self._control("control", self.fixed, again=again)
            return self._reference

    def resolved(self, tree: Tree) -> ResolvedEnvironment:
        """An environment that was built from native sources stands only for those."""
        if self.plan.terms.setup:
            differing = {*tree.entries.items()} ^ {*self.with_tests.entries.items()}
            if any(path.endswith(NATIVE_SOURCES) for path, _ in differing):
                return environments_for(self.context, self.plan, self._settings).of(tree)
        return self._usual

    def run(self, role: Role, tree: Tree) -> Run:
        context, resolved = self.context, self.resolved(tree)
        if role != "baseline" and (outer := context.request.outer_sandbox):
            outer = changed(outer, hidden=[*outer.hidden, *_installed_copies(resolved.toolchain, self.baseline)])
            context = changed(context, request=changed(context.request, outer_sandbox=outer))
        with self._slot() as slot:
            checkout = PreparedCheckout(context, self.plan, lambda _: resolved, slot, context.request.listener)
            return checkout.run(self._spec(role, tree))

    def _spec(self, role: Role, tree: Tree) -> RunSpec:
        """The baseline warms the build caches. Other runs take only the dependencies from them."""
        return RunSpec(
            Combination(role, tree, tree, self.plan.command),
            selection=self._selection,
            private_temporary_folder=self.plan.terms.parallel and sandbox.mechanism() == "bubblewrap",
            leaves=_LEAVES[role],
            names_are_public=True,
        )

    def _control(self, role: Role, tree: Tree, *, again: bool = False) -> Run:
        """A reference run that does not resolve the instance is forgotten, since the machine may be at fault."""
        spec = self._spec(role, tree)
        if again or not (run := self._cache.recall(spec)):
            self._cache.keep(spec, run := self.run(role, tree))
        if role == "control" and not self.read(run, run).is_met:
            self._cache.forget(spec)
        return run

    @contextlib.contextmanager
    def _slot(self) -> Iterator[Slot]:
        """Any free one, however many callers there are; or, where runs must not overlap, the one that all queue for."""
        repository, listener = self.context.repository, self.context.request.listener
        with contextlib.ExitStack() as stack:
            if not self.plan.terms.parallel:
                yield stack.enter_context(
                    take_slot(repository.work_folder, waiting=lambda: listener(Status("waiting")))
                )
                return
            for number in itertools.count(_FIRST_SLOT):
                with contextlib.suppress(_Taken):
                    slot = stack.enter_context(take_slot(repository.work_folder, first=number, waiting=_raise_taken))
                    break
            yield slot

    def _own_patch(self, field: str) -> Tree:
        diff = getattr(self.instance, field)
        applied = apply(diff, self.base) if diff else Applied(self.base, loosely=False)
        if isinstance(applied, Rejected):
            problem = f"The `{field}` of {self.instance.instance_id} does not apply to its base: {applied.complaint}."
            raise CannotMeasure("instance.invalid", problem, "Correct the instance.")
        return applied.tree

    def _choose_files(self) -> Selection | None:
        """Whole files, as in SWE-bench: a listed test may depend on its neighbours."""
        runner = self.plan.runner
        if runner.name not in _RUN_BY_FILE:
            return None
        names = (*self.instance.fail_to_pass, *self.instance.pass_to_pass)
        files, all_are_placed = listed_tests.python_files(names, self.plan.folder, self.with_tests.entries)
        if not all_are_placed:
            files |= {path for path in self.test_files if path in self.with_tests and runner.looks_like_a_test(path)}
        return Selection(files=tuple(sorted(files))) if files else None

    def _read_descriptions(self) -> listed_tests.Descriptions:
        names = (*self.instance.fail_to_pass, *self.instance.pass_to_pass)
        if not self._selection or all("::" in name for name in names):
            return {}
        return listed_tests.descriptions_in(map(self.with_tests.text, {*self._selection.files, *self.test_files}))


def _sandbox_for(clones: Iterable[Path], files: Iterable[Path], terms: Suite) -> Sandbox | None:
    """An environment inside a clone stays readable, since each run names what it borrows."""
    if not terms.contain:
        return None
    copies = [place for clone in clones for place in copies_of(clone)]
    return Sandbox(hidden=[*copies, *files, *leftovers.build_caches(os.environ)], leaves="downloads")


def _why_not_isolated(terms: Suite) -> str:
    if not terms.contain:
        return "`contain` is false"
    return "" if sandbox.mechanism() else "no sandbox works on this machine"


def _installed_copies(toolchain: Toolchain, baseline: Run) -> list[Path]:
    """Of the Python packages that the tests take from the checkout. Such a copy may be of a later release."""
    sites = [folder for folder in toolchain.read_only if folder.name.endswith("-packages")]
    names = [name.replace(".", "/") for name in baseline.imports]
    copies = (site / f"{name}{ending}" for site in sites for name in names for ending in ("", ".py"))
    compiled = (file for site in sites for name in names for file in site.glob(f"__pycache__/{name}.*.pyc"))
    return [*filter(os.path.exists, copies), *compiled]


class _Taken(Exception):
    pass


def _raise_taken() -> None:
    raise _Taken


@dataclass
class _Kept:
    prepared: PreparedInstance | None = None
    obstacle: CannotMeasure | None = None
    users: int = 0
    making: threading.Lock = field(default_factory=threading.Lock)
    opened: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)


class PreparedInstances:
    """Keeps the latest few instances ready, each made once however many threads ask for it."""

    def __init__(
        self, repos: Path, request: Request, most: int, *, named_clones: Sequence[Path], files: Sequence[Path]
    ) -> None:
        """The clones and the files are hidden from every patch."""
        self._repos, self._request, self._most = repos, request, most
        self._named_clones, self._files = list(dict.fromkeys(named_clones)), files
        self._ledger: Ledger | None = None
        self._kept: OrderedDict[str, _Kept] = OrderedDict()
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def of(self, instance: Instance, settings: Table) -> Iterator[PreparedInstance]:
        with self._lock:
            kept = self._kept.setdefault(instance.instance_id, _Kept())
            self._kept.move_to_end(instance.instance_id)
            kept.users += 1
        try:
            with kept.making:
                kept.prepared = kept.prepared or self._make(instance, settings, kept)
            yield kept.prepared
        finally:
            with self._lock:
                kept.users -= 1
            self._keep(self._most)

    def close(self) -> None:
        self._keep(0)
        if self._ledger:
            self._ledger.__exit__()

    def _keep(self, most: int) -> None:
        with self._lock:
            idle = [name for name, kept in self._kept.items() if not kept.users]
            for name in idle[: max(len(self._kept) - most, 0)]:
                self._kept.pop(name).opened.close()

    def _make(self, instance: Instance, settings: Table, kept: _Kept) -> PreparedInstance:
        """A set-up command may take long to fail, so it does that once for all of an instance's patches."""
        if kept.obstacle:
            raise CannotMeasure(kept.obstacle.rule, kept.obstacle.problem, kept.obstacle.next_step)
        with self._lock:  # opened here, so that a state folder that cannot be used is each grade's error
            ledger = self._ledger = self._ledger or Ledger(home_folder())
        with contextlib.ExitStack() as opened:
            clone = find_clone(instance, self._repos, settings)
            repository = opened.enter_context(Repository(clone, ledger.home))
            others = [*usual_places(instance, self._repos), *self._named_clones]
            try:
                prepared = PreparedInstance(
                    instance, settings, repository, ledger, self._request, other_clones=others, files=self._files
                )
            except CannotMeasure as error:
                kept.obstacle = error if error.rule == "environment.setup_failed" else None
                raise
            kept.opened = opened.pop_all()
        return prepared
