"""The inputs and expected values that a base test holds, in assertions, tables of rows and doctests."""

import re
from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from truegreen.leads import BaseTest
from truegreen.leads.source import Source
from truegreen.leads.syntax import Node
from truegreen.leads.values import Value, bindings, constants, is_literal, origins, resolve, string
from truegreen.records.patterns import lazy_pattern

_CHECKS = lazy_pattern(r"(?i)assert\w*|check\w*|verify\w*|(?>\w*?equal)\w*|eq|is|same|to[A-Z]\w*|expect\w*")
_DOCTEST = lazy_pattern(r"^[ \t]*>>> (.+)\n[ \t]*(?!>>>|\"\"\")(\S.*)$", re.MULTILINE)


class Example(Struct, frozen=True):
    test: str
    red: bool
    inputs: frozenset[Value]
    expected: frozenset[Value]  # empty if the test expects no constant
    calls: frozenset[str]


class Test:
    """One test of a file. Its examples are worked out only when its text promises a match."""

    def __init__(self, node: Node, name: str, red: bool) -> None:
        self._node, self._name, self.red, self.text = node, name, red, searchable(node.text)

    @cached_property
    def examples(self) -> set[Example]:
        return set(_examples(self._node, self._name, self.red))


def searchable(text: str) -> str:
    return text.replace("_", "").lower()


def tests_in(file: BaseTest) -> tuple[list[Test], str]:
    """A file's tests, and the searchable text that they share: fixtures, constants and tables."""
    root = Source(file.path, file.text).root
    name_of = root.language.test_name
    named = [(node, name) for node in root.walk(lambda node: name_of(node) is None) if (name := name_of(node))]
    edges = [
        root.raw.start_byte,
        *(edge for node, _ in named for edge in node.raw.byte_range),
        root.raw.end_byte,
    ]
    edges, whole = [edge - edges[0] for edge in edges], root.raw.text or b""
    shared = b"\n".join(whole[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    tests = [Test(node, name, _is_red(name, file.red)) for node, name in named]
    return [*tests, *_doctests(file)], searchable(shared.decode(errors="replace"))


def _is_red(name: str, red: tuple[str, ...]) -> bool:
    """A runner may add a suite's name in front, and a row's behind; a title may hold placeholders."""
    if name in red or "*" in red or not red:
        return bool(red)
    first, *rest = map(re.escape, re.split(r"%\w|\$\{[^{}]*\}|\$\w+", name))
    title = "".join([first, *(f"(?>.*?{piece})" for piece in rest[:-1]), *(f".*{piece}" for piece in rest[-1:])])
    return any(re.search(rf"(^|[ .:/#]){title}($|[\[/( ])", item) for item in red)


def _doctests(file: BaseTest) -> Iterator[Test]:
    for call, shown in _DOCTEST.findall(file.text) if file.path.endswith(".py") else ():
        source = Source(file.path, f"assert ({call}) == ({shown})")
        yield Test(source.root, call.partition("(")[0], bool(file.red))


def _examples(test: Node, name: str, red: bool) -> Iterator[Example]:
    nodes = list(test.walk())
    calls = frozenset(node.name for node in nodes if node.kind == "call")
    checks = [sides for node in nodes if (sides := _sides(node))]
    # What the test hands to any other call is an input too: it may build an object before it asks.
    given = {value for node in nodes if _is_step(node) for part in node.parts[1:] for value in _plain(part)}
    for sides in checks:
        expected = [side for side in sides if _is_expectation(side)]
        inputs = {value for side in sides if side not in expected for value in constants(side)}
        for values in [constants(side) for side in expected] or [[]]:
            yield Example(name, red, frozenset(inputs | given), frozenset(values), calls)
    if not checks:
        yield Example(name, red, frozenset(given), frozenset(), calls)
    for columns in _rows(test):
        for at, column in enumerate(columns):
            others = {value for other in columns[:at] + columns[at + 1 :] for value in other}
            yield Example(name, red, frozenset(others | given), frozenset(column), calls)


def _is_step(node: Node) -> bool:
    named = node.name in ("parametrize", "each", "param", "it", "test", "raises", "Errorf", "Fatalf")
    return node.kind == "call" and not named and not _CHECKS.fullmatch(node.name)


def _plain(argument: Node) -> list[Value]:
    return constants(argument) if is_literal(argument) else []


def _sides(node: Node) -> list[Node]:
    if node.kind == "op" and node.name in ("==", "===", "!=", "!==", "is", "in"):
        return node.parts
    if node.kind == "assert":
        return [] if _sides(node[0]) else [node[0]]
    if node.kind == "call" and _CHECKS.fullmatch(node.name) and node.name not in ("expect", "assertThat"):
        return [node[0], *node.parts[1:]]
    return []


def _is_expectation(side: Node) -> bool:
    """A constant, or a constructor of constants such as `Money(1)`. `f(1)` is the call under test."""
    side = resolve(side)
    builds = re.match(r"[A-Z]|(approx|date|datetime|timedelta|of|from|new|valueOf|to_string|into|set)$", side.name)
    return is_literal(side) and (side.kind != "call" or bool(builds)) and not _is_go_call(side)


def _is_go_call(side: Node) -> bool:
    return side.kind == "call" and side.language.name == "go"


def _rows(test: Node) -> Iterator[list[list[Value]]]:
    """The values of each row in every table that the test holds or names."""
    for node in (*origins(test), *_java_sources(test)):
        parent = node.parent
        in_table = parent is not None and parent.kind in ("list", "map")
        if in_table and node.kind == "text" and node.language.name == "java":
            yield [[_column(column)] for column in string(node).split(",")]
        elif node.kind == "call" and (in_table or node.name in ("of", "arguments")):
            yield [constants(part) for part in node.parts[1:12]]
        elif in_table and node.kind in ("list", "map", "pair"):
            yield [constants(part) for part in node.parts[:12]]
        elif in_table and parent and parent.parent and parent.parent.name in ("parametrize", "each"):
            yield [constants(node), []]


def _java_sources(test: Node) -> Iterator[Node]:
    """@MethodSource names its table in a string."""
    owner = test.inside("class")
    for name in re.findall(r'@MethodSource\(\s*"(\w+)"', test[2].text) if owner else ():
        for method in bindings(owner).get(name, []) if owner else ():
            yield from method.walk() if isinstance(method, Node) else ()


def _column(text: str) -> Value:
    text = text.strip().strip("'")
    return float(text) if re.fullmatch(r"-?\d+(\.\d+)?", text) else text
