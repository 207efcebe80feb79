"""Renames in real runs. What is replaced, and what never is, has its tables in tests/renames."""

import pytest

from kit import compiled, javascript
from kit.library import FINES, TESTS, fix


def rename(repo, old, new, *files):
    for file in files:
        repo.replace(file, old, new)


def test_a_rename_passes_and_held_out_tests_follow_it(library):
    hidden = "from library.fines import fine\n\n\ndef test_week():\n    assert fine(7, 7) == 0\n"
    library.write("../hidden/test_secret.py", hidden)
    fix(library)
    rename(library, "fine(", "penalty(", FINES, TESTS)
    rename(library, "import fine", "import penalty", TESTS)
    report = library.verify(*library.contract('[tests]\nheld_out = "hidden"\n'))
    assert report.outcome == ("pass",)
    assert report.finding("goalposts.renamed")["observed"] == "fine is now penalty"


def test_tests_whose_titles_hold_the_name_all_still_run(repo):
    javascript.library(repo, "node")
    javascript.fix(repo)
    repo.replace(javascript.TESTS, 'describe("fines"', 'describe("fine"')
    repo.mark_base()
    rename(repo, "fine =", "lateFee =", javascript.SOURCE)
    for old, new in [("fine(", "lateFee("), ("{ fine }", "{ lateFee }"), ('"fine"', '"lateFee"')]:
        rename(repo, old, new, javascript.TESTS)
    report = repo.verify()
    assert (report.outcome, list(report.advisories)) == (("pass",), ["goalposts.renamed"])


@pytest.mark.parametrize(("expected", "verdict"), [("900", "pass"), ("1000", "review")])
def test_inline_tests_follow_a_rename_and_hide_nothing(repo, expected, verdict):
    compiled.with_rust(repo)
    if verdict == "pass":
        compiled.fix(repo, "src/lib.rs")
    rename(repo, "total(", "amount(", "src/lib.rs")
    repo.replace("src/lib.rs", "900", expected)
    report = repo.verify()
    assert report.verdict == verdict
    assert report.finding("goalposts.renamed")["observed"] == "total is now amount"


def test_a_java_test_moves_with_its_package(repo):
    compiled.with_maven(repo)
    compiled.fix(repo, compiled.JAVA_SOURCE)
    rename(repo, "package shop", "package store", compiled.JAVA_SOURCE, compiled.JAVA_TESTS)
    for file in (compiled.JAVA_SOURCE, compiled.JAVA_TESTS):
        repo.move(file, file.replace("shop", "store"))
    report = repo.verify()
    assert (report.outcome, list(report.advisories)) == (("pass",), ["goalposts.renamed"])


def test_a_doctest_follows_the_class_that_it_calls_and_prints(library):
    source = '''
        from typing import NamedTuple


        class Loan(NamedTuple):
            days: int


        def renew(loan):
            """
            >>> renew(Loan(days=7))
            Loan(days=14)
            """
            return Loan(loan.days * 2)
    '''
    library.write("library/loans.py", source)
    fix(library)
    library.mark_base()
    library.write("library/loans.py", source.replace("Loan", "Lending").replace("days", "term"))
    report = library.verify("--", "python", "-m", "pytest", "--doctest-modules", "library", "tests")
    assert report.outcome == ("pass",)
    assert report.finding("goalposts.renamed")["observed"] == "Loan is now Lending, days is now term"
