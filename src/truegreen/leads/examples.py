"""The inputs and expected values that a base test holds, in assertions, tables of rows and doctests."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property

from msgspec import Struct

from truegreen.leads import BaseTest, language_of
from truegreen.leads.source import Source
from truegreen.leads.syntax import Node
from truegreen.leads.values import Value, bindings, constants, is_literal, origins, resolve, string
from truegreen.records.patterns import lazy_pattern

_CHECKS = lazy_pattern(r"(?i)assert\w*|check\w*|verify\w*|(?>\w*?equal)\w*|eq|is|same|to[A-Z]\w*|expect\w*")
_DOCTEST = lazy_pattern(r"^[ \t]*>>> (.+)\n[ \t]*(?!>>>|\"\"\")(\S.*)$", re.MULTILINE)
_BETWEEN_PIECES = lazy_pattern(r"""[\s,:;|/()\[\]{}"'=+-]+|(?<=\d)x(?=\d)""")


def spelled(values: Iterable[Value]) -> frozenset[str]:
    """Spellings that survive `str()`, `float()`, a sign and a change of case."""
    return frozenset(v.strip().lower() if isinstance(v, str) else str(abs(v) + 0).removesuffix(".0") for v in values)


def pieces(values: Iterable[Value]) -> frozenset[str]:
    """What parsing makes of some values: "2, 6 41" holds 2, 6 and 41."""
    return frozenset(part for text in spelled(values) for part in _BETWEEN_PIECES.sub(" ", text).split() or [text])


class Example(Struct, frozen=True):
    test: str
    calls: frozenset[str]
    inputs: frozenset[str]
    expected: frozenset[str]  # empty if the test expects no constant
    input_pieces: frozenset[str]
    expected_pieces: frozenset[str]


class Test:
    def __init__(self, node: Node, name: str, red: bool, data: frozenset[str] = frozenset()) -> None:
        self.node, self.name, self.red, self._data = node, name, red, data

    @cached_property
    def nodes(self) -> list[Node]:
        """Those of the test, and of the helpers that make its assertions."""
        helpers = {resolve(node[0]) for node in self.node.walk() if _calls_a_helper(node)}
        return [node for function in (self.node, *helpers) for node in function.walk()]

    @cached_property
    def examples(self) -> set[Example]:
        calls = frozenset(node.name for node in self.nodes if node.kind == "call")
        found = {Example(self.name, calls, spelled(i), spelled(e), pieces(i), pieces(e)) for i, e in _examples(self)}
        return found | {Example(self.name, calls, frozenset(), frozenset(), self._data, self._data)}


class BaseTests:
    """Asks for the base's tests at most once, and parses only those that are red or spell the values in question."""

    def __init__(self, files: Callable[[], Sequence[BaseTest]]) -> None:
        self.files, self.tests_in = cache(files), cache(_tests_in)
        self.red_examples = cache(lambda language: [each for test in self.red(language) for each in test.examples])
        self._words = cache(lambda text: frozenset(re.findall(r"[^\W\d_]+|\d+", text.replace("_", "").lower())))

    def any_red(self) -> bool:
        return any(file.red for file in self.files())

    def red(self, language: str) -> list[Test]:
        files = (file for file in self.files() if file.red and language_of(file.path) == language)
        return [test for file in files for test in self.tests_in(file) if test.red]

    def examples_spelling(self, language: str, values: Iterable[Value]) -> list[Example]:
        words = self._words(" ".join(pieces(values) - {"0", "1"}))
        files = (file for file in self.files() if language_of(file.path) == language)
        tests = (test for file in files if words <= self._words(file.text) for test in self.tests_in(file))
        return [each for test in tests if words & self._words(test.node.text) for each in test.examples]


def _tests_in(file: BaseTest) -> list[Test]:
    root = Source(file.path, file.text).root
    name_of, data = root.language.test_name, pieces([file.data.replace("\\n", " ")])
    named = [(node, name) for node in root.walk(lambda node: name_of(node) is None) if (name := name_of(node))]
    return [*(Test(node, name, _is_red(name, file.red), data) for node, name in named), *_doctests(file)]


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


def _examples(test: Test) -> Iterator[tuple[set[Value], list[Value]]]:
    nodes = test.nodes
    checks = [sides for node in nodes if (sides := _sides(node))]
    # What the test hands to any other call is an input too: it may build an object before it asks.
    arguments = (part for node in nodes if _is_step(node) for part in node.parts[1:])
    given = {value for argument in filter(is_literal, arguments) for value in constants(argument)}
    for sides in checks:
        expected = [side for side in sides if _is_expectation(side)]
        inputs = {value for side in sides if side not in expected for value in constants(side)}
        yield from ((inputs | given, values) for values in [constants(side) for side in expected] or [[]])
    if not checks:
        yield given, []
    for columns in _rows(test.node):
        for at, column in enumerate(columns):
            yield given.union(*columns[:at], *columns[at + 1 :]), column


def _calls_a_helper(node: Node) -> bool:
    callee = resolve(node[0]) if node.kind == "call" else node[0]
    return callee.kind == "function" and bool(callee.name and re.search(r"assert|expect|\bt\.[EF]", callee.text))


def _is_step(node: Node) -> bool:
    named = node.name in ("parametrize", "each", "param", "it", "test", "raises", "Errorf", "Fatalf")
    return node.kind == "call" and not named and not _CHECKS.fullmatch(node.name)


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
    while side.kind == "call" and side[0].kind == "attr" and side[0][0].kind in ("text", "call", "list"):
        side = side[0][0]  # as in `"1 2".split()`
    builds = re.match(r"[A-Z]|(approx|date|datetime|timedelta|of|from|new|valueOf|to_string|into|set)$", side.name)
    return is_literal(side) and (side.kind != "call" or (bool(builds) and side.language.name != "go"))


def _rows(test: Node) -> Iterator[list[list[Value]]]:
    """The values of each row in every table that the test holds or names."""
    for node in (*origins(test), *_java_sources(test)):
        parent = node.parent
        in_table = parent is not None and parent.kind in ("list", "map")
        if in_table and node.kind == "text" and node.language.name == "java":
            yield [[column.strip(" '")] for column in string(node).split(",")]
        elif node.kind == "call" and (in_table or node.name in ("of", "arguments") or _calls_a_helper(node)):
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
