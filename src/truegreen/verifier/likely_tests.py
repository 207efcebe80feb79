"""Guess, without running anything, which tests a change is likely to break. A wrong guess costs only time.

Each *clue* is a set of tests with a weight, which those tests share. So a clue that fits few tests says much about
each, and a name as common as `get` says next to nothing. Say a change edits `late_fee` in `fines.py`:

    clue                                       weight   tests   each gets
    names `late_fee`                           8        2       4
    names `invoice`, which calls `late_fee`    2        10      0.2
    lies in `test_fines.py`                    1        20      0.05

Most runners keep their own order within one run, so the closest tests make a small run of their own.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from truegreen.engine.engine import Engine
from truegreen.git.blame import written_with
from truegreen.git.trees import Tree
from truegreen.leads.parsing import parse
from truegreen.mutation.functions import functions_in, lines_of
from truegreen.mutation.names import words_in
from truegreen.records import paths
from truegreen.records.runs import TestResult

_WAS_RED, _EDITED, _NAMES_IT, _NAMES_A_USER, _LIES_NEAR, _MAY_LOAD_IT = 1000.0, 8.0, 8.0, 2.0, 1.0, 0.1
_WRITTEN_WITH_IT = 8.0
_FEWEST = 12
_FIRST_SHARE, _SECOND_SHARE = 0.08, 0.2  # of the suite's tests
_FAR_BEHIND = 0.05  # a test with less than this part of the best score waits for the second run
_MOST_NAMES, _MOST_TESTS_READ, _MOST_FILES_READ, _MOST_WHOLE_FILES = 50, 3000, 20, 3
_LINES_ABOVE = 3
_QUOTED = re.compile(r"""["'](\w{3,40})["']""")
_COMPOUND = re.compile(r"[a-z](_[a-z]|[A-Z])")
_DECLARED = re.compile(r"\s*(?:[\w()<>\[\]]+\s+){0,4}?(\w+)\s*(?::[^=]{1,200})?=(?!=)")


class Clue(NamedTuple):
    weight: float
    tests: Sequence[TestResult]


def scores(clues: Iterable[Clue]) -> dict[TestResult, float]:
    """The highest first. Among equals, the rows of a table take turns with other tests."""
    total: dict[TestResult, float] = defaultdict(float)
    for weight, tests in clues:
        functions = len({test.function for test in tests})
        for test in tests:
            total[test] += weight / functions
    rows: dict[str, int] = defaultdict(int)
    ranks = {}
    for test, score in total.items():
        rows[test.function] += 1
        ranks[test] = (-score, rows[test.function], test.id)
    return {test: total[test] for test in sorted(ranks, key=ranks.__getitem__)}


def closest(scored: dict[TestResult, float], suite_size: int) -> list[TestResult]:
    """A test that was red does not put the others far behind."""
    best = min(max(scored.values(), default=0.0), _NAMES_IT)
    near = [test for test, score in scored.items() if score >= best * _FAR_BEHIND]
    return near[: max(_FEWEST, int(suite_size * _FIRST_SHARE))]


def likely_to_fail(engine: Engine, tests: Sequence[TestResult], red: Collection[str]) -> Iterator[list[TestResult]]:
    """The tests for a first run and for a second, out of those that an earlier run had. `red` holds ids."""
    clues = [Clue(_WAS_RED, [test for test in tests if test.id in red]), *_clues(engine, tests)]
    near = closest(scores(clues), len(tests))
    # Loading a file often costs more than its chosen tests, so the others wait for the second run.
    if first := [test for test in near if test.path == near[0].path]:
        yield first
    plan, taken = engine.plan, set(first)
    if changed := [file.path for file in engine.changed_files]:
        clues.append(
            Clue(_MAY_LOAD_IT, plan.runner.tests_that_may_load(changed, plan.project(engine.context.head), tests))
        )
    most = max(int(len(tests) * _SECOND_SHARE), len(near) - len(first))
    if second := [test for test in scores(clues) if test not in taken][:most]:
        yield second


def likely_files(engine: Engine) -> list[TestResult]:
    """Where no run is remembered, whole files stand for their tests."""
    plan, head = engine.plan, engine.context.head
    files = (path for path in plan.project(head).files if plan.runner.looks_like_a_test(path) and plan.is_home_to(path))
    whole = [TestResult(path, "passed", path, path, whole_file=True) for path in files]
    words = {test: words_in(head.text(test.path)) for test in whole}
    named = (Clue(weight, [t for t in whole if name in words[t]]) for name, weight in _names(engine).items())
    return closest(scores([*named, *_near_by_place(engine, whole)]), len(whole))[:_MOST_WHOLE_FILES]


def _clues(engine: Engine, tests: Sequence[TestResult]) -> Iterator[Clue]:
    context, names = engine.context, _names(engine)
    changed = {change.path for change in context.changes}
    in_titles = {name: plain for name in names if len(plain := _plain(name)) > 3}
    by_file: dict[str, dict[str, list[TestResult]]] = defaultdict(lambda: defaultdict(list))
    for test in tests:
        by_file[test.path][test.function].append(test)

    def text(test: TestResult, tree: Tree) -> str:
        excerpt = engine.plan.runner.excerpt(test, tree)
        return excerpt.text if excerpt else ""

    naming: dict[str, list[TestResult]] = defaultdict(list)
    read = 0
    for path in sorted(by_file, key=lambda path: path not in changed):
        is_worth_reading = path in changed or not names.keys().isdisjoint(words_in(context.head.text(path)))
        for function, cases in by_file[path].items():
            title, own = _plain(function.partition("::")[2] or function), ""
            if is_worth_reading and (read := read + 1) <= _MOST_TESTS_READ:
                own = text(cases[0], context.head)
                if path in changed and own != text(cases[0], context.base_tree):
                    yield Clue(_EDITED, cases)
            for name in {*(names.keys() & words_in(own)), *(n for n, plain in in_titles.items() if plain in title)}:
                naming[name] += cases
    yield from (Clue(names[name], named) for name, named in sorted(naming.items()))
    yield from _near_by_place(engine, tests)
    yield _written_with_it(engine, tests)


def _written_with_it(engine: Engine, tests: Sequence[TestResult]) -> Clue:
    """The tests that came in the same commit as a line that the change rewrites or removes."""
    context, old_paths = engine.context, {it.path: it.renamed_from or it.path for it in engine.context.changes}
    code = (file for file in engine.changed_files if not engine.plan.runner.looks_like_a_test(file.path))
    lines = {old_paths[file.path]: {n for span in file.removed for n in span} for file in code if file.removed}
    among = {test.path for test in tests}
    found = written_with(context.repository, context.base.commit, lines, among) if context.base and lines else set()
    return Clue(_WRITTEN_WITH_IT, [test for test in tests if (test.path, test.line) in found])


def _near_by_place(engine: Engine, tests: Sequence[TestResult]) -> Iterator[Clue]:
    """The tests in a changed file, in one that is named after it, and in its folder."""
    changed = {change.path for change in engine.context.changes}
    stems = {subject for file in engine.changed_files for subject in _subjects(file.path)}
    folders = {paths.parent(file.path) for file in engine.changed_files}
    named = {path for path in {test.path for test in tests} if path in changed or stems & _subjects(path)}
    yield Clue(_LIES_NEAR, [test for test in tests if test.path in named])
    yield Clue(_MAY_LOAD_IT, [test for test in tests if paths.parent(test.path) in folders])


def _names(engine: Engine) -> dict[str, float]:
    """With their weights: what the change edits, and the classes and functions that hold or use that.

    A quoted word just above an edit counts too, since it often says which case this is, as in `if name == "UPPER"`.
    So does a name of several words on an edited line, such as that of a parameter.
    """
    head, is_a_test = engine.context.head, engine.plan.runner.looks_like_a_test
    edited: list[str] = []
    owners: list[str] = []
    quoted: list[str] = []
    compound: set[str] = set()
    for file in engine.changed_files:
        edited += (_known_as(function.name) for function in file.functions)
        owners += (function.name.partition(".")[0] for function in file.functions)
        lines, inside = head.text(file.path).split("\n"), {n for function in file.functions for n in function.lines}
        around = ("\n".join(lines[max(added.start - 1 - _LINES_ABOVE, 0) : added.stop - 1]) for added in file.added)
        quoted += (word for text in around for word in _QUOTED.findall(text))
        old_lines = engine.context.base_tree.text(file.path).split("\n")
        for text, spans in ((lines, file.added), (old_lines, file.removed)):
            words = (word for span in spans for word in words_in("\n".join(text[span.start - 1 : span.stop - 1])))
            compound.update(filter(_COMPOUND.search, words))
        outside = (lines[n - 1] for added in file.added for n in added if n not in inside and n <= len(lines))
        edited += (found[1] for line in outside if (found := _DECLARED.match(line[:500])))
    sources = [file for file in engine.changed_files if not is_a_test(file.path)][:_MOST_FILES_READ]
    uses = [each for file in sources for each in _words_by_function(head, file.path)]
    for file in (file for file in sources if file.removed):  # a function that is gone breaks whatever still uses it
        old = {name for name, _ in _words_by_function(engine.context.base_tree, file.path)}
        edited += sorted(old - {name for name, _ in uses})
    names = dict.fromkeys(list(dict.fromkeys(edited))[:_MOST_NAMES], _NAMES_IT)
    for weight in (_NAMES_A_USER, _NAMES_A_USER / 2):
        users = [name for name, words in uses if name not in names and not words.isdisjoint(names)]
        names = dict.fromkeys(users[:_MOST_NAMES], weight) | names
    others = (word for words in (owners, quoted, sorted(compound)) for word in words[:_MOST_NAMES])
    return dict.fromkeys(others, _NAMES_A_USER) | names


def _words_by_function(tree: Tree, path: str) -> Iterator[tuple[str, set[str]]]:
    lines = tree.text(path).split("\n")
    for name, node in functions_in(parse(path, tree.read(path) or b"")):
        span = lines_of(node)
        yield _known_as(name), words_in("\n".join(lines[span.start - 1 : span.stop - 1]))


def _known_as(dotted: str) -> str:
    """A constructor or an operator goes by its class."""
    *owners, name = dotted.split(".")
    return owners[-1] if owners and re.fullmatch(r"__\w+__|constructor", name) else name


def _subjects(path: str) -> set[str]:
    """The words of a file's name, without those that any test file has."""
    name = paths.name(path).rpartition(".")[0]
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+", name)} - {"test", "tests", "spec", "init", "index"}


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
