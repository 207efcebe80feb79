"""Runs overlap where they cannot meet, and whatever goes wrong meanwhile is looked at again alone."""

import subprocess

import pytest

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
    assert runs() == (4 if "fail" in trouble else 3)


def test_without_the_network_runs_overlap_and_share_no_temporary_folder(library):
    set_containment(library, True)
    (temporary := library.root / "temporary").mkdir()
    library.env["TMPDIR"] = str(temporary)
    runs = make_runs_meet(library, "os.mkdir(os.environ['TMPDIR'] + '/taken')")
    report = library.verify(*library.contract("[tests]\nnetwork = false\ntimeout = 40\n"))
    assert (report.outcome, runs()) == (("pass",), 2)
    assert (temporary / "taken").is_dir()  # the claim ran as it would alone


def test_the_first_failure_is_shown_while_the_run_goes_on(library):
    library.append(TESTS, "\n\ndef test_slow():\n    __import__('time').sleep(300)\n")
    command = [*TRUEGREEN, "verify", "--timeout", "40"]
    with subprocess.Popen(command, cwd=library.cwd, env=library.env, stderr=subprocess.PIPE, text=True) as child:
        told = [child.stderr.readline(), child.stderr.readline()]
        child.terminate()
        child.communicate()
    assert told == ["truegreen: running the tests as delivered\n", f"truegreen: failing: {RED}\n"]
    assert child.returncode == 130  # no verdict had been reached
