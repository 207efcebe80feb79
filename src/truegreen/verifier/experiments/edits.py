"""Record what the change did to the test side, as diffs from `pinned` to head.

Those two trees have the same code, so their difference is all that can make an old test fail where head's run is
green. No run is made here. Texts are masked before they are compared, since a diff could cut a secret in two.
"""

import re
from collections.abc import Iterable, Iterator, Mapping

from truegreen.engine.engine import Engine
from truegreen.git.trees import Tree
from truegreen.records import paths
from truegreen.records.codec import sha256
from truegreen.records.facts import TestSideEdits
from truegreen.records.findings import ChangedTest, Excerpt
from truegreen.records.runs import TestResult
from truegreen.rules import crossing, diffs, old_command, support
from truegreen.rules.suite import SuiteView
from truegreen.verifier.gathered import Gathered

_AMONG_TESTS = re.compile(r"(?i)(^|[/_.])(tests?|testing|specs?|conftest|test_?utils?|helpers?|fixtures?)[/_.]")
_MOST_UNCHANGED_HELPERS = 200
_LONGEST_TEXT = 2_000_000
_CALLED = re.compile(r"\b(?!(?i:assert|expect|test|describe|error|fatal)|(?:it|func|if|for|Run)\b|to[A-Z])(\w+)\(")


def record_edits(engine: Engine, gathered: Gathered) -> None:
    view = gathered.view()
    unsplit = [path for path, side in view.suite.sides.items() if side == "unsplit"]
    is_unfinished = bool(view.pinned and not view.pinned.finished)
    if unsplit or is_unfinished or crossing.broken(view) or old_command.is_in_doubt(view):
        gathered.note(edits=_Reader(engine, gathered.pinned.tree, view).edits(unsplit))


class _Reader:
    def __init__(self, engine: Engine, pinned: Tree, view: SuiteView) -> None:
        self._view, self._runner = view, engine.plan.runner
        self._base, self._pinned, self._head = engine.context.base_tree, pinned, engine.context.head
        self._masker = engine.environments.of(self._head).masker
        self._changed = [path for path, side in view.suite.sides.items() if side in ("test", "both")]
        self._new = {function: tests[0] for function, tests in view.at_head.by_function.items()}
        # Where a file loads neither at the base nor in `pinned`, head's tests say what to look for in it.
        unloaded = {function: test for function, test in self._new.items() if view.at_base.covering(test)}
        ran = {**view.at_base.by_function, **(view.by_old_standard.by_function if view.pinned else {})}
        self._old = unloaded | {function: tests[0] for function, tests in ran.items()}
        self._troubled = {test.function: test for test in self._in_trouble()}
        self._paths = {*self._changed, *(test.path for test in self._troubled.values())}
        self._old_texts, self._new_texts = self._excerpts(self._old, pinned), self._excerpts(self._new, self._head)

    def edits(self, unsplit: Iterable[str]) -> TestSideEdits:
        pairs = {function: self._pair(function) for function, test in self._old.items() if test.path in self._paths}
        never_ran = {function for function in pairs if function not in self._view.at_base.by_function}
        added = {function for function in never_ran if not pairs[function].old and pairs[function].new}
        changes = {function: self._change(pair) for function, pair in pairs.items() if function not in added}
        gone = [pair for pair in pairs.values() if pair.function in self._troubled and not pair.new]
        replacements = self._replacements(gone)
        for function in {function for functions in replacements.values() for function in functions}:
            changes[function] = diffs.between(function, None, self._masked(self._new_texts[function]))
        troubled = (pairs[function] for function in self._troubled if function in pairs and function not in added)
        whole = (diffs.of_file(p, self._text(self._base, p), self._text(self._head, p)) for p in unsplit)
        return TestSideEdits(
            tests={function: change for function, change in sorted(changes.items()) if change},
            support=tuple(support.edits(list(self._files()), troubled, {*self._old, *self._new})),
            added=tuple(sorted(added)),
            replacements=replacements,
            unsplit=tuple(filter(None, whole)),
        )

    def _in_trouble(self) -> Iterator[TestResult]:
        view = self._view
        for failure in crossing.broken(view):
            yield from (test for test in crossing.ran_at_base(view, failure) if not test.whole_file)
            if failure.whole_file and view.red_at_base(failure):
                yield from view.at_head.inside(failure)

    def _excerpts(self, tests: Mapping[str, TestResult], tree: Tree) -> dict[str, Excerpt]:
        found = ((name, self._runner.excerpt(test, tree)) for name, test in tests.items() if test.path in self._paths)
        return {function: excerpt for function, excerpt in found if excerpt}

    def _pair(self, function: str) -> support.Test:
        test, versions = self._old[function], self._view.suite.versions.get(function)
        old = self._old_texts.get(function) or self._runner.excerpt(test, self._base)
        successor = self._new.get(versions.successor if versions else function, test)
        new = self._new_texts.get(successor.function) or self._runner.excerpt(successor, self._head)
        return support.Test(function, test.path, old, new)

    def _change(self, test: support.Test) -> ChangedTest | None:
        if test.old and test.new and test.old.text == test.new.text:
            return None
        return diffs.between(test.function, self._masked(test.own(test.old)), self._masked(test.own(test.new)))

    def _replacements(self, gone: Iterable[support.Test]) -> dict[str, tuple[str, ...]]:
        """The new tests that call something which a test that is gone called, in its file or in a new one."""
        successors = {versions.successor for versions in self._view.suite.versions.values()}
        arrived = {f: new for f, new in self._new_texts.items() if f not in self._old and f not in successors}
        calls = {function: set(_CALLED.findall(new.text)) for function, new in arrived.items()}
        found = {}
        for test in gone:
            called = set(_CALLED.findall(test.old.text)) if test.old else set()
            near = (f for f, new in arrived.items() if new.path == test.path or new.path not in self._base)
            if related := tuple(function for function in near if called & calls[function]):
                found[test.function] = related
        return found

    def _files(self) -> Iterator[support.File]:
        """The changed files, the files of the tests in trouble, and the helpers that may lead from one to another."""
        renamed = ((old, new) for old, new in self._view.renames.items() if old in self._pinned)
        moved = {new: old for old, new in renamed if old in self._changed and new in self._changed}
        old_tests, new_tests = _places(self._old_texts.values()), _places(self._new_texts.values())
        for path in sorted({*self._paths, *self._helpers()} - {"", *moved.values()}):
            old_path = moved.get(path, path)
            holds_tests = old_path in old_tests or path in new_tests
            why = self._view.suite.side_reasons.get(path)
            is_source = holds_tests or path.endswith(self._runner.source_suffixes)
            sets_up = why is not None and why.reason in ("runner_settings", "test_script", "test_part")
            yield support.File(
                path,
                "source" if is_source else "settings" if sets_up else "data",
                self._text(self._pinned, old_path),
                self._text(self._head, path),
                old_tests.get(old_path, ()),
                new_tests.get(path, ()),
                moved.get(path, ""),
            )

    def _helpers(self) -> list[str]:
        with_tests = {test.path for test in self._new.values()}
        sources = (path for path in self._head.entries if path.endswith(self._runner.source_suffixes))
        helpers = [path for path in sources if path not in with_tests and _AMONG_TESTS.search(path)]
        folders = {paths.parent(test.path) for test in self._troubled.values()}
        same_package = [path for path in with_tests if path.endswith("_test.go") and paths.parent(path) in folders]
        return [*sorted(same_package), *helpers][:_MOST_UNCHANGED_HELPERS]

    def _text(self, tree: Tree, path: str) -> str:
        """A file that cannot be shown stands as its digest."""
        content = tree.read(path) or b""
        if len(content) > _LONGEST_TEXT or b"\0" in content:
            return f"({len(content):,} bytes, SHA-256 {sha256(content)})"
        text = content.decode("utf-8-sig", errors="backslashreplace")
        text = text.replace("\r\n", "\n") if path.endswith(self._runner.source_suffixes) else text
        return self._masked_text(text) if self._view.suite.sides.get(path, "code") != "code" else text

    def _masked(self, excerpt: Excerpt | None) -> Excerpt | None:
        return excerpt and Excerpt(excerpt.path, excerpt.line, self._masked_text(excerpt.text))

    def _masked_text(self, text: str) -> str:
        return self._masker.tagged(text, keep_lines=True)


def _places(excerpts: Iterable[Excerpt]) -> dict[str, list[range]]:
    found: dict[str, list[range]] = {}
    for each in excerpts:
        found.setdefault(each.path, []).append(range(each.line, each.line + each.text.count("\n") + 1))
    return found
