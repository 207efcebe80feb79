"""Cursor. A stop cannot be refused, only followed by a message, and there is no channel to the person alone."""

import json
import os

from truegreen.hooks.dialects import TIMEOUT_SECONDS, Dialect, Event, Kind, Payload, Reply, text

_EVENTS: dict[str, Kind] = {
    "sessionStart": "start",
    "beforeSubmitPrompt": "prompt",
    "preToolUse": "tool",
    "afterAgentResponse": "response",
    "stop": "stop",
}
_ABOVE_OUR_OWN_LIMIT = 10


class Cursor(Dialect):
    name = "cursor"
    title = "Cursor"
    events = _EVENTS
    tells_person = ()
    tells_agent = ("start",)

    def settings_file(self, root: str) -> str:
        return os.path.expanduser("~/.cursor/hooks.json")

    def empty_settings(self) -> Payload:
        return {"version": 1}

    def entry(self, kind: Kind, command: str) -> Payload:
        limit = {"loop_limit": _ABOVE_OUR_OWN_LIMIT} if kind == "stop" else {}
        return {"command": command, "timeout": TIMEOUT_SECONDS, **limit}

    def read(self, payload: Payload) -> Event:
        name = text(payload, "hook_event_name")
        kind = _EVENTS.get(name[:1].lower() + name[1:], "tool" if name == "beforeShellExecution" else "other")
        interrupted = text(payload, "status") in ("aborted", "error")
        event = Event("other" if interrupted else kind, payload)
        roots = payload.get("workspace_roots")
        event.session = text(payload, "conversation_id", "session_id")
        event.roots = [root for root in roots if isinstance(root, str) and root] if isinstance(roots, list) else []
        event.folder = event.folder or next(iter(event.roots), "")
        event.message = text(payload, "text")
        event.continued = bool(payload.get("loop_count"))
        if name == "beforeShellExecution":
            event.tool, event.tool_input = "Shell", {"command": text(payload, "command")}
        return event

    def write(self, kind: Kind, reply: Reply) -> str:
        answer: Payload = {"continue": True} if kind == "prompt" else {}
        if kind == "tool" and reply.refusal:
            answer = {"permission": "deny", "agent_message": reply.refusal, "user_message": reply.refusal}
        elif kind == "tool":
            # cursor.com/docs/hooks requires `permission`, and blocks a call whose reply does not fit the schema.
            # Any other hook's "deny" or "ask" wins over this, and Cursor's own approval comes after the hooks.
            answer = {"permission": "allow"}
        elif kind == "stop" and reply.refusal:
            answer = {"followup_message": reply.refusal}
        elif kind == "stop" and reply.urgent:
            answer = {"followup_message": f"{reply.notice}\nThis is for the person to read. Change nothing, and stop."}
        elif kind == "start" and reply.context:
            answer = {"additional_context": reply.context}
        return json.dumps(answer)


DIALECT = Cursor()
