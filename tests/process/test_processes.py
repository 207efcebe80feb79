"""However a verification ends, it leaves no process, checkout or half record. Two may run at once."""

import fcntl
import json
import os
import signal
import subprocess
import time

import pytest

from kit.environments import set_containment
from kit.library import TESTS, fix
from kit.repo import TRUEGREEN, Verified
from truegreen.ledger.database import Ledger

# The daemon leaves the process group and clears its variables, as a server that sets its title does.
# It shares a lock with the test, which is free again only when both are dead.
HANGS = """
    import fcntl, pathlib, subprocess, time

    def test_hangs():
        lock = open({root!r} + "/lock", "w")
        fcntl.flock(lock, fcntl.LOCK_EX)
        subprocess.Popen(["sleep", "300"], env={{}}, cwd="/", start_new_session=True, pass_fds=[lock.fileno()])
        pathlib.Path({root!r}, "started").touch()
        time.sleep(300)
"""


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_free(lock):
    with lock.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def start(repo, *arguments):
    return subprocess.Popen(
        [*TRUEGREEN, "verify", "--json", "--base", repo.base, *map(str, arguments)],
        cwd=repo.cwd,
        env=repo.env,
        stdout=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
    )


def report_of(child):
    return Verified(json.loads(child.communicate(timeout=600)[0]))


@pytest.mark.parametrize("contained", [True, False], ids=["bubblewrap", "bare"])
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda stop: stop.name)
def test_a_signal_leaves_nothing_behind(library, stop, contained):
    library.write(TESTS, HANGS.format(root=str(library.root)))
    set_containment(library, contained)
    with start(library) as child:
        eventually((library.root / "started").exists)
        assert not is_free(library.root / "lock")
        os.killpg(child.pid, stop)
        assert child.wait(120) == (-stop if stop == signal.SIGKILL else 130)
    eventually(lambda: is_free(library.root / "lock"))
    eventually(lambda: not any(p.is_dir() for p in library.home.glob("work/*/*")))
    with Ledger(library.home) as ledger:
        assert ledger.query("SELECT 1 FROM entries UNION SELECT 1 FROM memory") == []


@pytest.mark.parametrize("contained", [True, False], ids=["bubblewrap", "bare"])
def test_a_timeout_leaves_nothing_behind(library, contained):
    set_containment(library, contained)
    daemon = "import fcntl, os; fcntl.flock(9, 2); os.setsid(); os.execvpe('sleep', ['sleep', '300'], {})"
    script = f"exec 9>'{library.root}/lock'; python -S -c \"{daemon}\" & sleep 300; pytest"
    report = library.verify("--timeout", "1", "--", "sh", "-c", script)
    assert report.outcome == ("error", "run.unfinished")
    assert report.run("claim")["ending"]["type"] == "timed_out"
    eventually(lambda: is_free(library.root / "lock"))
    assert not any(path.is_dir() for path in library.home.glob("work/*/*"))


def test_two_verifications_take_turns_and_both_finish(library):
    library.append(
        TESTS,
        f"""
        def test_has_the_database_to_itself():
            import fcntl, time
            with open({str(library.root / "database")!r}, "w") as database:
                fcntl.flock(database, fcntl.LOCK_EX | fcntl.LOCK_NB)
                time.sleep(0.5)
        """,
    )
    fix(library)
    library.mark_base()
    reports = list(map(report_of, [start(library, "--fresh"), start(library, "--fresh")]))
    assert [(report.outcome, report.roles) for report in reports] == [(("pass",), ["claim", "baseline"])] * 2
    assert sorted(report["record"] for report in reports) == [1, 2]


def verify_within(repo, *options):
    """bubblewrap makes an ordinary user out of root, and a small or read-only disk."""
    set_containment(repo, True)
    sandbox = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--uid", "1000", "--gid", "1000", "--cap-drop", "ALL"]
    done = repo.run(*sandbox, *options, *TRUEGREEN, "verify", "--json", "--base", repo.base)
    assert "Traceback" not in done.stderr
    return Verified(json.loads(done.stdout))


def test_an_ordinary_user_can_clean_up_folders_that_tests_made_read_only(library):
    library.append(
        TESTS,
        """
        def test_locks_a_folder():
            import os
            os.makedirs("a/b")
            os.chmod("a", 0)
            assert not os.access("a", os.R_OK)
        """,
    )
    fix(library)
    library.mark_base()
    report = verify_within(library)
    assert (report.outcome, report.run("claim")["containment"]) == (("pass",), "bubblewrap")
    assert not any(path.is_dir() for path in library.home.glob("work/*/*"))


def test_a_read_only_state_folder_is_an_error(library):
    library.home.mkdir(mode=0o500)
    report = verify_within(library)
    assert report.verdict == "error"
    assert "TRUEGREEN_HOME" in report["findings"][0]["next_step"]


def test_a_disk_that_fills_up_is_not_the_changes_fault(library):
    fix(library)
    library.mark_base()
    library.append(
        TESTS, "def test_writes():\n    with open('big', 'wb') as file:\n        file.write(bytes(9 << 20))\n"
    )
    library.home.mkdir()
    report = verify_within(library, "--size", str(8 << 20), "--tmpfs", library.home)
    assert report.verdict == "error"
    assert "No space left" in str(report["findings"])
