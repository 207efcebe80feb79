"""JavaScript and TypeScript, with or without JSX."""

import re
from collections.abc import Iterator

from truegreen.leads import syntax
from truegreen.leads.syntax import Grammar, Node, Shape

_TEST = re.compile(r"(it|test|specify)\b")


def _imports(node: Node) -> Iterator[tuple[str, str]]:
    if node.kind != "import":
        return
    module = syntax.text_of(node.raw.child_by_field_name("source"))[1:-1].removeprefix("node:")
    for part in Node(node.raw, node.language, None, syntax.OTHER).walk(lambda n: n.raw.type != "import_specifier"):
        if part.raw.type == "import_specifier":
            yield part[-1].text, f"{module}.{part[0].text}"
        elif part.kind == "name":
            yield part.name, module


def _test_name(node: Node) -> str | None:
    is_test = node.kind == "call" and node[1].kind == "text" and _TEST.match(node[0].text)
    return node[1].text[1:-1] if is_test else None


def _is_test_code(node: Node) -> bool:
    """Vitest's in-source tests: a guard at the top of the file that holds nothing but tests."""
    if node.kind != "if" or node[0].text != "import.meta.vitest" or node.inside("function"):
        return False
    return not node.parts[2:] and all(part.kind != "assign" for part in node[1].own())


_FUNCTION = Shape("function", ("parameters", "body"), "name")
_NAMES = ("identifier", "this", "property_identifier", "shorthand_property_identifier", "meta_property")
_FUNCTIONS = ("function_declaration", "function_expression", "method_definition", "generator_function")

LANGUAGE = Grammar(
    name="javascript",
    imports=_imports,
    test_name=_test_name,
    is_test_code=_is_test_code,
    # A cast hides nothing: `(Date as any).now` is `Date.now`.
    prepare=lambda text: re.sub(r" as (any|const|unknown)\b(?=[ ]*([),;\n]|as ))", "", text),
    wrappers=frozenset(
        {"expression_statement", "parenthesized_expression", "await_expression", "non_null_expression"}
        | {"computed_property_name"}
    ),
    shapes={
        **dict.fromkeys(("string", "template_string", "regex"), syntax.TEXT),
        **dict.fromkeys(("true", "false", "null", "undefined"), syntax.WORD),
        **dict.fromkeys((*_NAMES, "shorthand_property_identifier_pattern", "import"), syntax.NAME),
        **dict.fromkeys(("array", "array_pattern", "object_pattern"), syntax.LIST),
        **dict.fromkeys(("statement_block", "else_clause", "class_body"), syntax.BLOCK),
        **dict.fromkeys(("if_statement", "ternary_expression"), syntax.IF),
        **dict.fromkeys((*_FUNCTIONS, "generator_function_declaration"), _FUNCTION),
        **dict.fromkeys(("class_declaration", "class"), Shape("class", ("heritage", "body"), "name")),
        **dict.fromkeys(("required_parameter", "optional_parameter"), Shape("parameter", ("pattern", "value"))),
        **dict.fromkeys(("variable_declarator", "public_field_definition"), Shape("declare", ("name", "value"))),
        "number": syntax.NUMBER,
        "object": syntax.MAP,
        "import_statement": syntax.IMPORT,
        "binary_expression": syntax.BINARY,
        "unary_expression": Shape("op", ("argument",), "operator"),
        "arrow_function": Shape("function", (0, "body")),
        "formal_parameters": Shape("parameters"),
        "field_definition": Shape("declare", ("property", "value")),
        "pair": Shape("pair", ("key", "value")),
        "member_expression": Shape("attr", ("object",), "property"),
        "subscript_expression": Shape("index", ("object", "index")),
        "call_expression": Shape("call", ("function", "*arguments")),
        "new_expression": Shape("call", ("constructor", "*arguments")),
        "assignment_expression": Shape("assign", ("left", "right"), "=="),
        "augmented_assignment_expression": Shape("assign", ("left", "right"), "operator"),
        "update_expression": Shape("assign", ("argument",), "operator"),
        "switch_statement": Shape("switch", ("value", "*body")),
        "switch_case": Shape("case", (Shape("other", ("value",)), Shape("block", ("+body",)))),
        "for_in_statement": Shape("loop", ("left", "right", "body")),
        "return_statement": syntax.RETURN,
        "throw_statement": Shape("raise"),
        "try_statement": Shape("try"),
        "catch_clause": Shape("catch"),
    },
)
