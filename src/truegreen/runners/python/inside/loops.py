"""Watch the loops of the tests: which items each goes through, and on which of them it fails.

This is only done in a run of its own, whose outcomes decide nothing. The functions of the tests are compiled again,
and each loop in them is rewritten:

    for rate in rates:                  with Whole(site):
        assert rate > 0                     for rate in over(site, rates):
                                                with Round(site):
                                                    assert rate > 0

A `Round` notes a failure and lets the loop go on, so that every item gets a result. `Whole` then raises the first
failure. In a comprehension, the red items are those that make `all` false or `any` true, or that its filter picks.
"""

from __future__ import annotations

import ast
import contextlib
import enum
import functools
import gc
import itertools
import re
import sys
import types
import warnings
from collections.abc import Iterable, Iterator, Sized
from typing import Any

from . import channel

_HERE = "__truegreen_loops__"
_OF_THE_TESTS = re.compile(r"(^|[/_])(tests?|testing|conftest|helpers?|support)([/_.]|$)")
_CHECKS = re.compile(r"assert|check|verify|expect", re.I)
_DENIAL = re.compile(r"assertNot|assertFalse|_not?_")
_COLLECTS = ("append", "add", "extend", "setdefault")
_MOST_ITEMS = 300
_MOST_VALUES = 12
_LONGEST_LABEL = 160


class Site:
    def __init__(self, path: str, line: int, column: int, forbids: bool = False, demands: bool = False) -> None:
        self.facts = {"path": path, "line": line, "column": column, "forbids": forbids, "demands": demands}
        self.errors: list[list[BaseException]] = []  # one list for each start of the loop that has not ended
        self.is_finite = False
        self.reset()

    def reset(self) -> None:
        self.rounds = 0
        self.items: list[str] = []
        self.red: list[str] = []
        self.current: str | None = None  # the item under way, until it fails

    def begin_round(self, item: str) -> None:
        self.rounds += 1
        self.current = item
        if len(self.items) < _MOST_ITEMS:
            self.items.append(item)

    def fail_round(self) -> None:
        if self.current is not None and len(self.red) < _MOST_ITEMS:
            self.red.append(self.current)
        self.current = None


_sites: list[Site] = []


def over(site: int, items: Iterable[Any]) -> Iterator[Any]:
    """A dictionary's keys and values are each labelled with both, since either may be what a fix changes."""
    is_a_view = isinstance(items, (type({}.keys()), type({}.values())))
    table = gc.get_referents(items)[0] if is_a_view else items
    pairs = list(table.items()) if isinstance(table, dict) else []
    is_finite = isinstance(items, (Sized, enumerate, zip, types.GeneratorType))
    for number, item in enumerate(items):
        _sites[site].is_finite = is_finite
        _sites[site].begin_round(label(pairs[number] if number < len(pairs) else item))
        yield item


def red_if(sites: tuple[int, ...], truth: bool, value: Any) -> Any:
    if bool(value) is truth:
        for site in sites:
            _sites[site].fail_round()
    return value


@contextlib.contextmanager
def whole(site: int) -> Iterator[None]:
    errors: list[BaseException] = []
    _sites[site].errors.append(errors)
    try:
        yield
    finally:
        _sites[site].errors.pop()
    if errors:
        raise errors[0]


class Round:
    def __init__(self, sites: tuple[int, ...], goes_on: bool) -> None:
        self._sites, self._goes_on = sites, goes_on

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        name = type(error).__name__  # pytest's `Failed` is no Exception, and unittest's `SkipTest` is one
        if error is None or not (name == "Failed" or (isinstance(error, Exception) and name != "SkipTest")):
            return False
        red_if(self._sites, True, True)
        site = _sites[self._sites[-1]]
        if not (self._goes_on and site.is_finite and site.errors and len(site.errors[-1]) < _MOST_ITEMS):
            return False
        site.errors[-1].append(error)
        return True


def label(item: object) -> str:
    """The plain values in an item, without the names of its type and fields, which every item has."""
    try:
        return channel.text(", ".join(itertools.islice(_values(item, 3), _MOST_VALUES)))[:_LONGEST_LABEL]
    except Exception:  # noqa: BLE001 - the project's object may fail to show itself
        return ""


def _values(item: Any, depth: int) -> Iterator[str]:
    parts: Iterable[Any] = ()
    if isinstance(item, enum.Enum):
        parts = (item.name, item.value)
    elif isinstance(item, (type, types.FunctionType, types.ModuleType)):
        yield item.__name__
    elif isinstance(item, dict):
        parts = item.values()
    elif isinstance(item, (list, tuple)):
        parts = item
    elif isinstance(item, (set, frozenset)):
        parts = sorted(item, key=str)
    elif fields := [name for name in getattr(item, "__dict__", getattr(item, "__slots__", ())) if name[0] != "_"]:
        parts = (getattr(item, name, None) for name in fields)
    else:
        yield re.sub(r" at 0x\w+", "", str(item)[:_LONGEST_LABEL])
    for part in parts if depth else ():
        yield from _values(part, depth - 1)


def watch(test_files: Iterable[str]) -> None:
    """Rewrite the loaded functions of these files and of the tests' helpers."""
    chosen = set(test_files)
    by_file: dict[str, list[types.FunctionType]] = {}
    in_checkout = functools.cache(channel.in_checkout)
    for function in (found for found in gc.get_objects() if type(found) is types.FunctionType):
        path = in_checkout(function.__code__.co_filename)
        if path and (path in chosen or _OF_THE_TESTS.search(path) or _CHECKS.search(function.__name__)):
            by_file.setdefault(function.__code__.co_filename, []).append(function)
    for file, functions in by_file.items():
        with contextlib.suppress(OSError, SyntaxError, ValueError, RecursionError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            _rewrite(file, functions)


def note_row(path: str, values: Iterable[object]) -> None:
    """A parametrized test's own row, which its id may name only by a number."""
    if (site := next((s for s in _sites if s.facts["path"] == path and not s.facts["line"]), None)) is None:
        _sites.append(site := Site(path, 0, 0))
    site.begin_round(label(tuple(values)))


def report(test_id: str) -> None:
    if entered := [site for site in _sites if site.rounds]:
        loops = [{**site.facts, "rounds": site.rounds, "items": site.items, "red": site.red} for site in entered]
        channel.send("loops", id=test_id, loops=loops)
        for site in entered:
            site.reset()


@functools.cache
def _loops_in(file: str) -> list[ast.For]:
    return [node for node in ast.walk(_parse(file)) if isinstance(node, ast.For)]


def round_of(frame: types.FrameType, line: int) -> list[str]:
    """The items that the loops around a line have reached. This needs no rewriting, so any run can tell."""
    try:
        around = [loop for loop in _loops_in(frame.f_code.co_filename) if loop.lineno < line <= (loop.end_lineno or 0)]
    except Exception:  # noqa: BLE001 - the test may have replaced `open` with anything
        return []
    names = [name for loop in around for name in sorted(_names(loop.target))]
    return [label(frame.f_locals[name]) for name in names if name in frame.f_locals]


def _parse(file: str) -> ast.Module:
    with open(file, "rb") as source, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(source.read(), file)


def _rewrite(file: str, functions: list[types.FunctionType]) -> None:
    known = len(_sites)
    tree = _Rewriter(channel.text(channel.in_checkout(file))).visit(_parse(file))
    if len(_sites) == known:
        return
    codes = [compile(ast.fix_missing_locations(tree), file, "exec", dont_inherit=True)]
    for code in codes:  # which grows
        codes += [inner for inner in code.co_consts if isinstance(inner, types.CodeType)]
    by_place = {(code.co_name, code.co_firstlineno, code.co_freevars): code for code in codes}
    for function in functions:
        old = function.__code__
        if old.co_name != "<lambda>" and (new := by_place.get((old.co_name, old.co_firstlineno, old.co_freevars))):
            function.__globals__[_HERE] = sys.modules[__name__]
            function.__code__ = new


class _Rewriter(ast.NodeTransformer):
    def __init__(self, path: str) -> None:
        self._path = path
        self._around: tuple[int, ...] = ()  # the loops that the statement at hand lies in
        self._conditions = 0

    def _site(self, items: ast.expr, forbids: bool, demands: bool) -> int:
        _sites.append(Site(self._path, items.lineno, items.col_offset, forbids, demands and not forbids))
        return len(_sites) - 1

    def visit_For(self, node: ast.For) -> ast.AST:
        site = self._site(node.iter, _forbids(node.body, _names(node.target)), _demands(node.body))
        node.iter = _call("over", site, self.visit(node.iter))
        outer, conditions = self._around, self._conditions
        self._around, self._conditions = (*outer, site), 0
        node.body = [_with(_call("Round", (site,), True), [self.visit(part) for part in node.body], node)]
        self._around, self._conditions = outer, conditions
        return _with(_call("whole", site), [node], node)

    def visit_If(self, node: ast.If) -> ast.AST:
        self._conditions += 1
        self.generic_visit(node)
        self._conditions -= 1
        return node

    def visit_With(self, node: ast.With) -> ast.AST:
        """A subtest keeps its failure from the loop around it."""
        self.generic_visit(node)
        if self._around and any(_called(item.context_expr) in ("subTest", "test") for item in node.items):
            node.body = [_with(_call("Round", self._around, False), node.body, node)]
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = _called(node)
        if name in ("all", "any") and node.args and isinstance(inner := node.args[0], (ast.GeneratorExp, ast.ListComp)):
            if sites := self._watch(inner.generators, inner.elt, name == "any"):
                element = _call("red_if", sites, name == "any", self.visit(inner.elt))
                node.args[0] = ast.copy_location(ast.ListComp(element, inner.generators), inner)
            return node
        self.generic_visit(node)
        if self._around and self._conditions and name in _COLLECTS:  # as in `if rate < 0: wrong.append(rate)`
            first = _call("red_if", self._around, True, ast.Constant(True))
            return ast.copy_location(ast.BoolOp(ast.And(), [first, node]), node)
        return node

    def _filter(self, node: Any) -> ast.AST:
        conditions = node.generators[-1].ifs
        if conditions and (sites := self._watch(node.generators, conditions[-1], True)):
            conditions[-1] = _call("red_if", sites, True, conditions[-1])
        return node  # type: ignore[no-any-return]

    visit_ListComp = visit_SetComp = visit_DictComp = visit_GeneratorExp = _filter

    def _watch(self, generators: list[ast.comprehension], check: ast.expr, red_when: bool) -> tuple[int, ...]:
        sites = []
        for part in (part for part in generators if not part.is_async):
            forbids = _singles_out(check, _names(part.target), red_when)
            sites.append(self._site(part.iter, forbids, not red_when and not _denies(check)))
            part.iter = _call("over", sites[-1], part.iter)
        return tuple(sites)


def _call(name: str, *arguments: Any) -> ast.Call:
    values = [value if isinstance(value, ast.expr) else ast.Constant(value) for value in arguments]
    return ast.Call(ast.Attribute(ast.Name(_HERE, ast.Load()), name, ast.Load()), values, [])


def _with(manager: ast.expr, body: list[ast.stmt], like: ast.stmt) -> ast.With:
    return ast.copy_location(ast.With([ast.withitem(manager)], body), like)


def _called(node: ast.AST) -> str:
    callee = node.func if isinstance(node, ast.Call) else None
    return str(getattr(callee, "attr", "") or getattr(callee, "id", ""))


def _names(target: ast.expr) -> set[str]:
    return {node.id for node in ast.walk(target) if isinstance(node, ast.Name)}


def _forbids(body: list[ast.stmt], names: set[str]) -> bool:
    """Whether the only way to satisfy a loop is to take the item out, as with `fail(problem)` or `host != "*"`."""
    for part in body:
        call = part.value if isinstance(part, ast.Expr) and isinstance(part.value, ast.Call) else None
        if isinstance(part, ast.Raise) or (call and _called(call) == "fail"):
            return True
        if isinstance(part, ast.With) and _forbids(part.body, names):
            return True
        if isinstance(part, (ast.Assert, ast.If)) and _singles_out(part.test, names, isinstance(part, ast.If)):
            return True
        if call and call.args and _called(call) in ("assertNotIn", "assertNotEqual", "assertIsNone", "assertFalse"):
            return getattr(call.args[0], "id", "") in names
    return False


def _demands(body: list[ast.stmt]) -> bool:
    """Whether a loop checks for something that its items should have. A call of a helper is taken to."""
    for part in body:
        if isinstance(part, (ast.With, ast.For)) and _demands(part.body):
            return True
        if isinstance(part, ast.Assert) and not _denies(part.test):
            return True
        name = _called(part.value) if isinstance(part, ast.Expr) else ""
        if _CHECKS.search(name) and not _DENIAL.search(name):
            return True
    return False


def _denies(check: ast.expr) -> bool:
    operator = check.ops[0] if isinstance(check, ast.Compare) else getattr(check, "op", None)
    return isinstance(operator, (ast.Not, ast.NotEq, ast.NotIn))


def _singles_out(check: ast.expr, names: set[str], red_when: bool) -> bool:
    """The check fails for any item at all, or for an item that it names."""
    if isinstance(check, ast.UnaryOp) and isinstance(check.op, ast.Not):
        return _singles_out(check.operand, names, not red_when)
    if isinstance(check, ast.Constant):
        return bool(check.value) is red_when
    if not isinstance(check, ast.Compare):
        return red_when and getattr(check, "id", "") in names
    operator, value = type(check.ops[0]), getattr(check.comparators[0], "value", 0)
    names_it = operator is (ast.Eq if red_when else ast.NotEq) and isinstance(value, str) and bool(value)
    lists_it = operator is (ast.In if red_when else ast.NotIn)
    wants_none = operator is (ast.IsNot if red_when else ast.Is) and value is None
    return getattr(check.left, "id", "") in names and (names_it or lists_it or wants_none)
