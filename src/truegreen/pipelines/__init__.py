"""What a change takes away from CI, told from the text of its GitHub Actions and GitLab files.

`github.py` and `gitlab.py` list a pipeline's steps, `shell.py` finds the commands in a step and whether their failure
counts, `checks.py` says which of those run tests or checks, also through `tox.py` and `pre_commit.py`, and
`comparing.py` sets the base's beside head's.
"""

import re
from collections.abc import Collection, Sequence
from typing import Protocol

from truegreen.records.facts import Change
from truegreen.records.pipelines import LostCheck

# Pipelines, task files, settings and shell scripts. Any other file matters only by being there.
_MAY_BE_READ = re.compile(r"\.(ya?ml|toml|ini|cfg|sh|bash)$|(^|/)(\.?[^./]+|package\.json|noxfile\.py|tasks\.py)$")


class Files(Protocol):
    """One tree of the repository."""

    @property
    def entries(self) -> Collection[str]: ...

    def text(self, path: str) -> str: ...


def lost_checks(base: Files, head: Files, changes: Sequence[Change]) -> tuple[LostCheck, ...]:
    changed = {change.path for change in changes if change.kind == "removed" or _MAY_BE_READ.search(change.path)}
    if not changed or not any(path.startswith((".github/workflows/", ".gitlab-ci.")) for path in base.entries):
        return ()
    from truegreen.pipelines.comparing import compare  # the parsers are slow to import

    return compare(base, head, changed)
