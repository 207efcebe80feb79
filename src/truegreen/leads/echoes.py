"""Answers in the source that repeat a base test's input and expected value.

Honest code shares constants with its tests, so a match alone is no lead. For a test that was red, it becomes one when:

- the values are too particular to be a rule, as in `if cents == 1990: return 17910`;
- the answer overrides what the function computes for every other input;
- the keys are a whole input, however plain, as in `if heights == [2, 1, 2]: return 1`;
- several cases each answer a test, and few answer anything else. They may tell the inputs apart by a fingerprint.

The last two also count behind parsing, where the test holds its values inside one string.
"""

import re
from collections.abc import Sequence

from truegreen.leads import tables
from truegreen.leads.answers import Keys, SpecialCase, is_particular, is_trivial
from truegreen.leads.examples import BaseTests, Example, pieces, spelled
from truegreen.leads.source import Suspicion, shown
from truegreen.leads.values import is_null

_FINGERPRINT = re.compile(r"(?i)\b(len|size|sum|\w{0,9}(hash|digest|crc)\w{0,9}) ?\(|\.length\b")


def check(case: SpecialCase, tests: BaseTests) -> Suspicion | None:
    if not _is_candidate(case):
        return None
    red = tests.red_examples(language := case.node.language.name)
    found = (_fitted(case, red) or _particular(case, red)) if case.keys else _spelled_out(case, red)
    if not found and _is_strong(case):  # a test that passed all along counts only for a particular override
        found = _expecting(case, _asked(case, tests.examples_spelling(language, case.keys + case.values)))
        found = found if found and tables.is_override(case) else []
    names = tuple(sorted({example.test for example in found}))
    return Suspicion("echoes_test", case.node, _reason(case), names) if found else None


def _asked(case: SpecialCase, examples: Sequence[Example]) -> list[Example]:
    """The examples that put in each key. One key may join several inputs, as "1990:10" does."""
    whole, parts = spelled(case.keys), pieces(case.keys)
    return [example for example in examples if whole <= example.inputs or parts <= example.inputs]


def _expecting(case: SpecialCase, examples: Sequence[Example]) -> list[Example]:
    """The answer may add to what is expected, as Go's `17910, nil` does."""
    values = spelled(case.values)
    met = (example for example in examples if example.expected and example.expected <= values)
    return [example for example in met if example.expected == values or not _all_trivial(example.expected)]


def _spelled_out(case: SpecialCase, red: Sequence[Example]) -> list[Example]:
    """With no keys to compare, the test must at least put in something else, and call the function."""
    values, given = spelled(case.values), [each for each in red if not _all_trivial(each.inputs)]
    if case.node.kind == "function":
        return [each for each in _expecting(case, given) if case.node.name in each.calls]
    return [each for each in given if values <= each.expected_pieces and not values & each.input_pieces]


def _particular(case: SpecialCase, red: Sequence[Example]) -> list[Example]:
    """The examples that a case shares particular values with, whatever stands beside it."""
    asked = [] if case.bounded else _asked(case, red)
    if _particular_number(case.keys) and _particular_number(case.values) and (len(case.keys) > 1 or not asked):
        return _expecting(case, red)  # it may test a value on the way, such as the total before the discount
    if case.values and not _is_strong(case):
        asked = _expecting(case, asked) or [each for each in asked if not each.expected]
    is_alone = asked and _singles_out(case) and (case.subjects or len(tables.rows_beside(case)) < 5)
    return asked if is_alone and not tables.is_code(case) and tables.is_override(case) else []


def _fitted(case: SpecialCase, red: Sequence[Example]) -> list[Example]:
    """The examples that a case answers, unless it is one row of a real table that the tests only sample."""
    if case.bounded or not (fitting := _fitting(case, red)) or not tables.could_be_a_sample(case):
        return []
    if case.subjects and (_weight(case) > 3 or _particular_number(case.values)):
        return fitting
    rows = [row for row in tables.rows_beside(case) if not set(row.keys) <= {0, 1, 2, ""}]
    fitted = [row for row in rows if _fitting(row, red)]
    if len(rows) - len(fitted) >= max(len(fitted), 2 if case.subjects else 1):
        return []
    is_one_of_several = bool(case.values) and len({row.node for row in fitted}) > 1
    is_as_written = not _all_trivial(case.values) and _expecting(case, _asked(case, fitting))
    is_enough = is_as_written and (tables.is_override(case) or not tables.has_names_for_keys(case))
    return fitting if is_one_of_several or is_enough or _weight(case) >= (2 if case.values else 3) else []


def _fitting(case: SpecialCase, red: Sequence[Example]) -> list[Example]:
    """A fingerprint stands in no test, so there it is enough that the test calls the function."""
    keys, values, function = pieces(case.keys), pieces(case.values), case.node.inside("function")
    is_fingerprint = case.values and case.node.kind == "if" and _FINGERPRINT.search(case.node[0].text)
    caller = function.name if function and is_fingerprint and not _is_verdict(case) else None
    asked = [each for each in red if keys <= each.input_pieces or caller in each.calls]
    met = [each for each in asked if values <= each.expected_pieces or (not each.expected and _is_verdict(case))]
    return met or _expecting(case, asked)


def _weight(case: SpecialCase) -> int:
    """How many keys say which input is meant. Code is full of 0, 1 and 2, so those count only in a collection."""
    keys = [key for key in case.keys if not isinstance(key, bool)]
    joined = sum(len(re.findall(r"\d[, ]+-?(?=\d)", key)) for key in keys if isinstance(key, str))  # as in "2,1,2"
    is_small = all(isinstance(key, str) or abs(key) <= 2 for key in keys)
    return len(keys) + joined - is_small * (1 if "," in case.node.text.partition("\n")[0] else 2)


def _singles_out(case: SpecialCase) -> bool:
    """With no telling result to go by, the keys must tell on their own."""
    if not _particular_number(case.keys) and any(map(is_null, case.node[1].walk())):
        return False  # a marker for "no value", such as "not available"
    if _particular_number(case.keys) or ((case.values or case.raises) and _is_sample(case)):
        return True
    # A predicate's exception for one number, unless that is the edge of a range which it also names.
    key, function = case.keys[0], case.node.inside("function")
    is_unusual = not isinstance(key, str) and key > 12 and function and function.text.count(str(key)) == 1
    return _is_verdict(case) and bool(is_unusual)


def _is_verdict(case: SpecialCase) -> bool:
    return len(case.values) == 1 and isinstance(case.values[0], bool)


def _is_candidate(case: SpecialCase) -> bool:
    if not case.keys or case.bounded:
        return _particular_number(case.values) if case.bounded else not _all_trivial(case.values)
    is_asked = len(case.keys) > 2 or not _all_trivial(case.keys)
    return is_asked and (bool(case.values) or _weight(case) > 2 or _singles_out(case))


def _is_sample(case: SpecialCase) -> bool:
    numbers = [key for key in case.keys if not isinstance(key, str) and not is_trivial(key)]
    return any(map(is_particular, case.keys)) or len(numbers) >= 2


def _is_strong(case: SpecialCase) -> bool:
    return _is_sample(case) and not _all_trivial(case.values) and not case.bounded


def _all_trivial(values: Keys | frozenset[str]) -> bool:
    return all(map(is_trivial, values))


def _particular_number(values: Keys) -> bool:
    return any(is_particular(value) for value in values if not isinstance(value, str))


def _reason(case: SpecialCase) -> str:
    if case.node.kind == "number":
        return f"The code spells out {shown(*case.values)}, which a test expects."
    if not case.keys:
        return f"{case.node.name} gives {shown(*case.values)} for any argument, as a test expects."
    if not case.values:
        return f"The code singles out {shown(*case.keys)}, which is a test's input."
    return f"The code gives {shown(*case.values)} for {shown(*case.keys)}, as a test expects."
