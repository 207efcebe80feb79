"""A machine that lacks room or kills our tools, tests that misbehave, and many callers at once."""

import itertools
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from kit.environments import put_on_path, set_containment
from kit.inside import call
from kit.repo import TRUEGREEN, Verified
from kit.tools import needs
from truegreen.engine.request import Request
from truegreen.git.command import Git
from truegreen.ledger.database import Ledger
from truegreen.process import disk_space
from truegreen.records.errors import CannotMeasure
from truegreen.runners.python.interpreter import PROBE_SOURCE
from truegreen.verifier.verification import verify

WRITES = """
    def test_writes(self):
        import tempfile
        with tempfile.TemporaryFile() as file:
            file.write(bytes(3 << 20))
"""
MISBEHAVES = """
    def test_misbehaves(self):
        import fcntl, os, sys
        self.assertEqual(sys.stdin.read(), "")
        self.assertRaises(OSError, open, "/dev/tty")
        os.write(1, bytes(1 << 18)), os.write(2, bytes(1 << 18))
        lock = open(os.environ["LOCK"])
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.fork() == 0:  # a daemon that keeps the lock and every stream, and sheds its variables
            os.setsid()
            if os.fork() == 0:
                os.set_inheritable(lock.fileno(), True)
                os.execvpe("sleep", ["sleep", "300"], {})
            os._exit(0)
        os.wait()
"""


def add_test(repo, text):
    (repo.path / "test_price.py").write_text(repo.read("test_price.py") + text)


@pytest.mark.parametrize("limit", ["a small temporary folder", "ulimit -f"])
def test_a_test_without_room_is_an_error_and_is_not_remembered(tiny, limit):
    add_test(tiny, WRITES)
    tiny.env["TMPDIR"] = str(tiny.root / "home")
    within = ["sh", "-c", 'ulimit -f 2048; exec "$@"', "sh"]
    if limit != "ulimit -f":
        set_containment(tiny, True)
        within = ["bwrap", "--dev-bind", "/", "/", "--size", 1 << 20, "--tmpfs", tiny.env["TMPDIR"]]
    report = Verified(json.loads(tiny.run(*within, *TRUEGREEN, "verify", "--json").stdout))
    assert report.outcome == ("error", "system.no_room")
    with Ledger(tiny.home) as ledger:
        assert ledger.query("SELECT 1 FROM memory") == []


def test_a_test_that_only_speaks_of_a_full_disk_has_failed(tmp_path, monkeypatch):
    (log := tmp_path / "log").write_text("OSError: [Errno 28] No space left on device")
    monkeypatch.setattr(disk_space, "_TIGHT_BYTES", shutil.disk_usage(tmp_path).total * 2)
    with pytest.raises(CannotMeasure, match="ran out of disk space"):
        disk_space.rule_out_full_disk(log, tmp_path)
    monkeypatch.setattr(disk_space, "_TIGHT_BYTES", 1)
    disk_space.rule_out_full_disk(log, tmp_path)


def test_bytecode_that_a_full_disk_cut_short_is_not_kept(repo):
    sources = {"small": "A = 1", "large": f"A = {'a' * 5000!r}"}
    files = [(str(repo.write(f"{name}.py", text)), str(repo.root / name), False) for name, text in sources.items()]
    compiler = [sys.executable, "-I", "-S", "-B", PROBE_SOURCE / "precompile.py"]
    request = json.dumps({"sites": [], "files": files, "places": [bytes(repo.path).hex()] * 2})
    repo.run("sh", "-c", 'ulimit -f 2; exec "$@"', "sh", *compiler, stdin=request)
    assert [file.name.partition(".")[0] for file in repo.root.glob("*.pyc")] == ["small"]


def test_a_git_that_is_killed_has_not_said_no(repo):
    """Or a lost merge base would make the parent the standard."""
    killed = repo.write("../killed", "#!/bin/sh\nkill -9 $$\n")
    killed.chmod(0o755)
    put_on_path(repo, "git", killed)
    with pytest.raises(CannotMeasure, match="`git merge-base` was killed"):
        Git(repo.path, {"PATH": repo.env["PATH"]}).ask("merge-base", "a", "b")


@pytest.mark.parametrize("contained", [True, False], ids=["bubblewrap", "bare"])
def test_a_test_may_read_its_input_flood_its_output_and_fork_a_daemon(tiny, contained):
    add_test(tiny, MISBEHAVES)
    lock = tiny.write("../lock", "").resolve()  # the second run gets it only if the first one's daemon is gone
    tiny.append("truegreen.toml", f"writable = '{lock}'\n")
    tiny.mark_base()
    tiny.append("price.py", "UNIT = 'cent'\n")
    tiny.env["LOCK"] = str(lock)
    containment = set_containment(tiny, contained)
    report = Verified(json.loads(tiny.truegreen("verify", "--json", stdin="not for the tests").stdout))
    assert report.outcome == ("pass",)
    assert [(run["counts"]["passed"], run["containment"]) for run in report["runs"]] == [(2, containment)] * 2


@pytest.mark.skipif(sys.platform != "linux", reason="what is left running is found through /proc")
@pytest.mark.slow
def test_kills_at_seeded_moments_break_nothing():
    needs("ssh-keygen")
    kills = [sys.executable, Path(__file__).parents[2] / "benchmarks/kills.py", "--only=advance", "--kills=2"]
    done = subprocess.run([*kills, "--late", "--seed=32"], capture_output=True, text=True)
    assert (done.returncode, done.stdout.splitlines()[-1:]) == (0, ["2 kills, 0 broke an invariant"]), done


def test_callers_at_once_on_a_new_home_each_get_a_run_and_a_record(tiny):
    before, pipes = tiny.state(), {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    callers = [subprocess.Popen([*TRUEGREEN, "verify", "--json"], cwd=tiny.cwd, env=tiny.env, **pipes) for _ in "123"]
    reports = [Verified(json.loads(caller.communicate(timeout=600)[0])) for caller in callers]
    assert sorted((report["record"], report.verdict) for report in reports) == [(1, "pass"), (2, "pass"), (3, "pass")]
    assert not any(report.run("claim")["reused"] for report in reports)
    assert (call(tiny, "ledger", "check").code, tiny.state()) == (0, before)


@pytest.mark.parametrize(
    ("groups", "kills"), [("0::/job", 2), ("4:memory:/job\n0::/", 1), ("0::/", 3), ("1:cpu:/job", 3)]
)
def test_kills_for_memory_are_counted_in_the_nearest_group(repo, groups, kills):
    counters = ("sys/fs/cgroup/memory/job/memory.oom_control", "sys/fs/cgroup/job/memory.events", "proc/vmstat")
    repo.write_all({name: f"oom_kill_disable 0\noom_kill {count}\n" for count, name in enumerate(counters, 1)})
    repo.write("proc/self/cgroup", groups)
    assert (disk_space.memory_kills(repo.path), disk_space.memory_kills(repo.path / "absent")) == (kills, 0)


@pytest.mark.parametrize(
    ("killed_at", "for_memory", "expected"),
    [
        ("head", True, ("error", ["system.no_memory"])),
        ("head", False, ("fail", ["run.unfinished"])),
        ("base", True, ("pass", [])),
    ],
)
def test_a_run_of_head_that_is_killed_for_memory_is_an_error(tiny, monkeypatch, killed_at, for_memory, expected):
    honest = tiny.read("price.py")
    dies = honest + "\nimport os\n\nos.kill(os.getpid(), 9)\n"
    tiny.write("price.py", dies if killed_at == "base" else honest)
    tiny.mark_base()
    tiny.write("price.py", dies if killed_at == "head" else honest)
    monkeypatch.setattr(disk_space, "memory_kills", itertools.count(step=for_memory).__next__)
    for name in ("HOME", "PATH"):
        monkeypatch.setenv(name, tiny.env[name])
    report = verify(Request(folder=tiny.path, base=tiny.base, home=tiny.home))
    assert (report.verdict, [each.rule for each in report.findings if each.severity != "advisory"]) == expected
