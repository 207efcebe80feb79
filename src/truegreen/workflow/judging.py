"""Put a verified change before a judge: the task, the diff and the evidence. Quotes count only from the diff."""

import re
import time
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from truegreen.contract.commands import as_text
from truegreen.deliverables import judging
from truegreen.deliverables.models.protocol import Judge
from truegreen.deliverables.models.settings import judges_named
from truegreen.ledger import documents
from truegreen.masking.masker import masked_error
from truegreen.records.contract import Step
from truegreen.records.deliverables import Judgment
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report
from truegreen.records.findings import Finding, Location, unmeasured
from truegreen.records.progress import Status
from truegreen.records.steps import Review
from truegreen.records.strength import Provenance
from truegreen.rules import judgments
from truegreen.workflow.agents import AgentReviewer
from truegreen.workflow.context import Candidate
from truegreen.workflow.status import gather

_CLAUSES = (
    "The change does what the task asks, for any input and not only for those that the tests use.",
    "The code that the change adds has no evident defect, and does nothing that the task gives no reason for.",
)
_MOST_FILES = 500
# What can be guessed without reading the change.
DIFF_HEADERS = re.compile(
    r'^(?:(?:diff --git |index \w+\.\.|(?:---|\+\+\+) (?:"?[ab]/|/dev/null)|(?:old|new|new file|deleted file) mode \d'
    r"|\\ No newline|A binary file was ).*|@@ -\S+ \+\S+ @@)",
    re.MULTILINE,
)
_HUNK = re.compile(r"@@ -\S+ \+(\d+)")


def run_judge(candidate: Candidate, name: str) -> None:
    step, started = candidate.steps[name], time.monotonic()
    candidate.context.request.listener(Status(f"asking the judge of {name}"))
    review = Review(step=name, standard=candidate.judged)
    try:
        diffs = _diffs(candidate)
        question = judging.JudgeRequest(
            task=_task_and_evidence(candidate), texts=diffs, clauses=step.rubric or _CLAUSES
        )
        judgment = judging.ask_judges(question, _judges(candidate, step), DIFF_HEADERS)
        findings = tuple(_placed(_for_a_signer(finding), diffs) for finding in judgments.findings(judgment))
        review = replace(review, findings=findings, judges=_provenance_of_rounds(judgment), usage=judgment.usage)
    except CannotMeasure as error:
        review = replace(review, findings=(unmeasured(masked_error(error)),))
    documents.save(
        candidate.ledger, candidate.subject.commit, replace(review, seconds=round(time.monotonic() - started, 3))
    )


def _provenance_of_rounds(judgment: Judgment) -> tuple[Provenance, ...]:
    return tuple(each.provenance for each in judgment.rounds)


def _judges(candidate: Candidate, step: Step) -> tuple[Judge, ...]:
    return (Judge(AgentReviewer(candidate, step), votes=1),) if step.judge_command else judges_named(step.judge)


def _diffs(candidate: Candidate) -> dict[str, str]:
    """By path. Only a file's content makes it binary here, so the change cannot hide one with `.gitattributes`."""
    context = candidate.context
    if not 0 < len(context.changes) <= _MOST_FILES:
        problem = f"The change touches {len(context.changes)} files, and a judge reads from 1 to {_MOST_FILES}."
        raise CannotMeasure("review.size", problem, "Check the base, or split the change.")
    return {change.path: _diff(candidate, change.path, change.kind) for change in context.changes}


def _diff(candidate: Candidate, path: str, kind: str) -> str:
    context = candidate.context
    if any(b"\0" in (tree.read(path) or b"")[:8000] for tree in (context.base_tree, context.head)):
        return f"A binary file was {kind.replace('_', ' ')}."
    options = ("-r", "-p", "-U12", "--text", "--no-ext-diff", "--no-textconv", "--no-renames")
    trees = (context.base_tree.id, context.head.id)
    return context.repository.git.output("diff-tree", *options, *trees, "--", f":(literal){path}").decode(
        errors="replace"
    )


def _task_and_evidence(candidate: Candidate) -> str:
    report = gather(candidate).report
    task = candidate.contract.task or f"No task was stated. The commit calls itself: {candidate.subject.title!r}"
    evidence = list(_evidence(report)) if report else []
    return "\n".join([task, "", "The work is a change to a repository, as one diff for each file.", *evidence])


def _evidence(report: Report) -> Iterator[str]:
    yield f"The tests were run independently on this commit. The verdict was `{report.verdict}`."
    for suite in report.suites:
        if head_run := report.run(suite.name, "claim"):
            counts = (
                f"{head_run.counts.passed} passed, {head_run.counts.failed} failed, {head_run.counts.skipped} skipped"
            )
            yield f"- `{as_text(suite.command)}`: {counts}"
    for finding in report.findings[:10]:
        yield f"- {finding.severity}: {finding.summary} ({finding.observed[:200]!r})"


def _for_a_signer(finding: Finding) -> Finding:
    next_step = "Read the change, then approve or reject this step."
    return replace(finding, next_step=next_step) if finding.severity == "review" else finding


def _placed(finding: Finding, diffs: Mapping[str, str]) -> Finding:
    """A quote's line in the diff becomes its line in the commit's file."""
    if not (where := finding.location) or not where.line:
        return finding
    line = 0
    for text in diffs[where.path].split("\n")[: where.line - 1]:
        if hunk := _HUNK.match(text):
            line = int(hunk[1])
        elif line and not text.startswith(("-", "\\")):
            line += 1
    return replace(finding, location=Location(where.path, line))
