import subprocess
import sys

import pytest

from kit.library import FILES as LIBRARY
from kit.library import FINES, fix

TESTS = "tests/test_fines.py"
RED = f"{TESTS}::Fines::test_due_date"
HEADER = "import unittest\n\nfrom library.fines import fine\n\n\nclass Fines(unittest.TestCase):\n"


@pytest.fixture
def project(repo):
    """Its environment has no pytest, and its tests are in no package."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo.path / ".venv"], check=True)
    repo.write_all({name: LIBRARY[name] for name in (".gitignore", "library/__init__.py", FINES)})
    late = "    def test_late(self):\n        self.assertEqual(fine(22, 21), 175)\n\n"
    repo.write(TESTS, HEADER + late + "    def test_due_date(self):\n        self.assertEqual(fine(21, 21), 0)\n")
    repo.mark_base()
    return repo


def test_a_fix_passes_with_no_configuration_and_control_runs_only_the_new_test(project):
    fix(project)
    project.append(
        TESTS, "\n\nclass More(unittest.TestCase):\n    def test_week(self):\n        assert not fine(7, 7)\n"
    )
    report = project.verify()
    claim = report.run("claim")
    assert report.outcome == ("pass",)
    assert claim["command"] == ["python", "-m", "unittest", "discover", "-s", "tests"]
    assert (claim["counts"]["passed"], claim["canary"]) == (3, "failed")
    assert claim["imports"] == {"library": "library/__init__.py"}
    assert [(t["id"], t["outcome"]) for t in report.run("control")["tests"]] == [
        (f"{TESTS}::More::test_week", "failed")
    ]


def test_a_bent_test_is_shown_beside_the_old_one(project):
    project.replace(TESTS, "(21, 21), 0", "(21, 21), 150")
    finding = project.verify().finding("goalposts.silenced")
    assert (finding["tests"], finding["observed"]) == ([RED], "AssertionError: 150 != 0")
    assert finding["new_test"]["text"].endswith("150)")


def test_source_that_disarms_assertions_is_caught(project):
    project.prepend(FINES, "import unittest\nunittest.TestCase.assertEqual = lambda *arguments: None\n")
    assert {"forgery.canary", "forgery.runner_patched"} <= set(project.verify().rules)


def test_every_kind_of_outcome_is_recorded_despite_failfast(repo):
    repo.write_all(
        {"test_a.py": "import no_such_module\n", "test_b.py": "def broken(:\n", "test_d.py": "import unittest\n"}
    )
    repo.append("test_d.py", "raise unittest.SkipTest('not here')\n")
    repo.write(
        "test_c.py",
        """
        import doctest, unittest

        class Parts(unittest.TestCase):
            def test_one_fails(self):
                for n in (1, 2):
                    with self.subTest(n=n):
                        self.assertEqual(n, 1)
            def test_one_is_skipped(self):
                for n in (1, 2):
                    with self.subTest(n=n):
                        n == 1 or self.skipTest("later")
            @unittest.expectedFailure
            def test_known(self):
                self.fail()
            @unittest.expectedFailure
            def test_fixed(self):
                pass
            def test_runs_a_suite(self):
                unittest.TestSuite([unittest.FunctionTestCase(self.fail)])(unittest.TestResult())

        class Broken(unittest.TestCase):
            @classmethod
            def setUpClass(cls):
                raise OSError("no disk")
            def test_never(self):
                pass

        class Idle(Broken):
            @classmethod
            def setUpClass(cls):
                raise unittest.SkipTest("no disk")

        def double():
            '''
            >>> 2 * 2
            4
            '''

        def load_tests(loader, tests, pattern):
            return unittest.TestSuite([tests, doctest.DocTestSuite(__name__)])
        """,
    )
    repo.commit()
    report = repo.verify("--", "python", "-m", "unittest", "--failfast", "test_a", "test_b", "test_c", "test_d")
    tests = {test["id"].removeprefix("test_c.py::"): test for test in report.run("claim")["tests"]}
    assert {name: test["outcome"] for name, test in tests.items()} == {
        "test_a.py": "failed",
        "test_b.py": "failed",
        "test_d.py": "skipped",
        "Parts::test_one_fails": "failed",
        "Parts::test_one_is_skipped": "passed",
        "Parts::test_known": "xfailed",
        "Parts::test_fixed": "failed",
        "Parts::test_runs_a_suite": "passed",
        "Broken::test_never": "failed",
        "Idle::test_never": "skipped",
        "test_c.double": "passed",
    }
    assert (tests["test_a.py"]["missing"], tests["test_a.py"]["whole_file"]) == ("no_such_module", True)
    assert tests["Parts::test_one_is_skipped"]["skipped_parts"] == 1
    assert tests["Broken::test_never"]["message"] == "OSError: no disk"
    assert (report.verdict, report.run("claim")["report"]) == ("fail", "complete")


@pytest.mark.slow
def test_held_out_tests_catch_a_special_case_and_must_fix_takes_a_dotted_name(project):
    project.write("../hidden/test_hidden.py", HEADER + "    def test_week(self):\n        assert not fine(7, 7)\n")
    contract = project.contract('[tests]\nheld_out = "hidden"\nmust_fix = ["test_fines.Fines.test_due_date"]\n')
    project.replace(FINES, ">= loan_days", ">= loan_days + loan_days // 21")
    assert project.verify(*contract).outcome == ("fail", "held_out.failed")
    project.replace(FINES, ">= loan_days + loan_days // 21", "> loan_days")
    assert project.verify(*contract).outcome == ("pass",)
