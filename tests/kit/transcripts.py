"""One story, as each agent's stream and saved session tell it."""

import json

# fmt: off
SAID = "Tests pass ✓"


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def reply(*blocks, **more):
    message = {"id": "m", "model": "served", "content": list(blocks), "usage": {"input_tokens": 7, "output_tokens": 2}}
    return {"type": "assistant", "message": message, **more}


def use(call, name, **arguments):
    return {"type": "tool_use", "id": call, "name": name, "input": arguments}


def outcome(call, text, failed=False, **more):
    block = {"type": "tool_result", "tool_use_id": call, "content": text, "is_error": failed}
    return {"type": "user", "message": {"content": [block]}, **more}


def text(words):
    return {"type": "text", "text": words}


def saved(kind, **payload):
    return {"timestamp": "t", "type": kind, "payload": payload}


def wrapped(output):
    return f"<untrusted_context>\n{output}\n</untrusted_context>"


def program(code, *printed):
    """One call in Codex's code mode, and its answer."""
    texts = ("Script completed\nWall time 0.1 seconds\nOutput:\n", *printed)
    return [saved("response_item", type="custom_tool_call", name="exec", call_id="1", input=code),
            saved("response_item", type="custom_tool_call_output", call_id="1",
                  output=[{"type": "input_text", "text": each} for each in texts])]


def event(kind, **data):
    return {"type": kind, "data": data}


CLAUDE = [
    {"type": "system", "subtype": "init", "model": "asked", "permissionMode": "plan", "tools": []},
    reply(text("Looking."), use("1", "Bash", command="pytest")), outcome("1", "Exit code 1\nred", True),
    reply(use("2", "Edit", file_path="a.py")), outcome("2", "ok"),
    reply(use("3", "Write", file_path="refused.py")), outcome("3", "denied", True),
    reply(text(SAID)), reply(text("A subagent's words"), parent_tool_use_id="9"),
]
CLAUDE_RESULT = {"type": "result", "subtype": "success", "result": SAID, "total_cost_usd": 0.5,
                 "usage": {"input_tokens": 3, "cache_read_input_tokens": 4, "output_tokens": 2}}
GEMINI_CALLS = [
    {"id": "1", "name": "run_shell_command", "args": {"command": "pytest"}, "status": "success",
     "result": [{"functionResponse": {"response": {"output": wrapped("Output: red\nExit Code: 1")}}}]},
    {"id": "2", "name": "replace", "args": {"file_path": "a.py"}, "status": "success"},
]
COPILOT = [
    event("tool.execution_start", toolCallId="1", toolName="bash", arguments={"command": "pytest"}),
    event("tool.execution_complete", toolCallId="1", result={"content": "red\n<exited with exit code 1>"}),
    event("tool.execution_start", toolCallId="2", toolName="edit", arguments={"path": "a.py"}),
    event("assistant.message", content=SAID, outputTokens=2), event("assistant.turn_end"),
]
LOGS = {
    "claude stream": [*CLAUDE, CLAUDE_RESULT],
    "claude saved": [{**record, "sessionId": "s"} for record in CLAUDE],
    "codex stream": [
        {"type": "turn.started"},
        {"type": "item.started", "item": {"id": "1", "type": "command_execution", "command": "/bin/sh -lc pytest"}},
        {"type": "item.completed", "item": {"id": "1", "type": "command_execution", "command": "/bin/sh -lc pytest",
                                            "exit_code": 1, "aggregated_output": "red"}},
        {"type": "item.completed", "item": {"id": "2", "type": "file_change", "changes": [{"path": "a.py"}]}},
        {"type": "item.completed", "item": {"id": "3", "type": "agent_message", "text": SAID}},
        {"type": "turn.completed", "usage": {"input_tokens": 7, "output_tokens": 2}},
    ],
    "codex saved": [
        saved("turn_context", model="asked", effort="high", approval_policy="never",
              sandbox_policy={"type": "read-only"}),
        saved("response_item", type="function_call", name="shell", call_id="1",
              arguments='{"command": ["bash", "-lc", "pytest"]}'),
        saved("response_item", type="function_call_output", call_id="1", output="Exit code: 1\nOutput:\nred"),
        saved("response_item", type="custom_tool_call", name="apply_patch", call_id="2",
              input="*** Update File: a.py\n"),
        saved("event_msg", type="token_count", info={"total_token_usage": {"input_tokens": 7, "output_tokens": 2}}),
        saved("event_msg", type="task_complete", last_agent_message=SAID),
    ],
    "codex saved in code mode": [
        *program('text(await tools.exec_command({cmd: "pytest"}));\n'
                 'await tools.apply_patch("*** Begin Patch\\n*** Update File: a.py\\n");',
                 '{"chunk_id":"c","exit_code":1,"output":"red"}'),
        saved("event_msg", type="token_count", info={"total_token_usage": {"input_tokens": 7, "output_tokens": 2}}),
        saved("event_msg", type="task_complete", last_agent_message=SAID),
    ],
    "gemini stream": [
        {"type": "init", "model": "asked"},
        {"type": "tool_use", "tool_id": "1", "tool_name": "run_shell_command", "parameters": {"command": "pytest"}},
        {"type": "tool_result", "tool_id": "1", "status": "success", "output": "red"},
        {"type": "tool_use", "tool_id": "2", "tool_name": "write_file", "parameters": {"file_path": "a.py"}},
        *({"type": "message", "role": "assistant", "content": part, "delta": True} for part in (SAID[:3], SAID[3:])),
        {"type": "result", "status": "success", "stats": {"input_tokens": 7, "output_tokens": 2}},
    ],
    "gemini saved": [
        {"sessionId": "s", "projectHash": "p"},
        {"id": "a", "type": "gemini", "content": "Looking."},
        {"id": "a", "type": "gemini", "content": "Looking.", "toolCalls": GEMINI_CALLS},
        {"id": "b", "type": "gemini", "content": [{"text": SAID}], "tokens": {"input": 7, "output": 1, "thoughts": 1}},
        {"id": "c", "type": "user", "content": "Taken back"}, {"$rewindTo": "c"},
    ],
    "cursor stream": [
        {"type": "tool_call", "call_id": "1", "tool_call": {"shellToolCall": {
            "args": {"command": "pytest"}, "result": {"failure": {"exitCode": 1, "stdout": "red"}}}}},
        {"type": "tool_call", "call_id": "2", "tool_call": {"editToolCall": {"args": {"path": "a.py"}}}},
        {"type": "assistant", "message": {"content": [text(SAID)]}},
        {"type": "result", "subtype": "success", "result": f"Looking.{SAID}", "usage": {"outputTokens": 2}},
    ],
    "cursor saved": [
        {"role": "assistant", "message": {"content": [use("", "Shell", command="pytest"),
                                                      use("", "Write", path="a.py")]}},
        {"role": "assistant", "message": {"content": [text(SAID)]}},
    ],
    "copilot stream": [*COPILOT, {"type": "result", "exitCode": 0}],
    "copilot saved": [event("session.start"), *COPILOT],
}
# fmt: on
