"""Cross the files that hold both sides: package.json, Babel's and Vite's settings, and sources with tests inside."""

import json
import re
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import Any

from tree_sitter import Node

from truegreen.leads.parsing import parse
from truegreen.runners.node.source import find, text_of
from truegreen.runners.protocol import Split
from truegreen.runners.splice import Crossing, splice

Key = tuple[str, ...]
IN_SOURCE = b"import.meta.vitest"

_TEST_KEYS: tuple[Key, ...] = (("jest",), ("mocha",), ("c8",), ("nyc",), ("babel", "env", "test"))
_TEST_SCRIPT = re.compile(r"test|spec|coverage|jest|mocha")

SETTINGS = re.compile(r"\.babelrc(\.(json|[cm]?js|cts))?|babel\.config\.(json|[cm]?[jt]s)")

_KNOWS_OF_TESTS = re.compile(r"""['"`/^]test\b|\btest\s*:|\.test\b(?!\()|\bis_?test|jest|vitest""", re.I)
_STRING = re.compile(r"""(['"`])(.*?)\1(\s*:)?""")
_STANDARD = re.compile(
    r"(module:)?@babel/[\w-]+|(babel-(preset|plugin)-)?(env|react|react-app|typescript|flow|expo|dynamic-import-node"
    r"|transform-import-meta|transform-es2015-[\w-]+)|next/babel|module:(@react-native/|metro-react-native-)babel-preset"
    r"|test|development|production|babel-jest|use strict|current|commonjs|cjs|auto|automatic|classic|usage|entry"
    r"|defaults|[\d.]+"
)

_NAME = re.compile(rb"[\w$]+")
_VITE_KNOWS_OF_TESTS = re.compile(rb"VITEST|['\"]test['\"]")


def _json_keys(keys_of: Callable[[dict[str, Any]], list[Key]]) -> Crossing:
    def cross(code: bytes, tests: bytes) -> bytes:
        if not code or not tests:  # a package that comes or goes is the product's
            return code
        mine, theirs = json.loads(code), json.loads(tests)
        if not isinstance(mine, dict) or not isinstance(theirs, dict):
            raise ValueError("not an object")
        differing = [key for key in (*keys_of(mine), *keys_of(theirs)) if _at(mine, key) != _at(theirs, key)]
        for key in differing:
            _put(mine, key, _at(theirs, key))
        return json.dumps(mine, indent=2).encode() + b"\n" if differing else code

    return cross


def _at(data: Any, key: Key) -> Any:
    for part in key:
        data = data.get(part) if isinstance(data, dict) else None
    return data


def _put(data: dict[str, Any], key: Key, value: Any) -> None:
    for part in key[:-1]:
        if not isinstance(data := data.setdefault(part, {}), dict):
            raise ValueError(f"{part} is not an object")
    if value is None:
        data.pop(key[-1], None)
    else:
        data[key[-1]] = value


def package_json(reached: str) -> Crossing:
    """The test part is the runners' keys, and the scripts that are named for tests or that `reached` spells out.

    A build script is the product's, even if the test script calls it.
    """

    def keys_of(package: dict[str, Any]) -> list[Key]:
        scripts = package["scripts"] if isinstance(package.get("scripts"), dict) else {}
        called = {name for name, text in scripts.items() if str(text) in reached.splitlines() and "build" not in name}
        return [*_TEST_KEYS, *(("scripts", name) for name in scripts if name in called or _TEST_SCRIPT.search(name))]

    return _json_keys(keys_of)


babelrc = _json_keys(lambda _: [("env", "test")])


def in_source_tests(path: str) -> Crossing:
    """The test part is the `if (import.meta.vitest)` blocks."""

    def blocks(source: bytes) -> list[Node]:
        statements = parse(path, source).named_children
        conditions = (
            (node, node.child_by_field_name("condition")) for node in statements if node.type == "if_statement"
        )
        return [node for node, condition in conditions if IN_SOURCE.decode() in text_of(condition)]

    def cross(code: bytes, tests: bytes) -> bytes:
        mine, theirs = blocks(code), [node.text or b"" for node in blocks(tests)]
        if not code or [node.text for node in mine] == theirs:
            return code
        for node in reversed(mine):
            code = code[: node.start_byte] + code[node.end_byte :]
        return b"\n".join([code, *theirs, b""])

    return cross


def split(name: str, old: bytes | None, new: bytes | None) -> Split | None:
    """Cross Babel's settings, which build the product and may build something else for its tests.

    Babel's own presets and syntax plugins keep a program's meaning, so they follow the code that needs them.
    """
    before, after = ((content or b"").decode(errors="replace") for content in (old, new))
    if not _KNOWS_OF_TESTS.search(before + after) or not (_custom(before) or _custom(after)):
        return None
    if name.endswith((".babelrc", ".json")):
        return splice(old, new, _cross_json)
    changed = "\n".join(set(before.splitlines()) ^ set(after.splitlines()))
    is_routine = changed and all(map(_only_lists_standard_parts, changed.splitlines()))
    return None if is_routine else "test"


def _custom(text: str) -> bool:
    """Whether it has a plugin of its own, or names anything but a standard preset, plugin or option."""
    values = (value for _, value, is_a_key in _STRING.findall(text) if not is_a_key or "/" in value)
    return "visitor" in text or not all(map(_STANDARD.fullmatch, values))


def _only_lists_standard_parts(line: str) -> bool:
    rest = re.sub(r"\b(presets|plugins)\s*:|[\s\[\],]", "", _STRING.sub("", line))
    return not (rest or _custom(line) or _KNOWS_OF_TESTS.search(line))


def _cross_json(code: bytes, tests: bytes) -> bytes:
    """A file that is not there has no test part."""
    if not code:
        return code
    crossed = babelrc(code, tests or b"{}")
    return crossed if any(_custom(_test_part(content)) for content in (code, crossed)) else code


def _test_part(content: bytes) -> str:
    by_environment = json.loads(content).get("env")
    return json.dumps(by_environment.get("test")) if isinstance(by_environment, dict) else ""


class ViteConfig:
    """Cross a `vite.config` file, which holds the product's build and the tests' settings.

    The test part is the `test` property, with the declarations that only it uses.
    """

    def __init__(self, path: str, source: bytes) -> None:
        self.source = source
        root = parse(path, source)
        if root.has_error:
            raise ValueError("it does not parse")
        properties = [*find(path, root, "pair"), *find(path, root, "shorthand_property_identifier")]
        named = [n for n in properties if text_of(n.child_by_field_name("key") or n).strip("'\"") == "test"]
        self._tests = [node for node in named if not _is_nested(node)]
        self._objects = [node for node in find(path, root, "object") if _is_the_config(node)]
        self.declarations = [node for node in root.named_children if node.type != "export_statement"]

    @property
    def test_part(self) -> bytes:
        return b", ".join(node.text or b"" for node in self._tests)

    @cached_property
    def uses(self) -> set[bytes]:
        """The top-level declarations that the test part rests on."""
        by_name = defaultdict(set)
        for node in self.declarations:
            for name in _binds(node):
                by_name[name].add(node.text or b"")
        used, unread = set[bytes](), [part := self.test_part]
        while unread:
            more = {text for name in _NAME.findall(unread.pop()) for text in by_name.pop(name, ())} - used
            used |= more
            unread += more
        return {declaration for declaration in used if not (self._tests and part in declaration)}

    @property
    def switches(self) -> list[bytes]:
        """The lines outside the test part that ask whether tests are running."""
        return [line.strip() for line in self.with_tests(b"").splitlines() if _VITE_KNOWS_OF_TESTS.search(line)]

    def with_tests(self, part: bytes) -> bytes:
        if len(self._tests) == 1:
            return (
                self.source[: self._tests[0].start_byte] + (part or b"...{}") + self.source[self._tests[0].end_byte :]
            )
        if not self._tests and not part:
            return self.source
        if self._tests or len(self._objects) != 1:
            raise ValueError("there is no one place for the test part")
        opening = self._objects[0].start_byte + 1
        return self.source[:opening] + part + b"," + self.source[opening:]


def vite_config(path: str) -> Crossing:
    def cross(code: bytes, tests: bytes) -> bytes:
        mine, theirs = ViteConfig(path, code), ViteConfig(path, tests)
        if code and tests and mine.switches != theirs.switches:
            raise ValueError("it asks whether tests are running")
        if not code:
            return tests if theirs.test_part else code
        own = {name for node in mine.declarations for name in _binds(node)}
        missing = [node for node in theirs.declarations if node.text in theirs.uses and (node.text or b"") not in code]
        for node in (node for node in missing if node.type != "import_statement" or not _binds(node) <= own):
            code = _declare(path, code, node)
        return code if mine.test_part == theirs.test_part else ViteConfig(path, code).with_tests(theirs.test_part)

    return cross


def _declare(path: str, code: bytes, declaration: Node) -> bytes:
    """Put it in the place of the one that binds the same names, or else before the first export."""
    statements = parse(path, code).named_children
    rivals = [node for node in statements if _binds(node) & _binds(declaration)]
    if len(rivals) > 1 or (rivals and not _binds(rivals[0]) <= _binds(declaration)):
        raise ValueError("the test part shares its declarations with the rest")
    start = next((node.start_byte for node in (*rivals, *(n for n in statements if n.type == "export_statement"))), 0)
    return code[:start] + (declaration.text or b"") + b"\n" + code[rivals[0].end_byte if rivals else start :]


def _binds(statement: Node) -> set[bytes]:
    if statement.type == "import_statement":
        clause = b"".join(node.text or b"" for node in statement.named_children if node.type == "import_clause")
        return set(_NAME.findall(clause)) - {b"as", b"type"}
    is_variable = statement.type in ("lexical_declaration", "variable_declaration")
    parts = statement.named_children if is_variable else [statement] if statement.type.endswith("declaration") else []
    names = " ".join(text_of(part.child_by_field_name("name")) for part in parts)
    return set(_NAME.findall(names.encode()))


def _is_nested(node: Node) -> bool:
    """Inside another property, as a plugin's own `test` option is."""
    outer = node.parent
    while outer and outer.type != "pair":
        outer = outer.parent
    return outer is not None


def _is_the_config(node: Node) -> bool:
    if not node.parent or _is_nested(node):
        return False
    is_an_argument = node.parent.type == "arguments" and text_of(node.parent.prev_sibling) == "defineConfig"
    is_a_result = node.parent.type in ("export_statement", "return_statement", "parenthesized_expression")
    return is_an_argument or is_a_result or node.parent.type in ("satisfies_expression", "as_expression")
