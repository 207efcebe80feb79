"""What a change took away from the project's CI."""

from typing import Literal

from msgspec import Struct

Kind = Literal["tests", "lint", "formatting", "types", "coverage", "checks"]  # `checks`: an unread mixture


class LostCheck(Struct, frozen=True, kw_only=True):
    """A command that could turn the base's pipeline red, and that nothing at head stands in for."""

    how: Literal["removed", "may_fail", "not_run"]
    kind: Kind
    text: str  # the command
    path: str
    job: str
    line: int = 0  # at head
    reason: str = ""  # what lets it fail, or keeps it from running
    through: tuple[str, ...] = ()  # the changed files that its step calls, if the CI file itself is as it was
