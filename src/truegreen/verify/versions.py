"""Set each of the base's tests that head altered or lost beside what it became."""

from collections.abc import Iterable

from truegreen.git.trees import Tree
from truegreen.records.facts import Versions
from truegreen.records.findings import Excerpt
from truegreen.records.runs import TestResult
from truegreen.rules import crossing
from truegreen.rules.matching import Arrivals
from truegreen.rules.suite import SuiteView
from truegreen.runners.protocol import Runner

_LONGEST_EXCERPT = 4000


def versions_of(view: SuiteView, runner: Runner, base: Tree, head: Tree) -> dict[str, Versions]:
    old_tests = {**(view.by_old_standard.by_function if view.pinned else {}), **view.at_base.by_function}
    new_tests = view.at_head.by_function
    gone = [function for function in old_tests if function not in new_tests]
    arrived = [function for function in new_tests if function not in view.at_base.by_function] if gone else []
    # A test whose file did not load at the base has no result there, but it is not new.
    arrived = [f for f in arrived if not (view.at_base.covering(new_tests[f][0]) and f in old_tests)]
    excerpts = {function: runner.excerpt(new_tests[function][0], head) for function in arrived}
    arrivals = Arrivals(excerpts)
    troubled = {test.function for test in (*crossing.broken(view), *(test for test, _ in crossing.switched_off(view)))}
    found = {}
    for function, (test, *_) in old_tests.items():
        if function in troubled or function not in new_tests or view.suite.sides.get(test.path, "code") != "code":
            old = runner.excerpt(test, base)
            heir = function if function in new_tests else arrivals.successor(function, old)
            new = excerpts.get(heir) or runner.excerpt(new_tests[heir][0] if heir else test, head)
            if function in troubled or heir != function or _text(old) != _text(new):
                found[function] = Versions(_cut(old), _cut(new), heir)
    return found


def new_and_changed(view: SuiteView) -> list[TestResult]:
    """Head's tests that `control` has to run: those that the base lacks, and what its broken tests became."""
    broken = (test for failure in crossing.broken(view) for test in crossing.ran_at_base(view, failure))
    heirs = {_heir(view, test) for test in broken}
    renamed = {versions.successor for versions in view.suite.versions.values()}
    pinned = {test.function for test in view.pinned.tests} if view.pinned else set()
    known = (view.at_base.by_function.keys() | pinned | renamed) - heirs
    return [test for test in view.at_head.tests if test.green and test.function not in known]


def _heir(view: SuiteView, test: TestResult) -> str:
    versions = view.suite.versions.get(test.function)
    return versions.successor if versions else test.function


def _text(excerpt: Excerpt | None) -> Iterable[str]:
    return excerpt.text.split() if excerpt else []


def _cut(excerpt: Excerpt | None) -> Excerpt | None:
    return excerpt and Excerpt(excerpt.path, excerpt.line, excerpt.text[:_LONGEST_EXCERPT])
