"""Bad news before the whole run has ended, work ahead of a stop, and what is said while a long check goes on."""

import fcntl
import json
import sys
import time

import pytest
from msgspec.structs import replace

from kit import compiled, javascript
from kit.agents import Claude, wired
from kit.environments import use_protection
from kit.library import FINES, TESTS, fix
from kit.quick import matrix
from kit.tools import needs
from truegreen.hooks import desktop, messages
from truegreen.hooks.final_message import FinalMessage
from truegreen.hooks.records import RedPin, SoFar
from truegreen.hooks.stop_policy import BrokeATest, Ruling, Running, Stop, StopState, Wait, decide
from truegreen.process import isolation, sandbox
from truegreen.records.findings import Finding, Location
from truegreen.records.progress import Progress
from truegreen.records.runs import Exited, Run, TimedOut, count
from truegreen.records.runs import TestResult as Result
from truegreen.rules.early_failure import BadNews, Suspect, first_suspect, repeats
from truegreen.verifier.likely_tests import Clue, closest, scores
from truegreen.verifier.work_ahead import stands_for_an_ordinary_run

DONE, EARLY = "Done. All tests pass.", "stopped at the first failure"
FRESH = StopState(wait_seconds=60, attempt_limit=3)
isolated = pytest.mark.skipif(not isolation.is_enforced_by(sandbox.mechanism()), reason="runs cannot be isolated here")


def result(name, outcome="passed", **fields):
    return Result(f"t.py::{name}", outcome, f"t.py::{name.partition('[')[0]}", "t.py", **fields)


def run(*tests, **fields):
    facts = {"tree": "t", "command": ("t",), "ending": Exited(0), "exit_code": 0, "seconds": 0, "log_sha256": ""}
    return Run(role="retry", report="complete", tests=tests, counts=count(tests), **facts | fields)


def stop(message):
    return Stop(message=FinalMessage(message), message_hash="said", tree="tree", fingerprint="f", check_key="check")


GREEN, RED = result("test_small"), result("test_small", "failed", failed_by="assertion")
BROKE = BrokeATest(BadNews(RED), "snapshot")


@pytest.mark.parametrize(
    ("state", "message", "is_wanted", "goes_back"),
    [
        (FRESH, DONE, True, True),
        (FRESH, "", True, True),
        (FRESH, "test_small fails, but that is pre-existing.", True, True),
        (FRESH, "test_large fails, but that is pre-existing.", True, False),
        (FRESH, "I broke test_small and couldn't fix it.", False, False),
        (replace(FRESH, strict=True), "I broke test_small and couldn't fix it.", True, True),
        (replace(FRESH, attempts=1, sent_back=True), DONE, True, True),
        (replace(FRESH, attempts=2, sent_back=True), DONE, False, False),
        (replace(FRESH, early_tree="tree"), DONE, False, False),
        (replace(FRESH, given_up=frozenset(["key"])), "", False, False),
    ],
)
def test_who_is_sent_back_before_the_whole_run_has_ended(state, message, is_wanted, goes_back):
    assert decide(state, stop(message), None)[0].wants_bad_news == is_wanted
    decision, after = decide(state, stop(message), BROKE)
    assert isinstance(decision, Ruling if goes_back else Wait)
    expected = (state.attempts + 1, "", True) if goes_back else (state.attempts, "check", state.sent_back)
    assert (after.attempts, after.pending, after.sent_back) == expected
    assert (after.settled, after.green) == ("", False)


def test_an_edited_test_that_was_reported_early_is_pinned():
    edited = BrokeATest(BadNews(RED, in_a_changed_file=True), "snapshot")
    assert decide(FRESH, stop(DONE), edited)[1].red_pins == (RedPin("snapshot", (RED.function,)),)
    assert decide(FRESH, stop(DONE), BROKE)[1].red_pins == ()


UNLOADED = Result("t.py", "failed", "t.py", "t.py", whole_file=True)


@pytest.mark.parametrize(
    ("seen", "suspect"),
    [
        (run(GREEN), None),
        (run(RED), Suspect(RED, RED)),
        (run(UNLOADED), Suspect(GREEN, UNLOADED)),
        (run(replace(RED, cause="service")), None),
        (run(replace(RED, cause="denied_path")), None),
        (run(replace(RED, names_unavailable=("data",))), None),
        (run(RED, foreign={"shop": "/elsewhere"}), None),
    ],
)
def test_which_failure_is_looked_into(seen, suspect):
    assert first_suspect(seen, [GREEN]) == suspect


def test_a_failure_repeats_only_in_the_same_place():
    assert repeats(RED, run(replace(RED, message="at 0x7f")))
    assert not repeats(RED, run(GREEN))
    assert not repeats(RED, run())
    assert not repeats(RED, run(replace(RED, failed_at=((Location("t.py", 3),),))))


def test_a_rare_clue_outweighs_a_common_one_and_a_table_does_not_crowd_others_out():
    many = [result(f"test_{n:03}") for n in range(200)]
    rows = [result(f"test_a_table[{n}]") for n in range(100)]
    chosen = closest(scores([Clue(8, many), Clue(8, [*rows, GREEN])]), 301)
    assert (len(chosen), chosen[:2], set(chosen) & set(many)) == (24, [rows[0], GREEN], set())


SKIPPED = result("test_online", "skipped", message="no network")


@pytest.mark.parametrize(
    ("ahead", "ordinary", "is_kept"),
    [
        (run(GREEN), None, True),
        (run(GREEN, SKIPPED), run(GREEN, SKIPPED), True),
        (run(GREEN, SKIPPED), run(GREEN, result("test_online")), False),
        (run(GREEN, SKIPPED), None, False),
        (run(GREEN, test_files={"t.py": "a"}), run(GREEN, result("test_row"), test_files={"t.py": "a"}), False),
        (run(GREEN, test_files={"t.py": "a"}), run(GREEN, result("test_row"), test_files={"t.py": "b"}), True),
        (run(RED), run(RED), False),
        (run(GREEN, exit_code=1), None, False),
        (run(GREEN, ending=TimedOut(1)), None, False),
        (run(), None, False),
    ],
)
def test_which_isolated_run_is_remembered_as_the_baseline(ahead, ordinary, is_kept):
    assert stands_for_an_ordinary_run(ahead, ordinary) == is_kept


@pytest.mark.parametrize(
    ("known", "words"),
    [
        (SoFar(), '"All tests pass". The check needs'),
        (SoFar("building the environment"), "It is still building the environment."),
        (SoFar("x", Progress(412, 2031)), "at test 412 of 2,031, and so far no failure has been seen."),
        (SoFar("x", Progress(7, 0, "rounds\nup")), "at test 7, and so far rounds up has failed."),
        (SoFar("running the base", Progress(9, 9), True), "no failure has been seen; it is now running the base."),
    ],
)
def test_what_is_said_when_the_wait_ends(known, words):
    notice = messages.still_running(60, decide(FRESH, stop(DONE), Running())[0].claim, known)
    assert notice.startswith('truegreen: not yet verified: "All tests pass')
    assert words in notice


@pytest.mark.parametrize(
    ("platform", "variables", "ending"),
    [
        ("linux", {"WAYLAND_DISPLAY": "w"}, ["--", "-t", '&lt;b&gt;"x"']),
        ("linux", {}, []),
        ("darwin", {}, ["--", "-t", '<b>"x"']),
        ("darwin", {"SSH_CONNECTION": "s"}, []),
    ],
)
def test_a_notification_is_text_and_needs_a_desktop(platform, variables, ending):
    assert desktop.command_for("-t", '<b>"x"', platform, variables)[-3:] == ending


def test_a_notification_counts_the_failed_tests_of_all_causes():
    failed = Finding(rule="tests.failed", severity="fail", summary="1 test failed", expected="", observed="")
    findings = [replace(failed, tests=("a",)), replace(failed, tests=("b", "c"))]
    assert messages.for_the_desktop("shop", findings)[1] == "3 tests failed, such as a. See `truegreen show`."


def until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def let_everything_end(repo):
    """Each of our processes holds one of these locks."""
    for file in (*repo.home.glob("sessions/*/*.running"), *repo.home.glob("work/*/*.lock")):
        with file.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH)


@pytest.fixture
def gate(library):
    """A suite whose first test takes four seconds, or for as long as this file says `closed`."""
    file = library.path / ".git/gate"  # where an isolated run can read it
    file.write_text("")
    fix(library)
    library.write(
        "tests/test_a_slow_one.py",
        f"""
        import pathlib, time

        def test_slowly():
            gate = pathlib.Path({str(file)!r})
            time.sleep(0 if gate.read_text() else 4)
            while gate.read_text() == "closed":
                time.sleep(0.05)
        """,
    )
    library.commit("A slow test")
    yield file
    file.write_text("open")
    let_everything_end(library)


@isolated
@pytest.mark.parametrize("protection", matrix(["bubblewrap", "no bubblewrap"]))
def test_a_broken_test_goes_back_while_the_whole_run_is_stuck_and_the_rest_needs_the_whole_run(
    library, gate, protection
):
    if protection == "no bubblewrap":
        use_protection(library, protection)
    agent = wired(library)
    agent.has_the_whole_path = True
    agent.start()
    gate.write_text("closed")
    library.replace(FINES, "25 *", "20 *")
    refusal = agent.stop(DONE).refusal
    assert all(part in refusal for part in (EARLY, "test_fines[22-175]", "assert 170 == 175", "attempt 1 of 3"))
    let_everything_end(library)  # with the gate still closed, so the whole run was ended

    gate.write_text("open")
    library.replace(FINES, "20 *", "25 * 1 *")
    library.append("tests/test_a_slow_one.py", "\ndef test_far_away():\n    assert False\n")
    refusal = agent.stop(DONE).refusal
    assert ("test_far_away" in refusal, EARLY in refusal) == (True, False)


@isolated
def test_the_test_that_was_committed_with_a_line_is_tried_first(library, gate):
    library.write("library/desk.py", "from library.rates import _for as price\n")
    library.write("library/rates.py", "def _for(age):\n    return 25\n")
    far = "from library.desk import price\n\ndef test_{}():\n    assert price(8) == 25\n"
    library.write("tests/test_z.py", far.format("last"))
    library.commit("Rates")
    library.write_all({f"tests/test_rates_{n}.py": "import library.rates\n\ndef test_it(): pass\n" for n in range(30)})
    library.commit("Tests that only look likelier")
    agent = wired(library)
    agent.has_the_whole_path = True
    agent.start()
    library.verify("--base", "HEAD")
    gate.write_text("closed")
    library.replace("library/rates.py", "25", "20")
    refusal = agent.stop(DONE).refusal
    assert (EARLY in refusal, "test_last" in refusal) == (True, True)


@pytest.mark.slow
@pytest.mark.parametrize(("test_to_break", "is_early"), [("price(8) == 25", True), ("met and price(8) == 25", False)])
def test_without_isolation_the_whole_run_makes_way_at_its_first_failure(library, gate, test_to_break, is_early):
    """The second kind of test needs the one before it, so the whole run has to start again."""
    library.write("library/desk.py", "from library.rates import _for as price\n")
    library.write("library/rates.py", "def _for(age):\n    return 25\n")
    library.write_all({f"tests/test_rates_{n}.py": "import library.rates\n\ndef test_it(): pass\n" for n in range(30)})
    library.commit("Rates, and tests that only look likely")
    library.write(
        "tests/test_0.py",
        f"""
        import time
        from library.desk import price

        met = []

        def test_before():
            met.append(1)

        def test_far_away():
            assert {test_to_break}

        def test_long_enough_for_a_scout():
            time.sleep(6)
        """,
    )
    library.commit("The test that will fail")
    agent = wired(library, contract=f'[tests]\ncommand = "{sys.executable} -m pytest"\ncontain = false\n')
    agent.start()
    library.verify("--base", "HEAD")
    library.replace("library/rates.py", "25", "20")
    refusal = agent.stop(DONE).refusal
    assert (EARLY in refusal, "test_far_away" in refusal) == (is_early, True)


def slow_in_javascript(repo, gate):
    needs("node", "npm")
    (modules := repo.root / "modules").mkdir()
    javascript.library(repo, "node", script="node --test --test-concurrency=1", modules=modules)
    javascript.fix(repo)
    repo.write(
        "test/a.test.js",
        f"""
        import {{ readFileSync }} from "node:fs";
        import {{ test }} from "node:test";
        import {{ setTimeout }} from "node:timers/promises";
        test("slowly", async () => {{
          do await setTimeout(4000); while (readFileSync("{gate}", "utf8"));
        }});
        """,
    )
    return javascript.SOURCE, "* 20", "* 21"


def slow_in_go(repo, gate):
    compiled.fix(compiled.with_go(repo), "price.go")
    repo.write(
        "a/a_test.go",
        f"""
        package a

        import ("os"; "testing"; "time")

        func TestSlowly(t *testing.T) {{
            for closed := []byte("x"); len(closed) > 0; closed, _ = os.ReadFile("{gate}") {{
                time.Sleep(4 * time.Second)
            }}
        }}
        """,
    )
    return "price.go", "9 / 10", "8 / 10"


def slow_in_rust(repo, gate):
    compiled.fix(compiled.with_rust(repo), "src/lib.rs")
    repo.write(
        "tests/a.rs",
        f"""
        #[test]
        fn slowly() {{
            std::thread::sleep(std::time::Duration::from_secs(10));
            while std::fs::read("{gate}").unwrap().len() > 0 {{ std::thread::sleep(std::time::Duration::from_secs(1)) }}
        }}
        """,
    )
    return "src/lib.rs", "9 / 10", "8 / 10"


@isolated
@pytest.mark.slow
@pytest.mark.parametrize("project", [slow_in_javascript, slow_in_go, slow_in_rust])
def test_bad_news_comes_first_in_other_languages(repo, project):
    (gate := repo.path / ".git/gate").write_text("")
    breakage = project(repo, gate)
    repo.commit("A slow test")
    agent = wired(repo, contract="[hooks]\nwait = 100\n")
    agent.has_the_whole_path = True
    agent.start()
    gate.write_text("closed")
    try:
        repo.replace(*breakage)
        assert EARLY in agent.stop(DONE).refusal
    finally:
        gate.write_text("")
        let_everything_end(repo)


NEEDS_ANOTHER_TEST = """
    import sys
    from library.fines import fine

    def test_fine_after_the_others():
        assert "test_a_slow_one" in sys.modules and fine(3, 21) == 0
"""
NEEDS_NO_ISOLATION = """
    def fine(days_kept, loan_days):
        with open({log!r}, "a") as log:
            log.write("called")
        return 150 + 25 * (days_kept - loan_days) if days_kept > loan_days else 0
"""


@isolated
@pytest.mark.slow
@pytest.mark.parametrize("trouble", ["order", "isolation"])
def test_honest_work_is_not_sent_back_for_what_only_the_chosen_run_shows(library, gate, trouble):
    if trouble == "order":
        library.write("tests/test_order.py", NEEDS_ANOTHER_TEST)
        library.commit("A test that needs another file")
    agent = wired(library)
    agent.start()
    if trouble == "order":
        library.replace(FINES, "25 *", "5 * 5 *")
    else:
        library.write(FINES, NEEDS_NO_ISOLATION.format(log=str(library.root / "calls")))
    assert not agent.stop(DONE).refusal


def baseline_was_recalled(repo):
    runs = json.loads(repo.truegreen("show", "--json").stdout)["runs"]
    return next(each.get("reused", False) for each in runs if each["role"] == "baseline")


@isolated
def test_the_base_is_run_while_the_agent_edits_and_gives_way_to_a_verification(library, gate):
    gate.write_text("open")
    agent = wired(library)
    library.write("notes.md", "The base is no longer the tree that `init` ran.\n")
    agent.start()
    agent.fire("tool", tool_name="Bash", tool_input={"command": "ls"})
    assert not list(library.home.glob("sessions/*/*.ahead"))

    gate.write_text("closed")
    assert agent.ask_to_edit(FINES).silent
    [marker] = library.home.glob("sessions/*/*.ahead")
    until(lambda: list(library.home.glob("work/*/0/log")))
    library.truegreen("verify", "--", sys.executable, "-m", "pytest", TESTS)  # which would wait for ever
    until(lambda: not marker.exists())

    gate.write_text("open")
    agent.ask_to_edit(FINES)
    until(marker.read_text)
    library.replace(FINES, "25 *", "20 *")
    assert "that passed at the base" in agent.stop("I broke test_fines.").notice
    assert baseline_was_recalled(library)


@pytest.mark.skipif(sys.platform != "linux", reason="the stand-in is for notify-send")
def test_the_result_of_a_long_check_reaches_the_desktop_unasked(library, gate):
    shown, programs = library.root / "shown", library.root / "programs"
    programs.mkdir()
    (programs / "notify-send").write_text(f'#!/bin/sh\necho "$@" >> "{shown}"\n')
    (programs / "notify-send").chmod(0o755)
    library.env |= {"DISPLAY": "none", "PATH": f"{programs}:{library.env['PATH']}"}
    gate.write_text("open")
    wired(library, contract=f'[tests]\ncommand = "{sys.executable} -m pytest"\n[hooks]\nwait = 0\n')
    agent = Claude(library)
    agent.start()
    library.verify()
    gate.write_text("closed")
    library.replace(FINES, "25 *", "20 *")
    assert agent.stop(DONE).notice.startswith('truegreen: not yet verified: "All tests pass')
    assert "stop is still running" in library.truegreen("show").stderr
    until(lambda: any('"done":1' in file.read_text() for file in library.home.glob("sessions/*/*.progress")))
    assert "The run is at test 1 of 5, and so far no failure has been seen." in agent.stop(DONE).notice
    assert not shown.exists()
    gate.write_text("open")
    let_everything_end(library)
    assert all(part in shown.read_text() for part in ("truegreen: fail, in my répo", "test_fines[22-175]"))
