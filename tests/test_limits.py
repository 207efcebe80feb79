"""Every input has a limit, the manual states it, and what is beyond it is refused unread."""

import json
import os
import re
import subprocess
import threading
from pathlib import Path

import pytest

from kit.repo import TRUEGREEN
from kit.workflow import FIX, agent
from truegreen.agents.transcripts import read_transcript
from truegreen.deliverables.examine import contract_from
from truegreen.deliverables.samples import read_set
from truegreen.deliverables.schemas import Schema
from truegreen.evidence.export import Key
from truegreen.evidence.opening import read_evidence
from truegreen.files import bounded
from truegreen.git.repository import Repository
from truegreen.git.trees import Tree
from truegreen.hooks.agent_settings import content_of
from truegreen.ledger.signers import read_signers
from truegreen.records import limits
from truegreen.runners.compiled import read_record
from truegreen.runners.junit_xml import read_cases
from truegreen.runners.node.events import Events
from truegreen.runners.output import lines_in
from truegreen.runners.python.events import EventReader

TEN_BYTES = limits.Limit("a note", 10, "call.note", "Say less.")


def sparse(file, size):
    with file.open("wb") as content:
        content.truncate(size)
    return file


def test_the_manual_has_the_same_table():
    page = (Path(__file__).parents[1] / "docs/reference/machine.md").read_text()
    in_code = [limit for limit in vars(limits).values() if isinstance(limit, limits.Limit)]
    stated = re.findall(r"(?m)^\| ([^|]+) \| ([\d,]+ \w+) \|", page)
    assert stated == [(limit.what, str(limit)) for limit in in_code]


def test_the_limit_itself_is_allowed_and_one_byte_more_is_not(tmp_path):
    assert bounded.read_file(sparse(tmp_path / "a", 10), TEN_BYTES) == bytes(10)
    with pytest.raises(limits.TooLarge) as refused:
        bounded.read_file(sparse(tmp_path / "a", 11), TEN_BYTES, "It")
    assert str(refused.value) == "It has 11 bytes, and the limit for a note is 10 bytes. Say less."


@pytest.mark.parametrize(
    ("limit", "read"),
    [
        (limits.CONTRACT, contract_from),
        (limits.SCHEMA, Schema.from_file),
        (limits.CALIBRATION_SET, lambda file: read_set(file, None)),
        (limits.REPORT, read_cases),
        (limits.REPORT, lambda file: list(lines_in(file))),
        (limits.MESSAGES, read_record),
        (limits.MESSAGES, lambda file: EventReader(file.parent).read()),
        (limits.MESSAGES, lambda file: Events(file).catch_up()),
        (limits.TRANSCRIPT, read_transcript),
        (limits.EVIDENCE, lambda file: read_evidence(str(file))),
        (limits.SIGNERS, read_signers),
        (limits.KEY, lambda file: Key.read(str(file), str)),
        (limits.HOOK_SETTINGS, content_of),
    ],
)
def test_each_reader_refuses_a_file_that_it_could_never_finish(tmp_path, limit, read):
    with pytest.raises(limits.TooLarge, match=f"{1 << 38:,} bytes, and the limit for {limit.what} is") as refused:
        read(sparse(tmp_path / "1", 1 << 38))
    assert refused.value.next_step == limit.next_step


def test_an_endless_device_is_refused(library):
    report = library.verify("--contract", "/dev/zero")
    assert report.outcome == ("error", "contract.invalid")
    assert "/dev/zero has at least" in report["findings"][0]["observed"]


def test_a_named_pipe_is_read_from_a_late_writer_and_refused_with_none(tmp_path, monkeypatch):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Timer(0.05, pipe.write_bytes, [b"in time"])
    writer.start()
    assert bounded.read_file(pipe, TEN_BYTES) == b"in time"
    writer.join()
    monkeypatch.setattr(bounded, "_WRITER_SECONDS", 0)
    with pytest.raises(OSError, match="Nothing writes to this pipe") as refused:
        bounded.read_file(pipe, TEN_BYTES)
    assert not isinstance(refused.value, BrokenPipeError)  # on which the command line exits without a word


def test_a_writer_that_has_the_pipe_open_may_take_its_time(monkeypatch):
    monkeypatch.setattr(bounded, "_WRITER_SECONDS", 0)
    with subprocess.Popen(["sh", "-c", "sleep 0.1; printf slow"], stdout=subprocess.PIPE) as writer:
        assert bounded.read_file(f"/dev/fd/{writer.stdout.fileno()}", TEN_BYTES) == b"slow"


def test_an_endless_hook_event_is_not_verified_and_blocks_nothing(repo):
    with open("/dev/zero", "rb") as endless:
        done = subprocess.run([*TRUEGREEN, "hook", "claude"], stdin=endless, env=repo.env, capture_output=True)
    assert done.returncode == 0
    assert re.search("not verified.*the limit for a hook event is 64 MiB", json.loads(done.stdout)["systemMessage"])


def test_a_committed_file_is_refused_by_its_size_and_the_next_one_is_still_read(repo):
    repo.write_all({"long": "x" * 11, "short": "x"})
    with Repository(repo.path, repo.home) as repository:
        tree = Tree(repository, repo.commit())
        with pytest.raises(limits.TooLarge, match="long has 11 bytes"):
            tree.read("long", TEN_BYTES)
        assert tree.read("short", TEN_BYTES) == b"x"


def test_a_command_that_prints_beyond_the_limit_is_stopped_and_not_judged(repo):
    repo.write("flood.py", f"import os, time\nos.ftruncate(1, {limits.OUTPUT.most + 1})\ntime.sleep(600)\n")
    repo.mark_base()
    report = repo.verify(*repo.contract('[tests]\ncommand = "python flood.py"\nrunner = "tap"\n'))
    assert report.outcome == ("error", "run.too_much_output")
    assert "the limit for a command's output is 4 GiB" in report["findings"][0]["observed"]


def test_the_work_of_an_agent_that_prints_too_much_is_kept_and_is_no_pass(library):
    lowered = "from truegreen.records import limits; limits.AGENT_OUTPUT.most = 1024"
    command = [TRUEGREEN[0], "-c", f"{lowered}; from truegreen.__main__ import main; main()"]
    done = library.run(*command, "build", "--json", "--task", "Fix.", "--", agent(library, f"{FIX}; print('x' * 2000)"))
    built = json.loads(done.stdout)
    assert (built["verdict"], built["findings"][0]["rule"]) == ("error", "run.too_much_output")
    assert library.git("diff", "--name-only", "main", built["branch"]) == "library/fines.py"
