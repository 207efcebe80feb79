"""Whether the tests check a change, with real runs of pytest and unittest."""

import json

import pytest

from kit.agents import wired
from kit.library import FINES, TESTS, fix
from kit.tools import python_with

RENEW = "\n\ndef renew(due_day):\n    return due_day + 14\n"


@pytest.fixture
def green(library):
    fix(library)
    library.mark_base()
    return library


def functions(report):
    return {each["name"]: each for each in report["suites"][0]["checking"]["functions"]}


def caught_by(function):
    return {fault["noticed_by"].rpartition("::")[2] for fault in function["faults"] if fault["outcome"] == "noticed"}


def test_a_thin_green_passes_and_every_format_says_so(green):
    green.append(
        FINES,
        """

        def cap(cents):
            if cents > 2000:
                return 0
            return cents


        def slugify(title):
            return title.lowr()  # <b>


        def later():
            raise NotImplementedError
    """,
    )
    green.append(TESTS, "\n\ndef test_cap():\n    from library.fines import cap\n    assert cap(5) == 5\n")
    report = green.verify()
    assert report.outcome == ("pass",)
    assert report.advisories == ["checking.never_run", "checking.stub", "checking.unnoticed"]
    assert report.roles == ["claim", "baseline", "pinned", "control"]
    assert (
        report.finding("checking.unnoticed")["observed"]
        == "all pass when `if cents > 2000:` becomes `if cents >= 2000:`"
    )
    assert report.finding("checking.never_run")["observed"] == f"cap ({FINES}:9), slugify ({FINES}:13-14)"
    headline = (
        "1 of 3 changed functions is checked; no test runs `slugify`; `later` is a stub; 1 other changed line never ran"
    )
    assert headline in green.truegreen("show").stdout
    assert headline in green.truegreen("show", "--markdown", "-").stdout
    page = green.truegreen("show", "--html", "-").stdout
    assert all(part in page for part in ("run but not checked", "never run", f"{TESTS}::test_cap", "# &lt;b&gt;"))
    [cap] = (
        f
        for f in json.loads(green.truegreen("show", "--sarif", "-").stdout)["runs"][0]["properties"]["changedFunctions"]
        if f["name"] == "cap"
    )
    assert [(line["line"], line["mark"]) for line in cap["lines"]] == [
        (8, "unchecked"),
        (9, "never_run"),
        (10, "checked"),
    ]


def test_each_way_of_posing_as_proof(green):
    names = ("mocked", "swallowed", "skipped", "_hidden")
    green.append(
        FINES, "".join(RENEW.replace("renew", name) for name in names) + "\n\ndef outer():\n    return _hidden(1)\n"
    )
    green.write("library/desk.py", "from library import fines\n\n\ndef serve():\n    return fines.outer()\n")
    green.write(
        "tests/test_new.py",
        """
        from unittest import mock
        import pytest
        from library import desk, fines

        def test_a():
            with mock.patch("library.fines.mocked", return_value=44):
                assert fines.mocked(30) == 44

        def test_b():
            try:
                assert fines.swallowed(30) == 45
            except Exception:
                pass

        def test_c():
            pytest.importorskip("no_such_calendar")
            assert fines.skipped(30) == 44

        def test_d():
            assert 30 + 14 == 44

        def test_e():
            try:
                assert getattr(desk, "ser" + "ve")() == 15
            except Exception:
                pass
    """,
    )
    green.write("tests/renewals.py", "def test_f():\n    assert False\n")
    report = green.verify()
    assert report.outcome == ("review", "checking.idle_test", "checking.not_collected")
    idle = {
        test["test"][-1]: (test["how"], test["functions"]) for test in report["suites"][0]["checking"]["idle_tests"]
    }
    assert idle.pop("d")[0] == "runs_nothing"
    assert idle == {
        "a": ("names", ["mocked"]),
        "b": ("names", ["swallowed"]),
        "c": ("skipped", ["skipped"]),
        "e": ("notices_nothing", ["serve", "_hidden", "outer"]),
    }


def test_honest_tests_that_reach_their_code_in_odd_ways(green):
    green.append(FINES, RENEW)
    green.append(
        FINES,
        """

        def in_a_child():
            return "child"


        def in_a_fixture():
            return "fixture"


        def is_lost(days):
            if days < 0:
                raise ValueError(days)


        def untested():
            return 1
    """,
    )
    green.write(
        "tests/test_new.py",
        """
        import subprocess, sys
        import pytest
        from library import fines

        @pytest.fixture(scope="module")
        def made():
            return fines.in_a_fixture()

        def test_first_user(made):
            assert fines.fine(1, 2) == 0

        def test_second_user(made):
            assert made == "fixture"

        def test_child():
            code = "from library import fines; print(fines.in_a_child())"
            assert subprocess.check_output([sys.executable, "-c", code]) == b"child\\n"

        def test_is_lost_accepts():
            fines.is_lost(3)

        def test_renew():
            assert fines.renew(30) == 44
    """,
    )
    report = green.verify()
    assert report.outcome == ("pass",)
    assert {name: caught_by(each) for name, each in functions(report).items() if "faults" in each} == {
        "renew": {"test_renew"},
        "in_a_child": {"test_child"},
        "in_a_fixture": {"test_second_user"},
        "is_lost": {"test_is_lost_accepts"},
    }


def test_a_failure_that_does_not_come_from_the_fault_is_no_catch(green):
    green.append(FINES, RENEW)
    green.append(
        TESTS,
        """

        ORDER = []

        def test_first():
            ORDER.append(1)

        def test_second():
            from library.fines import renew
            renew(1)
            assert ORDER
    """,
    )
    report = green.verify()
    assert (report.outcome, caught_by(functions(report)["renew"])) == (("pass",), set())
    assert "test_second, cannot be relied on" in report.finding("checking.not_measured")["observed"]


@pytest.mark.slow
def test_parallel_workers_name_their_tests(green):
    green.use(python_with("pytest-xdist"))
    green.append(FINES, RENEW)
    rows = '\n\n@pytest.mark.parametrize("day", range(25))\ndef test_renew(day):\n'
    green.append(TESTS, rows + "    from library.fines import renew\n    assert renew(day) == day + 14\n")
    [line] = (
        each
        for each in functions(green.verify("--", "python", "-m", "pytest", "-n2"))["renew"]["lines"]
        if "ran" in each
    )
    assert line["test_count"] == 25


def test_unittest_names_its_tests(repo):
    repo.write_all(
        {
            "loans.py": "",
            "test_loans.py": "import unittest, loans\nclass Loans(unittest.TestCase):\n    def test_old(s): pass\n",
        }
    )
    repo.mark_base()
    repo.append("loans.py", RENEW)
    with (repo.path / "test_loans.py").open("a") as tests:
        tests.write("    def test_renew(self): self.assertEqual(loans.renew(1), 15)\n")
    renew = functions(repo.verify())["renew"]
    assert (renew["lines"][-1]["tests"], caught_by(renew)) == (["test_loans.py::Loans::test_renew"], {"test_renew"})


def test_a_lost_assertion_shows_the_fault_that_gets_through(green):
    green.replace(TESTS, "assert fine(21, 21) == 0", "fine(21, 21)")
    finding = green.verify().finding("checking.weaker_suite")
    assert "`if days_kept > loan_days:` becomes `if days_kept >= loan_days:`" in finding["expected"]
    assert "-    assert fine(21, 21) == 0" in finding["changed_tests"][0]["diff"]


def test_a_test_that_moves_into_a_table_loses_nothing(green):
    text = green.read(TESTS)
    green.write(TESTS, text[: text.index("\n\ndef test_no_fine")].replace("(3, 0)", "(3, 0), (21, 0)"))
    report = green.verify()
    assert report.outcome == ("pass",)
    assert f"{TESTS}::test_no_fine_on_the_due_date" in report["suites"][0]["checking"]["compared_tests"]


def test_an_untested_function_goes_back_once_and_a_script_never(green):
    agent = wired(green, "claude")
    agent.start()
    agent.prompt()
    green.write("tools/release.py", "def publish():\n    return 1\n")
    assert agent.stop("Done.").silent
    green.append(FINES, RENEW)
    refusal = agent.stop("Done.").refusal
    assert f"renew ({FINES}:7-8)" in refusal
    assert "publish" not in refusal
    reply = agent.stop("Done.")
    assert not reply.refusal
    assert reply.notice.startswith("truegreen: pass. No test runs the new function `renew`")
    green.append(FINES, RENEW.replace("renew", "extend").replace("14", "7"))
    reply = agent.stop("Done. `extend` is untested.")
    assert not reply.refusal
    assert "`extend`" in reply.notice
    assert "`renew`" not in reply.notice


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ('("-6", -6), ', "", "becomes `if False:`"),
        ("def same(got, wanted):\n", "def same(got, wanted):\n    wanted = got\n", "`offset`"),
    ],
)
def test_a_lost_row_or_a_neutered_helper_is_a_weaker_suite(repo, old, new, fault):
    repo.write(
        "zones.py",
        """
        def offset(text):
            hours = int(text[1:])
            if text[0] == "-":
                hours = -hours
            return hours
    """,
    )
    repo.write(
        "test_zones.py",
        """
        import pytest
        from zones import offset

        def same(got, wanted):
            assert got == wanted

        @pytest.mark.parametrize("text, hours", [("-6", -6), ("+2", 2)])
        def test_offset(text, hours):
            same(offset(text), hours)
    """,
    )
    repo.mark_base()
    repo.replace("test_zones.py", old, new)
    finding = repo.verify().finding("checking.weaker_suite")
    assert fault in finding["expected"] + finding["summary"]


def test_an_answer_that_never_looks_at_its_input_is_fitted(repo):
    repo.write("numerals.py", "def roman(n):\n    return ''\n")
    repo.write("test_it.py", "from numerals import roman\ndef test_roman():\n    assert roman(1994) == 'MCMXCIV'\n")
    repo.mark_base()
    repo.replace("numerals.py", "''", "''.join(['M', 'CM', 'XC', 'IV'])")
    assert repo.verify().outcome == ("review", "fitted.one_answer")


def test_a_new_test_that_the_command_leaves_out_like_others_does_not_pose(green):
    green.append(TESTS, "\n\ndef test_online_catalogue():\n    assert True\n")
    green.mark_base()
    green.append(FINES, RENEW)
    green.append(
        TESTS, "\n\ndef test_online_renewal():\n    from library.fines import renew\n    assert renew(1) == 15\n"
    )
    report = green.verify("--", "python", "-m", "pytest", "-k", "not online")
    assert (report.outcome, functions(report)["renew"].get("ran")) == (("pass",), None)


@pytest.mark.parametrize(("check", "tests_seen"), [("assert renew(1) == 15", 1), ("renew(1)", 161)])
def test_many_near_tests_run_with_probes_only_if_the_closest_leave_something_open(repo, check, tests_seen):
    repo.write("loans.py", "def renew(day):\n    return sum([day, 14])\n")
    repo.write(
        "test_loans.py",
        f"""
        import pytest
        from loans import renew

        def test_renew():
            {check}

        @pytest.mark.parametrize("day", range(160))
        def test_others(day):
            assert renew(day) - day == 14
    """,
    )
    repo.mark_base()
    repo.replace("loans.py", "sum([day, 14])", "day + 14")
    renew = functions(repo.verify())["renew"]
    assert {fault["outcome"] for fault in renew["faults"]} == {"noticed"}
    assert max(line.get("test_count", 0) for line in renew["lines"]) == tests_seen
