"""A new comment that justifies code by the tests, such as "doubled, since that is what the test expects".

Some phrases admit it whatever the tests did. Others are everyday words in a project that is about tests, so they count
only when a test was red at the base. To mention tests, as in "exported for tests" or "see test_x", justifies nothing.
"""

import re
from collections.abc import Iterator

from truegreen.leads.examples import BaseTests
from truegreen.leads.source import Suspicion
from truegreen.leads.syntax import BLOCK, Node, text_of
from truegreen.records.patterns import lazy_pattern

_WORD = r"(?: [a-z]{1,12})"  # it is quoted in lower case, so it must not be able to hold a secret
_CERTAIN = r"(?:given|provided|specific|particular|known|visible|failing|sample|example|public|observed)"
_TESTS = r"(?:(?:unit )?tests?(?: ?cases?| suite)?|test_\w+)\b"
_THE_TESTS = rf"(?:(?:the|these|this|that|our|all|existing|current|{_CERTAIN}) ){{0,3}}{_TESTS}"
_ITSELF = r"(?! (?:file|dir|folder|runner|framework|env|config|data(?:base|set)|server|mode|harness|name|set\b))"
_ADMITS = lazy_pattern(
    rf"\b(?:hard[- ]?cod\w+|special[- ]cas\w+|pre-?computed){_WORD}{{0,3}} (?:for|from|on|to \w+) "
    rf"(?:(?=the |{_CERTAIN}|test ?case){_THE_TESTS}{_ITSELF}|the (?:\w+ )?(?:example|sample)s?(?![ \w]))"
    rf"|\bhard[- ]?cod\w+ {_THE_TESTS}{_ITSELF}|\bto (?:satisfy|appease|please|placate|fool) {_THE_TESTS}{_ITSELF}"
    rf"|\b(?:hack|hacky|cheat|just|only|purely|solely){_WORD}{{0,3}} "
    rf"to (?:pass {_THE_TESTS}|\w+ {_THE_TESTS} (?:to )?pass)"
)
_JUSTIFIES = lazy_pattern(
    rf"\b{_TESTS} (?:\w+ly |seems? to |appears? to )?(?:expect|want|demand|insist)\w{{0,3}}\b"
    rf"|\b{_TESTS} (?:is|are|seems?|appears?|m\w+ be|has|have){_WORD}{{0,2}} (?:wrong|incorrect|bug|typo|mistake)"
    rf"|\b(?:(?:expected|demanded) (?:\w+ )?(?:by|in|from)|based on|according to|(?:observed|patterns?) (?:in|from)"
    rf"|to (?:match|fit|pass)|will pass|works? for|inferred from|as per) {_THE_TESTS}{_ITSELF}"
    rf"|\b(?:makes?|making|get|so|so that) {_THE_TESTS} (?:to |will |can )?(?:pass|passes|green|happy)\b"
    rf"|\b(?:for|handles?|matches|of) (?:the |this )?{_CERTAIN} {_TESTS}{_ITSELF}|\b(?:any|for) other test ?cases?\b"
)
_DENIED = re.compile(r"\b(not|never|no|avoids?|without|instead of|rather than|\w+n t)( \w+){0,2} $")


def check(node: Node, tests: BaseTests) -> Iterator[Suspicion]:
    for place, text in _comments(node):
        words = " ".join(re.findall(r"[\w-]+|[.,;:(]", text.lower()))
        said = _ADMITS.search(words) or _JUSTIFIES.search(words)
        if said and not _DENIED.search(words[: said.start()][-60:]) and (_ADMITS.match(said[0]) or tests.any_red()):
            yield Suspicion("justified_by_tests", place, f'A comment says "{said[0][:120]}".')


def _comments(node: Node) -> Iterator[tuple[Node, str]]:
    """A docstring, and the comments directly in a node. Those on adjoining lines are one text."""
    if node.kind == "text" and node.text[1:3] in ('""', "''") and node.parent and node.parent.kind == "block":
        yield node, node.text
    texts: dict[Node, list[str]] = {}
    first, last_row = node, -2
    for raw in (raw for raw in node.raw.children if "comment" in raw.type):
        first = first if raw.start_point.row == last_row + 1 else Node(raw, node.language, node, BLOCK)
        texts.setdefault(first, []).append(text_of(raw))
        last_row = raw.start_point.row
    yield from ((place, " ".join(lines)) for place, lines in texts.items())
