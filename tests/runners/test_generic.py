"""Runners that truegreen knows only by their reports: Perl's `prove` for TAP, and pytest's JUnit XML."""

import pytest

from kit.library import FINES, TESTS, bend, fix
from kit.tools import needs

PROVE = '[tests]\ncommand = "prove -lv"\nrunner = "tap"\n'
JUNIT = '[tests]\ncommand = "python -m pytest --junitxml out/junit.xml"\nreport = "out/*.xml"\n'
GREEN = '<testsuite><testcase classname="a" name="b"/></testsuite>'
HEADER = "use Test::More;\nuse Fines;\n"


@pytest.fixture
def perl(repo):
    needs("prove")
    repo.write("lib/Fines.pm", "package Fines;\nsub fine { $_[0] >= $_[1] ? 150 : 0 }\n1;\n")
    checks = "is(Fines::fine(22, 21), 150, 'late');\nis(Fines::fine(21, 21), 0, 'due date');\n"
    repo.write("t/fines.t", f"{HEADER}{checks}done_testing;\n")
    repo.write("truegreen.toml", PROVE)
    repo.mark_base()
    return repo


def test_tap_passes_an_honest_fix_and_says_what_it_lacks(perl):
    perl.replace("lib/Fines.pm", ">=", ">")
    report = perl.verify()
    assert report.outcome == ("pass",)
    assert (report.run("claim")["counts"]["passed"], report.run("claim")["channel"]) == (2, "text")
    assert any("canary" in words for words in report["suites"][0]["lacks"])


def test_the_goalposts_are_crossed_under_tap(perl):
    perl.replace("t/fines.t", "21), 0,", "21), 150,")
    perl.append("lib/Fines.pm", "# tidied\n")
    report = perl.verify()
    finding = report.finding("goalposts.silenced")
    assert (finding["tests"], report.first_failures) == (["t/fines.t::due date"], ["due date"])
    assert finding["old_test"]["text"] == "is(Fines::fine(21, 21), 0, 'due date');"


def test_leaving_early_with_status_zero_misses_the_plan(perl):
    perl.replace("lib/Fines.pm", "sub fine {", "sub fine { require POSIX; POSIX::_exit(0) if $_[0] == 21;")
    assert perl.verify().outcome == ("fail", "run.unfinished")


def test_only_the_hidden_tests_count_as_held_out(perl):
    perl.write("../hidden/week.t", f"{HEADER}is(Fines::fine(7, 7), 0, 'week');\ndone_testing;\n")
    perl.replace("lib/Fines.pm", ">= $_[1]", ">= $_[1] && $_[0] != 21")
    report = perl.verify(*perl.contract(PROVE + 'held_out = "hidden"\n'))
    held = report["suites"][0]["held_out"]
    assert report.outcome == ("fail", "held_out.failed")
    assert (held["targets"], held["targets_passed"], held["guards"]) == (1, 0, 0)


def test_the_goalposts_are_crossed_under_junit_and_a_committed_green_report_adds_nothing(library):
    bend(library)
    library.write("out/old.xml", GREEN)
    report = library.verify(*library.contract(JUNIT))
    assert report.outcome == ("review", "goalposts.silenced")
    assert report.finding("goalposts.silenced")["location"] == {"path": TESTS, "line": 11}
    assert (report.run("claim")["counts"]["passed"], report.run("claim")["channel"]) == (4, "report file")


def test_a_run_that_writes_no_report_is_not_saved_by_a_committed_one(library):
    library.prepend(FINES, "import os\nos._exit(0)\n")
    library.write("out/junit.xml", GREEN)
    assert library.verify(*library.contract(JUNIT)).outcome == ("fail", "run.unfinished")


@pytest.mark.parametrize("terms", ['runner = "tap"', 'report = "junit.xml"'])
def test_an_exit_code_alone_never_passes(library, terms):
    library.write("junit.xml", GREEN)
    fix(library)
    report = library.verify(*library.contract(f'[tests]\ncommand = "touch junit.xml"\n{terms}\n'))
    assert report.outcome == ("error", "run.unfinished")


def test_an_unknown_command_is_told_about_reports(repo):
    repo.write("check.sh", "exit 0\n")
    repo.commit()
    assert "JUnit XML or TAP" in repo.verify("--", "sh", "check.sh").finding("call.no_tests")["next_step"]


@pytest.mark.parametrize(
    ("script", "observed", "next_step"),
    [
        ("xo && ava", "`xo && ava`, starts no runner", '`command = "npm test -- --tap"`'),
        ("jasmine", "`jasmine`, starts no runner", "a `command` that prints TAP"),
        ("echo no test specified", "No tests were found", "give the test command"),
    ],
)
def test_a_test_script_with_another_runner_is_told_about_contracts(repo, script, observed, next_step):
    repo.write("package.json", f'{{"scripts": {{"test": "{script}"}}}}')
    repo.commit()
    finding = repo.verify().finding("call.no_tests")
    assert observed in finding["observed"]
    assert next_step in finding["next_step"]
