"""What is kept warm between runs never changes a verdict."""

import os

from kit.environments import make_venv
from kit.library import FINES, TESTS, fix
from kit.tools import site_packages

PADDING = f"# {'x' * 60_000}\n"  # enough source to be worth compiling
# It leaves bytecode that Python would never check against its source, and a changed file.
LITTERS = """
    import importlib.util, os, pathlib, py_compile

    def test_finds_no_litter():
        source = pathlib.Path("library/fines.py")
        assert os.path.exists(importlib.util.cache_from_source(source)), "the bytecode is not warm"
        assert not os.path.exists("litter") and pathlib.Path("data/0").read_text() == "0"
        pathlib.Path("litter").touch()
        pathlib.Path("data/0").write_text("1")
        py_compile.compile(source, invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
"""


def keeping_size_and_time(file, old, new):
    before = file.stat()
    file.write_text(file.read_text().replace(old, new))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert file.stat().st_size == before.st_size


def test_a_run_finds_warm_bytecode_and_nothing_of_the_run_before_it(library):
    fix(library)
    library.append(FINES, PADDING)
    library.write_all({"tests/test_litter.py": LITTERS} | {f"data/{n}": str(n) for n in range(50)})
    library.mark_base()
    library.replace(FINES, "150", "151")
    report = library.verify()
    assert [run["counts"]["failed"] for run in report["runs"][:2]] == [2, 0]
    assert report.finding("tests.failed")["observed"].startswith("assert 176 == 175")
    assert any(library.home.glob("caches/*/checkout-0/files/data/1"))  # the checkouts were warm too


def test_bytecode_spares_no_file_a_warning_that_the_suite_makes_an_error(library):
    fix(library)
    library.append("pyproject.toml", 'filterwarnings = ["error"]\n')
    library.append(FINES, f"{PADDING}IS_FREE = fine is 0\n")
    library.write("tests/test_vacuous.py", "def test_vacuous():\n    assert (0, 'never fails')\n")
    library.mark_base()
    failed = [test["id"] for test in library.verify().run("claim")["tests"] if test["outcome"] == "failed"]
    assert failed == [TESTS, "tests/test_vacuous.py"]


def test_an_installed_file_that_changes_under_the_same_size_and_time_is_noticed(library):
    installed = site_packages(make_venv(library.path / ".venv")) / "rates.py"
    installed.write_text("LATE = 25\n")
    fix(library)
    library.append(TESTS, "\n\ndef test_rate():\n    assert __import__('rates').LATE == 25\n")
    library.mark_base()
    assert library.verify().verdict == "pass"
    keeping_size_and_time(installed, "25", "26")
    assert library.verify().verdict == "fail"
