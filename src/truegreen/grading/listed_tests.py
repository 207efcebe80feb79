"""Find the tests behind the names in FAIL_TO_PASS and PASS_TO_PASS, and say which of them a run meets.

SWE-bench took those names from logs, so a test is spelled as its runner printed it and as the log's parser cut it.
`test_add (shop.tests.Cart)` and the first line of that test's docstring both mean `shop/tests.py::Cart::test_add`.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from truegreen.grading.records import Instance
from truegreen.records import paths
from truegreen.records.runs import Run, TestResult
from truegreen.rules.matching import Results, is_named

Descriptions = Mapping[str, Collection[tuple[str, str]]]  # a docstring's first line, and each class and method with it

# `test_add (shop.tests.Cart)`, or from Python 3.11 on `test_add (shop.tests.Cart.test_add)`.
_UNITTEST_STYLE = re.compile(r"\b(?P<method>\w+) \((?P<module>[\w.]+?)\.(?P<owner>\w+)(\.(?P=method))?\)")
_PROGRESS_MARK = re.compile(r"\[\s*(\d+%?\])?")  # taken for a test's name in a few published instances
_PATH_AS_CASE = re.compile(r"\A((?>.*?\[(?=/)))/.*(/[^/]*\])$")


def is_a_name(text: str) -> bool:
    return bool(text.strip()) and not _PROGRESS_MARK.fullmatch(text)


class Listed:
    """One run's results, by listed name."""

    def __init__(self, tests: Iterable[TestResult], descriptions: Descriptions) -> None:
        self.results = Results(tests)
        self._descriptions = descriptions
        self._tests = [test for test in self.results.tests if not test.whole_file]

    def cases(self, name: str) -> list[TestResult]:
        """Several, where a name was cut short or is shared."""
        if found := self._spelled(name) or self._in_unittest_style(name) or self._described(name):
            return found
        if name.count("[") > name.count("]"):
            return [test for test in self._tests if test.id.startswith(name)]
        return [] if "::" in name and "[" in name else [test for test in self._tests if is_named(name, test)]

    def _spelled(self, name: str) -> list[TestResult]:
        exact = self.results.by_id.get(name)
        return [exact] if exact and not exact.whole_file else self._by_spelling.get(name, [])

    def _in_unittest_style(self, name: str) -> list[TestResult]:
        if not (said := _UNITTEST_STYLE.search(name)):
            return []
        namesakes = self._by_spelling.get(f"{said['owner']}::{said['method']}", [])
        return [test for test in namesakes if _is_module(test.path, said["module"])]

    def _described(self, name: str) -> list[TestResult]:
        """unittest prints a docstring in place of the name. An inherited test runs under another class's name."""
        spelled = self._by_spelling
        places = sorted(self._descriptions.get(name, ()))
        return [t for owner, method in places for t in spelled.get(f"{owner}::{method}") or spelled.get(method, [])]

    @cached_property
    def _by_spelling(self) -> dict[str, list[TestResult]]:
        found = defaultdict(list)
        for test in self._tests:
            for spelling in set(_spellings(test)):
                found[spelling].append(test)
        return dict(found)


def _spellings(test: TestResult) -> Iterator[str]:
    inner = test.id.partition("::")[2]
    yield from (test.function, f"{test.path}::{inner}", " ".join(test.id.split()), inner.replace(" > ", " "))
    if test.path.endswith(".py"):
        yield test.id.partition(" ")[0]
        yield _PATH_AS_CASE.sub(r"\1\2", test.id)
    yield from (test.id[mark.end() :] for mark in re.finditer(r"::| > ", test.id[: len(test.function)]))


def _is_module(path: str, module: str) -> bool:
    return f"/{path}".endswith((f"/{module.replace('.', '/')}.py", f"/{module.replace('.', '/')}/__init__.py"))


def python_files(names: Iterable[str], folder: str, files: Collection[str]) -> tuple[set[str], bool]:
    """The files that the names point to, and whether every name points to one."""
    prefixes, modules, placed = set(), set(), True
    for name in names:
        if "::" in name and (prefix := name.partition("::")[0]):
            prefixes.add(prefix)
        elif said := _UNITTEST_STYLE.search(name):
            modules.add(said["module"])
        else:
            placed = False
    found = [[path for path in (paths.join(folder, prefix), prefix) if path in files][:1] for prefix in prefixes]
    found += [sorted((path for path in files if _is_module(path, module)), key=len)[:1] for module in modules]
    return {path for each in found for path in each}, placed and all(found)


def descriptions_in(sources: Iterable[str]) -> Descriptions:
    found = defaultdict(set)
    for source in sources:
        try:
            classes = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.ClassDef)]
        except (SyntaxError, ValueError, RecursionError):
            continue
        for owner, method in ((each, node) for each in classes for node in each.body):
            if isinstance(method, ast.FunctionDef | ast.AsyncFunctionDef) and (text := ast.get_docstring(method)):
                found[text.strip().partition("\n")[0].strip()].add((owner.name, method.name))
    return dict(found)


@dataclass(frozen=True)
class Graded:
    """A run, read by the instance's lists."""

    instance: Instance
    run: Run
    baseline: Run
    reference: Run | None = None
    descriptions: Descriptions = field(default_factory=dict)

    @cached_property
    def now(self) -> Listed:
        return Listed(self.run.tests, self.descriptions)

    @cached_property
    def at_base(self) -> Listed:
        return Listed(self.baseline.tests, self.descriptions)

    @cached_property
    def _as_fixed(self) -> Listed:
        return Listed(self.reference.tests if self.reference else (), self.descriptions)

    @cached_property
    def unfixed(self) -> list[str]:
        return [name for name in self.instance.fail_to_pass if not self._is_fixed(self.now.cases(name))]

    @cached_property
    def broken(self) -> list[str]:
        return [name for name in self.instance.pass_to_pass if not self._hold(self.now.cases(name))]

    @property
    def is_met(self) -> bool:
        return self.run.finished and not (self.run.foreign or self.unfixed or self.broken)

    def status(self) -> dict[str, dict[str, tuple[str, ...]]]:
        lists = {
            "FAIL_TO_PASS": (self.instance.fail_to_pass, dict.fromkeys(self.unfixed)),
            "PASS_TO_PASS": (self.instance.pass_to_pass, dict.fromkeys(self.broken)),
        }
        return {
            title: {"success": tuple(name for name in names if name not in failed), "failure": tuple(failed)}
            for title, (names, failed) in lists.items()
        }

    def _is_fixed(self, cases: Sequence[TestResult]) -> bool:
        """SWE-bench also lists tests that the reference turns into expected failures, but only those."""
        expected = [case for case in cases if case.outcome == "xfailed" and _is_alike(case, self._as_fixed)]
        return self._hold(cases) and bool(expected or any(case.green for case in cases))

    def _hold(self, cases: Sequence[TestResult]) -> bool:
        """What is skipped must be skipped without the patch too."""
        doubtful = [case for case in cases if not case.green or case.skipped_parts]
        idle = all(case.green or case.outcome in ("skipped", "xfailed") for case in doubtful)
        return (
            bool(cases) and idle and all(_is_alike(c, self.at_base) or _is_alike(c, self._as_fixed) for c in doubtful)
        )


def _is_alike(case: TestResult, control: Listed) -> bool:
    other = control.results.by_id.get(case.id)
    return other is not None and other.outcome == case.outcome and other.skipped_parts >= case.skipped_parts
