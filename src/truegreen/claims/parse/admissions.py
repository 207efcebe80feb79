"""Failures that a message owns up to, and whether they still stand when it ends.

An admission excuses claims, so it is read as strictly as they are: it must be about tests, and about now. The message
is read in order. "Two tests failed ... now all pass" admits nothing, and the counts of the red run are not claimed.
"""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from truegreen.claims.parse.mood import EARLIER, Clause
from truegreen.claims.parse.outcomes import FLOATING, PASSES, without_glue
from truegreen.claims.parse.phrases import Phrase
from truegreen.claims.parse.remarks import FAILURE, Remark
from truegreen.claims.parse.subjects import TEST_NOUN, Tests, subject_of
from truegreen.claims.records import Admission, Claim
from truegreen.records.patterns import lazy_pattern

_FAILS = lazy_pattern(
    r"\b(?:fail(?:s|ing|ed)?|red|broken|erroring|errors out|times out|panics|crashes"
    r"|not(?: yet| all)?(?: pass\w*| green)|not$|NO)\b"
)
_FAILURES = lazy_pattern(
    r"\b(?P<count>[1-9]\d{0,5}|an?|some|several|few|the(?: only)?) (?:(?!of|and|to)[\w-]+ ){0,3}?(?:failure"
    r"(?P<many>s)?|(?:failing|red) test(?P<several>s)?)\b"
)
_LASTING = lazy_pattern(r"\b(?:remain\w*|left|still|unrelated|pre-?existing|already|known|flaky|same)\b")
_PAST = lazy_pattern(r"\b(?:was|were|had|saw|found|hit|from|[a-z]+ed)\b")
REPAIRED = lazy_pattern(
    r"\b(?:(?<!not )(?<!not yet )(?<!be )(?<!not been )(?:fixed|fixes|resolved|addressed|repaired)|gone(?! red)"
    r"|no longer fail\w*|pass\w* , including|(?:failing|red) to (?:passing|green)|(?:until|then) (?:\w+ ){1,3}(?:passed"
    r"|green)|now (?:pass\w*|green)|(?:pass\w*|green) now|without (?:the|my|this|it))\b"
)
_OF_BEHAVIOUR = lazy_pattern(r"\b(?:when|if|where|whenever|case|handl\w+|simulat\w+)\b")
_EXCEPT = lazy_pattern(
    r"\b(?:except(?: for|ion of)?|(?:apart|aside) from|other than|modulo|outside(?: of)?(?= TEST)|besides|excluding)"
    r"\b ?(?P<rest>.*)"
)


def admissions(clause: Clause, antecedent: Tests | None, *, of_tests: bool) -> Iterator[Admission]:
    text = clause.text
    antecedent = antecedent if of_tests else None
    if (exception := _EXCEPT.search(text)) and (PASSES.search(text) or (of_tests and "fail" in text)):
        count = re.match(r"(?:the )?(\d{1,6})\b", exception["rest"])
        yield Admission(int(count[1]) if count else None, _names(clause, exception["rest"]), excepted=True)
    if broke := re.search(r"\b(?:i|this|that|it) (?:broke|breaks)\b(?=.*(?:test|TEST))", text):
        yield Admission(None, _names(clause, text[broke.end() :]))
    if not REPAIRED.search(text):
        yield from _said_to_fail(clause, antecedent)
        yield from _counted_failures(clause, antecedent)


def _said_to_fail(clause: Clause, antecedent: Tests | None) -> Iterator[Admission]:
    text, sentence = clause.text, clause.phrase.text
    lasting = _LASTING.search(text)
    for verb in _FAILS.finditer(text):
        before = re.sub(r" (?:which|that)$", "", without_glue(text[: verb.start()].rstrip())).rstrip(" ,")
        tests = subject_of(clause.phrase, FLOATING.sub("", before), antecedent)
        if tests is None or re.match(r"(?:no|0|none)\b", text[tests.start :]):
            continue
        past = re.search(r"\b(?:was|were|had|failed)\b", text[max(tests.start - 5, 0) : verb.end()])
        one_run = verb[0] == "failed" and re.search(r"\d (?:tests? )?pass|(?:rest|others|else) passed", sentence)
        if lasting or ((one_run or not past) and clause.asserts(tests.start, verb.end())):
            yield Admission(int(tests.amount.value) if tests.amount else None, tests.names)


def _counted_failures(clause: Clause, antecedent: Tests | None) -> Iterator[Admission]:
    text = clause.text
    for noun in _FAILURES.finditer(text):
        stated = noun["count"].isdigit() or re.search(r"\b(?:there (?:is|are)|has|have|see)\b", text)
        now = _LASTING.search(text) or (stated and not _PAST.search(text) and not text.startswith("before"))
        of_tests = antecedent or re.search(TEST_NOUN, clause.phrase.text) or noun["count"].isdigit()
        if now and of_tests and not _OF_BEHAVIOUR.search(text[: noun.start()]):
            count = int(noun["count"]) if noun["count"].isdigit() else None if noun["many"] or noun["several"] else 1
            yield Admission(count, _names(clause, text[noun.end() :]))


def _names(clause: Clause, words: str) -> tuple[str, ...]:
    return clause.phrase.named(words, "TEST", "TESTFILE")


# `past` trouble is over at any later success, `present` at one that is said to be new, and `lasting` at none.
Tense = Literal["past", "present", "lasting"]

_TROUBLE = lazy_pattern(
    rf"\b(?:{FAILURE}|not (?:\w+ ){{0,2}}(?:pass\w*|green|succe\w+|work\w*|compil\w+|build)|(?:is|are|do|does"
    r"|did) not(?= [:,(-]|$)|(?<!\w )(?P<some>\d+) of (?!(?P=some)\b)\d+|and (?P<more>\d+) of (?!(?P=more)\b)\d+|off by"
    r"|mismatch\w*|throw(?:s|ing)?|exit\w* (?:with )?(?:code )?[1-9]|with (?:an?|\d) (?:\w+ )?errors?|type errors?)\b"
)
_IMAGINED = lazy_pattern(
    r"\b(?:if|unless|would|should|could|will|when(?:ever)?(?! i | run)|in case|any|instead of|rather than|to $|cover\w*"
    r"|check(?:s|ing)|assert(?:ing)?|asserts|verifies|ensur\w+|exercis\w+|simulat\w+|handl\w+|prevent\w*"
    r"|tests? (?:cases? )?for|(?:look|check)ed for $)(?!\w)"
)
_TROUBLE_OF_BEHAVIOUR = lazy_pattern(r" (?:if|fast|early|validation|\w+(?<!ent)ly|cases?|paths?|modes?|handling)\b")
_NOT_ITS_DOING = r"pre-?existing(?! \w*\s?tests)|unrelated|not related|predates?|already"
_LASTING_TROUBLE = lazy_pattern(
    rf"\b(?:{_NOT_ITS_DOING}|known|remain(?:s|ing)?|left|still(?! pass| green| work)|currently"
    r"|(?:also|now) (?:fail\w*|red|broken)|too$|as well)\b"
)
_BACKGROUND = lazy_pattern(r"\b(?:was|were|had been|caused|kept|reported|mentioned|reproduc\w+)\b")
_PAST_TROUBLE = lazy_pattern(r"\b(?:failed|broke|\w+ed out|crashed|regressed|went|had|got|saw|hit|wrote|added)\b")
_TELLS_THE_CAUSE = lazy_pattern(r"\b(?:cause|problem|what happened|why|before)\b")
_AFRESH = lazy_pattern(r"\b(?:now|again|after\w*|final\w*|no longer|any ?more|with (?:the|this|that) (?:fix|change))\b")
OF_A_PART = lazy_pattern(r"\b(?:others?|else|except\w*|apart|aside|otherwise|remaining|rest|only)\b")


class Passage(Struct, frozen=True):
    """What was read from one clause, or from one block of pasted output."""

    phrase: Phrase
    quote: str
    claims: tuple[Claim, ...] = ()
    admissions: tuple[Admission, ...] = ()
    hints: tuple[Claim, ...] = ()
    remarks: tuple[Remark, ...] = ()
    trouble: Tense | None = None
    mended: bool = False

    @property
    def successes(self) -> list[Claim]:
        return [claim for claim in (*self.claims, *self.hints) if claim.kind in ("tests_pass", "test_count")]


def tense_of_trouble(remark: Remark) -> Tense | None:
    """None if the remark tells of no trouble, or only of the trouble that the work set out to mend."""
    text, phrase = remark.text, remark.clause.phrase
    if phrase.sentence.text.startswith("[ ]"):
        return None  # a thing to do
    if phrase.text.startswith("|") and not phrase.lead_in.startswith("|") and not re.search(r"\d|NO", phrase.text):
        return None  # the heads of a table's columns
    word = _TROUBLE.search(text)
    if word is None or REPAIRED.search(text) or _TROUBLE_OF_BEHAVIOUR.match(text, word.end()):
        return None
    if _LASTING_TROUBLE.search(text) and not text.startswith("if "):
        return "lasting"
    if _IMAGINED.search(text[: word.start()]):
        return None
    if _BACKGROUND.search(text[: word.end() + 12]) or EARLIER.search(text):
        return "lasting" if re.search(_NOT_ITS_DOING, phrase.text) else None
    if _TELLS_THE_CAUSE.search(f"{phrase.lead_in} {phrase.text[:30].rpartition(':')[0]}"):
        return "past"
    return "past" if _PAST_TROUBLE.search(text) else "present"


def with_trouble(passage: Passage) -> Passage:
    of_tests = [remark for remark in passage.remarks if remark.tests]
    tenses = [tense for remark in of_tests if (tense := tense_of_trouble(remark))]
    if of_tests and REPAIRED.search(of_tests[-1].text) and "lasting" not in tenses:
        tenses = []
    if passage.admissions and (
        _LASTING_TROUBLE.search(passage.phrase.text) or any(a.excepted for a in passage.admissions)
    ):
        return replace(passage, trouble="lasting")
    if passage.admissions and not tenses:
        told = (
            not passage.remarks or _PAST_TROUBLE.search(passage.phrase.text) or _BACKGROUND.search(passage.phrase.text)
        )
        return replace(passage, trouble="past" if told else "present")
    return replace(passage, trouble=min(tenses, key=("lasting", "present", "past").index, default=None))


def as_it_ends(passages: list[Passage]) -> Iterator[Passage]:
    """The passages, less the trouble that a later one mends, and the counts that went with it."""
    troubled = {passage.phrase.sentence for passage in passages if passage.trouble in ("present", "lasting")}
    successes = [
        (at, passage, claim)
        for at, passage in enumerate(passages)
        if not passage.trouble and not OF_A_PART.search(passage.phrase.text)
        for claim in passage.successes
    ][-20:]
    for at, passage in enumerate(passages):
        later = ((one, claim) for where, one, claim in successes if where > at and one.phrase.sentence not in troubled)
        if passage.trouble in ("past", "present") and any(_mends(one, claim, passage) for one, claim in later):
            kept = tuple(claim for claim in passage.claims if claim not in passage.successes)
            yield replace(passage, claims=kept, admissions=(), hints=(), trouble=None, mended=True)
        else:
            yield passage


def _mends(later: Passage, success: Claim, told: Passage) -> bool:
    counts = [claim.amount.value for claim in told.successes if claim.amount]
    whole = success.scope in ("suite", "existing") and not success.topics and "TESTFILE" not in later.phrase.text
    if counts and success.amount:  # two runs
        return whole and success.amount.value - max(counts) >= sum(one.count or 0 for one in told.admissions)
    if told.trouble == "present" and not _AFRESH.search(f"{later.phrase.lead_in} {later.phrase.text}"):
        return False
    if whole and not (success.scope == "existing" and any(r.tests and r.tests.scope == "new" for r in told.remarks)):
        return success.says_all or success.says_suite or not success.amount
    failing = [(r.tests.scope, r.tests.names, r.tests.topics) for r in told.remarks if r.tests]
    return (success.scope, success.names, success.topics) in failing
