"""There is no engine to test on, so a stand-in `docker` maps the paths with bubblewrap."""

import json
import shlex
import sys
from pathlib import Path

import pytest

from kit.library import RED, TESTS, bend, fix
from kit.tools import missing, python_with
from truegreen.process.sandbox import why_unavailable

COMPOSE = "docker compose run --rm app python -m pytest"


@pytest.fixture
def composed(library):
    if reason := why_unavailable():
        missing(reason)
    stand_in = [sys.executable, "-I", Path(__file__).with_name("stand_in_docker.py"), python_with(), library.root]
    library.write("../engine/bin/docker", f'#!/bin/sh\nexec {shlex.join(map(str, stand_in))} "$@"\n').chmod(0o755)
    library.use(library.root / "engine")
    mount(library, ".:/mnt/app")
    return library


def mount(repo, *volumes):
    repo.write("compose.yaml", json.dumps({"services": {"app": {"volumes": volumes, "working_dir": "/mnt/app"}}}))
    repo.mark_base()


def uncontained(repo, command, terms=""):
    """The stand-in needs a sandbox of its own, which cannot be made inside truegreen's."""
    return repo.verify(*repo.contract(f'[tests]\ncommand = "{command}"\ncontain = false\n{terms}'))


def calls(repo):
    log = repo.root / "docker.log"
    return [line.split() for line in log.read_text().splitlines()] if log.exists() else []


@pytest.mark.slow
def test_results_come_back_through_the_mount_with_the_repositorys_paths(composed):
    bend(composed)
    report = uncontained(composed, COMPOSE)
    claim = report.run("claim")
    assert report.outcome == ("review", "goalposts.silenced")
    assert report.finding("goalposts.silenced")["tests"] == [RED]
    assert (claim["imports"], claim["canary"]) == ({"library": "library/__init__.py"}, "failed")
    assert list(claim["test_files"]) == [TESTS]
    (project,) = {call[0] for call in calls(composed)}
    assert project.startswith("truegreen-")


@pytest.mark.slow
def test_a_script_may_mount_folders_one_by_one_and_hidden_tests_are_found(composed):
    mounts = '-v "$PWD/library:/mnt/app/library" -v "$PWD/tests:/mnt/app/checks"'
    composed.write("test.sh", f"docker run --rm {mounts} -w /mnt/app image python -m pytest checks\n")
    composed.mark_base()
    composed.write(
        "../hidden/test_week.py", "from library.fines import fine\n\ndef test_week():\n    assert not fine(7, 7)\n"
    )
    fix(composed)
    report = uncontained(composed, "sh test.sh", 'held_out = "hidden"')
    assert report.outcome == ("pass",)
    assert list(report.run("claim")["test_files"]) == [TESTS]
    assert report["suites"][0]["held_out"]["targets_passed"] == 1


def test_exec_is_refused_with_the_remedy_before_it_reaches_the_engine(composed):
    report = composed.verify("--", "docker", "compose", "-f", "compose.yaml", "exec", "-T", "app", "pytest")
    assert report.outcome == ("error", "container.exec")
    assert "docker compose run" in report.finding("container.exec")["next_step"]
    assert calls(composed) == []


def test_a_container_that_mounts_the_working_tree_instead_is_refused(composed):
    mount(composed, f"{composed.path}:/mnt/app")
    assert composed.verify("--", *COMPOSE.split()).outcome == ("error", "container.not_mounted")
