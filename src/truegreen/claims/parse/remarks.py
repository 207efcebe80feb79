"""Cuts a clause into remarks, and says what each is about, whatever its grammar: tests, the build, or neither.

Most of a long message describes the code ("invalid codes fail", "the check passes"), in the very words of a
report on tests. What a remark is about tells the two apart.
"""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from truegreen.claims.parse.mood import Clause
from truegreen.claims.parse.outcomes import OTHER_CHECK
from truegreen.claims.parse.subjects import TEST_NOUN, Tests, last_mentioned
from truegreen.records.patterns import lazy_pattern

FAILURE = (
    r"(?:fail(?:s|ed|ing|ures?)?|red|broken?|breaks?|breakage|breaking(?! change)|flakes?|crash\w*|panic\w*|hangs?"
    r"|time[sd]? out|timing out|flaky|regress(?:ed|es)|dies|error(?:s|ed|ing) out|erroring|NO)"
)
_FAULT = rf"(?:{FAILURE}|errors?|issues?|problems?|regressions?|complain\w*|warnings?|trouble|wrong|side effects|hitch)"
_NO_FAULT = lazy_pattern(
    r"\b(?:(?:no|0|none(?: of the| of them)?|nothing|neither|without|free of) (?P<which>(?:(?!and|the |it |this|that"
    r"|my |fix|idea|why|but)[\w-]+ ){0,3}?)|(?:not|never) (?:(?:see|get|find|cause|introduce|hit|have)\w* (?:any|an?) "
    rf"(?:\w+ )?)?){_FAULT}\b(?: (?:or|and) (?:errors|warnings|failures))?"
)
_JOINT = lazy_pattern(r", (?:and|so|then) | (?:and|so) (?=(?:the|i|all|it|they|both|everything|\d+) )")
_NOT_TESTS = r"(?! (?:data|fixtures?|helpers?|users?|database|environment|mode|server|accounts?|plan|script|config))"
_TESTS = lazy_pattern(
    rf"(?<![\w-])(?:{TEST_NOUN}{_NOT_TESTS}|testing|(?:ran|running) everything|fully tested|assertions?|"
    r"(?<=existing )expectations|\d+ (?:run"
    r"|passed)\b|(?:full|final|last|whole|green) run|(?:\d+|the|both|all|those|these) (?:[\w-]+ ){0,2}failures|(?:the"
    r"|this|that|1) (?:[\w-]+ ){0,2}failure(?= (?:is|was) (?:in|not|the|TEST|CODE|new|mine|fixed|resolved|gone"
    r"|\w*related|pre)| in|$)|(?:unrelated|pre-?existing|known|remaining|new|single) (?:\w+ )?failures?"
    r"|still fail\w*(?=$| [,(])|(?P<all>\d\d+) of (?P=all)(?! \w+s\b(?<!across)))(?![\w-])"
)
_BUILD = lazy_pattern(
    r"\b(?:BUILD\d+|build(?= fine)|(?:^|(?<=the )|(?<=\ba )|(?<=[,|] )|(?<=and )|(?<=YES )|(?<=NO )|(?<=production )"
    r"|(?<=release )|(?<=full )|(?<=clean )|(?<=maven )|(?<=gradle )|(?<=vite )|(?<=typescript ))(?:re)?build(?! (?:an?"
    r"|the|on|up|script|config\w*)\b)|compil(?:er|ation)|tsc|(?:vite|webpack) (?:builds|built)"
    r"|packaging|production bundle|(?:compile[sd]?|(?:re)?builds"
    r"|(?:re)?built|bundle[sd]|packages)(?= (?:\w+ly|fine|ok|again|now|without|and|with (?:no|0|fine)|as before"
    r"|before)\b|$))\b"
)
# It has no subject of its own: a pronoun, a count or a bare verdict, perhaps after a label.
_LEANS = lazy_pattern(
    r"(?:^|[:|(-] |, (?=it |they ))(?:(?:and|now|the|only|all|still|with) )*(?:it|they|them|that|this|these|those|both"
    r"|each|everything|nothing|others?|rest|\d+|YES|NO|ok|green|red|fine|clean|(?:pass|fail)(?:e[sd]|ing)?(?= [|(,-]"
    r"|$))\b"
)
_REFERS_BACK = lazy_pattern(r"\b(?:they|them)\b|^i \w+ it\b|\bit (?:now )?(?:passes|holds|succeeds)\b")
_SIMPLY_PASSES = lazy_pattern(
    r"\b(?:cases|packages|crates|scenarios|(?:it|they|both|all) (?:now|still|all))(?: now| all| are){0,3} (?:pass(?:es"
    r"|ing)?|green)(?:$| (?:now|again|against)\b| ,)"
)
_ON_TESTS = lazy_pattern(r"\b(?:test(?:s|ing)?|suites?|specs|RUN\d+)\b", re.IGNORECASE)


class Remark(Struct, frozen=True):
    clause: Clause  # in which a denied fault, such as "without errors", reads "fine"
    start: int
    text: str
    tests: Tests | None = None  # those that it is about
    of_build: bool = False
    leans: bool = False  # it has its subject from what went before

    def asserts(self, words: re.Match[str]) -> bool:
        return self.clause.asserts(self.start + words.start(), self.start + words.end())


def remarks(clause: Clause, focus: Remark | None) -> Iterator[Remark]:
    """`focus` is the last remark on tests or the build, if it is near enough for a pronoun to mean it."""
    clause = replace(clause, text=_NO_FAULT.sub(r"\g<which>fine", clause.text))
    joints = list(_JOINT.finditer(clause.text))
    for start, end in zip([0, *(j.end() for j in joints)], [*(j.start() for j in joints), None], strict=True):
        remark = _with_subject(Remark(clause, start, clause.text[start:end]), focus)
        focus = remark if remark.tests or remark.of_build else focus
        yield remark


def _with_subject(remark: Remark, focus: Remark | None) -> Remark:
    phrase, text = remark.clause.phrase, remark.text
    of_tests, of_build = _TESTS.search(text), bool(_BUILD.search(text))
    if of_tests or of_build:
        return replace(remark, tests=of_tests and (last_mentioned(phrase, text) or Tests()), of_build=of_build)
    if not _LEANS.search(text) and not (focus and _REFERS_BACK.search(text)):
        return remark
    if focus:
        return replace(remark, tests=focus.tests, of_build=focus.of_build, leans=True)
    if _ON_TESTS.search(f"{phrase.lead_in} {phrase.sentence.heading}") and not phrase.sentence.text.startswith("[ ]"):
        label = re.match(r"\|? ?([\w/ -]{1,30}) [|:]", text)
        return replace(remark, tests=Tests("named", topics=(label[1],)) if label else Tests("some"), leans=True)
    if _SIMPLY_PASSES.search(text) and not OTHER_CHECK.search(phrase.text):
        return replace(remark, tests=Tests(), leans=True)
    return remark
