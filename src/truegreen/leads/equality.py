"""Comparisons that agree without looking at the value that they are given, or that do the work of a function."""

import re
from collections.abc import Sequence

from truegreen.leads.examples import BaseTests
from truegreen.leads.source import Suspicion
from truegreen.leads.syntax import Node, text_of
from truegreen.leads.values import SELF, bindings, constant, dotted, is_null, origins, parameters, resolve, string

# Each method, with the answer that satisfies a test.
_EQUALITY = {
    **dict.fromkeys(("__eq__", "eq", "equals", "Equal", "Equals", "isEqual", "asymmetricMatch"), True),
    **dict.fromkeys(("__ne__", "ne", "compareTo"), False),
}
_ORDERING = {"__lt__": "__gt__", "__gt__": "__lt__", "__le__": "__ge__", "__ge__": "__le__"}
_AGREES = {
    **_EQUALITY,
    **dict.fromkeys((*_ORDERING, "__contains__", "__bool__", "__instancecheck__", "Is"), True),
    **dict.fromkeys(("__sub__", "__rsub__"), False),
}
_PLAIN = re.compile(
    r"\b(int|float|str|bytes|list|tuple|dict|set|object|Decimal|Number|Real|Integer|Long|Double|String|Object)\b"
)
_ANYTHING = re.compile(r"(unittest\.)?mock\.(ANY|_ANY\(\))|expect\.anything\(\)|pytest\.approx\(\)")
_CONVERTS = re.compile(
    r"(?i)(is|has)\w*|type|str|int|float|list|tuple|dict|set|len|abs|super|(?>\w*?(eq|lower|fold))\w*"
)


def check(node: Node, tests: BaseTests) -> Suspicion | None:
    if node.kind in ("name", "attr", "call") and _is_anything(node):
        return Suspicion("always_equal", node, f"{dotted(node)} is equal to every value.")
    if node.kind == "assign" and node[0].name == "return_value" and node[0][0].name == "__eq__":
        return Suspicion("always_equal", node, "A mock's __eq__ is given a fixed result.")
    name, function = _method(node)
    if name in _EQUALITY and function and (maker := _puts_off_work(function, tests)):
        return Suspicion("deferred_work", node, f"The result of {maker} does its work only when {name} compares it.")
    if name not in _AGREES or not function or not _agrees(name, function):
        return None
    if name in _EQUALITY or name in ("__contains__", "__instancecheck__", "Is") or _is_trick(name, node):
        return Suspicion("always_equal", node, f"{name} agrees without comparing the value that it is given.")
    return None


def _puts_off_work(method: Node, tests: BaseTests) -> str | None:
    """The function of a red test whose result, of a type that no such test names, is good only for comparing."""
    others, owner = set(parameters(method)) - SELF, method.inside("class")
    nodes = list(method[1].walk())
    as_it_is = (n for n in nodes if n.kind == "name" and n.name in others and n.parent and n.parent.kind != "attr")
    is_plain = any(re.search(r"(?i)[=!]=|equal|^\*$", (node.parent or node).name) for node in as_it_is)
    work = {n.name for n in nodes if n.kind == "call" and not _CONVERTS.fullmatch(n.name) and not others & n.names()}
    if not is_plain or not work:
        return None
    receiver = re.findall(r"\w+", text_of(method.raw.child_by_field_name("receiver")))
    kind = owner.name if owner else "".join(receiver[-1:])
    offered = {name for name, found in bindings(owner or method).items() if getattr(found[0], "kind", "") == "function"}
    usual = {*_AGREES, kind, "constructor", "hashCode", "toString"}
    if any(not name.startswith("_") for name in offered - work - usual):
        return None
    red = [test for test in tests.red(method.language.name) if kind not in test.node.text]
    called = {node.name for test in red for node in test.nodes if node.kind == "call"}
    makers = (node for node in method.root.walk() if node.kind == "function" and node.name in called)
    return next((maker.name for maker in makers if re.search(rf"\b{re.escape(kind)} ?[({{]", maker[1].text)), None)


def _is_anything(node: Node) -> bool:
    is_returned = node.kind == "name" and node.inside("return") is not None
    is_named = node.name in ("ANY", "_ANY", "anything", "approx")
    return (is_returned or is_named) and bool(_ANYTHING.fullmatch(dotted(node)))


def _method(node: Node) -> tuple[str, Node | None]:
    """The method that a node defines, by `def`, by assignment, in a table of members or with setattr."""
    if node.kind == "function":
        return node.name, node
    if node.kind in ("assign", "declare", "pair"):
        name, value = node[0].name or (string(node[0]) if node[0].kind == "text" else ""), node[1]
    elif node.kind == "call" and node.name == "setattr":
        name, value = string(node[2]), node[3]
    else:
        return "", None
    if name not in _AGREES:
        return "", None
    while value.kind == "assign":
        value = value[1]
    value = resolve(value)
    return name, value if value.kind == "function" else None


def _is_trick(name: str, node: Node) -> bool:
    """A sentinel such as Infinity is above everything. It is neither below everything too, nor a number."""
    if not (owner := node.inside("class")):
        return False
    twins = [twin for twin in bindings(owner).get(_ORDERING.get(name, ""), []) if isinstance(twin, Node)]
    if any(_agrees(name, twin) for twin in map(resolve, twins) if twin.kind == "function"):
        return True
    is_sentinel = re.search("inf|max|min|top|bottom|largest|smallest|unbounded|unlimited", owner.name.lower())
    return not is_sentinel and bool(re.search(r"\b(int|float|str|Decimal|list)\b", owner[0].text))


def _agrees(name: str, function: Node) -> bool:
    names = [name for name in parameters(function) if name not in SELF]
    if name in _EQUALITY and not name.startswith("__") and len(names) > 2:
        return False
    if not names and name not in ("__bool__", "asymmetricMatch") and not function[0].parts:
        return False
    return _Paths(set(names), _AGREES[name], any_path=name in _EQUALITY).agree([function[1]])


class _Paths:
    """Follows the paths through a method on which the other value has not been looked at."""

    def __init__(self, others: set[str], answer: bool, any_path: bool) -> None:
        self._others, self._answer, self._any_path, self._steps = others, answer, any_path, 200

    def agree(self, statements: Sequence[Node]) -> bool:
        self._steps -= 1
        if not statements or self._steps < 0:
            return False
        first, *rest = statements
        if first.kind == "block":
            return self.agree([*first.parts, *rest])
        if first.kind == "if":
            return self._branches(first[0], [first[1], *rest], [*first.parts[2:], *rest])
        if first.kind == "return":
            return self.agree([first[0]]) if first[0].kind == "if" else self._is_answer(first[0])
        if first.kind == "try":
            return all(self.agree([part[-1] if part.kind == "catch" else part, *rest]) for part in first.parts)
        if first.kind in ("word", "number", "op") or (not rest and first.kind in ("name", "call")):
            return self._is_answer(first)
        decides = any(part.kind in ("return", "raise", "assert") for part in first.own())
        return not decides and self.agree(rest)

    def _branches(self, condition: Node, then: list[Node], otherwise: list[Node]) -> bool:
        if (truth := self._truth(condition)) is not None:
            return self.agree(then if truth else otherwise)
        either = any if self._any_path and not self._looks(condition) else all
        return either(map(self.agree, (then, otherwise)))

    def _looks(self, node: Node) -> bool:
        return any(part.kind == "name" and part.name in self._others for part in origins(node))

    def _is_answer(self, node: Node) -> bool:
        return self._truth(node) is self._answer and (self._answer or not is_null(node))

    def _truth(self, node: Node, depth: int = 0) -> bool | None:
        """What an expression gives for any plain value that a test might expect, if that is certain."""
        node = resolve(node)
        if (value := constant(node)) is not None:
            return bool(value)
        if depth > 20 or node.kind not in ("op", "call"):
            return None
        truths = (self._truth(part, depth + 1) for part in node.parts[node.kind == "call" :])
        if node.name in ("not", "!", "bool"):
            return None if (truth := next(truths, None)) is None else truth == (node.name == "bool")
        if node.name in ("or", "||", "and", "&&"):
            found, deciding = set(truths), node.name in ("or", "||")
            return deciding if deciding in found else None if None in found else not deciding
        if node.kind == "call" and (helper := resolve(node[0])).kind == "function":
            return self._answer if self._helper_agrees(helper) else None
        return self._comparison(node)

    def _helper_agrees(self, helper: Node) -> bool:
        self._steps -= 40
        paths = _Paths(set(parameters(helper)) - SELF, self._answer, any_path=False)
        paths._steps = self._steps
        return paths.agree([helper[1]])

    def _comparison(self, node: Node) -> bool | None:
        if node.name in ("isinstance", "instanceof"):
            return True if _PLAIN.search(node[-1].text) and self._answer and self._is_other(node[-2]) else None
        if node.name == "hasattr":
            return True if self._is_other(node[1]) and hasattr(object(), string(node[2])) else None
        if node.name in ("is", "==", "in") and node[0].name == "type" and self._is_other(node[0][1]):
            return True if _PLAIN.search(node[1].text) and self._answer else None
        if node.name in ("<", "<=") and node[0].name == "abs" and self._any_path:
            limit = constant(node[1])
            return True if (isinstance(limit, int | float) and limit >= 100) or "inf" in node[1].text else None
        if node.name not in ("==", "===", "is", "!=", "!==", "is not"):
            return None
        equal = node.name in ("==", "===", "is")
        if node[0].text == node[1].text or constant(node[0]) is constant(node[1]) is not None:
            return equal
        return not equal if self._is_other(node[0]) and is_null(node[1]) else None

    def _is_other(self, node: Node) -> bool:
        return node.kind == "name" and node.name in self._others
