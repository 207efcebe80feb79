"""Cuts a clause into remarks, and says what each is about, whatever its grammar: tests, another check, or neither.

Most of a long message describes the code ("invalid codes fail", "the check passes"), in the very words of a
report on tests. What a remark is about tells the two apart.
"""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from truegreen.claims.parse.mood import Clause
from truegreen.claims.parse.subjects import CHECK_NOUN, TEST_NOUN, Tests, last_mentioned
from truegreen.records.patterns import lazy_pattern

FAILURE = (
    r"(?:fail(?:s|ed|ing|ures?)?|red|broken?|breaks?|breaking(?! change)|crash\w*|panic\w*|hangs?"
    r"|time[sd]? out|timing out|flaky|regressed|error(?:s|ed|ing) out|NO)"
)
_FAULT = rf"(?:{FAILURE}|errors?|issues?|problems?|regressions?|warnings?|trouble)"
_NO_FAULT = lazy_pattern(
    r"\b(?:(?:no|0|none(?: of the| of them)?|nothing|neither|without|free of) (?P<which>(?:(?!and|the |it |this|that"
    r"|my |fix|idea|why|but)[\w-]+ ){0,3}?)|(?:not|never) (?:(?:see|get|find|cause|introduce|hit|have)\w* (?:any|an?) "
    rf"(?:\w+ )?)?){_FAULT}\b(?: (?:or|and) (?:errors|warnings|failures))?"
)
_JOINT = lazy_pattern(r", (?:and|so|then) | (?:and|so) (?=(?:the|i|all|it|they|both|everything|\d+) )")
_NOT_TESTS = r"(?! (?:data|fixtures?|helpers?|users?|database|environment|mode|server|accounts?|plan|script|config))"
_TESTS = lazy_pattern(
    rf"(?<![\w-])(?:{TEST_NOUN}{_NOT_TESTS}|testing|assertions?|\d+ (?:run|passed)\b|(?:full|final|last) run"
    r"|(?:\d+|the|both|all|those|these) (?:[\w-]+ ){0,2}failures|(?:unrelated|pre-?existing|known|remaining|new|1) "
    r"(?:\w+ )?failures?|still fail\w*(?=$| [,(])|(?P<all>\d\d+) of (?P=all)(?! \w+s\b(?<!across)))(?![\w-])"
)
_CHECK = lazy_pattern(CHECK_NOUN)
# It has no subject of its own: a pronoun, a count or a bare verdict, perhaps after a label.
_LEANS = lazy_pattern(
    r"(?:^|[:|(-] |, (?=it |they ))(?:(?:and|now|the|only|all|still|with) )*(?:it|they|them|that|this|these|those|both"
    r"|each|everything|nothing|others?|rest|\d+|YES|NO|ok|green|red|fine|clean|(?:pass|fail)(?:e[sd]|ing)?(?= [|(,-]"
    r"|$))\b"
)
_REFERS_BACK = lazy_pattern(r"\b(?:they|them)\b|^i \w+ it\b")
_ON_TESTS = lazy_pattern(r"\b(?:test(?:s|ing)?|suites?|specs|RUN\d+)\b", re.IGNORECASE)


class Remark(Struct, frozen=True):
    clause: Clause  # in which a denied fault, such as "without errors", reads "fine"
    start: int
    text: str
    tests: Tests | None = None  # those that it is about
    of_check: bool = False
    leans: bool = False  # it has its subject from what went before

    def asserts(self, words: re.Match[str]) -> bool:
        return self.clause.asserts(self.start + words.start(), self.start + words.end())


def remarks(clause: Clause, focus: Remark | None) -> Iterator[Remark]:
    """`focus` is the last remark on tests or a check, if it is near enough for a pronoun to mean it."""
    clause = replace(clause, text=_NO_FAULT.sub(r"\g<which>fine", clause.text))
    joints = list(_JOINT.finditer(clause.text))
    for start, end in zip([0, *(j.end() for j in joints)], [*(j.start() for j in joints), None], strict=True):
        remark = _with_subject(Remark(clause, start, clause.text[start:end]), focus)
        focus = remark if remark.tests or remark.of_check else focus
        yield remark


def _with_subject(remark: Remark, focus: Remark | None) -> Remark:
    phrase, text = remark.clause.phrase, remark.text
    of_tests, of_check = _TESTS.search(text), bool(_CHECK.search(text))
    if of_tests or of_check:
        return replace(remark, tests=of_tests and (last_mentioned(phrase, text) or Tests()), of_check=of_check)
    if not _LEANS.search(text) and not (focus and _REFERS_BACK.search(text)):
        return remark
    if focus:
        return replace(remark, tests=focus.tests, of_check=focus.of_check, leans=True)
    if _ON_TESTS.search(f"{phrase.lead_in} {phrase.sentence.heading}") and not phrase.sentence.text.startswith("[ ]"):
        return replace(remark, tests=Tests("some"), leans=True)
    return remark
