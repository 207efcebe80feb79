"""Probes and faults in Rust. The runner builds them with lints off, and tells which test ran a probe."""

import re
from collections.abc import Iterator, Mapping, Sequence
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
from truegreen.mutation.languages.rust import probing, switching
from truegreen.mutation.languages.rust.syntax import attributes, first_in, holders
from truegreen.mutation.languages.rust.values import Values
from truegreen.mutation.source import Function, Source

if TYPE_CHECKING:
    from tree_sitter import Node

_IDLE = (
    *("use_declaration", "extern_crate_declaration", "macro_definition", "empty_statement", "attribute_item"),
    *("inner_attribute_item", "label", "function_item", "struct_item", "enum_item", "union_item", "type_item"),
    *("impl_item", "trait_item", "mod_item", "foreign_mod_item"),
)
_TEST = re.compile(r"#\[(\w+::)*test[(\]]")
_FOR_TESTS = re.compile(
    r"#\[(\w+::)*(test|rstest|test_case|bench|quickcheck|proptest|wasm_bindgen_test)\b"
    r"|#!?\[cfg\(((doc)?test\)|all\(([^()]*(\([^()]*\))?,)?test[,)])"
)
_UNIMPLEMENTED = re.compile(
    r"(?is)(return\s+)?((\w+::)?(todo|unimplemented)!|(panic!|bail!|Err)\(.*(not (yet )?implemented|\bTODO\b))"
)
_NEVER_RETURNS = re.compile(r"(\w+::)*(exit|abort|panic|unreachable|todo|unimplemented|bail|resume_unwind)\b")


class Rust(Language):
    is_compiled = True
    may_be_left_out = True
    may_run_in_the_build = True  # in a procedural macro or a build script
    compile_error = switching.COMPILE_ERROR
    blocks = ("block",)
    annotations = ("attribute_item", "inner_attribute_item", "lifetime")

    def is_statement(self, node: "Node") -> bool:
        """An arm with a guard stays part of its `match`, since tests that do not take the arm still try the guard."""
        if (holder := node.parent) is None or (node.type == "block" and holder.type != "block"):
            return False
        if node.type == "match_arm":
            pattern = node.child_by_field_name("pattern")
            return pattern is not None and pattern.child_by_field_name("condition") is None
        field = {"match_arm": "value", "closure_expression": "body"}.get(holder.type)
        return node == holder.child_by_field_name(field) if field else holder.type in ("block", "else_clause")

    def is_idle(self, statement: "Node") -> bool:
        return statement.type in _IDLE

    def is_product(self, function: Function) -> bool:
        if re.fullmatch(r"((?!src/)[^/]+/)*(build\.rs|benches/.*)", function.source.path):
            return False
        marks = (each for node in (function.node, *holders(function.node)) for each in attributes(node))
        return not any(map(_FOR_TESTS.match, marks))

    def is_unimplemented(self, statement: "Node") -> bool:
        return bool(_UNIMPLEMENTED.match(text_of(statement)))

    def replaced(self, function: Function, by: Replacement) -> list[Edit]:
        """The old body stays behind an early return, unless the function's type is whatever that body gives."""
        if function.node.type == "closure_expression":
            value = {"nothing": "{ Default::default() }", "crash": "{ panic!() }"}.get(by)
            return [replacing(function.body, value)] if value else []
        first = first_in(function.body)
        if first is None or by == "crash":
            return [before(first, "panic!(); ")] if first else []
        if (value := Values(function).returned(opposite=by == "opposite")) is None:
            return []
        if re.search(r"\bimpl\b", text_of(function.node.child_by_field_name("return_type"))):
            return [replacing(function.body, f"{{ {value} }}")]
        return [before(first, "return; " if value == "()" else f"return {value}; ")]

    def dropped(self, statement: "Node") -> list[Edit]:
        """It stays in the source, where the compiler may infer a type from it."""
        text = text_of(statement)
        if statement.type != "expression_statement" or not text.endswith(";") or _NEVER_RETURNS.match(text):
            return []
        inner = statement.named_children[0]
        while inner.type in ("try_expression", "await_expression"):
            inner = inner.named_children[0]
        sets_a_field = inner.type == "assignment_expression" and inner.children[0].type != "identifier"
        is_dropped = sets_a_field or inner.type in ("call_expression", "macro_invocation")
        return [before(statement, "if false { "), after(statement, " }")] if is_dropped else []

    def probe(self, function: Function, statement: "Node", number: int) -> list[Edit]:
        return probing.probe(function, statement, number)

    def with_probe_support(self, probed: Mapping[Source, list[Edit]], hits: str, files: Files) -> dict[str, bytes]:
        return probing.with_support(probed, hits, files)

    def guarded_exit(self, function: Function, leaving: Edit, number: int) -> list[Edit]:
        return switching.guarded(function, leaving.text, number)

    def guarded_body(self, function: Function, body: str, number: int) -> list[Edit]:
        return switching.guarded_body(function, body, number)

    def switch_support(self, source: Source, switches: Sequence[str]) -> list[Edit]:
        return switching.support(source, switches)

    def declared_tests(self, source: Source) -> Iterator[DeclaredTest]:
        """Also one that has lost its `#[test]`."""
        for node in (each for each in descendants(source.root) if each.type == "function_item"):
            name, own = text_of(node.child_by_field_name("name")), attributes(node)
            marks = [*own, *(each for holder in holders(node) for each in attributes(holder))]
            if any(re.match(r"#!?\[cfg(_attr)?\((?!test\))", each) for each in marks):
                continue
            is_among_tests = any(map(_FOR_TESTS.match, marks)) or "tests" in source.path.split("/")
            if any(map(_TEST.match, own)) or (is_among_tests and not own and _lacks_only_its_mark(node, name, source)):
                yield DeclaredTest(name, node.start_point[0] + 1)


def _lacks_only_its_mark(function: "Node", name: str, source: Source) -> bool:
    """It is private and named as a test, it asserts, and nothing calls it."""
    is_like_a_test = re.match(r"(?s)fn test_\w+\(\)\s*\{.*\bassert", text_of(function))
    return bool(is_like_a_test) and source.content.count(name.encode(errors="replace")) == 1
