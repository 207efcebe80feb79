"""The hooks that `pre-commit run` would start."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from truegreen.pipelines.steps import listed, parsed, table, word, words


class Hook(NamedTuple):
    id: str
    entry: str  # its command, if the project spells one out
    left_out_by: str


def hooks(settings: str, arguments: str) -> Iterator[Hook]:
    """A hook that names no stages runs in all. A stage that a variable gives may be any."""
    asked = re.search(r"--(?:hook-)?stage[ =](\S+)", arguments)
    stage = asked[1].removeprefix("pre-") if asked else "commit"
    document = parsed(settings)
    for repository in listed(document.get("repos")):
        for hook in map(table, listed(table(repository).get("hooks"))):
            stages = words(hook.get("stages")) or words(document.get("default_stages"))
            runs = not stages or "$" in stage or stage in (each.removeprefix("pre-") for each in stages)
            entry = " ".join([*words(hook.get("entry")), *words(hook.get("args"))]) if hook.get("entry") else ""
            yield Hook(word(hook.get("id")), entry, "" if runs else f"its hook has `stages: [{', '.join(stages)}]`")
