"""`calibrate`: run every method on a labelled set, and record how the judge did. Nothing remembered is reused."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from truegreen.deliverables.examine import contract_from, save_calibration
from truegreen.deliverables.measuring import Submission
from truegreen.deliverables.models.protocol import Judge
from truegreen.deliverables.models.settings import configured_judges
from truegreen.deliverables.records import Calibration, Measurement, Method, RowResult
from truegreen.deliverables.rubric_help import harmful_anchors, unanchored, without
from truegreen.deliverables.samples import Sample, all_layers, existence, layer_0, read_set, yes_or_no
from truegreen.deliverables.scores import Tried, score, standings
from truegreen.files.state_folder import home_folder
from truegreen.ledger.database import Ledger
from truegreen.records.errors import CannotMeasure
from truegreen.records.findings import Finding, gravest_first, verdict_of
from truegreen.records.progress import Listener, Progress, Status, ignore_status
from truegreen.records.strength import Setting
from truegreen.rules.wording import grouped, plural, some

Measurements = dict[Method, Measurement]

# If the very first call ends so, every other would too.
_FATAL_RULES = ("model.no_sdk", "model.key", "model.no_credit", "model.unreachable", "model.rejected")


def calibrate(file: Path, contract: Path | None = None, listener: Listener = ignore_status) -> Calibration:
    samples, set_sha256 = read_set(file, contract_from(contract) if contract else None)
    judges = configured_judges()
    with Ledger(home_folder()) as ledger:
        rows = list(_try_each(samples, judges, listener))
        scores = [
            score(method, [(s.label, row.get(method, _without_usage(row["all_layers"]))) for s, row in rows])
            for method in dict.fromkeys(method for _, row in rows for method in row)
        ]
        findings = gravest_first([*_errors(rows), *unanchored(samples), *harmful_anchors(rows, judges)])
        calibration = Calibration(
            verdict=verdict_of(findings),
            findings=findings,
            set_sha256=set_sha256,
            judges=_observed([row["all_layers"] for _, row in rows]),
            scores=tuple(scores),
            standings=standings(_independent(rows)),
            rows=tuple(RowResult(s.id, s.label, {name: a.outcome for name, a in row.items()}) for s, row in rows),
        )
        return save_calibration(ledger, calibration)


def _try_each(
    samples: Sequence[Sample], judges: Sequence[Judge], listener: Listener
) -> Iterator[tuple[Sample, Measurements]]:
    ways: dict[Method, Callable[[Submission], Measurement]] = {
        "existence": existence,
        "layer_0": layer_0,
    }
    if judges:
        ways["yes_no"] = partial(yes_or_no, model=judges[0].model)
    ways["all_layers"] = partial(all_layers, judges=judges)
    for done, sample in enumerate(samples):
        listener(Status("calibrating", Progress(done, len(samples))))
        row = {method: way(sample.work) for method, way in ways.items()}
        if not done and judges and (failure := row["yes_no"].failure) and failure.rule in _FATAL_RULES:
            raise CannotMeasure(failure.rule, failure.observed, failure.next_step)
        if judges and (anchors := sample.work.terms.anchors):
            row["without_anchors"] = all_layers(without(sample.work, anchors), judges)
        yield sample, row


def _without_usage(measurement: Measurement) -> Measurement:
    """A sample that has no anchors is the same without them, and is not tried twice."""
    return Measurement(measurement.outcome, judgment=measurement.judgment)


def _independent(rows: Sequence[tuple[Sample, Measurements]]) -> Tried:
    """A repeated sample shows nothing new, and nor does one that the judge was given as an anchor."""
    distinct = {
        (sample.work.terms.rubric, sample.work.task, sample.work.data, sample.label): (sample.label, row["all_layers"])
        for sample, row in rows
        if all(anchor.text.encode().strip() != sample.work.data.strip() for anchor in sample.work.terms.anchors)
    }
    return list(distinct.values())


def _observed(measurements: Sequence[Measurement]) -> tuple[Setting, ...]:
    """For each judge, one observation of each model that answered."""
    models = [
        each.provenance.model for a in measurements if a.judgment for each in a.judgment.rounds if each.usage.calls
    ]
    return tuple(
        Setting(
            same[0].requested, tuple({(type(seen), seen.value): seen for m in same for seen in m.observed}.values())
        )
        for same in grouped(models, lambda model: model.requested)
    )


def _errors(rows: Sequence[tuple[Sample, Measurements]]) -> Iterator[Finding]:
    failures = [
        (sample.id, measurement.failure) for sample, row in rows for measurement in row.values() if measurement.failure
    ]
    for same in grouped(failures, lambda failure: failure[1].rule):
        names, first = list(dict.fromkeys(name for name, _ in same)), same[0][1]
        yield Finding(
            rule=first.rule,
            severity="error",
            summary=f"{plural(len(names), 'sample')} could not be measured by every method",
            expected="an answer on every sample",
            observed=f"{some(names)}: {first.observed}",
            next_step=first.next_step,
        )
