"""Gemini CLI: `--output-format json` and `stream-json`, and saved chats as JSON or JSON lines."""

import re

from truegreen.agents.transcripts.draft import (
    Draft,
    Record,
    edited_paths,
    int_at,
    prose,
    record_at,
    records_at,
    text_at,
    total,
)
from truegreen.records.transcripts import Transcript, Usage

_EXIT_CODE = re.compile(r"^Exit Code: (-?\d{1,3})$", re.MULTILINE)
_UNFINISHED = re.compile(r"^(?:Signal: (?!\(none\))|Command (?:was|moved|is running))", re.MULTILINE)


def recognises(record: Record) -> bool:
    kind = record.get("type")
    if kind is None:
        return "projectHash" in record or ("response" in record and ("stats" in record or "session_id" in record))
    return (
        kind in ("init", "gemini")
        or (kind == "message" and "role" in record)
        or (kind == "tool_use" and "tool_id" in record)
    )


def read(records: list[Record]) -> Transcript:
    if any("projectHash" in record or record.get("type") == "gemini" for record in records):
        return _read_saved(_messages(records))
    draft = Draft("gemini", "stream")
    for record in records:
        _streamed(draft, record)
    return draft.finish()


def _streamed(draft: Draft, record: Record) -> None:
    call = text_at(record, "tool_id")
    match record.get("type"):
        case "init":
            draft.saw("model", text_at(record, "model"), "init.model")
        case "message" if record.get("role") == "assistant":
            draft.message = (draft.message if record.get("delta") else "") + text_at(record, "content")
        case "message":
            draft.go_on()
        case "tool_use":
            _call(draft, call, text_at(record, "tool_name"), record.get("parameters"))
        case "tool_result":
            # The stream shows what the person sees, where "success" only means that the tool ran.
            output = _unwrapped(text_at(record, "output")) or text_at(record, "error", "message")
            draft.ended(call, _stated(output) or None, output, failed=record.get("status") == "error")
        case "result" | None:
            draft.message = text_at(record, "response") or draft.message
            draft.complete = True
            draft.error = text_at(record, "error", "message") or ("error" if record.get("status") == "error" else "")
            _statistics(draft, record_at(record, "stats"))


def _call(draft: Draft, call: str, tool: str, arguments: object) -> None:
    draft.go_on()
    if tool == "run_shell_command":
        draft.ran(call, text_at(arguments, "command"))
    elif tool in ("replace", "write_file", "edit"):
        draft.edited(call, edited_paths(arguments))


def _unwrapped(output: str) -> str:
    """What a shell command printed is marked for the model as not to be trusted."""
    return output.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")


def _stated(output: str) -> int | None:
    codes = _EXIT_CODE.findall(output)
    return int(codes[-1]) if codes else None


def _statistics(draft: Draft, stats: Record) -> None:
    models = record_at(stats, "models")
    for model in models:
        # These keys silently fall back to the requested name, so they are no better than an echo.
        draft.saw("model", text_at(model), "stats.models")
    if "input_tokens" in stats:
        draft.usage = Usage(*(int_at(stats, key) for key in ("input_tokens", "output_tokens", "cached")))
    else:
        tokens = [record_at(model, "tokens") for model in models.values()]
        draft.usage = Usage(total(tokens, "prompt"), total(tokens, "candidates", "thoughts"), total(tokens, "cached"))


def _messages(records: list[Record]) -> list[Record]:
    """The chat as it finally stood: a repeated id replaces its message, and a rewind drops the later ones."""
    messages: dict[object, Record] = {}
    for record in records:
        if (target := text_at(record, "$rewindTo")) in messages:
            messages = dict(list(messages.items())[: list(messages).index(target)])
        elif "messages" in (update := record_at(record, "$set") or record):
            messages = {text_at(m, "id") or object(): m for m in records_at(update, "messages")}
        elif "type" in record:
            messages[text_at(record, "id") or object()] = record
    return list(messages.values())


def _read_saved(messages: list[Record]) -> Transcript:
    draft = Draft("gemini", "saved")
    for message in messages:
        if message.get("type") == "user":
            draft.go_on()
        elif message.get("type") == "gemini":
            draft.saw("model", text_at(message, "model"), "gemini.model")
            draft.message, draft.complete = prose(message.get("content")), True
            for call in records_at(message, "toolCalls"):
                _saved_call(draft, call)
    tokens = [message.get("tokens") for message in messages]
    draft.usage = Usage(total(tokens, "input"), total(tokens, "output", "thoughts"), total(tokens, "cached"))
    return draft.finish()


def _saved_call(draft: Draft, call: Record) -> None:
    _call(draft, text_at(call, "id"), text_at(call, "name"), call.get("args"))
    responses = (record_at(part, "functionResponse", "response") for part in records_at(call, "result"))
    output = "\n".join(_unwrapped(text_at(response, "output")) for response in responses)
    succeeded, code = call.get("status") == "success", _stated(output)
    # The text for the model, which is whole if it starts so, names every exit code but 0.
    whole = output.startswith("Output:") and not _UNFINISHED.search(output)
    if code is None and succeeded and whole and not record_at(call, "args").get("is_background"):
        code = 0
    draft.ended(text_at(call, "id"), code, output, failed=not succeeded)
