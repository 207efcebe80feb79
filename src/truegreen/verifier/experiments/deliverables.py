"""Gather the facts about a commit's deliverables."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from truegreen.contract.deliverables import is_a_glob
from truegreen.contract.globs import matching
from truegreen.deliverables.examine import Examiner
from truegreen.deliverables.measuring import Submission, differs
from truegreen.deliverables.schemas import Schema
from truegreen.engine.request import Context
from truegreen.git.trees import SUBMODULE_MODE, SYMLINK_MODE, Tree
from truegreen.records import limits, paths
from truegreen.records.contract import Deliverable
from truegreen.records.deliverables import DeliverableFacts
from truegreen.records.facts import ContractInForce


def examine_deliverables(context: Context) -> Iterator[DeliverableFacts]:
    contract = context.contract
    assert contract
    examiner = Examiner(ledger=context.ledger, fresh=context.request.fresh, listener=context.request.listener)
    for entry, terms in enumerate(contract.terms.deliverables):
        schema = schema_of(contract, terms, context.base)
        for path in _files(context, terms):
            if (file := context.head.entries.get(path)) is None or file.mode in (SYMLINK_MODE, SUBMODULE_MODE):
                yield DeliverableFacts(path=path, entry=entry, state="not_a_file" if file else "absent")
                continue
            data = context.head.read(path, limits.DELIVERABLE) or b""
            work = Submission(path=path, data=data, terms=terms, task=contract.terms.task, schema=schema)
            yield replace(examiner.examine(work, changed=has_changed(work, context.base)), entry=entry)


def has_changed(work: Submission, base: Tree | None) -> bool | None:
    try:
        return differs(base.read(work.path, limits.DELIVERABLE), work.data) if base else None
    except limits.TooLarge:  # it is smaller now
        return True


def schema_of(contract: ContractInForce, terms: Deliverable, base: Tree | None) -> Schema | None:
    """It is read where the contract is read, so the work cannot loosen it."""
    if not terms.schema:
        return None
    if contract.external:
        return Schema.from_file(Path(contract.source).parent / terms.schema)
    return Schema(terms.schema, base.read(paths.join(contract.folder, terms.schema), limits.SCHEMA) if base else None)


def _files(context: Context, terms: Deliverable) -> list[str]:
    """A glob stands for the files that the work changed, where it must change any."""
    path = paths.join(context.contract_folder, terms.path)
    if path in context.head or not is_a_glob(terms.path):
        return [path]
    found = matching(["/" + terms.path], context.contract_folder, context.head.entries)
    touched = {change.path for change in context.changes}
    return [file for file in found if file in touched and terms.must_change] or found or [path]
