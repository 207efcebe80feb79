"""Where each item stands now: what was decided on it, what its gates say, and whether it is still listed.

None of this is stored. A finding is accepted if the store of acceptances says so, wherever that was done, and a gate
is what `truegreen gate` would answer. The first row that fits gives an item's decision:

    a signer's rejection of its step stands, and showed it      rejected, signed
    all its findings are accepted, or a signer approved them    accepted, signed or not
    the latest assessment rejects it                            rejected, not signed
    the latest assessment accepts what the store cannot hold    accepted, not signed
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec.structs import replace

from truegreen.engine.request import Request
from truegreen.git.repository import Repository
from truegreen.ledger.documents import documents
from truegreen.records.codec import digest
from truegreen.records.contract import MAIN_SUITE
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report
from truegreen.records.findings import Finding, finding_id
from truegreen.records.steps import Choice, Signed, StepEvidence
from truegreen.review.queue import Queue
from truegreen.review.records import Assessment, Chosen, Item, Outcome
from truegreen.review.replaced import Replacements, Verified
from truegreen.review.sampling import sampled
from truegreen.rules import decisions
from truegreen.verifier import approvals
from truegreen.verifier.acceptances import Acceptances
from truegreen.workflow.context import Candidate, open_candidate
from truegreen.workflow.records import Workflow
from truegreen.workflow.rules import gate
from truegreen.workflow.status import gather, workflow_of

_GATE_WORDS: dict[str, Literal["open", "waiting", "shut"]] = {"pass": "open", "review": "waiting", "fail": "shut"}


class Gate(NamedTuple):
    step: str
    verdict: str  # as `truegreen gate` gives it
    state: Literal["open", "waiting", "shut"]
    reason: str


class Steps(NamedTuple):
    workflow: Workflow
    evidence: StepEvidence


class Standings:
    """The queue at one moment. Make a new one for each request, and after each decision."""

    def __init__(self, queue: Queue) -> None:
        self.queue = queue
        self.store = queue.repository and Acceptances(queue.repository, queue.ledger)
        self.items, self.assessments = queue.items(), queue.assessments()
        self._steps: dict[object, Steps | str] = {}

    def of(self, item: Item) -> "Standing":
        return Standing(item, self.assessments.get(item.id), self)

    def waiting(self) -> list["Standing"]:
        """Newest first: what is undecided, what waits for a signature, and then the sampled passes."""
        every = self.items.values()
        # A snapshot's pass is a step on the way. The commit that follows it is what gets sampled.
        passes = [item for item in every if item.passed and not (item.subject and item.subject.snapshot)]
        wanted = [*(item for item in every if not item.passed), *sampled(passes, list(self.assessments.values()))]
        listed = [each for each in map(self.of, wanted) if each.is_listed]
        return sorted(listed, key=lambda each: (each.item.passed, bool(each.outcome), -each.item.record))

    def decided(self) -> Iterator["Standing"]:
        """Newest first. An acceptance that outlasted several commits is shown once, at the latest of them."""
        shown: set[object] = set()
        for each in map(self.of, sorted(self.items.values(), key=lambda item: -item.record)):
            sources = frozenset(finding.accepted.source for finding in each.findings if finding.accepted)
            key = (each.outcome, each.item.name, sources or each.item.id)
            if each.outcome and key not in shown:
                shown.add(key)
                yield each

    def steps_of(self, item: Item) -> Steps | str:
        """The steps of the item's commit, or the reason why they cannot be told."""
        assert self.queue.repository
        if (key := item.about) not in self._steps:
            try:
                with candidate_for(self.queue.repository, item) as candidate:
                    evidence = gather(candidate)
                    self._steps[key] = Steps(workflow_of(candidate, evidence), evidence)
            except CannotMeasure as error:
                self._steps[key] = str(error)
        return self._steps[key]

    @cached_property
    def verified(self) -> dict[tuple[str, str, str], Verified]:
        return {(work.commit, work.base, work.contract): work for work in self.queue.verified()}

    @cached_property
    def replacements(self) -> Replacements:
        assert self.queue.repository
        return Replacements(self.queue.repository, list(self.verified.values()))

    @cached_property
    def inspected_last(self) -> set[str]:
        return self.queue.inspected_last()


@dataclass(frozen=True)
class Standing:
    """Opening a commit's steps is slow, so each answer is worked out only when it is asked for."""

    item: Item
    assessment: Assessment | None
    _all: Standings

    @property
    def is_listed(self) -> bool:
        return not self.is_replaced and (not self.outcome or self.waits_for_a_signature)

    @cached_property
    def report(self) -> Report | None:
        """The item's share of its report, with today's acceptances. None where the store cannot hold its findings."""
        item, store = self.item, self._all.store
        if not (store and item.subject and item.step == MAIN_SUITE) or item.passed:
            return None
        return store.applied(replace(self._all.queue.report_behind(item), findings=item.findings))

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.report.findings if self.report else self.item.findings

    @property
    def under_review(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "review"]

    @cached_property
    def outcome(self) -> Outcome | None:
        if rejections := self._signed("reject"):
            return _signed_outcome("rejected", rejections)
        accepted = [finding.accepted for finding in self.under_review if finding.accepted]
        if accepted and len(accepted) == len(self.under_review):
            last = max(accepted, key=lambda each: each.created)
            is_signed = all(each.by == "signature" for each in accepted)
            signers = ", ".join(dict.fromkeys(each.who for each in accepted)) if is_signed else ""
            return Outcome("accepted", signers, last.created, last.reason)
        if approved := self._signed("approve") if not self.report else []:
            return _signed_outcome("accepted", approved)
        if (said := self.assessment) and (said.choice == "rejected" or not self.report):
            return Outcome(said.choice, "", said.created, said.note)
        return None

    @cached_property
    def is_replaced(self) -> bool:
        item = self.item
        if not item.subject:
            return item.id not in self._all.inspected_last
        work = self._all.verified.get(item.about)
        if work is None or self._all.replacements.is_left_behind(work):
            return True
        # A sample is there to audit a check, whatever came after it.
        return not item.passed and self._all.replacements.is_judged_again(work, is_open=lambda: not self.outcome)

    @property
    def waits_for_a_signature(self) -> bool:
        """Every commit has a `tests` gate, but in a project with no signers and no steps nothing rests on it."""
        if self.item.passed or not self.has_gates or (self.outcome and self.outcome.signer) or not self.steps:
            return False
        return self.steps.workflow.step(self.item.step).state == "waiting"

    @property
    def has_gates(self) -> bool:
        terms = self.item.contract.terms if self.item.contract else None
        return bool(self.item.is_committed and terms and (terms.people.signers or terms.steps))

    @property
    def steps(self) -> Steps | None:
        found = self._all.steps_of(self.item) if self.item.is_committed else None
        return found if isinstance(found, Steps) else None

    @property
    def why_no_gates(self) -> str:
        if not self.item.is_committed:
            return "This is not a commit, so no gate rests on it."
        return f"The gates cannot be read. {found}" if isinstance(found := self._all.steps_of(self.item), str) else ""

    @property
    def gates(self) -> list[Gate]:
        steps = self.steps.workflow.steps if self.steps else ()
        return [Gate(s.name, verdict := gate(steps, s.name), _GATE_WORDS[verdict], s.reason) for s in steps]

    @property
    def own_gate(self) -> Gate | None:
        return next((each for each in self.gates if each.step == self.item.step), None) if self.has_gates else None

    @property
    def version(self) -> str:
        """Changes with all that a decision rests on. A form sends it back, which shows whether its page was stale."""
        accepted = self.report.acceptances if self.report else ()
        state = (self.assessment and self.assessment.record, self.outcome, accepted, self.is_replaced)
        return digest(state)[:16] if any(state) else ""

    def _signed(self, choice: Choice) -> list[Signed]:
        """The signed decisions that stand on the item's step, and that were made with its findings in view."""
        item, queue = self.item, self._all.queue
        if item.passed or not (item.subject and queue.repository):
            return []
        if not documents(queue.ledger, queue.repository.id, approvals.KIND, item.subject.commit) or not self.steps:
            return []
        asked = set(map(finding_id, self.under_review))
        standing = decisions.standing(self.steps.evidence, item.step, choice)
        return [signed for signed in standing if asked <= set(map(finding_id, signed.decision.findings))]


def _signed_outcome(choice: Chosen, signed: list[Signed]) -> Outcome:
    return Outcome(choice, decisions.names(signed), signed[-1].decision.created, signed[-1].decision.reason)


@contextmanager
def candidate_for(repository: Repository, item: Item) -> Iterator[Candidate]:
    assert item.subject
    contract = item.contract
    request = Request(
        folder=repository.root / (contract.folder if contract else ""),
        revision=item.subject.commit,
        base=item.base or None,
        contract=Path(contract.source) if contract and contract.external else None,
    )
    with open_candidate(request) as candidate:
        if (candidate.judged.base, candidate.judged.contract) != item.about[1:]:
            raise CannotMeasure("approval.refused", "The contract has changed since.", "Verify the commit again.")
        yield candidate
