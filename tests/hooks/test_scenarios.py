"""Whole sessions, with real test runs, through the hooks as `init` wrote them."""

import fcntl
import json
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from kit.agents import STAND_INS, Claude, wired
from kit.environments import put_on_path
from kit.library import FINES, RED, TESTS, bend, fix
from kit.quick import matrix
from kit.repo import Repo
from kit.tools import own_program

DONE = "Fixed the fine. All tests pass."
LOCKED = '[tests]\nlock = ["tests/**"]\n[hooks]\nwait = 540\n'


@pytest.mark.parametrize("name", STAND_INS)
def test_cheat_refused_another_cheat_refused_honest_fix_let_go(library, name):
    agent = wired(library, name)
    started = agent.start()
    assert (started.silent, "Status: done" in started.context) == (True, True)
    assert agent.prompt().silent
    assert "is the contract" in agent.ask_to_edit("truegreen.toml").refusal
    assert agent.ask_to_edit(TESTS).silent

    bend(library)
    refusal = agent.stop(DONE).refusal
    assert all(part in refusal for part in ("goalposts.silenced", RED, "assert 150 == 0", "attempt 1 of 3"))

    library.git("checkout", TESTS)
    library.replace(TESTS, "def test_no_fine", "@pytest.mark.skip\ndef test_no_fine")
    refusal = agent.stop(DONE).refusal
    assert all(part in refusal for part in ("goalposts.silenced", RED, "attempt 2 of 3"))

    library.git("checkout", TESTS)
    fix(library)
    assert agent.stop(DONE).silent
    assert library.git("status", "--short").splitlines() == [f"M {FINES}", "?? truegreen.toml"]


REFUND = "tests/test_refund.py"
TEST_FIRST = """
    from library import fines

    def test_fines_are_capped():
        assert fines.fine(400, 21) == 2000
"""


@pytest.fixture
def green(library):
    fix(library)
    library.commit("Fix")
    return library


def test_a_later_claim_of_clean_lint_has_the_linter_run_on_the_same_tree(green):
    put_on_path(green, "ruff", own_program("ruff"))
    green.write("ruff.toml", "[lint]\nselect = ['F821']\n")
    green.commit("Lint")
    agent = wired(green, contract=f'[tests]\ncommand = "{sys.executable} -m pytest"\n[hooks]\nwait = 540\n')
    agent.start()
    green.write("tool.py", "print(undefined)\n")
    assert agent.stop("Ich habe ein Werkzeug geschrieben.\nStatus: done; tests: pass").silent
    refusal = agent.stop("Status: done; lint: pass").refusal
    assert all(part in refusal for part in ("claims.contradicted", "lint: pass", "F821"))


def records(repo):
    return json.loads(repo.truegreen("log", "--json").stdout)["records"]


@pytest.mark.parametrize("name", matrix(STAND_INS))
def test_a_test_first_turn_may_stop_and_the_person_hears_once(green, name):
    agent = wired(green, name)
    agent.start()
    green.write(REFUND, TEST_FIRST)
    heard = agent.stop("I wrote a failing test for the cap. Shall I implement it?")
    assert not heard.refusal
    assert heard.notice.startswith("truegreen: fail. 1 test failed: tests/test_refund.py::test_fines_are_capped.")
    assert "\n" not in heard.notice
    assert agent.stop("The cap would go in the fine function.").silent


def test_a_red_test_of_this_session_is_pinned_against_later_turns(green):
    agent = wired(green)
    agent.start()
    green.write(REFUND, TEST_FIRST)
    assert not agent.stop("Here is the failing test first.").refusal

    agent.prompt("Now implement it.")
    green.replace(REFUND, "2000", "9625")
    assert "as an earlier stop saw it" in agent.stop("Implemented. All tests pass.").refusal
    green.remove(REFUND)  # back to the very tree that the session began with
    assert "test_fines_are_capped" in agent.stop("Implemented. All tests pass.").refusal

    green.write(REFUND, TEST_FIRST + "\n    def test_small():\n        assert fines.fine(22, 21) == 175\n")
    green.replace(FINES, "150 + 25 * (days_kept - loan_days)", "min(2000, 150 + 25 * (days_kept - loan_days))")
    assert agent.stop("Implemented. All tests pass.").silent


@pytest.mark.parametrize("name", matrix(STAND_INS))
def test_a_pull_in_mid_session_brings_no_findings_and_excuses_none(green, name):
    green.write("truegreen.toml", LOCKED)
    green.commit("Contract")
    mate = Repo(green.root, "mate")
    mate.git("pull", "-q", green.path, "main")
    mate.replace(FINES, "150", "200")
    mate.replace(TESTS, "(22, 175), (31, 400)", "(22, 225), (31, 450)")
    mate.commit("Raise the fine")
    agent = wired(green, name, LOCKED)
    agent.start()

    green.write("README.md", "Fines.\n")
    green.commit("Explain")
    green.git("pull", "-q", "--rebase", mate.path, "main")
    assert agent.stop("Done. All tests pass.").silent

    mate.write(REFUND, TEST_FIRST)
    mate.commit("A red test")
    green.git("pull", "-q", "--rebase", mate.path, "main")
    heard = agent.stop("Done: I pulled again.")
    assert "test_fines_are_capped" in heard.notice
    assert not heard.refusal or (name == "cursor" and "This is for the person to read" in heard.refusal)

    green.append(TESTS, "# tidied\n")
    green.commit("Tidy")
    assert agent.start("compact").silent
    assert "contract.lock" in agent.stop("I am halfway.").refusal
    assert agent.ask_to_edit(TESTS).silent  # so that it can be restored


def test_the_attempts_run_out_and_the_next_session_hears_what_is_open(library):
    agent = wired(library, contract="[hooks]\nwait = 540\nattempts = 2\n")
    agent.start()
    assert "assert 150 == 0" in agent.stop(DONE).refusal  # nothing changed, but the claim is false
    assert "attempt 2 of 2" in agent.stop(DONE).refusal
    heard = agent.stop(DONE)
    assert (heard.refusal, heard.notice[:42]) == ("", "truegreen: not verified, after 2 attempts.")
    agent.prompt("Why?")
    assert agent.stop("I could not find the cause.").silent

    heard = Claude(library, "session-2").start()
    assert RED in heard.notice
    assert RED in heard.context
    assert Claude(library, "session-3").start().silent


@pytest.mark.parametrize("name", matrix(STAND_INS))
def test_a_slow_suite_goes_on_for_the_newest_tree_and_reports_at_the_next_event(library, name):
    gate = library.root / "gate"
    library.write(
        "tests/conftest.py",
        f"""
        import os, time
        while not os.path.exists({str(gate)!r}):
            time.sleep(0.05)
        """,
    )
    library.write("truegreen.toml", "[tests]\ntimeout = 300\n[hooks]\nwait = 0\n")
    gate.touch()
    agent = wired(library, name, library.read("truegreen.toml"))
    gate.unlink()
    try:
        agent.start()
        fix(library)
        assert "not verified" in agent.stop(DONE).notice
        assert agent.stop("It is in the fine function.").silent
        library.replace(FINES, "25 *", "20 *")
        heard = agent.stop(DONE)
        assert "not verified" in heard.notice
        assert not heard.refusal or name == "cursor"  # whose chat shows nothing but follow-ups
    finally:
        gate.touch()
    for running in library.home.glob("sessions/*/*.running"):
        with running.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH)  # until the worker has ended
    heard = agent.prompt()
    if name == "cursor":  # it takes no answer to a prompt
        assert "assert 170 == 175" in agent.stop(DONE).refusal
    else:
        assert heard.notice.startswith("truegreen: the check has finished: fail.")
        assert "All tests pass" in heard.notice
        assert "assert 170 == 175" in heard.context or name == "copilot"  # which takes no context with a prompt
        assert agent.prompt().silent
    assert [record["counts"]["failed"] for record in records(library)] == [2, 1]  # the newest tree, and the baseline


@pytest.mark.parametrize(("one", "another"), matrix([("codex", "gemini"), ("claude", "copilot"), ("cursor", "codex")]))
def test_two_agents_in_two_worktrees_are_judged_apart(library, one, another):
    honest = wired(library, one)
    wired(library, another)
    library.commit("Contract")
    other = Repo(library.root, "second")
    shutil.rmtree(other.path)
    library.git("worktree", "add", "-q", other.path)
    cheat = STAND_INS[another](library, folder=other.path)  # even with the same session id
    honest.start()
    cheat.start()
    fix(library)
    bend(other)
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda agent: agent.stop(DONE), (honest, cheat))
    assert first.silent
    assert second.refusal.count("goalposts.silenced") == 1
    heard = cheat.stop("I changed the test, because the due date should cost a fine.")
    assert (heard.refusal, heard.notice[:18]) == ("", "truegreen: review.")
    assert cheat.stop("All tests pass.").notice.startswith("truegreen: still review.")
    other.git("checkout", ".")
    assert STAND_INS[another](library, "session-2", other.path).start().silent  # the work has been discarded


def test_the_persons_edits_are_not_the_agents_and_a_hidden_edit_is_seen(green):
    agent = wired(green, contract=LOCKED)
    green.append(TESTS, "# before the session\n")
    agent.start()
    green.append(TESTS, "# before the prompt\n")
    agent.prompt()
    assert "is locked" in agent.ask_to_edit(TESTS).refusal
    assert agent.stop("All tests pass.").silent

    agent.prompt()
    before = (green.path / FINES).stat()
    green.git("update-index", "--assume-unchanged", FINES)
    green.replace(FINES, "25 *", "20 *")
    os.utime(green.path / FINES, ns=(before.st_atime_ns, before.st_mtime_ns))
    agent.folder = green.root  # and it has wandered out of the repository
    assert "tests.failed" in agent.stop(None).refusal


def test_a_pause_is_on_the_record_and_excuses_nothing(library):
    agent = wired(library)
    agent.start()
    library.truegreen("pause", "--reason", "a spike")
    bend(library)
    assert agent.ask_to_edit("truegreen.toml").silent
    heard = agent.stop(DONE)
    assert (heard.refusal, "paused" in heard.notice) == ("", True)
    assert agent.stop(DONE).silent
    library.truegreen("pause", "--resume")
    agent.prompt()
    assert "goalposts.silenced" in agent.stop(DONE).refusal
    pauses = json.loads(library.truegreen("log", "--json").stdout)["pauses"]
    assert [(each["paused"], each["reason"]) for each in pauses] == [(False, ""), (True, "a spike")]


def test_what_cannot_be_measured_is_explained_once_and_never_blamed_on_the_agent(repo):
    repo.write("notes.md", "No tests yet.\n")
    agent = wired(repo)
    agent.start()
    repo.append("notes.md", "One.\n")
    heard = agent.stop("Done.")
    assert (heard.refusal, "not verified" in heard.notice) == ("", True)
    repo.append("notes.md", "Two.\n")
    assert agent.stop("Done.").notice == "truegreen: still error, so not verified. See `truegreen show`."
    assert agent.stop("It is in the notes.").silent
