"""cargo-nextest, for real."""

import pytest

from kit.compiled import fix, hide, outcomes, with_nextest, with_rust

ONE, TEN, CONFIG = "src/lib.rs::tests::one", "src/lib.rs::tests::ten", ".config/nextest.toml"


@pytest.fixture
def shop(repo):
    return with_nextest(repo)


def test_reach_faults_doctests_and_held_out_tests_work_under_the_projects_own_settings(shop):
    shop.append(CONFIG, 'default-filter = "not test(slow)"\njunit.path = "own.xml"\n')
    shop.prepend("src/lib.rs", "/// ```\n/// assert_eq!(shop::total(2, 2), 4);\n/// ```\n")
    shop.write(
        "tests/more.rs", "mod tests { #[test] fn one() {} }\n#[test] fn slow() {}\n#[test] #[ignore] fn off() {}"
    )
    shop.mark_base()
    fix(shop, "src/lib.rs")
    shop.env["NEXTEST_PROFILE"] = "absent"
    report = shop.verify(*hide(shop, "hidden.rs", "#[test] fn slow_too() { assert_eq!(shop::total(10, 10), 90); }"))
    claim, suite, doctest = report.run("claim"), report["suites"][0], "src/lib.rs::total (doctest)[1]"
    assert (report.verdict, suite["runner"], claim["canary"]) == ("pass", "cargo nextest", "failed")
    assert outcomes(claim) == {
        **dict.fromkeys([ONE, TEN, doctest, "tests/more.rs::tests::one"], "passed"),
        "tests/more.rs::slow": "deselected",
        "tests/more.rs::off": "skipped",
    }
    assert suite["held_out"]["targets_passed"] == 1
    (function,) = suite["checking"]["functions"]
    assert {test for line in function["lines"] for test in line.get("tests", ())} == {ONE, TEN, doctest}
    assert "noticed" in {fault["outcome"] for fault in function["faults"]}


def test_a_test_that_the_default_filter_leaves_out_is_shown(shop):
    shop.append(CONFIG, 'default-filter = "not test(ten)"\n')
    report = shop.verify()
    assert report.outcome == ("review", "goalposts.silenced")
    assert "left: 1000 right: 900" in report.finding("goalposts.silenced")["observed"]
    assert report["suites"][0]["sides"] == {CONFIG: "test"}


def test_the_run_goes_on_past_a_failure_and_tells_of_retries(shop):
    once = 'std::fs::create_dir("target/seen").unwrap_err();'
    shop.write("tests/more.rs", f"#[test] fn second_time() {{ {once} }}")
    shop.commit()
    shop.mark_base()
    command = "cargo nextest run --fail-fast -j1 --retries 1 --run-ignored all --no-capture --status-level none"
    claim = shop.verify("--", *command.split()).run("claim")
    assert outcomes(claim) == {ONE: "passed", TEN: "failed", "tests/more.rs::second_time": "passed"}
    assert (claim["report"], claim["tests"][-1]["retries"]) == ("complete", 1)


def test_a_test_that_exits_with_status_0_has_not_passed(shop):
    shop.replace("src/lib.rs", "    if units", "    if units == 10 { std::process::exit(0) }\n    if units")
    report = shop.verify()
    assert (report.outcome, report.run("claim")["last_started"]) == (("fail", "run.unfinished"), TEN)


def test_cargo_runs_the_tests_where_nextest_is_not_installed(repo):
    repo.write(CONFIG, "")
    fix(with_rust(repo), "src/lib.rs")
    (absent := repo.write("../bin/cargo-nextest", "#!/bin/sh\nexit 127\n")).chmod(0o755)
    repo.env["PATH"] = f"{absent.parent}:{repo.env['PATH']}"
    report = repo.verify()
    assert (report.verdict, report.run("claim")["command"]) == ("pass", ["cargo", "test"])
    assert repo.verify("--", "cargo", "nextest", "run").outcome == ("error", "environment.no_toolchain")
