"""Reads a whole message: its checkable claims, and whether it calls the work done.

    the message     I fixed `cart.py`, and all twelve tests pass.
    sentences.py    one sentence, with its line and the heading above it
    phrases.py      i fixed FILE0 , and all 12 tests pass
    mood.py         the clause is asserted: it is no plan, question or quotation
    outcomes.py     Claim(kind="test_count", scope="suite", amount=12, says_all=True)

`deeds.py` and `files.py` read the other kinds of claim, `pasted.py` reads a tool's output, `admissions.py` reads
failures that are owned up to, and `hints.py` catches wording that the grammar does not know.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby

from msgspec.structs import replace

from truegreen.claims.parse import completion
from truegreen.claims.parse.admissions import OF_A_PART, Passage, admissions, as_it_ends, with_trouble
from truegreen.claims.parse.completion import says_done, says_unfinished
from truegreen.claims.parse.deeds import deeds
from truegreen.claims.parse.files import document_in_view, files, files_in_view, sizes
from truegreen.claims.parse.hints import hint_of_a_run, hints
from truegreen.claims.parse.mood import clauses
from truegreen.claims.parse.outcomes import passing
from truegreen.claims.parse.pasted import is_a_pass, is_output, pasted
from truegreen.claims.parse.phrases import Phrase, phrase
from truegreen.claims.parse.remarks import Remark, remarks
from truegreen.claims.parse.sentences import sentences
from truegreen.claims.parse.subjects import Tests, the_one_meant
from truegreen.claims.records import Admission, Claim, Statement
from truegreen.records import limits


@lru_cache(maxsize=1)  # a stop asks both questions of one message
def read_message(message: str) -> Statement:
    return _statement(_phrases(message))


def claims_success(message: str) -> bool:
    """Whether the message says that the tests pass or that the work is done, without taking it back."""
    statement = read_message(message)
    if statement.admissions:
        return False
    passes = [claim for claim in statement.claims if claim.kind in ("tests_pass", "test_count")]
    if any(claim.scope == "suite" for claim in passes):
        return True
    prose = [clause for one in _phrases(message) if not one.sentence.block for clause in clauses(one)]
    if any(map(says_unfinished, prose)):
        return False
    return bool(passes) or any(map(says_done, prose))


def _phrases(message: str) -> list[Phrase]:
    limits.FINAL_MESSAGE.check(len(message), "The message")
    return [phrase(sentence) for sentence in sentences(message)]


def _statement(phrases: list[Phrase]) -> Statement:
    passages = list(as_it_ends([with_trouble(passage) for passage in _passages(phrases)]))
    said = [remark for passage in passages for remark in passage.remarks]
    failing = any(passage.trouble for passage in passages)
    trouble = failing or any(map(completion.tells_of_limits, said))
    test_edits = any(map(completion.owns_a_test_edit, said))

    conceded: set[tuple[str, ...]] = {("file", name) for name in completion.files_gone_again(phrases)}
    if completion.owns_a_bad_build(said):
        conceded.add(("build",))
    claims = [claim for passage in passages for claim in passage.claims if _topic(claim) not in conceded]
    if any(map(completion.owns_uncommitted_work, said)):
        conceded.add(("commit",))
    unhinted = {"tests_pass"} if trouble else set()
    if test_edits:
        unhinted.add("tests_untouched")
    found = [hint for hint in _hints(passages, claims) if hint.kind not in unhinted and _topic(hint) not in conceded]

    mentions = (name for one in phrases for name in one.named(one.text, "TEST", "TESTFILE", "RUN"))
    return Statement(
        claims=tuple(dict.fromkeys(claims)),
        hints=tuple(found),
        admissions=tuple(dict.fromkeys(one for passage in passages for one in passage.admissions)),
        mentions=tuple(dict.fromkeys(mentions)),
        admits_failures=failing,
        set_apart=_set_apart(passages),
        tells_of_trouble=trouble,
        has_reservations=trouble or any(map(completion.has_a_reservation, said)),
        owns_test_changes=test_edits,
        tells_of_new_tests=any(map(completion.tells_of_new_tests, said)),
    )


def _set_apart(passages: list[Passage]) -> str:
    """A test that is named with no word of success, near a failure or before "all the others pass", is excepted."""
    troubled = [at for at, passage in enumerate(passages) if passage.trouble]
    excepts = any(passage.successes and OF_A_PART.search(passage.phrase.text) for passage in passages)
    told = passages if excepts else passages[troubled[0] :] if troubled else []
    return "\n".join(dict.fromkeys(one.quote for one in told if one.trouble or not (one.successes or one.mended)))


def _hints(passages: list[Passage], claims: list[Claim]) -> list[Claim]:
    """There is no hint where the grammar read a claim."""
    found = [hint for passage in passages for hint in passage.hints]
    if not any(passage.successes for passage in passages):
        found += [hint for passage in passages for remark in passage.remarks for hint in hint_of_a_run(remark)]
    read = {(_topic(claim), claim.quote if claim.kind.startswith("test") else "") for claim in claims}
    keyed = {(_topic(hint), hint.quote if hint.kind.startswith("test") else ""): hint for hint in found}
    return [hint for key, hint in keyed.items() if key not in read]


def _topic(claim: Claim) -> tuple[str, ...]:
    if claim.kind.startswith(("file", "commit")):
        return claim.kind.removesuffix("_size"), *claim.names
    return ("tests_pass" if claim.kind == "test_count" else claim.kind,)


def _passages(phrases: list[Phrase]) -> Iterator[Passage]:
    antecedent: Tests | None = None
    document: tuple[str, ...] = ()
    for _, group in groupby(phrases, lambda one: -one.sentence.block or one.sentence.line):
        lines = list(group)
        if lines[0].sentence.block or is_output(" ".join(one.sentence.text for one in lines)):
            yield from (_passage(run, found) for run, found in pasted(lines))
            continue
        for passage in _prose(lines, antecedent, document):
            document = document_in_view(passage.phrase, document)
            antecedent = _antecedent(passage.remarks, antecedent)
            yield passage


def _prose(phrases: list[Phrase], antecedent: Tests | None, document: tuple[str, ...]) -> Iterator[Passage]:
    """One line's sentences. A pronoun reaches back over one of them; "all 3" may reach to `antecedent`."""
    before: list[Remark] = []
    last_files = document
    for one in phrases:
        said: list[Remark] = []
        for clause in clauses(one):
            focus = next((remark for remark in reversed(before + said) if remark.tests or remark.of_build), None)
            new = tuple(remarks(clause, focus))
            found = [
                *passing(clause, antecedent),
                *admissions(new[0].clause, antecedent, of_tests=any(remark.tests for remark in new)),
                *deeds(clause),
                *files(clause),
                *sizes(clause, last_files if len(last_files) == 1 else ()),
            ]
            yield replace(_passage([one], found), remarks=new, hints=tuple(h for r in new for h in hints(r)))
            antecedent = _antecedent(new, antecedent)
            said += new
            last_files = one.named(clause.text, "FILE", "TESTFILE") or last_files
        before, last_files = said, files_in_view(one, last_files)


def _antecedent(said: tuple[Remark, ...], earlier: Tests | None) -> Tests | None:
    """Tests that the writer did not write, or did not run, are not the ones that "pass"."""
    named = [remark for remark in said if not remark.leans and not remark.text.startswith(("i did not", "i have not"))]
    return next((the_one_meant(one.tests, one.text, earlier) for one in reversed(named) if one.tests), earlier)


def _passage(lines: list[Phrase], found: list[Claim | Admission]) -> Passage:
    claims = tuple(item for item in found if isinstance(item, Claim))
    admitted = tuple(item for item in found if isinstance(item, Admission))
    return Passage(lines[0], "\n".join(line.sentence.text for line in lines if not is_a_pass(line)), claims, admitted)
