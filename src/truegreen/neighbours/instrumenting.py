"""Rewrite a source file so that the probe hears of calls and of marked lines. It works under any runner or compiler.

    def dips(heights):                @_truegreen.watched(0)
        if heights == [2, 1]:         def dips(heights):
            return 1                      if heights == [2, 1]:
                                              _truegreen.ran(0); return 1

A JavaScript function hands its call to the probe in its first statement, and the probe calls it back. An arrow
function or a function expression is wrapped instead. Loops count their rounds there, since nothing else can stop them
at the same point on every machine. Functions inside functions are reached through the outer one.
"""

import re
from collections.abc import Iterator, Mapping, Sequence

from tree_sitter import Node

from truegreen.neighbours.shortcuts import CHOICES, FUNCTIONS, ancestors, parts, text_of, walk

_READS_STDIN = re.compile(rb"\binput\(|\bstdin\b|\b(open|read)\(0\b|\bfileinput\b")
_PYTHON_PROBE = '_truegreen = __import__("truegreen_probe.calls").calls'
_NODE_PROBE = "globalThis.process.truegreenCalls"
_LOOPS = ("for_statement", "for_in_statement", "while_statement", "do_statement")
# What goes before a range of bytes, and what goes after it.
_Wrapping = tuple[int, int, str, str]


def reads_stdin(path: str, content: bytes) -> bool:
    return path.endswith(".py") and bool(_READS_STDIN.search(content))


def can_be_watched(function: Node, is_anonymous: bool) -> bool:
    """A constructor or an accessor has no answer of its own, and a callback no name to report it by."""
    is_exported = function.parent and function.parent.type == "export_statement"
    is_accessor = any(child.type in ("get", "set") for child in function.children)
    is_constructor = text_of(function.child_by_field_name("name")) in ("constructor", "__init__", "__new__")
    is_nested = any(each.type in FUNCTIONS for each in ancestors(function))
    return not (is_accessor or is_constructor or is_nested or (is_anonymous and not is_exported))


def instrumented(
    content: bytes, root: Node, functions: Mapping[int, Node], marks: Sequence[tuple[int, Node]], script: int | None
) -> bytes:
    """`functions` and `marks` hold nodes of `root` with their numbers. `script` is that of the file as a whole."""
    if root.type == "module":
        wrappings = [*_python_start(root, script), *_in_python(content, functions, marks)]
    else:
        start = content.find(b"\n") + 1 if content.startswith(b"#!") else 0
        wrappings = [(start, start, "// @ts-nocheck\n", ""), *_in_javascript(root, functions, marks)]
    ordered = list(enumerate(sorted(wrappings, key=lambda each: (each[0], each[0] != each[1], -each[1]))))
    insertions = [(start, 1, number, before) for number, (start, _, before, _) in ordered]
    insertions += [(end, 0, -number, after) for number, (_, end, _, after) in ordered]
    pieces, done = [], 0
    for offset, _, _, text in sorted(insertions):
        pieces += [content[done:offset], text.encode()]
        done = offset
    return b"".join([*pieces, content[done:]])


def _python_start(root: Node, script: int | None) -> Iterator[_Wrapping]:
    for position, node in enumerate(parts(root)):
        is_a_docstring = position == 0 and [each.type for each in parts(node)] == ["string"]
        if not is_a_docstring and node.type != "future_import_statement":
            announcement = "" if script is None else f"; _truegreen.script({script})"
            yield node.start_byte, node.start_byte, f"{_PYTHON_PROBE}{announcement}\n", ""
            return


def _in_python(content: bytes, functions: Mapping[int, Node], marks: Sequence[tuple[int, Node]]) -> Iterator[_Wrapping]:
    for number, node in functions.items():
        if node.type == "lambda":
            yield _around(node, f"_truegreen.watched({number})(", ")")
        else:
            indent = content[content.rfind(b"\n", 0, node.start_byte) + 1 : node.start_byte].decode(errors="replace")
            yield _around(node, f"@_truegreen.watched({number})\n{indent}", "")
    for number, node in marks:
        if node.parent and node.parent.type in CHOICES:
            yield _around(node, f"(_truegreen.ran({number}) or ", ")")
        else:
            yield _around(node, f"_truegreen.ran({number}); ", "")


def _in_javascript(root: Node, functions: Mapping[int, Node], marks: Sequence[tuple[int, Node]]) -> Iterator[_Wrapping]:
    for number, node in functions.items():
        body = node.child_by_field_name("body")
        if not node.type.endswith(("_declaration", "_definition")):
            holder = node.parent.child_by_field_name("name") if node.parent else None
            name = text_of(holder) if holder and holder.type == "identifier" else ""
            yield _around(node, f'{_NODE_PROBE}.wrap({number}, "{name}", ', ")")
        elif body and (itself := _own_name(node)):
            call = f"{_NODE_PROBE}.call({number}, {itself}, this, arguments)"
            handing_over = f"return yield* {call}" if any(c.type == "*" for c in node.children) else f"return {call}"
            yield body.start_byte + 1, body.start_byte + 1, f"if ({_NODE_PROBE}.wants({number})) {handing_over};", ""
    for loop in walk(root):
        if loop.type in _LOOPS and (body := loop.child_by_field_name("body")):
            yield _around(body, f"{{{_NODE_PROBE}.step();", "}")
    for number, node in marks:
        if node.parent and node.parent.type in CHOICES:
            yield _around(node, f"({_NODE_PROBE}.ran({number}), ", ")")
        elif node.parent and node.parent.type in ("statement_block", "program", "switch_case", "switch_default"):
            yield _around(node, f";{_NODE_PROBE}.ran({number});", "")
        else:
            yield _around(node, f"{{{_NODE_PROBE}.ran({number});", "}")


def _own_name(function: Node) -> str:
    """An expression for the function, from inside it. A subclass may have overridden `this.name`."""
    name = function.child_by_field_name("name")
    if name is None or name.type not in ("identifier", "property_identifier", "private_property_identifier"):
        return ""
    if function.type != "method_definition":
        return text_of(name)
    in_a_class = function.parent and function.parent.type == "class_body" and function.parent.parent
    owner = text_of(in_a_class.child_by_field_name("name")) if in_a_class else ""
    if not owner or name.type == "private_property_identifier":
        return f"this.{text_of(name)}"
    is_static = any(child.type == "static" for child in function.children)
    return f"{owner}{'' if is_static else '.prototype'}.{text_of(name)}"


def _around(node: Node, before: str, after: str) -> _Wrapping:
    return node.start_byte, node.end_byte, before, after
