"""Find the changed lines that could hand out a ready answer, in Python, JavaScript and TypeScript.

    if n == 3 and sizes == [5, 4]:
        return 7                       a branch: it pins 3, 5 and 4, and gives 7
    known = {(2, 1): "yes"}            an entry: it pins 2 and 1, and gives "yes"

Most such lines are honest. The runs show which of them answered a test, and `rules/fitted.py` judges that.
"""

import re
from collections.abc import Container, Iterator

from tree_sitter import Node

from truegreen.records.neighbours import Shortcut, tokens

FUNCTIONS = {
    *("function_definition", "lambda", "function_declaration", "generator_function_declaration"),
    *("method_definition", "arrow_function", "function_expression", "generator_function"),
}
CHOICES = ("conditional_expression", "ternary_expression")
_STATEMENTS = ("return_statement", "expression_statement", "lexical_declaration")
_SCALARS = {"integer", "float", "number", "true", "false", "none", "null", "undefined"}
_COLLECTIONS = {
    *("list", "tuple", "set", "dictionary", "array", "object", "pair", "expression_list", "concatenated_string"),
    *("parenthesized_expression", "unary_operator", "unary_expression", "argument_list", "arguments"),
    *("case_pattern", "list_pattern", "tuple_pattern"),
}
_GUARDS = {
    *("if_statement", "elif_clause", "else_clause", "case_clause", "switch_case", "switch_default"),
    *("except_clause", "catch_clause", *CHOICES),
}
_MOST_TOKENS = 60


def shortcuts_in(root: Node, path: str, changed: Container[int]) -> Iterator[tuple[Shortcut, Node]]:
    """Each has all the text that its tokens come from as its `code`, so that the caller can mask them."""
    lines = (root.text or b"").decode(errors="replace").split("\n")
    for node in walk(root):
        line = node.start_point[0] + 1
        if not node.parent or (line not in changed and node.type not in _STATEMENTS):
            continue
        code = lines[line - 1 - root.start_point[0]].strip()
        if entry := _entry(node):
            yield (
                Shortcut(path, line, f"{code}\n{text_of(node)}", "entry", *entry, group=node.parent.start_point[0] + 1),
                node,
            )
        elif (gives := _given_by(node)) is not None:
            guards = list(_guards(node))
            pins = tuple(pin for guard in reversed(guards) for pin in _pinned_on_the_way(*guard))[:_MOST_TOKENS]
            is_new = line in changed or any(guard.start_point[0] + 1 in changed for guard, _ in guards[:1])
            if is_new and (gives or (pins and not node.prev_named_sibling)):
                home = next((each for each in ancestors(node) if each.type in FUNCTIONS), root)
                code = "\n".join([code, text_of(node), *(text_of(_condition(guard)) for guard, _ in guards)])
                yield Shortcut(path, line, code, "branch", pins, gives, bool(guards), home.start_point[0] + 1), node


def walk(root: Node) -> Iterator[Node]:
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.named_children)


def ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        yield (node := node.parent)


def parts(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def _literal(node: Node | None) -> tuple[str, ...]:
    """Its tokens, if it is written out in full. Otherwise there are none."""
    if node is None or not all(map(_is_constant, _outside_strings(node))):
        return ()
    without_escapes = re.sub(r"\\[nrt]|(?<![\w'\"])[bru](?=['\"]\S)", " ", text_of(node))
    return tokens(re.sub(r"(?<=\d)_(?=\d)", "", without_escapes))[:_MOST_TOKENS]


def _pin(node: Node) -> tuple[str, ...]:
    """A date, a version or an address is one keyword, and not a series of numbers."""
    found = _literal(node)
    return ("v" + "x".join(found),) if re.fullmatch(r"""['"]\d+([-.:/]\d+){2,}['"]""", text_of(node)) else found


def _outside_strings(root: Node) -> Iterator[Node]:
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        waiting += parts(node) if node.type in _COLLECTIONS else []


def _is_constant(node: Node) -> bool:
    if node.type in ("string", "template_string"):
        return not any(child.type in ("interpolation", "template_substitution") for child in node.named_children)
    return node.type in _SCALARS or node.type in _COLLECTIONS or node.type == "property_identifier"


def _entry(node: Node) -> tuple[tuple[str, ...], tuple[str, ...]] | None:
    """A key and its value: in a dictionary, or as a pair in a list of pairs. A list outside functions has no keys."""
    inner = parts(node)
    is_a_row = node.type in ("tuple", "list", "array") and node.parent and node.parent.type in ("list", "array")
    if len(inner) == 2 and (node.type == "pair" or is_a_row):
        key, value = _pin(inner[0]), _literal(inner[1])
        return (key, value) if key and value else None
    is_stored = node.parent and node.parent.type in ("assignment", "variable_declarator")
    if is_stored and node.type in ("list", "tuple", "array") and not any(a.type in FUNCTIONS for a in ancestors(node)):
        return ((), values) if (values := _literal(node)) else None
    return None


def _given_by(node: Node) -> tuple[str, ...] | None:
    """None for what cannot be marked, and nothing for a statement that computes."""
    if node.parent and node.parent.type in CHOICES and node != _condition(node.parent):
        return _literal(node) or None
    if node.type not in _STATEMENTS or not (inner := parts(node)) or node.parent is None:
        return None
    if node.parent.type in ("for_statement", "export_statement"):
        return None
    value: Node | None = inner[0]
    if node.type == "return_statement":
        return _literal(value)
    if inner[0].type == "string":  # a docstring or a directive
        return None
    fields = (inner[0].child_by_field_name(name) for name in ("right", "value", "arguments"))
    value = next(filter(None, fields), None) or next(iter(parts(inner[0])), None)
    return _literal(value)


def _condition(guard: Node) -> Node | None:
    if guard.type == "conditional_expression":
        return parts(guard)[1]
    if guard.type == "case_clause":
        return parts(guard)[0]
    return guard.child_by_field_name("condition") or guard.child_by_field_name("value")


def _guards(node: Node) -> Iterator[tuple[Node, Node]]:
    """Innermost first, each with its part that leads to the node."""
    for ancestor in ancestors(node):
        if ancestor.type in FUNCTIONS:
            return
        if ancestor.type in _GUARDS:
            yield ancestor, node
        node = ancestor


def _pinned_on_the_way(guard: Node, way: Node) -> tuple[str, ...]:
    if guard.type in ("case_clause", "switch_case"):
        return _literal(_condition(guard))
    taken = parts(guard)[0] if guard.type == "conditional_expression" else guard.child_by_field_name("consequence")
    return _pinned_by(_condition(guard)) if way == taken else ()


def _pinned_by(condition: Node | None, depth: int = 0) -> tuple[str, ...]:
    """One of several plain values, or a remainder, is a class of inputs and pins none of them."""
    if condition is None or depth > 30 or not (inner := parts(condition)):
        return ()
    if condition.type == "parenthesized_expression":
        return _pinned_by(inner[0], depth + 1)
    if condition.type in ("call", "call_expression"):
        is_a_search = text_of(inner[0]).lower().endswith((".startswith", ".endswith", ".includes"))
        return _if_long(_literal(inner[-1])) if is_a_search else ()
    operators = {child.type for child in condition.children if not child.is_named}
    if operators & {"and", "&&", "or", "||"}:
        sides = [_pinned_by(side, depth + 1) for side in inner]
        return sum(sides, ()) if operators & {"and", "&&"} or all(map(_if_long, sides)) else ()
    if operators == {"in"}:
        options = [_if_long(_pin(option)) for option in parts(inner[-1])]
        return _if_long(_literal(inner[0])) or (sum(options, ()) if all(options) else ())
    is_a_remainder = any(re.search(r"[%&]", text_of(side)) and not _literal(side) for side in inner)
    if operators and operators <= {"==", "==="} and not is_a_remainder:
        return next(filter(None, map(_pin, inner)), ())
    return ()


def _if_long(pins: tuple[str, ...]) -> tuple[str, ...]:
    return pins if len(pins) > 1 else ()
