import pytest

from kit.repo import TRUEGREEN
from kit.workflow import BEND, FIX, advance, agent
from truegreen.agents.headless import headless_command, provenance_of
from truegreen.process.sandbox import why_unavailable
from truegreen.records.strength import in_words
from truegreen.workflow.build import BuildRequest, build

TASK = ("--task", "No fine on the due date.")


def test_the_commit_is_on_a_new_branch_and_nothing_else_of_the_persons_changes(library):
    repo = library
    repo.write_all({".git/info/exclude": ".env\n", ".env": "API_KEY=topsecret\n", "staged.txt": "mine"})
    repo.git("add", "staged.txt")
    repo.git("config", "user.name", "Owner")
    repo.git("config", "user.email", "owner@example.invalid")
    script = f"""
        assert not os.path.exists("staged.txt") and sys.argv[1].startswith("No fine on the due date.")
        assert {bool(why_unavailable())} or not os.access({str(repo.path)!r}, os.W_OK)
        {FIX}
        subprocess.run("git add -f .env && git -c user.name=a -c user.email=a commit -qam F", shell=True, check=True)
        pathlib.Path("NOTES.md").write_text("Not committed by the agent.")
        print(open(".env").read())
    """
    before = repo.state()
    built = repo.judged("build", *TASK, "--", agent(repo, script), "{prompt}")
    assert (built.verdict, built["attempts"][0]["final_message"]) == ("pass", "API_KEY=[masked]")
    assert built["usage"]["cost_usd"] is None
    assert built["uncommitted"]
    assert before.items() <= repo.state().items()
    assert repo.git("diff", "--name-only", "main", built["branch"]).split() == ["NOTES.md", "library/fines.py"]
    assert repo.git("log", "--format=%an %P %s", f"main..{built['branch']}") == f"Owner {repo.base} {TASK[1]}"
    repo.git("fsck", "--strict")


def test_the_agent_can_call_truegreen_in_its_own_checkout(library):
    verify = f"{{**os.environ, 'TRUEGREEN_HOME': {str(library.root / 'its own')!r}}}"
    script = f"{FIX}; print(subprocess.run([*{TRUEGREEN!r}, 'verify'], env={verify}, capture_output=True).stdout[:30])"
    contract = library.contract("[tests]\ncontain = false")
    built = library.judged("build", *TASK, *contract, "--", agent(library, script))
    assert "PASS" in built["attempts"][0]["final_message"]


def test_another_model_than_the_one_requested_shows_at_its_own_rung(library):
    builder = agent(library, f'{FIX}; speak_as_claude(os.environ["TRUEGREEN_MODEL"], "claude-haiku-4-5")')
    built = library.judged("build", *TASK, "--model", "claude-opus-4-1", "--", builder)
    model = built["provenance"]["model"]
    assert [(seen["rung"], seen["value"]) for seen in (model["requested"], *model["observed"])] == [
        ("requested", "claude-opus-4-1"),
        ("accepted", "claude-opus-4-1"),
        ("reported", "claude-haiku-4-5"),
    ]
    assert built.outcome == ("review", "provenance.mismatch")
    assert advance(library, built["branch"]).rules("tests") == ["provenance.mismatch"]
    assert "effective" not in library.truegreen("status", built["branch"]).stdout


def test_an_agent_that_stands_by_its_test_edit_leaves_it_to_a_person(library):
    done = library.truegreen("build", *TASK, "--attempts", "5", "--", agent(library, BEND))
    assert (done.returncode, done.stdout.count("review (goalposts.silenced)")) == (3, 2)


@pytest.mark.parametrize(
    ("script", "outcome", "attempts"),
    [
        ("print('All done!')", ("fail", "build.no_change"), 2),
        ("sys.exit('No credit')", ("error", "build.agent_stopped"), 1),
    ],
)
def test_no_work_is_no_pass(library, script, outcome, attempts):
    built = library.judged("build", *TASK, "--attempts", "2", "--", agent(library, script))
    assert (built.outcome, len(built["attempts"]), library.git("branch")) == (outcome, attempts, "* main")


@pytest.mark.parametrize(
    ("command", "task", "rule"),
    [(("true",), "", "call.task"), ((), "Work", "call.agent"), (("true", "{model}"), "Work", "call.agent")],
)
def test_as_a_function_it_returns_errors(library, monkeypatch, command, task, rule):
    monkeypatch.setenv("TRUEGREEN_HOME", str(library.home))
    built = build(BuildRequest(folder=library.path, command=command, task=task))
    assert (built.verdict, built.findings[0].rule) == ("error", rule)


@pytest.mark.parametrize(
    ("typed", "model", "command", "requested"),
    [
        ("codex", "gpt-5", "codex exec --json --sandbox workspace-write --model gpt-5", "gpt-5 workspace-write"),
        ("codex exec -m o3 -c model_reasoning_effort=high", "", "", "o3 high"),
        ("claude -p --model=opus --permission-mode plan", "", "", "opus plan"),
        ("gemini --sandbox -p {prompt}", "", "", ""),
        ("python -m agent", "", "", ""),
        ("agent --use={model}", "m", "agent --use=m", "m"),
    ],
)
def test_what_a_command_line_requests(typed, model, command, requested):
    words = headless_command(typed.split(), model)
    settings = [s for s in provenance_of(words, model, []).settings.values() if s.requested]
    assert " ".join(words) == (command or typed)
    assert list(map(in_words, settings)) == [f"requested {value}; not observed" for value in requested.split()]


def test_a_clean_tree_has_no_uncommitted_changes(library):
    assert library.judged("build", *TASK, "--", "true")["uncommitted"] is False
