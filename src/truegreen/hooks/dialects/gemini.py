"""Gemini CLI. Its timeouts are in milliseconds, and one form of refusal serves stops and tools."""

import json
import os
import sys

from truegreen.hooks.dialects import TIMEOUT_SECONDS, Dialect, Event, Kind, Payload, Reply, Skipped, text, users_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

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
    sends_the_whole_turn = True

    def settings_file(self, root: str) -> str:
        return os.path.join(users_folder("GEMINI_CLI_HOME", "~"), ".gemini", "settings.json")

    def why_skipped(self, folder: str, read: "Callable[[str], Payload]") -> Skipped | None:
        """As `checkPathTrust` in its source decides. The check is on by default there, whatever its manual says."""
        problem, settings = f"Gemini CLI skips all hooks in {folder}, because it is not trusted", self.settings_file("")
        if (forced := os.environ.get("GEMINI_CLI_TRUST_WORKSPACE")) == "false":
            return Skipped(f"{problem}.", "Unset GEMINI_CLI_TRUST_WORKSPACE.", for_certain=True)
        enabled: object = read(settings)
        for key in ("security", "folderTrust", "enabled"):
            enabled = enabled.get(key) if isinstance(enabled, dict) else None
        if forced == "true" or enabled is False:
            return None
        usual = os.path.join(os.path.dirname(settings), "trustedFolders.json")
        level = _trust_level(folder, read(file := os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or usual))
        if level == "DO_NOT_TRUST":
            return Skipped(f"{problem} by {file}.", "Trust it with /permissions in Gemini CLI.", for_certain=True)
        if level is None:
            return Skipped(f"{problem} yet.", "Start `gemini` there, and trust the folder.", for_certain=False)
        return None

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


def _trust_level(folder: str, rules: Payload) -> object:
    """The longest rule that covers the folder decides."""
    for path in sorted(rules, key=len, reverse=True):
        covered = os.path.dirname(path.rstrip("/")) if rules[path] == "TRUST_PARENT" else path
        inner, outer = (os.path.join(os.path.realpath(each.replace("\0", "")), "") for each in (folder, covered))
        # It writes the paths in lower case on macOS.
        if inner.startswith(outer) or (sys.platform == "darwin" and inner.lower().startswith(outer.lower())):
            return rules[path]
    return None


DIALECT = Gemini()
