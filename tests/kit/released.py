"""The released truegreen, taken from this repository's history, so that tests can have it write real state."""

import contextlib
import subprocess
import sys
import sysconfig
from pathlib import Path

from kit.tools import cached, missing, site_packages

RELEASE = "88476a6"
PROJECT = Path(__file__).parents[2]


def released_command():
    """An environment that has our dependencies, and the release's source in place of today's."""
    archive = subprocess.run(["git", "archive", RELEASE, "src"], cwd=PROJECT, capture_output=True)
    if archive.returncode:
        missing(f"this clone's history lacks the release, {RELEASE}")
    dependencies = sysconfig.get_path("purelib")

    def build(folder):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        (site_packages(folder) / "release.pth").write_text(f"{folder / 'src'}\n{dependencies}\n")

    return [cached("released", (RELEASE, dependencies), build) / "bin/python", "-m", "truegreen"]


@contextlib.contextmanager
def before_the_upgrade(repo):
    today, repo.command = repo.command, released_command()
    yield
    repo.command = today
