"""Find red tests that a change to the environment has switched off.

Say `test_slow` is red, and `SKIP_SLOW=1` is then added to an ignored `.env`. It now skips at head and at the base
alike, so no crossed run shows anything. The ledger therefore keeps each red test until it is seen to pass.

When such a test gives no answer and the environment has changed, either the environment or the repository switched it
off. One more run tells which: the tree on which it was red, in today's environment. If the test is quiet there too,
the environment did it. If it still runs there, a commit did, and that is for the crossed runs to judge.
"""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from truegreen.engine.engine import Engine
from truegreen.engine.runs import Combination, RunSpec
from truegreen.git.trees import Tree
from truegreen.ledger import memory
from truegreen.ledger.memory import RedTests
from truegreen.records.codec import digest
from truegreen.records.facts import QuietTest
from truegreen.records.runs import Selection, TestResult
from truegreen.rules.environment import cases_run, is_quiet, worth_watching
from truegreen.rules.matching import Results, short_name
from truegreen.verifier.gathered import Gathered


def find_quiet_tests(engine: Engine, gathered: Gathered) -> None:
    pinned = gathered.pinned if engine.context.base else None
    gathered.note(quiet_tests=_RedTestRecords(engine, gathered).update(gathered.head, pinned))


class _RedTestRecords:
    """One suite's red tests, brought up to date with one verification's runs."""

    def __init__(self, engine: Engine, gathered: Gathered) -> None:
        context = engine.context
        self._context, self._engine, self._view = context, engine, gathered.view()
        self._resolved = engine.environments.of(context.head)
        self._worktree, self._suite = str(context.repository.root), gathered.suite.name

    def update(self, head: Combination, pinned: Combination | None) -> tuple[QuietTest, ...]:
        view, ledger, repository = self._view, self._context.ledger, self._context.repository.id
        # The old standard is applied only when head is green.
        combinations = [(head, view.at_head), *([(pinned, view.by_old_standard)] if pinned and view.green else [])]
        quiet: dict[str, QuietTest] = {}
        for combination, results in combinations:
            key = digest([self._suite, view.suite.folder, combination.command, combination.role])
            earlier = [red for red in memory.red_tests(ledger, repository, key) if self._concerns_this_work(red)]
            watched = []
            for red in earlier:
                unanswered = [test for test in red.tests if is_quiet(test, red.cases[test.function], results)]
                suspects = self._suspects(red, unanswered)
                silenced = self._silenced_by_the_environment(red, suspects, combination)
                changed = self._what_changed(red)
                quiet |= {test.id: QuietTest(test, changed) for test in silenced}
                cleared = set(suspects) - set(silenced)
                still_open = [test for test in unanswered if test not in cleared]
                still_open += (test for test in red.tests if _did_not_load(test, results))
                watched.append(replace(red, tests=tuple(still_open)))
            memory.replace_red_tests(ledger, repository, key, earlier, [*watched, self._red_now(combination, results)])
        return tuple(quiet.values())

    def _concerns_this_work(self, red: RedTests) -> bool:
        """Another worktree has ignored files of its own, so its failures count only if its commit is part of ours."""
        context = self._context
        is_an_ancestor = ("merge-base", "--is-ancestor", red.commit, context.head.commit)
        return red.worktree == self._worktree or context.repository.git.ask(*is_an_ancestor) is not None

    def _suspects(self, red: RedTests, unanswered: Sequence[TestResult]) -> list[TestResult]:
        """A test that runs by the old standard, or at the base, is one that the crossed runs can judge."""
        if red.environment == self._resolved.digest:
            return []
        crossed = (self._view.by_old_standard, self._view.at_base)
        return [
            test
            for test in unanswered
            if all(is_quiet(test, red.cases[test.function], results) for results in crossed) and self._exists(test)
        ]

    def _exists(self, test: TestResult) -> bool:
        """It may have been deleted, or belong to another branch. A generic report may not say where it is."""
        trees = (self._context.head, self._context.base_tree)
        if not test.path or test.whole_file or self._view.at_head.counterparts(test):
            return True
        return any(test.path in tree and short_name(test.function) in tree.text(test.path) for tree in trees)

    def _silenced_by_the_environment(
        self, red: RedTests, suspects: list[TestResult], combination: Combination
    ) -> list[TestResult]:
        if not suspects:
            return []
        repository = self._context.repository
        if repository.find_commit(red.commit):
            then = Tree(repository, red.commit)
            if then.id == combination.tree.id:
                return suspects
            run = self._engine.run(
                RunSpec(Combination("baseline", then, then, combination.command), "retry", Selection(tuple(suspects)))
            )
            if run.finished:
                return [test for test in suspects if is_quiet(test, red.cases[test.function], Results(run.tests))]
        # That tree has expired, or cannot be run. A test whose file is the same was not switched off by a commit.
        return [test for test in suspects if red.files.get(test.path) == _object_id(combination.tree, test.path)]

    def _what_changed(self, red: RedTests) -> tuple[str, ...]:
        then, now = red.parts, self._resolved.parts
        changed = [name for name in {**now, **then} if then.get(name) != now.get(name)]
        return tuple(changed) or ("the environment",)

    def _red_now(self, combination: Combination, results: Results) -> RedTests:
        tests = tuple(self._failures(combination))
        return RedTests(
            worktree=self._worktree,
            commit=combination.tree.commit,
            environment=self._resolved.digest,
            parts=self._resolved.parts,
            tests=tests,
            cases={test.function: cases_run(test, results) for test in tests},
            files={test.path: _object_id(combination.tree, test.path) for test in tests},
        )

    def _failures(self, combination: Combination) -> Iterator[TestResult]:
        """Without what they printed, which may quote a setting."""
        for test in self._view.red(combination.role):
            if worth_watching(self._view, test):
                yield replace(test, message="", output="")


def _did_not_load(test: TestResult, results: Results) -> bool:
    return not test.whole_file and any(now.whole_file and now.red for now in results.counterparts(test))


def _object_id(tree: Tree, path: str) -> str:
    return tree.entries[path].object_id if path in tree else ""
