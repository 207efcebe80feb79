"""What a caller may ask of `verify`, and what one verification has in hand."""

from dataclasses import dataclass, field
from pathlib import Path

from truegreen.contract.steps import secret_names
from truegreen.git.limited_history import Ancestry
from truegreen.git.repository import Repository
from truegreen.git.trees import Tree
from truegreen.ledger.database import Ledger
from truegreen.process.sandbox import Sandbox
from truegreen.records.acceptances import ANY_KIND
from truegreen.records.checks import CheckKind
from truegreen.records.facts import Change, ContractInForce, Subject
from truegreen.records.findings import Acceptance, AcceptedBy
from truegreen.records.progress import Listener, ignore_status


@dataclass(frozen=True, kw_only=True)
class Request:
    folder: Path = field(default_factory=Path)
    revision: str | None = None  # None: the working tree
    subject: Subject | None = None  # instead of `revision`: a snapshot that the caller has already taken
    base: str | None = None
    contract: Path | None = None
    command: tuple[str, ...] = ()
    fresh: bool = False
    at_a_stop: bool = False  # an agent's stop, which may recall head's runs if nothing has changed since them
    allow_base_failures: bool = False
    claimed_checks: tuple[CheckKind, ...] = ()  # a message speaks of these, so they run even with no contract
    only_crosses: bool = False  # only the old and new tests are in question: no checks, faults or neighbours
    accepted_by: tuple[AcceptedBy, ...] = ANY_KIND  # the kinds of acceptance that count
    forge_acceptances: tuple[Acceptance, ...] = ()  # they count only where the contract names no signers
    timeout_seconds: float | None = None
    recorded: bool = True  # False leaves it to the caller to put the report in the ledger
    home: Path | None = None  # None: the user's state folder
    listener: Listener = ignore_status
    outer_sandbox: Sandbox | None = None  # more containment for every run, which no contract can switch off


@dataclass(frozen=True, kw_only=True)
class Context:
    request: Request
    repository: Repository
    ledger: Ledger
    head: Tree
    base: Tree | None
    changes: tuple[Change, ...]
    contract: ContractInForce | None
    ancestry: Ancestry | None = None  # limits checkouts to this history, when a later commit holds the answer

    @property
    def base_tree(self) -> Tree:
        """The tree that says how to test: the base's, or head's own for a root commit."""
        return self.base or self.head

    @property
    def secrets(self) -> set[str]:
        """The variables that the contract keeps for single steps, and so from the tests."""
        return secret_names(self.contract.terms) if self.contract else set()

    @property
    def contract_folder(self) -> str:
        return self.contract.folder if self.contract else ""
