"""Two Python projects side by side, with one verdict."""

import shutil

import pytest

from kit.library import FILES, FINES, TESTS, fix
from kit.tools import missing
from truegreen.process.sandbox import why_unavailable

SHOP = {
    "shop/pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n[tool.pytest.ini_options]\n',
    "shop/prices.py": "def total(*cents):\n    return sum(cents)\n",
    "shop/tests/test_prices.py": "from prices import total\n\ndef test_total():\n    assert total(1, 2) == 3\n",
}
BOTH = '[suites.library]\nfolder = "lib"\n{}\n[suites.shop]\nfolder = "shop"\n{}\n'


@pytest.fixture
def two(repo):
    repo.write_all({".gitignore": FILES[".gitignore"], **{f"lib/{name}": text for name, text in FILES.items()}, **SHOP})
    fix(repo, f"lib/{FINES}")
    repo.mark_base()
    return repo


def names(report):
    return [suite["name"] for suite in report["suites"]]


def claim(report, suite):
    return next(run for run in report["runs"] if (run["suite"], run["role"]) == (suite, "claim"))


@pytest.mark.slow
def test_each_detected_suite_counts_and_sees_only_its_own_changes(two):
    two.replace("shop/prices.py", "sum(cents)", "sum(cents) + 1")
    two.replace("shop/tests/test_prices.py", "== 3", "== 4")
    report = two.verify()
    assert report.outcome == ("review", "goalposts.behaviour_changed")
    assert {suite["name"]: suite["sides"].get("shop/prices.py") for suite in report["suites"]} == {
        "lib": None,
        "shop": "code",
    }
    assert [run["role"] for run in report["runs"] if run["suite"] == "lib"] == ["claim", "baseline"]


def test_deleting_a_suite_is_for_a_person_to_decide(two):
    shutil.rmtree(two.path / "shop")
    report = two.verify()
    assert (report.outcome, names(report)) == (("review", "goalposts.suite_removed"), ["lib"])


@pytest.mark.slow
def test_a_suite_that_the_change_adds_is_run(repo):
    repo.write_all(SHOP)
    repo.mark_base()
    repo.write_all({f"lib/{name}": text for name, text in FILES.items()})
    report = repo.verify()
    assert (report.outcome, sorted(names(report))) == (("fail", "tests.failed"), ["lib", "shop"])


@pytest.mark.slow
def test_one_run_answers_for_head_and_base_while_a_suites_paths_are_unchanged(two):
    contract = two.contract(BOTH.format('paths = ["lib/library/**"]', 'paths = ["shop/**"]'))
    assert two.verify(*contract).outcome == ("pass",)
    two.mark_base()
    two.append("shop/prices.py", "# tidied\n")
    report = two.verify(*contract)
    library = [(run["reused"], run["tree"]) for run in report["runs"] if run["suite"] == "library"]
    assert (report.verdict, library) == (
        "pass",
        [(False, report["subject"]["tree"]), (True, report["subject"]["tree"])],
    )
    two.replace(f"lib/{TESTS}", "== 0", "== 1")  # its tests are inputs, declared or not
    assert two.verify(*contract).outcome == ("fail", "tests.failed")


@pytest.mark.parametrize(
    ("file", "text"), [("shop/prices.py", "total = min\n"), ("shop/conftest.py", "import prices\nprices.total = min\n")]
)
@pytest.mark.slow
def test_paths_that_leave_out_what_the_tests_use_hide_nothing(two, file, text):
    declared = "shop/tests/**" if file == "shop/prices.py" else "shop/prices.py"
    contract = two.contract(f'[suites.shop]\nfolder = "shop"\npaths = ["{declared}"]\n')
    assert two.verify(*contract).outcome == ("pass",)
    two.write(file, text)
    assert two.verify(*contract).outcome == ("fail", "tests.failed")


@pytest.mark.parametrize(
    ("name", "check", "expected"),
    [
        ("'rates.txt'", "assert rate == '19'", ("fail", "tests.failed")),
        ("'txt.setar'[::-1]", "assert rate == '19'", ("fail", "tests.failed")),
        ("'rates.txt'", "rate == '19' or pytest.skip()", ("review", "goalposts.switched_off")),
    ],
)
@pytest.mark.slow
def test_paths_that_leave_out_data_which_another_program_reads_hide_nothing(two, name, check, expected):
    two.write("shop/rates.txt", "19")
    two.append("shop/prices.py", f"\n\nimport os\n\nrate = os.popen('cat ' + {name}).read()\n")
    test = f"import pytest\nfrom prices import rate\n\ndef test_rate():\n    {check}\n"
    two.write("shop/tests/test_rate.py", test)
    two.mark_base()
    two.write("shop/rates.txt", "16")
    contract = two.contract('[suites.shop]\nfolder = "shop"\npaths = ["shop/*.py"]\n')
    assert two.verify(*contract, "--allow-base-failures").outcome == expected


def test_each_checkout_is_built_and_a_broken_build_fails(two):
    two.move("shop/prices.py", "shop/prices.in")
    two.mark_base()
    contract = two.contract('[suites.shop]\nfolder = "shop"\nbuild = "cp prices.in prices.py"\n')
    two.append("shop/prices.in", "# tidied\n")
    assert two.verify(*contract).outcome == ("pass",)
    two.remove("shop/prices.in")
    report = two.verify(*contract)
    assert report.outcome == ("fail", "run.unfinished")
    assert "its build, `cp prices.in prices.py`, exited with status 1" in report.finding("run.unfinished")["observed"]


def test_no_suite_can_read_anothers_held_out_tests(two):
    if reason := why_unavailable():
        missing(reason)
    hidden = two.write("../hidden/test_hidden.py", SHOP["shop/tests/test_prices.py"]).resolve()
    two.append(
        f"lib/{TESTS}", f"\n\ndef test_blind():\n    import os\n    assert not os.path.exists({str(hidden)!r})\n"
    )
    two.mark_base()
    report = two.verify(*two.contract(BOTH.format("", 'held_out = "hidden"\nrefactor = true')))
    assert report.outcome == ("pass",)
    assert report["suites"][1]["held_out"]["guards_passed"] == 1


def test_a_callers_command_lifts_no_suites_terms(two):
    two.write("truegreen.toml", BOTH.format('lock = ["lib/tests/**"]', ""))
    two.mark_base()
    two.append(f"lib/{TESTS}", "# touched\n")
    two.cwd = two.path / "shop"
    report = two.verify("--", "python", "-m", "pytest", "-q")
    assert report.outcome == ("fail", "contract.lock")
    assert [suite["command_from"] for suite in report["suites"]] == ["detected", "caller"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('[suites.a]\nfolder = "../elsewhere"', "line 2: `suites.a.folder`: the repository has no folder"),
        ('[suites.a]\nrunner = "rspec"', "line 2: there is no runner `rspec`"),
        ('[suites.a]\nrunner = "junit"', "needs to know where"),
        ('[suites.a]\nreport = "a.xml"', "no command can be detected"),
        ('[suites.a]\npaths = ["nothing/**"]', "matches no file"),
        ('[tests]\nlock = ["lib/**"]\n[suites.a]', "its keys do not apply"),
    ],
)
def test_a_suite_that_does_not_fit_the_repository_is_the_contracts_mistake(two, text, complaint):
    assert complaint in two.verify(*two.contract(text)).finding("contract.invalid")["observed"]
