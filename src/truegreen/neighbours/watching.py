"""What one experiment watches: the changed functions and their shortcuts, numbered as the probes will name them."""

from collections.abc import Collection, Container, Mapping
from dataclasses import dataclass, field

from tree_sitter import Node

from truegreen.leads.parsing import parse
from truegreen.mutation.functions import functions_in, lines_of
from truegreen.neighbours.instrumenting import can_be_watched, instrumented, reads_stdin
from truegreen.neighbours.shortcuts import shortcuts_in
from truegreen.records.checking import ANONYMOUS
from truegreen.records.neighbours import Shortcut, TriedFunction

MOST_FUNCTIONS = 20
_MOST_SHORTCUTS = 400
_BOM = b"\xef\xbb\xbf"


@dataclass
class Watched:
    functions: list[TriedFunction] = field(default_factory=list)  # a script has its path as its name
    shortcuts: list[Shortcut] = field(default_factory=list)
    left_out: int = 0

    def rewrite_head(self, path: str, content: bytes, changed: Container[int], names: Collection[str]) -> bytes | None:
        """Watch the functions with these names, and any that hold them. Shortcuts are on `changed` lines."""
        root = parse(path, content := content.removeprefix(_BOM))
        if root.has_error:
            return None
        wanted = {
            name: node
            for name, node in _watchable(root).items()
            if any(each == name or each.startswith(f"{name}.") for each in names)
        }
        room = MOST_FUNCTIONS - len(self.functions)
        self.left_out += len(list(wanted)[max(room, 0) :])
        for name, node in list(wanted.items())[: max(room, 0)]:
            self.functions.append(TriedFunction(name, path, lines_of(node).start))
        if reads_stdin(path, content):
            self.functions.append(TriedFunction(path, path))
        marks = []
        for shortcut, node in list(shortcuts_in(root, path, changed))[: _MOST_SHORTCUTS - len(self.shortcuts)]:
            marks += [(len(self.shortcuts), node)] if shortcut.kind == "branch" else []
            self.shortcuts.append(shortcut)
        return self._rewritten(path, content, root, marks)

    def rewrite_base(self, path: str, content: bytes) -> bytes | None:
        """`path` is the file's place at head. None if the base has none of its watched functions."""
        root = parse(path, content := content.removeprefix(_BOM))
        return None if root.has_error else self._rewritten(path, content, root, [])

    def _rewritten(self, path: str, content: bytes, root: Node, marks: list[tuple[int, Node]]) -> bytes | None:
        numbers = {each.name: number for number, each in enumerate(self.functions) if each.path == path}
        nodes = {numbers[name]: node for name, node in _watchable(root).items() if name in numbers}
        script = numbers.get(path) if reads_stdin(path, content) else None
        return instrumented(content, root, nodes, marks, script) if nodes or marks or script is not None else None


def _watchable(root: Node) -> Mapping[str, Node]:
    """Of namesakes, such as overloads, the last is the one that runs."""
    return {name: node for name, node in functions_in(root) if can_be_watched(node, name.endswith(ANONYMOUS))}
