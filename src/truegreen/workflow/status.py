"""Gather a commit's evidence, and say where it stands. Nothing is run and nothing is recorded."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

from truegreen.engine.request import Request
from truegreen.engine.suites import Plan
from truegreen.ledger import documents
from truegreen.ledger.reports import KIND, load_report, read_log, summary_of
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report, SuiteFacts
from truegreen.records.steps import Build, CommandRun, Review, Start, StepEvidence
from truegreen.records.strength import Provenance
from truegreen.rules import decisions
from truegreen.rules.environment import claim_was_remembered
from truegreen.verifier.acceptances import Acceptances
from truegreen.verifier.approvals import NAMESPACE
from truegreen.workflow import context
from truegreen.workflow.context import Candidate, open_candidate
from truegreen.workflow.records import Workflow
from truegreen.workflow.rules import command_run, derive, moves, platform_name, verdict
from truegreen.workflow.signatures import signed_decisions

PLATFORM = platform_name(sys.platform)


def status(candidate: Candidate) -> Workflow:
    return workflow_of(candidate, gather(candidate))


def status_around(report: Report, folder: Path) -> Workflow | None:
    """Where the report's commit stands now, if the report is the one that its `tests` step rests on."""
    subject, contract = report.subject, report.contract
    if not (subject and contract and contract.terms.steps) or subject.snapshot:
        return None
    base, outside = report.base.commit if report.base else None, Path(contract.source) if contract.external else None
    try:
        with open_candidate(Request(folder=folder, revision=subject.commit, base=base, contract=outside)) as candidate:
            evidence = gather(candidate)
            return (
                workflow_of(candidate, evidence)
                if evidence.report and evidence.report.record == report.record
                else None
            )
    except CannotMeasure:  # the commit or the contract is gone, and the report is still worth showing
        return None


def log_of(candidate: Candidate, name: str) -> Iterator[str]:
    """The output of a command step's last run on this commit."""
    candidate.require_step(name)
    runs = [run for run in _command_runs(candidate, _report(candidate)) if run.step == name]
    if not (logs := [run.log_sha256 for run in runs if run.log_sha256 and run.standard == candidate.judged]):
        problem = f"No run of a command `{name}` has ended on this commit."
        raise CannotMeasure("ledger.no_log", problem, "For the tests, use `truegreen show --log claim`.")
    return read_log(candidate.ledger.home, logs[-1])


def workflow_of(candidate: Candidate, evidence: StepEvidence) -> Workflow:
    states = derive(candidate.contract, evidence)
    return Workflow(
        verdict=verdict(states),
        subject=candidate.subject,
        base=candidate.base,
        contract=candidate.judged.contract,
        builders=tuple(builder for builder in decisions.builders(evidence) if builder != Provenance()),
        steps=states,
        moves=moves(states, evidence),
        not_in_force=candidate.steps_not_in_force,
    )


def gather(candidate: Candidate) -> StepEvidence:
    ledger, commit = candidate.ledger, candidate.subject.commit
    # This is asked before and after the ledger is read. Otherwise a step that starts or ends now would look crashed.
    was_running = context.running(candidate)
    may_sign = (signer.principals for signer in candidate.signers if not signer.refusal(NAMESPACE, time.time()))
    recorded = _report(candidate)
    report = recorded and Acceptances(candidate.context.repository, ledger).applied(recorded)
    return StepEvidence(
        standard=candidate.judged,
        snapshot=candidate.subject.snapshot,
        platform=PLATFORM,
        signers=tuple(dict.fromkeys(may_sign)),
        report=report,
        other_base="" if report else _other_base(candidate),
        starts=documents.load(ledger, commit, Start),
        runs=_command_runs(candidate, report),
        reviews=documents.load(ledger, commit, Review),
        decisions=tuple(signed_decisions(candidate)),
        builders=_builders(candidate),
        edited_scripts={name: candidate.edited_scripts(step) for name, step in candidate.steps.items() if step.run},
        running=was_running | context.running(candidate),
    )


def _command_runs(candidate: Candidate, report: Report | None) -> tuple[CommandRun, ...]:
    """A step that the verification ran is not run again, unless it failed."""
    checks = (check for check in (report.checks if report else ()) if check.source == "contract" and check.run)
    verified = (command_run(check, candidate.judged) for check in checks)
    return (*verified, *documents.load(candidate.ledger, candidate.subject.commit, CommandRun))


def _report(candidate: Candidate) -> Report | None:
    """A report that stopped before any suite does not show which command it was for, so any other is preferred."""
    stopped = None
    for entry in candidate.ledger.entries(KIND, candidate.context.repository.id, commit=candidate.subject.commit):
        if _answers(candidate, report := load_report(candidate.ledger, entry)):
            if report.suites:
                return report
            stopped = stopped or report
    return stopped


def _other_base(candidate: Candidate) -> str:
    """The default base moves when a branch is merged, and leaves the evidence under the earlier one."""
    entries = candidate.ledger.entries(KIND, candidate.context.repository.id, commit=candidate.subject.commit)
    bases = (each.base for each in map(summary_of, entries) if not (each.snapshot or each.session))
    return next((base for base in bases if base and base != candidate.judged.base), "")


def _answers(candidate: Candidate, report: Report) -> bool:
    """Whether it was verified just as `advance` would verify it."""
    if report.allow_base_failures or not report.subject or report.subject.snapshot:
        return False
    if claim_was_remembered(report) and report.verdict in ("pass", "review"):
        return False
    about = (report.base.commit if report.base else "", report.contract.sha256 if report.contract else "")
    ran, needed = set(map(_setting, report.suites)), {_setting(plan) for plan in candidate.plans if not plan.incidental}
    is_whole = needed <= ran or report.verdict in ("fail", "error")
    same_suites = is_whole and ran <= set(map(_setting, candidate.plans))
    same_folder = not report.contract or report.contract.folder == candidate.judged.folder
    return about == (candidate.judged.base, candidate.judged.contract) and same_suites and same_folder


def _setting(suite: Plan | SuiteFacts) -> tuple[object, ...]:
    """The contract is compared by its digest, as a report has its terms masked. A caller can change only these."""
    command = () if suite.command_from == "contract" else suite.command
    return suite.name, suite.folder, command, suite.command_from, suite.terms.timeout


def _builders(candidate: Candidate) -> tuple[Provenance, ...]:
    since = [f"^{candidate.base.commit}"] if candidate.base else []
    commits = candidate.context.repository.git.text("rev-list", candidate.subject.commit, *since).split()
    built = ([build.provenance for build in documents.load(candidate.ledger, commit, Build)] for commit in commits)
    return tuple(dict.fromkeys(builder for builders in built for builder in builders or [Provenance()]))
