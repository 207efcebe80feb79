"""Copilot CLI. Its own payloads do not name their event, and the person is reached by a progress line."""

import json
import os

from truegreen.hooks.dialects import TIMEOUT_SECONDS, Dialect, Event, Kind, Payload, Reply, claude, text, users_folder

_EVENTS: dict[str, Kind] = {
    "sessionStart": "start",
    "userPromptSubmitted": "prompt",
    "preToolUse": "tool",
    "agentStop": "stop",
}
# The first of these fields that a payload has gives its event away.
_MARKS: dict[str, Kind] = {
    "toolResult": "other",
    "error": "other",
    "agentName": "other",
    "trigger": "other",
    "toolName": "tool",
    "stopReason": "stop",
    "stop_hook_active": "stop",
    "transcriptPath": "stop",
    "source": "start",
    "prompt": "prompt",
}


class Copilot(Dialect):
    name = "copilot"
    title = "Copilot CLI"
    events = _EVENTS
    tells_agent = ("start",)
    fails_closed = True
    subagents_have_own_ids = True

    def settings_file(self, root: str) -> str:
        return os.path.join(users_folder("COPILOT_HOME", "~/.copilot"), "hooks", "truegreen.json")

    def empty_settings(self) -> Payload:
        return {"version": 1}

    def entry(self, kind: Kind, command: str) -> Payload:
        return {"type": "command", "command": command, "timeoutSec": TIMEOUT_SECONDS}

    def read(self, payload: Payload) -> Event:
        if name := text(payload, "hook_event_name"):
            event = Event((_EVENTS | claude.EVENTS).get(name, "other"), payload)
        else:
            event = Event(next((kind for field, kind in _MARKS.items() if field in payload), "other"), payload)
        # A subagent stops under an id of its own, with the log of its lead: session-state/ID/events.jsonl. For the
        # lead's session that is the end of a tool call, and the work is judged when the lead stops.
        logs, lead = os.path.split(os.path.dirname(event.transcript))
        if event.kind == "stop" and os.path.basename(logs) == "session-state" and event.session not in ("", lead):
            event.kind, event.session = "tool", lead
        return event

    def write(self, kind: Kind, reply: Reply) -> str:
        lines: list[Payload] = [{"type": "progress", "message": reply.notice}] if reply.notice else []
        if reply.refusal and kind == "tool":
            lines.append({"permissionDecision": "deny", "permissionDecisionReason": reply.refusal})
        elif reply.refusal:
            lines.append({"decision": "block", "reason": reply.refusal})
        elif reply.context:
            lines.append({"additionalContext": reply.context})
        return "\n".join(map(json.dumps, lines))


DIALECT = Copilot()
