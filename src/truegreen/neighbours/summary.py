"""Turn the answers of head's code and of the base's into facts that are small enough for a report.

An answer counts only if it is steady: the same twice in a row, from a function that also gives the test's own objects
the answer that it gave their copies. One unsteady answer rules out the function, since a coin can fall alike twice.

Where the test's own answer changed, its neighbours change with it and the test says so. Of those, only a new crash is
kept. Nor is any difference kept that a test shows too, from the same answer to the same other one.

Texts are masked before they are cut, as half a secret could no longer be recognised.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from truegreen.neighbours.values import Answer, Group, Trial, in_words, shown, tokens_in
from truegreen.neighbours.varying import spread
from truegreen.records.neighbours import Call, Difference, Example, TriedFunction, Untried, tokens

_MOST_DIFFERENCES, _MOST_TOKENS = 5, 400
_LONGEST_TEXT, _LEAD = 100, 30
_FAR_MORE_STEPS = 25
_A_TIME = re.compile(r"\d\d:\d\d:\d\d|\b1\d{9}")


def steady(trial: Trial) -> dict[str, tuple[Group, Answer]]:
    """By input, the test's own first. Empty if the trial shows nothing."""
    pairs = zip((trial.question.input, *trial.neighbours), trial.answers, strict=False)
    answered = {shown(call): (call, answer) for call, answer in pairs if answer.outcome not in ("effect", "invalid")}
    return {} if _why_not(trial) else answered


def _why_not(trial: Trial) -> Untried:
    if not trial.neighbours:
        return "nothing_to_vary"
    if not trial.answers or trial.answers[0].outcome == "endless":
        return "too_long"
    own, last = trial.answers[0], trial.answers[len(trial.neighbours) + 1 :]
    if own.outcome == "effect":
        return "outside_effect"
    is_mixed = any(answer.outcome == "unsteady" for answer in trial.answers)
    return "unsteady" if is_mixed or own.outcome == "invalid" or not all(_agree(own, each) for each in last) else ""


def _agree(one: Answer, other: Answer) -> bool:
    return in_words(one, as_python=True) == in_words(other, as_python=True)


@dataclass(frozen=True)
class Summary:
    """Of one function."""

    function: TriedFunction
    mask: Callable[[str], str]

    def of(self, head: Sequence[Trial], base: Sequence[Trial], *, most_examples: int = 0) -> TriedFunction:
        reasons = [_why_not(trial) for trial in head] or ["not_called"]
        is_random = any(answer.outcome == "unsteady" for trial in head for answer in trial.answers)
        if is_random or all(reasons):
            return replace(self.function, untried="unsteady" if is_random else min(filter(None, reasons)))
        pinned = {shown(trial.question.input) for trial in (*head, *base)}
        is_base_random = any(answer.outcome == "unsteady" for trial in base for answer in trial.answers)
        before = {} if is_base_random else {key: steady(trial) for key, trial in _by_call(base)}
        tried, compared, changed = set[str](), set[str](), 0
        shown_by_tests: set[tuple[str, str]] = set()
        examples: dict[str, dict[str, tuple[Group, Answer]]] = {}
        differences: dict[str, tuple[int, Difference]] = {}
        for key, trial in _by_call(head):
            new, old, own = steady(trial), before.get(key, {}), shown(trial.question.input)
            is_changed = own in old and own in new and not _agree(old[own][1], new[own][1])
            changed += is_changed and not _tell_the_time(old[own][1], new[own][1])
            if is_changed and (known := self._difference(new[own][0], old[own][1], new[own][1])):
                shown_by_tests.add((known[1].before, known[1].after))
            tried |= new.keys() - pinned
            for text in (text for text in new if text in old and text not in pinned):
                compared.add(text)
                found = self._difference(new[text][0], old[text][1], new[text][1])
                if found and (found[1].new_crash or not is_changed):
                    differences.setdefault(text, found)
            if new and (is_changed or not old):
                examples.setdefault(own, new)
        differences = {
            k: each for k, each in differences.items() if (each[1].before, each[1].after) not in shown_by_tests
        }
        ranked = sorted(differences.values(), key=lambda each: (each[0], len(each[1].input), each[1].input))
        return replace(
            self.function,
            calls=len({shown(trial.question.input) for trial in head}),
            tried=len(tried),
            compared=len(compared),
            differing=len(differences),
            differences=_varied([difference for _, difference in ranked]),
            changed_for_tests=changed,
            examples=tuple(map(self._example, spread(list(examples.values()), most_examples))),
        )

    def _difference(self, call: Group, old: Answer, new: Answer) -> tuple[int, Difference] | None:
        """With its rank. A call that was stopped is told apart only from one that took far fewer steps."""
        is_stopped = "endless" in (old.outcome, new.outcome)
        is_close = max(old.steps, new.steps) < _FAR_MORE_STEPS * max(min(old.steps, new.steps), 1)
        if _agree(old, new) or (is_stopped and is_close) or _tell_the_time(old, new):
            return None
        is_new_crash = old.outcome == "returned" and new.outcome != "returned"
        rank = 0 if is_new_crash else 1 + (old.outcome != "returned") + (new.outcome != "returned")
        before, after = self._answer(old), self._answer(new)
        return rank, Difference(
            _cut(self._input(call)), _cut(before, beside=after), _cut(after, beside=before), is_new_crash
        )

    def _example(self, answered: dict[str, tuple[Group, Answer]]) -> Example:
        (call, answer), *others = answered.values()
        own_input, own_answer, own_tokens = self._input(call), self._answer(answer), self._tokens(answer)
        neighbours = (
            Call(
                _cut(self._input(other), beside=own_input),
                _cut(self._answer(its), beside=own_answer),
                its.outcome != "returned",
                tuple(sorted(its.ran)),
                repeats=(theirs := self._tokens(its)) == own_tokens[: len(theirs)] and bool(theirs or answer.printed),
            )
            for other, its in others
        )
        own = Call(_cut(own_input), _cut(own_answer), answer.outcome != "returned", tuple(sorted(answer.ran)))
        given = tuple(tokens_in(call))[:_MOST_TOKENS]
        return Example(own, given, own_tokens[:_MOST_TOKENS], tuple(neighbours))

    def _tokens(self, answer: Answer) -> tuple[str, ...]:
        is_nothing = answer.value is None or shown(answer.value) == "undefined"
        found = (*(() if is_nothing else tokens_in(answer.value)), *tokens(answer.printed))
        return without_secrets(found, in_words(answer, as_python=True), self.mask)

    def _input(self, call: Group) -> str:
        name, as_python = self.function.name, self.function.path.endswith(".py")
        if name == self.function.path:
            return self.mask(f"{name} < {shown(call.items[-1])}")
        is_bound = "." in name and call.items and isinstance(first := call.items[0], Group) and first.kind == "opaque"
        arguments = replace(call, items=call.items[1:], keys=call.keys[1:]) if is_bound and as_python else call
        return self.mask(name.rpartition(".")[2] + shown(arguments, as_python=as_python))

    def _answer(self, answer: Answer) -> str:
        words = in_words(answer, as_python=self.function.path.endswith(".py"))
        return self.mask(f"{words}: {answer.message}" if answer.message else words)


def without_secrets(found: Iterable[str], text: str, mask: Callable[[str], str]) -> tuple[str, ...]:
    """Tokens of `text`, less those that masking it would hide."""
    hidden = set() if (masked := mask(text)) == text else set(found := tuple(found)) - set(tokens(masked))
    return tuple(token[:40] for token in found if token not in hidden)


def _by_call(trials: Iterable[Trial]) -> Iterator[tuple[tuple[str, str, int], Trial]]:
    """In an order that does not depend on processes. Calls that read alike may differ in an object's state."""
    seen = Counter[tuple[str, str]]()
    keyed = (((trial.question.test, shown(trial.question.input)), trial) for trial in trials)
    for key, trial in sorted(keyed, key=lambda each: each[0]):
        seen[key] += 1
        yield (*key, seen[key]), trial


def _tell_the_time(one: Answer, other: Answer) -> bool:
    """A clock that counts seconds is steady within one run."""
    first, second = (in_words(answer, as_python=True) for answer in (one, other))
    return bool(_A_TIME.search(first)) and re.sub(r"\d+", "", first) == re.sub(r"\d+", "", second)


def _varied(ranked: Sequence[Difference]) -> tuple[Difference, ...]:
    """The best few, with no more than two that differ in the same way."""
    alike = defaultdict(list)
    for difference in ranked:
        alike[difference.before, difference.after].append(difference)
    return tuple(each for each in ranked if each in alike[each.before, each.after][:2])[:_MOST_DIFFERENCES]


def _cut(text: str, beside: str = "") -> str:
    """A long text keeps the place at which it first differs from the one beside it."""
    same = next((at for at, pair in enumerate(zip(text, beside, strict=False)) if pair[0] != pair[1]), 0)
    if len(text) > _LONGEST_TEXT and same > _LONGEST_TEXT - _LEAD:
        text = f"{text[:_LEAD]}...{text[same - _LEAD :]}"
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}..."
