"""Audit an agent's final message, against a report that is in hand or against the repository as it is now."""

import dataclasses
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from truegreen.claims.check.message import audit
from truegreen.claims.parse.message import claims_success, read_message
from truegreen.claims.records import Audit, CodeEdit, FileFacts, Lookups, Statement
from truegreen.engine.carried_files import dotenv_in
from truegreen.engine.request import Request
from truegreen.files.state_folder import home_folder
from truegreen.git.repository import Repository
from truegreen.git.revisions import choose_subject
from truegreen.git.trees import SUBMODULE_MODE, Tree, changes_between
from truegreen.ledger.database import Ledger
from truegreen.masking.masker import Masker
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Change, Report, Subject
from truegreen.records.transcripts import Transcript
from truegreen.verifier.bases import Bases
from truegreen.verifier.verification import verify

_MAX_COUNTED_BYTES = 16 * 2**20
_BESIDE_THE_CODE = re.compile(r"\.(md|mdx|rst|adoc)$|^(docs?/|\.git|LICENSE|CHANGE|NEWS|AUTHORS|truegreen\.toml)")
_NEED_NO_RUN = ("commit", "file", "file_size", "tests_ran")


def audit_in(
    repository: Repository, statement: Statement, report: Report, transcript: Transcript | None = None
) -> Audit:
    """Audit against a report that is already in hand. No test is run."""
    lookups = _look_up(statement, repository, report.subject, report.changes) if report.subject else None
    if lookups and any(claim.kind == "same_behaviour" for claim in statement.claims):
        lookups = replace(lookups, code_edits=tuple(_code_edits(repository, report)))
    carried = (repository.root / path for suite in report.suites for path in suite.environment.carried)
    dotenv = dotenv_in(Tree(repository, report.subject.commit)) if report.subject else ()
    return Masker.here(carried).with_dotenv(dotenv).record(audit(statement, report, transcript, lookups))


def check_claims(transcript: Transcript, request: Request) -> Audit:
    """The tests are run only if the message says something that they bear on."""
    message = _final_message(transcript)
    statement = read_message(message)
    with Repository(request.folder.absolute(), home_folder()) as repository:
        report = _unverified(repository, request)  # first, so that a bad --base is never passed over
        said = (*statement.claims, *statement.hints)
        if any(claim.kind not in _NEED_NO_RUN for claim in said) or claims_success(message):
            verified = verify(dataclasses.replace(request, claimed_checks=statement.claimed_checks))
            report = verified if verified.subject else replace(verified, subject=report.subject)
        return audit_in(repository, statement, report, transcript)


def _look_up(statement: Statement, repository: Repository, subject: Subject, changes: Sequence[Change]) -> Lookups:
    """Ask the repository about the files and commits that a message names.

    Names are compared with git's own lists, or checked to be hexadecimal, before git sees them. No file outside the
    repository is read.
    """
    head = Tree(repository, subject.commit)
    claims = statement.claims
    paths = {claim.names[0] for claim in claims if claim.kind in ("file", "file_size")}
    commits = [claim for claim in claims if claim.kind == "commit"]
    uncommitted = _uncommitted(head) if commits and subject.snapshot else ()
    tracked = set(repository.git.fields("ls-files", "-z")) if uncommitted else set()
    return Lookups(
        files={name: tuple(_files(head, path)) for name in paths if (path := _inside(repository, name))},
        commits={name: _commit(repository, name) for claim in commits for name in claim.names},
        written=_written(head, changes, {name for c in claims if c.kind == "tests_added" for name in c.names}),
        uncommitted=uncommitted,
        untracked=tuple(path for path in uncommitted if path in head and path not in tracked),
    )


def _code_edits(repository: Repository, report: Report) -> Iterator[CodeEdit]:
    from truegreen.mutation.edits import edits_in  # the parsers are slow to import

    if not (report.subject and report.base):
        return
    trees = Tree(repository, report.base.commit), Tree(repository, report.subject.commit)
    sides = [(path, side) for suite in report.suites for path, side in suite.sides.items()]
    of_tests = {path for path, side in sides if side not in ("code", "both")}
    for path in (change.path for change in report.changes):
        if path not in of_tests and not _BESIDE_THE_CODE.search(path):
            old, new = (_content(tree, path)[1] if path in tree else b"" for tree in trees)
            yield from (CodeEdit(path, how, function) for how, function in edits_in(path, old, new))


def _written(head: Tree, changes: Sequence[Change], names: set[str]) -> dict[str, tuple[str, ...]]:
    """The changed files that hold each test's own name: `test_a` for `tests/a.py::test_a[1]`, `TestA` for `TestA/b`."""
    words = {name: re.split(r"[\[/]", re.split(r"::|\.(?=test)", name)[-1])[0].encode() for name in names}
    found: dict[str, tuple[str, ...]] = {}
    for path in (change.path for change in changes if words and change.path in head):
        content = _content(head, path)[1] or b""
        found |= {name: (*found.get(name, ()), path) for name, word in words.items() if word in content + path.encode()}
    return found


def _content(head: Tree, path: str) -> tuple[int, bytes | None]:
    """A file's size, and its bytes unless it is too large or a submodule."""
    entry = head.entries[path]
    if entry.mode == SUBMODULE_MODE:
        return 0, None
    size = int(head.repository.git.text("cat-file", "-s", entry.object_id))
    return size, head.read(path) if size <= _MAX_COUNTED_BYTES else None


def _uncommitted(snapshot: Tree) -> tuple[str, ...]:
    parent = snapshot.repository.find_commit(f"{snapshot.commit}^")
    if parent is None:
        return tuple(snapshot.entries)
    return tuple(change.path for change in changes_between(Tree(snapshot.repository, parent), snapshot))


def _commit(repository: Repository, name: str) -> Literal["in_history", "elsewhere", "missing"]:
    commit = repository.find_commit(name) if re.fullmatch("[0-9a-f]+", name) else None
    if commit is None or not commit.startswith(name):  # a branch can be named like a hash
        return "missing"
    unreached = repository.git.ask("rev-list", "-1", commit, "--not", "--branches", "--tags", "--remotes", "HEAD")
    return "in_history" if unreached == "" else "elsewhere"


def _inside(repository: Repository, name: str) -> str | None:
    """The path from the repository's root, or the end of such a path; None if it leads outside."""
    if name.startswith(("/", "../")):
        path = Path(os.path.realpath(repository.root / repository.prefix / name))
        return str(path.relative_to(repository.root)) if path.is_relative_to(repository.root) else None
    name = os.path.normpath(name)
    return None if name.startswith(("~", "../")) else name


def _files(head: Tree, name: str) -> Iterator[FileFacts]:
    """People shorten paths from the left, so `pricing.md` may mean `docs/pricing.md`."""
    repository = head.repository
    paths = [path for path in head.entries if path == name or path.endswith(f"/{name}")]
    for path in paths:
        if head.entries[path].mode != SUBMODULE_MODE:
            yield _measured(path, *_content(head, path))
    for folder in () if paths else dict.fromkeys((repository.prefix, "")):
        file = Path(os.path.realpath(repository.root / folder / name))
        if file.is_relative_to(repository.root) and os.path.isfile(file):
            size = file.stat().st_size
            content = file.read_bytes() if size <= _MAX_COUNTED_BYTES else None
            yield _measured(str(file.relative_to(repository.root)), size, content, ignored=True)


def _measured(path: str, size: int, content: bytes | None, *, ignored: bool = False) -> FileFacts:
    if content is None or b"\0" in content[:8192]:
        return FileFacts(path, size, ignored=ignored)
    return FileFacts(path, size, len(content.splitlines()), len(content.split()), ignored)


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
