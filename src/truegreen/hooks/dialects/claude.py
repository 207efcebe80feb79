"""Claude Code."""

import os

from truegreen.hooks.dialects import Dialect, Kind

EVENTS: dict[str, Kind] = {"SessionStart": "start", "UserPromptSubmit": "prompt", "PreToolUse": "tool", "Stop": "stop"}


class Claude(Dialect):
    name = "claude"
    title = "Claude Code"
    events = EVENTS
    edit_tools = "Edit|MultiEdit|Write|NotebookEdit|Bash"
    tells_agent = ("start", "prompt", "tool")
    serves_every_repository = False

    def settings_file(self, root: str) -> str:
        return os.path.join(root, ".claude", "settings.local.json")


DIALECT = Claude()
