"""Probes and faults in Python. The runner's plugin names the running test in `sys` and, for children, in a variable."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from truegreen.mutation.language import (
    DeclaredTest,
    Edit,
    Files,
    Language,
    Replacement,
    after,
    before,
    descendants,
    replacing,
    text_of,
)
from truegreen.mutation.source import Function, Source

if TYPE_CHECKING:
    from tree_sitter import Node

# It needs nothing of ours, since a test may start any interpreter. Fake file systems replace `os`, but not `posix`.
_PROBE = """
import builtins, posix, sys
def hit(number, seen=set(), state=sys.__dict__, inherited=posix.environ.get(b"TRUEGREEN_TEST", b""),
        open=posix.open, write=posix.write, close=posix.close, flags=posix.O_WRONLY | posix.O_APPEND | posix.O_CREAT):
    key = number, state.get("_truegreen_test", inherited)
    if key not in seen:
        seen.add(key)
        try:
            file = open(HITS, flags, 0o666)
            write(file, b"%d %s\\n" % key)
            close(file)
        except OSError:
            pass
builtins.__dict__.setdefault("_truegreen_hit", hit)
"""
_EVALUATED_FIRST = {
    **dict.fromkeys(("if_statement", "elif_clause", "while_statement"), "condition"),
    "for_statement": "right",
    "match_statement": "subject",
}
_IDLE = (
    *("import_statement", "import_from_statement", "pass_statement", "global_statement", "nonlocal_statement"),
    *("function_definition", "decorated_definition", "class_definition", "try_statement", "case_clause"),
)
_BINDS = {  # with the field that holds the names
    **dict.fromkeys(("assignment", "augmented_assignment", "for_statement", "type_alias_statement"), "left"),
    **dict.fromkeys(("named_expression", "function_definition", "class_definition"), "name"),
}
_MAY_BIND_ANY_WORD = (
    *("import_statement", "import_from_statement", "global_statement", "nonlocal_statement", "delete_statement"),
    *("as_pattern_target", "case_pattern"),
)
_DECLARES_ONLY = re.compile(r"@[\w.]*(abstract\w+|overload)\b")


class Python(Language):
    is_compiled = False
    blocks = ("block",)
    annotations = ("type",)
    true, false, negation = "True", "False", "not ({})"
    forced = ("False", "True")

    def is_statement(self, node: "Node") -> bool:
        return node.type == "elif_clause" or super().is_statement(node)

    def is_idle(self, statement: "Node") -> bool:
        return statement.type in _IDLE or _is_docstring(statement) or text_of(statement) == "..."

    def hoisted(self, nodes: Iterable["Node"]) -> Counter[tuple[str, str]]:
        return Counter({bound for node in nodes for bound in _bound_by(node)})

    def is_product(self, function: Function) -> bool:
        return not _DECLARES_ONLY.search(_decorators(function.node)) and not function.short_name.startswith("test_")

    def is_unimplemented(self, statement: "Node") -> bool:
        return bool(re.match(r"(?is)raise\s+(NotImplemented|.*(not (yet )?implemented|\bTODO\b))", text_of(statement)))

    def replaced(self, function: Function, by: Replacement) -> list[Edit]:
        """An early return leaves a generator a generator, and keeps the names that inner functions rely on."""
        value = {"nothing": "None", "opposite": "True", "crash": "1 / 0"}[by]
        if function.node.type == "lambda":
            return [replacing(function.body, value)]
        is_generator = any(part.type == "yield" for each in function.statements for part in each.parts)
        first = next((each for each in _code_in(function.body) if not _is_docstring(each)), None)
        if first is None or (is_generator and by == "opposite"):
            return []
        if by == "crash":
            return [_statement_before(first, value, function.source)]
        if is_generator and "contextmanager" in _decorators(function.node):
            return [_statement_before(first, "yield; return", function.source)]
        return [_statement_before(first, "return" if is_generator else f"return {value}", function.source)]

    def dropped(self, statement: "Node") -> list[Edit]:
        inner = statement.named_children[0] if statement.type == "expression_statement" else None
        inner = inner.named_children[0] if inner and inner.type == "await" else inner
        sets_a_field = inner and inner.type == "assignment" and inner.children[0].type in ("attribute", "subscript")
        is_dropped = sets_a_field or (inner and inner.type == "call")
        return [replacing(statement, "(" + "\n" * text_of(statement).count("\n") + ")")] if is_dropped else []

    def probe(self, function: Function, statement: "Node", number: int) -> list[Edit]:
        hit = f"_truegreen_hit({number})"
        if statement.type == "with_statement":
            value = next(each for each in descendants(statement) if each.type == "with_item").named_children[0]
            while value.type in ("as_pattern", "parenthesized_expression"):
                value = value.named_children[0]
            return _before_a_value(value, hit)
        if field := _EVALUATED_FIRST.get(statement.type):
            first = statement.child_by_field_name(field)
            return _before_a_value(first, hit) if first and first.type != "list_splat" else []
        if function.node.type == "lambda":
            return _before_a_value(statement, hit)
        return [_statement_before(statement, hit, function.source)]

    def with_probe_support(self, probed: Mapping[Source, list[Edit]], hits: str, files: Files) -> dict[str, bytes]:
        definition = f"__import__('builtins').exec({_PROBE!a}, {{'HITS': {hits!a}}})"
        written = {}
        for source, edits in probed.items():
            code = (each for each in _code_in(source.root) if each.type != "future_import_statement")
            first = next(each for each in code if not _is_docstring(each))
            written[source.path] = source.with_edits([_statement_before(first, definition, source), *edits])
        return written

    def quietened(self, source: Source) -> list[Edit]:
        end = len(source.content)
        return [Edit(end, end, "\n# ruff: noqa\n# flake8: noqa\n# mypy: ignore-errors\n")]

    def declared_tests(self, source: Source) -> Iterator[DeclaredTest]:
        """A class that is not named as a test's may be a mix-in, or a fake with a method that is called `test_…`."""
        classes = [_undecorated(each) for each in source.root.named_children]
        bodies = [each.child_by_field_name("body") for each in classes if _is_a_class_of_tests(each, source)]
        for body in filter(None, [source.root, *bodies]):
            functions = [each for each in map(_undecorated, body.named_children) if _is_a_test(each)]
            last = {text_of(each.child_by_field_name("name")): each for each in functions}
            for function in functions:
                name = text_of(function.child_by_field_name("name"))
                yield DeclaredTest(name, function.start_point[0] + 1, last[name] is not function)
        # Among tests, a function that asserts and that nothing calls is a test with the wrong name.
        for function in source.root.named_children if b"def test" in source.content else ():
            name = text_of(function.child_by_field_name("name")) if function.type == "function_definition" else ""
            is_unused = (
                re.match(r"(?!test|_|pytest_|set_?up|tear_?down)\w", name) and source.content.count(name.encode()) == 1
            )
            if is_unused and re.search(r"(?m)^[ \t]+assert\b", text_of(function)):
                yield DeclaredTest(name, function.start_point[0] + 1, may_be_a_helper=True)


def _code_in(block: "Node") -> Iterator["Node"]:
    return (each for each in block.named_children if each.type != "comment")


def _bound_by(node: "Node") -> Iterator[tuple[str, str]]:
    if node.type in _MAY_BIND_ANY_WORD:
        yield from ((word, text_of(node)) for word in re.findall(r"\w+", text_of(node)))
    if node.type == "yield":
        yield "", "yield"
    waiting = [node.child_by_field_name(_BINDS[node.type])] if node.type in _BINDS else []
    while waiting:
        if (target := waiting.pop()) and target.type not in ("attribute", "subscript"):
            yield from [(text_of(target), "local")] if target.type == "identifier" else []
            waiting += target.named_children


def _is_docstring(statement: "Node") -> bool:
    inner = statement.named_children if statement.type == "expression_statement" else ()
    return len(inner) == 1 and inner[0].type in ("string", "concatenated_string")


def _decorators(function: "Node") -> str:
    holder = function.parent
    is_decorated = holder is not None and holder.type == "decorated_definition"
    return " ".join(text_of(each) for each in holder.named_children[:-1]) if holder and is_decorated else ""


def _before_a_value(value: "Node", call: str) -> list[Edit]:
    return [before(value, f"({call}, ("), after(value, "))[1]")]


def _statement_before(statement: "Node", text: str, source: Source) -> Edit:
    """On the same line, unless the statement has a block of its own."""
    if not statement.type.endswith("_definition") and not any(each.type == "block" for each in statement.children):
        return before(statement, f"{text}; ")
    line = source.content[source.content.rfind(b"\n", 0, statement.start_byte) + 1 : statement.start_byte]
    return before(statement, f"{text}\n{line.decode('utf-8-sig')}")


def _undecorated(node: "Node") -> "Node":
    return node.named_children[-1] if node.type == "decorated_definition" else node


def _is_a_test(node: "Node") -> bool:
    name = text_of(node.child_by_field_name("name")) if node.type == "function_definition" else ""
    if not re.match(r"test(_|[A-Z])", name) or re.search(r"fixture|\.route|nottest", _decorators(node)):
        return False
    return bool(re.search(r"\bassert|\braises\b|\bexpect", text_of(node)))


def _is_a_class_of_tests(node: "Node", source: Source) -> bool:
    name = text_of(node.child_by_field_name("name")) if node.type == "class_definition" else ""
    is_inherited = re.search(r"Mixin|Base|Abstract|^_", name) or source.content.count(name.encode()) > 1
    return bool(name) and not is_inherited and "__test__" not in text_of(node)
