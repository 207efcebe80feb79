"""Whether a decision on an item can be signed, and signing it.

A decision that settles a whole step is signed just as `approve` and `reject` sign it. Accepting one of several items
of a commit is signed as `accept --key` signs it.
"""

import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from truegreen.engine.request import Request
from truegreen.git.repository import Repository
from truegreen.git.revisions import choose_subject
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Base
from truegreen.records.findings import finding_id
from truegreen.records.steps import Choice
from truegreen.review.queue import Queue
from truegreen.review.standing import Standing, candidate_for
from truegreen.rules import decisions
from truegreen.rules.decisions import unsettled
from truegreen.verifier.approvals import signers_for
from truegreen.workflow import signatures
from truegreen.workflow.context import candidate_of
from truegreen.workflow.decisions import propose

NOT_A_SIGNER = "your key is not among the contract's signers"
NO_SIGNERS = "the contract names no signers"


def why_unsigned(queue: Queue, standing: Standing, key: Path | None) -> str:
    """Empty if a decision will be signed. The page and the decision both ask this, so they cannot disagree."""
    item = standing.item
    if item.passed:
        return "it had passed already"
    if not (queue.repository and item.subject and item.is_committed):
        return "it is not about a commit"
    try:
        signers = signers_for(queue.repository, queue.report_behind(item))
    except CannotMeasure:
        return "the contract's signers cannot be read"
    if signers is None:
        return NO_SIGNERS
    if not key:
        return "the server was started without --key"
    if signatures.is_unlisted(key, signers):
        return NOT_A_SIGNER
    if not (standing.report or settles_the_step(standing, "approve") or settles_the_step(standing, "reject")):
        return f"`{item.step}` cannot be decided now"
    return ""


def settles_the_step(standing: Standing, choice: Choice) -> bool:
    """Whether that move is legal now and, for an approval, whether the step waits for nothing but this item."""
    if not standing.steps:
        return False
    workflow, step = standing.steps.workflow, standing.item.step
    shown = set(map(finding_id, standing.findings))
    findings = workflow.step(step).findings
    # A finding that was rejected after its acceptance must be accepted again before that rejection is lifted.
    rejections = decisions.standing(standing.steps.evidence, step, "reject")
    overruled = {each.accepted for signed in rejections for each in signed.decision.findings if each.accepted}
    waiting = [*unsettled(findings, ()), *(finding for finding in findings if finding.accepted in overruled)]
    others = [finding for finding in waiting if finding_id(finding) not in shown]
    is_legal = any((move.action, move.step) == (choice, step) for move in workflow.moves)
    return is_legal and not (choice == "approve" and others)


def sign_the_step(repository: Repository, standing: Standing, choice: Choice, note: str, key: Path) -> str:
    """Returns the signer. The decision names the item's findings, and an approval also those already signed for."""
    shown = set(map(finding_id, standing.findings))
    with candidate_for(repository, standing.item) as candidate:
        decision = propose(candidate, standing.item.step, choice, note).decision
        unseen = unsettled(decision.findings, ()) if choice == "approve" else decision.findings
        named = tuple(each for each in decision.findings if finding_id(each) in shown or each not in unseen)
        return signatures.sign(candidate, replace(decision, findings=named), key, terminal=has_a_terminal()).signer


def has_a_terminal() -> bool:
    """Where ssh-keygen could ask for a passphrase."""
    return sys.stdin is not None and sys.stdin.isatty()


def is_not_a_signer(queue: Queue, waiting: Iterable[Standing], key: Path) -> bool:
    """By the contract of any waiting item that could be signed or, where there is none, by HEAD's."""
    assert queue.repository
    if signable := [each for each in waiting if each.item.is_committed and not each.item.passed]:
        return any(why_unsigned(queue, each, key) in (NOT_A_SIGNER, NO_SIGNERS) for each in signable)
    with suppress(CannotMeasure):
        head = choose_subject(queue.repository, "HEAD")
        candidate = candidate_of(queue.repository, queue.ledger, Request(), head, Base(head.commit, head.tree))
        return signatures.is_unlisted(key, candidate.signers)
    return False
