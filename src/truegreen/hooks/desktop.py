"""Show the person a notification on their desktop, where there is one. No agent's hook can speak between events."""

import contextlib
import html
import os
import subprocess
import sys
from collections.abc import Mapping

from truegreen.render.text import one_line

_APPLE_SCRIPT = ("on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run")
_TIMEOUT_SECONDS = 5


def command_for(title: str, text: str, platform: str, variables: Mapping[str, str]) -> list[str]:
    """Empty where there is no desktop. The words are arguments, and never part of a script or of markup."""
    title, text = one_line(title), one_line(text)
    if platform == "darwin":
        script = [word for line in _APPLE_SCRIPT for word in ("-e", line)]
        return [] if "SSH_CONNECTION" in variables else ["osascript", *script, "--", title, text]
    if variables.get("DISPLAY") or variables.get("WAYLAND_DISPLAY"):
        body = html.escape(text, quote=False).replace("\\", "\\\\")  # it reads both markup and escapes
        return ["notify-send", "--app-name=truegreen", "--", title, body]
    return []


def notify(title: str, text: str) -> None:
    if command := command_for(title, text, sys.platform, os.environ):
        with contextlib.suppress(OSError, ValueError, subprocess.SubprocessError):
            subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT_SECONDS)
