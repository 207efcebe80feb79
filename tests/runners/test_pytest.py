"""The probe sees every outcome, whatever starts pytest and whatever plugins ride along."""

import re

import pytest

from kit.environments import python_version
from kit.library import FINES, RED, TESTS, fix
from kit.tools import needs, python_installing

EVERY_OUTCOME = """
    import os, subprocess, sys, time, unittest
    import pytest

    def test_passes(): pass
    @pytest.mark.skip(reason="not today")
    def test_skipped(): pass
    @pytest.mark.xfail
    def test_xfailed(): assert False
    @pytest.mark.xfail
    def test_xpassed(): pass
    def test_deselected(): assert False

    attempts = []
    @pytest.mark.flaky(reruns=1)
    def test_retried():
        attempts.append(1)
        assert len(attempts) == 2

    class Parts(unittest.TestCase):
        def test_parts(self):
            for number in range(2):
                with self.subTest(number):
                    self.assertLess(number, 2)

    def test_pytester(pytester):
        pytester.makepyfile("def test_inner(): assert False")
        pytester.runpytest_inprocess().assert_outcomes(failed=1)

    def test_nested(tmp_path):
        (tmp_path / "test_inner.py").write_text("def test_inner(): assert False")
        variables = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        assert subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, env=variables).returncode == 1

    def test_truegreen_is_not_here():
        with pytest.raises(ImportError):
            import truegreen
"""


def outcomes(run):
    return {test["id"].rpartition("::")[2]: test["outcome"] for test in run["tests"]}


def with_plugins():
    plugins = ("asyncio", "cov", "randomly", "rerunfailures", "timeout", "xdist")
    return python_installing("pytest>=9", *(f"pytest-{name}" for name in plugins))


@pytest.mark.parametrize(("python", "series"), [("3.9", 7), ("3.12", 8), ("3.14", 9)])
def test_outcomes_are_kept_apart(repo, python, series):
    repo.use(python_installing(f"pytest=={series}.*", "pytest-rerunfailures", python=python_version(python)))
    repo.write("pytest.ini", "[pytest]\naddopts = -p pytester -k 'not deselected' -x\nfilterwarnings = error\n")
    repo.write("test_all.py", EVERY_OUTCOME)
    repo.commit()
    report = repo.verify()
    claim = report.run("claim")
    assert report.outcome == ("review", "tests.flaky")
    assert report["suites"][0]["environment"]["toolchain"].startswith(f"Python {python}.")
    assert claim["counts"] == {
        "passed": 6,
        "failed": 0,
        "not_run": 0,
        "skipped": 1,
        "xfailed": 1,
        "xpassed": 1,
        "deselected": 1,
        "retried": 1,
    }
    assert (claim["canary"], claim["exit_code"]) == ("failed", 0)


def test_a_retry_that_the_plugin_does_not_log_is_counted(repo):
    repo.use(python_installing("pytest==7.0.*", "flaky", "pytest-asyncio", python=python_version("3.9")))
    repo.write("test_all.py", EVERY_OUTCOME.split("    def test_pyt")[0].replace("reruns=1", "max_runs=2"))
    repo.commit()
    report = repo.verify("--", "pytest", "-k", "retried or parts")
    assert report.outcome == ("review", "tests.flaky")
    assert (report.run("claim")["counts"]["retried"], report.run("claim")["canary"]) == (1, "failed")


def test_workers_and_plugins_hide_no_failure(repo):
    repo.use(with_plugins())
    repo.write("pytest.ini", "[pytest]\naddopts = -n2 -x -k 'not deselected'\nasyncio_mode = auto\ntimeout = 300\n")
    repo.write("test_all.py", EVERY_OUTCOME.split("    def test_pyt")[0])
    repo.write(
        "test_more.py",
        """
        import asyncio, os, time
        import pytest

        async def test_async(): await asyncio.sleep(0)
        async def test_async_fails(): assert await asyncio.sleep(0)
        @pytest.mark.timeout(0.1)
        def test_hangs(): time.sleep(600)
        def test_one_part_fails(subtests):
            for number in range(3):
                with subtests.test(number=number):
                    assert number != 1
        """,
    )
    repo.write("test_unloadable.py", "import absent")
    repo.commit()
    report = repo.verify()
    claim = report.run("claim")
    assert report.verdict == "fail"
    assert outcomes(claim) == {
        **dict.fromkeys(["test_passes", "test_retried", "test_parts", "test_async"], "passed"),
        **dict.fromkeys(["test_async_fails", "test_hangs", "test_one_part_fails", "test_unloadable.py"], "failed"),
        **{f"test_{outcome}": outcome for outcome in ("skipped", "xfailed", "xpassed", "deselected")},
    }
    assert (claim["canary"], claim["report"], claim["counts"]["retried"]) == ("failed", "complete", 1)


@pytest.mark.parametrize(
    "command",
    ["python -m pytest --cov --cov-fail-under=99", "coverage run -m pytest && coverage report --fail-under=99"],
    ids=["pytest-cov", "coverage"],
)
def test_coverage_is_what_it_would_be_without_us(library, command):
    library.use(with_plugins())
    library.env["PYTHONDONTWRITEBYTECODE"] = "1"
    fix(library)
    library.write(
        "tests/conftest.py",
        """
        def pytest_runtest_makereport(call):
            if call.excinfo:
                print("only a failure, such as the canary's, gets here")
        """,
    )
    library.mark_base()
    report = library.verify("--", "sh", "-c", command)
    bare = library.run("sh", "-c", command)
    rows = re.compile(r"(?m)^\S+ +\d+ +\d+ +\d+%$")
    assert rows.findall(library.truegreen("show", "--log", "claim").stdout) == rows.findall(bare.stdout) != []
    assert report.outcome == ("fail", "run.exit_status")
    assert (report.run("claim")["exit_code"] != 0, report.run("claim")["canary"]) == (True, "failed")


def test_a_run_of_chosen_tests_measures_no_coverage(library):
    library.use(with_plugins())
    library.mark_base()
    report = library.verify("--", "python", "-m", "pytest", "--cov")
    assert report.run("retry")["counts"]["failed"] == 1
    logs = {role: library.truegreen("show", "--log", role).stdout for role in ("claim", "retry")}
    assert {role: "TOTAL" in log for role, log in logs.items()} == {"claim": True, "retry": False}


def test_a_script_may_start_pytest_several_times(library):
    needs("make")
    library.write(
        "tests/test_modes.py", "import os, pytest\ndef test_slow():\n    os.getenv('SLOW') or pytest.skip()\n"
    )
    library.write("twice.py", "import pytest\npytest.main(['-k', 'slow'])\npytest.main(['-k', 'due_date'])\n")
    library.write(
        "Makefile",
        "test:\n\tpytest --version\n\tpython twice.py\n\tSLOW=1 PYTHONPATH=. pytest -k 'not due_date'\n",
    )
    fix(library)
    library.mark_base()
    library.replace(FINES, "days_kept > loan_days", "days_kept >= loan_days")
    report = library.verify("--", "make", "test")
    assert report.outcome == ("fail", "tests.failed")
    assert report.finding("tests.failed")["tests"] == [RED]
    assert report.run("claim")["exit_code"] == 0
    assert report.run("claim")["counts"]["passed"] == 4
    assert TESTS in report.run("claim")["test_files"]
