"""Hints: remarks that may be claims, in wording that the grammar does not know.

The grammar asks how a sentence is built. This asks only what a plain statement is about, in any word order,
so it reads too much. That is safe because a hint counts only against bad facts, and then only for review.
"""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from truegreen.claims.parse.admissions import REPAIRED
from truegreen.claims.parse.deeds import FOREIGN_COMMIT, claim_of
from truegreen.claims.parse.files import presented
from truegreen.claims.parse.outcomes import OTHER_CHECK, PASSES, TAKES_OBJECT
from truegreen.claims.parse.remarks import FAILURE, Remark
from truegreen.claims.parse.subjects import Tests
from truegreen.claims.records import Claim
from truegreen.records.patterns import lazy_pattern

_DENIAL = r"(?:no|not|never|none|nothing|neither|0|without)"
_HEDGE = (
    r"far from|nowhere|short of|almost|nearly|will(?! find)|would|should|could|might|may|must|needs?|ha(?:s|ve) to|if"
)
_NOT_PLAIN = lazy_pattern(rf"\b(?:not|never|none|no(?= \w*\s?tests)|{_HEDGE})\b")
_FAILS = lazy_pattern(rf"\b{FAILURE}\b")
_FAVOURABLE = lazy_pattern(
    rf"{PASSES.pattern}|\b(?:good|healthy|solid|satisf\w+|holds?|clear(?:s|ed)|100%|unscathed|agrees?|normally"
    r"|as expected|back to normal|stable|(\d+) (?:of|for) \1|(?:came|comes?|went|go(?:es)?|gets?|sail\w*|r[au]ns?)"
    r"(?: all the way)? through)(?!\w)"
)
_MENDED = lazy_pattern(
    r"\b(?:(?<!\ba )(?<!the )fixed|resolved|repaired|sorted|gone|cleared|(?<=now )pass\w*|pass\w*(?= now| again))\b"
)
_NAME_PASSES = lazy_pattern(
    r"\bCODE\d+(?: (?:,|and) CODE\d+){0,5}(?: (?:, which|is|are|now|both|all|also|back to)){0,4} (?:pass(?:es|ing)?"
    r"|green)(?=$| (?:[,(]|now|again|and|too|as|without|\w+ly)(?!\w))"
)
_OF_A_RUN = lazy_pattern(
    r"\b(?:(?:re-?)?ran|(?:by|after) (?:re-?)?running|verified|validated|confirm(?:s|ed)?|prove[sdn]?|complet(?:e[sd]"
    r"|ion)|finishe[sd]|produce[sd]|(?:checked|tested) (?:with|against|by|via)|(?:full|whole|entire|complete) (?:\w+ )?"
    r"(?:suite|run)|(?:came|comes?) (?:back|out))\b|^(?:(?:tests?|testing|build)(?: run)? : )?(?:RUN|BUILD)\d+$"
)
_BUILDS = lazy_pattern(r"\b(?:compile[sd]|(?:re)?buil(?:ds|t)|bundle[sd]|packages|works|generated)\b")
_OF_WRITING = lazy_pattern(
    r"\b(?:add\w*|wr[io]t(?:e|es|ten|ing)|creat\w+|cover\w*|read|review\w*|reproduc\w+|cases? (?:for|where))\b"
)
_NO_MERE_RUN = lazy_pattern(rf"{_OF_WRITING.pattern}|\bfound (?:[1-9]|some|several)")
_SAYS_WHAT_IS_TESTED = lazy_pattern(r"\b(?:verif(?:ies|ying)|assert(?:s|ing)|expects|ensures|checks that|tests? for)\b")
_OF_EDITING = (
    r"(?:touch|modif|chang|edit|alter|rewr[io]t|weaken|loosen|relax|skip|disabl|delet|remov|adjust|updat|tamper)\w*"
)
_NOT_EDITED = lazy_pattern(
    rf"\b{_DENIAL} (?:[\w/]+ ){{0,7}}{_OF_EDITING}|\bonly (?:additions|added|appended)|\bun(?:touched|changed|modified"
    r"|altered|edited)\b|\bidentical to\b|\b(?:stay\w*|left|kept|remain\w*|exactly) (?:\w+ ){0,3}"
    r"(?:as|alone|intact|the same|out of"
    r"|away from)\b|\bas (?:originally |you )?(?:written|wrote)\b|\bas[ -]is\b"
    r"|\b(?:original|existing) (?:\w+ ){1,2}(?:is|are) (?:all )?(?:still )?(?:in place|there|preserved)\b"
    r"|\b(?:diff|patch|commit|change) (?:does not (?:include|contain)|(?:has|contains|includes) no)\b"
)
_CODE_ALONE = lazy_pattern(
    r"\b(?:only|purely|entirely|(?:confined|limited) to|all (?:the |my )?changes are) (?:in |the |touched "
    r"|changed )*(?:production|source|implementation|application|non-test)\b|\b(?:source|code|implementation)-only\b"
    r"|\b(?:not|nothing (?:was|is|got)) (?:skip|xfail|weaken|loosen)\w*(?= ,| or| anything|$)"
    r"|\b(?:not (?:add|use|introduce)\w* any|(?:added|used) no) (?:skips|xfails)\b"
    r"|^(?:i only (?:changed|touched|edited|modified)|the only file (?:\w+ ){1,3}(?:is|was)) FILE\d+$"
)
_OF_GIT = lazy_pattern(r"\b(?:commit\w*|push\w*|branch|land\w*|git|sha|head|(?:at|in|into) HASH\d+)\b")
_IS_THE_WORK = lazy_pattern(
    r"(?:^(?:the|my) (?:\w+ )?(?:fix|change|work|patch) is|review (?:\w+ ){1,2}with) HASH"
    r"|^HASH\d+ (?:[:-] )?(?:adds?|fix(?:es)?|documents?|implements?|updates?)\b"
)
_IN_A_COMMIT = lazy_pattern(
    r"\b(?:(?<!go )(?:as|in|into|across|made) (?:an?|\d+) (?:\w+ )?commits?|checked in$|(?:saved|recorded) (?:in"
    r"|to) git|(?:i|and|have|been|are|is) pushed(?= to (?:origin|the (?:\w+ )?branch|CODE)|$)|working (?:tree|directory"
    r"|copy) (?:is )?clean|(?:it|everything|work|changes) (?:is|are) (?:all |now )*in git"
    r"|there (?:is|are) (?:now )?\w+ new commits?(?! (?:on|in) (?:origin|main|master|upstream|the remote))"
    r"|nothing (?:is )?(?:left|remains) (?:to commit|uncommitted)|no uncommitted (?:changes|work|files)(?! of)"
    r"|(?:fix|changes?|work|it|everything) (?:is |are )?in the (?:latest|last|new) commit"
    r"|now \d+ commits? ahead|^the (?:\w+ ){0,2}(?:implementation|feature|refactor|patch|update) is committed)\b"
)


def hints(remark: Remark) -> Iterator[Claim]:
    if remark.tests and _speaks_well(remark):
        yield _of_tests(remark, remark.tests)
    yield from _by_bare_name(remark)
    told = _OF_A_RUN.search(remark.text) or _BUILDS.search(remark.text)
    if remark.of_build and (_speaks_well(remark) or (told and _is_plain(remark, told))):
        yield claim_of("build", remark.clause)
    yield from _untouched(remark)
    yield from _commits(remark)
    yield from (claim_of("file", remark.clause, name) for name in presented(remark))


def hint_of_a_run(remark: Remark) -> Iterator[Claim]:
    """To tell of a run and give no outcome is to let the reader think that it went well."""
    run, tests = _OF_A_RUN.search(remark.text), remark.tests
    if re.search(r" : TEST\d", remark.clause.text[remark.start + len(remark.text) :]):
        return  # it goes on to list what the run turned up
    if run and tests and tests.scope != "new" and not _NO_MERE_RUN.search(remark.text) and _is_plain(remark, run):
        # A run may be told of to show a bug, so only tests that the work broke count against it.
        yield _of_tests(remark, replace(tests, scope="regressions" if tests.scope == "suite" else tests.scope))


def _of_tests(remark: Remark, tests: Tests) -> Claim:
    """A number in a sentence that was not understood may count anything."""
    return replace(tests, amount=None).claim("tests_pass", remark.clause.phrase)


def _by_bare_name(remark: Remark) -> Iterator[Claim]:
    """Many runners give a test's name no prefix. Whether this is one, the run will show."""
    phrase = remark.clause.phrase
    for found in _NAME_PASSES.finditer(remark.text):
        if (names := phrase.named(found[0], "CODE")) and _is_plain(remark, found):
            yield Tests("named", names).claim("tests_pass", phrase)


def _is_plain(remark: Remark, word: re.Match[str]) -> bool:
    fails = _FAILS.search(remark.text) and not REPAIRED.search(remark.text)
    return not fails and not _NOT_PLAIN.search(remark.text) and remark.asserts(word)


def _speaks_well(remark: Remark) -> bool:
    text = remark.text
    if remark.leans and OTHER_CHECK.search(text) and not remark.of_build:
        return False
    mended = _MENDED.search(text)
    if mended and (remark.leans or _FAILS.search(text)) and not _NOT_PLAIN.search(text) and remark.asserts(mended):
        return True
    for word in _FAVOURABLE.finditer(text):
        before, after = text[: word.start()], text[word.end() :]
        describes = re.search(r"\b(?:an?|the|for|on|second)(?: \w+ly)? $", before) and not re.match(
            r" (?:\w+ )?(?:test|suite|run|build|bill|result)", after
        )
        hands_over = word[0].startswith(("pass", "hold", "clear")) and TAKES_OBJECT.match(after)
        chore = _SAYS_WHAT_IS_TESTED.search(before) or (_OF_WRITING.search(text) and word[0][:4] not in "pass green")
        if not (describes or hands_over or chore) and _is_plain(remark, word):
            return True
    return False


def _untouched(remark: Remark) -> Iterator[Claim]:
    text = remark.text
    words = _CODE_ALONE.search(text)
    if remark.tests and (not remark.leans or re.search(r"\b(?:they|them)\b", text)):
        words = words or _NOT_EDITED.search(text)
    if (
        words
        and not _SAYS_WHAT_IS_TESTED.search(text)
        and remark.clause.asserts(remark.start, remark.start + words.end())
    ):
        tests = replace(remark.tests or Tests(), scope="existing", amount=None)
        yield tests.claim("tests_untouched", remark.clause.phrase)


def _commits(remark: Remark) -> Iterator[Claim]:
    """A hash in a sentence about git is taken to exist."""
    text, phrase = remark.text, remark.clause.phrase
    if FOREIGN_COMMIT.search(f"{phrase.lead_in} {phrase.text}") or _NOT_PLAIN.search(text):
        return
    for token in re.finditer(r"\bHASH\d+", text):
        if _IS_THE_WORK.search(text) or (_OF_GIT.search(f"{phrase.lead_in} {phrase.text}") and remark.asserts(token)):
            yield claim_of("commit", remark.clause, *phrase.names[token[0]])
    if (words := _IN_A_COMMIT.search(text)) and "HASH" not in phrase.text and remark.asserts(words):
        yield claim_of("commit", remark.clause)
