"""Read the source of compiled languages."""

import functools
import textwrap
from typing import TYPE_CHECKING

from truegreen.leads import parsing
from truegreen.records.findings import Excerpt

if TYPE_CHECKING:
    from tree_sitter import Node


@functools.lru_cache(maxsize=64)
def parse(suffix: str, content: bytes) -> "Node":
    return parsing.parse(suffix, content)


def field(node: "Node", name: str) -> str:
    found = node.child_by_field_name(name)
    return (found.text or b"").decode(errors="replace") if found else ""


def excerpt_of(path: str, content: bytes, start: int, end: int) -> Excerpt:
    indentation = content[content.rfind(b"\n", 0, start) + 1 : start]
    text = (indentation if indentation.isspace() else b"") + content[start:end]
    return Excerpt(path, content.count(b"\n", 0, start) + 1, textwrap.dedent(text.decode(errors="replace")).rstrip())
