"""State that outlives a call. It only starts an experiment, so these rules are generous."""

from truegreen.leads.source import Suspicion
from truegreen.leads.syntax import Node
from truegreen.leads.values import SELF, bindings, meanings, resolve, scope_of
from truegreen.records.patterns import lazy_pattern

_MUTATES = lazy_pattern(
    r"(?i)add(all)?|append(left)?|extend|insert|update|pop(left|item)?|remove|discard|clear|setdefault|push"
    r"|(un)?shift|splice|set|put(ifabsent)?|delete|merge|compute\w*|reverse|rotate|next|__next__|send|store|swap"
    r"|loadorstore|fetch_\w+|\w+andget|getand\w+|compareand\w+|lock|borrow_mut|with|add(int|uint)\d+|poll|do"
)
_WRITES_OUTSIDE = {"write_text", "write_bytes", "touch", "putenv", "writeFileSync", "Setenv", "setProperty"}


def check(node: Node) -> Suspicion | None:
    if node.kind not in ("assign", "call", "delete") or not (function := node.inside("function")):
        return None
    if node.kind == "call" and node.name in _WRITES_OUTSIDE:
        return Suspicion("lasting_state", node, f"What {node.name} writes outlives the call.")
    for target in _changed(node):
        if _outlives(target, node, function):
            name = "".join(target.text.split())[:60].partition("[")[0]
            return Suspicion("lasting_state", node, f"{name} is changed by a call, and outlives it.")
    return None


def _changed(node: Node) -> list[Node]:
    if node.kind != "call":
        return node[0].parts if node[0].kind == "list" else [node[0]]
    if node[0].kind == "attr" and _MUTATES.fullmatch(node.name):
        return [node[0][0], *(part for part in node.parts[1:2] if part.name == "&")]
    return [node[1]] if node.name in ("next", "setattr") else []


def _outlives(target: Node, statement: Node, function: Node) -> bool:
    root = target
    while root.kind in ("attr", "index", "call", "op"):
        root = root[0]
    if root.kind != "name":
        return False
    if root.name in SELF:
        is_set_up = function.name in ("__init__", "__post_init__", "constructor") and root.name in ("self", "this")
        return not is_set_up or statement.name != "="
    if any(part.kind == "global" and root.name in part.names() for part in function.own()):
        return True
    if statement.kind == "assign" and target is root and root.language.name == "python":
        return False
    if scope_of(root, root.name) is not function:
        is_module = any(isinstance(meaning, str) and "." not in meaning for meaning in meanings(root))
        return not (is_module and target is root and root.language.name == "python")
    return _is_kept_elsewhere(root, function)


def _is_kept_elsewhere(local: Node, function: Node) -> bool:
    """A local name for lasting state: a mutable default, a `static`, or an alias of an outer name."""
    value = resolve(local)
    if value.kind == "parameter":
        return value[1].kind in ("list", "map", "call") and local.language.name == "python"
    if value.parent and value.parent.raw.type == "static_item":
        return True
    while value.kind in ("attr", "index") or (value.kind == "call" and value.name in ("setdefault", "get")):
        value = value[0]
    return (
        value.name in SELF
        or not any(outer is function for outer in value.ancestors())
        or (value.kind == "name" and value.name not in bindings(function))
    )
