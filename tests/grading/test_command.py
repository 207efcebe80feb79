"""`truegreen bench grade`: its files, its summary, and going on after an interruption."""

import json
import os
import signal
import subprocess
import time

import pytest
from click.testing import CliRunner

from kit.grading import BUG, FIX, code
from kit.repo import TRUEGREEN
from truegreen.cli import bench
from truegreen.records.errors import CannotMeasure


def lines(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


@pytest.fixture
def call(clone, tmp_path):
    """The arguments for these predictions, of four instances that differ only in their ids."""

    def arguments(*predictions, settings='["town/library"]\ncommand = "python -m unittest"\n'):
        (tmp_path / "instances.json").write_text(json.dumps([clone.instance | {"instance_id": n} for n in "abcd"]))
        (tmp_path / "predictions").write_text("".join(json.dumps(clone.prediction(*p)) + "\n" for p in predictions))
        (tmp_path / "settings.toml").write_text(settings)
        files = [tmp_path / "instances.json", tmp_path / "predictions" if predictions else "gold"]
        options = ["--repos", clone.repos, "--settings", tmp_path / "settings.toml", "-o", tmp_path / "grades.jsonl"]
        return list(map(str, [*files, *options]))

    return arguments


def invoke(*arguments):
    return CliRunner().invoke(bench.grade_command, arguments, standalone_mode=False, catch_exceptions=False)


def test_each_model_gets_the_summary_that_swe_bench_would_give(call, tmp_path):
    first = [("junk", "one", "a"), (code(FIX), "one", "a"), (code(FIX), "one", "a"), (None, "one", "b")]
    arguments = call(*first, ("junk", "one", "c"), ("junk", "one", "x"), ("", "two\x1b[2J", "d"))
    done = invoke(*arguments, "--json", "--jobs", "2")
    one, two = json.loads(done.stdout)["models"].values()
    assert done.return_value == 1
    assert {name.removesuffix("_ids"): "".join(ids) for name, ids in one.items() if name.endswith("_ids")} == {
        "submitted": "abcx",
        "completed": "ac",
        "incomplete": "d",
        "resolved": "a",
        "unresolved": "c",
        "empty_patch": "b",
        "error": "x",
        "review": "",
        "duplicate": "a",
    }
    assert one["failure_reasons"] == {"b": "patch.empty", "c": "patch.not_applied", "x": "instance.unknown"}
    assert (one["total_instances"], one["resolved_instances"], two["empty_patch_ids"]) == (4, 1, ["d"])
    assert len(lines(tmp_path / "grades.jsonl")) == len(done.stderr.splitlines()) == 6

    again = invoke(*arguments)
    assert again.stderr == "truegreen: 6/6 x, one: error (instance.unknown)\n"
    assert "one  resolved 1 of 4 submitted" in again.stdout
    assert "No instance has the id x." in again.stdout
    assert "\x1b" not in again.stdout + done.stderr


def test_one_result_is_run_again_when_asked_or_when_its_settings_change(call, tmp_path):
    assert invoke(*call(), "--only", "b").return_value == 0
    assert invoke(*call(), "--only", "b").stderr == ""
    assert invoke(*call(), "--only", "b", "--fresh").stderr == "truegreen: 1/1 b, gold: pass\n"
    assert invoke(*call(settings='["town/library@1.0"]\nclone = "elsewhere"'), "--only", "b").return_value == 2
    assert [each["verdict"] for each in lines(tmp_path / "grades.jsonl")] == ["pass", "pass", "error"]


def test_an_interrupted_run_goes_on_without_losing_or_repeating_a_grade(clone, call, tmp_path):
    grades = tmp_path / "grades.jsonl"
    waits = code("import os, time\ntime.sleep(int(os.environ.get('NAP', 60)))\n" + BUG)
    arguments = call(("junk", "m", "a"), (waits, "m", "b"))
    with subprocess.Popen([*TRUEGREEN, "bench", "grade", *arguments], stderr=subprocess.PIPE, text=True) as run:
        assert "1/2 a" in run.stderr.readline()
        while not list(clone.home.glob("work/*/*/")):  # until a run is under way, whose checkout must then go
            assert run.poll() is None
            time.sleep(0.01)
        run.send_signal(signal.SIGTERM)
        assert (run.stderr.read(), run.wait(30)) == ("Interrupted. Run the same command to go on.\n", 130)
    assert not list(clone.home.glob("work/*/*/"))
    grades.write_text(grades.read_text() + grades.read_text()[:40])
    os.environ["NAP"] = "0"
    assert json.loads(invoke(*arguments, "--json").stdout)["resumed"] == 1
    assert [each["instance_id"] for each in lines(grades)] == ["a", "b"]


def test_a_file_that_holds_something_else_is_not_written_to(call, tmp_path):
    (tmp_path / "grades.jsonl").write_text("my notes")
    with pytest.raises(CannotMeasure, match="line 1 is not a grade"):
        invoke(*call())
    assert (tmp_path / "grades.jsonl").read_text() == "my notes"


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ("comand = 'x'", "line 1: there is no key `comand`. The nearest valid key is `command`"),
        ("[a]\ntimeout = 'long'", "line 2: `a.timeout`: expected a number"),
        ("[library]\ntimeout = 5", r'Did you mean \["town/library"\]'),
        ("[a-1.2]\ntimeout = 5", "Quote it"),
    ],
)
def test_a_mistake_in_the_settings_is_named(call, settings, said):
    with pytest.raises(CannotMeasure, match=said):
        invoke(*call(settings=settings))
