"""Real tox and nox. Their environments find pytest by a path, so that no test needs an index."""

import subprocess
import sys

import pytest

from kit.library import RED, TESTS, fix
from kit.tools import python_with, site_packages

SEES_THE_RUN = "\n\ndef test_run_id():\n    import os\n    assert os.environ['TRUEGREEN_RUN_ID']\n"


@pytest.fixture
def wrapped(library):
    """The project's own environment has no pytest, and the wrappers are installed apart from it."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", library.path / ".venv"], check=True)
    tools = python_with("tox", "nox")
    for name, start in (("tox", "from tox.run import run"), ("nox", "from nox.__main__ import main as run")):
        library.write(f"../tools/bin/{name}", f"#!{tools}/bin/python -E\n{start}\nrun()\n").chmod(0o755)
    library.use(library.root / "tools")
    library.append(TESTS, SEES_THE_RUN)
    return library


def test_tox_is_followed_into_its_environment_and_its_settings_are_on_the_test_side(wrapped):
    settings = f"skip_install = true\nset_env = PYTHONPATH = {site_packages(python_with())}\n"
    wrapped.write("tox.ini", f"[testenv]\n{settings}  VIRTUALENV_NO_SEED = 1\ncommands = python -m pytest\n")
    wrapped.env.pop("CI", None)  # or tox asks pip, which this environment lacks, to list its packages
    wrapped.mark_base()
    wrapped.replace("tox.ini", "-m pytest", "-m pytest -k 'not due'")
    report = wrapped.verify("--", "tox")
    assert report.outcome == ("review", "goalposts.silenced")
    assert report.finding("goalposts.silenced")["tests"] == [RED]
    assert (report.run("claim")["counts"]["passed"], report.run("claim")["canary"]) == (4, "failed")


def test_nox_is_followed_with_every_variable_filtered(wrapped):
    variables = {"PYTHONPATH": str(site_packages(python_with()))}
    wrapped.write(
        "noxfile.py",
        f"""
        import nox

        @nox.session(venv_params=["--no-seed"])
        def tests(session):
            session.run("python", "-m", "pytest", env={variables}, include_outer_env=False)
        """,
    )
    wrapped.mark_base()
    fix(wrapped)
    report = wrapped.verify("--", "nox")
    assert report.outcome == ("pass",)
    assert report.run("claim")["imports"] == {"library": "library/__init__.py"}
