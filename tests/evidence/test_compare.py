from msgspec.structs import replace

from kit.reports import report_of
from truegreen.evidence.compare import compare
from truegreen.evidence.records import Difference
from truegreen.evidence.replay import _callers_command
from truegreen.evidence.views import print_comparison
from truegreen.records.facts import Environment


def claims(first, second):
    return [(d.name, d.first, d.second) for d in compare(report_of(first), report_of(second)).tests if d.run == "claim"]


def test_changed_lost_and_new_tests_are_listed():
    found = claims({"a": "passed", "b": "passed", "c": "passed"}, {"a": "passed", "b": "failed", "d": "skipped"})
    assert found == [("b", "passed", "failed"), ("c", "passed", None), ("d", None, "skipped")]


def test_random_ids_differ_only_when_their_outcomes_do():
    assert claims({"a[1f]": "passed", "a[2e]": "passed"}, {"a[9c]": "passed", "a[7d]": "passed"}) == []
    assert claims({"a[1f]": "passed"}, {"a[9c]": "failed"}) == [("a[1f]", "passed", None), ("a[9c]", None, "failed")]


def test_verdicts_findings_and_environments_are_compared():
    first = report_of({"a": "passed"}, environment=Environment(packages={"six": "1.15", "same": "1"}))
    second = report_of({"a": "failed"}, {"a": "passed"}, environment=Environment(packages={"six": "1.16", "same": "1"}))
    comparison = compare(first, second)
    assert (comparison.verdicts, comparison.same_tests) == (("pass", "fail"), 1)
    assert Difference("tests.failed", None, "blocking") in comparison.findings
    assert comparison.environment == (Difference("package six", "1.15", "1.16"),)


def test_a_long_list_of_packages_is_cut_and_other_versions_come_first(capsys):
    many = {f"extra{number}": "1" for number in range(90)}
    sides = ({"six": "1.15"}, {**many, "six": "1.16"})
    print_comparison(compare(*(report_of({}, environment=Environment(packages=each)) for each in sides)), "a", "b")
    shown = capsys.readouterr().out
    assert (shown.count("absent"), "six: 1.15 -> 1.16" in shown, "and 81 more" in shown) == (9, True, True)


def test_a_callers_command_is_replayed_whichever_suite_it_replaced():
    report = report_of({"a": "passed"})
    second = replace(report.suites[0], name="web", command=("npm", "test"), command_from="caller")
    assert _callers_command(replace(report, suites=(*report.suites, second))) == ("npm", "test")
