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
from truegreen.verify.approvals import NAMESPACE
from truegreen.workflow import context
from truegreen.workflow.context import Case, open_case
from truegreen.workflow.records import Workflow
from truegreen.workflow.rules import derive, moves, platform_name, verdict
from truegreen.workflow.scripts import edited_scripts
from truegreen.workflow.signatures import signed_decisions

PLATFORM = platform_name(sys.platform)


def status(case: Case) -> Workflow:
    return workflow_of(case, gather(case))


def status_around(report: Report, folder: Path) -> Workflow | None:
    """Where the report's commit stands now, if the report is the one that its `tests` step rests on."""
    subject, contract = report.subject, report.contract
    if not (subject and contract and contract.terms.steps) or subject.snapshot:
        return None
    base, outside = report.base.commit if report.base else None, Path(contract.source) if contract.external else None
    try:
        with open_case(Request(folder=folder, revision=subject.commit, base=base, contract=outside)) as case:
            evidence = gather(case)
            return workflow_of(case, evidence) if evidence.report and evidence.report.record == report.record else None
    except CannotMeasure:  # the commit or the contract is gone, and the report is still worth showing
        return None


def log_of(case: Case, name: str) -> Iterator[str]:
    """The output of a command step's last run on this commit."""
    case.require_step(name)
    runs = [run for run in documents.load(case.ledger, case.subject.commit, CommandRun) if run.step == name]
    if not (logs := [run.log_sha256 for run in runs if run.log_sha256 and run.standard == case.standard]):
        problem = f"No run of a command `{name}` has ended on this commit."
        raise CannotMeasure("ledger.no_log", problem, "For the tests, use `truegreen show --log claim`.")
    return read_log(case.ledger.home, logs[-1])


def workflow_of(case: Case, evidence: StepEvidence) -> Workflow:
    states = derive(case.contract, evidence)
    return Workflow(
        verdict=verdict(states),
        subject=case.subject,
        base=case.base,
        contract=case.standard.contract,
        builders=tuple(builder for builder in decisions.builders(evidence) if builder != Provenance()),
        steps=states,
        moves=moves(states, evidence),
        not_in_force=case.steps_not_in_force,
    )


def gather(case: Case) -> StepEvidence:
    ledger, commit = case.ledger, case.subject.commit
    was_running = context.running(case)  # asked before and after, or a step that starts or ends now would look crashed
    may_sign = (signer.principals for signer in case.signers if not signer.refusal(NAMESPACE, time.time()))
    report = _report(case)
    return StepEvidence(
        standard=case.standard,
        snapshot=case.subject.snapshot,
        platform=PLATFORM,
        signers=tuple(dict.fromkeys(may_sign)),
        report=report,
        other_base="" if report else _other_base(case),
        starts=documents.load(ledger, commit, Start),
        runs=documents.load(ledger, commit, CommandRun),
        reviews=documents.load(ledger, commit, Review),
        decisions=tuple(signed_decisions(case)),
        builders=_builders(case),
        edited_scripts={name: edited_scripts(case, step) for name, step in case.steps.items() if step.run},
        running=was_running | context.running(case),
    )


def _report(case: Case) -> Report | None:
    """One that stopped before any suite does not show whose command it was for, so it counts only if alone."""
    stopped = None
    for entry in case.ledger.entries(KIND, case.context.repository.id, commit=case.subject.commit):
        if _answers(case, report := load_report(case.ledger, entry)):
            if report.suites:
                return report
            stopped = stopped or report
    return stopped


def _other_base(case: Case) -> str:
    """The default base moves when a branch is merged, and leaves the evidence under the earlier one."""
    entries = case.ledger.entries(KIND, case.context.repository.id, commit=case.subject.commit)
    bases = (each.base for each in map(summary_of, entries) if not (each.snapshot or each.session))
    return next((base for base in bases if base and base != case.standard.base), "")


def _answers(case: Case, report: Report) -> bool:
    """Whether it was verified just as `advance` would verify it."""
    if report.allow_base_failures or not report.subject or report.subject.snapshot:
        return False
    if claim_was_remembered(report) and report.verdict in ("pass", "review"):
        return False
    about = (report.base.commit if report.base else "", report.contract.sha256 if report.contract else "")
    ran, needed = set(map(_setting, report.suites)), {_setting(plan) for plan in case.plans if not plan.incidental}
    is_whole = needed <= ran or report.verdict in ("fail", "error")
    same_suites = is_whole and ran <= set(map(_setting, case.plans))
    same_folder = not report.contract or report.contract.folder == case.standard.folder
    return about == (case.standard.base, case.standard.contract) and same_suites and same_folder


def _setting(suite: Plan | SuiteFacts) -> tuple[object, ...]:
    """The contract is compared by its digest, as a report has its terms masked. A caller can change only these."""
    command = () if suite.command_from == "contract" else suite.command
    return suite.name, suite.folder, command, suite.command_from, suite.terms.timeout


def _builders(case: Case) -> tuple[Provenance, ...]:
    since = [f"^{case.base.commit}"] if case.base else []
    commits = case.context.repository.git.text("rev-list", case.subject.commit, *since).split()
    built = ([build.provenance for build in documents.load(case.ledger, commit, Build)] for commit in commits)
    return tuple(dict.fromkeys(builder for builders in built for builder in builders or [Provenance()]))
