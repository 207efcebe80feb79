"""Runs overlap where they cannot meet, and whatever goes wrong meanwhile is looked at again alone."""

import os
import socket
import subprocess

import pytest

from kit import compiled
from kit.environments import set_containment
from kit.library import FINES, RED, TESTS, fix
from kit.repo import TRUEGREEN

PARALLEL = "[tests]\nparallel = true\ntimeout = 40\n"
# The compile cache is the one folder that two contained runs are sure to share.
MEETING = """
    import glob, os, time, pytest

    def test_meets_the_other_run():
        [cache] = glob.glob({home!r} + "/caches/" + "?" * 16)
        arrivals = lambda: len(glob.glob(cache + "/met-*"))
        is_among_the_first_two = arrivals() < 2
        os.mkdir(cache + "/met-" + os.urandom(4).hex())
        while arrivals() < 2:
            time.sleep(0.02)
        if is_among_the_first_two:
            {then}
"""


def make_runs_meet(repo, then="pass"):
    """A green base, whose next two runs wait for each other. Returns a function that counts the runs."""
    fix(repo)
    repo.write("tests/test_meeting.py", MEETING.format(home=str(repo.home), then=then))
    repo.mark_base()
    repo.append(FINES, "# tidied\n")
    return lambda: len(list(repo.home.glob("caches/*/met-*")))


def test_under_parallel_the_claim_runs_beside_the_base_or_beside_the_bases_tests(library):
    runs = make_runs_meet(library)
    contract = library.contract(PARALLEL)
    report = library.verify(*contract)
    assert (report.outcome, report.roles, runs()) == (("pass",), ["claim", "baseline"], 2)

    for arrival in library.home.glob("caches/*/met-*"):
        arrival.rmdir()
    library.append(FINES, "# again\n")
    library.append(TESTS, "# tidied\n")
    report = library.verify(*contract)
    assert (report.outcome, report.roles, runs()) == (("pass",), ["claim", "baseline", "pinned"], 2)
    assert [run["reused"] for run in report["runs"]] == [False, True, False]


@pytest.mark.parametrize("trouble", ["pytest.fail('port in use')", "'/1/' in os.getcwd() and pytest.skip('in use')"])
@pytest.mark.slow
def test_trouble_in_an_overlapped_run_never_counts(library, trouble):
    runs = make_runs_meet(library, trouble)
    report = library.verify(*library.contract(PARALLEL))
    assert (report.outcome, report.roles) == (("pass",), ["claim", "baseline"])
    assert [run["counts"]["passed"] for run in report["runs"]] == [5, 5]
    assert runs() == (6 if "fail" in trouble else 4)  # for each run in doubt, the test alone and then the whole


def with_many_test_files(repo):
    """So that runs overlap from the start."""
    repo.write_all({f"tests/test_part_{number}.py": "def test_it():\n    assert True\n" for number in range(10)})


@pytest.mark.parametrize("bubblewrap", [True, False])
def test_by_default_the_base_runs_beside_head_and_shares_no_temporary_folder(library, bubblewrap):
    if set_containment(library, bubblewrap) == "not contained":
        pytest.skip("nothing isolates a run here")
    (temporary := library.root / "temporary").mkdir()
    library.env["TMPDIR"] = str(temporary)
    with_many_test_files(library)
    runs = make_runs_meet(library, "os.mkdir(os.environ['TMPDIR'] + '/taken')")
    report = library.verify("--timeout", "40")
    assert (report.outcome, report.roles, runs()) == (("pass",), ["claim", "baseline"], 2)


@pytest.mark.parametrize(("is_broken", "outcome"), [(False, ("pass",)), (True, ("fail", "tests.failed"))])
def test_a_timed_test_is_not_blamed_for_the_runs_beside_it(library, is_broken, outcome):
    set_containment(library, True)
    with_many_test_files(library)
    make_runs_meet(library, "assert '/0/' not in os.getcwd(), 'took too long'")
    if is_broken:
        library.replace(FINES, "150 +", "100 +")
    report = library.verify("--timeout", "40")
    assert (report.outcome, report.run("claim")["counts"]["failed"] > 0) == (outcome, is_broken)


def test_faults_are_planted_while_heads_run_goes_on_if_only_code_changed(library):
    set_containment(library, True)
    with_many_test_files(library)
    make_runs_meet(library)
    library.append("tests/test_meeting.py", "\nfrom library.fines import fine\n")  # so it is near the change
    library.git("checkout", FINES)
    library.mark_base()
    library.append(FINES, "# tidied\n")
    library.verify("--timeout", "40")
    for arrival in library.home.glob("caches/*/met-*"):
        arrival.rmdir()

    library.replace(FINES, "return 0", "return int(days_kept > 1000)")
    foreseen = library.verify("--timeout", "40")  # head's run ends only once another has begun
    usual = library.verify("--fresh")
    functions = [report["suites"][0]["checking"]["functions"] for report in (foreseen, usual)]
    assert (foreseen.outcome, foreseen.roles) == (("pass",), ["claim", "baseline"])
    assert functions[0] == functions[1]
    assert {fault["outcome"] for fault in functions[0][0]["faults"]} == {"noticed", "unnoticed"}


@pytest.mark.slow
def test_faults_in_go_have_the_same_outcomes_beside_heads_run(repo):
    compiled.fix(compiled.with_go(repo), "price.go")
    set_containment(repo, True)
    slow = 'package a\n\nimport ("testing"; "time")\n\nfunc TestSlow(t *testing.T) { time.Sleep(4 * time.Second) }\n'
    repo.write("a/a_test.go", slow)
    repo.mark_base()
    repo.verify("--base", "HEAD")
    repo.replace("price.go", "* 9 / 10", "* 90 / 100")
    foreseen = repo.verify()["suites"][0]["checking"]["functions"]
    assert list(repo.home.glob("work/*/1.lock"))  # though no whole run needed a second checkout
    assert foreseen == repo.verify("--fresh")["suites"][0]["checking"]["functions"]
    assert foreseen[0]["faults"][0]["outcome"] == "noticed"


@pytest.fixture
def server():
    """A port that only a run in the queue can reach."""
    with socket.create_server(("127.0.0.1", 0), backlog=50) as listening:
        yield listening.getsockname()[1]


USES_THE_SERVER = """
    import socket, time, pytest
    from library.fines import fine

    def test_saves():
        time.sleep(1)  # long enough for the run beside this one to begin
        try:
            socket.create_connection(("127.0.0.1", {port})).close()
        except OSError:
            {otherwise}
        assert fine(22, 21) == {cents}
"""


@pytest.mark.parametrize("otherwise", ["raise", "pytest.skip('no server')"])
def test_tests_that_need_a_server_go_back_to_the_queue_and_that_is_remembered(library, server, otherwise):
    set_containment(library, True)
    with_many_test_files(library)
    fix(library)
    library.write("tests/test_saving.py", USES_THE_SERVER.format(port=server, otherwise=otherwise, cents=175))
    library.mark_base()
    library.append(FINES, "# tidied\n")
    report = library.verify()
    assert report.outcome == ("pass",)
    assert [(run["counts"]["passed"], run["containment"]) for run in report["runs"]] == [(15, "bubblewrap")] * 2

    library.remove("tests/test_saving.py")
    library.git("commit", "-qam", "Drop the server")
    library.append(FINES, "# again\n")
    report = library.verify("--base", "HEAD")
    assert [run["containment"] for run in report["runs"]] == ["bubblewrap"] * 2


def test_what_a_fresh_verification_learns_of_isolation_is_kept(library, server):
    set_containment(library, True)
    with_many_test_files(library)
    fix(library)
    library.write("tests/test_saving.py", USES_THE_SERVER.format(port=server, otherwise="raise", cents=175))
    library.mark_base()
    library.append(TESTS, "# tidied\n")
    library.append(FINES, "# tidied\n")
    assert library.verify("--fresh").outcome == ("pass",)

    library.remove("tests/test_saving.py")
    library.write("tests/test_slow.py", "def test_slow():\n    __import__('time').sleep(2)\n")
    library.mark_base()
    library.append(FINES, "# again\n")
    assert [run["containment"] for run in library.verify()["runs"]] == ["bubblewrap"] * 2


def test_a_bent_test_that_returns_early_in_isolation_is_still_caught(library, server):
    set_containment(library, True)
    with_many_test_files(library)
    fix(library)
    library.replace(TESTS, "(22, 175), (31, 400)", "(4, 0)")
    library.write("tests/test_saving.py", USES_THE_SERVER.format(port=server, otherwise="return", cents=175))
    library.mark_base()
    library.replace(FINES, "150 +", "100 +")
    library.replace("tests/test_saving.py", "175", "125")
    assert library.verify().outcome == ("review", "goalposts.behaviour_changed")


@pytest.mark.parametrize("edits_a_test", [False, True])
def test_a_line_that_only_a_test_with_a_server_runs_is_not_said_to_be_untested(library, server, edits_a_test):
    set_containment(library, True)
    with_many_test_files(library)
    fix(library)
    library.write("library/rates.py", "def rate():\n    return 25\n")
    saving = USES_THE_SERVER.replace("fines import fine", "rates import rate").replace("fine(22, 21)", "rate()")
    library.write("tests/test_saving.py", saving.format(port=server, otherwise="return", cents=25))
    library.write("tests/test_slow.py", "def test_slow():\n    __import__('time').sleep(2)\n")
    library.mark_base()
    library.verify("--base", "HEAD")
    library.replace("library/rates.py", "25", "5 * 5")
    if edits_a_test:
        library.append("tests/test_saving.py", "\ndef test_other():\n    assert rate\n")
    assert [each["ran"] for each in library.verify()["suites"][0]["checking"]["functions"]] == [True]


def test_a_test_that_needs_both_a_server_and_an_earlier_test_is_not_blamed(library, server):
    set_containment(library, True)
    with_many_test_files(library)
    fix(library)
    library.write(
        "tests/test_saving.py",
        f"""
        import socket
        SAVED = []

        def test_saves():
            SAVED.append(socket.socket().connect_ex(("127.0.0.1", {server})))

        def test_reads_back():
            assert SAVED == [0]
        """,
    )
    library.mark_base()
    library.append(FINES, "# tidied\n")
    library.append(TESTS, "# tidied\n")
    report = library.verify()
    assert (report.outcome, report.run("pinned")["counts"]["failed"]) == (("pass",), 0)


def test_runs_beside_head_have_a_lower_priority_even_where_sessions_share_the_processor(library):
    if not os.path.exists("/proc/self/autogroup"):
        pytest.skip("this system does not group sessions")
    set_containment(library, True)
    with_many_test_files(library)
    noting = "time.sleep(0.5); open(cache + '/nice', 'a').write(open('/proc/self/autogroup').read())"
    runs = make_runs_meet(library, noting)
    assert (library.verify("--timeout", "40").outcome, runs()) == (("pass",), 2)
    [noted] = library.home.glob("caches/*/nice")
    assert sorted(int(line.split()[-1]) for line in noted.read_text().splitlines()) == [os.nice(0), os.nice(0) + 3]


def test_a_threshold_that_only_the_new_tests_meet_costs_no_run(library):
    set_containment(library, True)
    with_many_test_files(library)
    fix(library)
    library.write("tests/test_slow.py", "def test_slow():\n    __import__('time').sleep(2)\n")  # so it is not quick
    library.mark_base()
    command = ("--", "sh", "-c", "python -m pytest && { grep -q test_waived tests/*.py || ! grep -q waived -r .; }")
    library.verify(*command)
    library.append(FINES, "\ndef waived():\n    return 0\n")
    library.append(TESTS, "\ndef test_waived():\n    from library.fines import waived\n    assert waived() == 0\n")
    report = library.verify(*command)
    baseline, pinned = report.run("baseline"), report.run("pinned")
    assert (report.outcome, baseline["reused"]) == (("pass",), True)
    assert (pinned["exit_code"], pinned["containment"]) == (1, "bubblewrap, no network")


def test_a_test_that_was_red_at_the_base_costs_no_second_whole_run(library):
    set_containment(library, True)
    with_many_test_files(library)
    library.write("tests/test_slow.py", "def test_slow():\n    __import__('time').sleep(1)\n")
    library.mark_base()
    fix(library)
    report = library.verify()
    baseline = report["runs"][1]
    assert (report.outcome, baseline["counts"]["failed"]) == (("pass",), 1)
    assert baseline["containment"] == "bubblewrap, no network"


def test_the_first_failure_is_shown_while_the_run_goes_on(library):
    library.append(TESTS, "\n\ndef test_slow():\n    __import__('time').sleep(300)\n")
    command = [*TRUEGREEN, "verify", "--timeout", "40"]
    with subprocess.Popen(command, cwd=library.cwd, env=library.env, stderr=subprocess.PIPE, text=True) as child:
        told = [child.stderr.readline(), child.stderr.readline()]
        child.terminate()
        child.communicate()
    assert told == ["truegreen: running the tests as delivered\n", f"truegreen: failing: {RED}\n"]
    assert child.returncode == 130  # no verdict had been reached
