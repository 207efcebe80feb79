"""Layer 0: what code can establish about a deliverable's bytes."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from truegreen.contract.deliverables import count_words, find_phrase, folded, format_of, suffix
from truegreen.deliverables.documents import find_sections, hollowness, is_filler, outline, visible
from truegreen.deliverables.formats import parse, text_of
from truegreen.deliverables.schemas import Schema
from truegreen.records import limits
from truegreen.records.codec import sha256
from truegreen.records.contract import Deliverable
from truegreen.records.deliverables import DeliverableFacts, Hollow
from truegreen.records.findings import Excerpt

_ZERO = r"(?<![\w.,/])0"
_SOME = r"(?<![\w.])[1-9]\d*"
_NOTHING_RAN = re.compile(
    rf"collected 0 items|\bno tests? (?:files? |cases? |suites? )?(?:were |was )?(?:ran|run|found|collected|executed"
    rf"|to run|available)(?:, exiting with code \d)?|\[no test files\]"
    r"|\b(?:ran|running|executed|found) 0 test(?:s|\(s\))?"
    rf"|{_ZERO}(?:/0)? (?:tests? )?(?:passed|passing)|{_ZERO} (?:tests?|examples|specs|runs)(?=,|$| collected| r[au]n"
    rf"| executed| found| from)|\btests(?: run)?[:=] ?\"?\s*0\b|^[#ℹ] (?:tests|pass) 0$|^1\.\.0\b|tests are skipped"
    rf"|^(?:=+ )?\d+ (?:skipped|deselected)(?:, \d+ \w+)* in [\d.]+s|^tests:?\s+\d+ skipped(?:, \d+ total| \(\d+\))$"
)
_SOMETHING_RAN = re.compile(
    rf"{_SOME} (?:tests? )?(?:x?passed|passing|x?failed|failing|examples?,|specs?,|runs,)|\bran {_SOME} tests?"
    rf"|tests run: {_SOME}|\btests=\"{_SOME}|^[#ℹ] (?:pass|fail) {_SOME}|^--- (?:pass|fail):|\.\.\. (?:ok|failed)$"
    rf"|^(?:ok|fail)\s+\S+\s+(?:[\d.]+s|\(cached\))(?!.*no tests to run)|::\S+ (?:passed|failed)|\bpassed:\s+{_SOME}"
    rf"|^(?:not )?ok \d+\b(?!.*# skip)|^ok \({_SOME} tests?"
)
_ALL_SKIPPED = re.compile(
    r"(?m)^ran (\d+) tests? in \S+\s+ok \(skipped=\1\)|tests run: (\d+), failures: 0, errors: 0, skipped: \2\b"
)
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_COMMAND = re.compile(r"^[$>] .*|\b(?:python3?|npm|npx|go|cargo|mvn|uv)(?: run| test| -m)?|exit(?:ed with)?(?: code)?")
_SENTENCE = re.compile(r"(?<![\w./=-])(?:[^\W\d_]+,? +){2}[^\W\d_]+(?![\w/=-])|[\u3041-\u9fff]{8}")
_CLAUSE = re.compile(rf"\b(?:when|if|that|because|since|so|unless|means|where|until|while) (?:{_NOTHING_RAN.pattern})")
_CODE = re.compile(r"\b(?:if|assert|grep|echo|print|printf|return|raise|throw|expect)\b.*[\"'/]|^\w+ = |^\||\.\*\S")
_OPENS_A_LOG = re.compile(r"=+ test session starts|[$>] |\[info\]|compiling \S+ v|tap version|running \d+ tests")
_PROGRAMS = ("py", "sh", "js", "ts", "go", "rs", "java", "rb", "c", "cpp", "yaml", "yml", "toml", "csv")
_A_REMARK, _A_NOTE = 8, 30  # words of prose around the log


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
    kind, place = hollowness(work.path, text, work.task) or _empty_run(work.path, text) or (None, None)
    facts = _of_the_prose(replace(facts, hollow=kind, hollow_at=place), work.terms, text)
    return facts if facts.format == "text" or kind == "empty" else _of_the_data(facts, work, text)


def _empty_run(path: str, text: str) -> tuple[Hollow, Excerpt] | None:
    """Recognise a test log in which nothing ran, as opposed to a text or a program that only speaks of one."""
    if suffix(path) in _PROGRAMS:
        return None
    plain = folded(_COLOURS.sub("", text))
    skipped = _ALL_SKIPPED.search(plain)
    rest = _ALL_SKIPPED.sub(lambda found: "no tests ran" + "\n" * found[0].count("\n"), plain) if skipped else plain
    lines = [line.strip()[:1000] for line in rest.split("\n")]
    number = next((n for n, line in enumerate(lines) if _NOTHING_RAN.search(line) and not _is_prose(line)), None)
    if number is None or any(map(_SOMETHING_RAN.search, lines)):
        return None
    place = Excerpt(path, number + 1, text.split("\n")[number].strip()[:200])
    prose = sum(count_words(line) for line in lines if _is_prose(line))
    if suffix(path) == "log" or _OPENS_A_LOG.match(plain.lstrip()) or prose < _A_REMARK:
        return "empty_run", place
    return ("quotes_empty_run", place) if prose < _A_NOTE else None


def _is_prose(line: str) -> bool:
    rest = _COMMAND.sub(";", _NOTHING_RAN.sub(";", line)).replace("test session starts", "")
    return bool(_SENTENCE.search(rest) or _CLAUSE.search(line) or _CODE.search(line))


_ESCAPE = re.compile(r"""\\(?:u([0-9a-fA-F]{4})|(["/\\])|[nrt])""")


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
