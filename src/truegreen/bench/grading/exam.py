"""One instance made ready: its tests laid over the base, its environment, and the runs that serve as controls."""

import contextlib
import itertools
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace as changed
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from truegreen.bench.grading import clones, reach
from truegreen.bench.grading.applying import Applied, Rejected, apply
from truegreen.bench.grading.settings import Table
from truegreen.ledger import memory
from truegreen.ledger.database import Ledger
from truegreen.records.codec import digest
from truegreen.records.errors import CannotMeasure
from truegreen.records.grades import Instance
from truegreen.records.progress import Status
from truegreen.records.runs import Role, Run, Selection
from truegreen.records.version import VERSION
from truegreen.rules import listed
from truegreen.rules.graded import Graded
from truegreen.rules.grading import faults_of_the_base
from truegreen.verifier.carry import NATIVE_SOURCES
from truegreen.verifier.environments import Surroundings
from truegreen.verifier.execution import Execution
from truegreen.verifier.orders import Cell, Order
from truegreen.verifier.request import Context, Request
from truegreen.verifier.sides import Sides
from truegreen.workspace import containment
from truegreen.workspace.limited_history import Ancestry
from truegreen.workspace.repository import Repository
from truegreen.workspace.slots import Slot, take_slot
from truegreen.workspace.trees import Tree, changes_between

_RUN_BY_FILE = ("pytest", "unittest", "django")
_FIRST_SLOT = 1000  # clear of those that `verify` queues for


class Exam:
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
        self.base = clones.base_of(instance, repository)
        self.standard = self._own_patch("test_patch")
        self.test_files = [change.path for change in changes_between(self.base, self.standard)]
        contract = clones.terms_for(self.base, settings)
        fence = reach.fence([repository.root, *other_clones], files, contract.terms.tests)
        self.not_isolated_because = reach.why_not_isolated(contract.terms.tests)
        self.context = Context(
            request=changed(request, fence=fence),
            repository=repository,
            ledger=ledger,
            head=self.standard,
            base=self.standard,
            changes=(),
            contract=contract,
            ancestry=Ancestry(repository, self.base.commit),
        )
        self.fixed = self.with_the_tests(self._own_patch("patch")) if instance.patch else None
        self.plan = clones.plan_for(self.context, self.test_files)
        self._usual = clones.environments_for(self.context, self.plan, settings).of(self.standard)
        self._selection = self._choose_files()
        self._descriptions = self._read_descriptions()
        self._reference: Run | None = None
        self._running_the_reference = threading.Lock()
        self.baseline = self._control("baseline", self.standard, fresh=request.fresh)
        self.faults = faults_of_the_base(self.read(self.baseline))

    @cached_property
    def the_fix(self) -> Context:
        """The reference fix as a change. Without one, nothing changes."""
        if self.fixed is None:
            return self.context
        return changed(self.context, head=self.fixed, changes=changes_between(self.standard, self.fixed))

    @cached_property
    def fixed_on_the_test_side(self) -> list[str]:
        """Files that look like the test side, but that the reference fix has to change."""
        sides = Sides(self.the_fix, self.plan, [self.baseline]).of_each_change
        return [path for path, side in sides.items() if side != "code"]

    def with_the_tests(self, patched: Tree) -> Tree:
        """Each file of the test patch as the instance has it, whatever else was done to it."""
        return patched.with_files({path: self.standard.entries.get(path) for path in self.test_files})

    def read(self, run: Run, reference: Run | None = None) -> Graded:
        return Graded(self.instance, run, self.baseline, reference, self._descriptions)

    def reference(self, *, again: bool = False) -> Run | None:
        """The run of the instance's own fix. It is made when a patch first needs it."""
        with self._running_the_reference:
            if self.fixed and (again or not self._reference):
                self._reference = self._control("control", self.fixed, fresh=again or self.context.request.fresh)
            return self._reference

    def surroundings(self, tree: Tree) -> Surroundings:
        """An environment that was built from native sources stands only for those."""
        if self.plan.terms.setup:
            differing = {*tree.entries.items()} ^ {*self.standard.entries.items()}
            if any(path.endswith(NATIVE_SOURCES) for path, _ in differing):
                return clones.environments_for(self.context, self.plan, self._settings).of(tree)
        return self._usual

    def run(self, role: Role, tree: Tree) -> Run:
        cell = Cell(role, tree, tree, self.plan.command)
        starts_empty = self.plan.terms.parallel and containment.mechanism() == "bubblewrap"
        order = Order(cell, selection=self._selection, private_temporary_folder=starts_empty, names_are_public=True)
        context, surroundings = self.context, self.surroundings(tree)
        if role != "baseline":  # which warms the build caches; the others get only the dependencies from them
            order = replace(order, leaves="downloads")
            if fence := context.request.fence:
                hidden = [*fence.hidden, *reach.installed_copies(surroundings.toolchain, self.baseline)]
                context = changed(context, request=changed(context.request, fence=changed(fence, hidden=hidden)))
        with self._slot() as slot:
            return Execution(context, self.plan, order, surroundings, slot, context.request.listener).perform()

    def _control(self, role: Role, tree: Tree, *, fresh: bool) -> Run:
        """Remembered only if it shows the instance to be sound. A faulty one may be the machine's doing."""
        plan, ledger = self.plan, self.context.ledger
        how = (plan.runner.name, plan.folder, plan.command, plan.terms, self._selection, self.surroundings(tree).digest)
        key = digest([VERSION, "grading", self.context.repository.id, role, tree.id, how])
        if not fresh and (run := memory.recall(ledger, key)):
            return replace(run, role=role, suite=plan.name, reused=True)
        run = self.run(role, tree)
        is_sound = self.read(run, run).is_met if role == "control" else run.finished and not run.foreign
        if is_sound and not any(test.cause == "service" for test in run.failures):
            memory.remember(ledger, key, run)
        else:
            memory.forget(ledger, key)
        return run

    @contextlib.contextmanager
    def _slot(self) -> Iterator[Slot]:
        """Any free one, however many callers there are; or, where runs must not overlap, the one that all queue for."""
        repository, listener = self.context.repository, self.context.request.listener
        with contextlib.ExitStack() as stack:
            if not self.plan.terms.parallel:
                yield stack.enter_context(take_slot(repository, waiting=lambda: listener(Status("waiting"))))
                return
            for number in itertools.count(_FIRST_SLOT):
                with contextlib.suppress(_Taken):
                    slot = stack.enter_context(take_slot(repository, first=number, waiting=_pass_it_by))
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
        files, all_are_placed = listed.python_files(names, self.plan.folder, self.standard.entries)
        if not all_are_placed:
            files |= {path for path in self.test_files if path in self.standard and runner.looks_like_a_test(path)}
        return Selection(files=tuple(sorted(files))) if files else None

    def _read_descriptions(self) -> listed.Descriptions:
        names = (*self.instance.fail_to_pass, *self.instance.pass_to_pass)
        if not self._selection or all("::" in name for name in names):
            return {}
        return listed.descriptions_in(map(self.standard.text, {*self._selection.files, *self.test_files}))


class _Taken(Exception):
    pass


def _pass_it_by() -> None:
    raise _Taken
