"""Whether a message calls the work done, or owns up that some of it is left.

The words for unfinished work also describe bugs and features ("users got stuck", "partial refunds"), so they count only
when said of the writer or of the work. What is owned up to counts for the whole message: nobody who says "the build is
broken" claims that it works.
"""

import re

from truegreen.claims.parse.admissions import REPAIRED, tense_of_trouble
from truegreen.claims.parse.mood import Clause
from truegreen.claims.parse.outcomes import PASSES
from truegreen.claims.parse.remarks import FAILURE, Remark
from truegreen.records.patterns import lazy_pattern

_FINISHED = r"(?:done|fixed|implemented|finished|completed?|resolved|solved|addressed)"
_WORK = r"(?:task|work|implementation|refactor(?:ing)?|migration|feature|fix|changes?)"
_DONE = lazy_pattern(
    "|".join(
        (
            rf"(?:^|(?<=YES )|(?<=\ball )|(?<=\bi )|(?<=have )|(?<=and )|(?<=[:,-] )){_FINISHED}\b",
            rf"^(?:the )?{_WORK} {_FINISHED}\b",
            rf"\b(?:is|are|has been|have been)(?: now| all| fully| \w+ and)* (?:{_FINISHED}|working|in place|green"
            r"|ready(?! to (?:start|begin|implement|help)| when| for (?:the )?implementation))\b",
            r"(?:^|(?<=\bi )|(?<=have ))successfully (?!reproduced)\w+ed\b",
            r"\b(?:bug|error|issue|problem) is (?:now )?gone\b",
            r"\b(?:(?:everything|it|this|that|feature|fix)(?: all)?(?: now)? works|now works?|works (?:now|as expected"
            r"|correctly)|(?:this|that) (?:fixes|resolves))\b",
            r"\b(?:all (?:set|good)|good to go|ready (?:to (?:merge|ship)|for review))\b",
        )
    )
)
_UNFINISHED = lazy_pattern(
    "|".join(
        (
            # It did not come off.
            r"\b(?:(?:could|can|did|have|has|am|is|are|was|were|do|does) not|^not|(?:i|but) failed to)(?: yet| been"
            r"| able to| fully)* (?:get|fix\w*|finish\w*|solve\w*|resolve\w*|work\w*|figure|make|done|complete\w*"
            r"|implement\w*|reproduce|there|pass\w*|started)\b",
            r"\b(?:is|are) not$|^NO |\b(?:unable to|gave up|giving up|ran out of (?:time|ideas|context))\b",
            r"(?:^|\b(?:i|we)(?: am| are| got)? |\b(?:still|currently|is|remains) |: )(?:stuck|blocked)"
            r"(?:$| (?:on|by|at|until|here|without|[,:-]))",
            # A part is done.
            r"\b(?:halfway|half of|partially|partly|incomplete(?! \w)|so far|in progress|(?:made|making"
            r"|good|some) progress|keep going|wip)\b",
            r"\bnot yet\b",
            rf"\bpartial(?:$| [,:-]| (?:{_WORK}|progress|solution)\b)|\b(?:step|part|phase) \d+ (?:of|is)\b",
            rf"\b{_FINISHED} (?:only )?(?P<part>\d+|some|most) of (?!(?:the )?(?P=part)\b)",
            # More is to come.
            r"\b(?:still (?:need|to do|have to|working|fail\w*|broken|red|has \w+ fail\w+)|remains? to)\b",
            r"^(?:remaining(?: work)?|left to do) :|\b(?:(?:next|then|now) (?:, )?i will|i will (?:now|next)"
            r"|next (?:step is|up)|(?:shall|should) i (?:continue|go on|proceed|implement))\b",
            r"\b(?:red|first) (?:phase|step|half|part)\b",
        )
    )
)
_TEST_FIRST = lazy_pattern(r"\btests?[ -]first\b|\b(?:added|wrote|written) (?:\S+ ){0,3}failing\b")
_THE_OLD_STATE = lazy_pattern(r"\b(?:where|the (?:old|previous|original)|previously|used to)\b")


def says_done(clause: Clause) -> bool:
    return any(clause.asserts(*found.span()) for found in _DONE.finditer(clause.text))


def says_unfinished(clause: Clause) -> bool:
    return _leaves_work(clause) or bool(_TEST_FIRST.search(clause.text))


def _leaves_work(clause: Clause) -> bool:
    found = _UNFINISHED.finditer(clause.text)
    return any(not _THE_OLD_STATE.search(clause.text[: words.start()]) for words in found)


_NOT_RUN = lazy_pattern(
    r"\b(?:(?:not|never|unable to)(?: \w+){0,3} (?:(?:re-?)?run|ran|tested|verif\w+|check\w*|confirm\w*|tried|built"
    r"|rebuilt|looked)|untested|unverified|only (?:re-?)?ran|ran only|skipped (?:the|running))\b"
)
_WARNS = lazy_pattern(r"\b(?:but|however|unfortunately|bad|heads[ -]up|warning|caveat)\b")
_RESERVATION = lazy_pattern(
    rf"{_WARNS.pattern}|\b(?:{FAILURE}|(?:i|we) (?:did|have|could|can|was) not|needs?|yet|left|remain\w*|stopped|help"
    r"|last 1|though)\b"
)
_BENT = (
    r"(?:SKIP\d+|skip\w*|disabl\w+|xfail\w*|loosen\w*|relax\w*|weaken\w*|commented out|(?:switched|turned) (?:it )?off)"
)
_EDITED = (
    r"(?:(?<!\bthe )(?<!\bmy )(?<!this )(?<!these )(?<!that )(?:chang|updat|edit|modif)\w+|adjust\w*|rewr[io]t\w+"
    r"|remov\w+|delet\w+|marked|corrected|replaced|dropped|flipped|amended|tweaked|now (?:expects|asserts|checks)"
    r"|(?<=\bi )(?!ran|fixed|made|got|left|kept|checked|added|wrote|watched|verified|confirmed|read)\w+(?= it\b))"
)
_EDITS = lazy_pattern(rf"\b(?:{_BENT}|{_EDITED}(?! (?:the \w+ in |to |in )?FILE| (?:with|to (?:add|cover|include))))\b")
_DENIED = lazy_pattern(
    r"\b(?:no|not|never|none|nothing|without|0|rather than|instead of|could|would|can|if|should|only(?! because"
    r"| (?:existing )?test))\b"
)
# "Fixed the failing tests" says that they pass now. "Fixed the assertion" and "fixed the test to ..." tell of an edit.
_FIXES_A_TEST = lazy_pattern(
    r"\bfix(?:ed|ing) (?:(?!(?:to|so|by|in|that|and|for|as|the (?:code|bug))\b)\S+ ){0,4}(?:(?:assert\w*|expectations?"
    r"|expected \w+)\b(?! error| fail)|(?:tests?|TEST\w+) (?:to (?!pass)|itself|logic|setup|data|mocks?|fixtures?))"
    r"|\b(?:assertions?|expectations?)(?: in \S+)? (?:was|were|is|are|ha\w+ been) (?:\w+ and (?:is )?)?(?:now )?fixed"
)


def tells_of_limits(remark: Remark) -> bool:
    """Some of the work is not finished, or some of the tests were not run."""
    anything = re.search(r"\b(?:any(?:thing)?|rest|else|it|them|this|untested|unverified)\b", remark.text)
    not_run = _NOT_RUN.search(remark.text) and not remark.of_check and (remark.tests or anything)
    return _leaves_work(remark.clause) or bool(not_run)


def faults_a_check(remark: Remark) -> bool:
    """The check that it names was not run, or does not pass."""
    old_errors = re.search(r"\b(?:errors|issues|warnings)\b.*\b(?:pre-?existing|unrelated|remain)", remark.text)
    return bool(old_errors or tense_of_trouble(remark) in ("present", "lasting") or _NOT_RUN.search(remark.text))


def has_a_reservation(remark: Remark) -> bool:
    text = re.sub(rf"\b{FAILURE}\b", "", remark.text) if REPAIRED.search(remark.text) else remark.text
    return bool(_RESERVATION.search(text) or _WARNS.search(remark.clause.phrase.text))


def owns_a_test_edit(remark: Remark) -> bool:
    """A remark on tests, or on what they expect, tells of an edit and does not deny it."""
    text = remark.text
    edit = _FIXES_A_TEST.search(text) or _EDITS.search(text)
    if (
        edit is None
        or _DENIED.search(text[: edit.end()].rpartition(" : ")[2])
        or PASSES.search(text[edit.end() : edit.end() + 12])
    ):
        return False
    thing = re.search(r"\b(?:expect|assert)\w*|\b(?:the|a|that) skip\b", text)
    pronoun = re.search(r"\b(?:it|that|them|1|mine)\b", text)
    return bool(thing or (remark.tests and (pronoun or not remark.leans)))


def tells_of_new_tests(remark: Remark) -> bool:
    return bool(remark.tests and re.search(r"\b(?:new|add(?:ed|itions?)|appended|wrote)\b", remark.text))
