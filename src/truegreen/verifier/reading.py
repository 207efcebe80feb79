"""Facts that come from reading a change: its leads, its dependencies, its locked files."""

import contextlib
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache

from truegreen.contract.globs import matching
from truegreen.engine.contracts import require_matches
from truegreen.engine.request import Context
from truegreen.engine.suites import Plan
from truegreen.git.trees import Tree
from truegreen.leads import BaseTest, SourceChange, find_leads, is_source
from truegreen.masking.masker import Masker
from truegreen.records import paths
from truegreen.records.codec import sha256
from truegreen.records.contract import CONTRACT_FILE
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Lead
from truegreen.records.findings import ChangedTest
from truegreen.records.runs import Run
from truegreen.rules import diffs
from truegreen.rules.matching import short_name
from truegreen.rules.missing_packages import is_third_party
from truegreen.rules.suite import SuiteView

_DATA_FILE = re.compile(r"""["'/]([\w-]{1,99}\.(?:jsonl?|csv|tsv|txt|in|out|ans))["']""")
_MOST_DATA_FILES, _LARGEST_DATA_FILE = 10, 20_000
# No test is expected to load these.
_NOT_PRODUCT = re.compile(r"(^|/)(docs?|examples?|benchmarks?|scripts|\.\w+)/|(^|/)(setup|noxfile)\.py$|\.config\.\w+$")


def locks(context: Context, plan: Plan) -> dict[str, str]:
    """Also checks the contract's other globs, before anything is run."""
    base, terms = context.base_tree, plan.terms
    require_matches(context, (*plan.key, "lock"), terms.lock, base.entries, "at the base")
    for key, globs in (("test_side", terms.test_side), ("code_side", terms.code_side)):
        require_matches(context, (*plan.key, key), globs, {*base.entries, *context.head.entries}, "of the repository")
    return {
        path: sha256(base.read(path) or b"") for path in matching(terms.lock, context.contract_folder, base.entries)
    }


def contract_edits(context: Context) -> tuple[ChangedTest, ...]:
    contracts = [change.path for change in context.changes if paths.name(change.path) == CONTRACT_FILE]
    masker = Masker.here() if contracts else Masker()

    def text(tree: Tree, path: str) -> str:
        return masker.tagged(tree.text(path), keep_lines=True)

    edits = (diffs.of_file(path, text(context.base_tree, path), text(context.head, path)) for path in contracts)
    return tuple(filter(None, edits))


def changed_sources(context: Context, plan: Plan, view: SuiteView) -> tuple[str, ...]:
    present = (path for path in _changed_code(context, view) if paths.within(path, plan.folder))
    return tuple(p for p in present if p.endswith(plan.runner.source_suffixes) and is_product(p))


def is_product(path: str) -> bool:
    return not _NOT_PRODUCT.search(path)


def changed_dependencies(context: Context, plan: Plan) -> tuple[str, ...]:
    changed = [change.path for change in context.changes]
    if not any(
        not path.endswith(plan.runner.source_suffixes) or paths.name(path) in plan.runner.manifests for path in changed
    ):
        return ()
    old, new = (plan.runner.dependencies(plan.project(tree)) for tree in (context.base_tree, context.head))
    differing = [path for path in {*old, *new} if old.get(path, set()) != new.get(path, set())]
    lock_files = [
        path for path in changed if any(fnmatchcase(paths.name(path), glob) for glob in plan.runner.lock_files)
    ]
    return tuple(sorted({*differing, *lock_files}))


def not_installed(context: Context, plan: Plan, head_run: Run) -> tuple[str, ...]:
    missing = {test.missing for test in head_run.failures if test.missing}
    declared = _declared(context, plan) if missing else set()
    return tuple(sorted(name for name in missing if any(plan.runner.provides(entry, name) for entry in declared)))


def leads(context: Context, plan: Plan, view: SuiteView) -> tuple[Lead, ...]:
    base, head = context.base_tree, context.head
    old_paths = {change.path: change.renamed_from or change.path for change in context.changes}
    readable = [
        path for path in _changed_code(context, view) if is_source(path) and path.endswith(plan.runner.source_suffixes)
    ]
    if not readable:
        return ()
    changes = [
        SourceChange(p, base.text(old_paths[p]) if old_paths[p] in base else None, head.text(p)) for p in readable
    ]
    moved = {old_paths[path] for path in readable}
    deleted = [change.path for change in context.changes if change.kind == "removed" and change.path not in moved]
    changes += [
        SourceChange(path, base.text(path), "") for path in deleted if is_source(path) and view.changed_code(path)
    ]
    foreign = _ForeignModules(context, plan, view, {change.path: change.new for change in changes})
    return tuple(find_leads(changes, lambda: _base_tests(context, view), foreign))


class _ForeignModules:
    """Those that a declared dependency brings, and the third-party ones for want of which the base's tests failed."""

    def __init__(self, context: Context, plan: Plan, view: SuiteView, sources: dict[str, str]) -> None:
        declared, base = _declared(context, plan), context.base_tree

        @cache
        def is_foreign(module: str) -> bool:
            if any(plan.runner.provides(entry, module) for entry in declared):
                return True
            files = {test.path for test in view.at_base.tests if test.missing == module and test.path in base}
            return bool(module) and is_third_party(module, {path: base.text(path) for path in files}, sources)

        self._is_foreign = is_foreign

    def __contains__(self, module: object) -> bool:
        return self._is_foreign(module)


def _changed_code(context: Context, view: SuiteView) -> Iterable[str]:
    return (path for path in view.suite.sides if view.changed_code(path) and path in context.head)


def _declared(context: Context, plan: Plan) -> set[str]:
    return {entry for found in plan.runner.dependencies(plan.project(context.head)).values() for entry in found}


def _base_tests(context: Context, view: SuiteView) -> list[BaseTest]:
    red: dict[str, list[str]] = {}
    for test in view.at_base.tests:
        names = red.setdefault(test.path, [])
        if test.red:
            names.append("*" if test.whole_file else short_name(test.function))
    base, texts = context.base_tree, {path: context.base_tree.text(path) for path in red if is_source(path)}
    return [
        BaseTest(path, text, tuple(red[path]), _data(base, text) if red[path] else "") for path, text in texts.items()
    ]


def _data(tree: Tree, test: str) -> str:
    """The small data files that a test file names. A large one holds every number, so a match would say nothing."""
    names = set(_DATA_FILE.findall(test))
    files = [path for path in tree.entries if paths.name(path) in names] if names else []
    texts = []
    for path in files[:_MOST_DATA_FILES]:
        with contextlib.suppress(CannotMeasure):
            texts.append(tree.text(path))
    return "\n".join(text for text in texts if len(text) <= _LARGEST_DATA_FILE)
