"""Labelled samples: reading a set of them, and the ways to judge one that a calibration sets side by side."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import msgspec
import tomlkit
from msgspec import Struct
from msgspec.structs import replace

from truegreen.contract.keys import load_json, nearest
from truegreen.contract.parse import parse_contract
from truegreen.deliverables import prompts
from truegreen.deliverables.examine import judge_request_for
from truegreen.deliverables.formats import text_of
from truegreen.deliverables.judging import TASK_CLAUSE, ask_judges, parsed, reply_tokens
from truegreen.deliverables.measuring import Submission, measure
from truegreen.deliverables.models.protocol import Judge, Model, Question, Unusable, most_tokens
from truegreen.deliverables.records import Label, Measurement, Outcome
from truegreen.deliverables.schemas import Schema
from truegreen.files import bounded
from truegreen.masking.masker import Masker
from truegreen.records import limits
from truegreen.records.codec import sha256
from truegreen.records.contract import Contract, Deliverable
from truegreen.records.deliverables import JudgeUsage
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import ContractInForce
from truegreen.records.findings import Finding, Verdict, unmeasured, verdict_of
from truegreen.rules import deliverables, judgments

_UNNAMED = "output"
_A_ROW = 'Each line is like {"task": "...", "output": "...", "label": "valid"}; the other label is "garbage".'
_LABELS: dict[str, Label] = {label: label for label in get_args(Label)}
_OUTCOMES: dict[Verdict, Outcome] = {"pass": "accepted", "fail": "rejected", "review": "escalated", "error": "error"}


class Row(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str | int = ""
    task: str
    output: str
    label: str
    contract: dict[str, Any] | str | None = None  # one deliverable's terms, or a whole contract as a table or TOML


_KEYS = Row.__struct_fields__


@dataclass(frozen=True)
class Sample:
    id: str
    label: Label
    work: Submission


def read_set(file: Path, contract: ContractInForce | None) -> tuple[list[Sample], str]:
    """The samples, and the file's digest. `contract` is for the rows that bring none."""
    data = bounded.read_file(file, limits.CALIBRATION_SET)
    if (text := text_of(data)) is None:
        raise _refused(file, 0, "it is not UTF-8 text")
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    limits.ROWS.check(len(lines), str(file))
    if not lines:
        raise _refused(file, 0, "it has 0 rows")
    return [_sample(file, number, line, contract) for number, line in lines], sha256(data)


def only_deliverable(contract: Contract, source: str) -> Deliverable:
    if len(contract.deliverables) != 1:
        problem = f"{source} has {len(contract.deliverables)} deliverables, and a calibration is about one."
        raise CannotMeasure("call.contract", problem, "Copy the one [[deliverables]] table into a file of its own.")
    return contract.deliverables[0]


def _sample(file: Path, number: int, line: str, contract: ContractInForce | None) -> Sample:
    try:
        fields = load_json(line)
        for key in fields if isinstance(fields, dict) else ():
            if key not in _KEYS:
                raise _refused(file, number, f"there is no key `{key[:80]}`", _where_it_belongs(key))
        row = msgspec.convert(fields, Row)
        if (label := _LABELS.get(row.label.strip().lower())) is None:
            raise _refused(file, number, f"there is no label {row.label[:80]!r}")
        data = row.output.encode()
        row.task.encode()  # half a surrogate pair could be sent to no model
        own = _as_toml(row.contract).encode() if row.contract else None
    except json.JSONDecodeError as error:
        raise _refused(file, number, f"it is not JSON at column {error.colno}: {error.msg}") from error
    except (ValueError, TypeError, RecursionError, msgspec.ValidationError) as error:
        raise _refused(file, number, str(error)) from error
    terms, folder = Deliverable(path=_UNNAMED), file.parent
    if own is not None:
        source = f"the contract in row {number} of {file}"
        terms = only_deliverable(parse_contract(own, source), source)
    elif contract:
        terms, folder = only_deliverable(contract.terms, contract.source), Path(contract.source).parent
    schema = Schema.from_file(folder / terms.schema) if terms.schema else None
    terms = replace(terms, rubric=terms.rubric or (TASK_CLAUSE,))
    work = Submission(path=terms.path, data=data, terms=terms, task=row.task, schema=schema)
    return Sample(str(row.id) or f"line {number}", label, work)


def _as_toml(contract: dict[str, Any] | str) -> str:
    """So that the one parser checks every form."""
    if isinstance(contract, str):
        return contract
    return tomlkit.dumps(contract if "deliverables" in contract else {"deliverables": [{"path": _UNNAMED, **contract}]})


def _where_it_belongs(key: str) -> str:
    if key in Deliverable.__struct_fields__:
        return f"`{key}` belongs inside `contract`."
    return f"The nearest valid key is `{nearest(key, _KEYS)}`. The keys of a row are: {', '.join(_KEYS)}."


def _refused(file: Path, number: int, why: str, next_step: str = _A_ROW) -> CannotMeasure:
    where = f"{file}, line {number}" if number else str(file)
    return CannotMeasure("call.set", f"{where}: {why[:300]}.", next_step, path=str(file), line=number)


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
    judgment = ask_judges(judge_request_for(work), judges)
    found += [*judgments.findings(judgment, may_fail=True), *judgments.other_models(judgment)]
    return replace(_of(found), usage=judgment.usage, judgment=judgment)


def _by_code(work: Submission) -> list[Finding]:
    try:
        return list(deliverables.layer_0(work.terms, measure(work)))
    except CannotMeasure as error:
        return [unmeasured(error)]


def _of(found: Sequence[Finding]) -> Measurement:
    return Measurement(_OUTCOMES[verdict_of(found)], failure=next((f for f in found if f.severity == "error"), None))
