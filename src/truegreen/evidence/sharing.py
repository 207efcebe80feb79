"""Push and pull signed documents through a git ref, and find a report among our own and the pulled ones.

Pulled evidence is only for looking at: it is listed under its signer, and no run of it is ever remembered. Whatever
decides something uses `History`, which has only our own reports.
"""

import contextlib
import hashlib
import json
import os
import random
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict, replace

from truegreen.evidence.opening import DOCUMENT_KIND, Refused, open_evidence
from truegreen.files.locks import first_free
from truegreen.files.state_folder import private_folder
from truegreen.git.command import Git, GitFailed
from truegreen.git.repository import Repository
from truegreen.git.revisions import choose_subject
from truegreen.ledger.database import Entry, Ledger
from truegreen.ledger.documents import Document, documents, save_document
from truegreen.ledger.reports import KIND, PULLED, summarise, summary_of
from truegreen.ledger.signers import Signer
from truegreen.records import limits
from truegreen.records.acceptances import FOR_CI
from truegreen.records.codec import encode, sha256
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report
from truegreen.rules.acceptance import counting_only
from truegreen.verifier.history import History

REF = "refs/truegreen/evidence"

_PATH = re.compile(r"([0-9a-f]{40}|[0-9a-f]{64})/([a-z][a-z_-]{0,39})/([0-9a-f]{64})\.json")
_WAYS_TO_A_REMOTE = r"^(http\.|credential\.|ssh\.|protocol\.|safe\.|url\.|core\.(sshcommand|askpass|gitproxy)$)"
_LOST_A_RACE = re.compile(r"fetch first|non-fast-forward|cannot lock ref|failed to (update ref|lock)|incorrect old")
_ATTEMPTS = 25


class Exchange:
    """A git ref on a remote that holds signed documents, as `COMMIT/KIND/SHA256.json`.

    Git works in a bare repository of our own, so the user's gains no object and no ref. A push only adds files and
    is never forced: whoever loses a race fetches again and adds on top.
    """

    def __init__(self, git: Git, remote: str, url: str, object_format: str) -> None:
        self._git, self._remote, self._url, self._object_format = git, remote, url, object_format

    def fetch(self) -> dict[Document, str]:
        """The remote's documents, each with its blob. Files that are out of place or too large are passed over."""
        if not self._reach("ls-remote", "--", self._url, REF):
            self._git.output("update-ref", "-d", REF)
            return {}
        self._reach("fetch", "--quiet", "--no-tags", "--", self._url, f"+{REF}:{REF}")
        found = {}
        for line in self._git.fields("ls-tree", "-r", "-l", "-z", REF):
            _, kind, blob, size, path = line.split(maxsplit=4)
            if kind == "blob" and int(size) <= limits.EVIDENCE.most and (named := _PATH.fullmatch(path)):
                found[Document(named[2], named[1], named[3], pulled=True)] = blob
        return found

    def read(self, blob: str) -> bytes:
        return self._git.output("cat-file", "blob", blob)

    def push(self, documents: Sequence[Document], content: Callable[[str], bytes]) -> list[Document]:
        """Returns those that the remote lacked."""
        blobs = {document: self._blob_id(content(document.sha256)) for document in documents}
        for attempt in range(1, _ATTEMPTS + 1):
            theirs = {_path(document): blob for document, blob in self.fetch().items()}
            if not (lacking := [mine for mine, blob in blobs.items() if theirs.get(_path(mine)) != blob]):
                return []
            self._commit({_path(document): content(document.sha256) for document in lacking})
            try:
                self._git.output("push", "--quiet", "--", self._url, f"{REF}:{REF}")
            except GitFailed as error:
                if attempt == _ATTEMPTS or not _LOST_A_RACE.search(error.complaint):
                    raise self._unreachable("push", error) from error
                time.sleep(random.uniform(0, 0.05 * attempt))
            else:
                break
        return lacking

    def _commit(self, files: dict[str, bytes]) -> None:
        message = b"Add signed documents\n"
        who = b"committer truegreen <truegreen@invalid> %d +0000\n" % time.time()
        script = [b"commit %b\n%bdata %d\n%b" % (REF.encode(), who, len(message), message)]
        if parent := self._git.ask("rev-parse", "--verify", "--quiet", REF):
            script.append(f"from {parent}\n".encode())
        script += (b"M 100644 inline %b\ndata %d\n%b\n" % (p.encode(), len(data), data) for p, data in files.items())
        self._git.output("fast-import", "--quiet", stdin=b"".join(script))

    def _blob_id(self, data: bytes) -> str:
        return hashlib.new(self._object_format, b"blob %d\0%b" % (len(data), data)).hexdigest()

    def _reach(self, *arguments: str) -> str:
        try:
            return self._git.text(*arguments)
        except GitFailed as error:
            raise self._unreachable(arguments[0], error) from error

    def _unreachable(self, subcommand: str, error: GitFailed) -> CannotMeasure:
        problem = f"`git {subcommand}` with {self._remote} failed: {error.complaint}"
        next_step = f"Check that you can reach it and may write {REF}. Nothing here was lost."
        return CannotMeasure("evidence.remote", re.sub(r"://[^/@\s]*@", "://", problem), next_step)


@contextmanager
def _open_exchange(repository: Repository, remote: str | None, *, to_push: bool) -> Iterator[Exchange]:
    """`remote` is a name, an address or a path. With none: origin, or the only remote."""
    name, url = _address(repository, remote, to_push)
    folder = private_folder(repository.home / "exchange" / repository.id)
    with first_free([folder.with_suffix(".lock")], lambda: None):
        git = Git(folder, {"GIT_DIR": str(folder), **_ways_to_a_remote(repository)})
        git.output("init", "--quiet", "--bare", "--template=", f"--object-format={repository.object_format}")
        for stale in folder.glob("refs/truegreen/*.lock"):  # left by a git that was killed
            stale.unlink()
        yield Exchange(git, name, url, repository.object_format)


def _path(document: Document) -> str:
    return f"{document.commit}/{document.kind}/{document.sha256}.json"


def _address(repository: Repository, remote: str | None, to_push: bool) -> tuple[str, str]:
    names = repository.git.text("remote").split()
    name = remote or ("origin" if "origin" in names else names[0] if len(names) == 1 else "")
    if not name:
        problem = "This repository has " + ("several remotes, and none is origin." if names else "no remote.")
        raise CannotMeasure("evidence.remote", problem, "Name one, or give an address.")
    url, start = name, Path()
    if name in names:  # as written: git itself applies `insteadOf` later
        settings = [f"remote.{name}.pushurl"] * to_push + [f"remote.{name}.url"]
        urls = (repository.git.ask("config", "--get-all", setting) for setting in settings)
        url, start = next(filter(None, urls), name).split("\n")[0], repository.root
    is_a_path = ":" not in url.partition("/")[0] and os.path.exists(start / url)
    return name, str((start / url).resolve()) if is_a_path else url


def _ways_to_a_remote(repository: Repository) -> dict[str, str]:
    """The settings with which the user's repository reaches remotes. Variables keep tokens off the command line."""
    given = {name: value for name, value in os.environ.items() if re.match("GIT_CONFIG_(COUNT|KEY|VALUE)", name)}
    listed = repository.git.using(**given).ask("config", "-z", "--get-regexp", _WAYS_TO_A_REMOTE) or ""
    settings = [setting.partition("\n") for setting in listed.split("\0") if setting]
    variables = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_COUNT": str(len(settings))}
    for number, (key, has_value, value) in enumerate(settings):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value if has_value else "true"}
    variables |= {name: os.environ[name] for name in ("GIT_ASKPASS", "GIT_PROXY_COMMAND") if name in os.environ}
    return variables | ({"GIT_TERMINAL_PROMPT": "1"} if sys.stdin and sys.stdin.isatty() else {})


class Moved(Struct, frozen=True, omit_defaults=True):
    """One document that was pushed, pulled or refused."""

    kind: str
    commit: str
    sha256: str
    verdict: str = ""
    signer: str = ""
    refused: str = ""


def push(history: History, remote: str | None) -> list[Moved]:
    own = [document for document in documents(history.ledger, history.repository.id) if not document.pulled]
    if not own:
        next_step = "Run `truegreen evidence export` on a commit first."
        raise CannotMeasure("evidence.nothing_signed", "Nothing has been signed in this repository.", next_step)
    with _open_exchange(history.repository, remote, to_push=True) as exchange:
        return [_pushed(document, history.ledger) for document in exchange.push(own, history.ledger.get)]


def _pushed(document: Document, ledger: Ledger) -> Moved:
    moved = Moved(document.kind, document.commit, document.sha256)
    if document.kind == DOCUMENT_KIND:
        with contextlib.suppress(Refused, CannotMeasure):  # it has gone out, and whoever pulls it will be told
            return replace(moved, verdict=open_evidence(ledger.get(document.sha256), None).report.verdict)
    return moved


def pull(history: History, remote: str | None, signers: Sequence[Signer] | None) -> list[Moved]:
    """Documents of other kinds are kept unread, for whoever relies on them to check."""
    ledger, repository = history.ledger, history.repository.id
    settled = {replace(document, pulled=True) for document in documents(ledger, repository)}
    if signers is not None:  # a signers file may now name a key that was unchecked before
        newest = {entry.body: _was_checked(entry) for entry in reversed(ledger.entries(PULLED, repository))}
        settled = {found for found in settled if newest.get(found.sha256, True)}
    with _open_exchange(history.repository, remote, to_push=False) as exchange:
        new = {document: blob for document, blob in exchange.fetch().items() if document not in settled}
        return [_take(history, document, exchange.read(blob), signers) for document, blob in new.items()]


def _was_checked(entry: Entry) -> bool:
    """Whether a signers file named the signer of this pulled evidence. Where that is not noted, it is checked again."""
    return bool(json.loads(entry.summary).get("signer_checked"))


def _take(history: History, document: Document, data: bytes, signers: Sequence[Signer] | None) -> Moved:
    ledger, repository = history.ledger, history.repository.id
    moved = Moved(document.kind, document.commit, document.sha256)
    if sha256(data) != document.sha256:
        return replace(moved, refused="its content does not have the digest in its name")
    if document.kind != DOCUMENT_KIND:
        save_document(ledger, repository, document.kind, document.commit, data, pulled=True)
        return moved
    try:
        report = counting_only(open_evidence(data, signers).report, FOR_CI)
    except (Refused, CannotMeasure) as refusal:
        return replace(moved, refused=str(refusal))
    if report.subject is None or report.subject.commit != document.commit:
        return replace(moved, refused="it is about another commit than the one it is filed under")
    summary = encode(
        asdict(replace(summarise(report), signer=report.vouched_by)) | {"signer_checked": signers is not None}
    )
    with ledger.transaction():
        save_document(ledger, repository, document.kind, document.commit, data, pulled=True)
        ledger.append(PULLED, repository, document.commit, report.subject.tree, summary=summary, body=data)
    return replace(moved, verdict=report.verdict, signer=report.vouched_by)


def _load_pulled(ledger: Ledger, entry: Entry) -> Report:
    """What was accepted at the signer's terminal does not count on this machine."""
    report = counting_only(open_evidence(ledger.get(entry.body), None).report, FOR_CI)
    return replace(report, record=entry.number, vouched_by=summary_of(entry).signer)


def numbered(history: History, number: int) -> Report:
    return _pulled(history, number=number) or history.numbered(number)


def latest(history: History, revision: str | None) -> Report:
    """The report to show. Our own comes before a pulled one, unless it is only a hook session's pass."""
    ledger, repository = history.ledger, history.repository
    if revision and re.fullmatch(r"[0-9a-f]{7,64}", revision) and not repository.find_commit(revision):
        # The commit is gone, as an expired snapshot is, and its record is not.
        statement = "SELECT DISTINCT commit_id FROM entries WHERE repository = ? AND kind = ? AND commit_id GLOB ?"
        commits = ledger.query(statement, [repository.id, KIND, f"{revision}*"])
        if len(commits) == 1 and (recorded := history.standing(history.about(commit=commits[0][0]))):
            return history.numbered(recorded.record)
    if ledger.entries(PULLED, repository.id, limit=1):
        commit = choose_subject(repository, revision).commit
        ours = history.standing(history.about(commit=commit))
        if (ours is None or (ours.session and ours.verdict == "pass")) and (found := _pulled(history, commit)):
            return found
    return history.latest(revision)


def _pulled(history: History, commit: str | None = None, number: int | None = None) -> Report | None:
    for entry in history.ledger.entries(PULLED, history.repository.id, commit=commit, number=number, limit=1):
        return _load_pulled(history.ledger, entry)
    return None
