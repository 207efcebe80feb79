"""Open a piece of evidence. Whatever comes out has a good signature, and a verdict that its facts bear out."""

import base64
import re
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from truegreen.evidence.records import Evidence, SigningKey, Voucher
from truegreen.evidence.statements import EVIDENCE_TYPE, Envelope, InTotoStatement, parse_envelope, subject_of
from truegreen.files import bounded
from truegreen.ledger.signers import Signer, fingerprint
from truegreen.records import limits
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report
from truegreen.records.findings import Finding, verdict_of
from truegreen.records.runs import Exited, Run, count
from truegreen.rules.judge import RULES_VERSION, judge

# Does a report hold together: do its runs agree with themselves, and its verdict with its facts?


_OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


def contradictions(report: Report) -> list[str]:
    """Under another version of the rules, a verdict that differs from ours is no contradiction."""
    found = [*_in_names(report), *(problem for run in report.runs for problem in _in_run(report, run))]
    if (listed := verdict_of(report.findings)) != report.verdict:
        found.append(f"it says {report.verdict}, but its findings make {listed}")
    if not found and report.rules_version == RULES_VERSION and (due := verdict_of(judge(report))) != report.verdict:
        found.append(f"it says {report.verdict}, but by the rules its facts make {due}")
    return found


def found_since(report: Report) -> tuple[Finding, ...]:
    """What today's rules find in a report's facts, beyond the findings that it lists.

    Wording changes between versions, so a finding counts as listed if its rule, severity and tests are.
    """

    def identity(finding: Finding) -> tuple[str, str, tuple[str, ...]]:
        return finding.rule, finding.severity, finding.tests

    listed = set(map(identity, report.findings))
    return tuple(finding for finding in judge(report) if identity(finding) not in listed)


def _in_names(report: Report) -> Iterator[str]:
    if report.subject is None:
        yield "it names no commit"
        return
    names = [report.subject.commit, report.subject.tree, *([report.base.commit] if report.base else [])]
    names += [run.log_sha256 for run in report.runs]
    yield from (f"{name[:70]!r} is not a full hash" for name in names if not _OBJECT_ID.fullmatch(name))


def _in_run(report: Report, run: Run) -> Iterator[str]:
    if run.suite not in {suite.name for suite in report.suites}:
        yield f"the {run.role} run belongs to no suite"
    if run.role != "held_out" and run.counts != count(run.tests):
        yield f"the {run.role} run's counts are not those of its tests' outcomes"
    if run.exit_code != (run.ending.code if isinstance(run.ending, Exited) else None):
        yield f"the {run.role} run's exit code is not that of its ending"
    due = {"claim": report.subject, "baseline": report.base}.get(run.role)
    has_the_same_inputs = run.reused and any(suite.terms.paths for suite in report.suites if suite.name == run.suite)
    if due and run.tree != due.tree and not has_the_same_inputs:
        yield f"the {run.role} run was on the tree {run.tree[:10]}, not on {due.tree[:10]}"


DOCUMENT_KIND = "evidence"
NAMESPACE = "truegreen-evidence"
CI_NAMESPACE = "truegreen-ci"  # naming it is how a signers file says that a key is held by CI alone

_FRESH_COPY = "Get the file again from whoever made it, or run `truegreen verify` yourself."


class Refused(Exception):
    """The evidence is shown to be no good, which is `fail`."""

    def __init__(self, rule: str, summary: str, expected: str, observed: str, next_step: str = _FRESH_COPY) -> None:
        super().__init__(f"{summary}: {observed}")
        self.finding = Finding(
            rule=rule, severity="blocking", summary=summary, expected=expected, observed=observed, next_step=next_step
        )


@dataclass(frozen=True)
class Opened:
    report: Report
    voucher: Voucher


def read_limited(name: str, limit: limits.Limit, what: str) -> bytes:
    """`-` is standard input."""
    try:
        if name == "-":
            return bounded.read_stream(sys.stdin.buffer, limit, "Standard input")
        return bounded.read_file(name, limit)
    except OSError as error:
        raise CannotMeasure(
            "call.file", f"{what} {name} cannot be read: {error.strerror}.", "Check its path."
        ) from error


def read_evidence(name: str) -> bytes:
    return read_limited(name, limits.EVIDENCE, "The evidence")


def open_evidence(data: bytes, signers: Sequence[Signer] | None) -> Opened:
    """With None for `signers`, the key inside the evidence is used, which shows only that it is whole."""
    try:
        envelope = parse_envelope(data)
        payload = envelope.unverified_payload()
    except ValueError as error:
        raise _altered(f"it is not a DSSE envelope around an in-toto Statement ({error})") from error
    signer = None if signers is None else _signer_of(envelope, signers)
    statement, evidence = _parsed(payload)
    key = _wire_form(evidence.key)
    if not envelope.is_signed_by(key) or (signer and signer.key != key):
        raise _altered("it is not signed by the key that it names")
    found = contradictions(evidence.report)
    if found or statement.subject != subject_of(evidence.report):
        observed = found[0] if found else "its statement and its report are about different commits"
        raise Refused("evidence.inconsistent", "The evidence contradicts itself", "facts that bear it out", observed)
    custody = evidence.key.custody
    voucher = Voucher(
        fingerprint=fingerprint(key),
        principal=signer.principals if signer else None,
        custody=custody,
        independent=custody == "ci" and bool(signer and CI_NAMESPACE in (signer.namespaces or ())),
    )
    return Opened(replace(evidence.report, vouched_by=str(voucher), record=None), voucher)


def _signer_of(envelope: Envelope, signers: Sequence[Signer]) -> Signer:
    if not (named := [signer for signer in signers if envelope.names(signer.key)]):
        keys = ", ".join(signature.keyid[:60] for signature in envelope.signatures[:3]) or "no key"
        raise _unknown(f"it names {keys}, and the signers file lists {'other keys only' if signers else 'no key'}")
    if not (signed := [signer for signer in named if envelope.is_signed_by(signer.key)]):
        raise _altered(f"the signature of {named[0].principals} does not match the content")
    for signer in signed:
        if not signer.refusal(NAMESPACE, time.time()):
            return signer
        if CI_NAMESPACE in (signer.namespaces or ()) and not signer.refusal(CI_NAMESPACE, time.time()):
            return signer
    raise _unknown(f"the key of {signed[0].principals} signed it, but {signed[0].refusal(NAMESPACE, time.time())}")


def _parsed(payload: bytes) -> tuple[InTotoStatement, Evidence]:
    try:
        statement = msgspec.json.decode(payload, type=InTotoStatement)
        if statement.predicate_type != EVIDENCE_TYPE:
            problem = f"The statement is of the type {statement.predicate_type[:100]}, which holds no facts to judge."
            raise CannotMeasure("evidence.other_predicate", problem, "Use evidence exported without --predicate.")
        return statement, msgspec.json.decode(statement.predicate, type=Evidence)
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        raise _altered(f"its content cannot be read by this version of truegreen ({error})") from error


def _wire_form(key: SigningKey) -> bytes:
    try:
        return base64.b64decode(key.public_key.partition(" ")[2])
    except ValueError:
        return b""


def _altered(observed: str) -> Refused:
    return Refused("evidence.altered", "The evidence is altered or damaged", "the bytes that were signed", observed)


def _unknown(observed: str) -> Refused:
    next_step = "If you trust that key to vouch for test runs, list it in the signers file."
    return Refused("evidence.unknown_signer", "The signer is unknown", "an allowed signer", observed, next_step)
