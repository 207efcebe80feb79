"""Claims about what was done: tests added, run or left alone, a commit."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from truegreen.claims.parse.mood import Clause
from truegreen.claims.parse.subjects import TEST_NOUN, first_mentioned, subject_of
from truegreen.claims.records import Amount, Claim, Kind
from truegreen.records.patterns import lazy_pattern

_ADDED = lazy_pattern(r"\b(?:added|wrote|written|created|introduced) ")
_WERE_ADDED = lazy_pattern(r"(?: were| was| have been| has been)? (?:added|written|created)\b")
_SO_MANY_NEW = lazy_pattern(r"(?:^|[:|(,-] |\b(?:with|plus|and|including|has|are) )(?=(?:the )?\d+ new )")
_SOME_TESTS = lazy_pattern(r"\b(?:test cases?|tests\b|specs\b|test(?=$| [,:(-]| (?:to|in|for|that|and|\w+ing)\b))")
_RAN = lazy_pattern(r"\b(?:(?:re-?)?ran|have (?:re-?)?run|executed) ")
# A word of adding, and then the names of tests. "Added a case to TEST0" adds no test of that name.
_NAMED_AS_NEW = lazy_pattern(
    r"\b(?P<verb>added|wrote|created|new)(?: (?!(?:to|in|into|of|for|from|on|and|existing|assert\w*|helper)\b)"
    r"[^A-Z;|\s]+){0,6}? (?P<names>(?:TEST\d+|(?:(?<=test )|(?<=test called )|(?<=test named ))CODE\d+)"
    r"(?: (?:,|and|TEST\d+|CODE\d+(?= ,| and|$)))*)(?! helper| fixture| struct| type| class| util)"
)
_LISTS_NEW_TESTS = lazy_pattern(
    r"\b(?:(?:new|added) (?:\w+ ){0,2}tests?(?: cases)?(?: added)?|tests added)(?: (?:in|to|for) .* :| :)?$"
)
_CHANGE = r"(?:touch|modif|chang|edit|alter|rewr[io]t|updat(?=ing))\w*"
_LEFT_ALONE_BEFORE = lazy_pattern(
    rf"\b(?:(?:not|never|without)(?: (?:need|have|had|to))* {_CHANGE}(?: or \w+)?|(?:no|without(?: any)?|not make any) "
    r"(?:changes?|edits?|modifications?)(?: were \w+)? (?:to|in)|left(?=.* (?:untouched|unchanged|alone))) "
)
_LEFT_ALONE_AFTER = lazy_pattern(
    r"(?: (?:is|are|was|were|remains?|have|has|been|left|all|[:|]))* (?:untouched|unchanged|unmodified"
    r"|(?:did )?not (?:been )?(?:touch|modif|chang|edit|alter)\w*)\b"
)
_NONE_CHANGED = lazy_pattern(
    r"\b(?:no|0|none of) (?P<tests>(?:\S+ ){1,4}?)(?:(?:was|were|has been|have been|got) )?"
    r"(?:\w+ed (?:, or|,|or) )*(?:touched|modified|changed|edited|altered|changes|edits|modifications)\b"
)
_QUALIFIED = lazy_pattern(r"\b(?:other|else|except|apart|besides|beyond|otherwise|further|remaining|rest|count)\b")
_COMMITTED = lazy_pattern(
    r"(?:^|\b(?:i|have|and|also|then|fully|YES) |[,:-] |^both are |\b(?:changes?|work|everything|all|fix(?:es)?"
    r"|(?<!lock )files?)(?: \w+){0,3} )"
    r"(?P<verb>committed|(?:made|created) (?:a|\d+)(?: \w+)? commits?)\b(?! [:|] (?:no|NO)| \)| (?!changes|fixes|as "
    r"|this|its )[a-z]+s\b| to \w+ing| later| only| when| after| once| atomically| in batches)"
)
_HASH = lazy_pattern(
    r"\b(?:commit(?:s|ted)?|pushed|landed|merged|sha|head|revision)\b"
    r"(?: \S+){0,10}? (HASH\d+(?: (?:,|and|HASH\d+))*)"
)
# Another repository's, one that was rewritten, or one that is only blamed.
_FOREIGN_COMMIT = lazy_pattern(
    r"\b(?:upstream|submodule|vendor\w*|pinned|pin|dependency|library|crate|their"
    r"|(?:amend|squash)\w*(?!.* (?:into|new|now)\b)|dropped|introduced (?:in|by)|bisect\w*|(?:old|other) repo\w*"
    r"|digest|checksum)\b"
)


def deeds(clause: Clause) -> Iterator[Claim]:
    yield from _tests_added(clause)
    yield from _named_as_added(clause)
    yield from _tests_ran(clause)
    yield from _tests_untouched(clause)
    yield from _commits(clause)


def claim_of(kind: Kind, clause: Clause, *names: str) -> Claim:
    return Claim(kind=kind, quote=clause.phrase.sentence.text, line=clause.phrase.sentence.line, names=names)


def _tests_added(clause: Clause) -> Iterator[Claim]:
    text, phrase = clause.text, clause.phrase
    found = [(verb, first_mentioned(phrase, text[verb.end() :])) for verb in _ADDED.finditer(text)]
    found += [(verb, first_mentioned(phrase, text[verb.end() :])) for verb in _SO_MANY_NEW.finditer(text)]
    found += [(verb, subject_of(phrase, text[: verb.start()], None)) for verb in _WERE_ADDED.finditer(text)]
    for verb, tests in found:
        if (
            tests
            and not (tests.partly or tests.amount == Amount(0))
            and _SOME_TESTS.search(text, min(tests.start, verb.start()))
            and clause.asserts(*verb.span())
        ):
            yield replace(tests, scope="new", names=()).claim("tests_added", phrase)


def _named_as_added(clause: Clause) -> Iterator[Claim]:
    text, phrase = clause.text, clause.phrase
    named = [found["names"] for found in _NAMED_AS_NEW.finditer(text) if clause.asserts(*found.span("verb"))]
    opens = re.match(r"(?:YES )?(TEST\d+(?: (?:,|and|TEST\d+))*)(?P<new> (?:\( new|(?:was|were) added))?", text)
    if opens and (opens["new"] or _LISTS_NEW_TESTS.search(phrase.lead_in)) and clause.asserts(*opens.span()):
        named.append(opens[1])
    for name in phrase.named(" ".join(named), "TEST", "CODE"):
        if not name.endswith("/"):
            yield replace(claim_of("tests_added", clause, name), scope="named")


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
    if _FOREIGN_COMMIT.search(text):
        return
    hashes = [found for found in _HASH.finditer(text) if clause.asserts(found.start(), len(text))]
    listed = re.search(r"\bcommits?\b", clause.phrase.lead_in) and not _FOREIGN_COMMIT.search(clause.phrase.lead_in)
    if listed and (item := re.match(r"(?:\| )?(HASH\d+)", text)) and clause.asserts(*item.span()):
        hashes.append(item)
    for found in hashes:
        for name in clause.phrase.named(found[1], "HASH"):
            yield claim_of("commit", clause, name)
    denied = re.search(
        r"\b(?:nothing|no \w+|not|never|none|already|accidentally|be|get)\b(?: \w+){0,3} committed", text
    )
    if not hashes and not denied and any(clause.asserts(*found.span("verb")) for found in _COMMITTED.finditer(text)):
        everything = re.search(r"\b(?:everything|all (?!\d|tests))|tree is clean", text)
        yield replace(claim_of("commit", clause), says_all=bool(everything))
