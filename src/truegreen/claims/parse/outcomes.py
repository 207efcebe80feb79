"""Claims that tests pass."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from truegreen.claims.parse.mood import Clause
from truegreen.claims.parse.subjects import CHECK_NOUN, TEST_NOUN, Tests, first_mentioned, last_mentioned, subject_of
from truegreen.claims.records import Admission, Amount, Claim
from truegreen.records.patterns import lazy_pattern

PASSES = lazy_pattern(
    r"(?<![\w-])(?:pass(?:es|ed|ing)?|green|succeed(?:s|ed|ing)?|success(?:ful(?:ly)?)?|clean(?:ly)?|ok|fine"
    r"|(?<=tests )working|(?<=are )fixed|(?<=is )fixed|(?<=now )fixed|YES|no longer fail(?:s|ing)?"
    r"|without (?:any )?(?:failures?|errors?|issues?))(?![\w-])"
)
_NEEDS_A_NOUN = lazy_pattern(r"succe|clean|ok|fine|fixed|YES|without")
# Words that may stand between a subject and its verb without changing what is asserted.
_GLUE = lazy_pattern(
    r"(?:^| )(?:is|are|was|were|has|have|been|do|does|did|now|still|also|again|already|currently|fully|finally|"
    r"(?!only|hardly|rarely|partly|partially|mostly|probably|likely|previously|occasionally|nearly|barely)[a-z]+ly"
    r"|continues? to|remains?|stays?|back(?: to)?|went|reports?|shows?|ran|runs?|running|complete[sd]?|results?|status"
    r"|(?:fixed|updated|run|runs|ran) and|100%|[,:|(-]|YES)$"
)
_LONGEST_GLUE = 40
FLOATING = lazy_pattern(r" (?:all|both|each)$")
OTHER_CHECK = lazy_pattern(rf"{CHECK_NOUN}|\b(?:suites|files)\b")
# What can follow a verdict such as "pass". Anything else is its object: "the tests pass the full path".
ENDS_A_VERDICT = lazy_pattern(
    r"$| (?:[^\w\s]|\d|YES|and|or|so|too|now|again|here|there|as|with(?:out)?|on|in(?! an? | the (?!\w* ?(?:suite|run"
    r"|package|branch|contain|ci)))|under|across|after|against|at|for|from|when|once|except|apart|aside|other than"
    r"|green"
    r"|clean|fine|fresh|headless|unchanged|including|alongside|using|via|no|since|\w+ly)(?![a-z])"
)
_COUNTS_THE_RUN = lazy_pattern(r"\b(?:ran|executed) (?:all )?\d|\d (?:tests )?(?:run|ran|executed)\b")
_FULL_MARKS = lazy_pattern(r"(?:RUN\d+|\btests) (?:[:-] )?(\d{1,9}) of \1\b(?! pass)")
_LATER_COUNT = lazy_pattern(r"(?: again| now)? [(:,-]? ?(?:all )?(\d{1,9})(?: of (\d{1,9})| total| tests)?(?: \)|$)")
_NOTHING_FAILS = lazy_pattern(
    r"\b(?:(?:no|0|without|none of the) (?P<new>new )?(?:(?P<regress>regressions?)|(?:test )?failures?|(?<=\| 0 )failed"
    r"|fail(?:ing|ed) tests|tests? (?:are )?fail\w*)|(?P<broke>nothing broke|not break any (?:existing )?tests))\b"
)


def without_glue(text: str) -> str:
    """Word by word from the end. As one repeated pattern, each "come back" would double the time."""
    while found := _GLUE.search(text, max(0, len(text) - _LONGEST_GLUE)):
        text = text[: found.start()]
    return text


def passing(clause: Clause, antecedent: Tests | None) -> Iterator[Claim | Admission]:
    text, phrase = clause.text, clause.phrase
    for verb in PASSES.finditer(text):
        tests = _who_passes(clause, verb, last_mentioned(phrase, text[: verb.start()]) or antecedent)
        if tests is None or not clause.asserts(min(tests.start, verb.start()), verb.end()):
            continue
        if tests.partly:
            yield Admission()
            continue
        if tests.amount and tests.out_of and tests.out_of > tests.amount.value and "skip" not in phrase.text:
            yield Admission(tests.out_of - int(tests.amount.value))
        if not (tests.amount and tests.amount.value == 0):
            yield tests.claim("tests_pass", phrase)
    if (score := _FULL_MARKS.search(text)) and clause.asserts(*score.span()):
        scored = last_mentioned(phrase, text[: score.start(1)]) or Tests()
        yield replace(scored, amount=Amount(int(score[1]))).claim("tests_pass", phrase)
    yield from _nothing_fails(clause, antecedent)


def _nothing_fails(clause: Clause, antecedent: Tests | None) -> Iterator[Claim]:
    text, phrase = clause.text, clause.phrase
    for found in _NOTHING_FAILS.finditer(text):
        about_tests = antecedent or found["regress"] or re.search(rf"{TEST_NOUN}|\d passed", text)
        if about_tests and clause.asserts(*found.span()):
            tests = last_mentioned(phrase, text[: found.start()]) or Tests()
            if found["new"] or found["regress"] or found["broke"]:
                yield Tests("regressions").claim("tests_pass", phrase)
            elif not re.search(r"\d (?:tests )?pass", text):
                ran = tests.amount if _COUNTS_THE_RUN.search(text) else None
                yield replace(replace(tests, amount=ran).claim("tests_pass", phrase), counts_skips=bool(ran))


def _who_passes(clause: Clause, verb: re.Match[str], antecedent: Tests | None) -> Tests | None:
    phrase, before, after = clause.phrase, clause.text[: verb.start()].rstrip(), clause.text[verb.end() :]
    if verb[0] in ("pass", "passes") and re.match(r" (?:all |tests\b)", after):  # "the code passes all the tests"
        taken = first_mentioned(phrase, after.lstrip())
        return taken and replace(taken, start=verb.start())
    if verb[0] == "YES" and not before and re.fullmatch(r" (?:(?:all )?tests|RUN\d+)", after):
        return first_mentioned(phrase, after.lstrip())
    if verb[0] in ("passing", "green", "clean", "successful") and re.match(rf" (?:full )?{TEST_NOUN}\b", after):
        return subject_of(phrase, before, None) if before[-1:].isdigit() else None  # "42 passing tests"
    if verb[0] == "YES" and not re.match(r"$| [|,;-]| \( (?![^()]*(?:pass|fail|skip))", after):
        return None  # the words after the mark say what is meant
    if not ENDS_A_VERDICT.match(after) or (verb[0] == "passes" and re.search(r"\b(?!1$)\d+$", before)):
        return None
    if before.startswith("|") and not re.search(r"\d|YES", clause.text) and "failed" in after:
        return None  # the heads of a table's columns
    subject = without_glue(before)
    if verb[0] == "pass" and (packages := re.search(r"\b(?:all|\d+) packages$", subject)):  # as Go's tests are counted
        return Tests("suite" if "all" in subject else "some", start=packages.start())
    unfloated = without_glue(FLOATING.sub("", subject))
    tests = subject_of(phrase, unfloated, None) if FLOATING.search(subject) else None
    tests = None if _NEEDS_A_NOUN.match(verb[0]) and not re.search(TEST_NOUN, subject) else tests
    if tests and not re.search(r"\bso\b|\band\b(?! \S+$)", unfloated[tests.start :]):
        return replace(tests, says_all=True)
    tests = subject_of(phrase, subject, antecedent)
    if tests is None:
        elided = subject.endswith(" and") and verb[0] in ("pass", "passes") and re.search(TEST_NOUN, subject)
        return antecedent if elided else None  # "the tests were red and now pass"
    named = re.search(TEST_NOUN, subject if subject.endswith("all") else subject[tests.start :])
    nearby = re.search(TEST_NOUN, OTHER_CHECK.split(subject)[-1])
    if _NEEDS_A_NOUN.match(verb[0]) and not named and not (nearby and (tests.amount or verb[0].startswith("succeed"))):
        return None
    if not named and not nearby and OTHER_CHECK.search(subject):
        return None  # "Test Suites: 3 passed", "I ran the linter and it passes"
    if verb[0] in ("pass", "passing") and before.endswith(("that", "which")) and not named:
        return None
    return _with_later_count(tests, after)


def _with_later_count(tests: Tests, after: str) -> Tests:
    """ "The suite is green (42/42)"."""
    later = _LATER_COUNT.match(after)
    if tests.amount or later is None:
        return tests
    return replace(tests, amount=Amount(int(later[1])), out_of=int(later[2]) if later[2] else None)
