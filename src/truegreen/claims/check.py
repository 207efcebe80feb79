"""The use case: audit a transcript's final message against the repository as it is now."""

from msgspec.structs import replace

from truegreen.claims.auditing import audit_in
from truegreen.claims.reading.message import claims_success, read_message
from truegreen.ledger.database import Ledger
from truegreen.records.claims import Audit
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report
from truegreen.records.transcripts import Transcript
from truegreen.verifier.bases import Bases
from truegreen.verifier.request import Request
from truegreen.verifier.verification import verify
from truegreen.workspace.home import home_folder
from truegreen.workspace.repository import Repository
from truegreen.workspace.revisions import choose_subject
from truegreen.workspace.trees import Tree, changes_between

_NEED_NO_RUN = ("commit", "file", "file_size", "tests_ran")


def check_claims(transcript: Transcript, request: Request) -> Audit:
    """The tests are run only if the message says something that they bear on."""
    message = _final_message(transcript)
    statement = read_message(message)
    with Repository(request.folder.absolute(), home_folder()) as repository:
        report = _unverified(repository, request)  # first, so that a bad --base is never passed over
        said = (*statement.claims, *statement.hints)
        if any(claim.kind not in _NEED_NO_RUN for claim in said) or claims_success(message):
            verified = verify(request)
            report = verified if verified.subject else replace(verified, subject=report.subject)
        return audit_in(repository, statement, report, transcript)


def _final_message(transcript: Transcript) -> str:
    if transcript.final_message:
        return transcript.final_message
    if transcript.agent is None:
        raise CannotMeasure("claims.no_message", "The message is empty.", "Give the agent's final message.")
    why = f"its last turn failed ({transcript.error[:300]})" if transcript.error else "it ends before one"
    problem = f"The transcript has no final message: {why}."
    raise CannotMeasure("claims.no_message", problem, "Let the agent finish, or run `truegreen verify`.")


def _unverified(repository: Repository, request: Request) -> Report:
    """What git alone can tell. Nothing was run, so its verdict is `error`."""
    subject = choose_subject(repository, request.revision)
    with Ledger(repository.home) as ledger:
        base = Bases(repository, ledger, subject).choose(request.base)
    changes = changes_between(Tree(repository, base.commit), Tree(repository, subject.commit)) if base else ()
    return Report(subject=subject, base=base, changes=changes, verdict="error", findings=(), rules_version=0)
