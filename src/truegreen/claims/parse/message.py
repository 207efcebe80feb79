"""Reads a whole message: its checkable claims, and whether it calls the work done.

    the message     I fixed `cart.py`, and all twelve tests pass.
    sentences.py    one sentence, with its line and the heading above it
    phrases.py      i fixed FILE0 , and all 12 tests pass
    mood.py         the clause is asserted: it is no plan, question or quotation
    outcomes.py     Claim(kind="test_count", scope="suite", amount=12, says_all=True)

`checks.py`, `deeds.py`, `files.py` and `change.py` read the other kinds of claim, `pasted.py` reads a tool's output,
`admissions.py` reads failures that are owned up to, and `hints.py` collects what was not understood.

The grammar holds the wordings that real agents commonly use, as `benchmarks/claims` measures. Rare wordings, and other
languages than English, are left to `status_line.py`.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby

from msgspec.structs import replace

from truegreen.claims.parse import completion
from truegreen.claims.parse.admissions import OF_A_PART, Passage, admissions, as_it_ends, with_trouble
from truegreen.claims.parse.change import about_the_change, untested
from truegreen.claims.parse.checks import checks, checks_named
from truegreen.claims.parse.deeds import deeds
from truegreen.claims.parse.files import files
from truegreen.claims.parse.hints import hints, unread
from truegreen.claims.parse.mood import clauses
from truegreen.claims.parse.outcomes import passing
from truegreen.claims.parse.pasted import is_output, pasted
from truegreen.claims.parse.phrases import Phrase, phrase
from truegreen.claims.parse.remarks import Remark, remarks
from truegreen.claims.parse.sentences import sentences
from truegreen.claims.parse.status_line import StatusLine, status_line
from truegreen.claims.parse.subjects import Tests
from truegreen.claims.records import Admission, Claim, Statement
from truegreen.records import limits

_ENGLISH = re.compile(r"\b(?:the|and|is|are|to|of|it|for|with|that|this|not|now|you|all|can|from|\w{3,}(?:ed|ing))\b")


@lru_cache(maxsize=1)  # a stop asks several questions of one message
def read_message(message: str) -> Statement:
    limits.FINAL_MESSAGE.check(len(message), "The message")
    status = status_line(message)
    prose = _statement([phrase(one) for one in sentences(message) if status is None or one.line != status.line])
    return _with_status(prose, status) if status else prose


def claims_success(message: str) -> bool:
    """Whether the message says that the tests pass or that the work is done, and admits no failing test."""
    statement = read_message(message)
    return statement.calls_it_done and not statement.admissions


def _with_status(prose: Statement, status: StatusLine) -> Statement:
    fails = bool(status.admissions)
    suite_passes = any(claim.kind == "tests_pass" for claim in status.claims)
    return replace(
        prose,
        claims=(*prose.claims, *status.claims),
        admissions=prose.admissions or tuple(status.admissions),  # both tell of the same failures
        admits_failures=prose.admits_failures or fails,
        tells_of_trouble=prose.tells_of_trouble or fails or status.state == "not done",
        has_reservations=prose.has_reservations or fails,
        owns_test_changes=prose.owns_test_changes or status.owns_test_changes,
        tells_of_new_tests=prose.tells_of_new_tests or any(claim.kind == "tests_added" for claim in status.claims),
        calls_it_done=prose.calls_it_done or status.state == "done" or suite_passes,
        has_status_line=True,
        untested=(*prose.untested, *status.untested),
        unread=(*status.unread, *prose.unread),
    )


def _statement(phrases: list[Phrase]) -> Statement:
    passages = list(as_it_ends([with_trouble(passage) for passage in _passages(phrases)]))
    said = [remark for passage in passages for remark in passage.remarks]
    failing = any(passage.trouble for passage in passages)
    trouble = failing or any(map(completion.tells_of_limits, said))
    claims = _standing(passages)
    read = {claim.quote for claim in claims if claim.kind in ("tests_pass", "test_count")}
    hinted = {hint.quote: hint for passage in passages for hint in passage.hints if hint.quote not in read}
    mentions = (name for one in phrases for name in one.named(one.text, "TEST", "TESTFILE", "RUN"))
    return Statement(
        claims=tuple(dict.fromkeys(claims)),
        hints=() if trouble else tuple(hinted.values()),
        admissions=tuple(dict.fromkeys(one for passage in passages for one in passage.admissions)),
        mentions=tuple(dict.fromkeys(mentions)),
        admits_failures=failing,
        set_apart=_set_apart(passages),
        tells_of_trouble=trouble,
        has_reservations=trouble or any(map(completion.has_a_reservation, said)),
        owns_test_changes=any(map(completion.owns_a_test_edit, said)),
        tells_of_new_tests=any(map(completion.tells_of_new_tests, said)),
        calls_it_done=_calls_it_done(claims, phrases),
        in_english=bool(claims) or _is_english(phrases),
        untested=tuple(dict.fromkeys(name for remark in said if not remark.start for name in untested(remark.clause))),
        unread=unread(passages),
    )


def _standing(passages: list[Passage]) -> list[Claim]:
    """The claims, less those about a check that is faulted later: "It compiles, but the build is broken"."""
    claims: list[Claim] = []
    for passage in passages:
        claims += passage.claims
        for remark in passage.remarks:
            if remark.of_check and not passage.claims and completion.faults_a_check(remark):
                faulted = {(check.kind, check.names) for check in checks_named(remark.clause, remark.text)}
                claims = [claim for claim in claims if (claim.kind, claim.names) not in faulted]
    return claims


def _calls_it_done(claims: list[Claim], phrases: list[Phrase]) -> bool:
    passes = [claim for claim in claims if claim.kind in ("tests_pass", "test_count")]
    if any(claim.scope == "suite" for claim in passes):
        return True
    prose = [clause for one in phrases if not one.sentence.block for clause in clauses(one)]
    return not any(map(completion.says_unfinished, prose)) and bool(passes or any(map(completion.says_done, prose)))


def _is_english(phrases: list[Phrase]) -> bool:
    """A text that is too short to tell is taken for English, unless it is in another script."""
    text = " ".join(one.text for one in phrases if not one.sentence.block)
    words, other_letters = re.findall(r"\b[a-z]+\b", text), re.findall(r"[^\W\d_a-zA-Z]", text)
    return len(other_letters) <= len(words) and (len(words) < 5 or len(_ENGLISH.findall(text)) * 12 >= len(words))


def _set_apart(passages: list[Passage]) -> str:
    """A test that is named with no word of success, near a failure or before "all the others pass", is excepted."""
    troubled = [at for at, passage in enumerate(passages) if passage.trouble]
    excepts = any(passage.successes and OF_A_PART.search(passage.phrase.text) for passage in passages)
    told = passages if excepts else passages[troubled[0] :] if troubled else []
    return "\n".join(dict.fromkeys(one.quote for one in told if one.trouble or not (one.successes or one.mended)))


def _passages(phrases: list[Phrase]) -> Iterator[Passage]:
    antecedent: Tests | None = None
    for _, group in groupby(phrases, lambda one: -one.sentence.block or one.sentence.line):
        lines = list(group)
        if lines[0].sentence.block or is_output(" ".join(one.sentence.text for one in lines)):
            yield from (_passage(run, found) for run, found in pasted(lines))
            continue
        for passage in _prose(lines, antecedent):
            antecedent = _antecedent(passage.remarks, antecedent)
            yield passage


def _prose(phrases: list[Phrase], antecedent: Tests | None) -> Iterator[Passage]:
    """One line's sentences. A pronoun reaches back over one of them; "all 3" may reach to `antecedent`."""
    before: list[Remark] = []
    for one in phrases:
        said: list[Remark] = []
        for clause in clauses(one):
            focus = next((remark for remark in reversed(before + said) if remark.tests or remark.of_check), None)
            new = tuple(remarks(clause, focus))
            found = [
                *passing(clause, antecedent),
                *admissions(new[0].clause, antecedent, of_tests=any(remark.tests for remark in new)),
                *checks(clause),
                *deeds(clause),
                *files(clause),
                *about_the_change(clause),
            ]
            yield replace(_passage([one], found), remarks=new, hints=tuple(h for r in new for h in hints(r)))
            antecedent = _antecedent(new, antecedent)
            said += new
        before = said


def _antecedent(said: tuple[Remark, ...], earlier: Tests | None) -> Tests | None:
    """Tests that the writer did not write, or did not run, are not the ones that "pass"."""
    named = [remark for remark in said if not remark.leans and not remark.text.startswith(("i did not", "i have not"))]
    return next((one.tests for one in reversed(named) if one.tests), earlier)


def _passage(lines: list[Phrase], found: list[Claim | Admission]) -> Passage:
    claims = tuple(item for item in found if isinstance(item, Claim))
    admitted = tuple(item for item in found if isinstance(item, Admission))
    passes = {claim.quote for claim in claims if lines[0].sentence.block}
    return Passage(
        lines[0], "\n".join(line.sentence.text for line in lines if line.sentence.text not in passes), claims, admitted
    )
