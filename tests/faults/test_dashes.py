"""A name that starts with `-` is never an option."""

import json

from kit.inside import call
from kit.workflow import agent
from truegreen.records.runs import Selection
from truegreen.records.runs import TestResult as Result
from truegreen.runners.cargo.toolchain import _filters


def test_a_revision_remote_or_step_is_never_an_option(tiny):
    trap = tiny.root / "trap"
    tiny.git("config", "remote.origin.url", f"--upload-pack=touch {trap}")
    for word in (f"--output={trap}", f"--upload-pack=touch {trap}", "--all"):
        lines = [["verify", f"--base={word}"], ["build", f"--base={word}", "--task", "t", "true"]]
        lines += [[*command.split(), "--", word] for command in ("show", "status", "gate", "evidence pull")]
        lines += [["evidence", "compare", "--", word, word], ["evidence", "pull"]]
        for line in lines:
            done = call(tiny, *line)
            assert (done.code, "itself failed" in done.stderr) == (2, False), line
    assert not trap.exists()


def test_a_step_cannot_be_named_like_an_option(tiny):
    report = json.loads(call(tiny, "status", "--json", *tiny.contract('[steps."--retry"]\nperson = true')).stdout)
    assert "cannot be a step's name" in report["findings"][0]["observed"]


def test_a_task_that_opens_with_a_dash_reaches_the_agent_as_no_option(tiny):
    builder = agent(tiny, "assert not sys.argv[1].startswith('-'); print(sys.argv[1].split()[0])")
    done = call(tiny, "build", "--json", "--attempts", "1", "--task=--force it", "--", builder, "{prompt}")
    assert json.loads(done.stdout)["attempts"][0]["final_message"] == "--force"


def test_a_doctest_in_a_file_named_like_an_option_is_chosen_by_the_rest_of_its_name():
    doctest = Result("src/-q.rs::crate (1)", "failed", "src/-q.rs::crate", "src/-q.rs")
    assert _filters(Selection((doctest,))) == ["q.rs"]
