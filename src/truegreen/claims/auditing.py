"""Audit against a report that is already in hand. It runs no test, so a hook need not load the verifier for it."""

from truegreen.claims.lookup import look_up
from truegreen.claims.weighing.audit import audit
from truegreen.records.claims import Audit, Statement
from truegreen.records.facts import Report
from truegreen.records.transcripts import Transcript
from truegreen.workspace.repository import Repository
from truegreen.workspace.secrets import Masker


def audit_in(
    repository: Repository, statement: Statement, report: Report, transcript: Transcript | None = None
) -> Audit:
    lookups = look_up(statement, repository, report.subject) if report.subject else None
    carried = (repository.root / path for suite in report.suites for path in suite.environment.carried)
    return Masker.here(carried).record(audit(statement, report, transcript, lookups))
