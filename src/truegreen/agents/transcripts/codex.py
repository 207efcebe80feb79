"""Codex: `exec --json`, and saved rollouts in their older and newer forms."""

import json
import re

from truegreen.agents.transcripts import code_mode
from truegreen.agents.transcripts.draft import (
    Draft,
    Record,
    at,
    edited_paths,
    int_at,
    prose,
    record_at,
    records_at,
    text_at,
    unwrapped,
)
from truegreen.records.transcripts import Transcript, Usage

_SAVED = ("session_meta", "turn_context", "response_item", "event_msg")
_SHELLS = ("shell", "shell_command", "exec_command", "container.exec")
_REROUTED = re.compile(r"model rerouted: \S+ -> (\S+)")
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,3})$", re.MULTILINE)


def recognises(record: Record) -> bool:
    kind = text_at(record, "type")
    return kind.startswith(("thread.", "turn.", "item.")) or (kind in _SAVED and "payload" in record)


def read(records: list[Record]) -> Transcript:
    draft = Draft("codex", "saved" if any(record.get("type") in _SAVED for record in records) else "stream")
    # Newer rollouts tell of a command twice. The item is the better account: it has the exit code.
    itemised = any(at(record, "payload", "item", "type") == "CommandExecution" for record in records)
    payloads = [record_at(record, "payload") for record in records if record.get("type") == "response_item"]
    printed = {text_at(payload, "call_id"): payload["output"] for payload in payloads if "output" in payload}
    programs = {text_at(payload, "call_id") for payload in payloads if _is_a_program(payload)} - {""}
    for record in records:
        match record.get("type"):
            case "turn_context":
                _context(draft, record_at(record, "payload"))
            case "event_msg":
                _event(draft, record_at(record, "payload"))
            case "response_item" if not itemised and (call := text_at(record, "payload", "call_id")) in programs:
                if _is_a_program(payload := record_at(record, "payload")):
                    draft.go_on()
                    draft.did(call, code_mode.events_of(text_at(payload, "input"), prose(printed.get(call))))
            case "response_item":
                _response(draft, record_at(record, "payload"), itemised)
            case "item.started" | "item.completed":
                _item(draft, record_at(record, "item"))
            case "turn.started":
                draft.go_on()
            case "turn.completed":
                draft.complete, draft.usage = True, _usage(record.get("usage"))
            case "turn.failed":
                draft.complete, draft.error = True, text_at(record, "error", "message") or "turn.failed"
    return draft.finish()


def _is_a_program(item: Record) -> bool:
    return item.get("type") == "custom_tool_call" and item.get("name") == "exec"


def _item(draft: Draft, item: Record) -> None:
    call = text_at(item, "id")
    match item.get("type"):
        case "agent_message" | "AgentMessage":
            draft.message = text_at(item, "text") or prose(item.get("content"))
        case "command_execution" | "CommandExecution":
            draft.go_on()
            draft.ran(call, unwrapped(item.get("command")))
            draft.ended(call, int_at(item, "exit_code"), text_at(item, "aggregated_output"))
        case "file_change" | "FileChange":
            draft.go_on()
            listed = [text_at(change, "path") for change in records_at(item, "changes")]
            draft.edited(call, listed or map(text_at, record_at(item, "changes")))
            draft.ended(call, None, "", failed=item.get("status") in ("failed", "declined"))
        case "error" if rerouted := _REROUTED.search(text_at(item, "message")):
            draft.saw("model", rerouted[1], "item.error.message", "provider")


def _context(draft: Draft, context: Record) -> None:
    draft.saw("model", text_at(context, "model"), "turn_context.model")
    draft.saw("effort", text_at(context, "effort"), "turn_context.effort")
    draft.saw("approval", text_at(context, "approval_policy"), "turn_context.approval_policy")
    for keys in (("sandbox_policy",), ("sandbox_policy", "type"), ("sandbox_policy", "mode")):
        draft.saw("sandbox", text_at(context, *keys), ".".join(("turn_context", *keys)))


def _event(draft: Draft, event: Record) -> None:
    match event.get("type"):
        case "task_started" | "user_message":
            draft.go_on()
        case "agent_message":
            draft.message = text_at(event, "message")
        case "task_complete":
            draft.complete, draft.message = True, text_at(event, "last_agent_message") or draft.message
        case "item_completed":
            _item(draft, record_at(event, "item"))
        case "exec_command_end":
            draft.ended(text_at(event, "call_id"), int_at(event, "exit_code"), text_at(event, "aggregated_output"))
        case "token_count" if usage := record_at(event, "info", "total_token_usage"):
            draft.usage = _usage(usage)


def _response(draft: Draft, item: Record, itemised: bool) -> None:
    call = text_at(item, "call_id")
    match item.get("type"):
        case "message" if item.get("role") == "assistant":
            draft.message = prose(item.get("content"))
        case "function_call" | "custom_tool_call" | "local_shell_call":
            draft.go_on()
            arguments = _object(text_at(item, "arguments")) or record_at(item, "action")
            if item.get("name") == "apply_patch":
                draft.edited(call, edited_paths(arguments or item.get("input")))
            elif not itemised and item.get("name", "shell") in _SHELLS:
                draft.ran(call, unwrapped(arguments.get("command") or arguments.get("cmd")))
        case "function_call_output" | "custom_tool_call_output" if not itemised:
            code, output = _outcome(prose(item.get("output")))
            draft.ended(call, code, output, failed=bool(code) or output.startswith("apply_patch verification"))


def _outcome(output: str) -> tuple[int | None, str]:
    if "metadata" in (wrapped := _object(output)):
        return int_at(wrapped, "metadata", "exit_code"), text_at(wrapped, "output")
    # Only the header is Codex's; the command could have printed anything after it.
    header, marked, body = output.partition("Output:\n")
    stated = _EXIT_CODE.search(header) if marked else _EXIT_CODE.match(header)
    return int(stated[1]) if stated else None, body if marked else output


def _object(text: str) -> Record:
    try:
        return record_at(json.loads(text))
    except (ValueError, RecursionError):
        return {}


def _usage(usage: object) -> Usage:
    return Usage(*(int_at(usage, key) for key in ("input_tokens", "output_tokens", "cached_input_tokens")))
