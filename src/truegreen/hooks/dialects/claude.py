"""Claude Code."""

import os
import re

from truegreen.hooks.dialects import Dialect, Event, Kind, Payload, text

EVENTS: dict[str, Kind] = {"SessionStart": "start", "UserPromptSubmit": "prompt", "PreToolUse": "tool", "Stop": "stop"}
_REWRITES_FILES = r"\s--(?:write|fix|update|snapshot-update)"


class Claude(Dialect):
    name = "claude"
    title = "Claude Code"
    events = EVENTS
    edit_tools = "Edit|MultiEdit|Write|NotebookEdit|Bash"
    tells_agent = ("start", "prompt", "tool")
    serves_every_repository = False

    def settings_file(self, root: str) -> str:
        return os.path.join(root, ".claude", "settings.local.json")

    def read(self, payload: Payload) -> Event:
        event = super().read(payload)
        tasks = payload.get("background_tasks")
        if event.kind == "prompt":  # the end of a task comes as a prompt, and what changed may be that task's doing
            event.still_working = event.prompt.lstrip().startswith("<task-notification>") and "<status>" in event.prompt
        elif isinstance(tasks, list):
            event.still_working = any(_may_edit(task, event.folder) for task in tasks)
        return event


def _may_edit(task: object, folder: str) -> bool:
    """A dev server or a watcher runs for hours, in which the person edits. A kind that we do not know may edit."""
    if not isinstance(task, dict):
        return True
    if text(task, "status") in ("completed", "failed", "killed"):
        return False
    if text(task, "type") not in ("shell", "monitor"):
        return True
    from truegreen.hooks.guard import files_written

    written = (
        os.path.join(folder, path) for path in files_written("shell", task) if not path.endswith((".log", ".out"))
    )
    is_an_edit = any(os.path.isfile(path) and path.startswith(folder) for path in written)
    return is_an_edit or bool(re.search(_REWRITES_FILES, text(task, "command")))


DIALECT = Claude()
