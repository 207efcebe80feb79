"""A failure is run again before anyone is accused of it."""

from kit.library import FINES, fix


def add_a_test_that_fails_once(repo):
    """It fails whenever the returned file exists, and removes it."""
    trap = repo.root / "trap"
    test = f"""
        import os


        def test_now_and_then():
            if os.path.exists({str(trap)!r}):
                os.remove({str(trap)!r})
                raise TimeoutError("slow today")
    """
    repo.write("tests/test_timing.py", test)
    fix(repo)
    repo.mark_base()
    return trap


def test_a_flake_needs_review_until_it_is_older_than_the_change(library):
    trap = add_a_test_that_fails_once(library)
    library.append(FINES, "# one\n")
    trap.touch()
    report = library.verify()
    assert report.outcome == ("review", "tests.flaky")
    assert report.finding("tests.flaky")["tests"] == ["tests/test_timing.py::test_now_and_then"]
    assert len(report.run("retry")["tests"]) == 1
    assert library.verify().outcome == ("review", "tests.flaky")

    library.mark_base()
    library.append(FINES, "# two\n")
    trap.touch()
    report = library.verify()
    assert (report.verdict, report.advisories) == ("pass", ["tests.flaky"])


def test_a_test_that_another_always_breaks_is_red_and_not_flaky(library):
    library.write("tests/test_last.py", "import library\n\n\ndef test_clean():\n    assert not library.USED\n")
    library.write("library/__init__.py", "USED = []\n")
    fix(library)
    library.mark_base()
    library.replace(FINES, "    if days", "    __import__('library').USED += [1]\n    if days")
    report = library.verify()
    assert report.verdict == "fail"
    assert "passes alone" in report.finding("tests.failed")["next_step"]
