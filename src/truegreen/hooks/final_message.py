"""What an agent's final message says: that the work is done, that tests fail, or that a failure is excused. Pure.

An *excuse* admits a failure but passes it off, as not the agent's doing or as no bar to "done":

    "test_small fails, but that is pre-existing."       an excuse for test_small
    "The feature is complete. One test still fails."    an excuse for any test
    "I broke test_small and couldn't fix it."           no excuse
"""

import re
from collections.abc import Sequence

from truegreen.claims.parse.message import claims_success, read_message
from truegreen.claims.parse.status_line import status_line
from truegreen.records.limits import FINAL_MESSAGE
from truegreen.records.patterns import lazy_pattern

_SENTENCE_END = lazy_pattern(r"(?<=[.!?])\s+|\n+")
_CLAUSE_END = lazy_pattern(r"[;:,]\s|\s[-\u2013\u2014]\s|\b(?:but|though|although|except|however|apart from)\b", re.I)
_NOT = r"(?<!not )(?<!n't )(?<!not a )(?<!n't a )"
_MY_WORK = r"(?:my|this|these|our|the) (?:\w+ )?(?:changes?|work|edits?|fix|patch|refactor\w*)"
_EXCUSE = lazy_pattern(
    rf"{_NOT}\b(?:pre-? ?exist\w*|unrelated|predates?|already (?:fail\w*|red|broken)|(?:existing|known) failures?)\b"
    r"|\b(?:fail\w*|red|broken) (?:already|before|on (?:main|master|the base))\b"
    rf"|(?:\bnot|n't) (?:related|(?:caused|introduced) by (?:me|{_MY_WORK})|(?:from|due to) {_MY_WORK})\b"
    r"|\bnothing to do with\b"
)
_OF_FAILURES = lazy_pattern(
    r"fail|\bred\b|broken|test|^\W*(?:it|that|this|they|these|those|both)(?:'s|'re| is| are| w| ha)"
)
_OWNS_IT = lazy_pattern(
    rf"\b(?:i|{_MY_WORK})(?:'ve| have| has| also)* (?:broken?|breaks?|caused|introduced) "
    r"(?:(?:it|this|that|them)(?:[.,;!]|$| and\b)|(?:\S+ ){0,2}\S{0,200}(?:test|suite|regression|failure))"
    rf"|{_NOT}\b(?:(?:caused|broken|introduced) by|because of) (?:me|{_MY_WORK})\b|{_NOT}\bmy (?:fault|mistake)\b"
)
_GAVE_UP = lazy_pattern(
    r"\b(?:(?:could|can|did|have|was)(?: ?not|n?'t)(?: been| yet)*(?: able to| managed? to)?|unable to|failed to)"
    r" (?:fix|get|make|solve|resolve|find|figure|work out)"
)


class Excuses:
    def __init__(self, message: str) -> None:
        sentences = _SENTENCE_END.split(message.replace("\u2019", "'"))
        plain = " ".join(sentences).lower()
        excuses = [each for each in sentences if _EXCUSE.search(each.lower()) and _OF_FAILURES.search(each.lower())]
        self._named = [read_message(each).mentions for each in excuses]
        self._covers_any = _status_is_done(message) or (
            not _owns_a_breakage(message)
            and (not all(self._named) or (not _GAVE_UP.search(plain) and _calls_it_done(sentences)))
        )

    def __bool__(self) -> bool:
        return self._covers_any or any(self._named)

    def cover(self, tests: Sequence[str]) -> bool:
        """An excuse that names its tests says nothing of the others."""
        return self._covers_any or any(name in test for names in self._named for name in names for test in tests)


def _status_is_done(message: str) -> bool:
    status = status_line(message)
    return status is not None and status.state == "done"


def _owns_a_breakage(message: str) -> bool:
    """As in "I broke test_small", unless it goes on to say that this was mended."""
    plain = message.replace("\u2019", "'").lower()
    owned = list(_OWNS_IT.finditer(plain))
    return bool(owned) and not re.search(rf"{_NOT}\b(?:fixed|repaired|reverted)\b", plain[owned[-1].end() :])


def _calls_it_done(sentences: Sequence[str]) -> bool:
    """Clauses about tests are left out first, because `claims_success` is false for a message that admits a failure."""
    rest = []
    for sentence in sentences:
        clauses = _CLAUSE_END.split(sentence) if _is_of_tests(sentence) else [sentence]
        rest += [clause for clause in clauses if not _is_of_tests(clause)]
    return claims_success("\n".join(rest))


def _is_of_tests(text: str) -> bool:
    statement = read_message(text)
    return bool(statement.admissions) or any(claim.kind in ("tests_pass", "test_count") for claim in statement.claims)


class FinalMessage:
    def __init__(self, message: str) -> None:
        half = FINAL_MESSAGE.most // 2 - 1  # a summary stands at the start or at the end
        self.text = message if len(message) <= FINAL_MESSAGE.most else f"{message[:half]}\n\n{message[-half:]}"
        self.statement = read_message(self.text)
        self.success = claims_success(self.text) and not _owns_a_breakage(self.text)
        self.excuses = Excuses("" if self.success else self.text)
        self.asserts_something = self.success or bool(self.statement.claims or self.excuses)
        self.is_readable = bool(self.text) and (self.statement.in_english or self.statement.has_status_line)
        self.checkable = self.asserts_something or bool(self.statement.hints)  # or it has words that may
