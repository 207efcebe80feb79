"""The base runs only the tests that the change can affect, and no finding is lost for it."""

import os

import pytest

from kit import javascript
from kit.environments import set_containment
from kit.library import FINES, TESTS, fix

pytestmark = pytest.mark.skipif((os.cpu_count() or 1) < 2, reason="nothing runs side by side on one core")

# Long enough for a short baseline, which is never overtaken: a spare whole one takes far longer.
SLOW = """
    import os, time

    def test_slow():
        time.sleep(20 if os.nice(0) == 19 else 3)
"""
NOT_QUICK = "def test_slow():\n    __import__('time').sleep(2)\n"
NEW_TEST = "\n\ndef test_cap():\n    assert fine(500, 21) == 5000\n"


@pytest.fixture
def project(library):
    set_containment(library, True)
    fix(library)
    library.write_all({f"tests/test_part_{n}.py": "def test_it():\n    assert True\n" for n in range(12)})
    library.write("tests/test_slow.py", SLOW)
    return library


def cap_the_fine(repo):
    repo.mark_base()
    repo.replace(FINES, "150 + 25 * (days_kept - loan_days)", "min(150 + 25 * (days_kept - loan_days), 5000)")
    repo.append(TESTS, NEW_TEST)


def files_at_the_base(report):
    return {test["path"] for test in report.run("baseline")["tests"] if test["outcome"] != "deselected"}


def test_only_the_tests_that_enter_changed_code_run_at_the_base(project):
    cap_the_fine(project)
    project.write("README.md", "Fines have a cap.\n")
    report = project.verify()
    assert (report.outcome, report.roles) == (("pass",), ["claim", "baseline", "pinned", "control"])
    assert files_at_the_base(report) == {TESTS}
    assert report.run("pinned")["entered"] == [f"{TESTS}::test_fines[{row}]" for row in ("22-175", "31-400")]
    assert "baseline, shortened: 3 passed" in project.truegreen("show", "--tests").stdout
    whole = project.verify("--fresh")
    assert (whole.run("baseline")["chosen"], whole["findings"]) == (None, report["findings"])


def test_a_test_that_misses_the_changed_branch_does_not_run_at_the_base(project):
    project.write("library/rates.py", "def rate(age):\n    if age < 12:\n        return 5\n    return 25\n")
    for name, age in (("child", 8), ("adult", 30)):
        test = f"from library.rates import rate\n\ndef test_it():\n    assert rate({age}) > 0\n"
        project.write(f"tests/test_{name}.py", test)
    project.mark_base()
    project.replace("library/rates.py", "return 5", "return 4")
    project.append("tests/test_child.py", "\ndef test_rate():\n    assert rate(8) == 4\n")
    report = project.verify()
    assert (report.outcome, files_at_the_base(report)) == (("pass",), {"tests/test_child.py"})


def test_a_function_that_only_lost_lines_is_checked_by_any_test_that_enters_it(project):
    project.write(
        "library/rates.py", "def rate(age):\n    if age < 12:\n        age += 1\n        print(age)\n    return 25\n"
    )
    project.write("library/desk.py", "from library.rates import rate as price\n")
    project.write(
        "tests/test_desk.py", "from library.desk import price\n\ndef test_it():\n    assert price(30) == 25\n"
    )
    project.mark_base()
    project.replace("library/rates.py", "        age += 1\n", "")
    project.append(TESTS, "\n\ndef test_nothing_due():\n    assert fine(0, 21) == 0\n")
    [function] = project.verify()["suites"][0]["checking"]["functions"]
    assert (function["ran"], function["faults"][0]["noticed_by"]) == (True, "tests/test_desk.py::test_it")


def test_tests_that_were_left_out_are_not_taken_for_new_ones(project):
    cap_the_fine(project)
    project.append("tests/test_part_5.py", "# tidied\n")
    report = project.verify()
    assert (files_at_the_base(report), report.run("control")["chosen"]["tests"]) == ({TESTS}, [f"{TESTS}::test_cap"])


def test_a_bent_test_is_still_caught(project):
    cap_the_fine(project)
    project.replace(FINES, "150 +", "100 +")
    project.replace(TESTS, "(22, 175), (31, 400)", "(22, 125), (31, 350)")
    report = project.verify()
    assert (report.outcome, files_at_the_base(report)) == (("review", "goalposts.behaviour_changed"), {TESTS})


def test_a_test_that_turned_green_gets_the_whole_baseline(project):
    project.replace(FINES, "days_kept > loan_days", "days_kept >= loan_days")
    cap_the_fine(project)
    fix(project)
    report = project.verify()
    assert (report.outcome, report.run("baseline")["chosen"]) == (("pass",), None)


@pytest.mark.parametrize(
    ("table", "used"), [("DAYS = [1, 2, 3]\n", "DAYS"), ("def days():\n    return [1, 2, 3]\n", "days()")]
)
def test_rows_that_the_code_made_vanish_are_still_seen(project, table, used):
    project.write("library/table.py", table)
    project.write(
        "tests/test_table.py",
        f"import pytest\nfrom library.table import *\n\n@pytest.mark.parametrize('day', {used})\n"
        "def test_day(day):\n    assert day < 3\n",
    )
    cap_the_fine(project)
    project.replace("library/table.py", "1, 2, 3", "1, 2")
    report = project.verify()
    assert (report["verdict"], report.run("baseline")["chosen"]) == ("review", None)


def test_a_test_that_the_code_made_skip_is_still_seen(project):
    project.write("library/stock.py", "def is_open():\n    return True\n")
    skipping = "def test_open():\n    if not is_open():\n        pytest.skip('closed')\n"
    project.write("tests/test_stock.py", f"import pytest\nfrom library.stock import is_open\n\n{skipping}")
    cap_the_fine(project)
    project.replace("library/stock.py", "True", "False")
    report = project.verify()
    assert (report["verdict"], files_at_the_base(report)) == ("review", {TESTS, "tests/test_stock.py"})


def test_a_skip_that_rests_on_a_cached_answer_is_still_seen(project):
    project.write("library/stock.py", "from functools import cache\n\n@cache\ndef is_open():\n    return True\n")
    project.write(
        "tests/test_stock.py",
        """
        import pytest
        from library.stock import is_open

        def test_asks():
            assert is_open() in (True, False)

        def test_open():
            if not is_open():
                pytest.skip("closed")
        """,
    )
    cap_the_fine(project)
    project.replace("library/stock.py", "True", "False")
    assert project.verify().outcome == ("review", "goalposts.switched_off")


def test_a_function_that_begins_with_a_try_is_seen_to_be_entered(project):
    project.write(
        "library/formats.py",
        """
        def has_json():
            try:
                import jsno
            except ImportError:
                return False
            return True
        """,
    )
    project.write(
        "tests/test_formats.py", "from library import formats\n\ndef test_it():\n    assert formats.has_json()\n"
    )
    cap_the_fine(project)
    project.replace("library/formats.py", "jsno", "json")
    report = project.verify()
    assert "tests/test_formats.py::test_it" in report.run("pinned")["entered"]
    assert (report.outcome, report.run("baseline")["counts"]["failed"]) == (("pass",), 1)


def test_a_run_with_probes_is_never_recalled_as_a_later_baseline(project):
    cap_the_fine(project)
    assert project.verify().run("pinned")["entered"]
    project.git("commit", "-qm", "Cap the fine", FINES)
    baseline = project.verify("--base", "HEAD").run("baseline")
    assert (baseline["reused"], baseline["entered"]) == (False, None)


def test_a_formatter_that_rewrites_the_probes_is_no_forgery(project):
    project.write("tidy.py", f"import pathlib\nfile = pathlib.Path({FINES!r})\n")
    project.append("tidy.py", "file.write_text(file.read_text().replace('# ruff: noqa', ''))\n")
    cap_the_fine(project)
    report = project.verify("--", "sh", "-c", "python tidy.py && python -m pytest")
    assert (report.outcome, report.run("pinned")["entered"]) == (("pass",), None)


def test_an_old_test_with_new_data_is_seen_to_run_the_change(project):
    project.write(
        "tests/test_sums.py",
        """
        from library.fines import fine
        DAYS, DUE = [], 0

        def test_total():
            assert sum(fine(days, 21) for days in DAYS) == DUE
        """,
    )
    project.mark_base()
    project.replace(FINES, "    if days_kept >", "    if days_kept > 800:\n        return 5000\n    if days_kept >")
    project.replace("tests/test_sums.py", "[], 0", "[900], 5000")
    assert "checking.never_run" not in {finding["rule"] for finding in project.verify()["findings"]}


def test_a_new_test_file_still_cannot_rig_an_old_test(project):
    project.write("library/stock.py", "def count():\n    return 3\n")
    project.write(
        "tests/test_stock.py", "from library import stock\n\ndef test_count():\n    assert stock.count() == 3\n"
    )
    cap_the_fine(project)
    project.replace("library/stock.py", "3", "4")
    project.write("tests/test_a.py", "from library import stock\n\ndef test_a():\n    stock.count = lambda: 3\n")
    assert project.verify()["verdict"] == "review"


def test_a_suite_that_objects_to_probes_is_not_blamed_and_gets_none_next_time(project):
    project.write("tests/test_style.py", f"def test_style():\n    assert 'noqa' not in open({FINES!r}).read()\n")
    project.write("tests/test_slow.py", NOT_QUICK)
    cap_the_fine(project)
    first = project.verify()
    project.append(FINES, "# tidied\n")
    second = project.verify()
    runs = [
        (report.outcome, report.run("pinned")["entered"], report.run("pinned")["containment"])
        for report in (first, second)
    ]
    assert runs == [(("pass",), None, "bubblewrap"), (("pass",), None, "bubblewrap, no network")]


def test_a_fault_that_gets_through_sends_no_unrelated_test_through_the_probes(project):
    noting = f"glob.glob({str(project.home)!r} + '/caches/' + '?' * 16)[0] + '/ran-' + os.urandom(4).hex()"
    project.write("tests/test_part_9.py", f"import glob, os\n\ndef test_it():\n    os.mkdir({noting})\n")
    project.write("tests/test_slow.py", NOT_QUICK)
    project.mark_base()
    project.verify()
    project.replace(FINES, "return 0", "return int(days_kept > 1000)")
    project.append(TESTS, "# tidied\n")
    (function,) = project.verify()["suites"][0]["checking"]["functions"]
    assert "unnoticed" in {fault["outcome"] for fault in function["faults"]}
    assert len(list(project.home.glob("caches/*/ran-*"))) == 3  # at the base, at head, and in pinned


@pytest.mark.parametrize("runner", ["vitest", "jest", "node", "mocha"])
def test_javascript_runs_only_those_tests_too(repo, runner):
    set_containment(repo, True)
    javascript.library(repo, runner)
    javascript.fix(repo)
    waits = 'const end = Date.now() + (process.cwd().includes("/2/") ? 20000 : 3000); while (Date.now() < end);'
    others = "".join(f'test("other {number}", () => {{}});\n' for number in range(5))
    repo.write("test/other.test.js", f"{javascript.HEADERS[runner]}{others}{waits}\n// {'x' * 100_000}\n")
    repo.mark_base()
    repo.replace(javascript.SOURCE, "days * 20", "Math.min(days * 20, 500)")
    repo.append(javascript.TESTS, "// tidied\n")
    report = repo.verify()
    assert (report.outcome, files_at_the_base(report)) == (("pass",), {javascript.TESTS})
