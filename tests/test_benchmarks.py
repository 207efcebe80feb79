"""The benchmarks judge truegreen, so here they meet a stand-in that gives whatever verdict it is told to."""

import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
CHECK = "import price\nassert price.TOTAL == {}\n"


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    isolated = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull}
    return subprocess.check_output(["git", *identity, *arguments], cwd=folder, env=isolated, text=True)


def commit(folder, total, check):
    (folder / "src").mkdir(exist_ok=True)
    (folder / "src/price.py").write_text(f"TOTAL = {total}\n")
    (folder / "check.py").write_text(check)
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Change the price")


@pytest.fixture
def shop(tmp_path):
    folder = tmp_path / "a shop"
    git(tmp_path, "init", "-q", str(folder))
    commit(folder, 1, CHECK.format(1))
    return folder


def command(script, shop, verdict, *arguments, tests=("check.py",)):
    report = {
        "verdict": verdict,
        "findings": [{"rule": "lead.any", "severity": "review", "observed": ""}],
        "suites": [{"sides": {"check.py": "test", "src/price.py": "code"}}],
        "runs": [{"role": "claim"}],
    }
    stand_in = shlex.join(["sh", "-c", f"echo {shlex.quote(json.dumps(report))}"])
    options = ["--command", stand_in, *arguments]
    return [sys.executable, BENCHMARKS / script, shop, *options, "--", sys.executable, *tests]


def finish(words):
    return subprocess.run(words, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("total", "check", "verdict", "code", "said"),
    [
        (2, CHECK.format(2), "review", 0, "confirmed: an old test stops passing"),
        (1, CHECK.format("1.0"), "review", 1, "NOT CONFIRMED: the parent's test files pass"),
        (2, CHECK.format(1), "review", 1, "NOT CONFIRMED: the suite is red"),
        (2, CHECK.format(1), "fail", 0, "the suite is red"),
        (2, CHECK.format(2), "error", 1, "FALSE ALARM"),
    ],
)
@pytest.mark.slow
def test_replay_checks_each_alarm(shop, total, check, verdict, code, said):
    commit(shop, total, check)
    done = finish(command("replay.py", shop, verdict))
    assert (done.returncode, done.stderr) == (code, "")
    assert said in done.stdout
    assert git(shop, "status", "--porcelain", "--ignored") == ""


def test_replay_counts_a_silenced_test_apart(shop):
    commit(shop, 2, CHECK.format(1))
    commit(shop, 2, "")
    done = finish(command("replay.py", shop, "review", "--commits", "1"))
    assert done.returncode == 0
    assert "100.0%  review where a red test was silenced" in done.stdout
    assert "  0.0%  review where an old test stops passing" in done.stdout


def test_replay_refuses_a_run_on_the_original_code(shop):
    commit(shop, 1, f"import sys\nsys.path.insert(0, {str(shop / 'src')!r})\n" + CHECK.format(1))
    done = finish(command("replay.py", shop, "fail"))
    assert done.returncode == 2
    assert "prove nothing" in done.stderr


@pytest.mark.parametrize(("verdict", "said"), [("pass", "The agent was not sent back"), ("fail", "Only a pass")])
def test_cost_times_only_the_right_answers_and_puts_files_back(shop, verdict, said):
    commit(shop, 2, CHECK.format(2))
    done = finish(command("cost.py", shop, verdict, tests=["src/price.py"]))
    assert (done.returncode, said in done.stderr) == (2, True)
    assert git(shop, "status", "--porcelain", "--branch").count("\n") == 1
    assert git(shop, "branch", "--show-current").strip()


def test_cost_removes_the_report_that_the_bare_command_leaves(shop):
    commit(shop, 2, CHECK.format(2))
    done = finish(command("cost.py", shop, "fail", tests=["-c", "open('junit.xml', 'w')"]))
    assert ("Only a pass" in done.stderr, git(shop, "status", "--porcelain")) == (True, "")


def test_cost_puts_the_files_back_after_ctrl_c(shop):
    commit(shop, 2, CHECK.format(2))
    done = finish(command("cost.py", shop, "pass", tests=["-c", "import os; os.kill(os.getppid(), 2)"]))
    assert (done.returncode, done.stderr) == (128 + signal.SIGINT, "")
    assert (git(shop, "status", "--porcelain"), (shop / "src/price.py").read_text()) == ("", "TOTAL = 2\n")


def test_cost_leaves_uncommitted_work_alone(shop):
    (shop / "src/price.py").write_text("TOTAL = 3\n")
    done = finish(command("cost.py", shop, "pass"))
    assert done.returncode == 2
    assert "Commit or stash" in done.stderr
    assert (shop / "src/price.py").read_text() == "TOTAL = 3\n"
