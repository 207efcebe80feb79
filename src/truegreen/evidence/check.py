"""Check evidence offline: who signed it, what it is about, and whether its verdict follows. Nothing is run."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from truegreen.contract.commands import as_text, as_words
from truegreen.evidence.consistency import found_since
from truegreen.evidence.opening import Opened, Refused, open_evidence, read_limited
from truegreen.evidence.records import Check
from truegreen.files.state_folder import home_folder
from truegreen.git.repository import Repository
from truegreen.git.revisions import choose_base, choose_subject
from truegreen.ledger.signers import Signer
from truegreen.records import limits
from truegreen.records.acceptances import FOR_CI
from truegreen.records.codec import sha256
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report, Subject
from truegreen.records.findings import Finding, Severity, gravest_first, verdict_of
from truegreen.render.acceptance import SHORT_ID, accepted_in_words
from truegreen.rules.acceptance import counting_only

_FULL_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


@dataclass(frozen=True, kw_only=True)
class Expected:
    """What the evidence must be about. With no commit named, that is what is checked out."""

    commit: str | None = None
    base: str | None = None
    contract: Path | None = None


def check(data: bytes, signers: Sequence[Signer], expected: Expected, folder: Path) -> tuple[Check, Opened | None]:
    """The evidence itself is returned only if it was accepted."""
    try:
        opened = open_evidence(data, signers)
    except Refused as refusal:
        return Check(verdict="fail", findings=(refusal.finding,)), None
    report = opened.report
    with _repository_at(folder) as repository:
        own = [*_commit(report, expected.commit, repository), *_base(report, expected.base, repository)]
    own += [*contract_mismatches(report, expected.contract), *_callers_choices(report)]
    accepted = verdict_of(own) == "pass"
    counted = counting_only(report, FOR_CI)
    found_today = found_since(replace(report, acceptances=counted.acceptances)) if accepted else ()
    own += _accepted_at_a_terminal(report) if accepted else ()
    findings = gravest_first([*counted.findings, *found_today, *own] if accepted else own)
    result = Check(
        verdict=verdict_of(findings),
        findings=findings,
        accepted=accepted,
        signed_verdict=report.verdict if accepted else None,
        found_today=found_today,
        signer=opened.voucher,
        subject=report.subject,
        base=report.base,
    )
    return result, opened if accepted else None


@contextlib.contextmanager
def _repository_at(folder: Path) -> Iterator[Repository | None]:
    with contextlib.ExitStack() as stack:
        try:
            repository = stack.enter_context(Repository(folder.absolute(), home_folder()))
        except CannotMeasure:
            if any((above / ".git").exists() for above in (folder.absolute(), *folder.absolute().parents)):
                raise
            repository = None
        yield repository


def _resolved(revision: str, repository: Repository | None) -> str:
    if _FULL_HASH.fullmatch(revision.lower()):
        return (repository and repository.find_commit(revision)) or revision.lower()
    if repository is None:
        problem = f"{revision} names no commit outside a repository."
        raise CannotMeasure("call.revision", problem, "Give the full hash, or run this inside a clone.")
    return repository.commit(revision)


def _commit(report: Report, revision: str | None, repository: Repository | None) -> Iterator[Finding]:
    subject = report.subject
    assert subject
    if revision is None and repository is None:
        observed = f"it covers {subject.commit}; no commit was given, and this is no repository"
        yield _finding("evidence.commit_unchecked", "advisory", "The commit was not compared", "--commit", observed)
        return
    if revision is None and repository and subject.snapshot:
        name, wanted = "the working tree", choose_subject(repository, None).commit
    else:
        name, wanted = revision or "HEAD", _resolved(revision or "HEAD", repository)
    if wanted != subject.commit:
        yield _other_commit(subject, name, wanted)
    elif repository and repository.find_commit(wanted) and (tree := repository.tree_of(wanted)) != subject.tree:
        observed = f"its tests ran on the tree {subject.tree[:10]}"
        yield _finding("evidence.other_tree", "blocking", "Other files were tested", f"the tree {tree[:10]}", observed)


def _other_commit(subject: Subject, name: str, wanted: str) -> Finding:
    what = "a snapshot of uncommitted work, " if subject.snapshot else ""
    return _finding(
        "evidence.other_commit",
        "blocking",
        "The evidence is about another commit",
        f"evidence of {wanted[:10]}" + ("" if name == wanted else f", which is {name}"),
        f"it covers {what}{subject.commit[:10]}",
        "Verify that commit and export again, or name the commit that you mean with --commit.",
    )


def _base(report: Report, revision: str | None, repository: Repository | None) -> Iterator[Finding]:
    """A branch stands for the point where the work left it, as it does for `verify`."""
    if revision is None:
        return
    wanted = _resolved(revision, repository)
    if repository and report.subject and repository.find_commit(report.subject.commit):
        is_here = repository.find_commit(wanted) and (not report.base or report.base.commit != wanted)
        if is_here and (chosen := choose_base(repository, report.subject, revision)):
            wanted = chosen.commit
    if report.base is None or report.base.commit != wanted:
        observed = f"it was judged against {report.base.commit[:10] if report.base else 'no base'}"
        summary, next_step = "The evidence has another base", f"Verify again with --base {revision}."
        yield _finding("evidence.other_base", "blocking", summary, f"the base {wanted[:10]}", observed, next_step)


def contract_mismatches(report: Report, file: Path | None) -> Iterator[Finding]:
    if file is None:
        return
    wanted = sha256(read_limited(str(file), limits.CONTRACT, "The contract"))
    next_step = "Verify again under that contract, with no command of your own."
    if report.contract is None or report.contract.sha256 != wanted:
        observed = f"it was judged under {report.contract.sha256[:12] if report.contract else 'no contract'}"
        expected = f"{file}, SHA-256 {wanted[:12]}"
        yield _finding("evidence.other_contract", "blocking", "Another contract applied", expected, observed, next_step)
        return
    for suite in report.suites:
        if suite.command_from == "caller" and (due := as_words(suite.terms.command)) and due != suite.command:
            expected, observed = f"the contract's `{as_text(due)}`", f"`{as_text(suite.command)}`"
            yield _finding("evidence.other_command", "blocking", "Another command ran", expected, observed, next_step)


def _callers_choices(report: Report) -> Iterator[Finding]:
    for suite in report.suites:
        if suite.command_from == "caller":
            summary, expected = "The signer chose the test command", "the project's own command"
            yield _finding("evidence.callers_command", "advisory", summary, expected, as_text(suite.command))


def _accepted_at_a_terminal(report: Report) -> Iterator[Finding]:
    """Such an acceptance counts only on the signer's machine, so here the finding is open."""
    for finding in report.findings:
        if finding.accepted and finding.accepted.by == "terminal":
            summary = f"The acceptance of {finding.id[:SHORT_ID]} counts only on the signer's machine"
            next_step = "Accept it with --key, and export again."
            observed = accepted_in_words(finding.accepted)
            yield _finding("evidence.unsigned_acceptance", "advisory", summary, "a signature", observed, next_step)


def _finding(rule: str, severity: Severity, summary: str, expected: str, observed: str, next_step: str = "") -> Finding:
    return Finding(
        rule=rule, severity=severity, summary=summary, expected=expected, observed=observed, next_step=next_step
    )
