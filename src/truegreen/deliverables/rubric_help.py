"""Rubric help. A second model proposes borderline cases, a person settles them, and the calibration checks them."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import tomlkit
from msgspec import Struct

from truegreen.contract.deliverables import MOST_ANCHORS
from truegreen.contract.parse import parse_contract
from truegreen.deliverables import prompts
from truegreen.deliverables.examine import contract_from
from truegreen.deliverables.judging import TASK_CLAUSE, parsed, reply_tokens
from truegreen.deliverables.measuring import Submission
from truegreen.deliverables.models.protocol import Judge, Model, Question
from truegreen.deliverables.models.settings import STRONGER, configured_judges
from truegreen.deliverables.records import Measurement, Method
from truegreen.deliverables.samples import Sample, all_layers, only_deliverable
from truegreen.deliverables.scores import harm
from truegreen.files.writing import write_whole
from truegreen.records.contract import LONGEST_ANCHOR, Anchor
from truegreen.records.errors import CannotMeasure
from truegreen.records.findings import Finding
from truegreen.records.text import decode
from truegreen.rules.wording import grouped, plural, some

Settle = Callable[[str, str], bool | None]  # given a clause and a case: met, not met, or pass over

_CASES_PER_CLAUSE = 3


class _Cases(Struct):
    cases: tuple[str, ...]


def add_anchors(file: Path, settle: Settle) -> int:
    """Each is saved as soon as it is settled. Clauses with the fewest anchors come first."""
    contract, judges = contract_from(file).terms, configured_judges()
    terms = only_deliverable(contract, str(file))
    if not terms.rubric or len(terms.anchors) >= MOST_ANCHORS:
        problem = f"{file} has no rubric, or has {MOST_ANCHORS} anchors already."
        raise CannotMeasure("call.contract", problem, "Add a rubric, or remove an anchor.")
    if len(judges) < 2:
        problem = "Borderline cases come from a second model, since a judge does not see its own blind spots."
        raise CannotMeasure("model.not_configured", problem, f"Set {STRONGER}; see docs/extras/deliverables.md.")
    anchors = list(terms.anchors)
    each = max(1, min(_CASES_PER_CLAUSE, MOST_ANCHORS // len(terms.rubric)))
    for clause in sorted(terms.rubric, key=[anchor.clause for anchor in anchors].count):
        for text in _proposals(judges[1].model, contract.task, clause)[:each] if len(anchors) < MOST_ANCHORS else ():
            is_new = all((anchor.clause, anchor.text) != (clause, text) for anchor in anchors)
            if is_new and len(anchors) < MOST_ANCHORS and (met := settle(clause, text)) is not None:
                anchors.append(Anchor(clause=clause, text=text, met=met))
                _save(file.resolve(), anchors[-1])
    return len(anchors) - len(terms.anchors)


def without(work: Submission, anchors: Sequence[Anchor]) -> Submission:
    kept = tuple(anchor for anchor in work.terms.anchors if anchor not in anchors)
    return dataclasses.replace(work, terms=msgspec.structs.replace(work.terms, anchors=kept))


def unanchored(samples: Sequence[Sample]) -> Iterator[Finding]:
    terms = [sample.work.terms for sample in samples]
    bare = {c: None for t in terms for c in t.rubric if c != TASK_CLAUSE and all(a.clause != c for a in t.anchors)}
    if bare:
        yield Finding(
            rule="rubric.no_anchor",
            severity="advisory",
            summary=f"{plural(len(bare), 'clause')} with no anchor",
            expected="a settled borderline case for each clause",
            observed=some(map(repr, bare), 5),
            next_step="Run `truegreen calibrate` with --contract and --add-anchors.",
        )


def harmful_anchors(
    rows: Sequence[tuple[Sample, Mapping[Method, Measurement]]], judges: Sequence[Judge]
) -> Iterator[Finding]:
    """Where anchors did more harm than good, each is left out in turn on the samples that got worse."""
    compared = [
        (sample, harm(sample.label, row["all_layers"]), harm(sample.label, row["without_anchors"]))
        for sample, row in rows
        if "without_anchors" in row and "error" not in (row["all_layers"].outcome, row["without_anchors"].outcome)
    ]
    for same in grouped(compared, lambda each: each[0].work.terms.anchors, most=len(rows)):
        if sum(anchored - bare for _, anchored, bare in same) > 0:
            worse = [(sample, anchored) for sample, anchored, bare in same if anchored > bare]
            yield _harm_done(worse, [a for a in same[0][0].work.terms.anchors if _is_to_blame(a, worse, judges)])


def _is_to_blame(anchor: Anchor, worse: Sequence[tuple[Sample, int]], judges: Sequence[Judge]) -> bool:
    tried = ((sample, anchored, all_layers(without(sample.work, [anchor]), judges)) for sample, anchored in worse[:3])
    return any(again.outcome != "error" and harm(sample.label, again) < anchored for sample, anchored, again in tried)


def _harm_done(worse: Sequence[tuple[Sample, int]], blamed: Sequence[Anchor]) -> Finding:
    culprits = some((repr(anchor.text[:80]) for anchor in blamed), MOST_ANCHORS)
    return Finding(
        rule="rubric.harmful_anchors",
        severity="review",
        summary="The anchors make the result worse",
        expected="no worse a result with the anchors than without",
        observed=f"worse on {some(sample.id for sample, _ in worse)}; "
        + (f"better without {culprits}" if blamed else "no single anchor is to blame"),
        next_step="Remove or correct them, and calibrate again. On a few samples, this can be chance.",
    )


def _proposals(model: Model, task: str, clause: str) -> list[str]:
    schema = prompts.strict({"cases": {"type": "array", "items": {"type": "string"}}})
    user = f"Task:\n{task or '(not stated)'}\n\nClause:\n{clause}\n\nWrite {_CASES_PER_CLAUSE} samples."
    reply = model.ask(Question(system=prompts.BORDERLINE, user=user, schema=schema, reply_tokens=reply_tokens(model)))
    return [case.strip() for case in parsed(model, reply, _Cases).cases if 0 < len(case.strip()) <= LONGEST_ANCHOR]


def _save(file: Path, anchor: Anchor) -> None:
    """The contract keeps its comments, and is replaced only by one that still parses."""
    try:
        document: Any = tomlkit.parse(decode(file.read_bytes()))
        table = document["deliverables"][0] if isinstance(document["deliverables"], list) else document["deliverables"]
        if "anchors" not in table:
            table["anchors"] = tomlkit.array().multiline(True)
        table["anchors"].append(msgspec.structs.asdict(anchor))
    except (ValueError, AttributeError) as error:
        problem = f"An anchor cannot be written into {file}: {error}."
        raise CannotMeasure("call.contract", problem, "Write it as standard TOML, with `anchors` as a list.") from error
    parse_contract(data := tomlkit.dumps(document).encode(), str(file))
    write_whole(file, data, mode=file.stat().st_mode)
