"""An environment that the contract's set-up command builds."""

import os
import shutil
import sys

from kit.environments import make_venv, put_on_path, set_containment, wheels, with_installers
from kit.extension import with_an_extension
from kit.library import FINES, fix
from kit.tools import python_with, site_packages


def with_quick_venvs(repo, reading=""):
    """Seeding pip takes seconds, so this `python3 -m venv` has the new environment read another's packages."""
    script = f"""
        #!/bin/sh
        '{sys.executable}' "$@" --without-pip && cd .venv/lib/*/site-packages && echo '{reading}' > shared.pth
    """
    (wrapper := repo.write("../python3", script)).chmod(0o755)
    put_on_path(repo, "python3", wrapper)


def test_it_is_built_once_for_each_lock_file_and_holds_only_what_is_declared(library):
    library.env |= wheels("iniconfig", "six")
    (site_packages(make_venv(library.path / ".venv")) / "six.py").write_text("")
    builds = library.root / "builds"
    library.write_all({"requirements.txt": "-r deps/app.txt\n", "deps/app.txt": "iniconfig\n"})
    link = f"cd .venv/lib/*/site-packages && echo '{site_packages(python_with())}' > pytest.pth"
    library.write("setup.sh", f"set -e\necho >> '{builds}'\npip install -r requirements.txt\n{link}")
    library.write("truegreen.toml", "[tests]\nsetup = 'sh setup.sh'")
    library.mark_base()
    fix(library)
    library.prepend(FINES, "import six\n")
    report = library.verify()
    assert report.outcome == ("fail", "dependencies.undeclared", "tests.failed")
    assert "six" in report.finding("tests.failed")["observed"]
    assert (report["suites"][0]["environment"]["kind"], builds.read_text()) == ("built", "\n")
    library.append("deps/app.txt", "six\n")
    assert (library.verify().outcome, builds.read_text()) == (("pass",), "\n\n")


def test_it_builds_each_commits_own_extension(repo):
    """`pip install .` leaves the build in site-packages, beside Python files that go out of date."""
    with_an_extension(repo)
    with_quick_venvs(repo, reading=site_packages(with_installers()))
    repo.write(
        "setup.py",
        """
        from setuptools import Extension, setup
        setup(packages=["library"], ext_modules=[Extension("library._rates", ["library/rates.c"])])
        """,
    )
    contract = repo.contract("[tests]\nsetup = 'python -m pip install --no-index --no-build-isolation .'")
    repo.mark_base()
    fix(repo)
    assert repo.verify(*contract).outcome == ("pass",)
    repo.replace("library/rates.c", "25", "20")
    report = repo.verify(*contract)
    assert report.outcome == ("fail", "tests.failed")
    assert report.finding("tests.failed")["observed"] == "assert 170 == 175"


def test_the_users_environment_never_stands_in_for_a_useless_one(library):
    make_venv(library.path / ".venv")
    with_quick_venvs(library)
    library.env["API_TOKEN"] = "not-for-the-record"
    report = library.verify(*library.contract("[tests]\nsetup = 'true'"))
    assert report.outcome == ("error", "environment.missing")
    assert "`setup`" in report.finding("environment.missing")["next_step"]
    report = library.verify(*library.contract("[tests]\nsetup = 'echo refused $API_TOKEN; exit 7'"))
    assert report.outcome == ("error", "environment.setup_failed")
    assert "refused [masked]" in str(report.finding("environment.setup_failed"))


def test_one_that_was_unused_for_a_month_is_removed(library):
    with_quick_venvs(library)
    for name in ("old", "recent"):
        library.write(f"../state/environments/{name}/ready", "")
    os.utime(library.home / "environments/old/ready", (1, 1))
    library.verify(*library.contract("[tests]\nsetup = 'false'"))
    assert [path.name for path in library.home.glob("environments/*") if path.is_dir()] == ["recent"]


def test_it_does_not_start_unless_it_has_a_venv_to_install_into(library):
    set_containment(library, False)
    put_on_path(library, "python3", shutil.which("false"))
    report = library.verify(*library.contract(f"[tests]\nsetup = 'touch {library.root}/ran'"))
    assert report.outcome == ("error", "environment.setup_failed")
    assert not (library.root / "ran").exists()
