"""The keys that a change removed from tables: maps, lists, enums, registries and data files.

    base: RATES = {"de": 19, "fr": -1}      head: RATES = {"de": 20}      removed: fr

A key that was only moved, or whose spelling was mended, is not removed.
"""

import difflib
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct

from truegreen.leads import SourceChange, is_source
from truegreen.leads.source import Source
from truegreen.leads.syntax import Node
from truegreen.leads.values import string

_MAKES_A_TABLE = {"of", "asList", "ofEntries", "dict", "OrderedDict"}
_ADDS_A_ROW = {"put", "insert", "set", "add", "append", "push", "register"}
_MEMBERS = ("enum_constant", "enum_variant", "enum_assignment")
_SAME_BUT_FOR_A_TYPO = 0.8
_MOST_COMPARED = 200


class ChangedKeys(Struct, frozen=True):
    removed: list[str]
    added: list[str]


def changed_keys(changes: Sequence[SourceChange], among: str) -> ChangedKeys:
    """Only removed keys that stand in `among` are of use. A data file may lose far more, and may hold secrets."""
    old = Counter(key for change in changes for key in _keys(change.path, change.old or ""))
    new = Counter(key for change in changes for key in _keys(change.path, change.new))
    names = [key for key in new - old if not any(map(str.isdigit, key))][:_MOST_COMPARED]
    among = among.casefold()
    words = set(re.findall(r"[^\W_]+", among))
    met = (key for key in old - new if words.issuperset(re.findall(r"[^\W_]+", key)) and key in among)
    removed = (key for key in met if not difflib.get_close_matches(key, names, 1, _SAME_BUT_FOR_A_TYPO))
    return ChangedKeys(sorted(removed), sorted(new - old))


def _keys(path: str, text: str) -> Iterator[str]:
    if is_source(path):
        found = [key for node in Source(path, text).root.walk() for key in _keys_in(node)]
    else:
        found = re.findall(r"\w+", text)
    return (key.casefold().strip() for key in found if key.strip())


def _keys_in(node: Node) -> Iterator[str]:
    parent = node.parent
    if node.kind in ("list", "map"):
        is_a_condition = parent and parent.kind == "op" and parent.name in ("in", "not in")
        if not is_a_condition and not (parent and parent.kind == "list"):  # a row's own parts are its values
            yield from map(_key_of, node.parts)
    elif node.kind == "call" and node.name in _MAKES_A_TABLE and not (parent and parent.name in _MAKES_A_TABLE):
        yield from map(_key_of, node.parts[1 :: 2 if node.text.partition("(")[0].endswith("Map.of") else 1])
    elif node.kind == "call" and (node.name in _ADDS_A_ROW or not node.inside("function")):
        yield string(node[1])
    elif node.kind == "assign" and node[0].kind == "index":
        yield string(node[0][-1])
    elif node.kind in ("assign", "declare") and (owner := node.inside("function", "class")) and owner.kind == "class":
        yield node[0].name
    elif node.raw.type in _MEMBERS:
        yield node[0].text
    elif node.kind in ("function", "class") and node.language.name == "python":  # a decorator may have listed it
        yield node.name


def _key_of(row: Node) -> str:
    """A pair's key, or else the first text in the row, or else its first number or name."""
    if row.kind == "pair":
        row = row[0]
    values = [
        part for part in row.walk() if not (part.parent and part.parent.kind == "pair" and part.parent[0] is part)
    ]
    for kind in ("text", "number"):
        if first := next((part for part in values or [row] if part.kind == kind), None):
            return string(first) if kind == "text" else first.text
    return row.name
