"""Standard streams that are full, closed or slow."""

import json
import os
import subprocess
import time

import pytest

from kit.inside import call
from kit.repo import TRUEGREEN


def unread_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    return open(writing, "wb")


def start(repo, *arguments, **streams):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.run([*TRUEGREEN, *arguments], cwd=repo.cwd, env=repo.env, text=True, timeout=600, **pipes)


def test_a_lost_standard_error_costs_no_verdict_and_a_lost_output_is_an_error(tiny):
    with unread_pipe() as pipe:
        done = start(tiny, "verify", "--json", stderr=pipe)
        assert (done.returncode, json.loads(done.stdout)["verdict"]) == (0, "pass")
        done = start(tiny, "verify", stdout=pipe)
        assert (done.returncode, done.stderr.splitlines()[:-1]) == (
            2,
            ["truegreen: running the tests as delivered", "Error: Standard output cannot be written: Broken pipe."],
        )
        done = start(tiny, "log", stdout=pipe)
        assert (done.returncode, done.stderr) == (2, "")
    assert [each["verdict"] for each in json.loads(call(tiny, "log", "--json").stdout)["records"]] == ["pass"] * 2


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="only Linux has a device that is always full")
def test_an_error_that_cannot_be_printed_as_json_is_not_a_fail(repo):
    with open("/dev/full", "wb") as full:
        done = start(repo, "verify", "--json", "--no-such-flag", stdout=full)
    assert (done.returncode, "No space left on device" in done.stderr, "Traceback" in done.stderr) == (2, True, False)


def test_with_all_three_streams_closed_the_exit_code_is_the_verdict(tiny):
    assert tiny.run("sh", "-c", '"$@" <&- >&- 2>&-', "sh", *TRUEGREEN, "verify").returncode == 0


def test_a_slow_reader_of_a_non_blocking_pipe_gets_everything(repo):
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    name = "x" * 100_000
    with subprocess.Popen([*TRUEGREEN, name, "--json"], env=repo.env, stdout=writing), open(reading, "rb", 0) as pipe:
        os.close(writing)
        first = pipe.read(1)
        time.sleep(0.1)
        assert name in json.loads(first + pipe.readall())["findings"][0]["observed"]
