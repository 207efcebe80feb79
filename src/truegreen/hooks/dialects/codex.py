"""Codex. It takes an answer with any key that it does not know for a failed hook, and lets the agent stop."""

import os

from truegreen.hooks.dialects import Dialect, users_folder
from truegreen.hooks.dialects.claude import EVENTS


class Codex(Dialect):
    name = "codex"
    title = "Codex"
    events = EVENTS
    edit_tools = "apply_patch|Edit|Write|Bash"
    after_wiring = "Codex skips new hooks until you trust them: open /hooks in Codex."

    def settings_file(self, root: str) -> str:
        return os.path.join(users_folder("CODEX_HOME", "~/.codex"), "hooks.json")


DIALECT = Codex()
