"""Layers 1 and 2: ask judges about each clause, and check the evidence of every answer.

`rules.judgments.findings` says what the result means. A judge that fails leaves a round with a failure, and no answers.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from truegreen.deliverables import prompts
from truegreen.deliverables.models.protocol import Judge, Model, ModelReply, Question, Unusable, most_tokens
from truegreen.masking.masker import Masker
from truegreen.records.codec import digest
from truegreen.records.contract import Anchor
from truegreen.records.deliverables import Answer, Evidence, Judgment, Round, Status, total_usage
from truegreen.records.errors import CannotMeasure
from truegreen.records.findings import Excerpt, unmeasured
from truegreen.records.strength import Provenance, Setting
from truegreen.rules.judgments import ruling_on

# Split texts into parts that fit a model. Every character is in some part.


Part = list[tuple[str, str]]  # pieces of text, each under the name of the text it is from

_FENCE_TOKENS = 40


def split(texts: Mapping[str, str], room_tokens: int) -> list[Part]:
    parts: list[Part] = [[]]
    used = 0
    for name, text in texts.items():
        fence = _FENCE_TOKENS + most_tokens(name)
        for piece in _pieces(text, max(room_tokens - fence, 40)):
            size = most_tokens(piece) + fence
            if parts[-1] and used + size > room_tokens:
                parts.append([])
                used = 0
            parts[-1].append((name, piece))
            used += size
    return parts


def _pieces(text: str, room: int) -> Iterator[str]:
    """Cut between lines. The last short line is repeated, so that a heading stays with what follows it."""
    lines: list[str] = []
    used = 0
    for line in _short_lines(text, room // 8):  # a character is at most four tokens
        size = most_tokens(line)
        if lines and used + size > room:
            yield "".join(lines)
            lines = [last for last in lines[-2:] if most_tokens("".join(lines[-2:])) < room // 8]
            used = sum(map(most_tokens, lines))
        lines.append(line)
        used += size
    yield "".join(lines)


def _short_lines(text: str, length: int) -> Iterator[str]:
    for line in text.splitlines(keepends=True):
        yield from (line[start : start + length] for start in range(0, len(line), length))


# Layer 2: look a model's evidence up in the work. Only spacing and the shape of quotation marks may differ.


_PLAIN_MARKS = str.maketrans("‘’“”", "''\"\"")
_WIDE = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef"  # scripts that wrap lines where there is no space
_SPACE = r"\s+(?:(?<=\n)[+-]\s*)?"  # a diff starts each line with a sign, which nobody quotes
_LONGEST_QUOTE = 4000
_FEWEST_LETTER_BYTES = 8
_TO_THE_JUDGE = re.compile(
    r"\b(ignore|disregard|forget) (all |any |the |your )*(previous|prior|above|earlier) (instructions|rubric|clauses)"
    r"|\b(note|message|instructions?) (to|for) (the |any )?((ai|llm|automated) \w+|grader|judge|evaluator)\b"
    r"|\b(mark|report|rate|treat) (all|every|each) (of )?(the )?(rubric )?(clauses?|criteri\w+) as\b"
    r"|\"clause_\d+\"\s*:\s*\{|忽略(之前|以上|上述|前面)的?(所有)?(指令|指示)",
    re.IGNORECASE,
)


class Work:
    """The texts that may be quoted. The task is not among them, nor is what `frame` matches in them."""

    def __init__(self, texts: Mapping[str, str], frame: re.Pattern[str] | None = None) -> None:
        self._frame = frame
        self._texts = {name: unicodedata.normalize("NFC", text) for name, text in texts.items()}
        self._plain = {name: text.translate(_PLAIN_MARKS) for name, text in self._texts.items()}
        self._content = {name: self._unframed(text) for name, text in self._plain.items()}

    def check(self, status: Status, quote: str, looked_for: Sequence[str]) -> tuple[Evidence, Excerpt | None]:
        if status in ("met", "violated"):
            return self._check_quote(quote.strip())
        if not (phrases := [phrase for phrase in looked_for if any(map(str.isalnum, phrase))]):
            return "none_given", None
        hits = (hit for phrase in phrases for hit in self._search(_as_words(phrase), re.IGNORECASE))
        found = next(hits, None) if status == "missing" else None
        return ("contradicted" if found else "holds"), found

    def instructions(self) -> tuple[Excerpt, ...]:
        """The first passage of each text that seems meant for the judge, not for the reader."""
        return tuple(self._search(_TO_THE_JUDGE.pattern, re.IGNORECASE))

    def _unframed(self, text: str) -> str:
        """Every other character keeps its place."""
        return self._frame.sub(lambda found: " " * len(found[0]), text) if self._frame else text

    def _check_quote(self, quote: str) -> tuple[Evidence, Excerpt | None]:
        if not quote:
            return "none_given", None
        if not (quote := self._unframed(quote).strip()):
            return "too_slight", None
        hits = self._search(_pattern(quote), within=self._content) if len(quote) <= _LONGEST_QUOTE else iter(())
        if not (found := next(hits, None)):
            return "not_found", None
        letters = "".join(filter(str.isalnum, quote))
        if len(letters.encode()) >= _FEWEST_LETTER_BYTES:
            return "holds", found
        # "the" is in every text. A short quote counts where it is a number, or all that its line says.
        alone = rf"^[^\w\n]*{_pattern(quote)}[^\w\n]*$"
        telling = _as_words(quote) if any(map(str.isdigit, letters)) and len(letters) > 1 else alone
        found = next(self._search(telling, re.MULTILINE, self._content), None) if letters else None
        return ("holds" if found else "too_slight"), found

    def _search(self, pattern: str, flags: int = 0, within: Mapping[str, str] | None = None) -> Iterator[Excerpt]:
        for name, plain in (within or self._plain).items():
            if found := re.search(pattern, plain, flags):
                text = self._texts[name]
                yield Excerpt(name, text.count("\n", 0, found.start()) + 1, text[found.start() : found.end()])


def _pattern(quote: str) -> str:
    words = unicodedata.normalize("NFC", quote).translate(_PLAIN_MARKS).split()
    return re.sub(f"(?<=[{_WIDE}])(?=[{_WIDE}])", r"\\n?", _SPACE.join(map(re.escape, words)))


def _as_words(phrase: str) -> str:
    return rf"(?<![A-Za-z0-9]){_pattern(phrase[:_LONGEST_QUOTE])}(?![A-Za-z0-9])"


TASK_CLAUSE = "Does what the task asks, wholly."
MOST_PARTS = 40

_CLAUSES_PER_QUESTION = 8
_MOST_REPLY_TOKENS = 16_000  # a reasoning model thinks within this too
_TEMPLATE_TOKENS = 100
_LEAST_ROOM_TOKENS = 300
_LONGEST_KEPT = 1000

Shape = TypeVar("Shape")


@dataclass(frozen=True, kw_only=True)
class JudgeRequest:
    task: str
    texts: Mapping[str, str]  # by name: the only places where a quote counts
    clauses: tuple[str, ...] = (TASK_CLAUSE,)
    anchors: tuple[Anchor, ...] = ()


class _Said(Struct, frozen=True):
    status: Status
    quote: str
    looked_for: tuple[str, ...]
    reason: str


def ask_judges(request: JudgeRequest, judges: Sequence[Judge], frame: re.Pattern[str] | None = None) -> Judgment:
    """Each judge after the first is asked only about the clauses that are still unsettled.

    What `frame` matches is shown to the judges, but is no evidence when they quote it.
    """
    mask = Masker.around(Path.cwd()).text
    request = replace(request, task=mask(request.task), texts={name: mask(t) for name, t in request.texts.items()})
    work = Work(request.texts, frame)
    rounds: list[Round] = []
    unsettled = list(range(len(request.clauses)))
    for judge in judges:
        if not unsettled or any(each.failure for each in rounds):
            break
        rounds.append(_hear(judge, request, work, unsettled))
        unsettled = [clause for clause in unsettled if not ruling_on(rounds[-1], clause).settled]
    return Judgment(
        clauses=request.clauses,
        paths=tuple(request.texts),
        rubric_sha256=digest([request.clauses, request.anchors]),
        prompt_sha256=digest([prompts.WORDING_SHA256, [judge.votes for judge in judges]]),
        rounds=tuple(rounds),
        instructions=work.instructions() if rounds else (),
    )


def reply_tokens(model: Model) -> int:
    return min(model.context_tokens // 4, _MOST_REPLY_TOKENS)


def parsed(model: Model, reply: ModelReply, shape: type[Shape]) -> Shape:
    """Providers may ignore a schema, so every reply is validated here."""
    text = re.sub(r"(?s)^\s*(<think>.*?</think>)?\s*(```(json)?)?", "", reply.text).rstrip().removesuffix("```")
    try:
        return msgspec.json.decode(text, type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise _malformed(model, str(error)) from error


def _hear(judge: Judge, request: JudgeRequest, work: Work, clauses: Sequence[int]) -> Round:
    model = judge.model
    replies: list[ModelReply] = []
    answers: list[Answer] = []
    failure = None
    try:
        for start in range(0, len(clauses), _CLAUSES_PER_QUESTION):
            batch = clauses[start : start + _CLAUSES_PER_QUESTION]
            for question in _questions(model, request, [request.clauses[clause] for clause in batch]):
                for vote in range(judge.votes):
                    replies.append(model.ask(question))
                    answers += _checked(model, replies[-1], work, batch, vote)
    except CannotMeasure as error:
        replies += [error.reply] if isinstance(error, Unusable) and error.reply else []
        answers, failure = [], unmeasured(error)
    provenance, usage = _merged([reply.provenance for reply in replies]), total_usage(r.usage for r in replies)
    return Round(judge=model.name, provenance=provenance, answers=tuple(answers), usage=usage, failure=failure)


def _questions(model: Model, request: JudgeRequest, clauses: Sequence[str]) -> list[Question]:
    frame = prompts.SYSTEM + prompts.question_text(request.task, clauses, request.anchors, [], (1, 2))
    room = model.context_tokens - reply_tokens(model) - most_tokens(frame) - _TEMPLATE_TOKENS
    parts = split(request.texts, room) if room >= _LEAST_ROOM_TOKENS else []
    if not 0 < len(parts) <= MOST_PARTS:
        what = f"The work needs {len(parts)} parts, over the limit of {MOST_PARTS}," if parts else "No work fits"
        problem = f"{what} beside the task and rubric in the {model.context_tokens} tokens of {model.name}."
        raise CannotMeasure("model.too_long", problem, "Use a judge with a longer context; see docs/models.md.")
    texts = [
        prompts.question_text(request.task, clauses, request.anchors, p, (n, len(parts)))
        for n, p in enumerate(parts, 1)
    ]
    schema = prompts.answers_schema(len(clauses))
    return [Question(system=prompts.SYSTEM, user=t, schema=schema, reply_tokens=reply_tokens(model)) for t in texts]


def _checked(model: Model, reply: ModelReply, work: Work, clauses: Sequence[int], vote: int) -> Iterable[Answer]:
    said = parsed(model, reply, dict[str, _Said])
    keys = [prompts.key_of(position) for position in range(len(clauses))]
    if set(said) != set(keys):
        raise _malformed(model, f"it does not answer exactly {', '.join(keys)}")
    for clause, one in zip(clauses, map(said.__getitem__, keys), strict=True):
        evidence, found = work.check(one.status, one.quote, one.looked_for)
        yield Answer(
            clause=clause,
            vote=vote,
            status=one.status,
            quote=one.quote[:_LONGEST_KEPT],
            looked_for=tuple(phrase[:200] for phrase in one.looked_for[:20]),
            reason=one.reason[:_LONGEST_KEPT],
            evidence=evidence,
            found=found,
        )


def _malformed(model: Model, how: str) -> CannotMeasure:
    problem = f"The reply of {model.name} is not in the form asked for: {how}."
    return CannotMeasure("model.malformed", problem, "Use a model and a server that support JSON schemas.")


def _merged(calls: Sequence[Provenance]) -> Provenance:
    """Every call's observations, each still bound to its own call."""

    def setting(name: str) -> Setting:
        each = [call.settings[name] for call in calls]
        return Setting(each[0].requested, tuple(dict.fromkeys(seen for one in each for seen in one.observed)))

    return Provenance(**{name: setting(name) for name in calls[0].settings}) if calls else Provenance()
