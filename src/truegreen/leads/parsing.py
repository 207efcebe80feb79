"""The one way to tree-sitter, for leads and runners alike. A grammar is imported when a file first needs it."""

import functools
import pkgutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_GRAMMARS = {
    ("py", "pyw"): "tree_sitter_python:language",
    ("js", "jsx", "mjs", "cjs"): "tree_sitter_javascript:language",
    ("ts", "mts", "cts"): "tree_sitter_typescript:language_typescript",
    ("tsx",): "tree_sitter_typescript:language_tsx",
    ("go",): "tree_sitter_go:language",
    ("rs",): "tree_sitter_rust:language",
    ("sh",): "tree_sitter_bash:language",
    ("java",): "tree_sitter_java:language",
}


@functools.cache
def grammar(suffix: str) -> "Language":
    """TypeScript's serves any other suffix, since only JavaScript's runners test such files, as with `.vue`."""
    from tree_sitter import Language

    name = next((name for suffixes, name in _GRAMMARS.items() if suffix in suffixes), _GRAMMARS["ts", "mts", "cts"])
    return Language(pkgutil.resolve_name(name)())


def parse(path: str, content: bytes) -> "Node":
    """`path` chooses the grammar, and may be a bare suffix."""
    from tree_sitter import Parser

    return Parser(grammar(path.rpartition(".")[2])).parse(content).root_node
