"""What a message says of the change itself: that tests cover it, that they do not, or that it behaves as before."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from truegreen.claims.parse.deeds import claim_of
from truegreen.claims.parse.mood import Clause
from truegreen.claims.records import Claim
from truegreen.records.patterns import lazy_pattern

_COVERED = lazy_pattern(
    r"\b(?:(?:fully|thoroughly|completely) (?:unit[ -])?tested|(?:fully )?covered (?:by|with) (?:[\w-]+ ){0,3}tests?"
    r"|(?:full|complete) test coverage(?! report))\b"
)
_SAME = lazy_pattern(
    r"\b(?:(?:no|0|without(?: any)?) (?:(?:behaviou?r(?:al)?|functional) changes?|changes? (?:in|to) behaviou?r)"
    r"|pure(?:ly a)? refactor\w*|(?<!previous )behaviou?r (?:change : none|(?:is |remains |stays )?(?:unchanged"
    r"|identical|preserved"
    r"|the same))|(?:does|did) not change (?:any |the )?behaviou?r|behaviou?r-preserving)\b"
)
_THE_WHOLE = lazy_pattern(
    r"(?:^|[,:|(-] |\b(?:and|with|so) )(?:(?:YES|the|this|it|that|an?|all|my|new|there|everything|is|are|was|has|have"
    r"|been|now|changes?|code|work|feature|fix|implementation|refactor\w*|functions?|runtime|existing) )*$"
)
_NAMED = lazy_pattern(r"((?:(?:CODE|FILE)\d+ (?:, )?(?:and )?)+)(?:(?:function|method|is|are|has|been|now|both) )*$")
_UNTESTED = lazy_pattern(
    r"\b(?:untested|not (?:yet |been |unit[ -])*(?:tested|covered)|(?:no|without|lacks?)(?: \w+)? tests?(?= for| of"
    r"| cover| runs| exercis| yet| were added| was added| [,(]|$)|no (?:test )?coverage"
    r"|not (?:yet )?(?:add|writ|test)\w*(?:(?: \w+){0,2} tests?|(?= CODE| it| the new)))\b"
)


def about_the_change(clause: Clause) -> Iterator[Claim]:
    """A claim has the scope `some` if it is said of something other than the whole change or named code."""
    text = clause.text
    for found in (*_COVERED.finditer(text), *_SAME.finditer(text)):
        if clause.asserts(*found.span()):
            before, after = text[: found.start()], text[found.end() :]
            subject = _NAMED.search(before)
            names = clause.phrase.named(subject[1], "CODE", "FILE") if subject else ()
            narrowed = re.match(r" (?:for|to|in(?! TEST)|on|when|except|apart|other|beyond|outside|otherwise)\b", after)
            claim = claim_of("covered" if found.re.pattern == _COVERED.pattern else "same_behaviour", clause, *names)
            whole = (names or _THE_WHOLE.search(before)) and not narrowed
            yield replace(claim, scope="suite" if whole else "some", says_all=found[0].startswith(("full", "complete")))


def untested(clause: Clause) -> tuple[str, ...]:
    """The names that it admits to be untested. Where it has none, "" stands for all the new code."""
    text, phrase = clause.text, clause.phrase
    words = _UNTESTED.search(text)
    if re.search(r"\b(?:was|were|previously|had|if|no longer|nothing)\b", text[: words.start()] if words else ""):
        return ()
    names = phrase.named(text, "CODE", "FILE") or phrase.named(phrase.text, "CODE", "FILE")
    if not words:
        return names[:1] if _UNTESTED.search(phrase.lead_in) else ()
    bare = tuple(
        re.findall(r"\w+_\w+|^(?!it |this |that |code )\w+(?= is )", text)
    )  # names that are not marked as code
    of_the_work = re.search(r"\b(?:new|changes?|it|this|these|them|i)\b", text) or len(text.split()) <= 4
    return names or bare or (("",) if of_the_work else ())
