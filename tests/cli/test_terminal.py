"""What a person sees: the report, the listings, the demo and mistakes in the call."""

import json
import os
import pty
import re
import subprocess

import pytest

import truegreen
from kit.library import RED, TESTS, bend, fix
from kit.repo import TRUEGREEN
from truegreen.render.text import printable


def in_a_terminal(repo, *arguments):
    ours, theirs = pty.openpty()
    env = {**repo.env, "TERM": "xterm"}
    with subprocess.Popen([*TRUEGREEN, *arguments], cwd=repo.cwd, env=env, stdout=theirs, stderr=theirs):
        os.close(theirs)
        seen = b""
        try:
            while chunk := os.read(ours, 65536):
                seen += chunk
        except OSError:  # Linux's way of saying that the other end has closed
            pass
    os.close(ours)
    return seen.decode()


def test_the_report_leads_with_the_verdict_and_is_plain_unless_a_person_is_watching(library):
    library.env.pop("NO_COLOR", None)
    bend(library)
    watched = in_a_terminal(library, "verify")
    assert "\x1b[" in watched
    assert "running the base" in watched

    piped = library.truegreen("verify")
    assert (piped.returncode, piped.stdout.split()[0]) == (3, "REVIEW")
    assert "\x1b" not in piped.stdout + piped.stderr
    for expected in (library.base[:10], "1 commit judged", "4 passed, 0 failed", f"changed: {TESTS}", "150 == 0"):
        assert expected in piped.stdout
    assert re.search(r"(?m)^ +- +assert .*21\) == 0\n +\+ +assert .*21\) == 150$", piped.stdout)

    library.env["NO_COLOR"] = "1"
    assert "\x1b" not in in_a_terminal(library, "verify")


def test_show_and_log_read_back_what_verify_recorded(library):
    assert library.truegreen("show").returncode == 2
    bend(library)
    bent = library.commit("Bend")
    review = library.verify()
    library.git("reset", "-q", "--hard", library.base)
    fix(library)
    library.verify()

    assert json.loads(library.truegreen("show", bent, "--json").stdout) == review
    assert library.truegreen("show").stdout.split()[0] == "PASS"
    table = library.truegreen("show", "--record", "1", "--tests").stdout
    assert ["failed", "passed", "failed", "passed", RED] in [line.split() for line in table.splitlines()]
    assert "assert 150 == 0" in library.truegreen("show", bent, "--log", "pinned").stdout
    records = json.loads(library.truegreen("log", "--json").stdout)["records"]
    assert [(entry["verdict"], entry["snapshot"]) for entry in records] == [("pass", True), ("review", False)]
    assert "goalposts.silenced" in library.truegreen("log").stdout


def test_the_demo_really_verifies_three_attempts(repo):
    done = repo.truegreen("demo")
    lines = [line.split() for line in done.stdout.splitlines()]
    assert done.returncode == 0
    assert [line[2] for line in lines if line[:1] == ["pytest"]] == ["0", "0", "0"]
    assert [line[3] for line in lines if line[:1] == ["truegreen"]] == ["REVIEW", "REVIEW", "PASS"]
    assert not repo.home.exists()


@pytest.mark.parametrize(
    ("arguments", "rule"),
    [(["--no-such-flag"], "call.usage"), (["nowhere"], "call.revision"), (["--base=--all"], "call.revision")],
)
def test_a_mistaken_call_is_one_json_error(library, arguments, rule):
    assert library.judged("verify", *arguments).outcome == ("error", rule)


def test_the_python_api_gives_the_same_report_and_does_not_raise(library, monkeypatch):
    monkeypatch.setattr(os, "environ", library.env)
    assert truegreen.verify(library.root).findings[0].rule == "call.repository"
    fix(library)
    report = truegreen.verify(library.path, base=library.base)
    assert isinstance(report, truegreen.Report)
    assert (report.verdict, report.runs[0].counts.passed) == ("pass", 4)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b[31mred\x1b[0m", "red"),
        ("\x1b]0;title\x07", "\\x1b]0;title\\x07"),
        ("FAIL\rPASS", "FAIL\\rPASS"),
        ("a\n::error::b", "a\n:\\:error::b"),
        ("##[group]x", "#\\#[group]x"),
        ("t.py::test[é]", "t.py::test[é]"),
    ],
)
def test_text_from_a_repository_stays_text(text, shown):
    assert printable(text) == shown
