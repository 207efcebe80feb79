"""Find what stands around a node of Rust."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from truegreen.mutation.language import text_of

if TYPE_CHECKING:
    from tree_sitter import Node


def holders(node: "Node") -> Iterator["Node"]:
    """The innermost first."""
    holder = node.parent
    while holder is not None:
        yield holder
        holder = holder.parent


def code_in(node: "Node | None") -> list["Node"]:
    return [each for each in (node.named_children if node else ()) if "comment" not in each.type]


def first_in(body: "Node") -> "Node | None":
    """That before which a statement can be put."""
    return next((each for each in code_in(body) if each.type != "inner_attribute_item"), None)


def attributes_before(node: "Node") -> list["Node"]:
    """The nearest first. The grammar makes them the node's siblings."""
    found, earlier = [], node.prev_named_sibling
    while earlier is not None and (earlier.type == "attribute_item" or "comment" in earlier.type):
        found += [earlier] if earlier.type == "attribute_item" else []
        earlier = earlier.prev_named_sibling
    return found


def attributes(node: "Node") -> list[str]:
    """Those before it, and for a file or a module's body those inside it, without white space."""
    inside = node.named_children if node.type in ("source_file", "declaration_list") else ()
    found = [*attributes_before(node), *(each for each in inside if each.type == "inner_attribute_item")]
    return ["".join(text_of(each).split()) for each in found]


def is_const(function: "Node") -> "Node | None":
    """The word `const`, if it is a `const fn`."""
    modifiers = (each for each in function.children if each.type == "function_modifiers")
    return next((word for each in modifiers for word in each.children if word.type == "const"), None)
