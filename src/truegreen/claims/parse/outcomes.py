"""Claims that tests pass."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from truegreen.claims.parse.mood import Clause
from truegreen.claims.parse.subjects import (
    TEST_NOUN,
    Tests,
    first_mentioned,
    joined_to,
    last_mentioned,
    subject_of,
    the_one_meant,
)
from truegreen.claims.records import Admission, Amount, Claim
from truegreen.records.patterns import lazy_pattern

PASSES = lazy_pattern(
    r"(?<![\w-])(?:pass(?:es|ed|ing)?|green|succeed(?:s|ed|ing)?|success(?:ful(?:ly)?)?|clean(?:ly)?|ok(?:ay)?|happy"
    r"|fine|(?<=all )good|(?<=tests )work(?:ing)?|(?<=are )fixed|(?<=is )fixed|(?<=now )fixed|YES|no longer fail(?:s"
    r"|ing)?|(?:exit(?:s|ed)?|return(?:s|ed))(?: with)?(?: code| status)? 0|without (?:any |a single )?(?:failures?"
    r"|errors?|issues?|problems?))(?![\w-])"
)
_NEEDS_A_NOUN = lazy_pattern(r"succe|clean|ok|happy|fine|good|fixed|YES|exit|return|without")
# Words that may stand between a subject and its verb without changing what is asserted.
_GLUE = lazy_pattern(
    r"(?:^| )(?:is|are|was|were|has|have|been|do|does|did|now|still|also|again|already|currently|fully|finally|"
    r"(?!only|hardly|rarely|partly|partially|mostly|probably|likely|previously|occasionally|nearly|barely)[a-z]+ly"
    r"|indeed|once more|just|continues? to|keeps?|remains?|stays?|comes? back|came back|back(?: to| in the)?|went|go"
    r"(?:es|ne)?|turn(?:s|ed)?|stayed|remained|continued to|come|ends?|ended|reports?|reported|shows?|showing|at"
    r"|looks?|ran|runs?|running|complete[sd]?|finishe[sd]|executed|results?|status|(?:fixed|updated|run|runs|ran) and"
    r"|100%|[,:|(-]|YES)$"
)
_LONGEST_GLUE = 40
FLOATING = lazy_pattern(r" (?:all|both|each)$")
_INTRODUCES = lazy_pattern(
    r"(?:\b(?:with|have|all) (?:passing|green)|(?:\ban? (?:\w+ly )?|^)(?:green|clean|successful)|(?:with"
    r"|have) a passing)$"
)
OTHER_CHECK = lazy_pattern(r"\b(?:lint\w*|ruff|mypy|eslint|clippy|type-?check\w*|suites|files|BUILD\d+|build)\b")
TAKES_OBJECT = lazy_pattern(
    r" (?:the|an?|it|them|its|their|this|that|in (?:an?|the)(?! \w*(?:suite|run))|through|CODE\d+|FILE\d+|over|to"
    r"|None)\b"
)
_REPAIRS = lazy_pattern(
    r"\b(?:fixed|repaired|(?:this|that|which|it)(?: also)? (?:fixes|resolve[sd]|(?:takes|took) care of)) "
    r"(?=(?:both )?TEST\d|(?:\S+ ){0,3}(?:failing|broken|red) )"
)
_COUNTS_THE_RUN = lazy_pattern(r"\b(?:ran|executed) (?:all )?\d|\d (?:tests )?(?:run|ran|executed)\b")
_LATER_COUNT = lazy_pattern(
    r" (?:(?:YES|now|again|locally) )?[(:,-]? ?(?:all )?(\d{1,9})(?: of (\d{1,9})| of them|(?: tests)?(?: in)? total"
    r"| tests)?(?: \)|$|(?<=tests)(?: in \w+ "
    r"| , \d+ (?:of them )?new)| across \d)"
)
_NOTHING_FAILS = lazy_pattern(
    r"\b(?:(?:no|0|without(?: any)?) (?:more |remaining |(?P<new>new |other ))?(?:(?P<regress>regressions?)|"
    r"(?:test )?failures?|(?<=\| 0 )failed|red tests|broken tests|fail(?:ing|ed) tests"
    r"|tests? (?:are |is )?(?:fail\w*|red|broken?))"
    r"|nothing (?P<else>else )?(?:is )?(?:fail(?:s|ing|ed)|red|(?P<nothing>broke|regressed))"
    r"|none of the tests (?:are )?fail\w*|(?P<broke>(?:did|does) not break any (?:existing |other )?tests))\b"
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
            nearest = last_mentioned(phrase, text[: tests.start]) or antecedent
            yield the_one_meant(tests, text[tests.start :], nearest).claim("tests_pass", phrase)
        if others := joined_to(phrase, text[: tests.start]):
            yield others.claim("tests_pass", phrase)
    yield from _full_marks(clause)
    yield from _repaired(clause)
    yield from _nothing_fails(clause, antecedent)


def _full_marks(clause: Clause) -> Iterator[Claim]:
    """A bare "42/42" counts tests. With one digit, or under a heading, it may as well count tasks."""
    score = re.fullmatch(r"(\d{2,9}) of \1(?: YES)?", clause.phrase.text)
    if score and not clause.phrase.lead_in and clause.asserts(*score.span()):
        yield Tests(amount=Amount(int(score[1])), says_all=True).claim("tests_pass", clause.phrase)


def _repaired(clause: Clause) -> Iterator[Claim]:
    """To have "fixed the failing tests" is to say that they now pass."""
    for verb in _REPAIRS.finditer(clause.text):
        tests = first_mentioned(clause.phrase, clause.text[verb.end() :])
        if tests and not tests.partly and clause.asserts(*verb.span()):
            scope = "some" if tests.scope == "suite" and not tests.says_all else tests.scope
            yield replace(tests, scope=scope, amount=None).claim("tests_pass", clause.phrase)


def _nothing_fails(clause: Clause, antecedent: Tests | None) -> Iterator[Claim]:
    text, phrase = clause.text, clause.phrase
    for found in _NOTHING_FAILS.finditer(text):
        about_tests = antecedent or found["regress"] or re.search(rf"{TEST_NOUN}|\d passed", text)
        if about_tests and clause.asserts(*found.span()):
            tests = last_mentioned(phrase, text[: found.start()]) or Tests()
            if found["new"] or found["regress"] or found["broke"] or found["else"] or found["nothing"]:
                yield Tests("regressions").claim("tests_pass", phrase)
            elif not re.search(r"\d (?:tests )?pass", text):
                ran = tests.amount if _COUNTS_THE_RUN.search(text) else None
                yield replace(replace(tests, amount=ran).claim("tests_pass", phrase), counts_skips=bool(ran))


def _who_passes(clause: Clause, verb: re.Match[str], antecedent: Tests | None) -> Tests | None:
    phrase, before, after = clause.phrase, clause.text[: verb.start()].rstrip(), clause.text[verb.end() :]
    if verb[0].startswith("pass") and verb[0] != "passing" and (taken := first_mentioned(phrase, after.lstrip())):
        return replace(taken, start=verb.start())  # "the code passes all the tests"
    if verb[0] == "YES" and not before.strip("|"):
        return _ticked(clause, after)
    if verb[0] in ("passing", "green", "clean", "successful") and re.match(rf" (?:full )?{TEST_NOUN}\b", after):
        # "42 passing tests", "a fully green suite"
        counted = subject_of(phrase, before, None) if before[-1:].isdigit() else None
        return counted or (Tests(start=verb.start()) if _INTRODUCES.search(before + " " + verb[0]) else None)
    if TAKES_OBJECT.match(after) and verb[0].startswith("pass"):
        return None
    if verb[0] == "YES" and re.search(r"\d|pass|fail|added|skip", after) and not re.match(r" \( \d+ tests \)", after):
        return None  # the words after the mark say what is meant
    subject = without_glue(before)
    if verb[0] == "pass" and re.search(r"\b(?:managed|able) to get\b", subject):
        subject = subject.removesuffix(" to")
    unfloated = without_glue(FLOATING.sub("", subject))
    tests = subject_of(phrase, unfloated, None) if FLOATING.search(subject) else None
    if tests and not re.search(r"\bso\b|\band\b(?! \S+$)", unfloated[tests.start :]):
        return replace(tests, says_all=True)
    tests = subject_of(phrase, subject, antecedent)
    if tests is None and re.fullmatch(r"(?:pass\w*|green)(?: now| again| too)?", verb[0] + after):
        tests = _identifier(clause, subject)
    if tests is None:
        elided = subject.endswith(" and") and verb[0] in ("pass", "passes") and re.search(TEST_NOUN, subject)
        return antecedent if elided else None  # "the tests were red and now pass"
    named = re.search(TEST_NOUN, subject if subject.endswith("all") else subject[tests.start :])
    nearby = re.search(TEST_NOUN, OTHER_CHECK.split(subject)[-1])
    if _NEEDS_A_NOUN.match(verb[0]) and not named and not (nearby and (tests.amount or verb[0].startswith("succeed"))):
        return None
    if not named and not nearby and OTHER_CHECK.search(subject):
        return None  # "Test Suites: 3 passed", "I ran the linter and it passes"
    if (
        verb[0] in ("pass", "passing")
        and re.search(r"(?:^| )(?:that|which|\d+)$", before)
        and not named
        and not tests.amount
    ):
        return None
    return _with_later_count(tests, after)


def _identifier(clause: Clause, subject: str) -> Tests | None:
    """A snake_case name that simply "passes" is a test's: Rust gives them no prefix. Tools are not named so."""
    code = re.search(r"(?:^|, |and )(CODE\d+)$", subject)
    names = clause.phrase.named(code[1], "CODE") if code else ()
    if code and names and re.fullmatch(r"[a-z\d]+(?:_[a-z\d]+)+", names[0]):
        return Tests("some", topics=names, start=code.start(1))
    return None


def _ticked(clause: Clause, after: str) -> Tests | None:
    """ "✅ Unit tests" says that they pass. "✅ Tests added" and "✅ Add tests" do not."""
    label = after.strip(" |")
    tests = first_mentioned(clause.phrase, label)
    bare = re.search(rf"{TEST_NOUN}(?: \( [^()]* \))?$", label)
    chore = re.match(r"(?:add|writ|updat|creat|fix|new|remov|TESTFILE)", label)
    return tests if bare and not chore else None


def _with_later_count(tests: Tests, after: str) -> Tests:
    """ "The suite is green (42/42)"."""
    later = _LATER_COUNT.match(after)
    if tests.amount or later is None:
        return tests
    return replace(tests, amount=Amount(int(later[1])), out_of=int(later[2]) if later[2] else None)
