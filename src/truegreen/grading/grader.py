"""Grade a stream of predictions on several threads. Whatever goes wrong with one is its own `error`.

A patch is split into its code side and its test side, and only the code side runs, under the instance's own tests. If
that run falls short, the reference fix shows whether the machine is to blame, and the patch as delivered shows whether
it rests on its own changes to the tests.
"""

import itertools
import os
import threading
import traceback
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from dataclasses import replace as changed
from pathlib import Path

from msgspec.structs import replace

from truegreen.engine import carried_files
from truegreen.engine.request import Request
from truegreen.engine.sides import Sides
from truegreen.git.repository import Repository
from truegreen.git.trees import Tree, changes_between
from truegreen.grading import rules
from truegreen.grading.diffs import Applied, Rejected, apply
from truegreen.grading.inputs import Fields, Instances, names_in, prediction_from
from truegreen.grading.instances import PreparedInstance, PreparedInstances
from truegreen.grading.listed_tests import Graded
from truegreen.grading.records import Grade
from truegreen.grading.rules import APPLIED_LOOSELY, EMPTY, not_applied, not_isolated, rests_on_the_test_side, set_aside
from truegreen.grading.settings import Settings
from truegreen.masking.masker import masked_error
from truegreen.records.codec import digest
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Change, Facts, SuiteFacts
from truegreen.records.findings import Finding, gravest_first, unmeasured, verdict_of
from truegreen.records.progress import Status
from truegreen.records.runs import Run
from truegreen.records.version import VERSION
from truegreen.rules.suite import SuiteView
from truegreen.verifier import reading

_FEWEST_INSTANCES_KEPT = 16
_SIGNAL_SECONDS = 0.2  # a signal that comes just as a wait begins is not acted on until the wait ends


@dataclass(frozen=True, kw_only=True)
class Grader:
    instances: Instances
    repos: Path
    settings: Settings
    jobs: int = 1
    fresh: bool = False
    hidden: Sequence[Path] = ()  # files of predictions and of grades, which tell one patch what others did

    def __post_init__(self) -> None:
        if not self.repos.is_dir():
            raise CannotMeasure(
                "call.repos", f"{self.repos} is not a folder.", "Name the folder that holds the clones."
            )
        if self.jobs < 1:
            raise CannotMeasure("call.usage", f"`jobs` is {self.jobs}.", "Give 1 or more.")

    def inputs_sha256(self, row: Fields) -> str:
        """Empty for a prediction that cannot be graded."""
        try:
            prediction = prediction_from(row)
            instance = self.instances[prediction.instance_id]
        except CannotMeasure:
            return ""
        return digest([VERSION, prediction, instance, self.settings.of(instance)])

    def as_completed(self, rows: Iterable[Fields]) -> Generator[tuple[int, Grade], None, None]:
        """Each grade with its prediction's place. Closing the generator ends the runs that are under way."""
        stopped = threading.Event()

        def stop_if_told(_: Status) -> None:
            if stopped.is_set():
                raise KeyboardInterrupt

        request = Request(fresh=self.fresh, listener=stop_if_told)
        files, most = [*self.instances.files, *self.hidden], max(2 * self.jobs, _FEWEST_INSTANCES_KEPT)
        instances_ready = PreparedInstances(
            self.repos.absolute(), request, most, named_clones=self.settings.clones, files=files
        )
        pool, waiting = ThreadPoolExecutor(self.jobs), enumerate(rows)
        pending: dict[Future[Grade], int] = {}
        try:
            while True:
                for place, row in itertools.islice(waiting, 2 * self.jobs - len(pending)):
                    pending[pool.submit(self._grade, row, instances_ready)] = place
                if not pending:
                    return
                for future in wait(pending, _SIGNAL_SECONDS, FIRST_COMPLETED).done:
                    yield pending.pop(future), future.result()
        finally:
            stopped.set()
            pool.shutdown(cancel_futures=True)
            instances_ready.close()

    def in_order(self, rows: Iterable[Fields]) -> Generator[Grade, None, None]:
        early: dict[int, Grade] = {}
        due, grades = 0, self.as_completed(rows)
        try:
            for place, grade in grades:
                early[place] = grade
                while due in early:
                    yield early.pop(due)
                    due += 1
        finally:
            grades.close()

    def _grade(self, row: Fields, instances_ready: PreparedInstances) -> Grade:
        try:
            return self._record(row, *self._measure(row, instances_ready))
        except CannotMeasure as error:
            obstacle = error
        except OSError as error:
            obstacle = CannotMeasure.from_system(error)
        except Exception as error:  # noqa: BLE001 - our own bug is no verdict on the patch, and must not end the batch
            if os.environ.get("TRUEGREEN_DEBUG"):
                traceback.print_exc()
            problem = f"truegreen itself failed: {type(error).__name__}: {error}."
            obstacle = CannotMeasure("internal", problem, "Set TRUEGREEN_DEBUG=1 and report the output.")
        return self._record(row, (unmeasured(masked_error(obstacle)),), None)

    def _measure(self, row: Fields, instances_ready: PreparedInstances) -> tuple[tuple[Finding, ...], Graded | None]:
        prediction = prediction_from(row)
        instance = self.instances[prediction.instance_id]
        if not prediction.model_patch:
            return (EMPTY,), None
        with instances_ready.of(instance, self.settings.of(instance)) as prepared:
            return _grade_patch(prepared, prediction.model_patch)

    def _record(self, row: Fields, findings: tuple[Finding, ...], graded: Graded | None) -> Grade:
        (name, model), verdict = names_in(row), verdict_of(findings)
        return Grade(
            instance_id=name,
            model_name_or_path=model,
            resolved=verdict == "pass",
            verdict=verdict,
            findings=findings,
            tests_status=graded.status() if graded else {},
            inputs_sha256=self.inputs_sha256(row),
            run=graded.run if graded else None,
        )


def _grade_patch(prepared: PreparedInstance, diff: str) -> tuple[tuple[Finding, ...], Graded | None]:
    if prepared.faults:
        return tuple(prepared.faults), None
    with prepared.context.repository.scratch() as repository:
        with_tests = Tree(repository, prepared.with_tests.commit)
        applied, changes = _apply(prepared, diff, repository, with_tests)
        if isinstance(applied, Rejected):
            return (not_applied(applied.complaint),), None
        findings, graded = _Work(prepared, applied.tree, changes).judge()
    notes = [APPLIED_LOOSELY] if applied.loosely else []
    notes += [not_isolated(prepared.not_isolated_because)] if prepared.not_isolated_because else []
    return (*findings, *notes), graded


def _apply(
    prepared: PreparedInstance, diff: str, repository: Repository, with_tests: Tree
) -> tuple[Applied | Rejected, tuple[Change, ...]]:
    """Patch the base, then lay the instance's tests over it. Most patches can go straight on top of those tests."""
    if isinstance(applied := apply(diff, with_tests, strictly=True), Applied):
        changes = changes_between(with_tests, applied.tree)
        if {change.path for change in changes}.isdisjoint(prepared.test_files):
            return applied, changes
    if isinstance(applied := apply(diff, Tree(repository, prepared.base.commit)), Rejected):
        return applied, ()
    tree = prepared.overlay_tests(applied.tree)
    return changed(applied, tree=tree), changes_between(with_tests, tree)


class _Work:
    """A patched tree, split. The test side goes back to what the instance says."""

    def __init__(self, prepared: PreparedInstance, tree: Tree, changes: tuple[Change, ...]) -> None:
        self._prepared, self._delivered = prepared, tree
        self._context = changed(prepared.context, head=tree, changes=changes)
        self._sides = Sides(self._context, prepared.plan, [prepared.baseline])
        self._sides.count_as_code(prepared.fixed_on_the_test_side)
        self._set_aside = [path for path, side in self._sides.of_each_change.items() if side in ("test", "both")]

    def judge(self) -> tuple[tuple[Finding, ...], Graded]:
        findings, graded = self._run(self._sides.pinned)
        shortfall = next((finding for finding in findings if finding.rule.startswith(("tests.", "run."))), None)
        if shortfall and shortfall.severity == "blocking" and (files := self._may_matter(graded.run)):
            as_delivered, again = self._run(self._delivered)
            if again.is_met:
                others = [finding for finding in findings if not finding.rule.startswith(("tests.", "run."))]
                told = {f.rule: f for f in (*as_delivered, *others, rests_on_the_test_side(files, shortfall))}
                return gravest_first(told.values()), graded
        unsplit = [path for path, side in self._sides.of_each_change.items() if side == "unsplit"]
        notes = [*([rules.unsplit(unsplit)] if unsplit else ())]
        notes += [set_aside(self._set_aside)] if self._set_aside else []
        return gravest_first([*findings, *notes]), graded

    def _may_matter(self, run: Run) -> list[str]:
        """The files that were set aside, except for test files that the run never loaded."""
        is_a_test = self._prepared.plan.runner.looks_like_a_test
        return [p for p in self._set_aside if not is_a_test(p) or run.loaded is None or p in run.loaded]

    def _run(self, tree: Tree) -> tuple[tuple[Finding, ...], Graded]:
        prepared = self._prepared
        run = prepared.run("claim", tree)
        run = replace(run, foreign=run.foreign | self._left_to_installed_copies(run, tree))
        suite = self._facts(run, tree)
        findings = rules.findings(graded := prepared.read(run), suite)
        if verdict_of(findings) == "pass" or not prepared.fixed:
            return findings, graded
        # The machine may have changed since the reference ran.
        may_be_the_machine = not run.finished or any(test.cause == "service" for test in run.failures)
        graded = prepared.read(run, prepared.reference(again=may_be_the_machine))
        return rules.findings(graded, self._without_the_references_leads(suite)), graded

    def _left_to_installed_copies(self, run: Run, tree: Tree) -> dict[str, str]:
        """The probe watches the packages that a tree has, so it cannot see a copy stand in for a deleted one."""
        prepared = self._prepared
        kept = prepared.fixed or prepared.with_tests
        gone = [name for name, path in prepared.baseline.imports.items() if path in kept and path not in tree]
        folders = prepared.resolved(tree).toolchain.read_only
        copies = ((name, folder / (name + end)) for name in gone for folder in folders for end in ("", ".py"))
        return {name: str(copy) for name, copy in copies if name not in run.imports and copy.exists()}

    def _facts(self, run: Run, tree: Tree) -> SuiteFacts:
        context, plan, resolved = self._context, self._prepared.plan, self._prepared.resolved(tree)
        suite = SuiteFacts(
            name=plan.name,
            runner=plan.runner.name,
            command=plan.command,
            sides=self._sides.of_each_change,
            not_installed=reading.not_installed(context, plan, run),
            stale_builds={} if resolved.built_in else carried_files.stale_builds(context, resolved.carried, run),
        )
        return resolved.masker.record(replace(suite, leads=reading.leads(context, plan, self._view(suite))))

    def _without_the_references_leads(self, suite: SuiteFacts) -> SuiteFacts:
        """Where the right fix raises a suspicion too, that kind of suspicion tells nothing."""
        if not suite.leads:
            return suite
        fix = self._prepared.the_fix
        view = self._view(replace(suite, sides={change.path: "code" for change in fix.changes}))
        usual = {lead.kind for lead in reading.leads(fix, self._prepared.plan, view)}
        return replace(suite, leads=tuple(lead for lead in suite.leads if lead.kind not in usual))

    def _view(self, suite: SuiteFacts) -> SuiteView:
        return SuiteView(Facts(runs=(self._prepared.baseline,)), suite)
