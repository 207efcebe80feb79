"""Places where source gives a fixed answer for fixed inputs, and how much each constant in them says.

The places are branches, cases and rows of tables, such as `if days == 597: return 17910`. Everyone writes 0, 100 and
"utf-8", while 17910 comes from one particular example.
"""

import re
from collections.abc import Iterator
from itertools import islice, product

from msgspec import Struct

from truegreen.leads.syntax import Node
from truegreen.leads.values import SELF, Value, constant, constants, is_literal, parameters, resolve
from truegreen.records.patterns import lazy_pattern

_WELL_KNOWN = {1582, 1752, 1899, 1904, 1970, 1440, 3600, 86400, 604800, 8080, 8443, 3306, 5432, 6379, 27017}
_VOCABULARY = lazy_pattern(
    r"(?i)[a-z_.:/+*-]*|-{0,2}[a-z]+[-_/]?v?\d{1,3}([._-]\d+)?[a-z]{0,2}|127\.0\.0\.1|0\.0\.0\.0"
    r"|\d{1,3}(\.\d)?|iso-8859-\d+|(cp|windows-)\d+|[a-z]+/[\w.+-]+|\w\d|%\w|\\\w"
)

Keys = tuple[Value, ...]

_EQUAL = {"==", "===", "is", "in"}
_UNEQUAL = {"!=", "!==", "is not", "not in"}
_BOUNDS = {"<", "<=", ">", ">="}
_EQUAL_CALLS = {
    *("equals", "Equal", "DeepEqual", "isEqual", "includes", "contains", "has", "matches", "isclose"),
    *("startswith", "endswith", "startsWith", "endsWith", "starts_with", "HasPrefix", "equalsIgnoreCase"),
}
_CONTEXTS = {"request", "req", "res", "ctx", "context", "event", "environ"}  # handlers may ignore these
_ALTERNATIVES = 64


def is_trivial(value: Value) -> bool:
    return not re.search(r"\w", value) or value in ("0", "1") if isinstance(value, str) else abs(value) in (0, 1)


def is_particular(value: Value) -> bool:
    if isinstance(value, str):
        return len(value) >= 4 and not is_trivial(value) and not _VOCABULARY.fullmatch(value)
    size = abs(value)
    digits = re.sub(r"e.*|\D", "", str(size)).strip("0")
    if len(digits) < 3 or size in _WELL_KNOWN or set(digits) == {"9"}:
        return False
    if size % 1:
        return True
    near_a_power_of_two = any(n & (n - 1) == 0 for n in (int(size), int(size) + 1))
    return size >= 600 and not near_a_power_of_two


def _looks_worked_out(number: float) -> bool:
    """Four digits or more that do not end as a chosen price does."""
    digits = re.sub(r"\D", "", str(number)).strip("0")
    return is_particular(number) and len(digits) >= 4 and not digits.endswith(("5", "9"))


class SpecialCase(Struct, frozen=True):
    node: Node
    keys: Keys  # the inputs must be all of these
    values: Keys  # the constants that it gives; none if the result is computed
    subjects: frozenset[str] = frozenset()  # the variables that are compared with the keys
    bounded: bool = False  # the keys are thresholds
    raises: bool = False


def answers_in(node: Node) -> Iterator[SpecialCase]:
    if node.kind == "if":
        yield from _branch(node, node[0], node[1], _EQUAL)
        yield from _branch(node, node[0], _otherwise(node), _UNEQUAL)
    elif node.kind == "case" and node.parent:
        subjects = frozenset(node.parent[0].names())
        for label in node[0].parts:
            for keys in _options(label, _EQUAL) or _patterns(label):
                yield SpecialCase(node, keys, _result(node[1]), subjects)
    elif node.kind == "op" and node.name in ("and", "&&") and node[1].kind in ("number", "text"):
        yield from _branch(node, node[0], node[1], _EQUAL)
    elif node.kind == "op" and node.name in _EQUAL and node.parent and node.parent.kind in ("op", "call", "return"):
        yield from () if node.inside("if") else _branch(node, node, node[2], _EQUAL)
    elif node.kind == "number":
        yield from _bare_number(node)
    elif node.kind == "function":
        yield from _fixed_result(node)
    else:
        yield from _rows(node)


def _otherwise(branch: Node) -> Node:
    """What runs when the condition is false: the `else`, or the statement after an early return."""
    if branch.parts[2:] or not branch.parent or branch.parent.kind != "block":
        return branch[2]
    return branch.parent[branch.parent.parts.index(branch) + 1]


def _branch(node: Node, condition: Node, body: Node, operators: set[str]) -> Iterator[SpecialCase]:
    options, bounded = _options(condition, operators), False
    if not options and operators is _EQUAL:
        options, bounded = _options(condition, _BOUNDS), True
    if not options:
        return
    outer = node.inside("if", "function")
    enclosing = _options(outer[0], _EQUAL) if outer and outer[1] in node.ancestors() else []
    subjects = frozenset(name.name for name in condition.walk() if name.kind == "name" and not is_literal(name))
    outer_keys, values = enclosing[0] if len(enclosing) == 1 else (), _result(body)
    for keys in options if values or not bounded else ():
        yield SpecialCase(node, outer_keys + keys, values, subjects, bounded, "raise" in (body.kind, body[0].kind))


def _options(condition: Node, operators: set[str], depth: int = 0) -> list[Keys]:
    """The sets of constants that each make a condition true."""
    node = resolve(condition)
    if depth > 16 or node.kind not in ("op", "call"):
        return []
    if node.name in ("and", "&&", "or", "||"):
        sides = [options for part in node.parts if (options := _options(part, operators, depth + 1))]
        if (node.name in ("or", "||")) != (operators is _UNEQUAL):
            return [keys for side in sides for keys in side][:_ALTERNATIVES]
        return [sum(both, ()) for both in islice(product(*sides), _ALTERNATIVES)] if sides else []
    if node.name in ("not", "!"):
        return _options(node[0], _EQUAL, depth + 1) if operators is _UNEQUAL else []
    if node.name in ("<", "<=") and node[0].name == "abs" and operators is _EQUAL:
        return [(value,) for part in node[0][1].parts if (value := constant(part)) is not None]
    if node.kind == "call":
        operands = [node[0][0], *node.parts[1:]] if node.name in _EQUAL_CALLS and operators is _EQUAL else []
    else:
        operands = node.parts if node.name in operators else []
    for operand in filter(is_literal, operands):
        many = resolve(operand).kind == "list" and (
            node.name in ("in", "not in") or (node.kind == "call" and node.name in ("includes", "contains"))
        )
        found = [tuple(constants(item)) for item in (resolve(operand).parts if many else [operand])]
        return [] if resolve(operand).kind == "map" and "in" in node.name else list(filter(None, found))
    return []


def _patterns(label: Node) -> list[Keys]:
    if label.kind == "list" and len(label.parts) == 1 and label[0].name == "|":
        label = label[0]
    found = (tuple(constants(part)) for part in (label.parts if label.name == "|" else [label]))
    return list(filter(None, found))


def _result(body: Node) -> Keys:
    """The constants that a branch returns or assigns, if that is all that it does with them."""
    for _ in range(6):
        if body.kind == "block":
            steps = [part for part in body.parts if part.text.rstrip(";") not in ("return", "continue", "break")]
            ends = [part for part in steps if part.kind in ("return", "assign", "block")]
            body = (ends or steps or [body[0]])[-1]
        elif body.kind in ("return", "assign"):
            body = body[-1]
    if body.kind == "call" and re.fullmatch(r"(?i)append|push|add|print(ln)?|write|resolve|log", body.name):
        body = body[1]
    return tuple(constants(body)) if is_literal(body) else ()


def _bare_number(node: Node) -> Iterator[SpecialCase]:
    """A worked-out number that has no name and no row, and that nothing is calculated from."""
    parent, value = node.parent, constant(node)
    if not parent or isinstance(value, str | None) or not _looks_worked_out(value) or "x" in node.text:
        return
    in_flat_list = parent.kind == "list" and parent.parent and parent.parent.kind not in ("list", "pair")
    is_result = (
        (node.inside("return") or parent.name == "print") and parent.kind not in ("op", "pair") and node.inside("if")
    )
    if (in_flat_list and len(parent.parts) <= 12) or is_result:
        yield SpecialCase(node, (), (value,))


def _fixed_result(function: Node) -> Iterator[SpecialCase]:
    """A function that takes arguments, uses none of them and returns a constant."""
    body = function[1]
    statements = [part for part in body.parts if part.kind != "text"] if body.kind == "block" else [body]
    names = set(parameters(function)) - SELF - _CONTEXTS
    if len(statements) == 1 and names and (values := _result(statements[0])) and not names & body.names():
        yield SpecialCase(function, (), values)


def _rows(node: Node) -> Iterator[SpecialCase]:
    """A pair in a map, a tuple in a list, `table[key] = value`, or the arguments of `put` and `Map.of`."""
    parent = node.parent
    if node.kind == "pair" and parent and parent.kind != "call":
        outer = parent.parent[0] if parent.parent and parent.parent.kind == "pair" else None
        rows = [([*([outer] if outer else []), node[0]], node[1])]
    elif node.kind == "list" and parent and parent.kind == "list" and 2 <= len(node.parts) <= 6:
        rows = [(node.parts[:-1], node[-1])]
    elif node.kind == "assign" and node[0].kind == "index" and not node.inside("if"):
        rows = [(node[0].parts[1:], node[1])]
    elif node.kind == "call" and node.name in ("put", "set", "insert", "of", "entry"):
        rows = [([key], value) for key, value in zip(node.parts[1::2], node.parts[2::2], strict=False)]
    else:
        return
    for key_parts, value in rows:
        keys = tuple(key for part in key_parts for key in _key(part))
        if keys and is_literal(value) and (values := tuple(constants(value))):
            yield SpecialCase(node, keys, values)


def _key(node: Node) -> list[Value]:
    if node.raw.type == "property_identifier":
        return [node.name]
    return constants(node) if constant(node) is not None or is_literal(node) else []
