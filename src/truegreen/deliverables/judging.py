"""Layer 1: ask judges about each clause. `quotes.py` checks the evidence of every answer.

`rules.judgments.findings` says what the result means. A judge that fails leaves a round with a failure, and no answers.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from truegreen.deliverables import prompts
from truegreen.deliverables.models.protocol import Judge, Model, ModelReply, Question, Unusable, most_tokens
from truegreen.deliverables.quotes import Work
from truegreen.masking.masker import Masker
from truegreen.records.codec import digest
from truegreen.records.contract import Anchor
from truegreen.records.deliverables import Answer, Judgment, Round, Status, total_usage
from truegreen.records.errors import CannotMeasure
from truegreen.records.findings import unmeasured
from truegreen.records.strength import Provenance, Setting
from truegreen.rules.judgments import ruling_on

Part = list[tuple[str, str]]  # pieces of text, each under the name of the text it is from
_DELIMITER_TOKENS = 40
TASK_CLAUSE = "Does what the task asks, wholly."
_MOST_PARTS = 40
_CLAUSES_PER_QUESTION = 8
_MOST_REPLY_TOKENS = 16_000  # a reasoning model thinks within this too
_TEMPLATE_TOKENS = 100
_FEWEST_FREE_TOKENS = 300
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
        rounds.append(_ask_one_judge(judge, request, work, unsettled))
        unsettled = [clause for clause in unsettled if not ruling_on(rounds[-1], clause).settled]
    return Judgment(
        clauses=request.clauses,
        paths=tuple(request.texts),
        rubric_sha256=digest([request.clauses, request.anchors]),
        prompt_sha256=digest([prompts.WORDING_SHA256, [judge.votes for judge in judges]]),
        rounds=tuple(rounds),
        instructions=work.instructions() if rounds else (),
    )


def split(texts: Mapping[str, str], most_per_part: int) -> list[Part]:
    """Split texts into parts that fit a model. Every character is in some part."""
    parts: list[Part] = [[]]
    used = 0
    for name, text in texts.items():
        overhead = _DELIMITER_TOKENS + most_tokens(name)
        for piece in _pieces(text, max(most_per_part - overhead, 40)):
            size = most_tokens(piece) + overhead
            if parts[-1] and used + size > most_per_part:
                parts.append([])
                used = 0
            parts[-1].append((name, piece))
            used += size
    return parts


def _pieces(text: str, free_tokens: int) -> Iterator[str]:
    """Cut between lines. The last short line is repeated, so that a heading stays with what follows it."""
    lines: list[str] = []
    used = 0
    for line in _short_lines(text, free_tokens // 8):  # a character is at most four tokens
        size = most_tokens(line)
        if lines and used + size > free_tokens:
            yield "".join(lines)
            lines = [last for last in lines[-2:] if most_tokens("".join(lines[-2:])) < free_tokens // 8]
            used = sum(map(most_tokens, lines))
        lines.append(line)
        used += size
    yield "".join(lines)


def _short_lines(text: str, length: int) -> Iterator[str]:
    for line in text.splitlines(keepends=True):
        yield from (line[start : start + length] for start in range(0, len(line), length))


def reply_tokens(model: Model) -> int:
    return min(model.context_tokens // 4, _MOST_REPLY_TOKENS)


def parsed(model: Model, reply: ModelReply, shape: type[Shape]) -> Shape:
    """Providers may ignore a schema, so every reply is validated here."""
    text = re.sub(r"(?s)^\s*(<think>.*?</think>)?\s*(```(json)?)?", "", reply.text).rstrip().removesuffix("```")
    try:
        return msgspec.json.decode(text, type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise _malformed(model, str(error)) from error


def _ask_one_judge(judge: Judge, request: JudgeRequest, work: Work, clauses: Sequence[int]) -> Round:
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
    free_tokens = model.context_tokens - reply_tokens(model) - most_tokens(frame) - _TEMPLATE_TOKENS
    parts = split(request.texts, free_tokens) if free_tokens >= _FEWEST_FREE_TOKENS else []
    if not 0 < len(parts) <= _MOST_PARTS:
        what = f"The work needs {len(parts)} parts, over the limit of {_MOST_PARTS}," if parts else "No work fits"
        problem = f"{what} beside the task and rubric in the {model.context_tokens} tokens of {model.name}."
        raise CannotMeasure(
            "model.too_long", problem, "Use a judge with a longer context; see docs/extras/deliverables.md."
        )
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
