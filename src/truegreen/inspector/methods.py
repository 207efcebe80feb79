"""The ways to judge one sample, which a calibration sets side by side."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from truegreen.inspector import prompts
from truegreen.inspector.examining import case_of
from truegreen.inspector.judging import ask_judges, parsed, reply_tokens
from truegreen.inspector.measuring import Submission, measure
from truegreen.models.protocol import Judge, Model, Question, Unusable
from truegreen.models.tokens import most_tokens
from truegreen.records.calibrations import Measurement, Outcome
from truegreen.records.errors import CannotMeasure
from truegreen.records.findings import Finding, Verdict, unmeasured, verdict_of
from truegreen.records.judgments import JudgeUsage
from truegreen.rules import deliverables, judgments
from truegreen.workspace.secrets import Masker

_OUTCOMES: dict[Verdict, Outcome] = {"pass": "accepted", "fail": "rejected", "review": "escalated", "error": "error"}


class _YesOrNo(Struct):
    accept: bool


def existence(work: Submission) -> Measurement:
    """The file is there, and is not of length zero."""
    return Measurement("accepted" if work.data else "rejected")


def layer_0(work: Submission) -> Measurement:
    return _of(_by_code(work))


def yes_or_no(work: Submission, model: Model) -> Measurement:
    """One call, with no rubric, no evidence and no code before or after it."""
    user = Masker.around(Path.cwd()).text(f"Task:\n{work.task}\n\nOutput:\n{work.data.decode()}")
    schema, usage = prompts.strict({"accept": {"type": "boolean"}}), JudgeUsage()
    try:
        if most_tokens(prompts.YES_OR_NO + user) + reply_tokens(model) > model.context_tokens:
            raise CannotMeasure("model.too_long", f"An output is too long for one call to {model.name}.", "Shorten it.")
        reply = model.ask(
            Question(system=prompts.YES_OR_NO, user=user, schema=schema, reply_tokens=reply_tokens(model))
        )
        usage = reply.usage
        return Measurement("accepted" if parsed(model, reply, _YesOrNo).accept else "rejected", usage)
    except CannotMeasure as error:
        spent = error.reply.usage if isinstance(error, Unusable) and error.reply else usage
        return Measurement("error", spent, unmeasured(error))


def all_layers(work: Submission, judges: Sequence[Judge]) -> Measurement:
    """A settled finding counts as a rejection, since the question is whether the judge may be allowed one."""
    found = _by_code(work)
    if verdict_of(found) in ("fail", "error"):
        return _of(found)
    judgment = ask_judges(case_of(work), judges)
    found += [*judgments.findings(judgment, may_fail=True), *judgments.other_models(judgment)]
    return replace(_of(found), usage=judgment.usage, judgment=judgment)


def _by_code(work: Submission) -> list[Finding]:
    try:
        return list(deliverables.layer_0(work.terms, measure(work)))
    except CannotMeasure as error:
        return [unmeasured(error)]


def _of(found: Sequence[Finding]) -> Measurement:
    return Measurement(_OUTCOMES[verdict_of(found)], failure=next((f for f in found if f.severity == "error"), None))
