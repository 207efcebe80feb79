"""The rules that every sandbox backend enforces: for each real path, what may be done at and below it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

# Writes to a `disposable` folder succeed and are thrown away, which only bubblewrap's overlays can do.
Access = Literal["write", "disposable", "read", "hidden"]
Rules = Mapping[Path, Access]

ROOT = Path("/")


def access_to(path: Path, rules: Rules) -> Access:
    """The rule for the innermost folder decides. With none, the path is as usual."""
    return next((rules[place] for place in (path, *path.parents) if place in rules), "write")


def outermost_first(rules: Rules) -> list[tuple[Path, Access]]:
    return sorted(rules.items(), key=lambda rule: len(rule[0].parts))
