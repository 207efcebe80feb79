"""`inspect`: judge one file as it is on disk, inside a repository or not, and record the result. It opens no gate."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from truegreen.contract.globs import matching
from truegreen.deliverables.examine import Examiner, contract_from
from truegreen.deliverables.judging import TASK_CLAUSE
from truegreen.deliverables.measuring import Submission
from truegreen.deliverables.records import Inspection
from truegreen.engine.contracts import contract_in_force
from truegreen.files import bounded
from truegreen.files.state_folder import home_folder
from truegreen.git.repository import Repository
from truegreen.git.revisions import choose_subject
from truegreen.git.trees import Tree
from truegreen.ledger.database import Entry, Ledger
from truegreen.masking.masker import Masker
from truegreen.records import limits, paths
from truegreen.records.codec import encode
from truegreen.records.contract import Deliverable
from truegreen.records.deliverables import DeliverableFacts
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import ContractInForce
from truegreen.records.findings import gravest_first, verdict_of
from truegreen.records.progress import Listener, ignore_status
from truegreen.rules.deliverables import on_one
from truegreen.rules.wording import some
from truegreen.verifier.bases import Bases
from truegreen.verifier.experiments.deliverables import has_changed, schema_of

KIND = "inspection"


@dataclass(frozen=True)
class _Place:
    path: str  # from the repository's root, or else as given
    contract: ContractInForce | None
    base: Tree | None = None
    repository: str = ""


def inspect(
    file: Path, task: str = "", contract: Path | None = None, *, fresh: bool = False, listener: Listener = ignore_status
) -> Inspection:
    with ExitStack() as stack:
        ledger = stack.enter_context(Ledger(home_folder()))
        repository = repository_at(file.absolute().parent, ledger.home)
        if repository:
            place = _in_a_repository(stack.enter_context(repository), ledger, file, contract)
        else:
            place = _Place(file.as_posix(), contract_from(contract) if contract else None)
        terms = _terms(place, file, task := task.strip())
        task = task or (place.contract.terms.task if place.contract else "")
        found = _examine(Examiner(ledger=ledger, fresh=fresh, listener=listener), place, file, terms, task)
        findings = gravest_first(on_one(terms, found))
        inspection = Inspection(
            verdict=verdict_of(findings),
            findings=findings,
            file=str(file.absolute()),
            task=task,
            contract=place.contract,
            terms=terms,
            deliverable=found,
        )
        return _save_inspection(ledger, place.repository, Masker.here().record(inspection))


def _save_inspection(ledger: Ledger, repository: str, inspection: Inspection) -> Inspection:
    """One that was made outside any repository is filed under an empty repository id."""
    summary = encode({"verdict": inspection.verdict, "title": inspection.file})
    entry = ledger.append(KIND, repository, "", "", summary=summary, body=encode(inspection))
    return replace(inspection, record=entry.number, created=entry.created)


def load_inspection(ledger: Ledger, entry: Entry) -> Inspection:
    inspection = msgspec.json.decode(ledger.get(entry.body), type=Inspection)
    return replace(inspection, record=entry.number, created=entry.created)


def repository_at(folder: Path, home: Path) -> Repository | None:
    """The repository around the nearest folder that exists."""
    try:
        return Repository(next(above for above in (folder, *folder.parents) if above.is_dir()), home)
    except CannotMeasure as error:
        if error.rule == "call.repository":
            return None
        raise


def _in_a_repository(repository: Repository, ledger: Ledger, file: Path, contract: Path | None) -> _Place:
    whole = file.absolute().parent.resolve() / file.name
    path = whole.relative_to(repository.root).as_posix() if whole.is_relative_to(repository.root) else file.name
    subject = choose_subject(repository, None) if repository.find_commit("HEAD") else None
    chosen = Bases(repository, ledger, subject).default if subject else None
    base = Tree(repository, chosen.commit) if chosen else None
    return _Place(path, contract_in_force(repository, base, contract, ""), base, repository.id)


def _terms(place: _Place, file: Path, task: str) -> Deliverable:
    terms = _listed(place, file) or Deliverable(path=place.path, must_change=False)
    covered = terms.rubric and place.contract and task == place.contract.terms.task
    return replace(terms, rubric=(*terms.rubric, TASK_CLAUSE)) if task and not covered else terms


def _listed(place: _Place, file: Path) -> Deliverable | None:
    """An outside contract knows no root, so its paths are matched against the end of the file's."""
    if not place.contract or not (entries := place.contract.terms.deliverables):
        return None
    if not place.contract.external:
        return _only(place, [e for e in entries if _names(e.path, paths.relative(place.path, place.contract.folder))])
    parts = file.absolute().parts[1:]
    for start in range(len(parts)):
        if found := [entry for entry in entries if _names(entry.path, "/".join(parts[start:]))]:
            return _only(place, found)
    if found := [entry for entry in entries if len(entries) == 1 or _names(paths.name(entry.path), file.name)]:
        return _only(place, found)
    problem = f"The contract does not list {file}; it lists {some((entry.path for entry in entries), 10)}."
    raise CannotMeasure("call.deliverable", problem, "Inspect one of those, or add the file to the contract.")


def _names(wanted: str, path: str) -> bool:
    return paths.join("", wanted) == path or bool(matching(["/" + wanted], "", [path]))


def _only(place: _Place, found: list[Deliverable]) -> Deliverable | None:
    if len(found) > 1:
        problem = f"{len(found)} of the contract's deliverables match {place.path}."
        raise CannotMeasure("call.deliverable", problem, "Run `truegreen verify`, which checks them all.")
    return found[0] if found else None


def _examine(examiner: Examiner, place: _Place, file: Path, terms: Deliverable, task: str) -> DeliverableFacts:
    schema = schema_of(place.contract, terms, place.base) if place.contract else None
    if file.is_dir():
        raise CannotMeasure("call.deliverable", f"{file} is a folder.", "Name one file.")
    if not file.exists():
        return DeliverableFacts(path=place.path, state="absent")
    data = bounded.read_file(file, limits.DELIVERABLE)
    work = Submission(path=place.path, data=data, terms=terms, task=task, schema=schema)
    return examiner.examine(work, changed=has_changed(work, place.base))
