"""What macOS does differently, as far as another system can imitate it."""

import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from truegreen.files import spelling
from truegreen.process import cleanup, runaway
from truegreen.process.loader_variables import exec_line, restoring
from truegreen.runners.python.overlay import _header


@pytest.fixture
def daemon(monkeypatch):
    """A marked process in a group of its own, on a machine with neither /proc nor `ps`."""
    monkeypatch.setattr(cleanup, "HAS_PROC", False)
    monkeypatch.setenv("PATH", "")
    run_id, script = os.urandom(6).hex(), "print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen([sys.executable, "-IS", "-c", script], env={cleanup.MARK: run_id}, **pipes) as child:
        child.stdout.readline()
        yield child, run_id
        child.kill()


def test_a_daemon_is_measured_and_ended_without_ps(daemon):
    child, run_id = daemon
    assert runaway._memory_of(child.pid, frozenset()) > 1 << 20
    cleanup.end_marked(run_id)
    assert child.wait(60) == -9


def test_a_sandbox_that_hides_all_processes_is_no_error(daemon, monkeypatch):
    def refuse():
        raise PermissionError

    child, run_id = daemon
    monkeypatch.setattr(psutil, "pids", refuse)
    cleanup.end_marked(run_id)
    assert (child.poll(), runaway._memory_of(child.pid, frozenset())) == (None, 0)


def test_a_shell_script_of_ours_puts_back_the_loaders_variables(tmp_path, monkeypatch):
    assert restoring({"PATH": "/bin"}) == []
    monkeypatch.setenv("DYLD_FALLBACK_LIBRARY_PATH", value := "/opt/it's here/lib")
    show = "import os; print(os.environ['DYLD_FALLBACK_LIBRARY_PATH'])"
    (python := tmp_path / "a python").symlink_to(os.path.realpath(sys.executable))
    for script in (f"#!/bin/sh\n{exec_line(sys.executable, '-c', show)}\n".encode(), _header(python) + show.encode()):
        (file := tmp_path / "script").write_bytes(script)
        assert subprocess.check_output(["/bin/sh", file], env={}, text=True) == f"{value}\n"


def test_a_folder_has_one_spelling_where_the_disk_takes_several(tmp_path, monkeypatch):
    (folder := tmp_path.resolve() / "Cafe\u0301" / "State").mkdir(parents=True)
    typed = folder.parents[1] / "caf\u00e9" / "state"
    monkeypatch.setattr(spelling, "_SPELLINGS_VARY", True)
    assert spelling.real_path(typed) == (folder if typed.exists() else typed)
    monkeypatch.setattr(os.path, "lexists", lambda path: Path(path).name != "New")
    assert spelling.real_path(typed / "New") == folder / "New"
