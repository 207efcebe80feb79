"""Whether words are asserted: said by the writer, as a fact, about how things stand now.

Questions, conditions, plans, orders, hopes, denials, other people's words and accounts of an earlier
state are not. Some markers govern the rest of their clause; others reach only to the next comma or "and".
"""

import re
from collections.abc import Iterator

from msgspec import Struct

from truegreen.claims.parse.phrases import Phrase
from truegreen.records.patterns import lazy_pattern

_BREAK = lazy_pattern(
    r" (?:;|but|(?:al)?though|however|whereas|because|(?<!have )since|, (?:while|yet)|(?<!\d )- (?=i |now |the "
    r"|all ))\s"
)
_ORDER = (
    r"(?:please |just |then |now |(?:first|next|before \w+ing) , )?(?:run|re-?run|make(?! test)|ensure|check|verify"
    r"|confirm|get|fix|create|add|write|try|use|keep|let|wait|see(?= if| whether| that)|set|install|consider|remember"
    r"|to) (?![:|]|YES|\d+ passed|recap|summari)"
)
_WIDE = lazy_pattern(
    rf"^(?:NO |{_ORDER})|: (?:verify|ensure) |\b(?:if|unless|until(?! \w+ (?:\w+ )?(?:passed|went|were))|whether"
    rf"|assuming|provided that"
    r"|as soon as|in case|suppose|(?:i|we|you) (?:will(?! not| find| notice)|would|can(?! confirm| report| see"
    r"| now confirm)|should|need to|plan to|still need|am going)|next(?: steps?)? [,:i]|todo|to do :|goal|plan :"
    r"|criteri\w+|requirement|suggested|options?|alternatively|for example|example(?= :)|e\.g)\b"
)
_WIDE_IN_THE_PRESENT = lazy_pattern(
    r"\b(?:once(?! per| more| again| a )|when|whenever|after (?:you|that|this is|which))\b"
)
_NEAR = lazy_pattern(
    r"\b(?:will(?! find| notice)|would|should|could|might|may|must|shall|hop\w+|expect(?:s|ing)?|think|believe"
    r"|assum\w+|probably|likely|presumably|seems?|appears?|wants?|wanted|needs?|requires|tr(?:y|ied|ying)|attempt\w*"
    r"|aim\w*|going to|about to|said|says|claim\w*|asked|told|stat(?:es|ed)|according to|pretend\w*|wrongly|falsely"
    r"|unable|unsure|unclear|doubt|not|never|neither|nor|none|without|instead of|rather than|prevent\w*|fail(?:ed"
    r"|s)? to|yet to|(?<!managed )(?<!able )to (?:get|make|keep|have|see|be)|make sure|(?:getting|making|keeping"
    r"|having)|waiting|working (?:on|toward\w*))\b"
)
_PURPOSE = lazy_pattern(r"\bto (?:check|verify|confirm|ensure)\b")
EARLIER = lazy_pattern(
    r"\b(?:(?<!as )before(?! and| (?!mak|chang|touch|start|fix|appl)\w+ing| you)|previously(?![ -](?:fail|red|broken"
    r"|skipped))|originally|initially|at first|(?<!on the )(?:first|initial) (?:run|attempt|try)"
    r"|scratch copy|temporarily|(?<!from )earlier|used to|baseline|prior to|(?:on|at|against) (?:the )?(?:main|master"
    r"|base|old)|without (?:the|my|this) (?:fix|change|patch)|when i started|at the start)\b"
)
_CONDITION_AFTER = lazy_pattern(
    r"\b(?:if|unless|only|once you|when(?! i | run with)|in isolation|individually|sometimes|NO)\b"
)
_NOT_NOW_LEAD_IN = lazy_pattern(
    r"\b(?:plan(?:ned)?|next(?: steps?)?|todo|to do|remaining|goals?|criteria|expected(?: output| result)?|examples?"
    r"|before|baseline|suggest\w+|follow-ups?|not done|left|definition of done|how to \w+|you (?:should|can|will)|will"
    r"|would|should|asked|said|says|wrote :|previously|initially)\b|^(?:to (?!recap|sum|be |wrap)\w+|if|once)\b"
)


class Clause(Struct, frozen=True):
    phrase: Phrase
    text: str

    def asserts(self, start: int, end: int) -> bool:
        """Whether the words from `start` to `end` are asserted."""
        before, words, after = self.text[:start], self.text[start:end], self.text[end:]
        if _is_question(self.text, after) or _set_aside(self.phrase):
            return False
        before = re.sub(r"\([^()]*\)", "", before)
        before = before.rpartition(" : ")[2] if re.match(_ORDER, before) and "make sure" not in before else before
        before = _from_the_last_joint(before)
        past = re.search(r"[^e]ed\b", words) and not re.search(r"\b(?:is|are|has|have)\b", before[-9:] + words)
        if _WIDE.search(f"{before}{words} " if before else "") or (_WIDE_IN_THE_PRESENT.search(before) and not past):
            return False
        near = re.split(r"[,:|]| - |\b(?:and|so)\b", before)[-1]
        if _NEAR.search(near) or (_PURPOSE.search(near) and not re.search(r"\b(?:re-?)?ran\b", before)):
            return False
        following = re.split(r"[,(]| - |\b(?:and|so|as|except|which|that)\b", after)[0]
        earlier = EARLIER.search(f"{_same_time(before)} , {following}")
        return not (earlier and "now" not in words.split()) and not _CONDITION_AFTER.search(following)


def clauses(phrase: Phrase) -> Iterator[Clause]:
    text = re.sub(r"\b(all|everything|every test) but\b", r"\1 except", phrase.text)
    return (Clause(phrase, part.strip(" ,")) for part in _BREAK.split(text))


def _from_the_last_joint(before: str) -> str:
    """A mood ends where a new statement starts: "it retries when ..., and the tests pass", "to be safe, I ran"."""
    if re.match(r"(?:if|once|when(?! i )|unless|assuming)\b", before) or EARLIER.match(before):
        return before
    if deed := re.search(r"(?:.* ,|^to be \w+) (?=i (?:also |have |then )*(?:\w+ed|wrote|ran|made|put|$))", before):
        return before[deed.end() :]
    first, joint, last = before.rpartition(" , and ")
    return last if joint and not re.match(_ORDER, first) and not _NEAR.search(first) else before


def _same_time(before: str) -> str:
    """A time that opens a clause ("Before the fix, ...") holds until another is named."""
    return re.split(r"\b(?:after|now)\b" if EARLIER.match(before) else r"\b(?:and|after|now)\b", before)[-1]


def _is_question(text: str, after: str) -> bool:
    """A statement may end in an offer: "Tests pass, want me to commit?"."""
    opens_as_one = re.match(r"(?:do|does|did|are|is|have|has|can|could|should|shall|why|what|how)\b", text)
    return text.endswith("?") and bool(opens_as_one or not re.search(r"[,-] ", after))


def _set_aside(phrase: Phrase) -> bool:
    """Under a heading such as "Next steps", or in a block quotation."""
    if phrase.sentence.text.startswith(">") and not phrase.lead_in.endswith(":"):
        return True
    if re.search(r"\byou (?:should|will) see\b", phrase.lead_in):
        return True
    if "YES" in phrase.text[:4] and not phrase.sentence.block:
        return False  # a ticked box, even under "Test plan"
    if phrase.lead_in.startswith("|") or re.search(r"\b(?:after(?! you)|now|result|as expected)\b", phrase.lead_in):
        return False
    heading_only = not phrase.lead_in.endswith(":") and re.search(r"\b(?:all|now|i)\b", phrase.text)
    return bool(_NOT_NOW_LEAD_IN.search(phrase.lead_in)) and not (heading_only and not phrase.sentence.block)
