"""What every model adapter offers: a whole reply, or `CannotMeasure`. A refusal or a cut-off is never a reply."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from msgspec import Struct

from truegreen.records.deliverables import JudgeUsage
from truegreen.records.errors import CannotMeasure
from truegreen.records.strength import Provenance

_PIECES = re.compile(r"[A-Za-z]+|[0-9]{1,3}|[^\x00-\x7f]{1,5}|[!-/:-@\[-`{-~]+(?![A-Za-z])")
_PLAIN = re.compile(r" ?[A-Z]?[a-z]{1,4}| ?[A-Z]{1,2}| {1,4}")


def fewest_tokens(text: str) -> int:
    """Tokenisers split at least between words, numbers and punctuation."""
    return int(len(_PIECES.findall(text)) * 0.85)


def most_tokens(text: str) -> int:
    """A generous estimate: a token for four letters, and one for each byte of anything else."""
    rest, plain = _PLAIN.subn("", text)
    return plain + len(rest.encode(errors="replace"))


class Completion(Struct, frozen=True, kw_only=True):
    id: str = ""
    model: str = ""
    text: str = ""
    refusal: str = ""
    unfinished: str = ""  # why the reply stopped early
    error: Any = None  # one that came with HTTP 200
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None


@dataclass(frozen=True, kw_only=True)
class Question:
    system: str
    user: str
    schema: dict[str, Any]  # asked of the provider; the caller still validates the reply
    reply_tokens: int


@dataclass(frozen=True, kw_only=True)
class ModelReply:
    text: str
    provenance: Provenance
    usage: JudgeUsage


class Model(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def context_tokens(self) -> int:
        """How many tokens a question and its reply may have together."""

    def ask(self, question: Question) -> ModelReply: ...


@dataclass(frozen=True)
class Judge:
    model: Model
    votes: int = 3
    setup: str = ""  # whatever else could change its answers


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    """Where one model is reached, as the user configured it."""

    provider: str
    api: Literal["openai", "anthropic"]
    model: str
    source: str  # the variable that named it
    url: str
    key: str = field(default="", repr=False)
    is_the_maker: bool = False  # the address is that of whoever runs the model, with nobody between
    context_tokens: int
    effort: str = ""
    prices: tuple[float, float] | None = None  # dollars per million tokens, in and out
    timeout_seconds: float = 600.0

    @property
    def name(self) -> str:
        return f"{self.provider}/{self.model}"


class Unusable(CannotMeasure):
    """The model gave no answer that can be used. The call may have cost something all the same."""

    def __init__(self, rule: str, problem: str, next_step: str, reply: ModelReply | None = None) -> None:
        super().__init__(rule, problem, next_step)
        self.reply = reply
