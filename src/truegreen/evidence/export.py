"""Sign a recorded report, leaving out what others have no need to know."""

import os
import re
from collections.abc import Callable
from pathlib import Path

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec.structs import replace

from truegreen.evidence.consistency import contradictions
from truegreen.evidence.opening import DOCUMENT_KIND, read_limited
from truegreen.evidence.records import Custody, Evidence, SigningKey
from truegreen.evidence.statements import (
    KEY_TYPE,
    evidence_statement,
    load_key,
    public_half,
    result_statement,
    seal,
    to_base64,
)
from truegreen.git.revisions import choose_subject
from truegreen.ledger.documents import save_document
from truegreen.ledger.stored_objects import EXPORT
from truegreen.records import limits
from truegreen.records.codec import map_text
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report
from truegreen.rules.environment import claim_was_remembered
from truegreen.verifier.history import History


class Key:
    """An Ed25519 key, and what could be seen of who else can use it."""

    def __init__(self, data: bytes, source: str, ask_passphrase: Callable[[], str], *, in_reach: bool) -> None:
        self.private: Ed25519PrivateKey
        self.private, self._has_passphrase = load_key(data, source, ask_passphrase)
        self._in_reach = in_reach

    @classmethod
    def read(cls, name: str, ask_passphrase: Callable[[], str]) -> "Key":
        """`-` is standard input."""
        data = read_limited(name, limits.KEY, "The key")
        return cls(data, "Standard input" if name == "-" else name, ask_passphrase, in_reach=name != "-")

    def custody(self, report: Report) -> Custody:
        if self._has_passphrase:
            return "passphrase"
        contained = all(run.containment.startswith("bubblewrap") for run in report.runs)
        return "ci" if contained and not self._in_reach and os.environ.get("CI") == "true" else "same_user"


def report_to_export(history: History, revision: str | None) -> Report:
    """With no revision: the working tree's report, or else HEAD's. Never another commit's, nor a session's."""
    repository = history.repository
    commits = [choose_subject(repository, revision).commit, None if revision else repository.find_commit("HEAD")]
    for commit in filter(None, commits):
        if found := history.standing([each for each in history.about(commit=commit) if not each.session]):
            if earlier := history.left_out_by(found):
                problem = f"Record {found.record} passed by a standard that misses the finding of record {earlier}."
                next_step = "Run `truegreen verify` with the default base, and that record's contract and command."
                raise CannotMeasure("evidence.open_finding", problem, next_step)
            return history.numbered(found.record)
    by_a_session = any(history.about(commit=commit) for commit in filter(None, commits))
    how = (
        "was only checked against an agent session's base" if by_a_session else "has not been verified on this machine"
    )
    problem = f"{revision or 'The work as it stands'} {how}."
    raise CannotMeasure("ledger.no_record", problem, f"Run `truegreen verify {revision or ''}".strip() + "` first.")


def export(history: History, report: Report, key: Key, *, as_test_result: bool = False) -> bytes:
    """Evidence of a commit is also kept for the next push. That of a snapshot is not: nobody else has its commit."""
    assert report.subject
    if claim_was_remembered(report):
        problem = f"Record {report.record} rests on a remembered run of the tests, which is never signed."
        raise CannotMeasure("evidence.remembered", problem, "Run `truegreen verify`, then export again.")
    shared = _for_others(report, history.ledger.home)
    if found := contradictions(shared):
        problem = f"Record {report.record} does not hold together: {found[0]}."
        raise CannotMeasure("evidence.inconsistent", problem, "Run `truegreen verify --fresh`, then export again.")
    if as_test_result:
        return seal(result_statement(shared), key.private)
    signing_key = SigningKey(f"{KEY_TYPE} {to_base64(public_half(key.private))}", key.custody(report))
    data = seal(evidence_statement(Evidence(signing_key, shared)), key.private)
    limits.EVIDENCE.check(len(data), "The evidence")
    if report.subject.snapshot:  # a replay needs the snapshot, so it must not expire
        history.repository.store.keep_copies([report.subject.commit])
        history.ledger.append(EXPORT, history.repository.id, report.subject.commit, "", summary=b"{}", body=b"{}")
    else:
        save_document(history.ledger, history.repository.id, DOCUMENT_KIND, report.subject.commit, data)
    return data


def _for_others(report: Report, home: Path) -> Report:
    runs = tuple(replace(run, sealed="withheld") if run.sealed else run for run in report.runs)
    return without_home(replace(report, runs=runs, record=None, vouched_by="its signer"), home)


def without_home(report: Report, state: Path) -> Report:
    """The user's home folder becomes `~`, and our own `$TRUEGREEN_HOME`."""
    user = Path(os.path.expanduser("~"))
    names = {str(state): "$TRUEGREEN_HOME", str(user): "~", str(user.resolve()): "~"}
    folders = sorted((folder for folder in names if len(folder) > 1), key=len, reverse=True)
    pattern = re.compile(rf"(?<![\w.~-])(?:{'|'.join(map(re.escape, folders))})(?![\w-]|\.\w)")

    def shortened(text: str) -> str:
        return pattern.sub(lambda found: names[found[0]], text) if "/" in text else text

    return msgspec.convert(map_text(msgspec.to_builtins(report), shortened), Report)
