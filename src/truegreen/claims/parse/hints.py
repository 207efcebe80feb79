"""What the grammar does not know: hints at a claim, and statements that were not read at all.

A hint is a plain remark that names the tests and has a favourable word, in any order. That reads too much, which is
safe because a hint counts only against bad facts, and then only for review. Every other statement is passed on unread,
so that an audit can say how much of a message it left unchecked.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from truegreen.claims.parse.admissions import REPAIRED, Passage
from truegreen.claims.parse.completion import says_done
from truegreen.claims.parse.outcomes import ENDS_A_VERDICT
from truegreen.claims.parse.remarks import FAILURE, Remark
from truegreen.claims.parse.subjects import CHECK_NOUN, TEST_NOUN, Tests
from truegreen.claims.records import Claim, Unchecked
from truegreen.records.patterns import lazy_pattern

_NOT_PLAIN = lazy_pattern(
    r"\b(?:not|never|none|no(?= \w*\s?tests)|far from|almost|nearly|will|would|should|could|might|may|must|needs?"
    r"|ha(?:s|ve) to"
    r"|if|add\w*|wrote|creat\w+|cover\w*|verifies|asserts|expects|ensures|tests? for)\b"
)
_FAILS = lazy_pattern(rf"\b{FAILURE}\b")
_FAVOURABLE = lazy_pattern(
    r"(?<![\w-])(?<!\ba )(?<!the )(?<!for )(?:pass(?:es|ed|ing)?|green|fine|in good shape|100% (?:pass|success)"
    r"|(?:fixed|resolved)(?=.*\bfail)|(?:is|are) (?:now |all )*(?:working|good|fixed|resolved))(?![\w-])"
)
# Many runners give a test's name no prefix. Whether this is one, the run will show.
_NAME_PASSES = lazy_pattern(r"(CODE\d+) (?:now |also )?passes(?=$| now| again| ,)")
_ASSURES = lazy_pattern(
    r"\b(?:verif\w+|confirm\w+|tested|checked|works?|working|pass\w*|green|clean|succe\w+|coverage|ci|deployed|pushed"
    r"|faster|compatible|secure|no|YES)\b|%"
)
_OF_A_CLAIM = lazy_pattern(
    rf"\b{TEST_NOUN}\b|{CHECK_NOUN}|pass|green|clean|YES|FILE|commit|compil|tested|behavio|regress"
)


def hints(remark: Remark) -> Iterator[Claim]:
    text = remark.text
    if (name := _NAME_PASSES.search(text)) and remark.asserts(name) and (names := remark.clause.phrase.names[name[1]]):
        yield Tests("named", names).claim("tests_pass", remark.clause.phrase)
    fails = _FAILS.search(text) and not REPAIRED.search(text)
    if remark.tests is None or (remark.leans and not REPAIRED.search(text)) or fails or _NOT_PLAIN.search(text):
        return
    for word in _FAVOURABLE.finditer(text):
        if (not word[0].startswith("pass") or ENDS_A_VERDICT.match(text, word.end())) and remark.asserts(word):
            # A number in a sentence that was not understood may count anything.
            yield replace(remark.tests, amount=None).claim("tests_pass", remark.clause.phrase)
            return


def unread(passages: list[Passage]) -> tuple[Unchecked, ...]:
    """Sentences that assert more than the claims and failures read in them. Likely results come first."""
    assures: dict[Unchecked, bool] = {}
    for passage in passages:
        sentence = passage.phrase.sentence
        if sentence.text.startswith("#") or sentence.text.rstrip("*_").endswith(":") or passage.trouble:
            continue
        for remark in passage.remarks:
            # What is joined to a claim counts only if it sounds like another result: "Tests pass and coverage is 95%".
            parts = remark.text.split(" and ") if passage.claims else [remark.text]
            sure = any(_ASSURES.search(part) and not (passage.claims and _OF_A_CLAIM.search(part)) for part in parts)
            mere_done = len(remark.clause.text.split()) < 3 and says_done(remark.clause)
            is_asserted = remark.clause.asserts(remark.start, remark.start + len(remark.text))
            if is_asserted and not mere_done and (sure or not passage.claims):
                statement = Unchecked(sentence.text, sentence.line)
                assures[statement] = sure or assures.get(statement, False)
    return tuple(sorted(assures, key=lambda statement: not assures[statement]))
