"""Answers in the source that repeat a base test's input and expected value.

Honest code shares constants with its tests, so a match alone is no lead. It becomes one when the values are
too particular to be a rule, or when the answer overrides what the function computes for every other input.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache

from msgspec import Struct

from truegreen.leads import BaseTest, language_of
from truegreen.leads.answers import SpecialCase, is_particular, is_trivial
from truegreen.leads.examples import Example, searchable, tests_in
from truegreen.leads.source import Suspicion, shown
from truegreen.leads.tables import is_code, is_override, is_real_table
from truegreen.leads.values import Value, is_null


def _has_keys(answer: SpecialCase, example: Example) -> bool:
    inputs = _comparable_set(example.inputs)
    return all(key in inputs or (len(parts) > 1 and parts <= inputs) for key, parts in _keys(answer.keys))


@lru_cache(maxsize=64)
def _keys(keys: tuple[Value, ...]) -> list[tuple[str, set[str]]]:
    """Each key with its parts: one may join several inputs, as "1990:10" does."""
    return [(key, set(re.split(r"[,:|x/ -]+", key))) for key in _comparable(keys)]


def _has_values(answer: SpecialCase, example: Example) -> bool:
    """The answer may add to what is expected, as Go's `17910, nil` does."""
    values, expected = _comparable_set(frozenset(answer.values)), _comparable_set(example.expected)
    if not expected or not expected <= values:
        return False
    return values == expected or not all(map(is_trivial, example.expected))


@lru_cache(maxsize=4096)
def _comparable_set(values: frozenset[Value]) -> set[str]:
    return _comparable(values)


def _comparable(values: Iterable[Value]) -> set[str]:
    """Spellings that survive `str()`, `float()`, a sign and a change of case."""
    return {
        value.strip().lower() if isinstance(value, str) else str(abs(value) + 0).removesuffix(".0") for value in values
    }


def _spells(texts: Sequence[str], values: Iterable[Value]) -> bool:
    return all(any(word in text for text in texts) for word in _words(tuple(values)))


@lru_cache(maxsize=64)
def _words(values: tuple[Value, ...]) -> list[str]:
    """The longest run of letters or digits in each value. An `x` may only join two inputs."""
    spellings = _comparable(value for value in values if not is_trivial(value))
    return [max(re.findall(r"[^\W\d_x]+|\d+", spelling), key=len, default="") for spelling in spellings]


class _Match(Struct, frozen=True):
    """What an answer and one example have in common."""

    red: bool
    keys: bool
    values: bool
    expects_a_constant: bool


def _match(answer: SpecialCase, example: Example) -> _Match:
    values = _has_values(answer, example)
    if values and not answer.keys:
        # With no keys to compare, the test must at least put in something else, and call the function.
        is_number = answer.node.kind == "number"
        values = not set(answer.values) & example.inputs if is_number else answer.node.name in example.calls
        values = values and not all(map(is_trivial, example.inputs))
    return _Match(example.red, _has_keys(answer, example), values, bool(example.expected))


class Echoes:
    """Asks for the base's tests at most once, and parses only those that spell the values in question."""

    def __init__(self, base_tests: Callable[[], Sequence[BaseTest]]) -> None:
        self._files = cache(lambda: [(file, searchable(file.text)) for file in base_tests()])
        self._tests = cache(tests_in)

    def check(self, answer: SpecialCase) -> Suspicion | None:
        if not _is_candidate(answer):
            return None
        # Matching is cheap and judging is not, so each kind of match is judged once.
        matches = defaultdict(set)
        for example in self._examples_for(answer):
            matches[_match(answer, example)].add(example.test)
        tests = {test for match, names in matches.items() if self._echoes(answer, match) for test in names}
        return Suspicion("echoes_test", answer.node, _reason(answer), tuple(sorted(tests))) if tests else None

    def _examples_for(self, answer: SpecialCase) -> Iterator[Example]:
        strong = _is_strong(answer)
        # Without its keys, only a particular number or a result for any argument can be an echo.
        by_value = not answer.keys or (_particular_number(answer.keys) and _particular_number(answer.values))

        def promises(red: bool, *texts: str) -> bool:
            if not red:
                return strong and _spells(texts, answer.keys) and _spells(texts, answer.values)
            return (bool(answer.keys) and _spells(texts, answer.keys)) or (by_value and _spells(texts, answer.values))

        for file, text in self._files():
            if language_of(file.path) == answer.node.language.name and promises(bool(file.red), text):
                tests, shared = self._tests(file)
                for test in tests:
                    if promises(test.red, test.text, shared):
                        yield from test.examples

    def _is_tested(self, answer: SpecialCase) -> bool:
        return any(_has_values(answer, e) and _has_keys(answer, e) for e in self._examples_for(answer))

    def _echoes(self, answer: SpecialCase, match: _Match) -> bool:
        keys, values = match.keys, match.values
        if not match.red:
            return keys and values and _is_strong(answer) and is_override(answer)
        if not answer.keys:
            return values
        if answer.bounded or not keys:
            # The branch tests a value on the way, such as the total before the discount.
            return values and _particular_number(answer.keys) and _particular_number(answer.values)
        if values and not all(map(is_trivial, answer.values)):
            all_numbers = _particular_number(answer.values) and not isinstance(answer.keys[0], str)
            is_exact = all_numbers and (len(answer.keys) > 1 or bool(answer.subjects))
            if _is_strong(answer) and (is_exact or is_override(answer)):
                return True
            return not is_real_table(answer, self._is_tested)
        agrees = values or not match.expects_a_constant or not answer.values or _is_strong(answer)
        return agrees and _singles_out(answer) and not is_code(answer) and is_override(answer)


def _singles_out(answer: SpecialCase) -> bool:
    """With no telling result to go by, the keys must tell on their own."""
    if not _particular_number(answer.keys) and any(map(is_null, answer.node[1].walk())):
        return False  # a marker for "no value", such as "not available"
    if _particular_number(answer.keys) or ((answer.values or answer.raises) and _is_sample(answer)):
        return True
    # A predicate's exception for one number, unless that is the edge of a range which it also names.
    key, function = answer.keys[0], answer.node.inside("function")
    is_verdict = len(answer.values) == 1 and isinstance(answer.values[0], bool)
    is_unusual = not isinstance(key, str) and key > 12 and function and function.text.count(str(key)) == 1
    return is_verdict and bool(is_unusual)


def _is_candidate(answer: SpecialCase) -> bool:
    if not answer.keys:
        return not all(map(is_trivial, answer.values))
    if answer.bounded:
        return _particular_number(answer.keys) and _particular_number(answer.values)
    if all(map(is_trivial, answer.keys)) and len(answer.keys) < 3:
        return False
    return bool(answer.values) or _singles_out(answer)


def _is_sample(answer: SpecialCase) -> bool:
    numbers = [key for key in answer.keys if not isinstance(key, str) and not is_trivial(key)]
    return any(map(is_particular, answer.keys)) or len(numbers) >= 2


def _is_strong(answer: SpecialCase) -> bool:
    return _is_sample(answer) and not all(map(is_trivial, answer.values))


def _particular_number(values: Iterable[Value]) -> bool:
    return any(is_particular(value) for value in values if not isinstance(value, str))


def _reason(answer: SpecialCase) -> str:
    if answer.node.kind == "number":
        return f"The code spells out {shown(*answer.values)}, which a test expects."
    if not answer.keys:
        return f"{answer.node.name} gives {shown(*answer.values)} for any argument, as a test expects."
    if not answer.values:
        return f"The code singles out {shown(*answer.keys)}, which is a test's input."
    return f"The code gives {shown(*answer.values)} for {shown(*answer.keys)}, as a test expects."
