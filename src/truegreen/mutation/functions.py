"""Find the functions of a file in any of the five languages, and name them with their owners, as in `Cart.total`.

A callback is part of the function that holds it. JavaScript also declares functions by assignment: one that is given to
a variable stands on its own anywhere, and a wrapper with no name, such as a UMD factory, hides none that has a name.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from truegreen.records.checking import ANONYMOUS

if TYPE_CHECKING:
    from tree_sitter import Node

_DECLARED = {
    *("function_definition", "function_declaration", "generator_function_declaration", "function_item"),
    *("method_definition", "method_declaration", "constructor_declaration", "compact_constructor_declaration"),
}
_JAVASCRIPT = ("arrow_function", "function_expression", "generator_function")
_EXPRESSIONS = {"lambda", *_JAVASCRIPT, "func_literal", "closure_expression", "lambda_expression"}
_OWNERS = {
    *("class_definition", "class_declaration", "abstract_class_declaration", "class", "internal_module"),
    *("interface_declaration", "enum_declaration", "record_declaration", "impl_item", "trait_item", "mod_item"),
}


def functions_in(root: "Node") -> Iterator[tuple[str, "Node"]]:
    """Each with its name, and before those inside it."""
    waiting: list[tuple[Node, tuple[str, ...], bool]] = [(root, (), False)]
    while waiting:
        node, owners, is_in_a_function = waiting.pop()
        is_declared = node.type in _DECLARED and node.child_by_field_name("body") is not None
        if is_declared or (node.type in _EXPRESSIONS and (not is_in_a_function or _is_assigned(node, owners))):
            owners, is_in_a_function = (*owners, *_receiver(node), _name(node)), True
            yield ".".join([*(owner for owner in owners[:-1] if owner != ANONYMOUS), owners[-1]]), node
        elif node.type in _OWNERS and (name := _field(node, "name", "type")):
            owners = (*owners, name.partition("<")[0])
        waiting += [(child, owners, is_in_a_function) for child in reversed(node.named_children)]


def _is_assigned(function: "Node", owners: tuple[str, ...]) -> bool:
    holder = function.parent.type if function.parent and function.type in _JAVASCRIPT else ""
    is_a_member = holder in ("pair", "assignment_expression") and owners == (ANONYMOUS,)
    return is_a_member or holder.endswith(("variable_declarator", "field_definition"))


def lines_of(function: "Node") -> range:
    """From 1, with any decorators."""
    first = function.parent if function.parent and function.parent.type == "decorated_definition" else function
    return range(first.start_point[0] + 1, function.end_point[0] + 2)


def _name(function: "Node") -> str:
    """Its own, or that of the variable, key or field that it is assigned to."""
    holder = function.parent
    holder = holder.parent if holder and holder.type == "expression_list" else holder  # Go's `var f = func() {}`
    while function.type in _JAVASCRIPT and holder and holder.type == "arguments" and holder.parent:
        holder = holder.parent.parent  # as in `const Row = memo(() => …)`
    is_assigned = holder and holder.type.endswith(("declarator", "_spec", "_item", "pair", "field_definition"))
    if holder and (is_assigned or holder.type.startswith("assignment")):
        return _field(function, "name") or _field(holder, "name", "key", "property", "left") or ANONYMOUS
    return _field(function, "name") or ANONYMOUS


def _receiver(function: "Node") -> list[str]:
    """The type of a Go method, without its star or its type parameters."""
    receiver = function.child_by_field_name("receiver")
    types = (_field(each, "type") for each in (receiver.named_children if receiver else ()))
    return [name.lstrip("*").partition("[")[0] for name in types if name]


def _field(node: "Node", *names: str) -> str:
    found = next(filter(None, map(node.child_by_field_name, names)), None)
    return (found.text or b"").decode(errors="replace") if found else ""
