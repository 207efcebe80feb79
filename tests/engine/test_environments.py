"""Tests run on the checkout's code in the project's own environment, which is left as it was.

In each test the base is red and head is green, so the two runs cannot both have loaded one copy of the code.
"""

import shutil

import pytest

from kit.environments import (
    conda_environment,
    make_installing_venv,
    make_venv,
    pip_install,
    put_on_path,
    set_containment,
    state_of,
    tool,
    wheels,
)
from kit.library import FILES, FINES, RED, TESTS, fix
from kit.tools import python_with, site_packages

either_way = pytest.mark.parametrize("contained", [True, False], ids=["bubblewrap", "bare"])
SETUPTOOLS = '\n[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"\n'
RENEWING = """
python3 -m venv --without-pip .venv
. .venv/bin/activate
pip install -q --no-build-isolation -e .
PYTHONPATH=tests .venv/bin/pytest
"""


def lay_out(repo, package="src/library", settings=""):
    repo.write_all({name.replace("library/", f"{package}/"): text for name, text in FILES.items()})
    repo.append("pyproject.toml", SETUPTOOLS + settings)
    repo.append(".gitignore", "*.egg-info/\nbuild/\n")
    return FINES.replace("library/", f"{package}/")


def verify_the_fix(repo, fines, environment, *arguments):
    repo.mark_base()
    fix(repo, fines)
    before = state_of(environment)
    report = repo.verify(*arguments)
    assert report.outcome == ("pass",)
    assert [test["id"] for test in report.run("baseline")["tests"] if test["outcome"] == "failed"] == [RED]
    assert fines in report.run("claim")["loaded"]
    assert report["suites"][0]["environment"]["location"] == str(environment)
    assert state_of(environment) == before
    return report


@pytest.mark.parametrize(
    ("package", "settings", "options", "trace"),
    [
        ("src/library", "", "-e .", "__editable__*.pth"),
        ("engine", '[tool.setuptools.package-dir]\nlibrary = "engine"', "-e .", "__editable__*finder.py"),
        ("library", "", "-e . -C editable_mode=strict", "__editable__*.pth"),
        ("source/library", '[tool.setuptools.packages.find]\nwhere = ["source"]', ".", "library/fines.py"),
    ],
    ids=["pth", "finder", "link farm", "installed copy"],
)
def test_an_install_is_pointed_at_the_checkout(repo, package, settings, options, trace):
    fines = lay_out(repo, package, settings)
    venv = make_installing_venv(repo.path / ".venv")
    pip_install(repo, venv, *options.split())
    assert list(site_packages(venv).glob(trace))
    verify_the_fix(repo, fines, venv, "--", "pytest")


def test_an_installed_copy_of_a_namespace_package_does_not_hide_a_regression(repo):
    fines = lay_out(repo, "src/town/library")
    repo.replace(TESTS, "from library", "from town.library")
    fix(repo, fines)
    pip_install(repo, make_installing_venv(repo.path / ".venv"), ".")
    repo.mark_base()
    repo.replace(fines, "days_kept > loan_days", "days_kept >= loan_days")
    report = repo.verify()
    assert report.outcome == ("fail", "tests.failed")
    assert report.run("claim")["imports"] == {"town.library": "src/town/library/__init__.py"}


NAMESAKES = """
import subprocess, sys

def test_a_generated_project_starts(tmp_path):
    (tmp_path / "app.py").write_text("NAME = 'generated'")
    (tmp_path / "start.py").write_text("import app; print(app.NAME)")
    printed = subprocess.check_output([sys.executable, tmp_path / "start.py"], stderr=subprocess.STDOUT)
    assert printed.strip() == b"generated"
"""


@either_way
def test_a_module_that_only_shares_its_name_with_a_loose_file_is_no_copy(library, contained):
    set_containment(library, contained)
    library.write_all({"__main__.py": "import app\n", "app.py": "NAME = 'ours'\n", "tests/test_new.py": NAMESAKES})
    library.mark_base()
    fix(library)
    assert library.verify().verdict == "pass"


def test_an_older_copy_of_a_loose_file_is_an_error(library):
    fix(library)
    (library.root / "elsewhere").mkdir()
    (library.root / "elsewhere/app.py").write_text("NAME = 'ours'\n")
    library.write("app.py", "NAME = 'ours'\n")
    library.prepend(TESTS, f"import sys; sys.path.insert(0, {str(library.root / 'elsewhere')!r}); import app\n")
    library.mark_base()
    library.write("app.py", "NAME = 'broken'\n")
    assert library.verify().outcome == ("error", "run.foreign_code")


def test_a_copy_that_the_tests_insist_on_is_an_error(library):
    fix(library)
    shutil.copytree(library.path / "library", library.root / "elsewhere/library")
    library.prepend(TESTS, f"import sys; sys.path.insert(0, {str(library.root / 'elsewhere')!r})\n")
    library.mark_base()
    library.replace(FINES, "150", "1")
    assert library.verify().outcome == ("error", "run.foreign_code")


@pytest.mark.parametrize(
    ("script", "contained"),
    [
        (RENEWING, True),
        ("'{python}' -m pip install -q --no-build-isolation .\n'{python}' -m pytest", False),
    ],
    ids=["activated", "absolute"],
)
def test_a_script_that_installs_the_project_changes_no_environment(repo, script, contained):
    fines = lay_out(repo)
    venv = make_installing_venv(repo.path / ".venv")
    repo.write("test.sh", "set -e\n" + script.format(python=venv / "bin/python"))
    set_containment(repo, contained)
    verify_the_fix(repo, fines, venv, "--", "sh", "test.sh")


def test_pip_from_outside_an_environment_without_one_installs_nothing_there(repo):
    fines = lay_out(repo)
    outside = make_installing_venv(repo.root / "outside")
    pip = repo.write("../pip", f"#!{outside}/bin/python\nfrom pip._internal.cli.main import main\nexit(main())")
    pip.chmod(0o755)
    put_on_path(repo, "pip", pip)
    repo.env |= wheels("iniconfig", "six")
    before = state_of(outside)
    command = "pip install -q six && python -c 'import six' && pytest"
    verify_the_fix(repo, fines, make_venv(repo.path / ".venv"), "--", "sh", "-c", command)
    assert state_of(outside) == before


@either_way
def test_uv(repo, contained):
    fines = lay_out(repo, settings='[dependency-groups]\ndev = ["pytest"]\n')
    repo.replace("pyproject.toml", 'version = "1"', 'version = "1"\nrequires-python = ">=3.11"')
    repo.append("pyproject.toml", "[tool.uv]\nenvironments = [\"sys_platform != 'win32'\"]\nno-index = true\n")
    put_on_path(repo, "uv", tool("uv"))
    repo.env |= wheels("pytest", "setuptools")
    synced = repo.run("uv", "sync")
    assert synced.returncode == 0, synced.stderr
    containment = set_containment(repo, contained)
    report = verify_the_fix(repo, fines, repo.path / ".venv", "--", "uv", "run", "pytest")
    assert report.run("claim")["containment"] == containment


@either_way
def test_poetry(repo, contained):
    """Its environment lies outside the repository. Only Poetry knows where."""
    fines = lay_out(repo, settings='[tool.poetry]\npackages = [{include = "library", from = "src"}]\n')
    put_on_path(repo, "poetry", tool("poetry"))
    repo.env |= {"POETRY_VIRTUALENVS_OPTIONS_NO_PIP": "true", "POETRY_KEYRING_ENABLED": "false"}
    installed = repo.run("poetry", "install")
    assert installed.returncode == 0, installed.stdout + installed.stderr
    [environment] = (path.parent for path in (repo.root / "home").rglob("virtualenvs/*/pyvenv.cfg"))
    (site_packages(environment) / "shared.pth").write_text(str(site_packages(python_with())))
    set_containment(repo, contained)
    verify_the_fix(repo, fines, environment, *(() if contained else ("--", "poetry", "run", "pytest")))


@either_way
def test_conda(repo, contained):
    """Once found by its name in environment.yml, and once active."""
    environment = conda_environment("python=3.14", "pytest")
    fines = lay_out(repo)
    if contained:
        repo.write("environment.yml", f"name: {environment.name}\n")
        repo.write("../home/.conda/environments.txt", f"{environment}\n")
    else:
        repo.use(environment)
        repo.env |= {"CONDA_PREFIX": str(environment), "CONDA_DEFAULT_ENV": environment.name}
    set_containment(repo, contained)
    verify_the_fix(repo, fines, environment, "--", "pytest")


def test_a_package_of_a_monorepo_in_a_linked_worktree_borrows_from_the_main_one(repo):
    repo.write_all({f"apps/desk/{name}": text for name, text in FILES.items() if not name.startswith("library/")})
    repo.write_all({f"libs/core/src/{name}": text for name, text in FILES.items() if name.startswith("library/")})
    repo.write_all({"libs/core/pyproject.toml": "[project]\nname = 'core'\n", ".gitignore": ".venv/\n"})
    repo.write("apps/other/test_other.py", "def test_other(): assert False")
    venv = make_venv(repo.path / ".venv")
    (site_packages(venv) / "core.pth").write_text(str(repo.path / "libs/core/src"), encoding="utf-8")
    repo.commit()
    repo.git("worktree", "add", "-q", "--detach", repo.root / "linked ü")
    repo.path = repo.root / "linked ü"
    repo.cwd = repo.path / "apps/desk"
    verify_the_fix(repo, f"libs/core/src/{FINES}", venv)


@pytest.mark.parametrize(
    ("damage", "rule"),
    [("lib/*/site-packages/shared.pth", "environment.missing"), ("bin/python", "environment.broken")],
)
def test_another_python_does_not_stand_in_for_a_useless_venv(library, damage, rule):
    [file] = make_venv(library.path / ".venv").glob(damage)
    file.unlink()
    if file.name == "python":
        file.symlink_to(library.root / "uninstalled")
    report = library.verify()
    assert report.outcome == ("error", rule)
    assert "environment" in report.finding(rule)["next_step"]
