"""Parse JavaScript and TypeScript, and find the declaration behind a test's titles."""

import functools
import re
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from tree_sitter import Node, Query, QueryCursor

from truegreen.leads.parsing import grammar, parse

SEPARATOR = " > "
_COMPUTED = "${…}"
_PLACEHOLDER = re.compile(r"\$\{…\}|%[psdifjoOc#$%]|\$[\w#]+(?:\.\w+)*")
_DECLARES = re.compile(r"(?:\w+\.)?[xf]?(?:it|test|describe|suite|context|specify|\w+Test)\b")
_NOT_A_DECLARATION = re.compile(r"\.((before|after)\w*|extend|use|scoped|skipIf|runIf|each|for)$")
_ESCAPE = re.compile(r"\\(?:u\{(\w{1,5})\}|u([\da-fA-F]{4})|x([\da-fA-F]{2})|(.))", re.S)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "0": "\0", "\n": ""}


@functools.cache
def _query(suffix: str, kind: str) -> Query:
    return Query(grammar(suffix), f"({kind}) @found")


def find(path: str, root: Node, kind: str) -> list[Node]:
    """The nodes of one kind, in the order in which they start, outer ones first."""
    if root.has_error:  # a query takes time by the square of the brackets that were left open
        found = [node for node in _all_nodes(root) if node.type == kind]
    else:
        found = QueryCursor(_query(path.rpartition(".")[2], kind)).captures(root).get("found", [])
    return sorted(found, key=lambda node: (node.start_byte, -node.end_byte))


def _all_nodes(root: Node) -> list[Node]:
    nodes = [root]
    for node in nodes:  # which grows
        nodes += node.named_children
    return nodes


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


@dataclass(frozen=True, eq=False)
class Declaration:
    title: str
    is_computed: bool
    parent: "Declaration | None"
    line: int
    start: int
    end: int

    @functools.cached_property
    def _pieces(self) -> list[str]:
        return _PLACEHOLDER.split(self.title)

    @property
    def full_title(self) -> str:
        return f"{self.parent.full_title}{SEPARATOR}{self.title}" if self.parent else self.title

    @property
    def precision(self) -> int:
        return sum(map(len, self._pieces))

    def could_give(self, title: str) -> bool:
        """Piece by piece, as a pattern with many wildcards could take for ever."""
        first, *middle, last = self._pieces
        if not (title.startswith(first) and title[len(first) :].endswith(last)):
            return False
        rest = title[len(first) : len(title) - len(last)]
        for piece in middle:
            if piece not in rest:
                return False
            rest = rest[rest.index(piece) + len(piece) :]
        return True


class Declarations:
    """Find the declaration behind a test's titles.

    A title may be computed: by a `.each` table, a loop or chance. Its function is named by the titles as they are
    written, such as `sums > adds %i and %i`, which all of its cases share and which no run changes.

    The tests and suites of one file.
    """

    def __init__(self, path: str, source: bytes) -> None:
        self._source = source
        self._by_title: dict[str, list[Declaration]] = defaultdict(list)
        self._computed: list[Declaration] = []
        enclosing: list[Declaration] = []
        for call in find(path, parse(path, source), "call_expression"):
            if written := _title_as_written(call):
                enclosing = [outer for outer in enclosing if outer.end > call.start_byte]
                parent = enclosing[-1] if enclosing else None
                line = source.count(b"\n", 0, call.start_byte) + 1
                enclosing.append(found := Declaration(*written, parent, line, call.start_byte, call.end_byte))
                self._by_title[found.title].append(found)
                if found.is_computed:
                    self._computed.append(found)

    def behind(self, titles: Sequence[str]) -> list[Declaration | None]:
        """None for a title that another file declares."""
        chain: list[Declaration | None] = []
        for title in titles:
            candidates = self._by_title.get(title, []) + [d for d in self._computed if d.could_give(title)]
            parent = chain[-1] if chain else None
            # A helper that declares tests is written outside the suites that call it.
            nearest = [d for d in candidates if d.parent is parent] or [d for d in candidates if d.precision]
            chain.append(max(nearest, key=lambda d: (d.title == title, d.precision), default=None))
        return chain

    def named(self, titles: str) -> Declaration | None:
        """The declaration of a function, whose last title may itself hold the separator."""
        parts = titles.split(SEPARATOR)
        endings = (SEPARATOR.join(parts[start:]) for start in range(len(parts)))
        found = [declaration for ending in endings for declaration in self._by_title.get(ending, ())]
        fitting = [d for d in found if f"{SEPARATOR}{titles}".endswith(f"{SEPARATOR}{d.full_title}")]
        return max(fitting, key=lambda declaration: len(declaration.full_title), default=None)

    def text(self, declaration: Declaration) -> str:
        start = self._source.rfind(b"\n", 0, declaration.start) + 1
        return textwrap.dedent(self._source[start : declaration.end].decode(errors="replace"))


@functools.lru_cache(maxsize=4096)
def declarations(path: str, source: bytes) -> Declarations:
    return Declarations(path, source)


def pattern_for(titles: str) -> str:
    """A regular expression, also valid in JavaScript, for every full title that a function may have."""
    return ".*".join(re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", piece) for piece in _PLACEHOLDER.split(titles))


def _title_as_written(call: Node) -> tuple[str, bool] | None:
    callee, arguments = call.child_by_field_name("function"), call.child_by_field_name("arguments")
    name = text_of(callee)
    if not _DECLARES.match(name) or _NOT_A_DECLARATION.search(name) or not arguments or arguments.type != "arguments":
        return None
    given = [node for node in arguments.named_children if node.type != "comment"]
    if not given or (len(given) == 1 and not name.endswith(".todo")):  # such as a pattern's `.test(text)`
        return None
    title = _spelled(given[0])
    is_a_table = ".each" in name or ".for" in name
    return title, _COMPUTED in title or (is_a_table and bool(_PLACEHOLDER.search(title)))


def _spelled(node: Node, depth: int = 0) -> str:
    if node.type in ("string", "template_string"):
        parts = (_COMPUTED if n.type == "template_substitution" else text_of(n) for n in node.named_children)
        return _ESCAPE.sub(_unescaped, "".join(parts)).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if node.type == "binary_expression" and text_of(node.child_by_field_name("operator")) == "+" and depth < 20:
        return "".join(_spelled(part, depth + 1) for part in node.named_children)
    return _COMPUTED


def _unescaped(found: re.Match[str]) -> str:
    if found[4] is not None:
        return _ESCAPED.get(found[4], found[4])
    digits = found[1] or found[2] or found[3]
    return chr(int(digits, 16)) if re.fullmatch(r"[\da-fA-F]+", digits) else found[0]
