"""Say which lines and which functions a change touches, in Python, JavaScript and TypeScript, Go, Rust and Java.

    def fine(days):            def fine(days):
        if days >= 21:             if days > 21:         removed: line 2     added: line 2     functions: fine
            return 150                 return 150

A line belongs to the innermost named function around it, so an edit to a callback counts for the function that holds
the callback. A function is changed if it gained or lost a line. One that was deleted is not listed.
"""

import difflib

from msgspec import Struct

from truegreen.engine.request import Context
from truegreen.engine.suites import Plan
from truegreen.leads import is_source
from truegreen.leads.parsing import parse
from truegreen.mutation.functions import functions_in, lines_of
from truegreen.records import limits, paths

_LONGEST_EXACT_DIFF = 3000  # in lines; beyond it, difflib may take a common line between two edits for a third


class Function(Struct, frozen=True):
    name: str  # with its owners, as in `Cart.total`
    lines: range  # from 1, with any decorators


class ChangedFile(Struct, frozen=True):
    path: str
    added: tuple[range, ...]  # head's lines that are new or rewritten, from 1
    removed: tuple[range, ...]  # the base's lines that are gone or rewritten, in the file's old place if it moved
    functions: tuple[Function, ...]  # as they are at head


def changed_files(context: Context, plan: Plan) -> list[ChangedFile]:
    """A file that only moved is left out."""
    moved = {change.renamed_from for change in context.changes}
    files = []
    for change in context.changes:
        path = change.path
        is_the_suites = paths.within(path, plan.folder) and path.endswith(plan.runner.source_suffixes)
        if is_the_suites and is_source(path) and path not in moved:
            old = context.base_tree.read(change.renamed_from or path, limits.SOURCE)
            files.append(changed_file(path, old or b"", context.head.read(path, limits.SOURCE) or b""))
    return [file for file in files if file.added or file.removed]


def changed_file(path: str, old: bytes, new: bytes) -> ChangedFile:
    before, after = _lines(old), _lines(new)
    matcher = difflib.SequenceMatcher(None, before, after, autojunk=len(after) > _LONGEST_EXACT_DIFF)
    hunks = [
        (range(old_start + 1, old_end + 1), range(start + 1, end + 1))
        for kind, old_start, old_end, start, end in matcher.get_opcodes()
        if kind != "equal"
    ]
    old_functions, functions = _functions_by_line(path, old), _functions_by_line(path, new)
    changed = {functions[line] for _, added in hunks for line in added if line in functions}
    for removed, added in hunks:
        # A function that lost lines and outlives the hunk now stands just before the hunk, or just after it.
        losers = {old_functions[line] for line in removed if line in old_functions}
        names = {each.name for each in losers if each.lines[0] not in removed or each.lines[-1] not in removed}
        beside = (added.start - 1, added.stop)
        changed |= {f for f in set(functions.values()) if f.name in names and any(n in f.lines for n in beside)}
    return ChangedFile(
        path,
        added=tuple(added for _, added in hunks if added),
        removed=tuple(removed for removed, _ in hunks if removed),
        functions=tuple(sorted(changed, key=lambda function: (function.lines.start, function.name))),
    )


def _lines(content: bytes) -> list[bytes]:
    """Split as git and the parser do, at line feeds only. A change of line ends changes no line."""
    return content.replace(b"\r\n", b"\n").removesuffix(b"\n").split(b"\n") if content else []


def _functions_by_line(path: str, content: bytes) -> dict[int, Function]:
    functions = (Function(name, lines_of(node)) for name, node in functions_in(parse(path, content)))
    return {line: function for function in functions for line in function.lines}
