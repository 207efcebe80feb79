"""Python environments as people keep them, and machines without bubblewrap."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from kit.quick import slow
from kit.tools import cached, missing, needs, python_installing, python_with, site_packages
from truegreen.process import landlock, seatbelt

PROTECTIONS = ("bubblewrap", "bubblewrap without overlays", "no bubblewrap", "contain = false")


def python_version(version):
    """An interpreter from the PATH, pyenv or uv, or else from conda-forge."""
    slow(f"it runs Python {version}")
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    uv = Path.home() / ".local/share/uv/python"
    found = [*pyenv.glob(f"versions/{version}.*/bin/python"), *uv.glob(f"cpython-{version}.*/bin/python")]
    for python in filter(None, [*found, shutil.which(f"python{version}")]):
        if subprocess.run([python, "-c", "import ensurepip"], capture_output=True).returncode == 0:
            return python
    return conda_environment(f"python={version}", "pytest") / "bin/python"


def conda_environment(*packages):
    needs("micromamba")

    def build(folder):
        # A scratch HOME keeps the environment out of the developer's own list.
        variables = {**os.environ, "HOME": str(folder), "MAMBA_ROOT_PREFIX": str(folder / "root")}
        create = ["micromamba", "create", "-qy", "-p", folder / "lending", "-c", "conda-forge", *packages]
        subprocess.run(create, env=variables, check=True)
        subprocess.run([folder / "lending/bin/python", "-m", "pytest", "-q", "bin"], cwd=folder / "lending")

    return cached("conda", packages, build) / "lending"


def tool(name):
    """The program of a package manager, installed apart from any project."""
    return python_installing(name) / "bin" / name


def wheels(*requirements):
    """Variables with which pip and uv install from a folder, and ask no index."""
    slow("it installs packages")

    def build(folder):
        pip = with_installers() / "bin/pip"
        subprocess.run([pip, "download", "-q", "-d", folder, *requirements], check=True)

    folder = str(cached("wheels", (sys.version, requirements), build))
    return {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": folder, "UV_NO_INDEX": "1", "UV_FIND_LINKS": folder}


def make_venv(folder, like=None):
    """A venv that one test may change. It reads pytest from a shared one."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    (site_packages(folder) / "shared.pth").write_text(f"{site_packages(like or python_with())}\n")
    return Path(folder)


def with_installers():
    return python_installing("pytest", "setuptools>=77", "pip>=24")


def make_installing_venv(folder):
    return make_venv(folder, like=with_installers())


def pip_install(repo, venv, *arguments):
    done = repo.run(venv / "bin/python", "-m", "pip", "install", "-q", "--no-build-isolation", "--no-index", *arguments)
    assert done.returncode == 0, done.stderr


def state_of(folder):
    return {path: (path.lstat().st_size, path.lstat().st_mtime_ns) for path in Path(folder).rglob("*")}


def put_on_path(repo, name, target):
    folder = repo.root / "programs"
    folder.mkdir(exist_ok=True)
    (folder / name).symlink_to(target)
    repo.env["PATH"] = f"{folder}:{repo.env['PATH']}"


def mechanism_without_bubblewrap():
    backend, name = (seatbelt, "sandbox-exec") if sys.platform == "darwin" else (landlock, "landlock")
    return None if subprocess.run([*backend.prefix({}), "true"], capture_output=True).returncode else name


def use_protection(repo, protection):
    """One of `PROTECTIONS`. Returns the contract's line for it, and what a run of other code should record."""
    if protection == "contain = false":
        return protection, "throw-away home"
    recorded = set_containment(repo, protection != "no bubblewrap")
    if recorded == "not contained":
        missing("only bubblewrap could contain a run here")
    if protection == "bubblewrap without overlays":
        refusal = 'case "$*" in *--overlay*) echo "bwrap: Unknown option" >&2; exit 1 ;; esac'
        old = repo.write("../old-bwrap", f'#!/bin/sh\n{refusal}\nexec {shutil.which("bwrap")} "$@"\n')
        old.chmod(0o755)
        put_on_path(repo, "bwrap", old.resolve())
    return "", recorded


def set_containment(repo, contained):
    """Without it, `bwrap` fails as it does in most containers. Returns what head's run should then record."""
    if not contained:
        put_on_path(repo, "bwrap", shutil.which("false"))
        return mechanism_without_bubblewrap() or "not contained"
    needs("bwrap")
    if subprocess.run(["bwrap", "--dev-bind", "/", "/", "--unshare-pid", "--proc", "/proc", "true"]).returncode:
        missing("bubblewrap does not work here")
    return "bubblewrap"
