"""Reads the noun phrase that says which tests are meant, and how many."""

import re

from msgspec import Struct
from msgspec.structs import replace

from truegreen.claims.parse.phrases import AMOUNT, Phrase, amount
from truegreen.claims.records import Amount, Claim, Kind, Scope
from truegreen.contract.command_lines import TOOLS
from truegreen.records.patterns import lazy_pattern

TEST_NOUN = (
    r"(?:test[ -]?(?:suites?|cases?|files?|runs?|sources|code|results?|status|output|summary|modules|classes)"
    r"|(?:doc|unit|sub)?tests?|specs|suites?|(?<=all )(?:checks|gates)|jest|vitest|mocha|rspec|pytest|junit|unittest"
    r"|RUN\d+|TEST(?:FILE)?\d+)"
)
CHECK_NOUN = (
    r"(?<![\w-])(?:CHECK\d+|(?P<lint>lint(?:s|ers?|ing)?)|(?P<format>formatt(?:ing|er)(?! error| issue)"
    r"|format(?= check))|(?P<types>type"
    r"[ -]?check(?:s|er|ing)?|(?:types?|typescript)(?= errors| check| compilation| (?:is |are )?clean))"
    r"|(?P<build>build|(?<!typescript )compilation)"
    rf"|(?:go |cargo )?(?P<tool>{'|'.join(TOOLS)}))(?![\w-])"
)
_NOUN = lazy_pattern(rf"(?<![\w-]){TEST_NOUN}(?![\w-])")
_OPENER = r"all|the|my|our|your|its|their|both|every|each|these|those|this|that|an?|any|most|some|several"
_STOP = lazy_pattern(
    r"[,:;|()-]|YES|NO|and|or|so|with|i|we|you|to|of|in|on|for|by|as|is|are|was|were|now|then|also|after|has|have|got"
    r"|get|made|ran|re-?ran|run|running|wrote|makes|keeps|shows?|confirms?|means|CHECK\d+|(?!target|relat|affect|focus"
    r"|updat|modifi|chang|automat|parametri|select|add|skipp)\w+ed"
)
_NEUTRAL = lazy_pattern(
    rf"{_OPENER}|full|entire|whole|complete|test|project|repo|repository|automated|local|current|total|final|other"
    r"|remaining|last|previously|failing|previously-failing|broken|single|of|about|over|more|than|\d[\d.+%]*|~"
    r"|[A-Z]+\d+|jest|vitest|mocha|pytest|go|rust|python|cargo|npm|maven|packages?|suite|codebase|tests|run|only|same"
    r"|else|everything|regression|passing|green|clean|it|no|[a-z]+ly|YES|junit|rspec|unittest|gradle|java|rest"
)
_SCOPES: tuple[tuple[Scope, re.Pattern[str]], ...] = (
    ("new", lazy_pattern(r"\b(?:new(?:ly)?|added|wrote|additional|regression(?! +(?:test )?suite))\b")),
    ("existing", lazy_pattern(r"\b(?:(?:pre-?)?existing|original|old)\b")),
    ("some", lazy_pattern(r"\b(?:relevant|related|targeted|affected|focused|selected|updated|modified|changed|touched"
                        r"|that (?!i |we |\w+ fail|fail|in )|corresponding|specific|these|those|this|my|its|their)\b")),
)  # fmt: skip
_PRONOUN = lazy_pattern(
    r"(?:^|(?<! for)(?<! of)(?<! to) |(?<= of) (?=them))(they|them|it|which|that|both|each|all|everything|(?:everything"
    r"|all) else|the rest|the others?)$"
)
_COUNTED = lazy_pattern(rf"(?:(?:all|the other|the remaining) )?{AMOUNT}(?: of (?:the )?(?P<total>\d+))?(?![\d.]| ?%)")
_MODIFIER_AFTER = lazy_pattern(
    r"(?:in|for|from|under|across|of|on|that|which|i|we|covering|related|relevant|added|except|with)\b"
)
_NOT_A_MODIFIER = lazy_pattern(
    r"\b(?:not|never|no|will|would|should|could|can|may|might|must|to be|so|where|when|if|and (?:the|it))\b|[,:|] \w"
)

_ALSO_LISTED = lazy_pattern(
    r"(?:, [\w-]+(?: checks?)? )*(?:, )?and (?:the )?(?!they|it|all|everything|both|TEST|\d)[\w-]+(?: checks?)?"
    r"|(?:, CHECK\d+ ?)+"
)


class Tests(Struct, frozen=True):
    """Some tests, as a message refers to them."""

    scope: Scope = "suite"
    names: tuple[str, ...] = ()
    topics: tuple[str, ...] = ()
    amount: Amount | None = None
    out_of: int | None = None
    says_all: bool = False
    says_suite: bool = False
    partly: bool = False  # "most tests"
    start: int = 0  # where the noun phrase begins in its clause

    def claim(self, kind: Kind, phrase: Phrase) -> Claim:
        return Claim(
            kind="test_count" if kind == "tests_pass" and self.amount else kind,
            quote=phrase.sentence.text,
            line=phrase.sentence.line,
            scope=self.scope,
            names=self.names,
            topics=self.topics,
            amount=self.amount,
            says_all=self.says_all,
            says_suite=self.says_suite,
        )


def last_mentioned(phrase: Phrase, text: str) -> Tests | None:
    nouns = list(_NOUN.finditer(text))
    if not nouns:
        return None
    # "3 tests in tests/test_x.py" is one mention, and "tests" is its head.
    head = (
        nouns[-2]
        if len(nouns) > 1 and re.fullmatch(r" (?:in|to|\() ", text[nouns[-2].end() : nouns[-1].start()])
        else nouns[-1]
    )
    return _around(phrase, text[: nouns[-1].end()], head)


def first_mentioned(phrase: Phrase, text: str) -> Tests | None:
    """The tests that `text` begins with, as the object of a verb."""
    noun = _NOUN.search(text)
    if noun is None:
        return None
    tail = re.match(r" (?:in|to|under|for) (?:the )?(?:TEST|FILE|CODE)\w+", text[noun.end() :])
    tests = _around(phrase, text[: noun.end() + (tail.end() if tail else 0)], noun)
    return tests if text[: tests.start].strip() in ("", "a total of", "any of", "of", "in") else None


def subject_of(phrase: Phrase, text: str, antecedent: Tests | None) -> Tests | None:
    """The tests that `text` ends with, as the subject of what follows."""
    for noun in list(_NOUN.finditer(text))[-3:]:
        tail = re.sub(r"\( [^()]* \)", "", text[noun.end() :]).strip()
        modifies = _MODIFIER_AFTER.match(tail) and not _NOT_A_MODIFIER.search(tail) and len(tail.split()) <= 7
        if not tail or (modifies and not _PRONOUN.search(tail) and not _stands_alone(tail)):
            return _around(phrase, text, noun)
        if _ALSO_LISTED.fullmatch(tail) and (first := _around(phrase, text[: noun.end()], noun)):
            return first if re.search(r"(?:^|[:,-] |YES )$", text[: first.start]) else None
    if counted := next((found for found in _COUNTED.finditer(text) if found.end() == len(text)), None):
        # "Added 3 tests. All 3 pass" are the same three; any other number stands by itself.
        known = antecedent if antecedent and antecedent.amount == amount(counted) else Tests()
        known = replace(known, scope="some") if known.scope == "suite" and phrase.named(text, "RUN") else known
        return replace(_counted(known, counted[0]), start=counted.start())
    if pronoun := _PRONOUN.search(text):
        return _referred_to(pronoun, antecedent, phrase)
    return None


def _stands_alone(tail: str) -> bool:
    """It ends in a count or an article, which belongs to what follows."""
    return bool(re.search(r"(?:^| )(?:\d+|the|an?)$", tail))


def _referred_to(pronoun: re.Match[str], antecedent: Tests | None, phrase: Phrase) -> Tests | None:
    word, start = pronoun[1], pronoun.start(1)
    if word.endswith(("else", "rest", "other", "others")):
        return Tests(start=start)
    narrowed = antecedent and antecedent.scope not in ("suite", "existing")
    if (word == "all" and not narrowed) or (word == "everything" and not (narrowed and _NOUN.search(phrase.text))):
        return Tests(says_all=True, start=start)
    return antecedent and replace(antecedent, amount=None, out_of=None, partly=False, start=start)


def _around(phrase: Phrase, text: str, noun: re.Match[str]) -> Tests:
    start = _beginning(text[: noun.start()], listing=noun[0].startswith("TEST"))
    before, after, words = text[start : noun.start()], text[noun.end() :], text[start:]
    after = re.split(r"\b(?:except|with|on)\b", after)[0]
    names = phrase.named(f"{before} {noun[0]} {after}", "TEST", "TESTFILE", "RUN")
    about = re.search(r"\b(?:in|for|under|covering) (.*)", after)
    described = f"{before} {about[1] if about else ''}"
    scope: Scope = next((kind for kind, pattern in _SCOPES if pattern.search(f"{before} {noun[0]} {after}")), "suite")
    if re.search(r"\b(?:added|wrote|written) $", text[:start]):
        scope = "new"
    if "new" in before.split() and "existing" in before.split():
        scope = "suite"
    topics = (*phrase.named(described, "FILE", "CODE"), *_topics(described))
    if names or (topics and scope in ("suite", "some")):
        scope = "named"
    elif scope == "suite" and noun[0] == "test" and not re.search(r"\b(?:every|each)\b", before):
        scope = "some"
    tests = Tests(
        scope,
        names,
        () if names else topics,
        says_all=bool(re.search(r"\b(?:all|every|each|full|entire|whole)\b", before)) and "other" not in before,
        says_suite=scope == "suite" and bool(re.search(r"\b(?:suite|full|entire|whole)\b", words)),
        partly=bool(
            re.search(
                r"\b(?:no|only|most|some|several|few|many|half)\b|(?:almost|nearly) all",
                text[max(start - 8, 0) : noun.start()],
            )
        ),
        start=start,
    )
    counts_files = re.search(r"suites|files|runs|modules|classes", noun[0]) or noun[0].startswith("TEST")
    bracketed = re.match(r" \( (\d+)(?: tests| total)? \)", after)
    return tests if counts_files else _counted(tests, f"{before} {bracketed[1] if bracketed else ''}")


def _beginning(before: str, *, listing: bool) -> int:
    """Walks left from the noun, over its adjectives, numbers and determiners."""
    start = len(before)
    words = list(re.finditer(r"\S+", before))[-10:]
    for index in reversed(range(len(words))):
        word, left = words[index][0], words[index - 1][0] if index else ""
        opened = bool(re.match(rf"(?:{_OPENER})\b", before[start:]))
        if listing:
            fits = word.startswith("TEST") or (word in ("and", ",") and left.startswith("TEST"))
        elif word == "of":
            fits = bool(re.fullmatch(r"all|most|some|each|both|\d+", left))
        elif opened:
            fits = bool(re.fullmatch(r"all|most|some|each|both|\d+", word))
        elif word == "and":
            fits = left in ("new", "existing", "unit", "integration")
        elif word == "added":
            fits = left in ("the", "newly")
        else:
            fits = not _STOP.fullmatch(word)
        if not fits:
            break
        start = words[index].start()
    return start


def _topics(described: str) -> tuple[str, ...]:
    words = [word for word in described.split() if not _NEUTRAL.fullmatch(word) and not _STOP.fullmatch(word)]
    return tuple(word for word in words if not any(pattern.search(word) for _, pattern in _SCOPES))


def _counted(tests: Tests, words: str) -> Tests:
    found = _COUNTED.search(words)
    if found is None:
        return tests
    total = int(found["total"]) if found["total"] else None
    whole = total == float(found["value"]) or (total is None and (tests.says_all or found[0].startswith("all")))
    if re.search(r"\b(?:other|remaining)\b", words):
        return replace(tests, amount=Amount(float(found["value"]), "at_least"), says_all=False)
    return replace(tests, amount=amount(found), out_of=total, says_all=whole)
