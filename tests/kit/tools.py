"""Programs and environments that tests need."""

import fcntl
import functools
import hashlib
import os
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from kit.quick import slow

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "truegreen-tests"
# Collecting garbage takes a fifth of a tiny pytest run, and the suite makes thousands of those.
HURRY = "import atexit, gc; gc.set_threshold(200_000); gc.collect = lambda *_: 0; atexit.register(gc.freeze)\n"
# A quick run uses these where the machine has them. Any other program puts a test in the slow set.
_SMALL_PROGRAMS = {"bash", "bwrap", "ssh-keygen"}
# The `test` extra has these. Any other package puts a test in the slow set.
_SMALL_PACKAGES = {"pytest-cov", "pytest-rerunfailures"}


def missing(reason):
    """A fresh machine may lack a toolchain. CI may not."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def needs(*programs):
    for program in programs:
        if program not in _SMALL_PROGRAMS:
            slow(f"it runs {program}")
        if not shutil.which(program):
            missing(f"{program} is not installed")


def own_program(name):
    """One that our own environment has."""
    return shutil.which(name, path=Path(sys.executable).parent) or missing(f"{name} is not installed")


def needs_packages(*distributions):
    for name in distributions:
        if name not in _SMALL_PACKAGES:
            slow(f"it uses {name}")
        try:
            metadata.distribution(name)
        except metadata.PackageNotFoundError:
            missing(f"{name} is not installed")


def cached(name, key, build):
    """A folder that `build(folder)` fills once, shared by workers and kept between test runs."""
    CACHE.mkdir(parents=True, exist_ok=True)
    folder = CACHE / f"{name}-{hashlib.sha256(repr(key).encode()).hexdigest()[:12]}"
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".ready").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            try:
                build(folder)
            except subprocess.CalledProcessError as error:
                missing(f"{name} could not be installed: {error}")
            (folder / ".ready").touch()
    return folder


def site_packages(venv):
    return next(Path(venv).glob("lib/*/site-packages"))


_AS_PIP_WRITES_IT = """\
import sys
from pytest import console_main
if __name__ == "__main__":
    sys.exit(console_main())
"""


@functools.cache
def python_with(*distributions):
    """An environment with copies of just these packages of our own, and so without truegreen. Needs no network."""
    needs_packages(*distributions)
    wanted = sorted(_with_dependencies(["pytest", *distributions]).items())

    def build(folder):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        for _, distribution in wanted:
            for file in distribution.files:
                if ".." not in file.parts and file.suffix != ".pyc":
                    (site_packages(folder) / file).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy(file.locate(), site_packages(folder) / file)
        script = folder / "bin/pytest"
        script.write_text(f"#!{folder}/bin/python\n{_AS_PIP_WRITES_IT}")
        script.chmod(0o755)
        _warm(folder)

    return cached(
        "python", (sys.base_prefix, HURRY, _AS_PIP_WRITES_IT, [(name, found.version) for name, found in wanted]), build
    )


def python_installing(*requirements, python=sys.executable):
    """An environment with packages from the index, for versions that our own does not have."""
    slow("it installs packages")

    def build(folder):
        subprocess.run([python, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/python", "-m", "pip", "install", "-q", *requirements], check=True)
        _warm(folder)

    return cached("installed", (os.path.realpath(python), HURRY, requirements), build)


def _warm(venv):
    """Leave the bytecode that any environment in use has."""
    (site_packages(venv) / "hurry.pth").write_text(HURRY)
    subprocess.run([venv / "bin/python", "-m", "compileall", "-q", site_packages(venv)], capture_output=True)
    subprocess.run([venv / "bin/python", "-m", "pytest", "-q", "bin"], cwd=venv, capture_output=True)


def _with_dependencies(names):
    found = {}
    while names:
        distribution = metadata.distribution(names.pop())
        if found.setdefault(distribution.name, distribution) is distribution:
            required = map(Requirement, distribution.requires or ())
            names += [r.name for r in required if not r.marker or r.marker.evaluate({"extra": ""})]
    return found
