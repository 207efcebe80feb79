"""The one store of acceptances, and the one way to see a report with them.

Three things accept a finding: a choice made at a terminal, which stays in this machine's ledger; a signed choice,
which `evidence push` and `pull` share; and a signed approval of a step that showed the finding. Anyone who can push
could have written a signed document, so each is checked whenever it is read, against the signers of the report's base.
`rules/acceptance.py` says what an acceptance is bound to.
"""

import getpass
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from truegreen.git.repository import Repository
from truegreen.ledger.database import Entry, Ledger, now
from truegreen.ledger.documents import numbered_documents, save_document, save_unsigned
from truegreen.ledger.reports import Summary, load_report, summary_of
from truegreen.ledger.signers import Signer, signer_of
from truegreen.masking.masker import Masker
from truegreen.records.acceptances import ANY_KIND, CHOICE_KIND, FindingChoice
from truegreen.records.codec import encode, sha256
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report
from truegreen.records.findings import Acceptance, AcceptedBy, Finding, finding_id
from truegreen.records.steps import Decision, Signed
from truegreen.render.acceptance import SHORT_ID
from truegreen.rules.acceptance import after_withdrawals, parts_of, parts_under_review, with_acceptances
from truegreen.rules.decisions import approvals_in_force, findings_covered
from truegreen.verifier import approvals
from truegreen.verifier.approvals import NAMESPACE, SignedDecision, check_reason, signature_by, signers_for

Chosen = Sequence[tuple[Report, Finding]]
Said = TypeVar("Said", FindingChoice, Decision)


class _Stored(NamedTuple, Generic[Said]):
    id: str  # the SHA-256 of the message
    number: int  # of its entry in the ledger
    said: Said
    signed: SignedDecision | None = None
    pulled: bool = False


class Acceptances:
    """Those of one repository. The ledger is read once, and again after each change made through this object."""

    def __init__(self, repository: Repository, ledger: Ledger) -> None:
        self._repository, self._ledger = repository, ledger
        self._checked: dict[tuple[SignedDecision, tuple[Signer, ...]], Signer | None] = {}

    def applied(
        self, report: Report, kinds: Collection[AcceptedBy] = ANY_KIND, given: Sequence[Acceptance] = ()
    ) -> Report:
        """The report with today's acceptances of these kinds, and the verdict that follows from them."""
        return with_acceptances(report, self.counting_for(report, kinds, given))

    def report(self, entry: Entry) -> Report:
        """A recorded report, as it stands today."""
        return self.applied(load_report(self._ledger, entry))

    def summary(self, entry: Entry) -> Summary:
        summary = summary_of(entry)
        if not summary.rules or summary.verdict not in ("pass", "review"):
            return summary
        report = self.applied(load_report(self._ledger, entry, with_runs=False))
        rules = dict.fromkeys(finding.rule for finding in report.findings if finding.is_open)
        return replace(summary, verdict=report.verdict, rules=tuple(rules))

    def counting_for(
        self, report: Report, kinds: Collection[AcceptedBy] = ANY_KIND, given: Sequence[Acceptance] = ()
    ) -> tuple[Acceptance, ...]:
        """Those that bear on the report's findings. The forge's are not stored: they are given, or in the report."""
        if not (wanted := parts_under_review(report.findings)):
            return ()
        signers = self._signers(report)
        by_the_forge = [each for each in (*report.acceptances, *given) if each.by == "forge" and signers is None]
        choices = [each for each in self._choices if not wanted.isdisjoint(each.said.parts)]
        found = [*self._accepted(choices, signers), *self._approved(report, wanted, signers), *by_the_forge]
        withdrawals = [
            each.said for each in choices if each.said.ends and (not each.pulled or self._vouched(each, signers))
        ]
        standing = after_withdrawals(dict.fromkeys(found), withdrawals)
        return tuple(each for each in standing if each.by in kinds and not wanted.isdisjoint(each.parts))

    def made_here(self, *, after: int, up_to: int) -> list[FindingChoice]:
        """The choices between two of the ledger's entries. An approval is a choice for each finding that it showed."""

        def recent(stored: list[_Stored[Said]]) -> Iterator[Said]:
            return (each.said for each in stored if after < each.number <= up_to and not each.pulled)

        approved = (
            finding for said in recent(self._decisions) if said.choice == "approve" for finding in said.findings
        )
        return [*recent(self._choices), *(_choice(finding, "") for finding in approved if finding.severity == "review")]

    def accept(
        self, report: Report, findings: Iterable[Finding], reason: str = "", key: Path | None = None, *, terminal: bool
    ) -> Report:
        """Returns the report as it then stands."""
        self.accept_all([(report, finding) for finding in findings], reason, key, terminal=terminal)
        return self.applied(report)

    def withdraw(
        self, report: Report, findings: Iterable[Finding], reason: str = "", key: Path | None = None, *, terminal: bool
    ) -> Report:
        self.withdraw_all([(report, finding) for finding in findings], reason, key, terminal=terminal)
        return self.applied(report)

    def accept_all(self, chosen: Chosen, reason: str, key: Path | None, *, terminal: bool) -> None:
        """All of them or none. With no key, the caller answers for a person having chosen this."""
        if other := next((finding for _, finding in chosen if finding.severity != "review"), None):
            raise _not_for_a_person(other)
        self._save([(report, _choice(finding, reason)) for report, finding in chosen], key, terminal=terminal)

    def withdraw_all(self, chosen: Chosen, reason: str, key: Path | None, *, terminal: bool) -> None:
        """End every acceptance of these findings. A signed one may have been shared, so ending it takes a key too."""
        choices = []
        for report, finding in chosen:
            standing = self.counting_for(replace(report, findings=(finding,)), ("terminal", "signature"))
            if not standing:
                problem = f"The finding {finding_id(finding)[:SHORT_ID]} has not been accepted here."
                raise CannotMeasure("accept.not_accepted", problem, "`truegreen show` marks those that have.")
            if key is None and any(each.by == "signature" for each in standing):
                problem = f"The acceptance of {finding_id(finding)[:SHORT_ID]} is signed, and others may hold it."
                raise CannotMeasure("accept.signed", problem, "Sign the withdrawal too, with --key.")
            ends = tuple(dict.fromkeys(each.source for each in standing))
            choices.append((report, replace(_choice(finding, reason), choice="withdraw", ends=ends)))
        self._save(choices, key, terminal=terminal)

    def _save(self, choices: list[tuple[Report, FindingChoice]], key: Path | None, *, terminal: bool) -> None:
        """All are signed before any is stored, so that nobody waits for the ledger while a person finds their key."""
        bodies = [
            encode(self._signed(report, encode(choice), key, terminal=terminal) if key else choice)
            for report, choice in choices
        ]
        save = save_document if key else save_unsigned
        with self._ledger.transaction():
            for (report, _), body in zip(choices, bodies, strict=True):
                assert report.subject
                save(self._ledger, self._repository.id, CHOICE_KIND, report.subject.commit, body)
        self.__dict__.pop("_choices", None)

    def _signed(self, report: Report, message: bytes, key: Path, *, terminal: bool) -> SignedDecision:
        if (signers := signers_for(self._repository, report)) is None:
            raise CannotMeasure(
                "approval.no_signers",
                "The base's contract names nobody who may sign. Nothing was recorded.",
                'Run this in a terminal without --key, or commit `signers = "allowed_signers"` under [people] first.',
            )
        assert report.contract
        listed_in = report.contract.terms.people.signers
        signature, _ = signature_by(key, message, signers, listed_in, self._ledger.home, terminal=terminal)
        return SignedDecision(message.decode(), signature)

    def _signers(self, report: Report) -> list[Signer] | None:
        try:
            return signers_for(self._repository, report)
        except CannotMeasure:  # the base or its signers file is gone or unreadable, so no signature can be checked
            return []

    def _accepted(self, choices: list[_Stored[FindingChoice]], signers: list[Signer] | None) -> Iterator[Acceptance]:
        for each in choices:
            said = each.said
            if said.choice == "accept" and (vouched := self._vouched(each, signers)):
                by, who = vouched
                yield Acceptance(
                    finding=said.finding,
                    rule=said.rule,
                    parts=said.parts,
                    by=by,
                    who=who or said.who,
                    reason=said.reason,
                    created=said.created,
                    source=each.id,
                )

    def _approved(self, report: Report, wanted: frozenset[str], signers: list[Signer] | None) -> Iterator[Acceptance]:
        covered = {each.id: findings_covered(each.said, report) for each in self._decisions}
        bearing = {each.said.standard for each in self._decisions if wanted & parts_under_review(covered[each.id])}
        about_them = (each for each in self._decisions if each.said.standard in bearing)
        valid = {each.id: (each.said, vouched) for each in about_them if (vouched := self._vouched(each, signers))}
        for signed in approvals_in_force([Signed(name, who, said) for name, (said, (_, who)) in valid.items()]):
            decision, (by, who) = valid[signed.id]
            for finding in covered[signed.id]:
                yield Acceptance(
                    finding=finding_id(finding),
                    rule=finding.rule,
                    parts=parts_of(finding),
                    by=by,
                    who=who,
                    reason=Masker.here().text(decision.reason),
                    created=decision.created,
                    source=signed.id,
                )

    def _vouched(self, stored: _Stored[Said], signers: list[Signer] | None) -> tuple[AcceptedBy, str] | None:
        """How it was established, and by which signer. A key that the base does not list establishes nothing."""
        if stored.signed is None:
            return "terminal", ""
        if not signers:
            return None
        if (asked := (stored.signed, tuple(signers))) not in self._checked:
            message, signature = stored.signed.message.encode(), stored.signed.signature
            self._checked[asked] = signer_of(message, signature, signers, NAMESPACE, self._ledger.home)
        return ("signature", signer.principals) if (signer := self._checked[asked]) else None

    @cached_property
    def _choices(self) -> list[_Stored[FindingChoice]]:
        entries = reversed(self._ledger.entries(CHOICE_KIND, self._repository.id))
        decode = msgspec.json.Decoder(FindingChoice).decode
        unsigned = [_Stored(entry.body, entry.number, decode(self._ledger.get(entry.body))) for entry in entries]
        return [*unsigned, *self._documents(CHOICE_KIND, decode)]

    @cached_property
    def _decisions(self) -> list[_Stored[Decision]]:
        return list(self._documents(approvals.KIND, msgspec.json.Decoder(Decision).decode))

    def _documents(self, kind: str, decode: Callable[[bytes], Said]) -> Iterator[_Stored[Said]]:
        for number, filed in reversed(numbered_documents(self._ledger, self._repository.id, kind)):
            try:
                signed = msgspec.json.decode(self._ledger.get(filed.sha256), type=SignedDecision)
                said = decode(message := signed.message.encode())
            except (msgspec.MsgspecError, UnicodeError, RecursionError):
                continue
            yield _Stored(sha256(message), number, said, signed, filed.pulled)


def _choice(finding: Finding, reason: str) -> FindingChoice:
    check_reason(reason)
    return FindingChoice(
        choice="accept",
        finding=finding_id(finding),
        rule=finding.rule,
        summary=finding.summary,
        parts=parts_of(finding),
        who=_login(),
        reason=Masker.here().text(reason),
        created=now(),
        nonce=os.urandom(8).hex(),
    )


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container may run under a user id that has no name
        return ""


def _not_for_a_person(finding: Finding) -> CannotMeasure:
    problem = (
        f"The finding {finding_id(finding)[:SHORT_ID]} ({finding.rule}) is {finding.severity}, and cannot be accepted."
    )
    is_a_note = finding.severity == "advisory"
    next_step = "It does not count towards the verdict." if is_a_note else "Remove its cause, and verify again."
    return CannotMeasure("accept.refused", problem, next_step)
