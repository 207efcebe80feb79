"""Read a Rust file as a tree of items, and cross one that holds both sides.

Each item has its attributes and documentation, and is either a test's or the product's. A crossed file has the inline
tests and doctests of one commit, and everything else of the other.
"""

import functools
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from tree_sitter import Node

from truegreen.records.findings import Excerpt
from truegreen.runners.compiled import source

_MARK = re.compile(rb"#\[(\w+::)*(test|rstest|test_case|bench|quickcheck|proptest|wasm_bindgen_test)\b")
_ONLY_IN_TESTS = re.compile(
    rb"#!?\[cfg\(((doc)?test\)|any\(((doc)?test,?)+\)|all\(([^()]*(\([^()]*\))?,)?(doc)?test[,)])"
)
_ASSERTION = re.compile(r"(debug_)?assert(_eq|_ne)?|panic")
_CONTAINERS = ("mod_item", "impl_item", "trait_item", "struct_item", "enum_item")
_DEEPEST_NESTING = 50

Spans = Sequence[tuple[int, int]]
Edit = tuple[int, int, bytes]
Key = tuple[tuple[str, str], ...]

_STANDARD_IMPORT = re.compile(rb"use ((?:std|core|alloc)::(?:\w+::)*)\{?([A-Z][\w\s,]*)\}?;")


@dataclass(frozen=True)
class Item:
    key: tuple[str, str, int]  # its kind, its name, and how many such came before it
    start: int
    end: int
    text: bytes
    attributes: tuple[bytes, ...]  # without white space
    docs: tuple[tuple[int, int], ...]  # where each of its doc comments stands
    is_test: bool
    body: "Body | None"

    @property
    def is_a_test_function(self) -> bool:
        return any(map(_MARK.match, self.attributes))


@dataclass(frozen=True)
class Body:
    """A file, or the inside of a module, `impl`, trait or type."""

    items: tuple[Item, ...]
    docs: tuple[tuple[int, int], ...]  # its `//!` comments
    attributes: tuple[bytes, ...]  # its `#![…]`
    start: int  # where an item may be added, before or after all others
    end: int

    @property
    def is_test(self) -> bool:
        return any(map(_ONLY_IN_TESTS.match, self.attributes))

    def walk(self, *, into_tests: bool = False, above: tuple[Item, ...] = ()) -> Iterator[tuple[Item, ...]]:
        """Each item, after the items that it lies in."""
        for item in self.items:
            yield (*above, item)
            if item.body and (into_tests or not item.is_test):
                yield from item.body.walk(into_tests=into_tests, above=(*above, item))

    @property
    def tests(self) -> list[Item]:
        return [chain[-1] for chain in self.walk() if chain[-1].is_test]


@functools.lru_cache(maxsize=64)
def read(content: bytes) -> Body:
    return _body(source.parse("rs", content), content, 0, len(content), 0)


def is_readable(content: bytes) -> bool:
    """Syntax that the grammar does not know does no harm inside an item."""
    root = source.parse("rs", content)
    depths = map(len, read(content).walk(into_tests=True))
    return not any(node.is_error for node in (root, *root.children)) and max(depths, default=0) <= _DEEPEST_NESTING


def _body(node: Node, content: bytes, start: int, end: int, depth: int) -> Body:
    items: list[Item] = []
    before: list[Node] = []
    docs, attributes, seen, macros = [], [], Counter[tuple[str, str]](), set[str]()
    for child in node.named_children:
        is_comment = child.type.endswith("comment")
        if child.type == "inner_attribute_item" or (is_comment and child.child_by_field_name("inner")):
            start = child.end_byte
            docs += [child.byte_range] if is_comment else []
            attributes += [] if is_comment else [_compact(child)]
        elif child.type == "attribute_item" or (is_comment and child.child_by_field_name("outer")):
            before.append(child)
        elif child.type == "empty_statement" and items:  # the semicolon after a macro's call
            items[-1] = replace(items[-1], end=child.end_byte, text=items[-1].text + b";")
        elif not is_comment:
            kind = (child.type, _name(child))
            items.append(_item(child, (*kind, seen[kind]), before, content, macros, depth))
            seen[kind] += 1
            before = []
    return Body(tuple(items), tuple(docs), tuple(attributes), start, end)


def _item(
    node: Node, key: tuple[str, str, int], before: list[Node], content: bytes, macros: set[str], depth: int
) -> Item:
    attributes = tuple(_compact(each) for each in before if each.type == "attribute_item")
    inside = node.child_by_field_name("body") if node.type in _CONTAINERS and depth < _DEEPEST_NESTING else None
    body = _body(inside, content, inside.start_byte + 1, inside.end_byte - 1, depth + 1) if inside else None
    start = (before[0] if before else node).start_byte
    text = content[start : node.end_byte]
    is_test = any(_MARK.match(a) or _ONLY_IN_TESTS.match(a) for a in attributes) or bool(body and body.is_test)
    if node.type in ("macro_definition", "macro_invocation", "expression_statement"):
        is_test = is_test or _is_a_macro_of_tests(key, text, macros)
    elif node.parent and node.parent.type.endswith(("field_declaration_list", "variant_list")):
        is_test = False  # the code that fills a field in could not be crossed with it
    docs = tuple(each.byte_range for each in before if each.type != "attribute_item")
    return Item(key, start, node.end_byte, text, attributes, docs, is_test, body)


def _is_a_macro_of_tests(key: tuple[str, str, int], text: bytes, macros: set[str]) -> bool:
    """One that makes tests and nothing else, or that takes the place of an assertion."""
    kind, name, _ = key
    code = re.sub(rb"//.*", b"", text)
    only_tests = b"#[test]" in code and not re.search(rb"cfg\(test\)|\b(impl|pub)\b|macro_export", code)
    if kind != "macro_definition":
        return only_tests or name in macros
    macros.update([name] if only_tests else [])
    return only_tests or (bool(_ASSERTION.fullmatch(name)) and b"macro_export" not in code)


def _compact(node: Node) -> bytes:
    return b"".join((node.text or b"").split())


def _name(node: Node) -> str:
    if node.type == "impl_item":
        trait, target = (source.field(node, part).partition("<")[0] for part in ("trait", "type"))
        return f"{trait} for {target}" if trait else target
    if node.type == "expression_statement" and node.named_children:
        node = node.named_children[0]
    return source.field(node, "name") or source.field(node, "macro") or _compact(node).decode(errors="replace")[:200]


def excerpt(path: str, content: bytes, name: str) -> Excerpt | None:
    """A test function, or the documentation that holds a doctest, by its path in the crate."""
    name, is_doctest, _ = re.sub(r"<.{0,200}?>", "", name).partition(" (doctest)")
    file, wanted = read(content), name.split("::")
    chains = (chain for chain in file.walk(into_tests=True) if chain[-1].docs or not is_doctest)
    named = [([item.key[1].rpartition(" ")[2] for item in chain], chain[-1]) for chain in chains]
    for names in (wanted,) if is_doctest else (wanted, wanted[:-1]):  # a generated case has its function only
        if fitting := [pair for pair in named if pair[0] == names[-len(pair[0]) :]]:
            item = max(fitting, key=lambda pair: len(pair[0]))[1]
            return source.excerpt_of(path, content, item.start, item.docs[-1][1] if is_doctest else item.end)
    return source.excerpt_of(path, content, file.docs[0][0], file.docs[-1][1]) if is_doctest and file.docs else None


def cross(code: bytes, tests: bytes, moved_docs: Mapping[Key, bytes], *, with_tests: bool = True) -> bytes:
    """`moved_docs` has the documentation of items that the tests' side keeps in another file.

    Raises ValueError if either file cannot be read.
    """
    if not (is_readable(code) and is_readable(tests)):
        raise ValueError("not Rust that we can read")
    edits = list(_doc_edits(code, {**moved_docs, **documented(tests)}))
    if with_tests:
        edits += _test_edits(read(code), read(tests))
    parts, done = [], 0
    for start, end, text in sorted(edits, key=lambda edit: edit[:2]):
        parts += [code[done:start], text]
        done = end
    return b"".join([*parts, code[done:]])


def _test_edits(mine: Body, theirs: Body | None) -> Iterator[Edit]:
    """Each item keeps its place where it can, since a macro has to stand before its uses."""
    others = {item.key: item for item in (theirs.items if theirs else ())}
    for item in mine.items:
        other = others.get(item.key)
        if item.is_test:
            # A helper that was the product's, and now serves tests only, is still needed by the old ones.
            text = _with_imports_of(item, other) if other and (other.is_test or not _holds_tests(other)) else b""
            yield from [(item.start, item.end, text)] if text != item.text else []
        elif item.body:
            yield from _test_edits(item.body, other.body if other and not other.is_test else None)
    present, place = {item.key: item for item in mine.items}, mine.start
    for other in others.values():
        twin = present.get(other.key)
        place = twin.end if twin else place
        # An import or helper that only tests needed may have become the product's. A second one would clash with it.
        if other.is_test and (twin is None or (not twin.is_test and _holds_tests(other))):
            at = mine.end if _holds_tests(other) and b"#[macro_use]" not in other.attributes else place
            yield at, at, b"\n" + other.text + b"\n"


def _with_imports_of(mine: Item, theirs: Item) -> bytes:
    """A test module may have had a standard name through `use super::*`, which the product no longer imports."""
    if not (mine.body and theirs.body):
        return theirs.text
    imports = b" ".join(item.text for item in theirs.body.items if item.key[0] == "use_declaration")
    unimported = set(re.findall(rb"\w+", theirs.text)) - set(re.findall(rb"\w+", imports))
    found = [_STANDARD_IMPORT.fullmatch(item.text) for item in mine.body.items]
    names = [(use[1], name.strip()) for use in found if use for name in use[2].split(b",")]
    added = b"".join(b"use %s%s;\n" % (path, name) for path, name in names if name in unimported)
    return theirs.text[:-1] + added + b"}"


def _holds_tests(item: Item) -> bool:
    return item.is_a_test_function or (item.is_test and item.key[0] in ("mod_item", "impl_item"))


def documented(content: bytes) -> dict[Key, bytes]:
    """The documentation of each item that has examples. The file's own is under the empty key."""
    found = {key: _joined(content, spans) for key, spans, _ in _docs(content)}
    return {key: text for key, text in found.items() if examples(text)}


def keys(content: bytes) -> set[Key]:
    return {key for key, _, _ in _docs(content)}


def _docs(content: bytes) -> Iterator[tuple[Key, Spans, int]]:
    """For each item: its key, its doc comments, and where some would go."""
    file = read(content)
    yield (), file.docs, 0
    seen: dict[Key, int] = {}
    for chain in file.walk():
        if not (item := chain[-1]).is_test:
            key = tuple(each.key[:2] for each in chain)
            seen[key] = seen.get(key, 0) + 1
            yield key if seen[key] == 1 else (*key, ("again", str(seen[key]))), item.docs, item.start
            if item.body and item.key[0] == "mod_item":
                yield (*key, ("inner", "")), item.body.docs, item.body.start


def _doc_edits(code: bytes, wanted: Mapping[Key, bytes]) -> Iterator[Edit]:
    """An example that only the code's side has stays: it cannot bend another test."""
    for key, spans, start in _docs(code):
        if key in wanted and examples(wanted[key]) != examples(_joined(code, spans)):
            yield (*(spans[0] if spans else (start, start)), wanted[key])
            yield from ((*span, b"") for span in spans[1:])


def _joined(content: bytes, spans: Spans) -> bytes:
    return b"".join(content[start:end].rstrip(b"\r\n") + b"\n" for start, end in spans)


def examples(documentation: bytes) -> list[bytes]:
    """The lines of its code blocks, fenced or indented, with the fences and their tags."""
    found, fenced, after_a_gap = [], False, True
    for raw in documentation.splitlines():
        line = re.sub(rb"^\s*(//[/!]|/\*[*!]|\*(?!/))", b"", raw)
        is_a_fence = line.strip().startswith((b"```", b"~~~"))
        is_indented = after_a_gap and line.startswith((b"    ", b"\t", b" \t"))
        if (fenced or is_a_fence or is_indented) and line.strip():
            found.append(line.strip())
        fenced, after_a_gap = fenced != is_a_fence, is_indented or not line.strip()
    return found


def checks(content: bytes) -> Iterator[tuple[bool, bytes]]:
    """Whatever the file's tests consist of, apart from imports and layout; and whether each part is a test function."""
    for chain in read(content).walk(into_tests=True):
        item = chain[-1]
        if any(each.is_test for each in chain) and item.key[0] != "use_declaration":
            if item.key[0] == "mod_item" and item.body:
                yield from ((False, a) for a in (*item.attributes, *item.body.attributes) if a != b"#[cfg(test)]")
            else:
                yield item.is_a_test_function, b"".join(item.text.split())
