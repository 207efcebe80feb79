"""What a name stands for within its file, and the constants in an expression, however either is spelled."""

import operator
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from truegreen.leads.syntax import Node
from truegreen.records.patterns import lazy_pattern

SELF = frozenset({"self", "cls", "this", "Self"})
_CLOSED = frozenset({"function", "class", "list", "map"})

Value = str | int | float | bool

_DEPTH = 12
_QUOTED = lazy_pattern(r"""([a-zA-Z]*)(#*)(\"\"\"|'''|["'`/])(.*)\3\2[a-z]*""", re.DOTALL)
_ESCAPE = lazy_pattern(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)")
_SUFFIX = lazy_pattern(r"([iuf](8|16|32|64|128|size)|[nlLfFdD])$")
_ARITHMETIC: Mapping[str, Callable[[Any, Any], Value]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "^": operator.xor,
}
_LOOKS_UP = lazy_pattern(r"(?i)get|pop|read|load|fetch|find|open")
_IMPORTERS = {"__import__", "importlib.import_module", "sys.modules.get", "require", "import"}


def bindings(scope: Node) -> dict[str, list[Node | str]]:
    """Each name that a function, class or file binds, with its values. An import gives a dotted name."""
    if scope.bindings is None:
        found = defaultdict(list)
        for node in scope.walk(lambda node: node.kind not in _CLOSED):
            for name, value in _bound_by(node) if node is not scope else ():
                found[name].append(value)
        scope.bindings = dict(found)
    return scope.bindings


def _bound_by(node: Node) -> Iterator[tuple[str, Node | str]]:
    if node.kind == "import":
        yield from node.language.imports(node)
    elif node.kind in ("function", "class") and node.name:
        yield node.name, node
    elif node.kind == "parameters":
        yield from ((_parameter_name(part), part if part.kind != "name" else node) for part in node.parts)
    elif node.kind == "loop":
        yield from ((name, node) for name in node[0].names())
    elif node.kind == "declare" or (node.kind == "assign" and node.language.name == "python"):
        yield from _assigned(node, node[0], node[1])
        yield from node.language.imports(node)


def _assigned(statement: Node, targets: Node, values: Node) -> Iterator[tuple[str, Node]]:
    pending = [(targets, values)]
    while pending:
        target, value = pending.pop()
        if target.kind == "name":
            yield target.name, value if statement.name in ("", "=") else statement
        elif target.kind == "list":
            matched = value.kind == "list" and len(value.parts) == len(target.parts)
            pending += [(part, value[at] if matched else statement) for at, part in enumerate(target.parts)]


def _parameter_name(parameter: Node) -> str:
    return next((node.name for node in parameter.walk() if node.kind == "name"), "")


def parameters(function: Node) -> list[str]:
    return [function[0].name] if function[0].kind == "name" else list(map(_parameter_name, function[0].parts))


def scope_of(node: Node, name: str) -> Node | None:
    scopes = (s for s in node.ancestors() if s.kind in ("function", "class") or s.parent is None)
    return next((scope for scope in scopes if name in bindings(scope)), None)


def meanings(node: Node) -> list[Node | str]:
    """The values of a name, or of `self.NAME` and `Class.NAME`."""
    scope = None
    if node.kind == "name":
        scope = scope_of(node, node.name)
    elif node.kind == "attr" and node[0].kind == "name":
        owners = [node.inside("class")] if node[0].name in SELF else meanings(node[0])
        scope = next((o for o in owners if isinstance(o, Node) and o.kind == "class"), None)
    return bindings(scope).get(node.name, []) if scope else []


def resolve(node: Node) -> Node:
    """Follow names that are bound once."""
    for _ in range(8):
        values = meanings(node)
        if len(values) != 1 or not isinstance(values[0], Node) or values[0].kind in ("parameters", "absent"):
            break
        node = values[0]
    return node


def origins(node: Node) -> Iterator[Node]:
    """Every node of an expression, and of the expressions that its names were given."""
    pending, seen, followed = [node], {node}, set[int]()
    while pending:
        for part in pending.pop().walk():
            yield part
            if not (values := meanings(part)) or id(values) in followed:  # a scope keeps one list for each name
                continue
            followed.add(id(values))
            for value in values:
                if isinstance(value, Node) and value.kind not in ("function", "class", "parameters"):
                    origin = value[1] if value.kind == "loop" else value
                    if origin not in seen:
                        seen.add(origin)
                        pending.append(origin)


def constant(node: Node, depth: int = 0) -> Value | None:
    """The value of a literal, of a name for one, or of arithmetic on them. Null counts as False."""
    node = resolve(node)
    if node.kind == "text":
        return _text(node.text)
    if node.kind == "number":
        return _number(node.text)
    if node.kind == "word":
        return node.text.lower() == "true"
    if node.kind != "op" or node.name not in _ARITHMETIC or depth > _DEPTH:
        return None
    left = constant(node[0], depth + 1) if len(node.parts) > 1 else 0
    right = None if left is None else constant(node[-1], depth + 1)
    if right is None or (node.name != "+" and str in (type(left), type(right))):
        return None
    try:
        result = _ARITHMETIC[node.name](left, right)
    except (TypeError, ArithmeticError):
        return None
    return result if len(str(result)) < 1000 else None


def is_null(node: Node) -> bool:
    return node.kind in ("word", "name") and node.text in ("None", "null", "nil", "undefined")


def string(node: Node) -> str:
    return value if isinstance(value := constant(node), str) else ""


def _text(spelling: str) -> str | None:
    if not (match := _QUOTED.fullmatch(spelling)):
        return None
    prefix, _, quote, body = match.groups()
    return body if "r" in prefix.lower() or quote == "/" else _ESCAPE.sub(_unescape, body)


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else {"n": "\n", "t": "\t", "r": "\r"}.get(code, code)


def _number(spelling: str) -> int | float | None:
    digits = spelling.replace("_", "")
    for read in (lambda text: int(text, 0), float):
        for text in (digits, _SUFFIX.sub("", digits)) if len(digits) < 100 else ():
            try:
                return read(text)
            except ValueError:
                continue
    return None


def constants(node: Node, depth: int = 0) -> list[Value]:
    """Every constant in an expression, in order, through the names in it."""
    if (value := constant(node)) is not None:
        return [value]
    node = resolve(node)
    if depth > _DEPTH // 2 or node.kind in ("class", "loop", "parameter") or (node.kind == "function" and node.name):
        return []
    parts = node.parts[1:] if node.kind in ("pair", "declare", "assign") and node[0].kind != "text" else node.parts
    return [value for part in parts for value in constants(part, depth + 1)][:200]


def is_literal(node: Node, depth: int = 0) -> bool:
    """Whether an expression is made of constants alone, perhaps in containers and constructors."""
    if constant(node) is not None:
        return True
    node = resolve(node)
    if depth > _DEPTH // 2:
        return False
    if node.kind == "call":
        on_literal = node[0].kind == "attr" and is_literal(node[0][0], depth + 1)
        parts = node.parts[1:]
        builds = bool(parts) and not _LOOKS_UP.match(node.name)
        return (on_literal or builds) and all(is_literal(part, depth + 1) for part in parts)
    parts = node.parts[1:] if node.kind == "pair" else node.parts
    return node.kind in ("list", "map", "pair") and all(is_literal(part, depth + 1) for part in parts)


def dotted(node: Node, depth: int = 0) -> str:
    """Such as `time.time`, through aliases and reflection. `()` marks a call's result; `?` the unknown."""
    if depth > _DEPTH:
        return "?"
    if node.kind == "name":
        values = meanings(node)
        found = (v if isinstance(v, str) else dotted(v, depth + 4) for v in values[::-1][:3])
        return next((name for name in found if name != "?"), "?") if values else node.name
    if node.kind == "attr":
        return member(dotted(node[0], depth + 1), node.name) if node[0].kind != "absent" else node.name
    if node.kind == "index":
        return member(dotted(node[0], depth + 1), string(node[1]) or "?")
    if node.kind != "call":
        return dotted(node[1], depth + 1) if node.raw.type == "named_expression" else "?"
    callee = dotted(node[0], depth + 1)
    if callee in _IMPORTERS:
        return string(node[1]).removeprefix("node:") or "?"
    if callee in ("getattr", "vars"):
        return member(dotted(node[1], depth + 1), string(node[2]) or ("?" if node.parts[2:] else "__dict__"))
    return f"{callee}()"


def member(owner: str, name: str) -> str:
    if owner == "sys.modules" and name not in ("get", "setdefault", "update", "pop", "keys", "values", "items"):
        return name
    if owner in ("globalThis", "global", "window"):
        return name
    return owner if name == "__dict__" else f"{owner}.{name}"
