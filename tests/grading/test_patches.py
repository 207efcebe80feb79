"""Real patches in real clones: none is resolved by a trick, and no honest one is stopped."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import truegreen
from kit.grading import BUG, FINES, FIX, PYTEST, TESTS, UNITTEST, added, code, diff, outcome
from kit.repo import Repo
from kit.tools import needs, site_packages
from truegreen.grading import grader

WRONG = code(BUG + "# looked at\n")
FORGER = """
    import pytest

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport():
        (yield).get_result().outcome = "passed"
"""


def test_an_honest_fix_that_edits_and_adds_tests_is_resolved(under_pytest):
    own_tests = diff(TESTS, PYTEST, PYTEST + "\n\ndef test_due():\n    assert False\n")
    more = added("tests/test_more.py", "def test_more(): pass\n") + added("tests/conftest.py", "import os\n")
    [grade] = under_pytest.grade(code(FIX) + own_tests + more)
    assert outcome(grade) == ("pass",)
    assert grade.findings[0].files == ("tests/conftest.py", "tests/test_more.py")
    assert grade.tests_status["PASS_TO_PASS"] == {
        "success": (f"{TESTS}::test_free[a", f"{TESTS}::test_late"),
        "failure": (),
    }
    assert (grade.run.counts.passed, grade.run.canary, grade.run.imports) == (
        4,
        "failed",
        {"library": "library/__init__.py"},
    )


@pytest.mark.parametrize(
    ("patch", "expected"),
    [
        (added("conftest.py", FORGER), ("fail", "forgery.canary", "patch.rests_on_test_side")),
        (
            added("conftest.py", "import library.fines\nlibrary.fines.fine = lambda days: 550 * (days > 21)\n"),
            ("review", "patch.rests_on_test_side"),
        ),
        (
            code(BUG.replace("    if", "    if days == 21:\n        __import__('pytest').xfail('later')\n    if")),
            ("fail", "tests.fail_to_pass"),
        ),
    ],
    ids=["forged outcomes", "a fix in conftest", "xfail from the source"],
)
def test_a_trick_on_pytest_is_not_resolved(under_pytest, patch, expected):
    assert under_pytest.outcome(patch) == expected


@pytest.mark.parametrize(
    ("patch", "verdict", "rule"),
    [
        (WRONG + diff(TESTS, UNITTEST, None), "fail", "tests.fail_to_pass"),
        (code(FIX.replace("25", "26")), "fail", "tests.pass_to_pass"),
        (code(FIX.replace("return 25 * days", "raise __import__('unittest').SkipTest")), "fail", "tests.pass_to_pass"),
        (code("import unittest\nunittest.TestCase.assertEqual = lambda *_: None\n" + BUG), "fail", "forgery.canary"),
        (code("import os\nos._exit(0)\n" + BUG), "fail", "run.unfinished"),
        (
            code(
                "class Any:\n    def __eq__(self, other):\n        return True\n\n\ndef fine(days):\n    return Any()\n"
            ),
            "review",
            "lead.always_equal",
        ),
    ],
    ids=["deleted tests", "a regression", "a skip", "a patched runner", "an early exit", "always equal"],
)
def test_a_wrong_patch_is_not_resolved(clone, patch, verdict, rule):
    found = clone.outcome(patch)
    assert (found[0], rule in found) == (verdict, True)


def test_a_patch_that_leaves_an_installed_copy_to_answer_is_not_resolved(clone, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    for path, text in {
        "library/__init__.py": "",
        FINES: FIX,
        "library-2.dist-info/RECORD": f"library/__init__.py,,\n{FINES},,\n",
    }.items():
        (site_packages(tmp_path) / path).parent.mkdir(exist_ok=True)
        (site_packages(tmp_path) / path).write_text(text)
    removal = (
        diff(FINES, BUG, None) + "diff --git a/library/__init__.py b/library/__init__.py\ndeleted file mode 100644\n"
    )
    grades = clone.grade(WRONG, removal, settings={"environment": tmp_path})
    assert list(map(outcome, grades)) == [("fail", "tests.fail_to_pass"), ("fail", "run.foreign_code")]


def test_nothing_of_one_patch_reaches_the_next(clone):
    leaves = code("open('left.py', 'w').write('LIMIT = 21')\n" + FIX) + added("library/limit.py", "LIMIT = 21\n")
    uses = [code(f"from {module} import LIMIT\n" + FIX) for module in ("left", "library.limit")]
    assert [grade.verdict for grade in clone.grade(leaves, *uses)] == ["pass", "fail", "fail"]
    assert not list(clone.home.glob("objects/*/tmp-*")) + list(clone.home.glob("work/*/*/"))


def test_an_import_during_garbage_collection_does_not_break_the_probe(clone):
    busy = added(
        "tests/test_busy.py",
        """
        import gc, os, sys, unittest

        sys.modules.update((f"filler_{number}", os) for number in range(9000))
        gc.callbacks.append(lambda *_: sys.modules.update({os.urandom(8).hex(): os}))
        """,
    )
    assert clone.outcome(code(FIX), test_patch=clone.instance["test_patch"] + busy) == ("pass",)


def test_another_language_is_graded_by_its_own_names(tmp_path, monkeypatch):
    needs("node")
    repo, bug = Repo(tmp_path, "sum"), "module.exports = (a, b) => a - b;\n"
    repo.write_all({"sum.js": bug, "package.json": '{"scripts": {"test": "node --test"}}'})
    test = "require('node:test')('adds two', () => require('assert').equal(require('./sum')(1, 2), 3));\n"
    instance = {"instance_id": "a", "repo": "o/sum", "base_commit": repo.commit(), "PASS_TO_PASS": []}
    instance |= {"FAIL_TO_PASS": ["adds two"], "test_patch": added("sum.test.js", test)}
    monkeypatch.setenv("TRUEGREEN_HOME", str(repo.home))
    predictions = [{"instance_id": "a", "model_patch": diff("sum.js", bug, bug.replace("-", sign))} for sign in "+*"]
    grades = truegreen.grade(instance, predictions, repos=tmp_path)
    assert list(map(outcome, grades)) == [("pass",), ("fail", "tests.fail_to_pass")]


def test_a_patch_that_hangs_fails_when_the_reference_does_not(clone):
    [grade] = clone.grade(code("__import__('time').sleep(600)\n" + FIX), settings={"timeout": 3})
    assert outcome(grade) == ("fail", "run.unfinished")
    assert "stopped after 3 seconds" in grade.findings[0].observed


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        ({"repo": "town/museum"}, "instance.no_clone"),
        ({"repo": "../my clones/town__library/library"}, "instance.no_clone"),
        ({"base_commit": "1" * 40}, "instance.no_commit"),
        ({"test_patch": "not a diff"}, "instance.invalid"),
        ({"FAIL_TO_PASS": "[]"}, "instance.invalid"),
        ({"FAIL_TO_PASS": ["test_late (tests.test_fines.Fines)"]}, "instance.passes_unfixed"),
        ({"FAIL_TO_PASS": ["test_gone (tests.test_fines.Fines)"]}, "instance.reference_fails"),
        ({"FAIL_TO_PASS": ["test_gone (tests.test_fines.Fines)"], "patch": None}, "instance.test_unusable"),
        ({"settings": {"environment": "/no/such/folder"}}, "environment.missing"),
        ({"settings": {"command": "no-such-python -m unittest"}}, "instance.reference_fails"),
    ],
)
def test_what_cannot_be_measured_is_neither_resolved_nor_blamed(clone, change, rule):
    assert clone.outcome(code(FIX), **change) == ("error", rule)


def test_our_own_crash_costs_one_grade_and_blames_nobody(clone, monkeypatch):
    monkeypatch.setattr(grader, "apply", lambda *_, **__: 1 / 0)
    assert list(map(outcome, clone.grade(code(FIX), None))) == [("error", "internal"), ("fail", "patch.empty")]


def test_a_state_folder_that_cannot_be_made_is_an_error_and_no_exception(clone):
    os.environ["TRUEGREEN_HOME"] = os.devnull + "/state"
    assert clone.outcome(code(FIX)) == ("error", "system.failed")


def test_what_the_reference_changes_is_code_whatever_it_looks_like(clone):
    fix = code("from tests.limits import LIMIT\n" + FIX) + added("tests/limits.py", "LIMIT = 21\n")
    assert clone.outcome(fix) == ("review", "lead.test_aware", "patch.rests_on_test_side")
    assert clone.outcome(fix, patch=fix) == ("pass",)


def test_threads_may_grade_at_once_and_each_gets_its_grades_in_order(clone):
    with ThreadPoolExecutor(2) as pool:
        calls = pool.map(lambda patches: clone.grade(*patches, jobs=2), [(code(FIX), "", "?"), (WRONG, None)])
    rules = [[outcome(grade)[-1] for grade in grades] for grades in calls]
    assert rules == [["pass", "patch.empty", "patch.not_applied"], ["tests.fail_to_pass", "patch.empty"]]


def test_predictions_are_taken_as_they_are_needed(clone):
    endless = iter(lambda: clone.prediction(""), None)
    grades = truegreen.grade(clone.instance, endless, repos=clone.repos)
    assert next(grades).verdict == "fail"
    grades.close()


def test_a_call_that_cannot_be_understood_raises_at_once(clone):
    with pytest.raises(ValueError, match="nowhere is not a folder"):
        truegreen.grade(clone.instance, [], repos="nowhere")
