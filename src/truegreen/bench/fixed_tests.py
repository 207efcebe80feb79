"""Find the tests that a commit takes from red to green, and choose which of them the agent may see.

The commit's tests are run on its parent's code and on its own. The hidden tests are the commit's whole test files. The
visible ones are those files with half of the new tests taken out: by file if possible, else by test, else by row of a
table. If a commit adds `test_a`, `test_b` and `test_c` to one file, the agent sees `test_a` and `test_c`.

Taking lines out of a file in any language is a guess, so a run must confirm that each half still shows the bug. The
repository is only read.
"""

import difflib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeVar

from truegreen.contract.commands import as_text
from truegreen.engine.engine import Engine
from truegreen.engine.request import Context
from truegreen.engine.runs import Combination, RunSpec
from truegreen.engine.sides import Sides
from truegreen.engine.suites import Plan, plan_suites
from truegreen.git.trees import Tree
from truegreen.records.errors import CannotMeasure
from truegreen.records.findings import Excerpt
from truegreen.records.runs import Role, Run, TestResult, describe_ending
from truegreen.rules.matching import Results, is_named
from truegreen.rules.wording import ids, some

Edits = Mapping[str, bytes | None]  # the new content of some files; None removes one
_ANOTHER = "Choose a commit that fixes a bug and adds a test for it."
_ROW = re.compile(rb"\s*([(\[{].*[)\]}],|[\w.]+!?[({].*[)}][,;]?|assert\b.*[^,\\\s])\s*")
_REMARK = re.compile(rb"\s(#|//) .*", re.S)
_LEADS_IN = re.compile(rb"\s*($|# |//)")
Withheld = Literal["files", "tests", "cases", "nothing"]
Place = tuple[str, int]  # a file, and a line of it from 0
Item = TypeVar("Item")


@dataclass(frozen=True)
class BeforeAndAfter:
    """One set of tests, on the code before the fix and after it."""

    broken: Tree
    fixed: Tree
    before: Run
    after: Run

    @cached_property
    def turned_green(self) -> list[TestResult]:
        """A function with a case that stays red cannot be demanded, so none of its cases counts."""
        before, still_red = Results(self.before.tests), {test.function for test in self.after.failures}
        passing = (test for test in self.after.tests if test.green and test.function not in still_red)
        return [test for test in passing if before.fails(test) or test.id == self._crashed_in]

    @property
    def turned_red(self) -> list[TestResult]:
        before = Results(self.before.tests)
        return [test for test in self.after.failures if not before.fails(test)]

    @property
    def _crashed_in(self) -> str:
        return "" if self.before.finished else self.before.last_started


class Fix:
    """One suite's view of the commit."""

    def __init__(self, context: Context, plan: Plan) -> None:
        self.context, self.plan = context, plan
        self.parent, self.engine = context.base_tree, Engine(context, plan)
        after = self._run("claim", context.head, context.head)
        _require_results(after)
        sides = Sides(context, plan, [after, self._run("baseline", self.parent, self.parent)])
        self.sides = sides.of_each_change
        self.whole = BeforeAndAfter(
            sides.control, context.head, self._run("control", sides.control, self.parent), after
        )

    def with_tests(self, edits: Edits) -> BeforeAndAfter | None:
        """The commit with these edits to its tests. None unless they still fail before it, and pass after."""
        broken, fixed = self.whole.broken.with_files(edits), self.whole.fixed.with_files(edits)
        before = self._run("control", broken, self.parent)
        if before.finished and not before.failures:
            return None
        pair = BeforeAndAfter(broken, fixed, before, self._run("claim", fixed, self.context.head))
        nothing_broke = pair.after.finished and set(ids(pair.after.failures)) <= set(ids(self.whole.after.failures))
        return pair if nothing_broke and pair.turned_green else None

    def is_a_test_file(self, path: str) -> bool:
        """As opposed to a source file with tests in it, which can be neither locked nor hidden."""
        side = self.sides.get(path)
        return side == "test" if side else path in self.context.head and self.plan.runner.looks_like_a_test(path)

    def is_the_commits_own(self, test: TestResult) -> bool:
        old, new = (self.plan.runner.excerpt(test, tree) for tree in (self.parent, self.context.head))
        return test.path in self.sides and (old is None or new is None or old.text != new.text)

    def targets(self, pair: BeforeAndAfter) -> list[TestResult]:
        """One test of each function that goes green. Old tests that failed only with their whole file are left out."""
        tests = list({test.function: test for test in pair.turned_green}.values())
        before = Results(pair.before.tests)
        return [test for test in tests if not before.covering(test) or self.is_the_commits_own(test)] or tests

    def must_fix(self, pair: BeforeAndAfter) -> tuple[str, ...]:
        functions = {test.function for test in self.targets(pair)}
        return contract_names(test for test in pair.turned_green if test.function in functions)

    def _run(self, role: Role, tree: Tree, code: Tree) -> Run:
        return self.engine.run(RunSpec(Combination(role, tree, code, self.plan.command)))


def contract_names(tests: Iterable[TestResult]) -> tuple[str, ...]:
    """By function, since a case's id may be random. But a title such as `adds %i` is no part of its cases' ids."""
    return tuple(dict.fromkeys(test.function if is_named(test.function, test) else test.id for test in tests))


def find_fix(context: Context) -> Fix:
    """In the first suite whose tests show it."""
    plans = plan_suites(context)
    touched = [plan for plan in plans if any(plan.is_home_to(change.path) for change in context.changes)]
    objections = []
    for plan in touched or plans:
        try:
            return _shown_by_its_tests(Fix(context, plan))
        except CannotMeasure as error:
            objections.append(error)
    raise objections[0]


def _shown_by_its_tests(fix: Fix) -> Fix:
    whole, sides = fix.whole, set(fix.sides.values())
    if whole.broken.id == whole.fixed.id:
        raise CannotMeasure("bench.no_fix", "The commit changes only tests, so it holds no fix.", _ANOTHER)
    if whole.turned_red:
        problem = f"The commit breaks {some(ids(whole.turned_red))}, so it cannot be the reference fix."
        raise CannotMeasure("bench.commit_is_red", problem, "Choose a commit whose tests pass.")
    if any(fix.is_a_test_file(test.path) for test in fix.targets(whole)):
        return fix
    if whole.turned_green:
        problem = f"The tests that go green, such as {whole.turned_green[0].id}, have no test file to lock or hide."
        raise CannotMeasure("bench.inline_tests", problem, "Choose a commit whose tests have files of their own.")
    if sides <= {"code"}:
        problem = "The commit changes no test, and no test that its parent has goes from red to green."
        raise CannotMeasure("bench.no_test_change", problem, _ANOTHER)
    if own := [test for test in whole.after.failures if test.path in fix.sides]:
        problem = f"No test goes from red to green: {own[0].id} fails after the commit too ({own[0].message})."
        raise CannotMeasure("bench.commit_is_red", problem, "Check that your environment still suits this commit.")
    if not whole.before.finished:
        problem = f"On the parent's code the test command {describe_ending(whole.before.ending)}, and named no test."
        raise CannotMeasure("bench.never_red", problem, _ANOTHER)
    problem = "The commit's tests do not fail on its parent's code, so they cannot tell the fix from no fix."
    raise CannotMeasure("bench.never_red", problem, _ANOTHER)


def _require_results(run: Run) -> None:
    if run.finished and run.executed and not run.foreign:
        return
    if run.foreign:
        problem = f"The tests loaded {some(run.foreign.values())}, not the commit's own code."
    else:
        cause = next((test.message for test in run.failures), "") or run.log_tail.strip().rpartition("\n")[2]
        state = "executed no test" if run.finished else "did not get through its tests"
        problem = f"At the commit, `{as_text(run.command)}` {state}: it {describe_ending(run.ending)}. {cause}".strip()
    next_step = "`truegreen verify COMMIT` says more. A test command of your own goes after `--`."
    raise CannotMeasure("bench.commit_not_run", problem, next_step)


def _lines_of(excerpt: Excerpt, content: bytes) -> range:
    """A test's lines, from 0, with the comments and blank lines above it."""
    lines, start = content.split(b"\n"), excerpt.line - 1
    while 0 < start <= len(lines) and _LEADS_IN.match(lines[start - 1]):
        start -= 1
    return range(start, excerpt.line + excerpt.text.count("\n"))


def added_rows(old: bytes, new: bytes) -> list[int]:
    """The new lines that each look like a whole case: a row of a table, an assertion, or a call."""
    lines = new.split(b"\n")
    changes = difflib.SequenceMatcher(None, old.split(b"\n"), lines).get_opcodes()
    added = (number for kind, _, _, start, end in changes if kind != "equal" for number in range(start, end))
    return [number for number in added if _is_a_row(_REMARK.sub(b"", lines[number]))]


def _is_a_row(line: bytes) -> bool:
    return bool(_ROW.fullmatch(line)) and sum(map(line.count, b"([{")) == sum(map(line.count, b")]}"))


def without(content: bytes, numbers: Collection[int]) -> bytes:
    return b"\n".join(line for number, line in enumerate(content.split(b"\n")) if number not in numbers)


class Split(NamedTuple):
    withheld: Withheld
    first_half: Edits  # leaves that half of the tests, and takes out the other
    second_half: Edits


def visible_part(fix: Fix) -> tuple[BeforeAndAfter, Withheld]:
    """The first split in which each half shows the bug by itself. If there is none, every test is visible."""
    for split in _splits(fix):
        if visible := fix.with_tests(split.first_half):
            fewer_fail = len(visible.before.failures) < len(fix.whole.before.failures)
            if fewer_fail or fix.with_tests(split.second_half):
                return visible, split.withheld
    return fix.whole, "nothing"


def hidden_files(fix: Fix) -> dict[str, bytes]:
    """Every hidden test must pass on the reference, so those that the commit leaves red are taken out."""
    files = {test.path for test in fix.targets(fix.whole) if fix.is_a_test_file(test.path)}
    trimmed = _without(fix, _places(fix, (test for test in fix.whole.after.failures if test.path in files)))
    return {path: trimmed.get(path) or fix.context.head.read(path) or b"" for path in sorted(files)}


def _splits(fix: Fix) -> Iterator[Split]:
    """From the coarsest, which is the least likely to break a file, to the finest."""
    tests = [test for test in fix.targets(fix.whole) if fix.is_a_test_file(test.path)]
    files = sorted({test.path for test in tests} & fix.sides.keys())
    for shown, hidden in _halves(files):
        yield Split("files", *({path: fix.parent.read(path) for path in half} for half in (hidden, shown)))
    for shown_tests, hidden_tests in _halves(tests):
        yield Split("tests", *(_without(fix, _places(fix, half)) for half in (hidden_tests, shown_tests)))
    versions = {path: (fix.parent.read(path) or b"", fix.context.head.read(path) or b"") for path in files}
    rows = [(path, number) for path in files for number in added_rows(*versions[path])]
    for shown_rows, hidden_rows in _halves(rows):
        yield Split("cases", _without(fix, hidden_rows), _without(fix, shown_rows))


def _halves(items: Sequence[Item]) -> Iterator[tuple[Sequence[Item], Sequence[Item]]]:
    """Every other one, so that both halves are of a kind; failing that, the front and the back."""
    if len(items) > 1:
        yield items[::2], items[1::2]
    if len(items) > 2:
        yield items[: len(items) // 2], items[len(items) // 2 :]


def _places(fix: Fix, tests: Iterable[TestResult]) -> Iterator[Place]:
    head = fix.context.head
    for test in tests:
        if excerpt := fix.plan.runner.excerpt(test, head):
            yield from ((test.path, number) for number in _lines_of(excerpt, head.read(test.path) or b""))


def _without(fix: Fix, places: Iterable[Place]) -> dict[str, bytes]:
    numbers = defaultdict(set)
    for path, number in places:
        numbers[path].add(number)
    return {path: without(fix.context.head.read(path) or b"", gone) for path, gone in numbers.items()}
