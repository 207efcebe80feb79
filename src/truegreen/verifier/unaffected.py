"""Find the old tests that cannot meet the change at head, from what `pinned` saw (`engine/entrances.py`)."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from truegreen.engine.engine import Engine
from truegreen.git.trees import Tree
from truegreen.records.findings import Excerpt
from truegreen.records.runs import SHARED
from truegreen.rules.suite import SuiteView

# A comment, an import or one of its names, and the opening or end of a group of tests.
_AROUND_TESTS = re.compile(r"""(#|//|/?\*|import |from |class |describe\(|suite\(|["]{3}).*|\w*[\])};,]*""")


def unaffected_tests(engine: Engine, view: SuiteView) -> set[str]:
    """By id. They passed in `pinned` without entering changed code, and head has them as they were."""
    pinned = view.pinned
    if not (pinned and view.head_run) or pinned.entered is None or SHARED in pinned.entered or pinned.reused:
        return set()
    crossed = {path for path, side in view.suite.sides.items() if side != "code" and not path.endswith(".snap")}
    if not crossed <= {*pinned.test_files, *view.head_run.test_files}:  # any test may use a helper that changed
        return set()
    altered = set(_changed_around_their_tests(engine, view, crossed))
    same = (test for test in pinned.tests if test.path not in altered and test.function not in view.suite.versions)
    return {test.id for test in same if test.green} - set(pinned.entered)


def _changed_around_their_tests(engine: Engine, view: SuiteView, files: set[str]) -> Iterator[str]:
    """Such a file may have given its old tests another set-up, or other data."""
    head, base, versions = engine.context.head, engine.context.base_tree, view.suite.versions.values()
    added = (cases[0] for name, cases in view.at_head.by_function.items() if name not in view.at_base.by_function)
    new = _lines_of([*(engine.plan.runner.excerpt(test, head) for test in added), *(each.new for each in versions)])
    old = _lines_of(each.old for each in versions)
    for file in (file for file in engine.changed_files if file.path in files):
        path = file.path
        others = (*_outside(head, path, file.added, new[path]), *_outside(base, path, file.removed, old[path]))
        if not all(map(_AROUND_TESTS.fullmatch, others)):
            yield path


def _lines_of(excerpts: Iterable[Excerpt | None]) -> dict[str, set[int]]:
    lines = defaultdict[str, set[int]](set)
    for excerpt in filter(None, excerpts):
        lines[excerpt.path].update(range(excerpt.line, excerpt.line + excerpt.text.count("\n") + 1))
    return lines


def _outside(tree: Tree, path: str, changed: Iterable[range], in_tests: set[int]) -> list[str]:
    lines = tree.text(path).split("\n")
    return [line.strip() for hunk in changed for n in hunk if n not in in_tests for line in lines[n - 1 : n]]
