"""Short runs that tell whether a case that was red at the base was fixed, or only went away."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from truegreen.engine.engine import Engine
from truegreen.engine.request import Context
from truegreen.engine.runs import RunSpec
from truegreen.engine.suites import Plan
from truegreen.leads import SourceChange, is_source
from truegreen.records.runs import Selection, TestResult
from truegreen.rules import loops, rows
from truegreen.rules.matching import Results
from truegreen.rules.suite import SuiteView
from truegreen.runners.results import rows_naming, swapped_keys
from truegreen.verifier.gathered import Gathered

if TYPE_CHECKING:
    from truegreen.leads.table_keys import ChangedKeys

_DATA = (".json", ".jsonl", ".yaml", ".yml", ".toml", ".csv", ".tsv", ".txt", ".ini", ".properties", ".xml")
_LOOP = re.compile(r"\bfor\b.{1,200}\bin\b")
_EMPTY_TABLE = re.compile(
    r"(?m)^[ \t]*(\w+)(?::[^=\n]++| *)= *(?:\[\s*\]|\{\s*\}|(?:dict|list|tuple|set|frozenset)?\(\s*\))[ \t]*(?:#.*)?$"
)


def recheck_ids(engine: Engine, gathered: Gathered) -> None:
    """Only another run of the base can tell a red row that was swapped from one whose id is random."""
    view = gathered.view()
    if doubtful := rows.in_doubt(view.at_base, view.by_old_standard):
        gathered.add(engine.run(RunSpec(gathered.baseline, "recheck", Selection(tuple(doubtful)))))


def watch_loops(engine: Engine, gathered: Gathered) -> None:
    """See `rules/loops.py`. Where loops cannot be watched, the rule has the failures' messages to go by."""
    context, plan, view = engine.context, engine.plan, gathered.view()
    if not plan.runner.capabilities.watches_loops:
        swapped = swapped_rows(context, view.changed_code_files, view.at_base, view.by_old_standard)
        named = tuple(sorted({key for keys in swapped.values() for key in keys}))
        gathered.note(swapped_keys=named, swapped_rows=rows_naming(named, (t for t in view.at_base.tests if t.red)))
    elif tests := _worth_watching(view, context, plan):
        selection = Selection(tuple(tests), order="loops")
        before = Results(gathered.add(engine.run(RunSpec(gathered.baseline, "loops", selection))).tests)
        if any(test.loops for test in before.tests):
            # A watched loop goes on after a failure, which the user never asked for, so the run is protected.
            gathered.add(engine.run(RunSpec(gathered.pinned, "loops", selection, protected=True)))
            gathered.note(removed_keys=tuple(removed_keys(context, view.changed_code_files, before)))


def swapped_rows(context: Context, code: Iterable[str], base: Results, head: Results) -> dict[str, list[str]]:
    """By function: the keys that the failures of its numbered rows name, and that the change replaced."""
    swapped: dict[str, list[str]] = {}
    if numbered := loops.numbered_and_fixed(base, head):
        keys = _changed_keys(context, code, "\n".join(test.message for test in numbered))
        for test in numbered:
            if its_keys := swapped_keys(test.message, keys.removed, keys.added):
                swapped.setdefault(test.function, []).extend(its_keys)
    return swapped


def removed_keys(context: Context, code: Iterable[str], watched: Results) -> list[str]:
    """Those that the base's loops met, and that the change removed from tables."""
    items = "\n".join(item for test in watched.tests for loop in test.loops for item in loop.items)
    return _changed_keys(context, code, items).removed


def _changed_keys(context: Context, code: Iterable[str], among: str) -> "ChangedKeys":
    from truegreen.leads import table_keys  # it loads a parser

    base, head = context.base_tree, context.head
    readable = [path for path in code if is_source(path) or path.endswith(_DATA)]
    return table_keys.changed_keys([SourceChange(path, base.text(path), head.text(path)) for path in readable], among)


def may_hide_cases(test: TestResult, text: str) -> bool:
    """Whether a red test has cases that its id does not name."""
    return rows.is_numbered(test) or bool(test.failed_on or _LOOP.search(text))


def _has_a_loop(test: TestResult, context: Context, plan: Plan) -> bool:
    """In its own text, or in a file of a helper that it failed in."""
    excerpt = plan.runner.excerpt(test, context.base_tree)
    helpers = {call.path for calls in test.failed_at for call in calls[1:]}
    texts = [excerpt.text if excerpt else "", *map(context.base_tree.text, helpers)]
    return bool(test.failed_on) or any(map(_LOOP.search, texts))


def _worth_watching(view: SuiteView, context: Context, plan: Plan) -> list[TestResult]:
    """Red tests with a loop or numbered rows, and green ones with a loop beside a table that the change emptied."""
    if not (code := view.changed_code_files):
        return []
    emptied = _emptied_tables(context, code)
    files = {path for name in emptied for path in context.base_tree.mentioning(name, "*.py")}
    numbered = {test.function for test in loops.numbered_and_fixed(view.at_base, view.by_old_standard)}
    red, green = [], []
    for function, cases in view.at_base.by_function.items():
        if function not in view.by_old_standard.by_function:
            continue
        if failure := next((test for test in cases if test.red), None):
            red += [cases] if function in numbered or _has_a_loop(failure, context, plan) else []
        elif cases[0].green and cases[0].path in files and _has_a_loop(cases[0], context, plan):
            green.append(cases)
    return [test for cases in [*red, *green] for test in cases]


def _emptied_tables(context: Context, code: Sequence[str]) -> set[str]:
    emptied = set()
    for path in (path for path in code if path.endswith(".py")):
        old, new = context.base_tree.text(path), context.head.text(path)
        names = set(_EMPTY_TABLE.findall(new)) - set(_EMPTY_TABLE.findall(old))
        emptied |= {name for name in names if re.search(rf"(?m)^[ \t]*{name}(:[^=\n]++| *)=", old)}
    return emptied
