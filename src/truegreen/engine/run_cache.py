"""Remember runs, and say when an earlier run may stand for a new one.

A run is remembered under its tree, command and environment. That key cannot cover the clock, a database or a file
elsewhere, so what may be recalled depends on what would rest on it:

- Runs of head's code are made anew in each verification. They are still remembered, since today's head is
  tomorrow's base.
- `baseline` and `control` are recalled. `verifier/experiments/reruns.py` checks a recalled baseline before it accuses
  or excuses anything.
- An agent's stop may recall the rest too, if the suite's latest run in this worktree was green on these very inputs.
  Such a report is never signed, and opens no gate.

Within one verification no run is made twice: where two crossed trees are the same, one run serves both.
"""

from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Literal

from msgspec.structs import replace

from truegreen.contract.commands import as_words
from truegreen.contract.globs import matching
from truegreen.engine.environments import ResolvedEnvironment
from truegreen.engine.request import Context
from truegreen.engine.runs import RunSpec
from truegreen.engine.sides import Sides
from truegreen.engine.suites import Plan
from truegreen.files.stamps import file_sha256
from truegreen.git.trees import Tree
from truegreen.ledger import memory
from truegreen.records import paths
from truegreen.records.codec import digest, sha256
from truegreen.records.runs import Run
from truegreen.records.version import VERSION
from truegreen.runners.protocol import BaseAndHead
from truegreen.runners.scripts import script_files

Treatment = Literal["isolation", "probes"]


class RunCache:
    def __init__(
        self,
        context: Context,
        plan: Plan,
        environment_of: Callable[[Tree], ResolvedEnvironment],
        *,
        scope: object = None,
    ) -> None:
        """Caches with different values of `scope` share no run."""
        self._context, self._plan, self._environment_of, self._scope = context, plan, environment_of, scope
        self._inputs = _Inputs(context, plan)
        self._own: dict[str, Run] = {}  # made in this verification
        self._suffered: set[Treatment] = set()  # likewise
        self._uses_memory = not context.request.fresh
        self._head_run_was_recalled = False
        self._latest_head_key = digest([context.repository.id, str(context.repository.root), plan.name, plan.folder])

    def recall(self, spec: RunSpec, *, fresh: bool = False) -> Run | None:
        """With `fresh`, only a run of this verification will do. A run with a canary serves for one without."""
        canaries = (True,) if spec.wants_canary else (True, False)
        keys = [key for with_canary in canaries for key in self._keys(spec, with_canary=with_canary)]
        if run := next(self._that_hold(spec, map(self._own.get, keys)), None):
            return replace(run, role=spec.role, of=spec.of, reused=(run.role, run.of) != (spec.role, spec.of))
        if self._uses_memory and not fresh and (run := self._remembered(spec, keys)):
            return replace(run, role=spec.role, of=spec.of, suite=self._plan.name, reused=True)
        return None

    def latest_of_head(self) -> Run | None:
        """The suite's last whole run in this worktree, on whatever tree. It is good for guesses, and proves nothing."""
        return memory.recall(self._context.ledger, self._latest_head_key)

    def stop_using_memory(self) -> None:
        self._uses_memory = False

    def made_just_now(self, run: Run) -> bool:
        return any(own.tests is run.tests for own in self._own.values())

    def keep(self, spec: RunSpec, run: Run) -> None:
        keys = self._keys(spec, with_canary=spec.wants_canary or run.canary != "not_established")
        for key in keys:
            # Head's own failure must never be excused as the base's, so only a green run answers for another tree.
            holds = key == keys[0] or (_is_green(run) and self._inputs.cover(spec.combination.tree, run))
            if holds:
                self._own[key] = run
            if holds and _worth_remembering(run):
                memory.remember(self._context.ledger, key, run)
            else:
                memory.forget(self._context.ledger, key)
        if spec.role == "claim":
            memory.remember(self._context.ledger, self._latest_head_key, run)

    def forget(self, spec: RunSpec) -> None:
        """For a run that the caller has found reason to distrust."""
        for key in (*self._keys(spec, with_canary=True), *self._keys(spec, with_canary=False)):
            self._own.pop(key, None)
            memory.forget(self._context.ledger, key)

    def suffers_from(self, treatment: Treatment) -> bool:
        """Whether this suite's tests were seen to do worse with it. `--fresh` tries again."""
        if self._context.request.fresh and treatment not in self._suffered:
            memory.forget(self._context.ledger, self._key_of(treatment))
        return memory.recall(self._context.ledger, self._key_of(treatment)) is not None

    def note_that_it_suffers_from(self, treatment: Treatment, shown_by: Run) -> None:
        self._suffered.add(treatment)
        memory.remember(self._context.ledger, self._key_of(treatment), shown_by)

    def _key_of(self, treatment: Treatment) -> str:
        return digest([self._context.repository.id, self._plan.name, self._plan.folder, treatment])

    def _remembered(self, spec: RunSpec, keys: list[str]) -> Run | None:
        ledger = self._context.ledger
        runs = self._that_hold(spec, (memory.recall(ledger, key) for key in keys))
        if spec.role in ("baseline", "control"):
            return next((run for run in runs if run.entered is None), None)  # any other had probes
        if spec.combination.role in ("claim", "pinned"):  # whatever made one fail may have been mended since
            runs = filter(_is_green, runs)
        if spec.role == "claim" and self._context.request.at_a_stop:
            latest = memory.recall(ledger, self._latest_head_key)
            self._head_run_was_recalled = any(run == latest for run in runs)
            return latest if self._head_run_was_recalled else None
        return next(runs, None) if self._head_run_was_recalled else None

    def _that_hold(self, spec: RunSpec, runs: Iterable[Run | None]) -> Iterator[Run]:
        return (run for run in runs if run and self._inputs.answers_for(run, spec.combination.tree))

    def _keys(self, spec: RunSpec, *, with_canary: bool) -> list[str]:
        """By the whole tree, and then by the suite's inputs, if it declares them."""
        plan, combination, selection = self._plan, spec.combination, spec.selection
        chosen = selection and (sorted(test.id for test in selection.tests), replace(selection, tests=()))
        laid = {path: sha256(f) if isinstance(f, bytes) else file_sha256(f) for path, f in spec.extra_files.items()}
        sandbox = (plan.terms.contain, plan.terms.network, plan.terms.credentials, plan.terms.writable, spec.protected)
        setting: tuple[object, ...] = (plan.runner.name, plan.folder, sandbox, with_canary, self._scope)
        setting = (*setting, "isolated", spec.timeout_seconds) if spec.isolated else setting
        steps = (plan.terms.build, plan.terms.report)
        resolved = self._environment_of(combination.code)
        environment = (resolved.digest, ascii(resolved.dotenv))  # those files decide what a stored run has masked
        what = (combination.command, steps, chosen, laid, spec.attempt)
        trees = filter(None, [combination.tree.id, self._inputs.digest(combination.tree)])
        return [digest([VERSION, self._context.repository.id, setting, environment, tree, what]) for tree in trees]


def _is_green(run: Run) -> bool:
    return not run.failures and run.exit_code == 0


def _worth_remembering(run: Run) -> bool:
    """Whatever a started service, a reinstalled package or a completed clone could change is run again."""
    depends_on_the_machine = any(test.cause == "service" for test in run.failures) or run.foreign or run.altered
    return run.finished and not depends_on_the_machine and not (run.unavailable and run.failures)


class _Inputs:
    """The files that a suite with `paths` depends on. While they stay the same, one tree's run answers for another."""

    def __init__(self, context: Context, plan: Plan) -> None:
        self._context, self._plan = context, plan
        self._files: dict[str, set[str]] = {}

    def digest(self, tree: Tree) -> str | None:
        """None if the suite must be taken to depend on the whole tree."""
        if not self._plan.terms.paths or not self._include_the_changed_tests:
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
    def _include_the_changed_tests(self) -> bool:
        """A new plugin or fixture file is in no earlier run, and nobody thinks of declaring it."""
        context, plan = self._context, self._plan
        sides = Sides(context, plan, ()).of_each_change
        tests = {path for path, side in sides.items() if side != "code" and plan.is_home_to(path)}
        return tests <= self._of(context.base_tree) | self._of(context.head)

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
