"""Gemini CLI. Its timeouts are in milliseconds, and one form of refusal serves stops and tools."""

import json
import os

from truegreen.hooks.dialects import TIMEOUT_SECONDS, Dialect, Event, Kind, Payload, Reply, text, users_folder

_EVENTS: dict[str, Kind] = {
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    "BeforeTool": "tool",
    "AfterAgent": "stop",
}


class Gemini(Dialect):
    name = "gemini"
    title = "Gemini CLI"
    events = _EVENTS
    edit_tools = "write_file|replace|run_shell_command"
    fails_closed = True

    def settings_file(self, root: str) -> str:
        return os.path.join(users_folder("GEMINI_CLI_HOME", "~"), ".gemini", "settings.json")

    def read(self, payload: Payload) -> Event:
        event = super().read(payload)
        event.message = text(payload, "prompt_response").replace("[no response text]", "")
        return event

    def write(self, kind: Kind, reply: Reply) -> str:
        if not reply.refusal:
            return super().write(kind, reply)
        notice = {"systemMessage": reply.notice} if reply.notice else {}
        return json.dumps({"decision": "deny", "reason": reply.refusal, **notice})

    def _handler(self, command: str) -> Payload:
        return {"name": "truegreen", "type": "command", "command": command, "timeout": TIMEOUT_SECONDS * 1000}


DIALECT = Gemini()
