"""Rust. Its unit tests live in source files, where they are no part of the product."""

import re
from collections.abc import Iterator

from truegreen.leads import syntax
from truegreen.leads.syntax import Grammar, Node, Shape

_TEST = re.compile(r"#\[(\w+::)*(test|rstest|test_case|bench)\b")
_ONLY_IN_TESTS = re.compile(r"#\[cfg\((all\((.*,)?)?test\b")


def _prepare(text: str) -> str:
    """The grammar leaves a macro's arguments as bare tokens. Without the `!` they are read as a call's."""
    return re.sub(r"(?<=\w)!\(", "(", re.sub(r"\bvec!\[", "[", text))


def _attributes(node: Node) -> Iterator[str]:
    raw = node.raw.prev_named_sibling
    while raw and (raw.type == "attribute_item" or "comment" in raw.type):
        yield "".join(syntax.text_of(raw).split())
        raw = raw.prev_named_sibling


def _imports(node: Node) -> Iterator[tuple[str, str]]:
    if node.kind == "import" and (match := re.search(r"use ([\w:]+)(?: as (\w+))?;", node.text)):
        yield match[2] or match[1].rpartition(":")[2], match[1].replace("::", ".")


def _test_name(node: Node) -> str | None:
    return node.name if node.kind == "function" and any(map(_TEST.match, _attributes(node))) else None


def _is_test_code(node: Node) -> bool:
    if not node.raw.type.endswith("_item") or node.raw.type == "attribute_item":
        return False
    return any(_TEST.match(text) or _ONLY_IN_TESTS.match(text) for text in _attributes(node))


LANGUAGE = Grammar(
    name="rust",
    imports=_imports,
    test_name=_test_name,
    prepare=_prepare,
    is_test_code=_is_test_code,
    wrappers=frozenset(
        {"expression_statement", "parenthesized_expression", "match_pattern", "try_expression"}
        | {"reference_expression", "await_expression"}
    ),
    shapes={
        **dict.fromkeys(("string_literal", "raw_string_literal", "char_literal"), syntax.TEXT),
        **dict.fromkeys(("integer_literal", "float_literal"), syntax.NUMBER),
        **dict.fromkeys(("identifier", "self"), syntax.NAME),
        **dict.fromkeys(("array_expression", "tuple_expression", "tuple_pattern", "slice_pattern"), syntax.LIST),
        **dict.fromkeys(("block", "else_clause", "declaration_list"), syntax.BLOCK),
        **dict.fromkeys(("function_item", "closure_expression"), Shape("function", ("parameters", "body"), "name")),
        **dict.fromkeys(("parameters", "closure_parameters"), Shape("parameters")),
        **dict.fromkeys(("const_item", "static_item"), Shape("declare", ("name", "value"))),
        **dict.fromkeys(("unary_expression", "or_pattern", "negative_literal"), Shape("op", name=syntax.operator_of)),
        "boolean_literal": syntax.WORD,
        "use_declaration": syntax.IMPORT,
        "binary_expression": syntax.BINARY,
        "if_expression": syntax.IF,
        "let_condition": Shape("op", ("value", "pattern"), "==="),
        "parameter": Shape("parameter", ("pattern",)),
        "impl_item": Shape("class", ("trait", "body"), "type"),
        "struct_expression": Shape("map", ("*body",)),
        "field_initializer": Shape("pair", ("field", "value")),
        "field_expression": Shape("attr", ("value",), "field"),
        "scoped_identifier": Shape("attr", ("path",), "name"),
        "index_expression": Shape("index", (0, 1)),
        "call_expression": Shape("call", ("function", "*arguments")),
        "assignment_expression": Shape("assign", ("left", "right"), "=="),
        "compound_assignment_expr": Shape("assign", ("left", "right"), "operator"),
        "let_declaration": Shape("declare", ("pattern", "value")),
        "match_expression": Shape("switch", ("value", "*body")),
        "match_arm": Shape("case", (Shape("other", ("pattern",)), "value")),
        "for_expression": Shape("loop", ("pattern", "value", "body")),
        "return_expression": syntax.RETURN,
    },
)
