"""The files that a suite with `paths` depends on. While they stay the same, one tree's run answers for another,
wherever `lab.py` allows an earlier run at all."""

from fnmatch import fnmatchcase
from functools import cached_property

from truegreen.contract.commands import as_words
from truegreen.contract.globs import matching
from truegreen.records import paths
from truegreen.records.codec import digest
from truegreen.records.runs import Run
from truegreen.runners.protocol import BaseAndHead
from truegreen.runners.scripts import script_files
from truegreen.verifier.plans import Plan
from truegreen.verifier.request import Context
from truegreen.verifier.sides import Sides
from truegreen.workspace.trees import Tree


class Inputs:
    def __init__(self, context: Context, plan: Plan) -> None:
        self._context, self._plan = context, plan
        self._files: dict[str, set[str]] = {}

    def digest(self, tree: Tree) -> str | None:
        """None if only the whole tree will do."""
        if not self._plan.terms.paths or not self._take_in_the_changed_tests:
            return None
        return digest(sorted((path, tree.entries[path]) for path in self._of(tree)))

    def cover(self, tree: Tree, run: Run) -> bool:
        """Whether the run, as far as it could be watched, used nothing else of the tree."""
        used = {*(run.loaded or ()), *run.opened, *run.support, *run.test_files}
        return used & tree.entries.keys() <= self._of(tree)

    def answers_for(self, run: Run, tree: Tree) -> bool:
        """Whether a run with the same inputs holds for this tree too.

        Few runners see which data is read, and none sees what another program reads. So it does not hold if the
        suite's own files name a file in which the two trees differ.
        """
        if run.tree == tree.id:
            return True
        differing = self._context.repository.git.ask("diff-tree", "-r", "-z", "--name-only", run.tree, tree.id)
        if differing is None:  # the run's tree has expired
            return False
        project = self._plan.project(tree)
        survey = self._plan.runner.survey()(BaseAndHead(project, project, (), ()))
        unwatched = (p for p in differing.split("\0") if p and (run.loaded is None or not p.endswith(survey.suffixes)))
        return not any(use.by in self._of(tree) for path in unwatched for use in survey.uses(path))

    @cached_property
    def _take_in_the_changed_tests(self) -> bool:
        """A new plugin or fixture file is in no earlier run, and nobody thinks of declaring it."""
        context, plan = self._context, self._plan
        sides = Sides(context, plan, ()).of_each_change
        tests = {path for path, side in sides.items() if side != "code" and plan.is_home_to(path)}
        return tests <= self._of(context.standard) | self._of(context.head)

    def _of(self, tree: Tree) -> set[str]:
        """Whatever `paths` says, the suite's tests, manifests, lock files and scripts are among them."""
        if tree.id not in self._files:
            plan, project = self._plan, self._plan.project(tree)
            homes, names = (
                {plan.folder, *paths.ancestors(plan.folder)},
                (*plan.runner.manifests, *plan.runner.lock_files),
            )
            self._files[tree.id] = {
                *matching(plan.terms.paths, self._context.contract_folder, tree.entries),
                *(path for path in project.files if plan.runner.looks_like_a_test(path) and plan.is_home_to(path)),
                *(
                    p
                    for p in tree.entries
                    if paths.parent(p) in homes and any(fnmatchcase(paths.name(p), n) for n in names)
                ),
                *script_files(project),
                *script_files(plan.project(tree, as_words(plan.terms.build))),
            }
        return self._files[tree.id]
