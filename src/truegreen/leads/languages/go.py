"""Go."""

from collections.abc import Iterator

from truegreen.leads import syntax
from truegreen.leads.syntax import Grammar, Node, Shape


def _imports(node: Node) -> Iterator[tuple[str, str]]:
    if node.kind == "import":
        package = syntax.text_of(node.raw.child_by_field_name("path"))[1:-1].removesuffix("/v2").rpartition("/")[2]
        yield syntax.text_of(node.raw.child_by_field_name("name")) or package, package


def _test_name(node: Node) -> str | None:
    return node.name if node.kind == "function" and node.name.startswith("Test") else None


_FUNCTION = Shape("function", ("parameters", "body"), "name")

LANGUAGE = Grammar(
    name="go",
    imports=_imports,
    test_name=_test_name,
    wrappers=frozenset({"expression_statement", "parenthesized_expression", "expression_list", "literal_element"}),
    shapes={
        **dict.fromkeys(("interpreted_string_literal", "raw_string_literal", "rune_literal"), syntax.TEXT),
        **dict.fromkeys(("int_literal", "float_literal"), syntax.NUMBER),
        **dict.fromkeys(("true", "false", "nil"), syntax.WORD),
        **dict.fromkeys(("expression_list", "literal_value"), syntax.LIST),
        **dict.fromkeys(("block", "statement_list"), syntax.BLOCK),
        **dict.fromkeys(("function_declaration", "method_declaration", "func_literal"), _FUNCTION),
        **dict.fromkeys(("var_spec", "const_spec"), Shape("declare", ("name", "value"))),
        **dict.fromkeys(("inc_statement", "dec_statement"), Shape("assign", (0,), syntax.operator_of)),
        "identifier": syntax.NAME,
        "import_spec": syntax.IMPORT,
        "binary_expression": syntax.BINARY,
        "unary_expression": Shape("op", ("operand",), "operator"),
        # The initializer comes last, so that the first parts are those of every other `if`.
        "if_statement": Shape("if", ("condition", "consequence", "+alternative", "+initializer")),
        "composite_literal": Shape("list", ("*body",)),
        "keyed_element": Shape("pair", ("key", "value")),
        "parameter_list": Shape("parameters"),
        "parameter_declaration": Shape("parameter", ("name",)),
        "selector_expression": Shape("attr", ("operand",), "field"),
        "index_expression": Shape("index", ("operand", "index")),
        "call_expression": Shape("call", ("function", "*arguments")),
        "assignment_statement": Shape("assign", ("left", "right"), "operator"),
        "short_var_declaration": Shape("declare", ("left", "right")),
        "expression_switch_statement": Shape("switch", ("value", slice(None))),
        "expression_case": Shape("case", (Shape("other", ("*value",)), Shape("block", (slice(1, None),)))),
        "range_clause": Shape("loop", ("left", "right")),
        "return_statement": syntax.RETURN,
    },
)
