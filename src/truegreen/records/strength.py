"""What was asked for, how firmly each value was observed, and what a model's name says.

The rungs are unrelated types and nothing turns one into another, so rounding up does not type-check. A name that is not
known here says nothing about who trained the model.
"""

import re
from typing import Literal, assert_never

from msgspec import Struct

_FAMILIES = {
    "anthropic": r"claude|sonnet|opus|opusplan|haiku",
    "openai": r"(chat)?gpt(?!-?(j|neo|neox|4all)\b)|codex|^o[1-9]",
    "google": r"gemini|(code|med)?gemma",
    "meta": r"(code)?llama",
    "alibaba": r"qwen|qwq",
    "deepseek": r"deepseek",
    "mistral": r"mistral|mixtral|codestral|devstral|magistral|ministral|pixtral",
    "xai": r"grok",
    "microsoft": r"phi",
    "moonshot": r"kimi",
    "zhipu": r"(chat)?glm",
    "minimax": r"minimax",
    "cohere": r"command-[ar]",
    "amazon": r"nova-(micro|lite|pro|premier)",
    "ibm": r"granite",
    "allenai": r"olmo",
    "huggingface": r"smollm",
}
# A release's date or number, as providers append it to the name that was asked for.
_SNAPSHOT = re.compile(r"[-@](20\d\d-?\d\d-?\d\d|\d{3,4})(?=$|-v\d)")
_DECORATION = re.compile(r"\[[^\[]*\]$|[-:]latest$|-v\d:\d$|\.gguf$|:(free|nitro|floor|online)$|^(\w+\.)?anthropic\.")
_LEAVES_THE_CHOICE = ("auto", "default", "best", "opusplan")


def families_of(model: str) -> frozenset[str]:
    """Empty when unknown. A model distilled into another maker's belongs to both families."""
    name = _bare(model)
    return frozenset(family for family, words in _FAMILIES.items() if re.search(rf"(?<![a-z])({words})(?![a-z])", name))


def same_model(requested: str, observed: str) -> bool:
    """Whether `observed` is what `requested` asked for: the same name, a dated release of it, or an alias's target."""
    if _bare(requested) in _LEAVES_THE_CHOICE:
        return True
    (wanted, wanted_release), (got, got_release) = _parts(requested), _parts(observed)
    if wanted_release and got_release and wanted_release != got_release:
        return False
    if len(wanted) == 1 and wanted[0] in ("sonnet", "opus", "haiku", "pro", "flash"):
        return wanted[0] in got
    return wanted == got


def _bare(model: str) -> str:
    """What stands before a slash names a host or a protocol, which says nothing about the model."""
    return model.strip().lower().rpartition("/")[2]


def _parts(model: str) -> tuple[list[str], str]:
    """Its words in alphabetical order and then its numbers, since tools order them differently; and its release."""
    name = _DECORATION.sub("", _bare(model))
    release = _SNAPSHOT.search(name)
    name = re.sub(r"(?<=\d)[-.]0$", "", _SNAPSHOT.sub("", name))
    words = sorted(word for word in re.findall(r"[^\W\d_]+", name) if word != "claude")
    return [*words, *re.findall(r"\d+", name)], release[1].replace("-", "") if release else ""


Rung = Literal["accepted", "reported", "effective"]
_RUNGS: tuple[Rung, ...] = ("accepted", "reported", "effective")  # weakest first


class Requested(Struct, frozen=True, tag="requested", tag_field="rung"):
    """What the caller asked for. It is no observation at all."""

    value: str
    source: str  # in words: "--model", "the contract"


class Accepted(Struct, frozen=True, tag="accepted", tag_field="rung"):
    """A tool echoed the value. That shows that it did not refuse it, and no more."""

    value: str
    source: str


class Reported(Struct, frozen=True, tag="reported", tag_field="rung"):
    """The provider's metadata named the value, perhaps through a proxy or an agent's log."""

    value: str
    source: str


class Effective(Struct, frozen=True, tag="effective", tag_field="rung"):
    """The provider itself gave the value to truegreen, for the one invocation named."""

    value: str
    source: str
    invocation: str  # the provider's own id of the reply

    def __post_init__(self) -> None:
        if not self.invocation:
            raise ValueError("An effective value must name the invocation that it is bound to.")


Observed = Accepted | Reported | Effective


class Setting(Struct, frozen=True):
    """The request, kept apart from each observation."""

    requested: Requested | None = None
    observed: tuple[Observed, ...] = ()

    @property
    def strongest(self) -> tuple[Observed, ...]:
        """Every observation at the highest rung reached."""
        top = max((_RUNGS.index(rung_of(seen)) for seen in self.observed), default=0)
        return tuple(seen for seen in self.observed if rung_of(seen) == _RUNGS[top])

    def reaches(self, rung: Rung) -> bool:
        return any(_RUNGS.index(rung_of(seen)) >= _RUNGS.index(rung) for seen in self.observed)


class Provenance(Struct, frozen=True, kw_only=True):
    """How one agent or model was run."""

    model: Setting = Setting()
    effort: Setting = Setting()
    sandbox: Setting = Setting()
    approval: Setting = Setting()

    @property
    def settings(self) -> dict[str, Setting]:
        return {"model": self.model, "effort": self.effort, "sandbox": self.sandbox, "approval": self.approval}


def rung_of(seen: Observed) -> Rung:
    match seen:
        case Accepted():
            return "accepted"
        case Reported():
            return "reported"
        case Effective():
            return "effective"
        case _:
            assert_never(seen)


def in_words(setting: Setting) -> str:
    """The one wording for every format: each value stands beside its own rung."""
    asked = [f"requested {setting.requested.value}"] if setting.requested else []
    seen = [f"{rung_of(seen)} {seen.value} ({seen.source})" for seen in setting.observed]
    return "; ".join([*asked, *(seen or ["not observed"])])
