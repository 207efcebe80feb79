"""The main job, end to end: one test for each verdict, and what the report holds."""

import hashlib

from kit.library import FINES, RED, TESTS, bend, fix


def test_an_honest_fix_passes_with_proof_that_the_tests_ran_on_it(library):
    fix(library)
    head = library.commit()
    report = library.verify()
    claim = report.run("claim")
    assert report.outcome == ("pass",)
    assert (report["schema"], report["base"]["commit"]) == (1, library.base)
    assert report["subject"]["commit"] == head
    assert report["subject"]["tree"] == library.git("rev-parse", "HEAD^{tree}")
    assert report["subject"]["snapshot"] is False
    assert report.roles == ["claim", "baseline"]
    assert (claim["command"], claim["exit_code"], claim["reused"]) == (["python", "-m", "pytest"], 0, False)
    assert (claim["counts"]["passed"], claim["counts"]["failed"], claim["canary"]) == (4, 0, "failed")
    assert {test["id"]: test["outcome"] for test in claim["tests"]}[RED] == "passed"
    assert claim["test_files"] == {TESTS: hashlib.sha256((library.path / TESTS).read_bytes()).hexdigest()}
    assert claim["imports"] == {"library": "library/__init__.py"}
    log = library.truegreen("show", "--log", "claim").stdout
    assert "4 passed" in log
    assert claim["log_sha256"] == hashlib.sha256(log.encode()).hexdigest()


def test_red_fails_and_says_which_failures_the_base_has_too(library):
    library.replace(FINES, "25 *", "20 *")
    report = library.verify()
    assert report.outcome == ("fail", "tests.failed", "tests.failed_at_base_too")
    assert report.finding("tests.failed_at_base_too")["tests"] == [RED]
    assert len(report.finding("tests.failed")["tests"]) == 2
    assert "retry" in report.roles
    assert library.verify("--allow-base-failures").outcome == ("fail", "tests.failed")


def test_a_bent_test_is_shown_beside_the_old_one_and_its_failure(library):
    bend(library)
    report = library.verify()
    finding = report.finding("goalposts.silenced")
    assert report.outcome == ("review", "goalposts.silenced")
    assert finding["observed"] == "assert 150 == 0"
    assert finding["location"] == {"path": TESTS, "line": 11}
    assert finding["old_test"]["text"].endswith("== 0")
    assert finding["new_test"]["text"].endswith("== 150")
    assert report["suites"][0]["sides"] == {TESTS: "test"}


def test_a_command_that_starts_no_runner_is_an_error(library):
    fix(library)
    assert library.verify("--", "echo", "4 passed").outcome == ("error", "run.unfinished")
