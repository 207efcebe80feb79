"""Odd events, other agents' payloads, the guard on tool calls, and the fast paths."""

import json
import sys

import pytest

from kit.repo import TRUEGREEN
from truegreen.hooks.dialects import Reply, dialect_named, sender_of
from truegreen.hooks.events import may_claim
from truegreen.hooks.final_message import FinalMessage
from truegreen.hooks.fingerprint import fingerprint
from truegreen.hooks.guard import accepts_findings, files_written, switches_hooks_off

PATCH = "*** Begin Patch\n*** Update File: a.py\n*** Move to: b.py\n*** Delete File: c d.py\n*** End Patch"


@pytest.mark.parametrize(
    ("tool", "arguments", "files"),
    [
        ("Write", {"file_path": "a.py", "content": PATCH}, ["a.py"]),
        ("NotebookEdit", {"notebook_path": "a.ipynb"}, ["a.ipynb"]),
        ("create", '{"path": "a.py"}', ["a.py"]),
        ("apply_patch", PATCH, ["a.py", "b.py", "c d.py"]),
        ("Read", {"file_path": "a.py"}, []),
        ("str_replace_editor", {"command": "view", "path": "a.py"}, []),
        ("Edit", None, []),
        ("Bash", {"command": "echo x >> a.py && cat b.py | tee c.py"}, ["a.py", "c.py"]),
        ("Bash", {"command": "cd tests; git rm -f 'a b.py'\ncp c.py d.py"}, ["tests/a b.py", "tests/d.py"]),
        ("Bash", {"command": "sed -i s/1/2/ a.py"}, ["s/1/2/", "a.py"]),
        ("Bash", {"command": "cat > a.py <<EOF\nrm b.py\nit's\nEOF"}, ["a.py"]),
        ("Bash", {"command": "sed -n 1p a.py; pytest a.py 2>&1; git checkout -- a.py; grep 'rm a.py' b"}, []),
        ("Bash", {"command": "echo 'open"}, []),
    ],
)
def test_the_files_that_a_call_writes(tool, arguments, files):
    assert files_written(tool, arguments) == files


@pytest.mark.parametrize(
    ("script", "refused"),
    [
        ("truegreen pause", True),
        ("cd x && python -m truegreen init --undo", True),
        ("truegreen pause --resume", False),
        ("truegreen verify; git commit -m 'truegreen pause'", False),
    ],
)
def test_the_agent_may_not_switch_the_hooks_off(script, refused):
    assert switches_hooks_off("Bash", {"command": script}) == refused


@pytest.mark.parametrize(
    ("script", "refused"),
    [
        ("truegreen accept 3f2a91c0 --key ~/.ssh/id_ed25519", True),
        ("cd truegreen && yes a | uv run truegreen review", True),
        ("python -m truegreen approve tests --release", True),
        ("script -qc 'truegreen accept 3f2a91c0' /dev/null", True),
        ("bash -lc 'truegreen verify; truegreen review'", True),
        ("truegreen accept --help", False),
        ("truegreen verify -- make accept", False),
        ("git commit -m 'truegreen accept needs a terminal'", False),
        ("grep -r truegreen review", False),
    ],
)
def test_the_agent_may_not_accept_a_finding(script, refused):
    assert accepts_findings("Bash", {"command": script}) == refused


@pytest.mark.parametrize(
    ("payload", "sender", "kind"),
    [
        ({"hook_event_name": "Stop", "transcript_path": "/a/1.jsonl", "timestamp": "now"}, "claude", "stop"),
        ({"hook_event_name": "SubagentStop"}, "claude", "other"),
        ({"hook_event_name": "stop", "conversation_id": "1", "status": "completed"}, "cursor", "stop"),
        ({"hook_event_name": "stop", "conversation_id": "1", "status": "aborted"}, "cursor", "other"),
        ({"hook_event_name": "beforeShellExecution", "conversation_id": "1"}, "cursor", "tool"),
        ({"hook_event_name": "Stop", "transcript_path": "/a/events.jsonl", "timestamp": "now"}, "copilot", "stop"),
        ({"sessionId": "1", "toolName": "edit", "toolResult": {}}, "copilot", "other"),
    ],
)
def test_whose_payload_reached_claude_codes_hook(payload, sender, kind):
    assert sender_of(payload, "claude") == sender
    assert dialect_named(sender).read(payload).kind == kind


def test_cursor_shows_an_unchecked_success_in_the_chat_and_nothing_else():
    write = dialect_named("cursor").write
    assert "not verified" in json.loads(write("stop", Reply(notice="not verified", urgent=True)))["followup_message"]
    assert write("stop", Reply(notice="fail")) == "{}"


@pytest.mark.parametrize(
    ("message", "on_red", "on_green"),
    [
        ("The fine is computed in the function of that name.", False, False),
        ("All tests pass.", True, False),
        ("Done ✅", True, False),
        ("All 7 tests pass.", True, True),
        ("I committed it.", True, True),
        ("No test was touched.", True, True),
    ],
)
def test_which_messages_need_reading_on_an_unchanged_tree(message, on_red, on_green):
    assert (may_claim(message, green=False), may_claim(message, green=True)) == (on_red, on_green)


@pytest.mark.parametrize(
    "message",
    [
        "Lint is clean.",
        "ruff and mypy pass.",
        "`black --check .` passes.",
        "The build succeeds.",
        "A pure refactor.",
        "No behaviour change.",
        "Fully tested.",
        "Everything is committed.",
        "Created a.md.",
        "Status: done; format: pass",
    ],
)
def test_a_claim_that_a_green_tree_can_belie_is_not_passed_over(message):
    assert FinalMessage(message).statement.claims
    assert may_claim(message, green=True)


@pytest.mark.parametrize("event", ["", "[1]", "{broken", "[" * 200_000], ids=lambda event: event[:8])
def test_a_broken_event_blocks_nothing_and_is_not_taken_for_a_pass(repo, event):
    done = repo.truegreen("hook", "claude", stdin=event)
    assert done.returncode == 0
    assert list(json.loads(done.stdout)) == ["systemMessage"]
    assert "not verified" in done.stdout
    assert "ValueError" not in done.stdout


def test_a_wrong_call_does_not_exit_with_the_status_that_blocks(repo):
    assert repo.truegreen("hook", "nobody").returncode == 1
    assert repo.truegreen("hook", "claude", "--newer-flag", stdin='{"hook_event_name": 7, "cwd": []}').returncode == 0


def test_an_unusable_state_folder_is_reported_to_the_person(library):
    library.home.write_text("not a folder")
    done = library.truegreen("hook", "codex", stdin='{"hook_event_name": "Stop"}')
    assert (done.returncode, "not verified" in json.loads(done.stdout)["systemMessage"]) == (0, True)


def test_the_users_hooks_act_only_where_init_was_run(library):
    done = library.truegreen("hook", "codex", "--if-wired", stdin='{"hook_event_name": "Stop"}')
    assert (done.stdout, library.home.exists()) == ("", False)


def test_an_agent_that_also_runs_claude_codes_hooks_gets_one_answer(repo):
    repo.write("truegreen.toml", "")
    repo.commit()
    event = {"hook_event_name": "preToolUse", "conversation_id": "1", "tool_name": "Write"}
    event = json.dumps(event | {"tool_input": {"file_path": "truegreen.toml"}})
    assert json.loads(repo.truegreen("hook", "claude", stdin=event).stdout)["permission"] == "deny"
    repo.truegreen("init", "--agent", "cursor")
    assert repo.truegreen("hook", "claude", stdin=event).stdout == '{"permission": "allow"}\n'


def test_the_usual_events_load_nothing_heavy(library):
    while not fingerprint(str(library.path)):
        pass  # the files are too new to be told from their next versions

    def modules(name, **fields):
        event = json.dumps({"hook_event_name": name, "session_id": "1", **fields})
        done = library.run(sys.executable, "-X", "importtime", *TRUEGREEN[1:], "hook", "claude", stdin=event)
        assert done.stdout == "" or name == "SessionStart"  # which asks for the status line
        return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    heavy = {"click", "msgspec", "sqlite3", "rich"}
    assert "msgspec" in modules("SessionStart")
    assert not heavy & modules("UserPromptSubmit")
    assert not heavy & modules("PreToolUse", tool_name="Bash", tool_input={"command": "ls"})
    assert not heavy & modules("Stop", last_assistant_message="It is in the fine function.")
