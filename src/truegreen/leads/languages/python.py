"""Python. It is read with tree-sitter too, since a project's syntax may be newer than this interpreter's."""

from collections.abc import Iterator

from truegreen.leads import syntax
from truegreen.leads.syntax import Grammar, Node, Shape


def _imports(node: Node) -> Iterator[tuple[str, str]]:
    if node.kind != "import":
        return
    module = syntax.text_of(node.raw.child_by_field_name("module_name"))
    for raw in node.raw.children_by_field_name("name"):
        name = syntax.text_of(raw.child_by_field_name("name") or raw)
        alias = syntax.text_of(raw.child_by_field_name("alias"))
        if module:
            yield alias or name, f"{module}.{name}"
        else:
            yield (alias, name) if alias else (name.partition(".")[0],) * 2


def _test_name(node: Node) -> str | None:
    function = node[-1] if node.raw.type == "decorated_definition" else node
    return function.name if function.kind == "function" and function.name.startswith("test") else None


LANGUAGE = Grammar(
    name="python",
    imports=_imports,
    test_name=_test_name,
    wrappers=frozenset({"expression_statement", "parenthesized_expression", "case_pattern", "await"}),
    shapes={
        "string": syntax.TEXT,
        "concatenated_string": Shape("op", name="=+"),
        "identifier": syntax.NAME,
        "dotted_name": syntax.NAME,
        **dict.fromkeys(("integer", "float"), syntax.NUMBER),
        **dict.fromkeys(("true", "false", "none"), syntax.WORD),
        **dict.fromkeys(("list", "tuple", "set", "expression_list"), syntax.LIST),
        **dict.fromkeys(("pattern_list", "tuple_pattern", "list_pattern"), syntax.LIST),
        **dict.fromkeys(("import_statement", "import_from_statement"), syntax.IMPORT),
        **dict.fromkeys(("block", "else_clause"), syntax.BLOCK),
        **dict.fromkeys(("if_statement", "elif_clause"), syntax.IF),
        **dict.fromkeys(("binary_operator", "boolean_operator"), syntax.BINARY),
        **dict.fromkeys(("comparison_operator", "unary_operator"), Shape("op", name=syntax.operator_of)),
        **dict.fromkeys(("not_operator", "union_pattern"), Shape("op", name=syntax.operator_of)),
        **dict.fromkeys(("parameters", "lambda_parameters"), Shape("parameters")),
        **dict.fromkeys(("default_parameter", "typed_default_parameter"), Shape("parameter", ("name", "value"))),
        **dict.fromkeys(("function_definition", "lambda"), Shape("function", ("parameters", "body"), "name")),
        **dict.fromkeys(("global_statement", "nonlocal_statement"), Shape("global")),
        "typed_parameter": Shape("parameter", (0,)),
        "dictionary": syntax.MAP,
        "pair": Shape("pair", ("key", "value")),
        "keyword_argument": Shape("pair", ("name", "value")),
        "attribute": Shape("attr", ("object",), "attribute"),
        "subscript": Shape("index", ("value", "+subscript")),
        "call": Shape("call", ("function", "*arguments")),
        "assignment": Shape("assign", ("left", "right"), "=="),
        "augmented_assignment": Shape("assign", ("left", "right"), "operator"),
        "named_expression": Shape("declare", ("name", "value")),
        "conditional_expression": Shape("if", (1, 0, 2)),
        "match_statement": Shape("switch", (Shape("list", ("+subject",)), "*body")),
        "case_clause": Shape("case", (Shape("other", (Shape("list", (slice(-1),)),)), "consequence")),
        "class_definition": Shape("class", ("superclasses", "body"), "name"),
        "for_statement": Shape("loop", ("left", "right", "body", "+alternative")),
        "for_in_clause": Shape("loop", ("left", "right")),
        "return_statement": syntax.RETURN,
        "raise_statement": Shape("raise"),
        "assert_statement": Shape("assert"),
        "delete_statement": Shape("delete"),
        "try_statement": Shape("try"),
        "except_clause": Shape("catch"),
    },
)
