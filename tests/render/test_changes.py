"""Changed tests, ids and acceptances read the same in every format."""

import html
import io
import re

import pytest
from msgspec.structs import replace
from rich.console import Console

from kit.facts import contract, report, result, run
from truegreen.records.facts import Environment
from truegreen.records.findings import Acceptance, ChangedTest, Finding
from truegreen.render.findings import print_findings
from truegreen.render.html import report_page
from truegreen.render.markdown import report_markdown
from truegreen.render.phrases import facts_in_words, meaning
from truegreen.render.sarif import report_sarif

TESTS = tuple(
    ChangedTest(name=f"t.py::test_{n}", path="t.py", line=n, diff=(f"-assert f({n}) == 0", f"+assert f({n}) == 1"))
    for n in range(15)
)
OPEN = Finding(rule="a.b", severity="review", summary="S", expected="E", observed="O", changed_tests=TESTS, id="c0ffee")


def with_finding(finding):
    return replace(report(run("claim", "a:passed")), findings=(finding,))


def in_a_terminal(shown):
    print_findings(Console(file=(file := io.StringIO()), width=200), shown.findings)
    return file.getvalue()


FORMATS = {
    "terminal": in_a_terminal,
    "html": lambda shown: html.unescape(re.sub("<[^>]*>", "", report_page(shown))),
    "markdown": report_markdown,
    "sarif": lambda shown: report_sarif(shown)["runs"][0]["results"][0]["message"]["text"],
}
every_format = pytest.mark.parametrize("show", FORMATS.values(), ids=FORMATS)


@every_format
def test_each_of_fifteen_assertions_is_shown_with_the_way_to_accept_them(show):
    text = show(with_finding(OPEN))
    assert re.findall(r"assert f\(\d+\) == \d", text) == [line[1:] for test in TESTS for line in test.diff]
    assert "truegreen accept c0ffee" in text


@every_format
def test_only_a_review_can_be_accepted(show):
    assert "truegreen accept" not in show(with_finding(replace(OPEN, severity="blocking")))


@every_format
def test_tests_that_were_accepted_earlier_are_marked_and_come_last(show):
    text = show(with_finding(replace(OPEN, changed_tests=(replace(TESTS[0], accepted=True), TESTS[1]))))
    assert re.findall(r"test_\d|accepted earlier", text) == ["test_1", "test_0", "accepted earlier"]


@every_format
@pytest.mark.parametrize(
    ("by", "how"),
    [
        ("terminal", "at a terminal as me, unsigned"),
        ("forge", "on the pull request by me, unsigned"),
        ("signature", "with the signature of me"),
    ],
)
def test_an_accepted_finding_says_how_it_was_accepted(show, by, how):
    shown = with_finding(
        replace(OPEN, accepted=Acceptance(finding="", rule="", parts=(), by=by, who="me", reason="New rate"))
    )
    assert (f"{how}: New rate" in show(shown), "truegreen accept" in show(shown)) == (True, False)
    assert meaning(shown) == "The tests are green, and 1 finding was accepted."


@pytest.mark.parametrize(
    ("baseline", "claim", "lines"),
    [
        ("a:passed", "a:passed", {}),
        ("a:passed", "a:failed", {}),
        ("a:passed", result("a", "failed", message="KeyError: 'PYTHONPATH'"), {"dropped": "PYTHONPATH"}),
        ("a:failed", "a:failed", {"carried": ".env", "dropped": "GOFLAGS, PYTHONPATH"}),
    ],
)
def test_the_environment_is_listed_only_where_it_bears_on_the_verdict(baseline, claim, lines):
    environment = Environment(carried={".env": ""}, dropped_variables=("GOFLAGS", "PYTHONPATH"))
    shown = facts_in_words(report(run("baseline", baseline), run("claim", claim), environment=environment))
    assert {label: line for label, line in shown if label in ("carried", "dropped")} == lines


def under_a_lowered(rule, pinned):
    runs = map(run, ("baseline", "pinned", "claim", "control"), ("a:passed", pinned, "a:passed b:passed", "a:failed"))
    return report(*runs, facts={"contract": contract(rules={rule: "advisory"})})


def test_a_pass_that_rests_on_a_lowered_rule_says_so():
    shown = under_a_lowered("goalposts.behaviour_changed", "a:failed")
    said = "The tests are green, and the contract lowers 1 finding to advisory (goalposts.behaviour_changed)."
    assert (shown.verdict, meaning(shown)) == ("pass", said)
    assert (said in FORMATS["html"](shown), said in report_markdown(shown)) == (True, True)
    assert "The contract lowers this rule" in str(report_sarif(shown))


@pytest.mark.parametrize("rule", ["goalposts.behaviour_changed", "goalposts.dropped"])
def test_a_rule_that_lowered_nothing_goes_unmentioned(rule):
    shown = under_a_lowered(rule, "a:passed gone:passed")
    assert "goalposts.dropped" in [finding.rule for finding in shown.findings]
    assert meaning(shown) == "The tests ran on this code and are green."


def test_a_name_in_a_list_can_be_copied_from_markdown_without_its_comma():
    page = report_markdown(with_finding(replace(OPEN, observed="t.py::test_a, t.py::test_b; both fail")))
    assert "`t.py::test_a`, `t.py::test_b`; both fail" in page
