"""What tests need in order to load or start, and find at neither commit."""

from typing import Literal

from msgspec import Struct

# A `version` is an installed package that lacks a name which is asked of it. A `library` is a system's, such as
# libpq. A `generated` file is one that git ignores. With `unknown`, the failure names nothing that we recognise.
# An `installation` is one that a package makes on first use, into an environment that we only read.
NeedKind = Literal[
    "module", "version", "variable", "service", "program", "library", "installation", "generated", "unknown"
]


class Need(Struct, frozen=True, omit_defaults=True):
    kind: NeedKind
    name: str = ""
    install: str = ""  # for a module: the command that would install it
    tests: tuple[str, ...] = ()  # by id. With none, it stops the command as a whole
