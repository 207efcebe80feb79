"""Every way in which two versions of a file differ, apart from layout, comments and imports.

`changes.py` chooses what is worth an experiment. This leaves nothing out, for whoever must know that nothing else
changed: a constant, a decorator, a function that is gone, or the text of an error.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

from truegreen.mutation.language import descendants, text_of
from truegreen.mutation.source import Function, Source, is_a_leaf

How = Literal["edited", "added", "removed", "error_text", "outside", "unread"]
_HOLDS_CODE = re.compile("class|decorated|try|case")  # idle themselves, unlike what is in them


def edits_in(path: str, before: bytes | None, after: bytes | None) -> Iterator[tuple[How, str]]:
    """Each with its function's name, if it has one. A missing file is empty, and None is one that was not read."""
    old, new = (Source.of(path, content) for content in (before, after))
    if not old or not new or old.root.has_error or new.root.has_error:
        yield "unread", ""
        return
    if list(_outside(old)) != list(_outside(new)):
        yield "outside", ""
    then, now = _by_name(old), _by_name(new)
    for name in {**then, **now}:
        if name not in then or name not in now:
            yield "added" if name in now else "removed", name
        elif list(map(_words, then[name])) != list(map(_words, now[name])):
            yield "edited", name
    if _error_texts(old) != _error_texts(new):
        yield "error_text", ""


def _by_name(source: Source) -> dict[str, list[Function]]:
    found = defaultdict(list)
    for function in source.functions:
        found[function.name].append(function)
    return found


def _words(function: Function) -> object:
    is_async = any(child.type == "async" for child in function.node.children)
    return is_async, function.parameters, [(each.depth, each.words) for each in function.statements]


def _outside(source: Source) -> Iterator[tuple[int, str]]:
    """The words outside functions, each with the number of blocks around it."""
    language, waiting = source.language, [(child, 0) for child in reversed(source.root.children)]
    while waiting:
        node, depth = waiting.pop()
        is_a_statement = node.is_named and (node.parent == source.root or language.is_statement(node))
        is_idle = is_a_statement and not _HOLDS_CODE.search(node.type) and language.is_idle(node)
        is_idle |= node.type in ("import_statement", "import_declaration", "use_declaration")
        if is_idle or "comment" in node.type or node.id in source.function_ids:
            continue
        if is_a_leaf(node):
            yield depth, text_of(node)
        else:
            waiting += [(child, depth + (node.type in language.blocks)) for child in reversed(node.children)]


def _error_texts(source: Source) -> set[str]:
    raising = (node for node in descendants(source.root) if node.type in ("raise_statement", "throw_statement"))
    parts = (part for node in raising for part in descendants(node))
    return {text_of(part) for part in parts if part.type in ("string_content", "string_fragment")}
