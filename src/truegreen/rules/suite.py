"""One suite's runs, read together: which failures stand, which were flukes, and which are allowed."""

from functools import cached_property, partial

from msgspec.structs import replace

from truegreen.records.facts import Facts, SuiteFacts, SupportEdit
from truegreen.records.findings import ChangedTest
from truegreen.records.needs import Need
from truegreen.records.runs import Role, Run, TestResult, count
from truegreen.rules import diffs, rows, worsening
from truegreen.rules.matching import Names, Results

_NO_RESULTS = Results(())


class SuiteView:
    """The runs are None where they were not made, and their results are then empty. `crossing.py` explains them."""

    def __init__(self, facts: Facts, suite: SuiteFacts) -> None:
        self.facts = facts
        self.suite = suite
        self.terms = suite.terms
        self.head_run = facts.run(suite.name, "claim")
        self.pinned = facts.run(suite.name, "pinned")
        self.control = facts.run(suite.name, "control")
        # The base's tests on head's code. If the change leaves the test side alone, head's own run is that run.
        self.old_standard_run = self.pinned or self.head_run

    @cached_property
    def baseline(self) -> Run | None:
        """A short one left out only tests that never met the change, so `pinned` has their results."""
        run, pinned = self.facts.run(self.suite.name, "baseline"), self.pinned
        if not (run and run.chosen and pinned):
            return run
        own, chosen = [test for test in run.tests if test.outcome != "deselected"], set(run.chosen.tests)
        functions = {test.function for test in own} | {test.function for test in pinned.tests if test.id in chosen}
        tests = (*own, *(test for test in pinned.tests if test.function not in functions))
        return replace(
            run,
            tests=tests,
            counts=count(tests),
            test_files=pinned.test_files | run.test_files,
            readers=pinned.readers | run.readers,
            loaded=_joined(pinned.loaded, run.loaded),
            opened=_joined(pinned.opened, run.opened),
            support=_joined(pinned.support, run.support),
        )

    @cached_property
    def at_base(self) -> Results:
        return Results(self.baseline.tests) if self.baseline else _NO_RESULTS

    @cached_property
    def at_head(self) -> Results:
        return Results(self.head_run.tests) if self.head_run else _NO_RESULTS

    @cached_property
    def by_old_standard(self) -> Results:
        return Results(self.pinned.tests) if self.pinned else self.at_head

    @cached_property
    def in_control(self) -> Results:
        return Results(self.control.tests) if self.control else _NO_RESULTS

    @cached_property
    def pinning(self) -> set[str]:
        """Head's functions with a case that passes, and that fails on the base's code."""
        return {t.function for t in self.at_head.tests if t.green and not t.whole_file and self.in_control.fails(t)}

    @cached_property
    def once_red(self) -> set[str]:
        """What the functions that were red at the base became."""
        heirs = ((old, found.successor) for old, found in self.suite.versions.items())
        return {new for old, new in heirs if any(test.red for test in self.at_base.by_function.get(old, ()))}

    @cached_property
    def support(self) -> dict[str, list[SupportEdit]]:
        """For each function that fails in `pinned`, the changes outside its own text that it rests on."""
        found: dict[str, list[SupportEdit]] = {}
        for edit in self.suite.edits.support if self.suite.edits else ():
            for function in edit.tests:
                found.setdefault(function, []).append(edit)
        return found

    @cached_property
    def edited_tests(self) -> dict[ChangedTest, str]:
        """For each change to support that is the text of a test, which others inherit or call: that test's function."""
        if (edits := self.suite.edits) is None:
            return {}
        functions = {diffs.identity(change): function for function, change in edits.tests.items()}
        return {edit.change: found for edit in edits.support if (found := functions.get(diffs.identity(edit.change)))}

    @cached_property
    def steady_ids(self) -> set[str]:
        return rows.steady_ids(self.later("recheck", "baseline"))

    @cached_property
    def _watched(self) -> dict[Role | None, Results]:
        return {
            run.of: Results(run.tests) for run in self.facts.runs if (run.suite, run.role) == (self.suite.name, "loops")
        }

    def watched(self, role: Role) -> Results:
        """The tests whose loops were watched on the tree of this crossed run."""
        return self._watched.get(role, _NO_RESULTS)

    @cached_property
    def base_lacks_a_service(self) -> bool:
        return any(test.cause == "service" for test in self.at_base.tests)

    @cached_property
    def needs(self) -> dict[str, Need]:
        """By the id of each test that cannot load or start."""
        return {test: need for need in self.suite.needs for test in need.tests}

    @cached_property
    def unmeasured(self) -> set[str]:
        return {*self.needs, *self.suite.unloadable}

    @cached_property
    def must_fix(self) -> Names:
        return Names(self.terms.must_fix)

    @cached_property
    def known_failures(self) -> Names:
        return Names(self.terms.known_failures)

    @cached_property
    def listed_flaky(self) -> Names:
        return Names(self.terms.flaky)

    @cached_property
    def _changed(self) -> set[str]:
        return {*self.suite.sides, *(change.path for change in self.facts.changes)}

    @cached_property
    def renames(self) -> dict[str, str]:
        return {change.renamed_from: change.path for change in self.facts.changes if change.renamed_from}

    @property
    def measured(self) -> bool:
        """Head's tests ran to their end, on the checkout's code."""
        return bool(self.head_run and self.head_run.finished and not self.head_run.foreign)

    @cached_property
    def green(self) -> bool:
        """Tests executed, and every failure among them was a fluke or is allowed."""
        return bool(self.measured and self.head_run and self.head_run.executed) and all(
            map(self.allowed, self.red("claim"))
        )

    def changed_code(self, path: str) -> bool:
        return self.suite.sides.get(path) in ("code", "both")

    @cached_property
    def changed_code_files(self) -> list[str]:
        return list(filter(self.changed_code, self.suite.sides))

    def later(self, role: Role, of: Role) -> list[Run]:
        return self.facts.all_runs(self.suite.name, role, of)

    def last_whole_run(self, role: Role) -> Run:
        """A crossed run that was made, or its last repetition if a flaky test called for one."""
        return [*self.facts.all_runs(self.suite.name, role), *self.later("repeat", role)][-1]

    def red(self, role: Role) -> list[TestResult]:
        """Failures that stood when they were run again. Passing alone is not enough: the suite is still red."""
        run = self.facts.run(self.suite.name, role)
        repeats = [Results(repeat.tests) for repeat in self.later("repeat", role)]
        return [test for test in (run.failures if run else ()) if not any(r.passes(test) for r in repeats)]

    def passing_alone(self, role: Role) -> list[TestResult]:
        retries = [Results(retry.tests) for retry in self.later("retry", role)]
        return [test for test in self.red(role) if any(results.passes(test) for results in retries)]

    def flaky(self, role: Role) -> list[TestResult]:
        """Tests that both failed and passed on one tree, whether we ran them again or the runner did."""
        run = self.facts.run(self.suite.name, role)
        standing = {test.id for test in self.red(role)}
        return [t for t in (run.tests if run else ()) if (t.red and t.id not in standing) or (t.green and t.retries)]

    def known_flaky(self, test: TestResult) -> bool:
        return test.function in self.suite.known_flaky or bool(self.listed_flaky.of(test))

    def red_at_base(self, test: TestResult) -> bool:
        return self.at_base.fails(test)

    def as_red_at_base(self, test: TestResult, among: Results) -> bool:
        """A case that the base lacks may be an old one under a random id, but not if more are red than were."""
        is_a_new_case = test.function in self.at_base.by_function and test.id not in self.at_base.by_id
        more_are_red = among.red_cases[test.function] > self.at_base.red_cases[test.function]
        return self.red_at_base(test) and not (is_a_new_case and more_are_red)

    def may_be_allowed(self, test: TestResult) -> bool:
        """A test that never ran may hide any break. Only its name excuses it, and only if other tests pass."""
        if test.id in self.unmeasured:
            return bool(self.known_failures.of(test)) and self._any_passed
        return self.facts.allow_base_failures or bool(self.known_failures.of(test))

    @cached_property
    def _any_passed(self) -> bool:
        return any(test.green for test in self.at_head.tests)

    def allowed(self, test: TestResult) -> bool:
        """A file that did not load at the base does not excuse each test that later fails in it."""
        same_kind = test.whole_file or test.function in self.at_base.by_function
        is_old = self.may_be_allowed(test) and same_kind and self.as_red_at_base(test, self.at_head)
        return is_old and not self.how_worse(test, "claim")

    def allowed_at_head(self, test: TestResult) -> bool:
        return any(now.red and self.allowed(now) for now in self.at_head.counterparts(test))

    def how_worse(self, test: TestResult, role: Role) -> str:
        """How a failure in head's run or in `pinned` is worse than the base's, in words. Empty if it is not."""
        loops = worsening.paired_loops(*(self.watched(side).by_id.get(test.id) for side in ("baseline", "pinned")))
        worse = ""
        for old in (old for old in self.at_base.counterparts(test) if old.red):
            if not (worse := worsening.in_words(old, test, partial(self._shift, old, test, role), loops)):
                break
        return worse

    def _shift(self, old: TestResult, new: TestResult, role: Role, path: str) -> int | None:
        """How far a file's lines have moved since the base. A test that was edited is compared in `pinned` alone."""
        side = self.suite.sides.get(path)
        if path not in self._changed or (side == "test" and role == "pinned"):
            return 0
        is_as_written = side == "code" or (side == "both" and role == "pinned")
        return new.line - old.line if is_as_written and path == new.path and old.line and new.line else None

    def fixed(self) -> list[TestResult]:
        """Head's green tests that ran and failed on the base's code. Failing to build there is not enough."""
        failed = {t.function for t in (*self.at_base.tests, *self.in_control.tests) if t.red and not t.whole_file}
        failed |= self.once_red
        return [test for test in self.at_head.tests if test.green and test.function in failed]

    def turned_green(self) -> list[TestResult]:
        return [test for test in self.by_old_standard.tests if test.green and self.red_at_base(test)]


def _joined(one: tuple[str, ...] | None, other: tuple[str, ...] | None) -> tuple[str, ...]:
    return tuple(sorted({*(one or ()), *(other or ())}))
