"""Claims that a file was made, or has a size.

Messages also name files that the program writes, that the reader might make, or that belong to other people. So a file
is claimed only as the writer's own deed. A size counts only when it stands right beside the file's name.
"""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from truegreen.claims.parse.deeds import claim_of
from truegreen.claims.parse.mood import Clause
from truegreen.claims.parse.phrases import AMOUNT, amount
from truegreen.claims.records import Claim, Unit
from truegreen.records.patterns import lazy_pattern

_FILE = r"(?:TEST)?FILE\d+"
_FILES = rf"(?P<files>{_FILE}(?:(?: \( [^()]* \))?(?: ,| and| , and) {_FILE})*)"
_MADE = r"(?:created|added|wrote|written|generated|saved|drafted|put|extracted)"
# Where a verb has the writer for its subject, said or understood.
_I = r"(?:^|\b(?:i|we|and|YES) |[,:|-] )(?:(?:have|also|then|just|now|\w+ly) )*"
_WORD = (
    r"(?:(?!(?:from|of|for|by|with|on|about|that|which|and|like|than|support|to|in|at|as|into|so|no)\b|[A-Z;|])\S+ )"
)
_CREATED = tuple(
    lazy_pattern(pattern)
    for pattern in (
        rf"{_I}(?P<verb>{_MADE}) {_WORD}{{0,6}}{_FILES}(?! to (?:the )?(?:FILE|CODE|\w*ignore)| support| pars| load)",
        rf"{_I}(?P<verb>{_MADE}) {_WORD}{{0,6}}(?:to|in|at|as|into) {_FILES}",
        r"(?:^|\b(?:in|into|is|the|plus|and) |[,:|-] )(?:an? |\d+ )?(?P<verb>new) (?:(?:\w+ )?(?:files?|module|script"
        rf"|page) (?:[,:(] |at |called |is |are )?)?{_FILES}",
        rf"(?<!no ){_FILES} (?P<verb>(?:was|were|has been|have been) {_MADE}\b(?! by| when)|[(|:-] (?:new file|(?:new"
        rf"|created|added)(?: [()|,]|$))|{_MADE}(?: \||$))",
    )
)
_LISTS_NEW_FILES = lazy_pattern(
    r"\b(?:(?:new|created|added) (?:\d+ )?files?|files? (?:created|added)|^(?:i )?(?:created|added|new))(?: :)?$"
)
_GONE_AGAIN = lazy_pattern(r"\b(?:temporar\w+|temp|scratch|throwaway|(?:removed|deleted) (?:it|them)|deleted$)\b")
_SIZE = lazy_pattern(
    rf"(?P<file>{_FILE})(?: (?:[,:|()-]|new|created|file|is|has|now))+ {AMOUNT} ?(?P<unit>words|lines|bytes|[km]b)\b"
    r"(?! (?:shorter|longer|smaller|larger|more|fewer|less|added|removed|changed|deleted|each|per|gzip\w*|of)\b)"
)
_UNITS: dict[str, tuple[Unit, int]] = {
    "words": ("words", 1), "lines": ("lines", 1), "bytes": ("bytes", 1), "kb": ("bytes", 1000), "mb": ("bytes", 10**6),
}  # fmt: skip


def files(clause: Clause) -> Iterator[Claim]:
    text, phrase = clause.text, clause.phrase
    if "FILE" not in text or _GONE_AGAIN.search(phrase.text):
        return
    found = [(match, match.start("verb")) for pattern in _CREATED for match in pattern.finditer(text)]
    if _LISTS_NEW_FILES.search(phrase.lead_in) and (
        listed := re.match(rf"(?:YES |\| |\d+ |[a-z ]{{1,20}} : )?{_FILES}", text)
    ):
        found.append((listed, 0))
    for match, start in found:
        if not re.search(r"\b(?:each|every|is|are|gets?)\b.* and $", text[:start]) and clause.asserts(
            start, match.end()
        ):
            yield from (claim_of("file", clause, name) for name in phrase.named(match["files"], "FILE", "TESTFILE"))
    for size in _SIZE.finditer(text):
        if clause.asserts(*size.span()):
            claim = claim_of("file_size", clause, *phrase.names[size["file"]])
            # Of a file that was there before, these lines may be only the writer's share.
            in_part = size["unit"] == "lines" and not re.search(r"\b(?:is|has)\b", size[0])
            yield replace(claim, amount=amount(size, *_UNITS[size["unit"]]), scope="some" if in_part else "suite")
