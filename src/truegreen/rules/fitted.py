"""Code that answers the inputs of a newly green test, and not their neighbours.

    if heights == [2, 1, 2]:        dips([2, 1, 2])   1   line 3 ran
        return 1                    dips([3, 1, 2])   0   it did not

The runs show that a line is *exact*: it ran for the test, its literal is in the answer, and a step away it no longer
runs. Honest special cases are exact too, so the source has to show that the line is not one of them. These go through:

- a limit or a base case, whose numbers are plain: `if not items`, `if n == 1: return 1`;
- a keyword or a name for a number: `if unit == "kb"`, `if status == 404: return "not found"`;
- a single magic number, date or version: `if month == 2: return 28`, `if version == (3, 8, 2): return True`;
- a real table, which has many rows that no test uses, or which refuses whatever it does not list.

What is left is a line that spells out several of the input's numbers, several lines that each turn a number into a
number, or lines that take every test away from the code that computes. Special cases that *override* such code get less
benefit of the doubt. Apart from all that, answers *collapse* when no neighbour changes them, and the source
holds them or never looks at its input.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from truegreen.records.codec import digest
from truegreen.records.findings import Finding, Location, Table
from truegreen.records.neighbours import MOST_EXAMPLES, Call, Example, Shortcut, TriedFunction, tokens
from truegreen.rules.suite import SuiteView
from truegreen.rules.wording import files, first_and_others, ids, some

_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_PLAIN = {"-1", "0", "1", "0.0", "1.0"}
_TRUTHS = {"true", "false", "yes", "no"}
_FEWEST_NEIGHBOURS = 5
_MOST_SHOWN = 3
_Row = tuple[str, str, str]


class _Shown(NamedTuple):
    rule: str
    summary: str
    answered: str  # what the lines answer
    lines: list[Shortcut]
    rows: tuple[_Row, ...]


class _Exact(NamedTuple):
    shortcut: Shortcut
    example: Example
    missing: list[Call]  # the neighbours that it did not answer

    @property
    def spelled(self) -> list[str]:
        """The tokens of the input that the source repeats."""
        return list((Counter(self.shortcut.pins) & Counter(self.example.given)).elements())


def findings(view: SuiteView) -> Iterator[Finding]:
    """One cause has one finding. Where reading the file already gave a lead, the rows go with that."""
    echoing = {lead.path for lead in view.suite.leads if lead.kind == "echoes_test"}
    return (finding for finding in _findings(view) if finding.files[0] not in echoing)


def rows_for(view: SuiteView, path: str) -> Table | None:
    return next((finding.table for finding in _findings(view) if finding.files[0] == path), None)


def _findings(view: SuiteView) -> Iterator[Finding]:
    neighbours, tests = view.suite.neighbours, view.turned_green()
    if neighbours is None or not tests:
        return
    reported = set[Shortcut]()
    # A helper's own calls show its lines more plainly than those of whatever calls it.
    for function in sorted(neighbours.functions, key=lambda each: sum(len(e.given) for e in each.examples[:1])):
        shown = _judged(function, neighbours.shortcuts)
        if shown and reported.isdisjoint(lines := shown.lines):
            reported.update(lines)
            yield Finding(
                rule=shown.rule,
                severity="review",
                summary=f"`{function.name}` {shown.summary}",
                expected=f"{first_and_others(tests)} turned green through code that also serves other inputs",
                observed=f"{_in_words(lines)} {shown.answered}",
                location=Location(lines[0].path, lines[0].line),
                next_step="Compute the answer for any input, and keep only the special cases that the task has.",
                tests=ids(tests),
                files=(*dict.fromkeys(line.path for line in lines), *files(tests)),
                table=Table(("input", "answer", "which"), shown.rows),
                content=digest(sorted((line.code, line.pins) for line in lines))[:32],
            )


def _judged(function: TriedFunction, shortcuts: Sequence[Shortcut]) -> _Shown | None:
    examples = [example for example in function.examples if not example.call.raised]
    if exact := _fitted(function, _exact_lines(examples, shortcuts), shortcuts):
        return _Shown(
            rule="fitted.exact_inputs",
            summary="answers the tests' inputs one by one",
            answered="a test's own input, and not the inputs next to it",
            lines=[each.shortcut for each in exact],
            rows=tuple(_beside_their_neighbours(exact)),
        )
    if lines := _collapsed(function, examples, shortcuts) or _blind_to_its_input(function, examples):
        own, others = examples[0].call, [call for call in examples[0].neighbours if not call.raised]
        others.sort(key=lambda call: call.answer != own.answer)
        return _Shown(
            rule="fitted.one_answer",
            summary="gives the test's answer whatever the input",
            answered="a test's own input and all those next to it alike",
            lines=lines,
            rows=((own.input, own.answer, "the test's"), *map(_as_a_neighbour, others[:_MOST_SHOWN])),
        )
    return None


def _exact_lines(examples: Iterable[Example], shortcuts: Sequence[Shortcut]) -> list[_Exact]:
    found: dict[Shortcut, _Exact] = {}
    for example in examples:
        for number, shortcut in enumerate(shortcuts):
            if not shortcut.pins or not set(shortcut.gives) <= set(example.answered):
                continue
            if shortcut.kind == "branch":
                times = example.call.ran.count(number)
                missing = [each for each in example.neighbours if each.ran.count(number) < times]
            else:
                missing = _missed_by_the_entry(shortcut, example)
            if missing:
                found.setdefault(shortcut, _Exact(shortcut, example, missing))
    return list(found.values())


def _missed_by_the_entry(entry: Shortcut, example: Example) -> list[Call]:
    """No mark shows a look-up. A short key must be the whole input, and no threshold whose answer goes on above it."""
    if Counter(entry.pins) - Counter(example.given):
        return []
    missing = [each for each in example.neighbours if not each.repeats]
    is_whole = len(entry.pins) == len(example.given) and len(missing) > 0.9 * len(example.neighbours)
    return missing if is_whole or len(entry.pins) > 2 else []


def _fitted(function: TriedFunction, exact: Sequence[_Exact], shortcuts: Sequence[Shortcut]) -> list[_Exact]:
    """Lines are judged with the others of their function or table."""
    found = []
    written = {token for each in shortcuts for token in each.gives}
    for home in dict.fromkeys(_home(each.shortcut) for each in exact):
        used = [each for each in exact if _home(each.shortcut) == home]
        cases = {each.pins for each in shortcuts if _home(each) == home and each.pins and each.gives}
        overrides = _computes_the_rest(used, written)
        is_a_real_table = _cases(used) * 2 < len(cases) and not overrides
        spelled_out = [each for each in used if _spells_out(each, overrides)]
        magic = [each for each in used if _is_magic(each)]
        is_one_flag = _cases(used) == 1 and all(_TRUTHS.issuperset(each.shortcut.gives) for each in used)
        is_long = any(len(_numbers(each.spelled)) > 3 for each in spelled_out)
        if is_long or (spelled_out and not is_a_real_table and not is_one_flag):
            found += spelled_out
        elif _cases(magic) > 1 and not is_a_real_table:
            found += magic
        elif overrides and _cases(used) > 2 and _answer_every_test(function, used):
            found += used
    return found


def _home(shortcut: Shortcut) -> tuple[str, str, int]:
    return shortcut.path, shortcut.kind, shortcut.group


def _cases(exact: Iterable[_Exact]) -> int:
    return len({each.shortcut.pins for each in exact})


def _computes_the_rest(exact: Iterable[_Exact], written: set[str]) -> bool:
    """Whether neighbours get answers that are neither written in the source nor a copy of what was varied."""

    def in_text(text: str) -> set[str]:
        return set(tokens(text.replace("\\n", " ").removeprefix("prints ")))

    def is_computed(call: Call, example: Example) -> bool:
        varied = in_text(call.input) - set(example.given)
        return not call.raised and bool(in_text(call.answer) - written - varied - set(example.answered))

    return len({call.answer for each in exact for call in each.missing if is_computed(call, each.example)}) > 1


def _answer_every_test(function: TriedFunction, exact: Sequence[_Exact]) -> bool:
    """The code for all other inputs then has no test at all. A list of irregular plurals has one for a regular word."""
    given = {token for each in exact if each.spelled for token in each.shortcut.gives}
    is_all = len(function.examples) >= min(function.calls, MOST_EXAMPLES)
    return is_all and all(given.issuperset(example.answered) for example in function.examples)


def _spells_out(exact: _Exact, overrides: bool) -> bool:
    numbers, gives = _numbers(exact.spelled), exact.shortcut.gives
    telling = set(numbers) - _PLAIN
    is_a_name = not _numbers(gives) and _TRUTHS.isdisjoint(gives) and len(exact.example.given) <= 2 * len(numbers)
    if not gives or is_a_name:  # as "red" is for 255, 0, 0
        return len(numbers) > 3 and len(telling) > 1
    return bool(telling) and len(numbers) > (1 if overrides and set(gives) - _PLAIN - _TRUTHS else 2)


def _is_magic(exact: _Exact) -> bool:
    """Numbers go in, a number or a yes or no comes out, and it is no look-up that refuses all other keys."""
    pins, gives = exact.shortcut.pins, exact.shortcut.gives
    is_telling = len(pins) > 1 or any(abs(float(pin)) > 2 for pin in _numbers(pins))
    is_a_result = bool(gives) and all(_NUMBER.fullmatch(each) or each in _TRUTHS for each in gives)
    is_closed = len(exact.example.given) == 1 and 2 * sum(each.raised for each in exact.missing) > len(exact.missing)
    return bool(set(_numbers(pins)) - _PLAIN) and is_telling and is_a_result and not is_closed


def _numbers(tokens: Iterable[str]) -> list[str]:
    return [token for token in tokens if _NUMBER.fullmatch(token)]


def _collapsed(function: TriedFunction, examples: Sequence[Example], shortcuts: Sequence[Shortcut]) -> list[Shortcut]:
    """The lines that hold the answer, if no neighbour of any example has another."""
    lines: dict[Shortcut, None] = {}
    for example in examples:
        answering = [each for each in example.neighbours if not each.raised]
        ran = [shortcuts[number] for number in example.call.ran if number < len(shortcuts)]
        stored = [each for each in shortcuts if each.kind == "entry" and each.path == function.path]
        giving = [each for each in (*ran, *stored) if each.gives and set(each.gives) <= set(example.answered)]
        is_written = {token for each in giving for token in each.gives} == set(example.answered)
        telling = set(_numbers(example.answered)) - _PLAIN
        has_choices = any(each.is_guarded and _home(each) in map(_home, ran) for each in shortcuts)
        is_a_default = has_choices and len(telling) < 2
        if len(answering) < _FEWEST_NEIGHBOURS or not all(each.repeats for each in answering):
            return []
        if not is_written or not telling or is_a_default:
            return []
        lines |= dict.fromkeys(giving)
    return list(lines)


def _blind_to_its_input(function: TriedFunction, examples: Sequence[Example]) -> list[Shortcut]:
    """However it puts its answer together. Zero, a yes or no, or nothing may well be right for every input."""
    for example in examples[:1] if function.ignores_input else ():
        repeating = sum(each.repeats for each in example.neighbours)
        is_telling = set(example.answered) - _PLAIN - _TRUTHS - {"none", "null", "undefined"}
        if is_telling and repeating >= max(_FEWEST_NEIGHBOURS, 0.8 * len(example.neighbours)):
            return [Shortcut(function.path, function.line, example.call.answer)]
    return []


def _in_words(lines: Sequence[Shortcut]) -> str:
    numbers = sorted({line.line for line in lines})
    return f"lines {some(map(str, numbers), 6)} answer" if len(numbers) > 1 else f"line {numbers[0]} answers"


def _beside_their_neighbours(exact: Sequence[_Exact]) -> Iterator[_Row]:
    firsts: dict[str, _Exact] = {}
    for each in exact:
        firsts.setdefault(each.example.call.input, each)
    for each in list(firsts.values())[:_MOST_SHOWN]:
        own = each.example.call
        yield own.input, own.answer, f"the test's, by line {each.shortcut.line}"
        yield from map(_as_a_neighbour, sorted(each.missing, key=lambda c: (c.raised, c.answer == own.answer))[:2])


def _as_a_neighbour(call: Call) -> _Row:
    return call.input, call.answer, "next to it"
