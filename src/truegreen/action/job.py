"""What a step gets from the runner, and what it hands back."""

import json
import os
from pathlib import Path
from typing import Any

from truegreen.records.errors import CannotMeasure


def event() -> dict[str, Any]:
    payload: dict[str, Any] = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    return payload


def flag(name: str) -> bool:
    """A misspelt value must not switch a safeguard off."""
    if (value := os.environ[f"INPUT_{name.upper()}"].strip().lower()) not in ("true", "false"):
        raise CannotMeasure("action.input", f"The input `{name}` is {value!r}.", "Set it to true or false.")
    return value == "true"


def append(variable: str, text: str) -> None:
    """Add to one of the runner's files, such as GITHUB_STEP_SUMMARY."""
    with open(os.environ[variable], "a", encoding="utf-8") as file:
        file.write(text)
