"""The commit whose steps are in question, with its repository and the ledger open."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from truegreen.checks.scripts import edited_scripts
from truegreen.contract.commands import as_words
from truegreen.contract.steps import steps_in_order
from truegreen.engine.contracts import beside_the_contract, contract_in_force, is_in_the_repository, mistake
from truegreen.engine.request import Context, Request
from truegreen.engine.step_checkout import Place
from truegreen.engine.suites import Plan, plan_suites, project_folder
from truegreen.files.locks import first_free, note_of_holder
from truegreen.files.state_folder import home_folder, private_folder
from truegreen.git.repository import Repository
from truegreen.git.revisions import choose_subject
from truegreen.git.trees import Tree, changes_between
from truegreen.ledger.database import Ledger
from truegreen.ledger.signers import Signer, parse_signers, read_signers
from truegreen.records import limits, paths
from truegreen.records.acceptances import FOR_A_GATE
from truegreen.records.contract import Contract, Step
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Base, ContractInForce, Subject
from truegreen.records.progress import Status
from truegreen.records.steps import JudgedCommit
from truegreen.verifier.bases import Bases

_SIGNERS = ("people", "signers")


@dataclass(frozen=True)
class Candidate:
    """A commit that is a candidate for merging or deploying, with the base and contract that it is judged under."""

    context: Context  # its request is the one verification that answers for the `tests` step
    subject: Subject
    base: Base | None

    @property
    def ledger(self) -> Ledger:
        return self.context.ledger

    @property
    def contract(self) -> Contract:
        return self.context.contract.terms if self.context.contract else Contract()

    @cached_property
    def steps(self) -> dict[str, Step]:
        return steps_in_order(self.contract)

    @cached_property
    def steps_not_in_force(self) -> tuple[str, ...]:
        """Those that only the commit's own contract declares. They are named, and never obeyed."""
        context = self.context
        if context.contract and context.contract.external:
            return ()
        try:
            own = contract_in_force(context.repository, context.head, None, self.judged.folder)
        except CannotMeasure:  # a broken contract declares nothing, and must not stop the one in force
            return ()
        return tuple(name for name in (own.terms.steps if own else ()) if name not in self.steps)

    @cached_property
    def judged(self) -> JudgedCommit:
        context, base = self.context, self.base.commit if self.base else ""
        if context.contract:
            return JudgedCommit(self.subject.commit, base, context.contract.sha256, context.contract.folder)
        return JudgedCommit(self.subject.commit, base, "", project_folder(context.head, context.repository.prefix))

    @cached_property
    def plans(self) -> list[Plan]:
        """Empty where no tests are found. The `tests` step says why; other commands can still run."""
        try:
            return plan_suites(self.context)
        except CannotMeasure as error:
            if error.rule != "call.no_tests":
                raise
            return []

    @cached_property
    def signers(self) -> list[Signer]:
        """Read from where the contract is read, and so never from the work."""
        context, name = self.context, self.contract.people.signers
        if not (name and context.contract):
            return []
        if context.contract.external:
            if is_in_the_repository(context.repository, file := beside_the_contract(context, name)):
                problem = f"the signers file {file} lies inside the repository, where the work could edit it."
                raise mistake(context, _SIGNERS, problem, "Keep it beside the contract.")
            return read_signers(file)
        if (data := context.base_tree.read(path := paths.join(context.contract.folder, name), limits.SIGNERS)) is None:
            problem = f"the base commit has no signers file {path}."
            raise mistake(context, _SIGNERS, problem, "Commit it with the contract, before the work starts.")
        return parse_signers(data, path)

    @property
    def place(self) -> Place:
        return Place(self.context, self.plans, self.judged.folder)

    def edited_scripts(self, step: Step) -> tuple[str, ...]:
        return edited_scripts(self.context, self.judged.folder, as_words(step.run or step.judge_command), step.scripts)

    def require_step(self, name: str) -> None:
        if name not in self.steps:
            contract = self.context.contract
            where = f"in {contract.source}" if contract else "here, since the base has no contract"
            problem = f"There is no step `{name}` {where}."
            if name in self.steps_not_in_force:
                problem += " The commit's own contract declares it, but is not yet in force."
            raise CannotMeasure("call.step", problem, f"The steps: {', '.join(self.steps)}.")


@contextmanager
def open_candidate(request: Request) -> Iterator[Candidate]:
    """Only the request's folder, revision, base, contract and listener count: a gate has no other options."""
    home = home_folder()
    with Repository(request.folder.absolute(), home) as repository, Ledger(home) as ledger:
        subject = choose_subject(repository, request.revision)
        base = Bases(repository, ledger, subject, FOR_A_GATE).for_steps(request.base)
        if base and not base.commits_judged:
            problem = f"The base {base.commit[:10]} already holds the commit, so the work would set its own standard."
            raise CannotMeasure("call.base", problem, "Name the commit that the work started from.")
        yield candidate_of(repository, ledger, request, subject, base)


def candidate_of(
    repository: Repository, ledger: Ledger, request: Request, subject: Subject, base: Base | None
) -> Candidate:
    head, base_tree = Tree(repository, subject.commit), Tree(repository, base.commit) if base else None
    contract = contract_in_force(repository, base_tree, request.contract, project_folder(head, repository.prefix))
    _move_to_its_folder(contract, repository)
    folder = repository.root / repository.prefix
    asked = Request(
        folder=folder, contract=request.contract, listener=request.listener, outer_sandbox=request.outer_sandbox
    )
    named = base.commit if base and not base.held_by else None  # a held base is found again, so the report says why
    context = Context(
        request=replace(asked, revision=subject.commit, base=named, accepted_by=FOR_A_GATE),
        repository=repository,
        ledger=ledger,
        head=head,
        base=base_tree,
        changes=changes_between(base_tree, head) if base_tree else (),
        contract=contract,
    )
    return Candidate(context, subject, base)


def _move_to_its_folder(contract: ContractInForce | None, repository: Repository) -> None:
    """Calling from a subfolder must not choose which tests a gate rests on."""
    if contract and not contract.external:
        repository.prefix = contract.folder


@contextmanager
def take_turn(candidate: Candidate) -> Iterator[None]:
    """One caller at a time runs a commit's steps. The system frees the lock of a caller that dies."""
    waiting = functools.partial(
        candidate.context.request.listener, Status("waiting for another advance on this commit")
    )
    with first_free([_lock_file(candidate)], waiting) as lock:
        lock.truncate(0)
        yield


def announce(candidate: Candidate, step: str) -> None:
    """Tell other callers which step the holder of the turn is running."""
    _lock_file(candidate).write_text(step, encoding="utf-8")


def running(candidate: Candidate) -> frozenset[str]:
    return frozenset((note_of_holder(_lock_file(candidate)) or "").split())


def _lock_file(candidate: Candidate) -> Path:
    return private_folder(candidate.ledger.home / "turns") / f"{candidate.subject.commit}.lock"
