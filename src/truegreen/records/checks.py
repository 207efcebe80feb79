"""What a project's other checks showed: its linters, formatters, type checkers and builds."""

from typing import Literal

from msgspec import Struct

CheckKind = Literal["lint", "format", "types", "build"]
CheckOutcome = Literal["passed", "failed", "not_measured"]


class CheckFacts(Struct, frozen=True, kw_only=True):
    name: str  # the contract's step, or the tool that was found
    command: tuple[str, ...]
    kinds: tuple[CheckKind, ...] = ()  # what it speaks for, as far as its command shows
    tools: tuple[str, ...] = ()  # the known tools that it starts, such as "ruff"
    outcome: CheckOutcome  # at head, under head's settings
    fails_at_base: bool = False
