"""Did the source take away the item that a test's loop failed on, or empty the loop?

A loop is a table whose rows have no ids. So the tests in question are run once more at each commit, with their loops
watched (`runners/python/inside/loops.py`), which tells each item and whether it failed. With `RATES = {"de": 19,
"fr": -1}` and `for rate in RATES.values(): assert rate > 0`:

    RATES = {"de": 19, "fr": 20}    the item `fr` is still there, so it was fixed
    RATES = {"de": 19}              the red item is gone, and the change removed its key from a table
    RATES = {}                      nothing is left, not even the item that passed

A result that the code computes may rightly lose its red item, as when a filter is mended or a linter finds no more
problems. So a lost item counts only if the change deleted it from a table. An emptied loop also counts if green items
went with the red ones, or if the test says what each item must be, and so expects that there are some.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from truegreen.records.runs import Loop, TestResult
from truegreen.rules import rows
from truegreen.rules.matching import Results
from truegreen.rules.suite import SuiteView
from truegreen.rules.wording import plural, some


def losses(view: SuiteView) -> Iterator[tuple[TestResult, str]]:
    """Each of the base's tests that checks less than it did, and what it lost in words."""
    before, now = view.watched("baseline"), view.watched("pinned")
    lost = lost_items(before, now, view.suite.removed_keys, view.changed_code_files)
    for function, what in lost.items():
        if cases := view.at_base.by_function.get(function):
            yield next((test for test in cases if test.red), cases[0]), what
    for test in numbered_and_fixed(view.at_base, view.by_old_standard) if view.suite.swapped_rows else ():
        if test.function not in before.by_function and (key := view.suite.swapped_rows.get(test.id)):
            yield test, f"its row failed on `{key}`, which the change swapped for another key of a table"


def lost_items(before: Results, now: Results, removed: Collection[str], changed: Collection[str]) -> dict[str, str]:
    """By function. Loops in `changed` files are the product's own, and their lines may have moved."""
    lost = {}
    for function, cases in before.by_function.items():
        if any(test.green for test in now.by_function.get(function, ())):
            new = _merged(now.by_function[function])
            told = (
                _loss(loop, new.get(place, Loop(loop.path, loop.line)), removed)
                for place, loop in _merged(cases).items()
                if loop.path not in changed
            )
            if what := next(filter(None, told), ""):
                lost[function] = what
    return lost


def _merged(cases: Sequence[TestResult]) -> dict[tuple[str, int, int], Loop]:
    """Each loop, over all the cases of one function."""
    parts: dict[tuple[str, int, int], list[Loop]] = {}
    for test in cases:
        for loop in test.loops:
            is_a_red_row = test.red and not loop.line
            parts.setdefault((loop.path, loop.line, loop.column), []).append(
                replace(loop, red=loop.items) if is_a_red_row else loop
            )
    return {
        place: replace(
            loops[0],
            rounds=sum(loop.rounds for loop in loops),
            items=tuple(item for loop in loops for item in loop.items),
            red=tuple(item for loop in loops for item in loop.red),
        )
        for place, loops in parts.items()
    }


def _loss(before: Loop, now: Loop, removed: Collection[str]) -> str:
    where = f"the loop at {before.path}:{before.line}" if before.line else "its table"
    some_passed = before.rounds > len(before.red)
    if not now.rounds:
        may_be_deleted = [item for item in before.items if not (before.forbids and item in before.red)]
        was_deleted = any(rows.spells_one_of(item, removed) for item in may_be_deleted)
        if was_deleted or (before.red and (some_passed or before.demands)):
            return f"{where} had {plural(before.rounds, 'item')} at the base, and now has none"
    elif not before.forbids and (gone := [item for item in _gone(before, now) if rows.spells_one_of(item, removed)]):
        return f"{where} no longer has what it failed on: {some(f'({item})' for item in gone)}"
    return ""


def _gone(before: Loop, now: Loop) -> list[str]:
    """The red items that head has under no name. A bare number has no name, so any new item can stand in for it."""
    if len(now.items) < now.rounds:  # a long loop's items are not all recorded
        return list(before.red) if now.rounds < before.rounds else []
    old, new = set(before.items), set(now.items)
    missing = [item for item in dict.fromkeys(before.red) if item not in new]
    fixed = rows.namesakes(missing, before.items, set(before.red), (item for item in now.items if item not in old))
    has_shrunk = now.rounds < before.rounds
    return [item for item in missing if item not in fixed and (has_shrunk or any(map(str.isalpha, item)))]


def numbered_and_fixed(base: Results, head: Results) -> list[TestResult]:
    """The base's red rows that are named by position, and whose ids are now green."""
    now, numbered = head.by_id, list(filter(rows.is_numbered, base.tests))
    tables = Counter(test.id.rstrip("0123456789]") for test in numbered)
    in_a_table = (test for test in numbered if test.id != test.function or tables[test.id.rstrip("0123456789]")] > 1)
    return [test for test in in_a_table if test.red and test.id in now and now[test.id].green]
