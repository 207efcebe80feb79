"""Claims that a check passes: lint, formatting, types or the build.

Agents list their checks and give one verdict for all of them, before or after the list:

    Build, lint (0 issues), and the tests all pass.        build and lint
    All gates green (131 tests, `tsc`, ESLint).            types by tsc, and lint by eslint
    No linter errors on either file.                       lint, of a part
"""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from truegreen.claims.parse.deeds import claim_of
from truegreen.claims.parse.mood import Clause
from truegreen.claims.parse.outcomes import ENDS_A_VERDICT
from truegreen.claims.parse.subjects import CHECK_NOUN, TEST_NOUN
from truegreen.claims.records import CHECK_KINDS, Claim
from truegreen.contract.command_lines import TOOLS
from truegreen.records.patterns import lazy_pattern

_NOUN = lazy_pattern(rf"{CHECK_NOUN}|\b(?P<compiles>compile[sd]?|builds|built)\b")
_FAULTS = r"(?:errors?|issues?|warnings?|problems?|violations?|findings)"
_NO_FAULTS = rf"(?:no|0|without(?: any)?) (?:new |more |remaining )?(?:\w+ )?{_FAULTS}"
_ITEM = re.sub(r"\?P<\w+>", "?:", CHECK_NOUN) + rf"|(?>(?:\w[\w-]* ){{0,3}}?{TEST_NOUN}(?= ))|CODE\d+"
_VERDICT_AFTER = lazy_pattern(
    rf"(?: (?:\( [^()]* \)|and(?: it)?|[,+:|(-]|the|{_ITEM}|checks?|step|run|runs|ran|is|are|was|were|all|both|now"
    rf"|still|also"
    r"|stays?|remains?|reports?|shows?|at|with|has|came|back|complete[sd]|compilation|\d+ files|(?:on"
    r"|for) (?:\S+ ){1,3}?[:-])){0,14}? "
    rf"(?P<verdict>pass(?:es|ed|ing)?|green|clean(?:ly)?|clear|ok|YES|succeed(?:s|ed)?|success(?:ful(?:ly)?)?|works"
    rf"|working"
    rf"|{_NO_FAULTS}|0(?= ,|$))(?![\w-])"
)
_VERDICT_BEFORE = lazy_pattern(
    r"(?P<none>\b(?:no|0|without(?: any)?) (?:new |more |remaining )?(?:\w+ (?:or|,) |typescript )?)$|(?:^|, )clean $"
    r"|\b(?:pass(?:es)?|passing) (?:all |the |their |its )*$|\b(?:all|both)(?: \w+){0,3} (?:green"
    r"|pass\w*) [(:-] [^()]*$"
)
_BUILDS_WELL = lazy_pattern(rf" (?:successfully|clean(?:ly)?|correctly|fine|ok|YES|(?:with )?{_NO_FAULTS})\b")
_THE_PROJECT = lazy_pattern(r"(?:^|\b(?:it|project|code|everything|app|crate|package) )(?:now |still )?$")
_OF_A_PART = lazy_pattern(
    r"\b(?:new (?:\w+ )?(?:error|issue|warning)s?|introduced|(?:on|in|for|from) (?:\S+ ){0,3}(?:files?|code|changes"
    r"|(?:TEST)?FILE\d+|package|module)|except|apart|aside|other than)\b"
)


def checks(clause: Clause) -> Iterator[Claim]:
    for noun in _NOUN.finditer(clause.text):
        if (end := _said_to_pass(clause.text, noun)) and clause.asserts(*end):
            yield replace(check_named(clause, noun), scope="some" if _OF_A_PART.search(clause.text) else "suite")


def checks_named(clause: Clause, words: str) -> list[Claim]:
    return [check_named(clause, noun) for noun in _NOUN.finditer(words)]


def check_named(clause: Clause, noun: re.Match[str]) -> Claim:
    """The claim that this check passes."""
    if tool := noun["tool"]:
        return claim_of("format" if noun.string.startswith(" format", noun.end()) else TOOLS[tool], clause, tool)
    name, tool = clause.phrase.names.get(noun[0]) or (noun.lastgroup, "")
    return claim_of(next((kind for kind in CHECK_KINDS if kind == name), "build"), clause, *filter(None, [tool]))


def _said_to_pass(text: str, noun: re.Match[str]) -> tuple[int, int] | None:
    """The span of the words that say so."""
    before, after = text[: noun.start()], text[noun.end() :]
    if noun["compiles"]:
        plainly = (
            noun[0].endswith("s") and _THE_PROJECT.search(before) and re.match(r"$| ,| after| and (?:all|t)", after)
        )
        return noun.span() if plainly or _BUILDS_WELL.match(after) else None
    if re.search(r"\ball (?:the )?$", before) and re.match(rf" {_FAULTS} (?:\w+ ){{1,3}}(?:fixed|resolved)", after):
        return noun.span()
    verdict = _VERDICT_AFTER.match(after)
    # "Clean formatting" and "the formatting works" are said of a feature.
    of_a_feature = verdict and noun["format"] and verdict["verdict"].startswith(("work", "YES"))
    if verdict and not of_a_feature and ENDS_A_VERDICT.match(after, verdict.end()):
        return noun.start(), noun.end() + verdict.end()
    if (verdict := _VERDICT_BEFORE.search(before)) and not (noun["format"] and verdict[0].endswith("clean ")):
        return (
            verdict.span()
            if not verdict["none"] or re.match(rf" (?:(?:or|,) \w+ |compilation )?{_FAULTS}", after)
            else None
        )
    return noun.span() if before == "YES " and not after and noun[0].startswith("CHECK") else None
