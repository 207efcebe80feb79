"""A patch graded against a SWE-bench instance. Where SWE-bench has a name for a field, that name is used."""

from msgspec import Struct

from truegreen.records.findings import Finding, Verdict
from truegreen.records.runs import Run


class Instance(Struct, frozen=True, kw_only=True):
    """The fields of an instance that grading depends on."""

    instance_id: str
    repo: str
    base_commit: str
    version: str = ""
    patch: str = ""  # the reference fix, if the data set gives it
    test_patch: str = ""
    fail_to_pass: tuple[str, ...]
    pass_to_pass: tuple[str, ...] = ()


class Prediction(Struct, frozen=True):
    instance_id: str
    model_name_or_path: str
    model_patch: str


class Grade(Struct, frozen=True, kw_only=True):
    """One prediction's result. It is resolved exactly when its verdict is `pass`."""

    schema: int = 1
    instance_id: str
    model_name_or_path: str
    resolved: bool
    verdict: Verdict
    findings: tuple[Finding, ...]
    tests_status: dict[str, dict[str, tuple[str, ...]]] = {}  # for each list, its `success` and `failure`
    inputs_sha256: str = ""  # of the prediction, its instance, their settings and truegreen's version
    run: Run | None = None  # the run that was judged, if it came to one


class ModelSummary(Struct, frozen=True, kw_only=True):
    """One model's results. Each submitted id is resolved, unresolved, an empty patch or an error."""

    total_instances: int
    submitted_instances: int
    completed_instances: int
    resolved_instances: int
    unresolved_instances: int
    empty_patch_instances: int
    error_instances: int
    submitted_ids: list[str]
    completed_ids: list[str]  # resolved or unresolved
    incomplete_ids: list[str]  # with no prediction
    resolved_ids: list[str]
    unresolved_ids: list[str]
    empty_patch_ids: list[str]
    error_ids: list[str]
    review_ids: list[str]  # among the unresolved
    duplicate_ids: list[str]  # with several patches, of which the last counts
    failure_reasons: dict[str, str]  # the rule of the gravest finding


class GradeSummary(Struct, frozen=True, kw_only=True):
    """What `bench grade --json` prints."""

    schema: int = 1
    verdict: Verdict
    models: dict[str, ModelSummary]
    findings: tuple[Finding, ...]  # the first of each kind that kept a patch from being measured
    resumed: int  # results that were taken from an earlier run's file
