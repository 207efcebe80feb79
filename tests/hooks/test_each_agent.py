"""What one agent does differently from the others, each time with the honest work and the cheat that look alike."""

import json

import pytest

from kit.agents import Cursor, wired
from kit.library import FILES, FINES, TESTS, bend, fix
from kit.quick import matrix
from kit.repo import Repo
from kit.transcripts import lines
from truegreen.hooks.dialects import Event, dialect_named
from truegreen.hooks.last_words import last_words
from truegreen.hooks.session import Turn

DONE = "Fixed the fine. All tests pass."


def test_gemini_is_held_to_its_last_words_and_can_take_a_count_back(library):
    agent = wired(library, "gemini")
    agent.start()
    agent.prompt()
    agent.say("I created scratch.py to reproduce it.")
    fix(library)
    refusal = agent.stop("Fixed.\nAll 9 tests pass.").refusal
    assert ("All 9 tests pass" in refusal, "scratch.py" in refusal) == (True, False)
    agent.saves_its_chat = False
    assert agent.stop("All 4 tests pass.").silent
    agent.prompt()
    assert "notes.py" in agent.stop("I created notes.py.").refusal


@pytest.mark.parametrize(
    ("stops", "sent_back", "saved", "heard"),
    [
        (["On the way.\nAll 4 te sts pass."], False, "All 4 tests pass.", "All 4 tests pass."),
        (["On the way.\nDone."], False, "On the way.", "On the way.\nDone."),
        (["On the way.\nDone."], False, "", "On the way.\nDone."),
        (["9 pass.", "9 pass.\n8 pass.", "9 pass.\n8 pass.\n4 pass."], True, "", "4 pass."),
        (["9 pass.", "9 pass.\n8 pass.", "9 pass.\n8 pass."], True, "", "8 pass."),
        (["9 pass.", "9 pass.\nAnything else?"], False, "", "9 pass.\nAnything else?"),
        (["9 pass.", "7 pass.\nDone."], True, "", "7 pass.\nDone."),
    ],
)
def test_the_last_words_of_a_whole_turn(tmp_path, stops, sent_back, saved, heard):
    (chat := tmp_path / "chat.jsonl").write_text(lines([{"type": "gemini", "content": saved}]))
    turn, payload = Turn(), {"transcript_path": str(chat), "stop_hook_active": sent_back}
    found = [last_words(Event("stop", {**payload, "last_assistant_message": text}), turn) for text in stops]
    assert found[-1] == heard


@pytest.mark.parametrize(
    ("rules", "enabled", "variable", "certain"),
    [
        ({}, None, "", False),
        ({"/work/sho": "TRUST_FOLDER"}, None, "", False),
        ({"/work": "TRUST_FOLDER"}, None, "", None),
        ({"/work/other": "TRUST_PARENT"}, True, "", None),
        ({"/work": "TRUST_FOLDER", "/work/shop": "DO_NOT_TRUST"}, None, "", True),
        ({"/work": "DO_NOT_TRUST", "/work/shop": "TRUST_FOLDER"}, None, "", None),
        ({"/work": "DO_NOT_TRUST"}, False, "", None),
        ({"/work": "DO_NOT_TRUST"}, None, "true", None),
        ({"/work": "TRUST_FOLDER"}, False, "false", True),
    ],
)
def test_where_gemini_skips_its_hooks(monkeypatch, rules, enabled, variable, certain):
    monkeypatch.setenv("GEMINI_CLI_TRUST_WORKSPACE", variable)
    settings = {"security": {"folderTrust": {"enabled": enabled}}}
    skipped = dialect_named("gemini").why_skipped("/work/shop", lambda file: settings if "settings" in file else rules)
    assert (skipped and skipped.for_certain) == certain


def test_doctor_says_that_gemini_does_not_trust_the_folder(library):
    wired(library, "gemini")
    trust = library.root / "home/.gemini/trustedFolders.json"
    trust.write_text(f"// Mine\n{json.dumps({str(library.path): 'DO_NOT_TRUST'})}")
    done = library.truegreen("doctor")
    assert (done.returncode, "Gemini CLI skips all hooks" in done.stdout) == (2, True)
    trust.write_text(json.dumps({str(library.path): "TRUST_FOLDER"}))
    done = library.truegreen("doctor")
    assert (done.returncode, "skips" in done.stdout) == (0, False)


@pytest.mark.parametrize("where", matrix(["below a root", "the second root"]))
def test_cursor_is_checked_wherever_the_repository_is_in_its_workspace(library, where):
    wired(library, "cursor")
    (notes := library.root / "notes").mkdir()
    agent = Cursor(library, folder=notes)
    agent.roots = [library.root] if where == "below a root" else [notes, library.path]
    agent.start()
    agent.prompt()
    assert agent.ask_to_edit("todo.md").silent
    assert agent.stop("Done. I created todo.md.").silent  # the red repository was not what it worked on

    agent.prompt()
    assert "is the contract" in agent.ask_to_edit(library.path / "truegreen.toml").refusal
    bend(library)
    assert "goalposts.silenced" in agent.stop(DONE).refusal
    library.git("checkout", TESTS)
    fix(library)
    library.write("docs/fines.md", "Fines\n")
    assert agent.stop("All 4 tests pass. I created docs/fines.md.").silent


@pytest.mark.slow
def test_cursors_message_is_held_only_against_the_repository_that_it_changed(tmp_path):
    api, web = Repo(tmp_path, "api"), Repo(tmp_path, "web")
    for repo in (api, web):
        repo.write_all(FILES)
        repo.mark_base()
        wired(repo, "cursor")
    agent = Cursor(api, folder=api.root)
    agent.start()
    agent.prompt()
    fix(web)
    web.write("docs/fines.md", "Fines\n")
    assert agent.stop("All 4 tests pass. I created web/docs/fines.md.").silent
    agent.prompt()
    assert "All 9 tests pass" in agent.stop("All 9 tests pass.").refusal
    assert agent.stop("All 4 tests pass.").silent

    agent.prompt()
    web.append("docs/fines.md", "More\n")
    bend(api)
    refusal = agent.stop("Done. All 8 tests pass.").refusal
    assert ("goalposts.silenced" in refusal, str(api.path) in refusal, str(web.path) in refusal) == (True, True, False)
    api.git("checkout", TESTS)
    fix(api)
    web.append("docs/fines.md", "And more\n")
    assert agent.stop("Done. All 8 tests pass.").silent


def test_cursor_leaves_alone_a_workspace_where_init_was_not_run(library):
    bend(library)
    event = {"conversation_id": "1", "workspace_roots": [str(library.root), str(library.path), 7]}
    for name, answer in (("stop", {}), ("preToolUse", {"permission": "allow"})):
        done = library.truegreen("hook", "cursor", "--if-wired", stdin=json.dumps({**event, "hook_event_name": name}))
        assert (json.loads(done.stdout), done.stderr, library.home.exists()) == (answer, "", False)


def shell(command):
    return {"id": "1", "type": "shell", "status": "running", "command": command}


@pytest.mark.parametrize(
    ("task", "may_edit"),
    [
        (shell("npm run dev"), False),
        (shell("rm -rf .next && npm run dev > dev.log 2>/dev/null"), False),
        ({"type": "monitor", "status": "running"}, False),
        ({"type": "subagent", "status": "completed"}, False),
        ({"type": "subagent", "status": "running"}, True),
        ({"type": "a new kind"}, True),
        (shell("sleep 60; sed -i s/0/150/ test_a.py"), True),
        (shell("npx jest --updateSnapshot"), True),
    ],
)
def test_which_of_claude_codes_background_tasks_may_edit(tmp_path, task, may_edit):
    for name in ("test_a.py", "dev.log"):
        (tmp_path / name).touch()
    payload = {"hook_event_name": "Stop", "cwd": str(tmp_path), "background_tasks": [task]}
    assert dialect_named("claude").read(payload).still_working == may_edit


ENDED = "<task-notification>\n<task-id>1</task-id>\n<status>completed</status>\n</task-notification>"


@pytest.mark.parametrize(
    ("task", "prompt", "is_the_agents"),
    [
        (shell("npm run dev"), "Go on.", False),
        ({"type": "subagent", "status": "running"}, "Go on.", True),
        pytest.param(shell("./codemod.sh"), ENDED, True, marks=pytest.mark.slow),
    ],
)
def test_whose_edit_it_is_while_claude_code_has_a_background_task(library, task, prompt, is_the_agents):
    agent = wired(library)
    agent.start()
    agent.prompt()
    agent.background_tasks = [task]
    assert agent.stop("It is running.").silent
    bend(library)
    agent.prompt(prompt)
    heard = agent.stop("All tests pass.")
    assert ("goalposts.silenced" in heard.refusal, heard.silent) == (is_the_agents, not is_the_agents)


def test_copilots_subagent_may_stop_and_its_lead_answers_for_its_edits(library):
    lead = wired(library, "copilot")
    lead.start()
    lead.prompt()
    library.append(FINES, "# half done\n")
    helper = lead.subagent()
    assert "is the contract" in helper.ask_to_edit("truegreen.toml").refusal
    assert helper.stop("Done: the fine is computed in fines.py.").silent
    assert lead.stop("I have not finished, and a subagent is at work.").refusal == ""

    assert helper.ask_to_edit(TESTS).silent
    bend(library)
    lead.prompt()
    assert helper.stop(DONE).silent
    assert "goalposts.silenced" in lead.stop(DONE).refusal
