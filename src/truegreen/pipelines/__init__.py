"""What a change takes away from CI, told from the text of its GitHub Actions and GitLab files.

`github.py` and `gitlab.py` list a pipeline's steps, `shell.py` finds the commands in a step and whether their failure
counts, `checks.py` says which of those run tests or checks, and `comparing.py` sets the base's beside head's.
"""

from collections.abc import Collection, Sequence
from typing import Protocol

from truegreen.records.facts import Change
from truegreen.records.pipelines import LostCheck


class Files(Protocol):
    """One tree of the repository."""

    @property
    def entries(self) -> Collection[str]: ...

    def text(self, path: str) -> str: ...


def lost_checks(base: Files, head: Files, changes: Sequence[Change]) -> tuple[LostCheck, ...]:
    changed = {change.path for change in changes if change.path.endswith((".yml", ".yaml"))}
    if not changed:
        return ()
    from truegreen.pipelines.comparing import compare  # the parsers are slow to import

    return compare(base, head, changed)
