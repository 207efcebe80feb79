"""A compiled part of the project in its environment stands only for the sources that it was built from."""

import json

import pytest

from kit.environments import make_venv
from kit.extension import BUILD, with_an_extension
from kit.library import FINES, fix
from kit.quick import matrix
from kit.tools import site_packages

FINDER = """
import importlib.util, os, sys
class Finder:
    _build_cmd = ["false"]  # a build in the working tree, which no run may make
    def find_spec(self, name, path, target=None):
        assert name != "library._rates" or os.system(*self._build_cmd) == 0
        return importlib.util.spec_from_file_location(name, {build!r}) if name == "library._rates" else None
def install(*arguments):
    sys.meta_path.insert(0, Finder())
install(
    'library',
    {folder!r},
)
"""


@pytest.mark.parametrize("layout", matrix(["in site-packages", "in a build folder", "copied by hand", "a dependency"]))
def test_an_installed_build_stands_only_while_its_sources_do(repo, layout):
    with_an_extension(repo)
    repo.append(".gitignore", ".venv\nbuild\n")
    site = site_packages(make_venv(repo.path / ".venv"))
    build = (repo.path / "build" if layout == "in a build folder" else site) / "_rates.so"
    build.parent.mkdir(exist_ok=True)
    assert repo.run("sh", "-c", BUILD).returncode == 0
    (repo.path / "library/_rates.so").rename(build)
    if layout.startswith("in "):
        origin = {"url": repo.path.as_uri(), "dir_info": {"editable": True}}
        repo.write(site / "library-1.dist-info/direct_url.json", json.dumps(origin))
        listed = "_rates.so" if layout == "in site-packages" else "_library_editable_loader.py"
        repo.write(site / "library-1.dist-info/RECORD", f"{listed},,\n")
        repo.write(site / "_library_editable_loader.py", FINDER.format(build=str(build), folder=str(build.parent)))
        repo.write(site / "library.pth", "import _library_editable_loader\n")
    else:
        repo.replace(FINES, "._rates", "_rates")
    if layout == "a dependency":
        repo.write(site / "other-1.dist-info/RECORD", "_rates.so,,\n")
    repo.mark_base()
    fix(repo)
    assert repo.verify().outcome == ("pass",)

    repo.replace("library/rates.c", "25", "26")
    report = repo.verify()
    if layout == "a dependency":
        assert report.outcome == ("pass",)
    else:
        assert report.outcome == ("error", "environment.stale_build")
        assert report.finding("environment.stale_build")["expected"].startswith(f"{build} is built")
