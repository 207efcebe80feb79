from pathlib import Path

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


@pytest.mark.parametrize(
    ("typed", "added"),
    [
        ("claude", ("--allowedTools", "Bash(npm test:*)")),
        ("gemini", ("--allowed-tools", "run_shell_command(npm test)")),
        ("codex", ()),
        ("claude -p", ()),
    ],
)
def test_a_preset_is_allowed_the_test_command_and_no_more(typed, added):
    plain = headless_command(typed.split(), "")
    assert headless_command(typed.split(), "", tests=["npm test"]) == (*plain, *added)


@pytest.mark.parametrize(
    ("command", "allowed"), [("python -m pytest", "python"), ("cd tests && cd .. && python -m pytest", "sh")]
)
def test_the_command_that_a_preset_is_allowed_runs_the_tests(library, command, allowed):
    script = """
        [rule] = sys.argv[sys.argv.index("--allowedTools") + 1 :]
        command = rule.removeprefix("Bash(").removesuffix(":*)")
        assert f"Run tests with: {command}\\n" in prompt and "&&" not in command
        print(command.split()[0], subprocess.run(command, shell=True, capture_output=True, text=True).stdout)
    """
    without_a_real_one = [folder for folder in library.env["PATH"].split(":") if not Path(folder, "claude").exists()]
    library.env["PATH"] = ":".join([str(agent(library, script, "claude").parent), *without_a_real_one])
    contract = library.contract(f'[tests]\ncommand = "{command}"')
    said = library.judged("build", *TASK, *contract, "--attempts", "1", "--", "claude")["attempts"][0]["final_message"]
    assert (said.split()[0], "1 failed, 3 passed" in said) == (allowed, True)


def test_a_clean_tree_has_no_uncommitted_changes(library):
    assert library.judged("build", *TASK, "--", "true")["uncommitted"] is False
