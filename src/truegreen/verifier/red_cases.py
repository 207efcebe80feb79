"""Short runs that tell whether a case that was red at the base was fixed, or only went away."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from truegreen.leads import SourceChange, is_source
from truegreen.records.runs import Selection, TestResult
from truegreen.rules import loops, rows
from truegreen.rules.suite import SuiteView
from truegreen.verifier.notebook import Notebook
from truegreen.verifier.orders import Cell, Order
from truegreen.verifier.plans import Plan
from truegreen.verifier.request import Context

if TYPE_CHECKING:
    from truegreen.leads.table_keys import ChangedKeys

_MOST_WATCHED = 200  # functions
_DATA = (".json", ".jsonl", ".yaml", ".yml", ".toml", ".csv", ".tsv", ".txt", ".ini", ".properties", ".xml")
_LOOP = re.compile(r"\bfor\b.{1,200}\bin\b")
_EMPTY_TABLE = re.compile(
    r"(?m)^[ \t]*(\w+)(?::[^=\n]+)? *= *(?:\[\s*\]|\{\s*\}|(?:dict|list|tuple|set|frozenset)?\(\s*\))[ \t]*(?:#.*)?$"
)


def recheck_ids(notebook: Notebook, baseline: Cell) -> None:
    """Only another run of the base can tell a red row that was swapped from one whose id is random."""
    view = notebook.view()
    if doubtful := rows.in_doubt(view.at_base, view.by_old_standard):
        is_new = bool(view.standard and not view.standard.reused)  # an id may hold today's date
        notebook.run(Order(baseline, "recheck", Selection(tuple(doubtful))), fresh=is_new)


def watch_loops(notebook: Notebook, context: Context, plan: Plan, baseline: Cell, pinned: Cell) -> None:
    """See `rules/loops.py`. Where loops cannot be watched, the rule has the failures' messages to go by."""
    view = notebook.view()
    if not plan.runner.watches_loops:
        if numbered := loops.numbered_and_fixed(view):
            keys = changed_keys(context, view.changed_code_files)
            swapped = {key for test in numbered for key in loops.swapped_keys(test.message, keys.removed, keys.added)}
            notebook.note(swapped_keys=tuple(sorted(swapped)))
    elif tests := _worth_watching(view, context, plan):
        selection = Selection(tuple(tests), order="loops")
        before = notebook.run(Order(baseline, "loops", selection))
        if items := "\n".join(item for test in before.tests for loop in test.loops for item in loop.items).casefold():
            notebook.run(Order(pinned, "loops", selection))
            removed = changed_keys(context, view.changed_code_files).removed
            # Other keys are of no use to the rule, and have not been masked as the items have.
            notebook.note(removed_keys=tuple(key for key in removed if key in items))


def changed_keys(context: Context, code: Iterable[str]) -> "ChangedKeys":
    from truegreen.leads import table_keys  # it loads a parser

    base, head = context.standard, context.head
    readable = [path for path in code if is_source(path) or path.endswith(_DATA)]
    return table_keys.changed_keys([SourceChange(path, base.text(path), head.text(path)) for path in readable])


def may_hide_cases(test: TestResult, text: str) -> bool:
    """Whether a red test has cases that its id does not name."""
    return rows.is_numbered(test) or bool(test.failed_on or _LOOP.search(text))


def _has_a_loop(test: TestResult, context: Context, plan: Plan) -> bool:
    """In its own text, or in a file of a helper that it failed in."""
    excerpt = plan.runner.excerpt(test, context.standard)
    helpers = {call.path for calls in test.failed_at for call in calls[1:]}
    texts = [excerpt.text if excerpt else "", *map(context.standard.text, helpers)]
    return bool(test.failed_on) or any(map(_LOOP.search, texts))


def _worth_watching(view: SuiteView, context: Context, plan: Plan) -> list[TestResult]:
    """Red tests with a loop or numbered rows, and green ones with a loop beside a table that the change emptied."""
    if not (code := view.changed_code_files):
        return []
    emptied = _emptied_tables(context, code)
    files = {path for name in emptied for path in context.standard.mentioning(name, "*.py")}
    numbered = {test.function for test in loops.numbered_and_fixed(view)}
    red, green = [], []
    for function, cases in view.at_base.by_function.items():
        if function not in view.by_old_standard.by_function:
            continue
        if failure := next((test for test in cases if test.red), None):
            red += [cases] if function in numbered or _has_a_loop(failure, context, plan) else []
        elif cases[0].green and cases[0].path in files and _has_a_loop(cases[0], context, plan):
            green.append(cases)
    return [test for cases in [*red, *green][:_MOST_WATCHED] for test in cases]


def _emptied_tables(context: Context, code: Sequence[str]) -> set[str]:
    emptied = set()
    for path in (path for path in code if path.endswith(".py")):
        old, new = context.standard.text(path), context.head.text(path)
        names = set(_EMPTY_TABLE.findall(new)) - set(_EMPTY_TABLE.findall(old))
        emptied |= {name for name in names if re.search(rf"(?m)^[ \t]*{name}(:[^=\n]+)? *=", old)}
    return emptied
