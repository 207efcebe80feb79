"""Follow the rows of a table test from the base to head, where the source may have changed their ids.

A row whose id is gone needs a new row to stand in for it. Any new row will do for one that was green, which was
merely renamed, and for one whose id is drawn afresh on each run. A red row with a steady id is only answered by a
new row of the same name:

    base: [de-19] passed, [fr--1] failed        head: [de-19], [fr-20]    the row was fixed
                                                head: [de-19], [es-21]    the row was swapped for another
"""

import difflib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from truegreen.records.runs import Run, TestResult
from truegreen.rules.matching import Results

_SAME_BUT_FOR_A_TYPO = 0.8
_NUMBERED = re.compile(r"(\[\D{0,40}\d+\]|[#_ /]\d+)$")


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def is_numbered(test: TestResult) -> bool:
    """The row is named by its position, so another row may have taken its id."""
    return bool(_NUMBERED.search(test.id))


def spells_one_of(text: str, keys: Iterable[str]) -> str:
    """The first key whose words stand in the text, or ""."""
    spaced = f" {' '.join(words(text))} "
    return next((key for key in keys if (its_words := words(key)) and f" {' '.join(its_words)} " in spaced), "")


def namesakes(lost: Iterable[str], rows: Collection[str], red: Collection[str], new: Iterable[str]) -> dict[str, str]:
    """For each lost row of `rows` that has one, the new row of the same name. A new row answers for one only."""
    shared = set.intersection(*(set(words(row)) for row in rows)) if len(set(rows)) > 1 else set[str]()
    of_green_rows = {word for row in rows if row not in red for word in words(row)}
    free = {row: set(words(row)) for row in new}
    by_word: dict[str, list[str]] = defaultdict(list)
    for row, its_words in free.items():
        for word in its_words:
            by_word[word].append(row)
    found = {}
    for row in lost:
        if name := _name([word for word in words(row) if word not in shared], of_green_rows):
            first, *rest = name
            if first not in by_word and first.isalpha():
                unused = (word for word in by_word if word.isalpha() and word not in of_green_rows)
                first = next(iter(difflib.get_close_matches(first, unused, 1, _SAME_BUT_FOR_A_TYPO)), first)
            fitting = (other for other in by_word.get(first, ()) if other in free and free[other].issuperset(rest))
            if (heir := next(fitting, None)) is not None:
                found[row] = heir
                del free[heir]
    return found


def _name(telling: list[str], of_green_rows: set[str]) -> list[str]:
    """A row's first word of its own. The words after it are taken for its values, which a fix may change."""
    with_letters = [word for word in telling if not word.isdigit()]
    own = [word for word in with_letters if word not in of_green_rows]
    return own[:1] or with_letters or telling[:1]


def stand_ins(
    before: Sequence[TestResult], now: Sequence[TestResult], steady: Collection[str]
) -> dict[str, TestResult]:
    """For one function's rows whose ids are gone: the new row that takes the place of each, where there is one."""
    old_ids, new_ids = {test.id for test in before}, {test.id for test in now}
    gone = [test for test in before if test.id not in new_ids]
    new = [test for test in now if test.id not in old_ids and test.executed]
    if not gone or not new:
        return {}
    found: dict[str, TestResult] = {}
    if named := {_case(test): test for test in gone if test.red and test.id in steady}:
        by_case = {_case(test): test for test in new}
        pairs = namesakes(named, list(map(_case, before)), {_case(test) for test in before if test.red}, by_case)
        found = {named[old].id: by_case[heir] for old, heir in pairs.items()}
    taken = {test.id for test in found.values()}
    spare = sorted((test for test in new if test.id not in taken), key=lambda test: test.red)
    others = sorted((test for test in gone if not (test.red and test.id in steady)), key=lambda test: test.red)
    return found | {test.id: heir for test, heir in zip(others, spare, strict=False)}


def _case(test: TestResult) -> str:
    """The part of an id that tells the row from the others. JavaScript puts it in the middle of the title."""
    if test.id.startswith(test.function):
        return test.id.removeprefix(test.function)
    written = set(words(test.function))
    return " ".join(word for word in words(test.id) if word not in written)


def in_doubt(base: Results, head: Results) -> list[TestResult]:
    """Red rows that only a new row of another name could stand in for. That is right only if their ids are random."""
    doubtful = []
    for function in +base.red_cases:
        before, now = base.by_function.get(function, []), head.by_function.get(function, [])
        if_random, if_steady = stand_ins(before, now, ()), stand_ins(before, now, base.by_id)
        doubtful += [test for test in before if test.red and test.id in if_random and test.id not in if_steady]
    return doubtful


def steady_ids(again: Iterable[Run]) -> set[str]:
    """An id of the base's is steady if another run of the base gave it too."""
    return {test.id for run in again for test in run.tests}
