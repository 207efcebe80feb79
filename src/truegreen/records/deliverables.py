"""What was measured of one deliverable, and what models said about it."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from truegreen.records.codec import digest
from truegreen.records.findings import Excerpt, Finding
from truegreen.records.strength import Provenance

Status = Literal["met", "violated", "missing", "cannot_tell"]
# `holds`: the quote is there, or what was called missing is not. `contradicted`: what was called missing is there.
Evidence = Literal["holds", "not_found", "too_slight", "none_given", "contradicted"]


class JudgeUsage(Struct, frozen=True, kw_only=True):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None  # None: no price is known
    seconds: float = 0.0


def total_usage(usages: Iterable[JudgeUsage]) -> JudgeUsage:
    made = [usage for usage in usages if usage.calls]
    costs = [usage.cost_usd for usage in made if usage.cost_usd is not None]
    return JudgeUsage(
        calls=sum(usage.calls for usage in made),
        input_tokens=sum(usage.input_tokens for usage in made),
        output_tokens=sum(usage.output_tokens for usage in made),
        cost_usd=round(sum(costs), 6) if made and len(costs) == len(made) else None,
        seconds=round(sum(usage.seconds for usage in made), 3),
    )


class Answer(Struct, frozen=True, kw_only=True):
    """What one vote said of one clause, in one part of the text."""

    clause: int  # counted from 0
    vote: int = 0
    status: Status
    quote: str = ""
    looked_for: tuple[str, ...] = ()
    reason: str = ""
    evidence: Evidence
    found: Excerpt | None = None  # the text's own words: the quote, or what was called missing


class Round(Struct, frozen=True, kw_only=True):
    """Everything that one judge said."""

    judge: str
    provenance: Provenance = Provenance()
    answers: tuple[Answer, ...] = ()
    usage: JudgeUsage = JudgeUsage()
    failure: Finding | None = None  # a refusal, a cut-off or an outage: then there are no answers

    @property
    def observed_models(self) -> tuple[str, ...]:
        return tuple(sorted({seen.value for seen in self.provenance.model.observed}))


class Citations(Struct, frozen=True):
    """Of the answers that owed a quote, how many gave one that is in the text."""

    found: int = 0
    owed: int = 0


class Judgment(Struct, frozen=True, kw_only=True):
    """With no rounds, nothing judged the clauses. A second round is the stronger judge's, on what the first left."""

    clauses: tuple[str, ...]
    paths: tuple[str, ...] = ()
    rubric_sha256: str = ""  # of the clauses and their anchors
    prompt_sha256: str = ""  # of the wording, and of how many votes each judge has
    rounds: tuple[Round, ...] = ()
    instructions: tuple[Excerpt, ...] = ()  # passages that speak to the judge

    @property
    def usage(self) -> JudgeUsage:
        return total_usage(each.usage for each in self.rounds)

    @property
    def citations(self) -> Citations:
        owed = [answer for each in self.rounds for answer in each.answers if answer.status in ("met", "violated")]
        return Citations(sum(answer.evidence == "holds" for answer in owed), len(owed))

    @property
    def fingerprints(self) -> tuple[str, ...]:
        """For each round, what a calibration is tied to. A model that was not observed has none."""
        return tuple(
            digest([each.observed_models, each.provenance.effort.requested, self.prompt_sha256, self.rubric_sha256])
            if each.observed_models
            else ""
            for each in self.rounds
        )


# `binary`: it is no text at all. `undecodable`: it is, but in no encoding that could be told.
State = Literal["text", "absent", "not_a_file", "binary", "undecodable"]
# `quotes_empty_run`: a few sentences around a log in which nothing ran. They may report that, or gloss over it.
Hollow = Literal["empty", "punctuation", "placeholder", "empty_run", "quotes_empty_run"]


class Section(Struct, frozen=True):
    line: int
    filled: bool  # with more than a placeholder


class Flaw(Struct, frozen=True):
    """Why a file does not parse, or does not match its schema."""

    problem: str
    line: int = 0
    certain: bool = True  # False: the format was guessed from the name, and this may be a dialect of it


class DeliverableFacts(Struct, frozen=True, kw_only=True):
    path: str
    entry: int = 0  # which of the contract's deliverables, from 0
    state: State
    sha256: str = ""
    changed: bool | None = None  # by more than spacing and encoding; None where there is no base
    hollow: Hollow | None = None
    hollow_at: Excerpt | None = None
    words: int = 0
    sections: dict[str, Section] = {}  # those of the terms that were found
    phrases: dict[str, int] = {}  # the line of each required phrase that was found
    forbidden: dict[str, int] = {}
    format: str = "text"
    parse_flaw: Flaw | None = None
    schema_flaws: tuple[Flaw, ...] = ()
    judgment: Judgment | None = None
    calibration: int | None = None  # the ledger's record that qualifies this judge to fail work
