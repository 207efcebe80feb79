"""Which findings the people on a pull request have accepted. Nothing here calls the API.

An approval is of a commit, and accepts what that commit's report showed. Say a reviewer approves commit A, which
changes `test_fine`, and the author then pushes B, which also bends `test_fee`. At B, and in the merge queue, the change
to `test_fine` is still accepted and the one to `test_fee` is open.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from truegreen.records.contract import People
from truegreen.records.facts import Report
from truegreen.records.findings import Acceptance
from truegreen.rules.acceptance import parts_of, parts_under_review, with_acceptances
from truegreen.rules.judge import judge

# The whole hash is required, because a second commit with the same short one is cheap to make.
_ACCEPTING = re.compile(r"\s*/truegreen accept ([0-9a-f]{64}|[0-9a-f]{40})(?:\s|$)")


class User(Struct, frozen=True):
    login: str
    type: str


class Review(Struct, frozen=True):
    user: User | None  # None once the account is deleted
    state: str
    commit_id: str | None = None
    submitted_at: str | None = None


class Comment(Struct, frozen=True):
    id: int
    user: User | None
    created_at: str
    updated_at: str
    body: str = ""
    performed_via_github_app: object = None


class Push(Struct, frozen=True):
    """A commit became the pull request's head."""

    commit: str
    at: str


class Approval(Struct, frozen=True):
    who: str
    commits: tuple[str, ...]  # it accepts only what all of these had
    created: str
    reason: str


class Approvals(Struct, frozen=True, kw_only=True):
    """All that is needed to mark a report, so that the step which does it needs no token."""

    people: People = People()  # as the target branch's contract has it
    given: tuple[Approval, ...] = ()
    shown: dict[str, tuple[str, ...]] = {}  # by commit: the parts of its findings, if it has a report that counts


def by_review(reviews: Iterable[Review], author: str, pushes: Sequence[Push]) -> list[Approval]:
    """Reviews come oldest first. A request for changes, or a dismissal, ends that reviewer's earlier approvals."""
    standing: list[Approval] = []
    for review in reviews:
        if not review.user or review.user.type != "User" or review.user.login == author:
            continue
        who = review.user.login
        if review.state in ("CHANGES_REQUESTED", "DISMISSED"):
            standing = [approval for approval in standing if approval.who != who]
        elif review.state == "APPROVED" and review.commit_id and review.submitted_at:
            commits = _made_on(review.commit_id, review.submitted_at, pushes)
            standing.append(Approval(who, commits, review.submitted_at, "approved the pull request"))
    return standing


def _made_on(commit: str, at: str, pushes: Sequence[Push]) -> tuple[str, ...]:
    """After a rebase that keeps the diff, GitHub moves an approval to the new commit, which may have other findings.

    So where the review is older than its commit's push, the commit that was the head at the time counts as well.
    """
    earlier = [push.commit for push in sorted(pushes, key=lambda push: push.at) if push.at <= at]
    return (commit,) if commit in earlier or not earlier else (commit, earlier[-1])


def by_comment(comments: Iterable[Comment]) -> Iterator[Approval]:
    """An edited comment does not count, since anyone with write access can edit another person's."""
    for comment in comments:
        is_their_own = comment.created_at == comment.updated_at and not comment.performed_via_github_app
        if comment.user and comment.user.type == "User" and is_their_own and (named := _ACCEPTING.match(comment.body)):
            yield Approval(comment.user.login, (named[1],), comment.created_at, "accepted it in a comment")


def parts_shown(report: Report) -> tuple[str, ...]:
    return tuple(sorted(parts_under_review(judge(report))))


def with_approvals(report: Report, pulls: Collection[Approvals]) -> Report:
    """The report, judged again from its facts. Of the acceptances that it came with, only signed ones stay."""
    signed = [acceptance for acceptance in report.acceptances if acceptance.by == "signature"]
    report = replace(report, findings=judge(report))
    return with_acceptances(report, [*signed, *(new for each in pulls for new in _acceptances(report, each))])


def _acceptances(report: Report, approvals: Approvals) -> Iterator[Acceptance]:
    if _needs_a_signature(report, [approvals]) or not report.subject:
        return
    shown = {**approvals.shown, report.subject.commit: parts_under_review(report.findings)}
    for approval in approvals.given:
        seen = set.intersection(*(set(shown.get(commit, ())) for commit in approval.commits))
        for finding in report.findings:
            if finding.severity == "review" and (parts := tuple(part for part in parts_of(finding) if part in seen)):
                yield Acceptance(
                    finding=finding.id,
                    rule=finding.rule,
                    parts=parts,
                    by="forge",
                    who=approval.who,
                    reason=f"{approval.reason} at {approval.commits[-1][:10]}",
                    created=approval.created,
                )


def _needs_a_signature(report: Report, pulls: Collection[Approvals]) -> bool:
    at_the_base = report.contract and report.contract.terms.people.signers
    return bool(at_the_base) or any(approvals.people.signers for approvals in pulls)


def what_to_do(report: Report, pulls: Collection[Approvals]) -> list[str]:
    """For a report whose verdict is `review`."""
    head = report.subject.commit if report.subject else ""
    if _needs_a_signature(report, pulls):
        return [
            "This waits for a key that the base's signers file lists: run `truegreen verify`, "
            "`truegreen accept ID --key KEY` and `truegreen evidence push`. Then run the job again."
        ]
    if not pulls:
        return ["This waits for an approving review, and no pull request has this commit. Open one."]
    notes = ["This waits for an approving review, by someone with write access who is not the author."]
    if any(approvals.people.self_accept for approvals in pulls):
        notes.append(f"Or accept it yourself, with a new comment that reads `/truegreen accept {head}`.")
    for approvals in pulls:
        notes += (
            f"What {approval.who} approved at {commit[:10]} is not known, because no report of that commit counts."
            for approval in approvals.given
            for commit in approval.commits
            if commit != head and commit not in approvals.shown
        )
    return list(dict.fromkeys(notes))
