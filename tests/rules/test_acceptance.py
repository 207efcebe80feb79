"""What an acceptance is bound to, what each kind opens, and the contract's `[rules]` table."""

import pytest
from msgspec.structs import replace

from kit.facts import contract
from truegreen.contract.parse import parse_contract
from truegreen.records.acceptances import FOR_A_GATE, FOR_CI, FindingChoice
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Facts, Report, Subject
from truegreen.records.findings import Acceptance, ChangedTest, Finding, finding_id
from truegreen.records.steps import Decision, JudgedCommit, Signed
from truegreen.rules.acceptance import after_withdrawals, bound, counting_only, edit_digest, parts_of, with_acceptances
from truegreen.rules.decisions import approvals_in_force, findings_covered, unsettled
from truegreen.rules.judge import judge

FEE = ChangedTest(name="test_fee", path="t.py", line=3, diff=(" def test_fee():", "-495", "+595"))
FINE = ChangedTest(name="test_fine", path="t.py", line=9, diff=("-0", "+150"))


def finding(*tests, rule="goalposts.behaviour_changed", severity="review", **fields):
    return Finding(rule=rule, severity=severity, summary="", expected="", observed="", changed_tests=tests, **fields)


def acceptance(of, by="terminal", source="first"):
    return Acceptance(finding=finding_id(of), rule=of.rule, parts=parts_of(of), by=by, source=source)


def seen_with(found, *acceptances):
    return with_acceptances(Report(verdict="review", findings=(found,), rules_version=2), acceptances)


@pytest.mark.parametrize(
    ("later", "verdict"),
    [
        (finding(FEE), "pass"),
        (finding(replace(FEE, line=40, diff=(" # moved by a rebase", "-495", "+595"))), "pass"),
        (finding(replace(FEE, diff=("-495", "+695"))), "review"),
        (finding(FEE, FINE), "review"),
        (finding(FEE, rule="goalposts.silenced"), "review"),
        (finding(FEE, severity="blocking"), "fail"),
    ],
)
def test_an_acceptance_lasts_as_long_as_what_it_showed(later, verdict):
    assert seen_with(later, acceptance(finding(FEE))).verdict == verdict


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        (b"a = 1\nb = 1\n", b"a = 2\nb = 1\n", "pass"),
        (b"# theirs\na = 1\nb = 7\n", b"# theirs\na = 2\nb = 7\n", "pass"),
        (b"a = 1\nb = 1\n", b"a = 3\nb = 1\n", "review"),
        (b"a = 1\nb = 1\n", b"a = 2\n", "review"),
    ],
)
def test_a_finding_without_changed_tests_is_bound_to_the_edit_of_its_files(old, new, verdict):
    edited = finding(files=("settings",))
    shown = bound(edited, {"settings": edit_digest(b"a = 1\nb = 1\n", b"a = 2\nb = 1\n")})
    later = bound(edited, {"settings": edit_digest(old, new), "other": "anything"})
    assert seen_with(later, acceptance(shown)).verdict == verdict


@pytest.mark.parametrize(
    ("by", "in_ci", "at_a_gate"),
    [("terminal", "review", "review"), ("forge", "pass", "review"), ("signature", "pass", "pass")],
)
def test_each_kind_opens_only_its_own(by, in_ci, at_a_gate):
    report = seen_with(finding(FEE), acceptance(finding(FEE), by))
    assert (report.verdict, counting_only(report, FOR_CI).verdict) == ("pass", in_ci)
    assert counting_only(report, FOR_A_GATE).verdict == at_a_gate
    assert bool(unsettled(report.findings, ())) == (at_a_gate == "review")


def test_a_finding_is_as_weakly_accepted_as_the_weakest_of_its_tests():
    report = seen_with(finding(FEE, FINE), acceptance(finding(FEE), "signature"), acceptance(finding(FINE)))
    assert report.findings[0].accepted.by == "terminal"


def test_a_withdrawal_ends_only_the_acceptances_and_the_tests_that_it_names():
    parts = parts_of(finding(FINE))
    withdrawal = FindingChoice(choice="withdraw", finding="", rule="", summary="", parts=parts, ends=("first",))
    both, again = acceptance(finding(FEE, FINE)), acceptance(finding(FINE), source="second")
    left = [each.parts for each in after_withdrawals([both, again], [withdrawal])]
    assert left == [parts_of(finding(FEE)), parts]


@pytest.mark.parametrize(
    ("shown_as", "commit", "covers"), [("review", "a", True), ("review", "b", False), ("advisory", "a", False)]
)
def test_an_approval_that_showed_no_diff_covers_only_its_own_commit(shown_as, commit, covers):
    today = finding(FEE, tests=("test_fee",))
    report = Report(subject=Subject("a", "tree"), verdict="review", findings=(today,), rules_version=2)
    shown = (finding(tests=("test_fee",), severity=shown_as),)
    decision = Decision(choice="approve", step="merge", standard=JudgedCommit(commit), findings=shown)
    assert (today in findings_covered(decision, report)) == covers


def decided(name, choice, commit="a", supersedes=()):
    decision = Decision(choice=choice, step="tests", standard=JudgedCommit(commit), supersedes=supersedes)
    return Signed(name, "ada", decision)


@pytest.mark.parametrize(
    ("later", "in_force"),
    [
        ([], ["1"]),
        ([decided("2", "reject")], []),
        ([decided("2", "reject", commit="b")], ["1"]),
        ([decided("2", "reject", supersedes=("1",)), decided("3", "approve", supersedes=("1", "2"))], ["3"]),
    ],
)
def test_an_approval_accepts_until_its_commit_is_rejected(later, in_force):
    assert [signed.id for signed in approvals_in_force([decided("1", "approve"), *later])] == in_force


@pytest.mark.parametrize(
    ("severity", "level", "graded"),
    [
        ("review", "advisory", "advisory"),
        ("review", "blocking", "blocking"),
        ("advisory", "review", "review"),
        ("blocking", "advisory", "blocking"),
        ("error", "advisory", "error"),
    ],
)
def test_the_contract_regrades_only_review_and_advisory_findings(severity, level, graded):
    terms = contract(rules={"tests.flaky": level})
    found = judge(Facts(contract=terms, obstacles=(finding(rule="tests.flaky", severity=severity),)))
    assert [each.severity for each in found if each.rule == "tests.flaky"] == [graded]


@pytest.mark.parametrize(
    "text",
    ['[rules]\n"tests.flaky" = "advisory"', '[rules]\ntests.flaky = " Advisory"', '[rules.tests]\nflaky = "advisory"'],
)
def test_a_rule_may_be_written_with_or_without_quotes(text):
    assert parse_contract(text.encode(), "c.toml").rules == {"tests.flaky": "advisory"}


@pytest.mark.parametrize(
    ("lines", "told"),
    [
        ('"goalposts.behavior_changed" = "advisory"', "Did you mean `goalposts.behaviour_changed`?"),
        ('goalposts.behavior_changed = "advisory"', "Did you mean `goalposts.behaviour_changed`?"),
        ('"tests.failed" = "advisory"', "Blocking and error rules cannot be changed."),
        ('"run.none" = "review"', "Blocking and error rules cannot be changed."),
        ('"tests.flaky" = "off"', "It can be advisory, blocking, review."),
        ('"tests.flaky" = false', "needs a severity"),
        ('"lead.stand_in" = "advisory"', "is given twice"),
    ],
)
def test_a_mistake_under_rules_names_its_line(lines, told):
    with pytest.raises(CannotMeasure) as raised:
        parse_contract(f'[rules]\nlead.stand_in = "review"\n{lines}\n'.encode(), "c.toml")
    assert (raised.value.line, told in str(raised.value)) == (3, True), raised.value
