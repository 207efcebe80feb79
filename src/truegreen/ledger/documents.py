"""What the ledger holds about a commit's steps, and the signed documents that `evidence push` and `pull` share.

Signed documents are kept as opaque bytes. Being here proves nothing: whoever relies on one checks its signature, and
that it is about the commit under which it was filed.
"""

from typing import TypeVar

import msgspec
from msgspec import Struct

from truegreen.ledger.database import Entry, Ledger
from truegreen.ledger.newest_choice import note_newest_choice
from truegreen.records.codec import encode, sha256
from truegreen.records.steps import Build, CommandRun, Review, Start

# Steps are filed by commit alone, under no one repository, so that a second clone cannot deploy a commit again.
ANY_REPOSITORY = "*"
KINDS = {Start: "step-start", CommandRun: "step-run", Review: "step-review", Build: "build"}
Record = TypeVar("Record", Start, CommandRun, Review, Build)
KIND = "document"


def save(ledger: Ledger, commit: str, record: Start | CommandRun | Review | Build) -> None:
    ledger.append(KINDS[type(record)], ANY_REPOSITORY, commit, "", summary=b"{}", body=encode(record))


def load(ledger: Ledger, commit: str, kind: type[Record]) -> tuple[Record, ...]:
    """Oldest first."""
    entries = ledger.entries(KINDS[kind], ANY_REPOSITORY, commit=commit)
    return tuple(msgspec.json.decode(ledger.get(entry.body), type=kind) for entry in reversed(entries))


class Document(Struct, frozen=True):
    kind: str  # lower-case letters and hyphens: "evidence", "approval"
    commit: str
    sha256: str  # `ledger.get` returns its bytes
    pulled: bool


class _Filing(Struct, frozen=True):
    kind: str
    pulled: bool


def save_document(
    ledger: Ledger, repository: str, kind: str, commit: str, data: bytes, *, pulled: bool = False
) -> Document:
    """Saving the same document again changes nothing. The next push shares one that was not pulled."""
    with ledger.transaction():
        known = (found for found in documents(ledger, repository, kind, commit) if found.sha256 == sha256(data))
        if document := next(known, None):
            return document
        entry = ledger.append(KIND, repository, commit, "", summary=encode(_Filing(kind, pulled)), body=data)
        note_newest_choice(str(ledger.home), entry.number)
        return _document(entry)


def save_unsigned(ledger: Ledger, repository: str, kind: str, commit: str, data: bytes) -> None:
    """A person's choice that nobody signed. It is no document, and so is never pushed."""
    with ledger.transaction():
        entry = ledger.append(kind, repository, commit, "", summary=b"{}", body=data)
        note_newest_choice(str(ledger.home), entry.number)


def documents(ledger: Ledger, repository: str, kind: str | None = None, commit: str | None = None) -> list[Document]:
    """Our own and those that were pulled, newest first."""
    found = map(_document, ledger.entries(KIND, repository, commit=commit))
    return [document for document in found if kind in (None, document.kind)]


def numbered_documents(ledger: Ledger, repository: str, kind: str) -> list[tuple[int, Document]]:
    """Likewise, each with the number of its entry."""
    found = ((entry.number, _document(entry)) for entry in ledger.entries(KIND, repository))
    return [(number, document) for number, document in found if document.kind == kind]


def _document(entry: Entry) -> Document:
    filing = msgspec.json.decode(entry.summary, type=_Filing)
    return Document(filing.kind, entry.commit, entry.body, filing.pulled)
