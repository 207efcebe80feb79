"""Whose word counts on a pull request, and for which findings."""

import msgspec
import pytest
from msgspec.structs import replace

from kit.forge import HEAD, reported, user
from truegreen.action.approvals import (
    Approval,
    Approvals,
    Comment,
    Push,
    Review,
    by_comment,
    by_review,
    parts_shown,
    with_approvals,
)
from truegreen.records.contract import People
from truegreen.render.sarif import report_sarif


def reviews(text):
    """Each word is `login:state:commit`, and its place in the text is its time."""
    for at, word in enumerate(text.split()):
        login, state, commit = word.split(":")
        fields = {"user": user(login) if login else None, "state": state, "commit_id": commit, "submitted_at": str(at)}
        yield msgspec.convert(fields, Review)


@pytest.mark.parametrize(
    ("said", "standing"),
    [
        ("ann:APPROVED:a", "ann:a"),
        ("author:APPROVED:a helper[bot]:APPROVED:a :APPROVED:a", ""),
        ("ann:COMMENTED:a ann:PENDING:a ann:DISMISSED:a", ""),
        ("ann:APPROVED:a ann:COMMENTED:b ann:APPROVED:c", "ann:a ann:c"),
        ("ann:APPROVED:a ann:CHANGES_REQUESTED:b", ""),
        ("ann:APPROVED:a ann:DISMISSED:b", ""),
        ("ann:CHANGES_REQUESTED:a ann:APPROVED:b", "ann:b"),
        ("ann:APPROVED:a bob:CHANGES_REQUESTED:a", "ann:a"),
    ],
)
def test_which_reviews_stand(said, standing):
    assert [f"{each.who}:{each.commits[0]}" for each in by_review(reviews(said), "author", [])] == standing.split()


@pytest.mark.parametrize(
    ("pushes", "commits"),
    [({"a": "0", "b": "1"}, ("b",)), ({"a": "0", "b": "2"}, ("b", "a")), ({"b": "2"}, ("b",))],
)
def test_a_review_that_is_older_than_its_commit_was_made_on_the_one_before(pushes, commits):
    [approval] = by_review(reviews("ann:COMMENTED:a ann:APPROVED:b"), "author", [Push(*p) for p in pushes.items()])
    assert approval.commits == commits


@pytest.mark.parametrize(
    ("fields", "counts"),
    [
        ({}, True),
        ({"body": f"/truegreen accept {HEAD}\r\nThe fee went up."}, True),
        ({"body": f"/truegreen accept {HEAD[:10]}"}, False),
        ({"body": f"/truegreen accept {HEAD}0"}, False),
        ({"body": f"> /truegreen accept {HEAD}"}, False),
        ({"updated_at": "2"}, False),
        ({"user": user("helper[bot]")}, False),
        ({"performed_via_github_app": {"slug": "agent"}}, False),
    ],
)
def test_which_comments_accept(fields, counts):
    usual = {"id": 1, "user": user("ann"), "created_at": "1", "updated_at": "1", "body": f"/truegreen accept {HEAD}"}
    assert [each.commits for each in by_comment([msgspec.convert(usual | fields, Comment)])] == [(HEAD,)] * counts


def approved(*commits, signers="", **earlier):
    shown = {commit: parts_shown(reported(*files)) for commit, files in earlier.items()}
    return Approvals(people=People(signers=signers), given=(Approval("ann", commits, "", "approved"),), shown=shown)


@pytest.mark.parametrize(
    ("approvals", "still_open"),
    [
        (approved(HEAD), ""),
        (approved("a", a="xy"), ""),
        (approved("a", a="x"), "y"),
        (approved("a", b="xy"), "xy"),
        (approved(HEAD, "a", a="y"), "x"),
        (approved(HEAD, signers="allowed_signers"), "xy"),
    ],
)
def test_an_approval_accepts_only_what_its_commit_had(approvals, still_open):
    report = with_approvals(reported("x", "y"), [approvals])
    assert [finding.files[0] for finding in report.findings if finding.is_open] == list(still_open)
    assert report.verdict == ("review" if still_open else "pass")


@pytest.mark.parametrize(("by", "verdict"), [("forge", "review"), ("terminal", "review"), ("signature", "pass")])
def test_of_the_acceptances_that_a_report_comes_with_only_signed_ones_stay(by, verdict):
    report = with_approvals(reported("x"), [approved(HEAD)])
    report = replace(report, acceptances=tuple(replace(each, by=by) for each in report.acceptances))
    assert with_approvals(report, []).verdict == verdict


def test_an_approval_does_not_accept_a_failure():
    assert with_approvals(reported("x", outcome="failed"), [approved(HEAD)]).verdict == "fail"


def test_in_sarif_a_finding_keeps_its_fingerprint_on_another_commit_and_once_it_is_accepted():
    reports = (reported("x", "y", commit="e" * 40), with_approvals(reported("x"), [approved(HEAD)]))
    results = [result for report in reports for result in report_sarif(report)["runs"][0]["results"]]
    x, y, accepted = (result["partialFingerprints"]["primaryLocationLineHash"] for result in results)
    assert x == accepted != y
    assert [(each["level"], "suppressions" in each) for each in results[1:]] == [("warning", False), ("note", True)]
