"""Layer 0: what code can establish about a deliverable's bytes."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from truegreen.contract.deliverables import format_of
from truegreen.contract.prose import count_words, find_phrase, folded
from truegreen.inspector.empty_runs import empty_run
from truegreen.inspector.formats import parse, text_of
from truegreen.inspector.hollow import hollowness, is_filler
from truegreen.inspector.markup import outline, visible
from truegreen.inspector.schemas import Schema
from truegreen.inspector.sections import find_sections
from truegreen.records import limits
from truegreen.records.codec import sha256
from truegreen.records.contract import Deliverable
from truegreen.records.deliverables import DeliverableFacts
from truegreen.records.findings import Excerpt

_ESCAPE = re.compile(r"""\\(?:u([0-9a-fA-F]{4})|(["/\\])|[nrt])""")


@dataclass(frozen=True, kw_only=True)
class Submission:
    path: str
    data: bytes
    terms: Deliverable
    task: str = ""
    schema: Schema | None = None


def differs(before: bytes | None, after: bytes) -> bool:
    """Saving a file again with other spacing, line ends or encoding does not change it."""
    old, new = text_of(before or b""), text_of(after)
    if before is None or old is None or new is None:
        return before != after
    return old.split() != new.split()


def measure(work: Submission) -> DeliverableFacts:
    limits.DELIVERABLE.check(len(work.data), work.path)
    facts = DeliverableFacts(
        path=work.path, state="text", sha256=sha256(work.data), format=format_of(work.terms, work.path)
    )
    if (text := text_of(work.data)) is None:
        return replace(facts, state="binary" if b"\0" in work.data else "undecodable")
    kind, place = hollowness(work.path, text, work.task) or empty_run(work.path, text) or (None, None)
    facts = _of_the_prose(replace(facts, hollow=kind, hollow_at=place), work.terms, text)
    return facts if facts.format == "text" or kind == "empty" else _of_the_data(facts, work, text)


def _of_the_prose(facts: DeliverableFacts, terms: Deliverable, text: str) -> DeliverableFacts:
    whole, shown = folded(text), folded(visible(text))
    unmarked = shown.replace("*", "").replace("`", "")  # emphasis inside a phrase does not break it

    def line_of(phrase: str, within: str, whole_words: bool) -> int:
        lines = (find_phrase(phrase, reading, whole_words=whole_words) for reading in (within, unmarked))
        return next(filter(None, lines), 0)

    # A comment meets no demand, unless a comment is demanded.
    wanted = {phrase: line_of(phrase, whole if "<!--" in phrase else shown, False) for phrase in terms.required}
    banned = {phrase: line_of(phrase, whole, True) for phrase in terms.forbidden}
    return replace(
        facts,
        words=count_words("\n".join(line for _, _, line in outline(text))),
        sections=find_sections(text, terms.sections),
        phrases={phrase: line for phrase, line in wanted.items() if line},
        forbidden={phrase: line for phrase, line in banned.items() if line},
    )


def _of_the_data(facts: DeliverableFacts, work: Submission, text: str) -> DeliverableFacts:
    data, flaw = parse(
        facts.format, text, guessed=not (work.terms.format or work.schema), for_a_schema=bool(work.schema)
    )
    if flaw:
        return replace(facts, parse_flaw=flaw)
    values = list(_values(data))
    facts = _with_escaped_phrases(facts, work.terms, text, data)
    if work.schema:
        facts = replace(facts, schema_flaws=work.schema.flaws(data))
    if facts.hollow == "punctuation" and (work.schema or (facts.format == "json" and isinstance(data, list | dict))):
        return replace(facts, hollow=None, hollow_at=None)  # `[]` can be the answer: a schema or a rubric says
    if not facts.hollow and all(isinstance(v, str) and is_filler(v) for v in values) and any(map(_has_letters, values)):
        return replace(facts, hollow="placeholder", hollow_at=Excerpt(work.path, 0, max(values, key=len)[:80]))
    return facts


def _with_escaped_phrases(facts: DeliverableFacts, terms: Deliverable, text: str, data: Any) -> DeliverableFacts:
    r"""Data may spell a phrase with escapes, as in `"caf\u00e9"` or `"Done.\nTODO"`, so its strings are searched."""
    if not terms.required and not terms.forbidden:
        return facts
    strings, lines = folded("\0".join(_strings(data))), folded(_ESCAPE.sub(_unescaped, text))

    def found(phrases: Iterable[str], whole_words: bool) -> dict[str, int]:
        present = (phrase for phrase in phrases if find_phrase(phrase, strings, whole_words=whole_words))
        return {phrase: find_phrase(phrase, lines, whole_words=whole_words) or 1 for phrase in present}

    wanted = found((phrase for phrase in terms.required if phrase not in facts.phrases), False)
    banned = found((phrase for phrase in terms.forbidden if phrase not in facts.forbidden), True)
    return replace(facts, phrases=facts.phrases | wanted, forbidden=facts.forbidden | banned)


def _unescaped(escape: re.Match[str]) -> str:
    """Enough to find a phrase's line, so no line is added."""
    return chr(int(escape[1], 16)).replace("\n", " ") if escape[1] else escape[2] or " "


def _strings(data: Any) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for item in [*data, *data.values()] if isinstance(data, dict) else data:
            yield from _strings(item)


def _has_letters(value: str) -> bool:
    return any(map(str.isalnum, value))


def _values(data: Any) -> Iterator[Any]:
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _values(item)
    else:
        yield data
