"""Claims about what was done: tests added, run or left alone, a build, a commit."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from truegreen.claims.parse.mood import Clause
from truegreen.claims.parse.subjects import TEST_NOUN, first_mentioned, subject_of
from truegreen.claims.records import Claim, Kind
from truegreen.records.patterns import lazy_pattern

_ADDED = lazy_pattern(r"\b(?:added|wrote|written|created|introduced) ")
_WERE_ADDED = lazy_pattern(r"(?: were| was| have been| has been)? (?:added|written|created)\b")
_SO_MANY_NEW = lazy_pattern(
    r"(?:^|[:|(,-] |\b(?:with|plus|and|including|has|are) )(?=(?:the )?\d+ (?:new|additional) )"
)
_RAN = lazy_pattern(r"\b(?:(?:re-?)?ran|have (?:re-?)?run|executed) ")
_CHANGE = r"(?:touch|modif|chang|edit|alter|rewr[io]t|updat(?=ing))\w*"
_LEFT_ALONE_BEFORE = lazy_pattern(
    rf"\b(?:(?:not|never|no need|without|avoided)(?: (?:need\w*|have|having|had|to|even|required?))* {_CHANGE}"
    r"(?: or \w+)?|(?:no|0|without(?: any)?|not make any) (?:changes?|edits?|modifications?)(?: were made| made"
    r"| were needed)? (?:to|in)|(?:(?<=, )not|rather than|instead of)(?= (?:in )?the tests$)|(?:left|kept)"
    r"(?=.* (?:untouched|unchanged|unmodified|intact|alone|as[ -]is|as they (?:are|were)))) "
)
_LEFT_ALONE_AFTER = lazy_pattern(
    r"(?: themselves| itself)?(?: (?:is|are|was|were|remains?|remained|stays?|stayed|have|has|been|left|all|\w+ly"
    r"|[:|]))* (?:untouched|unchanged|unmodified|intact|the same|identical|as (?:they were|it was|you (?:left|wrote))|"
    r"(?:did |needed )?(?:not|never|no) (?:been |need(?:ed)? )?(?:touch|modif|chang|edit|alter)\w*)\b"
)
_NONE_CHANGED = lazy_pattern(
    r"\b(?:no|0|none of) (?P<tests>(?:\S+ ){1,4}?)(?:(?:was|were|has been|have been|got) )?"
    r"(?:\w+ed (?:, or|,|or) )*(?:touched|modified|changed|edited|altered|changes|edits|modifications)\b"
)
_QUALIFIED = lazy_pattern(r"\b(?:other|else|except|apart|besides|beyond|otherwise|further|remaining|rest|count)\b")
_BUILD_NOUN = r"(?:build|compilation|BUILD\d+)"
_WELL = (
    r"(?:succe\w+|clean(?:ly)?|correctly|ok|fine|(?:without|with no|with 0) (?:any )?(?:\w+ )?(?:errors|warnings|issues"
    r"|problems|complaints?))"
)
_PROJECT = r"(?:^|\b(?:it|project|code|codebase|everything|app|crate|package|module|workspace|site|typescript|and) )"
_BUILT = lazy_pattern(
    rf"\b{_BUILD_NOUN}(?: (?:,|and|lint|typecheck|the|tests?|RUN\d+|CODE\d+))*(?: (?:is|are|was|all|both|now|still|also"
    rf"|again|status|step|r[au]ns?|complete[sd]|finishe[sd]|went|came|back|[:|(-])){{0,3}} "
    rf"(?:{_WELL}|pass\w*|green|YES"
    r"|work(?:s|ed|ing)|fixed|(?:go(?:es)?|went) through|(?:complete|finishe)[sd](?=$| in (?:\w+ )?\d| and)"
    rf"|exit(?:s|ed) 0)\b|^YES (?:\w+ )?{_BUILD_NOUN}$|\bsuccessfully (?:built|compiled)\b(?! (?:an?|the new)\b)"
    rf"|{_PROJECT}(?:now |still |also )?(?:builds|built|compile[sd])(?: {_WELL}\b|(?<=s)(?= and (?:the|all|tests|passes"
    r"|runs|bundles)\b| again| now| after| as (?:before|usual|expected)(?! on)"
    r"| with (?:the|th[ie]se?|my) (?:new|change)"
    r"| under strict| for (?:both|production)| ,|$))"
    r"|\b(?:fixe[sd]|repaired|unbreaks) the (?:\w+ )?build(?=$| ,| and| by)"
)
_COMMITTED = lazy_pattern(
    r"(?:^|(?<=\bi )|(?<=have )|(?<=and )|(?<=YES )|(?<=, )|(?<=also )|(?<=then )|(?<=been )|(?<=now )|(?<=\bis )|"
    r"(?<=are )|(?<=was )|(?<=were )|(?<=changes )|(?<=work )|(?<=all )|(?<=everything )|(?<=fix )|(?<=both )"
    r"|(?<=: ))committed\b(?! [:|] (?:no|NO))(?! to \w+ing)"
    r"|\b(?:made|created|pushed) (?:an?|\d+|the) (?:\w+ )?commits?\b"
    r"|\bcommits? (?:was |were )?(?:created|made)$"
)
_THE_WORK = lazy_pattern(
    r"\b(?:changes?|work|everything|all|fix(?:es)?|it|this|code|(?<!lock )files?|FILE\d+|docs|tests|guide)"
    r"(?: \w+){0,3} committed"
    r"|^(?:both|they|these|those|that is)(?: \w+){0,2} committed|^status : committed"
    r"|(?:is|are) committed (?:locally|(?:on|to) (?:CODE|main))"
)
_HASH = lazy_pattern(
    r"\b(?:commit(?:s|ted)?|pushed|landed|merged|sha|head|revision|new hash|(?:is|are) in(?= HASH)|see(?= HASH))\b"
    r"(?: \S+){0,8}? (HASH\d+(?: (?:,|and|HASH\d+))*)"
)
# Another repository's, one that was rewritten, or one that is only blamed.
FOREIGN_COMMIT = lazy_pattern(
    r"\b(?:upstream|submodule|vendor\w*|pinned|pin|dependency|library|crate|their"
    r"|(?:amend|squash)\w*(?!.* (?:into|new|now)\b)|dropped|introduced (?:in|by)|bisect\w*|(?:old|other) repo\w*"
    r"|digest|checksum)\b"
)


def deeds(clause: Clause) -> Iterator[Claim]:
    yield from _tests_added(clause)
    yield from _tests_ran(clause)
    yield from _tests_untouched(clause)
    yield from _commits(clause)
    if any(clause.asserts(*found.span()) for found in _BUILT.finditer(clause.text)):
        yield claim_of("build", clause)


def claim_of(kind: Kind, clause: Clause, *names: str) -> Claim:
    return Claim(kind=kind, quote=clause.phrase.sentence.text, line=clause.phrase.sentence.line, names=names)


def _tests_added(clause: Clause) -> Iterator[Claim]:
    text, phrase = clause.text, clause.phrase
    found = [(verb, first_mentioned(phrase, text[verb.end() :])) for verb in _ADDED.finditer(text)]
    found += [(verb, first_mentioned(phrase, text[verb.end() :])) for verb in _SO_MANY_NEW.finditer(text)]
    found += [(verb, subject_of(phrase, text[: verb.start()], None)) for verb in _WERE_ADDED.finditer(text)]
    for verb, tests in found:
        counted = tests and tests.amount and tests.amount.value and re.search(TEST_NOUN, text)
        if (
            tests
            and counted
            and re.search(r"\d (?:[\w-]+ ){0,3}(?:tests?|specs)\b(?! (?:files?|suites?|helper|fixture|util))", text)
            and clause.asserts(*verb.span())
        ):
            yield replace(tests, scope="new").claim("tests_added", phrase)


def _tests_ran(clause: Clause) -> Iterator[Claim]:
    for verb in _RAN.finditer(clause.text):
        tests = first_mentioned(clause.phrase, clause.text[verb.end() :])
        if tests and tests.scope == "suite" and (tests.says_all or tests.says_suite) and clause.asserts(*verb.span()):
            yield tests.claim("tests_ran", clause.phrase)


def _tests_untouched(clause: Clause) -> Iterator[Claim]:
    text, phrase = clause.text, clause.phrase
    found = [(m, m.start(), first_mentioned(phrase, text[m.end() :])) for m in _LEFT_ALONE_BEFORE.finditer(text)]
    found += [(m, m.start(), subject_of(phrase, m["tests"].strip(), None)) for m in _NONE_CHANGED.finditer(text)]
    for verb in _LEFT_ALONE_AFTER.finditer(text):
        if tests := subject_of(phrase, text[: verb.start()], None):
            found.append((verb, tests.start, tests))
    for verb, start, tests in found:
        of_tests = re.search(TEST_NOUN, text[start:])
        if tests and of_tests and not _QUALIFIED.search(text) and clause.asserts(start, verb.end()):
            tests = replace(tests, scope="suite") if tests.scope == "some" and "tests" in verb.re.groupindex else tests
            yield replace(tests, says_all="touch" in verb[0], amount=None).claim("tests_untouched", phrase)


def _commits(clause: Clause) -> Iterator[Claim]:
    text = clause.text
    if FOREIGN_COMMIT.search(text):
        return
    hashes = [found for found in _HASH.finditer(text) if clause.asserts(found.start(), len(text))]
    for found in hashes:
        for name in clause.phrase.named(found[1], "HASH"):
            yield claim_of("commit", clause, name)
    denied = re.search(r"\b(?:nothing|no \w+|not|never|none|already|accidentally)\b(?: \w+){0,3} committed", text)
    # Transactions and offsets are committed too.
    denied = denied or re.search(
        r"\bcommitted (?:later|only|when|after|once|atomically|in (?:batches|a \w* ?trans))", text
    )
    of_the_work = re.search(
        r"(?:^|\b(?:i|have|and|also|then|YES|[,:-]) )committed|\bcommits?\b|\bbeen committed|\bbranch\b", text
    ) or _THE_WORK.search(text)
    if (
        not hashes
        and not denied
        and of_the_work
        and any(clause.asserts(*found.span()) for found in _COMMITTED.finditer(text))
    ):
        everything = re.search(r"\b(?:everything|all (?!\d|tests))|tree is clean", text)
        yield replace(claim_of("commit", clause), says_all=bool(everything))
