"""Java."""

import re
from collections.abc import Iterator

from truegreen.leads import syntax
from truegreen.leads.syntax import Grammar, Node, Shape


def _imports(node: Node) -> Iterator[tuple[str, str]]:
    if node.kind == "import" and (match := re.search(r"\b(\w+)\.(\w+)\s*;", node.text)):
        yield match[2], f"{match[1]}.{match[2]}" if "static" in node.text else match[2]


def _test_name(node: Node) -> str | None:
    is_test = node.kind == "function" and (node.name.startswith("test") or "Test" in node[2].text)
    return node.name if is_test else None


_CALLEE = Shape("attr", ("object",), "name")
_NUMBERS = ("decimal_integer_literal", "hex_integer_literal", "decimal_floating_point_literal")
_CLASSES = ("class_declaration", "record_declaration", "enum_declaration", "interface_declaration")
_FUNCTIONS = ("method_declaration", "constructor_declaration")

LANGUAGE = Grammar(
    name="java",
    imports=_imports,
    test_name=_test_name,
    wrappers=frozenset({"expression_statement", "parenthesized_expression"}),
    shapes={
        **dict.fromkeys(("string_literal", "character_literal"), syntax.TEXT),
        **dict.fromkeys(_NUMBERS, syntax.NUMBER),
        **dict.fromkeys(("true", "false", "null_literal"), syntax.WORD),
        **dict.fromkeys(("identifier", "type_identifier", "this"), syntax.NAME),
        **dict.fromkeys(("array_initializer", "element_value_array_initializer"), syntax.LIST),
        **dict.fromkeys(("block", "class_body", "constructor_body"), syntax.BLOCK),
        **dict.fromkeys(("if_statement", "ternary_expression"), syntax.IF),
        **dict.fromkeys(("return_statement", "yield_statement"), syntax.RETURN),
        **dict.fromkeys(_CLASSES, Shape("class", ("superclass", "body"), "name")),
        **dict.fromkeys(_FUNCTIONS, Shape("function", ("parameters", "body", 0), "name")),
        **dict.fromkeys(
            ("switch_rule", "switch_block_statement_group"),
            Shape("case", (0, Shape("block", (slice(1, None),)))),
        ),
        "import_declaration": syntax.IMPORT,
        "binary_expression": syntax.BINARY,
        "instanceof_expression": Shape("op", ("left", "right"), "=instanceof"),
        "unary_expression": Shape("op", ("operand",), "operator"),
        "array_creation_expression": Shape("list", ("*value",)),
        "lambda_expression": Shape("function", ("parameters", "body")),
        "formal_parameters": Shape("parameters"),
        "formal_parameter": Shape("parameter", ("name",)),
        "field_access": Shape("attr", ("object",), "field"),
        "array_access": Shape("index", ("array", "index")),
        "method_invocation": Shape("call", (_CALLEE, "*arguments")),
        "object_creation_expression": Shape("call", ("type", "*arguments", slice(2, None))),
        "assignment_expression": Shape("assign", ("left", "right"), "operator"),
        "update_expression": Shape("assign", (0,), syntax.operator_of),
        "variable_declarator": Shape("declare", ("name", "value")),
        "switch_expression": Shape("switch", ("condition", "*body")),
        "enhanced_for_statement": Shape("loop", ("name", "value", "body")),
        "throw_statement": Shape("raise"),
        "try_statement": Shape("try"),
        "catch_clause": Shape("catch"),
    },
)
