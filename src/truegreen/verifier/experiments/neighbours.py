"""Try the inputs next to the tests' own, in one short run of head's code and at most one of the base's.

`neighbours/__init__.py` explains how. Neither run goes into the report, and neither's outcome counts: only the answers
that the probe gathered on the way do.
"""

import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from truegreen.engine.conversation import Conversation
from truegreen.engine.engine import Engine
from truegreen.engine.runs import Combination, RunSpec
from truegreen.mutation.source import Function
from truegreen.neighbours.summary import Summary, steady, without_secrets
from truegreen.neighbours.values import Group, Trial, shown, texts_in
from truegreen.neighbours.varying import neighbours_of, spread
from truegreen.neighbours.watching import MOST_FUNCTIONS, Watched
from truegreen.records import limits
from truegreen.records.errors import CannotMeasure
from truegreen.records.neighbours import MOST_EXAMPLES, Neighbours, Shortcut
from truegreen.records.runs import Selection, TestResult, TimedOut, describe_ending
from truegreen.rules.suite import SuiteView
from truegreen.runners.scripts import uses_containers
from truegreen.verifier.change import ChangeUnderTest
from truegreen.verifier.gathered import Gathered

_MOST_NEWLY_GREEN, _MOST_TESTS_READ = 10, 100
_MOST_TESTS, _MOST_ROWS = 12, 80  # test functions, and the rows of their tables
_MOST_FILES = 2  # for each function. A runner may start a worker for each file
_MOST_LIMITS, _EXAMPLES_IN_ALL = 4, 48
_INPUTS_FOR_A_VERDICT, _INPUTS_FOR_ADVICE = 2400, 800  # only a test that turned green can show fitted code
_SHORTEST_LIMIT_SECONDS = 120


def start_on_neighbours(engine: Engine, gathered: Gathered) -> None:
    """Its runs may go beside those of the planted faults, so it chooses its tests now."""
    view, change = gathered.view(), gathered.change
    if not engine.plan.runner.capabilities.tries_neighbours:
        return
    newly_green = [test for test in view.turned_green() if view.at_head.passes(test) and not test.whole_file]
    # A new function has no old behaviour, so it matters only if it may be what turned a test green.
    functions = [each.function for each in change.functions if each.old or newly_green]
    if not (tests := _chosen_tests(change, functions, newly_green)):
        return
    watched = Watched()
    edits = _rewrite_head(engine, view, watched, functions, with_shortcuts=bool(newly_green))
    if not watched.functions:
        return
    if uses_containers(engine.plan.project(engine.context.head)):
        gathered.note(neighbours=Neighbours("the tests run in a container"))
        return
    gathered.neighbours = _Experiment(engine, gathered, watched, tests, bool(newly_green)).start(edits)


def note_neighbours(_engine: Engine, gathered: Gathered) -> None:
    if gathered.neighbours:
        gathered.note(neighbours=gathered.neighbours())


def _chosen_tests(
    change: ChangeUnderTest, functions: Sequence[Function], newly_green: Sequence[TestResult]
) -> list[TestResult]:
    """Tests that name a function call it most directly. Where no run says which reach it, those near the change do."""
    chosen = list(spread(newly_green, _MOST_NEWLY_GREEN))
    is_unknown = not change.reach.runs or bool(change.reach.failure)
    near = [test for test in change.tests if test.path in change.near_files] if functions and is_unknown else []
    for function in functions[:MOST_FUNCTIONS]:
        reaching = sorted(change.reach.tests_of(function.statements), key=lambda test: test.id) or near
        firsts = spread(list({test.function: test for test in reaching}.values()), _MOST_TESTS_READ)
        naming = [test for test in firsts if change.names(test, function)]
        files = dict(Counter(test.path for test in naming or firsts).most_common(_MOST_FILES))
        together = [test for test in naming or firsts if test.path in files]
        few = {test.function for test in spread(together, max(_MOST_TESTS // len(functions), 2))}
        chosen += spread([test for test in reaching if test.function in few], max(_MOST_ROWS // len(functions), 4))
    return list({test.id: test for test in chosen}.values())


def _rewrite_head(
    engine: Engine, view: SuiteView, watched: Watched, functions: Sequence[Function], *, with_shortcuts: bool
) -> dict[str, bytes]:
    edits = {}
    for file in (file for file in engine.changed_files if view.changed_code(file.path)):
        changed = {line for lines in file.added for line in lines} if with_shortcuts else set()
        content = engine.context.head.read(file.path, limits.SOURCE) or b""
        names = [function.name for function in functions if function.source.path == file.path]
        if (names or changed) and (rewritten := watched.rewrite_head(file.path, content, changed, names)):
            edits[file.path] = rewritten
    return edits


def _numbers_that_changed(change: ChangeUnderTest) -> list[int]:
    """Those that only one version of a function has. A limit that moved shows only between its two values."""
    found: list[int] = []
    for each in change.functions:
        if each.old:
            old, new = ({word for s in f.statements for word in s.words} for f in (each.old, each.function))
            found += sorted(int(word) for word in old ^ new if word.isascii() and word.isdigit() and len(word) < 10)
    return list(dict.fromkeys(number for number in found if number > 1))[:_MOST_LIMITS]


class _Answers(NamedTuple):
    trials: list[Trial]
    problem: str = ""


class _Experiment:
    def __init__(
        self, engine: Engine, gathered: Gathered, watched: Watched, tests: Sequence[TestResult], any_turned_green: bool
    ) -> None:
        self._engine, self._gathered, self._watched = engine, gathered, watched
        self._tests, self._any_turned_green = tests, any_turned_green
        self._mask: Callable[[str], str] = engine.environments.of(engine.context.head).masker.text
        self._limits = _numbers_that_changed(gathered.change)

    def start(self, edits: Mapping[str, bytes]) -> Callable[[], Neighbours]:
        """The answer waits for both runs."""
        code, is_in_vain = self._gathered.head.with_edits(edits), threading.Event()

        def at_head(lane: Engine) -> _Answers:
            answers = self._answers(code, self._tests, lane)
            if not any(map(steady, answers.trials)):
                is_in_vain.set()
            return answers

        def at_base(lane: Engine) -> _Answers:
            return _Answers([]) if is_in_vain.is_set() else self._answers_at_the_base(lane)

        results = self._engine.meanwhile([at_head, at_base])

        def finish() -> Neighbours:
            try:
                return self._summary(*results())
            except CannotMeasure as error:
                return Neighbours(error.problem)

        return finish

    def _summary(self, at_head: _Answers, at_base: _Answers) -> Neighbours:
        head, base, left_out = at_head.trials, at_base.trials, self._watched.left_out
        untried = f"{left_out} more functions changed than are tried" if left_out else ""
        problems = (untried, at_head.problem, at_base.problem)
        share = _EXAMPLES_IN_ALL // max(len({trial.question.function for trial in head}), 1)
        changed = (each.function for each in self._gathered.change.functions)
        ignoring = {(each.source.path, each.name) for each in changed if each.ignores_its_input}
        functions, most_examples = [], min(share, MOST_EXAMPLES) if self._any_turned_green else 0
        for number, function in enumerate(self._watched.functions):
            new, old = ([trial for trial in trials if trial.question.function == number] for trials in (head, base))
            if new or function.name != function.path:  # few files that read their standard input are run as scripts
                summary = Summary(function, self._mask).of(new, old, most_examples=most_examples)
                functions.append(replace(summary, ignores_input=(function.path, function.name) in ignoring))
        has_examples = any(function.examples for function in functions)
        shortcuts = tuple(map(self._without_secrets, self._watched.shortcuts)) if has_examples else ()
        return Neighbours("; ".join(filter(None, problems)), tuple(functions), shortcuts)

    def _answers_at_the_base(self, lane: Engine) -> _Answers:
        """Head's tests serve where they load on the base's code. Tests that all fail there show no unseen change."""
        gathered, view, tests = self._gathered, self._gathered.view(), self._tests
        code = gathered.baseline
        if view.control and not any(test.whole_file for test in view.control.failures):
            code = Combination("control", gathered.sides.control, code.code, gathered.head.command)
        else:
            tests = [test for test in tests if test.function in view.at_base.by_function]
        old_paths, edits = {new: old for old, new in view.renames.items()}, {}
        for path in dict.fromkeys(function.path for function in self._watched.functions):
            content = code.tree.read(old_path := old_paths.get(path, path), limits.SOURCE)
            if content and (rewritten := self._watched.rewrite_base(path, content)):
                edits[old_path] = rewritten
        any_passes = any(view.at_base.passes(test) or view.in_control.passes(test) for test in tests)
        return self._answers(code.with_edits(edits), tests, lane) if edits and any_passes else _Answers([])

    def _answers(self, code: Combination, tests: Sequence[TestResult], lane: Engine) -> _Answers:
        most = _INPUTS_FOR_A_VERDICT if self._any_turned_green else _INPUTS_FOR_ADVICE
        with lane.prepared_checkout() as checkout:
            folder = checkout.slot.folder / f"calls-{code.role}"
            selection = Selection(tuple(tests), labels_tests=True, conversation=str(folder), most_inputs=most)
            with Conversation(folder, self._neighbours_of) as conversation:
                limit = max(_SHORTEST_LIMIT_SECONDS, 5 * lane.seconds_of_a_whole_run)
                run = checkout.run(RunSpec(code, "neighbours", selection, isolated=True, timeout_seconds=limit))
        if isinstance(run.ending, TimedOut):
            return _Answers(conversation.trials, f"the run {describe_ending(run.ending)}")
        if not conversation.trials and code.role == "claim" and (run.failures or not run.finished):
            failure = next((test.message for test in run.failures), "") or f"they {describe_ending(run.ending)}"
            return _Answers([], f"the tests do not pass in isolation, with their calls recorded: {failure[:200]}")
        return _Answers(conversation.trials)

    def _neighbours_of(self, call: Group) -> tuple[Group, ...]:
        """A secret with one letter changed would no longer be masked, so a call that holds one is not varied."""
        text = "\n".join([shown(call), *texts_in(call)])
        return neighbours_of(call, self._limits) if self._mask(text) == text else ()

    def _without_secrets(self, shortcut: Shortcut) -> Shortcut:
        pins, gives = (without_secrets(found, shortcut.code, self._mask) for found in (shortcut.pins, shortcut.gives))
        return replace(shortcut, code=self._mask(shortcut.code).partition("\n")[0][:200], pins=pins, gives=gives)
