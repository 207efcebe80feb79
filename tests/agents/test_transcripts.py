import json

import pytest

from kit.transcripts import CLAUDE, CLAUDE_RESULT, LOGS, SAID, lines, outcome, program, reply, saved, use, wrapped
from truegreen.agents.transcripts import parse_transcript, read_transcript
from truegreen.records.errors import CannotMeasure
from truegreen.records.transcripts import Command, Edit, LoggedSetting, Transcript, Usage


def parse(records):
    return parse_transcript(lines(records).encode())


@pytest.mark.parametrize("name", LOGS)
def test_each_format_tells_the_same_story(name):
    found = parse(LOGS[name])
    run, edit = found.events
    assert (f"{found.agent} {found.form}", found.final_message, found.complete) == (
        " ".join(name.split()[:2]),
        SAID,
        True,
    )
    assert (run.text, edit) == ("pytest", Edit("a.py"))
    assert run.exit_code == (None if name in ("gemini stream", "cursor saved") else 1)
    assert found.usage.output_tokens == (None if name == "cursor saved" else 2)


@pytest.mark.parametrize("name", LOGS)
def test_a_log_that_was_cut_off_is_incomplete(name):
    found = parse_transcript(lines(LOGS[name]).encode()[:-8])
    assert (found.agent, found.complete, found.unreadable_lines) == (name.split()[0], False, 1)


def damaged(value):
    """The value with one part at a time replaced by something of another type."""
    yield from (None, [[]], {"a": 1}, 7)
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        for part in damaged(value[key]):
            copy = value.copy()
            copy[key] = part
            yield copy


@pytest.mark.parametrize("name", LOGS)
def test_a_field_of_the_wrong_type_is_passed_over(name):
    for index, record in enumerate(LOGS[name]):
        for changed in damaged(record):
            log = [*LOGS[name][:index], changed, *LOGS[name][index:]]
            assert isinstance(parse(log).final_message, str)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("content", [lines(LOGS["codex stream"]), f"{SAID}\n"], ids=["stream", "text"])
def test_encodings_and_line_endings_make_no_difference(content, encoding):
    assert parse_transcript(content.replace("\n", "\r\n").encode(encoding)).final_message == SAID


def test_settings_keep_their_field_and_origin():
    assert parse(LOGS["claude stream"]).settings == (
        LoggedSetting("model", "asked", "system/init.model", "echo"),
        LoggedSetting("approval", "plan", "system/init.permissionMode", "echo"),
        LoggedSetting("model", "served", "assistant.message.model", "provider"),
    )
    assert {(s.name, s.value, s.origin) for s in parse(LOGS["codex saved"]).settings} == {
        ("model", "asked", "echo"),
        ("effort", "high", "echo"),
        ("approval", "never", "echo"),
        ("sandbox", "read-only", "echo"),
    }


def test_usage_includes_cached_tokens_and_cost():
    assert parse([CLAUDE_RESULT]).usage == Usage(7, 2, 4, 0.5)


@pytest.mark.parametrize(("details", "code"), [({}, 0), ({"backgroundTaskId": "b"}, None)])
def test_no_error_means_0_only_for_a_command_that_ended(details, code):
    log = [reply(use("1", "Bash", command="make")), outcome("1", "", tool_use_result=details)]
    assert parse(log).events == (Command("make", code),)


def test_an_error_is_not_a_final_message():
    found = parse([{**CLAUDE_RESULT, "is_error": True, "result": "Rate limit"}])
    assert (found.final_message, found.error) == ("", "Rate limit")


def test_words_before_a_tool_call_are_not_the_final_message():
    found = parse(CLAUDE[:3])
    assert (found.final_message, found.complete) == ("", False)


def test_newer_codex_rollouts_count_a_command_once():
    item = {"type": "CommandExecution", "id": "x", "command": ["sh", "-c", "pytest"], "exit_code": 1}
    log = [*LOGS["codex saved"][:3], saved("event_msg", type="item_completed", item=item)]
    assert parse(log).events == (Command("pytest", 1),)


RED, GREEN = '{"exit_code":1,"output":"red"}', '{"chunk_id":"c","exit_code":0,"output":"ok"}'
BOTH = "text(await Promise.allSettled([tools.exec_command({cmd: 'ls'}), tools.exec_command({cmd: `make`})]))"


@pytest.mark.parametrize(
    ("code", "printed", "events"),
    [
        ('text(await tools.exec_command({"cmd": "echo \\"a\\""}))', GREEN, [Command('echo "a"', 0, "ok")]),
        ("const cmd = 'make'; text((await tools.exec_command({cmd})).output)", "red", [Command("make", None, "red")]),
        ("text(await tools.exec_command({cmd: 'make'}))", '{"session_id":7,"output":""}', [Command("make")]),
        (BOTH, f'[{{"value":{GREEN}}},{{"value":{RED}}}]', [Command("ls", 0, "ok"), Command("make", 1, "red")]),
        (BOTH, GREEN, [Command("ls"), Command("make")]),
        ("const p = `*** Add File: a.py\n+x`; await tools.apply_patch(p)", "", [Edit("a.py")]),
        ("await tools.apply_patch('*** Add File: a.py')", "apply_patch verification failed", []),
        ("await tools.exec_command({cmd: `pytest ${file}`})", GREEN, []),
        ("// tools.exec_command({cmd: 'make'})\ntext(\"tools.exec_command({cmd: 'make'})\")", GREEN, []),
        ("tools.exec_command(); tools.exec_command({cmd: ", "", []),
    ],
)
def test_what_a_program_in_codexs_code_mode_did(code, printed, events):
    assert list(parse(program(code, printed)).events) == events


def test_a_command_in_code_mode_that_is_also_an_item_counts_once():
    item = {"type": "CommandExecution", "id": "x", "command": ["sh", "-c", "make"], "exit_code": 1}
    log = [*program("tools.exec_command({cmd: 'make'})"), saved("event_msg", type="item_completed", item=item)]
    assert parse(log).events == (Command("make", 1),)


@pytest.mark.parametrize(
    ("output", "code"),
    [
        ("Output: ok\nProcess Group PGID: 7", 0),
        ("Output: red\nExit Code: 2", 2),
        ("Output: (empty)\nSignal: 9", None),
        ("Command moved to background (PID: 7).", None),
        ("A model's summary of the output.", None),
    ],
)
def test_geminis_wrapped_output_gives_the_exit_code(output, code):
    result = [{"functionResponse": {"response": {"output": wrapped(output)}}}]
    call = {"id": "1", "name": "run_shell_command", "args": {"command": "make"}, "status": "success", "result": result}
    assert parse([{"type": "gemini", "toolCalls": [call]}]).events == (Command("make", code, output),)


def test_an_indented_object_may_follow_start_up_notices():
    stats = {"models": {"asked": {"tokens": {"prompt": 7, "candidates": 2}}}}
    found = parse_transcript(b"Loaded.\n" + json.dumps({"response": SAID, "stats": stats}, indent=2).encode())
    assert (found.agent, found.final_message, found.usage) == ("gemini", SAID, Usage(7, 2))


def test_a_message_that_shows_a_log_line_is_text():
    message = 'It prints:\n```\n{"type": "turn.started"}\n```\nAll tests pass.'
    assert parse_transcript(message.encode()) == Transcript(final_message=message)


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (b'{"said": "Tests pass"}', "no known agent"),
        (b'{"type": "res', "broken"),
        (b"\x1f\x8b\x08", "compressed"),
    ],
)
def test_what_cannot_be_read_is_refused(data, problem):
    with pytest.raises(CannotMeasure, match=problem):
        parse_transcript(data)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(CannotMeasure, match="No such file"):
        read_transcript(tmp_path / "none")


def test_a_log_that_is_only_wrapped_in_a_fence_is_a_log():
    assert parse_transcript(f"```json\n{lines(LOGS['codex stream'])}```".encode()).final_message == SAID
