"""Run everything again here, by the standard that the evidence records, and compare."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import msgspec
import tomlkit

from truegreen.contract.commands import as_text
from truegreen.engine.request import Request
from truegreen.evidence.check import contract_mismatches
from truegreen.evidence.compare import compare
from truegreen.evidence.export import without_home
from truegreen.evidence.opening import Opened, Refused, open_evidence
from truegreen.evidence.records import Comparison, Replay
from truegreen.files.state_folder import home_folder
from truegreen.git.repository import Repository
from truegreen.git.revisions import choose_subject
from truegreen.ledger.signers import Signer
from truegreen.masking.shapes import MASK_START
from truegreen.process.disk_space import temporary_folder
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report, SuiteFacts
from truegreen.records.findings import Finding, gravest_first, verdict_of
from truegreen.rules.acceptance import counting_only
from truegreen.rules.wording import some
from truegreen.verifier.verification import verify

# Called before anything runs, with what the file itself, and not the repository, asks for. It may raise.
Announce = Callable[[Opened, Sequence[str]], None]


def replay(data: bytes, signers: Sequence[Signer] | None, request: Request, announce: Announce) -> Replay:
    """Of `request`, only the folder, the listener and the contract count. The evidence says the rest."""
    try:
        opened = open_evidence(data, signers)
    except Refused as refusal:
        return Replay(verdict="fail", findings=(refusal.finding,))
    recorded = opened.report
    for mismatch in contract_mismatches(recorded, request.contract):
        if mismatch.rule == "evidence.other_contract":
            problem = f"The evidence was not made under {request.contract}: {mismatch.observed}."
            raise CannotMeasure("replay.other_contract", problem, "Give the contract that it was made under.")
    with _contract_file(recorded, request.contract) as contract:
        asked = _as_recorded(recorded, replace(request, contract=contract))
        announce(opened, list(_demands(recorded, with_contract=contract != request.contract and bool(contract))))
        report = verify(asked)
        if _detected_another_command(recorded, report):
            command = _command(recorded.suites[0])
            announce(opened, [f"runs `{as_text(command)}`"])
            report = verify(replace(asked, command=command))
    comparison = compare(recorded, without_home(report, home_folder()))
    findings = gravest_first([*report.findings, *_disagreements(opened, report, comparison)])
    return Replay(
        verdict=verdict_of(findings), findings=findings, signer=opened.voucher, comparison=comparison, report=report
    )


def _as_recorded(recorded: Report, request: Request) -> Request:
    assert recorded.subject
    if not recorded.suites and not recorded.deliverables:
        raise CannotMeasure("replay.nothing", "The evidence records no run.", "Run `truegreen verify` instead.")
    start, timeouts = recorded.called_from, {suite.terms.timeout for suite in recorded.suites}
    with Repository(request.folder.absolute(), home_folder()) as repository:
        folder = (repository.root / start).resolve()
        revision = _revision(recorded, repository)
        if not folder.is_dir() or not folder.is_relative_to(repository.root.resolve()):
            problem = f"The evidence was made in the folder {start}, which this working tree does not have."
            raise CannotMeasure("replay.folder", problem, f"Check out {recorded.subject.commit[:10]} first.")
    return replace(
        request,
        folder=folder,
        revision=revision,
        base=recorded.base.commit if recorded.base else None,
        command=_callers_command(recorded),
        fresh=True,
        claimed_checks=recorded.claimed_checks,
        allow_base_failures=recorded.allow_base_failures,
        timeout_seconds=timeouts.pop() if len(timeouts) == 1 else None,  # a caller's limit is every suite's
    )


def _revision(recorded: Report, repository: Repository) -> str | None:
    """A snapshot's id follows from its files and parent, so the same uncommitted work gives the same commit."""
    subject = recorded.subject
    assert subject
    is_on_disk = subject.snapshot and choose_subject(repository, None).commit == subject.commit
    if subject.snapshot and not repository.find_commit(subject.commit):
        problem = (
            "The evidence is about uncommitted work, and this working tree does not hold the same. "
            "Its snapshot has expired, or was made on another machine."
        )
        raise CannotMeasure("replay.snapshot", problem, "Ask the signer to commit, verify and export again.")
    for commit in (subject.commit, *([recorded.base.commit] if recorded.base else [])):
        if not repository.find_commit(commit):
            raise CannotMeasure("replay.commit", f"This clone lacks {commit}.", f"Run `git fetch origin {commit}`.")
    return None if is_on_disk else subject.commit


@contextmanager
def _contract_file(recorded: Report, given: Path | None) -> Iterator[Path | None]:
    """A contract from outside the repository is written out again from its terms, unless the caller has it."""
    contract = recorded.contract
    if contract is None or not contract.external or given:
        yield given if contract and contract.external else None
        return
    if any(suite.terms.held_out for suite in recorded.suites):
        problem = "The evidence rests on held-out tests, and holds only their counts."
        raise CannotMeasure("replay.held_out", problem, "Give --contract FILE, with the held-out folder beside it.")
    if MASK_START in (terms := tomlkit.dumps(msgspec.to_builtins(contract.terms))):
        problem = "The evidence's contract held a secret, which is masked in it."
        raise CannotMeasure("replay.other_contract", problem, "Give the contract itself, with --contract FILE.")
    with tempfile.TemporaryDirectory(prefix="truegreen-", dir=temporary_folder(os.environ)) as folder:
        file = Path(folder, "replayed-contract.toml")
        file.write_text(terms, encoding="utf-8")
        yield file


def _command(suite: SuiteFacts) -> tuple[str, ...]:
    return tuple(os.path.expanduser(word) if word.startswith("~/") else word for word in suite.command)


def _callers_command(recorded: Report) -> tuple[str, ...]:
    return next((_command(suite) for suite in recorded.suites if suite.command_from == "caller"), ())


def _demands(recorded: Report, *, with_contract: bool) -> Iterator[str]:
    if command := _callers_command(recorded):
        yield f"runs `{as_text(command)}`"
    if with_contract and recorded.contract:
        terms = tomlkit.dumps(msgspec.to_builtins(recorded.contract.terms)).strip()
        yield f"applies this contract, and runs the test commands and checks in it:\n{terms}"


def _detected_another_command(recorded: Report, report: Report) -> bool:
    """The recorded command is not passed at first, since a caller's command is a standard of its own."""
    if len(recorded.suites) != 1 or recorded.suites[0].command_from != "detected" or len(report.suites) != 1:
        return False
    [suite] = recorded.suites
    return suite.folder == recorded.called_from and report.suites[0].command not in (_command(suite), suite.command)


def _disagreements(opened: Opened, report: Report, comparison: Comparison) -> Iterator[Finding]:
    if report.suites and (other := [found.name for found in comparison.standard if found.name != "rules"]):
        yield Finding(
            rule="replay.other_standard",
            severity="review",
            summary="The replay could not keep to the recorded standard",
            expected="the recorded suites, commands and contract",
            observed=f"these differ: {some(other)}",
            next_step=f"Replay with truegreen {opened.report.truegreen_version}, and with every suite's toolchain.",
        )
    recorded, replayed = (counting_only(each, ()).verdict for each in (opened.report, report))
    if replayed != recorded:  # what people have accepted may differ between machines, and contradicts no run
        yield Finding(
            rule="replay.differs",
            severity="review",
            summary="The replay does not bear out the evidence",
            expected=f"{recorded}, as recorded",
            observed=replayed,
            next_step="Look for the cause among the differences in the tests and the environment.",
        )
    if opened.voucher.principal is None:
        yield Finding(
            rule="replay.not_authenticated",
            severity="advisory",
            summary="The evidence was not authenticated",
            expected="--signers FILE",
            observed="anyone could have written it, and so have chosen its commit, base, contract and command",
        )
