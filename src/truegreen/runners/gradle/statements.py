"""Split a build script in Groovy or Kotlin into statements and blocks, without losing a character of it.

This knows only comments, strings, brackets and where a line goes on, which the two languages have in common.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

_TOKEN = re.compile(
    r"//[^\n]*|/\*.*?(?:\*/|\Z)|\"\"\".*?(?:\"\"\"|\Z)|'''.*?(?:'''|\Z)"
    r"|\"(?:\\.|\$\{[^{}\n]{0,500}\}|[^\"\\\n]){0,5000}+\"|'(?:\\.|[^'\\\n]){0,5000}+'"
    r"|(?<=~)\s?/(?:\\.|[^/\\\n]){1,500}+/|\w+|[^\S\n]+"
    r"|\\[\"']|\$\{[^{}\n]{0,500}\}|.",  # what is left of a string that never ends starts no other
    re.S,
)
_GOES_ON, _CONTINUES = {*",=+&|?:.\\"}, {*".?:{&|", "else", "catch", "finally"}
_DEEPEST_NESTING = 50


@dataclass(frozen=True)
class Statement:
    """`test { useJUnit() }` has a body. Its tokens then end with `{`, and its tail begins with `}`."""

    tokens: tuple[str, ...]
    body: "tuple[Statement, ...] | None" = None
    tail: tuple[str, ...] = ()

    @cached_property
    def code(self) -> tuple[str, ...]:
        """Its own tokens without comments and layout, and with one kind of quote."""
        return tuple(token.replace('"', "'") for token in self.tokens if _is_code(token) and token != ";")

    @cached_property
    def all_code(self) -> tuple[str, ...]:
        inner = (token for statement in self.body or () for token in statement.all_code)
        return (*self.code, *inner, *(["}"] if self.body is not None else []))

    @cached_property
    def text(self) -> str:
        return "".join([*self.tokens, *(statement.text for statement in self.body or ()), *self.tail])


def parse(text: str) -> tuple[Statement, ...]:
    """Raises ValueError if the brackets do not match."""
    return tuple(_statements(_TOKEN.findall(text), 0))


def _is_code(token: str) -> bool:
    return not token.isspace() and not token.startswith(("//", "/*"))


def _statements(tokens: Sequence[str], nesting: int) -> Iterator[Statement]:
    if nesting > _DEEPEST_NESTING:
        raise ValueError(f"it is nested more than {_DEEPEST_NESTING} deep")
    code = [index for index, token in enumerate(tokens) if _is_code(token)]
    start, depth, braces = 0, 0, list[int]()
    for index, following in zip(code, [*code[1:], len(tokens)], strict=False):
        token, gap = tokens[index], tokens[index + 1 : following]
        braces += [index] if token == "{" and depth == 0 else []
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if depth < 0 or (depth and following == len(tokens)):
            raise ValueError("its brackets do not match")
        is_last = following == len(tokens)
        ends_its_line = "\n" in gap and token not in _GOES_ON and (is_last or tokens[following] not in _CONTINUES)
        if depth == 0 and (token == ";" or is_last or ends_its_line):
            end = index + 1 + (gap.index("\n") + 1 if "\n" in gap else 0)
            if token == "}" and len(braces) == 1:
                body = tuple(_statements(tokens[braces[0] + 1 : index], nesting + 1))
                yield Statement(tuple(tokens[start : braces[0] + 1]), body, tuple(tokens[index:end]))
            else:
                yield Statement(tuple(tokens[start:end]))
            start, braces = end, []
    if tokens[start:]:
        yield Statement(tuple(tokens[start:]))
