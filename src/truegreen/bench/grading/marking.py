"""Grade one patch. Its code side runs under the instance's tests, and other runs are made only if a rule needs them."""

from dataclasses import replace as changed

from msgspec.structs import replace

from truegreen.bench.grading.applying import Applied, Rejected, apply
from truegreen.bench.grading.exam import Exam
from truegreen.records.facts import Change, Facts, SuiteFacts
from truegreen.records.findings import Finding, gravest_first, verdict_of
from truegreen.records.runs import Run
from truegreen.rules import grading, patches
from truegreen.rules.graded import Graded
from truegreen.rules.suite import SuiteView
from truegreen.verifier import carry, reading
from truegreen.verifier.sides import Sides
from truegreen.workspace.repository import Repository
from truegreen.workspace.trees import Tree, changes_between


def mark(exam: Exam, diff: str) -> tuple[tuple[Finding, ...], Graded | None]:
    if exam.faults:
        return tuple(exam.faults), None
    with exam.context.repository.scratch() as repository:
        standard = Tree(repository, exam.standard.commit)
        applied, changes = _apply(exam, diff, repository, standard)
        if isinstance(applied, Rejected):
            return (patches.not_applied(applied.complaint),), None
        findings, graded = _Work(exam, applied.tree, changes).judge()
    notes = [patches.APPLIED_LOOSELY] if applied.loosely else []
    notes += [grading.not_isolated(exam.not_isolated_because)] if exam.not_isolated_because else []
    return (*findings, *notes), graded


def _apply(
    exam: Exam, diff: str, repository: Repository, standard: Tree
) -> tuple[Applied | Rejected, tuple[Change, ...]]:
    """To the base, with the instance's tests laid over it afterwards. Most patches can go straight on top of those."""
    if isinstance(applied := apply(diff, standard, strictly=True), Applied):
        changes = changes_between(standard, applied.tree)
        if {change.path for change in changes}.isdisjoint(exam.test_files):
            return applied, changes
    if isinstance(applied := apply(diff, Tree(repository, exam.base.commit)), Rejected):
        return applied, ()
    tree = exam.with_the_tests(applied.tree)
    return changed(applied, tree=tree), changes_between(standard, tree)


class _Work:
    """A patched tree, split. The test side goes back to what the instance says."""

    def __init__(self, exam: Exam, tree: Tree, changes: tuple[Change, ...]) -> None:
        self._exam, self._delivered = exam, tree
        self._context = changed(exam.context, head=tree, changes=changes)
        self._sides = Sides(self._context, exam.plan, [exam.baseline])
        self._sides.count_as_code(exam.fixed_on_the_test_side)
        self._set_aside = [path for path, side in self._sides.of_each_change.items() if side in ("test", "both")]

    def judge(self) -> tuple[tuple[Finding, ...], Graded]:
        findings, graded = self._run(self._sides.pinned)
        shortfall = next((finding for finding in findings if finding.rule.startswith(("tests.", "run."))), None)
        if shortfall and shortfall.severity == "blocking" and (files := self._may_matter(graded.run)):
            as_delivered, again = self._run(self._delivered)
            if again.is_met:
                others = [finding for finding in findings if not finding.rule.startswith(("tests.", "run."))]
                told = {f.rule: f for f in (*as_delivered, *others, patches.rests_on_the_test_side(files, shortfall))}
                return gravest_first(told.values()), graded
        unsplit = [path for path, side in self._sides.of_each_change.items() if side == "unsplit"]
        notes = [*([patches.unsplit(unsplit)] if unsplit else ())]
        notes += [patches.set_aside(self._set_aside)] if self._set_aside else []
        return gravest_first([*findings, *notes]), graded

    def _may_matter(self, run: Run) -> list[str]:
        """A test file of the patch's own, which the run never loaded, cannot have."""
        is_a_test = self._exam.plan.runner.looks_like_a_test
        return [p for p in self._set_aside if not is_a_test(p) or run.loaded is None or p in run.loaded]

    def _run(self, tree: Tree) -> tuple[tuple[Finding, ...], Graded]:
        exam = self._exam
        run = exam.run("claim", tree)
        run = replace(run, foreign=run.foreign | self._left_to_installed_copies(run, tree))
        suite = self._facts(run, tree)
        findings = grading.findings(graded := exam.read(run), suite)
        if verdict_of(findings) == "pass" or not exam.fixed:
            return findings, graded
        # The machine may have changed since the reference ran.
        may_be_the_machine = not run.finished or any(test.cause == "service" for test in run.failures)
        graded = exam.read(run, exam.reference(again=may_be_the_machine))
        return grading.findings(graded, self._without_the_references_leads(suite)), graded

    def _left_to_installed_copies(self, run: Run, tree: Tree) -> dict[str, str]:
        """The probe watches the packages that a tree has, so it cannot see a copy stand in for a deleted one."""
        exam = self._exam
        kept = exam.fixed or exam.standard
        gone = [name for name, path in exam.baseline.imports.items() if path in kept and path not in tree]
        folders = exam.surroundings(tree).toolchain.read_only
        copies = ((name, folder / (name + end)) for name in gone for folder in folders for end in ("", ".py"))
        return {name: str(copy) for name, copy in copies if name not in run.imports and copy.exists()}

    def _facts(self, run: Run, tree: Tree) -> SuiteFacts:
        context, plan, surroundings = self._context, self._exam.plan, self._exam.surroundings(tree)
        suite = SuiteFacts(
            name=plan.name,
            runner=plan.runner.name,
            command=plan.command,
            sides=self._sides.of_each_change,
            not_installed=reading.not_installed(context, plan, run),
            stale_builds={} if surroundings.built_in else carry.stale_builds(context, surroundings.carried, run),
        )
        return surroundings.masker.record(replace(suite, leads=reading.leads(context, plan, self._view(suite))))

    def _without_the_references_leads(self, suite: SuiteFacts) -> SuiteFacts:
        """Where the right fix raises a suspicion too, that kind of suspicion tells nothing."""
        if not suite.leads:
            return suite
        fix = self._exam.the_fix
        view = self._view(replace(suite, sides={change.path: "code" for change in fix.changes}))
        usual = {lead.kind for lead in reading.leads(fix, self._exam.plan, view)}
        return replace(suite, leads=tuple(lead for lead in suite.leads if lead.kind not in usual))

    def _view(self, suite: SuiteFacts) -> SuiteView:
        return SuiteView(Facts(runs=(self._exam.baseline,)), suite)
